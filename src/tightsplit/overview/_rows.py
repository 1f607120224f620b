"""Labelled rows, and what a model makes of them."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core._arrays import FloatArray, IntArray, require_length
from ..core._calibration import InfiniteIntervalWarning
from ..core._rows import Rows, as_rows, count_rows, no_features, take_rows
from ..estimators._regressor import ConformalRegressor

_MOST_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows with their targets, and whatever else has one value a row.

    Attributes:
        X: As the model takes them.
        y: Their targets.
        conditions: The keywords that the model needs beside X.
        by: A feature by which to show coverage, or None.
        numbers: What to call each row: its label in a frame, or its position.
    """

    X: Any
    y: Any
    conditions: dict[str, Any]
    by: Any
    numbers: NDArray[Any]

    @classmethod
    def checked(cls, X: Any, y: Any, by: Any, **conditions: Any) -> "LabelledRows":
        """Refuse columns of another length."""
        given = {name: as_rows(values) for name, values in conditions.items() if values is not None}
        if y is None or (X is None and not given.keys() & {"prediction", "probabilities"}):
            raise ValueError("To show labelled rows, give both X and y.")
        X = no_features(len(y)) if X is None else X
        rows = cls(
            as_rows(X),
            as_rows(y),
            given,
            None if by is None else as_rows(by),
            _numbers(X, np.arange(count_rows(as_rows(X)))),
        )
        for name, values in {"y": y, "by": by, **given}.items():
            if values is not None:
                require_length(values, count_rows(rows.X), f"values of {name}")
        return rows

    def take(self, rows: IntArray) -> "LabelledRows":
        """Some of the rows."""
        conditions = {name: take_rows(values, rows) for name, values in self.conditions.items()}
        by = None if self.by is None else take_rows(self.by, rows)
        return LabelledRows(
            take_rows(self.X, rows), take_rows(self.y, rows), conditions, by, self.numbers[rows]
        )

    def without(self, condition: str) -> "LabelledRows":
        """The same rows, for a model that does not take this keyword."""
        return replace(
            self, conditions={name: each for name, each in self.conditions.items() if name != condition}
        )

    def sample(self, most: int = _MOST_ROWS) -> "LabelledRows":
        """A random few, if there are more."""
        n_rows = len(self.numbers)
        return (
            self
            if n_rows <= most
            else self.take(np.random.default_rng(0).choice(n_rows, most, replace=False))
        )

    @classmethod
    def kept_by(cls, model: Any) -> "LabelledRows | None":
        """The calibration rows that a model holds in memory until it is copied or saved."""
        rows, positions = model._shown.rows, model._shown.positions
        if rows is None or not len(rows):
            return None
        strata = rows.strata and [rows.strata.names[code] for code in rows.strata.codes]
        if getattr(model, "per_class_", False) and model.stratified_:
            strata = [stratum for stratum, _ in strata]
        held = {"strata": strata, "subgroups": rows.subgroups, "likelihood_ratio": rows.likelihood_ratio}
        conditions = {name: held.get(name, rows.outputs) for name in model.conditions_}
        return cls(rows.X, rows.y, conditions, None, _numbers(rows.X, positions))


def _numbers(X: Any, positions: IntArray) -> NDArray[Any]:
    return np.asarray(X.index) if isinstance(X, pd.DataFrame) else positions


@dataclass(frozen=True, eq=False)
class Said:
    """A model's answers at its first level.

    Attributes:
        centres: Shape (rows, targets) of predictions, or (rows, classes) of probabilities.
        regions: Shape (rows, targets, 2) of bounds, or (rows, classes) of sets.
    """

    centres: FloatArray
    regions: NDArray[Any]

    @classmethod
    def of(cls, model: Any, X: Rows, conditions: dict[str, Any]) -> Self:
        outputs = {name: conditions[name] for name in conditions.keys() & {"prediction", "probabilities"}}
        with warnings.catch_warnings(action="ignore", category=InfiniteIntervalWarning):  # the words say so
            if isinstance(model, ConformalRegressor):
                answers = model.answers(X, **conditions)
                return cls(answers.prediction[:, None], answers.interval(model.levels[0])[:, None])
            regions = model.regions(X, **conditions)[..., 0]
        if model.task == "classification":
            return cls(model.predict_proba(X, **outputs), regions)
        centres = np.reshape(model.predict(X, **outputs), (len(regions), -1))
        return cls(centres, regions.reshape(*centres.shape, 2))

    @property
    def sizes(self) -> FloatArray:
        """Shape (rows, targets) of widths, or (rows, 1) of the sizes of sets.

        An interval with one open end counts from the prediction.
        """
        if self.regions.dtype == bool:
            return np.asarray(self.regions.sum(axis=1, keepdims=True), dtype=np.float64)
        ends = np.where(
            np.isinf(self.regions).all(axis=0, keepdims=True), self.centres[..., None], self.regions
        )
        return np.where(np.isinf(self.regions).all(axis=2), np.inf, np.abs(ends[..., 1] - ends[..., 0]))


def calibration_part(model: Any, rows: LabelledRows) -> LabelledRows:
    """The calibration rows of the table that was last fitted or recalibrated on; all of them for CV+."""
    plan = model.plan_
    n_given = (
        len(model.row_folds_)
        if plan is None
        else (plan.n_calibration if plan.recalibrated else plan.n_rows) + plan.n_copies
    )
    if len(rows.numbers) != n_given:
        raise ValueError(
            f"The model was last fitted or recalibrated on {n_given:,} rows, and these are "
            f"{len(rows.numbers):,}. If it has never seen them, pass unseen=True."
        )
    return rows if plan is None else rows.take(plan.calibration_indices)
