"""Wider answers for rows that are visibly unlike every calibration row.

Widening can only raise coverage, so the guarantee stands, and familiar rows pay nothing. For the widened
rows it is a measured allowance and no theorem.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._errors import Setting, quoted
from ..columns._description import InputColumns
from ..columns._familiar import FamiliarValues, Trait, in_words
from ..core._arrays import BoolArray, FloatArray
from ..core._ranks import least_calibration_size
from ..core._rows import Rows, count_rows
from ..core._smoothing import smooth_quantile
from ..core._state import saved_as

_LEAST_STRETCH = 1.05
_LEAST_SHORTFALL = 0.01
_STANDARD_ERRORS = 1.5
_TRAITS_SHOWN = 4


class Rehearsed(NamedTuple):
    """The scores of familiar rows and of rows with a trait, under one model that saw neither.

    If they are `paired`, they are the same rows before and after a column was altered.
    """

    trait: Trait
    familiar: FloatArray
    unfamiliar: FloatArray
    paired: bool

    def is_worse(self, level: float) -> bool:
        """Whether the rows with the trait are covered less often, by more than chance."""
        if min(len(self.familiar), len(self.unfamiliar)) < least_calibration_size(min(level, 0.9)):
            return False
        usual = smooth_quantile(np.sort(self.familiar), level)
        shortfall = np.mean(self.unfamiliar > usual) - np.mean(self.familiar > usual)
        if self.paired:
            return bool(shortfall > _LEAST_SHORTFALL)
        inverse_size = 1 / len(self.familiar) + 1 / len(self.unfamiliar)
        # Comparing all the scores sees a general rise sooner than counting the few misses does.
        lead = np.searchsorted(np.sort(self.familiar), self.unfamiliar).mean() / len(self.familiar) - 0.5
        evidence = max(shortfall / (level * (1 - level)) ** 0.5, lead * 12**0.5) / inverse_size**0.5
        return bool(shortfall > _LEAST_SHORTFALL and evidence > _STANDARD_ERRORS)

    def stretch(self, level: float) -> float:
        """How many times wider those rows' intervals must be to reach the level."""
        usual, needed = (
            smooth_quantile(np.sort(scores), level) for scores in (self.familiar, self.unfamiliar)
        )
        return needed / usual if usual > 0 else 1.0


@saved_as("Allowances", "familiar stretches scores entity")
@dataclass(frozen=True, eq=False)
class Allowances:
    """Which rows are unfamiliar, and what each kind of them needed in rehearsal.

    Attributes:
        familiar: Tells the traits of new rows.
        stretches: For intervals: how many times wider a row with each trait gets.
        scores: For sets: the sorted scores of rows with each trait, whose quantile is their least threshold.
        entity: The position of the column that was rehearsed as a customer, if any.
    """

    familiar: FamiliarValues
    stretches: dict[Trait, float] = field(default_factory=dict)
    scores: dict[Trait, FloatArray] = field(default_factory=dict, repr=False)
    entity: int | None = None

    @classmethod
    def of(
        cls,
        familiar: FamiliarValues,
        rehearsals: Iterable[Rehearsed],
        level: float,
        entity: int | None,
        *,
        sets: bool,
    ) -> Self:
        """What these rehearsals call for. Of two for one trait, the worse counts."""
        worse = sorted(
            (each for each in rehearsals if each.is_worse(level)), key=lambda each: each.stretch(level)
        )
        if sets:
            return cls(
                familiar, scores={each.trait: np.sort(each.unfamiliar) for each in worse}, entity=entity
            )
        stretches = {each.trait: each.stretch(level) for each in worse}
        return cls(
            familiar,
            {trait: stretch for trait, stretch in stretches.items() if stretch >= _LEAST_STRETCH},
            entity=entity,
        )

    @cached_property
    def widened(self) -> list[Trait]:
        """The traits that answers are widened for."""
        return [*self.stretches, *self.scores]

    def stretch(self, columns: InputColumns, X: Rows) -> FloatArray | None:
        """How many times wider each row gets; None if none does. Several traits add as variances do."""
        found = self.familiar.rows_with(columns, X, self.stretches) if self.stretches else {}
        if not found:
            return None
        return np.sqrt(1 + sum(rows * (self.stretches[trait] ** 2 - 1) for trait, rows in found.items()))

    def rehearsed_scores(self, columns: InputColumns, X: Rows) -> list[tuple[BoolArray, FloatArray]]:
        """For each trait that sets are widened for and some rows have: those rows, and its sorted scores."""
        found = self.familiar.rows_with(columns, X, self.scores) if self.scores else {}
        return [(rows, self.scores[trait]) for trait, rows in found.items()]

    def reasons(self, columns: InputColumns, X: Rows) -> NDArray[Any]:
        """For each row, what is unfamiliar about it; an empty string if nothing is."""
        traits = dict.fromkeys([*self.widened, *self.familiar.traits()])
        found = self.familiar.rows_with(columns, X, traits) | self.familiar.rows_far_outside(columns, X)
        reasons = np.full(count_rows(X), "", dtype=object)
        for trait, rows in found.items():
            reason = in_words(columns, trait) + " (widened)" * (trait in self.widened)
            reasons[rows] += np.where(reasons[rows] == "", "", "; ").astype(object) + reason
        return reasons

    def after_recalibration(self, columns: InputColumns, X: Rows) -> "Allowances":
        """Without the traits that most new calibration rows have, which the thresholds now allow for."""
        found = self.familiar.rows_with(columns, X, self.widened)
        usual = {trait for trait, rows in found.items() if rows.mean() >= 0.5}
        return replace(
            self,
            stretches={trait: value for trait, value in self.stretches.items() if trait not in usual},
            scores={trait: value for trait, value in self.scores.items() if trait not in usual},
        )

    def sentences(self, columns: InputColumns) -> list[str]:
        """What was found, and the way to a guarantee."""
        if not self.widened:
            return []
        worst = sorted(self.widened, key=lambda trait: (trait[0] == "blank", -self.stretches.get(trait, 0)))
        cases = [
            in_words(columns, trait)
            + (f" ({self.stretches[trait]:.1f} times)" if trait in self.stretches else "")
            for trait in worst[:_TRAITS_SHOWN]
        ]
        more = f"; and in {len(worst) - len(cases):,} more cases" if len(worst) > len(cases) else ""
        lines = [
            f"A row gets a {'larger set' if self.scores else 'wider interval'} where "
            f"{'; '.join(cases)}{more}. That is what such rows needed in a rehearsal: a measured allowance, "
            "and no guarantee."
        ]
        if self.entity is not None and ("new", self.entity) in self.widened:
            name = quoted(columns.name_of(self.entity))
            lines.append(f"For a guarantee on new values of {name}, pass that column as {Setting('groups')}.")
        if any(kind == "later" for kind, _ in self.widened):
            lines.append(
                "For a long-run guarantee on later dates, put the rows in time order and use "
                f"{Setting('OnlineConformalRegressor')}."
                if self.stretches
                else "Rows in time order have no guarantee: recalibrate as labels arrive."
            )
        return lines


def stretched(bounds: FloatArray, centre: FloatArray, stretch: FloatArray) -> FloatArray:
    """Bounds of shape (2, levels, rows), moved away from each row's centre. They never move inward."""
    with np.errstate(invalid="ignore"):
        moved = np.where(stretch > 1, centre + stretch * (bounds - centre), bounds)
    return np.array([np.minimum(moved[0], bounds[0]), np.maximum(moved[1], bounds[1])])
