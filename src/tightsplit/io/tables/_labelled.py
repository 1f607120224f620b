"""A table's labelled rows, with the part that each column plays."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..._errors import Setting, listed, quoted
from ...learners._models import ColumnOutputs
from ._columns import Column, ColumnReader, choose_columns
from ._names import find_column, find_columns
from ._new_rows import NewRows, class_labels, probability_classes, require_values
from ._options import TableError
from ._recipe import Recipe
from ._table import Table

_MOST_CLASSES = 1000
_MOST_NUMBERED_SUBGROUPS = 20
_LEAST_ROWS_FOR_TOTAL = 10


class ColumnRoles(Protocol):
    """What each column is for, by a name or a position as the user gave it."""

    target: list[str]
    drop: list[str] | None
    keep: list[str] | None
    prediction_column: list[str] | None
    probability_columns: list[str] | None
    strata: str | None
    subgroups: list[str] | None
    groups: str | None
    time: list[str] | None
    weight: str | None
    likelihood_ratio: str | None


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """The rows that have a target, in time order if there is one. No input has been typed yet.

    Attributes:
        table: Where they came from.
        cells: Their cells, indexed by row number in the file.
        y: Their targets; a frame if there are several.
        arguments: The strata, groups and weights, as `fit` takes them.
        candidates: The columns that may become inputs.
        recipe: All of the recipe but the inputs.
        n_unlabelled: How many rows were dropped for having no target.
        outputs: The function that reads another system's outputs from the table, if they are there.
        notes: What was read otherwise than it is written.
    """

    table: Table
    cells: pd.DataFrame
    y: Any
    arguments: dict[str, Any]
    candidates: list[str]
    recipe: Recipe
    n_unlabelled: int
    outputs: ColumnOutputs | None
    notes: list[str]

    @property
    def classify(self) -> bool:
        return self.recipe.target is not None and self.recipe.target.kind == "category"


def labelled_table(
    table: Table, roles: ColumnRoles, task: str | None, *, binary_is_classes: bool = True
) -> LabelledTable:
    """Find the columns that the options name, and only then read the table.

    With no `task`, the target shows it.
    """

    def find(wanted: str | None, option: str) -> str | None:
        return None if wanted is None else find_column(table.name, table.names, wanted, Setting(option))

    targets, predictions, subgroups, time = (
        find_columns(table.name, table.names, getattr(roles, option) or [], Setting(option))
        for option in ("target", "prediction_column", "subgroups", "time")
    )
    if predictions and len(predictions) != len(targets):
        raise TableError(
            f"Give one {Setting('prediction_column')} for each {Setting('target')}, in the same order."
        )
    recipe = Recipe(
        columns=[],
        strata=find(roles.strata, "strata"),
        groups=find(roles.groups, "groups"),
        likelihood_ratio=find(roles.likelihood_ratio, "likelihood_ratio"),
        prediction_column=next(iter(predictions), None),
        further_predictions=predictions[1:],
        missing=list(table.options.missing),
        names=[] if table.has_header else table.names,
    )
    weight = find(roles.weight, "weight")
    not_inputs = [recipe.groups, recipe.likelihood_ratio, *predictions, weight]
    for target in set(targets) & {*not_inputs, recipe.strata, *subgroups, *time}:
        raise TableError(f"{quoted(target)} is the {Setting('target')}, so no other option can name it.")
    candidates = _candidates(table, roles, targets, not_inputs)

    cells = table.read()
    recipe = replace(recipe, subgroups=[_subgroup_column(table, cells, name) for name in subgroups])
    columns, notes = _target_columns(table, cells, targets, task), []
    if task is None and binary_is_classes and len(targets) == 1 and _is_binary(table, cells, columns[0]):
        columns = [Column(targets[0], "category", categories=["0", "1"])]
        notes = [
            f"{quoted(targets[0])} holds only 0 and 1, so these are classes. "
            f"{Setting('task', 'regression')} makes them numbers."
        ]
    notes += [f"{quoted(each.name)} is predicted in hours." for each in columns if each.kind == "time"]
    rows = NewRows(table, replace(recipe, columns=columns))
    values = rows.features.read(cells).dropna()
    if values.empty:
        raise TableError(f"{table.name}: no row has a value of {listed(targets)}.")
    n_unlabelled, cells = len(cells) - len(values), cells.loc[values.index]
    _refuse_total(table, values[targets[0]])
    if time:
        recipe = replace(recipe, time=_time_columns(table, cells, time))
        keys = {each.name: require_values(table, rows.column(cells, each), "time") for each in recipe.time}
        cells = cells.loc[pd.DataFrame(keys).sort_values(time, kind="stable").index]
    arguments = rows.conditions(cells)
    if recipe.groups:
        arguments["groups"] = rows.groups(cells)
    if weight:
        arguments["sample_weight"] = rows.weights(cells, weight)
    first, *further = (rows.features.columns[name] for name in targets)
    recipe = replace(recipe, target=first, further_targets=further)
    if recipe.strata:
        recipe = replace(recipe, stratum_names=sorted(rows.strata(cells).cat.categories))
    values, outputs = values.loc[cells.index], None
    y = values if further else _targets(table, values[first.name])
    if predictions:
        outputs = ColumnOutputs(predictions)
    elif roles.probability_columns:
        classes = np.unique(y).tolist()
        given = probability_classes(roles.probability_columns, table, classes)
        outputs = ColumnOutputs(
            list(given), [*given.values(), *(label for label in classes if label not in given.values())]
        )
        recipe = replace(recipe, probability_columns=outputs.names)
        candidates = [name for name in candidates if name not in given]
    return LabelledTable(
        table, cells, y, arguments, candidates, recipe, n_unlabelled, outputs, [*notes, *rows.reading_notes()]
    )


def _subgroup_column(table: Table, cells: pd.DataFrame, name: str) -> Column:
    """As categories, with the spellings that these rows show."""
    (guess,), reader = choose_columns(table, cells[[name]]), ColumnReader(table, [Column(name, "category")])
    values = sorted(reader.read(cells)[name].cat.categories)
    if guess.kind in ("number", "date", "time") and len(values) > _MOST_NUMBERED_SUBGROUPS:
        raise TableError(
            f"it holds {len(values):,} different {guess.kind}s, too many to be subgroups.",
            *("Put them into a few bands; if they are codes, pass ", Setting("categorical", name), "."),
            source=table.name,
            column=name,
        )
    return Column(name, "category", categories=values)


def _target_columns(table: Table, cells: pd.DataFrame, names: list[str], task: str | None) -> list[Column]:
    if len(names) == 1:
        return [_target_column(table, cells, names[0], task)]
    if task == "classification":
        raise TableError(f"Several targets must all hold numbers. For classes, give one {Setting('target')}.")
    return [_target_column(table, cells, name, "regression") for name in names]


def _is_binary(table: Table, cells: pd.DataFrame, column: Column) -> bool:
    return column.kind == "number" and set(
        ColumnReader(table, [column]).read(cells)[column.name].dropna().unique()
    ) == {0, 1}


def _refuse_total(table: Table, y: pd.Series) -> None:
    """A sum under a column often has no label, but its arithmetic shows it."""
    if y.dtype.kind != "f" or (y != 0).sum() < _LEAST_ROWS_FOR_TOTAL:
        return
    for row in (y.index[-1], y.index[0]):
        if abs(y[row]) > y.drop(row).abs().max() and np.isclose(2 * y[row], y.sum(), rtol=1e-4, atol=0):
            raise TableError(
                f"{y[row]:.15g} is the sum of all other rows, so this looks like a row of totals.",
                *("Leave it out with ", Setting("skip_rows", [int(row)]), "."),
                source=table.name,
                row=row,
                column=y.name,
            )


def _candidates(
    table: Table, roles: ColumnRoles, targets: list[str], not_inputs: list[str | None]
) -> list[str]:
    dropped = find_columns(table.name, table.names, roles.drop or [], Setting("drop"))
    kept = find_columns(table.name, table.names, roles.keep or [], Setting("keep"))
    for target in set(targets) & set(dropped):
        raise TableError(f"{quoted(target)} is the {Setting('target')}, so it cannot be dropped.")
    if both := [name for name in kept if name in dropped]:
        raise TableError(f"{quoted(both[0])} is named by both {Setting('keep')} and {Setting('drop')}.")
    wanted = kept if kept or roles.prediction_column or roles.probability_columns else table.names
    inputs = set(wanted) - {*targets, *dropped, *not_inputs}
    return [name for name in table.names if name in inputs]


def _target_column(table: Table, cells: pd.DataFrame, name: str, task: str | None) -> Column:
    if task == "classification":
        return Column(name, "category")
    (column,) = choose_columns(table, cells[[name]])
    if column.kind == "time":
        return column
    if task is not None:
        return Column(name, "number")
    if column.kind == "date":
        raise TableError(
            f"{table.name}: the {Setting('target')} {quoted(name)} is a date, not a number or class."
        )
    return Column(name, "category" if column.kind in ("category", "boolean") else "number")


def _targets(table: Table, y: pd.Series) -> Any:
    if y.dtype.kind == "f":
        return y.to_numpy()
    n_classes = y.nunique()
    if n_classes > min(_MOST_CLASSES, len(y) // 2):
        raise TableError(
            f"{table.name}: the {Setting('target')} {quoted(y.name)} has {n_classes:,} different values in "
            f"{len(y):,} rows, such as {quoted(y.iloc[0])}: too many for classes.",
            *("If they are numbers, pass ", Setting("task", "regression"), "."),
        )
    return np.array(class_labels(y).tolist())


def _time_columns(table: Table, cells: pd.DataFrame, names: list[str]) -> list[Column]:
    """With the order of day and month that these rows show."""
    reader = ColumnReader(table, choose_columns(table, cells[names]))
    for column in reader.columns.values():
        if column.kind == "category":
            raise TableError(
                f"{Setting('time', column.name)} holds text, not dates or numbers.",
                *(
                    "If the rows are in time order already, pass ",
                    Setting("split", "chronological"),
                    " instead.",
                ),
                source=table.name,
            )
    reader.read(cells)
    return list(reader.columns.values())
