"""This module wraps the binary streams that input arrives on: files, pipes and decompressors."""

import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from typing import IO, Any, cast

from auc45cli.data.streams.text import BLOCK_BYTES
from auc45cli.errors import DataError
from auc45cli.limits import EXPANSION_LIMIT, expands_too_far

_SIGNATURE_BYTES = 24  # This many bytes are enough to recognise every binary format.
_MAX_COPY_BYTES_IN_MEMORY = 2**26  # A larger copy of a stream goes to a temporary file.


class PeekableStream:
    """A PeekableStream shows a stream's first bytes before they are read, so that its format can be detected.

    It also turns read failures, such as a truncated archive, into DataErrors. If `stream` is a decompressor, then
    `compressed_size` must return how many compressed bytes it has consumed, which limits how far they may expand.
    """

    def __init__(self, stream: Any, name: str, compressed_size: Callable[[], int] | None = None) -> None:
        self._stream = stream
        self._name = name
        self._compressed_size = compressed_size
        self.n_bytes_read = 0  # The number of bytes taken from `stream`, including those that were only peeked at.

        # A slow pipe may deliver less than a signature. A line feed shows that it is text, with no need to wait.
        peeked = self._read_checked(BLOCK_BYTES)
        while len(peeked) < _SIGNATURE_BYTES and b"\n" not in peeked:
            more = self._read_checked(BLOCK_BYTES)
            if not more:
                break
            peeked += more
        self.signature = peeked[:_SIGNATURE_BYTES]
        self._peeked = memoryview(peeked)

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes, beginning with those that were peeked at."""
        if not self._peeked:
            self._peeked = memoryview(b"")  # Even an empty slice would keep the first block in memory.
            return self._read_checked(size)
        data = self._peeked[:size]
        self._peeked = self._peeked[size:]
        return bytes(data)

    def read_all(self) -> bytes:
        """Return all the bytes that are left."""
        return b"".join(iter(lambda: self.read(BLOCK_BYTES), b""))

    def as_seekable(self, stack: ExitStack) -> IO[bytes]:
        """Return the content as a seekable stream that is positioned at its start. Call this before any `read`.

        An ordinary file is rewound. Anything else is copied to a temporary file, which `stack` closes.
        """
        from tempfile import SpooledTemporaryFile

        if self._compressed_size is None and self._stream.seekable():
            self._stream.seek(-self.n_bytes_read, os.SEEK_CUR)
            return cast(IO[bytes], self._stream)
        copy = stack.enter_context(SpooledTemporaryFile(_MAX_COPY_BYTES_IN_MEMORY))  # noqa: SIM115
        shutil.copyfileobj(cast(Any, self), copy)
        copy.seek(0)
        return copy

    def _read_checked(self, size: int) -> bytes:
        """Read from the underlying stream. Raise DataError if that fails, or if the content expands too far."""
        try:
            data: bytes = self._stream.read(size)
        except _read_error_types() as error:
            raise DataError(f"Cannot read {self._name}: {error}.") from None
        self.n_bytes_read += len(data)
        if self._compressed_size and expands_too_far(self.n_bytes_read, self._compressed_size()):
            raise DataError(
                f"{self._name} expands too far: {EXPANSION_LIMIT}. If you trust the file, decompress it first."
            )
        return data


def _read_error_types() -> tuple[type[Exception], ...]:
    """Return the exceptions that a failed read may raise.

    Python evaluates an `except` clause only after an exception, so these imports cost nothing at start-up.
    """
    from lzma import LZMAError
    from zipfile import BadZipFile

    return OSError, EOFError, zlib.error, BadZipFile, LZMAError
