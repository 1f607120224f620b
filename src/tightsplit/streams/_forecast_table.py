"""Reading the long table of forecasts or actuals, with an error that names whatever is wrong with it."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError, Setting, listed, quoted
from ..columns._features import LARGEST_TO_SQUARE
from ..columns._frames import as_frame, column_labels, take_columns
from ..core._arrays import FloatArray, require_rows
from ..core._labels import Labels, encode_labels
from ._calendar import as_times
from ._ledger import numbered

_USUAL_SERIES, _USUAL_FORECAST = "unique_id", "forecast"
# What Nixtla's libraries add to a model's name for its own bounds, and what a saved index is called.
_NOT_FORECASTS = r"(?i).*-(lo|hi)-[0-9.]+|index|level_0|unnamed: 0|column_1|fold"


@dataclass(frozen=True)
class ColumnNames:
    """The columns of the long table, as `ForecastIntervals` takes them."""

    series: Any
    time: Any
    cutoff: Any
    target: Any
    forecast: Any

    def series_in(self, labels: list[Any]) -> list[Any]:
        """The columns that name a series. A table without the usual one holds a single series."""
        if self.series is None or (self.series == _USUAL_SERIES and _USUAL_SERIES not in labels):
            return []
        return list(self.series) if isinstance(self.series, list | tuple) else [self.series]

    def forecast_in(self, labels: list[Any]) -> Any:
        """The column of forecasts. Without the usual one it is the only other, named after its model."""
        if self.forecast != _USUAL_FORECAST or _USUAL_FORECAST in labels:
            return self.forecast
        known = [*self.series_in(labels), self.time, self.cutoff, self.target]
        others = [
            name for name in labels if name not in known and not re.fullmatch(_NOT_FORECASTS, str(name))
        ]
        if len(others) != 1:
            found = f"It could be any of {listed(others)}" if others else "There is no other column"
            raise InputError(
                f"The table has no column {quoted(_USUAL_FORECAST)}. {found}.",
                "Name the forecasts' column with ",
                Setting("forecast"),
                ".",
            )
        return others[0]


@dataclass(frozen=True, eq=False)
class LongTable:
    """The table's columns as arrays. One of actuals alone has no `cutoff` or `forecast`."""

    series: Labels
    time: FloatArray
    dated: bool
    actual: FloatArray
    cutoff: FloatArray | None = None
    forecast: FloatArray | None = None


def read_actuals(table: Any, names: ColumnNames, *, optional: bool = False) -> LongTable:
    """The series, times and actuals. A blank actual is one that is not known."""
    labels = _labels(table)
    time, dated = _times(table, names.time, "time")
    absent = optional and names.target not in labels
    actual = np.full(len(time), np.nan) if absent else _numbers(table, names.target, "target")
    columns = [
        encode_labels(_column(table, name, "series"), quoted(name)) for name in names.series_in(labels)
    ]
    return LongTable(_joined(columns, len(time)), time, dated, actual)


def read_forecasts(table: Any, names: ColumnNames, *, needs_actuals: bool) -> LongTable:
    """All the columns."""
    rows = read_actuals(table, names, optional=not needs_actuals)
    cutoff, dated = _times(table, names.cutoff, "cutoff")
    if dated != rows.dated and len(cutoff):
        raise InputError(
            f"Of {quoted(names.time)} and {quoted(names.cutoff)}, one holds dates and the other numbers."
        )
    require_rows(
        rows.time > cutoff,
        f"A forecast must be for a time after its cutoff, but {quoted(names.time)} is no later than "
        f"{quoted(names.cutoff)}",
    )
    forecast = _numbers(table, name := names.forecast_in(_labels(table)), "forecast")
    require_rows(~np.isnan(forecast), f"The forecast in {quoted(name)} is missing")
    return replace(rows, cutoff=cutoff, forecast=forecast)


def _labels(table: Any) -> list[Any]:
    if (labels := column_labels(table)) is None or type(table).__name__ == "LazyFrame":
        raise TypeError(f"The table must be a pandas or polars data frame; got {type(table).__name__}.")
    return [*labels, *filter(None, table.index.names)] if isinstance(table, pd.DataFrame) else labels


def _column(table: Any, name: Any, setting: str) -> pd.Series:
    if name not in (labels := _labels(table)):
        raise InputError(
            f"The table has no column {quoted(name)}; it has {listed(labels)}.",
            "Name the right one with ",
            Setting(setting),
            ".",
        )
    place = labels.index(name)
    if place >= table.shape[1]:  # older releases of Nixtla put the series in the index
        return table.index.get_level_values(name).to_series()
    return as_frame(take_columns(table, [place])).iloc[:, 0]


def _times(table: Any, name: Any, setting: str) -> tuple[FloatArray, bool]:
    times, dated = as_times(_column(table, name, setting))
    require_rows(np.isfinite(times), f"The {setting} in {quoted(name)} is missing")
    return times, dated


def _numbers(table: Any, name: Any, setting: str) -> FloatArray:
    column = _column(table, name, setting)
    values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    require_rows(
        (np.abs(values) < LARGEST_TO_SQUARE) | column.isna().to_numpy(),
        f"The value of {quoted(name)} is not a finite number",
    )
    return np.asarray(values)


def _joined(columns: list[Labels], n_rows: int) -> Labels:
    """One label a row: None for a single series, and a tuple where several columns name it."""
    if len(columns) <= 1:
        return columns[0] if columns else Labels(np.zeros(n_rows, dtype=np.int64), [None])
    codes = numbered(*(column.codes for column in columns))
    firsts = np.unique(codes, return_index=True)[1]
    return Labels(codes, [tuple(each.names[each.codes[row]] for each in columns) for row in firsts])
