"""The calibration step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core._arrays import FloatArray
from ..core._calibration import Calibration
from ..core._labels import Labels, encode_labels
from ..core._rows import Rows
from ..core._state import saved_as
from ..shapes._protocol import IntervalShape
from ._distribution import ScoreDistribution, signed_scores
from ._guarantee import SplitGuarantee
from ._residual_checks import rounding_slack, warn_if_memorised


@dataclass(frozen=True)
class Terms:
    """What is known of a calibration before any row is read. The fields are those of `SplitGuarantee`."""

    levels: tuple[float, ...]
    lower_tail_share: float | None = None
    chronological: bool = False
    pretrained: bool = False
    sets: bool = False
    unseen_share: float = 0.0


@dataclass(frozen=True, eq=False)
class Conditions:
    """The calibration rows' strata, groups and likelihood ratios, where they have any."""

    strata: Labels | None = None
    groups: Labels | None = None
    likelihood_ratio: FloatArray | None = None


@saved_as("Calibrated", "scores guarantee distribution slack")
@dataclass(frozen=True, eq=False)
class Calibrated:
    """All that came of the calibration rows.

    Attributes:
        scores: Sorted, to give the thresholds of any level.
        guarantee: What those thresholds promise.
        distribution: The signed scores behind quantiles and probabilities; None for sets of classes.
        slack: How far bounds move outward, so that a block of tied targets stays inside.
    """

    scores: Calibration
    guarantee: SplitGuarantee
    distribution: ScoreDistribution | None = None
    slack: float = 0.0


def calibrate_scores(scores: FloatArray, terms: Terms, conditions: Conditions) -> Calibrated:
    """Calibrate on any scores. A level or a stratum with too few of them draws a warning at once."""
    strata, groups = conditions.strata, conditions.groups
    weights = row_weights(groups, conditions.likelihood_ratio)
    ordered = Calibration.from_scores(
        scores, lower_tail_share=terms.lower_tail_share, strata=strata, weights=weights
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
    ordered.thresholds(terms.levels, strata=ordered.strata, weights=typical)
    return Calibrated(ordered, guarantee)


def calibrate_intervals(
    shape: IntervalShape,
    X: Rows,
    prediction: NDArray[Any],
    y: FloatArray,
    terms: Terms,
    conditions: Conditions,
) -> Calibrated:
    """Calibrate a shape on rows that neither it nor the model has learned from.

    `prediction` is in the model's own precision, which tells how far its last digits can stray.
    """
    exact, scores, signed = prediction.astype(np.float64, copy=False), np.empty(0), np.empty(0)
    if len(y):
        if terms.pretrained:
            warn_if_memorised(exact, y)
        scores = shape.score(X, exact, y)
        signed = signed_scores(shape.location_and_scales(X, exact), y)
    plain = calibrate_scores(scores, terms, conditions)
    distribution = ScoreDistribution(
        signed, conditions.strata, row_weights(conditions.groups, conditions.likelihood_ratio)
    )
    return Calibrated(
        plain.scores, plain.guarantee, distribution, rounding_slack(prediction, plain.scores.scores)
    )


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
