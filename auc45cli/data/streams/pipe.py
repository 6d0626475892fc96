"""This module reads a pipe as its bytes arrive."""

import os
from threading import Condition, Thread

_PIPE_READ_BYTES = 2**20
_PIPE_WAIT_SECONDS = 0.05  # A read waits this long for the rest of a block, once its first byte has arrived.
_MAX_PIPE_BUFFER_BYTES = 2**22  # The thread stops reading at this size, so a fast writer cannot fill the memory.
_MIN_READY_BYTES = 2**15  # This many buffered bytes show that the writer has not paused.
_SIGNAL_CHECK_SECONDS = 0.2  # On Windows, Ctrl-C does not interrupt a wait, and takes effect only when the wait ends.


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
            while not (self._has_ended or self._buffer):
                self._state_changed.wait(_SIGNAL_CHECK_SECONDS)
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
