"""The page of an audit."""

from collections.abc import Sequence
from typing import Any

from ..audit import CoverageCheck, ModelAudit
from ..core._messages import percent
from ..core._rows import Rows
from ..overview._rows import LabelledRows
from ._coverage import plot_bands
from ._page import Fact, Page, Plot, Section
from ._rows_section import rows_sections

_MOST_TABLE_ROWS = 60


def audit_page(
    audit: ModelAudit,
    model: Any = None,
    X: Rows | None = None,
    y: Any = None,
    *,
    strata: Any = None,
    subgroups: Any = None,
    likelihood_ratio: Any = None,
    prediction: Any = None,
    probabilities: Any = None,
    by: Any = None,
    target: str = "",
    title: str = "Audit of the coverage",
    notes: Sequence[str] = (),
) -> Page:
    """A page that says whether an audit passed, with the counts behind that.

    Args:
        audit: From `audit_model`.
        model: The audited model. With the labelled rows, it adds plots of where the misses fall.
        X: The labelled rows, which the model has never seen.
        y: Their targets.
        strata: Their strata, if the model has strata.
        subgroups: Likewise their subgroups.
        likelihood_ratio: Their likelihood ratios, if `fit` was given any.
        prediction: Their predictions, if there is no model. X may then be None.
        probabilities: Likewise, for classes.
        by: A feature of the rows by which to show coverage too.
        target: What is predicted; by default, the name of y's column.
        title: The heading.
        notes: Further sentences for the reader, such as rows that were dropped.

    Returns:
        The page, whose `save` writes one HTML file.
    """
    facts, sections = [], []
    points = [("The count", " ".join(audit.notes))]
    if check := audit.coverage:
        for band in (band for band in check.bands if band.segment is None):
            meaning = f"of {band.n_rows:,} labelled rows covered at {percent(band.confidence_level)}"
            meaning += "; 95% range {:.1%} to {:.1%}".format(*band.own_range)
            facts.append(Fact(f"{band.coverage:.1%}", meaning))
        points.insert(0, ("The labelled rows", " ".join([_finding(check), *check.notes])))
        sections.append(_bands_section(check))
    if (decisions := audit.decisions) is not None:
        points = [("The labelled rows", " ".join([str(decisions), *audit.notes[1:]]))]
        facts = [Fact(f"{decisions.measured()[0]:.1%}", decisions.demand.metric)] * bool(decisions.n_judged)
    if audit.counts:
        held = sum(count.verdict != "short" for count in audit.counts)
        facts.append(Fact(f"{held:,} of {len(audit.counts):,}", "placement counts hold"))
        sections.append(_counts_section(audit))
    if model is not None and (X is not None or y is not None):
        rows = LabelledRows.checked(
            X,
            y,
            by,
            strata=strata,
            subgroups=subgroups,
            likelihood_ratio=likelihood_ratio,
            prediction=prediction,
            probabilities=probabilities,
        )
        name = target or str(getattr(y, "name", None) or "target")
        pictures, evidence = rows_sections(model, rows, name, unseen=True)
        sections += [pictures, *evidence]
    points.append(("Worth knowing", "\n".join(notes)))
    short = check is not None and any(band.falls_short for band in check.bands if band.segment is None)
    return Page(title, audit.headline(), facts, points, sections, alarming=not audit.passed or short)


def _finding(check: CoverageCheck) -> str:
    rate = percent(check.false_alarm_rate)
    alarm = f"Rows like the calibration rows fail this check at most {rate} of the time."
    below = [band for band in check.bands if band.verdict == "below"]
    if not below:
        return f"No coverage is lower than chance explains. {alarm}"
    worst = min(below, key=lambda band: band.p_value)
    where = "all rows" if worst.segment is None else f"“{worst.segment}”"
    return (
        f"The clearest shortfall is in {where}: {worst.coverage:.1%} covered at "
        f"{percent(worst.confidence_level)}, where chance explains no less than "
        f"{worst.low / worst.n_rows:.1%}. {alarm}"
    )


def _bands_section(check: CoverageCheck) -> Section:
    rows = [
        [
            "all rows" if band.segment is None else band.segment,
            percent(band.confidence_level),
            f"{band.covered:,} of {band.n_rows:,}",
            f"{band.coverage:.1%}",
            f"{band.low:,} to {band.high:,}",
            band.verdict,
        ]
        for band in check.bands
    ]
    header = ["Rows", "Level", "Covered", "Share", "Chance explains", "Verdict"]
    text = "The band allows for the luck of both the calibration rows and these. Only a count below it fails."
    plot = Plot(plot_bands(check), "A point turns orange if it lies below its band.")
    return Section("Are new rows covered often enough?", [text], [plot], _table(header, rows, "below"))


def _counts_section(audit: ModelAudit) -> Section:
    rows = [
        [
            "all rows" if count.stratum is None else count.stratum,
            percent(count.confidence_level),
            f"{count.placements:,}",
            f"{round(count.covered, 2):,}",
            f"{round(count.required, 2):,}",
            count.verdict,
        ]
        for count in audit.counts
    ]
    header = ["Rows", "Level", "Placements", "Covered", "Required", "Verdict"]
    text = (
        "Each calibration score in turn plays the new row, while the others set the threshold. The guarantee "
        "is that enough of these placements are covered. This counts arithmetic, and is no measured coverage."
    )
    return Section("Is the threshold right?", [text], table=_table(header, rows, "short"))


def _table(header: list[str], rows: list[list[Any]], failure: str) -> list[list[Any]]:
    """A table that, if it must be cut, keeps its failures."""
    if len(rows) <= _MOST_TABLE_ROWS:
        return [header, *rows]
    kept = sorted(rows, key=lambda row: row[-1] != failure)[:_MOST_TABLE_ROWS]
    return [header, *kept, [f"and {len(rows) - len(kept):,} more"]]
