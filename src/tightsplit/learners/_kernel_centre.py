"""A second opinion on the target from kernel ridge regressions, which excel where it is smooth."""

from dataclasses import dataclass

import numpy as np

from ..core._arrays import FloatArray
from ..core._progress import report
from ..core._state import saved_as
from ._blend import blend_weights
from ._kernel import KernelFit, cross_fitted_kernels
from ._protocol import ErrorRows

_SHARPNESSES = (0.15, 0.6, 2.4)
_LANDMARKS = 200
_MOST_ROWS = 6_000
_LEAST_UNITS = 12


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
    """Moves the centre toward kernel ridge regressions of the target. It abstains if rows have weights."""

    def learn(self, rows: ErrorRows) -> tuple[Correction, FloatArray]:
        """The correction, and its held-out value for each row."""
        if rows.weights is not None:
            return Correction([], 0.0), np.zeros(len(rows.y))
        report("fitting kernels")
        own = rows.units <= max(rows.units[:_MOST_ROWS][-1], _LEAST_UNITS)
        y, prediction = rows.y[own], rows.prediction[own]
        kernels = cross_fitted_kernels(rows.features[own], y, rows.units[own], _SHARPNESSES, _LANDMARKS)
        pairs, opinions = zip(*kernels, strict=True)
        moves = np.column_stack(opinions) - prediction[:, None]
        weights = blend_weights(moves, y - prediction)
        fits = [fit.times(float(w)) for pair, w in zip(pairs, weights, strict=True) if w for fit in pair]
        correction = Correction(fits, float(weights.sum()))
        return correction, np.append(
            moves @ weights, correction.shift(rows.features[~own], rows.prediction[~own])
        )
