"""`predict`'s output: the input's rows with the added columns, as delimited text or as ARFF."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.cells.spelling import MISSING, MISSING_NUMBER
from auc45cli.model.predicting import Predicted, Predictor
from auc45cli.render.predictions.columns import added_columns

_ARFF_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_PLAIN_NUMBER = r"^-?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
_MOST_DECLARED = 1000  # A column with more distinct texts is written as a string attribute.


def _joined(fields: Sequence[arrow.Array], separator: str) -> arrow.Array:
    return pc.binary_join_element_wise(*fields, arrow.text(separator), null_handling="replace")


def _ended(lines: arrow.Array) -> arrow.Array:
    return _joined([lines, arrow.text("\n")], "")


def _texts(values: Sequence[Any]) -> arrow.Array:
    return arrow.texts([None if value is None else str(value) for value in values])


def _quoted_where(texts: arrow.Array, pattern: str, quote: str, escapes: dict[str, str]) -> arrow.Array:
    needs = pc.match_substring_regex(texts, pattern)
    if not arrow.bools(needs).any():
        return texts
    escaped = texts
    for plain, escape in escapes.items():
        escaped = pc.replace_substring(escaped, plain, escape)
    return pc.if_else(needs, _joined([arrow.text(quote), escaped, arrow.text(quote)], ""), texts)


def write_delimited(predictor: Predictor, stream: IO[bytes], explain: bool, default_separator: str = ",") -> None:
    """Rows of delimited text go out as they were typed."""
    source, model = predictor.source, predictor.model
    separator, quote = source.separator or default_separator, source.quote

    def line(fields: Sequence[arrow.Array]) -> arrow.Array:
        if separator == " ":  # An empty field would vanish among the spaces.
            fields = [one.fill_null(arrow.text("")) for one in fields]
        pattern = rf"[{re.escape(separator)}{quote}\n\r]|^ | $"
        if separator == " ":
            pattern += r"|^$|\t"
        quoted = [
            _quoted_where(one, pattern, quote, {quote: 2 * quote}) if arrow.is_text(one) else arrow.as_text(one)
            for one in fields
        ]
        return _joined(quoted, separator)

    def finish(done: Predicted) -> bytes:
        batch, added = done.batch, added_columns(model, done, explain)
        endings = _ended(line([_texts(column) for column in added.columns.values()]))
        records = batch.records() if batch.records else line([batch.columns[at] for at in range(len(source.fields))])
        return arrow.concatenated_bytes(_joined([records, endings.take(arrow.from_numpy(added.index))], separator))

    def names(some: Sequence[str]) -> str:
        return str(line([arrow.texts([name]) for name in some])[0].as_py())

    header = (
        (source.header_record or names(source.names))
        + separator
        + names(list(model.added_names(source.names, explain=explain).values()))
    )
    parts = predictor.run(finish, everything=source.separator is None)
    first = next(parts, b"")  # If the first batch is bad, nothing is written.
    stream.write(header.encode() + b"\n" + first)
    for part in parts:
        stream.write(part)


@dataclass
class _Attribute:
    """What the rows so far allow a column to be declared as."""

    name: str
    numeric: bool
    gaps: Sequence[str]
    values: dict[str, None] | None = field(default_factory=dict)  # None once there are too many.
    declared: str | None = None  # The type that the input gave it.
    has_points: bool = False

    def cells(self, array: arrow.Array) -> arrow.Array:
        texts = arrow.as_text(array)
        trimmed, declared = pc.utf8_trim_whitespace(texts), arrow.texts(list(self.values or ()))
        if self.declared != "string":
            texts = pc.if_else(pc.is_in(texts, declared), texts, trimmed)
        texts = pc.if_else(pc.is_in(texts, arrow.texts(self.gaps)), arrow.text(None), texts)
        known = texts.drop_null().unique()
        self.numeric = self.numeric and bool(arrow.matches(known, _PLAIN_NUMBER).all())
        self.has_points = self.has_points or b"." in arrow.concatenated_bytes(known)
        if self.values is not None:
            more = dict.fromkeys(known[: _MOST_DECLARED + 1].to_pylist())
            self.values = (
                self.values | more if len(self.values | more) <= max(_MOST_DECLARED, len(self.values)) else None
            )
        return _arff_quoted(texts).fill_null(arrow.text("?"))

    def declaration(self) -> str:
        name, *values = _arff_quoted(arrow.texts([self.name, *(self.values or ())])).to_pylist()
        found = "numeric" if self.numeric else "{" + ",".join(values) + "}" if values else "string"
        return f"@attribute {name} {self.declared or found}\n"


def _arff_quoted(texts: arrow.Array) -> arrow.Array:
    return _quoted_where(texts, r"""[\x00-\x20,{}%'"\\]|^(\?|<null>|)$|^@""", "'", _ARFF_ESCAPES)


def write_arff(predictor: Predictor, stream: IO[bytes], explain: bool) -> None:
    """The header must list every category, so the rows wait in a temporary file until all are known."""
    import tempfile

    source, schema = predictor.source, predictor.model.schema
    trained = {column.name: column for column in (*schema.columns, schema.target)}
    attributes = []
    for one in source.fields:
        known = trained.get(one.name)
        values = one.values or (known.values if known else ())
        is_number = one.kind == "numeric" or (known is not None and known.kind == "numeric")
        gaps = (
            []
            if one.arff_type == "string"
            else [
                gap for gap in (*(MISSING_NUMBER if is_number else MISSING), *schema.spelling.na) if gap not in values
            ]
        )
        attributes.append(_Attribute(one.name, not values, gaps, dict.fromkeys(values), one.arff_type))
    for usual, name in predictor.model.added_names(source.names, explain=explain).items():
        classes = dict.fromkeys(schema.classes if usual == "prediction" else ())
        attributes.append(_Attribute(name, usual not in ("prediction", "reason"), (), classes))

    with tempfile.TemporaryFile() as body:
        for done in predictor.run(lambda done: done, everything=True):
            added, batch = added_columns(predictor.model, done, explain), done.batch
            arrays = [
                *batch.columns.values(),
                *(_texts(column).take(arrow.from_numpy(added.index)) for column in added.columns.values()),
            ]
            fields = [attribute.cells(array) for attribute, array in zip(attributes, arrays, strict=True)]
            if batch.weights is not None:
                fields.append(arrow.texts([f"{{{weight!r}}}" for weight in np.asarray(batch.weights).tolist()]))
            body.write(arrow.concatenated_bytes(_ended(_joined(fields, ","))))
        if predictor.encoder.decimal == "," and source.is_text:  # There 1.200 is no fraction, so it stays text.
            for attribute in attributes[: len(source.fields)]:
                attribute.numeric = attribute.numeric and not attribute.has_points
        stream.write(f"@relation predictions\n\n{''.join(one.declaration() for one in attributes)}\n@data\n".encode())
        body.seek(0)
        shutil.copyfileobj(body, stream)
