"""Learning the shapes that follow each row's difficulty, and choosing among them."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..columns._features import LARGEST_TO_SQUARE, MOST_FEATURES, Features
from ..columns._kinds import FREQUENT
from ..columns._targets import wild_targets
from ..core._arrays import FloatArray
from ..core._rows import take_rows
from ..core._state import saved_as
from ..learners._candidates import CENTRES, SPREADS
from ..learners._models import UsersModel
from ..learners._protocol import Centre, CentreLearner, ErrorRows, SpreadLearner
from ._constant import Absolute
from ._judging import Judge
from ._local import LearnedShape, ModelScaled, Sides, StandardUnits, centre_features, spread_features
from ._protocol import CentreAndScales, HeldOut, IntervalShape, TrainingRows
from ._reach import Reach

_LEAST_UNITS = 12
_LEAST_ROWS_FOR_AUTO = 40
_MOST_LEARNING_ROWS = 3_000
_POWERS = (0.0, 0.5, 0.75, 1.0, 1.25)
_SIDEDNESS = 0.7
_LEAST_GAIN = 0.01
_STANDARD_ERRORS = 1.0
_USER_SCALE_FLOOR = 0.1
# A near-tie goes to the shape that is simpler to explain and quicker to apply.
_PRICE_OF_COMPLEXITY = {"scaled": 0.0, "quantile": 0.005, "recentred": 0.01}

_MEANING = {
    "scaled": "Each row's width follows the size of the errors on rows like it.",
    "quantile": "Each end follows how far the errors reach on that side, on rows like it.",
    "recentred": "Each interval reaches from the prediction toward where the target lies on rows like it.",
}


class _Candidate(NamedTuple):
    shape: LearnedShape
    location: CentreAndScales
    width: float
    cost: float


@dataclass(kw_only=True)
class _Learners:
    """The learners that a shape tries. None stands for ours."""

    centres: Sequence[CentreLearner] | None = None
    spreads: Sequence[SpreadLearner] | None = None


@saved_as("Scaled", "scale_model centres spreads")
@dataclass
class Scaled(_Learners):
    """Symmetric about the prediction, and as wide as the row is hard. It takes `spreads` as `Auto` does.

    Attributes:
        scale_model: Your own regressor for the size of the error. It is trained on the features, as you gave
            them, and the held-out absolute residuals. None is a small forest that also reads the prediction.
    """

    scale_model: UsersModel | None = None

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        if self.scale_model is None:
            return _best_of(rows, self, ("scaled",))
        held_out = rows.held_out()
        if held_out is None or not held_out.residuals.any():
            return Absolute(reason="There were no held-out errors to learn a scale from.")
        held_out = _without_wild(held_out)
        sizes = np.abs(held_out.residuals)
        return ModelScaled(
            rows.fit(self.scale_model, held_out, sizes), _USER_SCALE_FLOOR * float(sizes.mean())
        )


@saved_as("Quantile", "centres spreads")
@dataclass
class Quantile(_Learners):
    """Each end follows its own quantile of the residual, so intervals can lean to one side."""

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        return _best_of(rows, self, ("quantile",))


@saved_as("Recentred", "centres spreads")
@dataclass
class Recentred(_Learners):
    """Like `Quantile`, about a centre that corrects the model's bias. It still holds the prediction."""

    corrects = True

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        return _best_of(rows, self, ("recentred",))


@saved_as("Auto", "centres spreads")
@dataclass
class Auto(_Learners):
    """The best learned shape on held-out training rows, if it clearly beats `absolute`.

    Attributes:
        centres: The `CentreLearner`s to try; by default, `KernelCentre`.
        spreads: The `SpreadLearner`s to try with each; by default, `ForestSpread`.
    """

    corrects = True

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The chosen shape, with every candidate's estimated width."""
        if len(rows.y) < _LEAST_ROWS_FOR_AUTO:
            return Absolute(reason="There are too few training rows to learn a shape from.")
        return _best_of(rows, self, tuple(_MEANING), must_beat_absolute=True)


def _best_of(
    rows: TrainingRows, learners: _Learners, names: tuple[str, ...], must_beat_absolute: bool = False
) -> IntervalShape:
    held_out = rows.held_out()
    if held_out is None:
        return Absolute(
            reason="The model could not be fitted on parts of the rows, which learning a shape takes."
        )
    if not np.abs([held_out.y, held_out.prediction]).max() < LARGEST_TO_SQUARE:
        return Absolute(reason="The values are too large to square.")
    held_out = _without_wild(held_out)
    features, held_out = _features_for_errors(held_out, rows.columns())
    if held_out.units[-1] + 1 < _LEAST_UNITS or not held_out.residuals.any():
        return Absolute(reason="There were too few held-out errors to learn a shape from.")

    judge = Judge(held_out.prediction, held_out.y, held_out.units, rows.levels, rows.n_calibration)
    constant: CentreAndScales = (held_out.prediction, 1.0, 1.0)
    constant_width, constant_cost = judge.width_and_cost(constant)
    ranked = sorted(
        (
            _Candidate(shape, location, *judge.width_and_cost(location))
            for shape, location in _candidates(features, held_out, rows, learners, names)
        ),
        key=lambda candidate: candidate.cost + _PRICE_OF_COMPLEXITY[candidate.shape.name],
    )
    best_widths = {candidate.shape.name: candidate.width for candidate in reversed(ranked)}
    widths = {"absolute": constant_width}
    widths |= {name: best_widths[name] for name in names if name in best_widths}
    best = ranked[0]
    if must_beat_absolute:
        needed = _LEAST_GAIN + _STANDARD_ERRORS * judge.standard_error(best.location, constant)
        if constant_cost - best.cost <= needed or best.width >= constant_width:
            return Absolute(widths, "No learned shape was clearly shorter on held-out training rows.")
    reason = _MEANING[best.shape.name]
    if best.width < constant_width:
        gain = 1 - best.width / constant_width
        reason += f" On held-out training rows that was {gain:.0%} shorter than one width for all."
    return replace(
        best.shape,
        reach=_reach(best, held_out, judge, constant_width),
        candidate_widths=widths,
        reason=reason,
    )


def _reach(best: _Candidate, held_out: HeldOut, judge: Judge, constant_width: float) -> Reach:
    shape = best.shape
    # The judge saw the scales without their unit. A threshold near 0 means that the centre does all the work.
    typical = float(np.mean(best.location[1] + best.location[2]) / 2)
    threshold = max(judge.threshold(best.location), 0.05 * best.width / typical, np.finfo(float).tiny)
    plain_scale = constant_width / 2 / threshold * shape.spread.unit * shape.units.scale
    features = shape.features.matrix(held_out.X, drawn_in=False)
    return Reach.around(features, shape.units.of(held_out.prediction), float(plain_scale))


def _without_wild(held_out: HeldOut) -> HeldOut:
    wild = wild_targets(held_out.y)
    return held_out.take(np.flatnonzero(~wild)) if wild.any() else held_out


def _features_for_errors(held_out: HeldOut, columns: list[int] | None) -> tuple[Features, HeldOut]:
    """Features for learning the errors, and the rows that remain to learn them from.

    Rows that picked the best of many columns would flatter those columns, so they are set aside.
    """
    n_rows = len(held_out.y)
    sample = np.unique(np.linspace(0, n_rows - 1, _MOST_LEARNING_ROWS).astype(np.int64))
    features = Features.learn(take_rows(held_out.X, sample), held_out.y[sample, None], columns)
    cut = int(np.searchsorted(held_out.units, held_out.units[min(n_rows // 4, _MOST_LEARNING_ROWS)]))
    if features.complete or features.n_columns < MOST_FEATURES or cut < FREQUENT:
        return features, held_out
    screen, rest = held_out.take(np.arange(cut)), held_out.take(np.arange(cut, n_rows))
    guides = np.column_stack([screen.y, screen.residuals, np.abs(screen.residuals)])
    return Features.learn(screen.X, guides, columns), rest


def _candidates(
    features: Features, held_out: HeldOut, rows: TrainingRows, learners: _Learners, names: tuple[str, ...]
) -> Iterator[tuple[LearnedShape, CentreAndScales]]:
    """Every variant of the named shapes, with its centre and scales on rows that it did not learn from."""
    units = StandardUnits(
        float(held_out.y.mean()), float(held_out.y.std() or np.abs(held_out.residuals).mean())
    )
    matrix, prediction = features.matrix(held_out.X), units.of(held_out.prediction)
    tail = float(1 - max(rows.levels)) / 2
    errors = ErrorRows(matrix, prediction, units.of(held_out.y), held_out.units, tail, rows.seed)

    def variants(
        centre: Centre | None, shift: FloatArray | None, sidednesses: list[float]
    ) -> Iterator[tuple[LearnedShape, CentreAndScales]]:
        moved = 0.0 if shift is None else shift
        about_centre = replace(
            errors, features=spread_features(matrix, prediction, shift), prediction=prediction + moved
        )
        for learner in learners.spreads or SPREADS:
            spread, estimates = copy(learner).learn(about_centre)  # a learner may be its own result
            for sidedness, power in product(sidednesses, _POWERS[1 if centre is None else 0 :]):
                sides = Sides(power, sidedness)
                location = (held_out.prediction + moved * units.scale, *sides.scales(estimates))
                yield LearnedShape(features, units, centre, spread, sides), location

    if sidednesses := [side for name, side in (("scaled", 0.0), ("quantile", _SIDEDNESS)) if name in names]:
        yield from variants(None, None, sidednesses)
    if "recentred" in names:
        for learner in learners.centres or CENTRES:
            centre, shift = learner.learn(
                replace(errors, features=centre_features(features, matrix, prediction))
            )
            yield from variants(centre, shift, [0.0, _SIDEDNESS])
