"""The centre: the prediction, moved toward other opinions as far as holds up out of fold."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from ..core._arrays import FloatArray
from ..core._state import saved_as
from ._protocol import Centre, CentreLearner, ErrorRows

_REWEIGHTINGS = 3
_NEGLIGIBLE_WEIGHT = 0.05
_LEAST_GAIN = 0.003


class Blended(NamedTuple):
    """How far each row's centre lies above the prediction, and how much one learner's opinions differ."""

    shift: FloatArray
    doubt: FloatArray


@saved_as("Blend", "members weights")
@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted sum of several centres' shifts."""

    members: list[Centre]
    weights: list[float]

    @classmethod
    def learn(cls, learners: Sequence[CentreLearner], rows: ErrorRows) -> tuple[Self, Blended]:
        """The blend, and its held-out answers. A member that gains next to nothing is not worth its time."""
        members, opinions = zip(*(copy(learner).learn(rows) for learner in learners), strict=True)
        moves = np.column_stack([np.atleast_2d(each).mean(axis=0) for each in opinions])
        residuals = rows.y - rows.prediction

        def fitted(kept: list[int]) -> tuple[FloatArray, float]:
            weights = blend_weights(moves[:, kept], residuals, rows.weights) if kept else np.empty(0)
            # Weights that sum to exactly 1 leave no trace of a prediction that is now and then wild.
            options = [weights / weights.sum(), weights] if weights.any() else [weights]
            errors = [
                float(np.average(np.abs(residuals - moves[:, kept] @ each), weights=rows.weights))
                for each in options
            ]
            return (
                (options[0], errors[0])
                if errors[0] <= errors[-1] * (1 + _LEAST_GAIN / 3)
                else (weights, errors[-1])
            )

        kept = list(range(len(members)))
        for member in reversed(range(len(members))):
            others = [other for other in kept if other != member]
            if fitted(others)[1] <= (1 + _LEAST_GAIN) * fitted(kept)[1]:
                kept = others
        blend = cls([members[member] for member in kept], fitted(kept)[0].tolist())
        return blend, blend._of([opinions[member] for member in kept], len(rows.y))

    def __call__(self, features: FloatArray, prediction: FloatArray) -> Blended:
        return self._of([member.shift(features, prediction) for member in self.members], len(prediction))

    def _of(self, opinions: list[FloatArray], n_rows: int) -> Blended:
        shift, variance = np.zeros((2, n_rows))
        for weight, several in zip(self.weights, map(np.atleast_2d, opinions), strict=True):
            mean = several.sum(axis=0) / len(several)
            shift += weight * mean
            if len(several) > 1:
                variance += np.square(several - mean).sum(axis=0) / (len(several) - 1)
        return Blended(shift, np.sqrt(variance))


def blend_weights(moves: FloatArray, residuals: FloatArray, counts: FloatArray | None = None) -> FloatArray:
    """Weights of 0 or more on the columns of `moves` that explain the residuals, outliers counting less."""
    counted = np.ones(len(residuals)) if counts is None else np.sqrt(counts)
    trust, weights = counted, np.zeros(moves.shape[1])
    for _ in range(_REWEIGHTINGS):
        weights = scipy.optimize.nnls(moves * trust[:, None], residuals * trust)[0]
        errors = np.abs(residuals - moves @ weights)
        if not errors.any():
            break
        trust = counted / np.sqrt(np.maximum(errors, max(np.median(errors), 0.01 * errors.mean())))
    # A negligible weight is not worth its cost at every prediction: the others take it over.
    kept = np.where(weights >= _NEGLIGIBLE_WEIGHT, weights, 0)
    return kept * weights.sum() / kept.sum() if kept.any() else kept
