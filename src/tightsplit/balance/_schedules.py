"""Schedules that keep each of several parties close to its quota at every step.

A party of weight w out of D has the quota t·w/D after t steps. Keeping its count within B of that
gives its (c + 1)-th turn a window: not before step (c + 1 - B)·D/w, and not after (c + B)·D/w + 1.
Serving the open window that closes first meets all windows whenever any schedule does.
"""

from bisect import bisect_left
from collections.abc import Iterable
from fractions import Fraction
from heapq import heapify, heappop, heappush

import numpy as np
from numpy.typing import ArrayLike

from ._inputs import Indices, as_count
from ._words import balanced_word


def chairman_schedule(weights: Iterable[int]) -> Indices:
    """Tijdeman's schedule: each of m parties stays within 1 - 1/(2m - 2) turns of its quota.

    No smaller constant holds for all weights. Serving the party furthest behind does not reach it:
    on the weights (6, 6, 1) that rule strays by 10/13.

    Args:
        weights: Each party's whole number of turns in one period.

    Returns:
        The party of each step, for one period of `sum(weights)` steps.

    Examples:
        >>> chairman_schedule([3, 2, 1])
        array([0, 1, 0, 2, 1, 0])
    """
    turns = _as_turns(weights)
    parties = max(2, sum(map(bool, turns)))
    schedule = _schedule_within(turns, 1 - Fraction(1, 2 * parties - 2))
    assert schedule is not None, "Tijdeman's theorem"
    return schedule


def best_schedule(weights: Iterable[int]) -> Indices:
    """The schedule with the least possible `schedule_deviation` for these weights.

    Examples:
        >>> schedule_deviation(chairman_schedule([1, 2, 4])), schedule_deviation(best_schedule([1, 2, 4]))
        (Fraction(5, 7), Fraction(3, 7))

    Args:
        weights: Each party's whole number of turns in one period.

    Returns:
        The party at each step, of shape (sum of weights,).
    """
    turns = _as_turns(weights)
    period = max(1, sum(turns))
    # Every deviation is a multiple of 1/period, and the best is below 1.
    least = bisect_left(
        range(period), True, key=lambda bound: _schedule_within(turns, Fraction(bound, period)) is not None
    )
    schedule = _schedule_within(turns, Fraction(least, period))
    assert schedule is not None
    return schedule


def merged_schedule(weights: Iterable[int]) -> Indices:
    """A schedule of m ordered bands that balances the bands up to any one, taken together.

    Nested confidence levels cut the rows into such bands. The two halves of the bands are scheduled
    apart and merged by the centred word, and each merge adds at most 1/2 to the error, so every
    level's count stays within `merge_bound(m)` of its quota.

    Examples:
        >>> merged_schedule([4, 2, 2])
        array([2, 0, 1, 0, 2, 0, 1, 0])

    Args:
        weights: The number of rows in each band.

    Returns:
        The band at each step, of shape (sum of weights,).
    """
    turns = _as_turns(weights)

    def merge(bands: list[int]) -> Indices:
        if len(bands) == 1:
            return np.full(turns[bands[0]], bands[0], dtype=np.int64)
        first, second = merge(bands[: len(bands) // 2]), merge(bands[len(bands) // 2 :])
        from_second = balanced_word(len(second), len(first) + len(second)).astype(bool)
        merged = np.empty(len(from_second), dtype=np.int64)
        merged[~from_second], merged[from_second] = first, second
        return merged

    present = [band for band, count in enumerate(turns) if count]
    return merge(present) if present else np.empty(0, dtype=np.int64)


def merge_bound(n_bands: int) -> float:
    """The guarantee of `merged_schedule`.

    Args:
        n_bands: The number of bands.

    Returns:
        ⌈log₂ n_bands⌉/2.
    """
    return max(as_count(n_bands, "n_bands") - 1, 0).bit_length() / 2


def schedule_deviation(schedule: ArrayLike) -> Fraction:
    """The furthest that any party's count strays from its quota, over one period.

    Examples:
        >>> schedule_deviation([0, 0, 1, 1]), schedule_deviation([0, 1, 0, 1])
        (Fraction(1, 1), Fraction(1, 2))

    Args:
        schedule: The party at each step, of shape (steps,).

    Returns:
        The distance in turns, as an exact fraction.
    """
    parties = np.asarray(schedule)
    if parties.ndim != 1:
        raise ValueError(f"A schedule must hold one party a step, but has shape {parties.shape}.")
    period = len(parties)
    steps = np.argsort(parties, kind="stable")
    _, firsts, turns = np.unique(parties[steps], return_index=True, return_counts=True)
    weight, had = np.repeat(turns, turns), np.arange(period) - np.repeat(firsts, turns)
    # A party is furthest behind just before a turn, and furthest ahead just after one.
    behind, ahead = steps * weight - had * period, (had + 1) * period - (steps + 1) * weight
    return Fraction(int(np.maximum(behind, ahead).max(initial=0)), max(period, 1))


def _schedule_within(turns: list[int], bound: Fraction) -> Indices | None:
    """A schedule whose deviation is at most `bound` < 1, or None if there is none."""
    period = sum(turns)
    unit, slack = period * bound.denominator, period * bound.numerator
    rates = [count * bound.denominator for count in turns]
    had = [0] * len(turns)

    def opening(party: int) -> tuple[int, int]:
        return -((slack - (had[party] + 1) * unit) // rates[party]), party

    waiting = [opening(party) for party, count in enumerate(turns) if count]
    heapify(waiting)
    due: list[tuple[float, int]] = []
    schedule = np.empty(period, dtype=np.int64)
    for done in range(period):
        while waiting and waiting[0][0] <= done + 1:
            party = heappop(waiting)[1]
            heappush(due, ((had[party] * unit + slack) / rates[party], party))
        if not due:
            return None
        party = heappop(due)[1]
        if done * rates[party] > had[party] * unit + slack:
            return None
        schedule[done] = party
        had[party] += 1
        if had[party] < turns[party]:
            heappush(waiting, opening(party))
    return schedule


def _as_turns(weights: Iterable[int]) -> list[int]:
    if not isinstance(weights, Iterable) or isinstance(weights, dict | set):
        raise ValueError(f"weights must be a sequence of whole numbers, one a party; got {weights!r}.")
    turns = [as_count(weight, "Each weight (turns in one period)") for weight in weights]
    as_count(sum(turns), "The sum of the weights")
    return turns
