"""Plots of what was chosen: the split, the shape, and the coverage that follows."""

from math import floor
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import betaincinv, betaln, xlog1py, xlogy

from ..core._levels import as_levels
from ..core._messages import number, percent
from ..core._ranks import conformal_rank, covered_placements
from ..planning._plan import SplitPlan
from ._style import (
    AS_TEXT,
    BLUE,
    GREY,
    INK,
    PALE_BLUE,
    RED,
    legend,
    name_rows,
    percent_tick,
    say_instead,
    short,
    styled,
)

_USUAL_SPLITS = ((0.5, "50/50", "s"), (0.8, "80/20", "D"))


def plot_plan(plan: SplitPlan, *, ax: Axes | None = None) -> Axes:
    """Plot the predicted length at each split, with the chosen one beside 50/50 and 80/20.

    A plan that no pilot measured has no curve, and is drawn as one divided bar.

    Args:
        plan: From `plan_split`, or a fitted model's `plan_`.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    if plan.curve is None or not np.isfinite(plan.predicted_length or np.inf):
        return _plot_division(plan, ax)
    (n_train, n_calibration), curve = plan.unit_counts, plan.curve
    n_units, units = n_train + n_calibration, "groups" if plan.group_counts else "rows"
    ax = styled(ax, f"Predicted {short(plan.measure)}, by split", f"Share of the {units} that train")
    shares, chosen = 1 - curve.n_calibration / n_units, curve.at(n_calibration)
    # Ranks are whole numbers, so the curve is a saw. The bold line joins the tips of its teeth.
    length = curve.length
    tips = (length <= np.minimum.accumulate(length)) | (length <= np.minimum.accumulate(length[::-1])[::-1])
    ax.plot(shares, length, color=PALE_BLUE, linewidth=1)
    ax.plot(shares[tips], length[tips], color=BLUE, linewidth=1.8)
    label = f"chosen, {n_train:,} + {n_calibration:,} {units}: {number(chosen)}"
    ax.plot(
        n_train / n_units,
        chosen,
        "o",
        color=RED,
        markersize=9,
        markeredgecolor="white",
        label=label,
        zorder=4,
    )
    marked = [chosen]
    for share, name, marker in _USUAL_SPLITS:
        usual = curve.at(n_units - floor(n_units * share))
        if np.isfinite(usual):
            label = f"{name}: {number(usual)} ({usual / chosen - 1:+.1%})"
            ax.plot(share, usual, marker, color=INK, markerfacecolor="white", markersize=5.5, label=label)
            marked.append(usual)
    # The curve soars at both ends, so the view keeps to the part where the choice lies.
    least = float(curve.length.min())
    span = max(2.2 * (max(marked) - least), 0.06 * least)
    ax.set_ylim(least - 0.1 * span, least + span)
    ax.set_xlim(max(0.0, min(0.2, n_train / n_units - 0.1)), 1.01)
    ax.set_ylabel(f"Mean {short(plan.measure)}", **AS_TEXT)
    ax.xaxis.set_major_formatter(percent_tick)
    legend(ax, "upper center")
    return ax


def _plot_division(plan: SplitPlan, ax: Axes | None) -> Axes:
    ax = styled(ax, "How the rows are divided", "Rows", height=2.0)
    ax.barh(0, plan.n_train, 0.8, color=PALE_BLUE, label=f"{plan.n_train:,} {plan.training_job}")
    ax.barh(
        0, plan.n_calibration, 0.8, left=plan.n_train, color=BLUE, label=f"{plan.n_calibration:,} calibrate"
    )
    ax.set(yticks=[], ylim=(-0.5, 1.2), xlim=(0, plan.n_rows))
    legend(ax, "upper left", columns=2)
    return ax


def plot_candidate_widths(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the estimated mean width of each shape that a fitted regressor considered.

    Args:
        model: The regressor, or its `shape_`.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    shape = getattr(model, "shape_", model)
    if not hasattr(shape, "candidate_widths"):
        raise ValueError(f"Give a fitted ConformalRegressor or its shape_; got {type(model).__name__}.")
    ax = styled(ax, "Estimated width of each shape", "Mean width, estimated on training rows")
    widths = {name: width for name, width in shape.candidate_widths.items() if np.isfinite(width)}
    if not widths:
        return say_instead(ax, "No other shape was considered.")
    colours = [BLUE if name == shape.name else PALE_BLUE for name in widths]
    ax.barh(range(len(widths)), list(widths.values()), 0.6, color=colours)
    plain_width = widths.get("absolute")
    notes = [
        number(width) + (f" ({width / plain_width - 1:+.0%})" if plain_width and name != "absolute" else "")
        for name, width in widths.items()
    ]
    name_rows(ax, [f"{name} (chosen)" if name == shape.name else name for name in widths], notes)
    ax.grid(axis="y", visible=False)
    ax.locator_params(axis="x", nbins=3)
    return ax


def plot_residuals(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the out-of-fold errors of a fitted `CrossConformalRegressor`, which set its intervals' width.

    Args:
        model: The fitted regressor.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    ax = styled(ax, "Errors on rows that each model left out", "Absolute error", "Rows")
    errors, level = model.residuals_, as_levels(model.confidence_level)[0]
    ax.hist(errors, min(40, 5 + len(errors) // 10), color=PALE_BLUE, edgecolor="white")
    if (rank := conformal_rank(len(errors), level)) <= len(errors):
        usual = np.sort(errors)[rank - 1]
        ax.axvline(usual, color=BLUE, label=f"usual half-width at {percent(level)}: {number(usual)}")
        legend(ax, "upper right")
    return ax


def plot_coverage_law(
    plan: SplitPlan, confidence_level: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Plot the Beta law: how the coverage of one fitted model varies with the luck of its calibration rows.

    With strata it is the law of the smallest one. Groups, weights and time order have no such law.

    Args:
        plan: From `plan_split`, or a fitted model's `plan_`.
        confidence_level: One level; by default, the plan's first.
        ax: Where to draw; by default, on a new figure.

    Returns:
        The axes.
    """
    level = plan.confidence_levels[0] if confidence_level is None else confidence_level
    ax = styled(ax, "Where this one model's coverage lies", "Coverage of new rows")
    spread, size = plan.coverage_range(level), plan.deciding_size(level)
    if spread is None:
        return say_instead(ax, "The law does not hold with groups, shift or time order.")
    hits = covered_placements(size, level, plan.lower_tail_share, plan.promise.stratum_certainty)
    misses = size + 1 - hits
    if not hits or not misses:
        return say_instead(ax, f"There are too few calibration rows for {percent(level)}.")

    def density(coverage: Any) -> Any:
        return np.exp(xlogy(hits - 1, coverage) + xlog1py(misses - 1, -coverage) - betaln(hits, misses))

    least, greatest = betaincinv(hits, misses, [2e-4, 1 - 2e-4])
    everywhere, usually = np.linspace(least, greatest, 300), np.linspace(*spread, 200)
    label = f"9 times in 10: {spread[0]:.1%} to {spread[1]:.1%}"
    ax.fill_between(usually, density(usually), color=PALE_BLUE, linewidth=0, label=label)
    ax.plot(everywhere, density(everywhere), color=BLUE, linewidth=1.6)
    ax.axvline(level, color=GREY, linestyle="--", linewidth=1, ymax=0.83, label=f"level, {percent(level)}")
    ax.set(yticks=[], ylim=(0, 1.25 * density(everywhere).max()))
    ax.set_xlabel(f"Coverage of new rows, after {size:,} calibration rows")
    ax.xaxis.set_major_formatter(percent_tick)
    legend(ax, "upper left", columns=2)
    return ax
