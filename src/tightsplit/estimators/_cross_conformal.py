"""CV+ and jackknife+: every row both trains and calibrates."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._errors import InputError, Setting
from ..calibration._guarantee import CrossGuarantee
from ..columns._copies import copies_in_words
from ..core._arrays import FloatArray, IntArray, finite_vector
from ..core._calibration import Calibration
from ..core._cross_selection import cross_bounds
from ..core._levels import Level, Levels, as_levels, is_single_level
from ..core._ranks import least_calibration_size
from ..core._rows import Rows, as_rows, count_rows, take_rows
from ..core._state import saved_as
from ..fitting._copies import draw_seed
from ..fitting._dataset import Dataset, target_column
from ..fitting._findings import examine
from ..fitting._folds import Folds
from ..fitting._parallel import in_parallel, inner_loops_stay_here
from ..fitting._players import FoldPlayer
from ..fitting._rehearsal import Stage, rehearse
from ..fitting._trained import describe_inputs
from ..fitting._training import Trainer, predict_numbers
from ..learners._models import UsersModel
from ..shapes._widening import stretched
from ._base import ConformalEstimator
from ._bounds import check_within, clip_to
from ._shown import Shown

_PREDICTIONS_AT_ONCE = 2**23  # 64 MiB
_FOLDS_REHEARSED = 20
_SHIFT = "its guarantee is for new rows that are exchangeable with these, which shifted rows are not"
_USE_A_SPLIT = ("Use ", Setting("ConformalRegressor"), ".")
_WHY_NOT = {
    "prediction": "it must refit the model without each fold",
    "strata": "its guarantee is over all rows together, not within a stratum",
    "likelihood_ratio": _SHIFT,
    "deployment_X": _SHIFT,
}


@saved_as(
    "CrossConformalRegressor",
    "estimator confidence_level cv random_state n_jobs target_bounds",
    fitted="estimator_ inputs_ estimators_ residuals_ folds_ target_bounds_ n_rows_ n_groups_ calibration_ "
    "row_folds_ allowances_ findings_",
)
class CrossConformalRegressor(RegressorMixin, ConformalEstimator):  # type: ignore[misc]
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
        cv: A number of equal, shuffled folds, "jackknife" for one fold a row, or a
            scikit-learn splitter that holds out each row once. With groups, it splits whole groups.
        random_state: Seeds the folds, and any part of `estimator` that has no seed.
        n_jobs: How many folds are fitted at once, as in joblib. Results do not depend on it.
        target_bounds: Known (least, greatest) values of the target; either may be None.

    Attributes:
        estimator_: The model fitted on all rows, for `predict`.
        estimators_ (list): The models that each left out one fold, for the intervals.
        residuals_ (ndarray): The absolute out-of-fold residual of each row in a fold, or of one a group.
        folds_ (ndarray): The fold of each of those residuals.
        row_folds_ (ndarray): The fold of each row: -1 if it trains in every fold, and -2 for a copy.
        calibration_ (Calibration): The same residuals, sorted.
        n_rows_ (int): The number of rows, without any copies.
        n_groups_ (int | None): The number of groups, if there were groups.
        guarantee_ (Guarantee): What the folds promise.
    """

    def __init__(
        self,
        estimator: UsersModel | None = None,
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
        X: Rows,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit a model without each fold, and one on all rows.

        Args:
            X: Anything that the model accepts. It reaches the model untouched.
            y: One finite number a row.
            sample_weight: Trains the models, and has no part in the residuals' ranks.
            groups: A label a row, where rows of a group depend on each other. Folds then hold whole groups,
                and one random row of each gives its residual, so the guarantee is for a row of a new group.
            **fit_params: For the model, as in `ConformalRegressor.fit`. The strata and shift that it takes
                are refused, with the reason.

        Returns:
            This estimator.
        """
        fit_params = _without_refused(fit_params)
        _check_levels(self.confidence_level)
        target = finite_vector(target_column(y), "The target")
        check_within(self.target_bounds, target)
        data = Dataset.checked(X, target, sample_weight=sample_weight, groups=groups, fit_params=fit_params)
        trainer = Trainer(self._model_for(data), draw_seed(self.random_state))
        if trainer.frozen:
            raise ValueError(
                "CV+ refits the model without each fold, which a frozen model does not allow. "
                "A split calibrates one on all the rows, with a stronger guarantee."
            )
        folds = Folds.cut(self.cv, data, trainer.seed, least_calibration_size(self.levels))
        of_scored = folds.of_rows[folds.scored]
        whole = trainer.fit(data.take(folds.order))
        jobs = (
            (trainer, data, folds.training_rows(fold), folds.scored[of_scored == fold])
            for fold in range(of_scored.max() + 1)
        )
        models, errors = map(list, zip(*in_parallel(_fit_without, jobs, self.n_jobs), strict=True))
        residuals = np.empty(len(of_scored))
        residuals[np.argsort(of_scored, kind="stable")] = np.concatenate(errors)
        calibration = Calibration.from_scores(residuals)
        calibration.thresholds(self.confidence_level)  # warns if the rows are too few

        inputs = describe_inputs(whole, take_rows(data.X, folds.order))
        stage = Stage(data, inputs, folds.order, folds.scored[of_scored < _FOLDS_REHEARSED])
        allowances = rehearse(FoldPlayer(trainer, models, folds.of_rows), stage, max(self.levels))
        findings = examine(whole, stage, copies_in_words(data.n_copies))
        self.estimator_, self.inputs_, self.estimators_ = whole, inputs, models
        self.residuals_, self.folds_, self.row_folds_ = residuals, of_scored, folds.of_rows
        self.n_rows_, self.n_groups_ = len(folds.order), None if data.groups is None else data.n_units
        self.calibration_, self.target_bounds_ = calibration, self.target_bounds
        self.allowances_, self.findings_ = allowances, findings
        self._shown = Shown.of(data, folds.scored, folds.scored, y)
        return self

    def predict(self, X: Rows) -> Any:
        """The predictions of the model that was fitted on all rows.

        Args:
            X: The new rows.

        Returns:
            Shape (rows,).
        """
        self._require_fitted()
        return self.estimator_.predict(self._arranged(X))

    def predict_interval(self, X: Rows, confidence_level: Levels | None = None) -> FloatArray:
        """Lower and upper bounds.

        Args:
            X: The new rows.
            confidence_level: Any level or levels from 0.5, with no refit. One that needs more rows than there
                were gets infinite bounds and a warning.

        Returns:
            Shape (rows, 2), or (rows, 2, levels) for a list of levels.
        """
        self._require_fitted()
        level = self.confidence_level if confidence_level is None else confidence_level
        _check_levels(level)
        self.calibration_.thresholds(level)  # warns if the rows are too few
        X = as_rows(self._arranged(X))
        n_rows, step = count_rows(X), max(_PREDICTIONS_AT_ONCE // len(self.estimators_), 1)
        if n_rows <= step:
            bounds = self._bounds(X, None, level)
        else:
            batches = np.array_split(np.arange(n_rows), -(-n_rows // step))
            bounds = np.concatenate([self._bounds(take_rows(X, rows), rows, level) for rows in batches])
        return bounds[:, :, 0] if is_single_level(level) else bounds

    def guaranteed_coverage(self, confidence_level: float | None = None) -> float:
        """The least coverage, on average over tables and new rows.

        Args:
            confidence_level: One level; by default, the model's first.

        Returns:
            1 - 2α for jackknife+, and a little less for CV+.
        """
        self._require_fitted()
        return self.guarantee_.coverage_bounds(confidence_level)[0]

    @property
    def plan_(self) -> None:
        """None: there is no single split."""
        return None

    @property
    def interval_shape_(self) -> str:
        """The residuals are absolute."""
        return "absolute"

    @property
    def guarantee_(self) -> CrossGuarantee:
        """What the folds promise."""
        sizes = tuple(np.bincount(self.folds_).tolist())
        return CrossGuarantee(levels=self.levels, grouped=self.n_groups_ is not None, fold_sizes=sizes)

    def regions(self, X: Rows | None, levels: Sequence[Level] | None = None, **conditions: Any) -> FloatArray:
        return self.predict_interval(
            as_rows(X), self.levels if levels is None else tuple(levels), **conditions
        )

    def recalibrate(self, X: Rows | None, y: ArrayLike) -> Self:
        """Refused: the residuals of CV+ belong to the models that left their rows out."""
        raise InputError(
            "CV+ cannot be recalibrated: its intervals come from the very rows that trained it.",
            "Fit it again on the old and the new rows together.",
        )

    def rows_sure_to_train(self, y: ArrayLike, *, strata: Any = None, groups: Any = None) -> IntArray:
        """All of them, though each calibrates too: a choice is safe if every fold's training rows make it."""
        return np.arange(count_rows(as_rows(y)))

    def summary(self) -> str:
        """The method, the guarantee and its assumption in words."""
        self._require_fitted()
        n_folds, unit = len(self.estimators_), self.guarantee_.unit
        rows = f"{self.n_rows_:,} rows" + ("" if self.n_groups_ is None else f" ({self.n_groups_:,} groups)")
        method = (
            f"Jackknife+ on {rows}: {n_folds:,} models, each leaving out one {unit}."
            if n_folds == (self.n_groups_ or self.n_rows_)
            else f"CV+ on {rows}: {n_folds:,} models, each leaving out one fold."
        )
        return "\n".join([method, *self.guarantee_.sentences(), *self.remarks()])

    def _bounds(self, X: Rows, rows: IntArray | None, level: Levels) -> FloatArray:
        predictions = np.empty((count_rows(X), len(self.estimators_)))
        for fold, model in enumerate(self.estimators_):
            predictions[:, fold] = predict_numbers(model, X, rows=rows)
        bounds = cross_bounds(predictions, self.residuals_, self.folds_, level)
        if (added := self._added_variance(X)) is not None:
            location = predictions.mean(axis=1), 1.0, 1.0
            bounds = stretched(bounds.transpose(1, 2, 0), location, added).transpose(2, 0, 1)
        return clip_to(self.target_bounds_, bounds)


def _check_levels(confidence_level: Levels) -> None:
    if 2 * min(as_levels(confidence_level)) < 1:
        raise InputError(
            f"CV+ needs a {Setting('confidence_level')} of 0.5 or more: below that it guarantees nothing, "
            "and its bounds can cross.",
            *_USE_A_SPLIT,
        )


def _without_refused(arguments: dict[str, Any]) -> dict[str, Any]:
    for name, reason in _WHY_NOT.items():
        if arguments.get(name) is not None:
            raise InputError(f"CV+ cannot take {Setting(name)}: {reason}.", *_USE_A_SPLIT)
    return {name: value for name, value in arguments.items() if name not in _WHY_NOT}


def _fit_without(trainer: Trainer, data: Dataset, training: IntArray, scored: IntArray) -> tuple[Any, Any]:
    """The model of the other rows, and its absolute residuals on the scored ones."""
    model = trainer.fit(data.take(training))
    return model, np.abs(data.y[scored] - predict_numbers(model, take_rows(data.X, scored), rows=scored))
