"""Ranks for a level that one fitted model reaches, and not only the average over fits.

A rule that covers k of the n + 1 placements has a coverage that is Beta(k, n + 1 - k), so it reaches the
level with probability BinomCDF(k - 1; n, level). Vovk, *Conditional validity of inductive conformal
predictors*.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import betainc, ndtri

from ._arrays import BoolArray, IntArray
from ._levels import Level, as_fraction

_ROUNDING = 1e-14


def as_certainty(certainty: Level | None) -> float | None:
    """The certainty, checked. None stands for a promise on average."""
    return None if certainty is None else float(as_fraction(certainty, "certainty"))


def shared_among(certainty: float | None, n_parts: int) -> float | None:
    """The certainty that each part needs, for all of them to hold at once."""
    return certainty if certainty is None or n_parts <= 1 else 1 - (1 - certainty) / n_parts


def certain_rank(n: Any, level: float, certainty: float) -> IntArray:
    """The least k that reaches the level with this certainty, at each size; n + 1 if none does."""
    sizes, z = np.ravel(n).astype(np.int64), ndtri(certainty)
    # Cornish and Fisher's quantile of the binomial law is seldom more than a step away.
    near = sizes * level + z * np.sqrt(sizes * level * (1 - level)) + (z**2 - 1) * (1 - 2 * level) / 6
    ranks = np.clip(np.ceil(near + 0.5).astype(np.int64), 1, sizes + 1)
    rows = np.arange(len(sizes))
    while len(rows := rows[~_will_do(ranks[rows], sizes[rows], level, certainty)]):
        ranks[rows] += 1
    rows = np.arange(len(sizes))
    while len(rows := rows[_will_do(ranks[rows] - 1, sizes[rows], level, certainty)]):
        ranks[rows] -= 1
    return np.asarray(ranks.reshape(np.shape(n)))


def sizes_that_allow(misses: IntArray, level: float, certainty: float) -> IntArray:
    """The least n at which so many of the n + 1 placements may be missed."""
    too_few, enough = misses - 1, misses.copy()
    while not (done := _will_do(enough + 1 - misses, enough, level, certainty)).all():
        enough = np.where(done, enough, 2 * enough)
    while (enough - too_few > 1).any():
        middle = (too_few + enough + 1) // 2
        done = _will_do(middle + 1 - misses, middle, level, certainty)
        too_few, enough = np.where(done, too_few, middle), np.where(done, middle, enough)
    return enough


@lru_cache(maxsize=256)
def size_that_allows(misses: int, level: float, certainty: float) -> int:
    """The same for one number of misses."""
    return int(sizes_that_allow(np.array([misses]), level, certainty)[0])


def _will_do(ranks: IntArray, sizes: IntArray, level: float, certainty: float) -> BoolArray:
    chance = betainc(np.maximum(sizes + 1 - ranks, 1), np.maximum(ranks, 1), 1 - level)
    return np.asarray((ranks > sizes) | ((ranks >= 1) & (chance >= certainty - _ROUNDING)))
