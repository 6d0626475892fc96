"""A pipe that is read as its bytes arrive. A thread does the waiting, since Windows cannot poll a pipe."""

import os
from threading import Condition, Thread

_PATIENCE = 0.05  # Seconds to wait for the rest of a block, once its first byte has come.
_MOST_WAITING = 2**22  # Bytes.
_PLENTY = 2**15  # Bytes that show that the writer has not paused.


class Pipe:
    def __init__(self, descriptor: int) -> None:
        self._waiting, self._changed = bytearray(), Condition()
        self._has_ended, self._error = False, list[OSError]()
        # The thread has its own descriptor and no buffer, so it is harmless if it outlives the reading.
        Thread(target=self._fill, args=[os.dup(descriptor)], daemon=True).start()

    def is_ready(self) -> bool:
        """Whether more rows can be had at once."""
        return self._has_ended or len(self._waiting) >= _PLENTY

    def read(self, size: int) -> bytes:
        """Fewer bytes if the writer is slow, and none only at the end."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or self._waiting)
            self._changed.wait_for(lambda: self._has_ended or len(self._waiting) >= min(size, _MOST_WAITING), _PATIENCE)
            data = bytes(self._waiting[:size])
            del self._waiting[:size]
            self._changed.notify_all()
        if self._error:
            raise self._error[0]
        return data

    def seekable(self) -> bool:
        return False

    def close(self) -> None:
        with self._changed:
            self._has_ended = True
            self._changed.notify_all()

    def _fill(self, descriptor: int) -> None:
        try:
            while not self._has_ended and (data := os.read(descriptor, 2**20)):
                with self._changed:
                    self._waiting += data
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._has_ended or len(self._waiting) < _MOST_WAITING)
        except OSError as error:
            self._error.append(error)
        finally:
            os.close(descriptor)
            self.close()
