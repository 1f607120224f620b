"""Calibration scores, sorted once, and the thresholds that they give at any level."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._errors import Setting
from ._arrays import BoolArray, FloatArray, IntArray, finite_vector, require_length, require_rows
from ._certain import as_certainty, shared_among
from ._labels import Labels, encode_labels, order_by_code
from ._levels import Level, Levels, as_levels, as_tail_share
from ._messages import percent, warn
from ._ranks import interval_ranks, least_calibration_size, tail_levels
from ._state import public_state, saved_as
from ._subgroups import SubgroupQuantile, Subgroups
from ._weighted import effective_size, running_weight, weighted_rank

WIDENING = 2.0**-50
_JSON_VERSION = 2
_LEVELS_REMEMBERED = 32


class InfiniteIntervalWarning(UserWarning):
    """There were too few calibration rows for a level, so its bounds are infinite."""


class Thresholds(NamedTuple):
    """The lowest and highest covered score, each of shape (levels, 1) or (levels, rows).

    Under a symmetric rule `lower` is -inf, and `upper` is the familiar conformal quantile.
    """

    lower: FloatArray
    upper: FloatArray


def widen(thresholds: FloatArray, direction: int = 1) -> FloatArray:
    """Move thresholds up (1) or down (-1) by 2⁻⁵⁰ of their size, so that a tied score stays inside.

    Without it 0.2 + abs(0.9 - 0.2) < 0.9, and a block of tied targets falls out of its own interval.
    """
    return thresholds * (1 + direction * WIDENING * np.sign(thresholds))


@saved_as("Calibration", "scores sizes strata weights tail_share certainty subgroups")
@dataclass(frozen=True, eq=False)
class Calibration:
    """Conformity scores, ready to give thresholds. Build one with `from_scores`.

    Examples:
        >>> Calibration.from_scores([3, 1, 2, 6, 5, 4]).thresholds([0.5, 0.8]).upper.round(9).ravel()
        array([4., 6.])

    Attributes:
        scores: Sorted within each stratum.
        sizes: The number of scores in each stratum.
        strata: The strata's labels, or None when all scores are pooled.
        weights: Each score's weight, or None.
        tail_share: The lower tail's share of the misses, as a fraction in text; None if symmetric.
        certainty: The probability with which all strata reach the level at once; None if on average.
        subgroups: The subgroups of each score, or None.
    """

    scores: FloatArray = field(repr=False)
    sizes: IntArray
    strata: list[Any] | None = None
    weights: FloatArray | None = field(default=None, repr=False)
    tail_share: str | None = None
    certainty: float | None = None
    subgroups: Subgroups | None = field(default=None, repr=False)

    @classmethod
    def from_scores(
        cls,
        scores: ArrayLike,
        *,
        lower_tail_share: Level | None = None,
        strata: Any = None,
        weights: ArrayLike | None = None,
        certainty: Level | None = None,
        subgroups: Any = None,
    ) -> Self:
        """Calibrate on these scores. Of `weights`, `certainty` and `subgroups`, one at most can be given.

        Args:
            scores: Shape (rows,).
            lower_tail_share: For signed scores, the share of the misses that fall below the lower threshold.
            strata: A label a score. Each stratum is calibrated apart.
            weights: One a score, on the same scale as those of the new rows. They are never normalised.
            certainty: As in `ConformalRegressor`.
            subgroups: Shape (rows, columns), as in `ConformalRegressor.fit`.

        Returns:
            The calibration.
        """
        values = np.array(scores, dtype=np.float64)
        if values.ndim != 1:
            raise ValueError(f"Scores must be one number a row, but have shape {values.shape}.")
        require_rows(~np.isnan(values), "The score is missing (NaN)")
        share = as_tail_share(lower_tail_share)
        masses = None if weights is None else _checked_weights(weights, len(values))
        members = None if subgroups is None else Subgroups.of(subgroups, len(values))
        if sum(each is not None for each in (weights, certainty, subgroups)) > 1:
            raise ValueError(
                "Weights, a certainty and subgroups have no guarantee together; give one at most."
            )
        labels, sizes = None, np.array([len(values)])
        if strata is not None:
            codes, labels = encode_labels(strata, "strata")
            require_length(codes, len(values), "strata")
            sizes = np.bincount(codes, minlength=len(labels))
            order = order_by_code(codes, len(labels))
            values = values[order]
        if masses is not None or members is not None:
            rising = np.concatenate(
                [block.start + np.argsort(values[block]) for block in _blocks(sizes)] or [np.arange(0)]
            )
            rows = rising if strata is None else order[rising]
            masses, members = None if masses is None else masses[rows], members and members.take(rows)
        for block in _blocks(sizes):
            values[block].sort()
        return cls(
            values,
            sizes,
            labels,
            masses,
            None if share is None else str(share),
            as_certainty(certainty),
            members,
        )

    @property
    def lower_tail_share(self) -> Fraction | None:
        """The share of the misses that fall below the lower threshold; None for a symmetric rule."""
        return None if self.tail_share is None else Fraction(self.tail_share)

    @property
    def stratum_certainty(self) -> float | None:
        """The certainty that each stratum's rank is taken for."""
        return shared_among(self.certainty, len(self.sizes))

    @property
    def effective_size(self) -> float:
        """The number of equally weighted scores that would be as precise as these."""
        return float(len(self.scores)) if self.weights is None else effective_size(self.weights)

    def thresholds(
        self,
        confidence_level: Levels | Mapping[Any, Level],
        *,
        strata: Any = None,
        weights: ArrayLike | None = None,
        subgroups: Any = None,
    ) -> Thresholds:
        """The thresholds of each level. Where the scores are too few they are infinite, with a warning.

        Args:
            confidence_level: A level, a list of levels, or a mapping that gives each stratum its own.
            strata: The new rows' strata, if the calibration has strata.
            weights: Their weights, if it has weights. New rows weigh 1 unless told.
            subgroups: Their subgroups, if it has subgroups.

        Returns:
            The pair (lower, upper), each of shape (levels, rows), or (levels, 1) if all rows share them.
        """
        if (subgroups is None) != (self.subgroups is None):
            raise ValueError(
                f"Give {Setting('subgroups')} both when calibrating and when predicting, or at neither."
            )
        members = self.subgroups and self.subgroups.of_others(subgroups)
        if isinstance(confidence_level, Mapping):
            return self._at_own_levels(confidence_level, encode_labels(strata, "strata"), weights, members)
        codes, labels = self._stratum_codes(strata)
        if members is not None:
            table, short = self._by_subgroups(as_levels(confidence_level), codes, members)
        elif weights is None:
            table, short = self._for_unit_weight(confidence_level)
            if codes is not None:
                table, short = table.take(codes, axis=2), short[:, np.flatnonzero(np.bincount(codes))]
        elif self.weights is None:
            raise ValueError("New rows can have weights only if the calibration rows had them.")
        else:
            own = _checked_weights(weights, None if codes is None else len(codes))
            table, short = self._by_weight(as_levels(confidence_level), codes, own)
        if np.count_nonzero(short):
            self._warn_of_infinite_bounds(as_levels(confidence_level), short.any(axis=1), labels)
        return Thresholds(table[0], table[1])

    def cdf(self, scores: FloatArray, *, strata: Any = None, weights: ArrayLike | None = None) -> FloatArray:
        """The share of calibration scores at or below each score, the new row counting half.

        At a new row's own score the result is within 1/(2(n + 1)) of uniform.

        Args:
            scores: An array of shape (rows,) or (values, rows).
            strata: As in `thresholds`.
            weights: Likewise.

        Returns:
            The shares, in the shape of `scores`.
        """
        codes, labels = self._stratum_codes(strata)
        sizes = np.append(self.sizes, 0)
        if empty := [repr(name) for name in labels if not sizes[self._code_of.get(name, -1)]]:
            message = f"With no calibration rows, the CDF is 0.5 throughout for {', '.join(empty[:5])}."
            warn(message, InfiniteIntervalWarning)
        n_rows = scores.shape[-1]
        own = np.ones(n_rows) if weights is None else _checked_weights(weights, n_rows)
        result = np.full(scores.shape, 0.5)
        for stratum, block, rows in self._rows_by_stratum(codes):
            count = np.searchsorted(self.scores[block], scores[..., rows], side="right")
            below, total = count.astype(np.float64), float(block.stop - block.start)
            if self.weights is not None:
                running = self._running_weights[stratum][1]
                below, total = running[count], running[-1]
            result[..., rows] = (below + own[rows] / 2) / (total + own[rows])
        return result

    def warn_of_small_subgroups(self, level: Level) -> None:
        """Warn if there are too few scores, or too few in a subgroup, for finite bounds at this level."""
        assert self.subgroups is not None
        needed = least_calibration_size(level, self.lower_tail_share)
        if min([len(self.scores), *self.subgroups.sizes(needed).own.values()]) < needed:
            self._warn_of_infinite_bounds(as_levels(level), [True], [])

    def to_json(self) -> str:
        """The calibration as JSON, in full precision. `from_json` reads it back."""
        return json.dumps(
            {
                "version": 1 if self.certainty is None and self.subgroups is None else _JSON_VERSION,
                "scores": [score if np.isfinite(score) else str(score) for score in self.scores.tolist()],
                "sizes": self.sizes.tolist(),
                "strata": self.strata,
                "weights": None if self.weights is None else self.weights.tolist(),
                "lower_tail_share": self.tail_share,
                "certainty": self.certainty,
                "subgroups": self.subgroups
                and [self.subgroups.codes.tolist(), self.subgroups.names, self.subgroups.values],
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a calibration back.

        Args:
            text: What `to_json` wrote.

        Returns:
            The calibration.
        """
        try:
            saved = json.loads(text)
            if saved["version"] > _JSON_VERSION:
                raise ValueError("a newer tightsplit wrote it; upgrade to read it")
            share, labels = saved["lower_tail_share"], saved["strata"]
            if labels is not None:  # JSON turns a tuple into a list
                names = [tuple(label) if isinstance(label, list) else label for label in labels]
                labels = Labels(np.repeat(np.arange(len(names)), saved["sizes"]), names)
            if subgroups := saved.get("subgroups"):
                codes, columns, values = subgroups
                subgroups = Subgroups(
                    np.array(codes, dtype=np.int64).reshape(-1, len(columns)), columns, values
                )
            return cls.from_scores(
                saved["scores"],
                lower_tail_share=None if share is None else Fraction(share),
                strata=labels,
                weights=saved["weights"],
                certainty=saved.get("certainty"),
                subgroups=subgroups,
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"Cannot read this JSON as a calibration: {error}") from error

    def __getstate__(self) -> dict[str, Any]:
        return public_state(self)

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(self.strata or [])}

    @cached_property
    def _running_weights(self) -> list[tuple[FloatArray, FloatArray]]:
        """For each stratum, summed down from the highest score (if there is a lower tail) and up."""
        assert self.weights is not None
        parts = [self.weights[block] for block in _blocks(self.sizes)]
        return [
            (running_weight(part[::-1] if self.lower_tail_share else part[:0]), running_weight(part))
            for part in parts
        ]

    @cached_property
    def _recent(self) -> dict[Any, tuple[FloatArray, BoolArray]]:
        return {}

    @cached_property
    def _subgroup_quantile(self) -> Callable[[int, int, Fraction], SubgroupQuantile]:
        """That of a stratum, an end (-1 or 1) and a level."""

        @lru_cache(maxsize=_LEVELS_REMEMBERED * len(self.sizes))
        def quantile(stratum: int, outward: int, level: Fraction) -> SubgroupQuantile:
            assert self.subgroups is not None
            block = _blocks(self.sizes)[stratum]
            return SubgroupQuantile(outward * self.scores[block], self.subgroups.take(block), level)

        return quantile

    def _stratum_codes(self, strata: Any) -> tuple[IntArray | None, list[Any]]:
        """Each new row's stratum, one past the last if it is unseen, and the labels that occur."""
        if (strata is None) != (self.strata is None):
            raise ValueError("Give strata both when calibrating and when predicting, or at neither.")
        if strata is None:
            return None, []
        codes, labels = encode_labels(strata, "strata")
        known = [self._code_of.get(label, len(self.sizes)) for label in labels]
        return np.array(known, dtype=np.int64)[codes], labels

    def _for_unit_weight(self, confidence_level: Any) -> tuple[FloatArray, BoolArray]:
        """Thresholds (2, levels, strata), and where the scores are too few (levels, strata).

        They are remembered, since a service asks for the same levels row after row.
        """
        key = tuple(confidence_level) if isinstance(confidence_level, list) else confidence_level
        key = key if isinstance(key, float | tuple) else as_levels(key)
        if (found := self._recent.get(key)) is not None:
            return found
        sizes = self.sizes if self.strata is None else np.append(self.sizes, 0)
        if self.weights is None:
            ranks, short = _rank_table(tuple(sizes.tolist()), key, self.tail_share, self.stratum_certainty)
            table = _at_ranks(self.scores, ranks, np.cumsum(sizes) - sizes, sizes)
        else:
            table, short = self._by_weight(as_levels(key), np.arange(len(sizes)), np.ones(len(sizes)))
        table.flags.writeable = False
        if len(self._recent) >= _LEVELS_REMEMBERED:
            self._recent.clear()
        self._recent[key] = table, short
        return table, short

    def _by_weight(
        self, levels: tuple[Fraction, ...], codes: IntArray | None, own: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        """Thresholds (2, levels, rows), and where the calibration weight is too little (levels, rows)."""
        ends = [tail_levels(level, self.lower_tail_share) for level in levels]
        table = np.full((2, len(levels), len(own)), np.inf)
        table[0] = -np.inf
        for stratum, block, rows in self._rows_by_stratum(codes):
            downward, upward = self._running_weights[stratum]
            lower = [len(downward) - weighted_rank(downward, end, own[rows]) for end, _ in ends]
            upper = [weighted_rank(upward, end, own[rows]) for _, end in ends]
            size = block.stop - block.start
            table[:, :, rows] = _at_ranks(self.scores, np.array([lower, upper]), block.start, size)
        return table, _unbounded(table, ends)

    def _by_subgroups(
        self, levels: tuple[Fraction, ...], codes: IntArray | None, members: Subgroups
    ) -> tuple[FloatArray, BoolArray]:
        """Likewise. They are widened where levels would not nest, or the ends would cross."""
        ends = [tail_levels(level, self.lower_tail_share) for level in levels]
        table = np.full((2, len(levels), len(members.codes)), np.inf)
        for stratum, _, rows in self._rows_by_stratum(codes):
            for place, side in np.argwhere(np.array(ends) < 1).tolist():
                quantile = self._subgroup_quantile(stratum, 2 * side - 1, ends[place][side])
                table[side, place, rows] = quantile.thresholds(members.take(rows))
        rising = np.argsort(np.array(levels))
        table[:, rising] = np.maximum.accumulate(table[:, rising], axis=1)
        table[0] = np.minimum(-table[0], table[1].min(axis=0))
        return table, _unbounded(table, ends)

    def _at_own_levels(
        self,
        level_of: Mapping[Any, Level],
        strata: Labels,
        weights: ArrayLike | None,
        members: Subgroups | None,
    ) -> Thresholds:
        table = np.empty((2, 1, len(strata.codes)))
        levels = np.array([level_of[name] for name in strata.names])[strata.codes]
        for level in np.unique(levels).tolist():
            rows = np.flatnonzero(levels == level)
            table[:, :, rows] = self.thresholds(
                level,
                strata=strata.among(rows),
                weights=None if weights is None else np.asarray(weights)[rows],
                subgroups=members and members.take(rows),
            )
        return Thresholds(table[0], table[1])

    def _rows_by_stratum(self, codes: IntArray | None) -> list[tuple[int, slice, Any]]:
        """Each stratum that has new rows, with its block of scores and those rows."""
        blocks = _blocks(self.sizes)
        if codes is None:
            return [(0, blocks[0], slice(None))]
        order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
        members = _blocks(counts)
        return [
            (code, blocks[code], order[members[code]])
            for code in np.flatnonzero(counts[: len(blocks)]).tolist()
        ]

    def _warn_of_infinite_bounds(self, levels: tuple[Fraction, ...], short: Any, labels: list[Any]) -> None:
        failing = [level for level, is_short in zip(levels, short, strict=True) if is_short]
        needed = least_calibration_size(failing, self.lower_tail_share, self.stratum_certainty)
        message = f"Bounds are infinite at {', '.join(map(percent, failing))}: "
        if self.subgroups is not None:
            message += (
                f"a row needs {needed:,} calibration rows in each subgroup that it is in, and in the rest of "
                f"those that it is not in{', within its stratum' * (self.strata is not None)}."
            )
            own = self.subgroups.sizes(needed).own
            message += "".join([f" {name!r} has {size}." for name, size in own.items() if size < needed][:5])
        elif self.weights is not None:
            message += (
                f"the calibration rows must weigh {needed:,} times as much as a new row "
                f"(with groups, {needed:,} calibration groups are needed)."
            )
        elif self.strata is None:
            message += f"{needed:,} calibration rows are needed, and there are {len(self.scores):,}."
        else:
            sizes = dict(zip(self.strata, self.sizes.tolist(), strict=True))
            small = [f"{name!r} has {sizes.get(name, 0)}" for name in labels if sizes.get(name, 0) < needed]
            more = f", and {len(small) - 5:,} more have too few" if len(small) > 5 else ""
            message += f"each stratum needs {needed:,} calibration rows; {', '.join(small[:5])}{more}."
        warn(message, InfiniteIntervalWarning)


@lru_cache(maxsize=256)
def _rank_table(
    sizes: tuple[int, ...], confidence_level: Any, share: str | None, certainty: float | None
) -> tuple[IntArray, Any]:
    counts, levels = np.array(sizes, dtype=np.int64), as_levels(confidence_level)
    tail_share = None if share is None else Fraction(share)
    ranks = np.stack([interval_ranks(counts, level, tail_share, certainty) for level in levels], axis=1)
    return ranks, np.array(
        [counts < least_calibration_size(level, tail_share, certainty) for level in levels]
    )


def _unbounded(table: FloatArray, ends: list[tuple[Fraction, Fraction]]) -> BoolArray:
    """Where an end that should be closed is infinite: shape (levels, rows)."""
    closed = np.array([[end < 1 for end in pair] for pair in ends]).T[:, :, None]
    return np.asarray((np.array([table[0] == -np.inf, table[1] == np.inf]) & closed).any(axis=0))


def _at_ranks(scores: FloatArray, ranks: IntArray, starts: Any, sizes: Any) -> FloatArray:
    """The widened scores at lower and upper ranks (2, ...) within blocks; ranks outside are infinite."""
    table = scores.take(starts + ranks - 1, mode="clip") if len(scores) else np.empty(ranks.shape)
    table[ranks < 1] = -np.inf
    table[ranks > sizes] = np.inf
    return np.array([widen(table[0], -1), widen(table[1])])


def _blocks(sizes: IntArray) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]


def _checked_weights(weights: ArrayLike, n_rows: int | None) -> FloatArray:
    masses = finite_vector(weights, "The weight").copy()
    require_rows(masses >= 0, "The weight is negative")
    if n_rows is not None:
        require_length(masses, n_rows, "weights")
    return masses
