"""Split-conformal prediction intervals around any regressor."""

from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from ..core import (
    FloatArray,
    Labels,
    Levels,
    Thresholds,
    as_levels,
    as_tail_share,
    count_rows,
    finite_vector,
    is_single_level,
    require_length,
)
from ..planning import RowOrder, SplitPlan
from ..shapes import Absolute, Auto, Frame, HeldOut, IntervalShape, ShapeLearner, TrainingRows, resolve_shape
from ._base import SplitConformal, row_weights
from ._bounds import check_within, clip_to
from ._columns_read import columns_read
from ._dataset import Dataset, target_column
from ._default import default_model
from ._distribution import ScoreDistribution, signed_scores
from ._held_out import frozen_predictions, held_out_predictions
from ._parallel import inner_loops_stay_here
from ._pilots import RegressionPilots
from ._residual_checks import rounding_slack, warn_if_memorised
from ._splitting import make_plan
from ._training import draw_seed, fit_copy, is_frozen, predict_numbers
from ._trials import Trials

_LEAST_ROWS_TO_SHARE = 120


class ConformalRegressor(RegressorMixin, SplitConformal):  # type: ignore[misc]
    """Prediction intervals around any regressor, with the split and the shape chosen from the data.

    If new rows are exchangeable with the rows given to `fit`, an interval holds the target with
    probability at least `confidence_level`. Put all preprocessing and tuning inside `estimator`.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> ConformalRegressor(Ridge(0.1), random_state=0).fit(X, y).predict_interval(X[:3]).shape
        (3, 2)

    Args:
        estimator: Any scikit-learn regressor or Pipeline; a `FrozenEstimator` if it is already fitted.
            None is gradient boosting with preprocessing for mixed tables.
        confidence_level: The level, or a list of levels, to plan for and to predict at by default.
        split: "auto", "subsample" (the paper's procedure), "chronological", a training share, or a planner.
        interval_shape: "auto", "absolute", "asymmetric", "scaled", "quantile", "recentred", or a shape.
        lower_tail_share: For the asymmetric shape, which it implies: the share of the misses that fall
            below the interval (0.5 if None; 0 or 1 is one-sided), or "auto".
        target_bounds: Known (least, greatest) values of the target; either may be None.
        min_calibration_size: Calibrate on at least this many rows (groups, if there are groups).
        coverage_tolerance: Calibrate on enough rows that this one model's coverage is within this
            distance of the level, 9 times in 10.
        random_state: Seeds the shuffle, the shape, and any part of `estimator` that has no seed.
        n_jobs: How many pilots and folds are fitted at once, as in joblib. Results do not depend on it.

    Attributes:
        plan_ (SplitPlan): The split, and the reasons for it.
        estimator_: The model, fitted on the training rows.
        interval_shape_ (str): The name of the shape in use.
        shape_ (IntervalShape): That shape. Its `candidate_widths` holds the estimates behind the choice.
        calibration_ (Calibration): The calibration scores.
    """

    def __init__(
        self,
        estimator: Any = None,
        confidence_level: Levels = 0.9,
        split: Any = "auto",
        interval_shape: str | ShapeLearner = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        lower_tail_share: float | Literal["auto"] | None = None,
        target_bounds: tuple[float | None, float | None] | None = None,
        min_calibration_size: int | None = None,
        coverage_tolerance: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.split = split
        self.interval_shape = interval_shape
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.lower_tail_share = lower_tail_share
        self.target_bounds = target_bounds
        self.min_calibration_size = min_calibration_size
        self.coverage_tolerance = coverage_tolerance

    @inner_loops_stay_here()
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        strata: Any = None,
        groups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        deployment_X: Any = None,
    ) -> Self:
        """Plan the split, train the model, learn the shape, and calibrate.

        Args:
            X: Anything that the model accepts. It reaches the model untouched.
            y: One finite number a row.
            sample_weight: Trains the model, and has no part in calibration.
            strata: A label a row, for coverage within each stratum.
            groups: A label a row, where rows of a group depend on each other. Coverage is then for a row
                of a new group.
            likelihood_ratio: For covariate shift: how much likelier each row's features are among the new
                rows than among these.
            deployment_X: Unlabelled new rows from which to estimate that ratio instead.
        """
        data = self._dataset(
            X, y, sample_weight=sample_weight, strata=strata, groups=groups, likelihood_ratio=likelihood_ratio
        )
        estimator, learner, seed = self._resolve(data)
        plan, order, trials = self._plan(estimator, learner, data, deployment_X, seed)
        with self._all_or_nothing():
            training, rows = self._train(estimator, data, plan, deployment_X, seed)

            @cache
            def held_out() -> HeldOut | None:
                if is_frozen(estimator):
                    return frozen_predictions(estimator, data, plan.train_indices) if plan.n_train else None
                return held_out_predictions(trials, order, plan.unit_counts[0])

            levels = as_levels(self.confidence_level)
            fit = partial(_fit_for_shape, training, seed)
            columns = partial(columns_read, self.estimator_, training.X)
            size = plan.deciding_size(float(max(levels)))
            self.shape_: IntervalShape = learner.learn(
                TrainingRows(training.X, training.y, levels, size, seed, held_out, columns, fit)
            )
            self.interval_shape_, self.target_bounds_ = self.shape_.name, self.target_bounds
            self.plan_ = replace(plan, lower_tail_share=self.shape_.lower_tail_share)  # type: ignore[arg-type]
            self._calibrate(rows)
        return self

    @inner_loops_stay_here()
    def plan(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        deployment_X: Any = None,
        **labels: Any,
    ) -> SplitPlan:
        """The plan that `fit` would follow with the same arguments and seed, without fitting."""
        data = self._dataset(X, y, sample_weight=sample_weight, **labels)
        estimator, learner, seed = self._resolve(data)
        return self._plan(estimator, learner, data, deployment_X, seed)[0]

    def predict(self, X: Any) -> Any:
        """The model's own predictions."""
        self._require_fitted()
        return self.estimator_.predict(X)

    def predict_interval(
        self,
        X: Any,
        confidence_level: Levels | None = None,
        *,
        strata: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> FloatArray:
        """Lower and upper bounds: shape (rows, 2), or (rows, 2, levels) for a list of levels.

        Args:
            X: The new rows.
            confidence_level: Any level or levels, with no refit. One that needs more calibration rows than
                there are gets infinite bounds and a warning.
            strata: Needed if `fit` had them.
            likelihood_ratio: Needed if `fit` had it.
            prediction: What `predict(X)` gave, if you have it, so that a slow model is not asked twice.
        """
        level = self.confidence_level if confidence_level is None else confidence_level
        thresholds = self.thresholds(X, level, strata=strata, likelihood_ratio=likelihood_ratio)
        bounds = self.bounds_at(X, thresholds, prediction)
        return bounds[:, :, 0] if is_single_level(level) else bounds

    def predict_quantiles(self, X: Any, quantiles: Levels, **new_rows: Any) -> FloatArray:
        """Quantiles of the target: shape (rows,), or (rows, quantiles) for a list. They never cross.

        On average over rows, a target is at or below its q-quantile with probability at least q when
        q ≥ 1/2, and below it with probability at most q otherwise: each is a valid one-sided bound.
        `new_rows` takes the keywords of `predict_interval`.
        """
        frame, conditions = self._distribution_inputs(X, **new_rows)
        values = self.distribution_.quantiles(frame, as_levels(quantiles, "quantiles"), **conditions)
        values = clip_to(self.target_bounds_, values).T
        return values[:, 0] if is_single_level(quantiles) else values

    def predict_cdf(self, X: Any, y: ArrayLike, **new_rows: Any) -> FloatArray:
        """P(Y ≤ y) for each row. It is calibrated on average over rows, not for each row.

        `y` is one number, one a row, or a table of shape (1, values) or (rows, values). `new_rows` takes the
        keywords of `predict_interval`.
        """
        frame, conditions = self._distribution_inputs(X, **new_rows)
        values, n_rows = np.asarray(y, dtype=np.float64).T, len(frame[0])
        if values.ndim > 2 or values.shape[-1:] not in ((), (1,), (n_rows,)) or np.isnan(values).any():
            raise ValueError("y must be one number, one a row, or a table of 1 or as many rows, with no NaN.")
        values = np.broadcast_to(values, (*values.shape[:-1], n_rows))
        chance = self.distribution_.cdf(frame, values, **conditions)
        least, greatest = clip_to(self.target_bounds_, np.array([-np.inf, np.inf]))
        return np.select([values >= greatest, (values < least) | np.isneginf(values)], [1.0, 0.0], chance).T

    def conformity_scores(self, X: Any, y: ArrayLike) -> FloatArray:
        """The scores of labelled rows under the fitted model and shape."""
        self._require_fitted()
        prediction, target = predict_numbers(self.estimator_, X), finite_vector(y, "The target")
        require_length(target, len(prediction), "targets")
        return self.shape_.score(X, prediction, target)

    def bounds_at(self, X: Any, thresholds: Thresholds, prediction: ArrayLike | None = None) -> FloatArray:
        """The intervals (rows, 2, levels) that these thresholds give."""
        bounds = np.asarray(self.shape_.invert(X, self._prediction(X, prediction), thresholds))
        if self.slack_:
            bounds += np.array([-self.slack_, self.slack_])[:, None, None]
        return clip_to(self.target_bounds_, bounds).transpose(2, 0, 1)

    def summary(self) -> str:
        """The plan, the shape and the guarantee in words."""
        self._require_fitted()
        shape = f"Interval shape: {self.interval_shape_}. {self.shape_.reason}".strip()
        return "\n".join([self.plan_.summary(), *self._shift_summary(), shape])

    def _prediction(self, X: Any, given: ArrayLike | None) -> FloatArray:
        if given is None:
            return predict_numbers(self.estimator_, X)
        prediction = finite_vector(given, "The model's prediction")
        require_length(prediction, count_rows(X), "predictions")
        return prediction

    def _distribution_inputs(
        self, X: Any, *, strata: Any = None, likelihood_ratio: Any = None, prediction: Any = None
    ) -> tuple[Frame, dict[str, Any]]:
        self._require_fitted()
        conditions = self._conditions(X, strata, likelihood_ratio)
        return self.shape_.location_and_scales(X, self._prediction(X, prediction)), conditions

    def _dataset(self, X: Any, y: ArrayLike, **columns: Any) -> Dataset:
        target = finite_vector(target_column(y), "The target")
        check_within(self.target_bounds, target)
        return Dataset.checked(X, target, **columns)

    def _resolve(self, data: Dataset) -> tuple[Any, ShapeLearner, int]:
        estimator = default_model(data.X) if self.estimator is None else self.estimator
        learner = resolve_shape(self.interval_shape, self.lower_tail_share)
        if isinstance(learner, Auto) and is_frozen(estimator) and data.n_units < _LEAST_ROWS_TO_SHARE:
            learner = Absolute(reason="There are too few rows to spare any for learning a shape.")
        return estimator, learner, draw_seed(self.random_state)

    def _plan(
        self, estimator: Any, learner: ShapeLearner, data: Dataset, deployment_X: Any, seed: int
    ) -> tuple[SplitPlan, RowOrder, Trials]:
        given_share = getattr(learner, "lower_tail_share", None)
        share = as_tail_share(0.5 if given_share == "auto" else given_share)
        request = self._request(
            estimator,
            data,
            deployment_X,
            seed,
            measure="interval length",
            lower_tail_share=share,
            shape=learner,
        )
        trials = Trials(data, partial(fit_copy, estimator, seed=seed), self.n_jobs)
        pilots = RegressionPilots(trials, share is not None, getattr(learner, "corrects", False))
        plan, order = make_plan(request, trials, pilots, seed)
        if pilots.corrected:
            plan = replace(plan, reason=f"{plan.reason} The lengths allow for the shape's recentring.")
        return plan, order, trials

    def _calibrate(self, rows: Dataset) -> None:
        scores = signed = raw = np.empty(0)
        weights = None if not self.plan_.weighted else scores
        if len(rows):
            raw = np.asarray(self.estimator_.predict(rows.X))
            prediction = finite_vector(raw, "The model's prediction", self.plan_.calibration_indices)
            require_length(prediction, len(rows), "predictions")
            if self.plan_.pretrained:
                warn_if_memorised(prediction, rows.y)
            scores = self.shape_.score(rows.X, prediction, rows.y)
            signed = signed_scores(self.shape_.location_and_scales(rows.X, prediction), rows.y)
            weights = self._calibration_weights(rows)
        self.calibration_ = self.calibration_from_scores(
            scores, strata=rows.strata, groups=rows.groups, likelihood_ratio=weights
        )
        self.distribution_ = ScoreDistribution(signed, rows.strata, row_weights(rows.groups, weights))
        self.slack_ = rounding_slack(raw, self.calibration_.scores)
        self._warn_if_unbounded()


def _fit_for_shape(
    training: Dataset, seed: int, estimator: Any, held_out: HeldOut | None = None, target: Any = None
) -> Any:
    if held_out is None:
        return fit_copy(estimator, training, seed)
    groups = None if training.groups is None else Labels(held_out.units, [])
    return fit_copy(estimator, Dataset(held_out.X, target, groups=groups), seed)
