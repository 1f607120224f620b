"""Giving a table from a file the types that a model from Python was fitted on.

A file's reader gives floats, dates, and categories of text, with true and false capitalised.
"""

from typing import Any

import numpy as np
import pandas as pd

from ._description import InputColumns
from ._kinds import Storage, factorized, named_values

_TRUTHS = {"True": True, "False": False}


def as_described(columns: InputColumns, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with each column held as the described one of its name was."""
    stored = frame.copy(deep=False)
    for position in columns.used:
        if (name := columns.name_of(position)) in frame:
            stored[name] = _as_stored(
                frame[name], columns.storage[position], named_values(columns.categories[position])
            )
    return stored


def as_known(frame: pd.DataFrame, labels: set[Any]) -> pd.DataFrame:
    """The frame for a model that knows these categories, whichever column each belongs to.

    Whole numbers become integers, as they are when pandas reads a file.
    """
    stored = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype != "category":
            stored[name] = _as_stored(column, "integer", [])
        elif labels.isdisjoint(column.cat.categories):
            texts = set(column.cat.categories.str.lower())
            stored[name] = _as_stored(
                column, "category", [label for label in labels if _text(label) in texts]
            )
    return stored


def _as_stored(column: pd.Series, storage: Storage, known: list[Any]) -> pd.Series:
    if storage in ("integer", "boolean") and column.dtype.kind == "f" and (column % 1 == 0).all():
        return column.astype(bool if storage == "boolean" else np.int64)
    if storage not in ("text", "category"):
        return column
    if column.dtype.kind == "M":
        return column.dt.strftime("%Y-%m-%d")
    codes, values = factorized(column)
    if known and not any(isinstance(value, str) for value in known):
        truths = [_TRUTHS.get(value, value) for value in values]
        values = truths if isinstance(known[0], bool) else pd.to_numeric(truths, errors="coerce").tolist()
    else:
        spelt = {str(value).capitalize(): value for value in known}
        values = [spelt.get(value, value) if value in _TRUTHS else value for value in values]
    labels = pd.Series(np.array([*values, np.nan], dtype=object)[codes], column.index, dtype=object)
    if storage == "text":
        return labels
    codes, values = factorized(labels)
    return pd.Series(pd.Categorical.from_codes(codes, values), column.index)


def _text(label: Any) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label).lower()
