"""Parquet in and out, a batch at a time, with the file's own types."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from ._options import TableError

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise ImportError("Parquet files need pyarrow: pip install pyarrow") from None


@contextmanager
def _opened(name: str, path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # Without a buffer, or with reading ahead, memory would grow with the file.
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"{name} is not a whole Parquet file ({error}).") from None


def parquet_shape(name: str, path: Path) -> tuple[int, list[str]]:
    """The number of rows, and the columns but for an unnamed pandas index."""
    with _opened(name, path) as file:
        names = [column for column in file.schema_arrow.names if not column.startswith("__index_level_")]
        return file.metadata.num_rows, names


def parquet_chunks(name: str, path: Path, names: list[str], chunk_rows: int) -> Iterator[pd.DataFrame]:
    """Frames that share the batches' memory, indexed by row number from 1."""
    start = 1
    with _opened(name, path) as file:
        for batch in file.iter_batches(chunk_rows):
            columns = {column: pd.arrays.ArrowExtensionArray(batch.column(column)) for column in names}
            yield pd.DataFrame(columns, index=pd.RangeIndex(start, start + len(batch)), copy=False)
            start += len(batch)


@contextmanager
def parquet_writer(stream: BinaryIO) -> Iterator[Callable[[pd.DataFrame], None]]:
    writer = None

    def write(chunk: pd.DataFrame) -> None:
        nonlocal writer
        arrays = [
            pa.array(cells, type=pa.string() if cells.dtype == object else None) for _, cells in chunk.items()
        ]
        table = pa.table(arrays, names=list(chunk.columns))
        writer = writer or pq.ParquetWriter(stream, table.schema)
        writer.write_table(table)

    try:
        yield write
    finally:
        if writer is not None:
            writer.close()
