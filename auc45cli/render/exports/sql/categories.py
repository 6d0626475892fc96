"""This module writes the SQL that reads a column of categories, ordered or not.

SQL cannot run `CategoryReader`, so the query normalises each cell to a key with a few string functions. A condition
then lists all the keys that a category's known spellings produce.
"""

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
    """Return SQL for the cell's key, or NULL if the cell is missing. `category_keys` lists each category's keys."""
    engine = steps.engine
    normalisation = _Normalisation.for_column(column, spelling)
    key = steps.text
    if normalisation.folds_case:
        # Two passes close up a run of as many as four spaces.
        key = engine.replace_all(key, {"  ": " "})
        key = engine.replace_all(key, {"  ": " ", **_DOTTED_I})
        key = f"LOWER({key})"
    if normalisation.strips_zeros:
        key = steps.add("folded", key)
        # Not every engine can trim a chosen character, so the zeros become spaces for the trimming.
        stripped = engine.replace_all(f"RTRIM(REPLACE({key}, '0', ' '))", {" ": "0"})
        has_trailing_zeros = f"{key} LIKE '%.%0' AND {key} NOT LIKE '% %' AND {key} NOT LIKE '%e%'"
        key = engine.case([(has_trailing_zeros, stripped)], key)

    cases = []
    has_numerically_equal_codes = None in column.reader(spelling).index_by_number.values()
    if has_numerically_equal_codes:
        if steps.is_text is None:
            raise ModelError(
                f"{quoted(column.name)} has codes, such as 7 and 007, that a column of numbers would merge. "
                "Name a --dialect, so that the query can check the column's type."
            )
        cases.append((f"{steps.text} <> '' AND NOT ({steps.is_text})", steps.failure("needs a column of text", "text")))
    if normalisation.verbatim_values:
        # The equals signs keep these keys apart from the normalised ones, and protect trailing spaces.
        for cell in (steps.untrimmed, steps.text):
            cases.append((engine.is_in(cell, normalisation.verbatim_values), engine.concat("'='", cell, "'='")))
    markers = MissingMarkers(MISSING, spelling.missing_in(column.name))
    missing_texts = [marker for marker in markers.texts if marker not in column.values]
    cases.append((engine.is_in(steps.text, missing_texts), "NULL"))
    if markers.numbers:
        missing_numbers = [text for number in markers.numbers for text in _numeric_spellings(repr(number))]
        cases.append((engine.is_in(key, [normalisation.keys(text)[0] for text in missing_numbers]), "NULL"))
    return engine.case(cases, key)


def category_keys(column: Category, spelling: Spelling) -> list[list[str]]:
    """Return, for each category, the keys that `category_sql` makes of the spellings that `predict` accepts for it."""
    reader = column.reader(spelling)
    normalisation = _Normalisation.for_column(column, spelling)
    keys = [[f"={value}="] if value in normalisation.verbatim_values else [] for value in column.values]
    texts: list[str] = []
    for training_text in (*column.values, *column.spellings):
        texts += _spelling_variants(training_text, normalisation.folds_case)
    for text in (*texts, *reader.index_by_boolean):
        code = reader(text)
        if code is None or code == reader.unseen_index or column.values[code] in normalisation.verbatim_values:
            continue
        # A key is listed only if `predict` would read the key itself as the same category.
        keys[code] += [key for key in normalisation.keys(text) if reader(key) == code]
    return [list(dict.fromkeys(category)) for category in keys]


def ordinal_sql(column: Ordinal, steps: Steps, spelling: Spelling) -> str:
    """Return SQL for the cell's rank, or NULL if the cell is missing or is a category that training did not have."""
    engine = steps.engine
    key = steps.add("key", category_sql(column, steps, spelling))
    cases = [(engine.is_in(key, keys), str(rank)) for rank, keys in enumerate(category_keys(column, spelling))]
    return engine.case(cases, "NULL")


@dataclass(frozen=True)
class _Normalisation:
    """A _Normalisation says what the query does to a column's cells before it compares them."""

    folds_case: bool  # If this is true, letters are lowered and runs of spaces are closed up.
    strips_zeros: bool  # If this is true, the zeros that a numeric type adds after a decimal point are removed.
    verbatim_values: tuple[str, ...]  # The categories that those steps would merge, which are matched unchanged.

    @staticmethod
    def for_column(column: Category, spelling: Spelling) -> "_Normalisation":
        """Choose the steps that a column's categories need."""
        reader = column.reader(spelling)
        strips_zeros = bool(reader.index_by_number or reader.index_by_boolean or reader.missing_markers.numbers)
        folded_counts = Counter(match_key(value, spelling.case_sensitive) for value in column.values)
        verbatim = [value for value in column.values if folded_counts[match_key(value, spelling.case_sensitive)] > 1]
        if strips_zeros:
            stripped_counts = Counter(map(_strip_zeros, column.values))
            verbatim += [value for value in column.values if stripped_counts[_strip_zeros(value)] > 1]
        return _Normalisation(not spelling.case_sensitive, strips_zeros, tuple(dict.fromkeys(verbatim)))

    def keys(self, text: str) -> list[str]:
        """Return each key that an engine might make of a text, with the usual one first.

        Some engines lower only ASCII letters, and some lower a final sigma like any other sigma.
        """
        text = text.strip(" ")
        keys = [text]
        if self.folds_case:
            text = re.sub(" +", " ", text).translate(str.maketrans(_DOTTED_I))
            keys = [text.lower(), "".join(map(str.lower, text)), text.translate(_ASCII_LOWER)]
        return list(map(_strip_zeros, keys)) if self.strips_zeros else keys


def _strip_zeros(text: str) -> str:
    """Remove the trailing zeros of a decimal fraction, exactly as `category_sql` does."""
    if "." in text and " " not in text and "e" not in text:
        return text.rstrip("0")
    return text


def _spelling_variants(text: str, folds_case: bool) -> Iterator[str]:
    """Yield a text, the ways that a numeric type prints it, and any retypings that LOWER would not undo."""
    yield text
    yield from _numeric_spellings(text.strip())
    if not folds_case:
        return
    if not (text.isascii() and text.isprintable()):
        for variant in (text, match_key(text), text.upper(), text.title(), text.capitalize()):
            yield unicodedata.normalize("NFC", variant)
            yield unicodedata.normalize("NFD", variant)
    if "ss" in text.lower():
        yield text.lower().replace("ss", "ß")


def _numeric_spellings(text: str) -> Iterator[str]:
    """Yield a number as an integer column and as a float column would print it. Other text yields nothing."""
    number = as_decimal(text)
    if number is None:
        return
    shortest = f"{number:f}"
    if "." in shortest:
        shortest = shortest.rstrip("0").removesuffix(".")
    yield shortest
    if "." not in shortest:
        yield f"{shortest}.0"
