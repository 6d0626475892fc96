"""This module reads one sheet of a workbook. The whole sheet is loaded into memory, and becomes a single batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import IO, Any

import numpy as np
import python_calamine as calamine

from auc45cli.data import arrow
from auc45cli.data.cells.spelling import cell_text, match_key
from auc45cli.data.formats.footer import MAX_FOOTER_ROWS, describe_footer, ends_with_totals, find_footer_start
from auc45cli.data.formats.header import Rows
from auc45cli.data.formats.layout import SAMPLE_ROWS, filled_width, find_layout, is_blank_or_repeated_header
from auc45cli.data.source import Batch, ExpectedColumns, ReadRequest, Source
from auc45cli.data.streams.archive import find_oversized_sheets
from auc45cli.errors import DataError, quoted, suggest_name
from auc45cli.options import Options, as_texts

_HEADER_SEARCH_ROWS = 20  # To choose a sheet, this many rows of each are searched for the expected names.


@dataclass(frozen=True)
class _Sheet:
    """A _Sheet holds the contents of the sheet that was chosen from a workbook."""

    title: str
    n_sheets: int  # The number of sheets in the workbook.
    first_row_number: int  # The number that a spreadsheet program shows beside `cells[0]`.
    cells: list[list[Any]]  # The Python values of the area that is in use, with shape [rows, columns].


def open_sheet(name: str, stream: IO[bytes], options: Options, expected: ExpectedColumns) -> Source:
    """Choose a sheet of a workbook, find the table in it, and return a Source for its rows."""
    sheet = _load_sheet(name, stream, as_texts(options.get("sheet")), expected)
    texts = [list(map(_cell_as_text, row)) for row in sheet.cells]
    table_end = _find_table_end(texts)
    filled_rows = [row for row in range(table_end) if filled_width(texts[row])]
    if not filled_rows:
        raise DataError(f"{name} is empty.")

    sample = [texts[row] for row in filled_rows[:SAMPLE_ROWS]]
    layout = find_layout(sample, name, options.get("header"), expected)
    header = sample[layout.top_row] if layout.has_header else []
    data_rows = [
        row
        for row in filled_rows[layout.first_data_row :]
        if not is_blank_or_repeated_header(texts[row], header, keep_blank=False)
    ]
    n_columns = len(layout.fields)
    for row in data_rows:
        if filled_width(texts[row]) > n_columns:
            row_number = sheet.first_row_number + row
            raise DataError(f"{name}, row {row_number}: a cell lies outside the table's {n_columns} columns.")

    def parse(request: ReadRequest) -> Batch:
        batch = Batch({}, sheet.first_row_number + np.array(data_rows, np.intp))
        for position in request.columns:
            batch.columns[position] = arrow.texts([texts[row][position] for row in data_rows])
            # Cells that are stored as numbers are passed on as such too, since they need no decimal mark.
            numbers = np.array([_cell_as_number(sheet.cells[row][position]) for row in data_rows], float)
            if not np.isnan(numbers).all():
                batch.numbers[position] = numbers
        return batch

    notes = layout.notes()
    if sheet.n_sheets > 1:
        notes.insert(0, f"sheet {quoted(sheet.title)}")
    has_totals = ends_with_totals([texts[row] for row in data_rows[-SAMPLE_ROWS:]])
    return Source(
        name,
        layout.fields,
        lambda request: iter([partial(parse, request)]),
        has_names=layout.has_names,
        has_header=layout.has_header,
        declared_target=layout.target_position,
        is_text=False,
        usual_decimal=None,  # A number that is stored as text has whichever decimal mark its author uses.
        notes=notes,
        skipped=[*layout.skipped, *describe_footer(texts[table_end:])],
        total_line=sheet.first_row_number + data_rows[-1] if has_totals else None,
    )


def _find_table_end(rows: Rows) -> int:
    """Return the index of the footer's first row, or the number of rows if there is no footer."""
    n_columns = max(map(filled_width, rows[:SAMPLE_ROWS]), default=0)
    last_rows = rows[-MAX_FOOTER_ROWS:]
    return len(rows) - len(last_rows) + find_footer_start(last_rows, n_columns)


def _load_sheet(name: str, stream: IO[bytes], requested_titles: Sequence[str], expected: ExpectedColumns) -> _Sheet:
    """Load the requested sheet, or else the visible sheet with the most expected names, and then the most rows."""
    message_by_oversized_title = find_oversized_sheets(stream, name)
    stream.seek(0)
    try:
        workbook = calamine.CalamineWorkbook.from_filelike(stream)
        titles = _candidate_titles(name, workbook, requested_titles)
        messages = [message_by_oversized_title[title] for title in titles if title in message_by_oversized_title]
        if messages:
            raise DataError("\n".join(messages))

        sheets = {title: workbook.get_sheet_by_name(title, load_merged_cells=False) for title in titles}
        name_keys = set(map(match_key, expected.names))
        best_title = max(titles, key=lambda title: _rank_sheet(sheets[title], name_keys), default=None)
        top_left = None if best_title is None else sheets[best_title].start
        if best_title is None or top_left is None:
            raise DataError(f"{name} is empty.")
        return _Sheet(best_title, len(workbook.sheet_names), top_left[0] + 1, sheets[best_title].to_python())
    except calamine.CalamineError as error:
        raise DataError(f"{name} is not a spreadsheet that can be read: {error}") from None


def _candidate_titles(name: str, workbook: calamine.CalamineWorkbook, requested_titles: Sequence[str]) -> Sequence[str]:
    """Return the titles of the sheets to choose from: those requested, or else the visible ones, or else all."""
    if requested_titles:
        title = requested_titles[0]
        if title not in workbook.sheet_names:
            raise DataError(f"{name} has no sheet {quoted(title)}. {suggest_name(title, workbook.sheet_names)}")
        return requested_titles
    visible = calamine.SheetVisibleEnum.Visible
    visible_titles = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == visible]
    return visible_titles or workbook.sheet_names


def _rank_sheet(sheet: calamine.CalamineSheet, name_keys: set[str]) -> tuple[int, int]:
    """Return the number of expected names in a sheet's first rows, and its number of rows, as a sort key."""
    first_rows = sheet.to_python(nrows=_HEADER_SEARCH_ROWS) if sheet.height else []
    cell_keys = {match_key(str(cell)) for row in first_rows for cell in row}
    return len(name_keys & cell_keys), sheet.height


def _cell_as_number(cell: object) -> float | None:
    """Return a cell's value if it is stored as a number or a duration, which becomes seconds. Otherwise return None."""
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        return cell
    return None


def _cell_as_text(cell: object) -> str:
    """Return a cell as text. A Boolean is TRUE or FALSE, as a spreadsheet shows it, and a duration is in seconds."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta):
        return cell_text(cell.total_seconds())
    return cell_text(cell)
