"""This module wraps the binary streams that input arrives on: files, pipes and decompressors."""

import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from threading import Condition, Thread
from typing import IO, Any, cast

from auc45cli.data.streams.text import BLOCK_BYTES
from auc45cli.errors import DataError
from auc45cli.limits import EXPANSION_LIMIT, expands_too_far

_SIGNATURE_BYTES = 8  # This many bytes are enough to recognise every binary format.
_MAX_COPY_BYTES_IN_MEMORY = 2**26  # A larger copy of a stream goes to a temporary file.

_PIPE_READ_BYTES = 2**20
_PIPE_WAIT_SECONDS = 0.05  # A read waits this long for the rest of a block, once its first byte has arrived.
_MAX_PIPE_BUFFER_BYTES = 2**22  # The thread stops reading at this size, so a fast writer cannot fill the memory.
_MIN_READY_BYTES = 2**15  # This many buffered bytes show that the writer has not paused.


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


class PipeReader:
    """A PipeReader returns a pipe's bytes as they arrive, without waiting for a slow writer to fill a block.

    A background thread does the blocking reads, because Windows cannot poll a pipe.
    """

    def __init__(self, descriptor: int) -> None:
        self._buffer = bytearray()
        self._state_changed = Condition()
        self._has_ended = False
        self._error: OSError | None = None
        # The thread has its own descriptor and uses no Python file object, so it is harmless if it outlives the reader.
        Thread(target=self._fill_buffer, args=[os.dup(descriptor)], daemon=True).start()

    def is_ready(self) -> bool:
        """Return whether more rows, or the end of the input, can be read without waiting for the writer."""
        return self._has_ended or len(self._buffer) >= _MIN_READY_BYTES

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes. A slow writer gives fewer, but only the end of the input gives none."""
        target_size = min(size, _MAX_PIPE_BUFFER_BYTES)
        with self._state_changed:
            self._state_changed.wait_for(lambda: self._has_ended or self._buffer)
            self._state_changed.wait_for(
                lambda: self._has_ended or len(self._buffer) >= target_size, _PIPE_WAIT_SECONDS
            )
            data = bytes(self._buffer[:size])
            del self._buffer[:size]
            self._state_changed.notify_all()
        if self._error is not None:
            raise self._error
        return data

    def seekable(self) -> bool:
        """Return False, because a pipe cannot be rewound."""
        return False

    def close(self) -> None:
        """Mark the input as ended, which wakes any waiting read and tells the thread to stop."""
        with self._state_changed:
            self._has_ended = True
            self._state_changed.notify_all()

    def _fill_buffer(self, descriptor: int) -> None:
        """Copy the pipe into the buffer until it ends, pausing while the buffer is full. The thread runs this."""
        try:
            while not self._has_ended:
                data = os.read(descriptor, _PIPE_READ_BYTES)
                if not data:
                    break
                with self._state_changed:
                    self._buffer += data
                    self._state_changed.notify_all()
                    self._state_changed.wait_for(lambda: self._has_ended or len(self._buffer) < _MAX_PIPE_BUFFER_BYTES)
        except OSError as error:
            self._error = error
        finally:
            os.close(descriptor)
            self.close()
