"""A distribution for each row from any shape, by its score and its inverse alone.

A target's signed score is its score, less an offset that no score is below, and negated if it lies under the
middle of its interval. That rises with the target, and its inverse is an end of an interval.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._rows import Rows
from ._constant import Absolute, Asymmetric
from ._protocol import IntervalShape


def has_ladders(shape: IntervalShape) -> bool:
    """Whether the shape gives distributions itself."""
    own = type(shape).location_and_scales is not IntervalShape.location_and_scales
    return own or type(shape) in (Absolute, Asymmetric)


@dataclass(frozen=True, eq=False)
class Inverted:
    """These rows under this shape. It serves where a `Ladder` does."""

    shape: IntervalShape
    X: Rows
    prediction: FloatArray
    offset: float

    @cached_property
    def centre(self) -> FloatArray:
        """The middle of the interval at a threshold of 0, or else the prediction."""
        with np.errstate(all="ignore"):
            middle = self._ends(np.zeros((1, 1))).mean(axis=0)[0]
        return np.where(np.isfinite(middle), middle, self.prediction)

    def scores(self, y: FloatArray) -> FloatArray:
        """The signed scores of targets of shape (rows,) or (values, rows)."""
        finite = np.where(np.isinf(y), self.centre, y).reshape(-1, len(self.prediction))
        scores = np.reshape([self.shape.score(self.X, self.prediction, values) for values in finite], y.shape)
        if self.shape.lower_tail_share is None:
            scores = np.sign(y - self.centre) * np.maximum(scores - self.offset, 0)
        return np.where(np.isinf(y), y, scores)

    def at(self, scores: FloatArray) -> FloatArray:
        """The targets that have these signed scores, of shape (values, 1) or (values, rows)."""
        if self.shape.lower_tail_share is not None:
            return np.asarray(self._inverse(Thresholds(scores, scores))[1])
        lower, upper = self._ends(np.abs(scores) + self.offset)
        ends = [np.fmin(lower, self.centre), np.fmax(upper, self.centre)]
        return np.asarray(np.select([scores < 0, scores > 0], ends, self.centre))

    def _ends(self, thresholds: FloatArray) -> FloatArray:
        lower = thresholds if self.shape.lower_tail_share is not None else np.full_like(thresholds, -np.inf)
        return self._inverse(Thresholds(lower, thresholds))

    def _inverse(self, thresholds: Thresholds) -> FloatArray:
        return np.asarray(self.shape.invert(self.X, self.prediction, thresholds))
