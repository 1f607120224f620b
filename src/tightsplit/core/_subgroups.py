"""Subgroups that may overlap, as features for `ConditionalQuantile`.

A column of true and false is one subgroup. A column of labels is a subgroup for each of its values, but for
those that are too rare for a finite bound, which are pooled. The new row counts too in deciding that, so the
choice treats all n + 1 rows alike and the guarantee stays exact.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._errors import InputError, Setting, listed, quoted
from ._arrays import BoolArray, FloatArray, IntArray, require_length, require_rows
from ._conditional import ConditionalQuantile
from ._labels import encode_labels
from ._ranks import least_calibration_size
from ._state import saved_as

MOST_SUBGROUPS = 500
_BLANK = "(missing)"


@saved_as("SubgroupSizes", "own pooled")
class SubgroupSizes(NamedTuple):
    """Calibration rows by the subgroup's name: of those with their `own` promise, and of the `pooled`."""

    own: dict[str, int]
    pooled: dict[str, int]


@saved_as("Subgroups", "codes names values")
@dataclass(frozen=True, eq=False)
class Subgroups:
    """Which subgroups each row is in.

    Attributes:
        codes: Shape (rows, columns): the place of each label among its column's values, or -1.
        names: The columns' names, or their positions.
        values: The labels of each column; None for a column of true and false.
    """

    codes: IntArray
    names: list[Any]
    values: list[list[Any] | None]

    @classmethod
    def of(cls, given: Any, n_rows: int) -> Self:
        """From a table, or one column, of labels or of true and false."""
        if isinstance(given, cls):
            return given
        columns = _columns_of(given, n_rows)
        values = [None if _is_mask(column) else _labels_in(column, name) for name, column in columns.items()]
        subgroups = cls(np.empty((0, len(columns)), dtype=np.int64), list(columns), values)
        if len(subgroups.labels) > MOST_SUBGROUPS:
            raise InputError(
                f"{Setting('subgroups')} makes {len(subgroups.labels):,} subgroups, and at most "
                f"{MOST_SUBGROUPS} can be kept.",
                "Put numbers into a few bands, and leave out identifiers.",
            )
        return subgroups.of_others(given, n_rows)

    def of_others(self, given: Any, n_rows: int | None = None) -> Self:
        """The same subgroups, for other rows. Columns go by name if both have names."""
        if isinstance(given, type(self)):
            return given
        columns, positions = _columns_of(given, n_rows), list(range(len(self.names)))
        by_name = set(self.names) <= set(columns)
        if not by_name and (len(columns) != len(positions) or positions not in (self.names, list(columns))):
            raise InputError(
                f"{Setting('subgroups')} had the columns {listed(self.names)}, and now has "
                f"{listed(list(columns))}."
            )
        ordered = [columns[name] for name in self.names] if by_name else columns.values()
        codes = [_codes_in(*each) for each in zip(ordered, self.names, self.values, strict=True)]
        return replace(self, codes=np.column_stack(codes))

    def take(self, rows: Any) -> Self:
        """Those of some rows."""
        return replace(self, codes=self.codes[rows])

    @cached_property
    def labels(self) -> list[str]:
        """What each subgroup is called."""
        labels = []
        for name, values in zip(self.names, self.values, strict=True):
            called = f"column {name}" if isinstance(name, int) else str(name)
            labels += [called] if values is None else [f"{called} = {value}" for value in values]
        return labels

    def members(self) -> BoolArray:
        """Shape (rows, subgroups)."""
        return np.asarray(self.codes[:, self._places[:, 0]] == self._places[:, 1])

    @cached_property
    def can_be_pooled(self) -> BoolArray:
        """Which subgroups are values of a column of labels."""
        return np.array([self.values[column] is not None for column in self._places[:, 0]], dtype=bool)

    def kept(self, counts: IntArray, n_rows: int, least: int) -> BoolArray:
        """Which subgroups stand by themselves, if they hold so many of all the rows.

        Rare values that are still too few together are pooled with the commonest.
        """
        kept = ~self.can_be_pooled | (counts >= least)
        for column, values in enumerate(self.values):
            own = np.flatnonzero(self._places[:, 0] == column)
            if values is not None and 0 < n_rows - counts[own[kept[own]]].sum() < least:
                kept[own[counts[own].argmax()]] = False
        return kept

    def sizes(self, needed: int) -> SubgroupSizes:
        """How these calibration rows serve each subgroup, if a finite bound takes so many."""
        counts = self.members().sum(axis=0)
        sizes = SubgroupSizes({}, {})
        for place, (label, count) in enumerate(zip(self.labels, counts.tolist(), strict=True)):
            with_new_row = counts + (np.arange(len(counts)) == place)
            is_kept = self.kept(with_new_row, len(self.codes) + 1, needed + 1)[place]
            (sizes.own if is_kept else sizes.pooled)[label] = count
        return sizes

    @cached_property
    def _places(self) -> IntArray:
        """The column and the code of each subgroup."""
        places = [
            (column, code)
            for column, values in enumerate(self.values)
            for code in ([1] if values is None else range(len(values)))
        ]
        return np.array(places, dtype=np.int64)


class SubgroupQuantile:
    """The highest covered score at one level, for new rows in any subgroups."""

    def __init__(self, scores: FloatArray, subgroups: Subgroups, level: Fraction) -> None:
        self._scores, self._subgroups, self._level = scores, subgroups, level
        self._members = subgroups.members()
        self._counts, self._needed = self._members.sum(axis=0), least_calibration_size(level)
        self._quantiles: dict[bytes, ConditionalQuantile] = {}
        self._known: dict[bytes, float] = {}

    def thresholds(self, new: Subgroups) -> FloatArray:
        """Shape (rows,). Rows in the same subgroups share one programme, which is remembered."""
        pattern = np.zeros(len(new.codes), dtype=np.int64)
        examples = pattern[:1]
        for codes in new.codes.T if len(pattern) > 1 else ():
            combined = pattern * (MOST_SUBGROUPS + 2) + codes
            _, examples, pattern = np.unique(combined, return_index=True, return_inverse=True)
        return np.array([self._threshold(row) for row in new.take(examples).members()])[pattern]

    def _threshold(self, member: BoolArray) -> float:
        if (key := member.tobytes()) not in self._known:
            kept = self._subgroups.kept(self._counts + member, len(self._scores) + 1, self._needed + 1)
            if (self._counts[kept & member] < self._needed).any():
                return np.inf
            if kept.tobytes() not in self._quantiles:
                features = np.column_stack([np.ones(len(self._scores)), self._members[:, kept]])
                self._quantiles[kept.tobytes()] = ConditionalQuantile(
                    self._scores, features, float(self._level)
                )
            self._known[key] = self._quantiles[kept.tobytes()].threshold(np.append(1.0, member[kept]))
        return self._known[key]


def _columns_of(given: Any, n_rows: int | None) -> dict[Any, Any]:
    if hasattr(given, "columns") or isinstance(given, dict):
        columns = {name: np.asarray(given[name]) for name in getattr(given, "columns", given)}
    else:
        table = np.asarray(given)
        if table.ndim not in (1, 2):
            raise ValueError(f"{Setting('subgroups')} must have shape (rows, columns); got {table.shape}.")
        columns = {getattr(given, "name", None) or 0: table} if table.ndim == 1 else dict(enumerate(table.T))
    if not columns:
        raise ValueError(f"{Setting('subgroups')} has no column.")
    for column in columns.values():
        require_length(column, len(column) if n_rows is None else n_rows, f"rows of {Setting('subgroups')}")
    return {name: _with_blanks_named(column) for name, column in columns.items()}


def _with_blanks_named(column: Any) -> Any:
    if column.dtype.kind not in "fO":
        return column
    from pandas import isna

    blank = isna(column)
    return np.where(blank, _BLANK, column.astype(object)) if blank.any() else column


def _is_mask(column: Any) -> bool:
    if column.dtype == object:
        return all(isinstance(value, bool | np.bool_) for value in column.tolist())
    return column.dtype.kind in "biuf" and bool(np.isin(column, (0, 1)).all())


def _called(name: Any) -> str:
    return f"column {quoted(name)} of {Setting('subgroups')}"


def _labels_in(column: Any, name: Any) -> list[Any]:
    """In an order that does not depend on that of the rows."""
    labels = encode_labels(column, _called(name)).names
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise InputError(f"The {_called(name)} holds measurements.", "Put them into a few bands.")
    return sorted((int(label) if isinstance(label, float) else label for label in labels), key=str)


def _codes_in(column: Any, name: Any, values: list[Any] | None) -> IntArray:
    if values is None and column.dtype == bool:
        return np.asarray(column, dtype=np.int64)
    codes, labels = encode_labels(column, _called(name))
    code_of = {label: code for code, label in enumerate([False, True] if values is None else values)}
    code_of = {
        str(label): code for label, code in code_of.items()
    } | code_of  # a file's 7 may be Python's "7"
    known = np.array([code_of.get(label, code_of.get(str(label), -1)) for label in labels], dtype=np.int64)[
        codes
    ]
    if values is None:
        require_rows(
            known >= 0, f"The {_called(name)} held only true and false when calibrating, but is neither"
        )
    return known
