"""Counting each row once, though it may come first without its label, or in a file that keeps growing."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..columns._hashes import Words
from ..core._arrays import BoolArray, IntArray
from ..core._state import saved_as

_MOST_KEPT = 500_000
_LEAST_DISTINCT_ROWS = 10
_BATCHES_KEPT = 100


@saved_as("FreshRows", "unlabelled numbers batches")
@dataclass(frozen=True, eq=False)
class FreshRows:
    """What has been counted.

    Attributes:
        unlabelled: The hashes of the latest rows that await a label.
        numbers: Their numbers among all the rows.
        batches: Of each recent batch, its length and a digest of its inputs.
    """

    unlabelled: Words = field(default_factory=lambda: np.empty(0, np.uint64), repr=False)
    numbers: IntArray = field(default_factory=lambda: np.empty(0, np.int64), repr=False)
    batches: list[tuple[int, int]] = field(default_factory=list, repr=False)

    def after(
        self, hashes: Words, labelled: BoolArray, n_rows: int
    ) -> tuple[Self, IntArray, BoolArray, BoolArray]:
        """The next state; each row's number, or -1; which rows are new; and which have a label that is."""
        # Weighing each row by its place tells the same rows in another order from the same batch.
        digests = np.cumsum(hashes * np.arange(1, 2 * len(hashes), 2, dtype=np.uint64))
        repeated = [
            size for size, digest in self.batches if size <= len(hashes) and int(digests[size - 1]) == digest
        ]
        batches = self.batches
        if len(set(hashes[:1000].tolist())) >= _LEAST_DISTINCT_ROWS:
            batches = [*batches, (len(hashes), int(digests[-1]))][-_BATCHES_KEPT:]

        places, numbers = np.full(len(hashes), -1), np.full(len(hashes), -1)
        places[labelled] = _pair_off(hashes[labelled], self.unlabelled)
        awaited = places >= 0
        new = ~awaited & (np.arange(len(hashes)) >= max(repeated, default=0))
        numbers[awaited], numbers[new] = self.numbers[places[awaited]], n_rows + np.arange(new.sum())
        unlabelled, their_numbers = (
            np.append(np.delete(old, places[awaited]), own[new & ~labelled])[-_MOST_KEPT:]
            for old, own in ((self.unlabelled, hashes), (self.numbers, numbers))
        )
        return type(self)(unlabelled, their_numbers, batches), numbers, new, awaited | (new & labelled)


def _pair_off(hashes: Words, others: Words) -> IntArray:
    """For each hash, the place of an equal one among the others, or -1. Each serves once, in order."""
    places: dict[int, deque[int]] = defaultdict(deque)
    for place in np.flatnonzero(np.isin(others, hashes)).tolist():
        places[int(others[place])].append(place)
    if not places:
        return np.full(len(hashes), -1)
    return np.array([places[key].popleft() if places.get(key) else -1 for key in hashes.tolist()])
