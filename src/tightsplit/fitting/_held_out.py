"""The training rows as a shape gets them, with out-of-fold predictions on request."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ..columns._description import InputColumns
from ..core._arrays import FloatArray, IntArray, rows_at
from ..core._labels import Labels
from ..core._ranks import covered_placements
from ..core._rows import Rows, take_rows
from ..learners._models import Predictor, UsersModel
from ..shapes._protocol import HeldOut, TrainingRows
from ._copies import as_model
from ._dataset import Dataset
from ._request import MOST_HELD_OUT_ROWS
from ._splitting import Division
from ._training import Trainer, predict_numbers
from ._trials import TrialJudge, run_trials

_MANY_TRAINING_ROWS = 50_000
_MOST_ROWS_FITTED = 3.5

Predicted = tuple[IntArray, FloatArray]
"""Positions in the table, and what models that did not see those rows make of them."""


@dataclass(frozen=True, eq=False)
class FittedRows(TrainingRows):
    """The `TrainingRows` of a table that has been divided and trained on."""

    _data: Dataset
    _trainer: Trainer
    _division: Division
    _inputs: InputColumns
    _given: Predicted | None = None
    _whole: "FittedRows | None" = None
    _kept: IntArray | None = None

    @classmethod
    def of(
        cls,
        data: Dataset,
        trainer: Trainer,
        division: Division,
        inputs: InputColumns,
        predicted: Predicted | None = None,
    ) -> Self:
        """The rows are `predicted` already if the model serves other targets too."""
        rows, levels = division.train_rows, division.request.levels
        promise = division.plan().promise
        size = promise.deciding_size(float(max(levels)))
        if promise.certainty is not None:  # the shape is for the higher level that the rank stands for
            covered = (covered_placements(size, level, None, promise.stratum_certainty) for level in levels)
            levels = tuple(
                Fraction(k, size + 1) if k <= size else level
                for k, level in zip(covered, levels, strict=True)
            )
        return cls(
            take_rows(data.X, rows),
            data.y[rows],
            levels,
            size,
            trainer.seed,
            data,
            trainer,
            division,
            inputs,
            predicted,
        )

    def held_out(self) -> HeldOut | None:
        whole = self._whole or self
        if whole._predicted is None:
            return None
        positions, prediction = whole._predicted
        kept = slice(None) if self._kept is None else np.isin(positions, self._kept)
        rows = self._data.take(positions[kept])
        return (
            HeldOut(rows.X, rows.y, prediction[kept], rows.units(), rows.sample_weight) if len(rows) else None
        )

    @property
    def rehearsal(self) -> bool:
        return self._kept is not None

    def further(self) -> tuple[Rows, FloatArray, FloatArray | None] | None:
        predicted, training = (self._whole or self)._predicted, self._division.train_rows
        if predicted is None or self.rehearsal or len(predicted[0]) < MOST_HELD_OUT_ROWS:
            return None
        further = ~np.isin(training, predicted[0])
        if (groups := self._data.groups) is not None:
            further &= ~np.isin(groups.codes[training], groups.codes[predicted[0]])
        rows = self._data.take(training[further])
        return (rows.X, rows.y, rows.sample_weight) if len(rows) else None

    def among(self, positions: IntArray) -> "FittedRows":
        """Just these of the rows, whose out-of-fold predictions cost no further fit."""
        X, y = take_rows(self._data.X, positions), self._data.y[positions]
        return replace(self, X=X, y=y, _whole=self, _kept=positions)

    def columns(self) -> list[int] | None:
        return self._inputs.read

    def fit(
        self, estimator: UsersModel, held_out: HeldOut | None = None, target: ArrayLike | None = None
    ) -> Predictor:
        if held_out is None:  # the fit arguments were meant for the model alone
            rows = replace(self._data, fit_params={}).take(self._division.train_rows)
        else:
            groups = None if self._data.groups is None else Labels(held_out.units, [])
            rows = Dataset(held_out.X, np.asarray(target), groups=groups)
        return cast(Predictor, Trainer(as_model(estimator), self.seed).fit(rows))

    @cached_property
    def _predicted(self) -> Predicted | None:
        return self._given or out_of_fold(self._data, self._trainer, self._division, _predictions)


def out_of_fold(data: Dataset, trainer: Trainer, division: Division, judge: TrialJudge) -> Predicted | None:
    """Judge training rows by models that did not see them, leaving out folds that the model cannot fit."""
    if trainer.frozen:
        positions = division.train_rows[:MOST_HELD_OUT_ROWS]
        with rows_at(positions):
            return positions, judge(trainer.model, data.take(positions))
    order, splits, n_rows = division.order, [], 0
    for train, test in _folds(division):
        if n_rows < MOST_HELD_OUT_ROWS and len(train) and len(test):
            splits.append((order.rows_of(train), order.rows_of(test)[: MOST_HELD_OUT_ROWS - n_rows]))
            n_rows += len(splits[-1][1])
    trials = run_trials(trainer, data, splits, judge, division.pilot_models)
    usable = [
        (test, trial.values)
        for (_, test), trial in zip(splits, trials, strict=True)
        if trial.values is not None
    ]
    if not usable:
        return None
    tests, predictions = map(np.concatenate, zip(*usable, strict=True))
    return tests, predictions


def _folds(division: Division) -> list[tuple[IntArray, IntArray]]:
    """Three folds. The largest pilot serves as the first if it is large enough, or if the budget needs it."""
    order, n_units = division.order, division.n_train_units
    positions = np.arange(n_units)
    n_train = order.rows_before(n_units)
    if n_train >= _MANY_TRAINING_ROWS:
        return [(positions[: n_units // 3], positions[n_units // 3 :])]
    sizes = [pilot.n_train for pilot in division.pilots]
    largest = max(
        (size for size in sizes if size < n_train and order.rows[:size].tobytes() in division.pilot_models),
        default=0,
    )
    # The table's size is inferred, since the sizes of calibration groups must not steer anything.
    over_budget = sum(sizes) + 3 * n_train > _MOST_ROWS_FITTED * n_train * order.n_units / n_units
    cut = (
        order.units_before(largest)
        if largest and (over_budget or 2 * largest >= n_train)
        else 2 * n_units // 3
    )
    blocks = [slice(cut, n_units), slice(0, cut // 2), slice(cut // 2, cut)]
    return [(np.delete(positions, block), positions[block]) for block in blocks]


def _predictions(model: Any, rows: Dataset) -> FloatArray:
    return predict_numbers(model, rows.X, rows.outputs)
