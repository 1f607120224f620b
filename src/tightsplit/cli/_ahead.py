"""Asking the model about several chunks at once, in other processes, and giving the answers in order."""

import signal
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import cache, partial
from time import perf_counter
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from .._errors import spelling_settings
from ._wording import as_option
from ._workers import require_processes

Item = TypeVar("Item")

_SECONDS_TO_JUDGE = 0.5
_SECONDS_WORTH_SHARING = 6.0  # processes take about half of this to start
_work: Callable[..., Any]


def processes_for(jobs: int | None) -> int:
    """One a core, unless told otherwise."""
    if jobs is None:
        return int(cpu_count())
    require_processes(jobs)
    return jobs if jobs > 0 else max(int(cpu_count()) + 1 + jobs, 1)


def worked_until_slow(
    work: Callable[..., Any], jobs: Iterator[tuple[Item, tuple[Any, ...]]], count_rows: Callable[[], int]
) -> Generator[tuple[Item, Callable[[], Any]], None, None]:
    """As `worked_ahead`, in this process, until the rest would repay starting others.

    A job's first argument is its rows.
    """
    seconds, n_done, n_rows = 0.0, 0, cache(count_rows)

    def timed(*arguments: Any) -> Any:
        nonlocal seconds
        start = perf_counter()
        result = work(*arguments)
        seconds += perf_counter() - start
        return result

    for item, arguments in jobs:
        yield item, partial(timed, *arguments)
        n_done += len(arguments[0])
        if seconds > _SECONDS_TO_JUDGE and seconds * (n_rows() - n_done) > _SECONDS_WORTH_SHARING * n_done:
            return


def worked_ahead(
    work: Callable[..., Any], jobs: Iterable[tuple[Item, tuple[Any, ...]]], n_processes: int
) -> Generator[tuple[Item, Callable[[], Any]], None, None]:
    """Each job's item, with a call that gives `work(*arguments)` or raises its error.

    Only a job or so for each process is ever waiting, so memory does not grow with the table.
    """
    if n_processes == 1:
        yield from ((item, partial(work, *arguments)) for item, arguments in jobs)
        return
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(n_processes, initializer=_start, initargs=(work,))
    waiting: deque[tuple[Item, Callable[[], Any]]] = deque()
    try:
        for item, arguments in jobs:
            waiting.append((item, partial(_result, pool.submit(_run, *arguments))))
            if len(waiting) > n_processes:
                yield waiting.popleft()
        yield from waiting
    finally:
        pool.shutdown(kill_workers=True)


def _start(work: Callable[..., Any]) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the first process, which ends the others
    threadpool_limits(1)


def _run(*arguments: Any) -> tuple[Any, list[tuple[Any, ...]]]:
    with warnings.catch_warnings(record=True, action="always") as caught, spelling_settings(as_option):
        result = _work(*arguments)
    return result, [(str(each.message), each.category, each.filename, each.lineno) for each in caught or ()]


def _result(future: Any) -> Any:
    result, caught = future.result()
    for warning in caught:
        warnings.warn_explicit(*warning)
    return result
