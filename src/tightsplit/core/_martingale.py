"""A test of exchangeability that may be read at any time, and that a long calm does not dull.

Each new value gets a conformal p-value against all earlier ones, with ties broken at random. If the values
are exchangeable, those are independent and uniform (Vovk et al., *Retrain or not retrain: Conformal test
martingales for change-point detection*). A bet is a density f on [0, 1], and capital that is staked from step
k on grows by f(p) at each step. One unit of capital is shared out beforehand, over the bets and over all k:

    M(t) = Σ over k ≤ t and the bets of  w(k)·share(f)·Π from k to t of f(p)  +  Σ over k > t of w(k).

M is a martingale, so by Ville's inequality it ever reaches 1/δ with a chance of at most δ. Losses before a
change do not touch what is staked after it, so the price of a calm of k steps is only log 1/w(k), about 1.2
log k.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.special import logsumexp, ndtri

from ._arrays import FloatArray, IntArray
from ._state import saved_as

_BLOCK = 256


@saved_as("Pool", "values counts")
@dataclass(frozen=True, eq=False)
class Pool:
    """The distinct values so far, sorted, and how often each has occurred."""

    values: FloatArray = field(repr=False)
    counts: IntArray = field(repr=False)

    @classmethod
    def of(cls, values: FloatArray) -> Self:
        return cls(*np.unique(values, return_counts=True))

    def p_values(self, new: FloatArray, draws: FloatArray) -> tuple["Pool", FloatArray]:
        """The grown pool, and each new value's p-value, which is small if the value is high."""
        pool, result = self, np.empty(len(new))
        for start in range(0, len(new), _BLOCK):
            block = new[start : start + _BLOCK]
            up_to = np.append(0, np.cumsum(pool.counts))
            below, at_most = (up_to[pool.values.searchsorted(block, side)] for side in ("left", "right"))
            earlier = np.tri(len(block), dtype=bool)
            above = up_to[-1] - at_most + np.count_nonzero((block > block[:, None]) & earlier, axis=1)
            tied = at_most - below + np.count_nonzero((block == block[:, None]) & earlier, axis=1)
            sizes = up_to[-1] + 1 + np.arange(len(block))
            result[start : start + _BLOCK] = (above + draws[start : start + _BLOCK] * tied) / sizes
            pool = pool._with(block)
        return pool, result

    def _with(self, block: FloatArray) -> "Pool":
        values, counts = np.unique(block, return_counts=True)
        places = self.values.searchsorted(values)
        known = np.append(self.values, np.nan)[places] == values
        own = self.counts.copy()
        own[places[known]] += counts[known]
        return Pool(
            np.insert(self.values, places[~known], values[~known]),
            np.insert(own, places[~known], counts[~known]),
        )


@saved_as("Bets", "shifts spreads shares")
@dataclass(frozen=True)
class Bets:
    """Each bet is that the normal score of 1 - p now has this mean and this standard deviation.

    Where the spread is 0, it is instead that a share `shift` of the values lies in the top fiftieth.
    """

    shifts: tuple[float, ...]
    spreads: tuple[float, ...]
    shares: tuple[float, ...]

    def log_gains(self, p_values: FloatArray) -> FloatArray:
        """Shape (bets, steps)."""
        z = -ndtri(np.clip(p_values, 1e-300, 1 - 1e-16))
        return np.array(
            [
                (z**2 - ((z - shift) / spread) ** 2) / 2 - np.log(spread)
                if spread
                else np.log(1 - shift + 50 * shift * (p_values < 0.02))
                for shift, spread in zip(self.shifts, self.spreads, strict=True)
            ]
        )


@saved_as("Martingale", "pool bets log_capital log_best starts n_steps log_peak patience tail")
@dataclass(frozen=True, eq=False)
class Martingale:
    """The test of one stream of values.

    Attributes:
        pool: The values so far.
        bets: What is bet on.
        log_capital: For each bet, the logarithm of what has been staked on it and has come of that.
        log_best: Likewise for its best single start.
        starts: That start, counted from 0.
        n_steps: How many values have come.
        log_peak: The logarithm of the highest M so far.
        patience: With `tail`, the capital that is left after k steps is (1 + k/patience) to the power -tail.
        tail: See there.
    """

    pool: Pool
    bets: Bets
    log_capital: FloatArray = field(repr=False)
    log_best: FloatArray = field(repr=False)
    starts: IntArray = field(repr=False)
    n_steps: int = 0
    log_peak: float = 0.0
    patience: float = 50.0
    tail: float = 0.2

    @classmethod
    def starting(cls, pool: Pool, bets: Bets) -> Self:
        nothing = np.full(len(bets.shares), -np.inf)
        return cls(pool, bets, nothing, nothing, np.zeros(len(nothing), dtype=np.int64))

    @property
    def likeliest_start(self) -> int:
        """The step from which the best bet has gained most."""
        return int(self.starts[np.argmax(self.log_best + np.log(self.bets.shares))])

    def after(self, values: FloatArray, draws: FloatArray) -> tuple[Self, FloatArray, FloatArray]:
        """The state after these values; log M after each; and their p-values. `draws` are uniform."""
        pool, p_values = self.pool.p_values(values, draws)
        left = (1 + (self.n_steps + np.arange(len(values) + 1)) / self.patience) ** -self.tail
        gains = self.bets.log_gains(p_values)
        growth = np.cumsum(gains, axis=1)
        staked = np.log(-np.diff(left)) - (growth - gains)
        capital = growth + np.logaddexp(self.log_capital[:, None], np.logaddexp.accumulate(staked, axis=1))
        shares = np.array(self.bets.shares) / sum(self.bets.shares)
        path = np.logaddexp(logsumexp(capital, axis=0, b=shares[:, None]), np.log(left[1:]))
        best = staked.max(axis=1)
        state = replace(
            self,
            pool=pool,
            log_capital=capital[:, -1],
            log_best=np.maximum(self.log_best, best) + growth[:, -1],
            starts=np.where(best > self.log_best, self.n_steps + staked.argmax(axis=1), self.starts),
            n_steps=self.n_steps + len(values),
            log_peak=max(self.log_peak, float(path.max())),
        )
        return state, path, p_values
