"""Running whole fits in parallel.

Under joblib's Dask backend every loop goes to the cluster, whatever its `n_jobs`: each step of a
ColumnTransformer, and each tree of a forest. Only whole fits are worth that trip.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from joblib import parallel_config
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

_cluster: ContextVar[Any] = ContextVar("cluster", default=None)


@contextmanager
def inner_loops_stay_here() -> Iterator[None]:
    """Keep an active cluster for `in_parallel` alone."""
    backend, _ = get_active_backend()
    if not hasattr(backend, "client"):
        yield
        return
    token = _cluster.set(backend)
    try:
        with parallel_config(backend="sequential"):
            yield
    finally:
        _cluster.reset(token)


def in_parallel(work: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], n_jobs: int | None) -> list[Any]:
    """`work(*job)` for each job, through joblib."""
    tasks = (delayed(_one_job)(work, job) for job in jobs)
    return list(Parallel(n_jobs=n_jobs, backend=_cluster.get())(tasks))


def _one_job(work: Callable[..., Any], job: tuple[Any, ...]) -> Any:
    with inner_loops_stay_here():
        return work(*job)
