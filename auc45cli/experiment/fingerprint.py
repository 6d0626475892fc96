"""This module finds the name and the SHA-256 of a training file, which the model records."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event, Thread

from auc45cli.options import as_text

# Each block costs the hashing thread two waits for the GIL, so the blocks are large.
_BLOCK_BYTES = 2**22
# Such a path stands for a stream that is already open. Reading it twice could take bytes away from training.
_OPEN_STREAM_PREFIXES = ("/dev/stdin", "/dev/fd/", "/proc/")


@dataclass
class Fingerprint:
    """A Fingerprint identifies training data. A folder has only a name, and a pipe or a table in memory has neither."""

    name: str | None = None
    sha256: str | None = None


@contextmanager
def fingerprinting(data: object, jobs: int | None) -> Iterator[Fingerprint]:
    """Yield the data's fingerprint, which is complete once the block has ended.

    A thread hashes the file while the block runs, unless `jobs` allows only one core.
    """
    path = _reopenable_path(data)
    fingerprint = Fingerprint(name=as_text(os.path.basename(os.path.abspath(path))) if path else None)
    if path is None or os.path.isdir(path):
        yield fingerprint
        return

    is_cancelled = Event()

    def hash_file() -> None:
        # Training reports a file that cannot be read.
        with suppress(OSError):
            fingerprint.sha256 = _sha256(path, is_cancelled)

    if jobs == 1:
        yield fingerprint
        hash_file()
        return
    thread = Thread(target=hash_file, daemon=True)
    thread.start()
    try:
        yield fingerprint
        thread.join()
    finally:
        is_cancelled.set()  # After an error or an interruption, the rest of a large file is not read.


def _reopenable_path(data: object) -> str | None:
    """Return the path of data that is a regular file or a folder, and otherwise None."""
    if not isinstance(data, str | os.PathLike) or data == "-":
        return None
    path = os.fsdecode(data)
    if os.path.abspath(path).startswith(_OPEN_STREAM_PREFIXES):
        return None
    return path if os.path.isfile(path) or os.path.isdir(path) else None


def _sha256(path: str, is_cancelled: Event) -> str | None:
    """Return the hash of a file's bytes as they are stored, or None if it is no longer wanted."""
    import hashlib  # This loads OpenSSL, which the main thread need not wait for.

    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            if is_cancelled.is_set():
                return None
            digest.update(block)
    return digest.hexdigest()
