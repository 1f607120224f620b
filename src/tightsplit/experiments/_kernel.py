"""Nadaraya-Watson regression with a smooth kernel of compact support."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core._arrays import FloatArray
from ..core._state import saved_as
from ..theory import kernel_decay

# Weights held at once. A block this small stays in the processor's cache through its three passes.
_BLOCK = 2**16


@saved_as(
    "NadarayaWatsonRegressor",
    "bandwidth_factor",
    fitted="X_ y_ bandwidth_ n_features_in_ feature_names_in_",
    optional="feature_names_in_",
)
class NadarayaWatsonRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A weighted mean of nearby targets, with the biweight kernel (1 - ‖u‖²)² on the unit ball.

    The bandwidth shrinks at the paper's rate, n^(-1/(4 + d)). Where no training row is in reach, the
    prediction is the nearest row's target, which is the limit on approaching that edge from inside.
    Memory does not grow with the product of training and new rows.

    Examples:
        >>> model = NadarayaWatsonRegressor().fit([[0.0], [1.0], [2.0]], [0.0, 3.0, 6.0])
        >>> model.predict([[1.0], [100.0]]).round(9)
        array([3., 6.])

    Args:
        bandwidth_factor: Multiplies the bandwidth. At 1, a feature's bandwidth is √12 times its standard
            deviation times n^(-1/(4 + d)), so n^(-1/(4 + d)) itself for a feature uniform on [0, 1].

    Attributes:
        bandwidth_: The kernel's reach along each feature.
    """

    def __init__(self, bandwidth_factor: float = 1.0) -> None:
        self.bandwidth_factor = bandwidth_factor

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Store the rows and set the bandwidth.

        Args:
            X: Shape (rows, features).
            y: Shape (rows,) or (rows, targets).

        Returns:
            This estimator.
        """
        factor: Any = self.bandwidth_factor
        if not isinstance(factor, Real) or not 0 < self.bandwidth_factor < np.inf:
            raise ValueError(f"bandwidth_factor must be a positive number; got {factor!r}.")
        self.X_, targets = validate_data(
            self, X, y, dtype=np.float64, copy=True, multi_output=True, y_numeric=True
        )
        self.y_ = np.array(targets, dtype=np.float64)
        self.bandwidth_ = self.bandwidth_factor * bandwidth(self.X_)
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """The kernel-weighted mean of the training targets around each row.

        Args:
            X: Shape (rows, features).

        Returns:
            Shape (rows,), or (rows, targets) if `y` had columns.
        """
        check_is_fitted(self)
        X_new = validate_data(self, X, dtype=np.float64, reset=False)
        means = kernel_means(self.X_, self.y_.reshape(len(self.y_), -1), X_new, self.bandwidth_)
        return means.reshape(len(X_new), *self.y_.shape[1:])

    def error_decay(self, n_features: int) -> float:
        """How fast the mean squared error falls. `split="subsample"` reads it.

        Args:
            n_features: The number of features.

        Returns:
            The β with which it falls as n^-β.
        """
        return kernel_decay(n_features)


def bandwidth(X: FloatArray) -> FloatArray:
    """Each feature's bandwidth. A constant feature says nothing, so its bandwidth is infinite."""
    varies = np.ptp(X, axis=0) > 0
    rate = len(X) ** (-1 / (4 + np.count_nonzero(varies)))
    return np.where(varies, np.sqrt(12) * X.std(axis=0) * rate, np.inf)


def kernel_means(X: FloatArray, targets: FloatArray, X_new: FloatArray, reach: FloatArray) -> FloatArray:
    """The smoothed value of each column of `targets` at each new row."""
    centre = X.mean(axis=0)
    old, new = (X - centre) / reach, (X_new - centre) / reach
    # 1 - ‖a - b‖² = (2a, 1 - ‖a‖², 1)·(b, 1, -‖b‖²), so one matrix product gives a block's closeness.
    left = np.column_stack([2 * new, 1 - (new**2).sum(axis=1), np.ones(len(new))])
    right = np.vstack([old.T, np.ones(len(old)), -(old**2).sum(axis=1)])
    summands = np.column_stack([targets, np.ones(len(old))])
    sums = np.empty((len(new), summands.shape[1]))
    step = max(1, _BLOCK // len(old))
    zeros = np.zeros(len(old))  # numpy's maximum is several times slower against a scalar
    for start in range(0, len(new), step):
        rows = slice(start, start + step)
        weights = left[rows] @ right
        np.square(np.maximum(weights, zeros, out=weights), out=weights)
        block = np.matmul(weights, summands, out=sums[rows])
        alone = block[:, -1] == 0
        if alone.any():
            block[alone] = summands[(left[rows][alone] @ right).argmax(axis=1)]
    return np.asarray(sums[:, :-1] / sums[:, -1:])
