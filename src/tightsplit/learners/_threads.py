"""One thread for small work: more would be slower, and their number could change the last digits."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import cast

from threadpoolctl import ThreadpoolController

_lock, _limits, _holders = Lock(), ExitStack(), 0


@cache
def _controller(user_api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=user_api)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """This limit holds for the whole process, so the last thread to leave lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limits.enter_context(_controller("blas").limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()


def one_openmp_thread() -> AbstractContextManager[object]:
    """This limit holds for the calling thread alone."""
    return cast(AbstractContextManager[object], _controller("openmp").limit(limits=1))
