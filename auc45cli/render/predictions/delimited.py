"""This module writes the rows of `predict` as delimited text."""

import re
from collections.abc import Sequence
from typing import IO

from auc45cli.data import arrow
from auc45cli.model.predicting import BatchPredictor, PredictedBatch
from auc45cli.render.predictions.columns import added_columns
from auc45cli.render.predictions.fields import add_newlines, as_text_array, cells_to_write, join_fields, quote_matching


def write_delimited(predictor: BatchPredictor, stream: IO[bytes], explain: bool, separator: str | None = None) -> None:
    """Write the input rows with their predictions.

    The separator defaults to the input's own, or else to a comma. Rows that already use it are copied verbatim.
    """
    model = predictor.model
    source = predictor.source
    delimiter = separator or source.separator or ","
    is_verbatim = delimiter == source.separator
    quote = source.quote if is_verbatim else '"'

    def format_names(names: Sequence[str]) -> str:
        return str(_format_lines([arrow.texts([name]) for name in names], delimiter, quote)[0].as_py())

    def format_rows(predicted: PredictedBatch) -> bytes:
        batch = predicted.batch
        added = added_columns(model, predicted, explain)
        # Rows with the same prediction share one ending.
        added_fields = [as_text_array(values) for values in added.columns.values()]
        endings = add_newlines(_format_lines(added_fields, delimiter, quote))
        if is_verbatim and batch.raw_rows:
            records = batch.raw_rows()
        else:
            records = _format_lines(cells_to_write(batch), delimiter, quote)
        return arrow.concatenated_bytes(join_fields([records, endings.take(arrow.from_numpy(added.index))], delimiter))

    input_header = source.raw_header if is_verbatim and source.raw_header else format_names(source.names)
    added_header = format_names(list(model.added_names(source.names, explain=explain).values()))
    header = f"{input_header}{delimiter}{added_header}\n".encode()
    batches = predictor.run(format_rows, read_all_columns=not is_verbatim)
    # The header waits for the first batch, so that nothing is written if that batch has an error.
    stream.write(header + next(batches, b""))
    stream.flush()
    for rows in batches:
        stream.write(rows)
        stream.flush()


def _format_lines(columns: Sequence[arrow.Array], delimiter: str, quote: str) -> arrow.Array:
    """Join columns into lines, and quote the texts that need it."""
    needs_quotes = rf"[{re.escape(delimiter)}{quote}\n\r]|^ | $"
    if delimiter == " ":
        # An unquoted empty field would vanish among the spaces, and a tab would be read as a separator.
        columns = [column.fill_null(arrow.text("")) for column in columns]
        needs_quotes += r"|^$|\t"
    fields = []
    for column in columns:
        if arrow.is_text(column):
            fields.append(quote_matching(column, needs_quotes, quote, {quote: 2 * quote}))
        else:
            fields.append(arrow.as_text(column))
    return join_fields(fields, delimiter)
