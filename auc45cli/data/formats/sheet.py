"""One sheet of a workbook."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import IO, Any

import numpy as np
import python_calamine as calamine

from auc45cli.data import arrow
from auc45cli.data.cells.spelling import cell_text, match_key
from auc45cli.data.formats.footer import MOST_FOOTER_ROWS, footer_note, footer_start, is_total
from auc45cli.data.formats.layout import SAMPLE_ROWS, filled_width, find_layout, is_filler
from auc45cli.data.source import Batch, ExpectedColumns, ReadRequest, Source
from auc45cli.data.streams.archive import oversized_sheets
from auc45cli.errors import DataError, quoted, suggest_name
from auc45cli.options import Options, as_texts


def open_sheet(name: str, stream: IO[bytes], options: Options, expected: ExpectedColumns) -> Source:
    title, n_sheets, first_row, cells = _chosen_sheet(name, stream, as_texts(options.get("sheet")), expected)
    texts = [list(map(_text, row)) for row in cells]
    tail = texts[-MOST_FOOTER_ROWS:]
    end = len(texts) - len(tail) + footer_start(tail, max(map(filled_width, texts[:SAMPLE_ROWS]), default=0))
    filled = [at for at in range(end) if filled_width(texts[at])]
    if not filled:
        raise DataError(f"{name} is empty.")
    layout = find_layout([texts[at] for at in filled[:SAMPLE_ROWS]], name, options.get("header"), expected)
    header = texts[filled[layout.top]] if layout.has_header else []
    body = [at for at in filled[layout.first_data :] if not is_filler(texts[at], header, keep_blank=False)]
    for at in body:
        if filled_width(texts[at]) > len(layout.fields):
            raise DataError(
                f"{name}, row {first_row + at}: a cell lies outside the table's {len(layout.fields)} columns."
            )

    def parse(wanted: ReadRequest) -> Batch:
        batch = Batch({}, first_row + np.array(body, np.intp))
        for column in wanted.columns:
            batch.columns[column] = arrow.texts([texts[at][column] for at in body])
            numbers = np.array([_number(cells[at][column]) for at in body], float)
            if not np.isnan(numbers).all():
                batch.numbers[column] = numbers
        return batch

    return Source(
        name,
        layout.fields,
        lambda wanted: iter([partial(parse, wanted)]),
        has_names=layout.has_names,
        has_header=layout.has_header,
        output=layout.output,
        is_text=False,
        usual_decimal=None,  # A number that is stored as text is in its author's own convention.
        notes=[f"sheet {quoted(title)}", *layout.notes()] if n_sheets > 1 else layout.notes(),
        skipped=[*layout.skipped, *footer_note(texts[end:])],
        total_line=first_row + body[-1] if is_total([texts[at] for at in body[-SAMPLE_ROWS:]]) else None,
    )


def _chosen_sheet(
    name: str, stream: IO[bytes], wanted: Sequence[str], expected: ExpectedColumns
) -> tuple[str, int, int, list[list[Any]]]:
    """The sheet asked for, or else the longest visible one of those that hold the expected names.

    It gives the title, the number of sheets, the number of the first row, and the cells.
    """
    oversized = oversized_sheets(stream, name)
    stream.seek(0)
    try:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        if wanted and wanted[0] not in book.sheet_names:
            raise DataError(f"{name} has no sheet {quoted(wanted[0])}. {suggest_name(wanted[0], book.sheet_names)}")
        visible = [one.name for one in book.sheets_metadata if one.visible == calamine.SheetVisibleEnum.Visible]
        titles = wanted or visible or book.sheet_names
        if faults := [oversized[title] for title in titles if title in oversized]:
            raise DataError("\n".join(faults))
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        known = set(map(match_key, expected.names))

        def promise(title: str) -> tuple[int, int]:
            top = sheets[title].to_python(nrows=20) if sheets[title].height else []
            return len(known.intersection(match_key(str(cell)) for row in top for cell in row)), sheets[title].height

        title = max(titles, key=promise, default=None)
        start = None if title is None else sheets[title].start
        if title is None or start is None:
            raise DataError(f"{name} is empty.")
        return title, len(book.sheet_names), start[0] + 1, sheets[title].to_python()
    except calamine.CalamineError as error:
        raise DataError(f"{name} is not a spreadsheet that can be read: {error}") from None


def _number(cell: object) -> float | None:
    """A duration is in seconds, as everywhere."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return cell if isinstance(cell, float | int) and not isinstance(cell, bool) else None


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    return (
        str(cell).upper()
        if isinstance(cell, bool)
        else cell_text(cell.total_seconds() if isinstance(cell, timedelta) else cell)
    )
