"""`tightsplit fit`."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Option

from .. import io
from ._file_options import DataFile, FileOptions
from ._fit_options import Method, Roles
from ._groups import with_option_groups
from ._options import Json, Report, check_outputs, refuse_table_names
from ._terminal import note, progress, say, say_json
from ._wording import in_options, sentences_in_options


@with_option_groups
def fit(
    data: DataFile,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    roles: Roles,
    method: Method,
    report: Report = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Plan the split, train and calibrate a model, and save it."""
    check_outputs(output, report, inputs=[data, roles.deployment], to_files=True)
    refuse_table_names(model=output, report=report)
    from ..core import InfiniteIntervalWarning
    from ._job import run_job

    with warnings.catch_warnings():
        # Too few rows end in a refusal, and small strata are in the summary.
        warnings.filterwarnings("ignore", "(?!.*weigh)", InfiniteIntervalWarning)
        outcome = run_job(data, roles, method, file, fit=True)
    model = outcome.estimator
    with progress(f"Saving {output}"):
        io.save(model, output, metadata=outcome.recipe.to_metadata())
        if report is not None:
            outcome.write_report(report)
    summary = in_options(model.summary())
    if as_json:
        result = outcome.to_dict() | {"interval_shape": None, "summary": summary, "output": str(output)}
        if outcome.plan is None:  # in CV+ every row does both
            result |= {"n_train": result["n_rows"], "n_calibration": len(model.folds_)}
        if outcome.rows.classify:
            result["classes"] = model.classes_
        else:
            result["interval_shape"] = getattr(
                getattr(model, "regressor_", model), "interval_shape_", "absolute"
            )
        say_json(sentences_in_options(result))
    else:
        say(outcome.describe_table())
        say(summary)
    for path in filter(None, (output, report)):
        note(f"Wrote {path}.")
