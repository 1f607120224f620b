"""`tightsplit audit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ._file_options import FileOptions
from ._groups import with_option_groups
from ._options import (
    DEFAULT_SEED,
    Groups,
    Json,
    Levels,
    ModelFile,
    NewColumns,
    Report,
    Seed,
    Target,
    Trust,
    check_outputs,
    parse_shares,
    refuse_table_names,
)
from ._terminal import note, note_all, progress, say, say_json

# 1 is an error and 2 a wrong command line, so a pipeline can tell a bad model from a bad call.
_STATUS = {"passed": 0, "failed": 3, "unchecked": 4}


@dataclass(frozen=True)
class RowOptions:
    """The options that need labelled rows."""

    target: Target = None
    by: Annotated[
        str | None, Option("--by", metavar="COLUMN", help="Also check each category of this column.")
    ] = None
    groups: Groups = None
    false_alarm_rate: Annotated[
        str | None,
        Option("--false-alarm-rate", metavar="RATE", help="How often sound rows may fail; 1% by default."),
    ] = None
    review: Annotated[
        Path | None,
        Option(
            "--review", metavar="FILE", help="Write the rows so that the first few show the coverage of all."
        ),
    ] = None


@with_option_groups
def audit(
    model_file: ModelFile,
    data: Annotated[
        Path | None,
        Argument(metavar="LABELLED_DATA", help="Rows with targets that the model has never seen."),
    ] = None,
    *,
    row_options: RowOptions,
    columns: NewColumns,
    level: Levels = None,
    report: Report = None,
    seed: Seed = DEFAULT_SEED,
    trust: Trust = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Check a model's coverage by counting, and on newly labelled rows.

    The exit status is 0 if the audit passes, 3 if it fails, and 4 if nothing could be checked.
    """
    check_outputs(row_options.review, report, inputs=[model_file, data], to_files=True)
    refuse_table_names(report=report)
    given = [name for name, value in (vars(row_options) | vars(columns)).items() if value]
    if given and data is None:
        raise ValueError(f"--{given[0].replace('_', '-')} needs labelled rows: tightsplit audit MODEL DATA.")
    levels = parse_shares(level) or None
    rates = parse_shares(filter(None, [row_options.false_alarm_rate]), "--false-alarm-rate")
    from ..audit import audit_model
    from ._audit_rows import read_audit_rows
    from ._saved import load_model

    model = load_model(model_file, trust)
    rows = None if data is None else read_audit_rows(model_file, model, data, row_options, columns, file)
    with progress("Auditing"):
        if rows is None:
            result = audit_model(model, confidence_level=levels, random_state=seed)
        else:
            risk = {"false_alarm_rate": rates[0]} if rates else {}
            result = rows.audit(model, confidence_level=levels, random_state=seed, **risk)
        remarks = [] if rows is None else rows.notes()
        if report is not None:
            from ..report import audit_page

            shown = {} if rows is None else rows.page_arguments()
            page = audit_page(result, model, title=f"Audit of {model_file.name}", notes=remarks, **shown)
            page.save(report)
        review = None
        if rows is not None and row_options.review is not None:
            review = rows.write_review(row_options.review, model, result, seed)

    note_all(remarks)
    if as_json:
        ordered = review and {
            "output": row_options.review,
            "bound": review.bound,
            "segment_bound": review.segment_bound,
        }
        more = {"n_unlabelled": rows and rows.labelled.n_unlabelled, "review": ordered}
        say_json(result.to_dict() | more)
    else:
        say(result.summary())
    if review is not None:
        note(f"Wrote {row_options.review}: its first t rows show the coverage within {review.bound:g}/t.")
    if report is not None:
        note(f"Wrote {report}.")
    raise Exit(_STATUS[result.verdict])
