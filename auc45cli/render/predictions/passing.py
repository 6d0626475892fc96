"""What the input's cells are, for a format that has types: gaps, numbers, or text that stays as it was typed."""

from contextlib import suppress
from dataclasses import dataclass

import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.cells.numbers import NO_UNIT, NumberReader
from auc45cli.data.cells.spelling import MISSING, MISSING_NUMBER
from auc45cli.data.kinds.number import Number
from auc45cli.model.predicting import BatchPredictor

_PLAIN = r"^-?(0|[1-9]\d{0,14})(MARK\d+)?([eE][-+]?\d{1,2})?$"  # As JSON spells a number, and as a float holds it.
TRUTH = r"^(?i:true|false)$"


@dataclass(frozen=True)
class Passing:
    """One column of text on its way from the input to the output."""

    predictor: BatchPredictor
    values: tuple[str, ...]  # The categories that the file or the model knows.
    is_text: bool  # Whether the file or the model says so, whatever its cells look like.
    missing_markers: list[str]
    reader: NumberReader | None  # If the model knows it as bare numbers, however they are spelt.

    @staticmethod
    def all_of(predictor: BatchPredictor) -> list["Passing"]:
        schema, found = predictor.model.schema, []
        trained = {column.name: column for column in (*schema.columns, schema.target)}
        for field in predictor.source.fields:
            known = trained.get(field.name)
            values = field.values or (known.values if known else ())
            usual = MISSING_NUMBER if field.kind == "numeric" or isinstance(known, Number) else MISSING
            spellings = () if field.arff_type == "string" else (*usual, *predictor.encoder.spelling.na)
            gaps = [gap for gap in spellings if gap not in values]
            is_typed_label = known is schema.target and schema.label_type != "text" and not field.values
            is_text = field.kind == "string" or (bool(values) and not is_typed_label)
            is_bare = isinstance(known, Number) and known.unit == NO_UNIT and not is_text
            found.append(Passing(predictor, values, is_text, gaps, NumberReader(NO_UNIT, ()) if is_bare else None))
        return found

    def texts(self, cells: arrow.Array) -> arrow.Array:
        """With null for a gap. Spaces round a field of delimited text are no part of it."""
        trimmed = pc.utf8_trim_whitespace(cells)
        kept = trimmed if self.predictor.source.separator else cells
        return pc.if_else(pc.is_in(trimmed, arrow.texts(self.missing_markers)), arrow.text(None), kept)

    def numbers(self, texts: arrow.Array) -> arrow.Array:
        """Each as JSON spells a number, or null if it is none."""
        mark = self.predictor.encoder.decimal if self.predictor.source.is_text else None
        trimmed = pc.utf8_trim_whitespace(texts)
        is_plain = pc.match_substring_regex(trimmed, _PLAIN.replace("MARK", "," if mark == "," else r"\."))
        numbers = pc.if_else(is_plain, trimmed, arrow.text(None))
        numbers = pc.replace_substring(numbers, ",", ".") if mark == "," else numbers
        if self.reader is None or numbers.null_count == texts.null_count:
            return numbers
        others = pc.if_else(is_plain, arrow.text(None), texts).dictionary_encode()
        spelt = arrow.texts([self._spelt(text, mark or ".") for text in others.dictionary.to_pylist()])
        return pc.coalesce(numbers, spelt.take(others.indices))

    def _spelt(self, text: str, mark: str) -> str | None:
        with suppress(ValueError):
            if self.reader and (number := self.reader(text, mark)) is not None and abs(number) < 2**53:
                return repr(number).removesuffix(".0")
        return None
