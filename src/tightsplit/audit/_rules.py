"""Counting the placements that anyone's calibration code covers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core._arrays import FloatArray
from ..core._levels import Level, Levels, as_fraction, as_levels
from ..core._messages import percent
from ..core._ranks import covered_placements
from ._orbit import Orbit, Verdict, checked_scores

# Off-by-one rules go wrong at, or just beside, the sizes where (n + 1)·level is whole.
_SIZES = (*range(1, 42), 49, 50, 59, 99, 100, 101, 199)
_LEVELS = (0.5, 0.8, 0.9, 0.95, 0.99)
# One skewed and one bell-shaped set of positive scores. Evenly spaced ones would hide a rule that tunes.
_GAMMA_SHAPES = (1, 100)
# A rule may refuse scores so few that fewer than this many would be missed: one a tail, and one to spare.
_MISSES_THAT_MAY_BE_REFUSED = 3
_CASES_SHOWN = 5


def audit_rule(
    rule: Callable[[FloatArray], Any],
    scores: ArrayLike,
    confidence_level: Level,
    *,
    lower_tail_share: Level | None = None,
) -> Orbit:
    """Hold out each score in turn, call `rule` on the others, and count the scores that it covers.

    A rule with the conformal guarantee covers at least ⌈N·level⌉ of any N scores, so one short count
    shows that a rule lacks it, with no simulation noise. The rule must not be random, nor depend on the
    order of its input.

    Args:
        rule: Takes an array of N - 1 scores, and returns a threshold or a (lower, upper) pair.
            A score equal to a bound is covered.
        scores: Irregular scores, such as random draws.
        confidence_level: The level that the rule claims.
        lower_tail_share: If the rule fixes the lower tail's share of the misses, require the count
            that rounding both ends outward gives.

    Returns:
        The N placements, whose `passed` says whether enough are covered.

    Examples:
        >>> scores = np.random.default_rng(0).exponential(size=101)
        >>> result = audit_rule(lambda rest: np.quantile(rest, 0.9, method="lower"), scores, 0.9)
        >>> result.verdict, result.covered, result.required
        ('short', 90, 91)
    """
    values, level = checked_scores(scores), as_fraction(confidence_level)
    required = covered_placements(len(values) - 1, level, lower_tail_share)
    lower, upper = np.transpose([_bounds(rule(np.delete(values, held))) for held in range(len(values))])
    return Orbit(float(level), required, values, lower, upper)


@dataclass(frozen=True)
class Sweep:
    """A rule's audits over sizes and levels.

    Attributes:
        orbits: For each size and level, the worst of its audits.
        refused: The (size, level) pairs at which the rule raised an error for want of scores.
    """

    orbits: list[Orbit]
    refused: list[tuple[int, float]]

    @property
    def short(self) -> list[Orbit]:
        """The audits that covered too few placements."""
        return self._judged("short")

    @property
    def conservative(self) -> list[Orbit]:
        """The audits that covered more placements than needed."""
        return self._judged("conservative")

    @property
    def passed(self) -> bool:
        """Whether no audit was short."""
        return not self.short

    def __str__(self) -> str:
        lines = [
            f"Of {len(self.orbits) + len(self.refused):,} sizes and levels: {len(self._judged('exact')):,} "
            f"exact, {len(self.conservative):,} conservative, {len(self.short):,} short, "
            f"{len(self.refused):,} refused as too small."
        ]
        for audits in (self.short, self.conservative):
            largest = sorted(audits, key=lambda audit: -audit.placements)[:_CASES_SHOWN]
            lines += [f"  n = {audit.placements - 1}: {audit}" for audit in largest]
        return "\n".join(lines)

    def _judged(self, verdict: Verdict) -> list[Orbit]:
        return [audit for audit in self.orbits if audit.verdict == verdict]


def sweep_rule(
    rule: Callable[[FloatArray, float], Any],
    sizes: Iterable[int] = _SIZES,
    confidence_levels: Levels = _LEVELS,
    *,
    lower_tail_share: Level | None = None,
    random_state: int | np.random.Generator | None = 0,
) -> Sweep:
    """Run `audit_rule` over calibration sizes and levels, on seeded positive scores.

    Args:
        rule: Takes the calibration scores and the level. Given fewer than about 3/(1 - level) scores,
            it may raise a `ValueError` or an `IndexError`, which counts as a refusal and not as a fault.
        sizes: The numbers of calibration scores. The default includes sizes too small for a finite bound.
        confidence_levels: The levels.
        lower_tail_share: As for `audit_rule`.
        random_state: Seeds the scores.

    Returns:
        An orbit for each size and level, and in `short` those that fall short.
    """
    levels, rng = as_levels(confidence_levels, "confidence_levels"), np.random.default_rng(random_state)
    orbits, refused, refusal = [], [], None

    def worst_audit(score_sets: list[FloatArray], level: float) -> Orbit:
        audits = [
            audit_rule(lambda rest: rule(rest, level), scores, level, lower_tail_share=lower_tail_share)
            for scores in score_sets
        ]
        return min(audits, key=lambda audit: (audit.passed, -abs(audit.covered - audit.required)))

    for size in sizes:
        if not isinstance(size, int | np.integer) or size < 0:
            raise ValueError(f"sizes must be whole numbers of calibration scores; got {size!r}.")
        score_sets = [rng.gamma(shape, size=int(size) + 1) for shape in _GAMMA_SHAPES]
        for level in levels:
            try:
                orbits.append(worst_audit(score_sets, float(level)))
            except (ValueError, IndexError) as error:
                if int(size) * (1 - level) >= _MISSES_THAT_MAY_BE_REFUSED:
                    error.add_note(f"The rule was given {size} scores and the level {percent(level)}.")
                    raise
                refused.append((int(size), float(level)))
                refusal = error
    if not orbits:
        raise ValueError(
            "Nothing was audited: there were no sizes, or the rule refused them all."
        ) from refusal
    return Sweep(orbits, refused)


def assert_rule_covers(
    rule: Callable[[FloatArray, float], Any],
    sizes: Iterable[int] = _SIZES,
    confidence_levels: Levels = _LEVELS,
    *,
    lower_tail_share: Level | None = None,
    exact: bool = False,
) -> None:
    """One line for a test suite: fail if `sweep_rule` finds a short count, or with `exact` any other.

    Examples:
        >>> from tightsplit import conformal_rank
        >>> def threshold(scores, level):
        ...     return np.sort(np.append(scores, np.inf))[conformal_rank(len(scores), level) - 1]
        >>> assert_rule_covers(threshold, exact=True)

    Args:
        rule: As in `sweep_rule`.
        sizes: Likewise.
        confidence_levels: Likewise.
        lower_tail_share: Likewise.
        exact: Whether a rule that is wider than it need be fails too.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    sweep = sweep_rule(rule, sizes, confidence_levels, lower_tail_share=lower_tail_share)
    if not sweep.passed:
        raise AssertionError(f"The rule lacks the conformal guarantee. {sweep}")
    if exact and sweep.conservative:
        raise AssertionError(f"The rule is wider than it need be. {sweep}")


def _bounds(result: Any) -> tuple[float, float]:
    bounds = np.asarray(result).ravel()
    if bounds.dtype.kind not in "iuf" or len(bounds) not in (1, 2):
        raise TypeError(f"The rule must return a threshold or a (lower, upper) pair; got {result!r:.80}.")
    # NaN compares as a miss, which is what it would do to a user's interval.
    return (float(bounds[0]) if len(bounds) == 2 else -np.inf), float(bounds[-1])
