"""Everything that reaches the terminal. Users' text stays text: no markup, no control codes."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, TextIO

from .._errors import printable


def say(text: str = "") -> None:
    """Print a result on standard output."""
    _write(text, sys.stdout)


def note(text: str) -> None:
    """Print on standard error something that is not the result."""
    _write(text, sys.stderr)


def _write(text: str, stream: TextIO) -> None:
    encoding = stream.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def say_json(result: Mapping[str, Any]) -> None:
    """Print strict JSON: arrays become lists, and infinite or missing numbers null."""
    say(json.dumps(_plain(result), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Real) and not isinstance(value, Integral):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print aligned columns, the first to the left and the others to the right."""
    lines = [[printable(str(cell)).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for first, *others in lines:
        say("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


@contextmanager
def progress(doing: str, total: int | None = None, unit: str = "") -> Iterator[Callable[[int], None]]:
    """Show that work is going on, only if standard error is a terminal. Yields `advance(steps)`.

    With a `total` there is a bar, and with a `unit` such as "rows" a running count.
    """
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    from ..core._progress import listening

    label = TextColumn("{task.description}" + (f" {{task.completed:,}} {unit}" if unit else ""), markup=False)
    columns = [SpinnerColumn(), label, *([BarColumn()] if total else []), TimeElapsedColumn()]
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(printable(doing), total=total)
        with listening(lambda step: display.update(task, description=printable(f"{doing}: {step}"))):
            yield lambda steps: display.advance(task, steps)


def note_all(texts: Iterable[str]) -> None:
    """Print each as a note."""
    for text in texts:
        note(text)
