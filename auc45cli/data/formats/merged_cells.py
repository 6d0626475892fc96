"""This module undoes the merging of a sheet's cells. A merged range stores its value in its top left cell alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from auc45cli.data.formats.header import leans_towards_header

_MAX_HEADER_DEPTH = 20  # Group headings are looked for in this many of the first rows.
_N_ROWS_BELOW_HEADER = 50  # This many rows show whether the row above them is a header.


@dataclass(frozen=True)
class MergedRange:
    """A MergedRange holds the indices of the rows and the columns that one merged cell covers."""

    rows: range
    columns: range


def unmerge(
    texts: list[list[str]], cells: list[list[Any]], merged: Sequence[MergedRange], *, has_header: bool
) -> int | None:
    """Change a sheet's texts and cells, both of shape [rows, columns], to those of a table with no merged cells.

    Each value is copied to all the cells that it covers. A heading over a group of columns is instead taken out,
    and is put before those of their names that would otherwise repeat. If there are such headings, return the index of
    the row of names.
    """
    merged = [area for area in merged if texts[area.rows[0]][area.columns[0]].strip()]
    if not merged:
        return None
    # A row or a column with no value of its own only makes its neighbour larger. Filling it would make a copy.
    n_values_by_row = [sum(1 for text in row if text.strip()) for row in texts]
    is_filled_column = [any(map(str.strip, column)) for column in zip(*texts, strict=True)]
    areas = []
    for area in merged:
        top = area.rows[0]
        rows = [row for row in area.rows if n_values_by_row[row]]
        columns = [column for column in area.columns if is_filled_column[column]]
        if n_values_by_row[top] == 1 and len(columns) > 1:  # This is a title, a section's heading or a note.
            continue
        areas.append((rows, columns))
        for row in rows:
            for column in columns:
                texts[row][column] = texts[top][columns[0]]
                cells[row][column] = cells[top][columns[0]]

    covered_columns = {column for area in merged for column in area.columns}
    padding_columns = {column for column in covered_columns if not is_filled_column[column]}
    names_row = _join_group_headings(texts, areas, sum(is_filled_column)) if has_header else None
    if padding_columns:
        for any_row in (*texts, *cells):
            any_row[:] = [cell for column, cell in enumerate(any_row) if column not in padding_columns]
    return names_row


def _join_group_headings(
    texts: list[list[str]], areas: list[tuple[list[int], list[int]]], n_columns: int
) -> int | None:
    """Blank the rows of group headings, and complete the row of names below them. Return its index, if any.

    `areas` has the rows and the columns of each merged range, which is already filled.
    """
    rows = [row for row in range(len(texts[: _MAX_HEADER_DEPTH + _N_ROWS_BELOW_HEADER])) if any(texts[row])]
    headings: defaultdict[int, list[str]] = defaultdict(list)  # These are each column's headings, from the top.
    names_row = None
    for index, row in enumerate(rows[:-1][:_MAX_HEADER_DEPTH]):
        row_below = rows[index + 1]
        below = [text.strip() for text in texts[row_below]]
        groups = [columns for area_rows, columns in areas if area_rows[0] == row and len(columns) > 1]
        divides_group = any(len({below[column] for column in columns} - {""}) > 1 for columns in groups)
        # A heading that is merged down into the next row shows that this row is a header, even if it holds years.
        continues_below = any(area_rows[0] <= row < area_rows[-1] for area_rows, _ in areas)
        rows_further_below = [[text.strip() for text in texts[other]] for other in rows[index + 2 :]]
        if divides_group and (continues_below or leans_towards_header(below, rows_further_below)):
            for column, heading in enumerate(texts[row]):
                headings[column].append(heading.strip())
            texts[row] = [""] * len(below)
            names_row = row_below
        elif names_row is not None or 2 * sum(map(bool, texts[row])) > n_columns:  # The titles have ended.
            break
    if names_row is None:
        return None

    names = texts[names_row]
    # Each column's path has its headings and then its name, without blanks and repeats.
    paths = [list(dict.fromkeys(filter(None, [*headings[column], name.strip()]))) for column, name in enumerate(names)]
    n_columns_by_name = Counter(path[-1] for path in paths if path)
    for column, path in enumerate(paths):
        if path:
            names[column] = " ".join(path) if n_columns_by_name[path[-1]] > 1 else path[-1]
    return names_row
