"""Calibrating the threshold of a decision, and what that promises."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from math import floor, log10

import numpy as np

from .._errors import quoted
from ..core._arrays import BoolArray, FloatArray
from ..core._levels import as_fraction
from ..core._messages import percent
from ..core._ranks import conformal_rank, least_calibration_size
from ..core._risk import error_p_values, learn_then_test
from ..core._state import saved_as
from ._curve import ScoreCurve
from ._demand import Demand
from ._split_guarantee import SplitGuarantee

_LIKELY = 0.9
_MOST_GROWTH = 100
# A model's last digits change with its batch, which must not move a block of tied scores across a threshold.
_ROUNDING = 1e-12


class UnmetDemandWarning(UserWarning):
    """The calibration rows cannot vouch for the precision, recall, rate or accuracy that was asked for."""


@saved_as("Decided", "acted_hits acted_misses hits misses")
@dataclass(frozen=True)
class Decided:
    """What a threshold did on labelled rows."""

    acted_hits: int
    acted_misses: int
    hits: int
    misses: int

    @classmethod
    def of(cls, acted: BoolArray, hits: BoolArray) -> "Decided":
        return cls(*(int(np.count_nonzero(rows)) for rows in (acted & hits, acted & ~hits, hits, ~hits)))

    def in_words(self, demand: Demand) -> str:
        """Such as "flagged 61 of 750 rows ..."."""
        acted = self.acted_hits + self.acted_misses
        did = (
            f"{'answered' if demand.metric == 'accuracy' else 'flagged'} {acted:,} of "
            f"{self.hits + self.misses:,} rows"
        )
        did += f", and was right for {self.acted_hits / acted:.1%} of those" if acted else ""
        if demand.metric == "accuracy":
            return did
        found, troubled = self.acted_hits / max(self.hits, 1), self.acted_misses / max(self.misses, 1)
        return (
            f"{did}. That caught {found:.1%} of all rows that are {quoted(demand.label)}, and "
            f"{troubled:.1%} of the others"
        )


@saved_as(
    "RiskGuarantee",
    "levels grouped shifted sizes stratified lower_tail_share chronological pretrained sets unseen_share aim "
    "met tally attainable rows_needed",
)
@dataclass(frozen=True, kw_only=True)
class RiskGuarantee(SplitGuarantee):
    """The guarantee of a decision's threshold.

    Attributes:
        met: Whether the calibration rows vouch for a threshold. If not, the model makes only safe decisions.
        tally: What the threshold did on them; None in a plan.
        attainable: If the demand is not met, about the strictest value that these rows allow, if any.
        rows_needed: Likewise about how many calibration rows it would take; None if no number seems to do.
    """

    method = "risk"
    met: bool = True
    tally: Decided | None = None
    attainable: float | None = None
    rows_needed: int | None = None

    @property
    def demand(self) -> Demand:
        assert self.aim.demand is not None
        return self.aim.demand

    @property
    def follows_beta_law(self) -> bool:
        return False

    def coverage_bounds(self, confidence_level: float | None = None) -> None:
        return None

    def is_finite(self, confidence_level: float | None = None) -> bool:
        return self.met

    def shortfall(self) -> str:
        """That the demand cannot be met, and what can."""
        demand, size = self.demand, self.sizes[0]
        words = [
            f"The {size:,} calibration rows cannot vouch, with {percent(demand.certainty)} certainty, that "
            f"{demand.in_words()}."
        ]
        if self.attainable is not None:
            words.append(
                f"They allow a{'n' * (demand.metric == 'accuracy')} {demand.metric} of about "
                f"{percent(self.attainable)}."
            )
        if self.rows_needed is None:
            words.append(
                "More rows alone are unlikely to help: it takes a better model or more telling columns."
            )
        else:
            words.append(
                f"For {percent(demand.value)} it would take about {self.rows_needed:,} calibration rows."
            )
        return " ".join(words)

    def _promises(self) -> list[str]:
        demand = self.demand
        if not self.met:
            safe = {"recall": "Every row is flagged", "accuracy": "No row is answered"}
            return [
                self.shortfall(),
                f"{safe.get(demand.metric, 'No row is flagged')}, which is safe and of no use.",
            ]
        measured = [] if self.tally is None else [f"In calibration it {self.tally.in_words(demand)}."]
        return [f"With {percent(demand.certainty)} certainty, {demand.in_words()}.", *measured]

    def sentences(self) -> list[str]:
        return super().sentences() if self.met else self._promises()


def calibrate_decisions(
    scores: FloatArray, hits: BoolArray, planned: RiskGuarantee, curve: ScoreCurve | None
) -> tuple[float, RiskGuarantee]:
    """The least score to act on, and its guarantee.

    A demand that walks needs the `curve` of training rows.
    """
    demand = planned.demand
    threshold = _threshold(scores, hits, demand, curve)
    if threshold is not None:
        return threshold, replace(planned, tally=Decided.of(scores >= threshold, hits))
    needed: int | None
    if curve is None:
        attainable, needed = _allowed_by_rank(int(demand.judged(hits, hits).sum()), len(hits), demand)
    else:
        attainable, needed = _allowed_by_walk(curve.with_rows(scores, hits), len(hits), demand)
    rounded = needed and round(needed + 5 * 10 ** (floor(log10(needed)) - 2), 1 - floor(log10(needed)))
    unmet = replace(planned, met=False, attainable=attainable, rows_needed=rounded and int(rounded))
    return -np.inf if demand.metric == "recall" else np.inf, unmet


def _threshold(scores: FloatArray, hits: BoolArray, demand: Demand, curve: ScoreCurve | None) -> float | None:
    if curve is not None:
        walk = curve.prospect(demand, len(scores)).walk * (1 - _ROUNDING)
        n_errors, n_acted = (
            len(some) - np.searchsorted(np.sort(some), walk) for some in (scores[~hits], scores)
        )
        kept = learn_then_test(
            error_p_values(n_errors, n_acted, 1 - as_fraction(demand.level)), demand.certainty
        )
        return float(walk[kept].min()) if kept.any() else None
    # Recall and the false-positive rate are coverage within one class, so they need only its rank.
    judged = np.sort(scores[demand.judged(hits, hits)])
    if (rank := conformal_rank(len(judged), demand.level, demand.certainty)) > len(judged):
        return None
    if demand.metric == "recall":
        return float(judged[-rank] * (1 - _ROUNDING))
    return float(np.nextafter(judged[rank - 1] * (1 + _ROUNDING), np.inf))


def _allowed_by_rank(n_judged: int, n_rows: int, demand: Demand) -> tuple[float | None, int]:
    needed = least_calibration_size(demand.level, None, demand.certainty)
    # Two standard deviations more, since the rows of the class come by chance.
    rows = int((needed + 2 * needed**0.5) * (n_rows + 1) / max(n_judged, 1))
    level = (1 - demand.certainty) ** (1 / n_judged) if n_judged else 0.0
    digits = 1 - floor(log10(1 - level))
    if not (level := floor(level * 10**digits) / 10**digits):
        return None, rows
    return level if demand.metric == "recall" else round(1 - level, digits), rows


def _allowed_by_walk(curve: ScoreCurve, n_rows: int, demand: Demand) -> tuple[float | None, int | None]:
    def likely(value: float, size: int) -> bool:
        return curve.prospect(replace(demand, value=value), size).chance >= _LIKELY

    values = [hundredths / 100 for hundredths in range(99, 0, -1) if hundredths / 100 < demand.value]
    place = bisect_left(values, True, key=lambda value: likely(value, n_rows))
    sizes = (np.geomspace(1.5, _MOST_GROWTH, 40) * max(n_rows, 10)).astype(np.int64).tolist()
    enough = bisect_left(sizes, True, key=lambda size: likely(demand.value, size))
    return next(iter(values[place:]), None), next(iter(sizes[enough:]), None)
