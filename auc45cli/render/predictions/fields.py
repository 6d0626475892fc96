"""This module quotes whole columns of text and joins them into lines, for all the text formats."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.source import Batch


def join_fields(fields: Sequence[arrow.Array], separator: str) -> arrow.Array:
    """Join some columns or scalars row by row. A null is written as an empty field."""
    return pc.binary_join_element_wise(*fields, arrow.text(separator), null_handling="replace")


def add_newlines(lines: arrow.Array) -> arrow.Array:
    """Append a line break to each text."""
    return join_fields([lines, arrow.text("\n")], "")


def as_text_array(values: Sequence[Any]) -> arrow.Array:
    """Convert Python values to an array of texts, with null for None."""
    return arrow.texts([None if value is None else str(value) for value in values])


def as_json(value: object) -> str:
    """Return a value as compact JSON. A value that JSON has no type for becomes a string."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def cells_to_write(batch: Batch) -> list[arrow.Array]:
    """Return a batch's columns as they were read, but with what reading drops from the cells of a typed table.

    Decimals keep all their digits, timestamps keep their time zone, and nested values are JSON.
    """
    columns = list(batch.columns.values())
    if batch.arrow_batch is None:
        return columns
    for position, typed in enumerate(batch.arrow_batch.columns):
        if pa.types.is_decimal(typed.type) or (pa.types.is_timestamp(typed.type) and typed.type.tz):
            columns[position] = arrow.as_text(typed)
        elif pa.types.is_nested(typed.type):
            columns[position] = arrow.texts([None if cell is None else as_json(cell) for cell in typed.to_pylist()])
    return columns


def quote_matching(texts: arrow.Array, pattern: str, quote: str, escapes: dict[str, str]) -> arrow.Array:
    """Quote the texts in which a regular expression matches, after applying the `escapes` to them in order."""
    needs_quotes = pc.match_substring_regex(texts, pattern)
    if not arrow.bools(needs_quotes).any():
        return texts
    escaped = texts
    for character, escape in escapes.items():
        escaped = pc.replace_substring(escaped, character, escape)
    return pc.if_else(needs_quotes, join_fields([arrow.text(quote), escaped, arrow.text(quote)], ""), texts)
