"""What nested pilots say about the learning curve and the tail.

Two things decide the best split: the decay s = -dlog W/dlog n1 of the width at the final training size, and
the slope of the lengths' upper tail.

The widths of two small pilots differ by little more than their noise. How much the pilots *disagree* row by
row is measured far more precisely, and a model that still changes when its rows are doubled is still
learning: s grows with the square of the disagreement, as the excess risk does. Where the disagreement itself
fades from one doubling to the next, as for a linear model, the curve is flattening. Where it is large, and
a quick rival is far better on the same rows, the model has yet to get the hang of the data, and will improve
faster than its pilots show.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import log, log2
from typing import Self

import numpy as np

from ..core._arrays import FloatArray
from ..core._ranks import tail_levels
from ..core._smoothing import smooth_quantile

# Set by minimising the regret in benchmarks/regret.py; its unseen cases and other models confirm them.
_DECAY_PER_SQUARED_DISAGREEMENT = 1.7
_WEIGHT_OF_OBSERVED_DECAY = 0.3
_FADING_PER_DOUBLING = 0.5
_MISSES_WORTH_THE_PRIOR = 2.5
_UNSETTLED = 0.3
_USUAL_HEADROOM = 0.4
_MOST_HEADROOM = 2.0
_DECAY_PER_HEADROOM = 6.0

TYPICAL_DECAY = 0.1
STEEPEST_DECAY = 1.0
_DECAY_RANGE = (1e-4, STEEPEST_DECAY)
_TAIL_SLOPE_RANGE = (0.02, 2.0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Nested pilots, smallest first, all judged on the same rows.

    Attributes:
        sizes: Their training sizes.
        values: What each gave for every judged row.
        lengths: The same as lengths of symmetric intervals.
    """

    sizes: list[int]
    values: list[FloatArray]
    lengths: list[FloatArray]

    @classmethod
    def of(cls, sizes: Sequence[int], results: Sequence[FloatArray | None], signed: bool) -> Self | None:
        """The evidence of the pilots that worked, or None if none did."""
        worked = [(size, v) for size, v in zip(sizes, results, strict=True) if v is not None and len(v)]
        values = [v for _, v in worked]
        lengths = [2 * np.abs(v - np.median(v)) for v in values] if signed else values
        return cls([size for size, _ in worked], values, lengths) if worked else None

    def disagreements(self) -> list[float]:
        """Between each pilot and the next, from 0 to 1."""
        return [
            float(np.abs(a - b).sum() / max((a + b).sum(), np.finfo(float).tiny))
            for a, b in pairwise(self.lengths)
        ]

    def decay(self, level: float, n_train: float) -> float:
        """s at `n_train` rows."""
        if len(self.sizes) < 2:
            return TYPICAL_DECAY
        changes = self.disagreements()
        fading = min(changes[-1] / changes[-2], 1.0) if len(changes) > 1 and changes[-2] > 0 else 1.0
        decay = _DECAY_PER_SQUARED_DISAGREEMENT * changes[-1] ** 2
        widths = np.array([smooth_quantile(np.sort(v), level, 2 / (1 - level)) for v in self.lengths])
        if widths.all():
            observed = -np.polyfit(np.log(self.sizes), np.log(widths), 1)[0]
            decay += _WEIGHT_OF_OBSERVED_DECAY * max(observed, 0) * self._trust(level)
        decay *= fading ** (_FADING_PER_DOUBLING * log2(max(n_train / self.sizes[-1], 1)))
        return float(np.clip(decay, *_DECAY_RANGE))

    def tail_slope(self, level: float) -> float:
        """-dlog Q/dlog α of the lengths at the level, shrunk toward that of an exponential tail."""
        alpha = 1 - level
        inner, outer = max(1 - 2 * alpha, level / 2), 1 - 0.4 * alpha
        slopes = []
        for lengths in map(np.sort, self.lengths[-2:]):
            low, high = (smooth_quantile(lengths, end, 5 / alpha) for end in (inner, outer))
            slopes.append(log(high / low) / log((1 - inner) / (1 - outer)) if low > 0 else np.inf)
        measured, trust = float(np.clip(np.mean(slopes), *_TAIL_SLOPE_RANGE)), self._trust(level)
        return trust * measured + (1 - trust) * typical_tail_slope(level)

    def width(self, level: Fraction, share: Fraction | None) -> float:
        """The largest pilot's length at the level. An open end stops at the prediction."""
        lower_level, upper_level = map(float, tail_levels(level, share))
        values = np.sort(self.values[-1])
        upper = smooth_quantile(values, upper_level) if upper_level < 1 else 0.0
        lower = smooth_quantile(values, 1 - lower_level) if lower_level < 1 else 0.0
        return abs(upper - lower)

    def _trust(self, level: float) -> float:
        misses = len(self.lengths[-1]) * (1 - level)
        return misses / (misses + _MISSES_WORTH_THE_PRIOR)


def decay_to_come(stages: list[Evidence], headroom: Callable[[], float]) -> float:
    """What to add to s for a model that is unsettled and far from what the rows allow."""
    unsettled = (
        max((each for stage in stages for each in stage.disagreements()[-1:]), default=0.0) - _UNSETTLED
    )
    if unsettled <= 0:
        return 0.0
    return _DECAY_PER_HEADROOM * unsettled * float(np.clip(headroom() - _USUAL_HEADROOM, 0, _MOST_HEADROOM))


def typical_tail_slope(level: float) -> float:
    """The slope for exponential lengths; the median of real data sets is very near it."""
    return min(-1 / log(1 - level), _TAIL_SLOPE_RANGE[1])
