"""Choosing a model's inputs from the cells of training rows."""

from dataclasses import dataclass

import pandas as pd

from ..._errors import Setting, listed, quoted
from ...columns._doubts import is_identifier, may_be_identifier
from ._cells import mixes_numbers_with_text
from ._columns import Column, choose_columns
from ._names import find_columns
from ._options import TableError
from ._table import Table

_ENOUGH_ROWS = 20_000


@dataclass(frozen=True)
class ChosenInputs:
    """The columns that the model gets, those left out as identifiers or as empty, and those asked for.

    `codes` are the categories that are mostly numbers.
    """

    columns: list[Column]
    identifiers: list[str]
    empty: list[str]
    asked_for: list[str]
    codes: list[str]

    def notes(self) -> list[str]:
        notes = []
        if self.identifiers:
            notes.append(
                f"Left out what looks like an identifier: {listed(self.identifiers)}. "
                f"{Setting('keep')}, {Setting('numeric')} or {Setting('categorical')} can ask for it."
            )
        if self.codes:
            notes.append(
                f"Read {listed(self.codes)} as categories, since it mixes numbers with text. "
                f"{Setting('numeric')} and {Setting('missing')} can make it numbers."
            )
        if self.empty:
            notes.append(f"Left out what has no values in the training rows: {listed(self.empty)}.")
        return notes


def choose_inputs(table: Table, cells: pd.DataFrame, *, asked_for: bool) -> ChosenInputs:
    """What these cells say of their columns. None that the user `asked_for` is taken for an identifier."""
    cells = cells.iloc[:_ENOUGH_ROWS]
    columns = choose_columns(table, cells)
    empty = [column.name for column in columns if column.kind == "empty"]
    typed = find_columns(
        table.name, table.names, table.options.numeric + table.options.categorical, Setting("numeric")
    )
    asked = [column.name for column in columns if asked_for or column.name in typed]
    identifiers = [
        column.name
        for column in columns
        if column.name not in asked and _is_identifier(table, column, cells[column.name])
    ]
    kept = [column for column in columns if column.name not in empty + identifiers]
    texts = [column.name for column in kept if column.kind == "category" and column.name not in typed]
    return ChosenInputs(
        kept, identifiers, empty, asked, [name for name in texts if mixes_numbers_with_text(cells[name])]
    )


def _is_identifier(table: Table, column: Column, cells: pd.Series) -> bool:
    name = "index" if column.name == table.index_column else column.name
    return may_be_identifier(name, column.kind) and is_identifier(
        name, column.kind, cells.astype(str).str.strip()
    )


def require_same_choice(inputs: ChosenInputs, of_fold: ChosenInputs) -> None:
    """In CV+ every row calibrates, so each fold's training rows must make the same choice."""
    # A column that is empty in a fold's training rows has no part in that fold's model anyway.
    for column in set(inputs.columns) ^ set(of_fold.columns):
        if column.name not in of_fold.empty:
            raise TableError(
                f"How to read {quoted(column.name)} hangs on a few rows, which CV+ must not learn from.",
                *("Settle it with ", Setting("categorical"), ", ", Setting("numeric"), ", "),
                *(Setting("drop"), " or ", Setting("keep"), "."),
            )
