"""The calibration step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import InputError, Setting
from ..columns._support import ANY_NUMBER
from ..core._arrays import FloatArray, IntArray
from ..core._calibration import Calibration
from ..core._labels import Labels, encode_labels
from ..core._levels import as_fraction
from ..core._messages import percent, warn
from ..core._ranks import least_calibration_size
from ..core._rows import Rows
from ..core._state import saved_as
from ..core._subgroups import Subgroups
from ..shapes._cut import CutShape
from ..shapes._inverted import Inverted, has_ladders
from ..shapes._protocol import IntervalShape
from ._aim import ON_AVERAGE, Aim
from ._distribution import RowLaws, ScoreDistribution
from ._outcomes import ClassOutcomes, Deferred, TargetOutcomes
from ._residual_checks import rounding_slack, warn_if_memorised
from ._split_guarantee import SplitGuarantee

_MOST_CELLS_HELD = 5_000_000


@dataclass(frozen=True)
class Terms:
    """What is known of a calibration before any row is read. The fields are those of `SplitGuarantee`."""

    levels: tuple[float, ...]
    lower_tail_share: float | None = None
    chronological: bool = False
    pretrained: bool = False
    sets: bool = False
    unseen_share: float = 0.0
    aim: Aim = ON_AVERAGE


@dataclass(frozen=True, eq=False)
class Conditions:
    """The calibration rows' strata, groups, likelihood ratios and subgroups, where they have any."""

    strata: Labels | None = None
    groups: Labels | None = None
    likelihood_ratio: FloatArray | None = None
    subgroups: Subgroups | None = None


@saved_as("Calibrated", "scores guarantee distribution slack outcomes")
@dataclass(frozen=True, eq=False)
class Calibrated:
    """All that came of the calibration rows.

    Attributes:
        scores: Sorted, to give the thresholds of any level.
        guarantee: What those thresholds promise.
        distribution: The signed scores behind quantiles and probabilities; None for sets of classes.
        slack: How far bounds move outward, so that a block of tied targets stays inside.
        outcomes: What `select` needs; None where it has no guarantee.
    """

    scores: Calibration
    guarantee: SplitGuarantee
    distribution: ScoreDistribution | None = None
    slack: float = 0.0
    outcomes: Deferred[Any] | None = None

    def outcomes_for(self, false_discovery_rate: float) -> Any:
        """The outcomes, or an error that says why no shortlist has a guarantee."""
        if not self.guarantee.of_independent_rows:
            raise InputError(
                "A shortlist needs independent rows from one source, so it has no guarantee with groups, "
                "covariate shift or time order."
            )
        if self.outcomes is None:
            raise InputError(
                "This model was saved before there were shortlists.", "Recalibrate it, or fit it again."
            )
        rate = as_fraction(false_discovery_rate, str(Setting("false_discovery_rate")))
        if (needed := least_calibration_size(1 - rate)) > len(self.scores.scores):
            warn(f"Nothing can be selected at {percent(rate)}: it needs {needed:,} calibration rows.")
        return self.outcomes.value


def calibrate_scores(scores: FloatArray, terms: Terms, conditions: Conditions) -> Calibrated:
    """Calibrate on any scores. A level or a stratum with too few of them draws a warning at once."""
    strata, groups = conditions.strata, conditions.groups
    weights = row_weights(groups, conditions.likelihood_ratio)
    ordered = Calibration.from_scores(
        scores,
        lower_tail_share=terms.lower_tail_share,
        strata=strata,
        weights=weights,
        certainty=terms.aim.certainty,
        subgroups=conditions.subgroups,
    )
    guarantee = SplitGuarantee(
        **vars(terms),
        sizes=tuple(ordered.sizes.tolist()) if groups is None else _group_counts(groups, strata),
        stratified=strata is not None,
        grouped=groups is not None,
        shifted=conditions.likelihood_ratio is not None,
    )
    typical = None
    if guarantee.shifted and weights is not None and len(weights):
        typical = np.full(len(ordered.sizes), weights.mean())
    if ordered.subgroups is None:
        ordered.thresholds(terms.aim.stratum_levels or terms.levels, strata=ordered.strata, weights=typical)
    else:
        ordered.warn_of_small_subgroups(max(terms.levels))
    return Calibrated(ordered, guarantee)


def calibrate_intervals(
    shape: IntervalShape,
    X: Rows,
    prediction: NDArray[Any],
    y: FloatArray,
    terms: Terms,
    conditions: Conditions,
    conceded: Sequence[tuple[int, int]] = (),
) -> Calibrated:
    """Calibrate a shape on rows that neither it nor the model has learned from.

    `prediction` is in the model's own precision, which tells how far its last digits can stray. Each
    `conceded` row counts as missed, below (-1) or above (1).
    """
    exact, weights = (
        prediction.astype(np.float64, copy=False),
        row_weights(conditions.groups, conditions.likelihood_ratio),
    )
    scores, distribution = np.empty(0), ScoreDistribution(np.empty(0), conditions.strata, weights)
    centre = exact
    if len(y):
        if terms.pretrained:
            warn_if_memorised(exact, y)
        laws: RowLaws
        support, offset = ANY_NUMBER, None
        if isinstance(shape, CutShape):
            laws, support = (ladder := shape.ladder(X, exact)), shape.rule.support
            scores, centre = shape.rule.scores(ladder, exact, y), ladder.centre
        elif has_ladders(shape):
            laws, scores = shape.ladder(X, exact), shape.score(X, exact, y)
        else:
            scores = shape.score(X, exact, y)
            laws = Inverted(
                shape, X, exact, offset := float(np.min(scores, initial=0, where=np.isfinite(scores)))
            )
        distribution = ScoreDistribution.of(laws, y, support, conditions.strata, weights, offset)
    for row, side in conceded:
        scores[row] = np.inf if shape.lower_tail_share is None else side * np.inf
    plain = calibrate_scores(scores, terms, conditions)
    return Calibrated(
        plain.scores,
        plain.guarantee,
        replace(distribution, subgroups=conditions.subgroups),
        rounding_slack(prediction, plain.scores.scores),
        _to_select_by(plain.guarantee, TargetOutcomes.of, centre, y),
    )


def calibrate_sets(
    scores: FloatArray, probabilities: NDArray[Any], codes: IntArray, terms: Terms, conditions: Conditions
) -> Calibrated:
    """Calibrate on the scores of rows that have these probabilities, and these places among the classes."""
    plain = calibrate_scores(scores, terms, conditions)
    return replace(plain, outcomes=_to_select_by(plain.guarantee, ClassOutcomes.of, probabilities, codes))


def _to_select_by(
    guarantee: SplitGuarantee, outcomes: Callable[..., Any], *rows: NDArray[Any]
) -> Deferred[Any] | None:
    if not guarantee.of_independent_rows:
        return None
    if rows[0].size > _MOST_CELLS_HELD:
        return Deferred(outcomes(*rows))
    return Deferred(partial(outcomes, *map(np.copy, rows)))  # the arrays may be the user's


def row_weights(groups: Any, likelihood_ratio: Any) -> FloatArray | None:
    """Each group weighs 1 in all, as the new row does. Under shift each row weighs its likelihood ratio."""
    if groups is None:
        return None if likelihood_ratio is None else np.array(likelihood_ratio, dtype=np.float64)
    codes = encode_labels(groups, "groups").codes
    return np.asarray(1 / np.bincount(codes)[codes])


def _group_counts(groups: Labels, strata: Labels | None) -> tuple[int, ...]:
    leaders = np.unique(groups.codes, return_index=True)[1]
    if strata is None:
        return (len(leaders),)
    return tuple(np.bincount(strata.codes[leaders], minlength=len(strata.names)).tolist())


def within_new_limits(shape: IntervalShape, y: FloatArray) -> tuple[IntervalShape, list[tuple[int, int]]]:
    """The shape without any floor, cap or step that new rows break, and the rows to concede for that.

    Had a single such row been the new one, the limit would have stood and missed it. So one row for each
    limit counts as missed, which keeps the count of placements whole.
    """
    if not isinstance(shape, CutShape):
        return shape, []
    old = shape.rule.support
    if (new := old.allowing(y)) == old:
        return shape, []
    conceded = [(int(y.argmin()), -1)] * (new.floor < old.floor) + [(int(y.argmax()), 1)] * (
        new.cap > old.cap
    )
    if new.step != old.step:
        conceded.append((int(np.flatnonzero(y % old.step)[0]), 1))
    margin = min(shape.rule.margin, new.step)
    return replace(shape, rule=replace(shape.rule, support=new, margin=margin)), conceded
