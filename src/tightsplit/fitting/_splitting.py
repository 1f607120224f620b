"""The one shuffle, and the cut in it."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from .._errors import Setting
from ..core._arrays import IntArray
from ..core._ranks import least_calibration_size
from ..core._rows import Rows
from ..core._weighted import effective_size
from ..learners._shift import LikelihoodRatio
from ..planning._order import RowOrder
from ..planning._plan import SplitPlan
from ..planning._problem import Pilot, SplitChoice, SplitProblem
from ._columns_read import columns_read
from ._dataset import Dataset
from ._pilots import Measure, PilotLog
from ._request import SplitRequest
from ._training import Trainer
from ._trials import Models


@dataclass(frozen=True, eq=False)
class Division:
    """Where the shuffled rows are cut, and what it took to choose that.

    Attributes:
        request: What was asked.
        order: The shuffle.
        choice: The planner's answer.
        pilots: The trial fits behind it.
        pilot_models: The latest of their models.
        stratum_sizes: As in `SplitPlan`.
        shifted: Whether calibration is weighted for covariate shift.
        measure: What was minimised.
        n_copies: The rows that are on neither side, being copies.
    """

    request: SplitRequest
    order: RowOrder
    choice: SplitChoice
    pilots: tuple[Pilot, ...]
    pilot_models: Models
    stratum_sizes: list[tuple[Any, int]] | None
    shifted: bool
    measure: str
    n_copies: int

    @property
    def n_train_units(self) -> int:
        return self.order.n_units - self.choice.n_calibration

    @property
    def train_rows(self) -> IntArray:
        return self.order.rows[: self.order.rows_before(self.n_train_units)]

    def plan(self, lower_tail_share: Any = None) -> SplitPlan:
        """The record for the user. A shape may have chosen another tail share than was planned for."""
        share = self.request.lower_tail_share if lower_tail_share is None else lower_tail_share
        grouped = self.order.units is not None
        return SplitPlan(
            train_indices=self.train_rows,
            calibration_indices=self.order.rows[len(self.train_rows) :],
            confidence_levels=tuple(map(float, self.request.levels)),
            reason=self.choice.reason,
            lower_tail_share=None if share is None else float(share),
            curve=self.choice.curve,
            pilots=() if self.request.frozen else self.pilots,
            stratum_sizes=self.stratum_sizes,
            group_counts=(self.n_train_units, self.choice.n_calibration) if grouped else None,
            weighted=self.shifted,
            chronological=self.request.chronological,
            frozen=self.request.frozen,
            pretrained=self.request.pretrained,
            measure=self.measure,
            n_copies=self.n_copies,
            unseen_share=self.request.unseen_share,
            aim=self.request.aim,
            gain_from_doubling=self.choice.gain_from_doubling,
        )


def shuffle(data: Dataset, seed: int | None) -> RowOrder:
    """The records in the order that this seed gives, or with None in their own."""
    rng = None if seed is None else np.random.default_rng(seed)
    return RowOrder.of(len(data), None if data.groups is None else data.groups.codes, rng).among(data.records)


def divide(
    request: SplitRequest, data: Dataset, trainer: Trainer, measure: Measure, deployment_X: Rows | None = None
) -> Division:
    """Shuffle once, and let the planner cut."""
    if deployment_X is not None and data.likelihood_ratio is not None:
        raise ValueError(
            f"Give {Setting('likelihood_ratio')}, or {Setting('deployment_X')} to estimate it from, but not "
            "both."
        )
    shifted = deployment_X is not None or data.likelihood_ratio is not None
    request.refuse_without_guarantee(data, shifted)
    learns = not request.frozen or request.shape_learns or deployment_X is not None
    order = shuffle(data, trainer.seed if learns and not request.chronological else None)
    log = PilotLog(trainer, data, order, measure)
    if learns:
        problem = replace(request.pose(data, order, log), headroom=lambda: log.latest.headroom())
        if shifted and problem.pilot_block and request.fixed_planner is None:
            problem = _allowing_for_shift(
                problem, data.take(order.rows[: problem.pilot_block]), trainer, deployment_X
            )
        answer = _choose(request, problem)
        choice = replace(answer, reason=f"{answer.reason} {log.latest.remark}".strip())
    else:
        choice = SplitChoice(order.n_units, "Nothing is learned from the rows, so every one calibrates.")
    sizes = _stratum_sizes(data, order, order.n_units - choice.n_calibration)
    request.require_size(choice.n_calibration, sizes)
    return Division(
        _knowing_subgroups(request, data, order.rows[order.n_units - choice.n_calibration :]),
        order,
        choice,
        tuple(log.pilots.values()),
        log.models,
        sizes,
        shifted,
        measure.name,
        data.n_copies,
    )


def sure_training_rows(request: SplitRequest, data: Dataset, seed: int) -> IntArray:
    """The leading rows of the shuffle that train whatever the pilots find. No feature is read."""
    order = shuffle(data, None if request.chronological else seed)
    problem = request.pose(data, order, lambda _: [])
    return order.rows[: order.rows_before(problem.units_read)]


def plan_of_new_rows(plan: SplitPlan, request: SplitRequest, rows: Dataset) -> SplitPlan:
    """The plan in which these rows take the place of the calibration rows of an earlier one."""
    request.refuse_without_guarantee(rows, rows.likelihood_ratio is not None)
    order = shuffle(rows, None)
    sizes = _stratum_sizes(rows, order, 0)
    request.require_size(order.n_units, sizes)
    return SplitPlan(
        train_indices=plan.train_indices,
        calibration_indices=np.sort(order.rows),
        confidence_levels=tuple(map(float, request.levels)),
        reason="The model is as it was fitted, and the earlier calibration rows no longer count.",
        lower_tail_share=plan.lower_tail_share,
        stratum_sizes=sizes,
        group_counts=None if rows.groups is None else (plan.unit_counts[0], order.n_units),
        weighted=rows.likelihood_ratio is not None,
        chronological=plan.chronological,
        frozen=plan.frozen,
        pretrained=plan.pretrained,
        measure=plan.measure,
        recalibrated=True,
        n_copies=rows.n_copies,
        unseen_share=request.unseen_share,
        aim=_knowing_subgroups(request, rows, order.rows).aim,
    )


def _allowing_for_shift(
    problem: SplitProblem, leading: Dataset, trainer: Trainer, deployment_X: Rows | None
) -> SplitProblem:
    """The same problem, knowing from the leading rows how uneven the weights are."""
    problem = replace(problem, units_read=len(leading))
    ratios = leading.likelihood_ratio
    if ratios is None:
        assert deployment_X is not None
        try:
            columns = columns_read(trainer.fit(leading.take(np.arange(min(len(leading), 1000)))), leading.X)
            ratios = LikelihoodRatio.learn(leading.X, deployment_X, trainer.seed, columns)(leading.X)
        except Exception:  # like any pilot; the full fit reports real faults
            ratios = np.ones(len(leading))
    needed = least_calibration_size(problem.levels, problem.lower_tail_share)
    if not ratios.any() or needed > problem.n_units:
        return problem
    # A new row is bounded only if the calibration rows outweigh it by the usual factor; allow double.
    for_heaviest = min(ceil(2 * needed * ratios.max() / ratios.mean()), problem.most_calibration)
    least = max(problem.least_calibration, for_heaviest)
    return replace(problem, efficiency=effective_size(ratios) / len(ratios), least_calibration=least)


def _knowing_subgroups(request: SplitRequest, data: Dataset, calibrating: IntArray) -> SplitRequest:
    if data.subgroups is None:
        return request
    needed = least_calibration_size(request.levels, request.lower_tail_share)
    return replace(
        request, aim=replace(request.aim, subgroups=data.subgroups.take(calibrating).sizes(needed))
    )


def _choose(request: SplitRequest, problem: SplitProblem) -> SplitChoice:
    choice = request.planner.choose(problem)
    # The one rule: whatever a pilot has read stays in training.
    most = problem.n_units - problem.units_read
    if not 0 <= choice.n_calibration <= most:
        raise ValueError(
            f"The planner chose {choice.n_calibration:,} calibration rows, but at most {most:,} are unread."
        )
    return choice


def _stratum_sizes(data: Dataset, order: RowOrder, n_train_units: int) -> list[tuple[Any, int]] | None:
    if data.strata is None:
        return None
    whole_table = n_train_units == 0 and data.groups is None and data.records is None
    codes = data.strata.codes if whole_table else data.strata.codes[order.leaders()[n_train_units:]]
    return list(
        zip(data.strata.names, np.bincount(codes, minlength=len(data.strata.names)).tolist(), strict=True)
    )
