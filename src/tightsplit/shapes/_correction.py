"""Where the target tends to lie, measured from the model's prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls

from ..core import FloatArray, IntArray
from ._kernel import KernelFit, cross_fitted_kernels

_SHARPNESSES = (0.15, 0.6, 2.4)
_LANDMARKS = 200
_REWEIGHTINGS = 3
_NEGLIGIBLE_WEIGHT = 0.05


@dataclass(frozen=True, eq=False)
class Correction:
    """A move from the prediction toward kernel regressions of the target, by the weights that held up.

    Attributes:
        fits: The regressions, each already multiplied by its weight.
        total_weight: The sum of the weights: 0 keeps the prediction, and 1 replaces it.
    """

    fits: list[KernelFit]
    total_weight: float

    @classmethod
    def learn(
        cls, features: FloatArray, prediction: FloatArray, y: FloatArray, units: IntArray
    ) -> tuple[Self, FloatArray]:
        """The correction, and its held-out value for each row."""
        pairs, opinions = zip(
            *cross_fitted_kernels(features, y, units, _SHARPNESSES, _LANDMARKS), strict=True
        )
        moves = np.column_stack(opinions) - prediction[:, None]
        weights = blend_weights(moves, y - prediction)
        fits = [fit.times(float(w)) for pair, w in zip(pairs, weights, strict=True) if w for fit in pair]
        return cls(fits, float(weights.sum())), moves @ weights

    def shift(self, features: FloatArray, prediction: FloatArray) -> FloatArray:
        """How far the centre lies above the prediction."""
        return sum((fit.predict(features) for fit in self.fits), -self.total_weight * prediction)


def blend_weights(moves: FloatArray, residuals: FloatArray) -> FloatArray:
    """Weights of 0 or more on the columns of `moves` that explain the residuals, outliers counting less."""
    trust, weights = np.ones(len(residuals)), np.zeros(moves.shape[1])
    for _ in range(_REWEIGHTINGS):
        weights = nnls(moves * trust[:, None], residuals * trust)[0]
        errors = np.abs(residuals - moves @ weights)
        if not errors.any():
            break
        trust = 1 / np.sqrt(np.maximum(errors, max(np.median(errors), 0.01 * errors.mean())))
    # A negligible weight is not worth its cost at every prediction: the others take it over.
    kept = np.where(weights >= _NEGLIGIBLE_WEIGHT, weights, 0)
    return kept * weights.sum() / kept.sum() if kept.any() else kept
