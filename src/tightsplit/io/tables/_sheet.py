"""Writing an xlsx sheet, with numbers, dates and durations typed."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from ...core._arrays import FloatArray
from ._cells import as_text
from ._numbers import is_currency
from ._options import TableError

MAX_SHEET_ROWS = 2**20 - 1
NUMBER_FORMATS = "number formats"
"""The key, in a frame's `attrs`, of the pattern in which each of some columns is shown."""

_TOO_LONG = -2  # what xlsxwriter returns when it has cut a text
_DIGITS_HELD = 15
_MOST_DECIMALS = 10


def require_sheet_size(n_rows: int) -> None:
    if n_rows > MAX_SHEET_ROWS:
        raise TableError(f"A sheet holds at most {MAX_SHEET_ROWS:,} rows. Write .csv or .parquet instead.")


@contextmanager
def sheet_writer(stream: BinaryIO) -> Iterator[Callable[[pd.DataFrame], None]]:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory(prefix="tightsplit-") as scratch:
        draft = Path(scratch) / "draft.xlsx"
        workbook = Workbook(draft, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        try:
            yield _Sheet(workbook).write
        finally:
            try:
                workbook.close()
            except FileCreateError as error:
                raise error.args[0] from None
        with draft.open("rb") as content:
            shutil.copyfileobj(content, stream)


class _Sheet:
    def __init__(self, workbook: Any) -> None:
        self._sheet, self._n_rows = workbook.add_worksheet("Predictions"), 0
        self._format = cache(lambda pattern: workbook.add_format({"num_format": pattern}))
        self._number_formats: dict[int, Any] = {}

    def write(self, chunk: pd.DataFrame) -> None:
        require_sheet_size(self._n_rows + len(chunk))
        if self._n_rows == 0:
            self._start(chunk)
        for row in chunk.itertuples(index=False, name=None):
            self._n_rows += 1
            for place, value in enumerate(row):
                self._put(place, value)

    def _start(self, chunk: pd.DataFrame) -> None:
        self._sheet.freeze_panes(1, 0)
        for place, (name, cells) in enumerate(chunk.items()):
            self._sheet.write_string(0, place, name)
            longest = (
                20
                if cells.dtype.kind == "M"
                else max((len(cell) for cell in cells.iloc[:100] if isinstance(cell, str)), default=0)
            )
            self._sheet.set_column(place, place, min(max(len(name), longest, 10) + 2, 40))
            if pattern := chunk.attrs.get(NUMBER_FORMATS, {}).get(name):
                self._number_formats[place] = self._format(pattern)

    def _put(self, place: int, value: Any) -> None:
        if _is_exact_as_float(value):
            self._sheet.write_number(self._n_rows, place, value, self._number_formats.get(place))
        elif pattern := _time_pattern(value):
            plain = (
                value.astimezone(UTC).replace(tzinfo=None)
                if isinstance(value, datetime) and value.tzinfo
                else value
            )
            self._sheet.write_datetime(self._n_rows, place, plain, self._format(pattern))
        elif (
            (text := as_text(value))
            and value == value
            and self._sheet.write_string(self._n_rows, place, text) == _TOO_LONG
        ):
            raise TableError("A cell is too long for a sheet. Write .csv or .parquet instead.")


def _is_exact_as_float(value: Any) -> bool:
    if isinstance(value, float):
        return isfinite(value)
    if isinstance(value, Decimal):
        return len(value.normalize().as_tuple().digits) <= _DIGITS_HELD
    return type(value) is int and abs(value) < 10**_DIGITS_HELD


def _time_pattern(value: Any) -> str:
    """How to show a date, a time or a duration; empty for anything that a sheet cannot hold as one."""
    if isinstance(value, timedelta):
        return "[h]:mm:ss" if value >= timedelta(0) else ""
    if isinstance(value, time):
        return "hh:mm:ss"
    if not isinstance(value, date) or value is pd.NaT or value.year < 1900:
        return ""
    if isinstance(value, datetime) and value.tzinfo:
        return 'yyyy-mm-dd hh:mm:ss "UTC"'
    return "yyyy-mm-dd hh:mm:ss" if isinstance(value, datetime) and value.time() != time() else "yyyy-mm-dd"


def rounded_pattern(values: FloatArray) -> str:
    """Three digits of what tells the rows apart, or of their size if they are alike."""
    values = values[np.isfinite(values)]
    if (values == values.round()).all():
        return "#,##0"
    spread = float(np.ptp(np.quantile(values, [0.25, 0.75])) or np.abs(values).max())
    decimals = int(np.clip(2 - np.floor(np.log10(min(spread, np.abs(values).max()))), 0, _MOST_DECIMALS))
    return f"#,##0.{'0' * decimals}".removesuffix(".")


def unit_pattern(unit: str) -> str:
    """Shows a number with the sign or word that it was written with."""
    if unit == "%":
        return "0.0#%"
    return f'"{unit}"#,##0.00' if is_currency(unit) else f'General" {unit}"'
