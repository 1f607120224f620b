"""Where each forecast's error will lie and how large it will be, from those known at its cutoff.

Each series has a decaying mean of its errors' sizes. A short one leans on the other series' errors relative
to their levels. Two small regressions, shared by all series and updated as actuals arrive, do the rest:

- the scale, by the horizon, the forecast's size, and how large the latest errors were (a gamma regression);
- the centre, by the series' and the panel's recent and seasonal errors, and the last actual (least squares).
  It moves only as far as its own recent corrections have held up.

All is in units of the series' own scale, so multiplying a series by a number multiplies its intervals.
"""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._labels import means_by_code
from ..core._state import saved_as
from ._ledger import Ledger, numbered

# The clues of a forecast: those of its scale, those of its centre, and what each regression made of them.
_OF_SCALE, _OF_PROFILE, _OF_CENTRE = slice(0, 6), slice(1, 3), slice(6, 13)
_LOG_SCALE, _SHIFT = 13, 14
N_CLUES = 15


@saved_as(
    "ErrorRates",
    "slow quick seasonal borrowed pull memory least_memory short_memory shared farthest largest for_misses "
    "limits_of_scale",
)
@dataclass(frozen=True)
class Rates:
    """How quickly the past is forgotten, and how far one error can move things.

    Attributes:
        slow: The share of a series' scale, level and misses that survives a round of actuals.
        quick: Likewise of its recent errors.
        seasonal: Likewise of its error in a season.
        borrowed: The other series count as so many rounds of its own.
        pull: After that, they still pull its scale by this power of a factor of at most 2.
        memory: The regressions remember about so many rounds.
        least_memory: And at least so many actuals.
        short_memory: The trust in the centre's correction fades so many times faster.
        shared: What all the series of a round have in common counts as so many actuals.
        farthest: Signed errors count up to so many scales.
        largest: And their sizes up to so many.
        for_misses: A series that is missed more often than others is widened by e to this times the
            difference.
        limits_of_scale: The least and the greatest coefficients of the scale's regression.
    """

    slow: float = 0.96
    quick: float = 0.6
    seasonal: float = 0.75
    borrowed: float = 3.0
    pull: float = 0.3
    memory: float = 60.0
    least_memory: float = 3_000.0
    short_memory: float = 20.0
    shared: float = 20.0
    farthest: float = 4.0
    largest: float = 8.0
    for_misses: float = 3.0
    limits_of_scale: tuple[tuple[float, ...], tuple[float, ...]] = (
        (-1.5, -0.3, 0, -0.2, 0, -0.5),
        (1.5, 1.2, 1.1, 0.6, 0.9, 1),
    )


@saved_as("RunningRegression", "gram moment first n_first")
@dataclass(eq=False)
class Regression:
    """Least squares on decaying sums. Its first coefficients count as so many rows, and never fade."""

    gram: FloatArray
    moment: FloatArray
    first: FloatArray
    n_first: float

    @classmethod
    def starting(cls, first: list[float], n_first: float) -> Self:
        return cls(np.zeros((len(first), len(first))), np.zeros(len(first)), np.array(first), n_first)

    def coefficients(self) -> FloatArray:
        gram, moment = (
            self.gram + self.n_first * np.eye(len(self.first)),
            self.moment + self.n_first * self.first,
        )
        return np.asarray(np.linalg.solve(gram, moment), dtype=np.float64)

    def learn(
        self, inputs: FloatArray, y: FloatArray, weights: FloatArray, kept: float, of_means: float
    ) -> None:
        """From one round. What its rows share is one event, so their means count as `of_means` rows."""
        if total := weights.sum():
            removed = 1 - np.sqrt(min(of_means / total, 1))
            inputs, y = inputs - removed * (weights @ inputs) / total, y - removed * (weights @ y) / total
        weighted = inputs.T * weights
        self.gram, self.moment = kept * self.gram + weighted @ inputs, kept * self.moment + weighted @ y


@saved_as(
    "SeriesHistory",
    "rounds weight size level zeros last latest_error error recent_size extra_misses seasonal negative "
    "fractional",
)
@dataclass(eq=False)
class History:
    """What is known of each series. Errors are in units of their scales.

    Attributes:
        rounds: How many times actuals have arrived for it.
        weight: Their decayed count.
        size: The mean size of its errors, less their profiles.
        level: The mean size of its actuals.
        zeros: The share of them that are 0.
        last: Its last actual.
        latest_error: That of the shortest forecast of it.
        error: The mean of recent ones.
        recent_size: The mean of their sizes, less 1.
        extra_misses: How much more often than the others it has been missed of late.
        seasonal: For each season, the mean error.
        negative: Whether any actual was.
        fractional: Whether any was not a whole number.
    """

    rounds: FloatArray
    weight: FloatArray
    size: FloatArray
    level: FloatArray
    zeros: FloatArray
    last: FloatArray
    latest_error: FloatArray
    error: FloatArray
    recent_size: FloatArray
    extra_misses: FloatArray
    seasonal: FloatArray
    negative: FloatArray
    fractional: FloatArray

    @classmethod
    def empty(cls, season: int) -> Self:
        return cls(*(np.zeros((0, season) if each.name == "seasonal" else 0) for each in fields(cls)))

    @property
    def sparse(self) -> BoolArray:
        """The series that are mostly 0. Their errors are of another kind, and must not teach the others."""
        return self.zeros >= 0.5

    def grow_to(self, n_series: int) -> None:
        for name, values in vars(self).items():
            setattr(
                self, name, np.concatenate([values, np.zeros((n_series - len(values), *values.shape[1:]))])
            )


class Located(NamedTuple):
    """The fields of `Ledger` that have these names."""

    centre: FloatArray
    scale: FloatArray
    profile: FloatArray
    clues: NDArray[np.float16]
    sparse: BoolArray


@saved_as("ErrorModel", "history of_scale of_centre of_shift common rates")
@dataclass(eq=False)
class ErrorModel:
    """All that has been learned from the actuals so far. It changes in place.

    Attributes:
        history: Of each series.
        of_scale: Gives the logarithm of a forecast's scale over its series' own.
        of_centre: Gives its error in units of that scale.
        of_shift: Gives the share of that correction which has held up of late.
        common: Over all series, the last round's mean error and mean size less 1.
        rates: The constants.
    """

    history: History
    of_scale: Regression
    of_centre: Regression
    of_shift: Regression
    common: FloatArray
    rates: Rates = field(default_factory=Rates)

    @classmethod
    def starting(cls, season: int) -> Self:
        of_scale = Regression.starting([0, 0.3, 0.5, 0, 0.4, 0.3], 20.0)
        of_centre = Regression.starting([0.0] * 2 * (_OF_CENTRE.stop - _OF_CENTRE.start), 50.0)
        return cls(History.empty(season), of_scale, of_centre, Regression.starting([0.0], 30.0), np.zeros(2))

    def locate(self, series: IntArray, horizon: IntArray, season: IntArray, forecast: FloatArray) -> Located:
        """For forecasts that are issued now."""
        history, farthest = self.history, self.rates.farthest
        known = history.rounds[series] > 0
        level = np.where(
            known, history.level[series], means_by_code(series, np.abs(forecast), len(history.level))[series]
        )
        base = self._base_scale(series, level)
        clues = np.zeros((N_CLUES, len(series)))
        with np.errstate(all="ignore"):
            clues[0], clues[1] = 1, np.log(horizon)
            clues[2] = np.clip(np.log((np.abs(forecast) + base) / (level + base)), -2, 2)
            clues[3], clues[4] = np.log1p(0.8 * history.recent_size[series]), np.log1p(0.8 * self.common[1])
            clues[5] = 1 / (1 + history.rounds[series])
            np.nan_to_num(clues, copy=False)
            coefficients = np.clip(self.of_scale.coefficients(), *self.rates.limits_of_scale)
            sparse = history.sparse[series]
            clues[_OF_SCALE] *= ~sparse
            # Where most errors are 0, their mean size says little of how far the others reach.
            base = base / np.sqrt(np.maximum(1 - history.zeros[series] * sparse, 0.05))
            profile = np.exp(coefficients[_OF_PROFILE] @ clues[_OF_PROFILE])
            clues[_LOG_SCALE] = coefficients @ clues[_OF_SCALE]
            scale = base * np.exp(clues[_LOG_SCALE])
            to_last = np.where(known, np.nan_to_num((history.last[series] - forecast) / scale), 0)
        everyones = history.seasonal[~history.sparse].sum(axis=0)[season] / max((~history.sparse).sum(), 1)
        own = history.latest_error[series], history.error[series], history.seasonal[series, season]
        clues[_OF_CENTRE] = (
            clues[0],
            *own,
            np.clip(to_last, -farthest, farthest),
            clues[0] * self.common[0],
            everyones,
        )
        clues[_SHIFT] = _by_horizon(clues[_OF_CENTRE].T, horizon) @ self.of_centre.coefficients()
        shift = (
            np.clip(self.of_shift.coefficients()[0], 0, 1)
            * np.clip(clues[_SHIFT], -farthest, farthest)
            * ~sparse
        )
        return Located(
            forecast + np.nan_to_num(shift * scale), scale, profile, clues.T.astype(np.float16), sparse
        )

    def learn(self, rows: Ledger, season: IntArray) -> FloatArray:
        """From one round of actuals, oldest first. Returns their errors about the centres, in scales."""
        series, codes = np.unique(rows.series, return_inverse=True)
        scaled, rates = np.isfinite(rows.scale), self.rates
        sizes = np.abs(rows.actual - rows.centre)
        sizes = np.where(
            scaled & ~rows.sparse & (self.history.size[rows.series] > 0),
            np.minimum(sizes, rates.largest * rows.scale),
            sizes,
        )
        self._learn_sizes(series, codes, rows, sizes / rows.profile)
        scale = np.where(
            scaled, rows.scale, self._base_scale(rows.series, self.history.level[rows.series]) * rows.profile
        )
        scale = np.where(scale > 0, scale, np.inf)
        errors = np.clip((rows.actual - rows.forecast) / scale, -rates.farthest, rates.farthest)
        scores = (rows.actual - rows.centre) / scale
        relative = np.minimum(np.abs(scores), rates.largest)
        self._learn_errors(series, codes, rows, season, errors, relative)

        # The errors of one actual at all its horizons are much alike, and so count as few.
        weights = (scaled & ~rows.sparse) / np.sqrt(np.bincount(codes)[codes])
        kept = np.exp(-len(rows) / max(rates.least_memory, rates.memory * len(rows)))
        clues = rows.clues.astype(np.float64)
        few = weights * min(rates.shared / max(weights.sum(), 1), 1)
        self.of_scale.learn(clues[:, _OF_SCALE], clues[:, _LOG_SCALE] + relative - 1, few, kept, rates.shared)
        self.of_centre.learn(
            _by_horizon(clues[:, _OF_CENTRE], rows.horizon), errors, weights, kept, rates.shared
        )
        self.of_shift.learn(clues[:, [_SHIFT]], errors, weights, kept**rates.short_memory, rates.shared / 4)
        return np.asarray(scores)

    def widening(self, series: IntArray) -> FloatArray:
        """The factor on each series' thresholds that evens out their misses."""
        return np.asarray(np.exp(self.rates.for_misses * self.history.extra_misses[series]))

    def within_support(self, series: IntArray, centre: FloatArray, bounds: FloatArray) -> FloatArray:
        """Bounds (rows, 2, levels) that are whole, or not negative, where all the actuals so far are.

        They move inward, so they hold the same such actuals, and always the one nearest to the `centre`.
        """
        history = self.history
        if not history.rounds.any():
            return bounds
        whole = (
            np.where(history.rounds[series] > 0, history.fractional[series], history.fractional.any()) == 0
        )
        if whole.any():
            nearest, (lower, upper) = np.round(centre[whole, None]), bounds[whole].transpose(1, 0, 2)
            bounds[whole] = np.stack(
                [np.minimum(np.ceil(lower), nearest), np.maximum(np.floor(upper), nearest)], axis=1
            )
        if not history.negative.any():
            bounds[np.isfinite(bounds) & (bounds < 0)] = 0
        return bounds + 0.0

    def _base_scale(self, series: IntArray, level: FloatArray) -> FloatArray:
        """A series' own mean size of error, or for a short one nearer to what its level suggests."""
        history = self.history
        if not (erring := history.size > 0).any():
            return np.full(len(series), np.nan if not history.rounds.any() else np.finfo(float).tiny ** 0.25)
        if (erring & ~history.sparse).any():
            erring &= ~history.sparse
        sizes, levels = history.size[erring], history.level[erring]
        suggested = level * np.median(sizes / np.maximum(levels, sizes / 4))
        suggested = np.where(suggested > 0, suggested, np.quantile(sizes, 0.1))
        own, rounds = history.size[series], history.rounds[series]
        trust, ratio = (
            rounds**2 / (rounds**2 + self.rates.borrowed**2),
            suggested / np.where(own > 0, own, suggested),
        )
        borrowing = ratio ** (1 - trust) * np.clip(ratio, 1 / 2, 2) ** (self.rates.pull * trust)
        return np.asarray(np.where(own > 0, own * borrowing, suggested / (1 + rounds)))

    def _learn_sizes(self, series: IntArray, codes: IntArray, rows: Ledger, sizes: FloatArray) -> None:
        history = self.history
        history.rounds[series] += 1
        # A round that spans many steps shows more than one that spans a single step.
        distinct = np.unique(numbered(codes, rows.time), return_index=True)[1]
        spans = np.sqrt(np.bincount(codes[distinct]))
        history.weight[series] = self.rates.slow**spans * history.weight[series] + spans
        step = spans / history.weight[series]
        history.size[series] += step * (means_by_code(codes, sizes) - history.size[series])
        history.level[series] += step * (means_by_code(codes, np.abs(rows.actual)) - history.level[series])
        history.zeros[series] += step * (
            means_by_code(codes, 1.0 * (rows.actual == 0)) - history.zeros[series]
        )
        history.last[rows.series] = rows.actual
        history.negative[rows.series[rows.actual < 0]] = 1
        history.fractional[rows.series[rows.actual % 1 != 0]] = 1

    def _learn_errors(
        self,
        series: IntArray,
        codes: IntArray,
        rows: Ledger,
        season: IntArray,
        errors: FloatArray,
        sizes: FloatArray,
    ) -> None:
        history, rates = self.history, self.rates
        history.latest_error[rows.series] = errors
        kinds = history.sparse[series].astype(np.int64)
        missed = means_by_code(codes, np.where(rows.covered().any(axis=1), 0.0, 1.0))
        history.extra_misses[series] += (1 - rates.slow) * (
            missed - means_by_code(kinds, missed)[kinds] - history.extra_misses[series]
        )
        for recent, values in ((history.error, errors), (history.recent_size, sizes - 1)):
            recent[series] += (1 - rates.quick) * (means_by_code(codes, values) - recent[series])
        if (n_seasons := history.seasonal.shape[1]) > 1:
            cells, of_rows = np.unique(rows.series * n_seasons + season, return_inverse=True)
            seasonal = history.seasonal.reshape(-1)
            seasonal[cells] += (1 - rates.seasonal) * (means_by_code(of_rows, errors) - seasonal[cells])
        if len(regular := series[~history.sparse[series]]):
            self.common = np.array(
                [history.latest_error[regular].mean(), history.recent_size[regular].mean()]
            )


def _by_horizon(clues: Any, horizon: IntArray) -> FloatArray:
    """Each clue as it is, and again fading with the horizon."""
    return np.hstack([clues, clues * (2 / horizon[:, None] - 1)])
