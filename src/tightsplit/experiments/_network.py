"""The paper's ReLU networks, on scikit-learn's `MLPRegressor`."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from ..core._arrays import FloatArray
from ..core._state import saved_as


@saved_as(
    "ReLUNetworkRegressor",
    "hidden_layers width epochs learning_rate random_state",
    fitted="scaler_ target_mean_ target_scale_ network_ n_features_in_ feature_names_in_",
    optional="feature_names_in_",
)
class ReLUNetworkRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A fully connected ReLU network, trained for the paper's 100 epochs.

    The paper fixes the depth and the epochs alone. The rest is ours: standardised features and target,
    and full-batch Adam, so that the number of steps does not jump with the number of rows.

    Args:
        hidden_layers: The paper has one up to 300 rows in all, and two from 500.
        width: Units in each hidden layer.
        epochs: Passes over the training rows, 3 or more.
        learning_rate: Adam's step size.
        random_state: Seeds the initial weights.

    Attributes:
        network_: The fitted `MLPRegressor`, which works in standard units.
    """

    def __init__(
        self,
        hidden_layers: int = 2,
        width: int = 32,
        epochs: int = 100,
        learning_rate: float = 0.02,
        random_state: Any = None,
    ) -> None:
        self.hidden_layers = hidden_layers
        self.width = width
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Standardise the rows and train the network on them.

        Args:
            X: Shape (rows, features).
            y: Shape (rows,).

        Returns:
            This estimator.
        """
        for name, least in (("hidden_layers", 1), ("epochs", 3)):
            if not isinstance(count := getattr(self, name), Integral) or count < least:
                raise ValueError(f"{name} must be a whole number, {least} or more; got {count!r}.")
        features, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        self.scaler_ = StandardScaler().fit(features)
        self.target_mean_, self.target_scale_ = float(target.mean()), float(target.std()) or 1.0
        standard_target = ((target - self.target_mean_) / self.target_scale_).astype(np.float32)
        network = MLPRegressor(
            hidden_layer_sizes=(self.width,) * self.hidden_layers,
            batch_size=len(target),
            shuffle=False,
            learning_rate_init=self.learning_rate,
            random_state=self.random_state,
        )
        self.network_ = trained_for(self.epochs, network, self._standardise(features), standard_target)
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """The network's prediction, in the target's units.

        Args:
            X: Shape (rows, features).

        Returns:
            Shape (rows,).
        """
        check_is_fitted(self)
        standard = self.network_.predict(self._standardise(validate_data(self, X, reset=False)))
        return self.target_mean_ + self.target_scale_ * np.asarray(standard, dtype=np.float64)

    def _standardise(self, features: FloatArray) -> NDArray[np.float32]:
        return np.asarray((features - self.scaler_.mean_) / self.scaler_.scale_, dtype=np.float32)


def trained_for(epochs: int, network: MLPRegressor, X: NDArray[Any], y: NDArray[Any]) -> MLPRegressor:
    """The network after exactly so many passes over the rows."""
    # Running into max_iter would warn. Under this tolerance no epoch after the first counts as progress, so
    # training stops quietly after exactly n_iter_no_change + 2 of them.
    network.set_params(tol=1e30, n_iter_no_change=epochs - 2, max_iter=epochs + 1).fit(X, y)
    # MLPRegressor swallows Ctrl-C and returns a half-trained network, which must not pass for a result.
    if network.n_iter_ < epochs:
        raise KeyboardInterrupt
    return network
