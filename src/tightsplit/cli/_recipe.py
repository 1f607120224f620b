"""How a model reads a table. `fit` keeps this in the model file, as plain JSON."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from .. import io
from ..io import Column, ColumnReader, Table, TableError, listed, quoted
from ._file_options import FileOptions
from ._terminal import note

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_NO_STRATUM = "(missing)"


@dataclass(frozen=True)
class Recipe:
    """The columns that a model needs, and what is known of them from its training rows.

    Attributes:
        columns: The model's inputs.
        target: The column that it predicts.
        strata: The column of strata, if coverage is per stratum.
        groups: The column of groups, if rows came in groups.
        likelihood_ratio: The column of ratios, if they were given.
        prediction_column: The input that is the prediction, if another system made it.
        stratum_names: How the strata are spelt; None until they have been read.
        digest: Tells the rows that `fit` was given from others.
        missing: The user's own spellings of a missing value.
        names: The names given to the columns of a file that had no header.
    """

    columns: list[Column]
    target: Column | None = None
    strata: str | None = None
    groups: str | None = None
    likelihood_ratio: str | None = None
    prediction_column: str | None = None
    stratum_names: list[str] | None = None
    digest: dict[str, Any] | None = None
    missing: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)

    def to_metadata(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> Self | None:
        """None for a model that was saved from Python, with metadata of its own or none."""
        try:
            typed: dict[str, Any] = {"columns": [Column(**saved) for saved in metadata["columns"]]}
            typed["target"] = Column(**metadata["target"])
            return cls(**metadata | typed)
        except (KeyError, TypeError):
            return None


class NewRows:
    """A table's cells as a fitted model takes them, chunk after chunk.

    Attributes:
        table: The open table.
        recipe: How it is read.
        features: Reads the model's inputs.
        unseen: For each column, how often each category occurred that training had not seen.
        n_blank: How many rows had no value in any input.
    """

    def __init__(self, table: Table, recipe: Recipe) -> None:
        self.table, self.recipe = table, recipe
        self.features = ColumnReader(table, recipe.columns)
        self.unseen: dict[str, Counter[str]] = {}
        self.n_blank = 0
        self._never_filled = set(self.features.columns)
        self._readings: list[str] = []

    def inputs(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The model's X, indexed by row number in the file."""
        X = self.features.read(cells)
        if self.recipe.prediction_column:
            require_values(self.table, X[self.recipe.prediction_column], "prediction")
        filled = X.notna()
        self.n_blank += int((~filled.to_numpy().any(axis=1)).sum())
        self._never_filled -= set(X.columns[filled.any()])
        for name, known in ((each.name, each.categories) for each in self.recipe.columns if each.categories):
            counts = X[name].value_counts()
            new = counts[~counts.index.isin(known) & (counts > 0)]
            if len(new):
                tally = self.unseen.setdefault(name, Counter())
                for label, count in new.items():
                    tally[label if label in tally or len(tally) < 100 else ""] += count  # bounded memory
        return X

    def conditions(self, cells: pd.DataFrame) -> dict[str, Any]:
        """The `strata` and `likelihood_ratio` arguments that the model needs for these rows."""
        conditions: dict[str, Any] = {}
        if self.recipe.strata:
            conditions["strata"] = labels(self.strata(cells), _NO_STRATUM)
        if self.recipe.likelihood_ratio:
            conditions["likelihood_ratio"] = self.weights(cells, self.recipe.likelihood_ratio)
        return conditions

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
                "as a footnote would. --skip-rows leaves rows out."
            )
        if self._never_filled:
            notes.append(f"No row has a value of {listed(sorted(self._never_filled))}, which the model uses.")
        return notes + [
            f"{tally.total():,} row{'s have' if tally.total() > 1 else ' has'} a category of {quoted(name)} "
            f"that training did not see: {listed([label for label, _ in tally.most_common(4) if label][:3])}"
            f"{' and others' if len(tally) > 3 else ''}."
            for name, tally in self.unseen.items()
        ]


@contextmanager
def new_rows(model_file: Path, model: Any, data: Path, options: FileOptions) -> Iterator[NewRows]:
    """Open a table to be read the way that a saved model's own was."""
    recipe = Recipe.from_metadata(io.load_metadata(model_file))
    known = recipe or Recipe([])
    with io.open_table(data, options.read_options(tuple(known.missing)), tuple(known.names)) as table:
        note_titles(table)
        yield NewRows(table, recipe or _recipe_for_python_model(model, table))


def note_titles(table: Table) -> None:
    if table.n_titles:
        note(f"Passed over {table.n_titles} row{'s' * (table.n_titles > 1)} of text above the column names.")
    if table.units_row:
        note(f"Passed over row {table.units_row}, which holds units.")


def _recipe_for_python_model(model: Any, table: Table) -> Recipe:
    """With no record of the types, those of the first rows stand in, and categories stay as written."""
    cells = next(table.chunks(), None)
    if cells is None:
        raise TableError(f"{table.name} has column names but no rows.")
    first_step = getattr(getattr(model, "estimator_", None), "steps", [(None, None)])[0][1]
    names = list(getattr(model, "feature_names_in_", getattr(first_step, "columns_", table.names)))
    sources = ColumnReader(table, [Column(name, "empty") for name in names]).sources
    chosen = io.choose_columns(table, cells[list(sources.values())])
    kinds = ["number" if column.kind == "empty" else column.kind for column in chosen]
    return Recipe(
        [Column(name, kind, categories=()) for name, kind in zip(names, kinds, strict=True)], stratum_names=[]
    )


def require_values(table: Table, values: pd.Series, noun: str) -> pd.Series:
    """The values, or an error that names the first row without one."""
    if values.hasnans:
        row = values.index[values.isna()].min()
        raise TableError(
            f"{table.name}, row {row}, column {quoted(str(values.name))}: the {noun} is missing "
            f"({values.isna().sum():,} in all). Fill it in, or leave the row out with --skip-rows {row}."
        )
    return values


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
    """Make the library's "row 3 (counting from 0)" the row that the user sees in their file."""
    try:
        yield
    except ValueError as error:
        message, n_found = re.subn(
            r"row (\d+) \(counting from 0\)",
            lambda found: f"row {numbers[int(found[1])]} of {table.name}",
            str(error),
        )
        if n_found:
            raise TableError(message) from error
        raise
