"""The page of a shortlist."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ..core._messages import number
from ._page import Page, Section

_MOST_ROWS = 25
_MOST_COLUMNS = 4


def shortlist_page(answer: str, promise: Sequence[str], cells: pd.DataFrame, added: dict[str, Any]) -> Page:
    """What was picked and promised, and the first rows with their first columns."""
    shown = cells.iloc[:_MOST_ROWS, :_MOST_COLUMNS].astype(object).fillna("")
    new = {
        name: [number(each) if isinstance(each, float) else each for each in values[:_MOST_ROWS].tolist()]
        for name, values in added.items()
    }
    columns = [(name.replace("_", " "), values) for name, values in new.items() if any(values)]
    columns[1:1] = [(name, shown[name].tolist()) for name in shown]
    table = [[name for name, _ in columns], *zip(*(values for _, values in columns), strict=True)]
    heading = f"The best {_MOST_ROWS}" if len(cells) > _MOST_ROWS else "The rows"
    sections = [Section(heading, table=table)] if len(cells) else []
    return Page(
        "Shortlist", answer, [], [("What it means", " ".join(promise))], sections, alarming=not len(cells)
    )
