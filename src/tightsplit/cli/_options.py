"""Options that several commands share, and their checks."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .._errors import usual_share
from ..io._atomic import require_writable

DEFAULT_SEED = 0
DEFAULT_LEVEL = 0.9
_TABLE_SUFFIXES = {
    ".csv",
    ".tsv",
    ".tab",
    ".txt",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".xls",
    ".ods",
    ".parquet",
    ".pq",
}

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seed of all that is random.")]
Jobs = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Processes to work in; -1 is one a core.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]
State = Annotated[
    Path | None,
    Option("--state", metavar="FILE", help="Resume from this file if it is there, and save to it."),
]
Report = Annotated[
    Path | None, Option("--report", metavar="FILE.html", help="Also write a page with the answer and plots.")
]
Levels = Annotated[
    list[str] | None,
    Option(
        "--level",
        "--confidence-level",
        "-l",
        metavar="LEVEL",
        help="Coverage wanted, as 0.9 or 90%. Use commas for several, or in fit CLASS=LEVEL for each.",
    ),
]
Target = Annotated[
    list[str] | None,
    Option("--target", "-t", metavar="COLUMN", help="The true values, if not named as in fit."),
]
Groups = Annotated[
    str | None, Option("--groups", metavar="COLUMN", help="Rows with one value here depend on each other.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file that `tightsplit fit` wrote.")]
Trust = Annotated[
    list[str] | None,
    Option("--trust", metavar="TYPE", help="Also load this Python type from the model file. Repeatable."),
]


def parse_shares(texts: Iterable[str] | None, option: str = "--level") -> list[float]:
    """The distinct numbers strictly between 0 and 1 that an option was given, in their order.

    Examples:
        >>> parse_shares(["0.8,90%", "99.9%", "0.9"])
        [0.8, 0.9, 0.999]
    """
    shares = []
    for text in (part.strip() for joined in texts or () for part in joined.split(",")):
        try:
            share = float(f"{text[:-1].strip()}e-2" if text.endswith("%") else text)
        except ValueError:
            share = 0
        if not 0 < share < 1:
            usual = usual_share(option)
            raise ValueError(
                f"{option} must be strictly between 0 and 1, such as {usual} or {usual:.0%}; got {text!r}."
            )
        shares.append(share)
    return list(dict.fromkeys(shares))


def refuse_table_names(**outputs: Path | None) -> None:
    """A model or a report under a table's name is a slip, and could replace someone's data."""
    for what, path in outputs.items():
        if path is not None and Path(path.name.lower().removesuffix(".gz")).suffix in _TABLE_SUFFIXES:
            raise ValueError(
                f"Cannot write the {what} to {path}: that is a name for a table. End it in "
                f"{'.html' if what == 'report' else f'.{what}'}."
                + " `tightsplit predict` writes the intervals."
                * (what != "state")
            )


def check_outputs(*outputs: Path | None, inputs: Iterable[Path | None] = (), to_files: bool = False) -> None:
    """Refuse, before any work, an output that cannot be written or is an input or another output."""
    taken = [(path, "is read by this command") for path in inputs if path is not None]
    for output in outputs:
        if to_files and str(output) == "-":
            raise ValueError("This command prints its summary, so its outputs need file names, not '-'.")
        if output is None or str(output) == "-":
            continue
        require_writable(output)
        for other, reason in taken:
            linked = output.is_file() and other.is_file() and output.samefile(other)
            if linked or output.resolve() == other.resolve():
                raise ValueError(f"Cannot write {output}: it {reason}. Choose another name.")
        taken.append((output, "is named for two outputs"))


@dataclass(frozen=True)
class NewColumns:
    """Columns that new rows need, where the model file does not name them."""

    prediction_column: Annotated[
        list[str] | None,
        Option("--prediction-column", metavar="COLUMN", help="For a file from Python with no model."),
    ] = None
    probability_columns: Annotated[
        list[str] | None, Option("--probability-columns", metavar="COLUMNS", help="Likewise for classes.")
    ] = None
    strata: Annotated[str | None, Option("--strata", metavar="COLUMN", help="If not named as in fit.")] = None
    subgroups: Annotated[list[str] | None, Option("--subgroups", metavar="COLUMNS", help="Likewise.")] = None
    likelihood_ratio: Annotated[
        str | None,
        Option("--likelihood-ratio", metavar="COLUMN", help="How much likelier each row is among new rows."),
    ] = None
