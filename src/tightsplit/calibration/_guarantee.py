"""What a calibration promises, in numbers and in words."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from math import ceil, floor
from typing import ClassVar, Literal

import numpy as np

from .._errors import Setting
from ..core._adaptive import AdaptiveCalibration
from ..core._cross_selection import cross_coverage
from ..core._levels import as_fraction
from ..core._messages import percent
from ..core._ranks import least_calibration_size

Method = Literal["split", "cross", "online", "risk"]


@dataclass(frozen=True, kw_only=True)
class Guarantee(ABC):
    """What a fitted model promises, and no more. Every estimator has one, as `guarantee_`; `print` it.

    Attributes:
        method: "split", "cross" (CV+ and jackknife+), "online" or "risk" (decisions).
        levels: The levels that it speaks of. The first is the default in the methods.
        grouped: Whether it is for a row of a new group.
        shifted: Whether it is for rows under covariate shift.
    """

    method: ClassVar[Method]
    levels: tuple[float, ...]
    grouped: bool = False
    shifted: bool = False

    @abstractmethod
    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float] | None:
        """Bounds on the coverage: on average, or online so far.

        Args:
            confidence_level: One level; by default, the first of `levels`.

        Returns:
            The least and the greatest coverage, or None if nothing is promised.
        """

    def coverage_range(self, confidence_level: float | None = None) -> tuple[float, float] | None:
        """Where the coverage of this one model lies, 9 times in 10.

        Args:
            confidence_level: One level; by default, the first of `levels`.

        Returns:
            The two ends, or None where the Beta law does not hold.
        """
        return None

    @abstractmethod
    def is_finite(self, confidence_level: float | None = None) -> bool:
        """Whether there were enough calibration rows for finite bounds.

        Args:
            confidence_level: One level; by default, the first of `levels`.

        Returns:
            True if there were; with strata, in any of them.
        """

    @abstractmethod
    def sentences(self) -> list[str]:
        """The promise at each level, and then what it rests on."""

    def __str__(self) -> str:
        return "\n".join(self.sentences())

    @property
    def unit(self) -> str:
        """What calibration counts: "row" or "group"."""
        return "group" if self.grouped else "row"

    def _level(self, confidence_level: float | None) -> float:
        return self.levels[0] if confidence_level is None else float(as_fraction(confidence_level))

    def _for_whom(self) -> str:
        if self.grouped:
            return "That holds for a row of a new group, if new groups are exchangeable with these"
        if self.shifted:
            return (
                "That holds under covariate shift: exactly if the likelihood ratios are the true ones, "
                "and approximately if they are estimated"
            )
        return "That holds over new rows that are exchangeable with these, not for each row by itself"


@dataclass(frozen=True, kw_only=True)
class CrossGuarantee(Guarantee):
    """The guarantee of CV+ and jackknife+, with folds of these sizes."""

    method = "cross"
    fold_sizes: tuple[int, ...]

    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float]:
        return cross_coverage(np.array(self.fold_sizes), self._level(confidence_level)), 1.0

    def least_in_words(self, confidence_level: float | None = None) -> str:
        """The least coverage, which is never rounded up."""
        return f"{floor(round(self.coverage_bounds(confidence_level)[0] * 1000, 6)) / 1000:.1%}"

    def is_finite(self, confidence_level: float | None = None) -> bool:
        return sum(self.fold_sizes) >= least_calibration_size(self._level(confidence_level))

    def sentences(self) -> list[str]:
        assumption = f"{self._for_whom()}, and if the model ignores the order of its rows."
        return [*map(self._promise_at, self.levels), assumption]

    def _promise_at(self, level: float) -> str:
        if not self.is_finite(level):
            needed = least_calibration_size(level)
            return f"At {percent(level)} the bounds are infinite: it needs {needed:,} {self.unit}s."
        least = self.least_in_words(level)
        return f"At {percent(level)}, coverage is usually near the level, and at least {least} on average."


@dataclass(frozen=True, kw_only=True)
class LongRunGuarantee(Guarantee):
    """The guarantee of adaptive conformal inference in each stratum, and each level's hits so far."""

    method = "online"
    states: tuple[AdaptiveCalibration, ...] = field(repr=False)
    n_covered: tuple[int, ...]
    stratified: bool = False

    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float]:
        level = self._level(confidence_level)
        if level not in self.levels:
            raise ValueError(f"Only the levels given to fit are tracked: {list(self.levels)}; got {level}.")
        if self._n_seen == 0:
            return 0.0, 1.0
        slack = np.sum([state.slack() for state in self.states if state.n_seen], axis=0)
        below, above = slack[:, self.levels.index(level)] / self._n_seen
        return max(level - float(below), 0.0), min(level + float(above), 1.0)

    def is_finite(self, confidence_level: float | None = None) -> bool:
        needed = least_calibration_size(self._level(confidence_level), self.states[0].lower_tail_share)
        return sum(len(state.scores) for state in self.states) >= needed

    def sentences(self) -> list[str]:
        lines, where = [], " of any stratum" * self.stratified
        spares = np.max([state.slack()[0] for state in self.states], axis=0)
        for level, spare, hits in zip(self.levels, spares, self.n_covered, strict=True):
            so_far = f" So far {hits / self._n_seen:.1%} were covered." if self._n_seen else ""
            lines.append(
                f"At {percent(level)}, the misses do not exceed {percent(1 - as_fraction(level))} of the "
                f"rows{where} by more than {ceil(spare - 1e-9):,}.{so_far}"
            )
        wait = max(state.longest_wait for state in self.states)
        pace = "one at a time" if wait == 1 else f"with at most {wait:,} awaited at a time"
        limit = (
            "a large shock adds a little to that number"
            if self.states[0].finite
            else "bounds can be infinite"
        )
        return [
            *lines,
            f"That holds for any sequence of rows, if all their targets reach {Setting('update')}, {pace}. "
            f"It promises nothing for any one row, and {limit}.",
        ]

    @property
    def _n_seen(self) -> int:
        return sum(state.n_seen for state in self.states)
