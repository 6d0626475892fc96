"""This module splits the lines of an ARFF file into tokens, and parses its data rows into batches.

A dense row lists every value, as in `1.5,red,no`. A sparse row lists pairs of attribute index and value, as in
`{0 1.5, 2 no}`. Either may end with a row weight, as in `{2.5}`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from auc45cli.arrays import Ints, expand_runs
from auc45cli.data import arrow
from auc45cli.data.formats.fast_path import parse_csv_with_arrow
from auc45cli.data.source import Batch, Field, ReadRequest
from auc45cli.data.streams.text import BLOCK_BYTES, Block
from auc45cli.errors import DataError, quoted
from auc45cli.limits import ALWAYS_ALLOWED_CELLS, CELL_LIMIT, MAX_CELLS_PER_BYTE, has_too_many_cells

_QUOTED_VALUE = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
# A token is a quoted value, a brace, a bare word, a comment, or an unclosed quote with the rest of its line.
# Commas count as spaces, as they do in Weka.
_TOKEN = re.compile(_QUOTED_VALUE.pattern + r"""|[{}]|[^ \t,{}%'"][^ \t,{}%]*+|%.*|['"].*""")
# As in Java, a backslash is followed by a Unicode escape, an octal escape or a single character.
_ESCAPE_SEQUENCE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|.)")
_CONTROL_CHARACTERS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
_MISSING_MARKERS = ("?", "<null>")  # The first is Weka's, and the second is KEEL's.

_SPARSE_ROW_START = re.compile(rb"(?m)^[ \t]*\{")
_MAX_BATCH_CELLS = 2**22  # A few sparse lines stand for many cells, so a block of them is parsed in pieces.
_MAX_INDEX_DIGITS = 9  # A longer attribute index is out of range, and may be too long for int() to accept.


def tokenize(line: str, location: str) -> list[str]:
    """Return a line's tokens, with their quotes and without any comment. Raise DataError if a quote is not closed."""
    tokens: list[str] = _TOKEN.findall(line)
    if not tokens:
        return tokens
    # A comment and an unclosed quote both run to the end of the line, so only the last token can be one.
    last_token = tokens[-1]
    if last_token[0] == "%":
        tokens.pop()
    elif last_token[0] in "'\"" and not _QUOTED_VALUE.fullmatch(last_token):
        raise DataError(f"{location}: a quote opens and is not closed.")
    return tokens


def unquote(token: str) -> str:
    """Return the text that a token stands for, with its quotes removed and its escape sequences replaced."""
    if token[0] not in "'\"":
        return token
    text = _ESCAPE_SEQUENCE.sub(_unescape, token[1:-1])
    if "\\u" in token:
        # Java writes some characters as two escapes, a surrogate pair. A round trip through UTF-16 joins them.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def _unescape(match: re.Match[str]) -> str:
    """Return the character that a match of `_ESCAPE_SEQUENCE` stands for."""
    code = match[1]
    if len(code) == 1:
        return _CONTROL_CHARACTERS.get(code, code)
    if code[0] == "u":
        return chr(int(code[1:], 16))
    return chr(int(code, 8))


def ends_with_weight(tokens: list[str]) -> bool:
    """Return whether the last three tokens are a weight in braces, with at least one other token before them."""
    return len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"


def split_large_sparse_blocks(name: str, blocks: Iterator[Block], n_columns: int) -> Iterator[Block]:
    """Yield the blocks, cutting those that may have sparse rows into pieces that expand to a bounded number of cells.

    Raise DataError if the sparse rows stand for too many cells in all, before the work of parsing them.
    """
    # The limit on cells is fixed for a small file, and in proportion to the bytes of a larger one. Reading ahead to
    # the size where the two meet means that a small file is counted whole before any of it is parsed.
    n_blocks_ahead = ALWAYS_ALLOWED_CELLS // MAX_CELLS_PER_BYTE // BLOCK_BYTES
    max_piece_lines = max(1, _MAX_BATCH_CELLS // n_columns)
    n_sparse_rows = 0
    n_bytes = 0
    for next_block in blocks:
        if b"{" not in next_block.data:
            n_bytes += len(next_block.data)
            yield next_block
            continue
        upcoming_blocks = [next_block, *islice(blocks, n_blocks_ahead)]
        for block in upcoming_blocks:
            n_sparse_rows += len(_SPARSE_ROW_START.findall(block.data))
            n_bytes += len(block.data)
        n_cells = n_sparse_rows * n_columns
        if has_too_many_cells(n_cells, n_bytes):
            raise DataError(f"{name}: its sparse rows expand to {n_cells:,} cells or more; {CELL_LIMIT}.")
        for block in upcoming_blocks:
            yield from block.split_every(max_piece_lines)


@dataclass(frozen=True)
class RowParser:
    """A RowParser turns blocks of an ARFF file's data section into batches."""

    file_name: str
    fields: list[Field]

    def parse(self, block: Block, request: ReadRequest) -> Batch:
        """Return the requested columns of a block's rows. Raise DataError if a row is malformed."""
        block = block.without_trailing_blanks(comment_mark=b"%")
        batch = self._parse_fast(block, request)
        return self._parse_slow(block, request) if batch is None else batch

    def _parse_fast(self, block: Block, request: ReadRequest) -> Batch | None:
        """Parse a block as CSV with Arrow, or return None if it needs the slow path."""
        quote = _find_csv_quote(block.data)
        if quote is None:
            return None
        columns = parse_csv_with_arrow(
            block.data,
            block.n_lines,
            len(self.fields),
            request,
            separator=",",
            quote=quote,
            missing_markers=_MISSING_MARKERS,
            text_can_be_missing=True,
        )
        if not columns:
            return None
        return Batch(columns, block.first_line + np.arange(block.n_lines))

    def _parse_slow(self, block: Block, request: ReadRequest) -> Batch:
        """Parse a block line by line, which handles comments, escapes, sparse rows and row weights."""
        n_columns = len(self.fields)
        # These two lists have an item for each value that is written in the block.
        value_tokens: list[str] = []
        value_columns: list[int] = []
        # These three lists have an item for each row.
        row_lengths = []
        line_numbers = []
        weights = []
        for line_number, line in enumerate(block.lines(), block.first_line):
            location = f"{self.file_name}, line {line_number}"
            tokens = tokenize(line, location)
            if not tokens:
                continue
            weights.append(_pop_weight(tokens, location))
            if tokens[0] == "{":
                value_columns += _parse_sparse_indexes(tokens, n_columns, location)
                tokens = tokens[2::2]
            elif len(tokens) == n_columns:
                value_columns += range(n_columns)
            else:
                raise DataError(f"{location}: {len(tokens)} values where the header declares {n_columns}.")
            value_tokens += tokens
            row_lengths.append(len(tokens))
            line_numbers.append(line_number)

        columns = self._build_columns(
            value_tokens, np.array(value_columns, np.intp), np.array(row_lengths, np.intp), request
        )
        has_weights = bool(set(weights) - {1.0})
        return Batch(columns, np.array(line_numbers, np.intp), np.array(weights) if has_weights else None)

    def _build_columns(
        self, value_tokens: list[str], value_columns: Ints, row_lengths: Ints, request: ReadRequest
    ) -> dict[int, arrow.Array]:
        """Arrange the written values into the requested columns, and fill in the cells that sparse rows leave out.

        `value_tokens` and `value_columns` have shape [values], and hold each value and its column, row after row.
        `row_lengths` has shape [rows], and holds the number of values in each row.
        """
        n_columns = len(self.fields)
        n_rows = len(row_lengths)

        # `texts` holds each column's default, followed by the written values. As in Weka, the default is 0, or the
        # first category of a nominal column.
        defaults = [field.values[0] if field.values else "0" for field in self.fields]
        values = [None if token in _MISSING_MARKERS else unquote(token) for token in value_tokens]
        texts = arrow.texts(defaults + values)

        # `text_index` has shape [columns, rows], and says where each cell is in `texts`. It starts at the defaults.
        text_index = np.arange(n_columns, dtype=np.int32).repeat(n_rows).reshape(n_columns, n_rows)
        value_rows = expand_runs(row_lengths)[0]
        text_index[value_columns, value_rows] = n_columns + np.arange(len(values))

        # The texts of all numeric columns are parsed in one call. If any is not a simple number, all stay text.
        text_columns = np.append(np.arange(n_columns), value_columns)  # [texts]
        numeric_texts = np.flatnonzero(np.isin(text_columns, list(request.numeric)))
        numbers = None  # [texts]
        if len(numeric_texts):
            parsed = arrow.try_parse_floats(texts.take(arrow.from_numpy(numeric_texts)), ".", ())
            if parsed is not None:
                numbers = np.zeros(len(texts))
                numbers[numeric_texts] = arrow.floats(parsed)

        columns = {}
        for position in request.columns:
            if numbers is not None and position in request.numeric:
                columns[position] = arrow.from_numpy(numbers.take(text_index[position]))
            else:
                columns[position] = texts.take(arrow.from_numpy(text_index[position]))
        return columns


def _find_csv_quote(data: bytes) -> str | None:
    """Return the quote character with which a block can be read as CSV, or None if it uses more of ARFF's syntax."""
    has_comment_brace_or_escape = any(mark in data for mark in (b"%", b"{", b"\\"))
    if not data or has_comment_brace_or_escape:
        return None
    quotes = [quote for quote in (b"'", b'"') if quote in data]
    if not quotes:
        return "'"
    if len(quotes) > 1:
        return None
    (quote,) = quotes
    # Arrow recognises a quote only at the very start of a field, and keeps any space that follows a closing one.
    may_have_padded_quotes = b"\t" in data or b" " + quote in data or quote + b" " in data
    if may_have_padded_quotes or data.count(quote) % 2:
        return None
    return quote.decode()


def _pop_weight(tokens: list[str], location: str) -> float:
    """Remove the weight from the end of a row's tokens and return it. A row without one has a weight of 1."""
    if not ends_with_weight(tokens):
        return 1.0
    text = tokens[-2]
    del tokens[-3:]
    try:
        return float(text)
    except ValueError:
        raise DataError(f"{location}: the row's weight {quoted(text)} is not a number.") from None


def _parse_sparse_indexes(tokens: list[str], n_columns: int, location: str) -> list[int]:
    """Return the attribute indexes of a sparse row. Raise DataError if the row or an index is invalid."""
    if tokens[-1] != "}" or len(tokens) % 2:
        raise DataError(f"{location}: a sparse row must be pairs of index and value between braces.")
    index_tokens = tokens[1:-1:2]
    # A token that is not a number becomes n_columns, so that the range check catches it too.
    indexes = [
        int(token) if token.isdecimal() and len(token) <= _MAX_INDEX_DIGITS else n_columns for token in index_tokens
    ]
    max_index = max(indexes, default=0)
    if max_index >= n_columns:
        bad_token = index_tokens[indexes.index(max_index)]
        raise DataError(f"{location}: {quoted(bad_token)} is not an attribute index from 0 to {n_columns - 1}.")
    return indexes
