"""The page of a panel's forecasts: fans, and the coverage by horizon and by series."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from ..core._messages import percent
from ..overview._words import rounded
from ..streams._forecasts import ForecastIntervals
from ._page import Fact, Page, Plot, Section
from ._style import (
    BLUE,
    GREY,
    INK,
    RED,
    legend,
    list_height,
    name_rows,
    percent_tick,
    say_instead,
    short,
    styled,
)

_EXAMPLES = 3
_MOST_FANS = 4
_MOST_SERIES = 15
_MOST_HORIZONS = 24
_WELL_BELOW = 0.05


def plot_fan(intervals: ForecastIntervals, series: Any = None, *, ax: Axes | None = None) -> Axes:
    """Plot a series' recent actuals with their shortest forecasts' intervals, and the fan of its last cutoff.

    Args:
        intervals: After `fit` or `replay`.
        series: Its label; by default, the first.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    tables = {level: intervals.recent(level) for level in sorted(intervals.levels, reverse=True)}
    labels = next(iter(tables.values())).series.tolist()
    series = labels[0] if series is None else series
    if not (own := np.array([label == series for label in labels])).any():
        raise ValueError(f"There is no recent forecast of the series {series!r}.")
    ax = styled(ax, "The latest forecasts" if series is None else short(series), "", short(intervals.target))
    for place, (level, table) in enumerate(tables.items()):
        rows = table[own].sort_values(["time", "cutoff"]).replace([np.inf, -np.inf], np.nan)
        fan = rows[rows.cutoff == rows.cutoff.max()]
        shade: dict[str, Any] = {"color": BLUE, "alpha": 0.18 + 0.1 * place, "label": percent(level)}
        if len(fan) > 1:
            ax.fill_between(fan.time, fan.lower, fan.upper, linewidth=0, **shade)
        else:
            ax.vlines(fan.time, fan.lower, fan.upper, linewidth=9, **shade)
    ax.plot(fan.time, fan.forecast, ".-", color=BLUE, linewidth=1.4, label="forecast")
    known = (
        tables[intervals.levels[0]][own]
        .dropna(subset="actual")
        .sort_values(["time", "cutoff"])
        .drop_duplicates("time", keep="last")
    )
    past = known[(known.time < fan.time.min()) & np.isfinite(known.upper)]
    ax.vlines(past.time, past.lower, past.upper, color=BLUE, alpha=0.18, linewidth=5)
    ax.plot(known.time, known.actual, ".-", color=INK, linewidth=0.8, label="actual")
    missed = known[(known.actual < known.lower) | (known.actual > known.upper)]
    if len(missed):
        ax.scatter(missed.time, missed.actual, s=40, color=RED, marker="x", zorder=3, label="missed")
    if fan.time.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    ax.margins(y=0.2)
    legend(ax, "upper left", columns=5)
    return ax


def forecast_page(intervals: ForecastIntervals, *, notes: Sequence[str] = ()) -> Page:
    """A page that shows the latest forecasts, and the coverage by horizon and by series.

    Args:
        intervals: After `fit` or `replay`.
        notes: Further sentences for the reader, such as rows that were dropped.

    Returns:
        The page, whose `save` writes one HTML file.
    """
    level, summary = intervals.levels[0], intervals.summary().splitlines()
    horizons, series = (
        intervals.coverage_by_horizon(),
        intervals.coverage_by_series().sort_values("coverage", kind="stable"),
    )
    facts, answer, share = [], "No interval can be judged yet.", level
    if len(horizons):
        share = horizons.covered.sum() / horizons.n_rows.sum()
        answer = f"The {percent(level)} intervals have held {share:.1%} of the actuals so far."
        facts = [
            Fact(f"{horizons.n_rows.sum():,}", "intervals judged"),
            Fact(f"{horizons.coverage.min():.1%}", "at the worst horizon"),
        ]
        if len(series) > 1:
            facts.append(Fact(f"{series.coverage.iloc[0]:.1%}", f"in the worst of {len(series):,} series"))
    recent = intervals.recent()
    sizes = recent.forecast.abs().groupby(recent.series.to_numpy(), dropna=False, sort=False).mean()
    largest = [None] if len(sizes) == 1 else sizes.nlargest(_MOST_FANS).index.tolist()
    caption = (
        "Bars are the intervals of each past time's latest forecast; the fan is that of the last cutoff."
    )
    spaced = horizons.iloc[:: -(-len(horizons) // _MOST_HORIZONS) or 1]
    coverage = [
        Plot(
            _plot_shares(spaced, level, "Coverage by horizon"),
            "By how many steps ahead the forecast was made.",
        )
    ]
    if len(series) > 1:
        caption_of_series = (
            "The worst first. Nothing is promised for one series, and a short one strays by chance."
        )
        coverage.append(
            Plot(_plot_shares(series.head(_MOST_SERIES), level, "Coverage by series"), caption_of_series)
        )
    sections = [
        Section(
            "The latest forecasts" + " of the largest series" * (len(sizes) > _MOST_FANS),
            plots=[Plot(plot_fan(intervals, each), caption * (not at)) for at, each in enumerate(largest)],
        ),
        Section("How often the intervals held", plots=coverage),
        Section("How it was made", points=[("The guarantee", "\n".join(summary[1:]))], folded=True),
    ]
    points = [("The forecasts", summary[0]), *_questions(recent, series, level, notes)]
    return Page(
        f"Intervals on forecasts of {intervals.target}",
        answer,
        facts,
        points,
        sections,
        share < level - _WELL_BELOW,
    )


def _questions(
    recent: pd.DataFrame, series: pd.DataFrame, level: float, notes: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """What a planner asks first, from the recent forecasts."""
    known, bounded = recent.dropna(subset="actual"), recent[np.isfinite(recent.upper - recent.lower)]
    if len(known):
        medians = known.actual.groupby(known.series.to_numpy(), dropna=False).transform("median")
        error, guess = (
            rounded(each, each)
            for each in ((known.actual - centre).abs().mean() for centre in (known.forecast, medians))
        )
        yield (
            "How good are they?",
            f"Since {str(known.time.min()).removesuffix(' 00:00:00')}, forecasts were off by {error} on "
            f"average. Guessing each series' median of that stretch would have been off by {guess}.",
        )
    if len(bounded):
        width = (bounded.upper - bounded.lower).median()
        yield (
            "How wide are they?",
            f"A typical {percent(level)} interval has a width of {rounded(width, width)}, from its lower "
            "end to its upper.",
        )
        latest = (
            bounded[bounded.cutoff == bounded.cutoff.max()]
            .sort_values("time", kind="stable")
            .drop_duplicates("series")
        )
        yield "For example", "\n".join(map(_example, latest.nlargest(_EXAMPLES, "forecast").itertuples()))
    weak = series[series.coverage < level - _WELL_BELOW].head(_EXAMPLES) if len(series) > 1 else series[:0]
    lines = [
        f"In {row.Index}, only {row.covered:,} of {row.n_rows:,} intervals held the actual."
        for row in weak.itertuples()
    ]
    yield (
        "Where not to trust it",
        "\n".join([*lines, "The promise is for the long run, and not for one series or one period.", *notes]),
    )


def _example(row: Any) -> str:
    forecast, lower, upper = (
        rounded(each, row.upper - row.lower) for each in (row.forecast, row.lower, row.upper)
    )
    where = ", ".join(
        str(each).removesuffix(" 00:00:00") for each in (row.series, row.time) if each is not None
    )
    return f"{where}: forecast {forecast}, likely between {lower} and {upper}."


def _plot_shares(table: pd.DataFrame, level: float, title: str) -> Axes:
    """With no binomial range: errors that overlap in time are not independent."""
    ax = styled(None, title, f"Coverage; dashed at {percent(level)}", height=list_height(len(table)))
    if not len(table):
        return say_instead(ax, "No interval can be judged yet.")
    ax.axvline(level, color=GREY, linestyle="--", linewidth=1)
    colours = [RED if share < level - _WELL_BELOW else BLUE for share in table.coverage]
    ax.scatter(table.coverage, range(len(table)), c=colours, s=36, zorder=3)
    name_rows(
        ax,
        table.index.tolist(),
        [f"{hits:,} of {n:,}" for hits, n in zip(table.covered, table.n_rows, strict=True)],
    )
    ax.set_xlim(min(table.coverage.min(), level - 0.1) - 0.02, 1.005)
    ax.xaxis.set_major_formatter(percent_tick)
    return ax
