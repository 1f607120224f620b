"""The rank rule. Every threshold in the package takes its rank from here."""

from fractions import Fraction
from math import ceil
from typing import Any, TypeVar

import numpy as np

from ._arrays import IntArray
from ._certain import as_certainty, certain_rank, size_that_allows
from ._levels import Level, Levels, as_fraction, as_levels, as_tail_share

Count = TypeVar("Count", int, IntArray)
_ALWAYS = Fraction(1)


def _rank(n: Any, level: Fraction) -> Any:
    """⌈(n + 1)·level⌉ in integers, for one size or an array of sizes."""
    if not isinstance(n, np.ndarray):
        return -(-(int(n) + 1) * level.numerator // level.denominator)
    would_overflow = (int(n.max(initial=0)) + 1) * level.denominator >= 2**63
    placements = n.astype(object if would_overflow else np.int64) + 1
    return (-(-placements * level.numerator // level.denominator)).astype(np.int64)


def _are_counts(n: Any) -> bool:
    if type(n) is int:
        return n >= 0
    return isinstance(n, np.ndarray | np.integer) and n.dtype.kind in "iu" and bool((n >= 0).all())


def conformal_rank(n_calibration: Count, confidence_level: Level, certainty: Level | None = None) -> Count:
    """The rank k = ⌈(n + 1)·level⌉ of the threshold among n scores; n + 1 means "infinite".

    Of n + 1 distinct scores, exactly k lie at or below the k-th smallest of the other n. So a new
    score that is exchangeable with the calibration scores is covered with probability k/(n + 1).

    Examples:
        >>> [conformal_rank(n, 0.9) for n in (8, 9, 19, 99)]
        [9, 9, 18, 90]
        >>> [conformal_rank(n, 0.9, certainty=0.9) for n in (21, 22, 100, 1000)]
        [22, 22, 95, 913]

    Args:
        n_calibration: The number n of scores, or an array of such numbers.
        confidence_level: The level.
        certainty: With one, k is the least rank at which one calibration set covers at least the level with
            this probability.

    Returns:
        The rank, counting from 1, in the shape of `n_calibration`.
    """
    return interval_ranks(n_calibration, confidence_level, None, certainty)[1]


def tail_levels(confidence_level: Level, lower_tail_share: Level | None = None) -> tuple[Fraction, Fraction]:
    """The one-sided levels (1 - αL, 1 - αU) of the two ends. An end that never misses has level 1."""
    level, share = as_fraction(confidence_level), as_tail_share(lower_tail_share)
    if not share:
        return _ALWAYS, level
    lower_alpha = (1 - level) * share
    return 1 - lower_alpha, level + lower_alpha


def interval_ranks(
    n_calibration: Count,
    confidence_level: Level,
    lower_tail_share: Level | None = None,
    certainty: Level | None = None,
) -> tuple[Count, Count]:
    """The ranks ⌊(n + 1)αL⌋ and ⌈(n + 1)(1 - αU)⌉ of the lowest and highest score that is covered.

    Ranks 0 and n + 1 are infinite. With no tail share the rule is symmetric, and the first rank is 0.
    With a `certainty`, the two ends divide the misses that `conformal_rank` allows.

    Examples:
        >>> interval_ranks(59, 0.9, lower_tail_share=0.5)
        (3, 57)

    Args:
        n_calibration: As in `conformal_rank`.
        confidence_level: Likewise.
        lower_tail_share: The share of the misses that fall below the interval.
        certainty: As in `conformal_rank`.

    Returns:
        The lower and the upper rank, each in the shape of `n_calibration`.
    """
    if not _are_counts(n_calibration):
        raise ValueError(f"n_calibration must be a whole number of rows, 0 or more; got {n_calibration!r}.")
    if (sure := as_certainty(certainty)) is not None:
        share = as_tail_share(lower_tail_share) or 0
        covered: Any = certain_rank(n_calibration, float(as_fraction(confidence_level)), sure)
        covered = covered if isinstance(n_calibration, np.ndarray) else int(covered)
        misses = n_calibration + 1 - covered
        below = misses - _rank(misses - 1, _ALWAYS - share)
        return below, below + covered
    lower_level, upper_level = tail_levels(confidence_level, lower_tail_share)
    return n_calibration + 1 - _rank(n_calibration, lower_level), _rank(n_calibration, upper_level)


def covered_placements(
    n_calibration: Count,
    confidence_level: Level,
    lower_tail_share: Level | None = None,
    certainty: Level | None = None,
) -> Count:
    """How many of the n + 1 ranks that a new score can take are covered."""
    lower, upper = interval_ranks(n_calibration, confidence_level, lower_tail_share, certainty)
    return upper - lower


def least_calibration_size(
    confidence_level: Levels, lower_tail_share: Level | None = None, certainty: Level | None = None
) -> int:
    """The fewest scores that give finite thresholds at every level. An open end needs none.

    Examples:
        >>> least_calibration_size(0.9), least_calibration_size(0.9, 0.5), least_calibration_size([0.9, 0.99])
        (9, 19, 99)

    Args:
        confidence_level: A level, or a list of levels.
        lower_tail_share: As in `interval_ranks`.
        certainty: Likewise.

    Returns:
        The number of scores.
    """
    level = max(as_levels(confidence_level))
    if (sure := as_certainty(certainty)) is not None:
        return size_that_allows(ceil(1 / (as_tail_share(lower_tail_share) or 1)), float(level), sure)
    ends = tail_levels(level, lower_tail_share)
    return max(ceil(end / (1 - end)) for end in ends if end < 1)
