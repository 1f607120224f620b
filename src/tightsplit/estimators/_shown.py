"""The few labelled rows that a fitted model keeps in memory, to show itself in a notebook."""

from dataclasses import dataclass, replace
from typing import Any, Self

from ..core._arrays import IntArray
from ..fitting._dataset import Dataset

_MOST_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Shown:
    """Some of the calibration rows, their positions in the table, and the target's name.

    No copy has the rows.
    """

    rows: Dataset | None = None
    positions: IntArray | None = None
    target: str = ""

    @classmethod
    def of(cls, data: Dataset, rows: IntArray, positions: IntArray, y: Any) -> Self:
        """From these `rows` of the data, which have these `positions` in the user's table."""
        some = slice(None, None, len(rows) // _MOST_ROWS + 1)
        return cls(
            replace(data, fit_params={}).take(rows[some]),
            positions[some],
            str(getattr(y, "name", None) or ""),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Shown, (None, None, self.target)
