"""This module decides which spellings mean the same category, label or column name, and which mean a missing value."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

# These texts mean a missing value in any column.
MISSING = ("", "?", "NaN", "nan", "NAN", "#N/A")
# These texts mean a missing value among numbers or dates. In a text column the extra ones may be real categories:
# "NA" may be Namibia, and "none" may be a kind of insurance.
MISSING_NUMBER = (
    *MISSING, "NA", "N/A", "n/a", "na", "N.A.", "n.a.", "null", "NULL", "Null", "<null>", "<NA>", "None", "none",
    "nil", "missing", "\\N", ".", "-", "--", "\u2013", "\u2014", "#NA", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!",
    "#NULL!", "#NAME?", "NaT",
)  # fmt: skip

# These words mean false and true. The first two of each are how databases and DataFrames print a Boolean.
_FALSE_WORDS = ("false", "0", "f", "no", "n", "off")
_TRUE_WORDS = ("true", "1", "t", "yes", "y", "on")

# This matches a whole number with zeros after its decimal mark. It leaves out "1,000", which may be a thousand.
_WHOLE_NUMBER = re.compile(r"([-+]?\d+)[.,]0{1,2}|([-+]?\d+)\.0+")
_DECIMAL_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
# A leading zero, as in "007", marks a code, which must not match by its numeric value.
_LEADING_ZERO = re.compile(r"[-+]?0\d")
# East Asian text has full-width and half-width variants of ordinary characters.
_WIDTH_VARIANTS = re.compile("[\uff01-\uffee]+")
_C45_ROW_ENDING = re.compile(r"(?<=.)\.\s*(\|.*)?$")


def match_key(text: str, case_sensitive: bool = False) -> str:
    """Return a normalised text that is the same for all spellings of one value.

    `Yes` and `yes ` share a key, as do `1` and `1.0`, and full-width and ordinary letters. With `case_sensitive`,
    only the outer spaces are ignored.
    """
    if case_sensitive:
        return text.strip()
    if not text.isascii():
        text = _WIDTH_VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    words = unicodedata.normalize("NFC", text).casefold().split()
    key = " ".join(words)
    whole_number = _WHOLE_NUMBER.fullmatch(key)
    if whole_number:
        return whole_number[1] or whole_number[2]
    return key


def without_full_stop(text: str) -> str:
    """Return a row's last field without the full stop and the `|` comment that end a row in C4.5's data files."""
    return _C45_ROW_ENDING.sub("", text.strip())


def as_decimal(text: str) -> Decimal | None:
    """Return the number that a text such as `007` or `1e3` becomes in a numeric column, or None for any other text."""
    return Decimal(text) if _DECIMAL_NUMBER.fullmatch(text) else None


def cell_text(cell: object) -> str:
    """Return a Python value as a text file would spell it. None and pandas' NA and NaT become the empty string."""
    # Comparing the names of the types avoids importing pandas.
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, float):
        return str(cell + 0.0).removesuffix(".0")  # Adding zero turns -0.0 into 0.0.
    return str(cell)


class MissingMarkers:
    """MissingMarkers holds the texts that mean a missing value, for tests of the form `text in markers`.

    They are the `defaults`, and the texts `na` that the user gave with --na. A user's marker that is a number also
    matches by value, so `-999` covers `-999.0`.
    """

    def __init__(self, defaults: Iterable[str], na: Sequence[str]) -> None:
        self.texts = dict.fromkeys([*defaults, *na])  # The dict serves as an ordered set.
        self.numbers = sorted({float(number) for number in map(as_decimal, na) if number is not None})

    def __contains__(self, text: str) -> bool:
        text = text.strip()
        if text in self.texts:
            return True
        if not self.numbers or _LEADING_ZERO.match(text):
            return False
        number = as_decimal(text)
        return number is not None and float(number) in self.numbers


class LooseMatcher:
    """A LooseMatcher looks up a text among known values, allowing for differences of spelling."""

    def __init__(self, values: Sequence[str], case_sensitive: bool = False) -> None:
        self.case_sensitive = case_sensitive
        self.index_by_text = {value: index for index, value in enumerate(values)}
        self.index_by_key = _index_unique_keys(match_key(value, case_sensitive) for value in values)

    def find(self, text: str) -> int | None:
        """Return the index of the value that the text spells, or None if it spells none or several.

        The strictest comparison that succeeds decides: the text itself, the stripped text, and then its `match_key`.
        """
        index = self.index_by_text.get(text)
        if index is None:
            index = self.index_by_text.get(text.strip())
        if index is None:
            index = self.index_by_key.get(match_key(text, self.case_sensitive))
        return index


class CategoryReader:
    """A CategoryReader turns a cell into the index of its category among `values`.

    A DataFrame or a database may have converted the text that training saw to another type. So a Boolean still finds
    the category `yes`, and the number 7 finds `007`.
    """

    def __init__(self, values: Sequence[str], case_sensitive: bool, na: Sequence[str]) -> None:
        self.matcher = LooseMatcher(values, case_sensitive)
        self.missing_markers = MissingMarkers(MISSING, na)
        self.unseen_index = len(values)  # The index for any category that training did not see.
        self.index_by_number = _index_unique_keys(as_decimal(value.strip()) for value in values)
        self.index_by_number.pop(None, None)  # The key None stands for the categories that are not numbers.
        self.index_by_boolean = _index_booleans(values)

    def __call__(self, cell: object) -> int | None:
        """Return the index of the cell's category, `self.unseen` for a new category, or None for a missing value."""
        text = cell_text(cell)
        # A string that is exactly a known category is never missing. An ARFF file can declare '?' as a category.
        is_known_string = text is cell and text in self.matcher.index_by_text
        if not is_known_string and text in self.missing_markers:
            return None
        index = self.matcher.find(text)
        if index is None and not _LEADING_ZERO.match(text.strip()):
            index = self.index_by_boolean.get(match_key(text))
            if index is None:
                index = self.index_by_number.get(as_decimal(text.strip()))
        return self.unseen_index if index is None else index


class RankReader(CategoryReader):
    """A RankReader turns a cell of an ordinal column into its rank, which is its index among the ordered `values`."""

    def __call__(self, cell: object) -> int | None:
        """Return the cell's rank, or None for a missing value or a new category."""
        rank = super().__call__(cell)
        return None if rank == self.unseen_index else rank


def _index_unique_keys(keys: Iterable[object]) -> dict[object, int | None]:
    """Map each key to its index, or to None if the key occurs more than once and so is ambiguous."""
    index_by_key: dict[object, int | None] = {}
    for index, key in enumerate(keys):
        index_by_key[key] = None if key in index_by_key else index
    return index_by_key


def _index_booleans(values: Sequence[str]) -> dict[str, int]:
    """Map `false`, `0`, `true` and `1` to the indexes of the categories that mean them.

    The result is empty unless exactly one category means false and exactly one means true.
    """
    index_by_word: dict[str, int] = {}
    for words in (_FALSE_WORDS, _TRUE_WORDS):
        indexes = [index for index, value in enumerate(values) if value.strip().lower() in words]
        if len(indexes) != 1:
            return {}
        index_by_word |= dict.fromkeys(words[:2], indexes[0])
    return index_by_word
