"""The plot of a decision's threshold."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from ..core._messages import percent
from ._style import BLUE, GREY, RED, legend, percent_tick, styled

_MOST_POINTS = 400


def plot_decisions(model: Any, probabilities: NDArray[Any], y: NDArray[Any]) -> Axes:
    """The bounded metric against the power at every threshold, with the bound and the model's own choice."""
    demand = model.guarantee_.demand
    scores, hits = demand.scores_and_hits(probabilities, model.classes_, y)
    thresholds = np.append(
        np.unique(np.quantile(scores, np.linspace(0, 1, _MOST_POINTS) ** 0.5, method="lower")),
        model.threshold_,
    )
    right, wrong = (
        len(some) - np.searchsorted(np.sort(some), thresholds) for some in (scores[hits], scores[~hits])
    )
    part, whole = (
        (wrong, np.sum(~hits))
        if demand.metric == "false-positive rate"
        else (right, right + wrong if demand.walks else hits.sum())
    )
    metric, power = (
        part / np.where(whole > 0, whole, np.nan),
        demand.power(right, wrong, hits.sum(), np.sum(~hits)),
    )
    gains = {"recall": "Share of the others left alone", "accuracy": "Share of rows answered"}
    ax = styled(
        None,
        "What each threshold gives",
        gains.get(demand.metric, "Share of the positive rows found"),
        demand.metric.capitalize(),
    )
    ax.plot(power[:-1], metric[:-1], color=BLUE, linewidth=1.6)
    ax.axhline(
        demand.value, color=GREY, linestyle="--", linewidth=1, label=f"the bound, {percent(demand.value)}"
    )
    ax.plot(power[-1], metric[-1], "o", color=RED, markersize=9, markeredgecolor="white", label="chosen")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(percent_tick)
    legend(ax)
    return ax
