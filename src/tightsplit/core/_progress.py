"""Telling someone at a terminal what a long fit is doing."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

_QUIET_SECONDS = 1.0

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report(doing: str) -> None:
    """Say what is going on, if anyone listens."""
    if (listener := _listener.get()) is not None:
        listener(doing)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Send this thread's reports to the listener."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def progress_on_terminal() -> Iterator[None]:
    """After a second, show reports on one line of standard error, if that is a terminal. It is then wiped."""
    stream, started, width = sys.stderr, monotonic(), 0
    at_terminal = getattr(stream, "isatty", lambda: False)()
    if not at_terminal or _listener.get() or threading.current_thread() is not threading.main_thread():
        yield
        return

    def show(doing: str) -> None:
        nonlocal width
        if (elapsed := monotonic() - started) >= _QUIET_SECONDS:
            line = f"tightsplit: {doing} ({elapsed:.0f} s)"
            print(line.ljust(width), end="\r", file=stream, flush=True)
            width = len(line)

    try:
        with listening(show):
            yield
    finally:
        if width:
            print(" " * width, end="\r", file=stream, flush=True)
