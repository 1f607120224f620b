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
        """Unless it is given, a step is the usual shortest gap among a series' times and cutoffs."""
        length = (
            _usual_gap(np.append(series, series), np.append(times, cutoffs))
            if step is None
            else _length(step, dated)
        )
        if not dated:
            return cls(False, length)
        for least, greatest, in_a_year in _UNEVEN:
            if least - 0.1 <= length / _DAY <= greatest + 0.1:
                return cls(True, _YEAR / in_a_year, season=in_a_year)
        days = round(length / _DAY) if length > 0.9 * _DAY else 0  # the clocks change by an hour
        if (
            days == 1
            and len(dates := _days(np.unique(np.append(times, cutoffs)))) >= _LEAST_DATES_FOR_WEEKDAYS
        ):
            weekdays = bool(np.is_busday(dates).all())
            return cls(True, _DAY, weekdays, 5 if weekdays else 7)
        season = {0: round(_DAY / length), 1: 7, 7: 52}.get(days, 1)
        return cls(True, length, season=season if season <= _LONGEST_SEASON else 1)

    def steps(self, start: FloatArray | float, end: FloatArray | float) -> IntArray:
        """From each start to each end."""
        if self.weekdays:
            return np.asarray(np.busday_count(_days(start), _days(end)))
        return np.asarray(np.round(np.subtract(end, start) / self.step), dtype=np.int64)

    def shown(self, times: FloatArray) -> Any:
        """As dates, or as numbers."""
        if self.dated:
            return pd.to_datetime(np.round(times * 1e6).astype("datetime64[us]"))
        return times if (times % 1).any() else times.astype(np.int64)

    def in_words(self, time: float) -> str:
        return str(self.shown(np.array([time]))[0]).removesuffix(" 00:00:00")


def _days(seconds: FloatArray | float) -> Any:
    """The nearest dates, since local midnight can be up to half a day from UTC's."""
    return np.round(np.divide(seconds, _DAY)).astype(np.int64).astype("datetime64[D]")


def _usual_gap(series: IntArray, times: FloatArray) -> float:
    distinct = (
        pd.DataFrame({"series": series, "time": times}).drop_duplicates().sort_values(["series", "time"])
    )
    gaps = (
        distinct.groupby("series").time.diff().groupby(distinct.series).quantile(0.1, interpolation="lower")
    )
    return float(gaps.quantile(0.5, interpolation="lower"))


def _length(step: Any, dated: bool) -> float:
    try:
        length = (
            pd.Timedelta(step).total_seconds()
            if dated and not isinstance(step, int | float)
            else float(step) * (not dated)
        )
    except (TypeError, ValueError):
        length = 0.0
    if not 0 < length < np.inf:
        kind = "a length of time, such as '7D'" if dated else "a number above 0"
        raise ValueError(f"{Setting('step')} must be {kind}; got {step!r}.")
    return length
