"""Taking the user's model as it is meant, and making seeded copies of it to train."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from inspect import isroutine
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import TargetEncoder

from ..columns._encoder import Output
from ..core._messages import warn
from ..learners._families import encoded_pipeline
from ..learners._models import FunctionModel, classifies, is_frozen
from ._boosters import booster_defaults, clonable_catboost, is_fitted_booster, library_of

_FREEZE = "pass sklearn.frozen.FrozenEstimator(model), with rows that it has never seen."


def as_model(estimator: Any) -> Any:
    """An estimator that can be cloned and trained, or a frozen model. A plain function is frozen."""
    if is_frozen(estimator):
        return estimator
    name = type(estimator).__name__
    if isinstance(estimator, type):
        raise TypeError(f"estimator is the class {estimator.__name__}; pass {estimator.__name__}() instead.")
    if callable(estimator) and not hasattr(estimator, "fit"):
        return FunctionModel(estimator)
    if not hasattr(estimator, "predict") and not hasattr(estimator, "fit"):
        raise TypeError(f"estimator must be a model or a function of X; got {estimator!r:.80}.")
    try:
        clone(clonable(estimator))
    except (TypeError, RuntimeError, AttributeError) as error:
        raise TypeError(
            f"This {name} cannot be cloned, so it cannot be trained here. If it is already fitted, {_FREEZE}"
        ) from error
    if _is_fitted(estimator):
        warn(f"This {name} is already fitted, but a copy of it will be trained afresh. To keep it, {_FREEZE}")
    return estimator


def _is_fitted(estimator: Any) -> bool:
    if has_frozen_part(estimator):
        return False
    return any(_has_learned(part) for part in parts_of(estimator) if hasattr(part, "fit"))


def _has_learned(part: Any) -> bool:
    if library_of(part) is not None:
        return is_fitted_booster(part)
    learned = (name.endswith("_") and not name.startswith("_") for name in getattr(part, "__dict__", ()))
    return hasattr(part, "predict") and any(learned)


def parts_of(model: Any) -> Iterator[Any]:
    """A model and all its settings, however deep: in steps, wrappers and grids, but not in a frozen model."""
    yield model
    held: Iterable[Any] = ()
    if isinstance(model, Mapping):
        held = model.values()
    elif isinstance(model, list | tuple):
        held = model
    elif hasattr(model, "get_params") and not isinstance(model, type) and not is_frozen(model):
        held = model.get_params(deep=False).values()
    for part in held:
        yield from parts_of(part)


def has_frozen_part(model: Any, shape: object = None) -> bool:
    """Whether the model, or a model that the shape holds, was in any part fitted beforehand."""
    of_shape = list(getattr(shape, "__dict__", {}).values())
    return any(map(is_frozen, parts_of([model, of_shape]))) or any(map(isroutine, of_shape))


def clonable(estimator: Any) -> Any:
    """The estimator, with any CatBoost model in it exchanged for one that scikit-learn can clone."""
    stand_ins = {
        id(part): clonable_catboost(part) for part in parts_of(estimator) if library_of(part) == "catboost"
    }
    frozen = {id(part): part for part in parts_of(estimator) if is_frozen(part)}
    return deepcopy(estimator, stand_ins | frozen) if stand_ins else estimator


def draw_seed(random_state: Any) -> int:
    """One seed from whatever scikit-learn takes as a `random_state`, leaving the global state alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    return int(np.random.default_rng(random_state).integers(2**31 - 1))


def seeded_copy(estimator: Any, seed: int) -> Any:
    """An unfitted copy. Parts of it that have no seed of their own get this one."""
    model = clone(clonable(estimator))
    for part in list(parts_of(model)):
        if isinstance(part, type) or is_frozen(part):
            continue
        if isinstance(part, TargetEncoder):
            _seed_target_encoder(part, seed, classifies(model))
        elif library_of(part) is not None:
            part.set_params(**booster_defaults(part, seed))
        elif hasattr(part, "get_params"):
            if part.get_params(deep=False).get("random_state", seed) is None:
                part.set_params(random_state=seed)
        elif hasattr(part, "get_n_splits") and getattr(part, "random_state", seed) is None:
            part.random_state = seed
    return model


def _seed_target_encoder(encoder: Any, seed: int, classify: bool) -> None:
    settings = encoder.get_params(deep=False)
    if settings.get("shuffle") is False or not isinstance(encoder.cv, Integral):
        return
    if settings.get("random_state", "deprecated") == "deprecated":  # from 1.9, only a splitter takes a seed
        folds = (
            sklearn.model_selection.StratifiedKFold
            if classify and encoder.target_type != "continuous"
            else sklearn.model_selection.KFold
        )
        encoder.set_params(cv=folds(encoder.cv, shuffle=True, random_state=seed))
    elif settings["random_state"] is None:
        encoder.set_params(random_state=seed)


def ready_for_table(model: Any, X: pd.DataFrame) -> Any:
    """An estimator that takes a frame of numbers, dates and categories, such as a file gives.

    A booster gets its categories natively. A bare scikit-learn model gets the encoder, unless the table is
    all numbers with no gaps. Anything with preprocessing or code of its own is left as it is.
    """
    parts = list(parts_of(model))
    if is_frozen(model) or any(isinstance(part, Pipeline) for part in parts):
        return model
    if libraries := set(map(library_of, parts)) - {None}:
        output: Output = "categories with no gaps" if "catboost" in libraries else "categories"
        return encoded_pipeline(model, output, keep_identifiers=True)
    plain = all(dtype.kind == "f" for dtype in X.dtypes) and not X.isna().any(axis=None)
    if plain or not type(model).__module__.startswith("sklearn."):
        return model
    return encoded_pipeline(model, "standardised", keep_identifiers=True)
