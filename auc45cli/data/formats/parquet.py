"""This module reads Parquet: one file, or a folder of files that may have partitions such as `year=2024/`."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from auc45cli.data.formats.narrow_floats import widen
from auc45cli.data.formats.typed import open_record_batches, rows_per_batch
from auc45cli.data.source import Source
from auc45cli.errors import DataError, quoted_list
from auc45cli.files import files_below, is_parquet_file
from auc45cli.limits import CELL_LIMIT, has_too_many_cells

_COLUMN_BUFFER_BYTES = 2**16  # Without a buffer, Arrow reads a whole row group at once.
# Spark and Hive store timestamps as INT96. Arrow's default of nanoseconds reaches only the years 1677 to 2262, and a
# date such as 9999-12-31 would wrap around.
_INT96_UNIT = "us"
# These are Parquet files that describe the others, and have no rows.
_SUMMARY_FILES = ("_metadata", "_common_metadata")
# This matches an int32 as it is normally spelt, and Hive's name for a missing value.
_INTEGER_PARTITION = re.compile(r"0|-?[1-9][0-9]{0,8}|__HIVE_DEFAULT_PARTITION__")


def open_parquet(name: str, stream: IO[bytes]) -> Source:
    """Return a Source that reads one Parquet file from a seekable stream, a batch at a time."""
    from pyarrow import parquet

    with _as_data_error(name):
        file = parquet.ParquetFile(
            stream, buffer_size=_COLUMN_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit=_INT96_UNIT
        )
    n_bytes = stream.seek(0, os.SEEK_END)
    _check_size(name, file.metadata.num_rows * file.metadata.num_columns, n_bytes)
    schema = file.schema_arrow
    batches = file.iter_batches(rows_per_batch(schema), use_threads=False)
    return open_record_batches(name, schema, _read_batches(name, batches))


def open_parquet_folder(folder: Path) -> Source:
    """Return a Source that reads all the Parquet files below a folder as one table, with partitions as columns."""
    from pyarrow import dataset

    name = str(folder)
    if (folder / "_delta_log").exists():
        raise DataError(f"{name} is a Delta table, whose files may hold deleted rows. Export it as Parquet first.")
    with _as_data_error(name):
        files, warnings = _find_files(folder)
    if not files:
        raise DataError(" ".join([f"Cannot read {name}: it is a folder, and holds no Parquet files.", *warnings]))
    paths = [path.as_posix() for path in files]

    with _as_data_error(name):
        file_format = dataset.ParquetFileFormat(
            dataset.ParquetReadOptions(coerce_int96_timestamp_unit=_INT96_UNIT),
            dataset.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False),
        )
        table = dataset.dataset(paths, format=file_format)
        file_schemas = [file.physical_schema for file in table.get_fragments()]
        stored_schema = pa.unify_schemas(file_schemas, promote_options="permissive")

        # Some writers also store the partition columns in the files, and then the folders' names are not needed.
        partition_fields = [
            field for field in _partition_fields(folder, files) if field.name not in stored_schema.names
        ]
        if partition_fields:
            partitioning = dataset.partitioning(pa.schema(partition_fields), flavor="hive")
            table = dataset.dataset(
                paths, format=file_format, partitioning=partitioning, partition_base_dir=folder.as_posix()
            )
        _check_size(name, table.count_rows() * len(stored_schema), sum(map(os.path.getsize, paths)))

    schema = _add_partition_columns(stored_schema, partition_fields)
    batches = (batch for file in table.get_fragments() for batch in _read_file(file, schema))
    source = open_record_batches(name, schema, _read_batches(name, batches))
    source.warnings += warnings
    return source


def _find_files(folder: Path) -> tuple[list[Path], list[str]]:
    """Return a folder's Parquet files, whatever their names, and warnings about what else in it might hold rows."""
    visible = files_below(folder)
    files = [path for path in visible if is_parquet_file(path)]
    others = set(visible).difference(files)
    unlisted = set(folder.rglob("*")).difference(visible)
    left_out_by_reason = {
        "only Parquet files are read": [path for path in others if path.stat().st_size and path.suffix != ".crc"],
        "a name that begins with a dot or an underscore is hidden": [
            path for path in unlisted if path.is_file() and path.name not in _SUMMARY_FILES and is_parquet_file(path)
        ],
        "links to folders, and broken links, are not followed": [
            path for path in unlisted if path.is_symlink() and not path.is_file()
        ],
        "the folder cannot be read": [path for path in unlisted if path.is_dir() and not os.access(path, os.R_OK)],
    }
    warnings = []
    for reason, paths in left_out_by_reason.items():
        if paths:
            names = sorted(path.relative_to(folder).as_posix() for path in paths)
            warnings.append(f"Left out {quoted_list(names)} in {folder}: {reason}.")
    return files, warnings


def _partition_fields(folder: Path, files: Iterable[Path]) -> list[Any]:
    """Return an Arrow field for each partition column, which holds integers only if they keep the folders' spelling.

    Arrow's own inference would turn the code in `zip=02134` into 2134.
    """
    types: dict[str, Any] = {}
    for path in files:
        for subfolder in path.relative_to(folder).parts[:-1]:
            key, equals_sign, value = map(unquote, subfolder.partition("="))
            if equals_sign and types.get(key) != pa.string():
                types[key] = pa.int32() if _INTEGER_PARTITION.fullmatch(value) else pa.string()
    return [pa.field(key, arrow_type) for key, arrow_type in types.items()]


def _read_file(file: Any, schema: Any) -> Iterator[Any]:
    """Yield the record batches of one file of a folder, converted to the schema that all the files share."""
    # If this file has float32 where another has float64, Arrow's cast would turn 0.3 into 0.30000001192...
    narrow_fields = {
        field.name: field
        for field in file.physical_schema
        if field.type in (pa.float16(), pa.float32()) and schema.field(field.name).type == pa.float64()
    }
    file_schema = pa.schema([narrow_fields.get(field.name, field) for field in schema])
    for batch in file.to_batches(file_schema, batch_size=rows_per_batch(schema), batch_readahead=0, use_threads=False):
        columns = [
            widen(column) if name in narrow_fields else column
            for name, column in zip(schema.names, batch.columns, strict=True)
        ]
        yield pa.RecordBatch.from_arrays(columns, schema=schema)


def _add_partition_columns(stored_schema: Any, partition_fields: list[Any]) -> Any:
    """Return the schema of the files, extended by the partition columns that they lack.

    The target is the last column by default, so partitions go first, unless pandas recorded where they were.
    """
    pandas_metadata = stored_schema.pandas_metadata or {}
    pandas_names = [column["name"] for column in pandas_metadata.get("columns", ())]

    def pandas_position(field: Any) -> int:
        return pandas_names.index(field.name) if field.name in pandas_names else -1

    return pa.schema(sorted([*partition_fields, *stored_schema], key=pandas_position), stored_schema.metadata)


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
