"""What may stand below a table: notes, and a row of totals."""

import re
from collections.abc import Sequence

from auc45cli.data.formats.layout import Rows, filled_width
from auc45cli.errors import count_noun, quoted

MOST_FOOTER_ROWS = 30
_LETTERS = re.compile(r"[^\W\d_]{2}")
_CAPTION = re.compile(r"[^:]*[^\W\d_]: .*|\(.*\)|[#*].*")  # Source: ONS. (40 rows). * Provisional.
_TOTAL = re.compile(r"(?i)(grand )?(totals?|totale|sum|summe|gesamt|average|mean):?")


def footer_start(rows: Rows, width: int) -> int:
    """Where the notes begin among the last rows of a table this wide, blank ones included; their number if none do.

    A row cut short must stay an error, so a note needs a blank row above it, or else has to read as one.
    """
    start, found = len(rows), len(rows)
    while start and width > 1 and _may_be_note(rows[start - 1], width):
        start -= 1
        below = [row for row in rows[start:found] if filled_width(row)]
        if below and (not filled_width(rows[start]) or (len(below) == 1 and _reads_as_note(rows[start], width))):
            found = start
    return found if start else len(rows)  # With no table above, these rows are the table.


def _may_be_note(row: Sequence[str], width: int) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    if not filled:
        return True
    sparse = len(filled) == 1 and bool(row[0].strip()) and (len(row) < width or " " in filled[0])
    return _LETTERS.search(filled[0]) is not None and (
        sparse or (len(row) != width and " " in filled[0]) or _reads_as_note(row, width)
    )


def _reads_as_note(row: Sequence[str], width: int) -> bool:
    first = row[0].strip()
    if _CAPTION.fullmatch(first):
        return len(row) != width or filled_width(row) == 1
    return len(row) == 1 and len(first.split()) > 3


def footer_note(rows: Rows) -> list[str]:
    notes = [row for row in rows if filled_width(row)]
    if not notes:
        return []
    return [f"{count_noun(len(notes), 'line')} of notes below the table ({quoted(notes[0][0].strip(), most=40)})"]


def is_total(rows: Rows) -> bool:
    """Whether the last of some rows calls itself a total, with a word that is no ordinary value of its column."""
    if len(rows) < 3 or not _TOTAL.fullmatch(word := rows[-1][0].strip()):
        return False
    return all(row[0].strip() != word for row in rows[:-1] if row)
