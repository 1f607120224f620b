"""Shortlists with a bounded false discovery rate.

Jin and Candès, *Selection by prediction with conformal p-values*. A new row's p-value counts the calibration
rows that would have been wrong to select and look at least as promising. Benjamini and Hochberg's rule then
picks the smallest p-values.
"""

import numpy as np
from numpy.typing import ArrayLike

from .._errors import Setting
from ._arrays import BoolArray, FloatArray, IntArray, require_rows
from ._levels import Level, as_fraction


def selection_p_values(wrong_scores: ArrayLike, n_calibration: int, new_scores: ArrayLike) -> FloatArray:
    """For each new row, (1 + the wrong calibration rows that score at least as high)/(n + 1).

    Examples:
        >>> selection_p_values([1, 2, 3, 4, 6], 9, [8.5, 6.5, 5.5, 2.5])
        array([0.1, 0.1, 0.2, 0.4])

    Args:
        wrong_scores: The scores of the calibration rows that should not be selected; higher is more
            promising.
        n_calibration: The number of all calibration rows. To find outliers, calibrate on inliers alone.
        new_scores: Shape (new rows,).

    Returns:
        Shape (new rows,).
    """
    return (1 + _rivals(wrong_scores, n_calibration, new_scores)) / (n_calibration + 1)


def shortlist(
    wrong_scores: ArrayLike, n_calibration: int, new_scores: ArrayLike, false_discovery_rate: Level
) -> BoolArray:
    """The most new rows of which, if rows are independent, no more than that share is expected to be wrong.

    Examples:
        >>> shortlist([1, 2, 3, 4, 6], 9, [8.5, 6.5, 5.5, 2.5], 0.25)
        array([ True,  True, False, False])

    Args:
        wrong_scores: As in `selection_p_values`.
        n_calibration: Likewise.
        new_scores: Likewise.
        false_discovery_rate: That share.

    Returns:
        Whether each is selected, of shape (new rows,).
    """
    rate = as_fraction(false_discovery_rate, str(Setting("false_discovery_rate")))
    ranks = 1 + _rivals(wrong_scores, n_calibration, new_scores)
    distinct, counts = np.unique(ranks, return_counts=True)
    # p ≤ rate·r/m, in Python's whole numbers, which cannot overflow or round.
    passes = distinct.astype(object) * len(ranks) * rate.denominator <= (
        counts.cumsum().astype(object) * (n_calibration + 1) * rate.numerator
    )
    return np.asarray(ranks <= distinct[passes.astype(bool)].max(initial=0))


def _rivals(wrong_scores: ArrayLike, n_calibration: int, new_scores: ArrayLike) -> IntArray:
    wrong, new = np.sort(np.asarray(wrong_scores, dtype=np.float64)), np.asarray(new_scores, dtype=np.float64)
    for scores in (wrong, new):
        require_rows(~np.isnan(scores), "The score is missing (NaN)")
    if len(wrong) > n_calibration:
        raise ValueError(f"n_calibration counts all calibration rows, so it is {len(wrong):,} at least.")
    return np.asarray(len(wrong) - np.searchsorted(wrong, new))
