"""Parquet: one file, or a folder of them with partitions such as `year=2024/`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from auc45cli.data.formats.typed import batch_rows, typed_source
from auc45cli.data.source import Source
from auc45cli.errors import DataError
from auc45cli.file_names import PARQUET_SUFFIXES, files_below
from auc45cli.limits import CELL_LIMIT, has_too_many_cells

_BUFFER_BYTES = 2**16  # For each column. With no buffer, a whole row group is read at once.


def open_parquet(name: str, stream: IO[bytes]) -> Source:
    from pyarrow import parquet

    with _faults(name):
        file = parquet.ParquetFile(stream, buffer_size=_BUFFER_BYTES, pre_buffer=False)
    _check_size(name, file.metadata.num_rows * file.metadata.num_columns, stream.seek(0, os.SEEK_END))
    schema = file.schema_arrow
    return typed_source(name, schema, _read(name, file.iter_batches(batch_rows(schema), use_threads=False)))


def open_parquet_folder(folder: Path) -> Source:
    from pyarrow import dataset

    name, paths = str(folder), [str(path) for path in files_below(folder) if path.suffix.lower() in PARQUET_SUFFIXES]
    if not paths:
        raise DataError(f"Cannot read {name}: it is a folder, and holds no Parquet files.")
    if (folder / "_delta_log").exists():
        raise DataError(f"{name} is a Delta table, whose files may hold deleted rows. Export it as Parquet first.")
    with _faults(name):
        scanning = dataset.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)
        format = dataset.ParquetFileFormat(default_fragment_scan_options=scanning)
        whole = dataset.dataset(paths, format=format)
        stored = pa.unify_schemas(
            [file.physical_schema for file in whole.get_fragments()], promote_options="permissive"
        )
        keys = {part.partition("=")[0] for part in Path(paths[0]).relative_to(folder).parts[:-1] if "=" in part}
        if keys.difference(stored.names):  # Some writers keep the partitions' columns in the files too.
            whole = dataset.dataset(paths, format=format, partitioning="hive", partition_base_dir=name)
        _check_size(name, whole.count_rows() * len(stored), sum(map(os.path.getsize, paths)))
    # The target is the last column by default, so partitions go first, unless pandas has noted where they were.
    fields = [*(field for field in whole.schema if field.name not in stored.names), *stored]
    noted = [column["name"] for column in (stored.pandas_metadata or {}).get("columns", ())]
    schema = pa.schema(sorted(fields, key=lambda field: noted.index(field.name) if field.name in noted else -1))
    settings = {"batch_size": batch_rows(schema), "batch_readahead": 0, "use_threads": False}
    batches = (batch for file in whole.get_fragments() for batch in file.to_batches(schema, **settings))
    return typed_source(name, schema, _read(name, batches))


def _check_size(name: str, cells: int, n_bytes: int) -> None:
    if has_too_many_cells(cells, n_bytes):
        raise DataError(f"{name} expands to {cells:,} cells; {CELL_LIMIT}.")


def _read(name: str, batches: Iterable[Any]) -> Iterator[Any]:
    with _faults(name):
        yield from batches


@contextmanager
def _faults(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{name} is not a Parquet file that can be read: {error}") from None
