"""This module decides the type of each input column that `predict` copies to its output.

ARFF, JSON Lines and Parquet all take a text column's type from `PassthroughColumn.infer_type`, and the spelling of
its numbers from `PassthroughColumn.numbers`. The types are expressed as Arrow's.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.cells.numbers import NO_UNIT, NumberReader
from auc45cli.data.cells.spelling import MISSING, MISSING_NUMBER
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.number import Number
from auc45cli.data.schema import Column
from auc45cli.model.predicting import BatchPredictor

ArrowType: TypeAlias = Any  # This stands for pyarrow.DataType, which has no type stubs.

BOOLEAN_PATTERN = r"^(?i:true|false)$"
NUMBER_TYPES = (pa.int64(), pa.float64())
_DATE_TYPES = (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))
# In each pair, the second type can hold every value of the first.
_WIDENINGS = ((pa.int64(), pa.float64()), (pa.date32(), pa.timestamp("us")))

_MAX_INTEGER_DIGITS = 15  # A float holds every integer of this length exactly.
_MAX_SIGNIFICANT_DIGITS = 17  # No float needs more digits than this to be written out.
_MAX_EXACT_INTEGER = 2**53
_NUMBER_READER = NumberReader(NO_UNIT, ())


@dataclass(frozen=True)
class PassthroughColumn:
    """A PassthroughColumn holds what the input file and the model know about one copied column."""

    predictor: BatchPredictor
    categories: tuple[str, ...]  # The categories that the file declares, or else those that the model knows.
    missing_markers: list[str]
    is_text: bool  # This is true if the file or the model says that the column is text, whatever its cells look like.
    is_model_number: bool  # This is true if the model reads the column as numbers with no unit.
    is_typed_number: bool  # This is true if the column comes from a typed table, where it has a numeric type.

    def texts(self, cells: arrow.Array) -> arrow.Array:
        """Return the cells with null for each missing value. In delimited text, outer spaces are dropped."""
        trimmed = pc.utf8_trim_whitespace(cells)
        is_missing = pc.is_in(trimmed, arrow.texts(self.missing_markers))
        return pc.if_else(is_missing, arrow.text(None), trimmed if self.predictor.source.separator else cells)

    def infer_type(self, texts: arrow.Array) -> ArrowType:
        """Return the narrowest type that fits all of some texts, or the null type if they are all missing."""
        if self.is_text:
            return pa.string()
        if texts.null_count == len(texts):
            return pa.null()
        numbers = self.numbers(texts)
        if numbers.null_count == texts.null_count:
            characters = arrow.concatenated_bytes(numbers)
            is_float = any(mark in characters for mark in (b".", b"e", b"E"))
            return pa.float64() if is_float else pa.int64()
        present = texts.drop_null()
        # A failed cast is slow, so the first text must look like a date before any is tried.
        if arrow.matches(present[:1], r"^\d{4}-\d\d-\d\d")[0]:
            for date_type in _DATE_TYPES:
                with suppress(pa.ArrowInvalid):
                    return present.cast(date_type).type
        return pa.bool_() if arrow.matches(present, BOOLEAN_PATTERN).all() else pa.string()

    def numbers(self, texts: arrow.Array) -> arrow.Array:
        """Return each text as JSON spells a number, or null if it is not a number.

        In general a text is a number only if it is already spelt so, apart from a decimal comma. That keeps `007`
        and `.2` as text. In a column that the model reads as numbers, any spelling that the model accepts counts.
        """
        has_decimal_comma = self.predictor.source.is_text and self.predictor.encoder.decimal == ","
        mark = "," if has_decimal_comma else "."
        pattern = _number_pattern(mark, is_known_numeric=self.is_model_number or self.is_typed_number)
        trimmed = pc.utf8_trim_whitespace(texts)
        is_number = pc.match_substring_regex(trimmed, pattern)
        numbers = pc.if_else(is_number, trimmed, arrow.text(None))
        if has_decimal_comma:
            numbers = pc.replace_substring(numbers, ",", ".")
        if not self.is_model_number or numbers.null_count == texts.null_count:
            return numbers
        others = pc.if_else(is_number, arrow.text(None), texts).dictionary_encode()
        respelt = arrow.texts([_respell_number(text, mark) for text in others.dictionary.to_pylist()])
        return pc.coalesce(numbers, respelt.take(others.indices))


def passthrough_columns(predictor: BatchPredictor) -> list[PassthroughColumn]:
    """Return a PassthroughColumn for each column of the predictor's source."""
    schema = predictor.model.schema
    trained = {column.name: column for column in (*schema.columns, schema.target) if not column.is_derived}
    names = predictor.source.names
    return [_describe_column(predictor, position, trained.get(name)) for position, name in enumerate(names)]


def _describe_column(predictor: BatchPredictor, position: int, trained: Column | None) -> PassthroughColumn:
    """Combine what the source declares about a column with its `trained` definition, if the model has one."""
    schema = predictor.model.schema
    source = predictor.source
    field = source.fields[position]
    categories = field.values or (trained.values if trained else ())

    missing_markers = []
    if field.arff_type != "string":
        usual_markers = MISSING_NUMBER if field.kind == "numeric" or isinstance(trained, Number) else MISSING
        markers = (*usual_markers, *predictor.encoder.spelling.missing_in(field.name))
        missing_markers = [marker for marker in markers if marker not in categories]

    # Labels that were numbers or Booleans in training keep that type, so that they compare equal to the predictions.
    is_typed_label = trained is schema.target and schema.label_type != "text" and not field.values
    is_categorical = bool(categories) or isinstance(trained, Category)
    is_text = field.kind == "string" or (is_categorical and not is_typed_label)
    is_typed_number = False
    if source.arrow_schema is not None:
        is_typed_number = _is_numeric_type(source.arrow_schema.field(position).type)
        is_text = is_text or not is_typed_number
    is_model_number = isinstance(trained, Number) and trained.unit == NO_UNIT and not is_text
    return PassthroughColumn(predictor, categories, missing_markers, is_text, is_model_number, is_typed_number)


def _is_numeric_type(arrow_type: ArrowType) -> bool:
    """Return whether a typed table's column is read as numbers. A duration is a number of seconds."""
    if pa.types.is_dictionary(arrow_type):
        arrow_type = arrow_type.value_type
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_duration, pa.types.is_null)
    return any(check(arrow_type) for check in checks)


@cache
def _number_pattern(mark: str, *, is_known_numeric: bool) -> str:
    """Return a regular expression for a number as JSON spells it, but with the given decimal mark.

    A long integer never matches, because it may be a key. Unless the column is known to be numeric, neither does a
    number with more digits than a float holds, or with an exponent that might overflow one.
    """
    if is_known_numeric:
        return rf"^-?(0|[1-9]\d{{0,{_MAX_INTEGER_DIGITS - 1}}})([{mark}]\d+)?([eE][-+]?\d+)?$"
    # There is one alternative for each length of the integer part. Leading and trailing zeros are not significant.
    mantissas = [rf"0([{mark}]0*\d{{1,{_MAX_SIGNIFICANT_DIGITS}}}0*)?"]
    for length in range(1, _MAX_INTEGER_DIGITS + 1):
        mantissas.append(rf"[1-9]\d{{{length - 1}}}([{mark}]\d{{1,{_MAX_SIGNIFICANT_DIGITS - length}}}0*)?")
    return rf"^-?({'|'.join(mantissas)})([eE][-+]?\d{{1,2}})?$"


def _respell_number(text: str, mark: str) -> str | None:
    """Return a text such as `$1,200` as JSON spells it, or None if it is no number or is too large to be exact."""
    try:
        number = _NUMBER_READER(text, mark)
    except ValueError:
        return None
    if number is None or abs(number) >= _MAX_EXACT_INTEGER:
        return None
    return repr(number).removesuffix(".0")


def common_type(first: ArrowType, second: ArrowType) -> ArrowType:
    """Return the narrowest type for a column, given the types of two parts of it."""
    types = {first, second} - {pa.null()}
    if len(types) < 2:
        return types.pop() if types else pa.null()
    for narrow, wide in _WIDENINGS:
        if types == {narrow, wide}:
            return wide
    return pa.string()


@contextmanager
def spool_batches(
    batches: Iterable[list[arrow.Array]], types: Sequence[ArrowType]
) -> Iterator[Iterator[list[arrow.Array]]]:
    """Store all the batches in a temporary file, and then yield an iterator that reads them back.

    A format that declares its types before its rows needs this, because the last cell may change a column's type.
    """
    schema = pa.schema((str(position), arrow_type) for position, arrow_type in enumerate(types))
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for columns in batches:
                writer.write_batch(pa.RecordBatch.from_arrays(columns, schema=schema))
        file.seek(0)
        yield (batch.columns for batch in pa.ipc.open_stream(file))
