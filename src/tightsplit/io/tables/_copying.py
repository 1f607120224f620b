"""Copying a table's columns to an output of another format."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..._errors import Setting
from ._columns import Column, ColumnReader, choose_columns
from ._numbers import with_decimal_point
from ._options import TableError
from ._sheet import NUMBER_FORMATS, rounded_pattern, unit_pattern

# As a float, such a cell would lose its leading zeros, its plus or its last digits.
_CODE = re.compile(r"^ *(0[0-9]+|[0-9]{16,}|\+[0-9][0-9 ]{5,}) *$", re.MULTILINE)
_BOUND = re.compile(r"(lower|upper|mean|quantile)(_[0-9.]+)?$")


class ColumnCopier:
    """Cells go out as they came in, but for what the output's format needs.

    Text output gets decimal points, since the added columns have them. Parquet and sheets get typed numbers
    and dates: those that were read as inputs, and the other columns that are so in the first rows.
    """

    def __init__(self, inputs: ColumnReader, file_format: str, names: list[str]) -> None:
        self._inputs, self._names = inputs, names
        self._typed, self._for_sheet = file_format in ("parquet", "xlsx"), file_format == "xlsx"
        self._others: ColumnReader | None = None

    def __call__(self, cells: pd.DataFrame, values: pd.DataFrame, added: Mapping[str, Any]) -> pd.DataFrame:
        """The chosen columns of `cells`, whose inputs were read as `values`, and then the `added` ones."""
        columns = {name: cells[name] for name in self._names}
        text = [name for name in self._names if cells[name].dtype == object]
        if self._typed and text:
            columns |= self._typed_values(cells, values, text)
        elif text:
            columns |= self._with_points(cells, text)
        frame = pd.DataFrame(columns | dict(added), index=cells.index, copy=False)
        if self._for_sheet:
            frame.attrs[NUMBER_FORMATS] = self._patterns(frame[list(added)])
        return frame

    def _patterns(self, added: pd.DataFrame) -> dict[str, str]:
        """Inputs show their units. New numbers are rounded, and bounds as their prediction is."""
        inputs, of_prediction = self._inputs, ""
        patterns = {
            inputs.sources[name]: unit_pattern(each.unit)
            for name, each in inputs.columns.items()
            if each.unit
        }
        for name, values in added.select_dtypes("float").items():
            patterns[name] = (of_prediction if _BOUND.search(name) else "") or rounded_pattern(
                values.to_numpy()
            )
            of_prediction = patterns[name] if name.endswith("prediction") else of_prediction
        return patterns

    def _with_points(self, cells: pd.DataFrame, names: list[str]) -> dict[str, pd.Series]:
        inputs, table = self._inputs, self._inputs.table
        if (table.options.decimal or table.decimals.get(".")) != ",":
            return {}
        spared = [inputs.sources[name] for name, column in inputs.columns.items() if column.kind != "number"]
        return {
            name: cells[name].map({cell: with_decimal_point(cell) for cell in cells[name].unique()})
            for name in names
            if name not in spared
        }

    def _typed_values(self, cells: pd.DataFrame, values: pd.DataFrame, names: list[str]) -> dict[str, Any]:
        inputs = self._inputs
        if self._others is None:
            self._others = self._readable(
                cells[[name for name in names if name not in inputs.sources.values()]]
            )
        try:
            typed = dict(self._others.read(cells).items())
            for name in typed:
                if code := _CODE.search("\n".join(cells[name].tolist())):
                    raise TableError(
                        f"It has the code {code[1]} among numbers.", source=inputs.table.name, column=name
                    )
        except TableError as error:
            remedy = "To copy the column as text, pass ", Setting("categorical", [error.column]), "."
            raise TableError(
                error.problem, *remedy, source=error.source, row=error.row, column=error.column
            ) from None
        for name, column in inputs.columns.items():
            if self._is_typed(column) and inputs.sources[name] in names:
                typed[inputs.sources[name]] = values[name]
        hours = [inputs.sources[name] for name, column in inputs.columns.items() if column.kind == "time"]
        hours += [name for name, column in self._others.columns.items() if column.kind == "time"]
        return typed | {
            name: pd.to_timedelta(typed[name], "h").dt.round("ms") for name in hours if name in typed
        }

    def _is_typed(self, column: Column) -> bool:
        """A sheet holds a time of day as it does a duration. Parquet does not, so there they stay text."""
        return column.kind in ("number", "date") or (column.kind == "time" and self._for_sheet)

    def _readable(self, cells: pd.DataFrame) -> ColumnReader:
        """A reader of the columns that lose nothing by being typed."""
        table, readable = self._inputs.table, []
        for column in choose_columns(table, cells):
            if self._is_typed(column) and not _CODE.search("\n".join(cells[column.name].tolist())):
                trial = ColumnReader(table, [column])
                try:
                    trial.read(cells)
                except TableError:
                    continue
                readable += [column] if not trial.columns[column.name].unit else []
        return ColumnReader(table, readable)
