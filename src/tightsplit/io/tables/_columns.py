"""Giving cells their meaning: a column's type is chosen once, and then checked on every row."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._errors import Setting, quoted
from ...core._arrays import FloatArray
from ._cells import BOOLEANS, Kind, choose_kind, distinct_cells, is_missing, stored_kind
from ._dates import date_values, parse_date, parse_date_number, parse_time
from ._names import find_columns, match_columns
from ._numbers import Number, is_currency, number_values, parse_number, plain_numbers
from ._options import CellError, TableError
from ._spellings import KnownSpellings, usual_spellings
from ._table import Table

_WHOLE_WITH_POINT = re.compile(r"(-?[0-9]+)\.0|([01])[.,]0+")
_MANY_COLUMNS = 100
_TRUTHS = BOOLEANS | {"1": 1.0, "0": 0.0, "yes": 1.0, "no": 0.0}
_NOUNS = {
    "number": "a number",
    "boolean": "true or false",
    "date": "a date",
    "time": "a time of day or a duration",
}


@dataclass(frozen=True)
class Column:
    """A column's type, and how its values were written when it was first read.

    Attributes:
        name: Matched in other files whatever its case and spacing.
        kind: "number", "category", "boolean" (read as 0 or 1), "date", or "time" (read as hours).
        unit: The sign or word beside its numbers; None until it has been read.
        fractions: Whether its numbers were mostly within ±1, as percentages are once read.
        decimal: The decimal mark, if its numbers had commas in them.
        date_order: "dmy" or "mdy", if its dates needed one.
        categories: The spellings to which other spellings are matched; None until it has been read.
    """

    name: str
    kind: Kind
    unit: str | None = None
    fractions: bool = False
    decimal: str | None = None
    date_order: str | None = None
    categories: Sequence[str] | None = field(default=None, compare=False)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The column that `dataclasses.asdict` wrote. Keys that someone has added are passed over."""
        return cls(**{field.name: saved[field.name] for field in fields(cls) if field.name in saved})


def choose_columns(table: Table, cells: pd.DataFrame) -> list[Column]:
    """The type of each column, going by these rows alone and by what the user has said."""
    said: dict[str, Kind] = {}
    for name in find_columns(table.name, table.names, table.options.numeric, Setting("numeric")):
        said[name] = "number"
    for name in find_columns(table.name, table.names, table.options.categorical, Setting("categorical")):
        if name in said:
            raise TableError(
                f"It cannot be both {Setting('numeric')} and {Setting('categorical')}.",
                source=table.name,
                column=name,
            )
        said[name] = "category"
    return [
        Column(name, said.get(name) or choose_kind(own, table.options.missing)) for name, own in cells.items()
    ]


class ColumnReader:
    """Reads some columns from a table's cells, chunk after chunk.

    Attributes:
        table: Where the cells come from.
        columns: The columns, with what their first values have shown about how they are written.
        sources: The table's own name for each.
        readings: By column, the first cell that was not taken as written, and how it was read.
    """

    def __init__(self, table: Table, columns: Iterable[Column]) -> None:
        self.columns = {column.name: column for column in columns}
        self.sources = match_columns(table.name, table.names, list(self.columns))
        self.table, self._options = table, table.options
        self.readings: dict[str, str] = {}
        self._spellings: dict[str, KnownSpellings] = {}
        self._date_orders: dict[str, str | None] = dict.fromkeys(self.columns, table.options.date_order)
        self._missing_numbers = [
            value
            for number in filter(None, map(parse_number, table.options.missing))
            for value in list(number.readings.values())[:1]
        ]

    def read(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Floats, dates and categories, or an error that names the first cell that is none of its kind."""
        values = {name: self._read(name, cells[source]) for name, source in self.sources.items()}
        # Copying gathers like columns in one block, without which every step on a wide frame crawls.
        return pd.DataFrame(values, index=cells.index, copy=len(values) > _MANY_COLUMNS)

    def _read(self, name: str, cells: pd.Series) -> Any:
        kind = self.columns[name].kind
        if kind == "date" and stored_kind(cells) == "date":
            return _stored_dates(cells)
        if kind == "time" and cells.dtype.kind == "m":
            return np.asarray(cells.array.__arrow_array__()) / np.timedelta64(1, "h")
        try:
            if kind == "number" and (numbers := self._plain_numbers(cells)) is not None:
                self._check_units(name, {}, numbers)
                return self._without_codes(numbers)
            codes, distinct = distinct_cells(cells)
            if kind in ("category", "empty"):
                return self._categories(name, distinct, np.bincount(codes).tolist())[codes]
            present = [cell for cell in distinct if not is_missing(cell, self._options.missing)]
            known = self._values(name, list(dict.fromkeys(present)))
        except CellError as error:
            codes, distinct = distinct_cells(cells)
            cell = error.cell if error.cell in distinct else next(filter(parse_number, distinct))
            row = cells.index[np.argmax(codes == distinct.index(cell))]
            skip = (" Or leave the row out with ", Setting("skip_rows", [int(row)]), ".") * error.skippable
            problem = f"{quoted(cell)} {error.problem}"
            raise TableError(
                problem, *error.remedy, *skip, source=self.table.name, row=row, column=cells.name
            ) from None
        values = np.array([known.get(cell, np.nan) for cell in distinct], dtype=np.float64)[codes]
        if kind == "date":
            return np.round(values * 1e6).astype("datetime64[us]")
        return self._without_codes(values) if kind == "number" else values

    def _plain_numbers(self, cells: pd.Series) -> FloatArray | None:
        """The quick way, for a column that needs no interpretation."""
        if stored_kind(cells) in ("number", "boolean"):
            values = np.asarray(cells.to_numpy(dtype=np.float64, na_value=np.nan))
            if np.isinf(values).any():
                infinite = str(values[np.isinf(values)][0])
                if infinite not in self._options.missing:
                    raise CellError(
                        infinite,
                        "is not finite.",
                        "If it means no value, pass ",
                        Setting("missing", [infinite]),
                        ".",
                    )
                return None
            return values
        mark = self._options.decimal or self.table.decimals.get(".")
        return plain_numbers(cells.tolist(), mark)

    def _without_codes(self, values: FloatArray) -> FloatArray:
        return (
            np.where(np.isin(values, self._missing_numbers), np.nan, values)
            if self._missing_numbers
            else values
        )

    def _categories(self, name: str, distinct: list[str], counts: list[int]) -> pd.Categorical:
        labels = [
            None if is_missing(cell, self._options.missing, among_values=False) else _label(cell)
            for cell in distinct
        ]
        tally: Counter[str] = Counter()
        for label, count in zip(labels, counts, strict=True):
            if label is not None:
                tally[label] += count
        spellings = self._spell(name, tally)
        if changed := next((label for label in tally if spellings[label] != label), None):
            self.readings.setdefault(name, f"{quoted(changed)} as {quoted(spellings[changed])}")
        codes, categories = pd.factorize(np.array([label and spellings[label] for label in labels], object))
        return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))

    def _spell(self, name: str, tally: Counter[str]) -> dict[str, str]:
        """The first rows that are read settle each category's spelling, and later ones follow it."""
        column, table = self.columns[name], self.table
        if column.categories is not None:
            if name not in self._spellings:
                self._spellings[name] = KnownSpellings(column.categories)
            return {label: self._spellings[name](label) for label in tally}
        as_written = find_columns(table.name, table.names, self._options.categorical, Setting("categorical"))
        spellings = (
            {label: label for label in tally} if self.sources[name] in as_written else usual_spellings(tally)
        )
        self.columns[name] = replace(column, categories=sorted(set(spellings.values())))
        return spellings

    def notes(self) -> list[str]:
        """What was read otherwise than it is written."""
        return [
            f"In {quoted(name)}, read {how}, and any others likewise." for name, how in self.readings.items()
        ]

    def _values(self, name: str, cells: list[str]) -> Mapping[str, float]:
        column = self.columns[name]
        if column.kind == "number":
            return self._numbers(name, self._parsed(column, cells, parse_number))
        if column.kind == "time":
            return self._parsed(column, cells, parse_time)
        if column.kind == "boolean":
            return self._parsed(column, cells, lambda cell: _TRUTHS.get(cell.lower()))
        dates = self._parsed(column, cells, lambda cell: parse_date(cell) or self._date_number(name, cell))
        values, order = date_values(dates, self._date_orders[name], column.date_order)
        self._date_orders[name] = order  # later chunks must agree
        self.columns[name] = replace(column, date_order=column.date_order or order)
        return dict(zip(cells, values, strict=True))

    def _date_number(self, name: str, cell: str) -> dict[str, float] | None:
        readings = parse_date_number(cell)
        if readings and name not in self.readings:
            day = np.datetime64(int(min(readings.values()) // 86400), "D")
            self.readings[name] = f"the number {cell} as the date {day}"
        return readings or None

    def _parsed(self, column: Column, cells: list[str], parse: Any) -> dict[str, Any]:
        parsed = {cell: parse(cell) for cell in cells}
        for cell, value in parsed.items():
            if value is None:
                raise _stray(column, cell)
        return parsed

    def _numbers(self, name: str, numbers: dict[str, Number]) -> dict[str, float]:
        column = self.columns[name]
        assumed = ({",": column.decimal} if column.decimal else {}) | self.table.decimals
        values = dict(zip(numbers, number_values(numbers, self._options.decimal, assumed), strict=True))
        for cell, value in values.items():
            if np.isinf(value):
                raise _stray(column, cell)
            if "," in cell and column.decimal is None:
                mark = next(mark for mark, reading in numbers[cell].readings.items() if reading == value)
                self.columns[name] = column = replace(column, decimal=mark)
        units = {number.unit: cell for cell, number in reversed(numbers.items()) if values[cell]}
        self._check_units(name, units, np.array(list(values.values())))
        return values

    def _check_units(self, name: str, units: dict[str, str], values: FloatArray) -> None:
        """Refuse 12% beside 12, or € beside $, in this file or against the one first read."""
        column = self.columns[name]
        unit = max(units, key=lambda unit: (unit != "", unit == column.unit), default="")
        for other, cell in units.items():
            if other != unit and (other or not is_currency(unit)):
                if other == "" and unit != "%":
                    raise _stray(column, units[unit])
                raise CellError(
                    cell,
                    f"and {quoted(units[unit])} are in different units.",
                    *(
                        "Convert them to one unit, or leave the column out with ",
                        Setting("drop", [name]),
                        ".",
                    ),
                    skippable=True,
                )
        if column.unit == unit or not (sizes := np.abs(values[np.abs(values) > 0])).size:
            return
        fractions = bool(np.median(sizes) <= 1)
        if column.unit is None:
            self.columns[name] = replace(column, unit=unit, fractions=fractions)
            return
        changed = {unit, column.unit} - {""}
        harmless = fractions == column.fractions if changed == {"%"} else not unit or is_currency(unit)
        if len(changed) > 1 or not harmless:
            before = f"in {column.unit}" if column.unit else "plain numbers"
            raise CellError(units.get(unit, ""), f"is not written as before, when values were {before}.")


def _stray(column: Column, cell: str) -> CellError:
    if column.kind == "number" and parse_date(cell):
        others = "this column's other values are" if column.unit is None else "at `fit` this column held"
        return CellError(
            cell,
            f"is a date, but {others} plain numbers.",
            "If those stand for dates, as Excel's 45292 does, format them as dates and fit on that. "
            "Otherwise correct it.",
            skippable=True,
        )
    remedy: list[str | Setting] = [
        "Correct it, or pass ",
        Setting("missing", [cell]),
        " if it means no value",
    ]
    if column.unit is None:
        remedy += [", or ", Setting("categorical", [column.name]), " if these are categories"]
    problem = f"is not {_NOUNS[column.kind]}, as the column's other values are."
    return CellError(cell, problem, *remedy, ".", skippable=True)


def _label(cell: str) -> str:
    """One spelling for what programs write in several: TRUE and true, 7.0 and 7."""
    if cell.lower() in BOOLEANS:
        return cell.capitalize()
    return whole[1] or whole[2] if (whole := _WHOLE_WITH_POINT.fullmatch(cell)) else cell


def _stored_dates(cells: pd.Series) -> Any:
    moments = np.asarray(cells.array.__arrow_array__())  # in UTC, if they have a zone
    return moments.astype("datetime64[us]")
