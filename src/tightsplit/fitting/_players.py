"""A fitted model as a rehearsal needs it: it scores rows, and can be fitted again on fewer."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core._arrays import FloatArray, IntArray
from ..core._rows import take_rows
from ..shapes._constant import Absolute
from ..shapes._cut import follows_the_row
from ..shapes._protocol import IntervalShape, ShapeLearner
from ._classes import ClassScorer
from ._dataset import Dataset
from ._held_out import FittedRows
from ._training import Trainer, predict_numbers


class Scored(NamedTuple):
    """Rows' scores; the scales that they are in units of; and with coverage per class, their labels."""

    scores: FloatArray
    scales: FloatArray | float = 1.0
    labels: NDArray[Any] | None = None

    def take(self, rows: IntArray) -> "Scored":
        scales = self.scales[rows] if isinstance(self.scales, np.ndarray) else self.scales
        return Scored(self.scores[rows], scales, None if self.labels is None else self.labels[rows])


class Player(Protocol):
    def scores(self, rows: Dataset, positions: IntArray) -> Scored:
        """How wide each of these rows needs its answer to be. They are at these positions in the table."""
        ...

    def refitted(self, data: Dataset, positions: IntArray) -> "Player":
        """The same method, having learned from just these rows."""
        ...


@dataclass(frozen=True, eq=False)
class IntervalPlayer:
    """A regressor and its shape. If the shape follows the row, it is learned again by `learner` on `rows`."""

    trainer: Trainer
    model: Any
    shape: IntervalShape
    learner: ShapeLearner | None = None
    rows: FittedRows | None = None

    def scores(self, rows: Dataset, positions: IntArray) -> Scored:
        location = self.shape.location_and_scales(rows.X, predict_numbers(self.model, rows.X))
        scales = np.where(rows.y < location[0], location[1], location[2])
        return Scored(np.abs(rows.y - location[0]) / scales, scales)

    def refitted(self, data: Dataset, positions: IntArray) -> "IntervalPlayer":
        shape = self.shape
        if follows_the_row(shape) and self.learner is not None and self.rows is not None:
            shape = self.learner.learn(self.rows.among(positions))
        return IntervalPlayer(self.trainer, self.trainer.fit(data.take(positions)), shape)


@dataclass(frozen=True, eq=False)
class SetPlayer:
    """A classifier and its score."""

    trainer: Trainer
    model: Any
    scorer: ClassScorer
    per_class: bool

    def scores(self, rows: Dataset, positions: IntArray) -> Scored:
        scores = self.scorer.own_scores(self.scorer.probabilities(self.model, rows.X), rows.X, rows.y)
        return Scored(scores, labels=rows.y if self.per_class else None)

    def refitted(self, data: Dataset, positions: IntArray) -> "SetPlayer":
        return replace(self, model=self.trainer.fit(data.take(positions)))


@dataclass(frozen=True, eq=False)
class FoldPlayer:
    """The models of CV+, each of which scores the rows that it left out."""

    trainer: Trainer
    models: list[Any]
    row_folds: IntArray

    def scores(self, rows: Dataset, positions: IntArray) -> Scored:
        folds, prediction = self.row_folds[positions], np.empty(len(rows))
        for fold in np.unique(folds):
            own = np.flatnonzero(folds == fold)
            prediction[own] = predict_numbers(self.models[fold], take_rows(rows.X, own))
        return Scored(np.abs(rows.y - prediction))

    def refitted(self, data: Dataset, positions: IntArray) -> IntervalPlayer:
        return IntervalPlayer(self.trainer, self.trainer.fit(data.take(positions)), Absolute())
