"""Known limits on the target."""

import numpy as np

from .._errors import Setting
from ..core._arrays import FloatArray, require_rows

TargetBounds = tuple[float | None, float | None] | None


def check_within(bounds: TargetBounds, y: FloatArray) -> None:
    """Refuse bounds that are malformed, or that a target breaks: clipping to them would lose coverage."""
    if bounds is None:
        return
    if np.shape(np.array(bounds, dtype=object)) != (2,) or not ends_of(bounds)[0] < ends_of(bounds)[1]:
        raise ValueError(
            f"{Setting('target_bounds')} must be (least, greatest), with None for no limit; got {bounds!r}."
        )
    least, greatest = ends_of(bounds)
    require_rows((y >= least) & (y <= greatest), f"The target is outside its bounds {tuple(bounds)}")


def clip_to(bounds: TargetBounds, values: FloatArray) -> FloatArray:
    """Clip in place."""
    return values if bounds is None else np.clip(values, *ends_of(bounds), out=values)


def ends_of(bounds: TargetBounds) -> tuple[float, float]:
    """The least and the greatest value, infinite where there is no limit."""
    least, greatest = (None, None) if bounds is None else bounds
    return -np.inf if least is None else float(least), np.inf if greatest is None else float(greatest)
