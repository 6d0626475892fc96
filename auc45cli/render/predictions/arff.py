"""`predict`'s rows as ARFF."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import IO

import numpy as np
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.model.predicting import BatchPredictor
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_texts, cells_to_write, ended, joined, quoted_where
from auc45cli.render.predictions.passing import Passing

_ARFF_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_PLAIN_NUMBER = r"^-?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
_MOST_DECLARED = 1000  # A column with more distinct texts is written as a string attribute.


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
    return quoted_where(texts, r"""[\x00-\x20,{}%'"\\]|^(\?|<null>|)$|^@""", "'", _ARFF_ESCAPES)


def write_arff(predictor: BatchPredictor, stream: IO[bytes], explain: bool) -> None:
    """The header must list every category, so the rows wait in a temporary file until all are known."""
    source, schema = predictor.source, predictor.model.schema
    attributes = [
        _Attribute(own.name, not one.values, one.missing_markers, dict.fromkeys(one.values), own.arff_type)
        for own, one in zip(source.fields, Passing.all_of(predictor), strict=True)
    ]
    for usual, name in predictor.model.added_names(source.names, explain=explain).items():
        classes = dict.fromkeys(schema.classes if usual == "prediction" else ())
        attributes.append(_Attribute(name, usual not in ("prediction", "reason"), (), classes))

    with tempfile.TemporaryFile() as body:
        for done in predictor.run(lambda done: done, everything=True):
            added, batch = added_columns(predictor.model, done, explain), done.batch
            arrays = [
                *cells_to_write(batch),
                *(as_texts(column).take(arrow.from_numpy(added.index)) for column in added.columns.values()),
            ]
            fields = [attribute.cells(array) for attribute, array in zip(attributes, arrays, strict=True)]
            if batch.weights is not None:
                fields.append(arrow.texts([f"{{{weight!r}}}" for weight in np.asarray(batch.weights).tolist()]))
            body.write(arrow.concatenated_bytes(ended(joined(fields, ","))))
        if predictor.encoder.decimal == "," and source.is_text:  # There 1.200 is no fraction, so it stays text.
            for attribute in attributes[: len(source.fields)]:
                attribute.numeric = attribute.numeric and not attribute.has_points
        stream.write(f"@relation predictions\n\n{''.join(one.declaration() for one in attributes)}\n@data\n".encode())
        body.seek(0)
        shutil.copyfileobj(body, stream)
