"""What pilots tell the planner."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..calibration._demand import Demand
from ..columns._targets import tamed
from ..core._arrays import FloatArray
from ..core._rows import take_rows
from ..learners._rival import rival_residuals
from ..planning._order import RowOrder
from ..planning._problem import Pilot, Split
from ._classes import ClassScorer, class_codes
from ._columns_read import columns_read
from ._dataset import Dataset
from ._request import MOST_HELD_OUT_ROWS
from ._training import Trainer, predict_numbers
from ._trials import Models, Trial, latest_models, run_trials

_CLEAR_GAIN = 0.05


class Measured(NamedTuple):
    """For each pilot, a value for each judged row or None; a remark for the plan's reason; and `headroom`."""

    values: list[FloatArray | None]
    remark: str = ""
    headroom: Callable[[], float] = float


class Measure(Protocol):
    """What a split is planned for."""

    @property
    def name(self) -> str:
        """Such as "interval length" or "set size"."""
        ...

    def judge(self, model: Any, rows: Dataset) -> FloatArray:
        """A value for each row, from one pilot."""
        ...

    def measure(self, data: Dataset, splits: Sequence[Split], trials: list[Trial]) -> Measured:
        """What the planner is given, from nested pilots."""
        ...


@dataclass(frozen=True)
class IntervalLengths:
    """A regressor's interval lengths, or its `signed` residuals.

    If the shape `may_correct` the centre, and that clearly helps the largest pilot, all are corrected.
    """

    signed: bool
    may_correct: bool
    name = "interval length"

    def judge(self, model: Any, rows: Dataset) -> FloatArray:
        return np.asarray(tamed(rows.y) - predict_numbers(model, rows.X, rows.outputs))

    def measure(self, data: Dataset, splits: Sequence[Split], trials: list[Trial]) -> Measured:
        residuals = [trial.values for trial in trials]
        if not residuals or (largest := residuals[-1]) is None:
            return Measured(self._values(residuals))

        @cache
        def corrected(place: int) -> FloatArray | None:
            own = residuals[place]
            return None if own is None else _corrected(data, splits[place], own, columns())

        @cache
        def columns() -> list[int] | None:
            return columns_read(trials[-1].model, take_rows(data.X, trials[-1].rows[:MOST_HELD_OUT_ROWS]))

        def headroom() -> float:
            before, after = (
                np.abs(each).mean() + np.finfo(float).tiny
                for each in (largest, corrected(len(splits) - 1))
                if each is not None
            )
            return float(np.log(before) - np.log(after))

        if self.may_correct and headroom() > _CLEAR_GAIN:
            return Measured(
                self._values(map(corrected, range(len(splits)))),
                "That allows for the correction that is learned for its predictions.",
            )
        return Measured(self._values(residuals), "", headroom)

    def _values(self, residuals: Iterable[FloatArray | None]) -> list[FloatArray | None]:
        return [own if own is None or self.signed else 2 * np.abs(own) for own in residuals]


def _corrected(data: Dataset, split: Split, residuals: FloatArray, columns: list[int] | None) -> FloatArray:
    train, test = data.take(split[0][:MOST_HELD_OUT_ROWS]), data.take(split[1])
    try:
        return rival_residuals(
            train.X, tamed(train.y), train.units(), test.X, tamed(test.y), residuals, columns
        )
    except ValueError:  # a column's kind can look different on a few rows
        return residuals


@dataclass(frozen=True)
class SetSizes:
    """The mean size of a classifier's sets, if each row's own score were the threshold."""

    scorer: ClassScorer
    name = "set size"

    def judge(self, model: Any, rows: Dataset) -> FloatArray:
        # Only the classes that the pilot has met count: the others may be known from calibration rows.
        scorer = replace(self.scorer, classes=np.union1d(model.classes_, rows.y))
        scores = scorer.scores(scorer.probabilities(model, rows.X, rows.outputs), rows.X)
        own = scores[np.arange(len(rows)), class_codes(scorer.classes, rows.y)]
        return np.searchsorted(np.sort(scores, axis=None), own, side="right") / len(rows)

    def measure(self, data: Dataset, splits: Sequence[Split], trials: list[Trial]) -> Measured:
        return Measured([trial.values for trial in trials])


@dataclass(frozen=True)
class Decisions:
    """Each row's score, and whether acting on it would be right: shape (rows, 2)."""

    demand: Demand
    scorer: ClassScorer

    @property
    def name(self) -> str:
        return self.demand.cost

    def judge(self, model: Any, rows: Dataset) -> FloatArray:
        chances = self.scorer.probabilities(model, rows.X, rows.outputs)
        self.scorer.require_probabilities(chances)
        return np.column_stack(self.demand.scores_and_hits(chances, self.scorer.classes, rows.y))

    def measure(self, data: Dataset, splits: Sequence[Split], trials: list[Trial]) -> Measured:
        return Measured([trial.values for trial in trials])


@dataclass(eq=False)
class PilotLog:
    """Runs the pilots that a planner asks for, by their positions in `order`, and notes what it ran."""

    trainer: Trainer
    data: Dataset
    order: RowOrder
    measure: Measure
    pilots: dict[bytes, Pilot] = field(default_factory=dict)
    models: Models = field(default_factory=dict)
    latest: Measured = field(default_factory=lambda: Measured([]))

    def __call__(self, positions: Sequence[Split]) -> list[FloatArray | None]:
        splits = [(self.order.rows_of(train), self.order.rows_of(test)) for train, test in positions]
        trials = run_trials(self.trainer, self.data, splits, self.measure.judge, self.models)
        self.pilots |= {trial.rows.tobytes(): trial.pilot for trial in trials}
        self.models = latest_models(self.models, trials)
        self.latest = self.measure.measure(self.data, splits, trials)
        return self.latest.values
