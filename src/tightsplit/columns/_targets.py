"""Targets that stand apart from all the rest, as a slip of the keyboard does."""

import numpy as np

from ..core._arrays import BoolArray, FloatArray
from ._kinds import FREQUENT

_LEAST_ROWS = 30
_GAP = 5.0
_MOST_WILD_SHARE = 0.001


def wild_targets(y: FloatArray) -> BoolArray:
    """The very few targets that are several times as far from the median as any other is.

    A real heavy tail thins out by degrees, so it has no such gap, and is kept.
    """
    if len(y) < _LEAST_ROWS:
        return np.zeros(len(y), dtype=bool)
    distance, most = np.abs(y - np.median(y)), max(FREQUENT - 1, int(_MOST_WILD_SHARE * len(y)))
    farthest = np.sort(np.partition(distance, -most - 1)[-most - 1 :])
    gaps = np.flatnonzero((farthest[1:] / _GAP > farthest[:-1]) & (farthest[:-1] > 0))
    return distance > (farthest[gaps[0]] if len(gaps) else np.inf)


def tamed(y: FloatArray) -> FloatArray:
    """The targets, with any wild one drawn in to the range of the others."""
    wild = wild_targets(y)
    return np.clip(y, y[~wild].min(), y[~wild].max()) if wild.any() else y
