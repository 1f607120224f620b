"""Running repeats in batches through joblib, each batch saved as it ends so that a run can resume."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from .. import __version__
from ..core._arrays import FloatArray


@dataclass(frozen=True)
class Batch:
    """Consecutive repeats of one experiment.

    Attributes:
        experiment: A name that is fit for a file.
        settings: Everything else that the result depends on, as text.
        repeat: Runs one repeat from a random generator.
        indices: The repeats' numbers.
        seed: The seed of the whole run.
        cost: Roughly the seconds that one repeat takes, to pace the progress bar.
    """

    experiment: str
    settings: str
    repeat: Callable[[np.random.Generator], FloatArray]
    indices: range
    seed: int
    cost: float

    @property
    def file_name(self) -> str:
        """Changes with anything that changes the result, so a stale batch is never picked up."""
        digest = hashlib.sha256(f"{__version__} {self.seed} {self.settings}".encode()).hexdigest()[:12]
        return f"{self.experiment}-{self.indices.start}-{self.indices.stop}-{digest}.npy"

    def run(self) -> FloatArray:
        """Each repeat has a random stream of its own, so batching and workers change nothing."""
        name = list(self.experiment.encode())
        with threadpool_limits(1):
            return np.array([self.repeat(np.random.default_rng([self.seed, i, *name])) for i in self.indices])


def run_batches(
    batches: Sequence[Batch],
    folder: Path | None,
    n_jobs: int | None,
    progress: Callable[[float], None] | None,
) -> dict[str, FloatArray]:
    """Each experiment's repeats, stacked. Batches found in `folder` are read instead of run."""
    results = [_read(folder, batch) for batch in batches]
    costs = np.array([batch.cost * len(batch.indices) for batch in batches])
    done = np.array([result is not None for result in results])

    def report() -> None:
        if progress is not None:
            progress(float(costs[done].sum() / costs.sum()))

    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    report()
    missing = np.flatnonzero(~done).tolist()
    finished = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(
        delayed(_run)(position, batches[position]) for position in missing
    )
    for position, result in finished:
        _write(
            folder, batches[position], result
        )  # here and not on the worker, which may be on another machine
        results[position], done[position] = result, True
        report()
    parts: dict[str, list[FloatArray]] = {}
    for batch, result in zip(batches, results, strict=True):
        assert result is not None
        parts.setdefault(batch.experiment, []).append(result)
    return {experiment: np.concatenate(arrays) for experiment, arrays in parts.items()}


def _run(position: int, batch: Batch) -> tuple[int, FloatArray]:
    return position, batch.run()


def _read(folder: Path | None, batch: Batch) -> FloatArray | None:
    if folder is None:
        return None
    try:
        return np.asarray(np.load(folder / batch.file_name))
    except (FileNotFoundError, EOFError, ValueError):  # absent or damaged: run it again
        return None


def _write(folder: Path | None, batch: Batch, result: FloatArray) -> None:
    if folder is not None:
        unfinished = folder / f"unfinished-{os.getpid()}.npy"
        np.save(unfinished, result)
        unfinished.replace(folder / batch.file_name)
