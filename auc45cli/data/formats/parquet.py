"""This module reads Parquet: one file, or a folder of files that may have partitions such as `year=2024/`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from auc45cli.data.formats.typed import open_record_batches, rows_per_batch
from auc45cli.data.source import Source
from auc45cli.errors import DataError
from auc45cli.files import PARQUET_SUFFIXES, files_below
from auc45cli.limits import CELL_LIMIT, has_too_many_cells

_COLUMN_BUFFER_BYTES = 2**16  # Without a buffer, Arrow reads a whole row group at once.


def open_parquet(name: str, stream: IO[bytes]) -> Source:
    """Return a Source that reads one Parquet file from a seekable stream, a batch at a time."""
    from pyarrow import parquet

    with _as_data_error(name):
        file = parquet.ParquetFile(stream, buffer_size=_COLUMN_BUFFER_BYTES, pre_buffer=False)
    n_bytes = stream.seek(0, os.SEEK_END)
    _check_size(name, file.metadata.num_rows * file.metadata.num_columns, n_bytes)
    schema = file.schema_arrow
    batches = file.iter_batches(rows_per_batch(schema), use_threads=False)
    return open_record_batches(name, schema, _read_batches(name, batches))


def open_parquet_folder(folder: Path) -> Source:
    """Return a Source that reads all the Parquet files below a folder as one table, with partitions as columns."""
    from pyarrow import dataset

    name = str(folder)
    paths = [str(path) for path in files_below(folder) if path.suffix.lower() in PARQUET_SUFFIXES]
    if not paths:
        raise DataError(f"Cannot read {name}: it is a folder, and holds no Parquet files.")
    if (folder / "_delta_log").exists():
        raise DataError(f"{name} is a Delta table, whose files may hold deleted rows. Export it as Parquet first.")

    with _as_data_error(name):
        scan_options = dataset.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)
        file_format = dataset.ParquetFileFormat(default_fragment_scan_options=scan_options)
        table = dataset.dataset(paths, format=file_format)
        file_schemas = [file.physical_schema for file in table.get_fragments()]
        stored_schema = pa.unify_schemas(file_schemas, promote_options="permissive")

        # Some writers also store the partition columns in the files, and then the folders' names are not needed.
        subfolders = Path(paths[0]).relative_to(folder).parts[:-1]
        partition_names = {subfolder.partition("=")[0] for subfolder in subfolders if "=" in subfolder}
        if partition_names.difference(stored_schema.names):
            table = dataset.dataset(paths, format=file_format, partitioning="hive", partition_base_dir=name)
        _check_size(name, table.count_rows() * len(stored_schema), sum(map(os.path.getsize, paths)))

    schema = _add_partition_columns(stored_schema, table.schema)
    batch_size = rows_per_batch(schema)
    batches = (
        batch
        for file in table.get_fragments()
        for batch in file.to_batches(schema, batch_size=batch_size, batch_readahead=0, use_threads=False)
    )
    return open_record_batches(name, schema, _read_batches(name, batches))


def _add_partition_columns(stored_schema: Any, dataset_schema: Any) -> Any:
    """Return the schema of the files, extended by the partition columns that only the dataset's schema has.

    The target is the last column by default, so partitions go first, unless pandas recorded where they were.
    """
    partition_fields = [field for field in dataset_schema if field.name not in stored_schema.names]
    pandas_metadata = stored_schema.pandas_metadata or {}
    pandas_names = [column["name"] for column in pandas_metadata.get("columns", ())]

    def pandas_position(field: Any) -> int:
        return pandas_names.index(field.name) if field.name in pandas_names else -1

    return pa.schema(sorted([*partition_fields, *stored_schema], key=pandas_position))


def _check_size(name: str, n_cells: int, n_bytes: int) -> None:
    """Raise DataError if a table has too many cells for the size of its files."""
    if has_too_many_cells(n_cells, n_bytes):
        raise DataError(f"{name} expands to {n_cells:,} cells; {CELL_LIMIT}.")


def _read_batches(name: str, batches: Iterable[Any]) -> Iterator[Any]:
    """Yield Arrow's record batches, and raise DataError if one of them cannot be read."""
    with _as_data_error(name):
        yield from batches


@contextmanager
def _as_data_error(name: str) -> Iterator[None]:
    """Turn an error from Arrow or the operating system, within the `with` block, into a DataError."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{name} is not a Parquet file that can be read: {error}") from None
