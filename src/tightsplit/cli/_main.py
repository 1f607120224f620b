"""Running a command with good manners: plain warnings, one message for an error, a clean Ctrl-C."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import typer.main

from .._errors import spelling_settings
from ..io._atomic import noting_writes
from ._app import app
from ._terminal import note
from ._wording import as_option

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, on `sys.argv` unless given arguments, and return its exit status."""
    if arguments is None:
        # Walking through every imported object, again and again and once more at the end, frees nothing.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        sys.unraisablehook = lambda _: None  # a library tidying up after an error that has been reported
    with spelling_settings(as_option), noting_writes() as written:
        status = _run(arguments)
    if status == _INTERRUPTED:
        note(
            f"Interrupted. {', '.join(written)} had been written; nothing else was changed."
            if written
            else "Interrupted. Nothing was changed."
        )
    return status


def _run(arguments: Sequence[str] | None) -> int:
    status = 0
    try:
        with _plain_warnings(), _terminate_as_interrupt():
            typer.main.get_command(app).main(arguments, prog_name="tightsplit")
    except SystemExit as stop:
        status = int(stop.code or 0)
    except KeyboardInterrupt:
        status = _INTERRUPTED
    except Exception as error:
        if os.environ.get("TIGHTSPLIT_TRACEBACK"):
            raise
        note(f"Error: {_explain(error)}")
        return 1
    return status


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows or columns, or a smaller model."
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    message = " ".join([str(error).strip(), *getattr(error, "__notes__", [])])
    if isinstance(error, ValueError | OSError | ImportError):
        return message
    return f"{type(error).__name__}: {message} (Set TIGHTSPLIT_TRACEBACK=1 to see where.)"


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Show each warning once, as a line without source code."""
    shown: set[str] = set()

    def show(
        message: Warning | str, category: type[Warning], filename: str, *_: object, **__: object
    ) -> None:
        if str(message) not in shown and (sys.warnoptions or _concerns_the_user(category, filename)):
            shown.add(str(message))
            note(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.showwarning = show
        if not sys.warnoptions:
            warnings.simplefilter("always", UserWarning)
            for for_programmers in (DeprecationWarning, FutureWarning):
                warnings.simplefilter("ignore", for_programmers)
        yield


def _concerns_the_user(category: type[Warning], filename: str) -> bool:
    """Ours do, and the model's. Those of numpy and pandas are about our code, at which pandas points them."""
    if category.__module__.startswith("tightsplit"):
        return True
    about_code = issubclass(category, RuntimeWarning) or category.__module__.startswith(("numpy", "pandas"))
    return not about_code and not Path(filename).is_relative_to(Path(__file__).parent.parent)


@contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    """Let `kill` and `timeout` unwind like Ctrl-C, so that no draft file is left."""
    previous = None
    with suppress(ValueError):  # only the main thread may set handlers
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)
