"""Widening the intervals of some rows by adding to the squares of their scales."""

from dataclasses import dataclass

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._ladder import CentreAndScales, Ladder
from ..core._rows import Rows
from ._inverted import Inverted
from ._local import LocalShape, local_bounds
from ._protocol import IntervalShape


def widened_bounds(
    shape: IntervalShape, X: Rows, prediction: FloatArray, thresholds: Thresholds, added_variance: FloatArray
) -> FloatArray:
    """What `shape.invert` gives, but wider on the rows that add something."""
    location = shape.location_and_scales(X, prediction)
    if not isinstance(shape, LocalShape):
        return stretched(np.asarray(shape.invert(X, prediction, thresholds)), location, added_variance)
    # A side that only reaches out to the prediction is not in proportion to its scale.
    wider = Ladder.of(location).widened(added_variance).location
    return _spanning(*(local_bounds(each, prediction, thresholds.upper) for each in (location, wider)))


def stretched(bounds: FloatArray, location: CentreAndScales, added_variance: FloatArray) -> FloatArray:
    """Bounds of shape (2, levels, rows), moved away from each row's centre. They never move inward."""
    centre, below, above = Ladder.of(location).widened(added_variance).location
    stretch = np.array([below / location[1], above / location[2]])[:, None]
    with np.errstate(invalid="ignore"):
        moved = np.where(stretch > 1, centre + stretch * (bounds - centre), bounds)
    return _spanning(bounds, moved)


def _spanning(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.array([np.minimum(first[0], second[0]), np.maximum(first[1], second[1])])


@dataclass(frozen=True, eq=False)
class Stretched:
    """Distributions that are so many times wider about their centres."""

    plain: Inverted
    times: FloatArray

    @property
    def centre(self) -> FloatArray:
        return self.plain.centre

    def scores(self, y: FloatArray) -> FloatArray:
        return self.plain.scores(self._moved(y, 1 / self.times))

    def at(self, scores: FloatArray) -> FloatArray:
        return self._moved(self.plain.at(scores), self.times)

    def _moved(self, y: FloatArray, factor: FloatArray) -> FloatArray:
        return np.where(factor == 1, y, self.centre + factor * (y - self.centre))
