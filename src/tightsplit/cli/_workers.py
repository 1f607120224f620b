"""`--jobs` and `--scheduler`: one joblib code path from a laptop to a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

_CONNECT_SECONDS = 10


def require_processes(jobs: int | None) -> None:
    if jobs == 0:
        raise ValueError("--jobs must be a number of processes, or -1 for one a core; got 0.")


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[int | None]:
    """Send joblib's work to local processes or a Dask cluster. Yields the `n_jobs` to pass on."""
    require_processes(jobs)
    if scheduler is None:
        yield jobs
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    from joblib import parallel_config

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client, parallel_config(backend="dask"):
        yield jobs or -1
