"""Dates or step numbers as plain numbers, and how many steps lie between two of them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._errors import InputError, Setting
from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as

_DAY = 86_400.0
_YEAR = 365.25 * _DAY
# Months, quarters and years vary in length: the least and the greatest, in days, and how many make a year.
_UNEVEN = ((28, 31, 12), (89, 92, 4), (365, 366, 1))
_NAMED = {"month": 12, "quarter": 4, "year": 1}
_LONGEST_SEASON = 96
_LEAST_DATES_FOR_WEEKDAYS = 7


def as_times(column: pd.Series) -> tuple[FloatArray, bool]:
    """Step numbers as they are, or dates as seconds since 1970 in UTC; and whether they were dates."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(column.cat.categories.dtype)
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=np.float64, na_value=np.nan), False
    try:
        if isinstance(column.dtype, pd.DatetimeTZDtype) and (column == column.dt.normalize()).all():
            column = column.dt.tz_localize(None)  # whole days are the same in any zone
        dates = pd.to_datetime(column, format="ISO8601", utc=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            "It holds neither step numbers, nor dates written as 2024-01-31.",
            "Convert it to dates first.",
            column=column.name,
        ) from error
    return ((dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)).to_numpy(dtype=np.float64), True


@saved_as("Calendar", "dated step weekdays season")
@dataclass(frozen=True)
class Calendar:
    """How a table counts time.

    Attributes:
        dated: Whether times are seconds since 1970, or else step numbers.
        step: The length of one step.
        weekdays: Whether steps are days from Monday to Friday.
        season: After how many steps the time of year, week or day recurs; 1 if that is not known.
    """

    dated: bool
    step: float
    weekdays: bool = False
    season: int = 1

    @classmethod
    def of(
        cls, times: FloatArray, cutoffs: FloatArray, series: IntArray, dated: bool, step: Any = None
    ) -> Self:
        """Unless it is given, a step is the usual shortest gap between a series' times."""
        length = _usual_gap(series, times, cutoffs) if step is None else _length(step, dated)
        if not dated:
            return cls(False, length)
        for least, greatest, in_a_year in _UNEVEN:
            if least - 0.1 <= length / _DAY <= greatest + 0.1:
                return cls(True, _YEAR / in_a_year, season=in_a_year)
        days = round(length / _DAY) if length > 0.9 * _DAY else 0  # the clocks change by an hour
        if days == 1 and len(dates := _days(np.unique(times))) >= _LEAST_DATES_FOR_WEEKDAYS:
            weekdays = bool(np.is_busday(dates).all())
            return cls(True, _DAY, weekdays, 5 if weekdays else 7)
        season = {0: round(_DAY / length), 1: 7, 7: 52}.get(days, 1)
        return cls(True, length, season=season if season <= _LONGEST_SEASON else 1)

    def steps(self, start: FloatArray | float, end: FloatArray | float) -> IntArray:
        """From each start to each end. A start between two steps counts from the earlier one."""
        if self.weekdays:
            return np.asarray(np.busday_count(_days(start) + 1, _days(end) + 1))
        if self.dated and self.step in (_YEAR / 12, _YEAR / 4, _YEAR):
            months = np.ceil(_months(end) - _months(start) - 1e-6)
            return np.asarray(np.ceil(months / round(12 * self.step / _YEAR)), dtype=np.int64)
        return np.asarray(np.ceil(np.subtract(end, start) / self.step - 0.01), dtype=np.int64)

    def shown(self, times: FloatArray) -> Any:
        """As dates, or as numbers."""
        if self.dated:
            return pd.to_datetime(np.round(times * 1e6).astype("datetime64[us]"))
        return times if (times % 1).any() else times.astype(np.int64)

    def in_words(self, time: float) -> str:
        return str(self.shown(np.array([time]))[0]).removesuffix(" 00:00:00")


def _days(seconds: FloatArray | float) -> Any:
    return np.floor(np.divide(seconds, _DAY)).astype(np.int64).astype("datetime64[D]")


def _months(seconds: FloatArray | float) -> Any:
    """Months since 1970, with the day as a fraction. The last day of any month counts as the 31st."""
    days = _days(seconds)
    months = days.astype("datetime64[M]")
    day = np.where((days + 1).astype("datetime64[M]") > months, 30, (days - months).astype(np.int64))
    return months.astype(np.int64) + day / 31


def _usual_gap(series: IntArray, times: FloatArray, cutoffs: FloatArray) -> float:
    distinct = (
        pd.DataFrame({"series": series, "time": times}).drop_duplicates().sort_values(["series", "time"])
    )
    gaps = (
        distinct.groupby("series").time.diff().groupby(distinct.series).quantile(0.1, interpolation="lower")
    )
    return float(gaps.quantile(0.5, interpolation="lower") if gaps.notna().any() else np.min(times - cutoffs))


def _length(step: Any, dated: bool) -> float:
    if dated and isinstance(step, str) and step in _NAMED:
        return _YEAR / _NAMED[step]
    try:
        length = (
            pd.Timedelta(step).total_seconds()
            if dated and not isinstance(step, int | float)
            else float(step) * (not dated)
        )
    except (TypeError, ValueError):
        length = 0.0
    if not 0 < length < np.inf or "MS" in str(step):  # pandas would read its month starts as milliseconds
        kind = "'month', 'quarter', 'year' or a length of time such as '7D'" if dated else "a number above 0"
        raise ValueError(f"{Setting('step')} must be {kind}; got {step!r}.")
    return length
