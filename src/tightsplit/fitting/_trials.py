"""Fits on parts of the training rows, for pilots and folds: in parallel, with reuse, and free to fail."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core._arrays import FloatArray, IntArray
from ..core._progress import report
from ..planning._problem import Pilot, Split
from ._dataset import Dataset
from ._parallel import in_parallel
from ._training import Trainer

_MODELS_KEPT = 3

TrialJudge = Callable[[Any, Dataset], FloatArray]
Models = Mapping[bytes, Any]
"""Fitted models, by the bytes of the positions of their training rows."""


@dataclass(frozen=True, eq=False)
class Trial:
    """One fit on part of the rows: its model and what the judge made of it, or None for both if it failed."""

    rows: IntArray
    pilot: Pilot
    model: Any
    values: FloatArray | None


def run_trials(
    trainer: Trainer, data: Dataset, splits: Sequence[Split], judge: TrialJudge, known: Models
) -> list[Trial]:
    """Fit on each split's training rows, unless that model is `known`, and judge it on the test rows."""
    report("fitting the model on parts of the rows")
    jobs = (
        (
            trainer,
            known[key] if (key := train.tobytes()) in known else data.take(train),
            data.take(test),
            judge,
        )
        for train, test in splits
    )
    outcomes = in_parallel(_fit_and_judge, jobs, trainer.n_jobs)
    return [
        Trial(train, Pilot(len(train), len(test), error), model, values)
        for (train, test), (model, values, error) in zip(splits, outcomes, strict=True)
    ]


def latest_models(known: Models, trials: list[Trial]) -> Models:
    """The few models that are worth keeping to be used again."""
    models = {**known, **{trial.rows.tobytes(): trial.model for trial in trials if trial.model is not None}}
    return dict(list(models.items())[-_MODELS_KEPT:])


def _fit_and_judge(
    trainer: Trainer, rows_or_model: Any, test: Dataset, judge: TrialJudge
) -> tuple[Any, FloatArray | None, str | None]:
    try:
        model = trainer.fit(rows_or_model) if isinstance(rows_or_model, Dataset) else rows_or_model
        return model, judge(model, test), None
    # A model may refuse a small sample in any way; the full fit reports real faults.
    except Exception as error:
        return None, None, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
