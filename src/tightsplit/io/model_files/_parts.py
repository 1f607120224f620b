"""Standing in for the parts of a model that skops does not write as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import sklearn

from ...fitting._parts import copy_with, parts

_SEARCH_TREES = {"kd_tree": "KDTree", "ball_tree": "BallTree"}


def neighbours() -> tuple[Any, ...]:
    """The types of model that hold a search tree."""
    return sklearn.neighbors.KNeighborsClassifier, sklearn.neighbors.KNeighborsRegressor


def with_stand_ins(model: Any, is_kept_apart: Callable[[Any], bool], refer: Callable[[Any], Any]) -> Any:
    """A copy for skops to write.

    It has no search trees, pandas' labels are the calls that rebuild them, and each part that is kept apart
    is what `refer` gives for it.
    """
    replacements: dict[int, Any] = {}
    for part in parts(model, is_kept_apart):
        if is_kept_apart(part):
            replacements[id(part)] = refer(part)
        elif isinstance(part, neighbours()) and getattr(part, "_tree", None) is not None:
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
        if isinstance(part, neighbours()) and getattr(part, "_fit_method", None) in _SEARCH_TREES:
            part._tree = getattr(sklearn.neighbors, _SEARCH_TREES[part._fit_method])(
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
