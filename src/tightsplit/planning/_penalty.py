"""The price of a finite calibration set.

The threshold is Q(U), where Q is the quantile function of the lengths and U ~ Beta(k, n + 1 - k). Near a
tail level 1 - α we model Q as generalised Pareto,

    Q(u) = Q(1 - α) + slope · (t^-ξ - 1)/ξ,    t = (1 - u)/α,

whose mean over U is a ratio of gamma functions. It holds both costs of a small n: the ceiling in k, which
makes a sawtooth, and the curvature of Q.
"""

from fractions import Fraction

import numpy as np
from scipy.special import gammaln

from ..core._arrays import FloatArray, IntArray
from ..core._labels import order_by_code


def tail_excess(n_calibration: IntArray, misses: IntArray, level: Fraction, tail_index: float) -> FloatArray:
    """E[(t^-ξ - 1)/ξ] at each size: how far the mean threshold lies beyond Q(level), in slopes.

    Of the n + 1 placements, `misses` lie beyond the threshold.
    """
    placements, j = n_calibration + 1, np.maximum(misses, 1)
    log_moment = (gammaln(j - tail_index) - gammaln(j)) - (
        gammaln(placements - tail_index) - gammaln(placements)
    )
    excess = np.expm1(log_moment + tail_index * np.log(float(1 - level))) / tail_index
    return np.asarray(np.where(misses > 0, excess, np.inf))


def mean_over_strata(cost_by_size: FloatArray, strata: IntArray) -> FloatArray:
    """The mean cost of a row when the last 0, 1, ..., n units calibrate and each stratum pays its own.

    One more calibration unit changes the cost of its stratum alone, so the curve is a running sum.
    Units of stratum -1 are left out.
    """
    backwards = strata[::-1] + 1
    counts = np.bincount(backwards)
    arrival = np.empty(len(backwards), dtype=np.int64)
    order = order_by_code(backwards, len(counts))
    arrival[order] = np.arange(len(backwards)) - np.repeat(np.cumsum(counts) - counts, counts)
    counts[0] = 0
    finite = np.isfinite(cost_by_size)
    steps = np.diff(np.where(finite, cost_by_size, 0.0))
    shares = counts / max(int(counts.sum()), 1)
    cost = np.cumsum(np.concatenate([[0.0], shares[backwards] * steps[arrival]]))
    still_infinite = np.flatnonzero((backwards > 0) & ~finite[arrival])
    cost[: still_infinite.max(initial=0) + 1] = np.inf
    return cost
