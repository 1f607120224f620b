"""What the split-conformal regressor and classifier share."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags

from ..core import Calibration, FloatArray, Levels, Thresholds, as_levels, count_rows, encode_labels
from ..planning import SplitPlan
from ._columns_read import columns_read
from ._dataset import Dataset, checked_labels, checked_weights
from ._shift import LikelihoodRatio
from ._splitting import SplitRequest, resolve_planner
from ._training import fit_copy, has_frozen_part, is_frozen


class ModelWrapper(MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator whose inputs reach the model inside untouched, so that it accepts what that model does."""

    estimator: Any
    estimator_: Any

    @property
    def n_features_in_(self) -> int:
        """The number of features that the model saw."""
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        """The names of the features that the model saw, if they had names."""
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        elif hasattr(self.estimator, "__sklearn_tags__"):
            tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self)

    def _require_fitted(self) -> None:
        # check_is_fitted builds the estimator's tags, which takes longer than one row's interval.
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo a fit that fails: a new model beside an old calibration would give wrong bounds."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _refuse_precomputed(self) -> None:
        if not is_frozen(self.estimator) and self.__sklearn_tags__().input_tags.pairwise:
            raise ValueError(
                "A precomputed kernel or distance matrix cannot be split by rows. Pass the features."
            )


class SplitConformal(ModelWrapper):
    """Planning, calibration and thresholds, for any kind of score."""

    confidence_level: Levels
    split: Any
    min_calibration_size: int | None
    coverage_tolerance: float | None
    plan_: SplitPlan
    calibration_: Calibration
    likelihood_ratio_: LikelihoodRatio | None

    def calibration_from_scores(
        self, scores: ArrayLike, *, strata: Any = None, groups: Any = None, likelihood_ratio: Any = None
    ) -> Calibration:
        """What this model makes of these calibration scores. `fit` and the audit both call it."""
        weights = row_weights(groups, likelihood_ratio)
        return Calibration.from_scores(
            scores, lower_tail_share=self.plan_.lower_tail_share, strata=strata, weights=weights
        )

    def thresholds(
        self,
        X: Any,
        confidence_level: Levels | None = None,
        *,
        strata: Any = None,
        likelihood_ratio: Any = None,
    ) -> Thresholds:
        """The lowest and highest covered score, for each level and row."""
        self._require_fitted()
        level = self.confidence_level if confidence_level is None else confidence_level
        return self.calibration_.thresholds(level, **self._conditions(X, strata, likelihood_ratio))

    def _conditions(self, X: Any, strata: Any, likelihood_ratio: Any) -> dict[str, Any]:
        """The strata and weights of new rows, as a `Calibration` takes them."""
        conditions: dict[str, Any] = {}
        if strata is not None:
            conditions["strata"] = checked_labels(strata, count_rows(X), "strata")
        given_at_fit = self.plan_.weighted and self.likelihood_ratio_ is None
        if (likelihood_ratio is not None) != given_at_fit:
            raise ValueError(
                "Give likelihood_ratio both to fit and for the new rows, on one scale, or to neither: "
                "the guarantee under shift needs the weights of both."
            )
        if given_at_fit:
            conditions["weights"] = checked_weights(likelihood_ratio, count_rows(X), "likelihood_ratio")
        elif self.likelihood_ratio_ is not None:
            conditions["weights"] = self.likelihood_ratio_(X)
        return conditions

    def _request(
        self,
        estimator: Any,
        data: Dataset,
        deployment_X: Any,
        seed: int,
        *,
        measure: str,
        lower_tail_share: Fraction | None = None,
        shape: Any = None,
    ) -> SplitRequest:
        """The split that this estimator needs."""
        self._refuse_precomputed()
        if deployment_X is not None and data.likelihood_ratio is not None:
            raise ValueError("Give likelihood_ratio, or deployment_X to estimate it from, but not both.")
        shifted = deployment_X is not None or data.likelihood_ratio is not None
        learns = shape is not None and getattr(shape, "learns", True)
        return SplitRequest(
            planner=resolve_planner(self.split, estimator, data.X),
            levels=as_levels(self.confidence_level),
            lower_tail_share=lower_tail_share,
            min_calibration_size=self.min_calibration_size,
            coverage_tolerance=self.coverage_tolerance,
            likelihood_ratio=partial(_own_ratios, estimator=estimator, deployment_X=deployment_X, seed=seed)
            if shifted
            else None,
            frozen=is_frozen(estimator),
            pretrained=has_frozen_part(estimator, shape),
            needs_training=learns or deployment_X is not None or not is_frozen(estimator),
            measure=measure,
        )

    def _train(
        self, estimator: Any, data: Dataset, plan: SplitPlan, deployment_X: Any, seed: int
    ) -> tuple[Dataset, Dataset]:
        """Set `estimator_` and `likelihood_ratio_`. Gives the training rows, and the calibration rows."""
        training = data.take(plan.train_indices)
        self.estimator_ = fit_copy(estimator, training, seed)
        self.likelihood_ratio_ = None
        if deployment_X is not None:
            columns = columns_read(self.estimator_, training.X)
            self.likelihood_ratio_ = LikelihoodRatio.learn(training.X, deployment_X, seed, columns)
        return training, data.take(plan.calibration_indices) if plan.n_train or data.groups else data

    def _calibration_weights(self, rows: Dataset) -> FloatArray | None:
        return rows.likelihood_ratio if self.likelihood_ratio_ is None else self.likelihood_ratio_(rows.X)

    def _warn_if_unbounded(self) -> None:
        """Say at once, and not only when predicting, if a level or a stratum has too few calibration rows."""
        names, weights = self.calibration_.strata, self.calibration_.weights
        typical = None
        if self.plan_.weighted and weights is not None and len(weights):
            typical = np.full(1 if names is None else len(names), weights.mean())
        self.calibration_.thresholds(self.confidence_level, strata=names, weights=typical)

    def _shift_summary(self) -> list[str]:
        if not self.plan_.weighted:
            return []
        size = self.calibration_.effective_size
        return [
            f"With their weights, the {self.plan_.n_calibration:,} calibration rows count as {size:,.0f}."
        ]


def row_weights(groups: Any, likelihood_ratio: Any) -> FloatArray | None:
    """Each group weighs 1 in all, as the new row does. Under shift each row weighs its likelihood ratio."""
    if groups is None:
        return None if likelihood_ratio is None else np.array(likelihood_ratio, dtype=np.float64)
    codes = encode_labels(groups, "groups").codes
    return np.asarray(1 / np.bincount(codes)[codes])


def _own_ratios(rows: Dataset, estimator: Any, deployment_X: Any, seed: int) -> FloatArray:
    """Ratios good enough to plan with, from these rows alone."""
    if rows.likelihood_ratio is not None:
        return rows.likelihood_ratio
    try:
        columns = columns_read(fit_copy(estimator, rows.take(np.arange(min(len(rows), 1000))), seed), rows.X)
        return LikelihoodRatio.learn(rows.X, deployment_X, seed, columns)(rows.X)
    except Exception:  # like any pilot; the full fit reports real faults
        return np.ones(len(rows))
