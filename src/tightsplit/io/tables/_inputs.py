"""Choosing a model's inputs from the cells of training rows."""

from dataclasses import dataclass

import pandas as pd

from ..._errors import Setting, listed, quoted
from ...columns._doubts import is_identifier
from ._columns import Column, choose_columns
from ._names import find_columns
from ._options import TableError
from ._table import Table

_ENOUGH_ROWS = 20_000


@dataclass(frozen=True)
class ChosenInputs:
    """The columns that the model gets, those left out as identifiers or as empty, and those asked for."""

    columns: list[Column]
    identifiers: list[str]
    empty: list[str]
    asked_for: list[str]

    def notes(self) -> list[str]:
        notes = []
        if self.identifiers:
            notes.append(
                f"Left out what looks like an identifier: {listed(self.identifiers)}. "
                f"{Setting('keep')}, {Setting('numeric')} or {Setting('categorical')} can ask for it."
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
        if column.name not in asked
        and is_identifier(column.name, column.kind, cells[column.name].astype(str).str.strip())
    ]
    return ChosenInputs(
        [column for column in columns if column.name not in empty + identifiers], identifiers, empty, asked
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
