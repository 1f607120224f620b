"""Orders of vectors, and how far their running sums stray."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ._heuristics import GreedyRule, greedy_pass, pair_pass
from ._inputs import Floats, Indices, Seed, as_vectors, centred, rescaled
from ._simplex import simplex_order, whitened

_BOUND_TOLERANCE = 1e-6
_ATTEMPTS = 3
_MOST_PAIR_PASSES = 8
_WORTHWHILE_GAIN = 0.9
_WINDOWS = (16, 128)


@dataclass(frozen=True, eq=False)
class Ordering:
    """An order of vectors, with the norms of the running sums of the centred vectors.

    Attributes:
        method: How the order was made.
        order: The rows' positions, first to last.
        prefix_norms: The norm of the sum of the first 1, 2, ..., N centred vectors.
        max_vector_norm: The norm of the longest centred vector. No order stays below half of it.
        bound: What the method guarantees of `max_prefix_norm`; infinite if it guarantees nothing.
    """

    method: str
    order: Indices = field(repr=False)
    prefix_norms: Floats = field(repr=False)
    max_vector_norm: float
    bound: float = np.inf

    @property
    def max_prefix_norm(self) -> float:
        """The furthest that the running sum strays. The mean of t rows is within this/t of the mean."""
        return float(self.prefix_norms.max(initial=0))

    def __str__(self) -> str:
        promise = f"guaranteed at most {self.bound:.4g}" if np.isfinite(self.bound) else "no guarantee"
        return (
            f"{self.method} order of {len(self.order):,} vectors: "
            f"largest prefix {self.max_prefix_norm:.4g} ({promise})"
        )


def steinitz_order(
    vectors: ArrayLike, *, norm: float = 2, polish: bool = True, random_state: Seed = 0
) -> Ordering:
    """Order vectors so that their centred running sum stays within rank · max‖z‖, however many they are.

    One simplex pass reaches that bound (Grinberg and Sevastyanov's), in time about N·d². Heuristic
    passes then polish the order; the best order measured is kept, so the bound still holds.

    Args:
        vectors: Shape (N, d). They are centred first.
        norm: The p of the norm in which prefixes are measured, from 1 to `np.inf`.
        polish: Whether to improve on the guaranteed order.
        random_state: Seeds the order in which the rows are first met.

    Returns:
        The order, of shape (N,), with its prefix norms and its bound.

    Raises:
        ArithmeticError: If rounding keeps the order from its bound, which is checked on the output.

    Examples:
        >>> result = steinitz_order([[1, 0], [1, 0], [-1, 0], [-1, 0], [0, 1], [0, -1]])
        >>> result.max_prefix_norm, result.bound
        (1.0, 2.0)
    """
    points = _Points.of(vectors, norm)
    white = whitened(points.vectors)
    bound = white.shape[1] * points.longest
    rng = np.random.default_rng(random_state)
    for _ in range(_ATTEMPTS):
        order = simplex_order(white, rng)
        if polish and bound > 0:
            order = _polished(points, order)
        if points.stray(order) <= bound * (1 + _BOUND_TOLERANCE):
            return points.ordering("Steinitz", order, bound)
    raise ArithmeticError("Rounding errors kept the order from its bound. Drop nearly dependent columns.")


def greedy_order(vectors: ArrayLike, *, rule: GreedyRule = "least-norm", norm: float = 2) -> Ordering:
    """Always take the vector that looks best now. There is no guarantee, and the time is N²·d.

    "least-norm" takes the vector that makes the running sum shortest, and "inner-product" the one that
    points furthest against it. Either can use up the easy vectors first, and then stray like √N.

    Args:
        vectors: As in `steinitz_order`.
        rule: "least-norm" or "inner-product".
        norm: As in `steinitz_order`.

    Returns:
        The order, of shape (N,), with its prefix norms.
    """
    points = _Points.of(vectors, norm)
    n_items = len(points.vectors)
    return points.ordering("Greedy", greedy_pass(points.vectors, np.arange(n_items), n_items, rule))


def random_order(vectors: ArrayLike, *, norm: float = 2, random_state: Seed = 0) -> Ordering:
    """Shuffle the vectors. There is no guarantee, and the running sum strays like √N.

    Args:
        vectors: As in `steinitz_order`.
        norm: Likewise.
        random_state: Seeds the shuffle.

    Returns:
        The order, of shape (N,), with its prefix norms.
    """
    points = _Points.of(vectors, norm)
    return points.ordering("Random", np.random.default_rng(random_state).permutation(len(points.vectors)))


def prefix_norms(vectors: ArrayLike, order: ArrayLike, *, norm: float = 2) -> Floats:
    """The norms of the running sums of the centred vectors, taken in an order that may repeat rows.

    Examples:
        >>> prefix_norms([0, 0, 3], [0, 2, 1])
        array([1., 1., 0.])

    Args:
        vectors: As in `steinitz_order`.
        order: Positions of rows, of shape (steps,).
        norm: As in `steinitz_order`.

    Returns:
        Shape (steps,).
    """
    points, rows = _Points.of(vectors, norm), np.asarray(order)
    if rows.ndim != 1 or (rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0)):
        raise ValueError("order must be a flat sequence of row positions, counting from 0.")
    if rows.size and rows.max() >= len(points.vectors):
        raise ValueError(f"order names row {rows.max():,}, but there are {len(points.vectors):,} vectors.")
    return points.prefix_norms(rows.astype(np.int64)) * points.unit


@dataclass(frozen=True, eq=False)
class _Points:
    """Centred vectors in a safe unit, and the norm that measures them."""

    vectors: Floats
    unit: float
    norm: float

    @classmethod
    def of(cls, vectors: ArrayLike, norm: float) -> "_Points":
        if not isinstance(norm, int | float | np.number) or not norm >= 1:
            raise ValueError(f"norm must be a number from 1 to inf; got {norm!r}.")
        scaled, unit = rescaled(as_vectors(vectors, "vectors"))
        spread, finer_unit = rescaled(centred(scaled))
        return cls(spread, unit * finer_unit, norm)

    @property
    def longest(self) -> float:
        return float(self._norms(self.vectors).max(initial=0))

    def prefix_norms(self, order: Indices) -> Floats:
        return self._norms(self.vectors[order].cumsum(axis=0))

    def stray(self, order: Indices) -> float:
        return float(self.prefix_norms(order).max(initial=0))

    def ordering(self, method: str, order: Indices, bound: float = np.inf) -> Ordering:
        norms = self.prefix_norms(order) * self.unit
        return Ordering(method, order, norms, self.longest * self.unit, bound * self.unit)

    def _norms(self, rows: Floats) -> Floats:
        return np.linalg.norm(rows, self.norm, axis=1) if rows.size else np.zeros(len(rows))


def _polished(points: _Points, order: Indices) -> Indices:
    """The best of `order` and what the heuristics make of it."""
    stray = points.stray(order)
    for _ in range(_MOST_PAIR_PASSES):
        before, paired = stray, pair_pass(points.vectors, order)
        if (after := points.stray(paired)) < before:
            order, stray = paired, after
        if after > _WORTHWHILE_GAIN * before:
            break
    for window in _WINDOWS:
        greedy = greedy_pass(points.vectors, order, window)
        if (after := points.stray(greedy)) < stray:
            order, stray = greedy, after
    return order
