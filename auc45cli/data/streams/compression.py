"""This module lists the compression formats for reading and writing. It imports each library only when it is used."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Mode = Literal["rb", "wb"]

_GZIP_LEVEL = 6  # This is the gzip command's default, which is faster than Python's.
_XZ_PRESET = 1  # The default preset is ten times as slow.


@dataclass(frozen=True)
class Compression:
    """A Compression says how to recognise one compression format, and how to read and write it."""

    signature: re.Pattern[bytes]  # The pattern that the first bytes of such a file match.
    open: Callable[[Any, Mode], Any]  # A function that wraps a binary stream in a decompressor or a compressor.


class NonClosingStream:
    """A non-closing stream lets Arrow read or write another stream, but ignores Arrow's calls to flush and close it."""

    closed = False

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def read(self, size: int) -> Any:
        """Read up to `size` bytes from the underlying stream."""
        return self._stream.read(size)

    def write(self, data: bytes) -> None:
        """Write bytes to the underlying stream."""
        self._stream.write(data)

    def flush(self) -> None:
        """Do nothing, because the stream's owner flushes it."""

    def close(self) -> None:
        """Do nothing, because the stream's owner closes it."""


def _open_gzip(stream: Any, mode: Mode) -> Any:
    import gzip

    # With no file name or time in the header, the same rows always give the same bytes.
    return gzip.GzipFile("", mode, _GZIP_LEVEL, stream, mtime=0)


def _open_bzip2(stream: Any, mode: Mode) -> Any:
    import bz2

    return bz2.BZ2File(stream, mode)


def _open_xz(stream: Any, mode: Mode) -> Any:
    import lzma

    return lzma.LZMAFile(stream, mode, preset=_XZ_PRESET if mode == "wb" else None)


def _open_zstd(stream: Any, mode: Mode) -> Any:
    import pyarrow as pa

    if mode == "rb":
        return pa.CompressedInputStream(pa.PythonFile(NonClosingStream(stream), "r"), "zstd")
    return pa.CompressedOutputStream(pa.PythonFile(NonClosingStream(stream), "w"), "zstd")


# A zstd file starts with either a data frame or a skippable frame.
_ZSTD = Compression(re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"), _open_zstd)
_COMPRESSION_BY_SUFFIX = {
    ".gz": Compression(re.compile(rb"\x1f\x8b"), _open_gzip),
    # "BZh1" alone could begin a text file, so the marker of the first block, or of the end, is matched too.
    ".bz2": Compression(re.compile(rb"BZh[1-9](1AY&|\x17rE8)"), _open_bzip2),
    ".xz": Compression(re.compile(rb"\xfd7zXZ\x00"), _open_xz),
    ".zst": _ZSTD,
    ".zstd": _ZSTD,
}


def detect_compression(first_bytes: bytes) -> Compression | None:
    """Return the compression format that a file's first bytes show, or None if they show none."""
    for compression in _COMPRESSION_BY_SUFFIX.values():
        if compression.signature.match(first_bytes):
            return compression
    return None


def split_compression(name: str) -> tuple[str, Compression | None]:
    """Return a file name without its compression suffix, and the format that the suffix names, if it has one."""
    for suffix, compression in _COMPRESSION_BY_SUFFIX.items():
        if name.lower().endswith(suffix):
            return name[: -len(suffix)], compression
    return name, None
