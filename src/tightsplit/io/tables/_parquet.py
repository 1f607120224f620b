"""Parquet in and out, a batch at a time, with the file's own types."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from ._layout import require_distinct_names
from ._options import TableError

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise ImportError("Parquet files need pyarrow: pip install pyarrow") from None


class ParquetSource:
    """A Parquet file, or a folder of them as Spark, Dask and pandas write it.

    Attributes:
        schema: A named pandas index, the stored columns, and those that the subfolders' names give.
        n_rows: In all the files.
        index_column: The name of an index that only counts the rows. pandas keeps it in the metadata alone.
    """

    def __init__(self, name: str, path: Path) -> None:
        self._name, self.n_rows, self.index_column = name, 0, None
        self._keys: dict[Path, dict[str, Any]] = self._files_in(path) if path.is_dir() else {path: {}}
        schemas = []
        for file_path in self._keys:
            with self._opened(file_path) as file:
                self.n_rows += file.metadata.num_rows
                self.index_column = next(iter(_counting_index(file)), None)
                schemas.append(self._columns(file_path, file, file.schema_arrow.empty_table(), 0).schema)
        require_distinct_names(name, schemas[0].names)
        if odd := [
            each.name
            for each, schema in zip(self._keys, schemas, strict=True)
            if set(schema.names) != set(schemas[0].names)
        ]:
            raise TableError(f"{name}: {odd[0]} has other columns than {next(iter(self._keys)).name}.")
        try:
            self.schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise TableError(f"{name}: its files hold a column in different types ({error}).") from None

    def chunks(self, chunk_rows: int) -> Iterator[pd.DataFrame]:
        """Frames that share the batches' memory, indexed by row number from 1."""
        start = 1
        for path in self._keys:
            with self._opened(path) as file:
                first = start
                for batch in file.iter_batches(chunk_rows):
                    table = (
                        self._columns(path, file, batch, start - first)
                        .select(self.schema.names)
                        .cast(self.schema)
                    )
                    columns = dict(
                        zip(
                            table.column_names, map(pd.arrays.ArrowExtensionArray, table.columns), strict=True
                        )
                    )
                    yield pd.DataFrame(columns, index=pd.RangeIndex(start, start + len(batch)), copy=False)
                    start += len(batch)

    def _columns(self, path: Path, file: pq.ParquetFile, batch: Any, offset: int) -> pa.Table:
        stored = [
            pair
            for pair in zip(batch.schema.names, batch.columns, strict=True)
            if not pair[0].startswith("__index_level_")
        ]
        index = [
            (name, pa.array(labels[offset : offset + len(batch)], pa.int64()))
            for name, labels in _counting_index(file).items()
        ]
        keys = [
            (name, pa.repeat(value, len(batch)))
            for name, value in self._keys[path].items()
            if name not in batch.schema.names
        ]
        pairs = [*index, *stored, *keys]
        return pa.table([column for _, column in pairs], names=[name for name, _ in pairs])

    def _files_in(self, folder: Path) -> dict[Path, dict[str, Any]]:
        """Part 2 comes before part 10. Each has the values that its subfolders name, such as year=2024."""
        from pyarrow import dataset

        try:
            found = dataset.dataset(folder, format="parquet", partitioning="hive").get_fragments()
            keys = {Path(each.path): dataset.get_partition_keys(each.partition_expression) for each in found}
        except pa.ArrowException:
            keys = {}
        if not keys:
            raise TableError(
                f"{self._name} is a folder, and not one of Parquet files alone.", "Name a file in it."
            )
        order = sorted(
            keys, key=lambda path: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), str(path))
        )
        return {path: keys[path] for path in order}

    @contextmanager
    def _opened(self, path: Path) -> Iterator[pq.ParquetFile]:
        try:
            # Without a buffer, or with reading ahead, memory would grow with the file. In nanoseconds,
            # Spark's
            # timestamps would wrap around after the year 2262.
            with pq.ParquetFile(
                path, buffer_size=2**20, pre_buffer=False, coerce_int96_timestamp_unit="us"
            ) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            which = self._name if len(self._keys) == 1 else path
            raise TableError(f"{which} is not a whole Parquet file ({error}).") from None


def _counting_index(file: pq.ParquetFile) -> dict[str, range]:
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index.get("name") not in (None, *file.schema_arrow.names):
            labels = range(index["start"], index["stop"], index["step"])
            if len(labels) == file.metadata.num_rows:  # another program may have dropped rows since
                return {str(index["name"]): labels}
    return {}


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
