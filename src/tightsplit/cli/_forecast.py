"""`tightsplit forecast`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ._file_options import FileOptions
from ._groups import with_option_groups
from ._options import Json, Levels, Report, State, check_outputs, parse_shares, refuse_table_names
from ._terminal import note, note_all, progress, say, say_json


@dataclass(frozen=True)
class ForecastColumns:
    """What the long table's columns are called."""

    series: Annotated[
        list[str] | None,
        Option("--series", metavar="COLUMNS", help="These name each series.  [default: unique_id]"),
    ] = None
    time: Annotated[
        str | None, Option("--time", metavar="COLUMN", help="What a forecast is for.  [default: ds]")
    ] = None
    cutoff: Annotated[
        str | None, Option("--cutoff", metavar="COLUMN", help="When it was made.  [default: cutoff]")
    ] = None
    target: Annotated[
        str | None, Option("--target", "-t", metavar="COLUMN", help="The actuals.  [default: y]")
    ] = None
    forecast: Annotated[
        str | None,
        Option("--forecast", metavar="COLUMN", help="[default: forecast, or the one other column]"),
    ] = None


@with_option_groups
def forecast(
    table: Annotated[
        Path,
        Argument(metavar="TABLE", help="A forecast a row: series, time, cutoff, forecast, and any actual."),
    ],
    *,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file; - prints CSV."),
    ] = Path("-"),
    level: Levels = None,
    columns: ForecastColumns,
    step: Annotated[
        str | None, Option("--step", metavar="LENGTH", help="One step, as 7D or 5, if the table hides it.")
    ] = None,
    state: State = None,
    actuals: Annotated[
        Path | None,
        Option("--actuals", metavar="TABLE", help="New or revised actuals of the forecasts in --state."),
    ] = None,
    prefix: Annotated[str, Option("--prefix", metavar="TEXT", help="Start the new columns' names so.")] = "",
    report: Report = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Add an interval to each forecast, from the actuals that were known at its cutoff."""
    check_outputs(output, inputs=[table, actuals, state, report])
    check_outputs(state, report, inputs=[table, actuals], to_files=True)
    refuse_table_names(state=state, report=report)
    if as_json and str(output) == "-":
        raise ValueError("--json prints a summary, so the table needs a file: pass --output FILE.")
    if actuals is not None and not (state and state.exists()):
        raise ValueError(
            "--actuals are for the forecasts in an earlier --state. At first, put them in the table."
        )
    if state is not None and not state.exists():
        note(f"There is no {state} yet, so this starts afresh.")
    from ._forecasting import ForecastJob

    with progress("Issuing intervals"):
        job = ForecastJob(state, columns, parse_shares(level), step)
        if actuals is not None:
            job.take_actuals(actuals, file)
        job.issue(table, file, output, prefix)
        if report is not None:
            from ..report import forecast_page

            forecast_page(job.intervals, notes=job.notes).save(report)
        job.save()
    note_all(job.notes)
    if as_json:
        say_json(job.to_dict() | {"output": str(output)})
    else:
        (note if str(output) == "-" else say)(job.intervals.summary())
    for path in (output, state, report):
        if path is not None and str(path) != "-":
            note(f"Wrote {path}.")
