"""A fitted model's mean interval length, averaged over every calibration set in a pool of scores."""

from functools import lru_cache

import numpy as np
from scipy import stats

from ..core._arrays import FloatArray
from ..core._levels import Level
from ..core._ranks import conformal_rank


def mean_length(residuals: FloatArray, n_calibration: int, confidence_level: Level) -> FloatArray:
    """The symmetric interval's length, averaged over all subsets of `n_calibration` rows of the pool.

    Each subset is a calibration set, so this has the same expectation as the length from one of them,
    with far less noise.

    Args:
        residuals: One pool of shape (rows,), or several of shape (rows, pools).
        n_calibration: The size of each subset.
        confidence_level: The level.

    Returns:
        One length, or shape (pools,). It is infinite if the subsets are too small for the level.
    """
    if n_calibration > len(residuals):
        raise ValueError(f"A pool of {len(residuals):,} residuals has no subset of {n_calibration:,}.")
    rank = conformal_rank(n_calibration, confidence_level)
    if rank > n_calibration:
        return np.full(residuals.shape[1:], np.inf)
    weights = _rank_weights(len(residuals), n_calibration, rank)
    return np.asarray(2 * weights @ np.sort(np.abs(residuals), axis=0))


@lru_cache(maxsize=256)
def _rank_weights(pool: int, size: int, rank: int) -> FloatArray:
    """For each sorted score of the pool, the chance that it is the rank-th smallest of a random subset."""
    # The scores left out of the subset that lie below its rank-th follow a beta-binomial law.
    return np.asarray(stats.betabinom.pmf(np.arange(1, pool + 1) - rank, pool - size, rank, size + 1 - rank))
