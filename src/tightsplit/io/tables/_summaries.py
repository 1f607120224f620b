"""Rows that are about a table and no part of it: units under the header, and totals."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..._errors import Setting, quoted
from ._cells import is_missing, is_value
from ._names import fold
from ._numbers import is_currency
from ._options import ReadOptions, TableError

_TOTAL = re.compile(r"((grand|sub)[ -]?)?(totals?|sum|summe|gesamt)\s*(\(.*\))?:?", re.IGNORECASE)
_SUMMARY = re.compile(
    rf"{_TOTAL.pattern}|(sub)?total .*|.* (sub)?total|(average|avg\.?|mean|median)\s*(\(.*\))?:?",
    re.IGNORECASE,
)
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%‰#]|°.{0,2}|[kcmµμn]?(m|g|l|s|v|a|w|wh|j|n|pa|hz|b|bar|mol)\^?[23²³]?|[gh](wh?|pa|hz|b)"
    r"|t|h|k|d|ha|hp|min|sec|lbs?|oz|in|mi|(sq\.? ?)?(ft|m)[2²]?|mp[gh]|rpm|psi|pp[mb]|deg ?[cf]?|pcs|count"
    r"|(hour|day|week|month|year|yr|unit|euro|dollar)s?|percent|date|[dmy]+([-./][dmy]+)+|hh:mm(:ss)?",
    re.IGNORECASE,
)


def is_units_row(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row has units above columns of values, and nothing that the rows below it have.

    Examples:
        >>> [is_units_row(row, [["a", "1.5"]]) for row in (["", "kg/m³"], ["a", "kg"], ["b", "unknown"])]
        [True, False, False]
    """
    n_units = 0
    for position, cell in enumerate(row):
        if is_missing(cell):
            continue
        column = [other[position] for other in below if position < len(other) and other[position]]
        if is_value(cell) or cell in column:
            return False
        if 2 * sum(map(is_value, column[:20])) > len(column[:20]):
            if not _UNIT.fullmatch(cell) and not all(map(_is_unit, cell.split("/"))):
                return False
            n_units += 1
    return n_units > 0


def _is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text) or is_currency(text))


def refuse_last_total(file: str, cells: pd.DataFrame, options: ReadOptions) -> None:
    """A last row of sums would pass for one huge case."""
    name, label = next(((name, cell) for name, cell in cells.iloc[-1].items() if cell.strip()), ("", ""))
    if _TOTAL.fullmatch(label.strip()) and (cells[name] == label).sum() == 1:
        _refuse(file, [cells.index[-1]], str(name), label, options)


def refuse_summaries(file: str, cells: pd.DataFrame, options: ReadOptions) -> None:
    """Subtotals and averages stand anywhere. Unlike a category of that name, they always leave gaps."""
    grid = cells.to_numpy()
    blank = grid == ""
    gappy = np.flatnonzero(blank[:, blank.mean(axis=0) < 0.25].any(axis=1))
    firsts = blank[gappy].argmin(axis=1)
    for position in np.unique(firsts):
        rows = gappy[firsts == position]
        labels = pd.Series(grid[rows, position], cells.index[rows])
        found = labels[labels.isin([label for label in labels.unique() if _SUMMARY.fullmatch(label.strip())])]
        if len(found):
            in_full_rows = set(np.delete(grid[:, position], rows))
            if len(found := found[~found.isin(in_full_rows)]):
                _refuse(file, list(found.index), cells.columns[position], found.iloc[0], options)


def _refuse(file: str, rows: list[int], name: str, label: str, options: ReadOptions) -> None:
    if fold(name) not in [fold(part) for text in options.categorical for part in (text, *text.split(","))]:
        raise TableError(
            f"{quoted(label)} looks like a row of totals.",
            *("Leave it out with ", Setting("skip_rows", list(map(int, rows[:50])))),
            *(", or pass ", Setting("categorical", [name]), " if it is a case like the others."),
            source=file,
            row=rows[0],
            column=name,
        )
