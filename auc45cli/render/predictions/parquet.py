"""`predict`'s rows as Parquet."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import pyarrow as pa
from pyarrow import parquet

from auc45cli.data import arrow
from auc45cli.data.streams.compression import Borrowed
from auc45cli.model.predicting import Predicted, Predictor
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_texts
from auc45cli.render.predictions.passing import TRUTH, Passing

_GROUP_CELLS = 2**21
_LABELS = {"text": pa.string(), "bool": pa.bool_(), "int": pa.int64(), "float": pa.float64()}
_ADDED = {"rule": pa.int64(), "points": pa.int64(), "reason": pa.string()}
_NUMBERS = (pa.int64(), pa.float64())
_TYPES = (*_NUMBERS, pa.bool_(), pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))  # That text may have.


def write_parquet(predictor: Predictor, stream: IO[bytes], explain: bool) -> None:
    """Columns keep their types. Text takes the first type that fits all its cells."""
    source, model = predictor.source, predictor.model
    names = model.added_names(source.names, explain=explain)
    types = {usual: _ADDED.get(usual, pa.float64()) for usual in names} | {
        "prediction": _LABELS[model.schema.class_type]
    }

    def added(done: Predicted) -> list[arrow.Array]:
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
    predictor: Predictor,
    stream: IO[bytes],
    titles: list[str],
    added_types: list[Any],
    added: Callable[[Predicted], list[arrow.Array]],
) -> None:
    """The rows wait in a temporary file until every cell has been seen."""
    passing = Passing.all_of(predictor)
    fitting = [[] if one.is_text else list(_TYPES) for one in passing]

    def texts(done: Predicted) -> list[arrow.Array]:
        columns = [one.texts(cells) for one, cells in zip(passing, done.batch.columns.values(), strict=True)]
        return [*columns, *added(done)]

    def typed(batches: Iterable[Any]) -> Iterator[list[arrow.Array]]:
        for batch in batches:
            own = zip(passing, batch.columns, fitting, strict=False)
            columns = [_cast(one, cells, kinds[:1])[0][1] if kinds else cells for one, cells, kinds in own]
            yield [*columns, *batch.columns[len(passing) :]]

    waiting = pa.schema(zip(titles, [*(pa.string() for _ in passing), *added_types], strict=True))
    with tempfile.TemporaryFile() as body:
        with pa.ipc.new_stream(body, waiting) as writer:
            for columns in predictor.run(texts, everything=True):
                writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=waiting))
                for one, cells, kinds in zip(passing, columns, fitting, strict=False):
                    kinds[:] = [kind for kind, _ in _cast(one, cells, kinds)]
        body.seek(0)
        types = [*(kinds[0] if kinds else pa.string() for kinds in fitting), *added_types]
        _write(stream, titles, types, typed(pa.ipc.open_stream(body)))


def _cast(column: Passing, texts: arrow.Array, kinds: list[Any]) -> list[tuple[Any, arrow.Array]]:
    """Each of these types that fits all the texts, and the texts in it."""
    numbers, found = column.numbers(texts) if set(kinds) & set(_NUMBERS) else texts, []
    for kind in kinds:
        if kind in _NUMBERS and numbers.null_count > texts.null_count:
            continue
        if kind == pa.bool_() and not arrow.matches(texts.drop_null(), TRUTH).all():
            continue
        try:
            found.append((kind, (numbers if kind in _NUMBERS else texts).cast(kind)))
        except pa.ArrowInvalid:
            continue
    return found


def _write(stream: IO[bytes], titles: list[str], types: list[Any], rows: Iterable[list[arrow.Array]]) -> None:
    schema, group = pa.schema(zip(titles, types, strict=True)), []
    with parquet.ParquetWriter(pa.PythonFile(Borrowed(stream), "w"), schema) as writer:
        for columns in rows:
            group.append(pa.RecordBatch.from_arrays(columns, schema=schema))
            if sum(map(len, group)) * len(schema) >= _GROUP_CELLS:
                writer.write_table(pa.Table.from_batches(group))
                group = []
        if group:
            writer.write_table(pa.Table.from_batches(group))
