"""Learning the shapes that follow each row's difficulty, and choosing among them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core import FloatArray
from ._constant import Absolute
from ._correction import Correction
from ._features import LARGEST_TO_SQUARE, Features
from ._judging import Judge
from ._local import Inputs, LearnedShape, ModelScaled
from ._protocol import Frame, HeldOut, IntervalShape, TrainingRows
from ._spread import SpreadForest, side_scales

_LEAST_UNITS = 12
_LEAST_ROWS_FOR_AUTO = 40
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
    frame: Frame
    width: float
    cost: float


@dataclass
class Scaled:
    """Symmetric about the prediction, and as wide as the row is hard.

    Attributes:
        scale_model: Your own regressor for the size of the error. It is trained on the features, as you gave
            them, and the held-out absolute residuals. None is a small forest that also reads the prediction.
    """

    scale_model: Any = None

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        if self.scale_model is None:
            return _best_of(rows, ("scaled",))
        held_out = rows.held_out()
        if held_out is None or not held_out.residuals.any():
            return Absolute(reason="There were no held-out errors to learn a scale from.")
        sizes = np.abs(held_out.residuals)
        return ModelScaled(
            rows.fit(self.scale_model, held_out, sizes), _USER_SCALE_FLOOR * float(sizes.mean())
        )


@dataclass
class Quantile:
    """Each end follows its own quantile of the residual, so intervals can lean to one side."""

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        return _best_of(rows, ("quantile",))


@dataclass
class Recentred:
    """Like `Quantile`, about a centre that corrects the model's bias. It still holds the prediction."""

    corrects = True

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The fitted shape."""
        return _best_of(rows, ("recentred",))


@dataclass
class Auto:
    """The best learned shape on held-out training rows, if it clearly beats `absolute`."""

    corrects = True

    def learn(self, rows: TrainingRows) -> IntervalShape:
        """The chosen shape, with every candidate's estimated width."""
        if len(rows.y) < _LEAST_ROWS_FOR_AUTO:
            return Absolute(reason="There are too few training rows to learn a shape from.")
        return _best_of(rows, tuple(_MEANING), must_beat_absolute=True)


def _best_of(rows: TrainingRows, names: tuple[str, ...], must_beat_absolute: bool = False) -> IntervalShape:
    held_out = rows.held_out()
    if held_out is None:
        return Absolute(
            reason="The model could not be fitted on parts of the rows, which learning a shape takes."
        )
    if not np.abs([held_out.y, held_out.prediction]).max() < LARGEST_TO_SQUARE:
        return Absolute(reason="The values are too large to square.")
    features, held_out = Features.for_errors(held_out, rows.columns())
    if held_out.units[-1] + 1 < _LEAST_UNITS or not held_out.residuals.any():
        return Absolute(reason="There were too few held-out errors to learn a shape from.")

    judge = Judge(held_out.prediction, held_out.y, held_out.units, rows.levels, rows.n_calibration)
    constant: Frame = (held_out.prediction, 1.0, 1.0)
    constant_width, constant_cost = judge.width_and_cost(constant)
    ranked = sorted(
        (
            _Candidate(shape, frame, *judge.width_and_cost(frame))
            for shape, frame in _candidates(features, held_out, rows, names)
        ),
        key=lambda candidate: candidate.cost + _PRICE_OF_COMPLEXITY[candidate.shape.name],
    )
    widths = {"absolute": constant_width}
    widths |= {name: next(c.width for c in ranked if c.shape.name == name) for name in names}
    best = ranked[0]
    if must_beat_absolute:
        needed = _LEAST_GAIN + _STANDARD_ERRORS * judge.standard_error(best.frame, constant)
        if constant_cost - best.cost <= needed or best.width >= constant_width:
            return Absolute(widths, "No learned shape was clearly shorter on held-out training rows.")
    reason = _MEANING[best.shape.name]
    if best.width < constant_width:
        gain = 1 - best.width / constant_width
        reason += f" On held-out training rows that was {gain:.0%} shorter than one width for all."
    return replace(best.shape, candidate_widths=widths, reason=reason)


def _candidates(
    features: Features, held_out: HeldOut, rows: TrainingRows, names: tuple[str, ...]
) -> Iterator[tuple[LearnedShape, Frame]]:
    """Every variant of the named shapes, with its centre and scales on rows that it did not learn from."""
    scale = float(held_out.y.std() or np.abs(held_out.residuals).mean())
    inputs = Inputs(features, float(held_out.y.mean()), scale)
    matrix = features.matrix(held_out.X)
    prediction, y = inputs.standardised(held_out.prediction), inputs.standardised(held_out.y)
    tail = float(1 - max(rows.levels)) / 2

    def variants(
        correction: Correction | None, shift: FloatArray | None, sides: list[float]
    ) -> Iterator[tuple[LearnedShape, Frame]]:
        moved = 0.0 if shift is None else shift
        forest, estimates = SpreadForest.learn(
            inputs.for_forest(matrix, prediction, shift),
            y - prediction - moved,
            held_out.units,
            tail,
            np.random.default_rng(rows.seed),
        )
        for sidedness in sides:
            for power in _POWERS[0 if correction else 1 :]:
                frame = (held_out.prediction + moved * scale, *side_scales(estimates, power, sidedness))
                yield LearnedShape(inputs, correction, forest, power, sidedness), frame

    if sides := [side for name, side in (("scaled", 0.0), ("quantile", _SIDEDNESS)) if name in names]:
        yield from variants(None, None, sides)
    if "recentred" in names:
        correction, shift = Correction.learn(
            inputs.for_correction(matrix, prediction), prediction, y, held_out.units
        )
        yield from variants(correction, shift, [0.0, _SIDEDNESS])
