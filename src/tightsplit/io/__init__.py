"""Tables as people save them, and model files that load without running code."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .model_files._file import ModelFileError, load, load_metadata, save
    from .tables._options import ReadOptions, TableError
    from .tables._reading import read_table

__all__ = ["ModelFileError", "ReadOptions", "TableError", "load", "load_metadata", "read_table", "save"]

_HOME = dict.fromkeys(__all__, "model_files._file") | {
    "read_table": "tables._reading",
    "ReadOptions": "tables._options",
    "TableError": "tables._options",
}


def __getattr__(name: str) -> Any:
    """Import on first use: reading a table needs no scikit-learn, and writing a file no pandas."""
    if name in _HOME:
        return getattr(import_module(f".{_HOME[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
