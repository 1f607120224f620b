"""Reading a table's columns one by one.

For a few rows pandas' own work would take far longer than the answer.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import chain
from typing import Any, cast

import numpy as np
import pandas as pd

from ..core._arrays import BoolArray, FloatArray
from ..core._rows import Rows, count_rows
from ._frames import as_frame, is_numeric_matrix, take_columns
from ._kinds import ISO_DATE, ColumnKind, as_numbers, code_of_value, codes_among

_FEW_ROWS = 8
_FEW_COLUMNS = 200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECONDS_A_DAY = 86_400_000_000


class Cells:
    """The columns of a table at some `places`, which the methods count from 0."""

    def __init__(self, X: Rows, places: list[int] | None) -> None:
        self._X, self._places, self._lists = X, places, None
        if (
            hasattr(X, "columns")
            and 0 < count_rows(X) <= _FEW_ROWS
            and np.shape(X)[1] <= _FEW_COLUMNS
            and not hasattr(X, "column_names")
        ):
            rows = X.rows() if hasattr(X, "rows") else X.to_numpy(dtype=object).tolist()  # type: ignore[union-attr]
            columns = list(zip(*rows, strict=True))
            self._lists = columns if places is None else [columns[place] for place in places]

    @property
    def are_few(self) -> bool:
        return self._lists is not None

    @property
    def width(self) -> int:
        if self._lists is not None:
            return len(self._lists)
        shape: Any = getattr(self.part, "shape", ())
        return int(shape[1] if len(shape) == 2 else self.frame.shape[1])

    @cached_property
    def part(self) -> Rows:
        """Those columns, in the table's own container."""
        return self._X if self._places is None else cast(Rows, take_columns(self._X, self._places))

    @cached_property
    def frame(self) -> pd.DataFrame:
        return as_frame(self.part)

    def gaps(self) -> BoolArray:
        """Shape (rows, columns)."""
        if self._lists:
            return np.asarray(
                pd.isna(np.fromiter(chain.from_iterable(self._lists), object)).reshape(len(self._lists), -1).T
            )
        if is_numeric_matrix(self.part):
            return np.asarray(~np.isfinite(cast(Any, self.part)))
        return np.asarray(self.frame.isna().to_numpy(dtype=bool))

    def codes(self, place: int, code_of: Mapping[str, int]) -> FloatArray:
        """As `codes_among`."""
        if self._lists and all(type(value) in (str, int, bool) for value in self._lists[place]):
            return np.array([code_of_value(value, code_of) for value in self._lists[place]], dtype=np.float64)
        return codes_among(self.frame.iloc[:, place], code_of)

    def numbers(self, place: int, kind: ColumnKind) -> FloatArray:
        """As `as_numbers`, which is left all but plain numbers and dates."""
        if self._lists:
            values = self._lists[place]
            if kind == "number" and all(type(value) in (float, int, bool) for value in values):
                return np.array(values, dtype=np.float64)
            if kind == "date" and None not in (days := [_in_days(value) for value in values]):
                return np.array(days)
        return as_numbers(self.frame.iloc[:, place], kind)


def _in_days(value: Any) -> float | None:
    if isinstance(value, str) and ISO_DATE.fullmatch(value):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if type(value) is date:
        value = datetime(value.year, value.month, value.day)
    if type(value) is pd.Timestamp:
        value = value.to_pydatetime(warn=False)
    if type(value) is not datetime:
        return None
    since = (value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH
    return float((since.days * 86_400 + since.seconds) * 10**6 + since.microseconds) / _MICROSECONDS_A_DAY
