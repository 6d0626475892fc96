"""Open a path, standard input or a table in memory with the reader that its content calls for."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias, cast

from auc45cli.data.formats.arff import STARTS_LIKE_ARFF, open_arff
from auc45cli.data.formats.delimited import open_delimited
from auc45cli.data.source import ExpectedColumns, Source
from auc45cli.data.streams.compression import COMPRESSIONS
from auc45cli.data.streams.stream import Stream
from auc45cli.data.streams.text import blocks
from auc45cli.errors import DataError
from auc45cli.options import Options

if TYPE_CHECKING:
    import pandas as pd


class ArrowTable(Protocol):
    """Such as those of polars, DuckDB and pyarrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | ArrowTable"
_Opener: TypeAlias = Callable[[], AbstractContextManager[Source]]
STDIN = "-"
_STARTS_LIKE_JSON = re.compile(rb"""\s*+(?:\[\s*+)?\{\s*+(?:"(?:[^"\\\n]|\\.)*+"\s*+:|\}|$)""")
_PARQUET, _ZIP, _OLD_WORKBOOK = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


@contextmanager
def open_source(data: Data, options: Options, expected: ExpectedColumns) -> Iterator[Source]:
    """For one reading, which streams."""
    with _opener(data, options, expected, seekable=False) as opener, opener() as source:
        yield source


def rereadable(data: Data, options: Options, expected: ExpectedColumns) -> AbstractContextManager[_Opener]:
    """Gives a function that opens text from its start each time, even if it comes through a pipe."""
    return _opener(data, options, expected, seekable=True)


@contextmanager
def _opener(data: Data, options: Options, expected: ExpectedColumns, *, seekable: bool) -> Iterator[_Opener]:
    if not isinstance(data, str | os.PathLike):
        from auc45cli.data.formats.typed import open_table

        yield lambda: nullcontext(open_table(data, expected))
        return
    path = None if data == STDIN else Path(data)
    name = "standard input" if path is None else str(path)
    if path and os.path.isdir(path):
        from auc45cli.data.formats.parquet import open_parquet_folder

        yield lambda: nullcontext(open_parquet_folder(path))
        return
    with ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise DataError(f"Cannot read {name}: {error.strerror}.") from None
        if seekable and not stream.seekable():
            stream = Stream(stream, name).seekable_copy(stack)
        elif not stream.seekable():
            from auc45cli.data.streams.pipe import Pipe

            stream = stack.enter_context(closing(Pipe(stream.fileno())))
        yield partial(_open_from, stream, stream.tell() if seekable else None, name, path, options, expected)


@contextmanager
def _open_from(
    raw: IO[bytes], start: int | None, name: str, path: Path | None, options: Options, expected: ExpectedColumns
) -> Iterator[Source]:
    if start is not None:
        raw.seek(start)
    with ExitStack() as stack:
        stream = packed = Stream(raw, name)
        if compression := next((one for one in COMPRESSIONS.values() if one.start.match(packed.start)), None):
            stream = Stream(stack.enter_context(compression.open(packed, "rb")), name, lambda: packed.size)
        workbook = None
        if stream.start.startswith(_ZIP):
            from auc45cli.data.streams.archive import only_table

            workbook = stream.seekable_copy(stack)
            if member := only_table(workbook, name):
                stream, workbook = Stream(stack.enter_context(member[0]), name, lambda: member[1]), None
        if workbook or stream.start.startswith((_ZIP, _OLD_WORKBOOK)):
            from auc45cli.data.formats.sheet import open_sheet

            yield open_sheet(name, workbook or stream.seekable_copy(stack), options, expected)
        elif stream.start.startswith(_PARQUET):
            from auc45cli.data.formats.parquet import open_parquet

            yield open_parquet(name, stream.seekable_copy(stack))
        else:
            source = _open_text(stream, name, path, options, expected)
            source.is_ready = getattr(raw, "is_ready", source.is_ready)
            yield source


def _open_text(stream: Stream, name: str, path: Path | None, options: Options, expected: ExpectedColumns) -> Source:
    warnings: list[str] = []
    text = blocks(cast(IO[bytes], stream), name, options.get("encoding"), warnings.append)
    head = next((block for block in text if not block.data.isspace()), None)
    if head is None:
        raise DataError(f"{name} is empty.")
    if STARTS_LIKE_ARFF.match(head.data):
        source = open_arff(name, chain([head], text))
    elif _STARTS_LIKE_JSON.match(head.data):
        from auc45cli.data.formats.json_lines import open_json_lines

        source = open_json_lines(name, chain([head], text), expected)
    else:
        source = open_delimited(name, path, chain([head], text), options, expected)
    warnings += source.warnings
    source.warnings = warnings  # The encoding may not be known until a later block.
    return source
