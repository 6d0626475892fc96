"""This module writes the rows of `predict` as Parquet."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO

import pyarrow as pa
from pyarrow import parquet

from auc45cli.data import arrow
from auc45cli.data.streams.compression import NonClosingStream
from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_text_array
from auc45cli.render.predictions.passthrough import (
    NUMBER_TYPES,
    ArrowType,
    common_type,
    passthrough_columns,
    spool_batches,
)
from auc45cli.threads import parallel_map

# Batches are gathered into row groups of at least this many cells, because small groups compress badly.
_MIN_ROW_GROUP_CELLS = 2**20
_LABEL_TYPES = {"text": pa.string(), "bool": pa.bool_(), "int": pa.int64(), "float": pa.float64()}


def write_parquet(predictor: BatchPredictor, stream: IO[bytes], explain: bool) -> None:
    """Write the input rows with their predictions.

    The columns of a typed table keep their types. A text column takes the narrowest type that fits all its cells.
    """
    model = predictor.model
    source = predictor.source
    added_names = model.added_names(source.names, explain=explain)
    # The scores are floats. The rule's id, and any column that the model's form adds, hold whole numbers.
    added_types = {key: pa.float64() if key.startswith("score") else pa.int64() for key in added_names}
    added_types["prediction"] = _LABEL_TYPES[model.schema.class_type]
    if explain:
        added_types["reason"] = pa.string()

    def added_arrays(predicted: PredictedBatch) -> list[arrow.Array]:
        """Convert the added columns' distinct values, and then repeat them for the rows that have each.

        The values go through text, because building an Arrow array from Python objects would import pandas.
        """
        added = added_columns(model, predicted, explain)
        row_index = arrow.from_numpy(added.index)
        return [as_text_array(values).cast(added_types[key]).take(row_index) for key, values in added.columns.items()]

    names = [*source.names, *added_names.values()]
    if source.arrow_schema is None:
        _write_with_inferred_types(predictor, stream, names, list(added_types.values()), added_arrays)
    else:
        batches = predictor.run(lambda predicted: [*predicted.batch.arrow_batch.columns, *added_arrays(predicted)])
        _write_batches(stream, names, [*source.arrow_schema.types, *added_types.values()], batches)


def _write_with_inferred_types(
    predictor: BatchPredictor,
    stream: IO[bytes],
    names: list[str],
    added_types: list[ArrowType],
    added_arrays: Callable[[PredictedBatch], list[arrow.Array]],
) -> None:
    """Write input that has no types. The rows wait in a temporary file until every cell has been seen."""
    inputs = passthrough_columns(predictor)
    input_types = [pa.null()] * len(inputs)

    def prepare(predicted: PredictedBatch) -> tuple[list[arrow.Array], list[ArrowType]]:
        """Return a batch's output columns with the inputs still as text, and the type that fits each input."""
        cells = predicted.batch.columns.values()
        texts = [column.texts(array) for column, array in zip(inputs, cells, strict=True)]
        types = [column.infer_type(array) for column, array in zip(inputs, texts, strict=True)]
        return [*texts, *added_arrays(predicted)], types

    def observe_batches() -> Iterator[list[arrow.Array]]:
        for arrays, batch_types in predictor.run(prepare, read_all_columns=True):
            input_types[:] = map(common_type, input_types, batch_types)
            yield arrays

    def cast_inputs(arrays: list[arrow.Array]) -> list[arrow.Array]:
        cast = []
        for column, texts, arrow_type in zip(inputs, arrays, input_types, strict=False):
            castable = column.numbers(texts) if arrow_type in NUMBER_TYPES else texts
            cast.append(castable.cast(arrow_type))
        return [*cast, *arrays[len(inputs) :]]

    with spool_batches(observe_batches(), [pa.string()] * len(inputs) + added_types) as batches:
        # A column with no values at all is written as strings.
        input_types[:] = [pa.string() if arrow_type == pa.null() else arrow_type for arrow_type in input_types]
        _write_batches(stream, names, input_types + added_types, parallel_map(cast_inputs, batches, predictor.jobs))


def _write_batches(
    stream: IO[bytes], names: list[str], types: list[ArrowType], batches: Iterable[list[arrow.Array]]
) -> None:
    schema = pa.schema(zip(names, types, strict=True))
    # Floats seldom repeat, so dictionary encoding would only waste time on them.
    dictionary_columns = [field.name for field in schema if not pa.types.is_floating(field.type)]
    file = pa.PythonFile(NonClosingStream(stream), "w")
    with parquet.ParquetWriter(file, schema, use_dictionary=dictionary_columns) as writer:
        row_group = []
        for arrays in batches:
            row_group.append(pa.RecordBatch.from_arrays(arrays, schema=schema))
            if sum(map(len, row_group)) * len(schema) >= _MIN_ROW_GROUP_CELLS:
                writer.write_table(pa.Table.from_batches(row_group))
                row_group = []
        if row_group:
            writer.write_table(pa.Table.from_batches(row_group))
