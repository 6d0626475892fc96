"""Bytes whose start can be looked at first, and whose failures, such as a truncated archive, are DataErrors."""

import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO, Any, cast

from auc45cli.data.streams.text import BLOCK_BYTES
from auc45cli.errors import DataError
from auc45cli.limits import EXPANSION_LIMIT, expands_too_far

_MOST_IN_MEMORY = 2**26  # Bytes of a pipe that has to be read twice. The rest waits in a temporary file.
_SIGNATURE = 8  # Bytes that tell a binary format.


class Stream:
    def __init__(self, stream: Any, name: str, packed_size: Callable[[], int] | None = None) -> None:
        """For unpacked bytes, `packed_size` says how many they have come from so far."""
        self.stream, self.name, self.packed_size, self.size = stream, name, packed_size, 0
        first = self._read(BLOCK_BYTES)
        while len(first) < _SIGNATURE and b"\n" not in first and (more := self._read(BLOCK_BYTES)):
            first += more
        self.start, self._unread = first[:_SIGNATURE], memoryview(first)

    def read(self, size: int) -> bytes:
        if not self._unread:
            self._unread = memoryview(b"")
            return self._read(size)
        data, self._unread = self._unread[:size], self._unread[size:]
        return bytes(data)

    def _read(self, size: int) -> bytes:
        try:
            data: bytes = self.stream.read(size)
        except _read_errors() as error:
            raise DataError(f"Cannot read {self.name}: {error}.") from None
        self.size += len(data)
        if self.packed_size and expands_too_far(self.size, self.packed_size()):
            raise DataError(f"{self.name} expands too far: {EXPANSION_LIMIT}. If it is sound, unpack it first.")
        return data

    def seekable_copy(self, stack: ExitStack) -> IO[bytes]:
        from tempfile import SpooledTemporaryFile

        if self.packed_size is None and self.stream.seekable():
            self.stream.seek(-self.size, os.SEEK_CUR)
            return cast(IO[bytes], self.stream)
        copy = stack.enter_context(SpooledTemporaryFile(_MOST_IN_MEMORY))  # noqa: SIM115
        shutil.copyfileobj(cast(Any, self), copy)
        copy.seek(0)
        return copy


def _read_errors() -> tuple[type[Exception], ...]:
    """A function, so that these modules are imported only once something has gone wrong."""
    from lzma import LZMAError
    from zipfile import BadZipFile

    return OSError, EOFError, zlib.error, BadZipFile, LZMAError
