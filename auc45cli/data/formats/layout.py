"""Where the table starts in the first rows of a sheet or delimited file, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from auc45cli.data.cells.spelling import MISSING_NUMBER, match_key, without_full_stop
from auc45cli.data.source import ExpectedColumns, Field
from auc45cli.errors import DataError, count_noun

SAMPLE_ROWS = 200
_VOTERS = 40  # Columns at each end of a wide table are enough to judge its first row by.
_NUMBER_LIKE = re.compile(r"[-+(\u2212]?[$€£¥]? ?[-.,]?\d|[-+]?inf(inity)?$", re.IGNORECASE)
_MOSTLY = 0.8
_MOST_HEADERS = 4
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "t", "time"}
_ORANGE_ROLES = {"c", "class", "m", "meta", "i", "ignore", "w", "weight"}
_WORD_ABOVE_NUMBERS, _NEW_AMONG_REPEATS, _FITS_IN = 2, 1, -1  # A cell's votes for a header, and against.

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    fields: list[Field]
    top: int  # The header or, without one, the first row of data. Rows above it are titles.
    has_header: bool
    has_names: bool
    more_headers: int = 0  # Rows below the header that say more about the columns.
    output: int | None = None  # The target, if those rows declare one.
    skipped: list[str] = field(default_factory=list)

    @property
    def first_data(self) -> int:
        return self.top + 1 + self.more_headers if self.has_header else self.top

    def notes(self) -> list[str]:
        titles = [f"skipped {count_noun(self.top, 'title row')}"] if self.top else []
        return titles if self.has_header else [*titles, "no header row"]


def filled_width(row: Sequence[str]) -> int:
    """A row's width without its trailing blanks."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def is_filler(row: Sequence[str], header: Sequence[str], *, keep_blank: bool) -> bool:
    """Whether a row below the header is an empty one, or the header again."""
    width = filled_width(row)
    if not width:
        return not (keep_blank and len(row) >= len(header))
    return width == filled_width(header) and all(a.strip() == b.strip() for a, b in zip(row, header, strict=False))


def find_layout(rows: Rows, name: str, header: bool | None, expected: ExpectedColumns) -> Layout:
    """Lay out the first rows of a file, none of them blank."""
    rows = [[cell.strip() for cell in row] for row in rows]
    top = _first_table_row(rows, expected)
    known = {match_key(name) for name in expected.names if not name.isdigit()}
    named = [len(known.intersection(map(match_key, row))) for row in rows[top : top + 2]]
    if len(named) == 2 and named[0] == 0 and named[1] > 1:  # Codes above the names that a model knows.
        top += 1
    first, body = rows[top], [row for row in rows[top + 1 :] if row != rows[top]]
    if header is None:
        header = _is_header(first, body, name, expected)
    if header:
        return _with_header(rows, top, expected)
    width = min(len(first), max(map(filled_width, rows[top:])))
    for size in (len(first), width):
        for layout in expected.layouts:
            if len(layout) == size:
                return Layout([Field(one) for one in layout], top, False, True)
    width = max(width, len(first) - 1)  # Only one blank column is taken for a trailing separator.
    return Layout([Field(f"column{position + 1}") for position in range(width)], top, False, False)


def _with_header(rows: Rows, top: int, expected: ExpectedColumns) -> Layout:
    """The names are in the first of the header rows, unless a later one has the expected names, or fills its blanks."""
    end = top + 1
    while end < min(top + _MOST_HEADERS, len(rows)) and _is_more_header(rows, end, top):
        end += 1
    known = set(map(match_key, expected.names))

    def fitness(at: int) -> tuple[int, bool]:
        named = [cell for cell in rows[at] if cell]
        return len(known.intersection(map(match_key, named))), at == top if all(rows[top]) else len(set(named)) == len(
            rows[at]
        )

    declares = _declares_types(rows, top)
    top = top if declares else max(range(top, end), key=fitness)
    names, body = rows[top], rows[end:]
    width = min(len(names), max(map(filled_width, rows[top:])))
    fields = [Field(cell or f"Unnamed: {position}") for position, cell in enumerate(names[:width])]
    if _has_row_names(names, body):
        fields.insert(0, Field("row.names", aside="row names"))
    skipped = [count_noun(end - top - 1, "more header row")] if end > top + 1 else []
    layout = Layout(fields, top, has_header=True, has_names=True, more_headers=end - top - 1, skipped=skipped)
    return _as_orange_declares(layout, rows[top + 1 : end]) if declares else layout


def _is_more_header(rows: Rows, at: int, top: int) -> bool:
    """Whether a row below the header is questions, units or types: nothing in it fits in, and much does not."""
    row = rows[at]
    if _declares_types(rows, top):
        return at == top + 1 or (at == top + 2 and all(set(cell.split()) <= _ORANGE_ROLES for cell in row))
    body = [one for one in rows[at + 1 :] if one != rows[top]]
    body = body[_MOST_HEADERS:] if len(body) > 2 * _MOST_HEADERS else body
    if len(body) < 2 or row == rows[top]:
        return False
    votes = _votes(row, body)
    strange = [cell for cell, vote in zip(row, votes, strict=True) if vote > 0]
    is_telling = _WORD_ABOVE_NUMBERS in votes or len(strange) > 2 or len(set(strange)) < len(strange)
    return min(votes) >= 0 and len(strange) >= 2 and is_telling


def _declares_types(rows: Rows, top: int) -> bool:
    """Whether the header is followed by Orange's row of types, rather than by data that happen to be such letters."""
    types, *below = rows[top + 1 :] or [[]]
    if len(types) < 2 or not below or not all(cell in _ORANGE_TYPES for cell in types):
        return False
    return min(_votes(types, below[1:])) >= 0 and len(below) > 2


def _as_orange_declares(layout: Layout, rows: Rows) -> Layout:
    fields, output = list(layout.fields), None
    for at, (kind, *roles) in enumerate(zip(*rows, strict=False)):
        words = set(" ".join(roles).split())
        aside = "the file marks it as no predictor" if words & {"meta", "m", "ignore", "i"} else None
        if at < len(fields):
            fields[at] = replace(fields[at], kind="category" if kind in ("d", "discrete") else None, aside=aside)
            output = at if words & {"class", "c"} else output
    return replace(layout, fields=fields, output=output)


def _has_row_names(names: Sequence[str], body: Rows) -> bool:
    """R writes a distinct name before each row, and none above them."""
    if not body or {len(row) for row in body} != {len(names) + 1} or not all(names):
        return False
    return len({row[0] for row in body}) == len(body) and any(row[-1] for row in body)


def _first_table_row(rows: Rows, expected: ExpectedColumns) -> int:
    """Skip titles: rows at the top with a cell or two, above a table that has clearly more."""
    usual = Counter(sum(map(bool, row)) for row in rows[len(rows) // 2 :]).most_common(1)[0][0]
    width = max(map(filled_width, rows[len(rows) // 2 :]))
    known = {match_key(one) for one in expected.names}
    for top, row in enumerate(rows[:-1]):
        filled = [cell for cell in row if cell]
        is_comment = row[0].startswith(("# ", "|")) and filled_width(row) != width
        is_sparse = len(filled) < usual and (len(filled) == 1 or 2 * len(filled) <= usual or filled[0].endswith(":"))
        is_sparse |= len(filled) == 2 and filled_width(row) == 2 < width and _full_words(rows[top + 1 :], width)
        # A full row is a title too, if the header follows and this has another width or is a comment.
        is_sparse |= (len(row) != len(rows[-1]) or row[0].startswith("#")) and _all_names(rows[top + 1 :])
        is_data = (len(row) >= width or len(filled) > 1) and all(_NUMBER_LIKE.match(cell) for cell in filled)
        is_header = filled_width(row) == width and known.intersection(map(match_key, filled))
        if is_data or is_header or not (is_comment or is_sparse):
            # A row that looked like a title is data after all, unless a header follows or its width is wrong.
            if top and len(rows[top - 1]) >= width and not _full_words(rows[top:], width) and not is_header:
                return next(at for at in range(top) if len(rows[at]) >= width)
            return top
    return len(rows) - 1


def _all_names(rows: Rows) -> bool:
    """Whether the first row can only be a header: it is full, has words above numbers, and nothing in it fits in."""
    votes = _votes(rows[0], rows[1:])
    return all(rows[0]) and votes.count(_WORD_ABOVE_NUMBERS) >= 2 and min(votes) >= 0


def _full_words(rows: Rows, width: int) -> bool:
    """Whether the first row of this width looks like a header."""
    for at, row in enumerate(rows):
        if filled_width(row) >= width:
            return sum(_votes(row, rows[at + 1 :])) > 0
    return False


def _is_header(first: Sequence[str], body: Rows, name: str, expected: ExpectedColumns) -> bool:
    votes = _votes(first, body)
    known = {match_key(one) for one in expected.names if not one.isdigit()}
    if any(vote >= 0 and match_key(cell) in known for cell, vote in zip(first, votes, strict=True)):
        return True
    ayes, noes = sum(vote > 0 for vote in votes), sum(vote < 0 for vote in votes)
    if expected.layouts:
        return (ayes > noes and _WORD_ABOVE_NUMBERS in votes) or list(first) in map(list, expected.layouts)
    fitting = [cell for cell, vote in zip(first, votes, strict=True) if vote < 0]
    numbered = len(first) > 2 and list(first) == list(map(str, range(len(first))))
    if not noes or numbered or (_WORD_ABOVE_NUMBERS in votes and (ayes > noes or _rise(fitting))):
        return True
    if ayes and len(fitting) > 1 and _counts_up(fitting):  # Names such as 0, 1 or 2019, 2020 beside a word.
        return True
    if _WORD_ABOVE_NUMBERS not in votes and ayes <= noes:
        return False
    raise DataError(
        f"{name}: its first row looks partly like a header and partly like data. Add --header or --no-header."
    )


def _votes(first: Sequence[str], body: Rows) -> list[int]:
    """Each cell's vote on whether its row is a header; 0 abstains."""
    votes = []
    for position, cell in enumerate(map(without_full_stop, first)):
        rows = () if _VOTERS <= position < len(first) - _VOTERS else body
        below = [row[position] for row in rows if position < len(row) and row[position] not in MISSING_NUMBER]
        if cell in MISSING_NUMBER or not below:
            votes.append(0)
        elif sum(bool(_NUMBER_LIKE.match(value)) for value in below[:20]) >= _MOSTLY * len(below[:20]):
            votes.append(_FITS_IN if _NUMBER_LIKE.match(cell) or cell in below else _WORD_ABOVE_NUMBERS)
        else:
            seen = {match_key(without_full_stop(value)) for value in set(below)}
            votes.append(_FITS_IN if match_key(cell) in seen else _NEW_AMONG_REPEATS * (2 * len(seen) <= len(below)))
    return votes


def _counts_up(cells: Sequence[str]) -> bool:
    whole = all(cell.isdecimal() and len(cell) < 5 for cell in cells)
    return whole and all(int(b) - int(a) == 1 for a, b in pairwise(cells)) and not 1 < int(cells[0]) < 1800


def _rise(cells: Sequence[str]) -> bool:
    numbers = [re.match(r"\d+(\.\d+)?", cell) for cell in cells]
    return all(numbers) and all(a < b for a, b in pairwise(float(number[0]) for number in numbers if number))
