"""The passage of time for a panel of forecasts: at each cutoff, learn what is known by then, and issue."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..core._adaptive import AdaptiveCalibration, default_window
from ..core._arrays import FloatArray, IntArray
from ..core._labels import places_by_code
from ..core._state import saved_as
from ._calendar import Calendar
from ._error_model import ErrorModel
from ._ledger import Ledger

# The scales and the window follow most changes, so the count of misses only has to steer gently.
_LARGEST_MOVE = 0.03
_MISSES_TO_STAND_ALONE = 10
_SCORES_TO_SHOW_A_SIZE = 8
_ROUNDS_IN_WINDOW = 36
_LARGEST_WINDOW = 30_000


@saved_as("Panel", "calendar levels errors horizons pools latest_actual largest_score")
@dataclass(eq=False)
class Panel:
    """What has been learned by the latest cutoff. It changes in place.

    Attributes:
        calendar: Counts the steps.
        levels: The levels that are tracked.
        errors: Gives each forecast a centre and a scale.
        horizons: By horizon, negated for series that are mostly 0: the recent scores and the count of misses.
        pools: For each of those two kinds, the recent scores of all horizons, for one that has few of its
            own.
        latest_actual: The time of the latest actual that has been learned from.
        largest_score: Scores count up to this size, so that one wild series cannot widen all the others.
    """

    calendar: Calendar
    levels: list[float]
    errors: ErrorModel
    horizons: dict[int, AdaptiveCalibration]
    pools: list[FloatArray]
    latest_actual: float = -np.inf
    largest_score: float = 12.0

    @classmethod
    def starting(cls, calendar: Calendar, levels: list[float]) -> Self:
        return cls(calendar, levels, ErrorModel.starting(calendar.season), {}, [np.empty(0), np.empty(0)])

    def issue(self, ledger: Ledger, new: IntArray) -> None:
        """Fill in these entries, cutoff by cutoff, each from the actuals that are dated no later."""
        waiting = np.flatnonzero(~ledger.counted & ~np.isnan(ledger.actual))
        # Where a series has several forecasts of one time, the latest comes last.
        waiting = waiting[np.lexsort((ledger.cutoff[waiting], ledger.time[waiting]))]
        times, done = ledger.time[waiting], 0
        for cutoff, rows in _by_value(ledger.cutoff, new):
            due = int(times.searchsorted(cutoff, side="right"))
            if due > done:
                self._learn(ledger, waiting[done:due])
            self._issue(ledger, rows)
            done = due

    def revise(self, ledger: Ledger, rows: IntArray, covered_before: Any) -> None:
        """Correct the counts for these entries, which were counted with other actuals."""
        covered, sound = ledger.covered(rows), ledger.working[rows] > 0
        for horizon, own in _by_value(ledger.tracks(rows), np.arange(len(rows))):
            missed = (~(each & sound)[own].T for each in (covered_before, covered))
            self.horizons[horizon] = self.horizons[horizon].revised(*missed)

    def _learn(self, ledger: Ledger, rows: IntArray) -> None:
        entries = ledger.take(rows)
        scores = np.minimum(
            np.abs(self.errors.learn(entries, self._seasons(entries.time))), self.largest_score
        )
        missed, window = ~entries.covered().T, default_window(self.levels)
        for horizon, own in _by_value(entries.tracks(), np.arange(len(rows))):
            state, of_rounds = self.horizons[horizon], min(_ROUNDS_IN_WINDOW * len(own), _LARGEST_WINDOW)
            state = replace(state, window=max(state.window, window, of_rounds))
            working, seen = entries.working[own].T.astype(np.float64), int(entries.n_seen[own].min())
            self.horizons[horizon] = state.after(
                _thinned(scores[own], state.window), missed[:, own], working, seen
            )
        for kind in np.unique(entries.sparse).tolist():
            self.pools[kind] = np.append(
                self.pools[kind], _thinned(scores[entries.sparse == kind], 4 * window)
            )[-4 * window :]
        ledger.counted[rows], self.latest_actual = True, max(self.latest_actual, float(entries.time[-1]))

    def _issue(self, ledger: Ledger, rows: IntArray) -> None:
        series, seasons = ledger.series[rows], self._seasons(ledger.time[rows])
        located = self.errors.locate(series, ledger.horizon[rows], seasons, ledger.forecast[rows])
        for name, values in located._asdict().items():
            getattr(ledger, name)[rows] = values
        thresholds, pools = np.empty((len(rows), len(self.levels))), list(map(np.sort, self.pools))
        for track, own in _by_value(ledger.tracks(rows), np.arange(len(rows))):
            if track not in self.horizons:
                fresh = AdaptiveCalibration.starting(np.empty(0), 1, self.levels, None, None, True)
                self.horizons[track] = replace(fresh, largest_move=_LARGEST_MOVE)
            issued = self.horizons[track].issue(self._borrowed(track, pools))
            thresholds[own] = issued.thresholds.upper[:, 0]
            ledger.working[rows[own]], ledger.n_seen[rows[own]] = issued.working[:, 0], issued.n_seen
        reach = thresholds * (np.nan_to_num(located.scale, nan=1.0) * self.errors.widening(series))[:, None]
        bounds = located.centre[:, None, None] + np.stack([-reach, reach], axis=1)
        ledger.bounds[rows] = self.errors.within_support(series, located.centre, bounds)

    def _borrowed(self, track: int, pools: list[FloatArray]) -> FloatArray | None:
        """For a horizon with few scores, those of all horizons, at about the size of its own."""
        state, pool = self.horizons[track], pools[track < 0]
        if len(state.scores) * (1 - max(self.levels)) >= _MISSES_TO_STAND_ALONE:
            return None
        if len(pool) < state.n_needed:
            pool = np.sort(np.concatenate(pools))
        if not pool.any():
            return pool
        own = state.scores.sum() / pool.mean()
        return np.asarray(
            pool * (own + _SCORES_TO_SHOW_A_SIZE) / (len(state.scores) + _SCORES_TO_SHOW_A_SIZE)
        )

    def _seasons(self, times: FloatArray) -> IntArray:
        return self.calendar.steps(0.0, times) % self.calendar.season


def _by_value(values: Any, rows: IntArray) -> list[tuple[Any, IntArray]]:
    """Each distinct value among these rows, in rising order, with its rows in their order."""
    codes, distinct = pd.factorize(values[rows], sort=True)
    return [(distinct[code].item(), rows[own]) for code, own in places_by_code(codes, len(distinct))]


def _thinned(scores: FloatArray, window: int) -> FloatArray:
    """Evenly spaced ranks of a round's scores, few enough for the window to span several rounds.

    Their order mixes high and low, and owes nothing to that of the table.
    """
    count = min(len(scores), window // 8)
    ranks = ((np.arange(count) + 0.5) * len(scores) / count).astype(np.int64)
    return np.asarray(np.sort(scores)[ranks[np.argsort(np.arange(count) * 0.618 % 1)]])
