"""`tightsplit monitor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from ._file_options import FileOptions
from ._groups import with_option_groups
from ._options import (
    DEFAULT_SEED,
    Json,
    ModelFile,
    NewColumns,
    Seed,
    State,
    Target,
    Trust,
    check_outputs,
    parse_shares,
    refuse_table_names,
)
from ._terminal import note_all, progress, say, say_json

_ALARM = 3


@with_option_groups
def monitor(
    model_file: ModelFile,
    data: Annotated[
        Path, Argument(metavar="DATA", help="New rows, oldest first, with or without their targets.")
    ],
    *,
    state: State = None,
    false_alarm_rate: Annotated[
        str | None,
        Option(
            "--false-alarm-rate", metavar="RATE", help="The chance of ever sounding falsely; 1% by default."
        ),
    ] = None,
    target: Target = None,
    columns: NewColumns,
    seed: Seed = DEFAULT_SEED,
    trust: Trust = None,
    as_json: Json = False,
    file: FileOptions,
) -> None:
    """Check, as often as you like, whether a model is still right.

    The exit status is 0 if there is no alarm, and 3 if there is.
    """
    check_outputs(state, inputs=[model_file, data], to_files=True)
    refuse_table_names(state=state)
    rates = parse_shares(filter(None, [false_alarm_rate]), "--false-alarm-rate")
    from .. import io
    from ._monitoring import resumed_monitor, show_rows
    from ._saved import load_model, new_rows

    watcher = resumed_monitor(load_model(model_file, trust), state, rates[0] if rates else None, seed, trust)
    with (
        progress("Monitoring"),
        new_rows(model_file, watcher.model, data, columns, file, target=target) as rows,
    ):
        places = show_rows(watcher, rows)
        if state is not None:
            io.save(watcher, state)
    note_all(rows.notes())
    in_file = {name: places.get(getattr(watcher, f"{name}_row_")) for name in ("began", "alarm")}
    if as_json:
        say_json(
            watcher.to_dict()
            | {f"{name}_file_row": row for name, row in in_file.items()}
            | {"summary": watcher.summary()}
        )
    else:
        say(watcher.summary())
        if in_file["began"] is not None:
            say(f"In {data}, the change began at about row {in_file['began']:,}.")
    raise Exit(_ALARM if watcher.alarm_ else 0)
