"""Split-conformal sets of classes around any classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import InputError, Setting, listed
from ..calibration._aim import Aim
from ..calibration._allowances import Floor
from ..calibration._outcomes import ClassOutcomes
from ..calibration._step import Calibrated, calibrate_sets
from ..core._arrays import BoolArray, FloatArray
from ..core._calibration import widen
from ..core._labels import Labels, encode_labels, require_constant_within
from ..core._levels import Level, Levels, as_fraction, as_levels, is_single_level
from ..core._progress import progress_on_terminal
from ..core._ranks import conformal_rank
from ..core._rows import Rows, count_rows, take_rows
from ..core._state import saved_as
from ..fitting._class_coverage import ClassVerdict, judge_classes, unseen_share
from ..fitting._classes import (
    ClassScorer,
    checked_classes,
    class_codes,
    class_strata,
    label_pairs,
    place_of_class,
)
from ..fitting._dataset import Dataset, target_column
from ..fitting._findings import examine
from ..fitting._parallel import inner_loops_stay_here
from ..fitting._pilots import SetSizes
from ..fitting._players import SetPlayer
from ..fitting._rehearsal import familiar_values, rehearse
from ..fitting._request import SplitRequest
from ..fitting._splitting import Division, divide
from ..fitting._trained import Trained, train
from ..fitting._training import Trainer
from ..learners._models import UsersModel
from ..planning._plan import SplitPlan
from ..shapes._class_scores import ClassScore, resolve_class_score
from ._split_classifier import SplitClassifier, able_to_train
from ._split_conformal import SplitConformal, conditions_of
from ._split_estimator import calibration_rows, stage_of

_CLASSES_SHOWN = 8


@saved_as(
    "ConformalClassifier",
    "estimator confidence_level conformity_score split random_state n_jobs per_class min_calibration_size "
    "coverage_tolerance certainty",
    fitted="estimator_ inputs_ likelihood_ratio_ trained_on_ plan_ calibrated_ scorer_ "
    "per_class_ stratified_ allowances_ findings_",
)
class ConformalClassifier(SplitClassifier, SplitConformal):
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
            `FrozenEstimator` if it is already fitted; or a function from X to probabilities, which is frozen
            too. None is a blend of boosted trees and networks for mixed tables, or no model if `fit` is
            handed probabilities.
        confidence_level: The level, or a list of levels, to plan for and to predict at by default. A mapping
            gives each class its own level.
        certainty: The probability with which this one model is to cover at least the level. With None, the
            level holds on average over fits.
        conformity_score: "lac" for the smallest sets, "aps" for more even coverage of easy and hard rows,
            "raps" for a middle way, or a `ClassScore` such as `RAPS(penalty=0.1)`.
        split: "auto", "subsample", "chronological", a training share, or a planner.
        random_state: Seeds the shuffle, the draws of APS and RAPS, and any unseeded part of `estimator`.
        n_jobs: How many pilots are fitted at once, as in joblib. Results do not depend on it.
        per_class: Cover each class at the level, and not only all rows together. "auto" does so if a
            class would be badly covered, and there are rows enough.
        min_calibration_size: Calibrate on at least this many rows (groups, if there are groups).
        coverage_tolerance: Calibrate on enough rows that this one model's coverage is within this
            distance of the level, 9 times in 10.

    Attributes:
        classes_ (ndarray): Every label in `y` or known to a frozen model, sorted: the columns of a set.
        plan_ (SplitPlan): The split, and the reasons for it.
        estimator_: The model, fitted on the training rows.
        per_class_ (bool): Whether each class is covered.
        conformity_score_ (str): The name of the score in use.
        calibration_ (Calibration): The calibration scores.
        guarantee_ (Guarantee): What they promise.
    """

    def __init__(
        self,
        estimator: UsersModel | None = None,
        confidence_level: Levels | Mapping[Any, Level] = 0.9,
        conformity_score: str | ClassScore = "lac",
        split: Any = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        *,
        per_class: bool | Literal["auto"] = "auto",
        min_calibration_size: int | None = None,
        coverage_tolerance: float | None = None,
        certainty: float | None = None,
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
        probabilities: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Plan the split, train the model, and calibrate.

        With `strata` and `per_class`, each class is covered in each stratum.

        Args:
            X: Anything that the model accepts. With `probabilities` it may be None.
            y: One label a row, as text or whole numbers.
            sample_weight: As in `ConformalRegressor.fit`.
            strata: Likewise.
            groups: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            deployment_X: Likewise.
            probabilities: Shape (rows, classes), from a model that never saw these rows, in place of an
                estimator. For two classes, the second one's probability will do.
            classes: The class of each of those columns, or of a function's. By default they are a frame's
                column names, or else the sorted labels.
            **fit_params: For the model's own `fit`. Arrays with one value a row follow their rows.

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
            outputs=probabilities,
            fit_params=fit_params,
        )
        data, trainer, scorer, verdict, division = self._divide(data, classes, deployment_X)
        trainer, data = able_to_train(trainer, data, division)
        trained = train(trainer, data, division.train_rows, deployment_X)
        plan = division.plan()
        calibrated = _calibrate(trained, scorer, calibration_rows(data, plan), plan)
        stage = stage_of(data, trained, plan)
        if trainer.frozen:
            allowances = familiar_values(stage)
        else:
            allowances = rehearse(
                SetPlayer(trainer, trained.model, scorer, verdict.per_class),
                stage,
                max(self.levels),
                sets=True,
            )
        findings = examine(trained.model, stage, verdict.remarks)
        self._keep(trained, plan, calibrated)
        self.scorer_, self.per_class_, self.stratified_ = scorer, verdict.per_class, strata is not None
        self.allowances_, self.findings_ = allowances, findings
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
        probabilities: ArrayLike | None = None,
    ) -> Self:
        """Calibrate afresh on newly labelled rows, keeping the model.

        It works as `ConformalRegressor.recalibrate` does. A new label joins `classes_`, with probability 0.

        Args:
            X: Rows that the model has never seen.
            y: Their labels.
            strata: As in `ConformalRegressor.recalibrate`.
            groups: Likewise.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            probabilities: Needed if there is no model.

        Returns:
            This estimator.
        """
        self._require_fitted()
        trained, rows, plan = self._newly_labelled(
            X,
            y,
            strata=strata,
            groups=groups,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            outputs=probabilities,
            per_class=self.per_class_,
        )
        scorer = self._with_classes_of(rows)
        self._keep_recalibration(trained, rows, plan, _calibrate(trained, scorer, rows, plan))
        self.scorer_, self.stratified_ = scorer, strata is not None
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
        probabilities: ArrayLike | None = None,
        classes: ArrayLike | None = None,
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
            probabilities: Likewise.
            classes: Likewise.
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
            outputs=probabilities,
            fit_params=fit_params,
        )
        return self._divide(data, classes, deployment_X)[-1].plan()

    @property
    def conformity_score_(self) -> str:
        """The name of the score in use."""
        return self.scorer_.score.name

    def predict(self, X: Rows | None, *, probabilities: ArrayLike | None = None) -> NDArray[Any]:
        """The model's own predictions; with `probabilities`, the likeliest classes.

        Args:
            X: As in `predict_set`.
            probabilities: Likewise.

        Returns:
            Labels, of shape (rows,).
        """
        rows = self._new_rows(X, probabilities)
        if probabilities is None:
            return np.ravel(self.estimator_.predict(rows))
        return np.asarray(self.classes_[self.predict_proba(rows, probabilities=probabilities).argmax(axis=1)])

    def predict_set(
        self,
        X: Rows | None,
        confidence_level: Levels | Mapping[Any, Level] | None = None,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        probabilities: ArrayLike | None = None,
    ) -> BoolArray:
        """Which of `classes_` each row's set holds.

        Args:
            X: The new rows.
            confidence_level: Any level or levels, with no refit. Where one needs more calibration rows than
                there are, no class is ruled out, with a warning. A level for each class needs `per_class_`.
            strata: Needed if the calibration had them.
            subgroups: Likewise.
            likelihood_ratio: Likewise.
            probabilities: Needed if there is no model, with the same columns as at `fit`.

        Returns:
            Shape (rows, classes), or (rows, classes, levels) for a list of levels.
        """
        rows, chances = self._rows_and_chances(X, probabilities)
        level = self.confidence_level if confidence_level is None else confidence_level
        cells = self._cells(rows, strata, likelihood_ratio, subgroups)
        if isinstance(level, Mapping):
            if not self.per_class_:
                raise InputError(
                    "A level for each class needs a calibration of each.",
                    *("Fit with ", Setting("per_class", True), "."),
                )
            wanted = np.array([list(_class_levels(level, self.classes_.tolist()).values())])
            level = _stratum_levels(level, cells["strata"].names)
        else:
            wanted = np.array(as_levels(level))[:, None]
        upper = self.calibration_.thresholds(level, **cells).upper
        upper = upper.reshape(len(upper), -1, len(self.classes_) if self.per_class_ else 1)
        for unfamiliar, classes, scores in self._floors(rows):
            ranks = np.array([[conformal_rank(len(scores), each) for each in row] for row in wanted])
            least = widen(np.append(scores, np.inf)[ranks - 1])[:, None]
            upper = np.where(np.outer(unfamiliar, classes), np.maximum(upper, least), upper)
        sets = self.scorer_.sets(chances, rows, upper)
        return sets[0] if isinstance(level, Mapping) or is_single_level(level) else sets.transpose(1, 2, 0)

    def regions(self, X: Rows | None, levels: Sequence[Level] | None = None, **conditions: Any) -> BoolArray:
        return np.atleast_3d(self.predict_set(X, None if levels is None else tuple(levels), **conditions))

    def select(
        self,
        X: Rows | None,
        label: Any,
        false_discovery_rate: float = 0.1,
        *,
        probabilities: ArrayLike | None = None,
    ) -> BoolArray:
        """A shortlist of the rows that are of one class.

        If these rows and the calibration rows are independent draws from one source, the expected share of
        wrong picks is at most the rate. Pass all candidates at once: each pick depends on the others.

        Args:
            X: The candidates.
            label: The class.
            false_discovery_rate: The share of the shortlist that may be wrong, on average.
            probabilities: Needed if there is no model.

        Returns:
            Whether each row is picked, of shape (rows,).
        """
        chances = self.predict_proba(X, probabilities=probabilities)
        self.scorer_.require_probabilities(chances)
        outcomes: ClassOutcomes = self.calibrated_.outcomes_for(false_discovery_rate)
        code = place_of_class(self.classes_, label)
        return outcomes.select(chances[:, code].astype(np.float64), code, false_discovery_rate)

    def predict_p_values(
        self,
        X: Rows | None,
        *,
        strata: Any = None,
        subgroups: Any = None,
        likelihood_ratio: ArrayLike | None = None,
        probabilities: ArrayLike | None = None,
    ) -> FloatArray:
        """For each row and class, the share of scores at least as bad as its own, the row itself included.

        The true class's p-value is at most α with probability at most α, and the set at level 1 - α holds
        the classes whose p-value exceeds α (with a `certainty`, perhaps more). It is not the probability that
        the class is right.

        Args:
            X: As in `predict_set`.
            strata: Likewise.
            subgroups: Refused, since there are no p-values with subgroups.
            likelihood_ratio: As in `predict_set`.
            probabilities: Likewise.

        Returns:
            Shape (rows, classes).
        """
        rows, chances = self._rows_and_chances(X, probabilities)
        if self._takes_subgroups or subgroups is not None:
            raise InputError(
                f"With {Setting('subgroups')} each level has its own regression, so there are no p-values."
            )
        scores = self.scorer_.scores(chances, rows)
        cells = self._cells(rows, strata, likelihood_ratio, every_row=True)
        just_below = np.nextafter(widen(scores, -1), -np.inf)
        just_below = just_below.reshape(1, -1) if self.per_class_ else just_below.T
        # The first line is the row's own half in the distribution function; the rest add the better scores.
        cdf = self.calibration_.cdf(np.vstack([np.full_like(just_below[:1], -np.inf), just_below]), **cells)
        p_values = np.round(1 - (cdf[1:] - cdf[0]), 13)  # so that 1/10 does not exceed 0.1
        p_values = p_values.T.reshape(scores.shape)
        for some_rows, classes, rehearsed in self._floors(rows):
            unfamiliar = np.outer(some_rows, classes)
            better = np.searchsorted(rehearsed, widen(scores[unfamiliar], -1))
            p_values[unfamiliar] = np.maximum(
                p_values[unfamiliar], np.round(1 - better / (len(rehearsed) + 1), 13)
            )
        return np.asarray(p_values)

    def conformity_scores(
        self, X: Rows | None, y: ArrayLike, *, probabilities: ArrayLike | None = None
    ) -> FloatArray:
        """The scores of labelled rows under the fitted model: infinite for a label outside `classes_`.

        Args:
            X: The rows.
            y: Their labels.
            probabilities: Needed if there is no model.

        Returns:
            Shape (rows,).
        """
        rows, chances = self._rows_and_chances(X, probabilities)
        return self.scorer_.own_scores(chances, rows, target_column(y))

    def calibration_strata(self, y: ArrayLike, strata: Any = None) -> Any:
        """The strata of labelled rows in `calibration_`: with `per_class`, classes or (stratum, class)."""
        self._require_fitted()
        return class_strata(target_column(y), strata) if self.per_class_ else strata

    def summary(self) -> str:
        """The plan, the score and the guarantee in words."""
        self._require_fitted()
        lines = self._plan_summary()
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
        return "\n".join([*lines, *self.remarks()])

    @property
    def _reads_features(self) -> bool:
        return self.scorer_.score.randomised

    @property
    def _takes_strata(self) -> bool:
        return self.stratified_

    def _floors(self, rows: Rows) -> list[Floor]:
        floors = (
            [] if self.allowances_ is None else [*self.allowances_.floors(self.inputs_, rows, self.classes_)]
        )
        if self.per_class_ and self.scorer_.fixed_draw is not None:
            # A common class's own threshold is low, which would leave whole cells of equal rows short.
            everywhere = np.ones(count_rows(rows), dtype=bool), np.ones(len(self.classes_), dtype=bool)
            floors.append(Floor(*everywhere, np.sort(self.calibration_.scores)))
        return floors

    def _unseen_share(self, rows: Dataset) -> float:
        return unseen_share(rows, self.classes_)

    def _labelled(self, X: Rows | None, y: ArrayLike, **columns: Any) -> Dataset:
        per_class = columns.pop("per_class", self.per_class)
        if isinstance(per_class, str) and per_class != "auto":
            raise ValueError(f'per_class must be True, False or "auto"; got {per_class!r}.')
        if isinstance(self.confidence_level, Mapping):
            if not per_class:
                raise ValueError(
                    "A level for each class needs a calibration of each, which per_class turns off."
                )
            per_class = True
        data = Dataset.checked(X, checked_classes(y), **columns)
        return _by_class(data) if per_class and per_class != "auto" else data

    def _aim(self, data: Dataset) -> Aim:
        if not isinstance(self.confidence_level, Mapping) or data.strata is None:
            return super()._aim(data)
        return replace(
            super()._aim(data), stratum_levels=_stratum_levels(self.confidence_level, data.strata.names)
        )

    def _request(self, model: Any, data: Dataset) -> SplitRequest:
        return self._request_for(model, data)

    def _divide(
        self, data: Dataset, classes: ArrayLike | None, deployment_X: Rows | None
    ) -> tuple[Dataset, Trainer, ClassScorer, ClassVerdict, Division]:
        data, trainer, scorer = self._ready(data, classes, resolve_class_score(self.conformity_score))
        known = np.asarray(trainer.model.classes_) if trainer.frozen else None
        own_levels = isinstance(self.confidence_level, Mapping)
        if own_levels:
            _class_levels(self.confidence_level, scorer.classes.tolist())
        request = self._request(trainer.model, data)
        verdict = ClassVerdict(own_levels or (bool(self.per_class) and self.per_class != "auto"))
        if self.per_class == "auto" and not own_levels and data.subgroups is None:
            verdict = judge_classes(request, data, trainer, scorer)
            data = _by_class(data) if verdict.per_class else data
        request = replace(request, units_read=verdict.units_read, unseen_share=unseen_share(data, known))
        return data, trainer, scorer, verdict, divide(request, data, trainer, SetSizes(scorer), deployment_X)

    def _cells(
        self, X: Rows, strata: Any, likelihood_ratio: Any, subgroups: Any = None, every_row: bool = False
    ) -> dict[str, Any]:
        """The conditions of new rows; with `per_class`, of each pair of a row and a class."""
        conditions = self._conditions_of(X, strata, likelihood_ratio, subgroups)
        if not self.per_class_:
            return conditions
        if (strata is not None) != self.stratified_:
            raise ValueError("Give strata both when calibrating and when predicting, or at neither.")
        classes, n_rows = self.classes_.tolist(), count_rows(X) if conditions or every_row else 1
        cells = Labels(np.tile(np.arange(len(classes)), n_rows), classes)
        if strata is not None:
            codes, names = conditions["strata"]
            cells = label_pairs(Labels(np.repeat(codes, len(classes)), names), cells)
        pairs = np.repeat(np.arange(n_rows), len(classes))
        return {name: take_rows(values, pairs) for name, values in conditions.items() if name != "strata"} | {
            "strata": cells
        }


def _calibrate(trained: Trained, scorer: ClassScorer, rows: Dataset, plan: SplitPlan) -> Calibrated:
    chances = scorer.probabilities(trained.model, rows.X, rows.outputs)
    scores = scorer.own_scores(chances, rows.X, rows.y, plan.calibration_indices)
    codes = class_codes(scorer.classes, rows.y)
    return calibrate_sets(scores, chances, codes, plan.terms, conditions_of(rows, trained))


def _by_class(data: Dataset) -> Dataset:
    """The rows with each class as a stratum, within any strata that they have."""
    if data.groups is not None:
        require_constant_within(
            data.groups.codes,
            encode_labels(data.y, "y").codes,
            "Coverage per class has no guarantee for a group that holds two classes, as one does",
        )
    return replace(data, strata=class_strata(data.y, data.strata))


def _class_levels(levels: Mapping[Any, Level], classes: list[Any]) -> dict[Any, float]:
    """The level of each class, where every key must be a class."""
    if strays := [label for label in levels if label not in classes]:
        raise InputError(
            f"{Setting('confidence_level')} names {listed(strays)}, but the classes are {listed(classes)}."
        )
    return _stratum_levels(levels, classes)


def _stratum_levels(levels: Mapping[Any, Level], strata: list[Any]) -> dict[Any, float]:
    """The level of each class, or of each pair of a stratum and a class."""
    labels = [name[1] if isinstance(name, tuple) else name for name in strata]
    if lacking := [label for label in dict.fromkeys(labels) if label not in levels]:
        raise InputError(
            f"{Setting('confidence_level')} has no level for {listed(lacking)}.", "Give one for each class."
        )
    return {name: float(as_fraction(levels[label])) for name, label in zip(strata, labels, strict=True)}
