"""Each forecast's interval as it was issued, kept so that its actual can be judged against it."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core._arrays import BoolArray, FloatArray, IntArray
from ..core._state import saved_as


@saved_as(
    "Ledger",
    "series time cutoff horizon forecast actual bounds working n_seen centre scale profile clues sparse "
    "counted",
)
@dataclass(frozen=True, eq=False)
class Ledger:
    """One entry a forecast. The arrays from `bounds` on are filled in place as time goes by.

    Attributes:
        series: Its series' number.
        time: What it is for.
        cutoff: When it was made.
        horizon: The steps between those.
        forecast: The point forecast.
        actual: NaN until it is known.
        bounds: Shape (rows, 2, levels); NaN until they are issued.
        working: The working levels then, of shape (rows, levels).
        n_seen: How many actuals of its horizon had been counted then.
        centre: The forecast, corrected.
        scale: The expected size of its error; NaN if no error was known at all.
        profile: The part of that scale which is due to its horizon and its size.
        clues: What the correction and the scale were read from.
        sparse: Whether its series was mostly 0 then.
        counted: Whether its actual has been learned from.
    """

    series: IntArray
    time: FloatArray
    cutoff: FloatArray
    horizon: IntArray
    forecast: FloatArray
    actual: FloatArray
    bounds: FloatArray
    working: NDArray[np.float32]
    n_seen: IntArray
    centre: FloatArray
    scale: FloatArray
    profile: NDArray[np.float32]
    clues: NDArray[np.float16]
    sparse: BoolArray
    counted: BoolArray

    @classmethod
    def unissued(cls, n_levels: int, n_clues: int, **known: Any) -> Self:
        """Entries with just the `known` arrays, which are those up to `actual`."""
        n = len(known["series"])
        return cls(
            **known,
            bounds=np.full((n, 2, n_levels), np.nan),
            working=np.zeros((n, n_levels), np.float32),
            n_seen=np.zeros(n, np.int64),
            centre=np.zeros(n),
            scale=np.zeros(n),
            profile=np.zeros(n, np.float32),
            clues=np.zeros((n, n_clues), np.float16),
            sparse=np.zeros(n, bool),
            counted=np.zeros(n, bool),
        )

    def __len__(self) -> int:
        return len(self.series)

    def tracks(self, rows: Any = slice(None)) -> IntArray:
        """What each entry is steered with: its horizon, negated if it is `sparse`."""
        return np.asarray(np.where(self.sparse[rows], -self.horizon[rows], self.horizon[rows]))

    def take(self, rows: Any) -> Self:
        """A copy of some entries."""
        return type(self)(*(getattr(self, each.name)[rows] for each in fields(self)))

    def followed_by(self, other: Self) -> Self:
        """The entries of both. With none of its own, the other's are not copied."""
        if not len(self):
            return other
        return type(self)(
            *(np.concatenate([getattr(self, each.name), getattr(other, each.name)]) for each in fields(self))
        )

    def covered(self, rows: Any = slice(None)) -> BoolArray:
        """Shape (rows, levels); False where the actual or the bounds are not known."""
        bounds, actual = self.bounds[rows], self.actual[rows, None]
        return np.asarray((bounds[:, 0] <= actual) & (actual <= bounds[:, 1]))


def numbered(*columns: Any) -> IntArray:
    """One number for each distinct combination of the columns' values, in order of first appearance."""
    keys = pd.factorize(columns[0])[0]
    for column in columns[1:]:
        codes, values = pd.factorize(column)
        keys = pd.factorize(keys * len(values) + codes)[0]
    return np.asarray(keys)
