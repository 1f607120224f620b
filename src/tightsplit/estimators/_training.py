"""Fitting copies of the user's model: seeded, weighted, and with groups kept whole."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..core import FloatArray, IntArray, finite_vector
from ._dataset import Dataset

_SEARCHES = (GridSearchCV, RandomizedSearchCV)


def draw_seed(random_state: Any) -> int:
    """One seed from whatever scikit-learn takes as a `random_state`, leaving the global state alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def is_frozen(estimator: Any) -> bool:
    """Whether the model was fitted beforehand."""
    return isinstance(estimator, FrozenEstimator)


def has_frozen_part(*holders: Any) -> bool:
    """Whether any of these models or shapes holds something that was fitted beforehand."""
    parts = list(holders)
    for holder in holders:
        parts += (
            holder.get_params() if hasattr(holder, "get_params") else getattr(holder, "__dict__", {})
        ).values()
    return any(map(is_frozen, parts))


def fit_copy(estimator: Any, data: Dataset, seed: int) -> Any:
    """A fitted clone. Parts of it that have no seed of their own get this one."""
    if is_frozen(estimator):
        return estimator
    model = clone(estimator)
    _seed_parts(model, seed)
    arguments: dict[str, Any] = {}
    if data.sample_weight is not None:
        arguments[_weight_argument(model)] = data.sample_weight
    if data.groups is not None and (name := _keep_groups_whole(model)):
        arguments["groups" if get_config()["enable_metadata_routing"] else name] = data.groups.codes
    try:
        model.fit(data.X, data.y, **arguments)
    except Exception as error:
        error.add_note(f"The model was given the {len(data):,} rows that train it.")
        raise
    return model


def _seed_parts(model: Any, seed: int) -> None:
    parameters = model.get_params()
    for key, value in parameters.items():
        owner, _, name = key.rpartition("__")
        part = parameters.get(owner)
        refuses = isinstance(part, TargetEncoder) and part.get_params().get("shuffle") is False
        if name == "random_state" and value is None and not refuses:
            model.set_params(**{key: seed})
        elif hasattr(value, "get_n_splits") and getattr(value, "random_state", seed) is None:
            value.random_state = seed


def _keep_groups_whole(model: Any) -> str | None:
    """Give a search at the end of the model folds of whole groups. Returns the name that groups go by."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        name = _keep_groups_whole(last)
        return name and f"{step}__{name}"
    if isinstance(model, TransformedTargetRegressor):
        return _keep_groups_whole(model.regressor)
    if not isinstance(model, _SEARCHES):
        return None
    if model.cv is None or isinstance(model.cv, Integral):
        model.set_params(cv=GroupKFold(model.cv or 5))
    return "groups" if get_routing_for_object(model.cv).consumes("split", ["groups"]) else None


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
    if getattr(X, "shape", ())[:1] == (0,):  # most models refuse an empty batch
        return np.empty(0)
    return finite_vector(model.predict(X), "The model's prediction", rows)
