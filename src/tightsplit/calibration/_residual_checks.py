"""Two things that the calibration residuals give away: a model that has seen them, and blocks of ties."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core._arrays import FloatArray
from ..core._messages import warn

_SAMPLE = 1000


class TrainingRowsWarning(UserWarning):
    """A frozen model fits the calibration rows so well that it has probably been trained on them."""


def warn_if_memorised(prediction: FloatArray, y: FloatArray) -> None:
    """Warn if nearly all targets are hit exactly. Those at the median are left out: anyone can guess it."""
    step = max(len(y) // _SAMPLE, 1)
    prediction, y = prediction[::step], y[::step]
    distance = np.abs(y - np.sort(y)[len(y) // 2])
    unusual = distance > 0
    if unusual.any() and np.mean(np.abs(y - prediction)[unusual] <= 1e-4 * distance[unusual]) >= 0.9:
        warn(
            "The frozen model's residuals are nearly all zero, so these look like its training rows. "
            "Intervals calibrated on them will be too short: calibrate on rows that it has never seen.",
            TrainingRowsWarning,
        )


def rounding_slack(prediction: NDArray[Any], sorted_scores: FloatArray) -> float:
    """How far to move bounds outward so that a block of tied targets stays inside.

    A model's last digits change with the size and layout of its batch. That is harmless unless many rows
    share the threshold's score, and would all drop out together.
    """
    sample = sorted_scores[:: max(len(sorted_scores) // _SAMPLE, 1)]
    if np.count_nonzero(sample[1:] == sample[:-1]) <= len(sample) / 20:
        return 0.0
    return float(np.abs(prediction).max()) * (2.0**-20 if prediction.dtype == np.float32 else 2.0**-46)
