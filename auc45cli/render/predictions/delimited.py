"""`predict`'s rows as delimited text."""

import re
from collections.abc import Sequence
from typing import IO

from auc45cli.data import arrow
from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import as_texts, cells_to_write, ended, joined, quoted_where


def write_delimited(predictor: BatchPredictor, stream: IO[bytes], explain: bool, separator: str | None = None) -> None:
    """Rows that already have this separator, or any if none is given, go out as they were typed."""
    source, model = predictor.source, predictor.model
    mark = separator or source.separator or ","
    as_typed = mark == source.separator
    quote = source.quote if as_typed else '"'

    def line(fields: Sequence[arrow.Array]) -> arrow.Array:
        pattern = rf"[{re.escape(mark)}{quote}\n\r]|^ | $"
        if mark == " ":  # An empty field would vanish among the spaces.
            fields, pattern = [one.fill_null(arrow.text("")) for one in fields], pattern + r"|^$|\t"
        quoted = [
            quoted_where(one, pattern, quote, {quote: 2 * quote}) if arrow.is_text(one) else arrow.as_text(one)
            for one in fields
        ]
        return joined(quoted, mark)

    def finish(done: PredictedBatch) -> bytes:
        batch, added = done.batch, added_columns(model, done, explain)
        endings = ended(line([as_texts(column) for column in added.columns.values()]))
        records = batch.records() if as_typed and batch.records else line(cells_to_write(batch))
        return arrow.concatenated_bytes(joined([records, endings.take(arrow.from_numpy(added.index))], mark))

    def names(some: Sequence[str]) -> str:
        return str(line([arrow.texts([name]) for name in some])[0].as_py())

    own = (as_typed and source.header_record) or names(source.names)
    header = own + mark + names(list(model.added_names(source.names, explain=explain).values()))
    parts = predictor.run(finish, everything=not as_typed)
    stream.write(header.encode() + b"\n" + next(parts, b""))  # If the first batch is bad, nothing is written.
    stream.flush()
    for part in parts:
        stream.write(part)
        stream.flush()
