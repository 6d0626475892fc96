"""This module decides whether a row is a header or data, by comparing each of its cells with the cells below.

Each cell casts a vote. A positive vote is for a header, a negative vote is for data, and 0 abstains. All the rows
that these functions take have stripped cells.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

from auc45cli.data.cells.spelling import MISSING_NUMBER, match_key, without_full_stop
from auc45cli.data.source import ExpectedColumns
from auc45cli.errors import DataError

Rows = Sequence[Sequence[str]]

# This matches the start of a number, with any sign or currency, and is much cheaper than parsing the number.
STARTS_LIKE_NUMBER = re.compile(r"[-+(\u2212]?[$€£¥]? ?[-.,]?\d|[-+]?inf(inity)?$", re.IGNORECASE)

_WORD_ABOVE_NUMBERS = 2  # The cell is a word in a column of numbers, which is strong evidence of a header.
_NEW_AMONG_REPEATS = 1  # The column's values repeat, but the cell is not one of them.
_ABSTAIN = 0
_LIKE_DATA = -1  # The cell is a number above numbers, or it occurs again below.

_VOTING_COLUMNS_AT_EACH_END = 40  # In a wide table these are enough, so the columns between them abstain.
# A column counts as numeric if this share of its first values start like numbers.
_NUMERIC_SAMPLE_SIZE = 20
_MIN_NUMERIC_SHARE = 0.8
_MIN_YEAR = 1800  # Consecutive numbers from here on are taken for years.
_MAX_NAME_DIGITS = 4  # A number that names a column is a position or a year.


def expected_name_keys(expected: ExpectedColumns) -> set[str]:
    """Return the match keys of the expected names, without those that are digits, which a data row may hold too."""
    return {match_key(name) for name in expected.names if not name.isdigit()}


def is_header(row: Sequence[str], rows_below: Rows, file_name: str, expected: ExpectedColumns) -> bool:
    """Return whether a table's first row is a header. Raise DataError if the evidence conflicts."""
    votes = _cast_votes(row, rows_below)
    name_keys = expected_name_keys(expected)
    if any(vote >= 0 and match_key(cell) in name_keys for cell, vote in zip(row, votes, strict=True)):
        return True

    data_like_cells = [cell for cell, vote in zip(row, votes, strict=True) if vote < 0]
    n_for_header = sum(vote > 0 for vote in votes)
    has_majority = n_for_header > len(data_like_cells)
    has_word_above_numbers = _WORD_ABOVE_NUMBERS in votes
    if expected.layouts:
        # The caller can name the columns by position, so only strong evidence makes this row a header.
        is_expected_header = any(list(row) == list(names) for names in expected.layouts)
        return is_expected_header or (has_majority and has_word_above_numbers)

    if not data_like_cells:
        return True
    if len(row) > 2 and list(row) == [str(position) for position in range(len(row))]:  # pandas names columns so.
        return True
    if has_word_above_numbers and (has_majority or _are_increasing_numbers(data_like_cells)):
        return True
    if n_for_header and len(data_like_cells) > 1 and _are_positions_or_years(data_like_cells):
        return True
    if not has_word_above_numbers and not has_majority:
        return False
    raise DataError(
        f"{file_name}: its first row looks partly like a header and partly like data. Add --header or --no-header."
    )


def leans_towards_header(row: Sequence[str], rows_below: Rows) -> bool:
    """Return whether a row's votes for a header outweigh its votes for data."""
    return sum(_cast_votes(row, rows_below)) > 0


def has_no_data_like_cell(row: Sequence[str], rows_below: Rows) -> bool:
    """Return whether none of a row's cells resembles the values below it."""
    return _LIKE_DATA not in _cast_votes(row, rows_below)


def is_certainly_header(row: Sequence[str], rows_below: Rows) -> bool:
    """Return whether a row has no blank cell, at least two words above numbers, and no cell that resembles data."""
    if not all(row):
        return False
    votes = _cast_votes(row, rows_below)
    return votes.count(_WORD_ABOVE_NUMBERS) >= 2 and _LIKE_DATA not in votes


def describes_columns(row: Sequence[str], rows_below: Rows) -> bool:
    """Return whether a row below the header holds something like survey questions or units, rather than data.

    No cell may resemble data, and at least two must stand out from their columns.
    """
    votes = _cast_votes(row, rows_below)
    unusual_cells = [cell for cell, vote in zip(row, votes, strict=True) if vote > 0]
    if _LIKE_DATA in votes or len(unusual_cells) < 2:
        return False
    # Two rare categories may meet in a data row by chance, so more evidence is needed. A survey's second header
    # often repeats one text, such as "Response".
    has_repeated_cell = len(set(unusual_cells)) < len(unusual_cells)
    return _WORD_ABOVE_NUMBERS in votes or len(unusual_cells) > 2 or has_repeated_cell


def _cast_votes(row: Sequence[str], rows_below: Rows) -> list[int]:
    """Return each cell's vote on whether its row is a header."""
    votes = []
    for position, cell in enumerate(row):
        if _VOTING_COLUMNS_AT_EACH_END <= position < len(row) - _VOTING_COLUMNS_AT_EACH_END:
            votes.append(_ABSTAIN)
            continue
        cells_below = [other_row[position] for other_row in rows_below if position < len(other_row)]
        values_below = [value for value in cells_below if value not in MISSING_NUMBER]
        votes.append(_cast_vote(without_full_stop(cell), values_below))
    return votes


def _cast_vote(cell: str, values_below: list[str]) -> int:
    """Return one cell's vote, given the values below it that are not missing."""
    if cell in MISSING_NUMBER or not values_below:
        return _ABSTAIN

    sample = values_below[:_NUMERIC_SAMPLE_SIZE]
    n_numbers = sum(1 for value in sample if STARTS_LIKE_NUMBER.match(value))
    if n_numbers >= _MIN_NUMERIC_SHARE * len(sample):
        if STARTS_LIKE_NUMBER.match(cell) or cell in values_below:
            return _LIKE_DATA
        return _WORD_ABOVE_NUMBERS

    distinct_keys = {match_key(without_full_stop(value)) for value in set(values_below)}
    if match_key(cell) in distinct_keys:
        return _LIKE_DATA
    # A new value says nothing in a column whose values are mostly distinct anyway.
    values_repeat = 2 * len(distinct_keys) <= len(values_below)
    return _NEW_AMONG_REPEATS if values_repeat else _ABSTAIN


def _are_positions_or_years(cells: Sequence[str]) -> bool:
    """Return whether the cells are consecutive whole numbers from 0, 1 or a year, as in `0,1,2` or `2019,2020`."""
    if not all(cell.isdecimal() and len(cell) <= _MAX_NAME_DIGITS for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    are_consecutive = all(right == left + 1 for left, right in pairwise(numbers))
    return are_consecutive and (numbers[0] <= 1 or numbers[0] >= _MIN_YEAR)


def _are_increasing_numbers(cells: Sequence[str]) -> bool:
    """Return whether the cells start with increasing numbers, as names such as `10mg,20mg,50mg` do."""
    numbers = []
    for cell in cells:
        match = re.match(r"\d+(\.\d+)?", cell)
        if match is None:
            return False
        numbers.append(float(match[0]))
    return all(left < right for left, right in pairwise(numbers))
