"""What a network reads: each feature as it is, and again as a run of ramps between its quantiles.

Ramps let the first layer bend a feature anywhere, as a tree can (Gorishniy, Rubachev and Babenko, "On
Embeddings for Numerical Features in Tabular Deep Learning").
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..columns._kinds import FREQUENT
from ..core._arrays import FloatArray, IntArray
from ..core._state import saved_as

Singles = NDArray[np.float32]

_ROWS_READ = 20_000
_MOST_RAMPS = 256
_ROWS_A_RAMP = 20
_FARTHEST = 4.0


@saved_as("Ramps", "sources origin slope low high n_plain")
@dataclass(frozen=True, eq=False)
class Ramps:
    """Input i is (feature sources[i] - origin[i]) · slope[i], clipped to lie from low[i] to high[i].

    The first `n_plain` inputs are whole features.
    """

    sources: IntArray
    origin: Singles
    slope: Singles
    low: Singles
    high: Singles
    n_plain: int

    @classmethod
    def learn(cls, features: FloatArray, ramps_a_feature: int) -> Self:
        """Inputs with a mean near 0. Each corner is a mean of several rows' values, and so is no row's."""
        ordered = np.sort(features[:_ROWS_READ].astype(np.float32), axis=0).T
        n_rows = ordered.shape[1]
        n_values = 1 + np.count_nonzero(np.diff(ordered), axis=1)
        room = _MOST_RAMPS // max(int(np.count_nonzero(n_values > 2)), 1)
        starts = np.linspace(
            0, n_rows - FREQUENT, max(min(ramps_a_feature, room, n_rows // _ROWS_A_RAMP), 2) + 1
        )
        windows = starts.astype(np.int64)[:, None] + np.arange(FREQUENT)
        plain: list[tuple[float, ...]] = []
        ramps: list[tuple[float, ...]] = []
        for source, values in enumerate(ordered.astype(np.float64)):
            if values[FREQUENT - 1] == values[-FREQUENT]:  # too few rows differ to learn from
                continue
            corners = np.unique(values[windows].mean(axis=1))
            usual = np.clip(values, corners[0], corners[-1])
            scale = usual.std() if n_values[source] > 2 else np.ptp(corners) / 2
            plain.append((source, usual.mean(), 1 / scale, -_FARTHEST, _FARTHEST))
            if n_values[source] > 2:
                lengths = np.diff(corners)
                means = np.clip((values[:, None] - corners[:-1]) / lengths, 0, 1).mean(axis=0)
                ramps += zip(
                    [source] * len(means),
                    corners[:-1] + means * lengths,
                    1 / lengths,
                    -means,
                    1 - means,
                    strict=True,
                )
        sources, *numbers = np.array([*plain, *ramps], dtype=np.float64).reshape(-1, 5).T
        origin, slope, low, high = (np.minimum(each, 1e30).astype(np.float32) for each in numbers)
        return cls(sources.astype(np.int64), origin, slope, low, high, len(plain))

    def of(self, features: FloatArray) -> Singles:
        """Shape (rows, inputs)."""
        inputs = features.astype(np.float32, copy=False).take(self.sources, axis=1)
        inputs -= self.origin
        inputs *= self.slope
        np.maximum(inputs, self.low, out=inputs)
        return np.minimum(inputs, self.high, out=inputs)
