"""Tables whose cells already have types: spreadsheets, Parquet files and DataFrames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from auc45cli.data import arrow
from auc45cli.data.formats.dense import columns_of
from auc45cli.data.formats.layout import SAMPLE_ROWS, filled_width, find_layout, is_filler
from auc45cli.data.kinds.numbers import shown_mark
from auc45cli.data.kinds.spelling import fold
from auc45cli.data.source import Batch, Expected, Field, Source, Wanted
from auc45cli.errors import DataError, quoted, suggestion
from auc45cli.options import Options, as_texts

if TYPE_CHECKING:
    import pandas as pd

_BATCH_CELLS = 2**20


def open_sheet(name: str, stream: IO[bytes], reading: Options, expected: Expected) -> Source:
    """One sheet of a workbook: the one asked for, or else the largest of those that hold the expected names."""
    import python_calamine as calamine

    wanted = as_texts(reading.get("sheet"))
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        if wanted and wanted[0] not in book.sheet_names:
            raise DataError(f"{name} has no sheet {quoted(wanted[0])}. {suggestion(wanted[0], book.sheet_names)}")
        titles = wanted or book.sheet_names
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        known = set(map(fold, expected.names))

        def promise(title: str) -> tuple[int, int]:
            top = sheets[title].to_python(nrows=20) if sheets[title].height else []
            return len(known.intersection(fold(str(cell)) for row in top for cell in row)), sheets[title].height

        title = max(titles, key=promise)
        start = sheets[title].start
        cells = sheets[title].to_python() if start else []
    except calamine.CalamineError as error:
        raise DataError(f"{name} is not a spreadsheet that can be read: {error}") from None

    # Some numbers may be stored as text. Spell the real ones with the same decimal mark.
    typed = [cell for row in cells[:SAMPLE_ROWS] for cell in row if isinstance(cell, str)]
    decimal = reading.get("decimal") or shown_mark(typed) or "."
    numbered = enumerate(([_cell_text(cell, decimal) for cell in row] for row in cells), start[0] + 1 if start else 1)
    rows = [(number, row) for number, row in numbered if filled_width(row)]
    if not rows:
        raise DataError(f"{name} is empty.")
    layout = find_layout([row for _, row in rows[:SAMPLE_ROWS]], name, reading.get("header"), expected)
    header = rows[layout.top][1] if layout.has_header else []
    body = [(number, row) for number, row in rows[layout.first_data :] if not is_filler(row, header, False)]
    for number, row in body:
        if filled_width(row) > len(layout.fields):
            raise DataError(f"{name}, row {number}: a cell lies outside the table's {len(layout.fields)} columns.")

    def parse(wanted: Wanted) -> Batch:
        return Batch(columns_of([row for _, row in body], wanted), np.array([number for number, _ in body], np.intp))

    notes = [f"sheet {quoted(title)}", *layout.notes()] if len(book.sheet_names) > 1 else layout.notes()
    return Source(
        name, layout.fields, lambda wanted: iter([partial(parse, wanted)]), layout.has_names, layout.has_header,
        decimal=decimal, unit="row", notes=notes,
    )  # fmt: skip


def _cell_text(cell: object, decimal: str) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return repr(cell).removesuffix(".0").replace(".", decimal) if isinstance(cell, float) else str(cell)


def open_parquet(name: str, stream: IO[bytes]) -> Source:
    from pyarrow import parquet

    def unreadable(error: Exception) -> DataError:
        return DataError(f"{name} is not a Parquet file that can be read: {error}")

    try:
        file = parquet.ParquetFile(stream)
    except (pa.ArrowException, OSError) as error:
        raise unreadable(error) from None

    def parts() -> Iterator[Sequence[arrow.Array]]:
        try:
            for part in file.iter_batches(_BATCH_CELLS // max(len(file.schema_arrow), 1) + 1, use_threads=False):
                yield part.columns
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from None

    return _typed_source(name, [(field.name, field.type) for field in file.schema_arrow], parts())


def open_frame(frame: "pd.DataFrame") -> Source:
    columns = [_series_array(frame.iloc[:, at]) for at in range(frame.shape[1])]
    kinds = [(str(name).strip(), column.type) for name, column in zip(frame.columns, columns, strict=True)]
    return _typed_source("the DataFrame", kinds, [columns] if columns else [])


def _series_array(series: "pd.Series[Any]") -> arrow.Array:
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    elif "interval" in repr(series.dtype):  # As `pandas.cut` makes.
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

    fields = [Field(column, "category" if pa.types.is_dictionary(kind) else None) for column, kind in kinds]
    stored = [getattr(kind, "value_type", kind) for _, kind in kinds]
    checks = {"bool": pa.types.is_boolean, "int": pa.types.is_integer, "float": pa.types.is_floating}
    label_types = {at: label for at, kind in enumerate(stored) for label, check in checks.items() if check(kind)}
    return Source(name, fields, chunks, unit="row", label_types=label_types)


def _plain(array: arrow.Array) -> arrow.Array:
    """Numbers stay numbers; everything else becomes text."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return array
    if pa.types.is_boolean(array.type):
        return arrow.texts(["False", "True"]).take(array.cast(pa.int8()))
    try:
        return arrow.as_text(array)
    except pa.ArrowException:
        return arrow.texts([None if value is None else str(value) for value in array.to_pylist()])
