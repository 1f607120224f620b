"""Predictive distributions: quantiles, probabilities and means from the signed calibration scores.

A count, or a target on a floor, only tells that its signed score lay in a cell. Each such row gets one score
within its cell, drawn from the law of all the scores there. Any point of the cell keeps the quantiles valid,
since a bound that reaches into a cell is rounded to its target.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
from scipy.special import ndtri

from ..columns._support import ANY_NUMBER, Support
from ..core._arrays import FloatArray
from ..core._calibration import Calibration, widen
from ..core._labels import Labels
from ..core._ladder import Ladder
from ..core._state import public_state, saved_as
from ..core._subgroups import Subgroups
from ._piles import Pile

_ROWS_FOR_THE_LAW = 4_000
_ROUNDS = 30
_WEIGHT_OF_EXPECTED = 0.5
_NARROW_CELL = 0.02
_SLICES_FOR_A_MEAN = 64


class RowLaws(Protocol):
    """For each row, a rising map between signed scores and targets."""

    @property
    def centre(self) -> FloatArray: ...

    def at(self, scores: FloatArray) -> FloatArray: ...

    def scores(self, y: FloatArray) -> FloatArray: ...


@saved_as("ScoreDistribution", "scores strata weights support offset for_chances piles plain subgroups")
@dataclass(frozen=True, eq=False)
class ScoreDistribution:
    """The signed calibration scores. They are sorted on first use, since most models never need them.

    Attributes:
        scores: One for each calibration row.
        strata: Their strata.
        weights: Their weights.
        support: What the target can be.
        offset: As in `Inverted`; None if the shape gives ladders.
        for_chances: If the shape knows no support but the calibration targets show one, the same under that.
            It serves probabilities and means, which promise nothing, and no quantile.
        piles: Correct the chances of lying on the floor and on the cap.
        plain: The signed scores of the targets themselves, where those differ from `scores`.
        subgroups: The rows' subgroups, which quantiles follow and probabilities do not.
    """

    scores: FloatArray
    strata: Labels | None
    weights: FloatArray | None
    support: Support = ANY_NUMBER
    offset: float | None = None
    for_chances: "ScoreDistribution | None" = None
    piles: tuple[Pile | None, Pile | None] = (None, None)
    plain: FloatArray | None = None
    subgroups: Subgroups | None = None

    @classmethod
    def of(
        cls,
        laws: RowLaws,
        y: FloatArray,
        support: Support,
        strata: Labels | None,
        weights: FloatArray | None,
        offset: float | None,
    ) -> Self:
        """From the calibration rows' laws and targets."""
        result = cls(_scores_in_cells(laws, y, support), strata, weights, support, offset)
        if support:
            result = replace(result, plain=laws.scores(y))
        if not support and (shown := Support.of(y)):
            return replace(result, for_chances=cls.of(laws, y, shown, strata, weights, offset))
        if not (support.floor < support.cap and np.isfinite([support.floor, support.cap]).any()):
            return result
        on_floor, on_cap = y <= support.floor, y >= support.cap
        own = {"strata": strata, "weights": weights}
        floor, cap = result._at_limits(laws, len(y), own)
        return replace(
            result,
            piles=(
                Pile.of(floor, laws.centre, on_floor, weights),
                Pile.of(cap, laws.centre, on_cap, weights),
            ),
        )

    def quantiles(self, laws: RowLaws, levels: tuple[Fraction, ...], **conditions: Any) -> FloatArray:
        """Quantiles (levels, rows), each rounded away from the median to a valid one-sided bound."""
        half = Fraction(1, 2)
        high = [level for level in levels if level >= half]
        low = [1 - level for level in levels if level < half]
        uppers = iter(self._upward.thresholds(high, **conditions).upper if high else ())
        lowers = iter(self._downward.thresholds(low, **conditions).lower if low else ())
        scores = np.array([next(uppers if level >= half else lowers) for level in levels])
        if high and low and self.subgroups is not None:  # there the two sides of the median could cross
            below = np.array(levels) < half
            scores[below] = np.minimum(scores[below], scores[~below].min(axis=0))
        return self.support.nearest(laws.at(scores))

    def cdf(self, laws: RowLaws, y: FloatArray, **conditions: Any) -> FloatArray:
        """P(Y ≤ y) for y of shape (rows,) or (values, rows)."""
        conditions.pop("subgroups", None)
        if self.for_chances is not None:
            return self.for_chances.cdf(laws, y, **conditions)
        end = self.support.cells(y)[1]
        chance = self._upward.cdf(widen(laws.scores(end)), **conditions)
        if any(self.piles):
            limits = self._at_limits(laws, y.shape[-1], conditions)
            floor, cap = (
                each if pile is None else pile.corrected(each, laws.centre)
                for pile, each in zip(self.piles, limits, strict=True)
            )
            between = np.clip((chance - limits[0]) / np.maximum(1 - limits.sum(axis=0), 1e-12), 0, 1)
            chance = floor + between * np.maximum(1 - floor - cap, 0)
        return np.where(np.isinf(end), end > 0, chance)

    def mean(self, laws: RowLaws, bounds: tuple[float, float]) -> FloatArray:
        """Each row's mean target, from slices of the scores of all strata together."""
        if self.for_chances is not None:
            return self.for_chances.mean(laws, bounds)
        order = np.argsort(self.scores)
        order = order[np.isfinite(self.scores[order])]
        if not len(order):
            raise ValueError("With no calibration rows, there is no distribution to take a mean of.")
        weights = np.ones(len(self.scores)) if self.weights is None else self.weights
        total: Any = 0.0
        for rows in np.array_split(order, min(len(order), _SLICES_FOR_A_MEAN)):
            if weight := weights[rows].sum():
                value = laws.at(np.full((1, 1), weights[rows] @ self.scores[rows] / weight))[0]
                total += weight * np.clip(self.support.nearest(value), *bounds)
        return np.asarray(total / weights[order].sum())

    def _at_limits(self, laws: RowLaws, n_rows: int, conditions: dict[str, Any]) -> FloatArray:
        """The uncorrected chances of lying on the floor and on the cap: shape (2, rows)."""
        starts, ends = self.support.cells(np.array([self.support.floor, self.support.cap]))
        borders = np.broadcast_to([[ends[0]], [starts[1]]], (2, n_rows))
        up_to = self._upward.cdf(widen(laws.scores(borders)), **conditions)
        return np.where(np.isinf(borders), 0, [up_to[0], 1 - up_to[1]])

    def __getstate__(self) -> dict[str, Any]:
        return public_state(self)

    @cached_property
    def _upward(self) -> Calibration:
        return Calibration.from_scores(
            self.scores,
            lower_tail_share=0,
            strata=self.strata,
            weights=self.weights,
            subgroups=self.subgroups,
        )

    @cached_property
    def _downward(self) -> Calibration:
        return replace(self._upward, tail_share="1")


def _scores_in_cells(laws: RowLaws, y: FloatArray, support: Support) -> FloatArray:
    """A score in each row's cell, by the stochastic form of Turnbull's algorithm: draw, count, draw again."""
    if not support:
        return laws.scores(y)
    start, end = map(laws.scores, support.cells(y))
    ends = np.concatenate([start[np.isfinite(start)], end[np.isfinite(end)]])
    if not len(ends):
        return start
    rng, some = np.random.default_rng(0), slice(None, None, -(-len(y) // _ROWS_FOR_THE_LAW))
    edges = np.array([ends.min(), ends.max()]) + (np.ptp(ends) or 1.0) * np.array([-0.1, 0.1])

    # The cells say little of where in them the scores lie. A learned ladder does: its scores should be
    # normal.
    learned = isinstance(laws, Ladder) and bool(laws.rungs)
    n_expected = len(y[some]) * _WEIGHT_OF_EXPECTED * learned
    expected = ndtri((np.arange(int(n_expected)) + 0.5) / max(n_expected, 1))

    def drawn(law: FloatArray, rows: slice) -> tuple[FloatArray, float]:
        law = np.sort(np.concatenate([law[np.isfinite(law)], edges, expected]))
        chances = np.linspace(0, 1, len(law))
        low, high = np.interp(start[rows], law, chances), np.interp(end[rows], law, chances)
        # Draws that spread evenly over like cells add little noise.
        shares = np.empty(len(low))
        shares[np.lexsort((high, low))] = (rng.random() + np.arange(len(low)) * (5**0.5 - 1) / 2) % 1
        scores = np.interp(low + shares * (high - low), chances, law)
        return np.minimum(np.maximum(scores, start[rows]), end[rows]), float(np.mean(high - low))

    law = expected if learned else np.unique(ends[:: -(-len(ends) // _ROWS_FOR_THE_LAW)])
    for _ in range(_ROUNDS):
        law, mean_cell = drawn(law, some)
        if mean_cell < _NARROW_CELL:
            break
    return drawn(law, slice(None))[0]
