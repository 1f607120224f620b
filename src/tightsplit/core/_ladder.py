"""A distribution for each row, as a rising map from one signed score to the target.

A score of 0 is the row's centre. On each side the map is straight between a few rungs, which are the same for
all rows, and goes on straight beyond the last. With no rungs that is a centre and two scales; with five a
side it can follow strong skew, or reach across to a second mode.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ._arrays import FloatArray

CentreAndScales = tuple[FloatArray, FloatArray | float, FloatArray | float]
"""Each row's centre, and its scales below and above the centre."""
Slopes = Sequence[Any]


@dataclass(frozen=True, eq=False)
class Ladder:
    """The map of each row.

    Attributes:
        centre: Shape (rows,).
        below: From the centre downward, the slope up to each rung and beyond the last. Each is positive, and
            one number or one a row.
        above: Likewise upward.
        rungs: The sizes of the scores at which the slope changes.
        usual: The size of the threshold that intervals will usually have.
    """

    centre: FloatArray
    below: Slopes
    above: Slopes
    rungs: tuple[float, ...] = ()
    usual: float = 1.0

    @classmethod
    def of(cls, location: CentreAndScales) -> Self:
        """The ladder with no rungs."""
        centre, below, above = location
        return cls(centre, [below], [above])

    @property
    def location(self) -> CentreAndScales:
        """The centre, and the scales of a straight map that agrees at the usual threshold."""
        if not self.rungs:
            return self.centre, self.below[0], self.above[0]
        below, above = (self._reach(slopes, self.usual) / self.usual for slopes in (self.below, self.above))
        return self.centre, below, above

    def at(self, scores: FloatArray | float) -> FloatArray:
        """The targets that have these signed scores, which broadcast against the rows."""
        sizes, low = np.abs(scores), np.less(scores, 0)
        if not low.any():
            return self.centre + self._reach(self.above, sizes)
        if low.all():
            return self.centre - self._reach(self.below, sizes)
        return self.centre + np.where(low, -self._reach(self.below, sizes), self._reach(self.above, sizes))

    def scores(self, y: FloatArray) -> FloatArray:
        """The signed scores of targets of shape (rows,) or (values, rows)."""
        distance = y - self.centre
        low = distance < 0
        slopes = [
            below if below is above else np.where(low, below, above)
            for below, above in zip(self.below, self.above, strict=True)
        ]
        if not self.rungs:
            return (
                distance
                if isinstance(slopes[0], float) and slopes[0] == 1
                else np.asarray(distance / slopes[0])
            )
        left, size = np.abs(distance), 0.0
        for slope, (start, end) in zip(slopes, pairwise((0, *self.rungs)), strict=False):
            size = size + np.minimum(left / slope, end - start)
            left = np.maximum(left - slope * (end - start), 0)
        return np.asarray(np.copysign(size + left / slopes[-1], distance))

    def with_scales(self, centre: FloatArray, below: FloatArray | float, above: FloatArray | float) -> Self:
        """About another centre, with as much added to each slope of a side as brings it to a larger scale."""
        if not self.rungs:
            return self.of((centre, below, above))
        _, old_below, old_above = self.location
        down, up = below - old_below, above - old_above
        return replace(
            self,
            centre=centre,
            below=[down + each for each in self.below],
            above=[up + each for each in self.above],
        )

    def widened(self, added_variance: FloatArray) -> Self:
        """With this added to the squares of the scales. Rows that add nothing are unchanged."""
        (centre, below, above), added = self.location, np.sqrt(added_variance)
        return self.with_scales(centre, np.hypot(below, added), np.hypot(above, added))

    def take(self, rows: Any) -> Self:
        """Some of the rows."""
        below, above = (
            [each[rows] if np.ndim(each) else each for each in side] for side in (self.below, self.above)
        )
        return replace(self, centre=self.centre[rows], below=below, above=above)

    def _reach(self, slopes: Slopes, sizes: FloatArray | float) -> FloatArray:
        largest = np.max(sizes, initial=0.0) if self.rungs else 0.0
        total: Any = slopes[0] * (np.minimum(sizes, self.rungs[0]) if self.rungs else sizes)
        for slope, (start, end) in zip(slopes[1:], pairwise((*self.rungs, np.inf)), strict=True):
            if start < largest:
                total = total + slope * np.minimum(np.maximum(sizes - start, 0), end - start)
        return np.asarray(total)
