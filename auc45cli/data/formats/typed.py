"""This module reads tables whose columns already have types: DataFrames, and anything that yields Arrow batches."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.formats.narrow_floats import widen
from auc45cli.data.source import Batch, ExpectedColumns, Field, ReadRequest, Source
from auc45cli.errors import UsageError, quoted_list

if TYPE_CHECKING:
    import pandas as pd

# A batch normally has _BATCH_CELLS cells. Each batch has a fixed cost for each column, so a wide table still gets
# _MIN_BATCH_ROWS rows, as far as _MAX_BATCH_CELLS allows.
_BATCH_CELLS = 2**18
_MIN_BATCH_ROWS = 2000
_MAX_BATCH_CELLS = 2**22
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# pandas stores an index that has no name under such a name, which other programs keep when they copy the table.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
_REASON_INDEX = "the pandas index"


def open_table(table: Any, expected: ExpectedColumns) -> Source:
    """Return a Source for a DataFrame, an object with the Arrow stream interface, or a dict that holds one row."""
    if isinstance(table, Mapping):
        return _open_row(table, expected)
    if hasattr(table, "iloc") and table.ndim == 2:  # This recognises a DataFrame without importing pandas.
        columns = [_series_to_arrow(table.iloc[:, position]) for position in range(table.shape[1])]
        names = [str(name).strip() for name in table.columns]
        record_batch = pa.RecordBatch.from_arrays(columns, names)
        return open_record_batches("the DataFrame", record_batch.schema, [record_batch] if columns else [])
    try:
        reader = pa.RecordBatchReader.from_stream(table)
    except (TypeError, pa.ArrowException):
        accepted = "a path, a DataFrame, or a table with the Arrow stream interface"
        raise UsageError(f"Data must be {accepted}, not {type(table).__name__}.") from None
    return open_record_batches("the table", reader.schema, reader)


def _open_row(row: Mapping[str, object], expected: ExpectedColumns) -> Source:
    """Return a Source for one row. As in JSON Lines, it may leave out a column that had missing values in training."""
    import pandas as pd

    if row and all(map(pd.api.types.is_list_like, row.values())):
        raise UsageError("A dict is one row, and this has several values for each key. Make it a DataFrame.")
    absent_names = [name for name in expected.optional_columns if name not in row]
    full_row = {**row, **dict.fromkeys(absent_names)}
    source = open_table(pd.DataFrame([full_row]), expected)
    source.name = "the row"
    if absent_names:
        source.warnings.append(f"The row lacks {quoted_list(absent_names)}, which counts as missing.")
    return source


def _series_to_arrow(series: "pd.Series[Any]") -> arrow.Array:
    """Convert a pandas Series to one Arrow array. Intervals and objects of mixed types become text."""
    if "interval" in repr(series.dtype):  # `pandas.cut` makes categories of intervals.
        series = series.map(str, na_action="ignore")
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        texts = series.astype(object).map(str, na_action="ignore")
        array = pa.array(texts, pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def rows_per_batch(schema: Any) -> int:
    """Return how many rows to read at a time from a table with this Arrow schema."""
    n_columns = max(len(schema), 1)
    min_rows = min(_MIN_BATCH_ROWS, _MAX_BATCH_CELLS // n_columns)
    return max(_BATCH_CELLS // n_columns, min_rows)


def open_record_batches(name: str, schema: Any, record_batches: Iterable[Any]) -> Source:
    """Return a Source for Arrow record batches that have this schema."""
    fields = []
    python_types = {}
    ordered_positions = []
    for position, arrow_field in enumerate(schema):
        arrow_type = arrow_field.type
        fields.append(_make_field(arrow_field.name, arrow_type))
        python_types[position] = python_type_name(arrow_type)
        if pa.types.is_dictionary(arrow_type) and arrow_type.ordered:
            ordered_positions.append(position)

    # pandas stores its index after the columns, where it would be taken for the target.
    index_positions = _index_positions(schema)
    for position in index_positions:
        fields[position] = replace(fields[position], ignore_reason=_REASON_INDEX)
    target = None
    if len(fields) - 1 in index_positions:
        target = max(set(range(len(fields))) - index_positions, default=None)

    if ordered_positions:
        # The order of the categories is not in the schema, so the first batch is read early and then put back.
        record_batches = iter(record_batches)
        first_batch = next(record_batches, None)
        if first_batch is not None:
            record_batches = chain([first_batch], record_batches)
            for position in ordered_positions:
                categories = arrow.as_text(_as_numbers_or_text(first_batch[position].dictionary))
                fields[position] = replace(fields[position], values=tuple(categories.to_pylist()), is_ordered=True)

    def parse_jobs(request: ReadRequest) -> Iterator[Callable[[], Batch]]:
        first_row_number = 1
        for record_batch in record_batches:
            yield partial(_convert_batch, record_batch, first_row_number, request)
            first_row_number += len(record_batch)

    return Source(
        name, fields, parse_jobs, declared_target=target, is_text=False, python_types=python_types, arrow_schema=schema
    )


def _index_positions(schema: Any) -> set[int]:
    """Return the positions of the columns that hold the index of the DataFrame from which a table was made."""
    index_names = (schema.pandas_metadata or {}).get("index_columns", ())
    return {
        position for position, name in enumerate(schema.names) if name in index_names or _UNNAMED_INDEX.fullmatch(name)
    }


def python_type_name(arrow_type: Any) -> str:
    """Return the type that class labels have if a column of this Arrow type is the target: bool, int, float or text."""
    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    if pa.types.is_boolean(arrow_type):
        return "bool"
    if pa.types.is_integer(arrow_type):
        return "int"
    if pa.types.is_floating(arrow_type):
        return "float"
    return "text"


def _make_field(name: str, arrow_type: Any) -> Field:
    """Return a column's Field. Only dates and categoricals declare a kind; any other is inferred from the values."""
    if pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type):
        return Field(name, "date")
    if pa.types.is_dictionary(arrow_type):
        return Field(name, "category")
    return Field(name)


def _convert_batch(record_batch: Any, first_row_number: int, request: ReadRequest) -> Batch:
    """Return the requested columns of an Arrow record batch as a Batch."""
    columns = {position: _as_numbers_or_text(record_batch[position]) for position in request.columns}
    return Batch(columns, first_row_number + np.arange(len(record_batch)), arrow_batch=record_batch)


def _as_numbers_or_text(array: arrow.Array) -> arrow.Array:
    """Convert an array to a type that a Batch may hold. Durations become seconds, and other non-numbers become text."""
    if pa.types.is_dictionary(array.type):
        return _as_numbers_or_text(array.dictionary).take(array.indices)
    if pa.types.is_integer(array.type):
        return array
    if pa.types.is_floating(array.type):
        return widen(array)
    if pa.types.is_time(array.type):
        # Arrow prints as many decimals as the unit has. Without the zeros, a time has one spelling in every unit.
        return pc.replace_substring_regex(arrow.as_text(array), r"\.0+$|(\.\d*[1-9])0+$", r"\1")
    if pa.types.is_timestamp(array.type) and array.type.tz:
        # In a local zone, the first and the last day of the calendar can fall in the year 0 or the year 10000.
        return arrow.as_text(array.cast(pa.timestamp(array.type.unit, "UTC")))
    if pa.types.is_duration(array.type):
        seconds = arrow.floats(array.cast(pa.int64())) / _TICKS_PER_SECOND[array.type.unit]
        return arrow.with_nulls(seconds)
    if pa.types.is_decimal(array.type) and array.type.scale > 0:
        return arrow.as_text(array).cast(pa.float64())  # Unlike a direct cast, parsing the text rounds correctly.
    if pa.types.is_boolean(array.type):
        return arrow.texts(["False", "True"]).take(array.cast(pa.int8()))  # pandas writes them so in a CSV file.
    try:
        return arrow.as_text(array)
    except pa.ArrowException:  # Arrow cannot cast nested values, among others, to text.
        return arrow.texts([None if value is None else str(value) for value in array.to_pylist()])
