"""Tables whose cells already have types: DataFrames, and anything that gives Arrow's batches."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from auc45cli.data import arrow
from auc45cli.data.source import Batch, ExpectedColumns, Field, ReadRequest, Source
from auc45cli.errors import UsageError, quoted_list

if TYPE_CHECKING:
    import pandas as pd

_BATCH_CELLS, _MOST_CELLS = 2**18, 2**22
_LEAST_ROWS = 2000  # Each batch has a cost for each column, so wide tables get larger ones.
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def open_table(table: Any, expected: ExpectedColumns) -> Source:
    if isinstance(table, Mapping):
        return _open_row(table, expected)
    if hasattr(table, "iloc") and table.ndim == 2:
        columns = [_series_array(table.iloc[:, at]) for at in range(table.shape[1])]
        whole = pa.RecordBatch.from_arrays(columns, [str(name).strip() for name in table.columns])
        return typed_source("the DataFrame", whole.schema, [whole] if columns else [])
    try:
        reader = pa.RecordBatchReader.from_stream(table)
    except (TypeError, pa.ArrowException):
        kinds = "a path, a DataFrame, or a table with the Arrow stream interface"
        raise UsageError(f"Data must be {kinds}, not {type(table).__name__}.") from None
    return typed_source("the table", reader.schema, reader)


def _open_row(cells: Mapping[str, object], expected: ExpectedColumns) -> Source:
    """As in JSON Lines, a key may be left out if its column had gaps in training."""
    import pandas as pd

    if cells and all(map(pd.api.types.is_list_like, cells.values())):
        raise UsageError("A dict is one row, and this has several values for each key. Make it a DataFrame.")
    absent = [name for name in expected.optional if name not in cells]
    source = open_table(pd.DataFrame([{**cells, **dict.fromkeys(absent)}]), expected)
    source.name = "the row"
    source.warnings += [f"The row lacks {quoted_list(absent)}, which counts as missing."] if absent else []
    return source


def batch_rows(schema: Any) -> int:
    width = max(len(schema), 1)
    return max(_BATCH_CELLS // width, min(_LEAST_ROWS, _MOST_CELLS // width))


def _series_array(series: "pd.Series[Any]") -> arrow.Array:
    if "interval" in repr(series.dtype):  # As `pandas.cut` makes.
        series = series.map(str, na_action="ignore")
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Objects of mixed types.
        array = pa.array(series.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def typed_source(name: str, schema: Any, parts: Iterable[Any]) -> Source:
    """From Arrow's schema and record batches."""

    def parse(part: Any, first: int, wanted: ReadRequest) -> Batch:
        return Batch({at: _plain(part[at]) for at in wanted.columns}, first + np.arange(len(part)), typed=part)

    def chunks(wanted: ReadRequest) -> Iterator[Callable[[], Batch]]:
        first = 1
        for part in parts:
            yield partial(parse, part, first, wanted)
            first += len(part)

    kinds = [(field.name, field.type) for field in schema]
    fields = [_field(column, kind) for column, kind in kinds]
    if ordered := [at for at, (_, kind) in enumerate(kinds) if pa.types.is_dictionary(kind) and kind.ordered]:
        parts = iter(parts)
        first = list(islice(parts, 1))
        parts = chain(first, parts)
        for at in ordered if first else ():
            order = arrow.as_text(_plain(first[0][at].dictionary)).to_pylist()
            fields[at] = replace(fields[at], values=tuple(order), is_ordered=True)
    label_types = {at: label_type(kind) for at, (_, kind) in enumerate(kinds)}
    return Source(name, fields, chunks, is_text=False, label_types=label_types, arrow_schema=schema)


def label_type(kind: Any) -> str:
    """One of `LABEL_TYPES`."""
    stored = kind.value_type if pa.types.is_dictionary(kind) else kind
    checks = {"bool": pa.types.is_boolean, "int": pa.types.is_integer, "float": pa.types.is_floating}
    return next((name for name, check in checks.items() if check(stored)), "text")


def _field(name: str, kind: Any) -> Field:
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Field(name, "date")
    return Field(name, "category" if pa.types.is_dictionary(kind) else None)


def _plain(array: arrow.Array) -> arrow.Array:
    """Numbers stay numbers, and a duration is one of seconds; everything else becomes text."""
    if pa.types.is_dictionary(array.type):
        return _plain(array.dictionary).take(array.indices)
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return array
    if pa.types.is_duration(array.type):
        seconds = arrow.floats(array.cast(pa.int64())) / _PER_SECOND[array.type.unit]
        return arrow.with_nulls(seconds)
    if pa.types.is_decimal(array.type) and array.type.scale > 0:  # By way of its text, which rounds it rightly.
        return arrow.as_text(array).cast(pa.float64())
    if pa.types.is_boolean(array.type):
        return arrow.texts(["False", "True"]).take(array.cast(pa.int8()))
    try:
        return arrow.as_text(array)
    except pa.ArrowException:
        return arrow.texts([None if value is None else str(value) for value in array.to_pylist()])
