"""This module is the fast path of the text formats: it works on a whole block at once, with Arrow and NumPy."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from auc45cli.arrays import Bools
from auc45cli.data import arrow
from auc45cli.data.source import ReadRequest
from auc45cli.data.streams.text import Block


def parse_csv_with_arrow(
    data: bytes,
    n_rows: int,
    n_columns: int,
    request: ReadRequest,
    *,
    separator: str,
    quote: str,
    missing_markers: Sequence[str],
    text_can_be_missing: bool,
) -> dict[int, arrow.Array] | None:
    """Return the requested columns by position, or None if the block needs the slow path.

    It needs the slow path unless Arrow finds exactly `n_rows` rows of `n_columns` fields. The `missing_markers` become
    null in numeric columns, also after one space. With `text_can_be_missing` they do so in text columns too, but only
    where they are not quoted, which is ARFF's rule.
    """
    names = [str(position) for position in range(n_columns)]
    null_values = [padding + marker for marker in missing_markers for padding in ("", " ")]

    # The first attempt parses the numeric columns straight to floats. If a cell is not a simple number, the second
    # attempt reads every column as text.
    attempts: list[Collection[int]] = [()]
    if request.numeric and not (request.keep_leading_zeros and _may_have_leading_zeros(data, separator)):
        attempts.insert(0, request.numeric)

    for float_columns in attempts:
        column_types = {
            names[position]: pa.float64() if position in float_columns else pa.string() for position in request.columns
        }
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                # The caller runs blocks in parallel, and one Arrow block gives each column a single chunk.
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=True),
                csv.ConvertOptions(
                    column_types=column_types,
                    include_columns=[names[position] for position in request.columns],
                    null_values=null_values,
                    strings_can_be_null=text_can_be_missing,
                    quoted_strings_can_be_null=not text_can_be_missing,
                    check_utf8=False,  # A block is always valid UTF-8.
                    decimal_point=request.decimal,
                ),
            )
        except pa.ArrowInvalid:
            continue
        if table.num_rows != n_rows:
            return None
        return {position: table.column(index).chunk(0) for index, position in enumerate(request.columns)}
    return None


def _may_have_leading_zeros(data: bytes, separator: str) -> bool:
    """Return whether some field may be a code such as 007, whose zeros would be lost if it were parsed as a number."""
    characters = np.frombuffer(b"\n" + data, np.uint8)
    # These three views line up each byte with the bytes on either side of it.
    previous = characters[:-2]
    current = characters[1:-1]
    following = characters[2:]
    # In ASCII, line feeds, tabs, spaces and both quotes all come no later than the single quote.
    is_candidate = (previous == ord(separator)) | (previous <= ord("'"))
    is_candidate &= current == ord("0")
    is_candidate &= following >= ord("0")
    if not is_candidate.any():
        return False
    return bool((following[is_candidate] <= ord("9")).any())


def find_row_ends(data: bytes, separator: str, quote: str) -> Bools | None:
    """Return whether each line ends a row, with shape [lines]. A line that ends inside a quoted field does not.

    Return None unless every quote opens a field, closes a field or is doubled, since only then does counting the
    quotes give the answer.
    """
    characters = np.frombuffer(data, np.uint8)
    quote_positions = np.flatnonzero(characters == ord(quote))
    valid_neighbours = [ord(separator), ord("\n"), ord(quote)]
    # For a quote at the very start, index -1 finds the line feed that ends the block, which is a valid neighbour.
    before_opening_quotes = characters[quote_positions[::2] - 1]
    if not np.isin(before_opening_quotes, valid_neighbours).all():
        return None
    after_closing_quotes = characters[quote_positions[1::2] + 1]
    if not np.isin(after_closing_quotes, valid_neighbours).all():
        return None
    line_ends = np.flatnonzero(characters == ord("\n"))
    n_quotes_before = quote_positions.searchsorted(line_ends)
    is_row_end: Bools = n_quotes_before % 2 == 0
    return is_row_end


def raw_row_texts(block: Block, is_row_end: Bools | None = None) -> arrow.Array:
    """Return the original text of each row in a block, without its final line feed.

    `is_row_end` is the result of `find_row_ends`. Without it, every line is a row.
    """
    characters = np.frombuffer(block.data, np.uint8)
    row_ends = np.flatnonzero(characters == ord("\n"))
    if is_row_end is None:
        joined_rows = block.data.replace(b"\n", b"")
    else:
        row_ends = row_ends[is_row_end]
        joined_rows = np.delete(characters, row_ends).tobytes()
    # Each row's end moves back by the number of line feeds that were removed before it.
    offsets = np.append(0, row_ends - np.arange(len(row_ends)))
    return arrow.packed_texts(joined_rows, offsets)
