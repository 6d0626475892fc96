"""Whole columns of text, quoted and joined into lines."""

import json
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.source import Batch


def joined(fields: Sequence[arrow.Array], separator: str) -> arrow.Array:
    return pc.binary_join_element_wise(*fields, arrow.text(separator), null_handling="replace")


def ended(lines: arrow.Array) -> arrow.Array:
    return joined([lines, arrow.text("\n")], "")


def as_texts(values: Sequence[Any]) -> arrow.Array:
    return arrow.texts([None if value is None else str(value) for value in values])


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def cells_to_write(batch: Batch) -> list[arrow.Array]:
    """As they were read, but a decimal keeps all its digits, and a nested value is JSON."""
    columns = list(batch.columns.values())
    for at, typed in enumerate(() if batch.typed is None else batch.typed.columns):
        if pa.types.is_decimal(typed.type):
            columns[at] = arrow.as_text(typed)
        elif pa.types.is_nested(typed.type):
            columns[at] = arrow.texts([None if one is None else as_json(one) for one in typed.to_pylist()])
    return columns


def quoted_where(texts: arrow.Array, pattern: str, quote: str, escapes: dict[str, str]) -> arrow.Array:
    needs = pc.match_substring_regex(texts, pattern)
    if not arrow.bools(needs).any():
        return texts
    escaped = texts
    for plain, escape in escapes.items():
        escaped = pc.replace_substring(escaped, plain, escape)
    return pc.if_else(needs, joined([arrow.text(quote), escaped, arrow.text(quote)], ""), texts)
