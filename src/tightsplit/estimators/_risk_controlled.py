"""Yes-or-no decisions with a guaranteed precision, recall, false-positive rate or accuracy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._errors import InputError, Setting, listed, quoted
from ..calibration._curve import ScoreCurve
from ..calibration._demand import Demand, Metric
from ..calibration._risk import RiskGuarantee, UnmetDemandWarning, calibrate_decisions
from ..core._arrays import BoolArray, rows_at
from ..core._levels import Level, as_fraction, as_levels
from ..core._messages import warn
from ..core._progress import progress_on_terminal
from ..core._rows import Rows
from ..core._state import saved_as
from ..fitting._classes import checked_classes, class_codes, place_of_class
from ..fitting._dataset import Dataset
from ..fitting._findings import examine
from ..fitting._held_out import out_of_fold
from ..fitting._parallel import inner_loops_stay_here
from ..fitting._pilots import Decisions
from ..fitting._rehearsal import familiar_values
from ..fitting._request import SplitRequest
from ..fitting._splitting import Division, divide
from ..fitting._trained import Trained, train
from ..fitting._training import Trainer
from ..learners._models import UsersModel
from ..planning._plan import SplitPlan
from ..planning._power import PowerPlanner
from ..shapes._class_scores import LAC
from ._split_classifier import SplitClassifier, able_to_train
from ._split_estimator import calibration_rows, stage_of

_METRICS: dict[str, Metric] = {
    "min_precision": "precision",
    "min_recall": "recall",
    "max_false_positive_rate": "false-positive rate",
    "min_accuracy": "accuracy",
}
_NO_AND_YES = {
    ("0", "1"),
    ("0.0", "1.0"),
    ("-1", "1"),
    ("-1.0", "1.0"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
}
_CLEARLY_RARER = 0.45


@saved_as(
    "RiskControlledClassifier",
    "estimator min_precision min_recall max_false_positive_rate min_accuracy certainty positive_class split "
    "min_calibration_size random_state n_jobs",
    fitted=(
        "estimator_ inputs_ likelihood_ratio_ trained_on_ plan_ scorer_ curve_ threshold_ promise_ "
        "allowances_ findings_"
    ),
)
class RiskControlledClassifier(SplitClassifier):
    """Decisions that keep one metric within a bound, and are otherwise as useful as the rows allow.

    Give one of the four bounds. If new rows and those given to `fit` are independent draws from one source,
    the chance that `fit` gives a threshold that breaks it is at most 1 - `certainty`. If the rows can vouch
    for no threshold, it warns, says what they do allow, and makes only safe decisions.

    Examples:
        >>> from sklearn.datasets import load_breast_cancer
        >>> from sklearn.naive_bayes import GaussianNB
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> model = RiskControlledClassifier(GaussianNB(), min_precision=0.9, random_state=0).fit(X, y)
        >>> model.guarantee_.met, model.predict(X[18:21])
        (True, array([0, 1, 1]))

    Args:
        estimator: As in `ConformalClassifier`.
        min_precision: The least share of flagged rows that are positive. The recall is made as high as it can
            be.
        min_recall: The least share of positive rows that are flagged, with as few false alarms as can be.
        max_false_positive_rate: The greatest share of the other rows that are flagged, with the most recall.
        min_accuracy: The least share of answers that are right, among any number of classes. As few rows as
            can be are left unanswered.
        certainty: The probability with which the bound is to hold.
        positive_class: The class to flag. Of two, it is by default 1, true or yes, or else the clearly rarer
            one.
        split: "auto" for the most power, a training share, or a planner.
        min_calibration_size: Calibrate on at least this many rows.
        random_state: Seeds the shuffle, and any part of `estimator` that has no seed.
        n_jobs: How many pilots and folds are fitted at once, as in joblib. Results do not depend on it.

    Attributes:
        classes_ (ndarray): Every known label, sorted.
        positive_class_: The class that is flagged; None with `min_accuracy`.
        threshold_ (float): The least probability at which a row is flagged, or answered.
        guarantee_ (Guarantee): The promise. Its `met` says whether the bound could be vouched for; if not,
            `attainable` is about the strictest that can, and `rows_needed` the calibration rows that it would
            take.
        plan_ (SplitPlan): The split, and the reasons for it.
        estimator_: The model, fitted on the training rows.
    """

    def __init__(
        self,
        estimator: UsersModel | None = None,
        *,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_false_positive_rate: float | None = None,
        min_accuracy: float | None = None,
        certainty: float = 0.9,
        positive_class: Any = None,
        split: Any = "auto",
        min_calibration_size: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.min_precision = min_precision
        self.min_recall = min_recall
        self.max_false_positive_rate = max_false_positive_rate
        self.min_accuracy = min_accuracy
        self.certainty = certainty
        self.positive_class = positive_class
        self.split = split
        self.min_calibration_size = min_calibration_size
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
        probabilities: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Plan the split, train the model, and find the threshold.

        Args:
            X: Anything that the model accepts. With `probabilities` it may be None.
            y: One label a row.
            sample_weight: Trains the model, and has no part in calibration.
            probabilities: Shape (rows, classes), from a model that never saw these rows, in place of an
                estimator. For two classes, the second one's probability will do.
            classes: The class of each of those columns, as in `ConformalClassifier.fit`.
            **fit_params: For the model's own `fit`.

        Returns:
            This estimator.
        """
        data = self._labelled(X, y, sample_weight=sample_weight, outputs=probabilities, fit_params=fit_params)
        data, trainer, decisions, division = self._divide(data, classes)
        trainer, data = able_to_train(trainer, data, division)
        trained, plan, curve = train(trainer, data, division.train_rows), division.plan(), None
        if decisions.demand.walks:
            # If the model cannot be fitted on parts, its own training rows must do. That only costs power.
            judged = out_of_fold(data, trainer, division, decisions.judge)
            values = (
                decisions.judge(trained.model, data.take(plan.train_indices)) if judged is None else judged[1]
            )
            curve = ScoreCurve.of(values[:, 0], values[:, 1] > 0)
        threshold, promise = _calibrate(trained, decisions, calibration_rows(data, plan), plan, curve)
        stage = stage_of(data, trained, plan)
        self.allowances_, self.findings_ = familiar_values(stage), examine(trained.model, stage)
        self._keep_model(trained, plan)
        self.scorer_, self.curve_, self.threshold_, self.promise_ = (
            decisions.scorer,
            curve,
            threshold,
            promise,
        )
        self._show(data, y)
        return self

    def recalibrate(self, X: Rows | None, y: ArrayLike, *, probabilities: ArrayLike | None = None) -> Self:
        """Find the threshold afresh on newly labelled rows, keeping the model.

        The bound and the certainty may have been changed with `set_params`, but not the metric.

        Args:
            X: Rows that the model has never seen.
            y: Their labels.
            probabilities: Needed if there is no model.

        Returns:
            This estimator.
        """
        self._require_fitted()
        if (metric := self._bound()[0]) != self.promise_.demand.metric:
            raise ValueError(
                f"The model was fitted for {self.promise_.demand.metric}; for {metric}, fit it again."
            )
        trained, rows, plan = self._newly_labelled(X, y, outputs=probabilities)
        decisions = Decisions(self._demand(self.positive_class_), self._with_classes_of(rows))
        plan = replace(plan, aim=replace(plan.aim, demand=decisions.demand))
        self.threshold_, self.promise_ = _calibrate(trained, decisions, rows, plan, self.curve_)
        self.allowances_, self.scorer_ = self._allowances_after(rows), decisions.scorer
        self._keep_model(trained, plan)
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
        probabilities: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        **fit_params: Any,
    ) -> SplitPlan:
        """The plan that `fit` would follow with the same arguments and seed, without fitting.

        Args:
            X: As in `fit`.
            y: Likewise.
            sample_weight: Likewise.
            probabilities: Likewise.
            classes: Likewise.
            **fit_params: Likewise.

        Returns:
            The split and the reasons for it.
        """
        data = self._labelled(X, y, sample_weight=sample_weight, outputs=probabilities, fit_params=fit_params)
        return self._divide(data, classes)[-1].plan()

    @property
    def guarantee_(self) -> RiskGuarantee:
        """What the threshold promises."""
        return self.promise_

    @property
    def levels(self) -> tuple[float, ...]:
        """The share of the judged rows that is to be right."""
        return (self._demand(None).level,)

    @property
    def positive_class_(self) -> Any:
        """The class that is flagged."""
        return self.promise_.demand.label

    def predict(self, X: Rows | None, *, probabilities: ArrayLike | None = None) -> NDArray[Any]:
        """The decisions.

        Args:
            X: The new rows.
            probabilities: Needed if there is no model.

        Returns:
            Labels, of shape (rows,). A flagged row gets the positive class, and any other its likeliest other
                class. With `min_accuracy` it is the likeliest class, or None for a row that is left
                unanswered.
        """
        return self.decisions_from(self.predict_proba(X, probabilities=probabilities))

    def decisions_from(self, probabilities: NDArray[Any]) -> NDArray[Any]:
        """What `predict` gives for the output of `predict_proba`: shape (rows,)."""
        acts, classes = self.acts_on(probabilities), self.classes_
        if self.positive_class_ is None:
            return np.where(acts, classes.astype(object)[probabilities.argmax(axis=1)], np.array(None))
        positive = classes == self.positive_class_
        return np.asarray(
            classes[np.where(acts, positive.argmax(), np.where(positive, -1, probabilities).argmax(axis=1))]
        )

    def acts_on(self, probabilities: NDArray[Any]) -> BoolArray:
        """Whether each row is flagged, or answered, from the output of `predict_proba`: shape (rows,)."""
        self.scorer_.require_probabilities(probabilities)
        return self.promise_.demand.scores(probabilities, self.classes_) >= self.threshold_

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of the decisions.

        Args:
            X: The rows.
            y: Their labels.
            sample_weight: A weight a row.

        Returns:
            The share of rows that are decided rightly. One that is left unanswered is not.
        """
        return float(np.average(self.predict(X) == np.ravel(y), weights=cast(Any, sample_weight)))

    def regions(self, X: Rows | None, levels: Sequence[Level] | None = None, **conditions: Any) -> BoolArray:
        """The decisions as sets, of shape (rows, classes, 1). An unanswered row's holds every class.

        The one keyword in `conditions` is `probabilities`.
        """
        if levels is not None and as_levels(levels) != as_levels(self.levels):
            raise ValueError(
                "Decisions have one threshold, and no other level. Recalibrate for another bound."
            )
        decided = self.predict(X, **conditions)[:, None]
        return np.asarray((decided == self.classes_) | np.equal(decided.astype(object), np.array(None)))[
            :, :, None
        ]

    def summary(self) -> str:
        """The plan, the threshold and the guarantee in words."""
        self._require_fitted()
        rule = [] if not self.promise_.met else [self.rule()]
        return "\n".join(
            [
                self.plan_.division(),
                self.plan_.reason,
                *rule,
                *self.promise_.sentences(),
                *self.plan_.notes(),
                *self.remarks(),
            ]
        )

    def rule(self) -> str:
        """The threshold in words."""
        least = f"at least {max(self.threshold_, 0):.4g}"
        if self.positive_class_ is None:
            return f"A row is answered if its likeliest class has a probability of {least}."
        return f"A row is flagged if its probability of {quoted(self.positive_class_)} is {least}."

    @property
    def _reads_features(self) -> bool:
        return False

    def _bound(self) -> tuple[Metric, float]:
        given = [name for name in _METRICS if getattr(self, name) is not None]
        if len(given) != 1:
            raise ValueError(f"Give just one of {', '.join(str(Setting(name)) for name in _METRICS)}.")
        return _METRICS[given[0]], float(as_fraction(getattr(self, given[0]), given[0]))

    def _demand(self, label: Any) -> Demand:
        return Demand(*self._bound(), float(as_fraction(cast(float, self.certainty), "certainty")), label)

    def _labelled(self, X: Rows | None, y: ArrayLike, **columns: Any) -> Dataset:
        given = columns | columns.get("fit_params", {})
        for name in ("strata", "groups", "subgroups", "likelihood_ratio", "deployment_X"):
            if given.get(name) is not None:
                raise InputError(
                    "The bound is over all rows together, drawn independently from one source, so it has "
                    f"no guarantee with {Setting(name)}."
                )
        return Dataset.checked(X, checked_classes(y), **columns)

    def _request(self, model: Any, data: Dataset, label: Any = None) -> SplitRequest:
        demand, request = self._demand(label), self._request_for(model, data)
        if self.split == "subsample":
            raise ValueError(
                f"{Setting('split', 'subsample')} plans for the length of intervals, not for decisions."
            )
        planner = PowerPlanner(demand, request.frozen) if self.split == "auto" else request.planner
        return replace(
            request, planner=planner, shape_learns=demand.walks, aim=replace(request.aim, demand=demand)
        )

    def _divide(
        self, data: Dataset, classes: ArrayLike | None
    ) -> tuple[Dataset, Trainer, Decisions, Division]:
        self._bound()
        data, trainer, scorer = self._ready(data, classes, LAC())
        label = self._label_to_flag(scorer.classes, data.y)
        decisions = Decisions(self._demand(label), scorer)
        return (
            data,
            trainer,
            decisions,
            divide(self._request(trainer.model, data, label), data, trainer, decisions),
        )

    def _label_to_flag(self, classes: NDArray[Any], y: NDArray[Any]) -> Any:
        known = classes.tolist()
        if self.min_accuracy is not None:
            if self.positive_class is not None:
                raise ValueError(
                    f"{Setting('min_accuracy')} is over all classes, so it takes no "
                    f"{Setting('positive_class')}."
                )
            return None
        if len(known) < 2:
            raise InputError(
                f"Every row has the one class {quoted(known[0])}, so there is nothing to decide."
            )
        if self.positive_class is not None:
            return known[place_of_class(classes, self.positive_class)]
        if tuple(str(label).lower() for label in known) in _NO_AND_YES:
            return known[1]
        shares = np.bincount(class_codes(classes, y), minlength=len(known)) / len(y)
        if len(known) > 2 or shares.min() > _CLEARLY_RARER:
            raise InputError(
                f"Any of {listed(known)} could be the class to flag.",
                *("Name it with ", Setting("positive_class"), "."),
            )
        return known[shares.argmin()]


def _calibrate(
    trained: Trained, decisions: Decisions, rows: Dataset, plan: SplitPlan, curve: ScoreCurve | None
) -> tuple[float, RiskGuarantee]:
    with rows_at(plan.calibration_indices):
        scores, hits = decisions.judge(trained.model, rows).T
    threshold, promise = calibrate_decisions(scores, hits > 0, cast(RiskGuarantee, plan.promise), curve)
    if not promise.met:
        warn(" ".join(promise.sentences()), UnmetDemandWarning)
    return threshold, promise
