"""From a stream of bytes to blocks of whole lines of UTF-8."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from auc45cli.errors import DataError, UsageError, quoted
from auc45cli.limits import MAX_BLANK_LINES, MAX_LINE_BYTES

BLOCK_BYTES = 2**21
_LONG_LINE, _MOST_GROWTH = 2000, 6


@dataclass(frozen=True)
class Block:
    """Whole lines, each ending in a line feed."""

    data: bytes
    first_line: int
    n_lines: int

    @staticmethod
    def of(data: bytes, first_line: int) -> "Block":
        return Block(data, first_line, int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))))

    def __add__(self, other: "Block") -> "Block":
        return Block(self.data + other.data, self.first_line, self.n_lines + other.n_lines)

    def lines(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]

    def without_tail(self, comment: bytes) -> "Block":
        """Without the blank lines, and any that start with the comment mark, at the end."""
        end, n_lines = len(self.data), self.n_lines
        while end:
            start = self.data.rfind(b"\n", 0, end - 1) + 1
            if self.data[start:end].strip(b" \n")[:1] not in (b"", comment):
                break
            end, n_lines = start, n_lines - 1
        return Block(self.data[:end], self.first_line, n_lines)

    def pieces(self, most_lines: int) -> Iterator["Block"]:
        lines = self.data.split(b"\n")[:-1]
        for start in range(0, len(lines), most_lines):
            some = lines[start : start + most_lines]
            yield Block(b"\n".join([*some, b""]), self.first_line + start, len(some))

    def tail(self, most_lines: int) -> "Block":
        cut, n_lines = len(self.data), min(most_lines, self.n_lines)
        for _ in range(n_lines):
            cut = self.data.rfind(b"\n", 0, cut - 1) + 1
        return Block(self.data[cut:], self.first_line + self.n_lines - n_lines, n_lines)

    def split_tail(self, most_lines: int) -> tuple["Block", "Block"]:
        """All but the last so many lines, and those."""
        tail = self.tail(most_lines)
        return Block(self.data[: len(self.data) - len(tail.data)], self.first_line, self.n_lines - tail.n_lines), tail

    def after(self, line: int) -> "Block":
        """Without the lines up to and including this one."""
        skipped = min(line + 1 - self.first_line, self.n_lines)
        return Block(self.data.split(b"\n", skipped)[-1], self.first_line + skipped, self.n_lines - skipped)


def blocks(stream: IO[bytes], name: str, encoding: str | None, warn: Callable[[str], None]) -> Iterator[Block]:
    """CRLF and CR become LF, and a byte-order mark is dropped."""
    rest, line, blank_lines = b"", 1, 0
    for data in _utf8(stream, name, encoding, warn):
        data = rest + data
        if line == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
        held = b"\r" if data.endswith(b"\r") else b""  # Its line feed may be in the next block.
        if b"\r" in data:
            data = data.removesuffix(held).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = data.rfind(b"\n") + 1
        if (data.find(b"\n") if end else len(data)) > MAX_LINE_BYTES:
            raise DataError(f"{name}, line {line}: longer than the limit of {MAX_LINE_BYTES >> 20} MB.")
        block, rest = Block.of(data[:end], line), data[end:] + held
        if b"\0" in block.data:
            line += block.data.count(b"\n", 0, block.data.index(b"\0"))
            raise DataError(f"{name}, line {line}: a NUL byte, so this is not text. If it is UTF-16, add --encoding.")
        last_filled = len(block.data.rstrip())
        blank_lines = block.data.count(b"\n", last_filled) + (0 if last_filled else blank_lines)
        if blank_lines > MAX_BLANK_LINES:
            raise DataError(f"{name} has too many blank lines in a row; the limit is {MAX_BLANK_LINES:,}.")
        if end:
            yield block
        line += block.n_lines
    if rest:
        yield Block(rest.removesuffix(b"\r") + b"\n", line, 1)


def _utf8(stream: IO[bytes], name: str, encoding: str | None, warn: Callable[[str], None]) -> Iterator[bytes]:
    decoder = None if encoding is None else _decoder(encoding)
    offset, size = 0, BLOCK_BYTES
    while True:
        data = stream.read(size)
        if not offset:  # Each block has a cost for each column, so wide tables get larger ones.
            size *= min(1 + len(data) // (data.count(b"\n") + 1) // _LONG_LINE, _MOST_GROWTH)
        # ASCII says nothing about the encoding, so the detector is shown the first block that is not.
        if decoder is None and not data.isascii():
            import chardet

            if not data.endswith(b"\n"):  # The only such character may be cut in two.
                data += stream.read(4)
            found = chardet.detect(
                data, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=len(data), prefer_superset=True
            )
            encoding = found["encoding"] or "utf-8"  # It names none for what does not look like text.
            decoder = _decoder(encoding)
            if not encoding.lower().startswith("utf-8"):
                warn(f"Read {name} as {encoding}. If its letters look wrong, name its encoding with --encoding.")
        try:
            yield data if decoder is None else decoder.decode(data, final=not data).encode()
        except UnicodeError as error:
            start = getattr(error, "start", 0)
            raise DataError(
                f"{name}: byte 0x{data[start : start + 1].hex()} at offset {offset + start:,} is not {encoding}. "
                "If this is a text file, name its encoding with --encoding."
            ) from None
        if not data:
            return
        offset += len(data)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        b"a".decode(encoding, "ignore")  # Refuses codecs, such as hex, that do not give text.
    except LookupError:
        raise UsageError(f"There is no encoding {quoted(encoding)}. Try utf-8, utf-16 or cp1252.") from None
    return codecs.getincrementaldecoder(encoding)()
