"""The one look of all plots, and users' text made safe to draw."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._errors import printable

# Told apart by colour-blind readers too.
BLUE, PALE_BLUE, RED = "#0072B2", "#BBD9EC", "#D55E00"
INK, GREY, FAINT = "#1F2933", "#6B7680", "#E4E8EC"

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_LABEL = 32


def plain(value: object) -> str:
    """A value as one line of text, with its control codes spelt out."""
    return printable(str(value)).replace("\n", "\\n")


def short(value: object) -> str:
    """The same, cut to fit beside an axis."""
    text = plain(value)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def number_tick(value: float, position: float) -> str:
    """A tick's label in full, with no offset in the corner for the reader to add."""
    return f"{value:,.12g}"


def percent_tick(share: float, position: float) -> str:
    """A tick's label as a percentage."""
    return f"{share * 100:.5g}%"


def styled(ax: Axes | None, title: str, xlabel: str, ylabel: str = "", *, height: float = 3.5) -> Axes:
    """The Axes to draw on, new if need be, with its title and labels."""
    if ax is None:
        ax = Figure(figsize=(5.8, height), dpi=130, layout="constrained").subplots()
    ax.set_title(title, loc="left", color=INK, fontsize=11, fontweight="bold", pad=10, **AS_TEXT)
    ax.set_xlabel(xlabel, color=GREY, fontsize=9.5, **AS_TEXT)
    ax.set_ylabel(ylabel, color=GREY, fontsize=9.5, **AS_TEXT)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(which="both", colors=GREY, labelsize=9, length=0, pad=5)
    ax.xaxis.set_major_formatter(number_tick)
    ax.yaxis.set_major_formatter(number_tick)
    ax.locator_params(axis="x", nbins=5)
    ax.grid(axis="y", color=FAINT, linewidth=0.8)
    ax.set_axisbelow(True)
    return ax


def name_rows(ax: Axes, labels: Sequence[object], notes: Sequence[str] = ()) -> None:
    """Turn the vertical axis into a list, read from the top, with a note at the right of each row."""
    ax.set_yticks(range(len(labels)), [short(label) for label in labels], color=INK, **AS_TEXT)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    for row, note in enumerate(notes):
        ax.text(1.02, row, note, transform=ax.get_yaxis_transform(), va="center", color=GREY, fontsize=8.5)


def list_height(n_rows: int) -> float:
    """The height in inches of a plot that lists this many rows."""
    return max(3.5, 1.2 + 0.26 * n_rows)


def legend(ax: Axes, location: Any = "best", columns: int = 1) -> None:
    """A quiet legend."""
    ax.legend(loc=location, ncols=columns, fontsize=8.5, labelcolor=INK, edgecolor="none", framealpha=0.85)


def say_instead(ax: Axes, message: str) -> Axes:
    """Put a sentence where there is nothing to draw."""
    ax.text(0.5, 0.5, message, transform=ax.transAxes, ha="center", va="center", color=GREY, **AS_TEXT)
    ax.set_axis_off()
    return ax
