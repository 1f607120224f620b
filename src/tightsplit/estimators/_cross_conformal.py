"""CV+ and jackknife+: every row both trains and calibrates."""

from math import floor
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from ..core import (
    Calibration,
    FloatArray,
    IntArray,
    Levels,
    as_levels,
    as_rows,
    count_rows,
    cross_bounds,
    cross_coverage,
    finite_vector,
    is_single_level,
    least_calibration_size,
    percent,
    take_rows,
)
from ..planning import RowOrder
from ._base import ModelWrapper
from ._bounds import check_within, clip_to
from ._dataset import Dataset, target_column
from ._default import default_model
from ._folds import assign_folds
from ._parallel import in_parallel, inner_loops_stay_here
from ._training import draw_seed, fit_copy, is_frozen, predict_numbers

_PREDICTIONS_AT_ONCE = 2**23  # 64 MiB
_SHIFT = "its guarantee is for new rows that are exchangeable with these, which shifted rows are not"
_WHY_NOT = {
    "strata": "its guarantee is over all rows together, not within a stratum",
    "likelihood_ratio": _SHIFT,
    "deployment_X": _SHIFT,
}


class CrossConformalRegressor(RegressorMixin, ModelWrapper):  # type: ignore[misc]
    """CV+ and jackknife+ intervals, for tables too small to give up rows for calibration.

    At level 1 - α the coverage is usually near 1 - α. What is guaranteed for exchangeable rows is 1 - 2α
    for jackknife+, and a little less for CV+: see `guaranteed_coverage`.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = CrossConformalRegressor(Ridge(0.1), cv="jackknife").fit(X[:40], y[:40])
        >>> model.predict_interval(X[40:43]).shape, model.guaranteed_coverage()
        ((3, 2), 0.8)

    Args:
        estimator: Any scikit-learn regressor or Pipeline. None is gradient boosting for mixed tables.
        confidence_level: The level, or a list of levels, to predict at by default; 0.5 or more.
        cv: A number of shuffled folds (at most one a row is made), "jackknife" for one fold a row, or a
            scikit-learn splitter that holds out each row once. With groups, it splits whole groups.
        random_state: Seeds the folds, and any part of `estimator` that has no seed.
        n_jobs: How many folds are fitted at once, as in joblib. Results do not depend on it.
        target_bounds: Known (least, greatest) values of the target; either may be None.

    Attributes:
        estimator_: The model fitted on all rows, for `predict`.
        estimators_ (list): The models that each left out one fold, for the intervals.
        residuals_ (ndarray): The absolute out-of-fold residual of each row, or of one row of each group.
        folds_ (ndarray): The fold of each of those residuals.
        calibration_ (Calibration): The same residuals, sorted.
        n_rows_ (int): The number of rows.
        n_groups_ (int | None): The number of groups, if there were groups.
    """

    def __init__(
        self,
        estimator: Any = None,
        confidence_level: Levels = 0.9,
        cv: Any = 10,
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        target_bounds: tuple[float | None, float | None] | None = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.target_bounds = target_bounds

    @inner_loops_stay_here()
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Any = None,
        **refused: Any,
    ) -> Self:
        """Fit a model without each fold, and one on all rows.

        Args:
            X: Anything that the model accepts. It reaches the model untouched.
            y: One finite number a row.
            sample_weight: Trains the models, and has no part in the residuals' ranks.
            groups: A label a row, where rows of a group depend on each other. Folds then hold whole groups,
                and one random row of each gives its residual, so the guarantee is for a row of a new group.
            refused: The strata and shift that `ConformalRegressor` takes are refused, with the reason.
        """
        self._check_request(refused)
        target = finite_vector(target_column(y), "The target")
        check_within(self.target_bounds, target)
        data = Dataset.checked(X, target, sample_weight=sample_weight, groups=groups)
        estimator = default_model(data.X) if self.estimator is None else self.estimator
        seed = draw_seed(self.random_state)
        rng = np.random.default_rng(seed)
        if data.groups is None:
            row_folds, scored = assign_folds(self.cv, len(data), "row", rng), np.arange(len(data))
        else:
            row_folds = assign_folds(self.cv, len(data.groups.names), "group", rng)[data.groups.codes]
            shuffled = rng.permutation(len(data))
            scored = shuffled[RowOrder.of(len(data), data.groups.codes[shuffled], None).leaders()]
        folds = row_folds[scored]
        # The guarantee needs a model that ignores the order of its rows; shuffling makes any model do so.
        order = RowOrder.of(len(data), None if data.groups is None else data.groups.codes, rng).rows
        whole = fit_copy(estimator, data.take(order), seed)
        jobs = (
            (estimator, data, order[row_folds[order] != fold], scored[folds == fold], seed)
            for fold in range(folds.max() + 1)
        )
        fits = in_parallel(_fit_without, jobs, self.n_jobs)
        residuals = np.empty(len(scored))
        residuals[np.argsort(folds, kind="stable")] = np.concatenate([errors for _, errors in fits])
        with self._all_or_nothing():
            self.estimator_, self.estimators_ = whole, [model for model, _ in fits]
            self.residuals_, self.folds_, self.target_bounds_ = residuals, folds, self.target_bounds
            self.n_rows_, self.n_groups_ = len(data), None if data.groups is None else len(scored)
            self.calibration_ = Calibration.from_scores(residuals)
            self.calibration_.thresholds(self.confidence_level)  # warns if the rows are too few
        return self

    def predict(self, X: Any) -> Any:
        """The predictions of the model that was fitted on all rows."""
        self._require_fitted()
        return self.estimator_.predict(X)

    def predict_interval(self, X: Any, confidence_level: Levels | None = None) -> FloatArray:
        """Lower and upper bounds: shape (rows, 2), or (rows, 2, levels) for a list of levels.

        Any level from 0.5 can be asked for without refitting. One that needs more rows than there were gets
        infinite bounds and a warning.
        """
        self._require_fitted()
        level = self.confidence_level if confidence_level is None else confidence_level
        _check_levels(level)
        self.calibration_.thresholds(level)  # warns if the rows are too few
        X = as_rows(X)
        n_rows, step = count_rows(X), max(_PREDICTIONS_AT_ONCE // len(self.estimators_), 1)
        if n_rows <= step:
            bounds = self._bounds(X, None, level)
        else:
            batches = np.array_split(np.arange(n_rows), -(-n_rows // step))
            bounds = np.concatenate([self._bounds(take_rows(X, rows), rows, level) for rows in batches])
        return bounds[:, :, 0] if is_single_level(level) else bounds

    def guaranteed_coverage(self, confidence_level: float | None = None) -> float:
        """The least coverage, on average over tables and new rows. The first level is the default."""
        self._require_fitted()
        level = as_levels(self.confidence_level)[0] if confidence_level is None else confidence_level
        return cross_coverage(np.bincount(self.folds_), level)

    def summary(self) -> str:
        """The method, the guarantee and its assumption in words."""
        self._require_fitted()
        n_folds, unit = len(self.estimators_), "row" if self.n_groups_ is None else "group"
        rows = f"{self.n_rows_:,} rows" + ("" if self.n_groups_ is None else f" ({self.n_groups_:,} groups)")
        method = (
            f"Jackknife+ on {rows}: {n_folds:,} models, each leaving out one {unit}."
            if n_folds == len(self.folds_)
            else f"CV+ on {rows}: {n_folds:,} models, each leaving out one fold."
        )
        holds = (
            "That holds over new rows that are exchangeable with these, not for each row by itself"
            if self.n_groups_ is None
            else "That holds for a row of a new group, if new groups are exchangeable with these"
        )
        promises = [self._promise_at(float(level), unit) for level in as_levels(self.confidence_level)]
        return "\n".join([method, *promises, f"{holds}, and if the model ignores the order of its rows."])

    def _promise_at(self, level: float, unit: str) -> str:
        needed = least_calibration_size(level)
        if len(self.folds_) < needed:
            return f"At {percent(level)} the bounds are infinite: it needs {needed:,} {unit}s."
        least = floor(round(self.guaranteed_coverage(level) * 1000, 6)) / 1000  # never round a promise up
        return (
            f"At {percent(level)}, coverage is usually near the level, and at least {least:.1%} on average."
        )

    def _bounds(self, X: Any, rows: IntArray | None, level: Levels) -> FloatArray:
        predictions = np.empty((count_rows(X), len(self.estimators_)))
        for fold, model in enumerate(self.estimators_):
            predictions[:, fold] = predict_numbers(model, X, rows)
        return clip_to(self.target_bounds_, cross_bounds(predictions, self.residuals_, self.folds_, level))

    def _check_request(self, refused: dict[str, Any]) -> None:
        for name, value in refused.items():
            if name not in _WHY_NOT:
                raise TypeError(f"fit() got an unexpected keyword argument {name!r}")
            if value is not None:
                raise ValueError(f"CV+ cannot take {name}: {_WHY_NOT[name]}. Use ConformalRegressor.")
        if is_frozen(self.estimator):
            raise ValueError(
                "CV+ refits the model without each fold, which a frozen model does not allow. "
                "ConformalRegressor calibrates one on all the rows, with a stronger guarantee."
            )
        self._refuse_precomputed()
        _check_levels(self.confidence_level)


def _check_levels(confidence_level: Levels) -> None:
    if 2 * min(as_levels(confidence_level)) < 1:
        raise ValueError(
            "CV+ needs a confidence_level of 0.5 or more: below that it guarantees nothing, and its bounds "
            "can cross. Use ConformalRegressor."
        )


def _fit_without(
    estimator: Any, data: Dataset, training: IntArray, scored: IntArray, seed: int
) -> tuple[Any, Any]:
    """The model of the other rows, and its absolute residuals on the scored ones."""
    model = fit_copy(estimator, data.take(training), seed)
    return model, np.abs(data.y[scored] - predict_numbers(model, take_rows(data.X, scored), scored))
