"""Coverage, width and interval score, as functions and as scikit-learn scorers.

Each function takes bounds as `predict_interval` gives them, and returns a number, or one for each level.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .core._arrays import BoolArray, FloatArray, finite_vector, require_length
from .core._levels import Levels, as_levels

__all__ = [
    "coverage",
    "coverage_scorer",
    "covered",
    "interval_score",
    "mean_width",
    "neg_interval_score_scorer",
    "neg_width_scorer",
]


def covered(y: ArrayLike, intervals: ArrayLike) -> BoolArray:
    """Whether each target lies in its interval, ends included.

    Args:
        y: The targets, of shape (rows,).
        intervals: Shape (rows, 2) or (rows, 2, levels).

    Returns:
        Shape (rows,) or (rows, levels).
    """
    target, lower, upper = _aligned(y, intervals)
    return (lower <= target) & (target <= upper)


def coverage(y: ArrayLike, intervals: ArrayLike) -> Any:
    """The share of targets that lie in their intervals.

    Examples:
        >>> coverage([1, 5], [[0, 1], [0, 4]])
        0.5

    Args:
        y: The targets, of shape (rows,).
        intervals: Shape (rows, 2) or (rows, 2, levels).

    Returns:
        The mean over rows, as a number or of shape (levels,).
    """
    return _mean(covered(y, intervals))


def mean_width(intervals: ArrayLike) -> Any:
    """The mean distance from the lower to the upper bound.

    Args:
        intervals: Shape (rows, 2) or (rows, 2, levels).

    Returns:
        The mean over rows, as a number or of shape (levels,).
    """
    lower, upper = _ends(intervals)
    return _mean(upper - lower)


def interval_score(y: ArrayLike, intervals: ArrayLike, confidence_level: Levels) -> Any:
    """Winkler's score: the width, plus 2/α times the distance by which the target is missed. Lower is better.

    Examples:
        >>> interval_score([1, 5], [[0, 1], [0, 4]], 0.9)
        12.5

    Args:
        y: The targets, of shape (rows,).
        intervals: Shape (rows, 2) or (rows, 2, levels).
        confidence_level: The intervals' level 1 - α, or a list of their levels.

    Returns:
        The mean over rows, as a number or of shape (levels,).
    """
    target, lower, upper = _aligned(y, intervals)
    penalty = np.array([float(2 / (1 - level)) for level in as_levels(confidence_level)])
    if len(penalty) != (1 if lower.ndim == 1 else lower.shape[1]):
        raise ValueError("Give one confidence_level for each level of the intervals.")
    missed_by = np.maximum(lower - target, 0) + np.maximum(target - upper, 0)
    return _mean(upper - lower + penalty * missed_by)


def coverage_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """For `scoring=`: the coverage, averaged over the estimator's levels.

    Args:
        estimator: A fitted regressor with `predict_interval`.
        X: Rows that it has never seen.
        y: Their targets.

    Returns:
        A number from 0 to 1.
    """
    return float(np.mean(coverage(y, estimator.predict_interval(X))))


def neg_width_scorer(estimator: Any, X: Any, y: ArrayLike | None = None) -> float:
    """For `scoring=`: minus the mean width, since scikit-learn takes greater to be better.

    Args:
        estimator: As in `coverage_scorer`.
        X: Likewise.
        y: Not used.

    Returns:
        One number, averaged over the estimator's levels.
    """
    return -float(np.mean(mean_width(estimator.predict_interval(X))))


def neg_interval_score_scorer(estimator: Any, X: Any, y: ArrayLike) -> float:
    """For `scoring=`: minus the interval score.

    Args:
        estimator: As in `coverage_scorer`.
        X: Likewise.
        y: Likewise.

    Returns:
        One number, averaged over the estimator's levels.
    """
    return -float(np.mean(interval_score(y, estimator.predict_interval(X), estimator.confidence_level)))


def _ends(intervals: ArrayLike) -> tuple[FloatArray, FloatArray]:
    bounds = np.asarray(intervals, dtype=np.float64)
    if _are_boxes(bounds):
        raise ValueError(
            "These are the intervals of several targets, of shape (rows, targets, 2). Pass one target's at a "
            "time, as intervals[:, 0]; the model's `covers` tells if a row's all hold at once."
        )
    if bounds.ndim not in (2, 3) or bounds.shape[1] != 2:
        raise ValueError(f"Intervals must have shape (rows, 2) or (rows, 2, levels); got {bounds.shape}.")
    return bounds[:, 0], bounds[:, 1]


def _are_boxes(bounds: FloatArray) -> bool:
    """Two targets have the shape of two levels. But levels nest, so their ends cannot both move up."""
    if bounds.ndim != 3 or bounds.shape[1] < 2 or bounds.shape[2] != 2:
        return False
    lower, upper = bounds[..., 0], bounds[..., 1]
    return bounds.shape[1] > 2 or bool((lower <= upper).all() and (lower < upper).all(axis=1).any())


def _aligned(y: ArrayLike, intervals: ArrayLike) -> tuple[FloatArray, FloatArray, FloatArray]:
    lower, upper = _ends(intervals)
    target = finite_vector(y, "The target")
    require_length(target, len(lower), "targets")
    return target if lower.ndim == 1 else target[:, None], lower, upper


def _mean(values: Any) -> Any:
    mean = values.mean(axis=0)
    return mean if mean.ndim else float(mean)
