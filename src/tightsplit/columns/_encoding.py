"""The one encoding of columns as features."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from ..core._arrays import FloatArray, IntArray
from ..core._rows import count_rows, is_sparse
from ..core._state import saved_as
from ._description import InputColumns

GAP = -1.0


@saved_as("Encoding", "columns sources matches means")
@dataclass(frozen=True, eq=False)
class Encoding:
    """Numbers as they are, indicators of categories and of gaps, and then each category's mean target.

    Attributes:
        columns: Reads a table as codes; None for a matrix, whose own columns are the codes.
        sources: The code that each feature comes from.
        matches: The category that a feature indicates, `GAP` if it indicates a gap, NaN for a number.
        means: By code, a table of features with a row for each category and a last one for a gap.
    """

    columns: InputColumns | None
    sources: IntArray
    matches: FloatArray
    means: dict[int, FloatArray] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: InputColumns | None, features: list[tuple[int, float]]) -> Self:
        """The encoding with these pairs of a source and a match."""
        sources, matches = np.array(features, dtype=np.float64).reshape(-1, 2).T
        return cls(columns, sources.astype(np.int64), matches.copy())

    def values(self, X: Any) -> FloatArray:
        """The features of some rows, with NaN for a missing number."""
        if not len(self.sources) and not self.means:
            return np.empty((count_rows(X), 0))
        if self.columns is not None:
            return self.of_codes(self.columns.codes(X))
        if is_sparse(X):
            return self._indicated(X.tocsr()[:, self.sources].toarray().astype(np.float64))
        return self._indicated(np.asarray(X)[:, self.sources].astype(np.float64, copy=False))

    def of_codes(self, codes: FloatArray) -> FloatArray:
        """The same from the rows' codes."""
        values = self._indicated(codes[:, self.sources])
        means = [
            table[np.nan_to_num(codes[:, source], nan=GAP).astype(np.int64)]
            for source, table in self.means.items()
        ]
        return np.hstack([values, *means]) if means else values

    def _indicated(self, values: FloatArray) -> FloatArray:
        indicators = np.flatnonzero(~np.isnan(self.matches))
        if len(indicators):
            taken, wanted = values[:, indicators], self.matches[indicators]
            values[:, indicators] = np.where(wanted == GAP, np.isnan(taken), taken == wanted)
        return values


def standardise(values: FloatArray, centre: FloatArray, scale: FloatArray) -> FloatArray:
    """Centre and scale features in place. Gaps take the mean."""
    values -= centre
    values /= scale
    values[~np.isfinite(values)] = 0
    return values
