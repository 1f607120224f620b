"""Conformalized quantile regression from the user's own two quantile models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core._arrays import FloatArray, finite_vector
from ..core._calibration import Thresholds
from ..core._rows import Rows
from ..core._state import saved_as
from ..learners._models import is_frozen
from ._protocol import IntervalShape, TrainingRows


@saved_as("QuantileModels", "lower_model upper_model")
@dataclass
class QuantileModels(IntervalShape):
    """Two predicted quantiles, both moved out (or in) by the threshold. It need not contain the prediction.

    Crossing predictions are sorted. An interval that a negative threshold empties becomes its midpoint.

    Attributes:
        lower_model: A regressor for a low quantile, such as 0.05. Freeze it if it is already fitted.
        upper_model: A regressor for a high quantile, such as 0.95.
    """

    lower_model: Any
    upper_model: Any

    @property
    def name(self) -> str:
        return "quantile_models"

    @property
    def learns(self) -> bool:  # type: ignore[override]
        return not all(
            is_frozen(model) or not hasattr(model, "fit") for model in (self.lower_model, self.upper_model)
        )

    def __sklearn_clone__(self) -> "QuantileModels":
        return replace(self)  # the models themselves are never changed, and frozen ones must stay so

    def learn(self, rows: TrainingRows) -> "QuantileModels":
        return QuantileModels(rows.fit(self.lower_model), rows.fit(self.upper_model))

    def score(self, X: Rows, prediction: FloatArray, y: FloatArray) -> FloatArray:
        low, high = self._quantiles(X)
        return np.maximum(low - y, y - high)

    def invert(
        self, X: Rows, prediction: FloatArray, thresholds: Thresholds
    ) -> tuple[FloatArray, FloatArray]:
        low, high = self._quantiles(X)
        middle = low / 2 + high / 2
        return np.minimum(low - thresholds.upper, middle), np.maximum(high + thresholds.upper, middle)

    def _quantiles(self, X: Rows) -> tuple[FloatArray, FloatArray]:
        first = finite_vector(self.lower_model.predict(X), "The lower model's prediction")
        second = finite_vector(self.upper_model.predict(X), "The upper model's prediction")
        return np.minimum(first, second), np.maximum(first, second)
