"""Split-conformal prediction intervals around any regressor."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._errors import Setting
from ..calibration._step import Calibrated, calibrate_intervals, within_new_limits
from ..core._arrays import BoolArray, FloatArray, finite_vector, require_length
from ..core._calibration import Thresholds
from ..core._levels import Level, Levels, as_tail_share
from ..core._progress import progress_on_terminal
from ..core._rows import Rows, as_rows
from ..core._state import saved_as
from ..fitting._dataset import Dataset, target_column
from ..fitting._findings import examine
from ..fitting._held_out import FittedRows, Predicted
from ..fitting._parallel import inner_loops_stay_here
from ..fitting._pilots import IntervalLengths
from ..fitting._players import IntervalPlayer
from ..fitting._rehearsal import familiar_values, rehearse
from ..fitting._request import SplitRequest
from ..fitting._splitting import Division, divide
from ..fitting._trained import Trained, train
from ..fitting._training import Trainer, predict_numbers, raw_predictions
from ..learners._models import FunctionModel, UsersModel, is_frozen
from ..planning._plan import SplitPlan
from ..shapes._constant import Absolute, Asymmetric
from ..shapes._cut import CutShape, follows_the_row
from ..shapes._learned import Auto, Recentred
from ..shapes._names import resolve_shape
from ..shapes._protocol import IntervalShape, ShapeLearner
from ._answers import RowAnswers
from ._bounds import check_within
from ._split_conformal import SplitConformal, conditions_of
from ._split_estimator import calibration_rows, stage_of

_LEAST_ROWS_TO_SHARE = 120


@saved_as(
    "ConformalRegressor",
    "estimator confidence_level split interval_shape random_state n_jobs lower_tail_share target_bounds "
    "min_calibration_size coverage_tolerance correct_prediction certainty",
    fitted="estimator_ inputs_ likelihood_ratio_ trained_on_ plan_ calibrated_ shape_ target_bounds_ "
    "allowances_ findings_",
)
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
        estimator: Any scikit-learn regressor or Pipeline; a `FrozenEstimator` if it is already fitted; or a
            function from X to predictions, which is frozen too. None is a blend of boosted trees, networks
            and kernels for mixed tables, or no model at all if `fit` is handed predictions.
        confidence_level: The level, or a list of levels, to plan for and to predict at by default.
        certainty: The probability with which this one model is to cover at least the level. With None, the
            level holds on average over fits.
        split: "auto", "subsample" (the paper's procedure), "chronological", a training share, or a planner.
        interval_shape: "auto", "absolute", "asymmetric", "scaled", "quantile", "recentred", or a shape.
        lower_tail_share: The share of the misses that fall below the interval (0 or 1 is one-sided), or
            "auto" for the shortest. It goes with the learned shapes, and with "asymmetric", where None is
            0.5.
        correct_prediction: Whether `predict` gives the centre that the shape has learned, in place of the
            model's own prediction. Intervals then need not hold the model's. "auto" does so for our own
            model.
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
        guarantee_ (Guarantee): What they promise.
    """

    shape_: IntervalShape

    def __init__(
        self,
        estimator: UsersModel | None = None,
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
        correct_prediction: bool | Literal["auto"] = "auto",
        certainty: float | None = None,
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
        self.correct_prediction = correct_prediction
        self.certainty = certainty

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
        """Plan the split, train the model, learn the shape, and calibrate.

        Args:
            X: Anything that the model accepts, usually of shape (rows, features). With `prediction` it may be
                None.
            y: Finite targets, of shape (rows,).
            sample_weight: A weight a row. It trains the model, and has no part in calibration.
            strata: A label a row, for coverage within each stratum.
            groups: A label a row, where rows of a group depend on each other. Coverage is then for a row of a
                new group.
            subgroups: Shape (rows, columns), for coverage within each of several subgroups that may overlap.
                A column of true and false is one subgroup, and a column of labels is one for each value.
            likelihood_ratio: For covariate shift: how much likelier each row's features are among the new
                rows than among these.
            deployment_X: Unlabelled new rows from which to estimate that ratio instead.
            prediction: One number a row from a model that never saw these rows, in place of an estimator.
            **fit_params: For the model's own `fit`, or that of a Pipeline's last step. Arrays with one value
                a row follow their rows.

        Returns:
            This estimator.
        """
        data = self._labelled(
            X,
            y,
            sample_weight=sample_weight,
            strata=strata,
            groups=groups,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            outputs=prediction,
            fit_params=fit_params,
        )
        data, trainer, division = self._divide(data, deployment_X)
        self._finish(data, trainer, division, train(trainer, data, division.train_rows, deployment_X))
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
        """Calibrate afresh on newly labelled rows, keeping the model and the shape.

        Every row calibrates, and the earlier ones no longer count. The guarantee is then for new rows that
        are exchangeable with these. Rows that the model or the shape was trained on are refused.

        Args:
            X: Rows that the model has never seen.
            y: Their targets.
            strata: Needed if the last calibration had them.
            groups: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Only if the rows to come are shifted from these. Earlier weights are dropped.
            prediction: Needed if there is no model.

        Returns:
            This estimator.
        """
        trained, rows, plan = self._newly_labelled(
            X,
            y,
            strata=strata,
            groups=groups,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            outputs=prediction,
        )
        self._calibrate_afresh(trained, rows, plan)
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
            outputs=prediction,
            fit_params=fit_params,
        )
        return self._divide(data, deployment_X)[2].plan()

    @property
    def interval_shape_(self) -> str:
        """The name of the shape in use."""
        return self.shape_.name

    def predict(self, X: Rows | None, *, prediction: ArrayLike | None = None) -> Any:
        """Your model's own predictions, or with `correct_prediction` each row's median.

        Args:
            X: As in `predict_interval`.
            prediction: Likewise.

        Returns:
            Shape (rows,).
        """
        rows = self._new_rows(X, prediction)
        if self._corrects:
            return self._answers(rows, prediction, {}, None).prediction
        if prediction is None and not isinstance(self.estimator_, FunctionModel):
            return self.estimator_.predict(rows)
        return predict_numbers(self.estimator_, rows, prediction)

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
            confidence_level: Any level or levels, with no refit. One that needs more calibration rows than
                there are gets infinite bounds and a warning.
            strata: Needed if the calibration had them.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Needed if there is no model. With one, what it predicted for X, so that a slow model
                is not asked twice; where `predict` corrects the model, the model is asked all the same.

        Returns:
            Shape (rows, 2), or (rows, 2, levels) for a list of levels.
        """
        answers = self.answers(
            X, strata=strata, subgroups=subgroups, likelihood_ratio=likelihood_ratio, prediction=prediction
        )
        return answers.interval(self.confidence_level if confidence_level is None else confidence_level)

    def regions(self, X: Rows | None, levels: Sequence[Level] | None = None, **conditions: Any) -> FloatArray:
        return self.predict_interval(X, self.levels if levels is None else tuple(levels), **conditions)

    def predict_quantiles(
        self,
        X: Rows | None,
        quantiles: Levels,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> FloatArray:
        """Quantiles of the target. They never cross.

        On average over rows, a target is at or below its q-quantile with probability at least q when
        q ≥ 1/2, and below it with probability at most q otherwise: each is a valid one-sided bound.

        Args:
            X: The new rows.
            quantiles: One q between 0 and 1, or a list of them.
            strata: As in `predict_interval`.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Likewise.

        Returns:
            Shape (rows,), or (rows, quantiles) for a list.
        """
        answers = self.answers(
            X, strata=strata, subgroups=subgroups, likelihood_ratio=likelihood_ratio, prediction=prediction
        )
        return answers.quantiles(quantiles)

    def predict_cdf(
        self,
        X: Rows | None,
        y: ArrayLike,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> FloatArray:
        """P(Y ≤ y) for each row. It is calibrated on average over rows, not for each row.

        Args:
            X: The new rows.
            y: One number, one a row, or a table of shape (1, values) or (rows, values).
            strata: As in `predict_interval`.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Likewise.

        Returns:
            Shape (rows,), or (rows, values) for a table.
        """
        return self.answers(
            X, strata=strata, subgroups=subgroups, likelihood_ratio=likelihood_ratio, prediction=prediction
        ).cdf(y)

    def predict_mean(
        self,
        X: Rows | None,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> FloatArray:
        """The mean of each row's distribution: what to add up for a total.

        Where most targets are 0, or a few are huge, it lies well above the median. It has no guarantee, and
        is the same whatever the strata, subgroups or ratios.

        Args:
            X: As in `predict_interval`.
            strata: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Likewise.

        Returns:
            Shape (rows,).
        """
        return self._answers(self._new_rows(X, prediction), prediction, {}, None).mean()

    def answers(
        self,
        X: Rows | None,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        prediction: ArrayLike | None = None,
    ) -> RowAnswers:
        """The prediction, intervals, quantiles, probabilities and mean of these rows, for the cost of one.

        Args:
            X: As in `predict_interval`.
            strata: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            prediction: Likewise.

        Returns:
            An object that gives each of them, without asking the model again.
        """
        rows = self._new_rows(X, prediction)
        conditions = self._conditions_of(rows, strata, likelihood_ratio, subgroups)
        return self._answers(rows, prediction, conditions, self._added_variance(rows))

    def select(
        self,
        X: Rows | None,
        *,
        above: float | None = None,
        below: float | None = None,
        false_discovery_rate: float = 0.1,
        prediction: ArrayLike | None = None,
    ) -> BoolArray:
        """A shortlist of the rows whose target lies beyond a value.

        If these rows and the calibration rows are independent draws from one source, the expected share of
        wrong picks is at most the rate. Pass all candidates at once: each pick depends on the others.

        Args:
            X: The candidates.
            above: Pick rows whose target is greater than this.
            below: Or those whose target is less than this.
            false_discovery_rate: The share of the shortlist that may be wrong, on average.
            prediction: Needed if there is no model.

        Returns:
            Whether each row is picked, of shape (rows,).
        """
        answers = self._answers(self._new_rows(X, prediction), prediction, {}, None)
        return answers.shortlist(above=above, below=below, false_discovery_rate=false_discovery_rate)

    def conformity_scores(
        self, X: Rows | None, y: ArrayLike, *, prediction: ArrayLike | None = None
    ) -> FloatArray:
        """The scores of labelled rows under the fitted model and shape.

        Args:
            X: The rows.
            y: Their targets.
            prediction: Needed if there is no model.

        Returns:
            Shape (rows,).
        """
        rows = self._new_rows(X, prediction)
        predicted, target = self._models_own(rows, prediction), finite_vector(y, "The target")
        require_length(target, len(predicted), "targets")
        return self.shape_.score(rows, predicted, target)

    def bounds_at(
        self, X: Rows | None, thresholds: Thresholds, prediction: ArrayLike | None = None
    ) -> FloatArray:
        """The intervals that these thresholds give, with no allowance: shape (rows, 2, levels)."""
        return self._answers(self._new_rows(X, prediction), prediction, {}, None).bounds_at(thresholds)

    def summary(self) -> str:
        """The plan, the shape and the guarantee in words."""
        self._require_fitted()
        limits = self.shape_.rule.support.in_words() if isinstance(self.shape_, CutShape) else ""
        shape = " ".join(
            filter(None, [f"Interval shape: {self.interval_shape_}.", self.shape_.reason, limits])
        )
        return "\n".join([*self._plan_summary(), shape, *self.remarks()])

    @property
    def _reads_features(self) -> bool:
        shape = self.shape_
        return (
            follows_the_row(shape)
            if isinstance(shape, CutShape)
            else not isinstance(shape, Absolute | Asymmetric)
        )

    @property
    def _corrects(self) -> bool:
        return isinstance(self.shape_, CutShape) and self.shape_.corrects_prediction

    def _finish(
        self,
        data: Dataset,
        trainer: Trainer,
        division: Division,
        trained: Trained,
        predicted: Predicted | None = None,
    ) -> FittedRows:
        """Learn the shape, calibrate and keep it all. Gives the rows that the shape learned from."""
        rows = FittedRows.of(data, trainer, division, trained.inputs, predicted)
        shape = self._shape_learner(trainer.model, data).learn(rows)
        plan = division.plan(shape.lower_tail_share)
        calibrated = _calibrate(trained, shape, calibration_rows(data, plan), plan)
        stage = stage_of(data, trained, plan)
        if trainer.frozen:
            allowances = familiar_values(stage)
        else:
            player = IntervalPlayer(
                trainer, trained.model, shape, self._shape_learner(trainer.model, data), rows
            )
            allowances = rehearse(player, stage, max(self.levels))
        findings = examine(trained.model, stage)
        self._keep(trained, plan, calibrated)
        self.shape_, self.target_bounds_ = shape, self.target_bounds
        self.allowances_, self.findings_ = allowances, findings
        return rows

    def _calibrate_afresh(self, trained: Trained, rows: Dataset, plan: SplitPlan) -> list[int]:
        """Keep a calibration on these rows.

        Gives those of them that count as missed, whatever their score.
        """
        shape, conceded = within_new_limits(self.shape_, rows.y)
        self._keep_recalibration(trained, rows, plan, _calibrate(trained, shape, rows, plan, conceded))
        self.shape_ = shape
        return [row for row, _ in conceded]

    def _models_own(self, rows: Rows, given: ArrayLike | None) -> FloatArray:
        """What is handed in could be the corrected prediction, so a model that can be asked is."""
        asked = self._corrects and "prediction" not in self.conditions_
        return predict_numbers(self.estimator_, rows, None if asked else given)

    def _answers(
        self, rows: Rows, given: ArrayLike | None, conditions: dict[str, Any], added: FloatArray | None
    ) -> RowAnswers:
        own = self._models_own(rows, given)
        return RowAnswers(rows, own, self.shape_, self.calibrated_, self.target_bounds_, conditions, added)

    def _labelled(self, X: Rows | None, y: ArrayLike, **columns: Any) -> Dataset:
        target = finite_vector(target_column(y), "The target")
        check_within(self.target_bounds, target)
        if (given := columns.get("outputs")) is not None:
            columns["outputs"] = raw_predictions(None, as_rows(given), given)
        return Dataset.checked(X, target, **columns)

    def _shape_learner(self, model: Any, data: Dataset) -> ShapeLearner:
        wish = self.correct_prediction
        if wish not in (True, False, "auto"):
            raise ValueError(f'correct_prediction must be True, False or "auto"; got {wish!r}.')
        corrects = self.estimator is None and not is_frozen(model) if wish == "auto" else bool(wish)
        learner = resolve_shape(self.interval_shape, self.lower_tail_share, corrects)
        if wish != "auto" and wish and not isinstance(learner, Auto | Recentred):
            raise ValueError(
                f"{Setting('correct_prediction', True)} needs a shape that learns a centre: "
                f"{Setting('interval_shape', 'auto')} or {Setting('interval_shape', 'recentred')}."
            )
        if isinstance(learner, Auto) and is_frozen(model) and data.n_units < _LEAST_ROWS_TO_SHARE:
            if self.lower_tail_share is not None:
                return Asymmetric(self.lower_tail_share)
            return Absolute(reason="There are too few rows to spare any for learning a shape.")
        return learner

    def _request(self, model: Any, data: Dataset) -> SplitRequest:
        learner = self._shape_learner(model, data)
        share = getattr(learner, "lower_tail_share", None)
        return self._request_for(model, data, learner, as_tail_share(0.5 if share == "auto" else share))

    def _divide(self, data: Dataset, deployment_X: Rows | None) -> tuple[Dataset, Trainer, Division]:
        model = self._model_for(data)
        data, trainer = self._rows_and_trainer(model, data)
        request = self._request(model, data)
        may_correct = getattr(self._shape_learner(model, data), "corrects", False)
        lengths = IntervalLengths(request.lower_tail_share is not None, may_correct)
        return data, trainer, divide(request, data, trainer, lengths, deployment_X)


def _calibrate(
    trained: Trained,
    shape: IntervalShape,
    rows: Dataset,
    plan: SplitPlan,
    conceded: Sequence[tuple[int, int]] = (),
) -> Calibrated:
    prediction = raw_predictions(trained.model, rows.X, rows.outputs, plan.calibration_indices)
    return calibrate_intervals(
        shape, rows.X, prediction, rows.y, plan.terms, conditions_of(rows, trained), conceded
    )
