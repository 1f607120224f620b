"""The one shuffle. Its units are rows, or whole groups of dependent rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core._arrays import IntArray


@dataclass(frozen=True, eq=False)
class RowOrder:
    """The rows in shuffled order, with the rows of a group side by side.

    Attributes:
        rows: Row numbers in the user's table.
        units: Each of those rows' position among the groups; None when each row is its own unit.
    """

    rows: IntArray
    units: IntArray | None = None

    @classmethod
    def of(cls, n_rows: int, group_codes: IntArray | None, rng: np.random.Generator | None) -> Self:
        """Shuffle the units, or with no generator keep their order."""
        n_units = n_rows if group_codes is None else int(group_codes.max()) + 1
        order = np.arange(n_units) if rng is None else rng.permutation(n_units)
        if group_codes is None:
            return cls(order)
        positions = order[group_codes]
        rows = np.argsort(positions, kind="stable")
        return cls(rows, positions[rows])

    def among(self, rows: IntArray | None) -> "RowOrder":
        """The order of just these rows, which leave no group empty; of all with None."""
        if rows is None:
            return self
        kept = np.isin(self.rows, rows)
        return RowOrder(self.rows[kept], None if self.units is None else self.units[kept])

    @property
    def n_units(self) -> int:
        """The number of rows, or of groups."""
        return len(self.rows) if self.units is None else int(self.units[-1]) + 1

    def rows_of(self, positions: IntArray) -> IntArray:
        """The row numbers of the units at these positions."""
        return self.rows[positions if self.units is None else np.isin(self.units, positions)]

    def rows_before(self, position: int) -> int:
        """How many rows the first `position` units hold."""
        return position if self.units is None else int(np.searchsorted(self.units, position))

    def units_before(self, n_rows: int) -> int:
        """How many whole units the first `n_rows` rows hold."""
        return n_rows if self.units is None else int(self.units[n_rows])

    def leaders(self) -> IntArray:
        """One row of each unit, in order."""
        return self.rows if self.units is None else self.rows[np.flatnonzero(np.diff(self.units, prepend=-1))]
