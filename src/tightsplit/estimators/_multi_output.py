"""Prediction intervals for several targets, each by itself or all at once."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MultiOutputMixin, RegressorMixin

from .._errors import quoted
from ..calibration._aim import Aim
from ..calibration._box import Box
from ..calibration._step import Calibrated, calibrate_scores
from ..columns._frames import column_labels, take_columns
from ..core._arrays import BoolArray, FloatArray
from ..core._levels import Level, Levels, as_levels, is_single_level
from ..core._progress import progress_on_terminal
from ..core._rows import Rows
from ..core._state import saved_as
from ..fitting._dataset import Dataset
from ..fitting._findings import Findings
from ..fitting._parallel import inner_loops_stay_here
from ..fitting._pilots import IntervalLengths
from ..fitting._request import SplitRequest
from ..fitting._several import (
    BoxLengths,
    checked_targets,
    of_target,
    predict_targets,
    require_same_order,
    trainer_for,
)
from ..fitting._splitting import Division, divide, sure_training_rows
from ..fitting._trained import Trained, train
from ..fitting._training import Trainer
from ..learners._models import EachTarget, UsersModel
from ..metrics import covered
from ..planning._fixed import FixedPlanner
from ..planning._plan import SplitPlan
from ..shapes._protocol import ShapeLearner
from ._answers import RowAnswers
from ._each_target import box_around, fit_each, joint_scores, of_one, with_outputs
from ._regressor import ConformalRegressor
from ._split_conformal import SplitConformal, conditions_of
from ._split_estimator import calibration_rows

_SHARE_FOR_A_BOX = 0.25
_SHAPES_SHOWN = 6
_OF_EACH_TARGET = (
    "confidence_level split interval_shape random_state n_jobs lower_tail_share correct_prediction "
    "min_calibration_size certainty"
)


@saved_as(
    "MultiOutputConformalRegressor",
    f"estimator joint {_OF_EACH_TARGET}",
    fitted=(
        "estimator_ inputs_ likelihood_ratio_ trained_on_ plan_ calibrated_ regressors_ box_ target_names_ "
        "allowances_ findings_"
    ),
)
class MultiOutputConformalRegressor(MultiOutputMixin, RegressorMixin, SplitConformal):  # type: ignore[misc]
    """An interval for each of several targets, from one split and a learned shape for each.

    If new rows are exchangeable with the rows given to `fit`, a row's targets all lie in their intervals at
    once with probability at least `confidence_level`. The steps of a path are such targets too.

    Examples:
        >>> from sklearn.datasets import make_regression
        >>> from sklearn.linear_model import Ridge
        >>> X, Y = make_regression(100, 3, n_targets=2, noise=1, random_state=0)
        >>> MultiOutputConformalRegressor(Ridge(), random_state=0).fit(X, Y).predict_interval(X[:5]).shape
        (5, 2, 2)

    Args:
        estimator: As in `ConformalRegressor`. A copy is trained for each target, unless it takes only all of
            them at once. A frozen model or a function must give shape (rows, targets).
        confidence_level: The level, or a list of levels.
        joint: Whether the level is for all targets at once, or else for each by itself.
        split: As in `ConformalRegressor`, as are the rest.
        interval_shape: The shape of each target's intervals.
        lower_tail_share: The share of each target's misses that fall below its interval.
        correct_prediction: Whether `predict` gives the centres that the shapes have learned.
        min_calibration_size: Calibrate on at least this many rows.
        certainty: The probability with which this one model is to cover at least the level.
        random_state: Seeds the shuffle, the shapes, and any part of `estimator` that has no seed.
        n_jobs: How many pilots and folds are fitted at once.

    Attributes:
        regressors_ (list[ConformalRegressor]): One for each target, with the level for that target alone.
        target_names_ (list): The columns of `y`, or their positions.
        plan_ (SplitPlan): The split, and the reasons for it.
        guarantee_ (Guarantee): What is promised.
    """

    regressors_: list[ConformalRegressor]
    box_: Box | None

    def __init__(
        self,
        estimator: UsersModel | None = None,
        confidence_level: Levels = 0.9,
        *,
        joint: bool = True,
        split: Any = "auto",
        interval_shape: str | ShapeLearner = "auto",
        lower_tail_share: float | Literal["auto"] | None = None,
        correct_prediction: bool | Literal["auto"] = "auto",
        min_calibration_size: int | None = None,
        certainty: float | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.joint = joint
        self.split = split
        self.interval_shape = interval_shape
        self.lower_tail_share = lower_tail_share
        self.correct_prediction = correct_prediction
        self.min_calibration_size = min_calibration_size
        self.certainty = certainty
        self.random_state = random_state
        self.n_jobs = n_jobs

    @inner_loops_stay_here()
    @progress_on_terminal()
    def fit(
        self,
        X: Rows | None,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        strata: Any = None,
        groups: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        deployment_X: Rows | None = None,
        prediction: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Plan the split, train, learn each target's shape, and calibrate.

        Args:
            X: Anything that the model accepts. With `prediction` it may be None.
            y: Shape (rows, targets), all finite.
            sample_weight: As in `ConformalRegressor.fit`.
            strata: Likewise.
            groups: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            deployment_X: Likewise.
            prediction: Shape (rows, targets), from a model that never saw these rows, in place of an
                estimator.
            **fit_params: For the model's own `fit`. Arrays with one value a row follow their rows.

        Returns:
            This estimator.
        """
        names = column_labels(y)
        data = self._labelled(
            X,
            y,
            sample_weight=sample_weight,
            strata=strata,
            groups=groups,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            outputs=_by_name(prediction, names),
            fit_params=fit_params,
        )
        data, trainer, division = self._divide(data, deployment_X)
        trained, plan = train(trainer, data, division.train_rows, deployment_X), division.plan()
        regressors, taught = zip(*fit_each(self._regressor(), data, trainer, division, trained), strict=True)
        box = box_around(regressors, taught, max(self.levels)) if self.joint else None
        self._keep_all(trained, calibration_rows(data, plan), plan, list(regressors), box)
        self.target_names_ = names or list(range(len(regressors)))
        self.findings_ = Findings.together([each.findings_ for each in regressors])
        self._show(data, y)
        return self

    def recalibrate(
        self,
        X: Rows | None,
        y: ArrayLike,
        *,
        strata: Any = None,
        groups: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> Self:
        """Calibrate afresh on newly labelled rows, as `ConformalRegressor.recalibrate` does.

        Args:
            X: Rows that the model has never seen.
            y: Shape (rows, targets).
            strata: As in `ConformalRegressor.recalibrate`.
            groups: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Shape (rows, targets). Needed if there is no model.

        Returns:
            This estimator.
        """
        self._require_fitted()
        if self.joint != (self.box_ is not None):
            raise ValueError("joint has been changed since fit, so fit again.")
        trained, rows, plan = self._newly_labelled(
            X,
            self._in_order(y),
            strata=strata,
            groups=groups,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            outputs=_by_name(prediction, self.target_names_),
        )
        rows = with_outputs(trained.model, rows)
        regressors, conceded = list(map(copy, self.regressors_)), []
        for place, each in enumerate(regressors):
            own = replace(plan, lower_tail_share=each.plan_.lower_tail_share, aim=of_one(plan.aim))
            conceded += each._calibrate_afresh(
                Trained(each.estimator_, each.inputs_, None, None), of_target(rows, place), own
            )
        self._keep_all(trained, rows, plan, regressors, self.box_, conceded)
        self._show(rows, y)
        return self

    @inner_loops_stay_here()
    @progress_on_terminal()
    def plan(
        self,
        X: Rows | None,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        strata: Any = None,
        groups: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        deployment_X: Rows | None = None,
        prediction: ArrayLike | None = None,
        **fit_params: Any,
    ) -> SplitPlan:
        """The plan that `fit` would follow with the same arguments and seed, without fitting.

        Args:
            X: As in `fit`.
            y: Likewise.
            sample_weight: Likewise.
            strata: Likewise.
            groups: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            deployment_X: Likewise.
            prediction: Likewise.
            **fit_params: Likewise.

        Returns:
            The split and the reasons for it.
        """
        data = self._labelled(
            X,
            y,
            sample_weight=sample_weight,
            strata=strata,
            groups=groups,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            outputs=_by_name(prediction, column_labels(y)),
            fit_params=fit_params,
        )
        return self._divide(data, deployment_X)[2].plan()

    def predict(self, X: Rows | None, *, prediction: ArrayLike | None = None) -> FloatArray:
        """The model's predictions, or with `correct_prediction` each row's medians.

        Args:
            X: As in `predict_interval`.
            prediction: Likewise.

        Returns:
            Shape (rows, targets).
        """
        rows, outputs = self._rows_and_outputs(X, prediction)
        return np.column_stack(
            [each.predict(rows, prediction=own) for each, own in zip(self.regressors_, outputs, strict=True)]
        )

    def predict_interval(
        self,
        X: Rows | None,
        confidence_level: Levels | None = None,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> FloatArray:
        """Lower and upper bounds.

        Args:
            X: The new rows.
            confidence_level: Any level or levels, with no refit.
            strata: Needed if the calibration had them.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Shape (rows, targets). Needed if there is no model.

        Returns:
            Shape (rows, targets, 2), or (rows, targets, 2, levels) for a list of levels.
        """
        level = self.confidence_level if confidence_level is None else confidence_level
        conditions = {"strata": strata, "subgroups": subgroups, "likelihood_ratio": likelihood_ratio}
        bounds = self.answers(X, as_levels(level), prediction=prediction, **conditions)[1]
        return bounds[..., 0] if is_single_level(level) else bounds

    def answers(
        self,
        X: Rows | None,
        levels: Sequence[Level],
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> tuple[list[RowAnswers], FloatArray]:
        """All that the model says of these rows, from one pass.

        Args:
            X: The new rows.
            levels: A list of levels.
            strata: As in `predict_interval`.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Likewise.

        Returns:
            Each target's own `RowAnswers`, and the bounds, of shape (rows, targets, 2, levels).
        """
        rows, outputs = self._rows_and_outputs(X, prediction)
        conditions, levels = self._conditions_of(rows, strata, likelihood_ratio, subgroups), tuple(levels)
        answers = []
        for each, given in zip(self.regressors_, outputs, strict=True):
            own = each._new_rows(rows, given)
            answers.append(each._answers(own, given, conditions, each._added_variance(own)))
        if self.box_ is None:
            return answers, np.stack([each.interval(levels) for each in answers], axis=1)
        joint = self.calibration_.thresholds(levels, **conditions)
        return answers, np.stack(
            [each.bounds_at(self.box_.thresholds(joint, at)) for at, each in enumerate(answers)], axis=1
        )

    def regions(self, X: Rows | None, levels: Sequence[Level] | None = None, **conditions: Any) -> FloatArray:
        """Lower and upper bounds, always with an axis of levels.

        Args:
            X: The new rows.
            levels: With None they are the model's own.
            **conditions: `strata`, `subgroups`, `likelihood_ratio` and `prediction`, as in
                `predict_interval`.

        Returns:
            Shape (rows, targets, 2, levels).
        """
        return self.answers(X, self.levels if levels is None else levels, **conditions)[1]

    def covers(
        self, X: Rows | None, y: ArrayLike, levels: Sequence[Level] | None = None, **conditions: Any
    ) -> BoolArray:
        """Whether all of a row's targets lie in their intervals.

        Args:
            X: The rows.
            y: Shape (rows, targets).
            levels: With None they are the model's own.
            **conditions: `strata`, `subgroups`, `likelihood_ratio` and `prediction`, as in
                `predict_interval`.

        Returns:
            Shape (rows, levels).
        """
        return np.asarray(self.covers_each(X, y, levels, **conditions).all(axis=1))

    def covers_each(
        self,
        X: Rows | None,
        y: ArrayLike,
        levels: Sequence[Level] | None = None,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> BoolArray:
        """Whether each target lies in its interval.

        Args:
            X: The rows.
            y: Shape (rows, targets).
            levels: With None they are the model's own.
            strata: As in `predict_interval`.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Likewise.

        Returns:
            Shape (rows, targets, levels).
        """
        bounds = self.regions(
            X,
            levels,
            strata=strata,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            prediction=prediction,
        )
        targets = self._in_order(y)
        return np.stack([covered(own, bounds[:, at]) for at, own in enumerate(targets.T)], axis=1)

    def unfamiliar(self, X: Rows) -> NDArray[Any]:
        """For each row, how it is visibly unlike the rows that `fit` was given.

        Args:
            X: The new rows.

        Returns:
            The first reason that any target has, or "" for an ordinary row. Shape (rows,).
        """
        rows = self._new_rows(X)
        return reduce(
            lambda first, second: np.where(first == "", second, first),
            (each.unfamiliar(rows) for each in self.regressors_),
        )

    def remarks(self) -> list[str]:
        """What `fit` found in the table, and which rows it widens the first target for."""
        first = self.regressors_[0]
        widened = [] if first.allowances_ is None else first.allowances_.sentences(first.inputs_)
        return [
            *(f"For {quoted(self.target_names_[0])}: {line}" for line in widened),
            *self.findings_.sentences(),
        ]

    def summary(self) -> str:
        """The plan, the shapes and the guarantee in words."""
        self._require_fitted()
        shapes = ", ".join(
            f"{each.interval_shape_} for {quoted(name)}"
            for name, each in list(zip(self.target_names_, self.regressors_, strict=True))[:_SHAPES_SHOWN]
        )
        more = ", and so on" * (len(self.regressors_) > _SHAPES_SHOWN)
        return "\n".join([*self._plan_summary(), f"Interval shapes: {shapes}{more}.", *self.remarks()])

    @property
    def _reads_features(self) -> bool:
        return any(each._reads_features for each in self.regressors_)

    def _regressor(self) -> ConformalRegressor:
        settings = {name: getattr(self, name) for name in _OF_EACH_TARGET.split()}
        return ConformalRegressor(self.estimator, **settings)

    def _in_order(self, y: ArrayLike) -> FloatArray:
        return checked_targets(_by_name(y, self.target_names_), "The target", len(self.regressors_)).astype(
            np.float64
        )

    def _rows_and_outputs(self, X: Rows | None, prediction: ArrayLike | None) -> tuple[Rows, list[Any]]:
        """New rows, and for each target its predictions, or None if its own model is to be asked."""
        rows, n_targets = self._new_rows(X, prediction), len(self.regressors_)
        if prediction is None and isinstance(self.estimator_, EachTarget):
            return rows, [None] * n_targets
        return rows, list(
            predict_targets(self.estimator_, rows, _by_name(prediction, self.target_names_), n_targets).T
        )

    def _labelled(self, X: Rows | None, y: ArrayLike, **columns: Any) -> Dataset:
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        targets = checked_targets(y, "The target").astype(np.float64)
        if (given := columns.get("outputs")) is not None:
            columns["outputs"] = checked_targets(given, "The model's prediction", targets.shape[1])
            require_same_order(targets, columns["outputs"])
        return Dataset.checked(X, targets, **columns)

    def _aim(self, data: Dataset) -> Aim:
        return replace(super()._aim(data), n_targets=data.y.shape[1], joint=bool(self.joint))

    def _request(self, model: Any, data: Dataset) -> SplitRequest:
        request = replace(self._regressor()._request(model, data), aim=self._aim(data))
        if not self.joint:
            return request
        if request.frozen and not request.shape_learns and self.split == "auto":
            request = replace(request, planner=FixedPlanner(_SHARE_FOR_A_BOX))
        return replace(request, lower_tail_share=None, shape_learns=True)

    def _divide(self, data: Dataset, deployment_X: Rows | None) -> tuple[Dataset, Trainer, Division]:
        model = self._model_for(data)
        data, trainer = self._rows_and_trainer(model, data)
        request = self._request(model, data)
        trainer = trainer_for(trainer, data.take(sure_training_rows(request, data, trainer.seed)))
        may_correct = getattr(self._regressor()._shape_learner(model, data), "corrects", False)
        lengths = BoxLengths(
            IntervalLengths(request.lower_tail_share is not None, may_correct), bool(self.joint)
        )
        return data, trainer, divide(request, data, trainer, lengths, deployment_X)

    def _keep_all(
        self,
        trained: Trained,
        rows: Dataset,
        plan: SplitPlan,
        regressors: list[ConformalRegressor],
        box: Box | None,
        conceded: Sequence[int] = (),
    ) -> None:
        if box is None:
            first = regressors[0]
            plan = replace(plan, lower_tail_share=first.plan_.lower_tail_share)
            calibrated = Calibrated(first.calibration_, plan.promise)
        else:
            scores = joint_scores(box, regressors, with_outputs(trained.model, rows))
            scores[list(conceded)] = np.inf
            calibrated = calibrate_scores(scores, plan.terms, conditions_of(rows, trained))
        self._keep(trained, plan, calibrated)
        self.regressors_, self.box_, self.allowances_ = regressors, box, regressors[0].allowances_


def _by_name(table: Any, names: list[Any] | None) -> Any:
    """A frame whose columns have the targets' names, in their order. Anything else goes by position."""
    labels = None if table is None else column_labels(table)
    if labels is None or names is None or not set(names) <= set(labels):
        return table
    return take_columns(table, [labels.index(name) for name in names])
