"""Categories: how a column's are gathered, and how they are matched."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.cells.spelling import MISSING, CategoryReader, MissingMarkers, match_key
from auc45cli.data.kinds.predictor import GetCells, HasMissing, Predictor, ReadContext, ReadResult, Spelling
from auc45cli.errors import quoted_list, require

if TYPE_CHECKING:
    from auc45cli.data.column import Cells


@dataclass(frozen=True, kw_only=True)
class Category(Predictor):
    name: str
    kind: Literal["nominal"] = "nominal"
    values: tuple[str, ...]
    spellings: dict[str, int] = field(default_factory=dict)  # Other spellings of them that training met.
    has_missing: HasMissing = False

    def __post_init__(self) -> None:
        require(len(set(self.values)) == len(self.values), "a category is given twice")
        require(set(self.spellings.values()) <= set(range(len(self.values))), "a spelling is of no category")

    @staticmethod
    def gather(cells: Cells, spelling: Spelling, clean: Callable[[str], str] = str.strip) -> tuple[Category, Floats]:
        """A training column's categories, in order and each in its commonest spelling, and each row's."""
        if cells.field.kind == "nominal":
            return Category._declared(cells, spelling)
        gaps, words = MissingMarkers(MISSING, spelling.na), list(map(clean, cells.words))
        keys = [None if word in gaps else match_key(word, spelling.case_sensitive) for word in words]
        groups: dict[str, dict[str, int]] = {}
        for key, word, rows in zip(keys, words, cells.counts.tolist(), strict=True):
            if key is not None:
                group = groups.setdefault(key, {})
                group[word] = group.get(word, 0) + rows
        code = {key: at for at, key in enumerate(sorted(groups, key=_whole_numbers_first))}
        values = tuple(min(groups[key], key=lambda word: (-groups[key][word], word)) for key in code)
        others = {word: at for key, at in code.items() for word in sorted(groups[key]) if word != values[at]}
        codes = np.array([np.nan if key is None else code[key] for key in keys], float)
        return Category(name=cells.name, values=values, spellings=others), cells.spread(codes)

    @staticmethod
    def _declared(cells: Cells, spelling: Spelling) -> tuple[Category, Floats]:
        values = tuple(value for value in cells.field.values if value not in spelling.na)
        codes = np.array(list(map(CategoryReader(values, False, (*spelling.na, "<null>")), cells.words)), float)
        if (codes == len(values)).any():
            raise cells.fault(codes == len(values), f"is not among the declared values {quoted_list(values)}.")
        return Category(name=cells.name, values=values), cells.spread(codes)

    @property
    def n_categories(self) -> int:
        return len(self.values)

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        if self.name not in context.category_readers:
            context.category_readers[self.name] = self.reader(context.spelling)
        reader = context.category_readers[self.name]
        cells = get_cells(self.name)
        codes = cells.spread(np.array(list(map(reader, cells.words)), float))
        return ReadResult(codes, int(np.count_nonzero(codes == reader.unseen)))

    def threshold_text(self, threshold: float) -> str:
        raise TypeError("Categories have no order.")

    def reader(self, spelling: Spelling) -> CategoryReader:
        return CategoryReader(self.values, spelling.case_sensitive, spelling.na)


def _whole_numbers_first(word: str) -> tuple[bool, int, str]:
    return not word.isdecimal(), len(word) if word.isdecimal() else 0, word
