"""Intervals on anyone's forecasts: many series, several steps ahead, with actuals that come later."""

from math import ceil
from threading import Lock
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .._errors import InputError, Setting, listed
from ..core._arrays import FloatArray
from ..core._calibration import InfiniteIntervalWarning
from ..core._levels import Levels, as_fraction, as_levels, is_single_level
from ..core._messages import percent, warn
from ..core._state import saved_as
from ._book import Book
from ._calendar import Calendar
from ._forecast_table import ColumnNames, LongTable, read_actuals, read_forecasts

_LEAST_ROWS_OF_A_SERIES = 20
_turn = Lock()


@saved_as("ForecastIntervals", "confidence_level series time cutoff target forecast step", fitted="book_")
class ForecastIntervals(BaseEstimator):  # type: ignore[misc]
    """Intervals around the forecasts in a long table, which keep each horizon's coverage in the long run.

    A row of the table is one forecast: its series, the time that it is for, the cutoff at which it was made,
    and the actual where that is known. An interval uses only actuals dated at or before its cutoff.

    Examples:
        >>> walk = np.random.default_rng(0).normal(size=500).cumsum()
        >>> past = {"cutoff": range(498), "ds": range(2, 500), "forecast": walk[:-2], "y": walk[2:]}
        >>> new = {"cutoff": [499], "ds": [501], "forecast": walk[-1:]}
        >>> ForecastIntervals().fit(pd.DataFrame(past)).predict_interval(pd.DataFrame(new)).shape
        (1, 2)

    Args:
        confidence_level: The level, or a list of levels, to track.
        series: The column, or a list of columns, that names each series. Without it there is one series.
        time: The column of dates or step numbers that the forecasts are for.
        cutoff: The column of the last times whose actuals the forecasts could use.
        target: The column of actuals.
        forecast: The column of point forecasts. If the table has none so named, it is its one other column.
        step: The length of one step, such as "7D", or a number. None reads it off the first table.
    """

    book_: Book

    def __init__(
        self,
        confidence_level: Levels = 0.9,
        series: Any = "unique_id",
        time: Any = "ds",
        cutoff: Any = "cutoff",
        target: Any = "y",
        forecast: Any = "forecast",
        *,
        step: Any = None,
    ) -> None:
        self.confidence_level = confidence_level
        self.series = series
        self.time = time
        self.cutoff = cutoff
        self.target = target
        self.forecast = forecast
        self.step = step

    def fit(self, backtest: Any) -> Self:
        """Start afresh, and learn from past forecasts with their actuals.

        Args:
            backtest: A pandas or polars frame with a row for each forecast, in any order, and the columns
                that `series`, `time`, `cutoff`, `forecast` and `target` name. An unknown actual is NaN.

        Returns:
            This object.
        """
        self._start(backtest)
        return self

    def replay(self, table: Any) -> FloatArray:
        """`fit`, and give the interval that each row got at its cutoff.

        Until 9 errors are known (at level 0.9), over all series and horizons, the bounds are infinite.

        Args:
            table: Past forecasts with their actuals, as in `fit`.

        Returns:
            Shape (rows, 2), or (rows, 2, levels) for a list of levels, in the table's order.
        """
        bounds = self._start(table)
        return self._given(bounds, warns=bool(np.isinf(bounds[:, 0, 0]).all()))

    def predict_interval(self, forecasts: Any) -> FloatArray:
        """Issue the intervals of further forecasts, and remember them for their actuals.

        Any actuals in the table count as in `update`, so this also catches up on many cutoffs. A recent
        forecast that is given again gets the same bounds. One whose cutoff lies before an actual that has
        been learned from can have no honest interval any more, and gets NaN with a warning.

        Args:
            forecasts: A table as in `fit`. It needs no column of actuals.

        Returns:
            Shape (rows, 2), or (rows, 2, levels) for a list of levels, in the table's order.
        """
        self._require_fitted()
        rows = read_forecasts(forecasts, self._names, needs_actuals=False)
        with _turn:
            self.book_, bounds = self.book_.with_forecasts(rows)
        if n_passed := np.count_nonzero(np.isnan(bounds[:, 0, 0])):
            panel = self.book_.panel
            warn(
                f"{n_passed:,} of {len(bounds):,} forecasts get no bounds: their cutoffs lie before "
                f"{panel.calendar.in_words(panel.latest_actual)}, whose actuals have been learned from. To "
                "see what they would have got, start afresh from the whole table."
            )
        return self._given(bounds, warns=True)

    def update(self, actuals: Any) -> Self:
        """Take actuals as they become known.

        Each is judged against the intervals that were issued for it, and counts from the first cutoff at or
        after its time. A revised value replaces the earlier verdicts, for 12 steps.

        Args:
            actuals: A table of series, time and target, in any order.

        Returns:
            This object.
        """
        self._require_fitted()
        rows = read_actuals(actuals, self._names)
        with _turn:
            self.book_, n_unmatched = self.book_.with_actuals(rows)
        if n_unmatched and n_unmatched == np.count_nonzero(~np.isnan(rows.actual)):
            warn(
                f"None of these {n_unmatched:,} actuals is of a series and a time that a recent forecast "
                "was for."
            )
        return self

    @property
    def levels(self) -> list[float]:
        """The levels that are tracked."""
        return self.book_.panel.levels

    def coverage_by_horizon(self, confidence_level: float | None = None) -> pd.DataFrame:
        """For each number of steps ahead: the finite intervals with an actual, and those that hold it.

        Args:
            confidence_level: One of `levels`; by default, the first.

        Returns:
            The columns `n_rows`, `covered` and `coverage`; and `most_extra_misses`, the long-run bound.
        """
        place, (counts, states) = (
            self._place(confidence_level),
            (self.book_.tally.by_horizon, self.book_.panel.horizons),
        )
        horizons = sorted(counts)
        table = _coverage(
            np.reshape([counts[each] for each in horizons], (-1, 1 + len(self.levels))),
            place,
            pd.Index(horizons, name="horizon"),
        )
        return table.assign(
            most_extra_misses=[
                ceil(sum(states[track].slack()[0, place] for track in {each, -each} & states.keys()))
                for each in table.index
            ]
        )

    def coverage_by_series(self, confidence_level: float | None = None) -> pd.DataFrame:
        """For each series: the finite intervals with an actual, and those that hold it.

        Args:
            confidence_level: One of `levels`; by default, the first.

        Returns:
            The columns `n_rows`, `covered` and `coverage`. There is no bound, since none is promised.
        """
        place = self._place(confidence_level)
        return _coverage(
            self.book_.tally.by_series, place, pd.Index(self.book_.names, name="series", tupleize_cols=False)
        )

    def recent(self, confidence_level: float | None = None) -> pd.DataFrame:
        """The forecasts that are still remembered: those of the last 12 steps, and any that await an actual.

        Args:
            confidence_level: One of `levels`; by default, the first.

        Returns:
            The columns `series`, `time`, `cutoff`, `horizon`, `forecast`, `actual`, `lower` and `upper`.
        """
        place, ledger, shown = (
            self._place(confidence_level),
            self.book_.ledger,
            self.book_.panel.calendar.shown,
        )
        columns = {
            "series": pd.Index(self.book_.names, tupleize_cols=False)[ledger.series],
            "time": shown(ledger.time),
            "cutoff": shown(ledger.cutoff),
        }
        columns |= {name: getattr(ledger, name) for name in ("horizon", "forecast", "actual")}
        return pd.DataFrame(
            columns | {"lower": ledger.bounds[:, 0, place], "upper": ledger.bounds[:, 1, place]}
        )

    def summary(self) -> str:
        """The coverage so far and the guarantee in words."""
        self._require_fitted()
        book, horizons = self.book_, list(map(abs, self.book_.panel.horizons))
        ahead = " to ".join(map(str, sorted({min(horizons), max(horizons)})))
        lines = [
            f"Intervals on {len(book.names):,} series, {ahead} step{'s' * (ahead != '1')} ahead, up to the "
            f"cutoff {book.panel.calendar.in_words(book.latest_cutoff)}."
        ]
        lines += [self._coverage_in_words(level) for level in self.levels]
        lines.append(
            "That bound holds for any sequence of actuals, among those dated up to the latest cutoff. It "
            "promises nothing for one series or one period."
        )
        return "\n".join(lines)

    def __sklearn_is_fitted__(self) -> bool:
        return "book_" in vars(self)

    @property
    def _names(self) -> ColumnNames:
        return ColumnNames(self.series, self.time, self.cutoff, self.target, self.forecast)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(
                "This ForecastIntervals has seen no forecasts yet. Call fit or replay first."
            )

    def _start(self, table: Any) -> FloatArray:
        levels = list(map(float, as_levels(self.confidence_level)))
        rows: LongTable = read_forecasts(table, self._names, needs_actuals=True)
        assert rows.cutoff is not None
        if np.isnan(rows.actual).all():
            raise InputError(
                "No row has an actual, so there is no error to learn from.",
                "Give past forecasts too, with their ",
                Setting("target"),
                ".",
            )
        calendar = Calendar.of(rows.time, rows.cutoff, rows.series.codes, rows.dated, self.step)
        self.book_, bounds = Book.starting(calendar, levels).with_forecasts(rows)
        return bounds

    def _given(self, bounds: FloatArray, *, warns: bool) -> FloatArray:
        if warns and (unbounded := np.count_nonzero(np.isinf(bounds).any(axis=(1, 2)))):
            needed = next(iter(self.book_.panel.horizons.values())).n_needed
            warn(
                f"The bounds of {unbounded:,} of {len(bounds):,} forecasts are infinite: {needed:,} errors "
                "must be known by their cutoff.",
                InfiniteIntervalWarning,
            )
        return bounds[:, :, 0] if is_single_level(self.confidence_level) else bounds

    def _place(self, confidence_level: float | None) -> int:
        self._require_fitted()
        level = self.levels[0] if confidence_level is None else float(as_fraction(confidence_level))
        if level not in self.levels:
            raise ValueError(f"Only the levels given at the start are tracked: {self.levels}; got {level}.")
        return self.levels.index(level)

    def _coverage_in_words(self, level: float) -> str:
        horizons, series = self.coverage_by_horizon(level), self.coverage_by_series(level)
        if not len(horizons):
            return f"At {percent(level)}, no finite interval has an actual yet."
        hits, n_rows = horizons.covered.sum(), horizons.n_rows.sum()
        text = f"At {percent(level)}, {hits / n_rows:.1%} of {n_rows:,} intervals held their actuals"
        if len(horizons) > 1:
            text += f"; by horizon, {horizons.coverage.min():.1%} to {horizons.coverage.max():.1%}"
        if len(series := series[series.n_rows >= _LEAST_ROWS_OF_A_SERIES]) > 1:
            text += (
                f"; in the worst series, {listed([series.coverage.idxmin()])}, {series.coverage.min():.1%}"
            )
        return (
            f"{text}. Whatever happens, a horizon's misses exceed {percent(1 - as_fraction(level))} of its "
            f"forecasts by at most {horizons.most_extra_misses.max():,}."
        )


def _coverage(counts: Any, place: int, index: pd.Index) -> pd.DataFrame:
    table = pd.DataFrame({"n_rows": counts[:, 0], "covered": counts[:, 1 + place]}, index=index)
    table = table[table.n_rows > 0]
    return table.assign(coverage=table.covered / table.n_rows)
