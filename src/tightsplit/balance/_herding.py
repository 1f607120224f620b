"""Herding: pick points one at a time so that their running mean tracks a target."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ._heuristics import GreedyRule, length_penalties
from ._inputs import Floats, Indices, Seed, as_count, as_vectors, centred, rescaled
from ._orders import steinitz_order


def herd(
    points: ArrayLike,
    steps: int,
    *,
    target: ArrayLike | None = None,
    replace: bool = True,
    feature_map: Callable[[Floats], ArrayLike] | None = None,
    rule: GreedyRule = "inner-product",
    random_state: Seed = 0,
) -> Indices:
    """Pick `steps` points whose running mean nears the target like 1/t, where random draws give 1/√t.

    With replacement this is Welling's greedy rule. If the points' hull holds a ball of radius ρ about
    the target, and no point is further than R from it, the summed error stays within R²/(2ρ) + R. On
    the hull's edge the rate can fall back to 1/√t.

    Without replacement the picks are the start of a `steinitz_order`, whose bound needs no such ball.
    For a given target, a linear programme first chooses which `steps` points to order.

    A target out of the points' reach is approached as closely as they allow.

    Args:
        points: One point a row.
        steps: How many to pick.
        target: A point, or a sample of points whose mean is meant. By default, the mean of `points`.
        replace: Whether a point may be picked again.
        feature_map: Turns rows of points into rows of features, whose mean is then matched. A kernel's
            feature map gives kernel herding, which matches a whole distribution.
        rule: The greedy rule, with replacement; see `greedy_order`.
        random_state: Seeds the Steinitz order, without replacement.

    Returns:
        The positions of the picked points.

    Examples:
        >>> herd([0, 1], 8, target=0.25)
        array([0, 1, 0, 0, 0, 1, 0, 0])
    """
    offsets = _offsets_from_target(as_vectors(points, "points"), target, feature_map)
    steps, penalties = as_count(steps, "steps"), length_penalties(offsets, rule)
    if steps == 0:
        return np.empty(0, dtype=np.int64)
    if steps > len(offsets) and not replace:
        raise ValueError(f"Cannot pick {steps:,} of {len(offsets):,} points without replacement.")
    if not replace:
        chosen = np.arange(len(offsets)) if target is None else _subset_summing_to_zero(offsets, steps)
        return chosen[steinitz_order(offsets[chosen], random_state=random_state).order[:steps]]
    picks = np.full(steps, length_penalties(offsets, "least-norm").argmin(), dtype=np.int64)
    error = offsets[picks[0]].copy()  # with no error to oppose yet, the first pick is the nearest point
    for step in range(1, steps):
        picks[step] = best = (offsets.dot(error) + penalties).argmin()
        error += offsets[best]
    return picks


def _offsets_from_target(
    points: Floats, target: ArrayLike | None, feature_map: Callable[[Floats], ArrayLike] | None
) -> Floats:
    def features(rows: Floats) -> Floats:
        mapped = rows if feature_map is None else as_vectors(feature_map(rows), "The feature map's result")
        if len(mapped) != len(rows):
            raise ValueError(f"The feature map turned {len(rows):,} points into {len(mapped):,} rows.")
        return mapped

    if len(points) == 0:
        raise ValueError("There are no points to pick from.")
    if target is None:
        return rescaled(centred(features(points)))[0]
    sample = as_vectors([target] if np.isscalar(target) else target, "target")  # type: ignore[arg-type]
    if np.ndim(target) == 1 and points.shape[1] > 1:
        sample = sample.T
    if len(sample) == 0 or sample.shape[1] != points.shape[1]:
        raise ValueError(
            f"target must be a point of {points.shape[1]} numbers, or rows of such points; "
            f"got shape {np.shape(target)}."
        )
    return rescaled(features(points) - features(sample).mean(axis=0))[0]


def _subset_summing_to_zero(offsets: Floats, size: int) -> Indices:
    """`size` rows whose sum is near zero, by rounding the fractional subset with the least ℓ¹ sum.

    At a vertex at most d + 1 shares are fractional, so rounding moves the sum by at most (d + 1)·max‖z‖.
    """
    from scipy.optimize import linprog

    n_points, width = offsets.shape
    gaps = np.eye(width + 1, width)
    solution = linprog(
        np.append(np.zeros(n_points), np.ones(2 * width)),
        A_eq=np.hstack([np.vstack([offsets.T, np.ones(n_points)]), gaps, -gaps]),
        b_eq=np.append(np.zeros(width), size),
        bounds=[(0, 1)] * n_points + [(0, None)] * (2 * width),
    )
    if not solution.success:
        raise ArithmeticError(f"Could not choose the points: {solution.message}")
    return np.argsort(-solution.x[:n_points], kind="stable")[:size]
