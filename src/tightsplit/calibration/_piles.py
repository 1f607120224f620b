"""The chance that a target lies on its floor or its cap.

Whether there is a claim at all often follows other rules than its size does, which one law of scores cannot
show. So that chance gets a logistic correction of its own, which makes it right on average.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from ..columns._kinds import FREQUENT
from ..core._arrays import BoolArray, FloatArray
from ..core._state import saved_as

_NEWTON_STEPS = 25
_PULL = np.array([0.01, 1.0])  # toward no correction


@saved_as("Pile", "shift slope least")
@dataclass(frozen=True)
class Pile:
    """Adds `shift`, and `slope` times themselves, to the log odds of chances that are `least` from 0 and 1."""

    shift: float = 0.0
    slope: float = 0.0
    least: float = 1e-6

    @classmethod
    def of(cls, chances: FloatArray, piled: BoolArray, weights: FloatArray | None) -> Self | None:
        """From calibration rows: their chances of lying on the limit, and whether they do."""
        if min(np.count_nonzero(piled), np.count_nonzero(~piled)) < FREQUENT:
            return None
        odds = cls()._log_odds(chances)
        design, terms = np.column_stack([np.ones(len(odds)), odds]), np.zeros(2)
        counts = np.ones(len(odds)) if weights is None else weights / (weights.mean() or 1)
        for _ in range(_NEWTON_STEPS):
            fitted = expit(odds + design @ terms)
            curvature = (design.T * counts * fitted * (1 - fitted)) @ design + np.diag(_PULL)
            step = np.linalg.solve(curvature, (counts * (piled - fitted)) @ design - _PULL * terms)
            terms += step / max(np.abs(step).max(), 1)
            if np.abs(step).max() < 1e-4:
                break
        return cls(*terms.tolist())

    def corrected(self, chances: FloatArray) -> FloatArray:
        return np.asarray(expit(self.shift + (1 + self.slope) * self._log_odds(chances)))

    def _log_odds(self, chances: FloatArray) -> FloatArray:
        return np.asarray(logit(np.clip(chances, self.least, 1 - self.least)))
