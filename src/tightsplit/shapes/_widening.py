"""Widening the intervals of some rows by adding to the squares of their scales."""

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._rows import Rows
from ._local import LocalShape, local_bounds
from ._protocol import CentreAndScales, IntervalShape


def widened_bounds(
    shape: IntervalShape, X: Rows, prediction: FloatArray, thresholds: Thresholds, added_variance: FloatArray
) -> FloatArray:
    """What `shape.invert` gives, but wider on the rows that add something."""
    location = shape.location_and_scales(X, prediction)
    if not isinstance(shape, LocalShape):
        return stretched(np.asarray(shape.invert(X, prediction, thresholds)), location, added_variance)
    # A side that only reaches out to the prediction is not in proportion to its scale.
    wider = with_wider_scales(location, added_variance)
    return _spanning(*(local_bounds(each, prediction, thresholds.upper) for each in (location, wider)))


def with_wider_scales(location: CentreAndScales, added_variance: FloatArray) -> CentreAndScales:
    """The same centres, and scales that are unchanged where nothing is added."""
    centre, below, above = location
    added = np.sqrt(added_variance)
    return centre, np.hypot(below, added), np.hypot(above, added)


def stretched(bounds: FloatArray, location: CentreAndScales, added_variance: FloatArray) -> FloatArray:
    """Bounds of shape (2, levels, rows), moved away from each row's centre. They never move inward."""
    centre, below, above = with_wider_scales(location, added_variance)
    stretch = np.array([below / location[1], above / location[2]])[:, None]
    with np.errstate(invalid="ignore"):
        moved = np.where(stretch > 1, centre + stretch * (bounds - centre), bounds)
    return _spanning(bounds, moved)


def _spanning(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])
