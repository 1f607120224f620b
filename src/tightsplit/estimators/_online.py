"""Intervals for rows in time order, kept on their level by feedback."""

from math import ceil
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from ..core import (
    AdaptiveCalibration,
    BoolArray,
    FloatArray,
    InfiniteIntervalWarning,
    IntArray,
    Levels,
    Thresholds,
    as_fraction,
    as_levels,
    as_rows,
    finite_vector,
    is_single_level,
    least_calibration_size,
    percent,
    take_rows,
    warn,
)
from ..metrics import covered
from ..planning import ChronologicalPlanner
from ..shapes import ShapeLearner
from ._base import ModelWrapper
from ._bounds import check_within
from ._dataset import target_column
from ._parallel import inner_loops_stay_here
from ._regressor import ConformalRegressor
from ._training import predict_numbers

_MISSES_IN_WINDOW = 50
_SPARE_MISSES = 20


class OnlineConformalRegressor(RegressorMixin, ModelWrapper):  # type: ignore[misc]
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
        estimator: Any scikit-learn regressor or Pipeline; a `FrozenEstimator` if it is already fitted.
            None is gradient boosting for mixed tables. It is trained once, by `fit`.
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
    """

    regressor_: ConformalRegressor
    calibration_: AdaptiveCalibration
    n_covered_: IntArray

    def __init__(
        self,
        estimator: Any = None,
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
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on the early rows, take the first scores from the late ones, and start counting afresh."""
        levels = as_levels(self.confidence_level)
        given = None if self.step_size is None else as_fraction(self.step_size, "step_size")
        steps = [float(given or (1 - level) / _SPARE_MISSES) for level in levels]
        window = ceil(_MISSES_IN_WINDOW / (1 - max(levels))) if self.window is None else self.window
        if not isinstance(window, Integral) or window < least_calibration_size(levels):
            raise ValueError(f"window must be a whole number of rows, enough for the level; got {window!r}.")
        regressor = ConformalRegressor(
            self.estimator,
            self.confidence_level,
            ChronologicalPlanner(self.train_share),
            self.interval_shape,
            self.random_state,
            self.n_jobs,
            target_bounds=self.target_bounds,
        ).fit(X, y, sample_weight)
        late, scores = regressor.plan_.calibration_indices[-window:], np.empty(0)
        if len(late):
            scores = regressor.conformity_scores(take_rows(as_rows(X), late), np.asarray(y)[late])
        nothing = np.zeros(len(levels), dtype=np.int64)
        self.regressor_, self.estimator_, self.n_covered_ = regressor, regressor.estimator_, nothing
        self.calibration_ = AdaptiveCalibration(
            scores, int(window), list(map(float, levels)), steps, nothing, regressor.plan_.lower_tail_share
        )
        return self

    def predict(self, X: Any) -> Any:
        """The model's own predictions."""
        self._require_fitted()
        return self.estimator_.predict(X)

    def predict_interval(self, X: Any) -> FloatArray:
        """Lower and upper bounds as things stand: shape (rows, 2), or (rows, 2, levels) for a list of levels.

        After a run of misses the bounds can be infinite, with a warning; the guarantee rests on that.
        """
        self._require_fitted()
        return self._issue(self._bounds(X, *self.calibration_.thresholds()))

    def update(self, X: Any, y: ArrayLike) -> Self:
        """Learn the targets of rows whose intervals were all predicted since the last update.

        They are judged by those intervals. A batch of B rows lowers the step to at most 1/(2B) from then on,
        so that it cannot overshoot. For rows that arrived one at a time, use `replay`.
        """
        scores, target = self._scores(X, y)
        thresholds, empty = self.calibration_.thresholds()
        self._record(target, self._bounds(X, thresholds, empty), self.calibration_.after(scores, thresholds))
        return self

    def replay(self, X: Any, y: ArrayLike) -> FloatArray:
        """Predict and update one row at a time, and give the interval that each row got.

        It equals that loop, without calling the model for each row. Use it to backtest or to catch up.
        """
        scores, target = self._scores(X, y)
        state = self.calibration_
        lower, upper = np.empty((2, len(state.levels), len(scores)))
        empty = np.empty(lower.shape, dtype=bool)
        for row in range(len(scores)):
            thresholds, empty[:, row] = state.thresholds()
            lower[:, [row]], upper[:, [row]] = thresholds
            state = state.after(scores[row : row + 1], thresholds)
        bounds = self._bounds(X, Thresholds(lower, upper), empty.T)
        issued = self._issue(bounds)
        self._record(target, bounds, state)
        return issued

    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float]:
        """The range in which the share of rows covered since `fit` must lie, whatever the rows were.

        The upper end assumes one level, and that no target falls exactly on an interval of no width.
        """
        self._require_fitted()
        state = self.calibration_
        level = state.levels[0] if confidence_level is None else float(as_fraction(confidence_level))
        if level not in state.levels:
            raise ValueError(f"Only the levels given to fit are tracked: {state.levels}; got {level}.")
        if state.n_seen == 0:
            return 0.0, 1.0
        below, above = state.slack()[:, state.levels.index(level)] / state.n_seen
        return max(level - float(below), 0.0), min(level + float(above), 1.0)

    def summary(self) -> str:
        """The state of the stream and the guarantee in words."""
        self._require_fitted()
        state = self.calibration_
        lines = [
            f"Adaptive conformal inference on the latest {len(state.scores):,} scores, "
            f"with {state.n_seen:,} rows seen since fitting."
        ]
        for level, spare, hits in zip(state.levels, state.slack()[0], self.n_covered_, strict=True):
            so_far = f" So far {hits / state.n_seen:.1%} were covered." if state.n_seen else ""
            lines.append(
                f"At {percent(level)}, the misses never exceed {percent(1 - as_fraction(level))} of the rows "
                f"by more than {ceil(spare):,}.{so_far}"
            )
        pace = "one at a time" if state.largest_batch == 1 else f"at most {state.largest_batch:,} at a time"
        lines.append(
            f"That holds for any sequence of rows, if all their targets reach update, {pace}. "
            "It promises nothing for any one row, and bounds can be infinite."
        )
        return "\n".join(lines)

    def _scores(self, X: Any, y: ArrayLike) -> tuple[FloatArray, FloatArray]:
        self._require_fitted()
        target = finite_vector(target_column(np.atleast_1d(y)), "The target")
        check_within(self.regressor_.target_bounds, target)
        return self.regressor_.conformity_scores(X, target), target

    def _bounds(self, X: Any, thresholds: Thresholds, empty: BoolArray) -> FloatArray:
        """Intervals (rows, 2, levels). One that should hold nothing is a single point."""
        bounds = self.regressor_.bounds_at(X, thresholds)
        if not empty.any():
            return bounds
        point = np.clip(predict_numbers(self.estimator_, X)[:, None], bounds[:, 0], bounds[:, 1])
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
