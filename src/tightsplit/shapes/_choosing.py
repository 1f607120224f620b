"""Learning the candidate shapes on held-out training rows, and choosing among them."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np

from .._errors import Setting
from ..columns._features import LARGEST_TO_SQUARE, MOST_FEATURES, Features
from ..columns._kinds import FREQUENT
from ..columns._support import Support
from ..columns._targets import wild_targets
from ..core._arrays import FloatArray
from ..core._ladder import Ladder
from ..core._messages import number
from ..core._rows import take_rows
from ..learners._candidates import CENTRES, SPREADS
from ..learners._protocol import CentreLearner, ErrorRows, FurtherRows, SpreadLearner
from ._constant import Absolute, Asymmetric
from ._cut import CutShape, LadderSource
from ._distributions import RowDistributions
from ._judging import Judge
from ._local import LearnedShape, Sides, StandardUnits, spread_features
from ._protocol import HeldOut, IntervalShape, TrainingRows
from ._reach import Reach
from ._rule import LIMITS_YIELD_AT, Rule

_LEAST_UNITS = 12
_MOST_LEARNING_ROWS = 3_000
_MOST_UNSCREENED = 300
_MOST_FURTHER_CELLS = 9_000_000
# From so many rows, the quantile networks gain nothing from a forest's estimates.
_ROWS_THAT_NEED_NO_ADVICE = 5_000
_MISSES_THAT_EMPTY_AN_INTERVAL = 2
_MANY_TIES = 0.1
_LEAST_THRESHOLD = 0.1
_POWERS = (0.5, 0.75, 1.0, 1.25)
_SIDEDNESS = {"scaled": 0.0, "quantile": 0.7}
_LEAST_GAIN = 0.01
_STANDARD_ERRORS = 1.0
_STEPS_IN_A_FINE_ERROR = 2.0
_LEAST_SCORE_OFF_CENTRE = -8.0
_GAIN_WORTH_A_WORD = 0.02
# A near-tie goes to the shape that is simpler to explain and quicker to apply.
_PRICE_OF_COMPLEXITY = {"scaled": 0.0, "quantile": 0.005, "recentred": 0.01}
_MEANING = {
    "scaled": "Each row's width follows the size of the errors on rows like it.",
    "quantile": "Each bound follows how far the errors reach on its side, on rows like it.",
    "recentred": "Each interval follows where the target lies on rows like it.",
}


@dataclass(kw_only=True)
class Wishes:
    """The learners that a shape tries, where None stands for ours; and two settings of the regressor."""

    centres: Sequence[CentreLearner] | None = None
    spreads: Sequence[SpreadLearner] | None = None
    lower_tail_share: float | Literal["auto"] | None = field(default=None, repr=False)
    corrects_prediction: bool = field(default=False, repr=False)


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A source of distributions, those that it gave to rows that it had not learned from, and their judge."""

    source: Any
    ladder: Ladder
    judge: Judge

    @cached_property
    def width_and_cost(self) -> tuple[float, float]:
        return self.judge.width_and_cost(self.ladder)

    @property
    def width(self) -> float:
        return self.width_and_cost[0]

    @property
    def cost(self) -> float:
        return self.width_and_cost[1]

    def with_shortest_share(self) -> "_Candidate":
        return replace(self, judge=self.judge.with_share(self.judge.shortest_share(self.ladder)))

    def clearly_beats(self, rival: "_Candidate") -> bool:
        error = self.judge.standard_error(self.ladder, rival.judge, rival.ladder)
        return rival.cost - self.cost > _LEAST_GAIN + _STANDARD_ERRORS * error and self.width < rival.width


def best_shape(
    rows: TrainingRows, wishes: Wishes, names: tuple[str, ...], must_beat_constant: bool = False
) -> IntervalShape:
    """The best variant of the named shapes; one width for all if there is nothing to learn from."""
    held_out = rows.held_out()
    if held_out is None:
        return constant_shape(
            rows, wishes, "The model could not be fitted on parts of the rows, which learning a shape takes."
        )
    if not np.abs([held_out.y, held_out.prediction]).max() < LARGEST_TO_SQUARE:
        return constant_shape(rows, wishes, "The values are too large to square.")
    features, held_out = _features_for_errors(without_wild(held_out), rows.columns())
    if held_out.units[-1] + 1 < _LEAST_UNITS or not held_out.residuals.any() or not np.ptp(held_out.y):
        return constant_shape(rows, wishes, "There were too few held-out errors to learn a shape from.")

    judge = Judge.of(held_out, rows, _rule(rows, wishes, held_out))
    constant = _Candidate(_constant(wishes), Ladder.of((held_out.prediction, 1.0, 1.0)), judge)
    # Two scales can give short intervals on tied targets, but only a whole distribution gives their chances.
    tied = must_beat_constant and bool(judge.rule.support) and _commonest(held_out.y)[1] >= _MANY_TIES
    ranked = sorted(
        _candidates(features, held_out, rows, wishes, ("recentred",) if tied else names, judge),
        key=lambda each: (
            each.cost + _PRICE_OF_COMPLEXITY[each.source.name] * (not wishes.corrects_prediction)
        ),
    )
    best = ranked[0]
    if wishes.lower_tail_share == "auto":
        ranked[0], constant = best, constant = best.with_shortest_share(), constant.with_shortest_share()
    best_widths = {each.source.name: each.width for each in reversed(ranked)}
    widths = {constant.source.name: constant.width} | {
        name: best_widths[name] for name in names if name in best_widths
    }
    if tied:
        wins = not constant.clearly_beats(best)
    else:  # our own model has no claim to the benefit of the doubt
        wins = best.cost < constant.cost if wishes.corrects_prediction else best.clearly_beats(constant)
    if must_beat_constant and not wins:
        reason = "No learned shape was clearly shorter on held-out training rows."
        return _fitted(constant.source, _in_targets_units(constant.judge.rule, rows), wishes, reason, widths)
    source = replace(best.source, reach=_reach(best, held_out, constant))
    return _fitted(source, best.judge.rule, wishes, _reason(best, constant), widths)


def constant_shape(rows: TrainingRows, wishes: Wishes, reason: str) -> IntervalShape:
    """One width for all rows."""
    return _fitted(_constant(wishes), _in_targets_units(_rule(rows, wishes, None), rows), wishes, reason, {})


def with_rule(source: LadderSource, rows: TrainingRows, wishes: Wishes, held_out: HeldOut) -> IntervalShape:
    """The shape that keeps to what the training targets can be."""
    return _fitted(source, _rule(rows, wishes, held_out), wishes, "", {})


def without_wild(held_out: HeldOut) -> HeldOut:
    """Without the targets that look like slips."""
    wild = wild_targets(held_out.y)
    return held_out.take(np.flatnonzero(~wild)) if wild.any() else held_out


def _commonest(y: FloatArray) -> tuple[float, float]:
    """The value that most targets have, and their share."""
    values, counts = np.unique(y, return_counts=True)
    return float(values[counts.argmax()]), float(counts.max() / len(y))


def _constant(wishes: Wishes) -> IntervalShape:
    return Absolute() if wishes.lower_tail_share is None else Asymmetric()


def _fitted(
    source: LadderSource, rule: Rule, wishes: Wishes, reason: str, widths: dict[str, float]
) -> IntervalShape:
    if isinstance(source, Absolute) and not rule.support:
        return Absolute(widths, reason)
    return CutShape(source, rule, wishes.corrects_prediction, widths, reason)


def _rule(rows: TrainingRows, wishes: Wishes, held_out: HeldOut | None) -> Rule:
    """Where errors span many steps, holding the values on both sides of the prediction costs nothing."""
    support, share = Support.of(rows.y), wishes.lower_tail_share
    rule = Rule(support, 0.5 if share == "auto" else share, holds_prediction=not wishes.corrects_prediction)
    if not (support.step and rule.holds_prediction):
        return rule
    errors = rows.y - np.median(rows.y) if held_out is None else held_out.residuals
    fine = np.abs(errors).mean() > _STEPS_IN_A_FINE_ERROR * support.step
    return replace(rule, margin=support.step / 2) if fine else rule


def _in_targets_units(rule: Rule, rows: TrainingRows) -> Rule:
    """The rule for a constant shape, whose scores have no scale."""
    return replace(rule, yields_at=LIMITS_YIELD_AT * float(np.abs(rows.y - np.median(rows.y)).mean()))


def _reason(best: _Candidate, constant: _Candidate) -> str:
    reason, judge = _MEANING[best.source.name], best.judge
    value, share = _commonest(judge.y)
    if share > 1 - _MISSES_THAT_EMPTY_AN_INTERVAL * (1 - max(judge.levels)) and share > 0.5:
        reason += (
            f" But {share:.0%} of the targets are {number(value)}, so many intervals hold that alone, and "
            "miss any other value. For those, ask for a higher level, or for quantiles."
        )
    elif best.width < constant.width:
        gain = 1 - best.width / constant.width
        reason += f" On held-out training rows that was {gain:.0%} shorter than one width for all."
    if not judge.rule.holds_prediction:
        return reason
    free = replace(best, judge=replace(judge, rule=replace(judge.rule, holds_prediction=False, margin=0.0)))
    errors = [
        np.abs(judge.y - each).mean()
        for each in (judge.rule.support.nearest(best.ladder.centre), judge.prediction)
    ]
    gains = {
        "its errors {:.0%} smaller": 1 - errors[0] / errors[1],
        "the intervals {:.0%} shorter": 1 - free.width / best.width if best.width else 0.0,
    }
    said = [words.format(gain) for words, gain in gains.items() if gain >= _GAIN_WORTH_A_WORD]
    if best.source.name != "recentred" or not said:
        return reason
    setting = Setting("correct_prediction", True)
    return f"{reason} The prediction is your model's own; {setting} would make {' and '.join(said)}."


def _reach(best: _Candidate, held_out: HeldOut, constant: _Candidate) -> Reach:
    """The scale at which the shape is as wide as a constant one is that half-width over the threshold."""
    # A threshold near 0 means that the centre, or a pile of equal targets, does all the work.
    plain_scale = max(_half_span(constant), 0) / max(_half_span(best), _LEAST_THRESHOLD)
    features = best.source.features.matrix(held_out.X, drawn_in=False)
    reach = Reach.around(features, best.source.units.of(held_out.prediction), plain_scale)
    return replace(reach, keeps_centre=_commonest(held_out.y)[1] > 0.5)


def _half_span(candidate: _Candidate) -> float:
    ends = np.array(candidate.judge.thresholds(candidate.ladder)) * np.array([-1, 1])[:, None, None]
    return float(ends[np.isfinite(ends)].mean())


def _features_for_errors(held_out: HeldOut, columns: list[int] | None) -> tuple[Features, HeldOut]:
    """Features for learning the errors, and the rows that remain to learn them from.

    Rows that picked the best of many columns would flatter those columns, so they are set aside.
    """
    n_rows = len(held_out.y)
    sample = np.unique(np.linspace(0, n_rows - 1, _MOST_LEARNING_ROWS).astype(np.int64))
    features = Features.learn(
        take_rows(held_out.X, sample), held_out.y[sample, None], columns, _MOST_UNSCREENED
    )
    cut = int(np.searchsorted(held_out.units, held_out.units[min(n_rows // 4, _MOST_LEARNING_ROWS)]))
    if features.complete or features.n_columns < _MOST_UNSCREENED or cut < FREQUENT:
        return features, held_out
    screen, rest = held_out.take(np.arange(cut)), held_out.take(np.arange(cut, n_rows))
    guides = np.column_stack([screen.y, screen.residuals, np.abs(screen.residuals)])
    return Features.learn(screen.X, guides, columns, MOST_FEATURES), rest


def _candidates(
    features: Features,
    held_out: HeldOut,
    rows: TrainingRows,
    wishes: Wishes,
    names: tuple[str, ...],
    judge: Judge,
) -> Iterator[_Candidate]:
    """Every variant of the named shapes."""
    units = StandardUnits(
        float(held_out.y.mean()), float(held_out.y.std() or np.abs(held_out.residuals).mean())
    )
    matrix, prediction = features.matrix(held_out.X), units.of(held_out.prediction)
    tail = float(1 - max(rows.levels)) / (1 if judge.rule.lower_tail_share in (0, 1) else 2)
    errors = ErrorRows(matrix, prediction, units.of(held_out.y), held_out.units, min(tail, 0.4), rows.seed)
    sidednesses = [_SIDEDNESS[name] for name in names if name in _SIDEDNESS]
    for learner in (wishes.spreads or SPREADS) if sidednesses and not wishes.corrects_prediction else ():
        # A learner may be its own result.
        spread, estimates = copy(learner).learn(
            replace(errors, features=spread_features(matrix, prediction, None))
        )
        for sides in (Sides(power, sidedness) for sidedness, power in product(sidednesses, _POWERS)):
            below, above = (spread.unit * units.scale * scale for scale in sides.scales(estimates))
            yield _Candidate(
                LearnedShape(features, units, None, spread, sides),
                Ladder.of((held_out.prediction, below, above)),
                judge,
            )
    if "recentred" in names:
        weights = held_out.weights if wishes.corrects_prediction else None
        errors = replace(
            errors,
            weights=weights,
            light=not wishes.corrects_prediction,
            rehearsal=rows.rehearsal,
            further=_further(rows, features, units),
        )
        source, ladder = RowDistributions.learn(
            features,
            units,
            errors,
            held_out.y,
            judge.rule.support,
            wishes.centres or CENTRES,
            wishes.spreads or (SPREADS if len(held_out.y) < _ROWS_THAT_NEED_NO_ADVICE else ()),
        )
        if judge.rule.holds_prediction:
            judge = replace(judge, rule=replace(judge.rule, least_score=_LEAST_SCORE_OFF_CENTRE))
        ladder = replace(ladder, centre=held_out.prediction + ladder.centre)
        yield _Candidate(source, ladder, judge.tilted(ladder))


def _further(rows: TrainingRows, features: Features, units: StandardUnits) -> FurtherRows | None:
    """Where the features leave something out, a centre reads the prediction, which further rows lack."""
    if not features.complete or (further := rows.further()) is None:
        return None
    X, y, weights = further
    kept = np.flatnonzero(~wild_targets(y))[: _MOST_FURTHER_CELLS // max(features.n_columns, 30)]
    return FurtherRows(
        features.matrix(take_rows(X, kept)), units.of(y[kept]), None if weights is None else weights[kept]
    )
