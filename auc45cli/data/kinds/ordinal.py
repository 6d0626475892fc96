"""Ordered categories. A row's value is its category's rank, so tests are thresholds; a new category is missing."""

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

_MAX_LISTED_VALUES = 8
_NUMBER = re.compile(r"((?:^-)?\d+(?:,\d{3})*(?:\.\d+)?)")
_UNIT = re.compile(r"\d\+?\s*(k|m|bn|hour|day|week|month|year)s?\b")
_BELOW, _ABOVE = re.compile(r"(<=?|≤|under|less than|up to)\s*"), re.compile(r"(>=?|≥|over|more than)\s*")


@dataclass(frozen=True, kw_only=True)
class Ordinal(Category):
    kind: Literal["ordinal"] = "ordinal"  # type: ignore[assignment]

    @staticmethod
    def in_order(cells: Cells, spelling: Spelling, order: Sequence[str]) -> tuple[Ordinal, Floats]:
        """A training column in the order given, or else the one that its file declares, or else the natural one."""
        found, codes = Category.gather(cells, spelling)
        order = [value for value in order or cells.field.values if value not in spelling.na]
        if not order and not has_natural_order(found.values):
            flag = shell_flag("--ordinal", f"{cells.name}=LOW,MIDDLE,HIGH")
            raise DataError(
                f"{cells.source.name}: {quoted_list(found.values)} have no natural order. Give one, as in {flag}."
            )
        order = order or sorted(found.values, key=natural_key)
        reader = CategoryReader(order, spelling.case_sensitive, ())
        ranks = np.array([*map(reader, found.values), None], float)[np.nan_to_num(codes, nan=-1).astype(np.intp)]
        if (unplaced := ranks == reader.unseen).any():
            lacking = quoted_list([found.values[int(code)] for code in np.unique(codes[unplaced])])
            raise DataError(f"{cells.source.name}: the order given for {quoted(cells.name)} lacks {lacking}.")
        met = {word: reader(word) for word in (*found.values, *found.spellings) if word not in order}
        spellings = {word: rank for word, rank in met.items() if rank is not None and rank != reader.unseen}
        return Ordinal(name=cells.name, values=tuple(order), spellings=spellings), ranks

    @property
    def n_categories(self) -> int:
        return 0

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        result = super().read(get_cells, context)
        result.values[result.values == len(self.values)] = np.nan
        return result

    def training_note(self) -> str | None:
        listed = self.values
        if len(listed) > _MAX_LISTED_VALUES:
            listed = (*listed[:3], "...", *listed[-2:])
        return f"{self.name} in the order {', '.join(listed)}"

    def between(self, low: float | None, high: float | None) -> range:
        """The ranks for which low < rank <= high."""
        first = 0 if low is None else max(floor(low) + 1, 0)
        return range(first, len(self.values) if high is None else min(floor(high) + 1, len(self.values)))

    def threshold_text(self, threshold: float) -> str:
        """The last category that is not above it."""
        return self.values[max(self.between(None, threshold).stop - 1, 0)]


def has_natural_order(values: Sequence[str]) -> bool:
    """Words such as low and high have none, nor have numbers in different units. One word, as in `more`, goes last."""
    words = [value for value in values if len(value) > 1 and not any(map(str.isdigit, value))]
    return len(words) < 2 and len({unit for value in values for unit in _UNIT.findall(value.lower())}) < 2


def natural_key(value: str) -> tuple[list[str | float], int]:
    """As people sort: A2 before A10, and `< 1 year` before `1 year` before `10+ years`."""
    text, side = match_key(value), 0
    if mark := _BELOW.match(text) or _ABOVE.match(text):
        text, side = text[mark.end() :], -1 if mark.re is _BELOW else 1
    pieces = _NUMBER.split(text)
    key: list[str | float] = [float(piece.replace(",", "")) if at % 2 else piece for at, piece in enumerate(pieces)]
    if side:  # It comes before, or after, all else that begins with its number.
        key = [*key[:2], "" if side < 0 else "\U0010ffff"][: max(len(key), 1)]
    return key, side
