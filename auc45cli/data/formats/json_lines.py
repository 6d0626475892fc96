"""JSON Lines: one object to a line. Values become the cells that a CSV file would have, so both are read alike."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import json as arrow_json

from auc45cli.data import arrow
from auc45cli.data.formats.dense import typed_lines
from auc45cli.data.formats.typed import label_type
from auc45cli.data.source import Batch, ExpectedColumns, Field, ReadRequest, Source
from auc45cli.data.streams.text import Block
from auc45cli.errors import DataError, quoted, quoted_list

_FEW_ROWS = 100  # So few may all lack a key that is only sometimes there.
_EXACT_INTEGERS = 2**53


def open_json_lines(name: str, blocks: Iterator[Block], expected: ExpectedColumns) -> Source:
    """The columns are the keys of the first block, in the order in which they first come."""
    head = next(blocks)
    columns, _ = _columns(name, head)
    absent = [one for one in expected.optional if one not in columns] if head.n_lines < _FEW_ROWS else []
    keys = [*columns, *absent]
    reader = _Reader(name, keys)

    def chunks(wanted: ReadRequest) -> Iterator[Callable[[], Batch]]:
        return (partial(reader.parse, block, wanted) for block in chain([head], blocks))

    is_string = {key: arrow.is_text(cells) and cells.null_count < len(cells) for key, cells in columns.items()}
    return Source(
        name,
        [Field(key.strip(), "string" if is_string.get(key) else None) for key in keys],
        chunks,
        is_json=True,
        declared_decimal=".",
        label_types={at: label_type(cells.type) for at, cells in enumerate(columns.values())},
        warnings=[f"The first rows of {name} lack {quoted_list(absent)}, which counts as missing."] if absent else [],
    )


@dataclass(frozen=True)
class _Reader:
    name: str
    keys: list[str]

    def parse(self, block: Block, wanted: ReadRequest) -> Batch:
        columns, lines = _columns(self.name, block)
        known = set(self.keys)
        if new := [key for key in columns if key not in known and (wanted.is_exhaustive or key in wanted.reserved)]:
            line = lines[arrow.bools(columns[new[0]].is_valid()).argmax()]
            raise DataError(
                f"{self.name}, line {line}: the key {quoted(new[0])} is in none of the first rows, which name the "
                "columns. Give it in the first row, as null if need be."
            )
        cells = {}
        for at in wanted.columns:
            values = columns.get(self.keys[at], pa.nulls(len(lines)))
            is_number = at in wanted.numeric and label_type(values.type) in ("int", "float")
            cells[at] = (
                values.cast(pa.float64(), safe=False) if is_number else arrow.as_text(values).fill_null(arrow.text(""))
            )
        return Batch(cells, lines, records=lambda: typed_lines(block).take(arrow.from_numpy(lines - block.first_line)))


def _columns(name: str, block: Block) -> tuple[dict[str, arrow.Array], Any]:
    """By key, and each row's line."""
    with suppress(pa.ArrowException):
        if table := _by_arrow(block.without_tail(b"")):
            arrays = (column.chunk(0) for column in table.columns)
            return dict(zip(table.column_names, arrays, strict=True)), block.first_line + np.arange(len(table))
    numbered = {at: _object(name, at, line) for at, line in enumerate(block.lines(), block.first_line) if line.strip()}
    keys = dict.fromkeys(chain.from_iterable(numbered.values()))
    return {key: _array([row.get(key) for row in numbered.values()]) for key in keys}, np.array([*numbered], np.intp)


def _by_arrow(block: Block) -> Any:
    """None unless Arrow reads the block just as it was written."""

    def read(strings: list[str]) -> Any:
        return arrow_json.read_json(
            pa.BufferReader(block.data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            arrow_json.ParseOptions(explicit_schema=pa.schema([(name, pa.string()) for name in strings])),
        )

    table = read([])
    if dates := [field.name for field in table.schema if pa.types.is_timestamp(field.type)]:
        table = read(dates).select(table.column_names)
    floats = (arrow.floats(column.chunk(0)) for column in table.columns if pa.types.is_floating(column.type))
    is_flat = not any(pa.types.is_nested(field.type) for field in table.schema)
    is_exact = is_flat and not any((np.abs(values) >= _EXACT_INTEGERS).any() for values in floats)
    return table if is_exact and len(table) == block.n_lines else None


def _object(name: str, number: int, line: str) -> dict[str, Any]:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        advice = " `jq -c '.[]'` turns an array into such lines." if line.lstrip().startswith("[") else ""
        raise DataError(f"{name}, line {number}: this is not one whole JSON object, as each line must be.{advice}")
    return found


def _array(values: list[Any]) -> arrow.Array:
    """Of one type if they all have it, and else as text."""
    texts = arrow.texts([one if one is None or isinstance(one, str) else json.dumps(one) for one in values])
    types = {type(one) for one in values if one is not None}
    with suppress(pa.ArrowInvalid):
        if types in ({bool}, {int}, {float}, {int, float}):
            return texts.cast(pa.bool_() if bool in types else pa.float64() if float in types else pa.int64())
    return texts
