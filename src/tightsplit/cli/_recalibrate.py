"""`tightsplit recalibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .. import io
from ._file_options import FileOptions
from ._groups import with_option_groups
from ._options import (
    Groups,
    Json,
    ModelFile,
    NewColumns,
    Report,
    Target,
    Trust,
    check_outputs,
    refuse_table_names,
)
from ._terminal import note, note_all, progress, say, say_json


@with_option_groups
def recalibrate(
    model_file: ModelFile,
    data: Annotated[
        Path, Argument(metavar="LABELLED_DATA", help="Rows with targets that the model was not trained on.")
    ],
    *,
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="MODEL", help="The model file to write; it may be the same one."),
    ],
    target: Target = None,
    groups: Groups = None,
    columns: NewColumns,
    report: Report = None,
    trust: Trust = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Calibrate a model afresh on newly labelled rows, keeping what it has learned."""
    check_outputs(output, report, inputs=[data], to_files=True)
    check_outputs(report, inputs=[model_file])
    refuse_table_names(model=output, report=report)
    from ._recalibration import recalibrated, updated_metadata, write_report
    from ._saved import load_model

    model = load_model(model_file, trust)
    with progress("Recalibrating"):
        rows = recalibrated(model, model_file, data, columns, file, target=target, groups=groups)
        if report is not None:  # first, so that stopping here leaves the model as it was
            write_report(model, rows, report)
        io.save(model, output, metadata=updated_metadata(model_file, rows))
    note_all(rows.notes())
    if as_json:
        counts = {"n_rows": len(rows.y), "n_rows_without_target": rows.n_unlabelled}
        say_json(model.plan_.to_dict() | counts | {"summary": model.summary(), "output": str(output)})
    else:
        say(model.summary())
    for path in filter(None, (output, report)):
        note(f"Wrote {path}.")
