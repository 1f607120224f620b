"""Shapes with the same width for every row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._ranks import interval_ranks, least_calibration_size
from ..core._rows import Rows
from ..core._smoothing import rank_weights
from ..core._state import saved_as
from ._protocol import IntervalShape, TrainingRows

_MOST_TAIL_SHARES = 20
_LEAST_MISSES_TO_CHOOSE_TAILS = 4


@saved_as("Absolute", "candidate_widths reason")
@dataclass
class Absolute(IntervalShape):
    """The prediction plus or minus one half-width: the score is |y - ŷ|."""

    candidate_widths: Mapping[str, float] = field(default_factory=dict, repr=False)
    reason: str = field(default="", repr=False)
    learns = False

    def score(self, X: Rows, prediction: FloatArray, y: FloatArray) -> FloatArray:
        residuals = y - prediction
        return np.abs(residuals, out=residuals)

    def invert(self, X: Rows, prediction: FloatArray, thresholds: Thresholds) -> FloatArray:
        return prediction + np.array([-thresholds.upper, thresholds.upper])


@saved_as("Asymmetric", "lower_tail_share")
@dataclass
class Asymmetric(IntervalShape):
    """The prediction plus two quantiles of the signed residual. It need not contain the prediction.

    Attributes:
        lower_tail_share: The share of the misses that fall below the interval. At 0 there is no lower
            bound and at 1 no upper bound. "auto" takes the shortest on held-out training residuals.
    """

    lower_tail_share: float | Literal["auto"] = 0.5

    @property
    def learns(self) -> bool:  # type: ignore[override]
        return self.lower_tail_share == "auto"

    def learn(self, rows: TrainingRows) -> "Asymmetric":
        if not self.learns:
            return self
        held_out = rows.held_out()
        if held_out is None or len(held_out.y) * (1 - max(rows.levels)) < _LEAST_MISSES_TO_CHOOSE_TAILS:
            return Asymmetric()
        residuals = np.sort(held_out.residuals)
        return Asymmetric(float(min(_tail_shares(rows), key=lambda s: _expected_width(residuals, s, rows))))

    def score(self, X: Rows, prediction: FloatArray, y: FloatArray) -> FloatArray:
        return y - prediction

    def invert(self, X: Rows, prediction: FloatArray, thresholds: Thresholds) -> FloatArray:
        return prediction + np.array(thresholds)


def _tail_shares(rows: TrainingRows) -> list[Fraction]:
    """Shares that divide the allowed misses into whole ranks and keep both ends finite; equal tails first."""
    misses = min(int((rows.n_calibration + 1) * (1 - max(rows.levels))), _MOST_TAIL_SHARES)
    shares = [Fraction(below, misses) for below in range(1, misses)]
    return [
        Fraction(1, 2),
        *(s for s in shares if least_calibration_size(rows.levels, s) <= rows.n_calibration),
    ]


def _expected_width(sorted_residuals: FloatArray, share: Fraction, rows: TrainingRows) -> float:
    size, width = rows.n_calibration, 0.0
    for level in rows.levels:
        lower, upper = interval_ranks(size, level, share)
        if lower < 1 or upper > size:
            return np.inf
        weights = rank_weights(len(sorted_residuals), upper, size) - rank_weights(
            len(sorted_residuals), lower, size
        )
        width += float(weights @ sorted_residuals)
    return width
