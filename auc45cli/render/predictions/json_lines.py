"""`predict`'s rows as JSON Lines."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.data import arrow
from auc45cli.data.source import Batch
from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_json, cells_to_write, joined, quoted_where
from auc45cli.render.predictions.passing import TRUTH, Passing


def write_json_lines(predictor: BatchPredictor, stream: IO[bytes], explain: bool) -> None:
    """Rows of JSON go out as they were typed. Of other text, the first rows show which columns are numbers."""
    source, model = predictor.source, predictor.model
    names, passing = model.added_names(source.names, explain=explain), Passing.all_of(predictor)
    forms: list[str] = []

    def values(batch: Batch) -> Iterator[arrow.Array]:
        if batch.typed is not None:
            return map(_typed_values, batch.typed.columns, cells_to_write(batch))
        return map(_values, passing, batch.columns.values(), forms)

    def finish(done: PredictedBatch) -> bytes:
        if not len(done.batch):
            return b""
        batch, added = done.batch, added_columns(model, done, explain, typed=True)
        answers = zip(*added.columns.values(), strict=True)
        endings = arrow.texts([as_json(dict(zip(names.values(), one, strict=True)))[1:] + "\n" for one in answers])
        if source.is_json and batch.records:
            opened = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(pc.utf8_rtrim_whitespace(batch.records()), 0, -1))
            pieces = [opened, pc.if_else(pc.ends_with(opened, "{"), arrow.text(""), arrow.text(","))]
        else:
            pieces = []
            for at, (name, own) in enumerate(zip(source.names, values(batch), strict=True)):
                pieces += [arrow.text(f"{',' if at else '{'}{as_json(name)}:"), own]
            pieces.append(arrow.text(","))
        return arrow.concatenated_bytes(joined([*pieces, endings.take(arrow.from_numpy(added.index))], ""))

    def settle(first: Batch) -> None:
        if first.typed is None and not source.is_json:
            forms.extend(_form(one, cells) for one, cells in zip(passing, first.columns.values(), strict=True))

    for part in predictor.run(finish, everything=not source.is_json, reserved=set(names.values()), settle=settle):
        stream.write(part)
        stream.flush()


def _form(column: Passing, cells: arrow.Array) -> str:
    texts = column.texts(cells)
    if column.is_text:
        return "text"
    if column.reader or column.numbers(texts).null_count == texts.null_count:
        return "number"
    return "truth" if arrow.matches(texts.drop_null(), TRUTH).all() else "text"


def _values(column: Passing, cells: arrow.Array, form: str) -> arrow.Array:
    """A cell that does not fit its column's form is a string, so that nothing is lost."""
    texts = column.texts(cells)
    if form == "text":
        return _strings(texts)
    if form == "number":
        fitting = column.numbers(texts)
    else:
        fitting = pc.if_else(pc.match_substring_regex(texts, TRUTH), pc.utf8_lower(texts), arrow.text(None))
    return pc.coalesce(fitting, arrow.text("null") if fitting.null_count == texts.null_count else _strings(texts))


def _typed_values(typed: arrow.Array, cells: arrow.Array) -> arrow.Array:
    if pa.types.is_nested(typed.type) or pa.types.is_decimal(typed.type):  # These are spelt as JSON already.
        return cells.fill_null(arrow.text("null"))
    if pa.types.is_boolean(typed.type):
        return arrow.as_text(typed).fill_null(arrow.text("null"))
    if arrow.is_text(cells):
        return _strings(cells)
    texts = pc.if_else(pc.is_nan(cells), arrow.text(None), arrow.as_text(cells))
    return quoted_where(texts, "inf", '"', {}).fill_null(arrow.text("null"))  # JSON has no infinity.


def _strings(texts: arrow.Array) -> arrow.Array:
    if arrow.matches(texts, r"[\x00-\x1f]").any():
        return arrow.texts(list(map(as_json, texts.to_pylist())))
    return quoted_where(texts, "^", '"', {"\\": "\\\\", '"': '\\"'}).fill_null(arrow.text("null"))
