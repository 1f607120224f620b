"""Steinitz orders: how far prefixes stray, how time grows with N, and speed against one LP a step.

python benchmarks/steinitz.py [quality] [scaling] [lp] [million]
"""

import argparse
import time

import numpy as np
from scipy.optimize import linprog

from tightsplit.balance import greedy_order, prefix_norms, random_order, steinitz_order

MOST_GREEDY_ROWS = 100_000


def gaussian(n, d):
    return np.random.default_rng(0).normal(size=(n, d))


def skewed_one_hot(n, d):
    shares = 1 / np.arange(1, d + 1)
    return np.eye(d)[np.random.default_rng(0).choice(d, n, p=shares / shares.sum())]


def least_norm_trap(n, _):
    drift = (2 * n) ** -0.5
    return np.repeat([[0, drift], [0, drift], [1, -drift], [-1, -drift]], n // 4, axis=0)


def inner_product_trap(n, _):
    drift = 0.5 * n**-0.5
    return np.repeat([[1, drift], [-1, drift], [0.5, -drift], [-0.5, -drift]], n // 4, axis=0)


def one_lp_a_step(vectors):
    """The textbook construction: from the last place back, drop an item whose weight at a vertex is 0."""
    centred = vectors - vectors.mean(axis=0)
    n, d = centred.shape
    left, dropped = np.arange(n), []
    for size in range(n, d, -1):
        constraints = np.vstack([centred[left].T, np.ones(size)])
        totals = np.append(np.zeros(d), size - 1 - d)
        weights = linprog(np.zeros(size), A_eq=constraints, b_eq=totals, bounds=(0, 1), method="highs-ds").x
        dropped.append(left[weights.argmin()])
        left = np.delete(left, weights.argmin())
    return np.concatenate([left, dropped[::-1]])


def timed(work, *arguments, repeats=1):
    """The result, and the least CPU seconds of the repeats."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work(*arguments)
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def quality(n):
    print(f"Largest prefix over the longest vector, N = {n:,} (target for Steinitz: 2.5)")
    print(f"{'family':<20}{'d':>3}{'Steinitz':>10}{'random':>10}{'greedy':>10}")
    cases = [(family, d, None) for family in (gaussian, skewed_one_hot) for d in (2, 8, 32)]
    for family, d, rule in [
        *cases,
        (least_norm_trap, 2, "least-norm"),
        (inner_product_trap, 2, "inner-product"),
    ]:
        vectors = family(n, d)
        orders = [steinitz_order(vectors), random_order(vectors)]
        if rule and n <= MOST_GREEDY_ROWS:
            orders.append(greedy_order(vectors, rule=rule))
        figures = "".join(f"{each.max_prefix_norm / each.max_vector_norm:>10.2f}" for each in orders)
        print(f"{family.__name__:<20}{d:>3}{figures}", flush=True)


def scaling(sizes, d):
    for n in sizes:
        result, seconds = timed(steinitz_order, gaussian(n, d))
        print(
            f"N = {n:>9,}, d = {d}: {seconds:7.2f} s, {seconds / n * 1e6:5.1f} µs a vector, "
            f"largest prefix {result.max_prefix_norm / result.max_vector_norm:.2f} times the longest vector"
        )


def against_lp():
    vectors = gaussian(1000, 8)
    ours, our_seconds = timed(steinitz_order, vectors, repeats=5)
    theirs, their_seconds = timed(one_lp_a_step, vectors)
    print(f"N = 1,000, d = 8, bound {ours.bound:.1f}")
    print(f"one LP a step   {their_seconds:7.3f} s, largest prefix {prefix_norms(vectors, theirs).max():.1f}")
    print(f"steinitz_order  {our_seconds:7.3f} s, largest prefix {ours.max_prefix_norm:.1f}")
    print(f"{their_seconds / our_seconds:.0f} times faster (target: 100)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["quality", "scaling", "lp"])
    parser.add_argument("--rows", type=int, default=100_000, help="N in the table of quality")
    arguments = parser.parse_args()
    parts = {
        "quality": lambda: quality(arguments.rows),
        "scaling": lambda: scaling([1000, 10_000, 100_000], 32),
        "lp": against_lp,
        "million": lambda: scaling([10_000, 1_000_000], 8),
    }
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part {unknown.pop()!r}; choose from {', '.join(parts)}")
    steinitz_order(gaussian(50, 2))  # imports scipy before any timing
    for part in arguments.parts:
        parts[part]()
        print()


if __name__ == "__main__":
    main()
