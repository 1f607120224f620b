"""How the target strays from the centre: networks that give each row's quantiles of the error.

The quantiles are the rungs of a `Ladder`, placed at normal scores. The networks start from the quantiles of
all the errors, and scale the steps between them, so that quantiles never cross. A few outputs move many steps
at once (the whole spread, its lean, the weight of its tails), so those are learned first. The loss is the
pinball loss. In training it is scaled by the row's own spread, so that narrow rows count too.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import ndtr

from ..columns._kinds import FREQUENT
from ..core._arrays import FloatArray, IntArray
from ..core._ladder import Ladder
from ..core._smoothing import smooth_quantile
from ..core._state import saved_as
from ._descent import Examples, Schedule, Team, train_networks
from ._network_centre import FOLDS
from ._networks import Networks
from ._protocol import ErrorRows
from ._ramps import Singles

_SIDE = np.array([0.6, 1.2, 1.645, 2.0, 2.5])
_SCORES = np.concatenate([-_SIDE[::-1], [0], _SIDE])
_LARGEST_LOG = 8.0
_LEAST_SLOPE = 1e-3
_ROWS_TO_SHOW_A_STEP = 12
_GAIN_OF_FEATURES = 0.5
_RATE_OF_STEPS = 0.5
_RATE_OF_MEDIAN = 0.6
_POWER_OF_SPREAD = 0.7
_SHARE_OF_FARTHEST = 0.1
_LEAST_SPREAD = 0.02


@saved_as("QuantileNetworks", "networks unit median slopes shares rungs least_slopes steepest largest_log")
@dataclass(frozen=True, eq=False)
class QuantileNetworks:
    """Networks whose mean outputs are the logarithms of factors on each step, and last a move of the median.

    Attributes:
        networks: Read the features.
        unit: The typical error, which is the unit of the rest.
        median: Of all the errors.
        slopes: The slope of each step for all the errors, from the lowest to the highest.
        shares: Each step's share in the spread, by which the median scales.
        rungs: As in `Ladder`.
        least_slopes: Of the outermost steps. Or a rare large error on a narrow row would get a huge score,
            which on a wide row would mean an absurd target.
        steepest: No slope is more, however odd the row.
        largest_log: The limit on the logarithms.
    """

    networks: Networks = field(repr=False)
    unit: float
    median: float
    slopes: FloatArray = field(repr=False)
    shares: FloatArray = field(repr=False)
    rungs: tuple[float, ...]
    least_slopes: tuple[float, float]
    steepest: float
    largest_log: float = _LARGEST_LOG

    @classmethod
    def learn(cls, rows: ErrorRows, n_clues: int) -> tuple[Self, Ladder]:
        """The networks, and the errors' held-out ladders. The last `n_clues` features start stronger."""
        errors = rows.y - rows.prediction
        unit = float(np.abs(errors).mean()) or 1.0
        loss = _Pinball(errors / unit, rows.weights)
        gains = np.full(rows.features.shape[1], _GAIN_OF_FEATURES)
        gains[-n_clues:] = 1
        examples = Examples(rows.features, rows.units % FOLDS, rows.weights, gains)
        schedule = _schedule(len(errors), rows.light)
        networks, held_out = train_networks(
            examples, loss, schedule, rows.seed, "learning the spread", loss.mixing
        )
        slopes = loss.steps / np.diff(_SCORES)
        below, above = _farthest(errors / unit)
        result = cls(
            networks,
            unit,
            loss.median,
            slopes,
            loss.shares.astype(np.float64),
            tuple(_SIDE[:-1].tolist()),
            (_SHARE_OF_FARTHEST * below, _SHARE_OF_FARTHEST * above),
            max(below, above, 2 * float(slopes.max())),
        )
        return result, result._ladder(held_out.mean(axis=0).T.astype(np.float64))

    def ladder(self, features: FloatArray) -> Ladder:
        """The distribution of each row's error."""
        outputs = self.networks.outputs(features)
        return self._ladder(outputs.sum(axis=0, dtype=np.float64) / len(outputs))

    def _ladder(self, outputs: FloatArray) -> Ladder:
        factors = np.exp(np.clip(outputs[:-1], -self.largest_log, self.largest_log))
        spread = sum(factors * self.shares[:, None])
        factors *= self.slopes[:, None]
        factors[[0, -1]] = np.maximum(factors[[0, -1]], np.array(self.least_slopes)[:, None])
        np.minimum(factors, self.steepest, out=factors)
        factors *= self.unit
        below, above = np.split(factors, 2)
        return Ladder(
            self.unit * (self.median + outputs[-1]) * spread, list(below[::-1]), list(above), self.rungs
        )


def _schedule(n_rows: int, light: bool) -> Schedule:
    if n_rows < 3_000:
        teams = (Team(0.2, 6),) if light else (Team(0.5, 6), Team(0.05, 6))
        return Schedule((16,), 160 if n_rows < 300 else 400, 128, 0.007, 12, teams)
    steps = min(n_rows // 6, 1500)
    return Schedule((16,) if light else (24,), steps, 192, 0.008, 5 if light else 12, (Team(0.4, 3),))


class _Pinball:
    """The pinball losses at `_SCORES`, each weighed so that it counts alike for normal errors."""

    def __init__(self, errors: FloatArray, weights: FloatArray | None) -> None:
        self._errors, self._levels = errors.astype(np.float32)[:, None], ndtr(_SCORES).astype(np.float32)
        self._weights = (np.exp(_SCORES**2 / 2) / len(_SCORES)).astype(np.float32)
        self.median, self.steps = _overall_steps(errors, weights)
        inner = self.steps * (np.abs(_SCORES[:-1] + _SCORES[1:]) < 2 * _SIDE[-2])
        self.shares = (inner / inner.sum()).astype(np.float32)
        self.mixing = _mixing()
        self.n_outputs = len(self.mixing)
        step, quantile = np.indices((len(self.steps), len(_SCORES)))
        self._sums = (self.steps[:, None] * (1.0 * (step < quantile) - (step < len(_SIDE)))).astype(
            np.float32
        )

    def gradient(self, outputs: Singles, rows: IntArray) -> Singles:
        quantiles, factors, spread, median = self._parts(outputs)
        pull = (quantiles > self._errors[rows]) - self._levels
        pull *= self._weights
        pull /= (spread + _LEAST_SPREAD) ** _POWER_OF_SPREAD
        total = pull @ np.ones((len(_SCORES), 1), np.float32)
        on_factors = factors * (pull @ self._sums.T + total * median * self.shares)
        return np.asarray(np.concatenate([on_factors, total * spread], axis=-1) @ self.mixing.T)

    def values(self, outputs: Singles, rows: IntArray) -> FloatArray:
        beyond = self._errors[rows] - self._parts(outputs)[0]
        return np.asarray((beyond * (self._levels - (beyond < 0))) @ self._weights, dtype=np.float64)

    def _parts(self, outputs: Singles) -> tuple[Singles, Singles, Singles, Singles]:
        """The quantiles, the factors on the steps, the spread, and the median in units of that."""
        mixed = outputs @ self.mixing
        factors = np.exp(np.clip(mixed[..., :-1], -_LARGEST_LOG, _LARGEST_LOG))
        spread, median = factors @ self.shares[:, None], self.median + mixed[..., -1:]
        return factors @ self._sums + median * spread, factors, spread, median


def _overall_steps(errors: FloatArray, weights: FloatArray | None) -> tuple[float, FloatArray]:
    """The median of all the errors, and the steps between their quantiles.

    Few rows fall within the outer steps, so each leans on the slope of the step before it.
    """
    ordered = np.sort(errors)
    if weights is not None:
        running = np.cumsum(weights[np.argsort(errors)])
        ordered = ordered[running.searchsorted((np.arange(len(errors)) + 0.5) / len(errors) * running[-1])]
    quantiles = np.array([smooth_quantile(ordered, level) for level in ndtr(_SCORES)])
    slopes = np.maximum(np.diff(quantiles) / np.diff(_SCORES), _LEAST_SLOPE)
    counts = np.diff(ndtr(_SIDE)) * len(errors)
    for side in (slopes[: len(_SIDE)][::-1], slopes[len(_SIDE) :]):
        for step, trust in enumerate(counts / (counts + _ROWS_TO_SHOW_A_STEP), start=1):
            side[step] = trust * side[step] + (1 - trust) * side[step - 1]
    return float(quantiles[len(_SIDE)]), slopes * np.diff(_SCORES)


def _farthest(errors: FloatArray) -> tuple[float, float]:
    """On each side of the median, the mean of the few farthest errors."""
    ordered = np.sort(errors - np.median(errors))
    return -float(ordered[:FREQUENT].mean()), float(ordered[-FREQUENT:].mean())


def _mixing() -> Singles:
    """From the outputs to the logarithm of each step's factor, and last to the move of the median."""
    middles = (_SCORES[:-1] + _SCORES[1:]) / 2
    patterns = np.vstack([np.sign(middles), 1.5 * (np.abs(middles) - 1), np.eye(len(middles))])
    mixing = np.zeros((len(patterns) + 2, len(middles) + 1), dtype=np.float32)
    mixing[0, :-1], mixing[1:-1, :-1], mixing[-1, -1] = 1, _RATE_OF_STEPS * patterns, _RATE_OF_MEDIAN
    return mixing
