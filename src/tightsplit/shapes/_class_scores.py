"""Scores of classes, from a model's probabilities. A set holds the classes that score at most a threshold."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core._arrays import BoolArray, FloatArray
from ..core._state import saved_as


class ClassScore(ABC):
    """How badly each class fits a row. Each row's scores must depend on that row alone.

    Attributes:
        randomised: Whether the score uses each row's draw, a number from 0 to 1. If not, every draw is 1.
    """

    randomised: bool = False

    @property
    def name(self) -> str:
        """What `conformity_score_` reports."""
        return type(self).__name__.lower()

    @abstractmethod
    def scores(self, probabilities: FloatArray, draws: FloatArray) -> FloatArray:
        """How badly each class fits each row.

        Args:
            probabilities: Shape (rows, classes).
            draws: Uniform draws for a randomised score, of shape (rows, 1).

        Returns:
            Shape (rows, classes).
        """

    def sets(self, probabilities: FloatArray, draws: FloatArray, thresholds: FloatArray) -> BoolArray:
        """Which classes score no higher than the thresholds.

        Args:
            probabilities: As in `scores`.
            draws: Likewise.
            thresholds: They broadcast to the shape of the result.

        Returns:
            Shape (levels, rows, classes).
        """
        return self.scores(probabilities, draws) <= thresholds


@saved_as("LAC")
@dataclass(frozen=True)
class LAC(ClassScore):
    """One minus the class's probability. With true probabilities, no sets are smaller on average.

    Sadinle, Lei and Wasserman, *Least ambiguous set-valued classifiers with bounded error levels*.
    """

    def scores(self, probabilities: FloatArray, draws: FloatArray) -> FloatArray:
        """One minus each probability."""
        return 1 - probabilities


@saved_as("APS", "randomised")
@dataclass(frozen=True)
class APS(ClassScore):
    """The probability of all likelier classes, plus a random part of the class's own.

    With true probabilities, hard rows are covered as often as easy ones. Of equally likely classes, the
    first counts as likelier. Romano, Sesia and Candès, *Classification with valid and adaptive coverage*.

    Examples:
        >>> APS().scores(np.array([[0.25, 0.5, 0.25]]), draws=np.array([[0.5]]))
        array([[0.625, 0.25 , 0.875]])

    Attributes:
        randomised: If False, all of the class's own probability counts, and sets are larger.
    """

    randomised: bool = True

    def scores(self, probabilities: FloatArray, draws: FloatArray) -> FloatArray:
        """The running sum of each row's probabilities, from the likeliest class down."""
        order = np.argsort(-probabilities, axis=1, kind="stable")
        ranked = self._ranked_scores(np.take_along_axis(probabilities, order, axis=1), draws)
        scores = np.empty_like(ranked)
        np.put_along_axis(scores, order, ranked, axis=1)
        return scores

    def sets(self, probabilities: FloatArray, draws: FloatArray, thresholds: FloatArray) -> BoolArray:
        """Under one threshold a set is the likeliest few classes, which a plain sort finds much faster."""
        if thresholds.shape[2] > 1:
            return super().sets(probabilities, draws, thresholds)
        falling = np.sort(probabilities, axis=1)[:, ::-1]
        sizes = np.count_nonzero(self._ranked_scores(falling, draws) <= thresholds, axis=2)
        rows, n_classes = np.arange(len(falling)), falling.shape[1]
        least = np.where(sizes > 0, falling[rows, sizes - 1], np.inf)
        sets: BoolArray = probabilities >= least[:, :, None]
        # Where a set ends among equally likely classes, the later ones are left out.
        level, row = np.nonzero((sizes < n_classes) & (falling[rows, sizes % n_classes] == least))
        tied = probabilities[row] == least[level, row, None]
        surplus = np.count_nonzero(sets[level, row], axis=1) - sizes[level, row]
        sets[level, row] &= ~tied | (np.cumsum(tied[:, ::-1], axis=1)[:, ::-1] > surplus[:, None])
        return sets

    def _ranked_scores(self, falling: FloatArray, draws: FloatArray) -> FloatArray:
        scores = draws * falling
        scores[:, 1:] += np.cumsum(falling[:, :-1], axis=1)
        return scores


@saved_as("RAPS", "randomised penalty free_classes")
@dataclass(frozen=True, kw_only=True)
class RAPS(APS):
    """APS with a penalty for each place down the ranking, which keeps long tails of classes out of sets.

    Angelopoulos, Bates, Malik and Jordan, *Uncertainty sets for image classifiers using conformal
    prediction*. Do not tune the two settings on rows that will calibrate.

    Attributes:
        penalty: What each place after the free ones adds to the score.
        free_classes: How many of the likeliest classes pay no penalty.
    """

    penalty: float = 0.01
    free_classes: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.penalty, Real) or not 0 <= self.penalty < np.inf:
            raise ValueError(f"penalty must be a number, 0 or more; got {self.penalty!r}.")
        if not isinstance(self.free_classes, Integral) or self.free_classes < 0:
            raise ValueError(f"free_classes must be a whole number, 0 or more; got {self.free_classes!r}.")

    def _ranked_scores(self, falling: FloatArray, draws: FloatArray) -> FloatArray:
        # Impossible classes share one place, so that no score depends on which labels only calibration saw.
        last_place = np.count_nonzero(falling, axis=1, keepdims=True) + 1
        places = np.minimum(np.arange(1, falling.shape[1] + 1), last_place)
        penalties = self.penalty * np.maximum(places - self.free_classes, 0)
        return np.asarray(super()._ranked_scores(falling, draws) + penalties)


_NAMED: dict[str, ClassScore] = {"lac": LAC(), "aps": APS(), "raps": RAPS()}


def resolve_class_score(score: Any) -> ClassScore:
    """The score that `conformity_score=` stands for."""
    if isinstance(score, ClassScore):
        return score
    if isinstance(score, str) and score in _NAMED:
        return _NAMED[score]
    raise ValueError(f'conformity_score must be "lac", "aps", "raps" or a ClassScore; got {score!r}.')
