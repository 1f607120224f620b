"""How far what a shape has learned can be trusted.

Beyond the training rows, and for a new customer, a correction is a guess, and a right model does better
alone. So there the centre returns to the prediction, and each side grows to at least the width that suits all
rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core._arrays import FloatArray
from ..core._ladder import CentreAndScales
from ..core._state import saved_as

_MARGIN = 0.25


@saved_as("Reach", "low high ramp plain_scale keeps_centre")
@dataclass(frozen=True, eq=False)
class Reach:
    """A box around the training rows, in standard deviations.

    Attributes:
        low: Its lower end in each feature, and last in the prediction.
        high: Its upper end.
        plain_scale: The scale at which the shape is as wide as `absolute`, in the target's units.
        ramp: How far outside it the shape has faded completely.
        keeps_centre: Whether the centre stays. Where most targets are equal, it is safer than the prediction.
    """

    low: FloatArray
    high: FloatArray
    plain_scale: float
    ramp: float = 1.0
    keeps_centre: bool = False

    @classmethod
    def around(cls, features: FloatArray, prediction: FloatArray, plain_scale: float) -> Self:
        """The box, rounded outward so that it holds no row's own value."""
        low = np.append(features.min(axis=0), prediction.min()) / _MARGIN
        high = np.append(features.max(axis=0), prediction.max()) / _MARGIN
        return cls((np.floor(low) - 1) * _MARGIN, (np.ceil(high) + 1) * _MARGIN, plain_scale)

    def remoteness(self, features: FloatArray, prediction: FloatArray) -> FloatArray:
        """For each row, from 0 inside the box to 1 far outside it."""
        beyond = np.maximum(self.low[-1] - prediction, prediction - self.high[-1])
        rows, columns = np.nonzero((features < self.low[:-1]) | (features > self.high[:-1]))
        values = features[rows, columns]
        np.maximum.at(beyond, rows, np.maximum(self.low[columns] - values, values - self.high[columns]))
        return np.asarray(np.clip(beyond / self.ramp, 0, 1))

    def faded(
        self, location: CentreAndScales, prediction: FloatArray, remoteness: FloatArray
    ) -> CentreAndScales:
        if not remoteness.any():
            return location
        centre, *scales = location
        below, above = (scale + remoteness * np.maximum(self.plain_scale - scale, 0) for scale in scales)
        return centre if self.keeps_centre else centre + remoteness * (prediction - centre), below, above
