"""Plots of what happened on labelled rows."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .. import metrics
from ..audit import CoverageCheck
from ..core._arrays import finite_vector, require_length
from ..core._levels import Level, as_fraction
from ..core._messages import percent
from ..diagnostics import CoverageTable
from ._style import (
    BLUE,
    GREY,
    INK,
    PALE_BLUE,
    RED,
    legend,
    list_height,
    name_rows,
    percent_tick,
    short,
    styled,
)

_MOST_INTERVALS = 150
_MOST_BANDS = 24


def plot_coverage(table: CoverageTable, confidence_level: Level, *, ax: Axes | None = None) -> Axes:
    """Plot the coverage of each set of rows with its exact range. A range wholly below the level is orange.

    Args:
        table: From one of the `diagnostics.coverage_by` functions.
        confidence_level: The level to compare with.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    level, rows = float(as_fraction(confidence_level)), np.arange(len(table.labels))
    xlabel = f"Coverage with its {percent(table.certainty)} range; dashed at {percent(level)}"
    ax = styled(ax, f"Coverage by {short(table.by)}", xlabel, height=list_height(len(rows)))
    colours = [RED if high < level else BLUE for high in table.high]
    ax.axvline(level, color=GREY, linestyle="--", linewidth=1)
    ax.hlines(rows, table.low, table.high, colors=colours, linewidth=5, alpha=0.3)
    ax.scatter(table.coverage, rows, c=colours, s=36, zorder=3)
    name_rows(
        ax, table.labels, [f"{hits:,} of {n:,}" for hits, n in zip(table.covered, table.n_rows, strict=True)]
    )
    ax.xaxis.set_major_formatter(percent_tick)
    return ax


def plot_coverage_by_level(table: CoverageTable, *, ax: Axes | None = None) -> Axes:
    """Plot the coverage against the level. A well calibrated model follows the diagonal.

    Args:
        table: From `diagnostics.coverage_by_level`.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    ax = styled(ax, "Coverage against level", "Level asked for", "Coverage")
    order = np.argsort(table.labels)
    levels = np.array(table.labels, dtype=np.float64)[order]
    ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1, label="as asked")
    label = f"{percent(table.certainty)} range"
    ax.fill_between(levels, table.low[order], table.high[order], color=PALE_BLUE, linewidth=0, label=label)
    label = f"measured on {table.n_rows[0]:,} rows"
    ax.plot(levels, table.coverage[order], "o-", color=BLUE, linewidth=1.4, markersize=4, label=label)
    ax.set(xlim=(0, 1.01), ylim=(0, 1.02))
    ax.xaxis.set_major_formatter(percent_tick)
    ax.yaxis.set_major_formatter(percent_tick)
    legend(ax, "upper left")
    return ax


def plot_intervals(
    y: ArrayLike,
    intervals: ArrayLike,
    prediction: ArrayLike | None = None,
    *,
    target: str = "target",
    ax: Axes | None = None,
) -> Axes:
    """Plot intervals against the true values, from the lowest prediction to the highest.

    Of many rows, 150 are drawn, evenly spaced in that order; the legend counts them all. An infinite bound
    runs off the plot.

    Args:
        y: The true values.
        intervals: Their intervals at one level, of shape (rows, 2).
        prediction: The model's predictions. Without them, rows go by the middles of their intervals.
        target: The name for the vertical axis.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    covered, truth = metrics.covered(y, intervals), finite_vector(y, "The target")
    if covered.ndim != 1 or not len(covered):
        raise ValueError("Give some rows' intervals at one level, such as intervals[:, :, 0].")
    bounds = np.asarray(intervals, dtype=np.float64)
    centres = np.where(np.isfinite(bounds), bounds, 0).sum(axis=1)
    if prediction is not None:
        centres = finite_vector(prediction, "The prediction")
        require_length(centres, len(truth), "predictions")
    spaced = np.linspace(0, len(truth) - 1, min(len(truth), _MOST_INTERVALS)).round().astype(int)
    rows = np.argsort(centres, kind="stable")[spaced]
    which = "Rows" if len(rows) == len(truth) else f"{len(rows)} of the {len(truth):,} rows"
    order = "interval" if prediction is None else "prediction"
    ax = styled(ax, "Intervals and true values", f"{which}, by rising {order}", short(target))

    values = np.append(bounds[rows], truth[rows])
    least, greatest = values[np.isfinite(values)].min(), values[np.isfinite(values)].max()
    span = (greatest - least) or abs(greatest) or 1.0
    view = least - 0.05 * span, greatest + 0.18 * span
    across, (lower, upper), hit = np.arange(len(rows)), np.clip(bounds[rows], *view).T, covered[rows]
    ax.vlines(across, lower, upper, color=PALE_BLUE, linewidth=min(6.0, 230 / len(rows)))
    if prediction is not None:
        ax.plot(across, centres[rows], color=BLUE, linewidth=1.2, label="prediction")
    ax.scatter(across[hit], truth[rows][hit], s=8, color=INK, zorder=3, label=f"{covered.sum():,} covered")
    label = f"{(~covered).sum():,} missed"
    ax.scatter(
        across[~hit], truth[rows][~hit], s=20, color=RED, marker="x", linewidth=1.3, zorder=3, label=label
    )
    ax.set(xticks=[], ylim=view)
    legend(ax, "upper left", columns=3)
    return ax


def plot_bands(check: CoverageCheck, *, ax: Axes | None = None) -> Axes:
    """Plot each coverage that an audit measured, against the band that chance explains.

    Of more than 24 segments, those that are least likely by chance are drawn.

    Args:
        check: From `check_coverage`, or an audit's `coverage`.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    telling = sorted(check.bands, key=lambda band: (band.segment is not None, band.p_value))[:_MOST_BANDS]
    bands = [band for band in check.bands if any(band is each for each in telling)]
    rows, sizes = np.arange(len(bands)), np.array([band.n_rows for band in bands])
    xlabel = "Coverage, and the band that chance explains"
    ax = styled(ax, "Coverage of the labelled rows", xlabel, height=1.3 + 0.36 * len(bands))
    low, high = np.array([[band.low, band.high] for band in bands]).T / sizes
    ax.hlines(rows, low, high, color=PALE_BLUE, linewidth=11)
    colours = [RED if band.verdict == "below" else BLUE for band in bands]
    ax.scatter([band.coverage for band in bands], rows, c=colours, s=36, zorder=3)
    names = [
        f"{percent(b.confidence_level)}, {'all rows' if b.segment is None else b.segment}" for b in bands
    ]
    name_rows(ax, names, [f"{band.covered:,} of {band.n_rows:,}" for band in bands])
    ax.xaxis.set_major_formatter(percent_tick)
    return ax
