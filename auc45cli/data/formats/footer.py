"""This module recognises what people put below a table: a footer of notes, and a row of totals."""

import re
from collections.abc import Sequence

from auc45cli.data.formats.header import Rows
from auc45cli.data.formats.layout import filled_width
from auc45cli.errors import count_noun, quoted

MAX_FOOTER_ROWS = 30  # Only this many rows at the end of a file are searched for a footer.

_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
# This matches captions such as "Source: ONS", "(40 rows)" and "* Provisional".
_CAPTION = re.compile(r"[^:]*[^\W\d_]: .*|\(.*\)|[#*].*")
_MIN_SENTENCE_WORDS = 4  # Fewer words may be the first value of a row that was cut short.
_MAX_QUOTED_CHARACTERS = 40  # The report shows this much of the first note.
_TOTALS_LABEL = re.compile(r"(?i)(grand )?(totals?|totale|sum|summe|gesamt|average|mean):?")


def find_footer_start(rows: Rows, n_columns: int) -> int:
    """Return the index at which the footer starts among a file's last rows, or `len(rows)` if there is no footer.

    `rows` includes blank rows. A data row that was cut short must stay an error, so a row that merely could be a note
    joins the footer only if there is a blank row above it.
    """
    if n_columns <= 1:  # With one column, any note could be a value.
        return len(rows)
    footer_start = len(rows)
    index = len(rows)
    while index and _could_be_note(rows[index - 1], n_columns):
        index -= 1
        n_unconfirmed = sum(1 for row in rows[index:footer_start] if filled_width(row))
        is_blank = not filled_width(rows[index])
        is_blank_above_notes = is_blank and n_unconfirmed > 0
        is_note_next_to_footer = not is_blank and n_unconfirmed == 1 and _is_clearly_note(rows[index], n_columns)
        if is_blank_above_notes or is_note_next_to_footer:
            footer_start = index
    if index == 0:  # There is no table above these rows, so they are the table.
        return len(rows)
    return footer_start


def _could_be_note(row: Sequence[str], n_columns: int) -> bool:
    """Return whether a row is blank, or starts with a word and does not have the shape of a data row."""
    filled_cells = [cell.strip() for cell in row if cell.strip()]
    if not filled_cells:
        return True
    if not _TWO_LETTERS.search(filled_cells[0]):
        return False
    has_several_words = " " in filled_cells[0]
    has_only_first_cell = len(filled_cells) == 1 and bool(row[0].strip())
    if has_only_first_cell and (len(row) < n_columns or has_several_words):
        return True
    if len(row) != n_columns and has_several_words:
        return True
    return _is_clearly_note(row, n_columns)


def _is_clearly_note(row: Sequence[str], n_columns: int) -> bool:
    """Return whether a row is a caption that does not fill the columns, or a sentence with no separator in it."""
    first_cell = row[0].strip()
    if _CAPTION.fullmatch(first_cell):
        return len(row) != n_columns or filled_width(row) == 1
    return len(row) == 1 and len(first_cell.split()) >= _MIN_SENTENCE_WORDS


def describe_footer(footer_rows: Rows) -> list[str]:
    """Return the footer's entry for `Source.skipped` in a list, which is empty if the footer holds no notes."""
    notes = [row for row in footer_rows if filled_width(row)]
    if not notes:
        return []
    first_note = quoted(notes[0][0].strip(), _MAX_QUOTED_CHARACTERS)
    return [f"{count_noun(len(notes), 'line')} of notes below the table ({first_note})"]


def ends_with_totals(rows: Rows) -> bool:
    """Return whether the last row starts with a label such as "Total", which no earlier row has as its first value."""
    if len(rows) < 3:  # A total needs at least two rows above it.
        return False
    label = rows[-1][0].strip()
    if not _TOTALS_LABEL.fullmatch(label):
        return False
    return all(row[0].strip() != label for row in rows[:-1] if row)
