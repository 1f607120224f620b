"""Shapes with the same width for every row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from ..core._arrays import FloatArray
from ..core._calibration import Thresholds
from ..core._ladder import Ladder
from ..core._rows import Rows
from ..core._state import saved_as
from ._judging import Judge
from ._protocol import IntervalShape, TrainingRows
from ._rule import Rule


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
        if (held_out := rows.held_out()) is None:
            return Asymmetric()
        judge = Judge.of(held_out, rows, Rule(lower_tail_share=0.5))
        return Asymmetric(judge.shortest_share(Ladder.of((held_out.prediction, 1.0, 1.0))))

    def score(self, X: Rows, prediction: FloatArray, y: FloatArray) -> FloatArray:
        return y - prediction

    def invert(self, X: Rows, prediction: FloatArray, thresholds: Thresholds) -> FloatArray:
        return prediction + np.array(thresholds)
