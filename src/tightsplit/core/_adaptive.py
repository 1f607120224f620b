"""Adaptive conformal inference: a working level that rises after a miss and falls after a hit.

Gibbs and Candès, *Adaptive conformal inference under distribution shift*. Their recursion
α ← α + γ(α₀ - miss), summed over t rows, says that the working level is

    level + γ·excess,    excess = misses - (1 - level)·t.

At 1 or more the interval is everything and the excess can only fall. At 0 or less it is nothing and the
excess can only rise. So for any sequence at all, in batches of up to B rows,

    -level/γ - B < excess < (1 - level)/γ + B.

The state is therefore a few counts, and the working level is an exact fraction.
"""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import lru_cache
from typing import Self

import numpy as np

from ._arrays import BoolArray, FloatArray, IntArray
from ._calibration import Thresholds, widen
from ._levels import as_fraction, as_levels
from ._ranks import interval_ranks
from ._state import saved_as

_LOWEST_LEVEL = Fraction(1, 10**9)


@saved_as(
    "AdaptiveCalibration", "scores window levels step_sizes misses lower_tail_share n_seen largest_batch"
)
@dataclass(frozen=True, eq=False)
class AdaptiveCalibration:
    """Recent scores and a count of misses, which together give the next thresholds.

    Attributes:
        scores: The latest scores, oldest first.
        window: How many scores are kept.
        levels: The levels that are tracked.
        step_sizes: γ for each level.
        misses: For each level, the rows counted as missed.
        lower_tail_share: As in `interval_ranks`.
        n_seen: The number of rows counted.
        largest_batch: The most rows that were judged by the same thresholds.
    """

    scores: FloatArray = field(repr=False)
    window: int
    levels: list[float]
    step_sizes: list[float]
    misses: IntArray
    lower_tail_share: float | None = None
    n_seen: int = 0
    largest_batch: int = 1

    def working_levels(self) -> list[Fraction]:
        """The level at which each tracked level now reads its thresholds. It may leave (0, 1)."""
        # In integers, since this runs for every row of a stream.
        rates = _rates(tuple(self.levels), tuple(self.step_sizes), self.largest_batch)
        return [
            Fraction(p * t + s * ((misses - self.n_seen) * q + p * self.n_seen), q * t)
            for (p, q, s, t), misses in zip(rates, self.misses.tolist(), strict=True)
        ]

    def thresholds(self) -> tuple[Thresholds, BoolArray]:
        """Thresholds of shape (levels, 1), and the levels whose interval should hold nothing.

        A level never reads lower than one below it does, so the intervals nest.
        """
        working, n = self.working_levels(), len(self.scores)
        nested = [
            max(other for other, below in zip(working, self.levels, strict=True) if below <= level)
            for level in self.levels
        ]
        ranks = [
            (0, n + 1) if level >= 1 else interval_ranks(n, max(level, _LOWEST_LEVEL), self.lower_tail_share)
            for level in nested
        ]
        lower, upper = np.concatenate([[-np.inf], np.sort(self.scores), [np.inf]])[
            np.array(ranks).T[..., None]
        ]
        return Thresholds(widen(lower, -1), widen(upper)), np.array([level <= 0 for level in nested])

    def after(self, scores: FloatArray, thresholds: Thresholds) -> Self:
        """The state once these scores, all judged by the present `thresholds`, are known."""
        missed = np.count_nonzero((scores < thresholds.lower) | (scores > thresholds.upper), axis=1)
        missed[[level <= 0 for level in self.working_levels()]] = len(scores)
        return replace(
            self,
            scores=np.concatenate([self.scores, scores])[-self.window :],
            misses=self.misses + missed,
            n_seen=self.n_seen + len(scores),
            largest_batch=max(self.largest_batch, len(scores)),
        )

    def slack(self) -> FloatArray:
        """By how many rows the misses can exceed, and fall short of, their quota: shape (2, levels)."""
        rates = _rates(tuple(self.levels), tuple(self.step_sizes), self.largest_batch)
        ends = [((q - p) * t / (q * s), p * t / (q * s)) for p, q, s, t in rates]
        return np.asarray(np.array(ends).T + self.largest_batch)


@lru_cache(maxsize=64)
def _rates(levels: tuple[float, ...], step_sizes: tuple[float, ...], batch: int) -> list[tuple[int, ...]]:
    """Each level p/q and its step s/t, as (p, q, s, t)."""
    # With γ·B above 1 each batch would overshoot, and intervals would swing from nothing to everything.
    # The bound survives a γ that only ever falls.
    steps = [min(as_fraction(step), Fraction(1, 2 * batch)) for step in step_sizes]
    return [
        (*level.as_integer_ratio(), *step.as_integer_ratio())
        for level, step in zip(as_levels(levels), steps, strict=True)
    ]
