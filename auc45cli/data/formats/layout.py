"""This module finds the titles, the header rows and the column names at the top of a sheet or a delimited file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from auc45cli.data.cells.spelling import MISSING, match_key
from auc45cli.data.formats.header import (
    STARTS_LIKE_NUMBER,
    Rows,
    describes_columns,
    expected_name_keys,
    has_no_data_like_cell,
    is_certainly_header,
    is_header,
    leans_towards_header,
)
from auc45cli.data.source import ExpectedColumns, Field
from auc45cli.errors import count_noun

SAMPLE_ROWS = 200  # The layout is found from this many of the first rows that are not blank.
_MAX_HEADER_ROWS = 4

# The data-mining tool Orange writes a row of types below the names, and then a row of roles. A type may also be
# blank, or list a column's categories. Both rows have spaces between their items, and `\ ` for a space within one.
_ORANGE_ITEM_SEPARATOR = re.compile(r"(?<!\\) +")
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_CATEGORY_TYPES = {"d", "discrete"}
_ORANGE_ROLES = {"c", "class", "m", "meta", "i", "ignore", "w", "weight"}
_ORANGE_TARGET_ROLES = {"c", "class"}
_ORANGE_EXCLUDED_ROLES = {"m", "meta", "i", "ignore"}


@dataclass(frozen=True)
class Layout:
    """A Layout says what a table's columns are, and where it starts among the first rows that are not blank."""

    fields: list[Field]
    top_row: int  # The index of the header or, without one, of the first data row. The rows above it are titles.
    has_header: bool
    has_names: bool  # False if the names are made up from the columns' positions.
    n_extra_header_rows: int = 0  # The number of rows below the header that say more about the columns.
    target_position: int | None = None  # The target column, if the extra header rows declare one.
    skipped: list[str] = field(default_factory=list)  # The entries for `Source.skipped` that describe those rows.

    @property
    def first_data_row(self) -> int:
        """Return the index of the first data row."""
        if self.has_header:
            return self.top_row + 1 + self.n_extra_header_rows
        return self.top_row

    def notes(self) -> list[str]:
        """Return the entries for `Source.notes` that report skipped titles and a missing header."""
        notes = []
        if self.top_row:
            notes.append(f"skipped {count_noun(self.top_row, 'title row')}")
        if not self.has_header:
            notes.append("no header row")
        return notes


def filled_width(row: Sequence[str]) -> int:
    """Return the number of cells in a row, not counting the blank cells at its end. It is 0 for a blank row."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def is_blank_or_repeated_header(row: Sequence[str], header: Sequence[str], *, keep_blank: bool) -> bool:
    """Return whether a row below the header should be skipped, because it is blank or repeats the header.

    With `keep_blank`, a blank row that has a field for every column is kept, as a row of missing values.
    """
    width = filled_width(row)
    if not width:
        return not (keep_blank and len(row) >= len(header))
    if width != filled_width(header):
        return False
    return all(cell.strip() == name.strip() for cell, name in zip(row, header, strict=False))


def find_layout(rows: Rows, file_name: str, has_header: bool | None, expected: ExpectedColumns) -> Layout:
    """Return the layout of a file's first rows, none of which may be blank.

    `has_header` is the user's choice, or None to detect it. Raise DataError if it cannot be detected.
    """
    rows = [[cell.strip() for cell in row] for row in rows]
    top_row = _count_title_rows(rows, expected)
    if top_row + 1 < len(rows):
        # Some files have a row of codes, such as X1 and X2, above the names that the caller expects.
        name_keys = expected_name_keys(expected)
        if _count_known_names(rows[top_row], name_keys) == 0 and _count_known_names(rows[top_row + 1], name_keys) > 1:
            top_row += 1

    if has_header is None:
        rows_below = [row for row in rows[top_row + 1 :] if row != rows[top_row]]
        has_header = is_header(rows[top_row], rows_below, file_name, expected)
    if has_header:
        return _layout_with_header(rows, top_row, expected)
    return _layout_without_header(rows, top_row, expected)


def _count_known_names(row: Sequence[str], name_keys: set[str]) -> int:
    """Return how many of the expected names, given by their match keys, a row holds."""
    return len(name_keys.intersection(map(match_key, row)))


def _count_title_rows(rows: Rows, expected: ExpectedColumns) -> int:
    """Return the number of titles and comments above the table."""
    # The lower half of the sample shows the table's shape, since it is unlikely to hold titles.
    lower_rows = rows[len(rows) // 2 :]
    usual_n_filled = Counter(sum(map(bool, row)) for row in lower_rows).most_common(1)[0][0]
    table_width = max(map(filled_width, lower_rows))
    name_keys = set(map(match_key, expected.names))

    for index, row in enumerate(rows[:-1]):
        filled_cells = [cell for cell in row if cell]
        if filled_width(row) == table_width and _count_known_names(filled_cells, name_keys):
            return index
        is_wide_enough = len(row) >= table_width or len(filled_cells) > 1
        is_numeric_data = is_wide_enough and all(STARTS_LIKE_NUMBER.match(cell) for cell in filled_cells)
        if not is_numeric_data and _looks_like_title(row, rows[index + 1 :], table_width, usual_n_filled):
            continue

        # The table has begun. If no header follows, then earlier rows that have a field for every column were not
        # titles after all, but data with many missing values.
        follows_full_row = index > 0 and len(rows[index - 1]) >= table_width
        if follows_full_row and not _first_full_row_is_header(rows[index:], table_width):
            return next(earlier for earlier in range(index) if len(rows[earlier]) >= table_width)
        return index
    return len(rows) - 1


def _looks_like_title(row: Sequence[str], rows_below: Rows, table_width: int, usual_n_filled: int) -> bool:
    """Return whether a row looks like a title or a comment, above a table whose rows fill `usual_n_filled` cells."""
    if row[0].startswith(("# ", "|")) and filled_width(row) != table_width:  # C4.5's comments start with a bar.
        return True

    # Most titles fill clearly fewer cells than the table's rows do, or start with a label such as "Date:".
    filled_cells = [cell for cell in row if cell]
    n_filled = len(filled_cells)
    if n_filled < usual_n_filled and (n_filled == 1 or 2 * n_filled <= usual_n_filled or filled_cells[0].endswith(":")):
        return True

    # A pair of cells is a title if a wider header follows.
    is_narrow_pair = n_filled == 2 and filled_width(row) == 2 and table_width > 2
    if is_narrow_pair and _first_full_row_is_header(rows_below, table_width):
        return True

    # Even a full row is a title if it has another width or is a comment, and the next row is certainly the header.
    stands_out = len(row) != len(rows_below[-1]) or row[0].startswith("#")
    return stands_out and is_certainly_header(rows_below[0], rows_below[1:])


def _first_full_row_is_header(rows: Rows, table_width: int) -> bool:
    """Return whether the first row that reaches the table's last column looks like a header."""
    for index, row in enumerate(rows):
        if filled_width(row) >= table_width:
            return leans_towards_header(row, rows[index + 1 :])
    return False


def _layout_without_header(rows: Rows, top_row: int, expected: ExpectedColumns) -> Layout:
    """Name the columns by an expected list of names that has the right length, or else by their positions."""
    n_fields = len(rows[top_row])
    n_filled_columns = min(n_fields, max(map(filled_width, rows[top_row:])))
    for n_columns in (n_fields, n_filled_columns):
        for names in expected.layouts:
            if len(names) == n_columns:
                return Layout([Field(name) for name in names], top_row, has_header=False, has_names=True)
    n_columns = max(n_filled_columns, n_fields - 1)  # Only one blank column is put down to a trailing separator.
    fields = [Field(f"column{position + 1}") for position in range(n_columns)]
    return Layout(fields, top_row, has_header=False, has_names=False)


def _layout_with_header(rows: Rows, top_row: int, expected: ExpectedColumns) -> Layout:
    """Find all the header rows from `top_row` on, and take the columns' names from one of them."""
    is_orange = _has_orange_types(rows, top_row)
    max_header_end = min(top_row + _MAX_HEADER_ROWS, len(rows))
    is_extra_header_row = _is_orange_header_row if is_orange else _is_descriptive_row
    header_end = top_row + 1
    while header_end < max_header_end and is_extra_header_row(rows, header_end, top_row):
        header_end += 1

    names_row = top_row
    if not is_orange:
        names_row += _choose_names_row(rows[top_row:header_end], expected)
    names = rows[names_row]
    n_columns = min(len(names), max(map(filled_width, rows[names_row:])))
    # A blank name gets the same substitute as in pandas.
    fields = [Field(name or f"Unnamed: {position}") for position, name in enumerate(names[:n_columns])]
    if _has_row_names(names, rows[header_end:]):
        fields.insert(0, Field("row.names", ignore_reason="row names"))

    extra_rows = rows[names_row + 1 : header_end]
    skipped = [count_noun(len(extra_rows), "more header row")] if extra_rows else []
    layout = Layout(
        fields, names_row, has_header=True, has_names=True, n_extra_header_rows=len(extra_rows), skipped=skipped
    )
    return _apply_orange_rows(layout, extra_rows) if is_orange else layout


def _is_descriptive_row(rows: Rows, index: int, top_row: int) -> bool:
    """Return whether the row at `index` is a further header row, such as one of survey questions or units."""
    header = rows[top_row]
    rows_below = [row for row in rows[index + 1 :] if row != header]
    if len(rows_below) > 2 * _MAX_HEADER_ROWS:
        rows_below = rows_below[_MAX_HEADER_ROWS:]  # The nearest rows may be header rows too.
    if len(rows_below) < 2 or rows[index] == header:
        return False
    return describes_columns(rows[index], rows_below)


def _choose_names_row(header_rows: Rows, expected: ExpectedColumns) -> int:
    """Return the index of the header row that holds the columns' names.

    The row with the most expected names wins. In a tie the first row wins, unless it has blank cells and a later row
    has a distinct name for every column.
    """
    name_keys = set(map(match_key, expected.names))
    first_row_is_full = all(header_rows[0])

    def rank(index: int) -> tuple[int, bool]:
        names = [cell for cell in header_rows[index] if cell]
        names_every_column = len(set(names)) == len(header_rows[index])
        is_preferred = index == 0 if first_row_is_full else names_every_column
        return _count_known_names(names, name_keys), is_preferred

    return max(range(len(header_rows)), key=rank)


def _has_row_names(names: Sequence[str], data_rows: Rows) -> bool:
    """Return whether each row starts with a distinct name that has no cell in the header, as R's write.table does."""
    if not data_rows or not all(names):
        return False
    if any(len(row) != len(names) + 1 for row in data_rows):
        return False
    first_cells_are_distinct = len({row[0] for row in data_rows}) == len(data_rows)
    # If the last cell is always blank, the extra field comes from a trailing separator instead.
    return first_cells_are_distinct and any(row[-1] for row in data_rows)


def _has_orange_types(rows: Rows, top_row: int) -> bool:
    """Return whether Orange's row of types follows the header, rather than data that happen to be the same letters."""
    data_rows = rows[top_row + 3 :]  # The names, the types and perhaps the roles come before these.
    if len(data_rows) < 2:
        return False
    types = rows[top_row + 1]
    type_names = ["" if _lists_categories(cell, position, data_rows) else cell for position, cell in enumerate(types)]
    if len(types) < 2 or not _ORANGE_TYPES.issuperset(filter(None, type_names)):
        return False
    # A row of data may be blank but for one rare letter, so blank types need a list or a row of roles to confirm them.
    is_confirmed = all(types) or type_names != list(types) or _is_orange_roles_row(rows[top_row + 2])
    return is_confirmed and has_no_data_like_cell(type_names, data_rows)


def _orange_items(cell: str) -> list[str]:
    """Return the categories or the roles that a cell of Orange's header lists."""
    return [item.replace("\\ ", " ") for item in _ORANGE_ITEM_SEPARATOR.split(cell) if item]


def _lists_categories(cell: str, position: int, data_rows: Rows) -> bool:
    """Return whether a cell lists two or more categories, and most of the values below it are among them."""
    categories = set(_orange_items(cell))
    if len(categories) < 2:
        return False
    values = [row[position] for row in data_rows if position < len(row) and row[position] not in MISSING]
    return 2 * sum(value in categories for value in values) > len(values)


def _is_orange_roles_row(row: Sequence[str]) -> bool:
    """Return whether a row holds only Orange's roles, and annotations of the form `key=value`."""
    return all(item in _ORANGE_ROLES or "=" in item for cell in row for item in _orange_items(cell))


def _is_orange_header_row(rows: Rows, index: int, top_row: int) -> bool:
    """Return whether the row at `index`, in a file that has Orange's types, is the row of types or of roles."""
    if index == top_row + 1:
        return True
    return index == top_row + 2 and _is_orange_roles_row(rows[index])


def _apply_orange_rows(layout: Layout, orange_rows: Rows) -> Layout:
    """Return the layout with the categories, excluded columns and target that Orange's types and roles declare."""
    fields = list(layout.fields)
    target_position = None
    declarations = list(zip_longest(*orange_rows, fillvalue=""))  # Each column has a type, and any cell of roles.
    for position, (orange_type, *role_cells) in enumerate(declarations[: len(fields)]):
        roles = set(_orange_items(" ".join(role_cells)))
        is_categorical = orange_type in _ORANGE_CATEGORY_TYPES or len(_orange_items(orange_type)) > 1
        fields[position] = replace(
            fields[position],
            kind="category" if is_categorical else None,
            ignore_reason="the file marks it as meta or ignore" if roles & _ORANGE_EXCLUDED_ROLES else None,
        )
        if roles & _ORANGE_TARGET_ROLES:
            target_position = position
    return replace(layout, fields=fields, target_position=target_position)
