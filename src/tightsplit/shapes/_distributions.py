"""The `recentred` shape's distribution for each row.

1. A blend of second opinions moves the centre away from the prediction.
2. Spread learners estimate the size and the reach of the errors about that centre.
3. Networks turn the features, those estimates and the opinions' disagreement into quantiles.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import ndtri

from ..columns._features import Features
from ..columns._support import Support
from ..core._arrays import FloatArray
from ..core._ladder import Ladder
from ..core._rows import Rows
from ..core._state import saved_as
from ..learners._blend import Blend, Blended
from ..learners._protocol import CentreLearner, ErrorRows, Spread, SpreadLearner
from ..learners._quantile_networks import QuantileNetworks
from ._local import StandardUnits, centre_features
from ._reach import Reach

_DEPTH_BEYOND_A_LIMIT = 0.5
_ENDS = (0.005, 0.995)


@saved_as("Clues", "unit ends floor grain")
@dataclass(frozen=True)
class Clues:
    """What tells of a row's difficulty, besides its features.

    Attributes:
        unit: The typical error.
        ends: Near the least and the greatest target. Errors cannot reach far beyond them.
        floor: Added to each size, in that unit, before its logarithm is taken.
        grain: Shifts are rounded to this many units: matrix products round differently from batch to batch,
            and equal rows must get equal scores.
    """

    unit: float
    ends: tuple[float, float]
    floor: float = 0.3
    grain: float = 2.0**-16

    def rounded(self, blended: Blended) -> Blended:
        step = self.unit * self.grain
        return Blended(*(np.round(each / step) * step for each in blended))

    def for_spreads(self, matrix: FloatArray, prediction: FloatArray, blended: Blended) -> FloatArray:
        shift, doubt = blended
        return np.column_stack([matrix, prediction + shift, shift / self.unit, np.abs(shift), doubt])

    def for_quantiles(self, read: FloatArray, estimates: Sequence[FloatArray]) -> FloatArray:
        """From what the spreads `read`, and their estimates."""
        centre = read[:, -4:-3]
        sizes = np.hstack([read[:, -2:], centre - self.ends[0], self.ends[1] - centre]) / self.unit
        return np.hstack([read[:, :-2], np.log(np.maximum(np.hstack([sizes, *estimates]), 0) + self.floor)])


@saved_as("RowDistributions", "features units blend clues spreads quantiles usual reach")
@dataclass(frozen=True, eq=False)
class RowDistributions:
    """A fitted `recentred` shape. `usual` is as in `Ladder`."""

    features: Features = field(repr=False)
    units: StandardUnits = field(repr=False)
    blend: Blend
    clues: Clues = field(repr=False)
    spreads: list[Spread] = field(repr=False)
    quantiles: QuantileNetworks = field(repr=False)
    usual: float = field(repr=False)
    reach: Reach | None = field(default=None, repr=False)
    name = "recentred"

    @classmethod
    def learn(
        cls,
        features: Features,
        units: StandardUnits,
        rows: ErrorRows,
        y: FloatArray,
        support: Support,
        centres: Sequence[CentreLearner],
        spreads: Sequence[SpreadLearner],
    ) -> tuple[Self, Ladder]:
        """The shape, and each row's held-out distribution about its prediction. `y` is in its own units."""
        blend, blended = Blend.learn(
            centres, replace(rows, features=centre_features(features, rows.features, rows.prediction))
        )
        centre = rows.prediction + blended.shift
        low, high = np.round(np.quantile(rows.y, _ENDS), 1).tolist()
        clues = Clues(float(np.abs(rows.y - centre).mean()) or 1.0, (low, high))
        about_centre = replace(
            rows,
            features=clues.for_spreads(rows.features, rows.prediction, blended),
            prediction=centre,
            further=None,
        )
        advice = [copy(learner).learn(about_centre) for learner in spreads]
        fitted, estimates = [spread for spread, _ in advice], [held_out for _, held_out in advice]
        # Tied targets have no density, but the values in their cells do.
        depth = _DEPTH_BEYOND_A_LIMIT * clues.unit * units.scale
        blurred = units.of(support.blurred(y, depth, np.random.default_rng(rows.seed)))
        read = clues.for_quantiles(about_centre.features, estimates)
        quantiles, errors = QuantileNetworks.learn(
            replace(about_centre, features=read, y=blurred), n_clues=read.shape[1] - rows.features.shape[1]
        )
        usual = float(np.clip(-ndtri(rows.tail), *np.take(quantiles.rungs, [0, -1])))
        result = cls(features, units, blend, clues, fitted, quantiles, usual)
        return result, result._in_targets_units(errors, blended.shift)

    def ladder(self, X: Rows, prediction: FloatArray) -> Ladder:
        """The distribution of each row's target."""
        n_slopes = len(self.quantiles.rungs) + 1
        table, remoteness = (
            np.empty((1 + 2 * n_slopes, len(prediction))),
            self.features.strangers(X).astype(np.float64),
        )
        for rows, matrix in self.features.blocks(X):
            standard = self.units.of(prediction[rows])
            if self.reach is not None:
                remoteness[rows] = np.maximum(remoteness[rows], self.reach.remoteness(matrix, standard))
            block = self._about_prediction(self.features.drawn_in(matrix), standard)
            table[:, rows] = block.centre, *block.below, *block.above
        ladder = Ladder(
            prediction + table[0],
            list(table[1 : 1 + n_slopes]),
            list(table[1 + n_slopes :]),
            self.quantiles.rungs,
            self.usual,
        )
        if self.reach is None or not remoteness.any():
            return ladder
        return ladder.with_scales(*self.reach.faded(ladder.location, prediction, remoteness))

    def _about_prediction(self, matrix: FloatArray, prediction: FloatArray) -> Ladder:
        blended = self.clues.rounded(
            self.blend(centre_features(self.features, matrix, prediction), prediction)
        )
        read = self.clues.for_spreads(matrix, prediction, blended)
        estimates = [spread.estimates(read) for spread in self.spreads]
        return self._in_targets_units(
            self.quantiles.ladder(self.clues.for_quantiles(read, estimates)), blended.shift
        )

    def _in_targets_units(self, errors: Ladder, shift: FloatArray) -> Ladder:
        scale = self.units.scale
        below, above = ([scale * slope for slope in side] for side in (errors.below, errors.above))
        return Ladder(scale * (shift + errors.centre), below, above, errors.rungs, self.usual)
