"""`tightsplit plan`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ._file_options import DataFile, FileOptions
from ._fit_options import Method, Roles
from ._groups import with_option_groups
from ._options import Json, Report, check_outputs, refuse_table_names
from ._terminal import note, say, say_json

if TYPE_CHECKING:
    from ._job import Outcome


@with_option_groups
def plan(
    data: DataFile,
    roles: Roles,
    method: Method,
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write each row's number and its part in the split."),
    ] = None,
    report: Report = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Choose how many rows train and how many calibrate, and say why."""
    if method.cv or method.adaptive:
        raise ValueError("--cv and --adaptive are options of `tightsplit fit`; `plan` is for a single split.")
    check_outputs(output, report, inputs=[data, roles.deployment], to_files=True)
    refuse_table_names(report=report)
    from ..io.tables._writing import output_format
    from ._job import run_job

    if output is not None:
        output_format(output)
    outcome = run_job(data, roles, method, file, fit=False)
    assert outcome.plan is not None
    if output is not None:
        _write_parts(outcome, output)
    if report is not None:
        outcome.write_report(report)
    if as_json:
        say_json(outcome.to_dict())
    else:
        say(outcome.describe_table())
        say(outcome.plan.summary())
    for path in filter(None, (output, report)):
        note(f"Wrote {path}.")


def _write_parts(outcome: "Outcome", path: Path) -> None:
    import pandas as pd

    from ..io.tables._writing import table_writer

    assert outcome.plan is not None
    parts = pd.DataFrame({"row": outcome.X.index, "part": "copy"})
    parts.loc[outcome.plan.calibration_indices, "part"] = "calibrate"
    parts.loc[outcome.plan.train_indices, "part"] = "train"
    with table_writer(path) as write:
        write(parts.sort_values("row"))
