"""An order of rows in which a reader who stops early still sees the true coverage."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..balance import chairman_schedule, merge_bound, merged_schedule
from ..core._arrays import FloatArray, IntArray
from ._verdicts import as_verdicts, members, row_labels


@dataclass(frozen=True, eq=False)
class ReviewOrder:
    """Rows in an order whose every prefix shows the coverage of all of them.

    Attributes:
        order: The rows' positions, first to last.
        running_coverage: The coverage of the first 1, 2, ... rows, with a column a level if `covered` had.
        bound: At every level, the coverage of the first t rows is within `bound`/t of that of all rows.
        segment_bound: Likewise for the first t rows of each segment; None without segments.
    """

    order: IntArray = field(repr=False)
    running_coverage: FloatArray = field(repr=False)
    bound: float
    segment_bound: float | None


def review_order(
    covered: ArrayLike, *, by: Any = None, random_state: int | np.random.Generator | None = 0
) -> ReviewOrder:
    """Arrange rows so that the first t of them show the true coverage within 1/(2t).

    That bound is for one level. For d nested levels it is ⌈log₂(d + 1)⌉/(2t). The order is made from
    the verdicts, so it is a fair way to read known results and cannot tell which rows to label.

    Args:
        covered: Whether each row was covered, of shape (rows,) or (rows, levels).
        by: Each row's segment. Segments then take turns in proportion to their sizes, and each shows
            its own coverage too: within 3/(2t) after t of its rows, for one level.
        random_state: Seeds the choice among rows that are alike, so that a sorted table is not read
            from its top.

    Returns:
        The `order`, of shape (rows,), the running coverage in the shape of `covered`, and its bounds.

    Examples:
        >>> covered = np.array([1, 1, 1, 1, 1, 1, 1, 1, 0, 0])
        >>> covered[review_order(covered).order]
        array([1, 1, 0, 1, 1, 1, 1, 0, 1, 1])
    """
    verdicts = as_verdicts(covered)
    n_rows = len(verdicts)
    segments = None if by is None else row_labels(by, n_rows, "by")[0]
    rng = np.random.default_rng(random_state)

    # Rows with the same verdicts form a band. Sorted, nested levels each cut the bands in one place.
    band_of = np.zeros(n_rows, dtype=np.int64)
    for column in verdicts.T:
        _, examples, band_of = np.unique(2 * band_of + column, return_index=True, return_inverse=True)
    cuts = int(np.diff(verdicts[examples], axis=0).sum(axis=0).max())
    bands = [rng.permutation(rows) for rows in members(band_of)]
    if segments is not None:
        bands = [rows[_taking_turns(segments[rows])] for rows in bands]
    order = _dealt(np.concatenate(bands), merged_schedule(map(len, bands)))

    # A segment's count in a band is off by under 1 for its turns, and by its part of the band's own
    # error. Its coverage weighs at most all bands but one. An inner band lies between two cuts.
    per_cut = merge_bound(len(bands))
    per_band = 1 + per_cut * min(2, len(bands) - 1)
    segment_bound = None if segments is None else (len(bands) - 1) * per_band
    running = verdicts[order].cumsum(axis=0) / np.arange(1, n_rows + 1)[:, None]
    return ReviewOrder(order, running.reshape(np.shape(covered)), cuts * per_cut, segment_bound)


def _taking_turns(codes: IntArray) -> IntArray:
    return _dealt(np.argsort(codes, kind="stable"), chairman_schedule(np.bincount(codes).tolist()))


def _dealt(rows_by_party: IntArray, schedule: IntArray) -> IntArray:
    """Each step takes the next row of the party whose turn it is."""
    order = np.empty_like(rows_by_party)
    order[np.argsort(schedule, kind="stable")] = rows_by_party
    return order
