"""The paper's two figures, drawn from their tables."""

from itertools import product

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ._studies import N_SUBSETS
from ._tables import best_rows

# Told apart by colour-blind readers too.
_NOISE_STYLES = {
    "normal": ("Normal", "#0072B2"),
    "t": ("Student's t(5)", "#009E73"),
    "lognormal": ("Lognormal", "#D55E00"),
}
_MODEL_NAMES = {"linear": "Least squares", "kernel": "Nadaraya-Watson", "network": "ReLU network"}
_SHARE_LABEL = "Training share (%)"
_KEYS = [
    Patch(color="0.4", alpha=0.25, linewidth=0, label="±2 standard errors"),
    Line2D([], [], color="0.4", linestyle="--", linewidth=1, marker="o", markersize=5, label="Shortest"),
]


def draw_figure1(table: pd.DataFrame) -> Figure:
    """Mean length against the training share: a row of panels a model and function, a column a size.

    Args:
        table: A reproduction's `tables[1]`.

    Returns:
        The matplotlib figure.
    """
    table = table[table["model"].isin(_MODEL_NAMES)]
    rows, sizes = list(table.groupby(["model", "function"], sort=False)), sorted(set(table["n"]))
    figure = Figure(figsize=(2.6 * len(sizes), 2.3 * len(rows) + 0.7), layout="constrained")
    panels = figure.subplots(len(rows), len(sizes), sharex=True, squeeze=False)
    for (i, ((model, function), row)), (j, n) in product(enumerate(rows), enumerate(sizes)):
        axes = panels[i, j]
        for noise, curve in row[row["n"] == n].groupby("noise", sort=False):
            colour = _NOISE_STYLES[noise][1]
            _draw_curve(axes, curve, colour)
            axes.axhline(curve["oracle_length"].iloc[0], color=colour, linestyle="-.", linewidth=0.8)
        if i == 0:
            axes.set_title(f"n = {n:,}")
        if j == 0:
            name = _MODEL_NAMES[model] + ("" if function == "linear" else f", {function}")
            axes.set_ylabel(f"{name}\n{row['repeats'].iloc[0]:,} repeats")
    figure.supxlabel(_SHARE_LABEL)
    figure.supylabel("Mean length of the 90% interval")
    noises = [Line2D([], [], color=colour, label=label) for label, colour in _NOISE_STYLES.values()]
    oracle = Line2D([], [], color="0.4", linestyle="-.", linewidth=0.8, label="Oracle")
    figure.legend(handles=[*noises, *_KEYS, oracle], loc="outside upper center", ncols=6, frameon=False)
    return figure


def draw_figure2(table: pd.DataFrame) -> Figure:
    """Mean length against the training share on the concrete data: on subsets, and on all their rows.

    Args:
        table: A reproduction's `tables[2]`.

    Returns:
        The matplotlib figure.
    """
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    titles = (f"Mean over {N_SUBSETS} subsets of {{:,}} rows", "All {:,} rows")
    for axes, title, (n, curve) in zip(figure.subplots(1, 2), titles, table.groupby("n"), strict=True):
        _draw_curve(axes, curve, _NOISE_STYLES["normal"][1])
        axes.set(title=title.format(n), xlabel=_SHARE_LABEL, ylabel="Mean length of the 90% interval")
    mean = Line2D(
        [], [], color=_NOISE_STYLES["normal"][1], label=f"Mean of {table['repeats'].iloc[0]:,} shuffles"
    )
    figure.legend(handles=[mean, *_KEYS], loc="outside upper center", ncols=3, frameon=False)
    return figure


def _draw_curve(axes: Axes, curve: pd.DataFrame, colour: str) -> None:
    percent, length, margin = 100 * curve["share"], curve["length"], 2 * curve["standard_error"]
    axes.fill_between(percent, length - margin, length + margin, color=colour, alpha=0.25, linewidth=0)
    axes.plot(percent, length, color=colour, linewidth=1.4)
    best = best_rows(curve).iloc[0]
    axes.axvline(100 * best["share"], color=colour, linestyle="--", linewidth=0.8)
    axes.plot(100 * best["share"], best["length"], "o", color=colour, markersize=5)
    axes.spines[["top", "right"]].set_visible(False)
