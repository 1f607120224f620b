"""The paper's exponent for the family of a model."""

from dataclasses import replace
from typing import Any

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from ..planning._subsample import SubsamplePlanner
from ..theory import kernel_decay, network_decay, split_exponent

# Families go by scikit-learn's package names, which spares importing each of them.
_PARAMETRIC = {"linear_model", "cross_decomposition", "discriminant_analysis", "dummy", "naive_bayes"}
_LOCAL = {"neighbors", "kernel_ridge", "gaussian_process", "svm"}


def family_exponent(estimator: Any, n_features: int) -> float:
    """The paper's bias-optimal b, in n_train ∝ n_calibration^b, for a model with d features.

    It is 1 for linear models, 1 + d/4 for kernel and neighbour methods, and 1 + d/2 for networks
    (smoothness 1, order d, as in the paper's experiments). The paper has no rate for trees or other
    models; they get that of networks. A model can state its own rate in a method `error_decay(n_features)`.

    Examples:
        >>> from sklearn.neighbors import KNeighborsRegressor
        >>> family_exponent(KNeighborsRegressor(), n_features=5)
        2.25
    """
    model = _innermost(estimator)
    if hasattr(model, "error_decay"):
        return split_exponent(model.error_decay(n_features))
    modules = [kind.__module__.split(".") for kind in type(model).__mro__]
    packages = {parts[1] for parts in modules if parts[0] == "sklearn" and len(parts) > 1}
    if packages & _PARAMETRIC or ("svm" in packages and getattr(model, "kernel", "linear") == "linear"):
        return split_exponent(1.0)
    return split_exponent(kernel_decay(n_features) if packages & _LOCAL else network_decay([(1, n_features)]))


def _innermost(model: Any) -> Any:
    if isinstance(model, Pipeline):
        return _innermost(model.steps[-1][1])
    if isinstance(model, sklearn.compose.TransformedTargetRegressor):
        from sklearn.linear_model import LinearRegression

        return LinearRegression() if model.regressor is None else _innermost(model.regressor)
    if hasattr(model, "param_grid") or hasattr(model, "param_distributions"):
        return _innermost(model.estimator)
    return model


def with_exponent(planner: SubsamplePlanner, estimator: Any, X: Any) -> SubsamplePlanner:
    """The planner, with the model family's exponent if it has none. Only the width of X is read."""
    if planner.exponent is not None:
        return planner
    shape = X.shape if hasattr(X, "shape") else (len(X), np.size(X[0]))
    return replace(planner, exponent=family_exponent(estimator, max(int(np.prod(shape[1:])), 1)))
