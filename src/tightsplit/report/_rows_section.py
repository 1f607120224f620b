"""What a model does on labelled rows, as sections of a page."""

import warnings
from typing import Any

import numpy as np

from .. import diagnostics
from ..audit import covered_rows
from ..core._arrays import BoolArray
from ..core._calibration import InfiniteIntervalWarning
from ..core._messages import percent
from ..overview._rows import LabelledRows, Said
from ._coverage import plot_coverage, plot_coverage_by_level, plot_intervals
from ._decisions import plot_decisions
from ._page import Plot, Section

_MOST_ROWS = 20_000
_MOST_TARGETS = 4
_UNEVEN = " Orange marks a range that lies below the level. Of several ranges, one can do so by chance."


def rows_sections(
    model: Any, rows: LabelledRows, target: str, *, unseen: bool
) -> tuple[Section, list[Section]]:
    """A picture of the answers, and the evidence on coverage.

    Rows that are not `unseen` are the calibration rows, and the sections say so.
    """
    n_rows, rows = len(rows.numbers), rows.sample(_MOST_ROWS)
    said, whose = Said.of(model, rows.X, rows.conditions), "labelled" if unseen else "calibration"
    if model.guarantee_.method == "risk":
        plot = plot_decisions(model, said.centres, np.ravel(rows.y))
        return Section(
            "The threshold",
            plots=[
                Plot(plot, f"Other thresholds, on the {whose} rows. Only the chosen one has the guarantee.")
            ],
        ), []
    level, has_classes = model.levels[0], model.task == "classification"
    with warnings.catch_warnings(action="ignore", category=InfiniteIntervalWarning):  # the table shows them
        covered = covered_rows(model, rows.X, rows.y, None, **rows.conditions)
    if has_classes:
        features = {"true class": np.ravel(rows.y).astype(str), "set size": said.regions.sum(axis=1)}
        tables, plots = (
            [diagnostics.coverage_by(covered[:, 0], values, name=name) for name, values in features.items()],
            [],
        )
    else:
        y, names = (
            np.reshape(np.asarray(rows.y), said.centres.shape),
            getattr(model, "target_names_", [target]),
        )
        caption = (
            f"Each bar is a row's {percent(level)} interval, and each mark its true value, on the {whose} "
            "rows."
        )
        plots = [
            Plot(
                plot_intervals(y[:, at], said.regions[:, at], said.centres[:, at], target=str(name)), caption
            )
            for at, name in enumerate(names[:_MOST_TARGETS])
        ]
        tables = []
        if len(names) == 1:
            bounds = said.regions[:, 0]
            tables = [
                diagnostics.coverage_by_prediction(y, bounds, said.centres),
                diagnostics.coverage_by_width(y, bounds),
            ]
    tables = [table for table in tables if len(table.labels) > 1]
    for values, name in ((rows.conditions.get("strata"), "stratum"), (rows.by, "")):
        if values is not None:
            tables.append(diagnostics.coverage_by(covered[:, 0], values, name=name))
    plots += [
        Plot(
            plot_coverage(each, level),
            f"Measured on the {whose} rows." + _UNEVEN * bool((each.high < level).any()),
        )
        for each in tables
    ]
    if has_classes and model.plan_.aim.stratum_levels:
        caption = (
            f"On the {whose} rows. The dashed line is the least level. {model.guarantee_.sentences()[0]}"
        )
        plots[0] = plots[0]._replace(caption=caption)
    if unseen:
        curve = diagnostics.coverage_by_level(model, rows.X, rows.y, **rows.conditions)
        caption = "The range allows for the luck of these rows, and not for that of the calibration rows."
        plots.append(Plot(plot_coverage_by_level(curve), caption))
    n_shown = max(2, 0 if has_classes else min(said.centres.shape[1], _MOST_TARGETS))
    same = [] if unseen else ["The test rows also set the margins. Below, they are called calibration rows."]
    pictures = Section("The answers beside the truth", same, plots[:n_shown])
    return pictures, [_evidence(model, covered, n_rows, plots[n_shown:], unseen=unseen)]


def _evidence(model: Any, covered: BoolArray, n_rows: int, plots: list[Plot], *, unseen: bool) -> Section:
    paragraphs = [f"The figures here are from a random {_MOST_ROWS:,} of the rows."] * (n_rows > _MOST_ROWS)
    aim = None if model.plan_ is None else model.plan_.aim
    heading = "Covered" + " in all targets at once" * bool(aim and aim.n_targets > 1)
    table: list[list[object]] = [["Level", heading, "Share"]]
    for level, hits in zip(model.levels, covered.T, strict=True):
        asked = "each class's own" if aim and aim.stratum_levels else percent(level)
        table.append([asked, f"{hits.sum():,} of {len(hits):,}", f"{hits.mean():.1%}"])
    if unseen:
        paragraphs.append("These figures are fair only if the model has never seen these rows.")
        return Section(f"Coverage on the {n_rows:,} labelled rows", paragraphs, plots, table)
    caution = (
        "These rows set the threshold, so their overall coverage is near the "
        "level by construction and proves nothing. They do show how evenly the misses fall. For a real "
        "test, audit new rows."
    )
    return Section(f"Coverage on the {n_rows:,} calibration rows", paragraphs, plots, table, caution)
