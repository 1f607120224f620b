"""The shapes that have names."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from .._errors import Setting
from ..learners._models import is_frozen
from ._choosing import Wishes
from ._constant import Absolute, Asymmetric
from ._learned import Auto, Quantile, Recentred, Scaled
from ._protocol import ShapeLearner

_NAMED: dict[str, Callable[[], ShapeLearner]] = {
    "auto": Auto,
    "absolute": Absolute,
    "asymmetric": Asymmetric,
    "scaled": Scaled,
    "quantile": Quantile,
    "recentred": Recentred,
}


def resolve_shape(
    interval_shape: Any, lower_tail_share: Any = None, corrects_prediction: bool = False
) -> ShapeLearner:
    """A fresh shape from a name or an object, with the settings that it can follow."""
    shape = _fresh(interval_shape)
    if corrects_prediction and isinstance(shape, Auto | Recentred):
        shape.corrects_prediction = True
    if lower_tail_share is None:
        return shape
    if isinstance(shape, Wishes):
        shape.lower_tail_share = lower_tail_share
        return shape
    if interval_shape != "asymmetric":
        raise ValueError(
            f"{Setting('lower_tail_share')} belongs to a learned shape or to "
            f"{Setting('interval_shape', 'asymmetric')}, not {interval_shape!r}."
        )
    return Asymmetric(lower_tail_share)


def _fresh(interval_shape: Any) -> ShapeLearner:
    if isinstance(interval_shape, str) and interval_shape in _NAMED:
        return _NAMED[interval_shape]()
    if isinstance(interval_shape, ShapeLearner) and not isinstance(interval_shape, type):
        held = getattr(interval_shape, "__dict__", {}).values()  # a copy of a frozen booster would thaw
        return deepcopy(interval_shape, {id(part): part for part in held if is_frozen(part)})
    raise ValueError(
        f"interval_shape must be one of {list(_NAMED)} or a shape object; got {interval_shape!r}."
    )
