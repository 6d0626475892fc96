"""This module writes the rows of `predict` as JSON Lines."""

from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Literal, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.source import Batch
from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_json, cells_to_write, join_fields, quote_matching
from auc45cli.render.predictions.passthrough import (
    BOOLEAN_PATTERN,
    NUMBER_TYPES,
    PassthroughColumn,
    passthrough_columns,
)

_JsonType: TypeAlias = Literal["number", "boolean", "string"]


def write_json_lines(predictor: BatchPredictor, stream: IO[bytes], explain: bool) -> None:
    """Write the input rows with their predictions.

    Rows of JSON are copied verbatim. For other text, the first batch decides each column's type, so that rows can
    be written as they arrive.
    """
    model = predictor.model
    source = predictor.source
    added_names = list(model.added_names(source.names, explain=explain).values())
    inputs = passthrough_columns(predictor)
    json_types: list[_JsonType] = []

    def choose_types(first_batch: Batch) -> None:
        if first_batch.arrow_batch is None and not source.is_json:
            json_types.extend(map(_json_type, inputs, first_batch.columns.values()))

    def input_values(batch: Batch) -> Iterator[arrow.Array]:
        if batch.arrow_batch is not None:
            return map(_format_typed_column, batch.arrow_batch.columns, cells_to_write(batch))
        return map(_format_text_column, inputs, batch.columns.values(), json_types)

    def format_rows(predicted: PredictedBatch) -> bytes:
        batch = predicted.batch
        if not len(batch):
            return b""
        added = added_columns(model, predicted, explain, typed=True)
        # Each ending is a JSON object without its opening brace. Rows with the same prediction share one.
        endings = []
        for values in zip(*added.columns.values(), strict=True):
            endings.append(as_json(dict(zip(added_names, values, strict=True)))[1:] + "\n")
        if source.is_json and batch.raw_rows:
            pieces = _reopen_objects(batch.raw_rows())
        else:
            pieces = _open_objects(source.names, input_values(batch))
        pieces.append(arrow.texts(endings).take(arrow.from_numpy(added.index)))
        return arrow.concatenated_bytes(join_fields(pieces, ""))

    for rows in predictor.run(
        format_rows, read_all_columns=not source.is_json, output_names=set(added_names), on_first_batch=choose_types
    ):
        stream.write(rows)
        stream.flush()


def _reopen_objects(records: arrow.Array) -> list[arrow.Array]:
    """Return the pieces of some JSON objects without their closing braces, ready for another key."""
    without_brace = pc.utf8_slice_codeunits(pc.utf8_rtrim_whitespace(records), 0, -1)
    opened = pc.utf8_rtrim_whitespace(without_brace)
    is_empty = pc.ends_with(opened, "{")
    return [opened, pc.if_else(is_empty, arrow.text(""), arrow.text(","))]


def _open_objects(names: Sequence[str], columns: Iterable[arrow.Array]) -> list[arrow.Array]:
    """Return the pieces of new JSON objects with these keys and values, ready for another key."""
    pieces: list[arrow.Array] = []
    for name, values in zip(names, columns, strict=True):
        punctuation = "," if pieces else "{"
        pieces += [arrow.text(f"{punctuation}{as_json(name)}:"), values]
    return [*pieces, arrow.text(",")]


def _json_type(column: PassthroughColumn, cells: arrow.Array) -> _JsonType:
    """Return the JSON type for a text column, given its first batch."""
    # Each JSON value has its own type, so a word among the model's numbers need not turn them all into strings.
    if column.is_model_number:
        return "number"
    arrow_type = column.infer_type(column.texts(cells))
    if arrow_type in (*NUMBER_TYPES, pa.null()):
        return "number"
    return "boolean" if arrow_type == pa.bool_() else "string"


def _format_text_column(column: PassthroughColumn, cells: arrow.Array, json_type: _JsonType) -> arrow.Array:
    """Return a text column as JSON values. A cell that does not fit the type is a string, so that nothing is lost."""
    texts = column.texts(cells)
    if json_type == "string":
        return _format_strings(texts)
    if json_type == "number":
        values = column.numbers(texts)
    else:
        is_boolean = pc.match_substring_regex(texts, BOOLEAN_PATTERN)
        values = pc.if_else(is_boolean, pc.utf8_lower(texts), arrow.text(None))
    all_fit = values.null_count == texts.null_count
    return pc.coalesce(values, arrow.text("null") if all_fit else _format_strings(texts))


def _format_typed_column(typed: arrow.Array, cells: arrow.Array) -> arrow.Array:
    """Return a typed table's column as JSON values. `cells` is the same column from `cells_to_write`."""
    null = arrow.text("null")
    if pa.types.is_nested(typed.type) or pa.types.is_decimal(typed.type):  # These cells are already JSON.
        return cells.fill_null(null)
    if pa.types.is_boolean(typed.type):
        return arrow.as_text(typed).fill_null(null)
    if arrow.is_text(cells):
        return _format_strings(cells)
    # JSON has neither NaN nor infinity, so the first becomes null and the second a string.
    texts = pc.if_else(pc.is_nan(cells), arrow.text(None), arrow.as_text(cells))
    return quote_matching(texts, "inf", '"', {}).fill_null(null)


def _format_strings(texts: arrow.Array) -> arrow.Array:
    """Return texts as JSON strings. Only a column with control characters needs Python's slower encoder."""
    if arrow.matches(texts, r"[\x00-\x1f]").any():
        return arrow.texts(list(map(as_json, texts.to_pylist())))
    return quote_matching(texts, "^", '"', {"\\": "\\\\", '"': '\\"'}).fill_null(arrow.text("null"))
