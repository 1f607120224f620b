"""A fitted model's verdicts on newly labelled rows, and the band that suits the kind of model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core._arrays import BoolArray, FloatArray
from ..core._calibration import Calibration
from ..core._levels import Level, as_levels
from ..core._ranks import tail_levels
from ..core._rows import Rows
from ..core._subgroups import Subgroups
from ..core._weighted import effective_size
from ..estimators._base import ConformalEstimator
from ._new_rows import CoverageBand, CoverageCheck, check_coverage
from ._verdicts import row_labels

_ROUNDING = 1e-9


def covered_rows(
    model: ConformalEstimator,
    X: Rows | None,
    y: ArrayLike,
    levels: Sequence[Level] | None,
    *,
    strata: Any = None,
    subgroups: Any = None,
    likelihood_ratio: ArrayLike | None = None,
    prediction: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
) -> BoolArray:
    """Whether each row's interval or set, as a user gets it, holds its target.

    Args:
        model: A fitted estimator, but not an online one.
        X: Rows that it has never seen.
        y: Their targets.
        levels: A list of levels, or None for the model's own.
        strata: Needed if the model's `conditions_` names it.
        subgroups: Likewise.
        likelihood_ratio: Likewise.
        prediction: Likewise.
        probabilities: Likewise.

    Returns:
        Shape (rows, levels).
    """
    if model.guarantee_.method == "online":
        raise ValueError(
            "An online model's bounds change as labels arrive, so no band applies to it. "
            "Its guarantee is on the long-run coverage of the bounds that it issues row by row."
        )
    conditions = {
        "strata": strata,
        "subgroups": subgroups,
        "likelihood_ratio": likelihood_ratio,
        "prediction": prediction,
        "probabilities": probabilities,
    }
    given = {name: values for name, values in conditions.items() if values is not None}
    return model.covers(X, y, levels, **given)


def check_rows(
    model: Any,
    covered: BoolArray,
    levels: tuple[Fraction, ...] | dict[Any, float],
    *,
    strata: Any,
    subgroups: Subgroups | None,
    groups: Any,
    by: Any,
    false_alarm_rate: float,
    rng: np.random.Generator,
) -> CoverageCheck:
    """`check_coverage` with the model's calibration sizes, and notes wherever the band is not exact."""
    notes = ["The check assumes that the model has never seen these rows."]
    if by is not None:
        notes.append(
            "Coverage is not promised within a segment, unless the model has it as a stratum or subgroup."
        )
    labels = {"strata": strata, "by": by}
    labels = {name: row_labels(each, len(covered), name) for name, each in labels.items() if each is not None}

    guarantee = model.guarantee_
    if groups is not None:
        shuffled = rng.permutation(len(covered))
        codes = row_labels(groups, len(covered), "groups").codes
        rows = shuffled[np.unique(codes[shuffled], return_index=True)[1]]
        covered, labels = covered[rows], {name: each.take(rows) for name, each in labels.items()}
        notes.append(
            f"Rows of a group depend on each other, so one is drawn from each of the {len(rows):,} groups, "
            "and the band is approximate."
        )
    elif guarantee.grouped:
        raise ValueError("The model was calibrated on groups, so give the groups of the labelled rows too.")

    shifted, exact = (
        guarantee.shifted,
        as_levels(list(levels.values())) if isinstance(levels, dict) else levels,
    )
    if guarantee.method == "cross":
        notes.append(
            "The band is approximate: it is that of a split interval calibrated on as many rows. "
            "CV+ usually reaches its level, but guarantees less."
        )
    elif shifted:
        notes.append(
            "The band is approximate, from the effective size of the weighted calibration. "
            "The labelled rows must come from the shifted population."
        )
    sizes, share = (
        _calibration_sizes(model.calibration_, shifted, exact),
        model.calibration_.lower_tail_share,
    )
    rule = {"lower_tail_share": share, "certainty": model.calibration_.stratum_certainty}
    rate = false_alarm_rate / (1 if subgroups is None else 2)
    check = check_coverage(covered, levels, sizes, false_alarm_rate=rate, **rule, **labels)
    bands = check.bands
    if subgroups is not None:
        notes.append(
            "With subgroups the bands are approximate: each is that of a calibration on its own rows."
        )
        bands = [
            *bands,
            *_subgroup_bands(covered, exact, subgroups, model.guarantee_.aim.subgroups.own, share, rate),
        ]
    return CoverageCheck(bands, false_alarm_rate, (*check.notes, *notes))


def _subgroup_bands(
    covered: BoolArray,
    levels: tuple[Fraction, ...],
    subgroups: Subgroups,
    sizes: dict[str, int],
    share: Fraction | None,
    rate: float,
) -> Iterator[CoverageBand]:
    for label, rows in zip(subgroups.labels, subgroups.members().T, strict=True):
        if label in sizes and rows.any():
            check = check_coverage(
                covered[rows],
                levels,
                sizes[label],
                lower_tail_share=share,
                false_alarm_rate=rate / len(sizes),
            )
            yield from (replace(band, segment=label) for band in check.bands)


def check_targets(
    model: Any, covered: BoolArray, levels: Any, *, false_alarm_rate: float, **options: Any
) -> CoverageCheck:
    """The same for each of several targets, from verdicts of shape (rows, targets, levels)."""
    bands: list[CoverageBand] = []
    notes: list[str] = []
    for place, name in enumerate(model.target_names_):
        rate = false_alarm_rate / covered.shape[1]
        check = check_rows(
            model.regressors_[place], covered[:, place], levels, false_alarm_rate=rate, **options
        )
        bands += [
            replace(band, segment=name if band.segment is None else f"{name}: {band.segment}")
            for band in check.bands
        ]
        notes += check.notes
    return CoverageCheck(bands, false_alarm_rate, tuple(dict.fromkeys(notes)))


def _calibration_sizes(
    calibration: Calibration, shifted: bool, levels: tuple[Fraction, ...]
) -> int | dict[Any, int]:
    """How many equally weighted scores the calibration is worth, in each stratum if it has strata."""
    sizes = calibration.sizes.tolist()
    if calibration.weights is not None:
        blocks = np.split(calibration.weights, calibration.sizes.cumsum()[:-1])
        tails = [tail_levels(level, calibration.lower_tail_share) for level in levels]
        sizes = [_worth_under_shift(each, tails) if shifted else round(each.sum()) for each in blocks]
    return sizes[0] if calibration.strata is None else dict(zip(calibration.strata, sizes, strict=True))


def _worth_under_shift(weights: FloatArray, tails: list[tuple[Fraction, Fraction]]) -> int:
    """The number of equal weights whose coverage would vary as much, given the weights in score order.

    Kish's effective size alone is too hopeful, because shift often puts the heavy weights in the tails.
    """
    if not weights.any():
        return 0
    shares, sizes = weights / weights.sum(), [effective_size(weights)]
    for lower, upper in tails:
        alpha = float(2 - lower - upper)
        missed = (shares[::-1].cumsum()[::-1] > float(lower) + _ROUNDING) | (
            shares.cumsum() > float(upper) + _ROUNDING
        )
        sizes.append(alpha * (1 - alpha) / ((shares * (missed - alpha)) ** 2).sum())
    return round(min(sizes))
