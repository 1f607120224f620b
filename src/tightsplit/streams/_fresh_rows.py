"""Counting each row once, though it may come first without its label, or in files that overlap."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..columns._hashes import Words
from ..core._arrays import BoolArray, IntArray
from ..core._state import saved_as

_MOST_KEPT = 500_000
_RUN = 12
_LEAST_DISTINCT_ROWS = 6


@saved_as("FreshRows", "unlabelled numbers runs")
@dataclass(frozen=True, eq=False)
class FreshRows:
    """What has been counted.

    Attributes:
        unlabelled: The hashes of the latest rows that await a label.
        numbers: Their numbers among all the rows.
        runs: A digest of each recent run of a dozen rows.
    """

    unlabelled: Words = field(default_factory=lambda: np.empty(0, np.uint64), repr=False)
    numbers: IntArray = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    runs: Words = field(default_factory=lambda: np.empty(0, np.uint64), repr=False)

    def after(
        self, hashes: Words, labelled: BoolArray, n_rows: int
    ) -> tuple[Self, IntArray, BoolArray, BoolArray]:
        """The next state; each row's number, or -1; which rows are new; and which have a label that is."""
        repeated, runs = _in_known_runs(hashes, self.runs)
        places, numbers = np.full(len(hashes), -1), np.full(len(hashes), -1)
        places[labelled] = _pair_off(hashes[labelled], self.unlabelled)
        awaited = places >= 0
        new = ~awaited & ~repeated
        numbers[awaited], numbers[new] = self.numbers[places[awaited]], n_rows + np.arange(new.sum())
        unlabelled, their_numbers = (
            np.append(np.delete(old, places[awaited]), own[new & ~labelled])[-_MOST_KEPT:]
            for old, own in ((self.unlabelled, hashes), (self.numbers, numbers))
        )
        return type(self)(unlabelled, their_numbers, runs), numbers, new, awaited | (new & labelled)


def _in_known_runs(hashes: Words, known: Words) -> tuple[BoolArray, Words]:
    """The rows within a run that has come before, and all the runs. A row can recur by chance, no run."""
    if len(hashes) < _RUN:
        return np.zeros(len(hashes), dtype=bool), known
    windows = sliding_window_view(hashes, _RUN)
    digests = windows @ np.cumprod(np.full(_RUN, 0x9E3779B97F4A7C15, dtype=np.uint64))
    varied = np.count_nonzero(np.diff(np.sort(windows)), axis=1) >= _LEAST_DISTINCT_ROWS - 1
    seen = varied & np.isin(digests, known)
    return np.convolve(seen, np.ones(_RUN)) > 0, np.append(known, digests[varied & ~seen])[-_MOST_KEPT:]


def _pair_off(hashes: Words, others: Words) -> IntArray:
    """For each hash, the place of an equal one among the others, or -1. Each serves once, in order."""
    places: dict[int, deque[int]] = defaultdict(deque)
    for place in np.flatnonzero(np.isin(others, hashes)).tolist():
        places[int(others[place])].append(place)
    if not places:
        return np.full(len(hashes), -1)
    return np.array([places[key].popleft() if places.get(key) else -1 for key in hashes.tolist()])
