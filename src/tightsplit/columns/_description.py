"""The one description of a table's inputs."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from .._errors import InputError
from ..core._arrays import FloatArray
from ..core._rows import Rows, count_rows, is_sparse
from ..core._state import saved_as
from ._cells import Cells
from ._frames import as_frame, column_labels, is_numeric_matrix, is_table, take_columns, with_blank_columns
from ._kinds import (
    CALENDAR_PARTS,
    ColumnKind,
    Storage,
    as_numbers,
    calendar_parts,
    kind_of,
    named_values,
    storage_of,
    values_to_keep,
)

_MOST_CODES = 200
_ROWS_FOR_MOMENTS = 2_000


@saved_as("InputColumns", "width names kinds storage categories centres spreads calendar")
@dataclass(frozen=True, eq=False)
class InputColumns:
    """The columns of the rows that something was learned from, by which later rows are read.

    Columns of frames are matched by name, and those of arrays by position. Input that is no dense table,
    such as documents or a sparse matrix, has no kinds.

    Attributes:
        width: The number of columns; None if the rows have none that can be counted.
        names: Their names, if the rows were a frame.
        kinds: What each holds. An "unused" one is never read, and later frames need not have it.
        storage: How each was held, so that rows from elsewhere can be made alike.
        categories: Each column's `values_to_keep`; empty unless it holds categories or codes.
        centres: The mean of each column of numbers or dates.
        spreads: Its standard deviation.
        calendar: The positions of the dates whose weekday, day of the year and hour are read too.
    """

    width: int | None = None
    names: list[Any] | None = None
    kinds: list[ColumnKind] = field(default_factory=list)
    storage: list[Storage] = field(default_factory=list)
    categories: list[list[Any]] = field(default_factory=list, repr=False)
    centres: list[float] = field(default_factory=list, repr=False)
    spreads: list[float] = field(default_factory=list, repr=False)
    calendar: list[int] = field(default_factory=list)

    @classmethod
    def of(cls, X: Rows, used: Collection[int] | None = None) -> Self:
        """Describe these rows.

        Args:
            X: Anything that a model takes.
            used: The positions of the columns that will be read; None for all.
        """
        if not is_table(X):
            return cls(width=np.shape(X)[1] if is_sparse(X) else None)
        if isinstance(X, np.ndarray) and X.dtype.kind == "f":
            return cls._of_floats(X, used)
        frame = as_frame(X)
        if set(frame.dtypes) == {np.dtype(np.float64)}:
            return replace(cls._of_floats(frame.to_numpy(), used), names=column_labels(X))
        used = set(range(frame.shape[1]) if used is None else used)
        kinds: list[ColumnKind] = []
        storage, categories = [], []
        numbers = np.zeros((min(len(frame), _ROWS_FOR_MOMENTS), frame.shape[1]), order="F")
        for position, (_, column) in enumerate(frame.items()):
            storage.append(storage_of(column))
            kinds.append(kind := kind_of(column, storage[-1]) if position in used else "unused")
            if kind in ("number", "date"):
                numbers[:, position] = as_numbers(column.iloc[:_ROWS_FOR_MOMENTS], kind)
            coded = kind == "number" and storage[-1] != "float" and column.nunique() <= _MOST_CODES
            values = values_to_keep(column) if coded or kind == "category" else []
            categories.append(named_values(values) if coded else values)
        centres, spreads = moments(numbers)
        dates = [position for position, kind in enumerate(kinds) if kind == "date"]
        return cls(
            len(kinds),
            column_labels(X),
            kinds,
            storage,
            categories,
            centres.tolist(),
            spreads.tolist(),
            dates,
        )

    @classmethod
    def _of_floats(cls, X: FloatArray, used: Collection[int] | None) -> Self:
        """The same for all columns at once."""
        kinds: list[ColumnKind] = [
            "empty" if np.isnan(column[:1]).all() and np.isnan(column).all() else "number" for column in X.T
        ]
        for position in () if used is None else set(range(len(kinds))) - set(used):
            kinds[position] = "unused"
        centres, spreads = moments(X[:_ROWS_FOR_MOMENTS])
        storage: list[Storage] = ["float"] * len(kinds)
        return cls(len(kinds), None, kinds, storage, [[] for _ in kinds], centres.tolist(), spreads.tolist())

    @cached_property
    def used(self) -> list[int]:
        """The positions of the columns that are read."""
        return [position for position, kind in enumerate(self.kinds) if kind != "unused"]

    @property
    def read(self) -> list[int] | None:
        """The same, or None for all."""
        return None if len(self.used) == len(self.kinds) else self.used

    def name_of(self, position: int) -> Any:
        """A column's name, or else its position."""
        return position if self.names is None else self.names[position]

    def source_of(self, code: int) -> int:
        """The position of the column behind one of `codes`."""
        return [*self.used, *np.repeat(self.calendar, len(CALENDAR_PARTS)).tolist()][code]

    def n_categories(self) -> list[int | None]:
        """For each of `codes`, its number of categories; None if it holds numbers."""
        counts = [len(self.categories[at]) if self.kinds[at] == "category" else None for at in self.used]
        return counts + [None] * (len(CALENDAR_PARTS) * len(self.calendar))

    def arranged(self, X: Rows) -> Rows:
        """New rows with their columns in the order described, and with no others."""
        if (places := self._places(X)) is not None:
            if None not in places:
                return cast(Rows, take_columns(X, cast(list[int], places)))
            # A model may go by position, so an unused column that is missing still holds its place.
            assert self.names is not None
            lacking = [name for name, place in zip(self.names, places, strict=True) if place is None]
            return self.arranged(with_blank_columns(X, lacking))
        shape: tuple[int, ...] = getattr(X, "shape", ())
        if len(shape) == 2 and self.width not in (None, shape[1]):
            raise InputError(
                f"X has {shape[1]} features, but this is expecting {self.width} features as input."
            )
        return X

    def cells(self, X: Rows) -> Cells:
        """The columns of new rows that are read, in the order described."""
        places = self._places(X)
        if places is None and self.read is None:
            return Cells(X, None)
        return Cells(X, [cast(int, places[at] if places else at) for at in self.used])

    def used_part(self, X: Rows) -> Rows:
        """The same, in the container that they came in."""
        return self.cells(X).part

    def codes(self, X: Rows) -> FloatArray:
        """The used columns as numbers, and then the calendar parts of their dates.

        A date is days since 1970, and a category is its place in `categories`, so that its spelling changes
        nothing. Gaps, infinities and unknown categories are NaN.
        """
        cells = self.cells(X)
        if cells.width != len(self.used):
            raise InputError(f"X has {cells.width} features, but this is expecting {self.width}.")
        values = self._all_numbers(cells) if self._are_numbers else None
        if values is None:
            values = np.empty((count_rows(X), len(self.used)), order="F")
            for place in range(len(self.used)):
                values[:, place] = self.column_codes(cells, place)
        values[np.isinf(values)] = np.nan
        parts = [calendar_parts(values[:, self.used.index(position)]) for position in self.calendar]
        return np.hstack([values, *parts]) if parts else values

    @cached_property
    def _are_numbers(self) -> bool:
        return {self.kinds[position] for position in self.used} == {"number"}

    def _all_numbers(self, cells: Cells) -> FloatArray | None:
        """All columns at once, if they are held as numbers."""
        if cells.are_few:
            return None
        if is_numeric_matrix(cells.part):
            return np.array(cells.part, dtype=np.float64)
        if all(dtype.kind in "fiub" for dtype in set(cells.frame.dtypes)):
            return np.asarray(cells.frame.to_numpy(dtype=np.float64, na_value=np.nan, copy=True))
        return None

    def _places(self, X: Rows) -> list[int | None] | None:
        """Where each described column is in X; None if they go by position."""
        if self.names is None or (labels := column_labels(X)) is None or labels == self.names:
            return None
        places = places_of(labels, self.names)
        missing = [self.names[at] for at in self.used if places[at] is None]
        if missing and list(range(len(labels))) in (labels, self.names):  # numbers are no names
            return None
        if missing:
            problem = f"These columns were there in training and are missing now: {missing}."
            raise InputError(problem, "Give them under the same names.")
        return places

    def column_codes(self, cells: Cells, place: int) -> FloatArray | float:
        """The codes of the column at this place among the used ones."""
        kind = self.kinds[position := self.used[place]]
        if kind == "empty":  # some models refuse a column that is all gaps
            return 0.0
        if kind == "category":
            return cells.codes(place, self._code_of[position])
        try:
            if (kind, self.storage[position]) == ("date", "float") and (
                column := cells.frame.iloc[:, place]
            ).dtype.kind == "f":
                return as_numbers(pd.to_datetime(column).dt.floor("10ms"), kind)  # they are nanoseconds
            return cells.numbers(place, kind)
        except (TypeError, ValueError) as error:
            problem = f"it held a {kind} in training, but: {str(error).splitlines()[0]}"
            raise InputError(problem, column=self.name_of(position)) from error

    @cached_property
    def _code_of(self) -> list[dict[str, int]]:
        return [{str(value): code for code, value in enumerate(values)} for values in self.categories]


def places_of(labels: list[Any], names: list[Any]) -> list[int | None]:
    """The place of each name among the labels, or None. LightGBM writes a name's spaces as underscores."""
    wanted = Counter(names)
    for name, count in (Counter(labels) | wanted).items():
        if count > 1 and name in wanted:
            raise InputError("several columns have this name, so they cannot be told apart.", column=name)
    exact = {label: place for place, label in enumerate(labels)}
    loose = {str(label).replace(" ", "_"): place for label, place in exact.items() if label not in wanted}
    return [exact.get(name, loose.get(str(name).replace(" ", "_"))) for name in names]


def moments(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The mean and the standard deviation of each column's finite values."""
    known = np.isfinite(values)
    counts = np.maximum(known.sum(axis=0), 1)
    with np.errstate(over="ignore", invalid="ignore"):
        centre = np.where(known, values, 0).sum(axis=0) / counts
        deviations = np.where(known, values - centre, 0)
        return centre, np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / counts)
