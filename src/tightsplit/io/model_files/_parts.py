"""Walking through a model's parts, and standing in for those that a file does not hold as they are."""

from collections import deque
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import BallTree, KDTree, KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import BaseDecisionTree

NEIGHBOURS = (KNeighborsClassifier, KNeighborsRegressor)
_SEARCH_TREES = {"kd_tree": KDTree, "ball_tree": BallTree}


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
        if isinstance(part, BaseDecisionTree) or (isinstance(part, np.ndarray) and part.dtype != object)
    )
    memo = {id(part): part for part in large} | {id(part): twin for part, twin in frozen} | replacements
    for part, twin in frozen:
        twin.estimator = deepcopy(part.estimator, memo)
    return deepcopy(model, memo)


def with_stand_ins(model: Any, is_kept_apart: Callable[[Any], bool], refer: Callable[[Any], Any]) -> Any:
    """A copy for skops to write.

    It has no search trees, pandas' labels are the calls that rebuild them, and each part that is kept apart
    is what `refer` gives for it.
    """
    replacements: dict[int, Any] = {}
    for part in parts(model, is_kept_apart):
        if is_kept_apart(part):
            replacements[id(part)] = refer(part)
        elif isinstance(part, NEIGHBOURS) and getattr(part, "_tree", None) is not None:
            replacements[id(part._tree)] = None
        elif (call := _as_call(part)) is not part:
            replacements[id(part)] = call
    return copy_with(model, replacements)


@dataclass(frozen=True)
class Reference:
    """Stands, among the objects that skops writes, for one that the file holds elsewhere."""

    index: int


def rebuild_search_trees(model: Any) -> None:
    """Build each neighbour search afresh from its points, so that no index into them comes from a file."""
    for part in list(parts(model)):
        if isinstance(part, NEIGHBOURS) and getattr(part, "_fit_method", None) in _SEARCH_TREES:
            part._tree = _SEARCH_TREES[part._fit_method](
                part._fit_X, part.leaf_size, metric=part.effective_metric_, **part.effective_metric_params_
            )


class _Call:
    """skops writes this as a call of the type whose name it bears."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments


def _as_call(value: Any) -> Any:
    def call(name: str, *arguments: Any) -> Any:
        return type(name, (_Call,), {"__module__": "pandas"})(*arguments)

    if isinstance(value, pd.Timestamp | pd.Timedelta):
        return call(type(value).__name__, value.isoformat())
    if isinstance(value, pd.Period):
        return call("Period", value.start_time.isoformat(), value.freqstr)
    if isinstance(value, pd.Interval):
        return call("Interval", _as_call(value.left), _as_call(value.right), value.closed)
    if isinstance(value, pd.Index):
        return call("Index", [_as_call(label) for label in value])
    return value
