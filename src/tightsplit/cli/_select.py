"""`tightsplit select`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from ._file_options import DataFile, FileOptions
from ._groups import with_option_groups
from ._options import (
    Json,
    ModelFile,
    NewColumns,
    Report,
    Trust,
    check_outputs,
    parse_shares,
    refuse_table_names,
)
from ._startup import import_estimators
from ._terminal import note, note_all, say_json


@dataclass(frozen=True)
class Sought:
    """Which rows belong on the shortlist."""

    label: Annotated[
        str | None, Option("--class", "--label", metavar="CLASS", help="Pick rows of this class.")
    ] = None
    above: Annotated[
        float | None, Option("--above", metavar="Y", help="Or those whose target is above Y.")
    ] = None
    below: Annotated[float | None, Option("--below", metavar="Y", help="Or below it.")] = None
    false_discovery_rate: Annotated[
        str,
        Option("--false-discovery-rate", metavar="SHARE", help="The share that may be wrong, on average."),
    ] = "10%"


@with_option_groups
def select(
    model_file: ModelFile,
    data: DataFile,
    *,
    sought: Sought,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file; - prints CSV."),
    ] = Path("-"),
    columns: NewColumns,
    report: Report = None,
    trust: Trust = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Write a shortlist of a table's rows, the best first, of which few are expected to be wrong."""
    check_outputs(output, report, inputs=[model_file, data])
    refuse_table_names(report=report)
    if [sought.label, sought.above, sought.below].count(None) != 2:
        raise ValueError("Say which rows to pick with just one of --class, --above and --below.")
    if as_json and str(output) == "-":
        raise ValueError("--json prints a summary, so the table needs a file: pass --output FILE.")
    rate = parse_shares([sought.false_discovery_rate], "--false-discovery-rate")[0]
    import_estimators()
    from ._saved import load_model, new_rows
    from ._selection import Shortlist

    model = load_model(model_file, trust)
    with new_rows(model_file, model, data, columns, file) as rows:
        shortlist = Shortlist.of(model, rows, sought, rate)
        shortlist.write(output)
    if report is not None:
        shortlist.write_report(report)
    note_all([*rows.notes(), *shortlist.sentences()])
    if as_json:
        counts = {"n_rows": len(shortlist.cells), "n_selected": len(shortlist.picked)}
        say_json(counts | {"false_discovery_rate": rate, "output": str(output)})
    for path in (path for path in (output, report) if path is not None and str(path) != "-"):
        note(f"Wrote {path}.")
