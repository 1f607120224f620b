"""Planning a split without fitting."""

from typing import Any, Literal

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
    n_jobs: int | None = None,
    lower_tail_share: float | Literal["auto"] | None = None,
    target_bounds: tuple[float | None, float | None] | None = None,
    min_calibration_size: int | None = None,
    coverage_tolerance: float | None = None,
    correct_prediction: bool | Literal["auto"] = "auto",
    certainty: float | None = None,
) -> SplitPlan:
    """Plan the split of a table for a regressor, for use here or with another library.

    Use the plan's own indices: a new shuffle of the same sizes would calibrate on rows that the pilots have
    read.

    Args:
        estimator: The regressor, which is left unfitted. None is the default model.
        X: Anything that the model accepts, usually of shape (rows, features).
        y: Finite targets, of shape (rows,).
        confidence_level: The level, or a list of levels, to plan for.
        split: "auto", "subsample", "chronological", a training share, or a planner.
        random_state: Seeds the shuffle, and any part of `estimator` that has no seed.
        interval_shape: With None the plan is for an interval of constant width, as other libraries give.
        sample_weight: As in `ConformalRegressor.fit`.
        strata: Likewise.
        groups: Likewise.
        likelihood_ratio: Likewise.
        deployment_X: Likewise.
        n_jobs: As in `ConformalRegressor`.
        lower_tail_share: Likewise.
        target_bounds: Likewise.
        min_calibration_size: Likewise.
        coverage_tolerance: Likewise.
        correct_prediction: Likewise.
        certainty: Likewise.

    Returns:
        The plan, with the rows' positions in `train_indices` and `calibration_indices`.
    """
    constant = "absolute" if lower_tail_share is None else "asymmetric"
    shape = constant if interval_shape is None else interval_shape
    model = ConformalRegressor(
        estimator,
        confidence_level,
        split,
        shape,
        random_state,
        n_jobs,
        lower_tail_share=lower_tail_share,
        target_bounds=target_bounds,
        min_calibration_size=min_calibration_size,
        coverage_tolerance=coverage_tolerance,
        correct_prediction=correct_prediction,
        certainty=certainty,
    )
    return model.plan(
        X,
        y,
        sample_weight,
        strata=strata,
        groups=groups,
        likelihood_ratio=likelihood_ratio,
        deployment_X=deployment_X,
    )
