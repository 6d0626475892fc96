"""Whole columns of text, quoted and joined into lines."""

from collections.abc import Sequence
from typing import Any

import pyarrow.compute as pc

from auc45cli.data import arrow


def joined(fields: Sequence[arrow.Array], separator: str) -> arrow.Array:
    return pc.binary_join_element_wise(*fields, arrow.text(separator), null_handling="replace")


def ended(lines: arrow.Array) -> arrow.Array:
    return joined([lines, arrow.text("\n")], "")


def as_texts(values: Sequence[Any]) -> arrow.Array:
    return arrow.texts([None if value is None else str(value) for value in values])


def quoted_where(texts: arrow.Array, pattern: str, quote: str, escapes: dict[str, str]) -> arrow.Array:
    needs = pc.match_substring_regex(texts, pattern)
    if not arrow.bools(needs).any():
        return texts
    escaped = texts
    for plain, escape in escapes.items():
        escaped = pc.replace_substring(escaped, plain, escape)
    return pc.if_else(needs, joined([arrow.text(quote), escaped, arrow.text(quote)], ""), texts)
