"""The values that a target can take: whole numbers, say, or none below a floor or above a cap.

Think of the target as a continuous value that has been clipped and rounded. Each possible target then stands
for a cell of such values, and a bound holds it as soon as it enters that cell.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from ..core._arrays import FloatArray
from ..core._messages import number
from ..core._state import saved_as
from ._kinds import FREQUENT

_LEAST_PILE = 10
_LEAST_PILED_SHARE = 0.01
_LEAST_ROWS_TO_SHOW_A_ZERO = 30
_SKEW = 1.5
_NEGATIVES_MISSED = 3
_DEVIATIONS_FROM_ZERO = 2.0
_LARGEST_COUNTED = 2.0**40
_FIRST_LOOK = 32


@saved_as("Support", "step floor cap")
@dataclass(frozen=True)
class Support:
    """The multiples of `step` (any number, if that is 0) from `floor` to `cap`."""

    step: float = 0.0
    floor: float = -np.inf
    cap: float = np.inf

    @classmethod
    def of(cls, y: FloatArray) -> Self:
        """What these targets show."""
        if len(y) < FREQUENT:
            return cls()
        if (least := float(y.min())) == (greatest := float(y.max())):
            return cls(0.0, least, greatest) if len(y) >= _LEAST_ROWS_TO_SHOW_A_ZERO else cls()
        step = _step(y) if max(greatest, -least) < _LARGEST_COUNTED else 0.0
        floor, cap = _floor(y, least, greatest), 0.0 - _floor(-y, -greatest, -least)
        is_share = cap in (1, 100) and least >= 0
        return cls(step, max(floor, 0.0) if is_share else floor, cap)

    def __bool__(self) -> bool:
        return self != ANY_NUMBER

    def nearest(self, values: FloatArray, lean: int = 1) -> FloatArray:
        """The possible targets whose cells hold these values. One on a border goes up (1) or down (-1)."""
        if self.step:
            values = lean * self.step * np.floor(values / (lean * self.step) + 0.5) + 0.0
        if self.floor == -np.inf and self.cap == np.inf:
            return values
        return np.where(np.isinf(values), values, np.minimum(np.maximum(values, self.floor), self.cap))

    def cells(self, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The least value that gives a target of y or more, and the greatest that gives y or less."""
        start = end = y
        if self.step:
            start, end = (
                (np.ceil(y / self.step) - 0.5) * self.step,
                (np.floor(y / self.step) + 0.5) * self.step,
            )
        if self.floor > -np.inf:
            start, end = np.where(y <= self.floor, -np.inf, start), np.where(y < self.floor, -np.inf, end)
        if self.cap < np.inf:
            start, end = np.where(y > self.cap, np.inf, start), np.where(y >= self.cap, np.inf, end)
        return start, end

    def blurred(self, y: FloatArray, depth: float, rng: np.random.Generator) -> FloatArray:
        """A random value in each target's cell. Beyond a limit it lies about `depth` further out."""
        beyond = (y >= self.cap).astype(np.float64) - (y <= self.floor)
        return y + self.step * rng.uniform(-0.5, 0.5, len(y)) + beyond * rng.exponential(depth, len(y))

    def allowing(self, y: FloatArray) -> Self:
        """Without any limit or step that these targets break."""
        return replace(
            self,
            step=0.0 if self.step and (y % self.step).any() else self.step,
            floor=-np.inf if (y < self.floor).any() else self.floor,
            cap=np.inf if (y > self.cap).any() else self.cap,
        )

    def in_words(self) -> str:
        """A sentence for summaries; empty if any value is possible."""
        traits = (
            []
            if not self.step
            else ["whole numbers" if self.step == 1 else f"multiples of {self.step:,.10g}"]
        )
        traits += [f"at least {number(self.floor)}"] * (self.floor > -np.inf)
        traits += [f"at most {number(self.cap)}"] * (self.cap < np.inf)
        return f"Like the training targets, the bounds are {' and '.join(traits)}." if traits else ""


ANY_NUMBER = Support()


def _floor(y: FloatArray, least: float, greatest: float) -> float:
    """The least target if many pile up there; or a zero that the targets come near, and clearly stop at."""
    pile = np.count_nonzero(y == least)
    if pile >= max(FREQUENT if least == 0 else _LEAST_PILE, _LEAST_PILED_SHARE * len(y)):
        return least + 0.0
    if least < 0 or len(y) < _LEAST_ROWS_TO_SHOW_A_ZERO:
        return -np.inf
    mean, deviation = (greatest * float(moment(y / greatest)) for moment in (np.mean, np.std))
    skewed = greatest - mean > _SKEW * (mean - least)
    cut_short = len(y) * ndtr(-mean / deviation) >= _NEGATIVES_MISSED
    return 0.0 if least <= _DEVIATIONS_FROM_ZERO * deviation and (skewed or cut_short) else -np.inf


def _step(y: FloatArray) -> float:
    """The greatest multiple of a half that divides all the targets, or 0."""
    if (2 * y[:_FIRST_LOOK] % 1).any() or (2 * y % 1).any():
        return 0.0
    halves = (2 * y).astype(np.int64)
    step = int(np.gcd.reduce(halves))
    if step > 2 and len(np.unique(halves)) < FREQUENT:  # a few values share a large divisor by chance
        return 1.0 if step % 2 == 0 else 0.5
    return step / 2
