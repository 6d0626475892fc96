"""Tables whose cells already have types: Parquet files and DataFrames."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from auc45cli.data import arrow
from auc45cli.data.source import Batch, Field, Source, Wanted
from auc45cli.errors import DataError
from auc45cli.limits import CELL_LIMIT, has_too_many_cells

if TYPE_CHECKING:
    import pandas as pd

_BATCH_CELLS = 2**20
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def open_parquet(name: str, stream: IO[bytes]) -> Source:
    from pyarrow import parquet

    def unreadable(error: Exception) -> DataError:
        return DataError(f"{name} is not a Parquet file that can be read: {error}")

    try:
        file = parquet.ParquetFile(stream)
    except (pa.ArrowException, OSError) as error:
        raise unreadable(error) from None

    if has_too_many_cells(cells := file.metadata.num_rows * file.metadata.num_columns, stream.seek(0, os.SEEK_END)):
        raise DataError(f"{name} expands to {cells:,} cells; {CELL_LIMIT}.")

    def parts() -> Iterator[Sequence[arrow.Array]]:
        try:
            for part in file.iter_batches(_BATCH_CELLS // max(len(file.schema_arrow), 1) + 1, use_threads=False):
                yield part.columns
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from None

    return _typed_source(name, [(field.name, field.type) for field in file.schema_arrow], parts())


@contextmanager
def open_frame(frame: "pd.DataFrame") -> Iterator[Source]:
    columns = [_series_array(frame.iloc[:, at]) for at in range(frame.shape[1])]
    kinds = [(str(name).strip(), column.type) for name, column in zip(frame.columns, columns, strict=True)]
    yield _typed_source("the DataFrame", kinds, [columns] if columns else [])


def _series_array(series: "pd.Series[Any]") -> arrow.Array:
    if "interval" in repr(series.dtype):  # As `pandas.cut` makes.
        series = series.map(str, na_action="ignore")
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Objects of mixed types.
        array = pa.array(series.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _typed_source(name: str, kinds: list[tuple[str, Any]], parts: Iterable[Sequence[arrow.Array]]) -> Source:
    def parse(part: Sequence[arrow.Array], first: int, wanted: Wanted) -> Batch:
        return Batch({at: _plain(part[at]) for at in wanted.columns}, first + np.arange(len(part[0])))

    def chunks(wanted: Wanted) -> Iterator[Callable[[], Batch]]:
        first = 1
        for part in parts:
            yield partial(parse, part, first, wanted)
            first += len(part[0])

    fields = [_field(column, kind) for column, kind in kinds]
    if ordered := [at for at, (_, kind) in enumerate(kinds) if pa.types.is_dictionary(kind) and kind.ordered]:
        parts = iter(parts)
        first = list(islice(parts, 1))
        parts = chain(first, parts)
        for at in ordered if first else ():
            order = arrow.as_text(_plain(first[0][at].dictionary)).to_pylist()
            fields[at] = replace(fields[at], values=tuple(order), is_ordered=True)
    stored = [getattr(kind, "value_type", kind) for _, kind in kinds]
    checks = {"bool": pa.types.is_boolean, "int": pa.types.is_integer, "float": pa.types.is_floating}
    label_types = {at: label for at, kind in enumerate(stored) for label, check in checks.items() if check(kind)}
    return Source(name, fields, chunks, is_text=False, label_types=label_types)


def _field(name: str, kind: Any) -> Field:
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return Field(name, "date")
    return Field(name, "category" if pa.types.is_dictionary(kind) else None)


def _plain(array: arrow.Array) -> arrow.Array:
    """Numbers stay numbers, and a duration is one of seconds; everything else becomes text."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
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
