"""`predict`'s rows as Parquet."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet

from auc45cli.data import arrow
from auc45cli.data.streams.compression import Borrowed
from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_texts
from auc45cli.render.predictions.passing import TRUTH, Passing
from auc45cli.threads import parallel_map

_GROUP_CELLS = 2**20
_LABELS = {"text": pa.string(), "bool": pa.bool_(), "int": pa.int64(), "float": pa.float64()}
_ADDED = {"rule": pa.int64(), "points": pa.int64(), "reason": pa.string()}
_NUMBERS = (pa.int64(), pa.float64())
_MOMENTS = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))


def write_parquet(predictor: BatchPredictor, stream: IO[bytes], explain: bool) -> None:
    """Columns keep their types. Text takes the first type that fits all its cells."""
    source, model = predictor.source, predictor.model
    names = model.added_names(source.names, explain=explain)
    types = {usual: _ADDED.get(usual, pa.float64()) for usual in names} | {
        "prediction": _LABELS[model.schema.class_type]
    }

    def added(done: PredictedBatch) -> list[arrow.Array]:
        found = added_columns(model, done, explain)
        index = arrow.from_numpy(found.index)
        return [as_texts(column).cast(types[usual]).take(index) for usual, column in found.columns.items()]

    titles = [*source.names, *names.values()]
    if source.arrow_schema is None:
        _write_with_types(predictor, stream, titles, list(types.values()), added)
    else:
        rows = predictor.run(lambda done: [*done.batch.typed.columns, *added(done)])
        _write(stream, titles, [*source.arrow_schema.types, *types.values()], rows)


def _write_with_types(
    predictor: BatchPredictor,
    stream: IO[bytes],
    titles: list[str],
    added_types: list[Any],
    added: Callable[[PredictedBatch], list[arrow.Array]],
) -> None:
    """The rows wait in a temporary file until every cell has been seen."""
    passing = Passing.all_of(predictor)
    found: list[set[Any]] = [set() for _ in passing]  # The types of each column's batches.

    def look(done: PredictedBatch) -> tuple[list[arrow.Array], list[Any]]:
        columns = [one.texts(cells) for one, cells in zip(passing, done.batch.columns.values(), strict=True)]
        return [*columns, *added(done)], list(map(_narrowest_type, passing, columns))

    def typed(batch: Any) -> list[arrow.Array]:
        own = zip(passing, batch.columns, types, strict=False)
        columns = [(one.numbers(texts) if kind in _NUMBERS else texts).cast(kind) for one, texts, kind in own]
        return [*columns, *batch.columns[len(passing) :]]

    waiting = pa.schema(zip(titles, [*(pa.string() for _ in passing), *added_types], strict=True))
    with tempfile.TemporaryFile() as body:
        with pa.ipc.new_stream(body, waiting) as writer:
            for columns, kinds in predictor.run(look, everything=True):
                writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=waiting))
                for seen, kind in zip(found, kinds, strict=True):
                    seen.add(kind)
        body.seek(0)
        types = [*(_common_type(kinds - {pa.null()}) for kinds in found), *added_types]
        _write(stream, titles, types, parallel_map(typed, pa.ipc.open_stream(body), predictor.jobs))


def _narrowest_type(column: Passing, texts: arrow.Array) -> Any:
    if column.is_text or texts.null_count == len(texts):
        return pa.string() if column.is_text else pa.null()
    if (numbers := column.numbers(texts)).null_count == texts.null_count:
        digits = arrow.concatenated_bytes(numbers)
        return pa.float64() if any(mark in digits for mark in (b".", b"e", b"E")) else pa.int64()
    known = texts.drop_null()
    for kind in _MOMENTS if arrow.matches(known[:1], r"^\d{4}-\d\d-\d\d")[0] else ():
        with suppress(pa.ArrowInvalid):
            return known.cast(kind).type
    return pa.bool_() if arrow.matches(known, TRUTH).all() else pa.string()


def _common_type(kinds: set[Any]) -> Any:
    if len(kinds) == 1:
        return kinds.pop()
    return next((wide for narrow, wide in (_NUMBERS, _MOMENTS[:2]) if kinds == {narrow, wide}), pa.string())


def _write(stream: IO[bytes], titles: list[str], types: list[Any], rows: Iterable[list[arrow.Array]]) -> None:
    schema, group = pa.schema(zip(titles, types, strict=True)), []
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with parquet.ParquetWriter(pa.PythonFile(Borrowed(stream), "w"), schema, use_dictionary=repeating) as writer:
        for columns in rows:
            group.append(pa.RecordBatch.from_arrays(columns, schema=schema))
            if sum(map(len, group)) * len(schema) >= _GROUP_CELLS:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        if group:
            writer.write_table(pa.Table.from_batches(group))
