"""Categories: how a column's are gathered, and how they are matched here, in SQL and in Python."""

from __future__ import annotations

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.cells.spelling import MISSING, CategoryReader, Gaps, as_decimal, fold
from auc45cli.errors import ModelError, listing, quoted, require

if TYPE_CHECKING:
    from auc45cli.data.column import Cells
    from auc45cli.data.schema import Spelling
    from auc45cli.render.exports.engines import Steps

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Engines disagree on the lower case of this letter, so it is replaced before they see it.
_DOTTED_I = {"\u0130": "i\u0307"}


@dataclass(frozen=True, kw_only=True)
class Category:
    name: str
    kind: Literal["nominal"] = "nominal"
    values: tuple[str, ...]
    spellings: dict[str, int] = field(default_factory=dict)  # Other spellings of them that training met.
    has_gaps: bool = False  # Whether training met a missing value.

    def __post_init__(self) -> None:
        require(len(set(self.values)) == len(self.values), "a category is given twice")
        require(set(self.spellings.values()) <= set(range(len(self.values))), "a spelling is of no category")

    @staticmethod
    def gather(cells: Cells, spelling: Spelling, clean: Callable[[str], str] = str.strip) -> tuple[Category, Floats]:
        """A training column's categories, in order and each in its commonest spelling, and each row's."""
        if cells.field.kind == "nominal":
            return Category._declared(cells, spelling)
        gaps, words = Gaps(MISSING, spelling.na), list(map(clean, cells.words))
        keys = [None if word in gaps else fold(word, spelling.case_sensitive) for word in words]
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
            raise cells.fault(codes == len(values), f"is not among the declared values {listing(values)}.")
        return Category(name=cells.name, values=values), cells.spread(codes)

    def threshold_text(self, threshold: float) -> str:
        raise TypeError("Categories have no order.")

    def reader(self, spelling: Spelling) -> CategoryReader:
        return CategoryReader(self.values, spelling.case_sensitive, spelling.na)

    def python(self, cell: str, spelling: Spelling) -> tuple[str, str]:
        """The source of a reader, and of its arguments for one cell."""
        return f"CategoryReader({self.values!r}, {spelling.case_sensitive}, {spelling.na!r})", cell

    def sql(self, steps: Steps, spelling: Spelling) -> str:
        """The cell as a key, or NULL if it is missing. `sql_keys` gives each category's keys."""
        engine, form = steps.engine, _KeyForm.of(self, spelling)
        key = steps.text
        if form.folds:
            key = f"LOWER({engine.replacing(engine.replacing(key, {'  ': ' '}), {'  ': ' ', **_DOTTED_I})})"
        if form.strips_zeros:
            key = steps.add("folded", key)
            stripped = engine.replacing(f"RTRIM(REPLACE({key}, '0', ' '))", {" ": "0"})
            key = engine.case([(f"{key} LIKE '%.%0' AND {key} NOT LIKE '% %' AND {key} NOT LIKE '%e%'", stripped)], key)
        cases = []
        if None in self.reader(spelling).by_number.values():
            if steps.is_text is None:
                raise ModelError(
                    f"{quoted(self.name)} has codes, such as 7 and 007, that a column of numbers would merge. "
                    "Name a --dialect, so that the query can check the column's type."
                )
            cases.append(
                (f"{steps.text} <> '' AND NOT ({steps.is_text})", steps.failure("needs a column of text", "text"))
            )
        for cell in (steps.untrimmed, steps.text) if form.exact else ():
            cases.append((engine.is_in(cell, form.exact), engine.concat("'='", cell, "'='")))
        gaps = Gaps(MISSING, spelling.na)
        cases.append((engine.is_in(steps.text, [gap for gap in gaps.texts if gap not in self.values]), "NULL"))
        if gaps.numbers:
            numbers = [form.key(text) for number in gaps.numbers for text in _as_printed(repr(number))]
            cases.append((engine.is_in(key, numbers), "NULL"))
        return engine.case(cases, key)

    def sql_keys(self, spelling: Spelling) -> list[list[str]]:
        """For each category, the keys that `sql` makes of the spellings that `reader` takes for it."""
        reader, form = self.reader(spelling), _KeyForm.of(self, spelling)
        keys: list[dict[str, None]] = [{f"={value}=": None} if value in form.exact else {} for value in self.values]
        typed = [*self.values, *self.spellings]
        for text in [*(one for word in typed for one in _respelt(word, form.folds)), *reader.by_truth]:
            for key in form.keys(text):
                if (
                    (code := reader(key)) is not None
                    and code == reader(text) != reader.unseen
                    and self.values[code] not in form.exact
                ):
                    keys[code][key] = None
        return [list(some) for some in keys]


@dataclass(frozen=True)
class _KeyForm:
    """What SQL does to a column's cells before it compares them."""

    folds: bool  # Lower the case, and close up runs of spaces.
    strips_zeros: bool  # Those after a decimal point, which a numeric type adds.
    exact: tuple[str, ...]  # Categories that those steps would merge, and so are matched as they are.

    @staticmethod
    def of(column: Category, spelling: Spelling) -> _KeyForm:
        reader = column.reader(spelling)
        folded = Counter(fold(value, spelling.case_sensitive) for value in column.values)
        exact = [value for value in column.values if folded[fold(value, spelling.case_sensitive)] > 1]
        numeric = bool(reader.by_number or reader.by_truth or reader.gaps.numbers)
        stripped = Counter(map(_without_zeros, column.values))
        if numeric:
            exact += [value for value in column.values if stripped[_without_zeros(value)] > 1]
        return _KeyForm(not spelling.case_sensitive, numeric, tuple(dict.fromkeys(exact)))

    def key(self, text: str) -> str:
        return next(self.keys(text))

    def keys(self, text: str) -> Iterator[str]:
        """What engines make of a text. Some lower only ASCII, and some lower a final sigma as any other."""
        text = text.strip(" ")
        lowered = [text]
        if self.folds:
            text = re.sub(" +", " ", text).translate(str.maketrans(_DOTTED_I))
            lowered = [text.lower(), "".join(map(str.lower, text)), text.translate(_ASCII_LOWER)]
        return map(_without_zeros, lowered) if self.strips_zeros else iter(lowered)


def _without_zeros(text: str) -> str:
    return text.rstrip("0") if "." in text and not set(text) & set(" e") else text


def _respelt(text: str, folds: bool) -> Iterator[str]:
    """A text as people retype it, and as a numeric type prints it."""
    yield text
    yield from _as_printed(text.strip())
    if folds and not (text.isascii() and text.isprintable()):
        for case in (text, fold(text), text.upper(), text.title(), text.capitalize()):
            yield from (unicodedata.normalize(form, case) for form in ("NFC", "NFD"))
    if folds and "ss" in text.lower():
        yield text.lower().replace("ss", "ß")


def _as_printed(text: str) -> Iterator[str]:
    if (number := as_decimal(text)) is not None:
        plain = f"{number:f}" if "." not in f"{number:f}" else f"{number:f}".rstrip("0").removesuffix(".")
        yield from (plain, plain if "." in plain else f"{plain}.0")


def _whole_numbers_first(word: str) -> tuple[bool, int, str]:
    return not word.isdecimal(), len(word) if word.isdecimal() else 0, word
