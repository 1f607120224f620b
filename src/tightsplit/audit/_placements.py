"""Counting the placements of a fitted model's own scores, through its own calibration code.

A stand-in for the new row joins the n stored scores, so that every placement calibrates on n of them,
as the model did. The count holds for any scores, so the stand-in's value does not matter.

With weights the count is weighted: the covered placements must hold `level` of all the weight. With
groups a whole group is held out at a time, and counts for the share of its rows that is covered.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise, product
from math import ceil
from typing import Any

import numpy as np

from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._calibration import InfiniteIntervalWarning, Thresholds
from ..core._labels import Labels
from ..core._levels import as_tail_share
from ..core._messages import percent
from ..core._ranks import covered_placements, least_calibration_size, tail_levels
from ._orbit import Verdict, count_ties, verdict_of
from ._verdicts import members

_WEIGHT_TOLERANCE = 1e-11
# Every call handles all the scores, so a very large calibration is called at fewer ranks.
_MOST_SCORES_HANDLED = 20_000_000
_MOST_ROWS_IN_SUBGROUPS = 200


@dataclass(frozen=True)
class PlacementCount:
    """The count of one stratum of a fitted model, at one level.

    Attributes:
        confidence_level: The level.
        stratum: The stratum's label; None if the model has no strata.
        placements: The number of placements: of scores, or of groups.
        recalibrated: For how many of them the model's calibration code was called.
        covered: How many are covered; a weighted count if the model has weights or groups.
        required: How many must be.
        ties: How many scores equal another.
    """

    confidence_level: float
    stratum: Any
    placements: int
    recalibrated: int
    covered: float
    required: float
    ties: int

    @property
    def verdict(self) -> Verdict:
        """Whether the count is "exact", "conservative" or "short". A weighted one is seldom exact."""
        surplus = self.covered - self.required
        return verdict_of(surplus if abs(surplus) > _WEIGHT_TOLERANCE * self.placements else 0)

    def __str__(self) -> str:
        where = "" if self.stratum is None else f" in {self.stratum!r}"
        ties = f"; {self.ties:,} scores are tied" if self.ties else ""
        unbounded = "; too few scores for a finite bound" if self.required == self.placements else ""
        return (
            f"{self.verdict} at {percent(self.confidence_level)}{where}: covers {round(self.covered, 2):,} "
            f"of {self.placements:,} placements, and {round(self.required, 2):,} are required"
            f"{ties}{unbounded}"
        )


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """Calibration rows, as a model's `calibration_from_scores` takes them."""

    scores: FloatArray
    strata: IntArray
    weights: FloatArray
    groups: IntArray

    @classmethod
    def of(cls, model: Any) -> "ScoredRows":
        """The model's stored rows. It keeps only each row's group size, so the groups are dealt anew."""
        stored, size = model.calibration_, len(model.calibration_.scores)
        strata = np.repeat(np.arange(len(stored.sizes)), stored.sizes)
        weights = np.ones(size) if stored.weights is None else stored.weights
        groups = np.arange(size)
        if model.plan_.group_counts and size:
            kinds = np.unique(np.column_stack([strata, weights]), axis=0, return_inverse=True)[1].ravel()
            for rows in members(kinds):
                n_groups = max(1, round(weights[rows].sum()))
                groups[rows] = rows[np.arange(len(rows)) % n_groups]
        return cls(stored.scores, strata, weights, groups)

    def keep(self, kept: BoolArray) -> "ScoredRows":
        return ScoredRows(self.scores[kept], self.strata[kept], self.weights[kept], self.groups[kept])

    def with_stand_in(self, stratum: int, grouped: bool) -> "ScoredRows":
        """These rows and one more in the stratum, with a middling score and weight."""
        own = self.keep(self.strata == stratum)
        distinct = _distinct(own.scores[np.isfinite(own.scores)])
        middle = distinct[max(0, len(distinct) // 2 - 1) :][:2]
        weight = own.weights.mean() if own.weights.any() and not grouped else 1.0
        return ScoredRows(
            np.append(self.scores, middle.mean() if len(middle) else 0.0),
            np.append(self.strata, stratum),
            np.append(self.weights, weight),
            np.append(self.groups, self.groups.max(initial=-1) + 1),
        )


@dataclass(frozen=True, eq=False)
class Recalibrator:
    """A model's calibration code, at the levels under audit."""

    model: Any
    levels: tuple[Fraction, ...]

    def counts(self, max_placements: int, rng: np.random.Generator) -> list[PlacementCount]:
        """The count of each stratum and level, from about `max_placements` calls at most."""
        stored, names = ScoredRows.of(self.model), self.model.calibration_.strata
        if self.model.calibration_.subgroups is not None:
            return self._count_subgroups(stored, min(max_placements, _MOST_ROWS_IN_SUBGROUPS), rng)
        units = [
            len(_distinct(stored.groups[stored.strata == code])) + 1 for code in range(len(names or [0]))
        ]
        counts = []
        for code, name in enumerate(names or [None]):
            rows = stored.with_stand_in(code, self._grouped)
            budget = units[code] * max_placements // sum(units)
            count = self._count_groups if self._grouped else self._count_rows
            counts += [replace(each, stratum=name) for each in count(rows, code, budget, rng)]
        return counts

    def matches_model(self) -> bool:
        """Whether the stored calibration is the planned one, and is what the audited code makes of it."""
        rows, stored, plan = ScoredRows.of(self.model), self.model.calibration_, self.model.plan_
        planned = plan.unit_counts[1], plan.weighted or self._grouped, as_tail_share(plan.lower_tail_share)
        if planned != (len(_distinct(rows.groups)), stored.weights is not None, stored.lower_tail_share):
            return False
        if stored.certainty != plan.aim.certainty or (stored.subgroups is None) != (
            plan.aim.subgroups is None
        ):
            return False
        if stored.subgroups is not None:
            return True
        codes = np.arange(len(stored.sizes))
        weights = np.full(len(codes), rows.weights.mean() if len(rows.weights) else 1.0)
        afresh, in_use = (self._thresholds(each, codes, weights) for each in (self._calibrate(rows), stored))
        return np.array_equal(afresh, in_use)

    @property
    def _grouped(self) -> bool:
        return bool(self.model.plan_.group_counts)

    @property
    def _share(self) -> Fraction | None:
        share: Fraction | None = self.model.calibration_.lower_tail_share
        return share

    def _labels(self, codes: IntArray) -> Labels | None:
        names = self.model.calibration_.strata
        return None if names is None else Labels(codes, names)

    def _calibrate(self, rows: ScoredRows) -> Any:
        return self.model.calibration_from_scores(
            rows.scores.copy(),
            strata=self._labels(rows.strata),
            groups=rows.groups if self._grouped else None,
            likelihood_ratio=rows.weights.copy() if self.model.plan_.weighted else None,
        )

    def _thresholds(self, calibration: Any, codes: IntArray, weights: FloatArray) -> Thresholds:
        weighted = self.model.plan_.weighted and calibration.weights is not None
        with warnings.catch_warnings(action="ignore", category=InfiniteIntervalWarning):
            thresholds: Thresholds = calibration.thresholds(
                self.levels, strata=self._labels(codes), weights=weights if weighted else None
            )
        return thresholds

    def _verdicts(self, rows: ScoredRows, group: int) -> BoolArray:
        """Whether each row of a group is covered by a calibration on all other groups: (rows, levels)."""
        held = rows.keep(is_held := rows.groups == group)
        lower, upper = self._thresholds(self._calibrate(rows.keep(~is_held)), held.strata, held.weights)
        return ((lower <= held.scores) & (held.scores <= upper)).T

    def _count_rows(self, rows: ScoredRows, stratum: int, budget: int, _: object) -> list[PlacementCount]:
        own = rows.keep(rows.strata == stratum)
        order, size = np.argsort(own.scores, kind="stable"), len(own.scores)
        weights = own.weights[order] * (size / own.weights.sum())

        # Beside an even spread, call where each verdict should change, and in between.
        tails = np.array([tail_levels(level, self._share) for level in self.levels], dtype=np.float64)
        below, above = 1 - tails[:, 0], tails[:, 1]
        lower, middle, upper = np.searchsorted(
            weights.cumsum(), size * np.array([below, (below + above) / 2, above])
        )
        n_spread = min(size, max(2, min(budget, _MOST_SCORES_HANDLED * size // len(rows.scores) ** 2)))
        spread = np.linspace(0, size - 1, n_spread).round().astype(np.int64)
        first = np.concatenate([spread, middle, np.add.outer([lower, upper], [-1, 0, 1]).ravel()]).clip(
            0, size - 1
        )
        verdicts, calls = _by_bisection(lambda rank: self._verdicts(rows, own.groups[order[rank]])[0], first)

        if self.model.plan_.weighted:
            covered, required = weights @ verdicts, [size * float(level) for level in self.levels]
        else:
            covered = verdicts.sum(axis=0)
            certainty = self.model.calibration_.stratum_certainty
            required = [covered_placements(size - 1, level, self._share, certainty) for level in self.levels]
        return [
            PlacementCount(float(level), None, size, calls, count, needed, count_ties(own.scores))
            for level, count, needed in zip(self.levels, covered.tolist(), required, strict=True)
        ]

    def _count_subgroups(
        self, stored: ScoredRows, budget: int, rng: np.random.Generator
    ) -> list[PlacementCount]:
        """Each held-out row takes two linear programmes, so the count is on a sample."""
        sample = rng.permutation(len(stored.scores))[:budget]
        scores, strata = stored.scores[sample], stored.strata[sample]
        subgroups = self.model.calibration_.subgroups.take(sample)
        verdicts = np.empty((len(sample), len(self.levels)), dtype=bool)
        for row, others in enumerate(~np.eye(len(sample), dtype=bool)):
            calibration = self.model.calibration_from_scores(
                scores[others], strata=self._labels(strata[others]), subgroups=subgroups.take(others)
            )
            with warnings.catch_warnings(action="ignore", category=InfiniteIntervalWarning):
                lower, upper = calibration.thresholds(
                    self.levels, strata=self._labels(strata[[row]]), subgroups=subgroups.take([row])
                )
            verdicts[row] = ((lower <= scores[row]) & (scores[row] <= upper))[:, 0]
        counts, least = [], least_calibration_size(self.levels, self._share) + 1
        for code, stratum in enumerate(self.model.calibration_.strata or [None]):
            inside = subgroups.members() & (strata == code)[:, None]
            kept = subgroups.kept(inside.sum(axis=0), int((strata == code).sum()), least) & inside.any(axis=0)
            named = [(stratum, strata == code)] + [
                (label if stratum is None else (stratum, label), inside[:, at])
                for at, label in enumerate(subgroups.labels)
                if kept[at]
            ]
            for (name, rows), (place, level) in product(named, enumerate(self.levels)):
                size, hits = int(rows.sum()), int(verdicts[rows, place].sum())
                counts.append(
                    PlacementCount(
                        float(level), name, size, size, hits, ceil(size * level), count_ties(scores[rows])
                    )
                )
        return counts

    def _count_groups(
        self, rows: ScoredRows, stratum: int, budget: int, rng: np.random.Generator
    ) -> list[PlacementCount]:
        # A group's verdicts cannot be read off its neighbours', so many groups are cut to a sample of them.
        groups = rng.permutation(_distinct(rows.groups[rows.strata == stratum]))
        size = min(len(groups), max(budget, 2 * least_calibration_size(self.levels, self._share) + 2))
        rows = rows.keep(~np.isin(rows.groups, groups[size:]))
        shares = [self._verdicts(rows, group).mean(axis=0) for group in groups[:size].tolist()]
        covered = np.array(shares).sum(axis=0)
        ties = count_ties(rows.scores[rows.strata == stratum])
        return [
            PlacementCount(float(level), None, size, size, count, size * float(level), ties)
            for level, count in zip(self.levels, covered.tolist(), strict=True)
        ]


def _by_bisection(verdicts_at: Callable[[int], BoolArray], first: IntArray) -> tuple[BoolArray, int]:
    """All ranks' verdicts, and the number of calls. Ranks between two that agree take their verdicts."""
    known = {rank: verdicts_at(rank) for rank in np.unique(first).tolist()}
    gaps = list(pairwise(known))
    while gaps:
        low, high = gaps.pop()
        if high - low > 1 and (known[low] != known[high]).any():
            middle = (low + high) // 2
            known[middle] = verdicts_at(middle)
            gaps += [(low, middle), (middle, high)]
    ranks = sorted(known)
    return np.repeat([known[rank] for rank in ranks], np.diff([*ranks, ranks[-1] + 1]), axis=0), len(ranks)


def _distinct(values: Any) -> Any:
    # Asking for counts makes numpy sort, which is far quicker than its hashing when most values differ.
    return np.unique(values, return_counts=True)[0]
