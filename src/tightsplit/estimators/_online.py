"""Intervals for rows in time order, kept on their level by feedback."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from threading import RLock
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._errors import Setting
from ..calibration._allowances import Allowances
from ..calibration._guarantee import LongRunGuarantee
from ..calibration._stream import Awaited, Stream, Tickets
from ..columns._hashes import row_hashes
from ..core._adaptive import AdaptiveCalibration, default_window
from ..core._arrays import BoolArray, FloatArray, IntArray, finite_vector
from ..core._calibration import InfiniteIntervalWarning
from ..core._labels import Labels
from ..core._levels import Level, Levels, as_levels, is_single_level
from ..core._messages import warn
from ..core._ranks import least_calibration_size
from ..core._rows import Rows, as_rows, count_rows, has_features, take_rows
from ..core._state import saved_as
from ..fitting._dataset import checked_labels, target_column
from ..fitting._parallel import inner_loops_stay_here
from ..learners._models import UsersModel
from ..metrics import covered
from ..planning._fixed import ChronologicalPlanner
from ..planning._plan import SplitPlan
from ..shapes._protocol import ShapeLearner
from ._base import ConformalEstimator
from ._bounds import check_within, ends_of
from ._regressor import ConformalRegressor

_ROWS_A_STRATUM = 20
_ROWS_COMPARED = 2_000
_turn = RLock()


@saved_as(
    "OnlineConformalRegressor",
    "estimator confidence_level step_size window train_share interval_shape random_state n_jobs "
    "target_bounds allow_infinite",
    fitted="regressor_ estimator_ inputs_ findings_ stream_ awaited_ n_covered_",
)
class OnlineConformalRegressor(RegressorMixin, ConformalEstimator):  # type: ignore[misc]
    """Adaptive conformal inference: long-run coverage for any stream of rows, however it drifts.

    Call `predict_interval`, then `update` once the targets are known, however late. Misses widen the next
    intervals and hits narrow them. The guarantee is about the share of rows covered so far, not about any one
    row.

    Examples:
        >>> from sklearn.linear_model import Ridge
        >>> rng = np.random.default_rng(0)
        >>> X = rng.normal(size=(1200, 1))
        >>> y = X[:, 0] + rng.normal(size=1200) * np.linspace(1, 4, 1200)
        >>> model = OnlineConformalRegressor(Ridge()).fit(X[:200], y[:200])
        >>> model.replay(X[200:], y[200:]).shape, model.coverage_bounds()[0]
        ((1000, 2), 0.8791)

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
        allow_infinite: Whether a run of misses can make the bounds infinite. The bound on the misses then
            does not grow with the size of a shock.

    Attributes:
        regressor_ (ConformalRegressor): The model and the shape, from a chronological split.
        estimator_: That model.
        n_covered_ (ndarray): For each level, how many of the rows since `fit` lay in their intervals.
        guarantee_ (Guarantee): What is promised of the rows so far.
    """

    regressor_: ConformalRegressor
    stream_: Stream
    awaited_: Awaited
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
        allow_infinite: bool = False,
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
        self.allow_infinite = allow_infinite

    @inner_loops_stay_here()
    def fit(
        self,
        X: Rows | None,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        strata: Any = None,
        prediction: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Train on the early rows, take the first scores from the late ones, and start counting afresh.

        Args:
            X: The rows, oldest first. With `prediction` it may be None.
            y: Finite targets, of shape (rows,).
            sample_weight: As in `ConformalRegressor.fit`.
            strata: A label a row. Each stratum keeps its own scores and its own count of misses.
            prediction: As in `ConformalRegressor.fit`.
            **fit_params: For the model's own `fit`. Groups and shift are refused.

        Returns:
            This estimator.
        """
        if refused := sorted(fit_params.keys() & {"groups", "likelihood_ratio", "deployment_X"}):
            raise TypeError(f"An online model follows one stream of rows, so it takes no {refused[0]}.")
        self._window()
        labels = checked_labels(strata, len(target_column(y)), "strata")
        regressor = self._regressor(labels).fit(X, y, sample_weight, prediction=prediction, **fit_params)
        return self._start(regressor, X, y, labels, prediction)

    def recalibrate(
        self, X: Rows | None, y: ArrayLike, *, strata: Any = None, prediction: ArrayLike | None = None
    ) -> Self:
        """Forget the scores and the counts, and start afresh from these rows.

        Args:
            X: Rows that the model has never seen, oldest first.
            y: Their targets.
            strata: Needed if `fit` had them.
            prediction: Needed if there is no model.

        Returns:
            This estimator.
        """
        labels = self._strata(strata, count_rows(as_rows(y)))
        regressor = copy(self.regressor_).set_params(min_calibration_size=None)
        return self._start(regressor.recalibrate(X, y, prediction=prediction), X, y, labels, prediction)

    def rows_sure_to_train(self, y: ArrayLike, *, strata: Any = None, groups: Any = None) -> IntArray:
        return self._regressor(checked_labels(strata, count_rows(as_rows(y)), "strata")).rows_sure_to_train(y)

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
        pooled, strata = self.stream_.pooled, self.stream_.strata
        return LongRunGuarantee(
            levels=tuple(pooled.levels),
            states=tuple(strata.values()) if strata else (pooled,),
            n_covered=tuple(self.n_covered_.tolist()),
            stratified=strata is not None,
        )

    @property
    def calibration_(self) -> AdaptiveCalibration:
        """The latest scores of all rows; without strata, also the counts that set the working level."""
        return self.stream_.pooled

    @property
    def conditions_(self) -> tuple[str, ...]:
        return (*(["strata"] * (self.stream_.strata is not None)), *super().conditions_)

    def predict(self, X: Rows | None, *, prediction: ArrayLike | None = None) -> Any:
        """The model's own predictions.

        Args:
            X: As in `predict_interval`.
            prediction: Likewise.

        Returns:
            Shape (rows,).
        """
        self._require_fitted()
        return self.regressor_.predict(X, prediction=prediction)

    def regions(self, X: Rows | None, levels: Sequence[Level] | None = None, **conditions: Any) -> FloatArray:
        if levels is not None and tuple(map(float, as_levels(tuple(levels)))) != self.guarantee_.levels:
            raise ValueError(
                f"An online model keeps to the levels that it was fitted with: {self.calibration_.levels}."
            )
        prediction, n_rows = conditions.get("prediction"), _count(X, conditions.get("prediction"))
        return self._bounds(
            X, prediction, self.stream_.tickets(self._strata(conditions.get("strata"), n_rows), n_rows)
        )

    def predict_interval(
        self, X: Rows | None, *, strata: Any = None, prediction: ArrayLike | None = None
    ) -> FloatArray:
        """Lower and upper bounds as things stand.

        They are remembered by each row's values, so that `update` can judge its target by them.

        Args:
            X: The new rows.
            strata: Needed if `fit` had them.
            prediction: Needed if there is no model.

        Returns:
            Shape (rows, 2), or (rows, 2, levels) for a list of levels.
        """
        labels = self._strata(strata, n_rows := _count(X, prediction))
        tickets = self.stream_.tickets(labels, n_rows)
        bounds, hashes = self._bounds(X, prediction, tickets), self._hashes(X, labels, prediction)
        with _turn:
            self.awaited_.add(hashes, tickets)
        return self._issue(bounds)

    def update(
        self,
        X: Rows | None,
        y: ArrayLike,
        *,
        strata: Any = None,
        prediction: ArrayLike | None = None,
        intervals: ArrayLike | None = None,
    ) -> Self:
        """Learn some rows' targets, each judged by the interval that `predict_interval` gave for its row.

        A row that was given none is judged by the one that it would get now. With P rows awaited at a time,
        the step falls to at most 1/(5P) from then on, so that the intervals do not swing.

        Args:
            X: The rows, as `predict_interval` had them.
            y: Their targets.
            strata: Needed if `fit` had them.
            prediction: Needed if there is no model.
            intervals: What they were given, if that was by another copy of this model, as in a web service.

        Returns:
            This estimator.
        """
        scores, target = self._scores(X, y, prediction)
        labels, rows = self._strata(strata, len(target)), np.arange(len(target))
        given = None if intervals is None else self._covered_by(intervals, target)
        hashes = self._hashes(X, labels, prediction)
        with _turn:
            tickets = self.awaited_.claim(hashes, self.stream_.tickets(labels, len(target)))
            hits = covered(target, self._bounds(X, prediction, tickets)) if given is None else given
            self.stream_ = self.stream_.after(labels, rows, scores, ~hits.T, tickets)
            self.n_covered_ = self.n_covered_ + hits.sum(axis=0)
        return self

    def replay(
        self,
        X: Rows | None,
        y: ArrayLike,
        *,
        strata: Any = None,
        prediction: ArrayLike | None = None,
        times: Any = None,
        delay: int = 0,
        skip_missing: bool = False,
    ) -> FloatArray:
        """Predict and update one row at a time, and give the interval that each row got.

        It equals that loop, without calling the model for each row. Use it to backtest or to catch up.

        Args:
            X: The rows, oldest first.
            y: Their targets.
            strata: Needed if `fit` had them.
            prediction: Needed if there is no model.
            times: A label a row, such as its date. Neighbours with equal labels are predicted together.
            delay: Targets arrive so many rows, or `times`, late. All have arrived when this returns.
            skip_missing: Whether a target may be NaN. Such a row gets an interval, and teaches nothing.

        Returns:
            Shape (rows, 2), or (rows, 2, levels) for a list of levels.
        """
        if not isinstance(delay, Integral) or delay < 0:
            raise ValueError(f"delay must be a whole number, 0 or more; got {delay!r}.")
        scores, target = self._scores(X, y, prediction, skip_missing)
        labels, starts, known = self._strata(strata, len(target)), np.arange(len(target)), ~np.isnan(target)
        if (moments := checked_labels(times, len(target), "times")) is not None:
            starts = np.flatnonzero(np.diff(moments.codes, prepend=-1))
        with _turn:
            stream, tickets = self.stream_.replayed(labels, scores, starts, int(delay))
            bounds = self._bounds(X, prediction, tickets)
            hits = covered(target[known], bounds[known]).sum(axis=0)
            self.stream_, self.n_covered_ = stream, self.n_covered_ + hits
        return self._issue(bounds)

    def coverage_bounds(self, confidence_level: float | None = None) -> tuple[float, float]:
        """The range in which the share of rows covered since `fit` must lie, whatever the rows were.

        The upper end assumes one level, and that no target falls exactly on an interval of no width.

        Args:
            confidence_level: One of the levels that are tracked; by default, the first.

        Returns:
            The least and the greatest share.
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

    def _regressor(self, strata: Labels | None) -> ConformalRegressor:
        split = ChronologicalPlanner(self.train_share)
        return ConformalRegressor(
            self.estimator,
            self.confidence_level,
            split,
            self.interval_shape,
            self.random_state,
            self.n_jobs,
            target_bounds=self.target_bounds,
            min_calibration_size=None
            if strata is None
            else min(_ROWS_A_STRATUM * len(strata.names), len(strata.codes) // 3),
            correct_prediction=False,
        )

    def _window(self) -> int:
        levels = as_levels(self.confidence_level)
        window = default_window(self.confidence_level) if self.window is None else self.window
        if not isinstance(window, Integral) or window < least_calibration_size(levels):
            raise ValueError(f"window must be a whole number of rows, enough for the level; got {window!r}.")
        return int(window)

    def _start(
        self,
        regressor: ConformalRegressor,
        X: Rows | None,
        y: ArrayLike,
        strata: Labels | None,
        prediction: ArrayLike | None,
    ) -> Self:
        """Take the first scores from the regressor's latest calibration rows, and count from nothing."""
        window, share = self._window(), regressor.plan_.lower_tail_share
        late, scores = (
            regressor.plan_.calibration_indices[-window * (len(strata.names) if strata else 1) :],
            np.empty(0),
        )
        if len(late):
            scores = regressor.conformity_scores(
                _taken(X, late), np.asarray(y)[late], prediction=_taken(prediction, late)
            )
        pooled = AdaptiveCalibration.starting(
            scores, window, list(self.levels), self.step_size, share, not self.allow_infinite
        )
        states = None
        if strata is not None:
            states = {
                name: replace(pooled, scores=scores[strata.codes[late] == code][-window:])
                for code, name in enumerate(strata.names)
            }
        self.regressor_, self.estimator_, self.inputs_ = regressor, regressor.estimator_, regressor.inputs_
        self.stream_, self.findings_ = Stream(pooled, states), regressor.findings_
        self.n_covered_, latest = (
            np.zeros(len(self.levels), dtype=np.int64),
            np.arange(len(np.asarray(y)))[-_ROWS_COMPARED:],
        )
        hashes = self._hashes(_taken(X, latest), strata and strata.take(latest), _taken(prediction, latest))
        self.awaited_ = Awaited(rows_repeat=len(set(hashes)) < 0.99 * len(hashes))
        return self

    def _strata(self, strata: Any, n_rows: int) -> Labels | None:
        self._require_fitted()
        if (strata is None) != (self.stream_.strata is None):
            raise ValueError(f"Give {Setting('strata')} both to fit and with every later row, or to neither.")
        return checked_labels(strata, n_rows, "strata")

    def _hashes(self, X: Rows | None, strata: Labels | None, prediction: ArrayLike | None) -> list[int]:
        """What tells a row from others: its features, or else its prediction; and its stratum."""
        if X is not None and has_features(X) and self.inputs_.width != 0:
            hashes = row_hashes(self.inputs_.arranged(X), 0)
        else:
            hashes = row_hashes(np.asarray(prediction).reshape(-1, 1), 0)
        if strata is not None:
            hashes += row_hashes(np.array(list(map(str, strata.names)), dtype=object)[:, None], 1)[
                strata.codes
            ]
        return list(hashes.tolist())

    def _scores(
        self, X: Rows | None, y: ArrayLike, prediction: ArrayLike | None, skip_missing: bool = False
    ) -> tuple[FloatArray, FloatArray]:
        self._require_fitted()
        target = target_column(np.atleast_1d(y))
        missing = pd.isna(target) & skip_missing
        stand_in = np.clip(0.0, *ends_of(self.regressor_.target_bounds))
        target = finite_vector(np.where(missing, stand_in, target) if missing.any() else target, "The target")
        check_within(self.regressor_.target_bounds, target)
        scores = self.regressor_.conformity_scores(X, target, prediction=prediction)
        return np.where(missing, np.nan, scores), np.where(missing, np.nan, target)

    def _covered_by(self, intervals: ArrayLike, y: FloatArray) -> BoolArray:
        bounds = np.asarray(intervals, dtype=np.float64)
        if bounds.size != 2 * len(y) * len(self.levels):
            raise ValueError(
                f"intervals must be what predict_interval gave for these rows; got shape {bounds.shape}."
            )
        return covered(y, bounds.reshape(len(y), 2, len(self.levels)))

    def _bounds(self, X: Rows | None, prediction: ArrayLike | None, tickets: Tickets) -> FloatArray:
        """Intervals (rows, 2, levels). One that should hold nothing is a single point."""
        bounds = self.regressor_.bounds_at(X, tickets.thresholds, prediction)
        if not (empty := self.calibration_.is_empty(tickets.working).T).any():
            return bounds
        point = np.clip(
            np.reshape(self.predict(X, prediction=prediction), (-1, 1)), bounds[:, 0], bounds[:, 1]
        )
        return np.where(empty[:, None, :], point[:, None], bounds)

    def _issue(self, bounds: FloatArray) -> FloatArray:
        if unbounded := np.count_nonzero((np.isinf(bounds[:, 0]) & np.isinf(bounds[:, 1])).any(axis=1)):
            warn(
                f"The bounds of {unbounded:,} of {len(bounds):,} rows are infinite: there have been too many "
                "misses lately, or too few scores so far. They narrow again with updates.",
                InfiniteIntervalWarning,
            )
        return bounds[:, :, 0] if is_single_level(self.regressor_.confidence_level) else bounds


def _count(X: Rows | None, prediction: Any) -> int:
    if X is None and prediction is None:
        raise ValueError("X can be None only if the model's predictions are handed in.")
    return count_rows(as_rows(prediction if X is None else X))


def _taken(values: Any, rows: IntArray) -> Any:
    return None if values is None else take_rows(as_rows(values), rows)
