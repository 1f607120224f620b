"""All that `ForecastIntervals` remembers, and how new forecasts and actuals enter it."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from .._errors import InputError, Setting
from ..core._arrays import FloatArray, IntArray, require_rows
from ..core._state import saved_as
from ._calendar import Calendar
from ._error_model import N_CLUES
from ._forecast_table import LongTable
from ._ledger import Ledger, numbered
from ._panel import Panel


@saved_as("Tally", "by_series by_horizon")
@dataclass(frozen=True, eq=False)
class Tally:
    """For each series and each horizon: the finite intervals with an actual, and then each level's hits."""

    by_series: IntArray
    by_horizon: dict[int, IntArray]

    def plus(self, ledger: Ledger, n_series: int, sign: int = 1) -> "Tally":
        judged = np.flatnonzero(~np.isnan(ledger.actual) & np.isfinite(ledger.bounds[:, 0, 0]))
        counts = [None, *ledger.covered(judged).T]

        def by(codes: IntArray, size: int) -> IntArray:
            return sign * np.array([np.bincount(codes, each, size) for each in counts], dtype=np.int64).T

        by_series = by(ledger.series[judged], n_series)
        by_series[: len(self.by_series)] += self.by_series
        codes, horizons = pd.factorize(ledger.horizon[judged])
        added = zip(horizons.tolist(), by(codes, len(horizons)), strict=True)
        return Tally(
            by_series, self.by_horizon | {each: self.by_horizon.get(each, 0) + own for each, own in added}
        )


@saved_as("Book", "names panel ledger tally latest_cutoff steps_kept steps_awaited")
@dataclass(frozen=True, eq=False)
class Book:
    """Each method gives a new book, so that a failure changes nothing.

    Attributes:
        names: The series' labels, by their numbers.
        panel: What has been learned.
        ledger: The recent forecasts.
        tally: The coverage of all forecasts so far.
        latest_cutoff: Of any forecast.
        steps_kept: An entry is kept for so many steps after its time, in case its actual is revised.
        steps_awaited: And for so many, if its actual has not come.
    """

    names: list[Any]
    panel: Panel
    ledger: Ledger
    tally: Tally
    latest_cutoff: float = -np.inf
    steps_kept: int = 12
    steps_awaited: int = 100

    @classmethod
    def starting(cls, calendar: Calendar, levels: list[float]) -> Self:
        whole, real = np.empty(0, dtype=np.int64), np.empty(0)
        ledger = Ledger.unissued(
            len(levels),
            N_CLUES,
            series=whole,
            time=real,
            cutoff=real,
            horizon=whole,
            forecast=real,
            actual=real,
        )
        return cls(
            [], Panel.starting(calendar, levels), ledger, Tally(np.zeros((0, 1 + len(levels)), np.int64), {})
        )

    def with_actuals(self, table: LongTable) -> tuple["Book", int]:
        """With these actuals in the entries that await them or had others; and how many match no entry."""
        ledger, known = self.ledger, np.flatnonzero(~np.isnan(table.actual))
        keys = numbered(
            np.append(ledger.series, self._series(table)[0][known]), np.append(ledger.time, table.time[known])
        )
        own, given = keys[: len(ledger)], keys[len(ledger) :]
        values = _last_values(given, table.actual[known], len(keys))[own]
        n_unmatched = int(np.count_nonzero(given > own.max(initial=-1)))
        changed = np.flatnonzero(~np.isnan(values) & (values != ledger.actual))
        if not len(changed):
            return self, n_unmatched
        updated = replace(ledger, actual=np.where(np.isnan(values), ledger.actual, values))
        tally = self.tally.plus(ledger.take(changed), len(self.names), -1).plus(
            updated.take(changed), len(self.names)
        )
        panel, counted = (
            replace(self.panel, horizons=dict(self.panel.horizons)),
            changed[ledger.counted[changed]],
        )
        panel.revise(updated, counted, ledger.covered(counted))
        return replace(self, panel=panel, ledger=updated, tally=tally), n_unmatched

    def with_forecasts(self, table: LongTable) -> tuple["Book", FloatArray]:
        """With these forecasts issued; and their bounds, which are NaN where the cutoff has been passed.

        A forecast that is in the ledger already keeps its bounds.
        """
        assert table.cutoff is not None
        assert table.forecast is not None
        book = self.with_actuals(table)[0] if len(self.ledger) else self
        old, (series, names) = book.ledger, book._series(table)
        targets = numbered(np.append(old.series, series), np.append(old.time, table.time))
        keys = numbered(targets, np.append(old.cutoff, table.cutoff))[len(old) :]
        first = _first_rows(keys, len(old) + len(keys))
        require_rows(
            table.forecast == table.forecast[first[keys]],
            f"Is {Setting('series')} right? An earlier row has another forecast for the same series, time "
            "and cutoff as that",
        )

        # Keys follow the order of first appearance, so an old entry's key is its position.
        is_old = keys < len(old)
        open_to_issue = table.cutoff >= book.panel.latest_actual
        repeated = is_old.copy()
        repeated[is_old] = old.forecast[keys[is_old]] == table.forecast[is_old]
        new = np.flatnonzero(~repeated & open_to_issue & (first[keys] == np.arange(len(keys))))
        replaced = keys[new][is_old[new]]
        kept = np.delete(np.arange(len(old)), replaced)
        known = _last_values(targets, np.append(old.actual, table.actual), len(targets))[
            targets[len(old) :][new]
        ]
        entries = Ledger.unissued(
            len(book.panel.levels),
            N_CLUES,
            series=series[new],
            time=table.time[new],
            cutoff=table.cutoff[new],
            horizon=np.maximum(book.panel.calendar.steps(table.cutoff[new], table.time[new]), 1),
            forecast=table.forecast[new],
            actual=np.where(np.isnan(table.actual[new]), known, table.actual[new]),
        )
        ledger, panel = old.take(kept).followed_by(entries), deepcopy(book.panel)
        panel.errors.history.grow_to(len(names))
        panel.issue(ledger, np.arange(len(kept), len(ledger)))

        places = np.full(len(first), -1)
        places[kept], places[keys[new]] = np.arange(len(kept)), np.arange(len(kept), len(ledger))
        bounds = ledger.bounds[places[keys]] if len(ledger) else np.empty((len(keys), 2, len(panel.levels)))
        bounds[~repeated & ~open_to_issue] = np.nan
        tally = book.tally.plus(old.take(replaced), len(names), -1).plus(
            ledger.take(slice(len(kept), None)), len(names)
        )
        latest = float(np.max(entries.cutoff, initial=book.latest_cutoff))
        return replace(
            book, names=names, panel=panel, ledger=ledger, tally=tally, latest_cutoff=latest
        )._pruned(), bounds

    def _pruned(self) -> "Book":
        if not len(ledger := self.ledger):
            return self
        age = self.panel.calendar.steps(ledger.time, self.latest_cutoff)
        return replace(
            self, ledger=ledger.take(age <= np.where(ledger.counted, self.steps_kept, self.steps_awaited))
        )

    def _series(self, table: LongTable) -> tuple[IntArray, list[Any]]:
        """Each row's number, and the labels with any new ones added. 7 and "7" are the same series."""
        if len(table.time) and table.dated != self.panel.calendar.dated:
            kinds = ["step numbers", "dates"]
            raise InputError(
                f"The times are {kinds[table.dated]}, but earlier ones were {kinds[not table.dated]}."
            )
        numbers, names = {_spelt(name): number for number, name in enumerate(self.names)}, list(self.names)
        for name in table.series.names:
            if numbers.setdefault(_spelt(name), len(names)) == len(names):
                names.append(name)
        if None in names and len(names) > 1:
            raise InputError("Either every table names its series, or none does.")
        return np.array([numbers[_spelt(name)] for name in table.series.names], dtype=np.int64)[
            table.series.codes
        ], names


def _spelt(name: Any) -> Any:
    if isinstance(name, tuple):
        return tuple(map(_spelt, name))
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def _first_rows(keys: IntArray, n_keys: int) -> IntArray:
    first = np.full(n_keys, len(keys))
    np.minimum.at(first, keys, np.arange(len(keys)))
    return first


def _last_values(keys: IntArray, values: FloatArray, n_keys: int) -> FloatArray:
    """For each key, the last value that is not NaN."""
    last, known = np.full(n_keys, -1), np.flatnonzero(~np.isnan(values))
    np.maximum.at(last, keys[known], known)
    return np.asarray(np.append(values, np.nan)[last])
