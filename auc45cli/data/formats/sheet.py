"""This module reads one sheet of a workbook. The whole sheet is loaded into memory, and becomes a single batch."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time, timedelta
from decimal import Decimal
from functools import partial
from typing import IO, Any

import numpy as np
import python_calamine as calamine

from auc45cli.arrays import Floats
from auc45cli.data import arrow
from auc45cli.data.amounts import costs_in
from auc45cli.data.cells.spelling import LooseMatcher, cell_text, match_key
from auc45cli.data.formats.footer import MAX_FOOTER_ROWS, describe_footer, ends_with_totals, find_footer_start
from auc45cli.data.formats.header import Rows
from auc45cli.data.formats.layout import SAMPLE_ROWS, filled_width, find_layout, is_blank_or_repeated_header
from auc45cli.data.formats.merged_cells import MergedRange, unmerge
from auc45cli.data.source import Batch, ExpectedColumns, ReadRequest, Source
from auc45cli.data.streams.xlsx import cell_address, find_oversized_sheets, find_special_cells
from auc45cli.errors import DataError, quoted, suggest_name
from auc45cli.options import Options, as_texts

_HEADER_SEARCH_ROWS = 20  # To choose a sheet, this many rows of each are searched for the expected names.
_SPREADSHEET_DIGITS = 15  # A spreadsheet program shows and exports at most this many significant digits.
# While the table is being found, a formula with no saved value looks like a missing value, and not like a blank cell.
_UNSAVED_TEXT = "#N/A"


class _Percentage(float):
    """A _Percentage is a number that the sheet shows multiplied by 100, as it shows 0.445 as 44.5%."""


@dataclass(frozen=True)
class _UnsavedFormula:
    """An _UnsavedFormula stands for a cell whose formula has no saved value."""

    address: str


@dataclass(frozen=True)
class _Sheet:
    """A _Sheet holds the contents of the sheet that was chosen from a workbook."""

    title: str
    n_sheets: int  # The number of sheets in the workbook.
    first_row_number: int  # The number that a spreadsheet program shows beside `cells[0]`.
    cells: list[list[Any]]  # The Python values of the area that is in use, with shape [rows, columns].
    merged: list[MergedRange]  # The merged ranges, as indices into `cells`.
    has_percentages: bool
    has_unsaved_formulas: bool


def open_sheet(name: str, stream: IO[bytes], title: str | None, options: Options, expected: ExpectedColumns) -> Source:
    """Return a Source for the table in one sheet of a workbook. With no `title`, the sheet is chosen by its content."""
    sheet = _load_sheet(name, stream, as_texts(title), expected)
    texts = [list(map(_cell_as_text, row)) for row in sheet.cells]
    names_row = unmerge(texts, sheet.cells, sheet.merged, has_header=options.get("header") is not False)
    table_end = _find_table_end(texts)
    filled_rows = [row for row in range(table_end) if filled_width(texts[row])]
    if not filled_rows:
        raise DataError(f"{name} is empty.")

    sample = [texts[row] for row in filled_rows[:SAMPLE_ROWS]]
    if names_row is not None and names_row in filled_rows[:SAMPLE_ROWS]:
        # The merged cells have shown where the header is.
        n_titles = filled_rows.index(names_row)
        layout = find_layout(sample[n_titles:], name, True, expected)
        layout = replace(layout, top_row=layout.top_row + n_titles)
    else:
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

    has_totals = ends_with_totals([texts[row] for row in data_rows[-SAMPLE_ROWS:]])
    if sheet.has_unsaved_formulas and layout.has_header:
        _check_formulas(name, sheet.cells[filled_rows[layout.top_row]])

    def parse(request: ReadRequest) -> Batch:
        batch = Batch({}, sheet.first_row_number + np.array(data_rows, np.intp))
        for position in request.columns:
            cells = [sheet.cells[row][position] for row in data_rows]
            if sheet.has_unsaved_formulas:
                _check_formulas(name, cells[:-1] if has_totals else cells)
            column_texts = [texts[row][position] for row in data_rows]
            # Cells that are stored as numbers are passed on as such too, since they need no decimal mark.
            numbers = np.array(list(map(_cell_as_number, cells)), float)
            if (
                sheet.has_percentages
                and _is_in_percent(cells, numbers)
                and position not in _amount_positions(source, options)
            ):
                for row in np.flatnonzero(~np.isnan(numbers)).tolist():
                    percentage = Decimal(f"{numbers[row]:.{_SPREADSHEET_DIGITS}g}").scaleb(2)
                    column_texts[row] = f"{percentage:f}%"
                    numbers[row] = percentage
            batch.columns[position] = arrow.texts(column_texts)
            if not np.isnan(numbers).all():
                batch.numbers[position] = numbers
        return batch

    notes = layout.notes()
    if sheet.n_sheets > 1:
        notes.insert(0, f"sheet {quoted(sheet.title)}")
    if names_row is not None:
        notes.append("column names from merged header rows")
    source = Source(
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
    return source


def _is_in_percent(cells: list[Any], numbers: Floats) -> bool:
    """Return whether the sheet shows most of a column's numbers as percentages."""
    return bool(2 * sum(isinstance(cell, _Percentage) for cell in cells) > np.count_nonzero(~np.isnan(numbers)))


def _amount_positions(source: Source, options: Options) -> list[int | None]:
    """Return the positions of the columns of weights and costs, in which 5% must stay 0.05."""
    costs = [cost for cost in costs_in(options) if isinstance(cost, str)]
    matcher = LooseMatcher(source.names)
    positions = []
    for name in (*as_texts(options.get("weight")), *costs):
        position = matcher.find(name)
        positions.append(int(name) - 1 if position is None and name.isdecimal() else position)
    return positions


def _check_formulas(name: str, cells: list[Any]) -> None:
    """Raise DataError if one of some cells is a formula that has no saved value."""
    for cell in cells:
        if isinstance(cell, _UnsavedFormula):
            raise DataError(
                f"{name}, cell {cell.address}: the formula has no saved value. Open the workbook in a spreadsheet "
                "program, such as Excel or LibreOffice, let it calculate, and save it from there."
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

        sheets = {title: _get_sheet(workbook, title) for title in titles}
        name_keys = set(map(match_key, expected.names))
        best_title = max(titles, key=lambda title: _rank_sheet(sheets[title], name_keys), default=None)
        if best_title is None:
            raise DataError(f"{name} is empty.")
        return _read_cells(name, stream, sheets[best_title], len(workbook.sheet_names))
    except calamine.CalamineError as error:
        raise DataError(f"{name} is not a spreadsheet that can be read: {error}") from None


def _get_sheet(workbook: calamine.CalamineWorkbook, title: str) -> calamine.CalamineSheet:
    try:
        return workbook.get_sheet_by_name(title, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # The library does not find merged cells in OpenDocument files.
        return workbook.get_sheet_by_name(title, load_merged_cells=False)


def _read_cells(name: str, stream: IO[bytes], sheet: calamine.CalamineSheet, n_sheets: int) -> _Sheet:
    """Return a sheet's contents, in which percentages and formulas with no saved value have types of their own."""
    special = find_special_cells(stream, name, sheet.name)
    cells: list[list[Any]] = sheet.to_python() if sheet.start else []
    # The library's area may leave out the formulas that have no value, so it is extended to hold them.
    corners = [corner for corner in (sheet.start, sheet.end) if corner] + special.unsaved_formulas
    if not corners:
        raise DataError(f"{name} is empty.")
    corner_rows, corner_columns = zip(*corners, strict=True)
    top = min(corner_rows)
    left = min(corner_columns)
    n_rows = max(corner_rows) + 1 - top
    n_columns = max(corner_columns) + 1 - left
    if special.unsaved_formulas:
        first_row, first_column = sheet.start or (top, left)
        extended: list[list[Any]] = [[""] * n_columns for _ in range(n_rows)]
        for row, row_cells in enumerate(cells, first_row - top):
            extended[row][first_column - left : first_column - left + len(row_cells)] = row_cells
        cells = extended

    for row, column in special.unsaved_formulas:
        cells[row - top][column - left] = _UnsavedFormula(cell_address(row, column))
    for row, column in special.percentages:
        if 0 <= row - top < n_rows and 0 <= column - left < n_columns:
            cell = cells[row - top][column - left]
            if type(cell) in (int, float):
                cells[row - top][column - left] = _Percentage(cell)

    merged = []
    with suppress(calamine.MergedCellsNotSupported):
        for (first_row, first_column), (last_row, last_column) in sheet.merged_cell_ranges:
            rows = range(first_row - top, min(last_row + 1 - top, n_rows))
            columns = range(first_column - left, min(last_column + 1 - left, n_columns))
            if rows and columns and rows[0] >= 0 and columns[0] >= 0:  # Any other range has no value.
                merged.append(MergedRange(rows, columns))
    if sum(len(area.rows) * len(area.columns) for area in merged) > n_rows * n_columns:
        raise DataError(f"{name} is not a spreadsheet that can be read: its merged cells overlap.")
    return _Sheet(
        sheet.name, n_sheets, top + 1, cells, merged, bool(special.percentages), bool(special.unsaved_formulas)
    )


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
    if isinstance(cell, time) and cell.microsecond:
        return str(cell).rstrip("0")
    if isinstance(cell, _UnsavedFormula):
        return _UNSAVED_TEXT
    return cell_text(cell)
