"""This module writes the rows of `predict` as ARFF."""

from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.source import Batch
from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_text_array, cells_to_write, join_fields, quote_matching
from auc45cli.render.predictions.passthrough import (
    NUMBER_TYPES,
    PassthroughColumn,
    common_type,
    passthrough_columns,
    spool_batches,
)
from auc45cli.threads import parallel_map

_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# A text needs quotes if it holds ARFF's punctuation, or if it would be taken for a missing value or a keyword.
_NEEDS_QUOTES = r"""[\x00-\x20,{}%'"\\]|^(\?|<null>|)$|^@"""
_MAX_NOMINAL_VALUES = 1000  # A column with more distinct texts than this is declared as a string attribute.


class _Attribute:
    """An _Attribute declares and formats one output column. This base class suits the columns that we add."""

    def __init__(self, name: str, categories: Sequence[str] = (), *, is_numeric: bool = False) -> None:
        self.name = name
        self.is_numeric = is_numeric
        # These are the values to declare, in order of appearance. They become None when there are too many.
        self.categories: dict[str, None] | None = dict.fromkeys(categories)

    def observe(self, distinct_texts: arrow.Array) -> None:
        """Update the declaration with the distinct texts of one batch."""
        if self.categories is not None:
            merged = self.categories | dict.fromkeys(distinct_texts[: _MAX_NOMINAL_VALUES + 1].to_pylist())
            # The categories that the file or the model already knew are declared however many they are.
            max_values = max(_MAX_NOMINAL_VALUES, len(self.categories))
            self.categories = merged if len(merged) <= max_values else None

    def arff_type(self) -> str:
        """Return the type for the header, once every batch has been observed."""
        if self.is_numeric:
            return "numeric"
        if not self.categories:
            return "string"
        return "{" + ",".join(_quote(arrow.texts(list(self.categories))).to_pylist()) + "}"

    def format(self, texts: arrow.Array) -> arrow.Array:
        """Return a batch's texts as ARFF fields, with null for a missing value."""
        return texts if self.is_numeric else _quote(texts)


class _InputAttribute(_Attribute):
    """An _InputAttribute is a column that is copied from the input."""

    def __init__(self, name: str, column: PassthroughColumn, declared_type: str | None) -> None:
        # A column with known categories is nominal even if they are numbers, since Weka needs that of a class.
        super().__init__(name, column.categories, is_numeric=not (column.categories or column.is_text or declared_type))
        self.column = column
        self.declared_type = declared_type  # The type that an ARFF input gave the column, which is kept.
        self.inferred_type = pa.null()

    def clean(self, cells: arrow.Array) -> arrow.Array:
        """Return the cells as texts, with null for a missing value.

        Outer spaces are dropped, unless the cell is in a string attribute or is exactly a known category.
        """
        texts = arrow.as_text(cells)
        if self.declared_type != "string":
            is_category = pc.is_in(texts, arrow.texts(self.column.categories))
            texts = pc.if_else(is_category, texts, pc.utf8_trim_whitespace(texts))
        return pc.if_else(pc.is_in(texts, arrow.texts(self.column.missing_markers)), arrow.text(None), texts)

    def observe(self, distinct_texts: arrow.Array) -> None:
        super().observe(distinct_texts)
        if self.is_numeric:
            self.inferred_type = common_type(self.inferred_type, self.column.infer_type(distinct_texts))
            self.is_numeric = self.inferred_type in (*NUMBER_TYPES, pa.null())

    def arff_type(self) -> str:
        return self.declared_type or super().arff_type()

    def format(self, texts: arrow.Array) -> arrow.Array:
        return self.column.numbers(texts) if self.is_numeric else _quote(texts)


def write_arff(predictor: BatchPredictor, stream: IO[bytes], explain: bool) -> None:
    """Write the input rows with their predictions.

    The header must give every type and category, so the rows wait in a temporary file until all have been seen.
    """
    model = predictor.model
    source = predictor.source
    inputs = [
        _InputAttribute(field.name, column, field.arff_type)
        for field, column in zip(source.fields, passthrough_columns(predictor), strict=True)
    ]
    attributes: list[_Attribute] = [*inputs]
    for key, name in model.added_names(source.names, explain=explain).items():
        classes = model.schema.classes if key == "prediction" else ()
        attributes.append(_Attribute(name, classes, is_numeric=key not in ("prediction", "reason")))

    def prepare(predicted: PredictedBatch) -> tuple[list[arrow.Array], list[arrow.Array]]:
        """Return a batch's columns of text followed by its line endings, and each column's distinct texts."""
        batch = predicted.batch
        added = added_columns(model, predicted, explain)
        row_index = arrow.from_numpy(added.index)
        columns = [attribute.clean(cells) for attribute, cells in zip(inputs, cells_to_write(batch), strict=True)]
        columns += [as_text_array(values).take(row_index) for values in added.columns.values()]
        return [*columns, _line_endings(batch)], [texts.drop_null().unique() for texts in columns]

    def observe_batches() -> Iterator[list[arrow.Array]]:
        for columns, distinct in predictor.run(prepare, read_all_columns=True):
            for attribute, distinct_texts in zip(attributes, distinct, strict=True):
                attribute.observe(distinct_texts)
            yield columns

    def format_rows(columns: list[arrow.Array]) -> bytes:
        *texts, endings = columns
        fields = [
            attribute.format(column).fill_null(arrow.text("?"))
            for attribute, column in zip(attributes, texts, strict=True)
        ]
        return arrow.concatenated_bytes(join_fields([join_fields(fields, ","), endings], ""))

    with spool_batches(observe_batches(), [pa.string()] * (len(attributes) + 1)) as batches:
        stream.write(_header(attributes).encode())
        for rows in parallel_map(format_rows, batches, predictor.jobs):
            stream.write(rows)


def _header(attributes: Sequence[_Attribute]) -> str:
    names = _quote(arrow.texts([attribute.name for attribute in attributes])).to_pylist()
    lines = [f"@attribute {name} {attribute.arff_type()}\n" for name, attribute in zip(names, attributes, strict=True)]
    return f"@relation predictions\n\n{''.join(lines)}\n@data\n"


def _line_endings(batch: Batch) -> arrow.Array:
    """Return what follows each row's last field: its weight, if the batch has weights, and a line break."""
    if batch.weights is None:
        return pa.repeat(arrow.text("\n"), len(batch))
    return arrow.texts([f",{{{weight!r}}}\n" for weight in batch.weights.tolist()])


def _quote(texts: arrow.Array) -> arrow.Array:
    return quote_matching(texts, _NEEDS_QUOTES, "'", _ESCAPES)
