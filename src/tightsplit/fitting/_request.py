"""What the user asks of a split, and the question that this puts to a planner."""

from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._errors import InputError, Setting
from ..calibration._aim import ON_AVERAGE, Aim
from ..core._arrays import IntArray
from ..core._certain import shared_among
from ..core._coverage_law import calibration_size_for_tolerance
from ..core._labels import order_by_code
from ..core._levels import as_fraction, as_levels
from ..core._messages import warn
from ..core._ranks import least_calibration_size
from ..core._rows import Rows
from ..core._subgroups import Subgroups
from ..planning._fixed import ChronologicalPlanner, FixedPlanner
from ..planning._length import LengthPlanner
from ..planning._order import RowOrder
from ..planning._power import PowerPlanner
from ..planning._problem import LEAST_TRAINING, PilotRunner, Planner, SplitProblem
from ..planning._subsample import SubsamplePlanner
from ._dataset import Dataset
from ._exponents import with_exponent

_MOST_CALIBRATION_FOR_A_STRATUM = 0.75
_MOST_CALIBRATION_FOR_A_VALUE = 0.35
MOST_HELD_OUT_ROWS = 20_000
"""A shape has no use for more rows than this."""


def resolve_planner(split: Any, estimator: Any, X: Rows) -> Planner:
    """The planner that `split=` stands for."""
    if isinstance(split, SubsamplePlanner):
        return with_exponent(split, estimator, X)
    if isinstance(split, Real):
        return FixedPlanner(float(split))
    if split == "auto":
        return LengthPlanner()
    if split == "subsample":
        return with_exponent(SubsamplePlanner(), estimator, X)
    if split == "chronological":
        return ChronologicalPlanner()
    if isinstance(split, Planner):
        return split
    raise ValueError(
        f'split must be "auto", "subsample", "chronological", a training share such as 0.8, '
        f"or a planner; got {split!r}."
    )


@dataclass(frozen=True, eq=False)
class SplitRequest:
    """What the split must achieve.

    Attributes:
        planner: Chooses the size.
        levels: The levels to plan for.
        lower_tail_share: As in `interval_ranks`.
        min_calibration_size: The user's least size, for each stratum.
        coverage_tolerance: How near the level one model's coverage should be, 9 times in 10.
        frozen: Whether the model was fitted beforehand.
        pretrained: Whether any part of the model or the shape was.
        shape_learns: Whether a shape needs training rows.
        units_read: How many leading units an earlier choice has read, so that they must train.
        unseen_share: As in `SplitPlan`.
        aim: Likewise.
    """

    planner: Planner
    levels: tuple[Fraction, ...]
    lower_tail_share: Fraction | None
    min_calibration_size: int | None
    coverage_tolerance: float | None
    frozen: bool
    pretrained: bool
    shape_learns: bool
    units_read: int = 0
    unseen_share: float = 0.0
    aim: Aim = ON_AVERAGE

    @property
    def chronological(self) -> bool:
        """Whether the rows keep their order."""
        return isinstance(self.planner, ChronologicalPlanner)

    @property
    def wished_size(self) -> int:
        """The least calibration size that the user's settings allow."""
        size = 0 if self.min_calibration_size is None else self.min_calibration_size
        if not isinstance(size, Integral) or size < 0:
            raise ValueError(f"min_calibration_size must be a whole number of rows; got {size!r}.")
        tolerance, share = self.coverage_tolerance, self.lower_tail_share
        if tolerance is None:
            return size
        return max(size, *(calibration_size_for_tolerance(tolerance, level, share) for level in self.levels))

    def refuse_without_guarantee(self, data: Dataset, shifted: bool) -> None:
        """Raise if rows of this kind cannot be given what is asked."""
        grouped, certain = data.groups is not None, self.aim.certainty is not None
        if certain and (grouped or shifted or self.chronological):
            raise InputError(
                f"{Setting('certainty')} needs independent rows from one source, so it has no guarantee with "
                "groups, covariate shift or time order."
            )
        if data.subgroups is not None and (grouped or shifted or certain):
            raise InputError(
                f"{Setting('subgroups')} has a guarantee only on average over equally weighted rows, so not "
                f"with groups, covariate shift or {Setting('certainty')}.",
                *("Those go with ", Setting("strata"), "."),
            )
        if self.coverage_tolerance is not None and (certain or data.subgroups is not None):
            raise InputError(
                f"{Setting('coverage_tolerance')} is for the plain rank, whose coverage is centred on the "
                f"level; with {Setting('certainty' if certain else 'subgroups')} it is not.",
                *("Set ", Setting("min_calibration_size"), " instead."),
            )
        if grouped and shifted:
            raise ValueError(
                "groups cannot be combined with covariate shift: a likelihood ratio of single rows does "
                "not say how likely a whole group is, so there would be no guarantee."
            )
        if self.chronological and (grouped or shifted):
            raise ValueError(
                "A chronological split cannot be combined with groups or covariate shift: their guarantees "
                "need shuffled, exchangeable rows."
            )
        if self.coverage_tolerance is not None and (grouped or shifted or self.chronological):
            raise InputError(
                f"{Setting('coverage_tolerance')} rests on the Beta law of coverage, which does not hold "
                "with groups, covariate shift or time order.",
                *("Set ", Setting("min_calibration_size"), " instead."),
            )

    def require_size(self, size: int, stratum_sizes: list[tuple[Any, int]] | None) -> None:
        """Raise if the calibration is smaller than the user wished, and warn of a stratum that is."""
        wished = self.wished_size
        short = [size for _, size in stratum_sizes or [] if size < wished]
        if size >= wished and not short:
            return
        setting = "min_calibration_size" if wished == self.min_calibration_size else "coverage_tolerance"
        asks = f"The model's {Setting(setting)} asks for {wished:,} calibration rows"
        if size < wished:
            raise InputError(f"{asks}, but there are {size:,}.", "Ask for less, or add rows.")
        warn(f"{asks} a stratum, but {len(short):,} have fewer, down to {min(short):,}.")

    def pose(self, data: Dataset, order: RowOrder, runner: PilotRunner) -> SplitProblem:
        """The question for the planner, with the rows that it must leave in training already marked."""
        n_units, share = order.n_units, self.lower_tail_share
        certainty = shared_among(self.aim.certainty, 1 if data.strata is None else len(data.strata.names))
        own_levels = list((self.aim.stratum_levels or {}).values())
        wanted = as_levels(sorted(set(own_levels))) if own_levels else self.levels
        needs = {level: least_calibration_size(level, share, certainty) for level in wanted}
        room = n_units if self.frozen else max(n_units - LEAST_TRAINING, 0)
        levels = tuple(level for level in wanted if needs[level] <= room)
        # With no level in reach the bounds are infinite anyway, so most rows may as well train.
        needed = needs[(min if own_levels else max)(levels)] if levels else n_units // 5
        least = min(max(needed, self.wished_size), room)
        problem = SplitProblem(n_units, levels or wanted, share, least, runner, certainty=certainty)
        most = max(least, min(int(_MOST_CALIBRATION_FOR_A_STRATUM * n_units), n_units - self.units_read))
        if data.strata is not None and levels:
            each_needs = np.array([needs[as_fraction(level)] for level in own_levels] or needed)
            problem.stratum_levels = np.array(own_levels) if own_levels else None
            problem.strata, problem.least_calibration = _serve_strata(
                data.strata.codes[order.leaders()], len(data.strata.names), each_needs, least, most
            )
        if data.subgroups is not None and levels:
            size, problem.efficiency = _serve_subgroups(data.subgroups, needed, n_units, most)
            problem.least_calibration = max(problem.least_calibration, size)
        if self.frozen:
            problem.least_calibration = max(problem.least_calibration, n_units - MOST_HELD_OUT_ROWS)
        if (fixed := self.fixed_planner) is not None:
            problem.units_read = min(n_units - fixed.choose(problem).n_calibration, problem.first_block)
        elif isinstance(self.planner, PowerPlanner):
            problem.units_read = self.planner.block(problem)
        elif isinstance(self.planner, LengthPlanner | SubsamplePlanner | ChronologicalPlanner):
            problem.units_read = problem.first_block
        problem.units_read = max(problem.units_read, self.units_read)
        return problem

    @property
    def fixed_planner(self) -> FixedPlanner | None:
        """The planner, if the user has set the share."""
        if isinstance(self.planner, ChronologicalPlanner) and self.planner.train_share is not None:
            return FixedPlanner(self.planner.train_share)
        return self.planner if isinstance(self.planner, FixedPlanner) else None


def _serve_strata(
    strata: IntArray, n_strata: int, needed: IntArray, wished: int, most: int
) -> tuple[IntArray, int]:
    """Mark as -1 the strata that stay too small, and find the size that gives each other one its rows.

    Reading every row's stratum is allowed: coverage per stratum holds given all the labels.
    """
    backwards = strata[::-1][:most]
    counts = np.bincount(backwards, minlength=n_strata)
    served = counts >= needed
    if not served.any():
        return np.full(len(strata), -1), wished
    by_stratum = order_by_code(backwards, len(counts))
    last_wanted = (np.cumsum(counts) - counts + np.minimum(counts, np.maximum(needed, wished)) - 1)[served]
    return np.where(served[strata], strata, -1), max(wished, int(by_stratum[last_wanted].max()) + 1)


def _serve_subgroups(subgroups: Subgroups, needed: int, n_units: int, most: int) -> tuple[int, float]:
    """The size that is nearly sure to give each subgroup its rows, and what a calibration row is then worth.

    Only the subgroups' shares of the table are read. A value that would cost too many rows is left to be
    pooled.
    """
    shares, poolable = subgroups.members().mean(axis=0), subgroups.can_be_pooled
    rarer_side = np.where(poolable, shares, np.minimum(shares, 1 - shares))
    # A value that falls short is pooled, but a subgroup of true and false would have infinite bounds.
    expected = needed + np.where(poolable, 1, 3) * needed**0.5
    sizes = expected / np.maximum(rarer_side, 1e-12)
    within_reach = np.where(
        poolable, sizes <= _MOST_CALIBRATION_FOR_A_VALUE * n_units, rarer_side * most >= needed
    )
    n_thresholds = 1 + int(within_reach.sum()) - sum(each is not None for each in subgroups.values)
    return min(int(sizes[within_reach].max(initial=0)), most), 1 / max(n_thresholds, 1)
