"""What `plan` and `fit` share: from a file to a plan or a fitted model, keeping to the one rule.

The inputs and their types are a choice like any other, so they must come from training rows. They are
chosen on the leading half of the shuffle, like a pilot, and then checked on every row.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core import IntArray, least_calibration_size, percent
from ..estimators import plan_split
from ..io import Column, ColumnReader, ReadOptions, TableError, open_table, quoted
from ..planning import SplitPlan
from ._file_options import FileOptions
from ._fit_options import Method, Roles
from ._inputs import Inputs, choose_inputs, doubts
from ._labelled import LabelledRows, labelled_rows
from ._method import build_estimator, in_time_order, levels, refuse_conflicts, train_share
from ._recipe import NewRows, Recipe, note_titles, rows_as_in_file
from ._seen import digest_rows
from ._terminal import note, progress
from ._wording import in_options, page_in_options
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

    rows: LabelledRows
    X: pd.DataFrame
    inputs: Inputs
    recipe: Recipe
    estimator: Any
    plan: SplitPlan | None
    readings: list[str]

    @property
    def target(self) -> str:
        assert self.recipe.target is not None
        return self.recipe.target.name

    def table_notes(self) -> list[str]:
        """What was done to the table, and what the user should check."""
        count = self.rows.n_unlabelled
        dropped = (
            [f"Dropped {count:,} row{'s' * (count > 1)} with no {quoted(self.target)}."] if count else []
        )
        values = self.X if self.rows.classify else self.X.assign(**{self.target: self.rows.y})
        readings = dict.fromkeys([*self.rows.notes, *self.readings])
        return [*dropped, *readings, *self.inputs.notes(), *doubts(values, self.target)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "task": "classification" if self.rows.classify else "regression",
            **(self.plan.to_dict() if self.plan else {"n_rows": len(self.X)}),
            "n_rows_without_target": self.rows.n_unlabelled,
            "inputs": {column.name: column.kind for column in self.recipe.columns},
            "identifiers": self.inputs.identifiers,
            "table_notes": self.table_notes(),
        }

    def write_report(self, path: Path) -> None:
        """The page of the fitted model, or of the plan if nothing was fitted."""
        from ..report import fit_page, plan_page

        # A report is passed on, so it does not name the folders that the table is in.
        described = self.describe_table(Path(self.rows.table.name).name)
        model, notes = self.estimator, [described, *self.table_notes()]
        if not hasattr(model, "estimator_"):
            assert self.plan is not None
            return page_in_options(plan_page(self.plan, notes=notes)).save(path)
        if hasattr(model, "regressor_"):
            model, notes = model.regressor_, [*notes, model.summary()]
        conditions: dict[str, Any] = {
            name: self.rows.arguments.get(name) for name in ("strata", "likelihood_ratio")
        }
        page = fit_page(model, self.X, self.rows.y, target=self.target, notes=notes, **conditions)
        return page_in_options(page).save(path)

    def describe_table(self, file: str = "") -> str:
        kinds = pd.Series([column.kind for column in self.recipe.columns]).value_counts(sort=False)
        listing = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
        source = f"{kinds.sum():,} column{'s' * int(kinds.sum() > 1)} ({listing})"
        if self.recipe.prediction_column:
            source = f"the predictions in {quoted(self.recipe.prediction_column)}"
        file = file or self.rows.table.name
        return f"{file}: {len(self.X):,} rows; predicting {quoted(self.target)} from {source}."


def run_job(data: Path, roles: Roles, method: Method, file: FileOptions, *, fit: bool) -> Outcome:
    """Read the table, and plan or fit."""
    refuse_conflicts(roles, method)
    levels(method), train_share(method)  # a mistyped option fails before a long read
    options, task = file.read_options(), method.task or ("regression" if roles.prediction_column else None)
    with workers(method.jobs, method.scheduler) as n_jobs:
        with progress(f"Reading {data}"), open_table(data, options) as table:
            note_titles(table)
            rows = labelled_rows(table, roles, task)
        refuse_conflicts(roles, method, "classification" if rows.classify else "regression")
        with (
            progress("Fitting" if fit else "Planning"),
            rows_as_in_file(table, rows.cells.index),
            _in_command_line_words(),
        ):
            outcome = _on_training_rows(rows, roles, method, n_jobs, fit)
    for remark in outcome.table_notes():
        note(remark)
    return outcome


def _on_training_rows(
    rows: LabelledRows, roles: Roles, method: Method, n_jobs: int | None, fit: bool
) -> Outcome:
    def choose(positions: IntArray) -> Inputs:
        cells = rows.cells.iloc[positions][rows.candidates]
        return choose_inputs(rows.table, cells, asked_for=bool(roles.keep))

    read = np.arange(len(rows.y)) if method.cv else _leading_rows(rows, roles, method)
    inputs = choose(read)
    while True:
        outcome = _attempt(rows, inputs, roles, method, n_jobs, fit)
        if outcome.plan is None:
            for fold in _training_folds(outcome):
                _require_same_choice(inputs, choose(fold))
            return outcome
        # Small tables and strata can take over half of the rows to calibrate. Then choose again, on fewer.
        trained = read[np.isin(read, outcome.plan.train_indices)]
        if len(trained) in (0, len(read)) or (again := choose(trained)) == inputs:
            return outcome
        read, inputs = trained, again


def _leading_rows(rows: LabelledRows, roles: Roles, method: Method) -> IntArray:
    """The start of the estimator's own shuffle, which depends on nothing but the seed and the groups."""
    share, blank = min(train_share(method) or 1, 0.5), np.zeros((len(rows.y), 1))
    if in_time_order(roles, method):
        return np.arange(max(int(share * len(blank)), 1))
    groups = rows.arguments.get("groups")
    return plan_split(
        None, blank, blank[:, 0], split=share, random_state=method.seed, groups=groups
    ).train_indices


def _attempt(
    rows: LabelledRows, inputs: Inputs, roles: Roles, method: Method, n_jobs: int | None, fit: bool
) -> Outcome:
    given = [Column(name, "number") for name in [rows.recipe.prediction_column] if name]
    if not given and not inputs.columns:
        raise TableError(
            " ".join([f"{rows.table.name} has no column left to predict from.", *inputs.notes()])
        )
    reader = NewRows(rows.table, replace(rows.recipe, columns=[*given, *inputs.columns]))
    X, readings = reader.inputs(rows.cells), reader.reading_notes()
    recipe = replace(reader.recipe, columns=list(reader.features.columns.values()))
    estimator = build_estimator(roles, method, recipe.columns, rows.classify, n_jobs)
    arguments = dict(rows.arguments)
    if roles.deployment is not None:
        arguments["deployment_X"] = _deployment_rows(roles.deployment, recipe, rows.table.options)
    if not fit:
        return Outcome(rows, X, inputs, recipe, estimator, estimator.plan(X, rows.y, **arguments), readings)
    spare = len(X) - (0 if given or method.cv else 2)
    _require_rows(levels(method), spare, None, f"{len(X):,} rows leave at most {max(spare, 0):,}")
    estimator.fit(X, rows.y, **arguments)
    plan = getattr(getattr(estimator, "regressor_", estimator), "plan_", None)
    _require_calibration_rows(estimator, plan, levels(method))
    trained = X if plan is None else X.iloc[plan.train_indices]
    columns = [
        replace(column, categories=trained[column.name].dropna().unique().tolist())
        if column.kind == "category"
        else column
        for column in recipe.columns
    ]
    recipe = replace(recipe, columns=columns, digest=digest_rows(X, rows.y))
    estimator.set_params(n_jobs=None)  # where it was fitted is no part of the model
    return Outcome(rows, X, inputs, recipe, estimator, plan, readings)


def _deployment_rows(path: Path, recipe: Recipe, options: ReadOptions) -> pd.DataFrame:
    shared = replace(options, sheet=None, header_row=None, names=(), skip_rows=())
    with open_table(path, shared, tuple(recipe.names)) as table:
        return ColumnReader(table, recipe.columns).read(table.read())


def _require_calibration_rows(estimator: Any, plan: SplitPlan | None, wanted: list[float]) -> None:
    if plan is None:
        size = len(estimator.folds_)
        return _require_rows(
            wanted, size, None, f"there are {size:,}", "groups" if estimator.n_groups_ else "rows"
        )
    size = max(size for _, size in plan.stratum_sizes) if plan.stratum_sizes else plan.unit_counts[1]
    found = f"the largest stratum has {size:,}" if plan.stratum_sizes else f"this split leaves {size:,}"
    return _require_rows(
        wanted, size, plan.lower_tail_share, found, "groups" if plan.group_counts else "rows"
    )


def _require_rows(
    wanted: list[float], size: int, tail_share: float | None, found: str, unit: str = "rows"
) -> None:
    needed = least_calibration_size(wanted, tail_share)
    if size < needed:
        raise ValueError(
            f"The level {percent(max(wanted))} needs {needed:,} calibration {unit}, and "
            f"{found}. Add {unit}, or ask for a lower --level."
        )


def _training_folds(outcome: Outcome) -> Iterator[IntArray]:
    """In CV+ every row calibrates, so each fold's training rows must make the same choice."""
    folds = outcome.estimator.folds_
    if "groups" in outcome.rows.arguments:
        folds = folds[pd.factorize(outcome.rows.arguments["groups"])[0]]
    return (np.flatnonzero(folds != fold) for fold in np.unique(folds))


def _require_same_choice(inputs: Inputs, of_fold: Inputs) -> None:
    # A column that is empty in a fold's training rows has no part in that fold's model anyway.
    for column in set(inputs.columns) ^ set(of_fold.columns):
        if column.name not in of_fold.empty:
            raise TableError(
                f"How to read {quoted(column.name)} hangs on a few rows, which CV+ must not learn from. "
                "Settle it with --categorical, --numeric, --drop or --keep."
            )


@contextmanager
def _in_command_line_words() -> Iterator[None]:
    try:
        yield
    except TableError:
        raise
    except (ValueError, TypeError) as error:
        raise ValueError(in_options(" ".join([str(error), *getattr(error, "__notes__", [])]))) from error
