"""How fast the running mean nears the mean, in a Steinitz, a greedy and a random order."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from ..balance import Ordering, greedy_order, random_order, steinitz_order
from ._style import BLUE, GREY, RED, legend, styled

_MOST_GREEDY_ROWS = 20_000
_POINTS = 400


def plot_prefix_errors(
    vectors: ArrayLike, *, norm: float = 2, random_state: int | None = 0, ax: Axes | None = None
) -> Axes:
    """Plot the error of the mean of the first t vectors, in three orders, against the Steinitz bound.

    Each point is the largest error at step t or later. The greedy order takes quadratic time, and is left
    out beyond 20,000 vectors.

    Args:
        vectors: One vector a row, or a flat list such as coverage verdicts.
        norm: The p of the norm that measures the error.
        random_state: Seeds the random and the Steinitz order.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    steinitz = steinitz_order(vectors, norm=norm, random_state=random_state)
    n_vectors = len(steinitz.order)
    if steinitz.bound == 0:
        raise ValueError("There is nothing to plot: it takes at least two vectors that differ.")
    ax = styled(ax, "Error of the running mean", "Vectors taken, t", "Largest error from step t on")

    # The last step is left out: its error is zero in every order.
    steps = np.unique(np.geomspace(1, n_vectors - 1, _POINTS).round().astype(int))

    def draw(ordering: Ordering, colour: str) -> None:
        errors = ordering.prefix_norms / np.arange(1, n_vectors + 1)
        from_then_on = np.maximum.accumulate(errors[::-1])[::-1]
        promise = "" if np.isfinite(ordering.bound) else " (no guarantee)"
        ax.plot(steps, from_then_on[steps - 1], color=colour, label=f"{ordering.method} order{promise}")

    draw(random_order(vectors, norm=norm, random_state=random_state), GREY)
    if n_vectors <= _MOST_GREEDY_ROWS:
        draw(greedy_order(vectors, norm=norm), RED)
    draw(steinitz, BLUE)
    label = f"Steinitz bound, {steinitz.bound:.3g}/t"
    ax.plot(steps, steinitz.bound / steps, color=BLUE, linestyle="--", linewidth=1, label=label)
    ax.set(xscale="log", yscale="log")
    ax.set_ylim(bottom=steinitz.max_prefix_norm / n_vectors / 2)
    legend(ax, "lower left")
    return ax
