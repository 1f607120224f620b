"""Identifiers, and other columns that deserve a second look."""

import re
from typing import Any

import numpy as np
import pandas as pd

from .._errors import Setting, listed
from ..core._arrays import FloatArray
from ._kinds import factorized

_LEAST_ROWS_FOR_IDENTIFIER = 10
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|idx)$|^id[\W_]|^unnamed"
    r"|^(index|row[\W_]?(names?|number|id|no)?|no\.?|nr\.?|#|serial)$)"
    r"|[a-z]I[Dd]$"
)
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|day|timestamp)($|[\W_]))|[a-z]Date$")
_CODES_FOR_MISSING = (-99, -200, -999, -9999, -99999, 999, 9999, 99999)


def may_be_identifier(name: Any, kind: str) -> bool:
    """Whether a column's values need looking at."""
    return kind == "category" or (kind == "number" and bool(_IDENTIFIER_NAME.search(str(name))))


def is_identifier(name: Any, kind: str, values: pd.Series) -> bool:
    """Text that never repeats teaches nothing, and a row's number teaches what will not hold for new rows."""
    if not may_be_identifier(name, kind):
        return False
    if kind == "number":
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
        if not ((numbers >= 0) & (numbers == np.floor(numbers))).all():
            return False
    return len(values) >= _LEAST_ROWS_FOR_IDENTIFIER and len(factorized(values)[1]) >= 0.98 * len(values)


def counts_rows(column: pd.Series) -> bool:
    """Whether a column's numbers are all different, and mostly one apart."""
    if column.dtype.kind not in "fiu" or len(column) <= 20 or not column.is_unique:
        return False
    return bool((np.diff(np.sort(column.to_numpy(dtype=np.float64, na_value=np.nan))) == 1).mean() > 0.8)


def doubts(values: pd.DataFrame, target: str) -> list[str]:
    """Remarks only: these read every row, so nothing is decided by them."""
    counters, serials, coded = [], [], {}
    for name, column in values.items():
        if column.dtype.kind != "f":
            continue
        distinct = np.unique((numbers := column.to_numpy())[~np.isnan(numbers)])
        if name != target and len(distinct) == len(column) and counts_rows(column):
            counters.append(name)
        if _DATE_NAME.search(name) and len(distinct) and 10_000 <= distinct[0] <= distinct[-1] < 70_000:
            serials.append(name)
        if (code := _code_for_missing(distinct)) is not None and (column == code).sum() > 1:
            coded[name] = code
    notes = [
        f"{code} lies far from the other values of {listed([n for n in coded if coded[n] == code], 3)}. "
        f"If it means no value, pass {Setting('missing', [str(code)])}."
        for code in sorted(set(coded.values()))
    ]
    if serials:
        notes.append(
            f"{listed(serials)} may hold Excel's dates, but is read as plain numbers. Format it as dates "
            "for the model to see weekdays and seasons."
        )
    if counters:
        notes.append(
            f"{listed(counters)} counts the rows, like an identifier. If it is one, {Setting('drop')} it."
        )
    return notes


def _code_for_missing(distinct: FloatArray) -> int | None:
    if len(distinct) < 3:
        return None
    for end, neighbour in ((distinct[0], distinct[1]), (distinct[-1], distinct[-2])):
        if end in _CODES_FOR_MISSING and neighbour / end < 0.3:
            return int(end)
    return None
