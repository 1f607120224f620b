"""The demo's picture: a map of interval widths, and the intervals along one line of it."""

from matplotlib.figure import Figure

from ..core._arrays import FloatArray
from ..metrics import covered
from ._style import GREY, INK, PALE_BLUE, RED, legend, styled


def terrain_figure(places: FloatArray, heights: FloatArray, *, usual: FloatArray, ours: FloatArray) -> Figure:
    """Draw two sets of intervals on a grid of places. All but `heights` end in an axis of two."""
    figure = Figure(figsize=(11, 4.8), dpi=100, layout="constrained")
    axes = figure.subplot_mosaic([["map", "usual"], ["map", "ours"]], width_ratios=[1, 1.25])
    longitude, latitude, line = places[0, :, 0], places[:, 0, 1], 2 * len(heights) // 3

    ax = styled(axes["map"], "Wide in the mountains, narrow on the flat", "Longitude", "Latitude")
    widths = ax.pcolormesh(longitude, latitude, ours[..., 1] - ours[..., 0], cmap="Blues", rasterized=True)
    ax.contour(longitude, latitude, heights, [0], colors=INK, linewidths=0.5)
    ax.axhline(latitude[line], color=RED, linestyle="--", linewidth=1.2)
    scale = figure.colorbar(widths, ax=ax)
    scale.set_label("Width of the 90% interval, in metres", color=GREY, fontsize=9.5)
    scale.ax.tick_params(colors=GREY, labelsize=9)

    axes["ours"].sharey(axes["usual"])
    for name, title, intervals in (
        ("usual", "Along the dashed line: a 50/50 split and one width", usual[line]),
        ("ours", "The same model and rows with tightsplit", ours[line]),
    ):
        ax = styled(axes[name], title, "Longitude" if name == "ours" else "", "Metres")
        missed = ~covered(heights[line], intervals)
        ax.fill_between(longitude, *intervals.T, color=PALE_BLUE, linewidth=0, label="90% interval")
        ax.plot(longitude, heights[line], color=INK, linewidth=1, label="true height")
        ax.scatter(longitude[missed], heights[line][missed], color=RED, s=14, zorder=3, label="missed")
    legend(axes["usual"], "upper center")
    return figure
