"""The audit of a fitted model: the count, and the check on newly labelled rows."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .._errors import Setting
from ..core._arrays import BoolArray
from ..core._levels import Levels, as_fraction, as_levels
from ..core._messages import percent
from ..core._rows import Rows
from ..estimators._base import ConformalEstimator
from ..estimators._multi_output import MultiOutputConformalRegressor
from ..estimators._risk_controlled import RiskControlledClassifier
from ..estimators._split_conformal import SplitConformal
from ._decisions import DecisionCheck
from ._labelled import check_rows, check_targets, covered_rows
from ._new_rows import FALSE_ALARM_RATE, CoverageCheck
from ._placements import PlacementCount, Recalibrator

_LINES_SHOWN = 12
_BAND_FIGURES = ("coverage", "verdict", "own_range", "falls_short")
_WITH_NO_COUNT = {"cross": "CrossConformalRegressor", "online": "OnlineConformalRegressor"}


@dataclass(frozen=True, eq=False)
class ModelAudit:
    """What an audit found. `print` it for the summary.

    Attributes:
        confidence_levels: The levels audited.
        counts: The placement count of each stratum and level; empty where no count applies.
        matches_model: Whether the code that was counted gives the thresholds that the model uses.
        notes: What the count does and does not show.
        coverage: The check on labelled rows, if there were any.
        covered: Whether each labelled row was covered, of shape (rows, levels); for `review_order`.
        decisions: The check of a `RiskControlledClassifier` on labelled rows.
    """

    confidence_levels: tuple[float, ...]
    counts: list[PlacementCount]
    matches_model: bool
    notes: tuple[str, ...]
    coverage: CoverageCheck | None = None
    covered: BoolArray | None = field(default=None, repr=False)
    decisions: DecisionCheck | None = None

    @property
    def faults(self) -> list[str]:
        """Why the audit failed, in sentences; empty if it did not."""
        found = {
            "The calibration covers too few placements.": any(c.verdict == "short" for c in self.counts),
            "The stored calibration is not what the plan and the code give.": not self.matches_model,
            "The labelled rows are covered too rarely for chance to explain.": (
                self.coverage is not None and not self.coverage.passed
            ),
            "The decisions break their bound by more than chance explains.": self.decisions is not None
            and not self.decisions.passed,
        }
        return [fault for fault, is_found in found.items() if is_found]

    @property
    def verdict(self) -> Literal["passed", "failed", "unchecked"]:
        """The outcome. It is "unchecked" if no count applies and there were no labelled rows."""
        checked = self.counts or self.coverage or (self.decisions and self.decisions.n_judged)
        return "failed" if self.faults else "passed" if checked else "unchecked"

    @property
    def passed(self) -> bool:
        """Whether something was checked, and nothing failed."""
        return self.verdict == "passed"

    def headline(self) -> str:
        """The outcome in one line."""
        if self.verdict != "passed":
            return " ".join(["Audit FAILED.", *self.faults]) if self.faults else "Nothing could be checked."
        if self.decisions is not None:
            return (
                f"Audit passed: the labelled rows agree with the bound on the {self.decisions.demand.metric}."
            )
        if self.coverage is None:
            return "Audit passed on arithmetic only: every placement count holds. No coverage was measured."
        if short := [band for band in self.coverage.bands if band.segment is None and band.falls_short]:
            return (
                f"This model covers {short[0].own_coverage()}, which is below "
                f"{percent(short[0].confidence_level)}. The audit passes, since the luck of its calibration "
                "rows can explain that; recalibrate on more."
            )
        counted = "every placement count holds, and " if self.counts else ""
        return f"Audit passed: {counted}the labelled rows are covered often enough."

    def summary(self) -> str:
        """The outcome, the figures and their limits, in words."""
        if self.decisions is not None:
            return "\n".join([self.headline(), str(self.decisions), *self.notes])
        lines = [self.headline(), "", "Placement count", *_listed(self.counts, "short", self.notes)]
        if self.coverage is not None:
            title = f"Labelled rows (false alarm rate {self.coverage.false_alarm_rate:.3g})"
            own = [
                f"  At {percent(band.confidence_level)}, this model's own coverage"
                + ("" if band.segment is None else f" of {band.segment!r}")
                + f" is {band.own_coverage()}"
                + (", which is below the level." if band.falls_short else ".")
                for band in self.coverage.bands
                if band.segment is None or band.confidence_level not in self.confidence_levels
            ]
            lines += ["", title, *own, *_listed(self.coverage.bands, "below", self.coverage.notes)]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        check = self.coverage
        return {
            "verdict": self.verdict,
            "passed": self.passed,
            "faults": self.faults,
            "confidence_levels": list(self.confidence_levels),
            "counts": [asdict(count) | {"verdict": count.verdict} for count in self.counts],
            "matches_model": self.matches_model,
            "notes": list(self.notes),
            "decisions": self.decisions and asdict(self.decisions) | {"measured": self.decisions.measured()},
            "labelled": check
            and {
                "passed": check.passed,
                "false_alarm_rate": check.false_alarm_rate,
                "bands": [
                    asdict(b) | {name: getattr(b, name) for name in _BAND_FIGURES} for b in check.bands
                ],
                "notes": list(check.notes),
            },
        }

    def __str__(self) -> str:
        return self.summary()


def audit_model(
    model: ConformalEstimator,
    X: Rows | None = None,
    y: ArrayLike | None = None,
    *,
    confidence_level: Levels | None = None,
    strata: Any = None,
    groups: Any = None,
    subgroups: Any = None,
    likelihood_ratio: Any = None,
    prediction: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    by: Any = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    max_placements: int = 500,
    random_state: int | np.random.Generator | None = 0,
) -> ModelAudit:
    """Count the placements that a fitted model covers, and check it on labelled rows if given any.

    The count calls the model's own `calibration_from_scores` afresh for each placement of its stored
    scores. That checks the arithmetic. Only labelled rows can show that new rows are exchangeable with
    the calibration rows. Only undercoverage fails.

    Args:
        model: A fitted estimator. A `CrossConformalRegressor` or a `RiskControlledClassifier` has no
            count, and can be checked on labelled rows only.
        X: Rows that the model has never seen.
        y: Their targets.
        confidence_level: The level or levels to audit; the model's own by default.
        strata: The labelled rows' strata, if the model has strata.
        groups: Their groups, if rows depend on each other.
        subgroups: Their subgroups, if the model has any.
        likelihood_ratio: Their likelihood ratios, if `fit` was given any.
        prediction: Their predictions, if there is no model. X may then be None.
        probabilities: Likewise, for classes.
        by: A label for each of them, to check coverage in each segment too; the strata by default.
        false_alarm_rate: How often exchangeable rows may fail the check.
        max_placements: Beyond about this many (fewer for a very large calibration), the code is called on
            a sample: spread over the ranks, and on both sides of every change of verdict.
        random_state: Seeds the draws from groups.

    Returns:
        The counts and the check. `print` it, or read its `passed`.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> from tightsplit import ConformalRegressor
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = ConformalRegressor(Ridge(0.1), random_state=0).fit(X[:300], y[:300])
        >>> audit_model(model, X[300:], y[300:]).headline()
        'Audit passed: every placement count holds, and the labelled rows are covered often enough.'
    """
    outputs = {"prediction": prediction, "probabilities": probabilities}
    has_rows = any(part is not None for part in (X, prediction, probabilities))
    _check_arguments(model, has_rows, y, [strata, groups, subgroups, likelihood_ratio, by], max_placements)
    if isinstance(model, RiskControlledClassifier):
        if any(
            each is not None for each in (confidence_level, strata, groups, subgroups, likelihood_ratio, by)
        ):
            raise ValueError("Decisions are audited against their own bound, over all rows together.")
        decisions = None if y is None else DecisionCheck.of(model, X, y, probabilities, false_alarm_rate)
        return ModelAudit(model.levels, [], True, _notes_on_decisions(model), decisions=decisions)
    asked = None if confidence_level is None else as_levels(confidence_level)
    levels, rng = asked or as_levels(model.levels), np.random.default_rng(random_state)
    own_levels = model.plan_.aim.stratum_levels if isinstance(model, SplitConformal) and not asked else None
    covered = check = None
    if y is not None:
        given = {"strata": strata, "subgroups": subgroups, "likelihood_ratio": likelihood_ratio, **outputs}
        given = {name: values for name, values in given.items() if values is not None}
        covered = covered_rows(model, X, y, asked, **given)
        if isinstance(model, SplitConformal):
            strata = model.calibration_strata(y, strata)
            subgroups = model.calibration_.subgroups and model.calibration_.subgroups.of_others(subgroups)
        options = {
            "strata": strata,
            "groups": groups,
            "subgroups": subgroups,
            "by": by,
            "false_alarm_rate": false_alarm_rate,
            "rng": rng,
        }
        if isinstance(model, MultiOutputConformalRegressor) and model.box_ is None:
            check = check_targets(model, model.covers_each(X, y, asked, **given), levels, **options)
        else:
            check = check_rows(model, covered, own_levels or levels, **options)
    counts, matches = [], True
    if isinstance(model, SplitConformal):
        code = Recalibrator(model, as_levels(sorted(set(own_levels.values()))) if own_levels else levels)
        counts, matches = code.counts(max_placements, rng), code.matches_model()
        if own_levels and model.calibration_.subgroups is None:
            counts = [count for count in counts if count.confidence_level == own_levels[count.stratum]]
    notes = _notes(model, counts if own_levels else counts[:: len(levels)], labelled=y is not None)
    return ModelAudit(tuple(map(float, levels)), counts, matches, notes, check, covered)


def _notes_on_decisions(model: RiskControlledClassifier) -> tuple[str, ...]:
    unlucky = percent(1 - as_fraction(model.guarantee_.demand.certainty))
    return (
        "No count applies to decisions: only labelled rows that the model has never seen can check them.",
        f"Up to {unlucky} of sound fits break the bound by the luck of their calibration rows, mostly by "
        "little.",
    )


def _check_arguments(model: object, has_rows: bool, y: Any, labels: list[Any], max_placements: int) -> None:
    if not isinstance(model, ConformalEstimator):
        raise TypeError(
            f"Cannot audit a {type(model).__name__}: it is not one of tightsplit's estimators. "
            "For other code, use audit_rule and check_coverage."
        )
    if not model.__sklearn_is_fitted__():
        raise ValueError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
    if has_rows != (y is not None) or (not has_rows and any(each is not None for each in labels)):
        raise ValueError("To check labelled rows, give both X and y.")
    if not isinstance(max_placements, int | np.integer) or max_placements < 1:
        raise ValueError(f"max_placements must be a whole number, 1 or more; got {max_placements!r}.")


def _notes(model: Any, strata: list[PlacementCount], labelled: bool) -> tuple[str, ...]:
    """What the count shows for this kind of model, given one count of each stratum."""
    if not strata:
        return (
            f"No count applies to a model made with {Setting(_WITH_NO_COUNT[model.guarantee_.method])}: it "
            "has no one set of calibration scores with which a new row could trade places. Only labelled "
            "rows can show its coverage.",
        )
    plan, notes = model.plan_, []
    called, placements = sum(each.recalibrated for each in strata), sum(each.placements for each in strata)
    if plan.aim.subgroups:
        notes.append(
            "The model's calibration code was called on a sample of its rows, with each held out in turn. "
            "Each subgroup that is large enough there is counted by itself."
        )
    elif plan.group_counts:
        total = plan.group_counts[1] + len(strata)
        which = f"all {total:,}" if placements == total else f"a sample of {placements:,} of the {total:,}"
        notes.append(
            f"The model's calibration code was called on {which} groups, with each held out whole in turn. "
            "A group counts for the share of its rows that is covered."
        )
    elif called < placements:
        notes.append(
            f"The model's calibration code was called for {called:,} of the {placements:,} placements, on "
            "both sides of every change of verdict; the others take their neighbours' verdict."
        )
    else:
        notes.append(f"The model's calibration code was called for all {placements:,} placements.")
    if plan.weighted:
        notes.append(
            "Each placement counts for its likelihood ratio; the count cannot show that these are true."
        )
    if plan.chronological:
        notes.append(
            "The count gives no guarantee here: the split is chronological, and rows in time order are not "
            "exchangeable. It checks the arithmetic only."
        )
    else:
        notes.append(
            "The count checks the arithmetic. It cannot show that future rows are exchangeable with these."
        )
    return (*notes, *([] if labelled else ["To check coverage in use, audit newly labelled rows."]))


def _listed(results: list[Any], failure: str, notes: tuple[str, ...]) -> list[str]:
    """Indented lines for the first results, and the notes. In a long list the failures come first."""
    if len(results) > _LINES_SHOWN:
        results = sorted(results, key=lambda result: result.verdict != failure)
    lines, rest = [str(result) for result in results[:_LINES_SHOWN]], results[_LINES_SHOWN:]
    if rest:
        lines.append(
            f"... and {len(rest):,} more, {sum(each.verdict == failure for each in rest):,} {failure}"
        )
    return [f"  {line}" for line in (*lines, *notes)]
