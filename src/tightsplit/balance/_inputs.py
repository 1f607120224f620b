"""Array types, and the checks on counts and vectors."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Seed = int | np.random.Generator | None

MAX_STEPS = 10**8


def as_count(value: Any, name: str) -> int:
    """A whole number from 0 to `MAX_STEPS`."""
    if not isinstance(value, Real) or value < 0 or not float(value).is_integer():
        raise ValueError(f"{name} must be a whole number, 0 or more; got {value!r}.")
    count = int(float(value))
    if count > MAX_STEPS:
        raise ValueError(f"{name} must be at most {MAX_STEPS:,}; got {count:,}.")
    return count


def as_vectors(values: ArrayLike, name: str) -> Floats:
    """A finite matrix with one vector a row. A flat list is read as one number a row."""
    try:
        matrix = np.asarray(values)
        if matrix.dtype.kind in "cmM":
            raise TypeError(f"got {matrix.dtype}")
        matrix = np.ascontiguousarray(matrix, dtype=np.float64) if matrix.ndim else matrix
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be rows of real numbers, all of one length: {error}") from error
    if matrix.ndim not in (1, 2):
        raise ValueError(f"{name} must hold one vector a row, but has shape {matrix.shape}.")
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    bad = np.flatnonzero(~np.isfinite(matrix).all(axis=1))
    if len(bad):
        raise ValueError(f"{name} has a missing (NaN) or infinite value in row {bad[0]} (counting from 0).")
    return matrix


def rescaled(vectors: Floats) -> tuple[Floats, float]:
    """The vectors in a unit, a power of two, in which no square overflows or vanishes; and that unit."""
    exponent = int(np.frexp(np.abs(vectors).max(initial=0))[1]) - 1
    return np.ldexp(vectors, -exponent), 2.0**exponent


def centred(vectors: Floats) -> Floats:
    """The vectors less their mean. The second pass removes the rounding error of the first."""
    if len(vectors) == 0:
        return vectors
    once = vectors - vectors.mean(axis=0)
    twice: Floats = once - once.mean(axis=0)
    return twice
