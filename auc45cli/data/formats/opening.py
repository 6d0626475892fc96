"""Open a path, standard input or a DataFrame with the reader that its content calls for."""

import os
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

from auc45cli.data.formats.arff import STARTS_LIKE_ARFF, open_arff
from auc45cli.data.formats.delimited import open_delimited
from auc45cli.data.formats.text import blocks
from auc45cli.data.source import Expected, Source
from auc45cli.errors import DataError, UsageError
from auc45cli.limits import EXPANSION_LIMIT, expands_too_far
from auc45cli.options import Options

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
STDIN = "-"
_GZIP, _PARQUET, _ZIP, _OLD_WORKBOOK = b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_IN_MEMORY = 2**26  # Bytes of a pipe that has to be read twice. The rest waits in a temporary file.


@contextmanager
def open_source(data: Data, options: Options, expected: Expected) -> Iterator[Source]:
    """For one reading, which streams."""
    with _opener(data, options, expected, seekable=False) as opener, opener() as source:
        yield source


def rereadable(
    data: Data, options: Options, expected: Expected
) -> AbstractContextManager[Callable[[], AbstractContextManager[Source]]]:
    """Gives a function that opens the data from its start each time, even if it comes through a pipe."""
    return _opener(data, options, expected, seekable=True)


@contextmanager
def _opener(
    data: Data, options: Options, expected: Expected, *, seekable: bool
) -> Iterator[Callable[[], AbstractContextManager[Source]]]:
    if not isinstance(data, str | os.PathLike):
        from auc45cli.data.formats.typed import open_frame

        if not hasattr(data, "iloc") or data.ndim != 2:
            raise UsageError(f"Data must be a path or a pandas DataFrame, not {type(data).__name__}.")
        yield partial(open_frame, data)
        return

    path = None if data == STDIN else Path(data)
    name = "standard input" if path is None else str(path)
    with ExitStack() as stack:
        try:
            stream: IO[bytes] = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}.") from None
        if seekable and not stream.seekable():
            stream = _Stream(stream, name).seekable_copy(stack)
        yield partial(_open_from, stream, stream.tell() if seekable else None, name, path, options, expected)


class _Stream:
    """Bytes whose start can be looked at first, and whose failures, such as a truncated archive, are DataErrors."""

    def __init__(self, stream: IO[bytes], name: str, packed_size: Callable[[], int] | None = None) -> None:
        """For unpacked bytes, `packed_size` says how many they have come from so far."""
        self.stream, self.name, self.packed_size = stream, name, packed_size
        self.size, self._unread = 0, b""
        self.start = self._unread = self.read(8)

    def read(self, size: int) -> bytes:
        unread, self._unread = self._unread[:size], self._unread[size:]
        try:
            data = self.stream.read(size - len(unread))
        except _read_errors() as error:
            raise DataError(f"Cannot read {self.name}: {error}.") from None
        self.size += len(data)
        if self.packed_size and expands_too_far(self.size, self.packed_size()):
            raise DataError(f"{self.name} expands too far: {EXPANSION_LIMIT}. If it is sound, unpack it first.")
        return unread + data

    def seekable_copy(self, stack: ExitStack) -> IO[bytes]:
        from tempfile import SpooledTemporaryFile

        if self.packed_size is None and self.stream.seekable():
            self.stream.seek(-self.size, os.SEEK_CUR)
            return self.stream
        copy = stack.enter_context(SpooledTemporaryFile(_MOST_IN_MEMORY))  # noqa: SIM115
        shutil.copyfileobj(cast(Any, self), copy)
        copy.seek(0)
        return copy


def _read_errors() -> tuple[type[Exception], ...]:
    """A function, so that these modules are imported only once something has gone wrong."""
    from lzma import LZMAError
    from zipfile import BadZipFile

    return OSError, EOFError, zlib.error, BadZipFile, LZMAError


@contextmanager
def _open_from(
    raw: IO[bytes], start: int | None, name: str, path: Path | None, options: Options, expected: Expected
) -> Iterator[Source]:
    if start is not None:
        raw.seek(start)
    with ExitStack() as stack:
        stream = packed = _Stream(raw, name)
        if stream.start.startswith(_GZIP):
            import gzip

            unpacked: Any = stack.enter_context(gzip.GzipFile(fileobj=cast(Any, packed), mode="rb"))
            stream = _Stream(unpacked, name, lambda: packed.size)
        workbook = None
        if stream.start.startswith(_ZIP):
            from auc45cli.data.formats.archive import only_table

            workbook = stream.seekable_copy(stack)
            if member := only_table(workbook, name):
                stream, workbook = _Stream(stack.enter_context(member[0]), name, lambda: member[1]), None
        if workbook or stream.start.startswith((_ZIP, _OLD_WORKBOOK)):
            from auc45cli.data.formats.sheet import open_sheet

            yield open_sheet(name, workbook or stream.seekable_copy(stack), options, expected)
        elif stream.start.startswith(_PARQUET):
            from auc45cli.data.formats.typed import open_parquet

            yield open_parquet(name, stream.seekable_copy(stack))
        else:
            yield _open_text(stream, name, path, options, expected)


def _open_text(stream: _Stream, name: str, path: Path | None, options: Options, expected: Expected) -> Source:
    warnings: list[str] = []
    text = blocks(cast(IO[bytes], stream), name, options.get("encoding"), warnings.append)
    head = next((block for block in text if not block.data.isspace()), None)
    if head is None:
        raise DataError(f"{name} is empty.")
    if STARTS_LIKE_ARFF.match(head.data):
        source = open_arff(name, chain([head], text))
    else:
        source = open_delimited(name, path, chain([head], text), options, expected)
    source.warnings = warnings  # The encoding may not be known until a later block.
    return source
