"""What ordinary rows look like, and in which ways a new row can be visibly unlike them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from .._errors import quoted
from ..core._arrays import BoolArray, FloatArray
from ..core._rows import Rows
from ..core._state import saved_as
from ._census import Census
from ._description import InputColumns

Trait = tuple[Literal["blank", "new", "later", "far"], int]
"""A way of being unfamiliar, and the position of the column: a blank where there was none, a value that
training did not see, a date after the last one, or a number far outside the range."""

_NEGLIGIBLE_SHARE = 0.001
_LEAST_MARGIN = 0.25
_SHARE_CALLED_FAR = 0.005
_LEAST_ROWS = 10


@saved_as("FamiliarValues", "low high complete closed codes date last census")
@dataclass(frozen=True, eq=False)
class FamiliarValues:
    """The extent of some rows, by the positions of their columns.

    Attributes:
        low: For each column that is read, the number below which a value is far outside.
        high: Likewise above.
        complete: The columns that had no blanks, or next to none.
        closed: The categories in which ordinary rows next to never bring a new value.
        codes: For a column of numbers that stand for customers or the like, its `values_to_keep`.
        date: The column that says how late a row is, if any.
        last: Its last value; of a date, in days.
        census: For a monitor.
    """

    low: FloatArray = field(repr=False)
    high: FloatArray = field(repr=False)
    complete: list[int]
    closed: list[int]
    codes: dict[int, list[Any]] = field(default_factory=dict, repr=False)
    date: int | None = None
    last: float = np.inf
    census: Census | None = field(default=None, repr=False)

    @classmethod
    def of(cls, columns: InputColumns, X: Rows, codes: FloatArray) -> Self:
        """Of these rows, which have these codes."""
        used, kinds = np.array(columns.used, dtype=np.int64), [columns.kinds[at] for at in columns.used]
        codes, gaps = codes[:, : len(used)], columns.cells(X).gaps()
        low, high = _fences(codes, np.array([kind in ("number", "date") for kind in kinds], dtype=bool))
        novel = (np.isnan(codes) & ~gaps).mean(axis=0)
        closed = [
            at
            for at, kind, share in zip(columns.used, kinds, novel, strict=True)
            if kind == "category" and share <= _NEGLIGIBLE_SHARE
        ]
        return cls(
            low,
            high,
            used[gaps.mean(axis=0) <= _NEGLIGIBLE_SHARE].tolist(),
            closed,
            census=Census.of(columns, codes),
        )

    def traits(self) -> list[Trait]:
        """Those that are worth naming even if nothing is widened for them."""
        later: list[Trait] = [] if self.date is None else [("later", self.date)]
        return [*(("blank", at) for at in self.complete), *(("new", at) for at in self.closed), *later]

    def rows_with(self, columns: InputColumns, X: Rows, traits: Iterable[Trait]) -> dict[Trait, BoolArray]:
        """The rows that have each of these traits, where any does."""
        cells, found = columns.cells(X), {}
        gaps = cells.gaps()
        has_gaps = np.asarray(gaps.any(axis=0))
        for trait in traits:
            kind, position = trait
            place = columns.used.index(position)
            if kind == "blank":
                if has_gaps[place]:
                    found[trait] = gaps[:, place]
                continue
            if kind == "later":
                rows = cells.numbers(place, columns.kinds[position]) > self.last
            elif position in self.codes:
                rows = np.isnan(cells.codes(place, self._code_sets[position])) & ~gaps[:, place]
            else:
                rows = np.isnan(columns.column_codes(cells, place)) & ~gaps[:, place]
            if rows.any():
                found[trait] = rows
        return found

    def rows_far_outside(self, columns: InputColumns, X: Rows) -> dict[Trait, BoolArray]:
        """The same for numbers and dates that are far outside the range."""
        codes = columns.codes(X)[:, : len(self.low)]
        far = (codes < self.low) | (codes > self.high)
        return {("far", columns.used[place]): far[:, place] for place in np.flatnonzero(far.any(axis=0))}

    @cached_property
    def _code_sets(self) -> dict[int, dict[str, int]]:
        return {position: dict.fromkeys(map(str, values), 0) for position, values in self.codes.items()}


def _fences(codes: FloatArray, is_number: BoolArray) -> tuple[FloatArray, FloatArray]:
    """The ends of what is ordinary. Positive numbers can be far too small, as in a larger unit, by ratio."""
    ordered, counts = np.sort(codes, axis=0), np.count_nonzero(~np.isnan(codes), axis=0)
    usable = is_number & (counts >= _LEAST_ROWS)
    if not usable.any():
        return np.full(len(usable), -np.inf), np.full(len(usable), np.inf)
    ranks = np.maximum(np.outer([0, 0, 0, 1], counts // 4), np.arange(4)[:, None])
    places = np.arange(len(usable))
    lowest, highest = ordered[ranks, places], ordered[np.maximum(counts - 1 - ranks, 0), places]
    flat = lowest[1] == highest[1]
    if np.count_nonzero(usable & flat & (lowest[0] < highest[0])) > 1:
        usable &= ~flat  # ordinary rows keep breaking such constants, as with indicators of rare categories
    with np.errstate(all="ignore"):
        low, high = _beyond_the_tails(lowest, highest, usable, len(codes))
        if (positive := usable & (lowest[0] > 0) & (lowest[0] < highest[0])).any():
            by_ratio = np.exp(_beyond_the_tails(np.log(lowest), np.log(highest), positive, len(codes))[0])
            low = np.where(positive, np.maximum(low, by_ratio), low)
    return low, high


def _beyond_the_tails(
    lowest: FloatArray, highest: FloatArray, usable: BoolArray, n_rows: int
) -> tuple[FloatArray, FloatArray]:
    """Ends beyond which few rows lie, from the three outermost values and the quartile on each side.

    They stand some tail lengths beyond the second most extreme values, so one slip in training does not move
    them. It is the least number by which few of these rows would have been outside the ends of the others.
    """
    first, second, third, quartile = np.stack([-lowest, highest], axis=1)
    span = np.where(second.sum(axis=0) > 0, second.sum(axis=0), first.sum(axis=0))
    tail, inner = (np.where(end > quartile, end - quartile, span) for end in (second, third))
    beyond = np.nan_to_num((first - third) / inner)[:, usable]
    allowed = max(int(_SHARE_CALLED_FAR * n_rows), 1)
    tails = np.sort(beyond, axis=None)[::-1][allowed : allowed + 1].sum()
    low, high = np.where(usable, second + np.maximum(tails * tail, _LEAST_MARGIN * span), np.inf)
    return -low, high


def in_words(columns: InputColumns, trait: Trait) -> str:
    """What is unfamiliar about a row with this trait."""
    kind, position = trait
    name = quoted(columns.name_of(position)) if columns.names else f"column {position}"
    return (
        name
        + {
            "blank": " is blank, unlike in training",
            "new": " has a value that is new to the model",
            "later": " is later than in any training row",
            "far": " is far outside the training rows",
        }[kind]
    )
