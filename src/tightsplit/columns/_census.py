"""How many rows fall in each of a few bins of each column: enough to tell later whether new rows differ."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as
from ._description import InputColumns
from ._kinds import FREQUENT

_MOST_BINS = 24
_MOST_COLUMNS = 200


@saved_as("Census", "places edges categories counts")
@dataclass(frozen=True, eq=False)
class Census:
    """A quarter of the rows sets the bins and the rest are counted, so new rows are exchangeable with those.

    Dates are left out, since they always move.

    Attributes:
        places: The columns, counted among those that are used.
        edges: For numbers, the edges between bins; for categories, the codes that have a bin, commonest
            first.
        categories: Which columns hold those.
        counts: The rows in each bin. The last is for blanks and for other categories.
    """

    places: list[int]
    edges: list[FloatArray] = field(repr=False)
    categories: list[bool]
    counts: list[IntArray] = field(repr=False)

    @classmethod
    def of(cls, columns: InputColumns, codes: FloatArray) -> Self:
        """Of rows with these codes."""
        kinds = [columns.kinds[position] for position in columns.used]
        places = [place for place, kind in enumerate(kinds) if kind in ("number", "category")]
        places = places[: _MOST_COLUMNS * (len(codes) >= 4 * FREQUENT)]
        categories, apart = [kinds[place] == "category" for place in places], np.arange(len(codes)) % 4 == 0
        own, others = (np.sort(codes[rows].T[places]) for rows in (apart, ~apart))
        edges, counts = list(_edges(own)), []
        for at, values in enumerate(others):
            if categories[at]:
                edges[at] = _frequent(own[at])
                counts.append(
                    np.bincount(_bins_of_categories(values, edges[at]), minlength=len(edges[at]) + 2)
                )
            else:  # blanks sort last
                ends = values.searchsorted(np.concatenate([[-np.inf], edges[at], [np.inf]]))
                counts.append(np.concatenate([ends[1:], [len(values)]]) - ends)
        return cls(places, edges, categories, counts)

    def bins(self, codes: FloatArray) -> list[IntArray]:
        """For each column, the bin of each row."""
        return [
            (_bins_of_categories if category else _bins_of_numbers)(codes[:, place], edges)
            for place, edges, category in zip(self.places, self.edges, self.categories, strict=True)
        ]


def _bins_of_numbers(values: FloatArray, edges: FloatArray) -> IntArray:
    return np.where(np.isnan(values), len(edges) + 1, edges.searchsorted(values, "right"))


def _bins_of_categories(values: FloatArray, known: FloatArray) -> IntArray:
    bins = np.full(len(values), len(known) + 1)
    rows, places = np.nonzero(values[:, None] == known)
    bins[rows] = places
    return bins


def _frequent(values: FloatArray) -> FloatArray:
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    n_frequent = min(int(np.count_nonzero(counts >= FREQUENT)), _MOST_BINS)
    return np.asarray(codes[np.argsort(-counts, kind="stable")][:n_frequent])


def _edges(ordered: FloatArray) -> FloatArray:
    """For each sorted column, means of a few values, and so no row's; and two beyond, to catch strays."""
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1)[:, None]
    starts = np.maximum(n_known - FREQUENT, 0) * np.arange(_MOST_BINS) // (_MOST_BINS - 1)
    windows = ordered[np.arange(len(ordered))[:, None, None], starts[:, :, None] + np.arange(FREQUENT)]
    edges = np.where(n_known >= FREQUENT, (windows / FREQUENT).sum(axis=2), 0)
    margin = np.maximum(edges[:, -1:] / 4 - edges[:, :1] / 4, 1e-6 * np.abs(edges[:, :1]) + 1e-300)
    # A little below, so that a value which many rows share lies clear of its own edge.
    return np.hstack([edges[:, :1] - margin, edges - margin * 1e-6, edges[:, -1:] + margin])
