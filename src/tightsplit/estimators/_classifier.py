"""Split-conformal sets of classes around any classifier."""

from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.dummy import DummyClassifier

from ..core import (
    BoolArray,
    FloatArray,
    Labels,
    Levels,
    count_rows,
    encode_labels,
    is_single_level,
    require_constant_within,
    widen,
)
from ..planning import SplitPlan
from ..shapes import ClassScore, resolve_class_score
from ._base import SplitConformal
from ._classes import ClassScorer, checked_classes, class_codes, column_names, with_model_classes
from ._dataset import Dataset, target_column
from ._default import default_model
from ._parallel import inner_loops_stay_here
from ._splitting import make_plan
from ._training import draw_seed, fit_copy, is_frozen
from ._trials import Trials

_CLASSES_SHOWN = 8


class ConformalClassifier(ClassifierMixin, SplitConformal):  # type: ignore[misc]
    """Sets of classes around any classifier, with the split chosen for the smallest mean set.

    If new rows are exchangeable with the rows given to `fit`, a set holds the true class with probability
    at least `confidence_level`, provided that their classes all occur among those rows: no set can hold an
    unknown label. A set may be empty. Put all preprocessing and tuning inside `estimator`.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_iris(return_X_y=True)
        >>> ConformalClassifier(GaussianNB(), random_state=0).fit(X, y).predict_set(X[:1])
        array([[ True, False, False]])

    Args:
        estimator: Any scikit-learn classifier or Pipeline with `predict_proba` or `decision_function`; a
            `FrozenEstimator` if it is already fitted. None is gradient boosting for mixed tables.
        confidence_level: The level, or a list of levels, to plan for and to predict at by default.
        conformity_score: "lac" for the smallest sets, "aps" for more even coverage of easy and hard rows,
            "raps" for a middle way, or a `ClassScore` such as `RAPS(penalty=0.1)`.
        split: "auto", "subsample", "chronological", a training share, or a planner.
        random_state: Seeds the shuffle, the draws of APS and RAPS, and any unseeded part of `estimator`.
        n_jobs: How many pilots are fitted at once, as in joblib. Results do not depend on it.
        per_class: Cover each class at the level, and not only all rows together.
        min_calibration_size: Calibrate on at least this many rows (groups, if there are groups).
        coverage_tolerance: Calibrate on enough rows that this one model's coverage is within this
            distance of the level, 9 times in 10.

    Attributes:
        classes_ (ndarray): Every label in `y` or known to a frozen model, sorted: the columns of a set.
        plan_ (SplitPlan): The split, and the reasons for it.
        estimator_: The model, fitted on the training rows.
        conformity_score_ (str): The name of the score in use.
        calibration_ (Calibration): The calibration scores.
    """

    def __init__(
        self,
        estimator: Any = None,
        confidence_level: Levels = 0.9,
        conformity_score: str | ClassScore = "lac",
        split: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        per_class: bool = False,
        min_calibration_size: int | None = None,
        coverage_tolerance: float | None = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.conformity_score = conformity_score
        self.split = split
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.per_class = per_class
        self.min_calibration_size = min_calibration_size
        self.coverage_tolerance = coverage_tolerance

    @inner_loops_stay_here()
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        strata: Any = None,
        groups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        deployment_X: Any = None,
    ) -> Self:
        """Plan the split, train the model, and calibrate.

        `y` holds one label a row, as text or whole numbers. The other arguments are those of
        `ConformalRegressor.fit`. With `strata` and `per_class`, each class is covered in each stratum.
        """
        estimator, scorer, data = self._resolve(
            X, y, sample_weight=sample_weight, strata=strata, groups=groups, likelihood_ratio=likelihood_ratio
        )
        plan = self._plan(estimator, scorer, data, deployment_X)
        with self._all_or_nothing():
            estimator = _able_to_fit(estimator, data.y[plan.train_indices])
            _, rows = self._train(estimator, data, plan, deployment_X, scorer.seed)
            self.plan_, self.scorer_, self.classes_ = plan, scorer, scorer.classes
            self.conformity_score_, self.per_class_ = scorer.score.name, bool(self.per_class)
            self.stratified_ = strata is not None
            self._calibrate(rows)
        return self

    @inner_loops_stay_here()
    def plan(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        deployment_X: Any = None,
        **labels: Any,
    ) -> SplitPlan:
        """The plan that `fit` would follow with the same arguments and seed, without fitting."""
        return self._plan(*self._resolve(X, y, sample_weight=sample_weight, **labels), deployment_X)

    def predict(self, X: Any) -> Any:
        """The model's own predictions."""
        self._require_fitted()
        return self.estimator_.predict(X)

    def predict_proba(self, X: Any) -> NDArray[Any]:
        """The model's own probabilities (or the softmax of its margins) for `classes_`, with no guarantee."""
        self._require_fitted()
        return self.scorer_.probabilities(self.estimator_, X)

    def predict_set(
        self,
        X: Any,
        confidence_level: Levels | None = None,
        *,
        strata: Any = None,
        likelihood_ratio: ArrayLike | None = None,
    ) -> BoolArray:
        """Which of `classes_` each row's set holds: shape (rows, classes), or (rows, classes, levels).

        Any level can be asked for without refitting. Where it needs more calibration rows than there are,
        no class is ruled out, with a warning. `strata` and `likelihood_ratio` are needed if `fit` had them.
        """
        self._require_fitted()
        level = self.confidence_level if confidence_level is None else confidence_level
        upper = self.calibration_.thresholds(level, **self._cells(X, strata, likelihood_ratio)).upper
        upper = upper.reshape(len(upper), -1, len(self.classes_) if self.per_class_ else 1)
        sets = self.scorer_.sets(self.estimator_, X, upper)
        return sets[0] if is_single_level(level) else sets.transpose(1, 2, 0)

    def predict_p_values(
        self, X: Any, *, strata: Any = None, likelihood_ratio: ArrayLike | None = None
    ) -> FloatArray:
        """For each row and class, the share of scores at least as bad as its own, the row itself included.

        The true class's p-value is at most α with probability at most α, and the set at level 1 - α holds
        the classes whose p-value exceeds α. It is not the probability that the class is right.
        """
        self._require_fitted()
        scores = self.scorer_.scores(self.estimator_, X)
        cells = self._cells(X, strata, likelihood_ratio, every_row=True)
        just_below = np.nextafter(widen(scores, -1), -np.inf)
        just_below = just_below.reshape(1, -1) if self.per_class_ else just_below.T
        # The first line is the row's own half in the distribution function; the rest add the better scores.
        cdf = self.calibration_.cdf(np.vstack([np.full_like(just_below[:1], -np.inf), just_below]), **cells)
        p_values = np.round(1 - (cdf[1:] - cdf[0]), 13)  # so that 1/10 does not exceed 0.1
        return np.asarray(p_values.T.reshape(scores.shape))

    def conformity_scores(self, X: Any, y: ArrayLike) -> FloatArray:
        """The scores of labelled rows under the fitted model: infinite for a label outside `classes_`."""
        self._require_fitted()
        return self.scorer_.own_scores(self.estimator_, X, target_column(y))

    def calibration_strata(self, y: ArrayLike, strata: Any = None) -> Any:
        """The strata of labelled rows in `calibration_`: with `per_class`, classes or (stratum, class)."""
        self._require_fitted()
        return _class_strata(target_column(y), strata) if self.per_class_ else strata

    def summary(self) -> str:
        """The plan, the score and the guarantee in words."""
        self._require_fitted()
        lines = [self.plan_.summary(), *self._shift_summary()]
        if self.per_class_:
            lines.append(f"Each class is a stratum{' within each of yours' if self.stratified_ else ''}.")
        lines.append(
            f"Sets are drawn from {len(self.classes_):,} classes by the {self.conformity_score_.upper()} "
            "score. New rows must bring no other label: no set can hold one."
        )
        untrained = [repr(name) for name in np.setdiff1d(self.classes_, self.estimator_.classes_).tolist()]
        if untrained:
            more = f" and {len(untrained) - _CLASSES_SHOWN:,} more" if untrained[_CLASSES_SHOWN:] else ""
            lines.append(
                f"The model was trained on no row of {', '.join(untrained[:_CLASSES_SHOWN])}{more}. "
                "Such a class has probability 0, and the guarantee still holds."
            )
        if len(self.estimator_.classes_) == 1:
            lines.append("The training rows hold a single class, so the model always predicts it.")
        return "\n".join(lines)

    def _resolve(self, X: Any, y: ArrayLike, **columns: Any) -> tuple[Any, ClassScorer, Dataset]:
        data = Dataset.checked(X, checked_classes(y), **columns)
        estimator = default_model(data.X, classify=True) if self.estimator is None else self.estimator
        if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
            raise ValueError(
                f"{type(estimator).__name__} has neither predict_proba nor decision_function, "
                "so it cannot rank classes."
            )
        classes = np.unique(data.y)
        if is_frozen(estimator):
            classes = with_model_classes(classes, estimator)
        if self.per_class:
            if data.groups is not None:
                require_constant_within(
                    data.groups.codes,
                    class_codes(classes, data.y),
                    "Coverage per class has no guarantee for a group that holds two classes, as one does",
                )
            data = replace(data, strata=_class_strata(data.y, data.strata))
        score = resolve_class_score(self.conformity_score)
        return (
            estimator,
            ClassScorer(classes, score, draw_seed(self.random_state), column_names(data.X)),
            data,
        )

    def _plan(self, estimator: Any, scorer: ClassScorer, data: Dataset, deployment_X: Any) -> SplitPlan:
        request = self._request(estimator, data, deployment_X, scorer.seed, measure="set size")
        trials = Trials(data, partial(fit_copy, estimator, seed=scorer.seed), self.n_jobs)
        return make_plan(request, trials, partial(trials.run, judge=scorer.set_sizes), scorer.seed)[0]

    def _calibrate(self, rows: Dataset) -> None:
        scores = np.empty(0)
        weights = scores if self.plan_.weighted else None
        if len(rows):
            scores = self.scorer_.own_scores(self.estimator_, rows.X, rows.y, self.plan_.calibration_indices)
            weights = self._calibration_weights(rows)
        self.calibration_ = self.calibration_from_scores(
            scores, strata=rows.strata, groups=rows.groups, likelihood_ratio=weights
        )
        self._warn_if_unbounded()

    def _cells(self, X: Any, strata: Any, likelihood_ratio: Any, every_row: bool = False) -> dict[str, Any]:
        """The strata and weights of new rows; with `per_class`, of each pair of a row and a class."""
        conditions = self._conditions(X, strata, likelihood_ratio)
        if not self.per_class_:
            return conditions
        if (strata is not None) != self.stratified_:
            raise ValueError("Give strata both when calibrating and when predicting, or at neither.")
        classes, n_rows = self.classes_.tolist(), count_rows(X) if conditions or every_row else 1
        cells = Labels(np.tile(np.arange(len(classes)), n_rows), classes)
        if strata is not None:
            codes, names = conditions["strata"]
            cells = _pairs(Labels(np.repeat(codes, len(classes)), names), cells)
        weights = conditions.get("weights")
        return {"strata": cells, "weights": None if weights is None else np.repeat(weights, len(classes))}


def _able_to_fit(estimator: Any, labels: NDArray[Any]) -> Any:
    """Many models refuse rows of a single class, from which there is nothing to learn anyway."""
    return estimator if is_frozen(estimator) or (labels != labels[0]).any() else DummyClassifier()


def _class_strata(y: NDArray[Any], strata: Any) -> Labels:
    classes = encode_labels(y, "y")
    return classes if strata is None else _pairs(encode_labels(strata, "strata"), classes)


def _pairs(strata: Labels, classes: Labels) -> Labels:
    n_classes = len(classes.names)
    codes, pairs = encode_labels(strata.codes * n_classes + classes.codes, "strata")
    return Labels(
        codes, [(strata.names[pair // n_classes], classes.names[pair % n_classes]) for pair in pairs]
    )
