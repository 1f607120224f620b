"""Which rows are copies of another, and which merely repeat because their columns have few values.

Rows that are equal by chance have many near misses: pairs that agree in the first columns, and differ in a
later one. From those, and from how often any two rows agree in the later columns, follows how many pairs
should agree in all. Copies are pairs far beyond that.
"""

from collections.abc import Sequence
from functools import reduce
from math import isqrt
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core._arrays import BoolArray, IntArray
from ..core._rows import Rows, take_rows
from ._doubts import counts_rows, is_identifier
from ._frames import as_frame, column_labels, is_table, take_columns
from ._hashes import Words, row_hashes
from ._kinds import factorized, kind_of, storage_of

_LEAST_RECORDS = 30
_BEYOND_CHANCE = 3.0
_ALWAYS_BY_CHANCE = 2
_COMMON_RECORD = 10
_ROWS_GLANCED_AT = 2_000
_MOST_ROWS_COMPARED = 50_000
_LEAST_SHARE_MASKED = 0.05
_MOST_CONFLICTS = 0.01


def distinct_records(X: Rows, y: NDArray[Any], others: Sequence[Any] = ()) -> IntArray | None:
    """The positions of the rows that are no copy of an earlier one; None if that is all of them.

    Args:
        X: Anything that a model takes. A column that numbers the rows, or one that only says where a
            copy came from, does not tell them apart.
        y: The targets.
        others: Further arrays with an entry a row, in which copies must agree too.
    """
    glance = _some(len(y), max(_ROWS_GLANCED_AT, 20 * isqrt(len(y))))
    if len(pd.unique(y[glance])) == len(glance):
        return None
    X = _without_row_numbers(X, glance)
    if (masking := _masking_column(X, y, glance)) is not None:
        rest = take_columns(X, [at for at in range(np.shape(X)[1]) if at != masking])
        if (records := _first_of_each(rest, y, others, glance)) is not None:
            return records
    return _first_of_each(X, y, others, glance)


def _first_of_each(X: Rows, y: NDArray[Any], others: Sequence[Any], glance: IntArray) -> IntArray | None:
    if len(pd.unique(_hashes([X, y, *others], glance))) == len(glance):
        return None
    records = pd.factorize(_hashes([X, y, *others], None))[0]
    counts = np.bincount(records)
    # A record that is far commoner than the rest, such as a row of zeros, will recur among new rows too.
    common = counts > _COMMON_RECORD * counts.mean()
    repeats = float((counts * (counts - 1) / 2)[~common].sum())
    if len(counts) < _LEAST_RECORDS or not repeats:
        return None
    rows = np.flatnonzero(~common[records])
    compared = rows[_some(len(rows), _MOST_ROWS_COMPARED)]
    codes = [codes for part in (X, y, *others) for codes in _column_codes(take_rows(part, compared))]
    by_chance = _pairs_by_chance(codes, records[compared]) * (len(rows) / len(compared)) ** 2
    if repeats <= _BEYOND_CHANCE * (by_chance + by_chance**0.5) + _ALWAYS_BY_CHANCE:
        return None
    kept = common[records]
    kept[np.unique(records, return_index=True)[1]] = True
    # A hash reads single precision, in which rows such as two moments a second apart can look alike.
    return _confirmed(kept, records, [X, y, *others])


def _some(n_rows: int, most: int) -> IntArray:
    return (
        np.arange(n_rows) if n_rows <= most else np.random.default_rng(0).choice(n_rows, most, replace=False)
    )


def _without_row_numbers(X: Rows, rows: IntArray) -> Rows:
    if column_labels(X) is None:
        return X
    frame = as_frame(take_rows(X, rows))
    kept = [
        position
        for position, (name, column) in enumerate(frame.items())
        if not is_identifier(name, kind_of(column, storage_of(column)), column) and not counts_rows(column)
    ]
    return X if len(kept) in (0, frame.shape[1]) else cast(Rows, take_columns(X, kept))


def _masking_column(X: Rows, y: NDArray[Any], rows: IntArray) -> int | None:
    """The one column, such as the time of an import, in which many otherwise equal rows differ.

    It must have no bearing on the target: rows that agree in the other inputs agree in that too.
    """
    if column_labels(X) is None or np.shape(X)[1] < 3:
        return None
    frame, target = as_frame(take_rows(X, rows)), row_hashes(y[rows], 0)
    words = [row_hashes(np.asarray(column), seed) for seed, (_, column) in enumerate(frame.items(), 1)]
    inputs = reduce(np.add, words)
    records = [len(pd.unique(inputs - own + target)) for own in words]
    masking = int(np.argmin(records))
    hidden = len(pd.unique(inputs + target)) - records[masking]
    conflicts = records[masking] - len(pd.unique(inputs - words[masking]))
    many = hidden > _LEAST_SHARE_MASKED * len(rows) ** 2 / len(y)
    return masking if many and conflicts <= _MOST_CONFLICTS * hidden else None


def _hashes(parts: list[Any], rows: IntArray | None) -> Words:
    taken = parts if rows is None else [take_rows(part, rows) for part in parts]
    return reduce(np.add, (row_hashes(part, seed) for seed, part in enumerate(taken)))


def _column_codes(part: Any) -> list[IntArray]:
    """Equal values get equal codes, from 0. What is no table counts as one column."""
    if is_table(part):
        return [factorized(column)[0] + 1 for _, column in as_frame(part).items()]
    return [
        pd.factorize(part if isinstance(part, np.ndarray) and part.ndim == 1 else row_hashes(part, 0))[0] + 1
    ]


def _pairs(codes: IntArray) -> float:
    counts = np.bincount(codes)
    return float(counts @ (counts - 1) / 2)


def _pairs_by_chance(columns: list[IntArray], records: IntArray) -> float:
    """The most that any cut of the columns predicts, taking them in order of variety, both ways round."""
    equal = _pairs(records)
    unequal = max(len(records) * (len(records) - 1) / 2 - equal, 1.0)
    agreement = np.array([max(_pairs(codes) - equal, 0) / unequal for codes in columns])
    varying = np.argsort(agreement, kind="stable")[: np.count_nonzero(agreement < 1)]
    most = 0.0
    for order in (varying, varying[::-1]):
        joint, near = np.zeros(len(records), dtype=np.int64), unequal
        for column, rest_agree in zip(order, np.cumprod(agreement[order][::-1])[::-1], strict=True):
            most = max(most, near * rest_agree / max(1 - rest_agree, 0.1))
            joint = pd.factorize(joint * (columns[column].max() + 1) + columns[column])[0]
            if (near := _pairs(joint) - equal) <= 0:
                break
    return most


def _confirmed(kept: BoolArray, records: IntArray, parts: list[Any]) -> IntArray | None:
    copies = np.flatnonzero(~kept)
    pairs = np.append(copies, np.unique(records, return_index=True)[1][records[copies]])
    for codes in (codes for part in parts for codes in _column_codes(take_rows(part, pairs))):
        kept[copies] |= codes[: len(copies)] != codes[len(copies) :]
    return None if kept.all() else np.flatnonzero(kept)


def copies_in_words(n_copies: int) -> list[str]:
    """A sentence for a summary, if there are any."""
    rows = (
        "1 row is a copy of another, and is"
        if n_copies == 1
        else f"{n_copies:,} rows are copies of others, and are"
    )
    return [f"{rows} left out, so that each record counts once."] if n_copies else []
