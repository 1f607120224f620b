"""`tightsplit predict`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from ._file_options import DataFile, FileOptions
from ._groups import with_option_groups
from ._options import Json, Levels, ModelFile, NewColumns, Trust, check_outputs, parse_shares
from ._startup import import_estimators
from ._terminal import note, note_all, say_json


@with_option_groups
def predict(
    model_file: ModelFile,
    data: DataFile,
    *,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .xlsx or .parquet file; - prints CSV."),
    ] = Path("-"),
    level: Levels = None,
    quantile: Annotated[
        list[str] | None, Option("--quantile", metavar="Q", help="Add these quantiles, as in 0.05,0.5.")
    ] = None,
    cdf: Annotated[
        list[float] | None, Option("--cdf", metavar="Y", help="Add the chance that the target is at most Y.")
    ] = None,
    mean: Annotated[bool, Option("--mean", help="Add the mean, the better guide to totals.")] = False,
    p_values: Annotated[bool, Option("--p-values", help="Add each class's p-value.")] = False,
    keep: Annotated[
        list[str] | None, Option("--keep", metavar="COLUMNS", help="Copy only these to the output.")
    ] = None,
    drop: Annotated[list[str] | None, Option("--drop", metavar="COLUMNS", help="Do not copy these.")] = None,
    prefix: Annotated[str, Option("--prefix", metavar="TEXT", help="Start the new columns' names so.")] = "",
    columns: NewColumns,
    jobs: Annotated[
        int | None,
        Option(
            "--jobs",
            "-j",
            metavar="N",
            help="Processes to work in.  [default: one a core, once that pays]",
        ),
    ] = None,
    trust: Trust = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Add a prediction and its interval, or its set of classes, to each row of a table."""
    check_outputs(output, inputs=[model_file, data])
    if as_json and str(output) == "-":
        raise ValueError("--json prints a summary, so the table needs a file: pass --output FILE.")
    if not all(map(math.isfinite, cdf or [])):
        raise ValueError("--cdf takes a finite number.")
    levels, quantiles = parse_shares(level), parse_shares(quantile, "--quantile")
    import_estimators()
    from ._answers import Answers, Wanted
    from ._prediction import Copied, write_answers
    from ._saved import load_model, new_rows

    model = load_model(model_file, trust)
    answers = Answers(model, Wanted(levels, quantiles, cdf or [], mean, p_values))
    with new_rows(model_file, model, data, columns, file) as rows:
        counts, added = write_answers(answers, rows, Copied(keep or [], drop or [], prefix), output, jobs)
    note_all([*rows.notes(), *counts.notes()])
    n_rows = counts.n_rows
    if as_json:
        unseen = {name: tally.total() for name, tally in rows.unseen.items()}
        result = {"n_rows": n_rows, "confidence_levels": answers.levels, "added_columns": added}
        say_json(
            result | {"unseen_categories": unseen, "n_unfamiliar": counts.n_unfamiliar, "output": str(output)}
        )
    elif str(output) != "-":
        note(f"Wrote {n_rows:,} row{'s' * (n_rows > 1)} to {output}.")
