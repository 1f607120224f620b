"""`tightsplit fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .. import io
from ._file_options import DataFile, FileOptions
from ._fit_options import Method, Roles
from ._groups import with_option_groups
from ._options import Json, Report, check_outputs, refuse_table_names
from ._terminal import note, progress, say, say_json


@with_option_groups
def fit(
    data: DataFile,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    roles: Roles,
    method: Method,
    report: Report = None,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Also print the split, the shape and the guarantee.")
    ] = False,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Plan the split, train and calibrate a model, and save it."""
    check_outputs(output, report, inputs=[data, roles.deployment], to_files=True)
    refuse_table_names(model=output, report=report)
    from ._enough_rows import refusing_infinite_bounds
    from ._job import run_job
    from ._saved import note_trust

    with refusing_infinite_bounds():
        outcome = run_job(data, roles, method, file, fit=True)
    model = outcome.estimator
    with progress(f"Saving {output}"):
        if report is not None:  # first, so that stopping here leaves an earlier model as it was
            outcome.write_report(report)
        lines = [] if as_json else outcome.overview()
        io.save(model, output, metadata=outcome.recipe.to_metadata())
    summary = model.summary()
    if as_json:
        result = outcome.to_dict() | {"interval_shape": None, "summary": summary, "output": str(output)}
        if outcome.plan is None:  # in CV+ every row does both
            result |= {"n_train": result["n_rows"], "n_calibration": len(model.folds_)}
        if model.guarantee_.method == "risk":
            result |= {
                "threshold": model.threshold_,
                "positive_class": model.positive_class_,
                "guarantee": model.guarantee_.sentences(),
            }
        if outcome.rows.classify:
            result["classes"] = model.classes_
        elif len(outcome.targets) > 1:
            result["interval_shape"] = [each.interval_shape_ for each in model.regressors_]
        else:
            result["interval_shape"] = model.interval_shape_
        say_json(result)
    else:
        say(outcome.describe_table())
        say("\n".join([*lines, *["", summary] * verbose]))
    for path in filter(None, (output, report)):
        note(f"Wrote {path}.")
    if ":" in (method.model or ""):
        note_trust(output)
