"""Training a copy of the user's model: weights and fit arguments reach it, and groups stay whole."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from difflib import get_close_matches
from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ..columns._targets import wild_targets
from ..core._arrays import FloatArray, IntArray, finite_vector, require_length
from ..core._rows import Rows, as_rows, count_rows
from ..learners._families import is_ours
from ..learners._models import classifies, is_frozen
from ._boosters import (
    RenumberedClasses,
    declare_categories,
    library_of,
    needs_renumbering,
    renumbered,
    with_validation_rows,
)
from ._copies import parts_of, seeded_copy
from ._dataset import Dataset

_OWN_KEYWORDS = (
    "prediction",
    "probabilities",
    "strata",
    "groups",
    "subgroups",
    "likelihood_ratio",
    "sample_weight",
)


@dataclass(frozen=True, eq=False)
class Trainer:
    """A model, and how its copies are trained."""

    model: Any
    seed: int
    n_jobs: int | None = None

    @property
    def frozen(self) -> bool:
        return is_frozen(self.model)

    def fit(self, data: Dataset) -> Any:
        """A seeded copy that is trained on these rows; a frozen model as it is."""
        if self.frozen:
            return self.model
        model = seeded_copy(self.model, self.seed)
        if is_ours(model) and not classifies(model) and (wild := wild_targets(data.y)).any():
            data = data.take(np.flatnonzero(~wild))
        misnumbered = [part for part in parts_of(model) if needs_renumbering(part, data)]
        try:
            if not misnumbered:
                return _fit(model, data)
            rows, classes = renumbered(data)
            return RenumberedClasses(_fit(model, rows), classes)
        except Exception as error:
            error.add_note(f"The model was given the {len(data):,} rows that train it.")
            for name in data.fit_params:
                for meant in get_close_matches(name, _OWN_KEYWORDS, n=1):
                    error.add_note(f"It was also given {name}. Did you mean {meant}?")
            raise


def _is_search(model: Any) -> bool:
    return isinstance(
        model, sklearn.model_selection.GridSearchCV | sklearn.model_selection.RandomizedSearchCV
    )


def _fit(model: Any, data: Dataset) -> Any:
    if type(model) is Pipeline and library_of(_last_step(model)[0]) is not None:
        return _fit_in_two_parts(model, data)
    if _is_search(model):
        return _fit_search(model, data)
    return _fit_with_arguments(model, data)


def _fit_with_arguments(model: Any, data: Dataset) -> Any:
    booster = model.estimator if _is_search(model) else model
    if library_of(booster) is not None:
        declare_categories(booster, data)
        data = with_validation_rows(booster, data)
    arguments = dict(data.fit_params)
    if data.sample_weight is not None:
        arguments["sample_weight"] = data.sample_weight
    groups = {} if data.groups is None else dict.fromkeys(_keep_groups_whole(model), data.groups.codes)
    if _routes(model, arguments):
        model.fit(
            data.X, data.y, **arguments, **({"groups": data.groups.codes} if groups and data.groups else {})
        )
        return model
    prefix = _last_step(model)[1]
    named = {name if "__" in name else prefix + name: value for name, value in arguments.items()}
    with config_context(enable_metadata_routing=False) if named or groups else nullcontext():
        model.fit(data.X, data.y, **named, **groups)
    return model


def _fit_in_two_parts(pipeline: Any, data: Dataset) -> Any:
    """Fit the booster at the end of a pipeline by itself, since its quirks concern the transformed rows."""
    name, last = pipeline.steps[-1]
    earlier = {
        key: value
        for key, value in data.fit_params.items()
        if "__" in key and not key.startswith(f"{name}__")
    }
    own = {
        key.removeprefix(f"{name}__"): value for key, value in data.fit_params.items() if key not in earlier
    }
    X = data.X
    if len(pipeline) > 1:
        front = pipeline[:-1]
        X = front.fit_transform(X, data.y, **earlier)
        pipeline.steps[:-1] = front.steps
    _fit(last, replace(data, X=as_rows(X), fit_params=own))
    return pipeline


class _BoosterPipeline(Pipeline):  # type: ignore[misc]
    """Stands in for a pipeline while a search fits it, so that its booster is served as a lone one is."""

    def fit(self, X: Rows, y: ArrayLike, **fit_params: Any) -> Any:
        self.__class__ = Pipeline
        return _fit_in_two_parts(self, Dataset(X, np.asarray(y), fit_params=fit_params))


def _fit_search(search: Any, data: Dataset) -> Any:
    inner, booster = search.estimator, _last_step(search.estimator)[0]
    if library_of(booster) is None:
        return _fit_with_arguments(search, data)
    if type(inner) is Pipeline:
        inner.__class__ = _BoosterPipeline
    if classifies(booster) and data.groups is None and isinstance(search.cv, Integral | None):
        # A class of one row trains in every fold, since XGBoost refuses a fold that lacks it.
        _, codes, counts = np.unique(data.y, return_inverse=True, return_counts=True)
        alone, others = np.flatnonzero(counts[codes] == 1), np.flatnonzero(counts[codes] > 1)
        if len(alone):
            folds = sklearn.model_selection.StratifiedKFold(search.cv or 5).split(others, data.y[others])
            search.cv = [(np.append(others[train], alone), others[test]) for train, test in folds]
    _fit_with_arguments(search, data)
    if type(inner) is _BoosterPipeline:
        inner.__class__ = Pipeline
    return search


def _routes(model: Any, arguments: Mapping[str, Any]) -> bool:
    """Whether metadata routing is on, and the model's parts have asked for all these arguments."""
    if not get_config()["enable_metadata_routing"]:
        return False
    return not arguments or get_routing_for_object(model).consumes("fit", list(arguments)) == set(arguments)


def _last_step(model: Any) -> tuple[Any, str]:
    """The model that fit arguments are meant for, and the prefix under which they reach it."""
    if isinstance(model, Pipeline):
        name, step = model.steps[-1]
        last, prefix = _last_step(step)
        return last, f"{name}__{prefix}"
    if not has_fit_parameter(model, "sample_weight"):
        for wrapped in ("estimator", "regressor"):  # searches and target transformers pass arguments on
            if getattr(model, wrapped, None) is not None:
                return model, _last_step(getattr(model, wrapped))[1]
    return model, ""


def _keep_groups_whole(model: Any) -> list[str]:
    """Give a search at the end of the model folds of whole groups. Returns any name that groups go by."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return [f"{step}__{name}" for name in _keep_groups_whole(last)]
    if isinstance(model, sklearn.compose.TransformedTargetRegressor):
        return _keep_groups_whole(model.regressor)
    if not _is_search(model):
        return []
    if model.cv is None or isinstance(model.cv, Integral):
        model.set_params(cv=sklearn.model_selection.GroupKFold(model.cv or 5))
    return ["groups"] if get_routing_for_object(model.cv).consumes("split", ["groups"]) else []


def raw_predictions(model: Any, X: Rows, given: Any = None, rows: IntArray | None = None) -> NDArray[Any]:
    """The predictions that were `given`, or else the model's, in their own precision.

    A row without one is an error, in which `rows` numbers it.
    """
    if given is None and count_rows(X) == 0:  # most models refuse an empty batch
        return np.empty(0)
    raw = np.asarray(model.predict(X) if given is None else given)
    exact = finite_vector(raw, "The model's prediction", rows)
    require_length(exact, count_rows(X), "predictions")
    return raw.reshape(-1) if raw.dtype == np.float32 else exact


def predict_numbers(model: Any, X: Rows, given: Any = None, rows: IntArray | None = None) -> FloatArray:
    """The same in double precision."""
    return raw_predictions(model, X, given, rows).astype(np.float64, copy=False)
