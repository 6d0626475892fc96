"""This module defines a column of ordered categories, and the natural order that it has by default."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import floor
from typing import TYPE_CHECKING, Literal

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.cells.spelling import CategoryReader, match_key
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.predictor import GetCells, ReadContext, ReadResult, Spelling
from auc45cli.errors import DataError, quoted, quoted_list, shell_flag

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

_MAX_LISTED_VALUES = 8  # The training report shortens a longer order, so that it fits on a line.
_NUMBER = re.compile(r"((?:^-)?\d+(?:,\d{3})*(?:\.\d+)?)")
_UNIT = re.compile(r"\d\+?\s*(k|m|bn|hour|day|week|month|year)s?\b")
_BELOW = re.compile(r"(<=?|≤|under|less than|up to)\s*")
_ABOVE = re.compile(r"(>=?|≥|over|more than)\s*")
_LAST_CHARACTER = "\U0010ffff"  # This sorts after any other text.


@dataclass(frozen=True, kw_only=True)
class Ordinal(Category):
    """An Ordinal is a column of ordered categories. A row's value is its category's rank, so splits are thresholds."""

    kind: Literal["ordinal"] = "ordinal"  # type: ignore[assignment]

    @staticmethod
    def from_ordered_cells(cells: Cells, spelling: Spelling, order: Sequence[str]) -> tuple[Ordinal, Floats]:
        """Return a training column's definition, and each row's rank.

        If `order` is empty, the file's declared order is used, or else the natural one.
        """
        nominal, codes = Category.from_cells(cells, spelling)
        order = [value for value in order or cells.field.values if value not in spelling.missing_in(cells.name)]
        if not order:
            if not has_natural_order(nominal.values):
                flag = shell_flag("--ordinal", f"{cells.name}=LOW,MIDDLE,HIGH")
                listed = quoted_list(nominal.values)
                raise DataError(f"{cells.source.name}: {listed} have no natural order. Give one, as in {flag}.")
            order = sorted(nominal.values, key=natural_key)
        reader = CategoryReader(order, spelling.case_sensitive, ())
        # A missing value gets the code -1, which selects the NaN at the end.
        rank_of_code = np.array([*map(reader, nominal.values), np.nan], float)
        ranks = rank_of_code[np.nan_to_num(codes, nan=-1).astype(np.intp)]
        is_unranked = ranks == reader.unseen_index
        if is_unranked.any():
            listed = quoted_list([nominal.values[int(code)] for code in np.unique(codes[is_unranked])])
            raise DataError(f"{cells.source.name}: the order given for {quoted(cells.name)} lacks {listed}.")
        other_spellings = {}
        for text in (*nominal.values, *nominal.spellings):
            rank = reader(text)
            if text not in order and rank is not None and rank != reader.unseen_index:
                other_spellings[text] = rank
        return Ordinal(name=cells.name, values=tuple(order), spellings=other_spellings), ranks

    @property
    def n_categories(self) -> int:
        """Return 0, because splits are thresholds and never group the categories."""
        return 0

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        """Return each row's rank. A category that training did not have has no rank, and so is missing."""
        result = super().read(get_cells, context)
        result.values[result.values == len(self.values)] = np.nan
        return result

    def threshold_text(self, threshold: float) -> str:
        """Return the last category whose rank is not above the threshold."""
        return self.values[max(self.between(None, threshold).stop - 1, 0)]

    def training_note(self) -> str | None:
        """Return a phrase that shows the order."""
        listed = self.values
        if len(listed) > _MAX_LISTED_VALUES:
            listed = (*listed[:3], "...", *listed[-2:])
        return f"{self.name} in the order {', '.join(listed)}"

    def between(self, low: float | None, high: float | None) -> range:
        """Return the ranks for which low < rank <= high. A bound of None is no bound."""
        start = 0 if low is None else max(floor(low) + 1, 0)
        stop = len(self.values) if high is None else min(floor(high) + 1, len(self.values))
        return range(start, stop)


def has_natural_order(values: Sequence[str]) -> bool:
    """Return whether `natural_key` can be trusted to order these values.

    Words such as `low` and `high` have no natural order, and neither do numbers in different units. A single word,
    such as `more`, is allowed and goes last.
    """
    words = [value for value in values if len(value) > 1 and not any(map(str.isdigit, value))]
    units = {unit for value in values for unit in _UNIT.findall(value.lower())}
    return len(words) < 2 and len(units) < 2


def natural_key(value: str) -> tuple[list[str | float], int]:
    """Return a key that sorts as people do: A2 before A10, and `< 1 year` before `1 year` before `10+ years`."""
    text = match_key(value)
    side = 0  # This becomes -1 for a value below its number, and 1 for a value above it.
    prefix = _BELOW.match(text) or _ABOVE.match(text)
    if prefix:
        text = text[prefix.end() :]
        side = -1 if prefix.re is _BELOW else 1
    # Splitting on a captured group puts the numbers at the odd indices.
    pieces = _NUMBER.split(text)
    key: list[str | float] = [
        float(piece.replace(",", "")) if index % 2 else piece for index, piece in enumerate(pieces)
    ]
    if side and len(key) > 1:
        # Such a value comes before, or after, every other value that begins with the same number.
        key = [*key[:2], "" if side < 0 else _LAST_CHARACTER]
    return key, side
