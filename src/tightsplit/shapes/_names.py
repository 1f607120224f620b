"""The shapes that have names."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from .._errors import Setting
from ..learners._models import is_frozen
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


def resolve_shape(interval_shape: Any, lower_tail_share: Any = None) -> ShapeLearner:
    """A fresh shape from a name or an object. A tail share implies the asymmetric shape."""
    if lower_tail_share is not None:
        if interval_shape not in ("auto", "asymmetric"):
            raise ValueError(
                f"{Setting('lower_tail_share')} belongs to {Setting('interval_shape', 'asymmetric')}, "
                f"not {interval_shape!r}."
            )
        return Asymmetric(lower_tail_share)
    if isinstance(interval_shape, str) and interval_shape in _NAMED:
        return _NAMED[interval_shape]()
    if isinstance(interval_shape, ShapeLearner) and not isinstance(interval_shape, type):
        held = getattr(interval_shape, "__dict__", {}).values()  # a copy of a frozen booster would thaw
        return deepcopy(interval_shape, {id(part): part for part in held if is_frozen(part)})
    raise ValueError(
        f"interval_shape must be one of {list(_NAMED)} or a shape object; got {interval_shape!r}."
    )
