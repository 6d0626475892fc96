"""This module defines a column of unordered categories."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer

from auc45cli.arrays import Bools, Floats
from auc45cli.data.cells.spelling import MISSING, CategoryReader, MissingMarkers, match_key
from auc45cli.data.kinds.predictor import (
    GetCells,
    HasMissing,
    Predictor,
    ReadContext,
    ReadResult,
    Spelling,
    without_empty,
)
from auc45cli.data.streams.text import is_unicode
from auc45cli.errors import quoted_list, require

if TYPE_CHECKING:
    from auc45cli.data.column import Cells


@dataclass(frozen=True, kw_only=True)
class Category(Predictor):
    """A Category is a nominal column. A row's value is its code, which is the index of its category in `values`."""

    name: str
    kind: Literal["nominal"] = "nominal"
    values: tuple[str, ...]
    spellings: dict[str, int] = field(default_factory=dict)  # The code of each other spelling that training had.
    has_missing: HasMissing = False
    has_rare: bool = False  # This is true if training also had rare categories, which are read as unseen ones.

    def __post_init__(self) -> None:
        require(len(set(self.values)) == len(self.values), "a category is given twice")
        codes = set(range(len(self.values)))
        require(set(self.spellings.values()) <= codes, "a spelling refers to an unknown category")

    @model_serializer(mode="wrap")
    def _to_record(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return without_empty(serialise(self), "has_rare")

    @staticmethod
    def from_cells(
        cells: Cells, spelling: Spelling, clean: Callable[[str], str] = str.strip
    ) -> tuple[Category, Floats]:
        """Return a training column's definition, and each row's code.

        Unless the file declares the categories, they are sorted, and each is named by its most common spelling.
        """
        if cells.field.kind == "nominal":
            return Category._from_declared_values(cells, spelling)
        missing_markers = MissingMarkers(MISSING, spelling.missing_in(cells.name))
        texts = list(map(clean, cells.unique_strings))
        # Spellings of one category, such as `Yes` and `yes`, share a key.
        keys = [None if text in missing_markers else match_key(text, spelling.case_sensitive) for text in texts]
        spelling_counts: dict[str, dict[str, int]] = {}
        for key, text, n_rows in zip(keys, texts, cells.counts.tolist(), strict=True):
            if key is not None:
                counts = spelling_counts.setdefault(key, {})
                counts[text] = counts.get(text, 0) + n_rows

        code_of_key = {key: code for code, key in enumerate(sorted(spelling_counts, key=_whole_numbers_first))}
        values = []
        other_spellings = {}
        for key, code in code_of_key.items():
            counts = spelling_counts[key]
            # The spellings are sorted, so a tie goes to the first in alphabetical order.
            variants = sorted(counts)
            most_common = max(variants, key=counts.__getitem__)
            values.append(most_common)
            for text in variants:
                if text != most_common:
                    other_spellings[text] = code
        codes = np.array([np.nan if key is None else code_of_key[key] for key in keys], float)
        return Category(name=cells.name, values=tuple(values), spellings=other_spellings), cells.expand_to_rows(codes)

    @staticmethod
    def _from_declared_values(cells: Cells, spelling: Spelling) -> tuple[Category, Floats]:
        na = spelling.missing_in(cells.name)
        values = tuple(value for value in cells.field.values if value not in na)
        # KEEL's files write a missing value as <null>.
        reader = CategoryReader(values, False, (*na, "<null>"))
        codes = np.array(list(map(reader, cells.unique_strings)), float)
        is_undeclared = codes == reader.unseen_index
        if is_undeclared.any():
            raise cells.cell_error(is_undeclared, f"is not among the declared values {quoted_list(values)}.")
        return Category(name=cells.name, values=values), cells.expand_to_rows(codes)

    @property
    def n_categories(self) -> int:
        """Return the number of categories."""
        return len(self.values)

    def unused(self) -> Self:
        """Return the definition without any category."""
        return replace(self, values=(), spellings={})

    def with_only(self, is_kept: Bools) -> Self:
        """Return the definition with only some categories. The others were rare, and are no longer known."""
        new_code = {old: new for new, old in enumerate(np.flatnonzero(is_kept).tolist())}
        spellings = {text: new_code[code] for text, code in self.spellings.items() if code in new_code}
        return replace(self, values=tuple(self.values[code] for code in new_code), spellings=spellings, has_rare=True)

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        """Return each row's code. A category that training did not have gets the code `len(values)`."""
        if self.name not in context.category_readers:
            context.category_readers[self.name] = self.reader(context.spelling)
        reader = context.category_readers[self.name]
        cells = get_cells(self.name)
        text_codes = np.array(list(map(reader, cells.unique_strings)), float)
        self.check_decoded(cells, text_codes == reader.unseen_index, context.spelling)
        codes = cells.expand_to_rows(text_codes)
        return ReadResult(codes, int(np.count_nonzero(codes == reader.unseen_index)))

    @property
    def is_ascii(self) -> bool:
        """Return whether the categories are the same bytes in every common encoding."""
        return all(map(str.isascii, (*self.values, *self.spellings)))

    def check_decoded(self, cells: Cells, is_unseen: Bools, spelling: Spelling) -> None:
        """Raise DataError if a wrong guess at the file's encoding may be why a text is unseen. The mask is [texts].

        That can happen only after training on Unicode, since any other training encoding guides the guess.
        """
        decoding = cells.source.decoding
        if not (decoding.is_guess and spelling.encoding and is_unicode(spelling.encoding) and is_unseen.any()):
            return
        may_be_garbled = is_unseen & cells.matches(r"[^\x00-\x7f]")
        if may_be_garbled.any() and not self.is_ascii:
            raise cells.cell_error(
                may_be_garbled,
                f"is a value that training never saw, and the file's encoding was only guessed to be "
                f"{decoding.encoding}. Name it with --encoding: {decoding.encoding} if that value is spelt rightly, "
                "or else another, such as cp1252 for Western Europe. Or save the file as UTF-8.",
            )

    def threshold_text(self, threshold: float) -> str:
        """Raise TypeError, because a nominal column is never split by a threshold."""
        raise TypeError("Categories have no order.")

    def reader(self, spelling: Spelling) -> CategoryReader:
        """Return a function from one cell to its code."""
        return CategoryReader(self.values, spelling.case_sensitive, spelling.missing_in(self.name))


def _whole_numbers_first(text: str) -> tuple[bool, int, str]:
    """Return a sort key that puts whole numbers first, shortest first, and then other texts alphabetically."""
    if text.isdecimal():
        return False, len(text), text
    return True, 0, text
