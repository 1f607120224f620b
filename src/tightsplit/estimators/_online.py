"""Intervals for rows in time order, kept on their level by feedback."""

from collections.abc import Sequence
from copy import copy
from math import ceil
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from ..calibration._allowances import Allowances
from ..calibration._guarantee import LongRunGuarantee
from ..core._adaptive import AdaptiveCalibration
from ..core._arrays import BoolArray, FloatArray, IntArray, finite_vector
from ..core._calibration import InfiniteIntervalWarning, Thresholds
from ..core._levels import Level, Levels, as_fraction, as_levels, is_single_level
from ..core._messages import warn
from ..core._ranks import least_calibration_size
from ..core._rows import Rows, as_rows, take_rows
from ..core._state import saved_as
from ..fitting._dataset import target_column
from ..fitting._parallel import inner_loops_stay_here
from ..learners._models import UsersModel
from ..metrics import covered
from ..planning._fixed import ChronologicalPlanner
from ..planning._plan import SplitPlan
from ..shapes._protocol import ShapeLearner
from ._base import ConformalEstimator
from ._bounds import check_within
from ._regressor import ConformalRegressor

_MISSES_IN_WINDOW = 50
_SPARE_MISSES = 20


@saved_as(
    "OnlineConformalRegressor",
    "estimator confidence_level step_size window train_share interval_shape random_state n_jobs "
    "target_bounds",
    fitted="regressor_ estimator_ inputs_ findings_ calibration_ n_covered_",
)
class OnlineConformalRegressor(RegressorMixin, ConformalEstimator):  # type: ignore[misc]
    """Adaptive conformal inference: long-run coverage for any stream of rows, however it drifts.

    Call `predict_interval`, then `update` once the targets are known. Misses widen the next intervals and
    hits narrow them. The guarantee is about the share of rows covered so far, not about any one row.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(1200, 1))
        >>> y = X[:, 0] + rng.normal(size=1200) * np.linspace(1, 4, 1200)
        >>> model = OnlineConformalRegressor(Ridge()).fit(X[:200], y[:200])
        >>> model.replay(X[200:], y[200:]).shape, model.coverage_bounds()[0]
        ((1000, 2), 0.879)

    Args:
        estimator: As in `ConformalRegressor`. It is trained once, by `fit`. With no model, hand `prediction`
            to every method.
        confidence_level: The level, or a list of levels, to track.
        step_size: γ, by how much one row moves the working level. None is (1 - level)/20.
        window: How many of the latest scores give the thresholds. None is 50/(1 - level).
        train_share: The share of `fit`'s rows, from the first, that trains. None lets the planner choose.
        interval_shape: As in `ConformalRegressor`.
        random_state: Seeds the shape, and any part of `estimator` that has no seed.
        n_jobs: How many pilots are fitted at once, as in joblib.
        target_bounds: Known (least, greatest) values of the target; either may be None.

    Attributes:
        regressor_ (ConformalRegressor): The model and the shape, from a chronological split.
        estimator_: That model.
        calibration_ (AdaptiveCalibration): The latest scores, and the counts that set the working level.
        n_covered_ (ndarray): For each level, how many of the rows since `fit` lay in their intervals.
        guarantee_ (Guarantee): What is promised of the rows so far.
    """

    regressor_: ConformalRegressor
    calibration_: AdaptiveCalibration
    n_covered_: IntArray

    def __init__(
        self,
        estimator: UsersModel | None = None,
        confidence_level: Levels = 0.9,
        *,
        step_size: float | None = None,
        window: int | None = None,
        train_share: float | None = None,
        interval_shape: str | ShapeLearner = "absolute",
        random_state: Any = None,
        n_jobs: int | None = None,
        target_bounds: tuple[float | None, float | None] | None = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.step_size = step_size
        self.window = window
        self.train_share = train_share
        self.interval_shape = interval_shape
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.target_bounds = target_bounds

    @inner_loops_stay_here()
    def fit(
        self,
        X: Rows | None,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        prediction: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Train on the early rows, take the first scores from the late ones, and start counting afresh.

        The arguments are those of `ConformalRegressor.fit`, without strata, groups or shift.
        """
        if refused := sorted(fit_params.keys() & {"strata", "groups", "likelihood_ratio", "deployment_X"}):
            raise TypeError(f"An online model follows one stream of rows, so it takes no {refused[0]}.")
        window = self._window()
        regressor = self._regressor().fit(X, y, sample_weight, prediction=prediction, **fit_params)
        return self._start(regressor, window, X, y, prediction)

    def recalibrate(self, X: Rows | None, y: ArrayLike, *, prediction: ArrayLike | None = None) -> Self:
        """Forget the scores and the counts, and start afresh from these rows, oldest first."""
        self._require_fitted()
        regressor = copy(self.regressor_).recalibrate(X, y, prediction=prediction)
        return self._start(regressor, self._window(), X, y, prediction)

    def rows_sure_to_train(self, y: ArrayLike, *, strata: Any = None, groups: Any = None) -> IntArray:
        return self._regressor().rows_sure_to_train(y)

    @property
    def plan_(self) -> SplitPlan:
        """The split that gave the first scores."""
        return self.regressor_.plan_

    @property
    def allowances_(self) -> Allowances | None:  # type: ignore[override]
        """What tells unfamiliar rows. None is widened, since the feedback sets every width."""
        return self.regressor_.allowances_ and Allowances(self.regressor_.allowances_.familiar)

    @property
    def interval_shape_(self) -> str:
        """The name of the shape in use."""
        return self.regressor_.interval_shape_

    @property
    def guarantee_(self) -> LongRunGuarantee:
        """What is promised of the rows so far."""
        state = self.calibration_
        return LongRunGuarantee(
            levels=tuple(state.levels), state=state, n_covered=tuple(self.n_covered_.tolist())
        )

    def predict(self, X: Rows | None, *, prediction: ArrayLike | None = None) -> Any:
        """The model's own predictions."""
        self._require_fitted()
        return self.regressor_.predict(X, prediction=prediction)

    def regions(self, X: Rows | None, levels: Sequence[Level], **conditions: Any) -> FloatArray:
        if tuple(map(float, as_levels(tuple(levels)))) != self.guarantee_.levels:
            raise ValueError(
                f"An online model keeps to the levels that it was fitted with: {self.calibration_.levels}."
            )
        return self.predict_interval(X, **conditions).reshape(-1, 2, len(levels))

    def predict_interval(self, X: Rows | None, *, prediction: ArrayLike | None = None) -> FloatArray:
        """Lower and upper bounds as things stand: shape (rows, 2), or (rows, 2, levels) for a list of levels.

        After a run of misses the bounds can be infinite, with a warning; the guarantee rests on that.
        """
        self._require_fitted()
        return self._issue(self._bounds(X, prediction, *self.calibration_.thresholds()))

    def update(self, X: Rows | None, y: ArrayLike, *, prediction: ArrayLike | None = None) -> Self:
        """Learn the targets of rows whose intervals were all predicted since the last update.

        They are judged by those intervals. A batch of B rows lowers the step to at most 1/(2B) from then on,
        so that it cannot overshoot. For rows that arrived one at a time, use `replay`.
        """
        scores, target = self._scores(X, y, prediction)
        thresholds, empty = self.calibration_.thresholds()
        self._record(
            target,
            self._bounds(X, prediction, thresholds, empty),
            self.calibration_.after(scores, thresholds),
        )
        return self

    def replay(self, X: Rows | None, y: ArrayLike, *, prediction: ArrayLike | None = None) -> FloatArray:
        """Predict and update one row at a time, and give the interval that each row got.

        It equals that loop, without calling the model for each row. Use it to backtest or to catch up.
        """
        scores, target = self._scores(X, y, prediction)
        state = self.calibration_
        lower, upper = np.empty((2, len(state.levels), len(scores)))
        empty = np.empty(lower.shape, dtype=bool)
        for row in range(len(scores)):
            thresholds, empty[:, row] = state.thresholds()
            lower[:, [row]], upper[:, [row]] = thresholds
            state = state.after(scores[row : row + 1], thresholds)
        bounds = self._bounds(X, prediction, Thresholds(lower, upper), empty.T)
        issued = self._issue(bounds)
        self._record(target, bounds, state)
        return issued

    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float]:
        """The range in which the share of rows covered since `fit` must lie, whatever the rows were.

        The upper end assumes one level, and that no target falls exactly on an interval of no width.
        """
        self._require_fitted()
        return self.guarantee_.coverage_bounds(confidence_level)

    def summary(self) -> str:
        """The state of the stream and the guarantee in words."""
        self._require_fitted()
        state = self.calibration_
        method = (
            f"Adaptive conformal inference on the latest {len(state.scores):,} scores, "
            f"with {state.n_seen:,} rows seen since "
            f"{'recalibrating' if self.plan_.recalibrated else 'fitting'}."
        )
        return "\n".join([method, *self.guarantee_.sentences(), *self.remarks()])

    def _regressor(self) -> ConformalRegressor:
        split = ChronologicalPlanner(self.train_share)
        return ConformalRegressor(
            self.estimator,
            self.confidence_level,
            split,
            self.interval_shape,
            self.random_state,
            self.n_jobs,
            target_bounds=self.target_bounds,
            correct_prediction=False,
        )

    def _window(self) -> int:
        levels = as_levels(self.confidence_level)
        window = ceil(_MISSES_IN_WINDOW / (1 - max(levels))) if self.window is None else self.window
        if not isinstance(window, Integral) or window < least_calibration_size(levels):
            raise ValueError(f"window must be a whole number of rows, enough for the level; got {window!r}.")
        return int(window)

    def _start(
        self,
        regressor: ConformalRegressor,
        window: int,
        X: Rows | None,
        y: ArrayLike,
        prediction: ArrayLike | None,
    ) -> Self:
        """Take the first scores from the regressor's latest calibration rows, and count from nothing."""
        levels = as_levels(self.confidence_level)
        given = None if self.step_size is None else as_fraction(self.step_size, "step_size")
        steps = [float(given or (1 - level) / _SPARE_MISSES) for level in levels]
        late, scores = regressor.plan_.calibration_indices[-window:], np.empty(0)
        if len(late):
            rows, given = (
                None if part is None else take_rows(as_rows(part), late) for part in (X, prediction)
            )
            scores = regressor.conformity_scores(rows, np.asarray(y)[late], prediction=given)
        nothing = np.zeros(len(levels), dtype=np.int64)
        self.regressor_, self.estimator_, self.inputs_ = regressor, regressor.estimator_, regressor.inputs_
        self.n_covered_, self.findings_ = nothing, regressor.findings_
        self.calibration_ = AdaptiveCalibration(
            scores, window, list(map(float, levels)), steps, nothing, regressor.plan_.lower_tail_share
        )
        return self

    def _scores(
        self, X: Rows | None, y: ArrayLike, prediction: ArrayLike | None
    ) -> tuple[FloatArray, FloatArray]:
        self._require_fitted()
        target = finite_vector(target_column(np.atleast_1d(y)), "The target")
        check_within(self.regressor_.target_bounds, target)
        return self.regressor_.conformity_scores(X, target, prediction=prediction), target

    def _bounds(
        self, X: Rows | None, prediction: ArrayLike | None, thresholds: Thresholds, empty: BoolArray
    ) -> FloatArray:
        """Intervals (rows, 2, levels). One that should hold nothing is a single point."""
        bounds = self.regressor_.bounds_at(X, thresholds, prediction)
        if not empty.any():
            return bounds
        point = np.clip(
            np.reshape(self.predict(X, prediction=prediction), (-1, 1)), bounds[:, 0], bounds[:, 1]
        )
        return np.where(empty[..., None, :], point[:, None], bounds)

    def _issue(self, bounds: FloatArray) -> FloatArray:
        if unbounded := np.count_nonzero((np.isinf(bounds[:, 0]) & np.isinf(bounds[:, 1])).any(axis=1)):
            warn(
                f"The bounds of {unbounded:,} of {len(bounds):,} rows are infinite: there have been too many "
                "misses lately, or too few scores so far. They narrow again with updates.",
                InfiniteIntervalWarning,
            )
        return bounds[:, :, 0] if is_single_level(self.regressor_.confidence_level) else bounds

    def _record(self, y: FloatArray, bounds: FloatArray, state: AdaptiveCalibration) -> None:
        self.n_covered_, self.calibration_ = self.n_covered_ + covered(y, bounds).sum(axis=0), state
