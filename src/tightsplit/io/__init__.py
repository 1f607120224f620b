"""Tables as people save them, and model files that load without running code.

Reading goes in three steps, which `read_table` joins:

    open_table      bytes -> named columns of untouched cells: format, encoding, separator, header
    choose_columns  some rows' cells -> each column's type
    ColumnReader    any rows' cells -> values of those types, or an error that names the cell

They are apart so that types can be chosen on training rows alone, and be kept for later files. What could
be read in two ways is a `TableError` that names the option to settle it. `table_writer` streams a table
out, and like everything else that writes a file, it goes through `atomic_write`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._atomic import atomic_write, require_writable
    from ._columns import Column, ColumnReader, choose_columns, read_table
    from ._copying import ColumnCopier
    from ._model_file import ModelFileError, load, load_metadata, save
    from ._names import find_column, find_columns, has_column
    from ._options import MAX_CELLS, ReadOptions, TableError, listed, quoted
    from ._table import Table, open_table
    from ._writing import output_format, table_writer

_HOME = {
    "atomic_write": "_atomic",
    "require_writable": "_atomic",
    "Column": "_columns",
    "ColumnReader": "_columns",
    "choose_columns": "_columns",
    "read_table": "_columns",
    "ColumnCopier": "_copying",
    "ModelFileError": "_model_file",
    "load": "_model_file",
    "load_metadata": "_model_file",
    "save": "_model_file",
    "find_column": "_names",
    "find_columns": "_names",
    "has_column": "_names",
    "ReadOptions": "_options",
    "TableError": "_options",
    "MAX_CELLS": "_options",
    "listed": "_options",
    "quoted": "_options",
    "Table": "_table",
    "open_table": "_table",
    "output_format": "_writing",
    "table_writer": "_writing",
}

__all__ = [
    "MAX_CELLS",
    "Column",
    "ColumnCopier",
    "ColumnReader",
    "ModelFileError",
    "ReadOptions",
    "Table",
    "TableError",
    "atomic_write",
    "choose_columns",
    "find_column",
    "find_columns",
    "has_column",
    "listed",
    "load",
    "load_metadata",
    "open_table",
    "output_format",
    "quoted",
    "read_table",
    "require_writable",
    "save",
    "table_writer",
]


def __getattr__(name: str) -> Any:
    """Import on first use: reading a table needs no scikit-learn, and writing a file no pandas."""
    if name in _HOME:
        return getattr(import_module(f".{_HOME[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
