"""This module decides when the words among a column's numbers or times count as missing values."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import Bools
from auc45cli.data.kinds.conventions import MAX_CODE_VALUES

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

# A column of many distinct values may also hold words, if they are within any one of these three limits.
_MAX_WORD_ROW_SHARE = 0.05
_MAX_DISTINCT_WORDS = 3
_MIN_DISTINCT_VALUES_PER_WORD = 10


def are_few_words(cells: Cells, is_value: Bools, is_word: Bools) -> bool:
    """Return whether a training column has so few words, if any, that they can count as missing. Masks are [texts]."""
    if not is_word.any():
        return True
    n_values = is_value.sum()
    words_are_rare = cells.counts[is_word].sum() < _MAX_WORD_ROW_SHARE * len(cells)
    words_are_few = is_word.sum() <= max(_MAX_DISTINCT_WORDS, n_values // _MIN_DISTINCT_VALUES_PER_WORD)
    return bool(n_values > MAX_CODE_VALUES and (words_are_rare or words_are_few))


def count_new_words(cells: Cells, is_unreadable: Bools, is_new_word: Callable[[str], bool], expected: str) -> int:
    """Return the number of rows whose text is unreadable. Raise DataError unless each such text is a new word.

    `expected` says what a cell should be, as in "a number".
    """
    if not is_unreadable.any():
        return 0
    indices = np.flatnonzero(is_unreadable).tolist()
    is_error = is_unreadable.copy()
    is_error[indices] = [not is_new_word(cells.unique_strings[index]) for index in indices]
    if is_error.any():
        raise cells.cell_error(is_error, f"is not {expected}. Correct it, or name it as missing with --na.")
    return int(cells.counts[is_unreadable].sum())
