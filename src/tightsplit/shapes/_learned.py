"""The shapes that follow each row's difficulty."""

from dataclasses import dataclass

import numpy as np

from ..core._state import saved_as
from ..learners._models import UsersModel
from ._choosing import Wishes, best_shape, constant_shape, with_rule, without_wild
from ._local import ModelScaled
from ._protocol import IntervalShape, TrainingRows

_LEAST_ROWS_FOR_AUTO = 40
_USER_SCALE_FLOOR = 0.1
_WISHES = "centres spreads lower_tail_share corrects_prediction"


@saved_as("Scaled", f"scale_model {_WISHES}")
@dataclass
class Scaled(Wishes):
    """Symmetric about the prediction, and as wide as the row is hard. It takes `spreads` as `Auto` does.

    Attributes:
        scale_model: Your own regressor for the size of the error. It is trained on the features, as you gave
            them, and the held-out absolute residuals. None is a small forest that also reads the prediction.
    """

    scale_model: UsersModel | None = None

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        if self.scale_model is None:
            return best_shape(rows, self, ("scaled",))
        held_out = rows.held_out()
        if held_out is None or not held_out.residuals.any():
            return constant_shape(rows, self, "There were no held-out errors to learn a scale from.")
        held_out = without_wild(held_out)
        sizes = np.abs(held_out.residuals)
        scaled = ModelScaled(
            rows.fit(self.scale_model, held_out, sizes), _USER_SCALE_FLOOR * float(sizes.mean())
        )
        return with_rule(scaled, rows, self, held_out)


@saved_as("Quantile", _WISHES)
@dataclass
class Quantile(Wishes):
    """Each end follows its own quantile of the residual, so intervals can lean to one side.

    It takes `spreads` as `Auto` does.
    """

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        return best_shape(rows, self, ("quantile",))


@saved_as("Recentred", _WISHES)
@dataclass
class Recentred(Wishes):
    """A whole distribution for each row, about a centre that corrects the model's bias.

    It takes `centres` and `spreads` as `Auto` does.
    """

    corrects = True

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        return best_shape(rows, self, ("recentred",))


@saved_as("Auto", _WISHES)
@dataclass
class Auto(Wishes):
    """The best learned shape on held-out training rows, if it clearly beats one width for all.

    Attributes:
        centres: The `CentreLearner`s to blend; by default, `NetworkCentre` and `KernelCentre`.
        spreads: The `SpreadLearner`s to consult; by default, `ForestSpread`.
    """

    corrects = True

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The chosen shape, with every candidate's estimated width."""
        if len(rows.y) < _LEAST_ROWS_FOR_AUTO:
            return constant_shape(rows, self, "There are too few training rows to learn a shape from.")
        return best_shape(rows, self, ("scaled", "quantile", "recentred"), must_beat_constant=True)
