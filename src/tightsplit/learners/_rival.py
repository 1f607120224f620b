"""A quick stand-in for the `recentred` shape, so that pilots can plan for it.

Around a model that is too stiff for its data, the model's own learning curve is flat, while the correction
keeps gaining from more rows. The split should follow the correction.
"""

import numpy as np

from ..columns._features import LARGEST_TO_SQUARE, Features
from ..core._arrays import FloatArray, IntArray
from ..core._rows import Rows
from ._blend import blend_weights
from ._kernel import quick_kernel

_LEAST_UNITS = 8


def rival_residuals(
    X: Rows,
    y: FloatArray,
    units: IntArray,
    X_test: Rows,
    y_test: FloatArray,
    residuals: FloatArray,
    columns: list[int] | None,
) -> FloatArray:
    """A pilot's test residuals after a correction learned from its training rows X, y and `columns`."""
    if units[-1] + 1 < _LEAST_UNITS or not 0 < np.ptp(y) < LARGEST_TO_SQUARE:
        return residuals
    features = Features.learn(X, y[:, None], columns)
    if not features.n_columns:
        return residuals
    fit = quick_kernel(features.matrix(X), (y - y.mean()) / y.std(), units)
    move = (y.mean() + y.std() * fit.predict(features.matrix(X_test)) - (y_test - residuals))[:, None]
    return np.asarray(residuals - move @ blend_weights(move, residuals))
