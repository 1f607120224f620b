"""Walking through all that a fitted model holds, and copying it with some parts exchanged."""

from collections import deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import partial
from inspect import signature
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator


def children(part: Any) -> list[Any]:
    """The objects that this one holds."""
    if isinstance(part, type | FunctionType | ModuleType | pd.Index):
        return []
    if isinstance(part, MethodType):
        return [part.__self__]
    held = list(vars(part).values()) if hasattr(part, "__dict__") else []
    if isinstance(part, dict):
        held += part.values()
    elif isinstance(part, list | tuple | set | deque):
        held += part
    elif isinstance(part, np.ndarray) and part.dtype == object:
        held += part.ravel().tolist()
    elif isinstance(part, partial):
        held += [part.func, part.args, part.keywords]
    return [child for child in held if not isinstance(child, str | int | float | None)]


def parts(model: Any, opaque: Callable[[Any], bool] = lambda _: False) -> Iterator[Any]:
    """The model and everything inside it, each once. A part that is `opaque` is not opened."""
    seen, waiting = {id(model)}, deque([model])
    while waiting:
        yield (part := waiting.popleft())
        for child in () if opaque(part) else children(part):
            if id(child) not in seen:
                seen.add(id(child))
                waiting.append(child)


def copy_with(model: Any, replacements: dict[int, Any]) -> Any:
    """A copy in which the parts with these ids are replaced. Trees and arrays are large, and are shared."""
    everything = list(parts(model, lambda part: id(part) in replacements))
    # A FrozenEstimator hands `__deepcopy__` on to its model, so that its copy would be the bare model.
    frozen = [(part, FrozenEstimator(None)) for part in everything if type(part) is FrozenEstimator]
    large = (
        part
        for part in everything
        if isinstance(part, sklearn.tree.BaseDecisionTree)
        or (isinstance(part, np.ndarray) and part.dtype != object)
    )
    memo = {id(part): part for part in large} | {id(part): twin for part, twin in frozen} | replacements
    for part, twin in frozen:
        twin.estimator = deepcopy(part.estimator, memo)
    return deepcopy(model, memo)


def add_new_settings(model: Any) -> None:
    """Give estimators from another scikit-learn the defaults of settings that they lack, for `get_params`."""
    for part in parts(model):
        if isinstance(part, BaseEstimator) and type(part).__module__.startswith("sklearn."):
            for name, setting in signature(type(part)).parameters.items():
                if setting.default is not setting.empty and not hasattr(part, name):
                    setattr(part, name, setting.default)
