"""Adaptive conformal inference with late labels: a level that rises after a miss and falls after a hit.

Gibbs and Candès, *Adaptive conformal inference under distribution shift*. Their recursion
α ← α + γ(α₀ - miss), summed over the t labels that have arrived, says that the working level is

    level + γ·excess,    excess = misses - (1 - level)·t.

Each label is judged by the interval that was issued for it. Let H be the highest working level at which an
interval has missed, or 1; and P the most labels that have arrived between an interval's issue and its own
label, that one included. When the last miss was issued, the excess was at most (H - level)/γ, and at most P
labels have added to it since. At a working level of 0 or less the interval counts as nothing, which mirrors
this. So

    -level/γ - (1 - level)·P ≤ excess ≤ (H - level)/γ + level·P.

If intervals are infinite beyond the highest score, H is 1 for any sequence at all. Otherwise they start from
that score and double with every 5(1 - level) more of the working level, so H grows only with the logarithm of
a shock.
"""

from bisect import bisect_left, insort
from collections import deque
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from math import ceil, inf
from typing import Any, NamedTuple, Self

import numpy as np

from ._arrays import BoolArray, FloatArray, IntArray
from ._calibration import WIDENING, Thresholds
from ._levels import Levels, as_fraction, as_levels, as_tail_share
from ._ranks import least_calibration_size
from ._state import saved_as

_SPARE_MISSES = 20
_MISSES_IN_WINDOW = 50

Ticket = tuple[float, float, float]
"""The lowest and the highest covered score at one level, and its working level."""


def default_window(levels: Levels) -> int:
    """How many scores it takes to hold 50 misses."""
    return ceil(_MISSES_IN_WINDOW / (1 - max(as_levels(levels))))


class Issued(NamedTuple):
    """The state at the time when some intervals were given.

    Attributes:
        thresholds: Each of shape (levels, 1).
        working: The working levels, of the same shape.
        n_seen: How many labels had arrived.
    """

    thresholds: Thresholds
    working: FloatArray
    n_seen: int


@saved_as(
    "AdaptiveCalibration",
    "scores window levels step_sizes misses lower_tail_share n_seen longest_wait highest_missed finite "
    "largest_move doubling n_revised",
)
@dataclass(frozen=True, eq=False)
class AdaptiveCalibration:
    """Recent scores and a count of misses, which together give the next thresholds.

    Attributes:
        scores: The latest scores, oldest first.
        window: How many scores are kept.
        levels: The levels that are tracked.
        step_sizes: γ for each level, at most.
        misses: For each level, the rows counted as missed.
        highest_missed: H for each level.
        lower_tail_share: As in `interval_ranks`.
        n_seen: The number of rows counted.
        longest_wait: P.
        finite: Whether thresholds stay finite beyond the highest score.
        largest_move: γ·P is kept at most this, or late labels would make the intervals swing. The bound
            survives a γ that only ever falls.
        doubling: Beyond the highest score, thresholds double with so many times 1 - level.
        n_revised: How many verdicts were changed afterwards.
    """

    scores: FloatArray = field(repr=False)
    window: int
    levels: list[float]
    step_sizes: list[float]
    misses: IntArray
    highest_missed: FloatArray
    lower_tail_share: float | None = None
    n_seen: int = 0
    longest_wait: int = 1
    finite: bool = True
    largest_move: float = 0.2
    doubling: float = 5.0
    n_revised: int = 0

    @classmethod
    def starting(
        cls,
        scores: FloatArray,
        window: int,
        levels: list[float],
        step_size: float | None,
        share: float | None,
        finite: bool,
    ) -> Self:
        """With nothing counted yet. Without a `step_size`, γ is (1 - level)/20."""
        given = None if step_size is None else as_fraction(step_size, "step_size")
        steps = [float(given or (1 - level) / _SPARE_MISSES) for level in as_levels(levels)]
        nothing = np.zeros(len(levels), dtype=np.int64)
        return cls(
            scores[-window:], window, levels, steps, nothing, np.ones(len(levels)), share, finite=finite
        )

    @property
    def n_needed(self) -> int:
        """How many scores it takes to give thresholds at all the levels."""
        return _needed(tuple(self.levels), self.lower_tail_share)

    def issue(self, scores: FloatArray | None = None) -> Issued:
        """The thresholds as things stand, from these sorted scores or else its own."""
        issued = np.array(
            Tracker(self, windowed=False).issue(np.sort(self.scores) if scores is None else scores)
        )
        return Issued(Thresholds(issued[:, :1], issued[:, 1:2]), issued[:, 2:], self.n_seen)

    def is_empty(self, working: FloatArray) -> BoolArray:
        """Which intervals should hold nothing: those with no working level above 0, up to their own level."""
        return np.array(
            [(working[np.less_equal(self.levels, level)] <= 0).all(axis=0) for level in self.levels]
        )

    def after(self, scores: FloatArray, missed: BoolArray, working: FloatArray, seen_at_issue: int) -> Self:
        """The state once these rows' labels are known. `missed` has shape (levels, rows).

        `working` holds their working levels, and `seen_at_issue` is `n_seen` when the oldest was issued.
        """
        n_seen, highest = self.n_seen + missed.shape[1], self.highest_missed
        missed = missed | (working <= 0)
        if working.max() > 1:
            highest = np.maximum(highest, np.where(missed, working, 0).max(axis=1))
        return replace(
            self,
            scores=np.concatenate([self.scores, scores])[-self.window :],
            misses=self.misses + missed.sum(axis=1),
            highest_missed=highest,
            n_seen=n_seen,
            longest_wait=max(self.longest_wait, n_seen - seen_at_issue),
        )

    def revised(self, before: BoolArray, now: BoolArray) -> Self:
        """With other verdicts, of shape (levels, rows), on rows that have been counted."""
        changes = now.astype(np.int64) - before
        return replace(
            self,
            misses=self.misses + changes.sum(axis=1),
            n_revised=self.n_revised + int(changes.any(axis=0).sum()),
        )

    def slack(self) -> FloatArray:
        """By how many rows the misses can exceed, and fall short of, their quota: shape (2, levels)."""
        levels, steps = np.array([(p / q, s / t) for p, q, s, t in self._rates]).T
        over = (self.highest_missed - levels) / steps + levels * self.longest_wait
        # Intervals that were issued elsewhere may have waited longer than is known here.
        over = np.maximum(over, self.misses - (1 - levels) * self.n_seen)
        return np.asarray(
            np.array([over, levels / steps + (1 - levels) * self.longest_wait]) + self.n_revised
        )

    @property
    def _rates(self) -> list[tuple[int, ...]]:
        return _rates(tuple(self.levels), tuple(self.step_sizes), self.largest_move, self.longest_wait)


class Tracker:
    """An `AdaptiveCalibration` in plain numbers and lists that change in place, for going row by row.

    Attributes:
        ordered: The scores of the window, sorted, if it is `windowed`.
    """

    def __init__(self, state: AdaptiveCalibration, *, windowed: bool = True) -> None:
        self._state, self.n_needed, self.n_seen = state, state.n_needed, state.n_seen
        self._misses, self._highest = state.misses.tolist(), state.highest_missed.tolist()
        self._wait, self._rates = state.longest_wait, state._rates
        self._share = (0, 1) if state.lower_tail_share is None else _ratio(state.lower_tail_share)
        self._pairs = list(pairwise(sorted(range(len(state.levels)), key=state.levels.__getitem__)))
        self._recent: deque[float] = deque(state.scores.tolist() if windowed else ())
        self.ordered = sorted(self._recent)

    def issue(self, ordered: Any) -> list[Ticket]:
        """From these sorted scores.

        A level never reads lower than one below it does, so the intervals nest.
        """
        n, (parts, of), tickets = len(ordered), self._share, []
        for (p, q, s, t), misses in zip(self._rates, self._misses, strict=False):
            # In integers, since a working level often falls exactly on a rank.
            top, bottom = p * t + s * ((misses - self.n_seen) * q + p * self.n_seen), q * t
            spare = (n + 1) * (bottom - (top if top > 0 else 1))
            # The rank of each end, counted from its own side; 0 or less lies beyond the scores.
            below, above = spare * parts // (bottom * of), spare * (of - parts) // (bottom * of)
            if not parts and 0 < above <= n and n >= self.n_needed:
                lower, upper = -inf, ordered[-above]
            else:
                lower, upper = self._ends(ordered, below, above, top / bottom, p / q)
                lower *= 1 - WIDENING if lower > 0 else 1 + WIDENING
            tickets.append((lower, upper * (1 + WIDENING if upper > 0 else 1 - WIDENING), top / bottom))
        for low, high in self._pairs:
            (lower, upper, working), inner = tickets[high], tickets[low]
            tickets[high] = min(lower, inner[0]), max(upper, inner[1]), working
        return tickets

    def judge(self, score: float, tickets: list[Ticket], seen_at_issue: int) -> None:
        """`AdaptiveCalibration.after` for one row."""
        for place, (lower, upper, working) in enumerate(tickets):
            if score > upper or score < lower or working <= 0:
                self._misses[place] += 1
                self._highest[place] = max(self._highest[place], working)
        self.remember(score)
        if self.n_seen - seen_at_issue > self._wait:
            self._wait, state = self.n_seen - seen_at_issue, self._state
            self._rates = _rates(tuple(state.levels), tuple(state.step_sizes), state.largest_move, self._wait)

    def remember(self, score: float) -> None:
        """Count a row, and move the window on."""
        self.n_seen += 1
        self._recent.append(score)
        insort(self.ordered, score)
        if len(self._recent) > self._state.window:
            del self.ordered[bisect_left(self.ordered, self._recent.popleft())]

    def state(self) -> AdaptiveCalibration:
        """As things stand."""
        return replace(
            self._state,
            scores=np.array(self._recent),
            misses=np.array(self._misses),
            highest_missed=np.array(self._highest),
            n_seen=self.n_seen,
            longest_wait=self._wait,
        )

    def _ends(
        self, ordered: Any, below: int, above: int, working: float, level: float
    ) -> tuple[float, float]:
        """The lowest and the highest covered score, at these ranks from each side."""
        n, state, (parts, of) = len(ordered), self._state, self._share
        if state.finite and n < self.n_needed:
            return -inf, inf
        lower = ordered[min(below, n) - 1] if below > 0 and n else -inf
        upper = ordered[-min(above, n)] if above > 0 and n else inf
        if not state.finite:
            return lower, upper
        overshoot = max(working - n / (n + 1), 0) / (state.doubling * (1 - level))
        symmetric = state.lower_tail_share is None and ordered[-1] > 0
        growth = (ordered[-1] if symmetric else (ordered[-1] - ordered[0]) / 2) * (
            2 ** min(overshoot, 200) - 1
        )
        return (
            ordered[0] - growth if below <= 0 and parts else lower,
            ordered[-1] + growth if above <= 0 and parts < of else upper,
        )


_needed = lru_cache(maxsize=16)(least_calibration_size)


@lru_cache(maxsize=16)
def _ratio(share: float) -> tuple[int, int]:
    fraction = as_tail_share(share)
    assert fraction is not None
    return fraction.as_integer_ratio()


@lru_cache(maxsize=256)
def _rates(
    levels: tuple[float, ...], step_sizes: tuple[float, ...], move: float, wait: int
) -> list[tuple[int, ...]]:
    """Each level p/q and its step s/t, as (p, q, s, t). A step that is given for single rows is kept."""
    steps = [min(as_fraction(step), as_fraction(0.5 if wait == 1 else move) / wait) for step in step_sizes]
    return [
        (*level.as_integer_ratio(), *step.as_integer_ratio())
        for level, step in zip(as_levels(levels), steps, strict=True)
    ]
