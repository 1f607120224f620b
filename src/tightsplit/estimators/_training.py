"""Fitting copies of the user's model: seeded, weighted, in parallel, and with reuse."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..core import FloatArray, IntArray, finite_vector
from ..planning import Pilot
from ._dataset import Dataset

_MODELS_KEPT = 3
_SEARCHES = (GridSearchCV, RandomizedSearchCV)


def draw_seed(random_state: Any) -> int:
    """One seed from whatever scikit-learn takes as a `random_state`, leaving the global state alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def is_frozen(estimator: Any) -> bool:
    """Whether the model was fitted beforehand."""
    return isinstance(estimator, FrozenEstimator)


def fit_copy(estimator: Any, data: Dataset, seed: int) -> Any:
    """A fitted clone. Parts of it that have no seed of their own get this one."""
    if is_frozen(estimator):
        return estimator
    model = clone(estimator)
    parameters = model.get_params()
    unseeded = [
        key for key, value in parameters.items() if key.split("__")[-1] == "random_state" and value is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed))
    arguments: dict[str, Any] = {}
    if data.sample_weight is not None:
        arguments[_weight_argument(model)] = data.sample_weight
    if data.groups is not None and isinstance(model, _SEARCHES):
        if model.cv is None or isinstance(model.cv, Integral):
            model.set_params(cv=GroupKFold(model.cv or 5))
        if get_routing_for_object(model.cv).consumes("split", ["groups"]):
            arguments["groups"] = data.groups.codes
    model.fit(data.X, data.y, **arguments)
    return model


def _weight_argument(model: Any) -> str:
    """The name under which weights reach the last step of the model."""
    if get_config()["enable_metadata_routing"]:
        return "sample_weight"
    if isinstance(model, Pipeline):
        name, last_step = model.steps[-1]
        return f"{name}__{_weight_argument(last_step)}"
    if not has_fit_parameter(model, "sample_weight"):
        for wrapped in ("estimator", "regressor"):  # searches and target transformers pass arguments on
            if getattr(model, wrapped, None) is not None:
                return _weight_argument(getattr(model, wrapped))
    return "sample_weight"


def predict_numbers(model: Any, X: Any, rows: IntArray | None = None) -> FloatArray:
    """The model's predictions in float64, or an error that names a row without one."""
    return finite_vector(model.predict(X), "The model's prediction", rows)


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

    def has_model(self, rows: IntArray) -> bool:
        """Whether a model has been fitted on just these rows."""
        return rows.tobytes() in self.models

    def run(self, splits: Sequence[tuple[IntArray, IntArray]], judge: Judge) -> list[FloatArray | None]:
        """For each pair of training and test rows, what `judge(model, test rows)` gives; None on failure."""
        keys = [train.tobytes() for train, _ in splits]
        tasks = (
            delayed(_fit_and_judge)(
                self.fit,
                self.models[key] if key in self.models else self.data.take(train),
                self.data.take(test),
                judge,
                get_config(),
            )
            for key, (train, test) in zip(keys, splits, strict=True)
        )
        outcomes = Parallel(n_jobs=self.n_jobs)(tasks)
        for key, (train, test), (model, _, error) in zip(keys, splits, outcomes, strict=True):
            self.pilots[key] = Pilot(len(train), len(test), error)
            if model is not None:
                self.models[key] = model
        self.models = dict(list(self.models.items())[-_MODELS_KEPT:])
        return [values for _, values, _ in outcomes]


def _fit_and_judge(
    fit: Callable[[Dataset], Any], rows_or_model: Any, test: Dataset, judge: Judge, config: dict[str, Any]
) -> tuple[Any, FloatArray | None, str | None]:
    try:
        with config_context(**config):
            model = fit(rows_or_model) if isinstance(rows_or_model, Dataset) else rows_or_model
            return model, judge(model, test), None
    except (
        Exception
    ) as error:  # a model may refuse a small sample in any way; the full fit reports real faults
        return None, None, f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
