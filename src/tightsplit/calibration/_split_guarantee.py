"""What one calibration set promises."""

from dataclasses import dataclass
from typing import ClassVar

from .._errors import Setting, listed, quoted
from ..core._certain import shared_among
from ..core._coverage_law import coverage_bounds, coverage_range
from ..core._messages import percent
from ..core._ranks import least_calibration_size
from ..core._state import saved_as
from ._aim import ON_AVERAGE, Aim
from ._guarantee import Guarantee, Method

_NEGLIGIBLE_SHARE = 0.005
_NAMES_SHOWN = 6


@saved_as(
    "SplitGuarantee",
    "levels grouped shifted sizes stratified lower_tail_share chronological pretrained sets unseen_share aim",
)
@dataclass(frozen=True, kw_only=True)
class SplitGuarantee(Guarantee):
    """The guarantee of one calibration set.

    Attributes:
        sizes: The calibration size in units, of each stratum if it is `stratified`.
        lower_tail_share: As in `interval_ranks`.
        chronological: Whether the rows are in time order, so that nothing is promised.
        pretrained: Whether the promise rests on the user's word that the model never saw the rows.
        sets: Whether the answers are sets of classes.
        unseen_share: The share of new rows that is expected to bring a class that no set can hold.
        aim: What is promised besides the level on average.
    """

    method: ClassVar[Method] = "split"
    sizes: tuple[int, ...]
    stratified: bool = False
    lower_tail_share: float | None = None
    chronological: bool = False
    pretrained: bool = False
    sets: bool = False
    unseen_share: float = 0.0
    aim: Aim = ON_AVERAGE

    @property
    def certainty(self) -> float | None:
        """The probability with which this one model keeps the promise; None if that is on average."""
        return self.aim.certainty

    @property
    def stratum_certainty(self) -> float | None:
        """The certainty that each stratum's rank is taken for."""
        return shared_among(self.certainty, len(self.sizes))

    @property
    def of_independent_rows(self) -> bool:
        return not (self.grouped or self.shifted or self.chronological)

    @property
    def follows_beta_law(self) -> bool:
        return self.of_independent_rows and not (self.aim.subgroups or self.aim.stratum_levels)

    def needed(self, level: float) -> int:
        """The calibration units that finite bounds take, in each stratum."""
        return least_calibration_size(level, self.lower_tail_share, self.stratum_certainty)

    def short_strata(self) -> list[int]:
        """The codes of the strata that have too few units for their levels."""
        levels = (self.aim.stratum_levels or dict.fromkeys(range(len(self.sizes)), max(self.levels))).values()
        return [code for code, level in enumerate(levels) if self.sizes[code] < self.needed(level)]

    def deciding_size(self, level: float) -> int:
        """The calibration size; with strata, that of the smallest one whose bounds are finite."""
        needed = self.needed(level) if self.stratified else 0
        return min((size for size in self.sizes if size >= needed), default=0)

    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float] | None:
        level = self._level(confidence_level)
        if self.chronological:
            return None
        if not self.follows_beta_law:
            return self.net_level(level), 1.0
        least, greatest = coverage_bounds(
            self.deciding_size(level), level, self.lower_tail_share, self.stratum_certainty
        )
        return self.net_level(least), greatest

    def net_level(self, level: float) -> float:
        """The level, net of the classes that have never been seen.

        In one calibration they are among the misses already, unless they are more than those allowed.
        """
        if self.unseen_share < _NEGLIGIBLE_SHARE:
            return level
        return level * (1 - self.unseen_share) if self.stratified else min(level, 1 - self.unseen_share)

    def coverage_range(self, confidence_level: float | None = None) -> tuple[float, float] | None:
        level = self._level(confidence_level)
        if not self.follows_beta_law or self.net_level(level) < level:
            return None
        return coverage_range(self.deciding_size(level), level, self.lower_tail_share, self.stratum_certainty)

    def is_finite(self, confidence_level: float | None = None) -> bool:
        return max(self.sizes, default=0) >= self.needed(self._level(confidence_level))

    def sentences(self) -> list[str]:
        if self.chronological:
            promise = [
                "There is no coverage guarantee: rows in time order are not exchangeable. "
                f"{Setting('OnlineConformalRegressor')} keeps long-run coverage under drift."
            ]
        else:
            promise = [*self._promises(), f"{self._for_whom()}."]
        if self.pretrained:
            promise.append("The model must never have seen these rows. That cannot be checked here.")
        return promise

    def _for_whom(self) -> str:
        if self.certainty is None:
            return super()._for_whom()
        return "That holds over new rows if they and these are independent draws from one source"

    def _promises(self) -> list[str]:
        levels = self.aim.stratum_levels
        lines = list(map(self._promise_at, self.levels)) if levels is None else [self._promise_by_class()]
        if self.aim.n_targets > 1:
            count = f"{self.aim.n_targets:,} targets"
            lines.append(
                f"A row counts as covered only if all {count} lie in their intervals at once."
                if self.aim.joint
                else f"That is for each of the {count} by itself; all at once are covered less often."
            )
        return [*lines, *self._of_subgroups()]

    def _promise_at(self, level: float) -> str:
        each = " in each stratum" if self.stratified else ""
        if not self.is_finite(level):
            outcome = "no class is ruled out" if self.sets else "the bounds are infinite"
            return (
                f"At {percent(level)} {outcome}: it needs {self.needed(level):,} calibration "
                f"{self.unit}s{each}."
            )
        if (net := self.net_level(level)) < level:
            return (
                f"At {percent(level)}, coverage is only about {net:.0%}: {self.unseen_share:.0%} of the "
                "labels were seen just once, so about as many new rows will bring a class that no set can "
                "hold."
            )
        bounds, spread = self.coverage_bounds(level), self.coverage_range(level)
        if bounds is None or spread is None:
            return f"Coverage is at least {percent(level)} on average{each}."
        if self.certainty is not None:
            return (
                f"With {percent(self.certainty)} certainty, this one model's coverage is at least "
                f"{percent(level)}{' in all strata at once' if each else ''}. On average it is "
                f"{bounds[1]:.1%}{' in the smallest' if each else ''}. Ties can raise it."
            )
        whose = "the smallest stratum's" if each else "this one model's"
        most = "" if round(bounds[1] - level, 3) == 0 else f" to {bounds[1]:.1%}"
        return (
            f"Coverage is {percent(level)}{most} on average{each}; "
            f"9 times in 10, {whose} is {spread[0]:.1%} to {spread[1]:.1%}. Ties can raise it."
        )

    def _promise_by_class(self) -> str:
        strata: dict[float, list[object]] = {}
        for name, level in (self.aim.stratum_levels or {}).items():
            strata.setdefault(level, []).append(name)
        each = "; ".join(
            f"{percent(level)} for {listed(strata[level], _NAMES_SHOWN)}"
            for level in sorted(strata, reverse=True)
        )
        if self.certainty is None:
            return f"On average, coverage is at least {each}."
        return f"With {percent(self.certainty)} certainty, this one model's coverage is at least {each}."

    def _of_subgroups(self) -> list[str]:
        if self.aim.subgroups is None:
            return []
        (own, pooled), lines = self.aim.subgroups, []
        if own:
            smallest = min(own, key=own.__getitem__)
            lines.append(
                f"It is so within each of {len(own):,} subgroups, though not where they cross; the smallest, "
                f"{quoted(smallest)}, has {own[smallest]:,} calibration rows."
            )
        if pooled:
            lines.append(
                "Values too rare for a promise of their own are pooled, if need be with the commonest: "
                f"{listed(list(pooled), _NAMES_SHOWN)}."
            )
        return lines
