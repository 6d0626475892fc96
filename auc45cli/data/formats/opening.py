"""This module opens a path, standard input or a table in memory, and chooses the reader from the content.

Readers other than those for ARFF and delimited text are imported only when they are needed, to save start-up time.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias, TypeGuard

from auc45cli.data.formats.signatures import detect_statistical_format
from auc45cli.data.formats.text_formats import open_text
from auc45cli.data.source import ExpectedColumns, Source
from auc45cli.data.streams.compression import detect_compression, split_compression
from auc45cli.data.streams.pipe import PipeReader
from auc45cli.data.streams.stream import PeekableStream
from auc45cli.errors import DataError, quoted
from auc45cli.options import Options, as_texts

if TYPE_CHECKING:
    import pandas as pd

    from auc45cli.data.streams.archive import ZippedTable


class ArrowTable(Protocol):
    """An ArrowTable is any object with the Arrow stream interface, such as a table of polars, DuckDB or pyarrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | ArrowTable"
Opener: TypeAlias = Callable[[], AbstractContextManager[Source]]

_STDIN_PATH = "-"
_PARQUET_SIGNATURE = b"PAR1\x15"
_ZIP_SIGNATURE = b"PK\x03\x04"  # An xlsx workbook is a zip file too.
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_USUAL_SAS_CATALOG = "formats.sas7bcat"


@contextmanager
def open_source(data: Data, options: Options, expected: ExpectedColumns) -> Iterator[Source]:
    """Open data for a single pass over its rows. Text from a pipe is streamed as it arrives."""
    with _make_opener(data, options, expected, can_reopen=False) as opener, opener() as source:
        yield source


def open_repeatedly(data: Data, options: Options, expected: ExpectedColumns) -> AbstractContextManager[Opener]:
    """Return a context manager that gives a function to open the data, which may be called more than once.

    Each call reads a file from its start. To make that possible, a pipe is first copied to a temporary file.
    """
    return _make_opener(data, options, expected, can_reopen=True)


@contextmanager
def _make_opener(data: Data, options: Options, expected: ExpectedColumns, *, can_reopen: bool) -> Iterator[Opener]:
    """Yield a function that opens the data as a Source, and keep any underlying file open in the meantime."""
    sheet = _requested_sheet(options)
    if not isinstance(data, str | os.PathLike):
        from auc45cli.data.formats.typed import open_table

        # A RecordBatchReader can be read only once, so its batches are kept if it will be opened again.
        table = data.read_all() if can_reopen and hasattr(data, "read_next_batch") else data  # type: ignore[union-attr]
        yield lambda: nullcontext(_warn_of_unused_sheet(open_table(table, expected), sheet, data, options))
        return

    path = None if data == _STDIN_PATH else Path(data)
    name = "standard input" if path is None else str(path)
    if path and os.path.isdir(path):
        from auc45cli.data.formats.parquet import open_parquet_folder

        yield lambda: nullcontext(_warn_of_unused_sheet(open_parquet_folder(path), sheet, data, options))
        return

    with ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}.") from None
        if not stream.seekable():
            if can_reopen:
                stream = PeekableStream(stream, name).as_seekable(stack)
            else:
                stream = stack.enter_context(closing(PipeReader(stream.fileno())))
        start_offset = stream.tell() if can_reopen else None
        yield partial(_open_stream, stream, start_offset, name, path, options, expected)


@contextmanager
def _open_stream(
    raw_stream: IO[bytes],
    start_offset: int | None,
    name: str,
    path: Path | None,
    options: Options,
    expected: ExpectedColumns,
) -> Iterator[Source]:
    """Rewind a stream to any `start_offset`, undo compression and zipping, and open it by its first bytes."""
    if start_offset is not None:
        raw_stream.seek(start_offset)
    sheet = _requested_sheet(options)
    with ExitStack() as stack:
        packed = PeekableStream(raw_stream, name)
        stream = _decompress(packed, name, stack, lambda: packed.n_bytes_read)

        workbook = None
        zipped = None
        if stream.signature.startswith(_ZIP_SIGNATURE):
            from auc45cli.data.streams.archive import find_zipped_table

            zip_file = stream.as_seekable(stack)
            zipped = find_zipped_table(zip_file, name, sheet)
            if zipped is None:
                workbook = zip_file
            else:
                member = zipped.member
                sheet = zipped.sheet
                stream = _decompress(
                    stack.enter_context(zipped.open(member)), name, stack, lambda: member.compress_size
                )
        # What remains to be found here is an xls file, or a workbook that was packed in a zip file.
        if workbook is None and stream.signature.startswith((_ZIP_SIGNATURE, _XLS_SIGNATURE)):
            workbook = stream.as_seekable(stack)

        if workbook is not None:
            from auc45cli.data.formats.sheet import open_sheet

            source = open_sheet(name, workbook, sheet, options, expected)
        elif stream.signature.startswith(_PARQUET_SIGNATURE):
            from auc45cli.data.formats.parquet import open_parquet

            source = open_parquet(name, stream.as_seekable(stack))
        elif file_format := detect_statistical_format(stream.signature, name):
            from auc45cli.data.formats.statistical import open_statistical

            catalog = _find_sas_catalog(path, zipped) if file_format in ("sas7bdat", "xpt") else None
            source = open_statistical(name, stream.read_all(), file_format, catalog, options)
        else:
            source = open_text(stream, name, path, options, expected)
            if isinstance(raw_stream, PipeReader):
                source.is_ready = raw_stream.is_ready

        if zipped is not None and zipped.is_one_of_several:
            source.notes.insert(0, f"file {quoted(zipped.member.filename)}")
        yield source if workbook is not None else _warn_of_unused_sheet(source, sheet, path or _STDIN_PATH, options)


def _decompress(
    stream: PeekableStream, name: str, stack: ExitStack, compressed_size: Callable[[], int]
) -> PeekableStream:
    """Return a stream of the decompressed content, or the same stream if it is not compressed."""
    compression = detect_compression(stream.signature)
    if compression is None:
        return stream
    decompressor = stack.enter_context(compression.open(stream, "rb"))
    return PeekableStream(decompressor, name, compressed_size)


def _requested_sheet(options: Options) -> str | None:
    return next(iter(as_texts(options.get("sheet"))), None)


def _warn_of_unused_sheet(source: Source, sheet: str | None, data: Data, options: Options) -> Source:
    """Return a source that is not a workbook, with a warning if there is a `sheet` that it could not follow.

    It is not an error, because a command may read other files that do have the sheet. The file of --test gets no
    warning, since the training file has either used the option or had the warning.
    """
    test = options.get("test")
    is_test = Path(test) == Path(data) if _is_path(test) and _is_path(data) else test is data
    if sheet is not None and not is_test:
        source.warnings.append(
            f"{source.name} has no sheet or zipped file {quoted(sheet)}, so --sheet was not used for it."
        )
    return source


def _is_path(data: object) -> TypeGuard["str | os.PathLike[str]"]:
    return isinstance(data, str | os.PathLike)


def _find_sas_catalog(path: Path | None, zipped: "ZippedTable | None") -> tuple[str, bytes] | None:
    """Return the name and the content of the catalog of value labels that lies beside a SAS file, if there is one."""
    table_path = path if zipped is None else PurePosixPath(zipped.member.filename)
    if table_path is None:
        return None
    stem = os.path.splitext(split_compression(table_path.name)[0])[0]
    for file_name in (f"{stem}.sas7bcat", _USUAL_SAS_CATALOG):
        content = None
        if zipped is not None:
            content = zipped.read_sibling(file_name)
        elif path is not None and path.with_name(file_name).is_file():
            try:
                content = path.with_name(file_name).read_bytes()
            except OSError as error:
                raise DataError(f"Cannot read {path.with_name(file_name)}: {error.strerror}.") from None
        if content is not None:
            return file_name, content
    return None
