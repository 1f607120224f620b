"""Fitted shapes whose width follows the row.

All have one form. With a centre m and scales l, u > 0, the interval at threshold q is

    [min(ŷ, m - q·l), max(ŷ, m + q·u)],

and the score is (y - m)/u above ŷ and (m - y)/l below it. So an interval always holds the prediction, never
crosses, and grows with the level. `scaled` has m = ŷ and l = u, and `quantile` has m = ŷ.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core import FloatArray, Thresholds, finite_vector
from ._correction import Correction
from ._features import FARTHEST, Features
from ._protocol import Frame, IntervalShape
from ._spread import SpreadForest, side_scales

_FARTHEST_VALUE = 1e12
_GRAIN = 2.0**-30


def local_scores(frame: Frame, prediction: FloatArray, y: FloatArray) -> FloatArray:
    """The least threshold whose interval holds each target."""
    centre, below, above = frame
    over, under = (y - centre) / above, (centre - y) / below
    return np.where(y > prediction, over, np.where(y < prediction, under, np.minimum(over, under)))


def local_bounds(frame: Frame, prediction: FloatArray, threshold: FloatArray | float) -> FloatArray:
    """The lower and the upper bounds, stacked."""
    centre, below, above = frame
    bounds = np.empty((2, *np.broadcast_shapes(np.shape(threshold), prediction.shape)))
    np.minimum(centre - threshold * below, prediction, out=bounds[0])
    np.maximum(centre + threshold * above, prediction, out=bounds[1])
    return bounds


class LocalShape(IntervalShape):
    """A shape of this form: it only has to give each row's centre and scales."""

    @abstractmethod
    def location_and_scales(self, X: Any, prediction: FloatArray) -> Frame:
        """m, l and u."""

    def score(self, X: Any, prediction: FloatArray, y: FloatArray) -> FloatArray:
        return local_scores(self.location_and_scales(X, prediction), prediction, y)

    def invert(self, X: Any, prediction: FloatArray, thresholds: Thresholds) -> FloatArray:
        return local_bounds(self.location_and_scales(X, prediction), prediction, thresholds.upper)


@dataclass(frozen=True, eq=False)
class Inputs:
    """What the correction and the forest read: features, and the prediction on the target's own scale."""

    features: Features
    target_centre: float
    target_scale: float

    def standardised(self, values: FloatArray) -> FloatArray:
        """Targets or predictions in standard units.

        They are rounded, since a model's last digits vary with its threads and trees would amplify that.
        """
        standard = (values - self.target_centre) / self.target_scale
        return np.round(np.clip(standard, -_FARTHEST_VALUE, _FARTHEST_VALUE) / _GRAIN) * _GRAIN

    def for_correction(self, matrix: FloatArray, prediction: FloatArray) -> FloatArray:
        """The features; where they are not all there, the standardised prediction too."""
        return (
            matrix
            if self.features.complete
            else np.column_stack([matrix, np.clip(prediction, -FARTHEST, FARTHEST)])
        )

    @staticmethod
    def for_forest(matrix: FloatArray, prediction: FloatArray, shift: FloatArray | None) -> FloatArray:
        """The features and the centre. A large correction is itself a sign of a hard row."""
        if shift is None:
            return np.column_stack([matrix, prediction])
        return np.column_stack([matrix, prediction + shift, shift, np.abs(shift)])


@dataclass(eq=False)
class LearnedShape(LocalShape):
    """A fitted `scaled`, `quantile` or `recentred` shape."""

    inputs: Inputs = field(repr=False)
    correction: Correction | None = field(repr=False)
    forest: SpreadForest = field(repr=False)
    power: float
    sidedness: float
    candidate_widths: Mapping[str, float] = field(default_factory=dict, repr=False)
    reason: str = field(default="", repr=False)

    @property
    def name(self) -> str:
        return "recentred" if self.correction else "quantile" if self.sidedness else "scaled"

    def location_and_scales(self, X: Any, prediction: FloatArray) -> Frame:
        frame = np.empty((3, len(prediction)))
        for rows, matrix in self.inputs.features.blocks(X):
            frame[:, rows] = self._frame(matrix, prediction[rows])
        return frame[0], frame[1], frame[2]

    def _frame(self, matrix: FloatArray, prediction: FloatArray) -> Frame:
        standard, shift, centre = self.inputs.standardised(prediction), None, prediction
        if self.correction:
            exact = self.correction.shift(self.inputs.for_correction(matrix, standard), standard)
            # Matrix products round differently from batch to batch; equal rows must get equal scores.
            step = self.forest.unit * 2.0**-16
            shift = np.round(exact / step) * step
            centre = prediction + shift * self.inputs.target_scale
        estimates = self.forest.estimates(self.inputs.for_forest(matrix, standard, shift))
        below, above = side_scales(estimates, self.power, self.sidedness)
        unit = self.forest.unit * self.inputs.target_scale
        return centre, unit * below, unit * above


@dataclass(eq=False)
class ModelScaled(LocalShape):
    """A fitted `scaled` shape whose scale is the prediction of the user's own model, kept above a floor."""

    scale_model: Any
    floor: float

    @property
    def name(self) -> str:
        return "scaled"

    def location_and_scales(self, X: Any, prediction: FloatArray) -> Frame:
        scale = np.maximum(
            finite_vector(self.scale_model.predict(X), "The scale model's prediction"), self.floor
        )
        return prediction, scale, scale
