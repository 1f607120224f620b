"""What every estimator with one split shares."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._errors import InputError, Setting
from ..calibration._aim import Aim
from ..calibration._allowances import Allowances
from ..columns._trained_on import TrainedOn
from ..core._arrays import IntArray
from ..core._certain import as_certainty
from ..core._levels import as_levels, as_tail_share
from ..core._rows import Rows, as_rows, count_rows, has_features, no_features
from ..fitting._copies import draw_seed, has_frozen_part
from ..fitting._dataset import Dataset
from ..fitting._leaves import warn_if_trained_on
from ..fitting._rehearsal import Stage
from ..fitting._request import SplitRequest, resolve_planner
from ..fitting._splitting import plan_of_new_rows, sure_training_rows
from ..fitting._trained import Trained, in_models_order
from ..fitting._training import Trainer
from ..learners._models import is_frozen
from ..learners._shift import LikelihoodRatio
from ..planning._plan import SplitPlan
from ._base import ConformalEstimator
from ._shown import Shown


class SplitEstimator(ConformalEstimator):
    """Requests for a split, and the checks on new rows and newly labelled ones."""

    split: Any
    random_state: Any
    n_jobs: int | None
    certainty: float | None
    min_calibration_size: int | None
    plan_: SplitPlan
    likelihood_ratio_: LikelihoodRatio | None
    trained_on_: TrainedOn | None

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

    def _unseen_share(self, rows: Dataset) -> float:
        """The share of later rows that no answer can cover, after recalibrating on these."""
        return 0.0

    def _rows_and_trainer(self, model: Any, data: Dataset) -> tuple[Dataset, Trainer]:
        """The rows as the model takes them, and what trains it."""
        data = replace(data, X=in_models_order(model, data.X))
        return data, Trainer(model, draw_seed(self.random_state), self.n_jobs)

    def _request_for(
        self, model: Any, data: Dataset, shape: object = None, lower_tail_share: Fraction | None = None
    ) -> SplitRequest:
        return SplitRequest(
            planner=resolve_planner(self.split, model, data.X),
            levels=as_levels(self.levels),
            lower_tail_share=lower_tail_share,
            min_calibration_size=self.min_calibration_size,
            coverage_tolerance=getattr(self, "coverage_tolerance", None),
            frozen=is_frozen(model),
            pretrained=has_frozen_part(model, shape),
            shape_learns=shape is not None and getattr(shape, "learns", True),
            aim=self._aim(data),
        )

    def _new_rows(self, X: Rows | None, outputs: Any = None) -> Rows:
        """New rows as the model takes them. X may be None where the `outputs` that are handed in will do."""
        self._require_fitted()
        if X is not None and self.inputs_.width != 0 and (outputs is None or has_features(X)):
            if self.likelihood_ratio_ is not None:
                self.likelihood_ratio_.require_columns(X)
            return self._arranged(X)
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
        for name in ("strata", "subgroups", "groups"):
            needed = self.guarantee_.grouped if name == "groups" else name in self.conditions_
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

    def _aim(self, data: Dataset) -> Aim:
        """What is to be promised of these rows, besides the level."""
        if (certainty := as_certainty(self.certainty)) is not None and certainty < 0.5:
            raise ValueError(
                f"{Setting('certainty')} is the chance that the promise holds, such as 0.9, and at least "
                f"0.5; got {certainty:g}."
            )
        return Aim(certainty)

    def _allowances_after(self, rows: Dataset) -> Allowances | None:
        if self.allowances_ is None or not has_features(rows.X):
            return self.allowances_
        return self.allowances_.after_recalibration(self.inputs_, rows.X)

    def _show(self, data: Dataset, y: Any) -> None:
        """Keep some calibration rows of the table that `fit` was given, or of those that recalibrated."""
        positions = self.plan_.calibration_indices
        self._shown = Shown.of(
            data, np.arange(len(data)) if self.plan_.recalibrated else positions, positions, y
        )

    def _keep_model(self, trained: Trained, plan: SplitPlan) -> None:
        self.estimator_, self.inputs_, self.plan_ = trained.model, trained.inputs, plan
        self.likelihood_ratio_, self.trained_on_ = trained.likelihood_ratio, trained.seen


def stage_of(data: Dataset, trained: Trained, plan: SplitPlan) -> Stage:
    """Where the model is rehearsed and examined."""
    return Stage(data, trained.inputs, plan.train_indices, plan.calibration_indices, plan.chronological)


def calibration_rows(data: Dataset, plan: SplitPlan) -> Dataset:
    """The rows that calibrate. If that is all of them, they are not copied."""
    return data.take(plan.calibration_indices) if plan.n_calibration < len(data) or data.groups else data
