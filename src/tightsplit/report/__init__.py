"""Plots, and pages that put them behind a plain-language answer.

Nothing is computed here: a plot draws a record that `planning`, `shapes`, `diagnostics` or `audit` made.
Each takes an optional `ax` and returns the Axes, so `plot_plan(plan).figure.savefig("plan.png")` saves
one. No plot touches pyplot or matplotlib's settings.

A `Page` is an answer followed by sections of text, tables and plots. `plan_page`, `fit_page`,
`forecast_page` and `audit_page` make one. Its `save` writes one HTML file that needs no network and runs no
script.
"""

from ._audit_page import audit_page
from ._choices import plot_candidate_widths, plot_coverage_law, plot_plan, plot_residuals
from ._coverage import plot_bands, plot_coverage, plot_coverage_by_level, plot_intervals
from ._fit_page import fit_page
from ._forecast_page import forecast_page, plot_fan
from ._page import Page
from ._plan_page import plan_page
from ._prefix_errors import plot_prefix_errors

__all__ = [
    "Page",
    "audit_page",
    "fit_page",
    "forecast_page",
    "plan_page",
    "plot_bands",
    "plot_candidate_widths",
    "plot_coverage",
    "plot_coverage_by_level",
    "plot_coverage_law",
    "plot_fan",
    "plot_intervals",
    "plot_plan",
    "plot_prefix_errors",
    "plot_residuals",
]
