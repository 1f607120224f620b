"""The orbit of a score set: every score in turn is the test point, and the rest calibrate."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from ..core._arrays import BoolArray, FloatArray, IntArray, finite_vector
from ..core._levels import Level, Levels, as_levels, is_single_level
from ..core._messages import percent
from ..core._ranks import covered_placements, interval_ranks

Verdict = Literal["exact", "conservative", "short"]

_OFFENDERS_SHOWN = 5


def verdict_of(surplus: float) -> Verdict:
    """The word for covering this many placements more than are required."""
    return "exact" if surplus == 0 else "conservative" if surplus > 0 else "short"


def count_ties(scores: FloatArray) -> int:
    """How many scores equal another."""
    counts = np.unique(scores, return_counts=True)[1]
    return int(counts[counts > 1].sum())


@dataclass(frozen=True, eq=False)
class Orbit:
    """What became of each placement of one score set, at one level.

    Attributes:
        confidence_level: The level.
        required: How many placements must be covered.
        scores: The scores, in the order given. Placement i has `scores[i]` as its test point.
        lower: Each placement's lowest covered score; -inf under a symmetric rule.
        upper: Each placement's highest covered score.
    """

    confidence_level: float
    required: int
    scores: FloatArray = field(repr=False)
    lower: FloatArray = field(repr=False)
    upper: FloatArray = field(repr=False)

    @property
    def placements(self) -> int:
        """N, one more than the number of calibration scores."""
        return len(self.scores)

    @property
    def verdicts(self) -> BoolArray:
        """Whether each placement is covered."""
        return (self.lower <= self.scores) & (self.scores <= self.upper)

    @property
    def covered(self) -> int:
        """How many placements are covered."""
        return int(self.verdicts.sum())

    @property
    def verdict(self) -> Verdict:
        """Whether the count is "exact", "conservative" (wider than needed, or tied) or "short"."""
        return verdict_of(self.covered - self.required)

    @property
    def passed(self) -> bool:
        """Whether the count reaches what is required."""
        return self.covered >= self.required

    @property
    def ties(self) -> int:
        """How many scores equal another. Ties can rightly raise the count."""
        return count_ties(self.scores)

    @property
    def offending(self) -> IntArray:
        """The placements that make the difference: the nearest misses, or the most narrowly covered."""
        surplus = self.covered - self.required
        candidates = np.flatnonzero(self.verdicts == (surplus > 0))
        margins = np.abs(np.minimum(self.scores - self.lower, self.upper - self.scores))
        # Infinite bounds give every placement one margin; then the highest scores are in surplus.
        nearest = np.lexsort((-self.scores[candidates], margins[candidates]))
        return np.sort(candidates[nearest[: abs(surplus)]])

    def __str__(self) -> str:
        text = (
            f"{self.verdict} at {percent(self.confidence_level)}: covers {self.covered:,} of "
            f"{self.placements:,} placements, and {self.required:,} are required"
        )
        if ties := self.ties:
            text += f"; {ties:,} scores are tied"
        if len(offending := self.offending):
            more = ", ..." if len(offending) > _OFFENDERS_SHOWN else ""
            text += f" (offending: {', '.join(map(str, offending[:_OFFENDERS_SHOWN]))}{more})"
        return text


@overload
def orbit(scores: ArrayLike, confidence_level: Level, *, lower_tail_share: Level | None = None) -> Orbit: ...
@overload
def orbit(
    scores: ArrayLike,
    confidence_level: Sequence[Level] | FloatArray,
    *,
    lower_tail_share: Level | None = None,
) -> list[Orbit]: ...
def orbit(
    scores: ArrayLike, confidence_level: Levels, *, lower_tail_share: Level | None = None
) -> Orbit | list[Orbit]:
    """All placements of N scores under the conformal rank rule, from one sort.

    Of distinct scores exactly k = ⌈N·level⌉ placements are covered, whatever the scores; with ties, at
    least k. No probability is involved.

    Args:
        scores: The calibration scores and the test score together.
        confidence_level: A level, or a list of them for a list of orbits.
        lower_tail_share: For an asymmetric rule on signed scores, the lower tail's share of the misses.
            Both ends are then rounded outward, which can add one to k.

    Returns:
        The orbit, or one for each of a list of levels.

    Examples:
        >>> print(orbit([4, 1, 9, 2, 7], 0.8))
        exact at 80%: covers 4 of 5 placements, and 4 are required
    """
    values = checked_scores(scores)
    order = np.argsort(values)
    ranks = np.empty(len(values), dtype=np.int64)
    ranks[order] = np.arange(1, len(values) + 1)
    by_rank = np.concatenate([[-np.inf], values[order], [np.inf]])

    def among_the_others(rank: int) -> FloatArray:
        # Taking out a score at or below a rank moves the next score down into it.
        return by_rank.take(rank + (ranks <= rank))

    def at(level: Fraction) -> Orbit:
        lower, upper = map(among_the_others, interval_ranks(len(values) - 1, level, lower_tail_share))
        required = covered_placements(len(values) - 1, level, lower_tail_share)
        return Orbit(float(level), required, values, lower, upper)

    orbits = [at(level) for level in as_levels(confidence_level)]
    return orbits[0] if is_single_level(confidence_level) else orbits


def checked_scores(scores: ArrayLike) -> FloatArray:
    """A copy of the scores, which must be finite and not empty."""
    values = finite_vector(scores, "The score").copy()
    if len(values) == 0:
        raise ValueError("There are no scores to place.")
    return values
