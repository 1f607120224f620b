"""Wider answers for rows that are visibly unlike every calibration row.

Widening can only raise coverage, so the guarantee stands, and familiar rows pay nothing. For the widened
rows it is a measured allowance and no theorem.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._errors import Setting, quoted
from ..columns._census import Census
from ..columns._description import InputColumns
from ..columns._familiar import FamiliarValues, Trait, in_words
from ..core._arrays import BoolArray, FloatArray
from ..core._rows import Rows, count_rows, take_rows
from ..core._state import saved_as

_LEAST_OF_A_CLASS = 9
_ROWS_COUNTED = 5_000
_TRAITS_SHOWN = 4


class Floor(NamedTuple):
    """For these rows and classes, the threshold is at least the quantile of these sorted scores."""

    rows: BoolArray
    classes: BoolArray
    scores: FloatArray


@saved_as("Allowances", "familiar stretches typical_scale scores labels entity")
@dataclass(frozen=True, eq=False)
class Allowances:
    """Which rows are unfamiliar, and what each kind of them needed in rehearsal.

    Attributes:
        familiar: Tells the traits of new rows.
        stretches: For intervals: how many times wider a row with each trait gets, if its scale is typical.
        typical_scale: The mean scale of the shape. The same amount is added to every row's, as variances add,
            since a shape's narrow rows are the ones that it is most wrong about.
        scores: For sets: the sorted scores of rows with each trait, whose quantile is their least threshold.
        labels: With coverage per class, the class of each of those scores.
        entity: The position of the column that was rehearsed as a customer, if any.
    """

    familiar: FamiliarValues
    stretches: dict[Trait, float] = field(default_factory=dict)
    typical_scale: float = 1.0
    scores: dict[Trait, FloatArray] = field(default_factory=dict, repr=False)
    labels: dict[Trait, NDArray[Any]] = field(default_factory=dict, repr=False)
    entity: int | None = None

    @cached_property
    def widened(self) -> list[Trait]:
        """The traits that answers are widened for."""
        return [*self.stretches, *self.scores]

    def added_variance(self, columns: InputColumns, X: Rows) -> FloatArray | None:
        """What each row adds to the squares of its scales; None if no row adds any."""
        found = self.familiar.rows_with(columns, X, self.stretches) if self.stretches else {}
        if not found:
            return None
        added = sum(rows * (self.stretches[trait] ** 2 - 1) for trait, rows in found.items())
        return np.asarray(added * self.typical_scale**2)

    def floors(self, columns: InputColumns, X: Rows, classes: NDArray[Any]) -> Iterator[Floor]:
        """Those of the traits that sets are widened for and some rows have."""
        found = self.familiar.rows_with(columns, X, self.scores) if self.scores else {}
        for trait, rows in found.items():
            scores, pooled = self.scores[trait], np.ones(len(classes), dtype=bool)
            for column, label in enumerate(classes if trait in self.labels else ()):
                if len(own := scores[self.labels[trait] == label]) >= _LEAST_OF_A_CLASS:
                    pooled[column] = False
                    yield Floor(rows, np.arange(len(classes)) == column, own)
            yield Floor(rows, pooled, scores)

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
        some = take_rows(X, np.arange(0, count_rows(X), -(-count_rows(X) // _ROWS_COUNTED)))
        return replace(
            self,
            familiar=replace(self.familiar, census=Census.of(columns, columns.codes(some))),
            stretches={trait: value for trait, value in self.stretches.items() if trait not in usual},
            scores={trait: value for trait, value in self.scores.items() if trait not in usual},
            labels={trait: value for trait, value in self.labels.items() if trait not in usual},
        )

    def sentences(self, columns: InputColumns) -> list[str]:
        """What was found, and the way to a guarantee."""
        lines = [self._what_is_widened(columns)] if self.widened else []
        if self.entity is not None and ("new", self.entity) in self.widened:
            name = quoted(columns.name_of(self.entity))
            lines.append(
                f"If {name} names a customer or the like, pass that column as {Setting('groups')} for a "
                "guarantee on new ones."
            )
        if self.familiar.date is not None:
            lines.append(
                f"Rows whose {quoted(columns.name_of(self.familiar.date))} is later than these have no "
                "guarantee. Recalibrate as their labels arrive"
                + (
                    f", or put the rows in time order and use {Setting('OnlineConformalRegressor')}."
                    if self.stretches
                    else "."
                )
            )
        return lines

    def _what_is_widened(self, columns: InputColumns) -> str:
        def precedence(trait: Trait) -> tuple[bool, bool, float]:
            refitted = trait in (("new", self.entity), ("later", self.familiar.date))
            return not refitted, trait[0] == "new", -self.stretches.get(trait, 0)

        cases = [
            in_words(columns, trait) + (f" ({self.stretches[trait]:,.1f} times)" if self.stretches else "")
            for trait in sorted(self.widened, key=precedence)[:_TRAITS_SHOWN]
        ]
        if more := len(self.widened) - len(cases):
            cases.append(f"and in {more:,} more {'case' if more == 1 else 'cases'}")
        return (
            f"A row gets a {'larger set' if self.scores else 'wider interval'} where {'; '.join(cases)}. "
            "That is what such rows needed in a rehearsal: a measured allowance, and no guarantee."
        )
