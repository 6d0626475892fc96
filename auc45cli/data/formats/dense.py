"""The fast path of every text format: a block of tidy rows, parsed by Arrow."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyarrow import csv

from auc45cli.arrays import Bools
from auc45cli.data import arrow
from auc45cli.data.source import ReadRequest
from auc45cli.data.streams.text import Block


def parse_dense(
    data: bytes,
    n_rows: int,
    width: int,
    wanted: ReadRequest,
    *,
    separator: str,
    quote: str,
    nulls: Sequence[str],
    null_text: bool,
) -> dict[int, arrow.Array] | None:
    """The wanted columns, or None if the block needs a careful reading.

    It must have `n_rows`. `nulls` are the spellings of a missing number and, under `null_text`, of missing text.
    """
    names = [str(position) for position in range(width)]
    direct = wanted.numeric and not (wanted.spot_codes and _may_hold_codes(data, separator))
    for numeric in (wanted.numeric, ()) if direct else ((),):
        try:
            table = csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                csv.ParseOptions(delimiter=separator, quote_char=quote, newlines_in_values=True),
                csv.ConvertOptions(
                    column_types={names[at]: pa.float64() if at in numeric else pa.string() for at in wanted.columns},
                    include_columns=[names[at] for at in wanted.columns],
                    null_values=list(nulls),
                    strings_can_be_null=null_text,
                    quoted_strings_can_be_null=not null_text,
                    check_utf8=False,
                    decimal_point=wanted.decimal,
                ),
            )
        except pa.ArrowInvalid:
            continue
        if table.num_rows != n_rows:
            return None
        return {at: table.column(place).chunk(0) for place, at in enumerate(wanted.columns)}
    return None


def _may_hold_codes(data: bytes, separator: str) -> bool:
    """Whether some field may begin with a 0 and another digit, which parsing it as a number would hide."""
    text = np.frombuffer(b"\n" + data, np.uint8)
    starts = (text[:-2] == ord(separator)) | (text[:-2] <= ord("'"))  # Line ends, spaces and quotes are all below.
    starts &= text[1:-1] == ord("0")
    starts &= text[2:] >= ord("0")
    return bool((text[2:][starts] <= ord("9")).any()) if starts.any() else False


def typed_lines(block: Block, is_end: Bools | None = None) -> arrow.Array:
    """The block's lines without their line feeds or, given which lines end a row, its rows."""
    text = np.frombuffer(block.data, np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    ends = ends if is_end is None else ends[is_end]
    joined = block.data.replace(b"\n", b"") if is_end is None else np.delete(text, ends).tobytes()
    return arrow.packed_texts(joined, np.append(0, ends - np.arange(len(ends))))
