"""Refusing the parts of a file that point outside themselves."""

from typing import Any

import numpy as np


class UnsafeStructureError(ValueError):
    """A part of a model points outside itself."""


def require_safe(condition: Any, fault: str) -> None:
    if not np.all(condition):
        raise UnsafeStructureError(fault)


def check_nodes(splits: Any, left: Any, right: Any, feature: Any, width: int) -> None:
    """Children come after their parents, so every path ends at a leaf."""
    parents = np.flatnonzero(splits)
    require_safe(len(splits) > 0, "a tree has no nodes")
    for child in (left[parents], right[parents]):
        require_safe((parents < child) & (child < len(splits)), "a tree has a node index out of range")
    require_safe(
        (feature[parents] >= 0) & (feature[parents] < width), "a tree has a feature index out of range"
    )
