"""The chance that a target lies on its floor or its cap.

Whether there is a claim at all often follows other rules than its size does, which one law of scores cannot
show. So that chance gets a logistic correction of its own, which makes it right on average.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from ..core._arrays import BoolArray, FloatArray
from ..core._state import saved_as

_LEAST_ROWS = 20
_NEGLIGIBLE_SHARE = 0.01
_NEWTON_STEPS = 25
_PULL = np.array([0.01, 1.0, 2.0])  # toward no correction


@saved_as("Pile", "middle spread terms least farthest")
@dataclass(frozen=True)
class Pile:
    """A correction to the log odds.

    Attributes:
        middle: The mean of the rows' centres.
        spread: Their mean distance from it.
        terms: The factors on 1, on the log odds themselves, and on the centre in those units.
        least: Chances are kept this far from 0 and 1.
        farthest: And centres within so many units.
    """

    middle: float
    spread: float
    terms: tuple[float, ...] = (0.0, 0.0, 0.0)
    least: float = 1e-6
    farthest: float = 3.0

    @classmethod
    def of(
        cls, chances: FloatArray, centres: FloatArray, piled: BoolArray, weights: FloatArray | None
    ) -> Self | None:
        """From calibration rows: their chances of lying on the limit, and whether they do."""
        # Even the least chance is half a row's, which stands for the new row itself.
        if len(piled) < _LEAST_ROWS or max(chances.mean() - chances.min(), piled.mean()) < _NEGLIGIBLE_SHARE:
            return None
        plain = cls(float(centres.mean()), float(np.abs(centres - centres.mean()).mean()) or 1.0)
        design, terms = np.array(plain._inputs(chances, centres)), np.zeros(len(_PULL))
        counts = np.ones(len(piled)) if weights is None else weights / (weights.mean() or 1)
        for _ in range(_NEWTON_STEPS):
            fitted = expit(design[1] + terms @ design)
            curvature = (design * counts * fitted * (1 - fitted)) @ design.T + np.diag(_PULL)
            step = np.linalg.solve(curvature, design @ (counts * (piled - fitted)) - _PULL * terms)
            terms += step / max(np.abs(step).max(), 1)
            if np.abs(step).max() < 1e-4:
                break
        return replace(plain, terms=tuple(terms.tolist()))

    def corrected(self, chances: FloatArray, centres: FloatArray) -> FloatArray:
        inputs = self._inputs(chances, centres)
        return np.asarray(
            expit(inputs[1] + sum(term * each for term, each in zip(self.terms, inputs, strict=True)))
        )

    def _inputs(self, chances: FloatArray, centres: FloatArray) -> list[FloatArray]:
        odds = logit(np.clip(chances, self.least, 1 - self.least))
        return [
            np.ones(len(odds)),
            odds,
            np.clip((centres - self.middle) / self.spread, -self.farthest, self.farthest),
        ]
