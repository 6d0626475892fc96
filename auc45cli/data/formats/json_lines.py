"""This module reads JSON Lines, which has one object on each line.

The values become the cells that a CSV file would have, so both formats give the same model.
"""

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

from auc45cli.arrays import Ints
from auc45cli.data import arrow
from auc45cli.data.formats.fast_path import raw_row_texts
from auc45cli.data.formats.typed import python_type_name
from auc45cli.data.source import Batch, ExpectedColumns, Field, ReadRequest, Source
from auc45cli.data.streams.text import Block
from auc45cli.errors import DataError, quoted, quoted_list

# Fewer lines than this may all lack an optional key by chance. If more lines lack it, the column is truly absent.
_MIN_ROWS_TO_REQUIRE_KEYS = 100
_FLOAT_INTEGER_LIMIT = 2**53  # From here on, a float cannot hold every integer.


def open_json_lines(name: str, blocks: Iterator[Block], expected: ExpectedColumns) -> Source:
    """Return a Source whose columns are the first block's keys, in order, and any optional keys that it may lack."""
    first_block = next(blocks)
    columns, _ = _parse_block(name, first_block)
    absent_keys = []
    if first_block.n_lines < _MIN_ROWS_TO_REQUIRE_KEYS:
        absent_keys = [key for key in expected.optional_columns if key not in columns]
    warnings = []
    if absent_keys:
        warnings.append(f"The first rows of {name} lack {quoted_list(absent_keys)}, which counts as missing.")

    keys = [*columns, *absent_keys]
    string_keys = {key for key, values in columns.items() if arrow.is_text(values) and values.null_count < len(values)}
    fields = [Field(key.strip(), "string" if key in string_keys else None) for key in keys]
    parser = _BlockParser(name, keys)

    def parse_jobs(request: ReadRequest) -> Iterator[Callable[[], Batch]]:
        for block in chain([first_block], blocks):
            yield partial(parser.parse, block, request)

    return Source(
        name,
        fields,
        parse_jobs,
        is_json=True,
        declared_decimal=".",
        python_types={position: python_type_name(values.type) for position, values in enumerate(columns.values())},
        warnings=warnings,
    )


@dataclass(frozen=True)
class _BlockParser:
    """A _BlockParser turns blocks of JSON Lines into batches."""

    file_name: str
    keys: list[str]  # The key of each column.

    def parse(self, block: Block, request: ReadRequest) -> Batch:
        """Return the requested columns of a block's rows. A key that a row leaves out is a missing value."""
        values_by_key, line_numbers = _parse_block(self.file_name, block)
        self._check_new_keys(values_by_key, line_numbers, request)
        columns = {}
        for position in request.columns:
            values = values_by_key.get(self.keys[position], pa.nulls(len(line_numbers)))
            if position in request.numeric and python_type_name(values.type) in ("int", "float"):
                columns[position] = values.cast(pa.float64(), safe=False)
            else:
                columns[position] = arrow.as_text(values).fill_null(arrow.text(""))

        def row_texts() -> arrow.Array:
            return raw_row_texts(block).take(arrow.from_numpy(line_numbers - block.first_line))

        return Batch(columns, line_numbers, raw_rows=row_texts)

    def _check_new_keys(self, values_by_key: dict[str, arrow.Array], line_numbers: Ints, request: ReadRequest) -> None:
        """Raise DataError if a block has a key that the first block lacked, and that the request does not allow."""
        known_keys = set(self.keys)
        for key, values in values_by_key.items():
            if key not in known_keys and (request.wants_all_columns or key in request.output_names):
                line_number = line_numbers[arrow.bools(values.is_valid()).argmax()]
                raise DataError(
                    f"{self.file_name}, line {line_number}: the key {quoted(key)} is not in the first rows, whose "
                    "keys define the columns. Add it to the first row, as null if it has no value there."
                )


def _parse_block(file_name: str, block: Block) -> tuple[dict[str, arrow.Array], Ints]:
    """Return each key's values, and each row's line number. All of these arrays have shape [rows]."""
    with suppress(pa.ArrowException):
        table = _parse_fast(block.without_trailing_blanks())
        if table:
            arrays = [column.chunk(0) for column in table.columns]
            return dict(zip(table.column_names, arrays, strict=True)), block.first_line + np.arange(len(table))
    return _parse_slow(file_name, block)


def _parse_fast(block: Block) -> Any:
    """Return a block as an Arrow table, or None if Arrow's reading would differ from what is written."""

    def read_table(string_keys: list[str]) -> Any:
        return arrow_json.read_json(
            pa.BufferReader(block.data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            arrow_json.ParseOptions(explicit_schema=pa.schema([(key, pa.string()) for key in string_keys])),
        )

    table = read_table([])
    # Arrow turns strings that look like dates into timestamps, so those keys are read again as strings.
    date_keys = [field.name for field in table.schema if pa.types.is_timestamp(field.type)]
    if date_keys:
        table = read_table(date_keys).select(table.column_names)

    if len(table) != block.n_lines:  # The rows' line numbers would be wrong.
        return None
    for column in table.columns:
        if pa.types.is_nested(column.type):
            return None
        # Arrow rounds an integer that is too long for 64 bits to a float.
        if pa.types.is_floating(column.type) and (np.abs(arrow.floats(column.chunk(0))) >= _FLOAT_INTEGER_LIMIT).any():
            return None
    return table


def _parse_slow(file_name: str, block: Block) -> tuple[dict[str, arrow.Array], Ints]:
    """Parse a block line by line, skipping blank lines. Return what `_parse_block` returns."""
    rows = []
    line_numbers = []
    for line_number, line in enumerate(block.lines(), block.first_line):
        if line.strip():
            rows.append(_parse_object(file_name, line_number, line))
            line_numbers.append(line_number)
    keys = dict.fromkeys(chain.from_iterable(rows))
    values_by_key = {key: _to_arrow([row.get(key) for row in rows]) for key in keys}
    return values_by_key, np.array(line_numbers, np.intp)


def _parse_object(file_name: str, line_number: int, line: str) -> dict[str, Any]:
    """Return the JSON object on a line. Raise DataError if the line holds anything else."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        advice = " `jq -c '.[]'` turns an array into such lines." if line.lstrip().startswith("[") else ""
        raise DataError(
            f"{file_name}, line {line_number}: this is not one whole JSON object, as each line must be.{advice}"
        )
    return value


def _to_arrow(values: list[Any]) -> arrow.Array:
    """Return JSON values as Booleans, integers or floats if they all are such, and otherwise as text."""
    texts = arrow.texts([value if value is None or isinstance(value, str) else json.dumps(value) for value in values])
    types = {type(value) for value in values if value is not None}
    with suppress(pa.ArrowInvalid):  # An integer may be too long for 64 bits.
        if types == {bool}:
            return texts.cast(pa.bool_())
        if types == {int}:
            return texts.cast(pa.int64())
        if types in ({float}, {int, float}):
            return texts.cast(pa.float64())
    return texts
