"""A table's cells as a fitted model takes them."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..._errors import InputError, Setting, listed, quoted
from ...columns._description import InputColumns
from ...columns._kinds import digest
from ...columns._stored import as_described
from ._columns import Column, ColumnReader
from ._names import find_column, fold, has_column
from ._options import TableError
from ._recipe import Recipe
from ._table import Table

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_NO_STRATUM = "(missing)"


class NewRows:
    """A table's cells as a fitted model takes them, chunk after chunk.

    Attributes:
        table: The open table.
        recipe: How it is read.
        features: Reads the model's inputs.
        unseen: For each column, how often each category occurred that training had not seen.
        n_blank: How many rows had no value in any input.
    """

    def __init__(self, table: Table, recipe: Recipe, stored_as: InputColumns | None = None) -> None:
        """`stored_as` describes the columns of a model that was fitted on other types than a table gives."""
        self.table, self.recipe, self._stored_as = table, recipe, stored_as
        self.features = ColumnReader(table, recipe.columns)
        self.unseen: dict[str, Counter[str]] = {}
        self.n_blank = 0
        self._never_filled = set(self.features.columns)
        self._readings: list[str] = []

    def inputs(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The model's X, indexed by row number in the file."""
        X = self.features.read(cells)
        for name in X.columns.intersection(self.recipe.output_columns):
            require_values(self.table, X[name], "prediction")
        filled = X.notna()
        self.n_blank += int((~filled.to_numpy().any(axis=1)).sum()) if X.shape[1] else 0
        self._never_filled -= set(X.columns[filled.any()])
        for name, known in ((each.name, each.categories) for each in self.recipe.columns if each.categories):
            counts = X[name].value_counts()
            new = counts[~counts.index.isin(known) & (counts > 0)]
            new = new[~new.index.astype(object).map(digest).isin(known)]
            if len(new):
                tally = self.unseen.setdefault(name, Counter())
                for label, count in new.items():
                    tally[label if label in tally or len(tally) < 100 else ""] += count  # bounded memory
        return X if self._stored_as is None else as_described(self._stored_as, X)

    def conditions(self, cells: pd.DataFrame) -> dict[str, Any]:
        """The keywords that the model needs for these rows: strata, subgroups, ratios, and outputs that
        are no input.
        """
        conditions: dict[str, Any] = {}
        if self.recipe.strata:
            conditions["strata"] = labels(self.strata(cells), _NO_STRATUM)
        if self.recipe.subgroups:
            frame = pd.DataFrame({each.name: self._subgroup(cells, each) for each in self.recipe.subgroups})
            conditions["subgroups"] = frame.set_axis(self.recipe.subgroup_names or frame.columns, axis=1)
        if self.recipe.likelihood_ratio:
            conditions["likelihood_ratio"] = self.weights(cells, self.recipe.likelihood_ratio)
        outputs = [name for name in self.recipe.output_columns if name not in self.features.columns]
        values = [
            require_values(self.table, self.column(cells, Column(name, "number")), "prediction")
            for name in outputs
        ]
        if values and self.recipe.prediction_column:
            conditions["prediction"] = np.column_stack(values) if len(values) > 1 else values[0].to_numpy()
        elif values:
            conditions["probabilities"] = pd.DataFrame(
                np.column_stack(values), columns=self.recipe.probability_classes
            )
        return conditions

    def labelled(self, cells: pd.DataFrame, classes: NDArray[Any] | None) -> tuple[pd.DataFrame, Any]:
        """The cells of the rows that have a target, and those targets, spelt as the model's `classes` are.

        Several targets are a frame, and a row needs them all.
        """
        targets = pd.DataFrame({each.name: self.column(cells, each) for each in self.recipe.targets}).dropna()
        if targets.empty:
            raise TableError(f"no row has a value of {listed(list(targets))}.", source=self.table.name)
        cells, y = cells.loc[targets.index], targets.squeeze("columns")
        if classes is None:
            return cells, y
        known = {class_as_read(label): label for label in classes.tolist()}
        if classes.dtype.kind in "iu":
            known = {text: int(text) for text in y.cat.categories if _WHOLE_NUMBER.fullmatch(text)} | known
        return cells, pd.Series([known.get(text, text) for text in y.tolist()], y.index, name=y.name)

    def strata(self, cells: pd.DataFrame) -> pd.Series:
        assert self.recipe.strata is not None
        return self.column(
            cells, Column(self.recipe.strata, "category", categories=self.recipe.stratum_names)
        )

    def target(self, cells: pd.DataFrame) -> pd.Series:
        """The target as numbers or class labels, missing where a row has none."""
        assert self.recipe.target is not None
        values = self.column(cells, self.recipe.target)
        return (
            values if self.recipe.target.kind != "category" else pd.Series(class_labels(values), values.index)
        )

    def groups(self, cells: pd.DataFrame) -> Any:
        """Each row's group, or None if the model has no groups."""
        if self.recipe.groups is None:
            return None
        return labels(
            require_values(self.table, self.column(cells, Column(self.recipe.groups, "category")), "group")
        )

    def _subgroup(self, cells: pd.DataFrame, column: Column) -> Any:
        values = self.column(cells, column)
        if column.kind == "boolean":
            return require_values(self.table, values, "subgroup").to_numpy(dtype=bool)
        return pd.Series(labels(values, _NO_STRATUM), dtype=object)

    def weights(self, cells: pd.DataFrame, name: str) -> Any:
        return require_values(self.table, self.column(cells, Column(name, "number")), "weight").to_numpy()

    def column(self, cells: pd.DataFrame, column: Column) -> pd.Series:
        reader = ColumnReader(self.table, [column])
        values = reader.read(cells)[column.name]
        self._readings = list(dict.fromkeys([*self._readings, *reader.notes()]))[:10]
        return values

    def reading_notes(self) -> list[str]:
        """What was read otherwise than it is written."""
        return list(dict.fromkeys([*self.features.notes(), *self._readings]))

    def notes(self) -> list[str]:
        """That, and what the model lacked for these rows."""
        notes = self.reading_notes()
        if self.n_blank:
            notes.append(
                f"{self.n_blank:,} row{'s have' if self.n_blank > 1 else ' has'} no value in any input, "
                f"as a footnote would. {Setting('skip_rows')} leaves rows out."
            )
        if self._never_filled:
            notes.append(f"No row has a value of {listed(sorted(self._never_filled))}, which the model uses.")
        return notes + [
            f"{tally.total():,} row{'s have' if tally.total() > 1 else ' has'} a category of {quoted(name)} "
            "that training saw once or never: "
            f"{listed([label for label, _ in tally.most_common(4) if label][:3])}"
            f"{' and others' if len(tally) > 3 else ''}."
            for name, tally in self.unseen.items()
        ]


def require_values(table: Table, values: pd.Series, noun: str) -> pd.Series:
    """The values, or an error that names the first row without one."""
    if values.hasnans:
        row = int(values.index[values.isna()].min())
        raise TableError(
            f"the {noun} is missing ({values.isna().sum():,} in all).",
            *("Fill it in, or leave the row out with ", Setting("skip_rows", [row]), "."),
            source=table.name,
            row=row,
            column=str(values.name),
        )
    return values


def class_as_read(label: Any) -> str:
    """A class as a table's category spells it."""
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def class_named(text: str, classes: list[Any]) -> Any:
    """The class that the user means by this text."""
    found = {fold(class_as_read(label)): label for label in classes} | {
        class_as_read(label): label for label in classes
    }
    if (label := found.get(text, found.get(fold(text)))) is None:
        raise TableError(f"There is no class {quoted(text)}; the classes are {listed(classes)}.")
    return label


def probability_classes(wanted: list[str], table: Table, classes: list[Any]) -> dict[str, Any]:
    """The class of each column of probabilities: after "=", or else the one that its name ends in."""
    by_text, found = {fold(class_as_read(label)): label for label in classes}, {}
    parts = [
        part for text in wanted for part in ([text] if has_column(table.names, text) else text.split(","))
    ]
    for text in parts:
        name, _, given = (text, "", "") if has_column(table.names, text) else text.partition("=")
        name = find_column(table.name, table.names, name, Setting("probability_columns"))
        endings = (
            [given] if given else [name[at:] for at in range(len(name)) if not name[at - 1 : at].isalnum()]
        )
        label = next((by_text[fold(ending)] for ending in endings if fold(ending) in by_text), None)
        if label is None and given:
            label = int(given) if _WHOLE_NUMBER.fullmatch(given) and isinstance(classes[0], int) else given
        if label is None:
            raise TableError(
                f"its name does not end in a class, such as {quoted(classes[0])}.",
                *(
                    "Say which it is for, as in ",
                    Setting("probability_columns", [f"{name}={classes[0]}"]),
                    ".",
                ),
                source=table.name,
                column=name,
            )
        found[name] = label
    lacking = [label for label in classes if label not in found.values()]
    if lacking and (len(found), len(lacking)) != (1, 1):
        raise TableError(
            f"{Setting('probability_columns')} has no column for {listed(lacking)}.", source=table.name
        )
    return found


def labels(categories: pd.Series, missing: str | None = None) -> Any:
    """Categories as labels. Whole numbers become integers, as Python users would pass them."""
    names = [int(name) if _WHOLE_NUMBER.fullmatch(name) else name for name in categories.cat.categories]
    return np.array([*names, missing], dtype=object)[categories.cat.codes]


def class_labels(categories: pd.Series) -> Any:
    """Labels of one type, so that they can be sorted: all integers, or all text."""
    all_whole = all(map(_WHOLE_NUMBER.fullmatch, categories.cat.categories))
    return labels(categories) if all_whole else categories.to_numpy(dtype=object, na_value=None)


@contextmanager
def rows_as_in_file(table: Table, numbers: Any) -> Iterator[None]:
    """Give an error about a position among some rows the number that this row has in the file."""
    try:
        yield
    except InputError as error:
        if error.source is None and error.row is not None:
            error.source, error.row = table.name, int(numbers[error.row])
        raise
