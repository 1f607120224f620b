"""What a shape is given and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from types import MappingProxyType
from typing import Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ..core._arrays import FloatArray, IntArray
from ..core._calibration import Thresholds
from ..core._ladder import CentreAndScales, Ladder
from ..core._rows import Rows, take_rows
from ..learners._models import Predictor, UsersModel


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Training rows with predictions by copies of the model that never saw them.

    A model's residuals on its own training rows are too small to learn from.

    Attributes:
        X: The rows, in the form that the user gave them, shuffled.
        y: Their targets.
        prediction: The held-out predictions.
        units: Each row's group, numbered from 0 along the rows. Keep a group on one side of any split.
        weights: Their sample weights, if they have any.
    """

    X: Rows
    y: FloatArray
    prediction: FloatArray
    units: IntArray
    weights: FloatArray | None = None

    @property
    def residuals(self) -> FloatArray:
        """Target minus prediction."""
        return self.y - self.prediction

    def take(self, rows: IntArray) -> "HeldOut":
        """Some of the rows, in their order."""
        units = np.unique(self.units[rows], return_inverse=True)[1]
        weights = None if self.weights is None else self.weights[rows]
        return HeldOut(take_rows(self.X, rows), self.y[rows], self.prediction[rows], units, weights)


@dataclass(frozen=True, eq=False)
class TrainingRows(ABC):
    """All that a shape may learn from.

    Attributes:
        X: The training rows, in the form that the user gave them.
        y: Their targets.
        levels: The levels that will be asked for most.
        n_calibration: How many rows will set each threshold.
        seed: For any randomness.
    """

    X: Rows
    y: FloatArray
    levels: tuple[Fraction, ...]
    n_calibration: int
    seed: int

    @abstractmethod
    def held_out(self) -> HeldOut | None:
        """Out-of-fold predictions, which cost further fits. None if the model cannot be fitted on parts."""

    @property
    def rehearsal(self) -> bool:
        """Whether the shape is only learned to be tried on unfamiliar rows."""
        return False

    def further(self) -> tuple[Rows, FloatArray, FloatArray | None] | None:
        """X, y and weights of rows that `held_out` has no room for, if the table is that large."""
        return None

    @abstractmethod
    def columns(self) -> list[int] | None:
        """The positions of the columns that the model reads, or None for all.

        The others may be missing, or unknown, when predicting.
        """

    @abstractmethod
    def fit(
        self, estimator: UsersModel, held_out: HeldOut | None = None, target: ArrayLike | None = None
    ) -> Predictor:
        """Train another model on these rows.

        Args:
            estimator: Any regressor. It is copied and seeded.
            held_out: The rows to train on. With None, it is trained like the model.
            target: What to predict for them in place of y, one value a row of `held_out`.

        Returns:
            The fitted copy.
        """


@runtime_checkable
class ShapeLearner(Protocol):
    """Anything with this method can be passed as `interval_shape=`."""

    def learn(self, rows: TrainingRows) -> "IntervalShape":
        """The shape to calibrate, which may be a new object."""
        ...


class IntervalShape(ABC):
    """A conformity score and its inverse. Each row's score must depend on that row alone.

    Attributes:
        lower_tail_share: None if only high scores are misses. Otherwise scores are signed, and this share
            of the misses falls below the lower threshold.
        learns: Set it to False if `learn` reads no rows; then a frozen model calibrates on them all.
        candidate_widths: The estimated mean width of each shape that was considered.
        reason: Why this shape, as a sentence for summaries.
    """

    lower_tail_share: float | Literal["auto"] | None = None
    learns: bool = True
    candidate_widths: Mapping[str, float] = MappingProxyType({})
    reason: str = ""

    @property
    def name(self) -> str:
        """What `interval_shape_` reports."""
        return type(self).__name__.lower()

    def learn(self, rows: TrainingRows) -> "IntervalShape":
        """Learn from the training rows.

        Args:
            rows: Those rows, with the means to get held-out predictions for them.

        Returns:
            The shape to calibrate. By default it is this one.
        """
        return self

    @abstractmethod
    def score(self, X: Rows, prediction: FloatArray, y: FloatArray) -> FloatArray:
        """How badly each target fits its prediction.

        Args:
            X: The rows.
            prediction: The model's predictions, of shape (rows,).
            y: The targets, of shape (rows,).

        Returns:
            Shape (rows,).
        """

    @abstractmethod
    def invert(self, X: Rows, prediction: FloatArray, thresholds: Thresholds) -> ArrayLike:
        """Bounds on the targets whose scores lie within the thresholds.

        Args:
            X: As in `score`.
            prediction: Likewise.
            thresholds: Each of the two has shape (levels, 1) or (levels, rows), so it broadcasts against the
                rows.

        Returns:
            The pair (lower, upper), each of shape (levels, rows).
        """

    def location_and_scales(self, X: Rows, prediction: FloatArray) -> CentreAndScales:
        """The centre of each row's predictive distribution, and its scale below and above the centre.

        Args:
            X: As in `score`.
            prediction: Likewise.

        Returns:
            The centre, of shape (rows,), and the two scales, each a number or of that shape.
        """
        return prediction, 1.0, 1.0

    def ladder(self, X: Rows, prediction: FloatArray) -> Ladder:
        """Each row's distribution. A shape that leaves this and `location_and_scales` alone is inverted."""
        return Ladder.of(self.location_and_scales(X, prediction))
