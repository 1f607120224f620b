"""Predictive distributions: quantiles and the CDF from the signed calibration scores."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Calibration, widen
from ..core._labels import Labels
from ..core._state import public_state, saved_as
from ..shapes._protocol import CentreAndScales


def signed_scores(location: CentreAndScales, y: FloatArray) -> FloatArray:
    """The distance from the centre, in units of the scale on that side. It rises with y."""
    centre, below, above = location
    distance = y - centre
    if isinstance(below, float) and below == above == 1:
        return distance
    return np.asarray(distance / np.where(distance < 0, below, above))


@saved_as("ScoreDistribution", "scores strata weights")
@dataclass(frozen=True, eq=False)
class ScoreDistribution:
    """The signed calibration scores. They are sorted on first use, since most models never need them."""

    scores: FloatArray
    strata: Labels | None
    weights: FloatArray | None

    def quantiles(
        self, location: CentreAndScales, levels: tuple[Fraction, ...], **conditions: Any
    ) -> FloatArray:
        """Quantiles (levels, rows), each rounded away from the median to a valid one-sided bound."""
        centre, below, above = location
        half = Fraction(1, 2)
        high = [level for level in levels if level >= half]
        low = [1 - level for level in levels if level < half]
        uppers = iter(self._upward.thresholds(high, **conditions).upper if high else ())
        lowers = iter(self._downward.thresholds(low, **conditions).lower if low else ())
        scores = np.array([next(uppers if level >= half else lowers) for level in levels])
        return np.asarray(centre + scores * np.where(scores < 0, below, above))

    def cdf(self, location: CentreAndScales, y: FloatArray, **conditions: Any) -> FloatArray:
        """P(Y ≤ y) for y of shape (rows,) or (values, rows)."""
        return self._upward.cdf(widen(signed_scores(location, y)), **conditions)

    def __getstate__(self) -> dict[str, Any]:
        return public_state(self)

    @cached_property
    def _upward(self) -> Calibration:
        return Calibration.from_scores(
            self.scores, lower_tail_share=0, strata=self.strata, weights=self.weights
        )

    @cached_property
    def _downward(self) -> Calibration:
        return replace(self._upward, tail_share="1")
