"""Where the target tends to lie, measured from the model's prediction."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from ..core._arrays import FloatArray
from ..core._state import saved_as
from ._kernel import KernelFit, cross_fitted_kernels
from ._protocol import ErrorRows

_SHARPNESSES = (0.15, 0.6, 2.4)
_LANDMARKS = 200
_REWEIGHTINGS = 3
_NEGLIGIBLE_WEIGHT = 0.05


@saved_as("Correction", "fits total_weight")
@dataclass(frozen=True, eq=False)
class Correction:
    """A move from the prediction toward kernel regressions of the target, by the weights that held up.

    Attributes:
        fits: The regressions, each already multiplied by its weight.
        total_weight: The sum of the weights: 0 keeps the prediction, and 1 replaces it.
    """

    fits: list[KernelFit]
    total_weight: float

    def shift(self, features: FloatArray, prediction: FloatArray) -> FloatArray:
        """How far the centre lies above the prediction."""
        return sum((fit.predict(features) for fit in self.fits), -self.total_weight * prediction)


@saved_as("KernelCentre")
@dataclass(frozen=True)
class KernelCentre:
    """Moves the centre toward kernel ridge regressions of the target, as far as holds up out of fold."""

    def learn(self, rows: ErrorRows) -> tuple[Correction, FloatArray]:
        """The correction, and its held-out value for each row."""
        kernels = cross_fitted_kernels(rows.features, rows.y, rows.units, _SHARPNESSES, _LANDMARKS)
        pairs, opinions = zip(*kernels, strict=True)
        moves = np.column_stack(opinions) - rows.prediction[:, None]
        weights = blend_weights(moves, rows.y - rows.prediction)
        fits = [fit.times(float(w)) for pair, w in zip(pairs, weights, strict=True) if w for fit in pair]
        return Correction(fits, float(weights.sum())), moves @ weights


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
