"""This module writes the SQL that reads a column of categories, ordered or not."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from auc45cli.data.cells.spelling import MISSING, MissingMarkers, as_decimal, match_key
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.ordinal import Ordinal
from auc45cli.data.kinds.predictor import Spelling
from auc45cli.errors import ModelError, quoted
from auc45cli.render.exports.sql.engines import Steps

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# Engines disagree on the lower case of this letter, so it is replaced before they see it.
_DOTTED_I = {"\u0130": "i\u0307"}


def category_sql(column: Category, steps: Steps, spelling: Spelling) -> str:
    """The cell as a key, or NULL if it is missing. `category_keys` gives each category's keys."""
    engine, form = steps.engine, _KeyForm.of(column, spelling)
    key = steps.text
    if form.folds:
        key = f"LOWER({engine.replacing(engine.replacing(key, {'  ': ' '}), {'  ': ' ', **_DOTTED_I})})"
    if form.strips_zeros:
        key = steps.add("folded", key)
        stripped = engine.replacing(f"RTRIM(REPLACE({key}, '0', ' '))", {" ": "0"})
        key = engine.case([(f"{key} LIKE '%.%0' AND {key} NOT LIKE '% %' AND {key} NOT LIKE '%e%'", stripped)], key)
    cases = []
    if None in column.reader(spelling).by_number.values():
        if steps.is_text is None:
            raise ModelError(
                f"{quoted(column.name)} has codes, such as 7 and 007, that a column of numbers would merge. "
                "Name a --dialect, so that the query can check the column's type."
            )
        cases.append((f"{steps.text} <> '' AND NOT ({steps.is_text})", steps.failure("needs a column of text", "text")))
    for cell in (steps.untrimmed, steps.text) if form.exact else ():
        cases.append((engine.is_in(cell, form.exact), engine.concat("'='", cell, "'='")))
    gaps = MissingMarkers(MISSING, spelling.na)
    cases.append((engine.is_in(steps.text, [gap for gap in gaps.texts if gap not in column.values]), "NULL"))
    if gaps.numbers:
        numbers = [form.key(text) for number in gaps.numbers for text in _as_printed(repr(number))]
        cases.append((engine.is_in(key, numbers), "NULL"))
    return engine.case(cases, key)


def category_keys(column: Category, spelling: Spelling) -> list[list[str]]:
    """For each category, the keys that `category_sql` makes of the spellings that `reader` takes for it."""
    reader, form = column.reader(spelling), _KeyForm.of(column, spelling)
    keys: list[dict[str, None]] = [{f"={value}=": None} if value in form.exact else {} for value in column.values]
    typed = [*column.values, *column.spellings]
    for text in [*(one for word in typed for one in _respelt(word, form.folds)), *reader.by_truth]:
        for key in form.keys(text):
            if (
                (code := reader(key)) is not None
                and code == reader(text) != reader.unseen
                and column.values[code] not in form.exact
            ):
                keys[code][key] = None
    return [list(some) for some in keys]


def ordinal_sql(column: Ordinal, steps: Steps, spelling: Spelling) -> str:
    key, engine = steps.add("key", category_sql(column, steps, spelling)), steps.engine
    ranks = [(engine.is_in(key, keys), str(rank)) for rank, keys in enumerate(category_keys(column, spelling))]
    return engine.case(ranks, "NULL")


@dataclass(frozen=True)
class _KeyForm:
    """What SQL does to a column's cells before it compares them."""

    folds: bool  # Lower the case, and close up runs of spaces.
    strips_zeros: bool  # Those after a decimal point, which a numeric type adds.
    exact: tuple[str, ...]  # Categories that those steps would merge, and so are matched as they are.

    @staticmethod
    def of(column: Category, spelling: Spelling) -> "_KeyForm":
        reader = column.reader(spelling)
        folded = Counter(match_key(value, spelling.case_sensitive) for value in column.values)
        exact = [value for value in column.values if folded[match_key(value, spelling.case_sensitive)] > 1]
        numeric = bool(reader.by_number or reader.by_truth or reader.missing_markers.numbers)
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
        for case in (text, match_key(text), text.upper(), text.title(), text.capitalize()):
            yield from (unicodedata.normalize(form, case) for form in ("NFC", "NFD"))
    if folds and "ss" in text.lower():
        yield text.lower().replace("ss", "ß")


def _as_printed(text: str) -> Iterator[str]:
    if (number := as_decimal(text)) is not None:
        plain = f"{number:f}" if "." not in f"{number:f}" else f"{number:f}".rstrip("0").removesuffix(".")
        yield from (plain, plain if "." in plain else f"{plain}.0")
