"""The law of coverage.

Given its calibration set, a split interval that covers k of the n + 1 placements has a coverage that is
Beta(k, n + 1 - k) distributed, whatever the model and the noise. Ties can only raise it.
"""

from math import ceil
from typing import Any

import numpy as np
from scipy.special import betainc, betaincinv, ndtri

from ._arrays import FloatArray
from ._levels import Level, as_fraction
from ._ranks import covered_placements, least_calibration_size

_FINEST_TOLERANCE = 1e-4


def coverage_bounds(
    n_calibration: int,
    confidence_level: Level,
    lower_tail_share: Level | None = None,
    certainty: Level | None = None,
) -> tuple[float, float]:
    """Bounds on the coverage averaged over calibration sets. The upper one assumes no ties.

    Args:
        n_calibration: The number of scores.
        confidence_level: As in `interval_ranks`.
        lower_tail_share: Likewise.
        certainty: Likewise.

    Returns:
        The least and the greatest coverage.
    """
    level = as_fraction(confidence_level)
    if certainty is not None:
        mean = covered_placements(n_calibration, level, lower_tail_share, certainty) / (n_calibration + 1)
        return min(float(level), mean), mean
    rounded_ends = 1 if lower_tail_share in (None, 0, 1) else 2
    return float(level), min(1.0, float(level) + rounded_ends / (n_calibration + 1))


def coverage_range(
    n_calibration: int,
    confidence_level: Level,
    lower_tail_share: Level | None = None,
    certainty: Level | None = None,
    *,
    probability: float = 0.9,
) -> tuple[float, float]:
    """The central range in which the coverage of one fitted model lies, with the given probability.

    Examples:
        >>> [round(end, 3) for end in coverage_range(99, 0.9)]
        [0.847, 0.944]

    Args:
        n_calibration: The number of scores.
        confidence_level: As in `interval_ranks`.
        lower_tail_share: Likewise.
        certainty: Likewise.
        probability: The chance that the coverage lies in the range.

    Returns:
        The two ends.
    """
    outside = float(1 - as_fraction(probability, "probability")) / 2
    covered = covered_placements(n_calibration, confidence_level, lower_tail_share, certainty)
    if covered > n_calibration:
        return 1.0, 1.0
    low, high = betaincinv(covered, n_calibration + 1 - covered, [outside, 1 - outside])
    return float(low), float(high)


def calibration_size_for_tolerance(
    tolerance: float,
    confidence_level: Level,
    lower_tail_share: Level | None = None,
    *,
    probability: float = 0.9,
) -> int:
    """The size from which one model's coverage is within `tolerance` of the level with that probability.

    The rounding of ranks makes the chance a sawtooth in the size, so this is the size after the last
    one that fails: every larger calibration set will do too.

    Examples:
        >>> calibration_size_for_tolerance(0.02, 0.9)
        602

    Args:
        tolerance: The greatest distance from the level, such as 0.02.
        confidence_level: As in `interval_ranks`.
        lower_tail_share: Likewise.
        probability: The chance that the coverage is that close.

    Returns:
        The number of calibration rows.
    """
    level = float(as_fraction(confidence_level))
    wanted = float(as_fraction(probability, "probability"))
    if not _FINEST_TOLERANCE <= tolerance < 1:
        raise ValueError(f"The coverage tolerance must be from {_FINEST_TOLERANCE} to 1; got {tolerance!r}.")
    least = least_calibration_size(confidence_level, lower_tail_share)
    # Skew and rounded ranks move the answer from the normal approximation by a few times 1/tolerance.
    normal_size = level * (1 - level) * (ndtri((1 + wanted) / 2) / tolerance) ** 2
    margin = 20 / tolerance
    sizes = np.arange(max(least, ceil(normal_size - margin)), least + ceil(normal_size + margin))
    covered = covered_placements(sizes, confidence_level, lower_tail_share)
    ends = np.clip([[level - tolerance], [level + tolerance]], 0, 1)
    below, above = betainc(covered, sizes + 1 - covered, ends)
    return int(sizes[above - below < wanted].max(initial=least - 1)) + 1


def binomial_range(covered: Any, n_rows: Any, certainty: float) -> tuple[FloatArray, FloatArray]:
    """The exact (Clopper-Pearson) range of the coverage behind a count, for independent rows."""
    outside, missed = (1 - certainty) / 2, n_rows - covered
    low = np.where(covered > 0, betaincinv(np.maximum(covered, 1), missed + 1, outside), 0.0)
    return low, np.where(missed > 0, betaincinv(covered + 1, np.maximum(missed, 1), 1 - outside), 1.0)
