"""What `select` needs of the calibration rows: how promising each looked, and how it turned out.

A model file must give no row's target away. So targets are kept only as ranges that hold five rows or more,
and predictions only roughly, since with the residuals they would give the targets back. A row counts as wrong
if it might be, which can only shorten a shortlist.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import floor, log2, log10
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..columns._kinds import FREQUENT
from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._calibration import widen
from ..core._levels import Level
from ..core._selection import shortlist
from ..core._state import saved_as

_STEPS_A_SPREAD = 256
_MOST_RANGES = 1_000
_RIVALS_A_MEMBER = 3
_LEAST_RIVALS = 100
_OFFSETS = (0, -1, 1, -2, 2)

Value = TypeVar("Value")


@saved_as("Deferred", "value")
class Deferred(Generic[Value]):
    """A value that is worked out when it is first used or saved. Most models never select."""

    def __init__(self, value: Value | Callable[[], Value]) -> None:
        self._value = value

    @property
    def value(self) -> Value:
        if callable(self._value):
            self._value = self._value()
        return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, (self.value,)


@saved_as("TargetOutcomes", "step predictions cuts ranges")
@dataclass(frozen=True, eq=False)
class TargetOutcomes:
    """Rough predictions and targets.

    Attributes:
        step: Predictions count in whole steps of this.
        predictions: So counted, and sorted.
        cuts: Divide the targets into ranges.
        ranges: Each row's: 2i just below the i-th cut, and 2i + 1 on it.
    """

    step: float
    predictions: FloatArray
    cuts: FloatArray
    ranges: IntArray

    @classmethod
    def of(cls, prediction: FloatArray, y: FloatArray) -> Self:
        spread = (np.ptp(np.quantile(prediction, [0.25, 0.75])) or np.ptp(prediction)) if len(y) else 0.0
        step = 2.0 ** floor(log2(spread or 1.0)) / _STEPS_A_SPREAD
        cuts = np.array(_cuts(np.sort(y), max(FREQUENT, len(y) // _MOST_RANGES)))
        steps, ranges = np.floor(prediction / step), _ranges(cuts, y)
        order = np.lexsort((ranges, steps))
        return cls(step, steps[order], cuts, ranges[order])

    def select(self, prediction: FloatArray, beyond: float, direction: int, rate: Level) -> BoolArray:
        """Which new rows to take as lying above (1) or below (-1) a value."""
        wrong = direction * self.ranges <= direction * _ranges(self.cuts, np.array(beyond))
        new = np.floor(prediction / self.step)
        return shortlist(direction * self.predictions[wrong], len(self.ranges), direction * new, rate)


@saved_as("ClassOutcomes", "rivals floors n_rows")
@dataclass(frozen=True, eq=False)
class ClassOutcomes:
    """For each class, its highest probabilities among the rows of other classes.

    Attributes:
        rivals: Those probabilities.
        floors: Any that were left out lie at or below this, where most selections would be wrong.
        n_rows: The number of calibration rows.
    """

    rivals: list[FloatArray]
    floors: list[float]
    n_rows: int

    @classmethod
    def of(cls, probabilities: NDArray[Any], codes: IntArray) -> Self:
        rivals, floors = [], []
        for code, column in enumerate(probabilities.T):
            others = np.sort(column[codes != code].astype(np.float64))
            most = _RIVALS_A_MEMBER * (len(codes) - len(others)) + _LEAST_RIVALS
            rivals.append(others[-most:])
            floors.append(float(others[-most]) if len(others) > most else -np.inf)
        return cls(rivals, floors, len(codes))

    def select(self, probability: FloatArray, code: int, rate: Level) -> BoolArray:
        """Which new rows to take as being of a class."""
        # A row at the floor or below ties with every calibration row that is not listed.
        new = widen(probability, -1)
        unlisted = np.full(self.n_rows - len(self.rivals[code]), self.floors[code])
        return shortlist(
            np.append(unlisted, self.rivals[code]), self.n_rows, np.maximum(new, self.floors[code]), rate
        )


def _ranges(cuts: FloatArray, y: FloatArray) -> IntArray:
    return np.asarray(np.searchsorted(cuts, y) + np.searchsorted(cuts, y, side="right"))


def _cuts(targets: FloatArray, least_to_cut: int) -> list[float]:
    """Cut sorted targets again and again: on a frequent value, or else at a round number, as users ask for.

    A round number must have five rows on each side and none on it.
    """
    if len(targets) < least_to_cut:
        return []
    frequent = targets[FREQUENT - 1 :][targets[FREQUENT - 1 :] == targets[: 1 - FREQUENT]]
    cut = (
        float(frequent[len(frequent) // 2])
        if len(frequent)
        else _roundest_gap(targets[FREQUENT - 1 : 1 - FREQUENT])
    )
    if cut is None:
        return []
    below, above = targets[: np.searchsorted(targets, cut)], targets[np.searchsorted(targets, cut, "right") :]
    return [*_cuts(below, least_to_cut), cut, *_cuts(above, least_to_cut)]


def _roundest_gap(targets: FloatArray) -> float | None:
    """The roundest number that lies among these sorted values and is none of them, near the middle."""
    if len(targets) < 2 or targets[0] == targets[-1]:
        return None
    low, high = float(targets[0]), float(targets[-1])
    # A step longer than the whole range has at most one multiple in it, so longer steps add nothing.
    coarsest, finest = floor(log10(high - low)) + 1, max(floor(log10(max(-low, high))) - 13, -300)
    for power in range(coarsest, finest - 1, -1):
        middle = round((low / 2 + high / 2) / 10.0**power)
        for offset in _OFFSETS:
            value = float(f"{middle + offset}e{power}")
            if low < value < high and targets[targets.searchsorted(value)] != value:
                return value
    return None
