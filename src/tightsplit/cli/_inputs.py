"""Choosing a model's inputs from training rows, and pointing out columns that deserve a second look."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..core import FloatArray
from ..io import Column, Table, choose_columns, find_columns, listed, quoted

_ENOUGH_ROWS = 20_000
_LEAST_ROWS_FOR_IDENTIFIER = 10
_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|key|idx)$|^id[\W_]|^(index|row|no\.?|nr\.?|#|serial|column_1)$|^unnamed)"
    r"|[a-z]I[Dd]$"
)
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|day|timestamp)($|[\W_]))|[a-z]Date$")
_CODES_FOR_MISSING = (-99, -200, -999, -9999, -99999, 999, 9999, 99999)


@dataclass(frozen=True)
class Inputs:
    """The columns that the model gets, and those that are left out as identifiers or as empty."""

    columns: list[Column]
    identifiers: list[str]
    empty: list[str]

    def notes(self) -> list[str]:
        notes = []
        if self.identifiers:
            notes.append(
                f"Left out what looks like an identifier: {listed(self.identifiers)}. "
                "--keep, --numeric or --categorical can ask for it."
            )
        if self.empty:
            notes.append(f"Left out what has no values in the training rows: {listed(self.empty)}.")
        return notes


def choose_inputs(table: Table, cells: pd.DataFrame, *, asked_for: bool) -> Inputs:
    """What these cells say of their columns. None that the user `asked_for` is taken for an identifier."""
    cells = cells.iloc[:_ENOUGH_ROWS]
    columns = choose_columns(table, cells)
    empty = [column.name for column in columns if column.kind == "empty"]
    typed = find_columns(table.name, table.names, table.options.numeric + table.options.categorical, "")
    unasked = [] if asked_for else [column for column in columns if column.name not in typed]
    identifiers = [column.name for column in unasked if _is_identifier(column, cells[column.name])]
    return Inputs(
        [column for column in columns if column.name not in empty + identifiers], identifiers, empty
    )


def _is_identifier(column: Column, cells: pd.Series) -> bool:
    """Text that never repeats teaches nothing, and a row's number teaches what will not hold for new rows."""
    if column.kind != "category" and not (column.kind == "number" and _IDENTIFIER_NAME.search(column.name)):
        return False
    texts = cells.astype(str).str.strip()
    if column.kind == "number" and not texts.str.fullmatch(r"[0-9]+(\.0)?").all():
        return False
    return len(texts) >= _LEAST_ROWS_FOR_IDENTIFIER and bool(texts.nunique() >= 0.98 * len(texts))


def doubts(values: pd.DataFrame, target: str) -> list[str]:
    """Remarks only: these read every row, so nothing is decided by them."""
    counters, repeated, serials, coded = [], [], [], {}
    for name, column in values.items():
        if name != target and _IDENTIFIER_NAME.search(name) and 20 <= column.nunique() < 0.9 * column.count():
            repeated.append(name)
        if column.dtype.kind != "f":
            continue
        distinct = np.unique(column.dropna())
        if name != target and len(distinct) == len(column) > 20 and (np.diff(distinct) == 1).mean() > 0.8:
            counters.append(name)
        if _DATE_NAME.search(name) and len(distinct) and 10_000 <= distinct[0] <= distinct[-1] < 70_000:
            serials.append(name)
        if (code := _code_for_missing(distinct)) is not None and (column == code).sum() > 1:
            coded[name] = code
    notes = [
        f"{code} lies far from the other values of {listed([n for n in coded if coded[n] == code], 3)}. "
        f"If it means no value, pass --missing={code}."
        for code in sorted(set(coded.values()))
    ]
    if serials:
        notes.append(
            f"{listed(serials)} may hold Excel's dates, but is read as plain numbers. Format it as dates "
            "for the model to see weekdays and seasons."
        )
    if counters:
        notes.append(f"{listed(counters)} counts the rows, like an identifier. If it is one, --drop it.")
    return notes + [
        f"{quoted(name)} looks like an identifier that repeats. If new rows will have new values of it, "
        f"the guarantee needs --groups {quoted(name)}."
        for name in repeated
    ]


def _code_for_missing(distinct: FloatArray) -> int | None:
    if len(distinct) < 3:
        return None
    for end, neighbour in ((distinct[0], distinct[1]), (distinct[-1], distinct[-2])):
        if end in _CODES_FOR_MISSING and neighbour / end < 0.3:
            return int(end)
    return None
