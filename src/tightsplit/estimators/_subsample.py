"""The paper's subsampling procedure on a model and its rows, and the exponent of a model's family."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from ..core import FloatArray, Level, Levels, as_levels, as_tail_share, finite_vector
from ..planning import Split, SubsampleEstimate, SubsamplePlanner
from ..theory import NotApplicableError, kernel_decay, network_decay, split_exponent
from ._dataset import Dataset, target_column
from ._default import default_model
from ._pilots import RegressionPilots
from ._training import draw_seed, fit_copy
from ._trials import Trials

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
    if isinstance(model, TransformedTargetRegressor):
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


def subsample_split(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    confidence_level: Levels = 0.9,
    *,
    lower_tail_share: Level | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    **settings: Any,
) -> SubsampleEstimate:
    """The training share by the paper's subsampling procedure, which reads all the rows that it is given.

    The share depends on those rows, so calibrating on some of them is outside the exact guarantee.
    `ConformalRegressor(split="subsample")` runs the same procedure on training rows alone.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> found = subsample_split(Ridge(0.1), *load_diabetes(return_X_y=True), random_state=0)
        >>> found.subsample_size, found.exponent, found.lengths.shape
        (88, 1.0, (5, 6))

    Args:
        estimator: Any scikit-learn regressor; None is the default model.
        X: Anything that the model accepts.
        y: One finite number a row.
        confidence_level: The level; with a list, lengths are averaged over the levels.
        lower_tail_share: For the asymmetric interval, the share of the misses that fall below it.
        random_state: Seeds the subsets, and any part of `estimator` that has no seed.
        n_jobs: How many models are fitted at once, as in joblib.
        **settings: `exponent`, `n_subsets`, `subsample_size`, `grid` and `refinements`, as in
            `SubsamplePlanner`.

    Raises:
        NotApplicableError: If the subsets are too small for the level (Remark 3.9), or for the model.
    """
    data = Dataset.checked(X, finite_vector(target_column(y), "The target"))
    model = default_model(data.X) if estimator is None else estimator
    planner = with_exponent(SubsamplePlanner(**settings), model, data.X)
    seed, tail_share = draw_seed(random_state), as_tail_share(lower_tail_share)
    order = np.random.default_rng(seed).permutation(len(data))
    trials = Trials(data, partial(fit_copy, model, seed=seed), n_jobs)
    pilots = RegressionPilots(trials, signed=tail_share is not None, may_correct=False)

    def run_pilots(splits: Sequence[Split]) -> list[FloatArray | None]:
        return pilots([(order[train], order[test]) for train, test in splits])

    try:
        return planner.estimate(run_pilots, len(data), len(data), as_levels(confidence_level), tail_share)
    except NotApplicableError as error:
        if failures := [pilot.error for pilot in trials.pilots.values() if pilot.error]:
            raise NotApplicableError(f"{error} It failed with {failures[-1]}") from None
        raise
