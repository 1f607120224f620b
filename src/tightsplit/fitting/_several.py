"""Training and planning for several targets."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError
from ..columns._targets import tamed
from ..core._arrays import FloatArray, finite_vector, require_length
from ..core._rows import Rows, count_rows
from ..learners._families import is_ours
from ..learners._models import EachTarget
from ..planning._problem import Split
from ._dataset import Dataset
from ._pilots import IntervalLengths, Measured
from ._training import Trainer
from ._trials import Trial

_ROWS_TRIED = 200
_FAR_WORSE = 2.0


@dataclass(frozen=True, eq=False)
class EachTargetTrainer(Trainer):
    """Trains a copy of the model for each target."""

    def fit(self, data: Dataset) -> EachTarget:
        return EachTarget([Trainer.fit(self, of_target(data, place)) for place in range(data.y.shape[1])])


def of_target(data: Dataset, place: int) -> Dataset:
    """The rows with just one of their targets."""
    outputs = None if data.outputs is None else data.outputs[:, place]
    return replace(data, y=np.ascontiguousarray(data.y[:, place]), outputs=outputs)


def trainer_for(trainer: Trainer, leading: Dataset) -> Trainer:
    """One that trains a copy for each target, unless the model takes only all of them, as a sequence
    model does.

    Trained together, most models would neglect a target whose numbers are smaller. `leading` rows must train.
    """
    if trainer.frozen:
        return trainer
    rows = leading.take(np.arange(min(len(leading), _ROWS_TRIED)))
    if is_ours(trainer.model) or _works(trainer, of_target(rows, 0)) or not _works(trainer, rows):
        return EachTargetTrainer(trainer.model, trainer.seed, trainer.n_jobs)
    return trainer


def _works(trainer: Trainer, rows: Dataset) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.size(trainer.fit(rows).predict(rows.X)) == rows.y.size
    except Exception:  # like any pilot; the full fit reports real faults
        return False


def checked_targets(values: Any, name: str, n_targets: int | None = None) -> NDArray[Any]:
    """A finite number for each row and target.

    Single precision is kept, since it tells how far digits stray.
    """
    table = np.asarray(values)
    table = table[:, :, 0] if table.shape[2:] == (1,) else table
    if table.ndim != 2 or table.shape[1] != (n_targets or max(table.shape[1], 1)):
        raise ValueError(f"{name} must have shape (rows, {n_targets or 'targets'}); got {table.shape}.")
    exact = np.column_stack([finite_vector(column, name) for column in table.T])
    return table if table.dtype == np.float32 else exact


def require_same_order(targets: FloatArray, predictions: NDArray[Any]) -> None:
    """Refuse predictions that are far better in another order."""
    require_length(predictions, len(targets), "predictions")
    some = slice(None, None, len(targets) // _ROWS_TRIED + 1)
    errors = np.abs(targets[some, :, None] - predictions[some, None, :]).sum(axis=0)
    best = errors.argmin(axis=1)
    if len(set(best.tolist())) == len(best) and (errors.diagonal() > _FAR_WORSE * errors.min(axis=1)).any():
        raise InputError(
            "The predictions seem to be in another order than their targets.", "Give both in one order."
        )


def predict_targets(model: Any, X: Rows, given: Any, n_targets: int) -> NDArray[Any]:
    """The predictions that were `given`, or else the model's: shape (rows, targets)."""
    if given is None and count_rows(X) == 0:
        return np.empty((0, n_targets))
    table = checked_targets(model.predict(X) if given is None else given, "The model's prediction", n_targets)
    require_length(table, count_rows(X), "predictions")
    return table


def all_predictions(model: Any, rows: Dataset) -> FloatArray:
    """A judge for trials."""
    return predict_targets(model, rows.X, rows.outputs, rows.y.shape[1]).astype(np.float64)


@dataclass(frozen=True)
class BoxLengths:
    """The lengths of every target, each in units of its mean; if they are `joint`, each row's largest."""

    each: IntervalLengths
    joint: bool
    name = "interval length"

    def judge(self, model: Any, rows: Dataset) -> FloatArray:
        return np.asarray(np.column_stack([tamed(y) for y in rows.y.T]) - all_predictions(model, rows))

    def measure(self, data: Dataset, splits: Sequence[Split], trials: list[Trial]) -> Measured:
        targets = [
            self.each.measure(of_target(data, place), splits, [_trial_of(trial, place) for trial in trials])
            for place in range(data.y.shape[1])
        ]
        tables = [
            None
            if trial.values is None
            else np.column_stack([cast(FloatArray, each.values[at]) for each in targets])
            for at, trial in enumerate(trials)
        ]
        if not (worked := [table for table in tables if table is not None]):
            return Measured(tables)
        means = np.abs(worked[-1]).mean(axis=0)
        scales = means.mean() / np.where(means > 0, means, 1)
        values = [
            None
            if table is None
            else (table * scales).max(axis=1)
            if self.joint
            else (table * scales).ravel()
            for table in tables
        ]
        return Measured(values, "", lambda: float(np.mean([each.headroom() for each in targets])))


def _trial_of(trial: Trial, place: int) -> Trial:
    model = trial.model.models[place] if isinstance(trial.model, EachTarget) else trial.model
    return replace(trial, model=model, values=None if trial.values is None else trial.values[:, place])
