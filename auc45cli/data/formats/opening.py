"""Open a path, standard input or a DataFrame with the reader that its content calls for."""

import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias, cast

from auc45cli.data.formats.arff import STARTS_LIKE_ARFF, open_arff
from auc45cli.data.formats.delimited import open_delimited
from auc45cli.data.formats.text import blocks
from auc45cli.data.source import Expected, Source
from auc45cli.errors import DataError, UsageError
from auc45cli.options import Options

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
STDIN = "-"
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1\x15", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_source(data: Data, reading: Options, expected: Expected) -> Iterator[Source]:
    if not isinstance(data, str | os.PathLike):
        from auc45cli.data.formats.typed import open_frame

        if not hasattr(data, "iloc") or data.ndim != 2:
            raise UsageError(f"Data must be a path or a pandas DataFrame, not {type(data).__name__}.")
        yield open_frame(data)
        return

    path = None if data == STDIN else Path(data)
    name = "standard input" if path is None else str(path)
    with ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}.") from None
        if stream.peek(2).startswith(_GZIP):
            import gzip

            stream = stack.enter_context(gzip.open(stream))
        yield _open_stream(name, path, _Guarded(stream, name), reading, expected)


class _Guarded:
    """A stream whose failures, such as a truncated archive, are errors in the data."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.stream, self.name, self.start = stream, name, b""
        self.start = self.read(8)

    def read(self, size: int = -1) -> bytes:
        start, self.start = self.start, b""
        try:
            return start + self.stream.read(size)
        except (OSError, EOFError, zlib.error) as error:
            raise DataError(f"Cannot read {self.name}: {error}.") from None

    def seekable_copy(self) -> IO[bytes]:
        if not self.stream.seekable():
            return io.BytesIO(self.read())
        self.stream.seek(0)
        return self.stream


def _open_stream(name: str, path: Path | None, stream: _Guarded, reading: Options, expected: Expected) -> Source:
    if stream.start.startswith((_PARQUET, *_WORKBOOKS)):
        from auc45cli.data.formats.typed import open_parquet, open_sheet

        if stream.start.startswith(_PARQUET):
            return open_parquet(name, stream.seekable_copy())
        return open_sheet(name, stream.seekable_copy(), reading, expected)
    text = blocks(cast(IO[bytes], stream), name, reading.get("encoding"))
    head = next(text, None)
    if head is None:
        raise DataError(f"{name} is empty.")
    if STARTS_LIKE_ARFF.match(head.data):
        return open_arff(name, chain([head], text))
    return open_delimited(name, path, chain([head], text), reading, expected)
