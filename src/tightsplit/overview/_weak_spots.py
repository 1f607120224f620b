"""The kinds of row that are covered least."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtr

from ..core._arrays import BoolArray
from ..diagnostics import coverage_by

_LEAST_ROWS = 15
_BINS = 4
_BY_CHANCE = 0.05
_MOST_NAMED = 3


class WeakSpot(NamedTuple):
    """Rows of one kind, how many of them are covered, and whether that is too few for chance."""

    kind: str
    n_rows: int
    covered: int
    clear: bool


def weak_spots(covered: BoolArray, features: dict[str, Any], level: float) -> list[WeakSpot]:
    """The clearest shortfall of each of a few features; if there is none, the one that comes nearest.

    Of many kinds of row some always look bad, so a shortfall is clear only if chance cannot explain it in
    any.
    """
    found, n_kinds = [], 0
    for name, values in features.items():
        table = coverage_by(covered, values, n_bins=_BINS if pd.Series(values).dtype.kind in "fiuM" else None)
        large = np.flatnonzero((table.n_rows >= _LEAST_ROWS) & (table.n_rows < len(covered)))
        if len(large):
            chances = bdtr(table.covered[large], table.n_rows[large], level)
            worst, n_kinds = large[chances.argmin()], n_kinds + len(large)
            kind = f"{name} is {_in_words(table.labels[worst])}"
            found.append((float(chances.min()), kind, int(table.n_rows[worst]), int(table.covered[worst])))
    spots = [
        WeakSpot(kind, n_rows, hits, chance * n_kinds < _BY_CHANCE)
        for chance, kind, n_rows, hits in sorted(found)
    ]
    return [spot for spot in spots[:_MOST_NAMED] if spot.clear] or spots[:1]


def _in_words(label: Any) -> str:
    text = str(label)
    for sign, words in (("≤ ", "at most "), ("> ", "above "), ("(missing)", "blank")):
        text = words + text.removeprefix(sign) if text.startswith(sign) else text
    return text
