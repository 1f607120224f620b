"""What the learners of a centre and of a spread are given, and what they must do."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..core._arrays import FloatArray, IntArray


class FurtherRows(NamedTuple):
    """The training rows of a large table that have no held-out prediction."""

    features: FloatArray
    y: FloatArray
    weights: FloatArray | None


@dataclass(frozen=True, eq=False)
class ErrorRows:
    """Training rows with held-out predictions, all in standard units.

    Attributes:
        features: Shape (rows, features), with no gaps.
        prediction: Shape (rows,). For a spread it is the centre.
        y: The targets.
        units: Each row's group, numbered from 0. Keep a group on one side of any split.
        tail: The share of the targets that should lie beyond each end of an interval.
        seed: For any randomness.
        weights: How much each row counts, if the prediction is to be corrected and the rows have weights.
        further: More `features`, `y` and `weights` that a centre may learn from, of other groups; or None.
        light: Whether the user's own model predicts, whose time the learners should add little to.
        rehearsal: Whether the result is only to be tried on unfamiliar rows, so that a rough one will do.
    """

    features: FloatArray
    prediction: FloatArray
    y: FloatArray
    units: IntArray
    tail: float
    seed: int
    weights: FloatArray | None = None
    further: FurtherRows | None = None
    light: bool = False
    rehearsal: bool = False


class Centre(Protocol):
    """Where the target tends to lie."""

    def shift(self, features: FloatArray, prediction: FloatArray) -> FloatArray:
        """How far each row's centre lies above its prediction.

        Several opinions are averaged, and their disagreement counts as a sign of a hard row.

        Args:
            features: The encoded rows, of shape (rows, features).
            prediction: The model's predictions, of shape (rows,).

        Returns:
            Shape (rows,), or (opinions, rows).
        """
        ...


class CentreLearner(Protocol):
    """Anything with this method can be among a shape's `centres`."""

    def learn(self, rows: ErrorRows) -> tuple[Centre, FloatArray]:
        """Learn where the targets lie, relative to the predictions.

        Args:
            rows: Training rows with their held-out predictions.

        Returns:
            The centre, and each row's shift by a fit that did not see the row, of shape (rows,) or
                (opinions, rows).
        """
        ...


class Spread(Protocol):
    """How far the target strays from the centre."""

    @property
    def unit(self) -> float:
        """The typical size of an error."""
        ...

    def estimates(self, features: FloatArray) -> FloatArray:
        """In that unit, the error's mean size and its reach below and above.

        Args:
            features: The encoded rows, of shape (rows, features).

        Returns:
            Shape (rows, 3).
        """
        ...


class SpreadLearner(Protocol):
    """Anything with this method can be among a shape's `spreads`."""

    def learn(self, rows: ErrorRows) -> tuple[Spread, FloatArray]:
        """Learn how large each row's error is likely to be.

        Args:
            rows: Training rows with their held-out predictions.

        Returns:
            The spread, and each row's estimates by a fit that did not see the row, of shape (rows, 3).
        """
        ...
