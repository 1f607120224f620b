"""`tightsplit reproduce`: the paper's two figures, and their numbers."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .. import io
from .._errors import Setting
from ..io._atomic import atomic_write
from ._options import DEFAULT_SEED, Jobs, Json, Scheduler, Seed, check_outputs
from ._terminal import note, progress, say, say_json, say_table
from ._workers import workers

# Repeats of the linear and kernel rows, and of everything with a network.
_FULL, _QUICK = (1000, 80), (100, 5)
_STEPS = 1000
_DPI = 110
# What the common copies of the data call their target.
_STRENGTH = re.compile("strength|mpa$|^target$", re.IGNORECASE)


def reproduce(
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where figures, numbers and progress go.")
    ] = Path("reproduction"),
    figure: Annotated[
        int | None, Option(min=1, max=2, metavar="1|2", help="Only this figure: 1 synthetic, 2 concrete.")
    ] = None,
    data: Annotated[
        Path | None, Option(metavar="FILE", help="The concrete data. Without it, OpenML's copy is fetched.")
    ] = None,
    target: Annotated[
        str | None,
        Option(metavar="COLUMN", help="The strength column of --data, if its name does not say so."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help=f"A rough run of {_QUICK[0]} repeats, and {_QUICK[1]} for networks.")
    ] = False,
    repeats: Annotated[
        int | None, Option(min=2, metavar="N", help=f"Repeats of the linear and kernel rows ({_FULL[0]}).")
    ] = None,
    network_repeats: Annotated[
        int | None, Option(min=2, metavar="N", help=f"Repeats of the network rows and Figure 2 ({_FULL[1]}).")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Redraw the figures of "On Optimal Data Splitting for Split Conformal Prediction".

    Finished repeats are kept in the output folder. Run the command again to resume, or to add repeats.
    """
    if data is None and target is not None:
        raise ValueError("--target names a column of --data, which was not given.")
    if data is not None and figure == 1:
        raise ValueError("--data is for Figure 2, so it cannot go with --figure 1.")
    if output.exists() and not output.is_dir():
        raise ValueError(f"--output must be a folder, and {output} is a file.")
    figures = [1, 2] if figure is None else [figure]
    concrete = _concrete(data, target) if 2 in figures else None
    output.mkdir(parents=True, exist_ok=True)
    names = [f"figure{number}.{suffix}" for number in figures for suffix in ("png", "csv")] + ["claims.csv"]
    check_outputs(*(output / name for name in names), inputs=[data])
    from .. import experiments

    usual = _QUICK if quick else _FULL
    with workers(jobs, scheduler) as n_jobs, _progress(output) as report:
        result = experiments.reproduce(
            figures,
            concrete=concrete,
            repeats=repeats or usual[0],
            network_repeats=network_repeats or usual[1],
            seed=seed,
            checkpoints=output / "checkpoints",
            n_jobs=n_jobs,
            progress=report,
        )
    for number, table in result.tables.items():
        _write_numbers(table, output / f"figure{number}.csv")
        with atomic_write(output / f"figure{number}.png") as stream:
            result.draw(number).savefig(stream, format="png", dpi=_DPI)
    _write_numbers(result.claims, output / "claims.csv")
    if json:
        say_json({"files": [output / name for name in names], "claims": result.claims.to_dict("records")})
        return
    say_table(["Claim", "Paper", "Measured", "Cost"], [_claim_row(*row) for row in result.claims.to_numpy()])
    say("\nCost: how much longer the interval is at the paper's share than at the best, on the worst curve.")
    say(f"Wrote {', '.join(names)} in {output}.")


def _concrete(data: Path | None, target: str | None) -> tuple[Any, Any]:
    if data is None:
        from .. import experiments

        note("Loading the concrete data from OpenML.")
        try:
            return experiments.load_concrete()
        except (OSError, ValueError) as error:
            raise ConnectionError(
                f"Cannot load the concrete data from OpenML ({error}). "
                "Give a copy with --data FILE, or leave it out with --figure 1."
            ) from error
    from ..io.tables._names import find_column

    table = io.read_table(data)
    names = list(table.columns)
    if target is None:
        likely = [name for name in names if _STRENGTH.search(name)]
        if len(likely) != 1:
            raise ValueError(f"{data}: name the column that holds the strength, with --target COLUMN.")
        target = likely[0]
    target = find_column(str(data), names, target, Setting("target"))
    if others := [name for name in names if table[name].dtype.kind != "f"]:
        if target in others:
            raise ValueError(f"{data}: the strength must be numbers, and {target!r} is not.")
        note(f"Leaving out what is not numbers: {', '.join(map(repr, others))}.")
        table = table.drop(columns=others)
    for name, missing in table.isna().items():
        if missing.any():
            raise ValueError(f"{data}: {name!r} has no value in row {missing.idxmax()}.")
    strength = table.pop(target)
    note(f"Predicting {strength.name!r} from {table.shape[1]} columns of {len(table):,} rows.")
    return table, strength


@contextmanager
def _progress(output: Path) -> Iterator[Callable[[float], None]]:
    """A bar on a terminal. A run may take hours, so a log gets a line for each tenth."""
    shown = None
    with progress("Running the experiments", total=_STEPS) as advance:

        def report(done: float) -> None:
            nonlocal shown
            steps = round(done * _STEPS)
            if shown is None and done > 0:
                note(f"Resuming: {done:.0%} is already in {output}.")
            elif (
                shown is not None and not sys.stderr.isatty() and 10 * steps // _STEPS > 10 * shown // _STEPS
            ):
                note(f"{done:.0%} done.")
            advance(steps - (shown or 0))
            shown = steps

        try:
            yield report
        except KeyboardInterrupt:
            note("Run the same command again to resume.")
            raise


def _write_numbers(table: Any, path: Path) -> None:
    with atomic_write(path) as stream:
        table.to_csv(stream, index=False, float_format="%.5g", lineterminator="\n")


def _claim_row(claim: str, paper: float, low: float, high: float, cost: float) -> list[str]:
    measured = " to ".join(dict.fromkeys(f"{value:.3g}" for value in (low, high)))
    return [claim, f"{paper:.3g}", measured, "" if math.isnan(cost) else f"{cost:.1%}"]
