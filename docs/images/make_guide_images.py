"""Redraw fan.png, plan.png and shapes.png beside this file."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

from tightsplit import ConformalRegressor, ForecastIntervals, metrics, plan_split
from tightsplit.report import plot_fan, plot_plan

HERE = Path(__file__).parent


def wavy(n_rows, rng):
    x = rng.uniform(0, 4, size=n_rows)
    return x[:, None], 2 * x + 2 * np.sin(2 * x) + (0.1 + x / 4) * rng.normal(size=n_rows)


def draw_shapes():
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new) = wavy(1000, rng), wavy(20_000, rng)
    grid = np.linspace(0, 4, 400)[:, None]
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    for ax, shape in zip(
        figure.subplots(1, 4, sharey=True), ["absolute", "scaled", "quantile", "recentred"], strict=True
    ):
        model = ConformalRegressor(Ridge(), interval_shape=shape, random_state=0).fit(X, y)
        bounds = model.predict_interval(X_new)
        ax.fill_between(grid[:, 0], *model.predict_interval(grid).T, color="#2b6cb0", alpha=0.3, linewidth=0)
        ax.plot(X_new[:500], y_new[:500], ".", color="#444444", markersize=1.5)
        ax.plot(grid, model.predict(grid), color="#c05621")
        figures = f"width {metrics.mean_width(bounds):.1f}, covers {metrics.coverage(y_new, bounds):.0%}"
        ax.set_title(f"{shape}\n{figures}", fontsize=10)
        ax.set(xticks=[], yticks=[])
        ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(HERE / "shapes.png", dpi=100)


if __name__ == "__main__":
    draw_shapes()
    intervals = ForecastIntervals([0.9, 0.5]).fit(pd.read_csv(HERE.parent / "examples" / "sales.csv"))
    plot_fan(intervals).figure.savefig(HERE / "fan.png", dpi=100)
    plan = plan_split(KNeighborsRegressor(), *make_friedman1(1000, noise=1, random_state=0), random_state=0)
    plot_plan(plan).figure.savefig(HERE / "plan.png", dpi=100)
