"""Ranks among weighted scores, with the new row's weight placed at infinity."""

from fractions import Fraction

import numpy as np

from ._arrays import FloatArray, IntArray

# Nine groups weighing 1/3 + 1/3 + 1/3 each must reach level 0.9, however their sum rounds.
_ROUNDING_SLACK = 1e-13


def running_weight(weights: FloatArray) -> FloatArray:
    """The weight of the first 0, 1, ..., n scores, summed in extended precision."""
    return np.concatenate([[0.0], np.cumsum(weights, dtype=np.longdouble).astype(np.float64)])


def weighted_rank(running: FloatArray, level: Fraction, new_weights: FloatArray) -> IntArray:
    """For each new row, the first rank whose running weight reaches `level` of the total with its own."""
    if level == 1:
        return np.full(len(new_weights), len(running))
    needed = float(level) * (1 - _ROUNDING_SLACK) * (running[-1] + new_weights)
    return np.asarray(np.where(needed > 0, np.searchsorted(running, needed), len(running)))


def effective_size(weights: FloatArray) -> float:
    """Kish's (Σw)²/Σw²: how many equally weighted scores would be as precise."""
    if not weights.any():
        return 0.0
    relative = weights / weights.max()
    return float(relative.sum() ** 2 / (relative**2).sum())
