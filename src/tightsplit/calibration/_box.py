"""One score for several targets, so that one threshold covers them all at once.

Each target's score is put in units of its own tail, and a row's score is the largest. Targets that miss
together then cost little more than one does, where Bonferroni's rule pays for each in full.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._smoothing import smooth_quantile
from ..core._state import saved_as

_LEAST_MISSES = 4
_FARTHEST_IN = 0.02
_ROUNDING = 2.0**-48


@saved_as("Box", "middles down up")
@dataclass(frozen=True, eq=False)
class Box:
    """At the threshold t, target j covers the scores from `middles[j] - t·down[j]` to `middles[j] + t·up[j]`.

    An end whose unit is infinite is open.
    """

    middles: FloatArray
    down: FloatArray
    up: FloatArray

    @classmethod
    def of(cls, scores: list[FloatArray], shares: list[float | None], level: float) -> Self:
        """From the scores of the same held-out training rows, and each target's `lower_tail_share`."""
        below, n_rows = [share or 0.0 for share in shares], len(scores[0])
        depths = []
        for own, share in zip(scores, below, strict=True):
            place = np.argsort(np.argsort(own, kind="stable")) / n_rows - share
            depths.append(np.where(place < 0, -place / (share or 1), place / (1 - share or 1)))
        # The share that each target must miss by itself, for all together to miss what the level allows.
        missed = min(max(1 - np.quantile(np.max(depths, axis=0), level), _LEAST_MISSES / n_rows), 0.5)
        units = [_units(np.sort(own), share, missed) for own, share in zip(scores, below, strict=True)]
        return cls(*np.array(units).T)

    def scores(self, scores: list[FloatArray]) -> FloatArray:
        """Shape (rows,), from each target's."""
        apart = np.column_stack(scores) - self.middles
        return np.asarray(np.maximum(apart / self.up, -apart / self.down).max(axis=1))

    def thresholds(self, joint: Thresholds, target: int) -> Thresholds:
        """Those of one target."""
        middle, reach = self.middles[target], np.maximum(joint.upper, np.finfo(float).tiny) * (1 + _ROUNDING)
        down, up = (reach * unit[target] + _ROUNDING * abs(middle) for unit in (self.down, self.up))
        return Thresholds(middle - down, middle + up)


def _units(ordered: FloatArray, share: float, missed: float) -> tuple[float, float, float]:
    middle = float(np.quantile(ordered, np.clip(share, _FARTHEST_IN, 1 - _FARTHEST_IN)))
    least = float(np.abs(ordered - middle).mean()) / 4 or 1.0
    down = max(middle - smooth_quantile(ordered, missed * share), least) if share > 0 else np.inf
    up = max(smooth_quantile(ordered, 1 - missed * (1 - share)) - middle, least) if share < 1 else np.inf
    return middle, down, up
