"""Reorderings that usually shorten the prefixes, and promise nothing."""

from typing import Literal, get_args

import numpy as np

from ._inputs import Floats, Indices

GreedyRule = Literal["least-norm", "inner-product"]


def length_penalties(vectors: Floats, rule: GreedyRule) -> Floats:
    """What a greedy rule adds to s·z before it takes the least: ‖s + z‖² is ‖s‖² + 2(s·z + ‖z‖²/2)."""
    if rule not in get_args(GreedyRule):
        raise ValueError(f"rule must be 'least-norm' or 'inner-product'; got {rule!r}.")
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return squares / 2 if rule == "least-norm" else np.zeros(len(vectors))


def greedy_pass(vectors: Floats, order: Indices, window: int, rule: GreedyRule = "least-norm") -> Indices:
    """Take, again and again, the best of the first `window` items of `order` that are left."""
    # With the penalty as a last column, and a 1 after the running sum, one product scores the window.
    rows = np.column_stack([vectors, length_penalties(vectors, rule)])[order]
    n_items, window = len(order), min(window, len(order))
    state = np.append(np.zeros(vectors.shape[1]), 1.0)
    candidates, held, taken = rows[:window], list(range(window)), []
    for following in range(window, n_items + window):
        best = candidates.dot(state).argmin()
        taken.append(held[best])
        state += candidates[best]
        state[-1] = 1
        if following < n_items:
            held[best], candidates[best] = following, rows[following]
        else:
            held[best], candidates[best] = held[-1], candidates[-1]
            held.pop()
            candidates = candidates[:-1]
    return order[taken]


def pair_pass(vectors: Floats, order: Indices) -> Indices:
    """Send one of each consecutive pair to the front half and the other, reversed, to the back half.

    A prefix of either half is half an old prefix, plus or minus half the running difference between
    the halves. Each pair is dealt so as to shrink that difference, so long prefixes roughly halve.
    """
    paired = len(order) - len(order) % 2
    firsts, seconds = order[0:paired:2], order[1:paired:2]
    difference = np.zeros(vectors.shape[1])
    swapped = []
    for gap in vectors[firsts] - vectors[seconds]:
        swapped.append(gap.dot(difference) > 0)
        if swapped[-1]:
            difference -= gap
        else:
            difference += gap
    front, back = np.where(swapped, seconds, firsts), np.where(swapped, firsts, seconds)
    return np.concatenate([front, order[paired:], back[::-1]])
