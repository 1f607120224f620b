"""Planning a split without fitting."""

from typing import Any

from numpy.typing import ArrayLike

from ..core._levels import Levels
from ..core._rows import Rows
from ..learners._models import UsersModel
from ..planning._plan import SplitPlan
from ..shapes._protocol import ShapeLearner
from ._regressor import ConformalRegressor


def plan_split(
    estimator: UsersModel | None,
    X: Rows,
    y: ArrayLike,
    confidence_level: Levels = 0.9,
    split: Any = "auto",
    random_state: Any = None,
    *,
    interval_shape: str | ShapeLearner | None = None,
    sample_weight: ArrayLike | None = None,
    strata: Any = None,
    groups: Any = None,
    likelihood_ratio: ArrayLike | None = None,
    deployment_X: Rows | None = None,
    **options: Any,
) -> SplitPlan:
    """Plan the split of a table for a regressor, for use here or with another library.

    The arguments are those of `ConformalRegressor` and its `fit`; `options` takes the rest of them, such as
    `coverage_tolerance` and `n_jobs`. With no `interval_shape` the plan is for an interval of constant
    width, as other libraries give. Use the plan's own indices: a new shuffle of the same sizes would
    calibrate on rows that the pilots have read.
    """
    constant = "absolute" if options.get("lower_tail_share") is None else "asymmetric"
    shape = constant if interval_shape is None else interval_shape
    model = ConformalRegressor(estimator, confidence_level, split, shape, random_state, **options)
    return model.plan(
        X,
        y,
        sample_weight,
        strata=strata,
        groups=groups,
        likelihood_ratio=likelihood_ratio,
        deployment_X=deployment_X,
    )
