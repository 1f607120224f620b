"""Fitted shapes that give each row a centre and two scales.

All have one form. With a centre m and scales l, u > 0, the interval at threshold q is

    [min(ŷ, m - q·l), max(ŷ, m + q·u)],

and the score is (y - m)/u above ŷ and (m - y)/l below it. So an interval always holds the prediction, never
crosses, and grows with the level. `scaled` has m = ŷ and l = u, and `quantile` has m = ŷ.
"""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ..columns._features import Features
from ..core._arrays import BoolArray, FloatArray, finite_vector
from ..core._calibration import Thresholds
from ..core._ladder import CentreAndScales
from ..core._rows import Rows
from ..core._state import saved_as
from ..learners._models import Predictor
from ..learners._protocol import Centre, Spread
from ._protocol import IntervalShape
from ._reach import Reach


def local_scores(location: CentreAndScales, prediction: FloatArray, y: FloatArray) -> FloatArray:
    """The least threshold whose interval holds each target."""
    centre, below, above = location
    over, under = (y - centre) / above, (centre - y) / below
    return np.where(y > prediction, over, np.where(y < prediction, under, np.minimum(over, under)))


def local_bounds(
    location: CentreAndScales, prediction: FloatArray, threshold: FloatArray | float
) -> FloatArray:
    """The lower and the upper bounds, stacked."""
    centre, below, above = location
    bounds = np.empty((2, *np.broadcast_shapes(np.shape(threshold), prediction.shape)))
    np.minimum(centre - threshold * below, prediction, out=bounds[0])
    np.maximum(centre + threshold * above, prediction, out=bounds[1])
    return bounds


class LocalShape(IntervalShape):
    """A shape of this form: it only has to give each row's centre and scales."""

    @abstractmethod
    def location_and_scales(self, X: Rows, prediction: FloatArray) -> CentreAndScales:
        """m, l and u."""

    def score(self, X: Rows, prediction: FloatArray, y: FloatArray) -> FloatArray:
        return local_scores(self.location_and_scales(X, prediction), prediction, y)

    def invert(self, X: Rows, prediction: FloatArray, thresholds: Thresholds) -> FloatArray:
        return local_bounds(self.location_and_scales(X, prediction), prediction, thresholds.upper)


@saved_as("StandardUnits", "centre scale farthest grain")
@dataclass(frozen=True)
class StandardUnits:
    """The scale on which learners see targets and predictions."""

    centre: float
    scale: float
    farthest: float = 1e12
    grain: float = 2.0**-30

    def of(self, values: FloatArray) -> FloatArray:
        """The values, rounded: a model's last digits vary with its threads, and trees would amplify that."""
        standard = np.clip((values - self.centre) / self.scale, -self.farthest, self.farthest)
        return np.round(standard / self.grain) * self.grain


def centre_features(features: Features, matrix: FloatArray, prediction: FloatArray) -> FloatArray:
    """What a centre reads: the features and, where they are not all there, the prediction too."""
    if features.complete:
        return matrix
    return np.column_stack([matrix, np.clip(prediction, -features.farthest, features.farthest)])


def spread_features(matrix: FloatArray, prediction: FloatArray, shift: FloatArray | None) -> FloatArray:
    """What a spread reads: the features and the centre. A large correction is itself a sign of a hard row."""
    if shift is None:
        return np.column_stack([matrix, prediction])
    return np.column_stack([matrix, prediction + shift, shift, np.abs(shift)])


@saved_as("Sides", "power sidedness floor")
@dataclass(frozen=True)
class Sides:
    """How a spread's estimates become positive scales below and above.

    Attributes:
        power: Under 1 it damps noisy estimates, and above 1 it undoes the learner's smoothing.
        sidedness: From 0, the mean size on both sides, to 1, each side's own quantile.
        floor: Added to each estimate.
    """

    power: float
    sidedness: float
    floor: float = 0.1

    def scales(self, estimates: FloatArray) -> tuple[FloatArray, FloatArray]:
        size = estimates[:, 0] + self.floor
        if not self.sidedness:
            return (size**self.power,) * 2
        reaches = np.maximum(estimates[:, 1:].T, 0) + self.floor
        below, above = ((1 - self.sidedness) * size + self.sidedness * reaches) ** self.power
        return below, above


@saved_as("LearnedShape", "features units centre spread sides reach shift_grain candidate_widths reason")
@dataclass(eq=False)
class LearnedShape(LocalShape):
    """A fitted `scaled` or `quantile` shape; with a centre, the `recentred` one of a format-1 file."""

    features: Features = field(repr=False)
    units: StandardUnits = field(repr=False)
    centre: Centre | None = field(repr=False)
    spread: Spread = field(repr=False)
    sides: Sides
    reach: Reach | None = field(default=None, repr=False)
    shift_grain: float = field(default=2.0**-16, repr=False)
    candidate_widths: Mapping[str, float] = field(default_factory=dict, repr=False)
    reason: str = field(default="", repr=False)

    @property
    def name(self) -> str:
        if self.centre is not None:
            return "recentred"
        return "quantile" if self.sides.sidedness else "scaled"

    def location_and_scales(self, X: Rows, prediction: FloatArray) -> CentreAndScales:
        location = np.empty((3, len(prediction)))
        strangers = self.features.strangers(X)
        for rows, matrix in self.features.blocks(X):
            location[:, rows] = self._locate(matrix, prediction[rows], strangers[rows])
        return location[0], location[1], location[2]

    def _locate(self, matrix: FloatArray, prediction: FloatArray, strangers: BoolArray) -> CentreAndScales:
        standard, shift, centre = self.units.of(prediction), None, prediction
        remoteness = None if self.reach is None else self.reach.remoteness(matrix, standard)
        matrix = self.features.drawn_in(matrix)
        if self.centre is not None:
            exact = self.centre.shift(centre_features(self.features, matrix, standard), standard)
            # Matrix products round differently from batch to batch; equal rows must get equal scores.
            step = self.spread.unit * self.shift_grain
            shift = np.round(exact / step) * step
            centre = prediction + shift * self.units.scale
        below, above = self.sides.scales(self.spread.estimates(spread_features(matrix, standard, shift)))
        unit = self.spread.unit * self.units.scale
        location: CentreAndScales = centre, unit * below, unit * above
        if self.reach is None or remoteness is None:
            return location
        return self.reach.faded(location, prediction, np.maximum(remoteness, strangers))


@saved_as("ModelScaled", "scale_model floor")
@dataclass(eq=False)
class ModelScaled(LocalShape):
    """A fitted `scaled` shape whose scale is the prediction of the user's own model, kept above a floor."""

    scale_model: Predictor
    floor: float

    @property
    def name(self) -> str:
        return "scaled"

    def location_and_scales(self, X: Rows, prediction: FloatArray) -> CentreAndScales:
        scale = np.maximum(
            finite_vector(self.scale_model.predict(X), "The scale model's prediction"), self.floor
        )
        return prediction, scale, scale
