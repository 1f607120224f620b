"""Fits on parts of the training rows, for pilots and folds: in parallel, with reuse, and free to fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core import FloatArray, IntArray
from ..planning import Pilot
from ._dataset import Dataset
from ._parallel import in_parallel

_MODELS_KEPT = 3

Judge = Callable[[Any, Dataset], FloatArray]


@dataclass(eq=False)
class Trials:
    """Fits on parts of the training rows. One that fails is noted, and does not stop the others.

    Attributes:
        data: All the rows.
        fit: Gives a fitted model from some of them.
        n_jobs: As in joblib.
        pilots: What has been tried, by training rows.
        models: The latest models, under the same keys, to be used again.
    """

    data: Dataset
    fit: Callable[[Dataset], Any]
    n_jobs: int | None
    pilots: dict[bytes, Pilot] = field(default_factory=dict)
    models: dict[bytes, Any] = field(default_factory=dict)

    def model_of(self, rows: IntArray) -> Any:
        """The model that was lately fitted on just these rows, or None."""
        return self.models.get(rows.tobytes())

    def run(self, splits: Sequence[tuple[IntArray, IntArray]], judge: Judge) -> list[FloatArray | None]:
        """For each pair of training and test rows, what `judge(model, test rows)` gives; None on failure."""
        keys = [train.tobytes() for train, _ in splits]
        jobs = (
            (
                self.fit,
                self.models[key] if key in self.models else self.data.take(train),
                self.data.take(test),
                judge,
            )
            for key, (train, test) in zip(keys, splits, strict=True)
        )
        outcomes = in_parallel(_fit_and_judge, jobs, self.n_jobs)
        for key, (train, test), (model, _, error) in zip(keys, splits, outcomes, strict=True):
            self.pilots[key] = Pilot(len(train), len(test), error)
            if model is not None:
                self.models[key] = model
        self.models = dict(list(self.models.items())[-_MODELS_KEPT:])
        return [values for _, values, _ in outcomes]


def _fit_and_judge(
    fit: Callable[[Dataset], Any], rows_or_model: Any, test: Dataset, judge: Judge
) -> tuple[Any, FloatArray | None, str | None]:
    try:
        model = fit(rows_or_model) if isinstance(rows_or_model, Dataset) else rows_or_model
        return model, judge(model, test), None
    except (
        Exception
    ) as error:  # a model may refuse a small sample in any way; the full fit reports real faults
        return None, None, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
