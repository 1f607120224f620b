"""How fast the running mean nears the mean, in a Steinitz, a greedy and a random order."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..balance import Ordering, greedy_order, random_order, steinitz_order

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_GREEDY_ROWS = 20_000
_POINTS = 400


def plot_prefix_errors(
    vectors: ArrayLike, *, norm: float = 2, random_state: int | None = 0, ax: "Axes | None" = None
) -> "Axes":
    """Plot the error of the mean of the first t vectors, in three orders, against the Steinitz bound.

    Each point is the largest error at step t or later. The greedy order takes quadratic time, and is left
    out beyond 20,000 vectors.

    Args:
        vectors: One vector a row, or a flat list such as coverage verdicts.
        norm: The p of the norm that measures the error.
        random_state: Seeds the random and the Steinitz order.
        ax: Where to draw; by default, on a new figure.
    """
    steinitz = steinitz_order(vectors, norm=norm, random_state=random_state)
    n_vectors = len(steinitz.order)
    if steinitz.bound == 0:
        raise ValueError("There is nothing to plot: it takes at least two vectors that differ.")
    if ax is None:
        from matplotlib.figure import Figure

        ax = Figure(figsize=(6.4, 4), layout="constrained").subplots()

    # The last step is left out: its error is zero in every order.
    steps = np.unique(np.geomspace(1, n_vectors - 1, _POINTS).round().astype(int))

    def draw(ordering: Ordering, colour: str) -> None:
        errors = ordering.prefix_norms / np.arange(1, n_vectors + 1)
        from_then_on = np.maximum.accumulate(errors[::-1])[::-1]
        promise = "" if np.isfinite(ordering.bound) else " (no guarantee)"
        ax.plot(steps, from_then_on[steps - 1], color=colour, label=f"{ordering.method} order{promise}")

    draw(random_order(vectors, norm=norm, random_state=random_state), "#999999")
    if n_vectors <= _MOST_GREEDY_ROWS:
        draw(greedy_order(vectors, norm=norm), "#E69F00")
    draw(steinitz, "#0072B2")
    label = f"Steinitz bound, {steinitz.bound:.3g}/t"
    ax.plot(steps, steinitz.bound / steps, color="#0072B2", linestyle="--", linewidth=1, label=label)
    ax.set(
        xscale="log", yscale="log", xlabel="Vectors taken, t", ylabel="Largest error of the mean from t on"
    )
    ax.set_ylim(bottom=steinitz.max_prefix_norm / n_vectors / 2)
    ax.legend(frameon=False, loc="lower left")
    return ax
