"""What the split-conformal regressor and classifier share."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import InputError, Setting
from ..calibration._guarantee import SplitGuarantee
from ..calibration._step import Calibrated, Conditions, row_weights
from ..columns._trained_on import TrainedOn
from ..core._arrays import IntArray
from ..core._calibration import Calibration, Thresholds
from ..core._levels import Levels, as_levels, as_tail_share
from ..core._rows import Rows, as_rows, count_rows, has_features, no_features
from ..fitting._copies import draw_seed, has_frozen_part
from ..fitting._dataset import Dataset, checked_labels, checked_weights
from ..fitting._leaves import warn_if_trained_on
from ..fitting._rehearsal import Stage
from ..fitting._request import SplitRequest, resolve_planner
from ..fitting._splitting import plan_of_new_rows, sure_training_rows
from ..fitting._trained import Trained
from ..learners._models import is_frozen
from ..learners._shift import LikelihoodRatio
from ..planning._plan import SplitPlan
from ._base import ConformalEstimator


class SplitConformal(ConformalEstimator):
    """Requests for a split, thresholds and new rows, for any kind of score."""

    split: Any
    random_state: Any
    min_calibration_size: int | None
    coverage_tolerance: float | None
    plan_: SplitPlan
    calibrated_: Calibrated
    likelihood_ratio_: LikelihoodRatio | None
    trained_on_: TrainedOn | None

    @property
    def calibration_(self) -> Calibration:
        """The calibration scores."""
        return self.calibrated_.scores

    @property
    def guarantee_(self) -> SplitGuarantee:
        """What the calibration promises."""
        return self.calibrated_.guarantee

    @property
    def conditions_(self) -> tuple[str, ...]:
        needed = {"strata": self._takes_strata, "likelihood_ratio": self._takes_ratios}
        return (*(name for name in needed if needed[name]), *super().conditions_)

    def calibration_from_scores(
        self, scores: ArrayLike, *, strata: Any = None, groups: Any = None, likelihood_ratio: Any = None
    ) -> Calibration:
        """Calibrate on other scores in the way that this model does, as the audit does for each placement."""
        return Calibration.from_scores(
            scores,
            lower_tail_share=self.plan_.lower_tail_share,
            strata=strata,
            weights=row_weights(groups, likelihood_ratio),
        )

    def calibration_strata(self, y: ArrayLike, strata: Any = None) -> Any:
        """The strata of labelled rows in `calibration_`."""
        return strata

    def thresholds(
        self,
        X: Rows,
        confidence_level: Levels | None = None,
        *,
        strata: Any = None,
        likelihood_ratio: Any = None,
    ) -> Thresholds:
        """The lowest and highest covered score, for each level and row."""
        self._require_fitted()
        level = self.confidence_level if confidence_level is None else confidence_level
        return self.calibration_.thresholds(level, **self._strata_and_weights(X, strata, likelihood_ratio))

    def rows_sure_to_train(self, y: ArrayLike, *, strata: Any = None, groups: Any = None) -> IntArray:
        data = self._labelled(no_features(count_rows(as_rows(y))), y, strata=strata, groups=groups)
        with warnings.catch_warnings(action="ignore"):  # `fit` gives them
            request = self._request(self._model_for(data), data)
        return sure_training_rows(request, data, draw_seed(self.random_state))

    @abstractmethod
    def _labelled(self, X: Rows | None, y: ArrayLike, **columns: Any) -> Dataset:
        """The rows, checked."""

    @abstractmethod
    def _request(self, model: Any, data: Dataset) -> SplitRequest:
        """The split that this estimator needs."""

    @property
    @abstractmethod
    def _reads_features(self) -> bool:
        """Whether answers depend on X, given the model's outputs."""

    @property
    def _takes_strata(self) -> bool:
        return self.guarantee_.stratified

    @property
    def _takes_ratios(self) -> bool:
        return self.guarantee_.shifted and self.likelihood_ratio_ is None

    def _unseen_share(self, rows: Dataset) -> float:
        """The share of later rows that no answer can cover, after recalibrating on these."""
        return 0.0

    def _request_for(
        self, model: Any, data: Dataset, shape: object = None, lower_tail_share: Fraction | None = None
    ) -> SplitRequest:
        return SplitRequest(
            planner=resolve_planner(self.split, model, data.X),
            levels=as_levels(self.confidence_level),
            lower_tail_share=lower_tail_share,
            min_calibration_size=self.min_calibration_size,
            coverage_tolerance=self.coverage_tolerance,
            frozen=is_frozen(model),
            pretrained=has_frozen_part(model, shape),
            shape_learns=shape is not None and getattr(shape, "learns", True),
        )

    def _keep(self, trained: Trained, plan: SplitPlan, calibrated: Calibrated) -> None:
        """Call this last, so that a failure never leaves a new model beside an old calibration."""
        self.estimator_, self.inputs_ = trained.model, trained.inputs
        self.likelihood_ratio_, self.trained_on_ = trained.likelihood_ratio, trained.seen
        self.plan_, self.calibrated_ = plan, calibrated

    def _keep_recalibration(
        self, trained: Trained, rows: Dataset, plan: SplitPlan, calibrated: Calibrated
    ) -> None:
        allowances = self.allowances_
        if allowances is not None and has_features(rows.X):
            allowances = allowances.after_recalibration(self.inputs_, rows.X)
        self._keep(trained, plan, calibrated)
        self.allowances_ = allowances

    def _new_rows(self, X: Rows | None, outputs: Any = None) -> Rows:
        """New rows as the model takes them. X may be None where the `outputs` that are handed in will do."""
        self._require_fitted()
        if X is not None and self.inputs_.width != 0 and (outputs is None or has_features(X)):
            if self.likelihood_ratio_ is not None:
                self.likelihood_ratio_.require_columns(X)
            return self.inputs_.arranged(X)
        if outputs is None and X is None:
            raise ValueError("X can be None only if the model's predictions or probabilities are handed in.")
        if self.inputs_.width != 0 and (self._reads_features or self.likelihood_ratio_):
            raise ValueError("fit was given features, and the answers depend on them. Pass X too.")
        if np.isscalar(outputs):
            raise TypeError("The model's outputs must hold a value for each row; put a single one in a list.")
        return no_features(count_rows(as_rows(X if outputs is None else outputs)))

    def _newly_labelled(
        self, X: Rows | None, y: ArrayLike, **columns: Any
    ) -> tuple[Trained, Dataset, SplitPlan]:
        """For `recalibrate`: the model as it is, the checked rows, and the plan in which they calibrate."""
        rows = self._labelled(self._new_rows(X, columns["outputs"]), y, **columns)
        for name, needed in (("strata", self._takes_strata), ("groups", self.guarantee_.grouped)):
            if needed and columns[name] is None:
                raise InputError(
                    f"The model was calibrated with {name}.", "Give the new rows' ", Setting(name), " too."
                )
        if self.trained_on_ is not None and has_features(rows.X) == (self.inputs_.width != 0):
            self.trained_on_.require_others(self.inputs_, rows.X, rows.y, rows.groups)
        warn_if_trained_on(self.estimator_, rows.X)
        request = self._request_for(self.estimator_, rows, None, as_tail_share(self.plan_.lower_tail_share))
        request = replace(request, unseen_share=self._unseen_share(rows))
        trained = Trained(self.estimator_, self.inputs_, None, self.trained_on_)
        plan = plan_of_new_rows(self.plan_, request, rows)
        return trained, calibration_rows(rows, plan), plan

    def _strata_and_weights(self, X: Rows, strata: Any, likelihood_ratio: Any) -> dict[str, Any]:
        """The strata and weights of new rows, as a `Calibration` takes them."""
        conditions: dict[str, Any] = {}
        if strata is not None:
            conditions["strata"] = checked_labels(strata, count_rows(X), "strata")
        if (likelihood_ratio is not None) != self._takes_ratios:
            raise ValueError(
                f"Give {Setting('likelihood_ratio')} both when calibrating and for the new rows, on one "
                "scale, or to neither: the guarantee under shift needs the weights of both."
            )
        if likelihood_ratio is not None:
            conditions["weights"] = checked_weights(likelihood_ratio, count_rows(X), "likelihood_ratio")
        elif self.likelihood_ratio_ is not None:
            conditions["weights"] = self.likelihood_ratio_(X)
        return conditions

    def _plan_summary(self) -> list[str]:
        lines = [self.plan_.summary()]
        if self.guarantee_.shifted:
            size = self.calibration_.effective_size
            lines.append(
                f"With their weights, the {self.plan_.n_calibration:,} calibration rows count as {size:,.0f}."
            )
        return lines


def stage_of(data: Dataset, trained: Trained, plan: SplitPlan) -> Stage:
    """Where the model is rehearsed and examined."""
    return Stage(data, trained.inputs, plan.train_indices, plan.calibration_indices, plan.chronological)


def calibration_rows(data: Dataset, plan: SplitPlan) -> Dataset:
    """The rows that calibrate. If that is all of them, they are not copied."""
    return data.take(plan.calibration_indices) if plan.n_calibration < len(data) or data.groups else data


def conditions_of(rows: Dataset, trained: Trained) -> Conditions:
    """The strata, groups and weights of calibration rows."""
    if trained.likelihood_ratio is None:
        return Conditions(rows.strata, rows.groups, rows.likelihood_ratio)
    return Conditions(
        rows.strata, rows.groups, trained.likelihood_ratio(rows.X) if len(rows) else np.empty(0)
    )
