"""The state of an online model: each stratum's scores and misses, and the intervals that await a label."""

from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any, NamedTuple, Self

import numpy as np

from ..core._adaptive import AdaptiveCalibration, Issued, Ticket, Tracker
from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._calibration import Thresholds
from ..core._labels import Labels, places_by_code
from ..core._state import saved_as

_MOST_AWAITED = 200_000


class Tickets(NamedTuple):
    """What some rows were issued: arrays of shape (levels, rows), and each row's `n_seen` then."""

    lower: FloatArray
    upper: FloatArray
    working: FloatArray
    n_seen: IntArray

    @classmethod
    def blank(cls, n_levels: int, n_rows: int) -> "Tickets":
        lower, upper, working = np.empty((3, n_levels, n_rows))
        return cls(lower, upper, working, np.empty(n_rows, dtype=np.int64))

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.lower, self.upper)

    def fill(self, rows: Any, issued: Issued) -> None:
        self.lower[:, rows], self.upper[:, rows] = issued.thresholds
        self.working[:, rows], self.n_seen[rows] = issued.working, issued.n_seen


@saved_as("Stream", "pooled strata")
@dataclass(frozen=True, eq=False)
class Stream:
    """`pooled` holds the scores of all rows. With `strata`, it only serves those that have too few."""

    pooled: AdaptiveCalibration
    strata: dict[Any, AdaptiveCalibration] | None = None

    def tickets(self, strata: Labels | None, n_rows: int) -> Tickets:
        """For rows that are issued now."""
        tickets = Tickets.blank(len(self.pooled.levels), n_rows)
        for label, rows in _members(strata, np.arange(n_rows)):
            tickets.fill(rows, self._issue(label))
        return tickets

    def after(
        self, strata: Labels | None, rows: IntArray, scores: FloatArray, missed: BoolArray, tickets: Tickets
    ) -> Self:
        """Once the labels of these `rows` are known. `missed` has a column for each of them."""
        if not len(rows):
            return self
        if strata is None or self.strata is None:
            seen = int(tickets.n_seen[rows].min())
            return replace(
                self, pooled=self.pooled.after(scores[rows], missed, tickets.working[:, rows], seen)
            )
        states = dict(self.strata)
        for label, places in _members(strata.take(rows), np.arange(len(rows))):
            own = rows[places]
            states[label] = self._state(label).after(
                scores[own], missed[:, places], tickets.working[:, own], int(tickets.n_seen[own].min())
            )
        kept = np.append(self.pooled.scores, scores[rows])[-self.pooled.window :]
        return replace(
            self,
            pooled=replace(self.pooled, scores=kept, n_seen=self.pooled.n_seen + len(rows)),
            strata=states,
        )

    def replayed(
        self, strata: Labels | None, scores: FloatArray, starts: IntArray, delay: int
    ) -> tuple[Self, Tickets]:
        """Issue the batches that begin at `starts` in turn. A batch's labels arrive `delay` batches late.

        A score of NaN is a label that never comes. All the others have arrived by the end.
        """
        pooled, names = Tracker(self.pooled), [None] if strata is None else strata.names
        trackers = [pooled] if strata is None else [Tracker(self._state(name)) for name in names]
        own = [pooled] * len(scores) if strata is None else [trackers[code] for code in strata.codes.tolist()]
        values, n_judged = scores.tolist(), 0
        issued: list[list[Ticket]] = []
        seen: list[int] = []
        # Before each row is issued, the labels of this many rows have arrived.
        batches = np.searchsorted(starts, np.arange(len(scores)), side="right") - 1
        arrived = starts[np.maximum(batches - min(delay, len(starts)), 0)].tolist()
        for due, tracker in zip([*arrived, len(scores)], [*own, None], strict=True):
            while n_judged < due:
                if (score := values[n_judged]) == score:
                    own[n_judged].judge(score, issued[n_judged], seen[n_judged])
                    if strata is not None:
                        pooled.remember(score)
                n_judged += 1
            if tracker is not None:
                enough = len(tracker.ordered) >= tracker.n_needed
                issued.append(tracker.issue((tracker if enough else pooled).ordered))
                seen.append(tracker.n_seen)
        numbers = np.fromiter(chain.from_iterable(chain.from_iterable(issued)), np.float64)
        lower, upper, working = numbers.reshape(len(scores), len(self.pooled.levels), 3).T
        states = self.strata
        if strata is not None and states is not None:
            states = states | {
                name: each.state() for name, each in zip(names, trackers, strict=True) if each.n_seen
            }
        return replace(self, pooled=pooled.state(), strata=states), Tickets(
            lower, upper, working, np.array(seen, dtype=np.int64)
        )

    def _state(self, label: Any) -> AdaptiveCalibration:
        if self.strata is None:
            return self.pooled
        return self.strata.get(label) or replace(self.pooled, scores=np.empty(0), n_seen=0)

    def _issue(self, label: Any) -> Issued:
        state = self._state(label)
        borrows = self.strata is not None and len(state.scores) < state.n_needed
        return state.issue(np.sort(self.pooled.scores) if borrows else None)


def _members(strata: Labels | None, rows: IntArray) -> list[tuple[Any, IntArray]]:
    if strata is None:
        return [(None, rows)]
    return [(strata.names[code], rows[own]) for code, own in places_by_code(strata.codes, len(strata.names))]


@saved_as("Awaited", "rows_repeat entries")
@dataclass(eq=False)
class Awaited:
    """The tickets of rows whose labels have not come, by a hash of each row. It changes in place.

    Attributes:
        rows_repeat: Whether different rows can be equal. Their labels are then taken to come in the order of
            issue. Otherwise an equal row is the same one, and its latest interval counts.
        entries: For each hash, the tickets' numbers. The oldest hashes give way after 200,000.
    """

    rows_repeat: bool
    entries: dict[int, list[list[float]]] = field(default_factory=dict, repr=False)

    def add(self, hashes: list[int], tickets: Tickets) -> None:
        numbers = np.vstack(tickets).T[-_MOST_AWAITED:].tolist()
        for key, ticket in zip(hashes[-_MOST_AWAITED:], numbers, strict=True):
            queue = self.entries.pop(key, [])
            if not self.rows_repeat or len(queue) >= _MOST_AWAITED:
                del queue[:1]
            queue.append(ticket)
            self.entries[key] = queue
        if (surplus := len(self.entries) - _MOST_AWAITED) > 0:
            for key in list(islice(self.entries, surplus + _MOST_AWAITED // 10)):
                del self.entries[key]

    def claim(self, hashes: list[int], otherwise: Tickets) -> Tickets:
        """Take these rows' tickets out. A row that has none gets its own from `otherwise`."""
        numbers: FloatArray = np.vstack(otherwise, dtype=np.float64).T
        for row, key in enumerate(hashes):
            if queue := self.entries.get(key):
                numbers[row] = queue.pop(0)
                if not queue:
                    del self.entries[key]
        lower, upper, working = np.split(numbers.T[:-1], 3)
        return Tickets(lower, upper, working, numbers[:, -1].astype(np.int64))
