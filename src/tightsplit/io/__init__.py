"""Tables as people save them, and model files that load without running code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._atomic import atomic_write, require_writable

_HOME = {
    "atomic_write": "_atomic",
    "require_writable": "_atomic",
}

__all__ = [
    "atomic_write",
    "require_writable",
]


def __getattr__(name: str) -> Any:
    """Import on first use: reading a table needs no scikit-learn, and writing a file no pandas."""
    if name in _HOME:
        return getattr(import_module(f".{_HOME[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
