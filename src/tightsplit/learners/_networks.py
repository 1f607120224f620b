"""Small networks that run side by side, as plain arrays in single precision.

A matrix product rounds a row's sums differently from batch to batch, and from processor to processor. Here
nothing is left to round: each layer's inputs and weights lie on grids of powers of two, just coarse enough
for all its sums to be exact. Every other step is one that IEEE 754 rounds in one way only.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core._arrays import FloatArray
from ..core._state import public_state, saved_as
from ._ramps import Ramps, Singles

_DIGITS = 24
_ROOM_FOR_NEW_ROWS = 1.5
_UNITS_IN_CACHE = 60_000


def activate(values: Singles) -> Singles:
    """The smooth hinge z·(1 + s), in place, where s = z/√(1 + z²). Returns s."""
    sign = values * values
    sign += 1
    np.divide(values, np.sqrt(sign, out=sign), out=sign)
    values += values * sign
    return sign


@saved_as("Networks", "ramps weights biases grids")
@dataclass(frozen=True, eq=False)
class Networks:
    """Networks of one layout on the same inputs.

    Attributes:
        ramps: Gives the inputs.
        weights: For each layer, shape (networks, units before, units).
        biases: For each layer, shape (networks, 1, units).
        grids: Each layer's inputs are rounded to multiples of this.
    """

    ramps: Ramps = field(repr=False)
    weights: list[Singles] = field(repr=False)
    biases: list[Singles] = field(repr=False)
    grids: list[float]

    @classmethod
    def on_grids(cls, ramps: Ramps, weights: list[Singles], biases: list[Singles], inputs: Singles) -> Self:
        """The networks with these layers, on grids that suit such inputs."""
        values, rounded, grids = inputs[None], [], []
        for layer, bias in zip(weights, biases, strict=True):
            sums = values @ layer
            # No partial sum exceeds that of all the terms of one sign.
            largest = ((np.abs(values) @ np.abs(layer) + np.abs(sums)) / 2).max(axis=1, keepdims=True)
            of_products = 2.0 ** (np.ceil(np.log2(_ROOM_FOR_NEW_ROWS * largest + 1e-6)) - _DIGITS)
            # The two roundings should add about as much noise as each other.
            balance = np.sqrt(
                (np.square(values).sum(axis=2).mean() + 1e-6) / (np.square(layer).sum(axis=1).mean() + 1e-6)
            )
            grids.append(float(2.0 ** np.round(np.log2(of_products.mean() * balance) / 2)))
            of_weights = (of_products / grids[-1]).astype(np.float32)
            rounded.append(np.round(layer / of_weights) * of_weights)
            activate(values := sums + bias)
        return cls(ramps, rounded, biases, grids)

    def outputs(self, features: FloatArray) -> Singles:
        """Shape (networks, outputs, rows)."""
        n_networks, _, n_outputs = self.weights[-1].shape
        result = np.empty((n_networks, n_outputs, len(features)), dtype=np.float32)
        step = max(_UNITS_IN_CACHE // self.biases[0].size, 1)
        for start in range(0, len(features), step):
            values = self.ramps.of(features[start : start + step])
            for layer, (weights, biases) in enumerate(zip(self.weights, self._biases_by_row, strict=True)):
                if layer:
                    activate(values)
                # Adding a number so large leaves no digits below the grid.
                values += (large := self.grids[layer] * 1.5 * 2**23)
                values -= large
                values = values @ weights
                values += biases[:, : values.shape[1]]
            result[:, :, start : start + step] = values.transpose(0, 2, 1)
        return result

    def __getstate__(self) -> dict[str, Any]:
        return public_state(self)

    @cached_property
    def _biases_by_row(self) -> list[Singles]:
        """Whole blocks add faster than short rows do."""
        return [
            np.repeat(each, max(_UNITS_IN_CACHE // self.biases[0].size, 1), axis=1) for each in self.biases
        ]
