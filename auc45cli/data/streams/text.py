"""This module decodes a stream of bytes, and cuts it into blocks of whole lines that can be parsed in parallel."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from auc45cli.errors import DataError, UsageError, quoted
from auc45cli.limits import MAX_BLANK_LINES, MAX_LINE_BYTES

BLOCK_BYTES = 2**21
# Parsing a block has a fixed cost for each column, so wide tables get larger blocks. The size grows by BLOCK_BYTES
# for every _LINE_BYTES_PER_STEP of the average line, up to _MAX_BLOCK_MULTIPLE times BLOCK_BYTES.
_LINE_BYTES_PER_STEP = 2000
_MAX_BLOCK_MULTIPLE = 6
_MAX_CHARACTER_BYTES = 4
_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "utf-32-be", "utf-32-le")


@dataclass(frozen=True)
class Block:
    """A Block holds consecutive whole lines of a text file."""

    data: bytes  # The lines in UTF-8, each ending in a line feed.
    first_line: int  # The number of the first line in the file, counting from 1.
    n_lines: int

    @staticmethod
    def from_bytes(data: bytes, first_line: int) -> "Block":
        """Return a block of these bytes, counting their lines with NumPy, which is faster than `bytes.count`."""
        n_lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        return Block(data, first_line, n_lines)

    def __add__(self, other: "Block") -> "Block":
        return Block(self.data + other.data, self.first_line, self.n_lines + other.n_lines)

    def lines(self) -> list[str]:
        """Return the lines as strings, without their line feeds."""
        return self.data.decode().split("\n")[:-1]

    def without_trailing_blanks(self, comment_mark: bytes = b"") -> "Block":
        """Return the block without the lines at its end that are blank or that start with `comment_mark`."""
        end = len(self.data)
        n_lines = self.n_lines
        while end:
            line_start = self.data.rfind(b"\n", 0, end - 1) + 1
            first_character = self.data[line_start:end].strip(b" \n")[:1]
            if first_character not in (b"", comment_mark):
                break
            end = line_start
            n_lines -= 1
        return Block(self.data[:end], self.first_line, n_lines)

    def split_every(self, max_lines: int) -> Iterator["Block"]:
        """Yield the lines in smaller blocks of up to `max_lines` each."""
        lines = self.data.split(b"\n")[:-1]
        for start in range(0, len(lines), max_lines):
            piece = lines[start : start + max_lines]
            yield Block(b"\n".join([*piece, b""]), self.first_line + start, len(piece))

    def tail(self, max_lines: int) -> "Block":
        """Return the last `max_lines` lines, or all the lines if there are fewer."""
        n_lines = min(max_lines, self.n_lines)
        start = len(self.data)
        for _ in range(n_lines):
            start = self.data.rfind(b"\n", 0, start - 1) + 1
        return Block(self.data[start:], self.first_line + self.n_lines - n_lines, n_lines)

    def split_tail(self, max_lines: int) -> tuple["Block", "Block"]:
        """Return the lines before `tail(max_lines)`, and that tail."""
        tail = self.tail(max_lines)
        head = Block(self.data[: len(self.data) - len(tail.data)], self.first_line, self.n_lines - tail.n_lines)
        return head, tail

    def after_line(self, line_number: int) -> "Block":
        """Return the lines that come after the file's line with this number."""
        n_skipped = min(line_number + 1 - self.first_line, self.n_lines)
        data = self.data.split(b"\n", n_skipped)[-1]
        return Block(data, self.first_line + n_skipped, self.n_lines - n_skipped)


def is_unicode(encoding: str) -> bool:
    """Return whether Python's name for an encoding is that of UTF-8, UTF-16 or UTF-32."""
    return encoding in _UNICODE_ENCODINGS


def blocks(
    stream: IO[bytes],
    name: str,
    encoding: str | None,
    on_detection: Callable[[str], None],
    training_encoding: str | None = None,
) -> Iterator[Block]:
    """Yield a stream's text in blocks of whole lines. CRLF and CR become LF, and a byte-order mark is dropped.

    If `encoding` is None it is detected, with the help of any `training_encoding`, and passed to `on_detection`.
    Raise DataError if the content is not text, or if it has too long a line or too many blank lines in a row.
    """
    unfinished_line = b""
    line_number = 1
    n_blank_lines = 0
    for chunk in _read_as_utf8(stream, name, encoding, on_detection, training_encoding):
        data = unfinished_line + chunk
        if line_number == 1:
            data = data.removeprefix(codecs.BOM_UTF8)
        # A final carriage return is held back, because its line feed may be in the next chunk.
        held_return = b"\r" if data.endswith(b"\r") else b""
        if b"\r" in data:
            data = data.removesuffix(held_return).replace(b"\r\n", b"\n").replace(b"\r", b"\n")

        # Only the first line is measured, because it alone can keep growing from one chunk to the next.
        end = data.rfind(b"\n") + 1
        first_line_bytes = data.find(b"\n") if end else len(data)
        if first_line_bytes > MAX_LINE_BYTES:
            raise DataError(f"{name}, line {line_number}: longer than the limit of {MAX_LINE_BYTES >> 20} MB.")

        block = Block.from_bytes(data[:end], line_number)
        unfinished_line = data[end:] + held_return
        _check_no_nul_byte(block, name)

        content_end = len(block.data.rstrip())
        if content_end:  # Any content ends the run of blank lines.
            n_blank_lines = 0
        n_blank_lines += block.data.count(b"\n", content_end)
        if n_blank_lines > MAX_BLANK_LINES:
            raise DataError(f"{name} has too many blank lines in a row; the limit is {MAX_BLANK_LINES:,}.")

        if end:
            yield block
        line_number += block.n_lines
    if unfinished_line:
        yield Block(unfinished_line.removesuffix(b"\r") + b"\n", line_number, 1)


def _check_no_nul_byte(block: Block, name: str) -> None:
    """Raise DataError if the block has a NUL byte, which shows that the file is binary or in the wrong encoding."""
    position = block.data.find(b"\0")
    if position >= 0:
        line_number = block.first_line + block.data.count(b"\n", 0, position)
        raise DataError(
            f"{name}, line {line_number}: a NUL byte, so this is not text. If it is UTF-16, add --encoding."
        )


def _read_as_utf8(
    stream: IO[bytes],
    name: str,
    encoding: str | None,
    on_detection: Callable[[str], None],
    training_encoding: str | None,
) -> Iterator[bytes]:
    """Yield a stream's content in UTF-8, in chunks that may end in the middle of a line."""
    decoder = None if encoding is None else _make_decoder(encoding)
    offset = 0
    chunk_bytes = BLOCK_BYTES
    while True:
        data = stream.read(chunk_bytes)
        if offset == 0:
            average_line_bytes = len(data) // (data.count(b"\n") + 1)
            chunk_bytes *= min(1 + average_line_bytes // _LINE_BYTES_PER_STEP, _MAX_BLOCK_MULTIPLE)

        # ASCII says nothing about the encoding, so detection waits for the first chunk with any other byte.
        if decoder is None and not data.isascii():
            if not data.endswith(b"\n"):  # The chunk may end in the middle of its only non-ASCII character.
                data += stream.read(_MAX_CHARACTER_BYTES)
            encoding = _detect_encoding(data, name, training_encoding)
            decoder = _make_decoder(encoding)
            on_detection(encoding)

        try:
            yield data if decoder is None else decoder.decode(data, final=not data).encode()
        except UnicodeError as error:
            position = getattr(error, "start", 0)
            bad_byte = data[position : position + 1]
            raise DataError(
                f"{name}: byte 0x{bad_byte.hex()} at offset {offset + position:,} is not {encoding}. "
                "If this is a text file, name its encoding with --encoding."
            ) from None
        if not data:
            return
        offset += len(data)


def _detect_encoding(data: bytes, name: str, training_encoding: str | None) -> str:
    """Return the most likely encoding of some bytes, or UTF-8 if they do not look like text.

    A few accents fit many encodings. So if the training file was not Unicode, its encoding is the only such candidate.
    """
    import chardet

    candidates: dict[str, Any] = {"encoding_era": chardet.EncodingEra.MODERN_WEB}
    if training_encoding is not None and not is_unicode(training_encoding):
        candidates = {"include_encodings": [training_encoding, *_UNICODE_ENCODINGS], "no_match_encoding": None}
    try:
        detection = chardet.detect(data, max_bytes=len(data), prefer_superset=True, **candidates)
    except ValueError:
        raise DataError(
            f"{name}: the training file's encoding, {quoted(str(training_encoding))}, cannot be detected. "
            "Name this file's encoding with --encoding."
        ) from None
    return detection["encoding"] or "utf-8"


def _make_decoder(encoding: str) -> codecs.IncrementalDecoder:
    """Return an incremental decoder. Raise UsageError if there is no text encoding of this name."""
    try:
        b"a".decode(encoding, "ignore")  # Unlike a look-up, this also refuses codecs such as hex, which give no text.
    except LookupError:
        raise UsageError(f"There is no encoding {quoted(encoding)}. Try utf-8, utf-16 or cp1252.") from None
    return codecs.getincrementaldecoder(encoding)()
