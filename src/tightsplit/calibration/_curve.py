"""How hits and misses spread over a model's scores, and what a calibration on such rows would make of them.

A precision is vouched for by walking down thresholds until one fails its test. Start too high, and a few
errors among few rows end the walk at once; start too low, and it fails for good reason. So calibrations are
simulated from held-out training rows, and thresholds join the walk while they add to its expected power.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, expit, logit

from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._ranks import conformal_rank
from ..core._state import public_state, saved_as
from ._demand import Demand

_SIMULATIONS = 400
_GROWTH = 1.03
_FINEST_SHARE = 0.01
_MOST_STEPS = 25
_LEAST_GAIN = 1e-4
_KNOTS = np.array([0.2, 0.5, 0.8])
_PENALTY = np.diag([0.01, 0.01, 1, 1, 1])
_NEWTON_STEPS = 15
_QUANTILES = (np.arange(32) + 0.5) / 32


class Prospect(NamedTuple):
    """A calibration to come: its expected power, its chance to succeed, and the thresholds to walk."""

    power: float
    chance: float
    walk: FloatArray


@saved_as("ScoreCurve", "thresholds hits misses")
@dataclass(frozen=True, eq=False)
class ScoreCurve:
    """Falling thresholds, and the hits and misses that each adds, smoothed."""

    thresholds: FloatArray
    hits: FloatArray
    misses: FloatArray

    @classmethod
    def of(cls, scores: FloatArray, hits: BoolArray) -> Self:
        """The thresholds crowd at the top, where the rows of a rare class lie."""
        falling, ranks = np.sort(scores)[::-1], [0]
        while ranks[-1] < len(scores) - 1:
            ranks.append(ranks[-1] + max(1, int(min(ranks[-1] * (_GROWTH - 1), len(scores) * _FINEST_SHARE))))
        thresholds = np.unique([*falling[ranks[:-1]], -np.inf])[::-1]
        empty = np.zeros(len(thresholds))
        return cls(thresholds, empty, empty).with_rows(scores, hits)

    def with_rows(self, scores: FloatArray, hits: BoolArray) -> Self:
        """The curve of these rows and its own."""
        bins = np.searchsorted(-self.thresholds, -scores)
        counts, found = (
            np.bincount(bins, each, len(self.thresholds)).astype(np.float64) for each in (None, hits)
        )
        found = counts * _smooth_rates(found, counts)
        return replace(self, hits=self.hits + found, misses=self.misses + counts - found)

    def prospect(self, demand: Demand, n_rows: int) -> Prospect:
        """For a calibration on so many rows."""
        return self._walk(demand, n_rows) if demand.walks else self._rank(demand, n_rows)

    def __getstate__(self) -> dict[str, Any]:
        return public_state(self)

    @cached_property
    def _worlds(self) -> FloatArray:
        """Shares (2, simulations, thresholds) that the held-out rows could have come from."""
        counts = np.array([self.hits, self.misses])[:, None]
        drawn = np.random.default_rng(0).gamma(counts, size=(2, _SIMULATIONS, len(self.thresholds)))
        return np.asarray(drawn / np.maximum(drawn.sum(axis=(0, 2), keepdims=True), np.finfo(float).tiny))

    def _walk(self, demand: Demand, n_rows: int) -> Prospect:
        hits, misses = np.random.default_rng(1).poisson(n_rows * self._worlds).cumsum(axis=2)
        sizes, places = np.unique(hits + misses, return_inverse=True)
        passes = hits >= conformal_rank(sizes, demand.level, demand.certainty)[places].reshape(hits.shape)
        power = demand.power(self.hits.cumsum(), self.misses.cumsum(), self.hits.sum(), self.misses.sum())
        steps = _best_steps(passes, power)
        if not len(steps):  # no hope is in sight, so try where the evidence is strongest
            evidence = (self.hits - demand.level * (self.hits + self.misses)).cumsum()
            return Prospect(0.0, 0.0, self.thresholds[[evidence.argmax()]])
        reached = np.logical_and.accumulate(passes[:, steps], axis=1).mean(axis=0)
        return Prospect(reached @ np.diff(power[steps], prepend=0), reached[0], self.thresholds[steps])

    def _rank(self, demand: Demand, n_rows: int) -> Prospect:
        """The threshold is an order statistic of one class, so its place there follows a Beta law."""
        hits, misses = np.append(0, self.hits.cumsum()), np.append(0, self.misses.cumsum())
        judged = hits if demand.metric == "recall" else misses
        expected = n_rows * judged[-1] / max(hits[-1] + misses[-1], 1)
        sizes = np.random.default_rng(1).poisson(expected, (_SIMULATIONS // 8, 1))
        ranks = conformal_rank(sizes, demand.level, demand.certainty)
        right = betaincinv(ranks, np.maximum(sizes + 1 - ranks, 1), _QUANTILES)
        acted = judged[-1] * (right if demand.metric == "recall" else 1 - right)
        power = np.interp(acted, judged, demand.power(hits, misses, hits[-1], misses[-1]))
        return Prospect(float(np.mean(power * (ranks <= sizes))), float(np.mean(ranks <= sizes)), np.empty(0))


def _best_steps(passes: BoolArray, power: FloatArray) -> IntArray:
    """The walk, built up a threshold at a time, given which tests pass in each simulation."""
    steps, value = np.empty(0, dtype=np.int64), 0.0
    candidates = np.flatnonzero(passes.any(axis=0))
    while len(candidates) and len(steps) < _MOST_STEPS:
        n_passed = np.logical_and.accumulate(passes[:, steps], axis=1).sum(axis=1)[:, None]
        n_before, after = np.searchsorted(steps, candidates), np.append(0, power[steps])
        if_reached = np.where(
            passes[:, candidates], np.maximum(after[n_passed], power[candidates]), after[n_before]
        )
        values = np.where(n_passed >= n_before, if_reached, after[n_passed]).mean(axis=0)
        if values.max() <= value + _LEAST_GAIN:
            break
        steps, value = np.sort(np.append(steps, candidates[values.argmax()])), values.max()
    return steps


def _smooth_rates(hits: FloatArray, counts: FloatArray) -> FloatArray:
    """A logistic regression on the logit of each bin's place among the rows, with three bends."""
    place = logit((counts.cumsum() - counts / 2 + 0.5) / (counts.sum() + 1))
    knots = np.interp(hits.sum() * _KNOTS, hits.cumsum(), place)
    basis = np.column_stack([np.ones(len(place)), place, np.minimum(place[:, None] - knots, 0)])
    slopes = np.zeros(len(_PENALTY))
    for _ in range(_NEWTON_STEPS):
        rates = expit(basis @ slopes)
        curvature = basis.T * counts * rates * (1 - rates) @ basis + _PENALTY
        step = np.linalg.solve(curvature, basis.T @ (hits - counts * rates) - _PENALTY @ slopes)
        slopes += step / max(1.0, np.abs(step).max() / 3)  # a long step overshoots where classes part cleanly
    return np.asarray(expit(basis @ slopes))
