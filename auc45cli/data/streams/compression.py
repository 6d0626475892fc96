"""The compressions, for reading and for writing. Each library is imported only when it is needed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Mode = Literal["rb", "wb"]


@dataclass(frozen=True)
class Compression:
    start: re.Pattern[bytes]
    open: Callable[[Any, Mode], Any]


def _gzip(stream: Any, mode: Mode) -> Any:
    import gzip

    return gzip.GzipFile("", mode, 6, stream, mtime=0)


def _bzip2(stream: Any, mode: Mode) -> Any:
    import bz2

    return bz2.BZ2File(stream, mode)


def _xz(stream: Any, mode: Mode) -> Any:
    import lzma

    return lzma.LZMAFile(stream, mode, preset=1 if mode == "wb" else None)  # The default is ten times as slow.


def _zstd(stream: Any, mode: Mode) -> Any:
    import pyarrow as pa

    borrowed = pa.PythonFile(Borrowed(stream), mode[0])
    return pa.CompressedInputStream(borrowed, "zstd") if mode == "rb" else pa.CompressedOutputStream(borrowed, "zstd")


class Borrowed:
    """A stream that Arrow may read or write, but not close."""

    closed = False

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def read(self, size: int) -> Any:
        return self._stream.read(size)

    def write(self, data: bytes) -> None:
        self._stream.write(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass


COMPRESSIONS = {  # By suffix.
    ".gz": Compression(re.compile(rb"\x1f\x8b"), _gzip),
    ".bz2": Compression(re.compile(rb"BZh[1-9](1AY&|\x17rE8)"), _bzip2),
    ".xz": Compression(re.compile(rb"\xfd7zXZ\x00"), _xz),
    ".zst": Compression(re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), _zstd),
}
COMPRESSIONS[".zstd"] = COMPRESSIONS[".zst"]


def split_compression(name: str) -> tuple[str, Compression | None]:
    """A file's name without the suffix of its compression, and that compression."""
    suffix = next((suffix for suffix in COMPRESSIONS if name.lower().endswith(suffix)), None)
    return (name, None) if suffix is None else (name[: -len(suffix)], COMPRESSIONS[suffix])
