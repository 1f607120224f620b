"""What `plan` and `fit` share: from a file to a plan or a fitted model, keeping to the one rule.

The inputs and their types are a choice like any other, so they must come from training rows. They are
chosen on the rows that are sure to train, and then checked on every row.
"""

import re
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, listed, quoted
from ..columns._doubts import doubts
from ..columns._kinds import values_to_keep
from ..columns._stored import as_known
from ..core._arrays import IntArray
from ..estimators._base import ConformalEstimator
from ..estimators._cross_conformal import CrossConformalRegressor
from ..estimators._risk_controlled import RiskControlledClassifier
from ..fitting._copies import ready_for_table
from ..fitting._folds import LEFT_OUT
from ..fitting._several import require_same_order
from ..fitting._trained import input_names, known_categories
from ..io.tables._columns import Column, ColumnReader
from ..io.tables._inputs import ChosenInputs, choose_inputs, require_same_choice
from ..io.tables._labelled import LabelledTable, labelled_table
from ..io.tables._names import has_column, match_columns
from ..io.tables._new_rows import NewRows, rows_as_in_file
from ..io.tables._options import ReadOptions, TableError
from ..io.tables._recipe import Recipe
from ..io.tables._table import open_table
from ..learners._models import FunctionModel, classifies, is_frozen
from ..overview._overview import Overview
from ..overview._rows import LabelledRows, calibration_part
from ..planning._plan import SplitPlan
from ..planning._problem import LEAST_TRAINING
from ._enough_rows import require_finite_bounds, require_rows_for
from ._file_options import FileOptions
from ._fit_options import Method, Roles
from ._method import (
    build_estimator,
    class_levels,
    decides,
    is_for_numbers,
    levels,
    refuse_conflicts,
    train_share,
)
from ._models import named_model, own_model
from ._terminal import note_all, progress
from ._workers import workers


@dataclass(frozen=True, eq=False)
class Outcome:
    """A finished job.

    Attributes:
        rows: The labelled rows.
        X: Their inputs.
        inputs: How those were chosen.
        recipe: How to read later files.
        estimator: Fitted, unless only a plan was asked for.
        plan: None for CV+, which has no split.
        readings: Notes on the inputs that were read otherwise than they are written.
    """

    rows: LabelledTable
    X: pd.DataFrame
    inputs: ChosenInputs
    recipe: Recipe
    estimator: ConformalEstimator
    plan: SplitPlan | None
    readings: list[str]

    @property
    def targets(self) -> list[str]:
        return [column.name for column in self.recipe.targets]

    def table_notes(self) -> list[str]:
        """What was done to the table, and what the user should check."""
        count = self.rows.n_unlabelled
        dropped = (
            [f"Dropped {count:,} row{'s' * (count > 1)} with no {' or no '.join(map(quoted, self.targets))}."]
            if count
            else []
        )
        targets = pd.DataFrame(np.column_stack([self.rows.y]), self.X.index, self.targets)
        values = self.X if self.rows.classify else pd.concat([self.X, targets], axis=1)
        readings = dict.fromkeys([*self.rows.notes, *self.readings])
        return [*dropped, *readings, *self.inputs.notes(), *doubts(values, self.targets[0])]

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.targets if len(self.targets) > 1 else self.targets[0],
            "task": "classification" if self.rows.classify else "regression",
            **(self.plan.to_dict() if self.plan else {"n_rows": self.estimator.n_rows_}),
            "n_rows_without_target": self.rows.n_unlabelled,
            "inputs": {column.name: column.kind for column in self.recipe.columns},
            "identifiers": self.inputs.identifiers,
            "table_notes": self.table_notes(),
        }

    def write_report(self, path: Path) -> None:
        """The page of the fitted model, or of the plan if nothing was fitted."""
        from ..report import fit_page, plan_page

        # A report is passed on, so it does not name the folders that the table is in.
        model, name = self.estimator, Path(self.rows.table.name).name
        if not model.__sklearn_is_fitted__():
            assert self.plan is not None
            return plan_page(self.plan, notes=[self.describe_table(name), *self.table_notes()]).save(path)
        # Its reader types no options, so the remedies that name them are left out.
        notes = [re.sub(r"(?<=\.) [^.]*(?<![\w-])--\w.*", "", each) for each in self.table_notes()]
        page = fit_page(
            model,
            self.X,
            self.rows.y,
            target=", ".join(self.targets),
            notes=notes,
            **self._conditions,
        )
        return replace(page, title=f"{page.title}, from {name}").save(path)

    def overview(self) -> list[str]:
        """What the fitted model means, in a few lines."""
        rows = LabelledRows.checked(self.X, self.rows.y, None, **self._conditions)
        return Overview.of(self.estimator, calibration_part(self.estimator, rows)).lines()

    @property
    def _conditions(self) -> dict[str, Any]:
        return {name: self.rows.arguments.get(name) for name in ("strata", "subgroups", "likelihood_ratio")}

    def describe_table(self, file: str = "") -> str:
        kinds = pd.Series([column.kind for column in self.recipe.columns]).value_counts(sort=False)
        listing = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
        source = f"{kinds.sum():,} column{'s' * int(kinds.sum() > 1)} ({listing})"
        if self.recipe.output_columns:
            source = f"the predictions in {listed(self.recipe.output_columns)}"
        file = file or self.rows.table.name
        return f"{file}: {len(self.X):,} rows; predicting {listed(self.targets)} from {source}."


def run_job(data: Path, roles: Roles, method: Method, file: FileOptions, *, fit: bool) -> Outcome:
    """Read the table, and plan or fit."""
    refuse_conflicts(roles, method)
    levels(method), train_share(method)  # a mistyped option fails before a long read
    # Whatever the user's code prints must not mix with the result.
    with redirect_stdout(sys.stderr), workers(method.jobs, method.scheduler) as n_jobs:
        own = own_model(method.model, method.param or []) if method.model and ":" in method.model else None
        with progress(f"Reading {data}"), open_table(data, file.read_options()) as table:
            note_all(table.notes())
            rows = labelled_table(
                table, roles, _task(roles, method, own), binary_is_classes=not is_for_numbers(roles, method)
            )
        refuse_conflicts(
            roles,
            method,
            "classification" if rows.classify else "regression",
            *["several targets"] * bool(rows.recipe.further_targets),
        )
        model = next(each for each in (rows.outputs, own, _family(method, rows)) if each is not None)
        estimator = build_estimator(model, roles, method, rows, n_jobs)
        with progress("Fitting" if fit else "Planning"), rows_as_in_file(table, rows.cells.index):
            outcome = _prepare(rows, estimator, roles, own)
            arguments = rows.arguments | _deployment(roles.deployment, outcome.recipe, table.options)
            outcome = _fit(outcome, arguments, roles) if fit else _plan(outcome, arguments)
    note_all(outcome.table_notes())
    return outcome


def _task(roles: Roles, method: Method, own: Any) -> str | None:
    """What the options or the user's model say that the target is; None leaves it to the target's values."""
    if method.task:
        return str(method.task)
    if (
        roles.probability_columns
        or decides(method)
        or class_levels(method)
        or (own is not None and not isinstance(own, FunctionModel) and classifies(own))
    ):
        return "classification"
    return "regression" if roles.prediction_column or not isinstance(own, FunctionModel | None) else None


def _family(method: Method, rows: LabelledTable) -> Any:
    family = method.model or "boosting"
    return None if ":" in family else named_model(family, method.param or [], classify=rows.classify)


def _choose(rows: LabelledTable, positions: IntArray, roles: Roles, own: Any) -> ChosenInputs:
    """The inputs as these rows show them. A frozen model that knows its columns gets just those."""
    candidates, known = rows.candidates, input_names(own)
    if known and all(has_column(candidates, str(name)) for name in known):
        candidates = list(match_columns(rows.table.name, candidates, known).values())
    asked_for = bool(roles.keep) or candidates is not rows.candidates
    return choose_inputs(rows.table, rows.cells.iloc[positions][candidates], asked_for=asked_for)


def _prepare(rows: LabelledTable, estimator: ConformalEstimator, roles: Roles, own: Any) -> Outcome:
    """Choose and read the inputs, and make the model ready for them."""
    labels = {name: rows.arguments.get(name) for name in ("strata", "groups")}
    sure = estimator.rows_sure_to_train(rows.y, **labels)
    inputs = _choose(rows, sure if len(sure) else np.arange(len(rows.y)), roles, own)
    columns = [*(Column(name, "number") for name in rows.recipe.output_columns), *inputs.columns]
    if not columns:
        raise TableError(
            " ".join([f"{rows.table.name} has no column left to predict from.", *inputs.notes()])
        )
    reader = NewRows(rows.table, replace(rows.recipe, columns=columns))
    X, readings = reader.inputs(rows.cells), reader.reading_notes()
    if is_frozen(own):
        X = as_known(X, known_categories(own))
    elif own is not None:
        estimator.set_params(estimator=ready_for_table(own, X))
    elif rows.outputs is None and inputs.asked_for:
        estimator.set_params(estimator__encode__keep_identifiers=inputs.asked_for)
    recipe = replace(reader.recipe, columns=list(reader.features.columns.values()))
    return Outcome(rows, X, inputs, recipe, estimator, None, readings)


def _plan(prepared: Outcome, arguments: dict[str, Any]) -> Outcome:
    return replace(prepared, plan=prepared.estimator.plan(prepared.X, prepared.rows.y, **arguments))


def _fit(prepared: Outcome, arguments: dict[str, Any], roles: Roles) -> Outcome:
    estimator, rows, X = prepared.estimator, prepared.rows, prepared.X
    all_can_calibrate = (
        rows.outputs or is_frozen(estimator.estimator) or isinstance(estimator, CrossConformalRegressor)
    )
    spare = len(X) - (0 if all_can_calibrate else LEAST_TRAINING)
    if not isinstance(estimator, RiskControlledClassifier):
        require_rows_for(estimator.levels, spare, None, f"{len(X):,} rows leave at most {max(spare, 0):,}")
    try:
        if rows.recipe.further_predictions and rows.outputs:
            require_same_order(rows.y.to_numpy(), rows.outputs(X))
        estimator.fit(X, rows.y, **arguments)
    except Exception as error:
        if is_frozen(estimator.estimator) and not isinstance(error, InputError):
            error.add_note(
                "If your model takes a column of numbers as categories, name it with --categorical."
            )
        raise
    estimator.set_params(n_jobs=None)  # where it was fitted is no part of the model
    require_finite_bounds(estimator)
    if isinstance(estimator, CrossConformalRegressor):
        for fold in np.unique(estimator.folds_):
            training = np.flatnonzero((estimator.row_folds_ != fold) & (estimator.row_folds_ != LEFT_OUT))
            require_same_choice(prepared.inputs, _choose(rows, training, roles, None))
    estimator.findings_ = estimator.findings_.as_in_file(rows.cells.index)
    plan = estimator.plan_
    trained = X if plan is None else X.iloc[plan.train_indices]
    columns = [
        replace(column, categories=_spellings(trained[column.name], column))
        if column.kind == "category"
        else column
        for column in prepared.recipe.columns
    ]
    return replace(
        prepared, plan=plan, recipe=replace(prepared.recipe, columns=columns).having_seen("fit", X, rows.y)
    )


def _deployment(path: Path | None, recipe: Recipe, options: ReadOptions) -> dict[str, pd.DataFrame]:
    if path is None:
        return {}
    shared = replace(options, sheet=None, header_row=None, names=(), skip_rows=())
    with open_table(path, shared, tuple(recipe.names)) as table:
        note_all(table.encoding_notes())
        return {"deployment_X": ColumnReader(table, recipe.columns).read(table.read())}


def _spellings(trained: pd.Series, column: Column) -> list[str]:
    """The categories of the training rows as the file spells them, and as a model may hold them."""
    spelt = {
        label.lower(): label for label in column.categories or ()
    }  # a frozen model may know true for True
    spelt |= {label: label for label in column.categories or ()}
    return values_to_keep(trained.astype(object).map(lambda value: spelt[str(value)], na_action="ignore"))
