"""Beta-weighted means of order statistics: steadier than any single one."""

from functools import lru_cache

import numpy as np
from scipy.special import betainc

from ._arrays import FloatArray

_MOST_KNOTS = 2000


@lru_cache(maxsize=16)
def rank_weights(n_values: int, rank: float, n_calibration: float) -> FloatArray:
    """The chance that each of n sorted values is the rank-th smallest of `n_calibration` draws from them."""
    knots = np.linspace(0, 1, min(n_values, _MOST_KNOTS) + 1)
    below = betainc(rank, n_calibration + 1 - rank, knots)
    weights = np.diff(np.interp(np.linspace(0, 1, n_values + 1), knots, below))
    weights.flags.writeable = False
    return np.asarray(weights)


def smooth_quantile(sorted_values: FloatArray, level: float, placements: float | None = None) -> float:
    """The Harrell-Davis quantile. Fewer `placements` than values smooth it further."""
    placements = len(sorted_values) + 1 if placements is None else placements
    return float(rank_weights(len(sorted_values), level * placements, placements - 1) @ sorted_values)
