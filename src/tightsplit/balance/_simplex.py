"""An order within the Grinberg-Sevastyanov bound, from one pass of the bounded simplex method.

Solve  max Σxᵢ  subject to  Σxᵢzᵢ = 0, 0 ≤ x ≤ 1,  starting from x = 0, and emit and freeze each item
as its x reaches 1. At every vertex all but r = rank items sit at 0 or 1, so the emitted items sum to
minus a fractional sum of the r basic ones: at most r·max‖z‖, in every norm.

The pass cannot get stuck. The items sum to zero, so the reduced costs of those still at 0 (the pool)
average at least 1, and one of them can always enter.
"""

import numpy as np

from ._inputs import Floats, Indices, centred

_RANK_TOLERANCE = 1e-13
_PERTURBATION = 1e-8
_HARRIS_SLACK = 1e-11
_SMALL_PIVOT = 1e-4
_PRICING_BLOCK = 64
_PIVOTS_BETWEEN_INVERSIONS = 64


def whitened(vectors: Floats) -> Floats:
    """The centred vectors in orthonormal coordinates of their span: one column for each unit of rank."""
    vectors = centred(vectors)
    sizes = np.abs(vectors).max(axis=0, initial=0)
    if not sizes.any():
        return vectors[:, :0]
    left, singular, _ = np.linalg.svd(vectors[:, sizes > 0] / sizes[sizes > 0], full_matrices=False)
    return centred(np.ascontiguousarray(left[:, singular > _RANK_TOLERANCE * singular[0]]))


def simplex_order(white: Floats, rng: np.random.Generator) -> Indices:
    """The order of emission for whitened vectors. After a numerical stall, it restarts on the rest."""
    order = np.arange(len(white), dtype=np.int64)
    done = 0
    while 0 < white.shape[1] < len(white) - 1:
        emitted = _emit(white, rng)
        if not emitted:
            break
        rest = np.delete(np.arange(len(white)), emitted)
        order[done:] = order[done:][np.concatenate([emitted, rest])]
        done += len(emitted)
        white = whitened(white[rest])
    return order


def _emit(white: Floats, rng: np.random.Generator) -> list[int]:
    """The items in order of emission: all of them, unless the pass stalls."""
    from scipy.linalg import qr
    from scipy.linalg.blas import dger

    n_items, rank = white.shape
    by_independence = qr(white.T, mode="r", pivoting=True, check_finite=False)[1]
    basis: list[int] = by_independence[:rank].tolist()
    pool: list[int] = rng.permutation(by_independence[rank:]).tolist()

    # x = 0 is as degenerate as a vertex can be. Start the basic items at small distinct values, and
    # lengthen them to match, so that x = 1 stays feasible.
    x = np.asarray(rng.uniform(1, 2, rank)) * _PERTURBATION
    vectors = white.copy()
    owed = x @ vectors[basis]  # what the basic items must sum to
    vectors[basis] *= 1 + x[:, None]
    pooled, ones = vectors[pool], np.ones(rank)

    emitted: list[int] = []
    start = booked = idle = 0
    age = _PIVOTS_BETWEEN_INVERSIONS
    while pool:
        if age >= _PIVOTS_BETWEEN_INVERSIONS:
            owed -= vectors[emitted[booked:]].sum(axis=0)
            booked, age = len(emitted), 0
            try:
                inverse = np.linalg.inv(vectors[basis]).T
            except np.linalg.LinAlgError:
                return emitted
            x, prices = (inverse @ owed).clip(0, 1), ones.dot(inverse)
        idle += 1
        if idle > (100 + n_items // _PRICING_BLOCK) * (10 + rank):
            return emitted

        # Price the next block of the pool. The reduced cost of an item is 1 - its price.
        start = start + _PRICING_BLOCK if start + _PRICING_BLOCK < len(pool) else 0
        block = pooled[start : min(start + _PRICING_BLOCK, len(pool))].dot(prices)
        cheapest = int(block.argmin())
        if not block[cheapest] < 0.5:
            continue
        slot = start + cheapest
        fall = inverse.dot(pooled[slot])

        # Harris's ratio test: of the basic items that reach a bound about first, the fastest leaves.
        speed, room = np.abs(fall), np.abs(x - (fall < 0))
        urgency = speed / (room + _HARRIS_SLACK)
        most_urgent = urgency[urgency.argmax()]
        if most_urgent <= 1:
            x -= fall
            leaving, is_full = pool[slot], True
        else:
            row = int((speed * (room * most_urgent <= speed)).argmax())
            pivot = float(fall[row])
            step = room[row] / abs(pivot)
            x -= step * fall
            x[row] = step
            leaving, is_full, basis[row] = basis[row], pivot < 0, pool[slot]
            fall[row] -= 1
            inverse = dger(-1 / pivot, fall, inverse[row].copy(), a=inverse, overwrite_a=True)
            prices = ones.dot(inverse)
            age += 1 if abs(pivot) > _SMALL_PIVOT else _PIVOTS_BETWEEN_INVERSIONS

        if is_full:
            emitted.append(leaving)
            idle, leaving = 0, pool.pop()  # the pool's last item fills the slot
        if slot < len(pool):
            pool[slot], pooled[slot] = leaving, vectors[leaving]
    return emitted + [basis[row] for row in np.argsort(-x)]
