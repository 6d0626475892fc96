"""Which spellings mean the same thing: of a category, a label, a name, or no value at all."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

MISSING = ("", "?", "NaN", "nan", "NAN", "#N/A")
# In a text column these may be Namibia, or no insurance; among numbers they can only be gaps.
MISSING_NUMBER = (
    *MISSING, "NA", "N/A", "n/a", "na", "N.A.", "n.a.", "null", "NULL", "Null", "<null>", "<NA>", "None", "none",
    "nil", "missing", "\\N", ".", "-", "--", "\u2013", "\u2014", "#NA", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!",
    "#NULL!", "#NAME?", "NaT",
)  # fmt: skip
# The words for each truth value. The first two are how databases and DataFrames print a Boolean.
TRUTHS = (("false", "0", "f", "no", "n", "off"), ("true", "1", "t", "yes", "y", "on"))

_WHOLE_NUMBER = re.compile(r"([-+]?\d+)[.,]0{1,2}|([-+]?\d+)\.0+")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.IGNORECASE | re.ASCII)
_PADDED = re.compile(r"[-+]?0\d")
_WIDE_OR_NARROW = re.compile("[\uff01-\uffee]+")
_FULL_STOP = re.compile(r"(?<=.)\.\s*(\|.*)?$")


def match_key(text: str, case_sensitive: bool = False) -> str:
    """The key under which spellings of one value meet: `Yes` and `yes `, `1` and `1.0`, wide and narrow letters."""
    if case_sensitive:
        return text.strip()
    if not text.isascii():
        text = _WIDE_OR_NARROW.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] or whole[2] if whole else text


def without_full_stop(text: str) -> str:
    """A row's last field without the full stop, and the comment, that end a row in C4.5's files."""
    return _FULL_STOP.sub("", text.strip())


def as_decimal(text: str) -> Decimal | None:
    """The number that a code is, once a table holds it as a number."""
    return Decimal(text) if _DECIMAL.fullmatch(text) else None


def cell_text(cell: object) -> str:
    """A Python value as a file would spell it. None, and pandas' own gaps, are blank."""
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    return str(cell + 0.0).removesuffix(".0") if isinstance(cell, float) else str(cell)


class MissingMarkers:
    """The texts that mean no value: the usual ones, and a user's own, which as numbers match by value."""

    def __init__(self, usual: Iterable[str], na: Sequence[str]) -> None:
        self.texts = dict.fromkeys([*usual, *na])
        self.numbers = sorted({float(number) for number in map(as_decimal, na) if number is not None})

    def __contains__(self, text: str) -> bool:
        text = text.strip()
        if text in self.texts:
            return True
        number = as_decimal(text) if self.numbers and not _PADDED.match(text) else None
        return number is not None and float(number) in self.numbers


class Matcher:
    """Finds which of some known values a text is, by the strictest reading that finds one."""

    def __init__(self, values: Sequence[str], case_sensitive: bool = False) -> None:
        self.case_sensitive = case_sensitive
        self.exact = {value: index for index, value in enumerate(values)}
        self.folded = _unless_shared(match_key(value, case_sensitive) for value in values)

    def find(self, text: str) -> int | None:
        found = self.exact.get(text, self.exact.get(text.strip()))
        return self.folded.get(match_key(text, self.case_sensitive)) if found is None else found


class CategoryReader:
    """A cell's category: its index, None if it is missing, or `unseen`, which is one past the last.

    A table with types has lost the spelling, so a Boolean still finds `yes`, and the number 7 finds `007`.
    """

    def __init__(self, values: Sequence[str], case_sensitive: bool, na: Sequence[str]) -> None:
        self.matcher, self.missing_markers, self.unseen = (
            Matcher(values, case_sensitive),
            MissingMarkers(MISSING, na),
            len(values),
        )
        self.by_number = _unless_shared(as_decimal(value.strip()) for value in values)
        self.by_number.pop(None, None)
        sides = [[at for at, value in enumerate(values) if value.strip().lower() in words] for words in TRUTHS]
        self.by_truth = {}
        if all(len(side) == 1 for side in sides):
            self.by_truth = {word: side[0] for words, side in zip(TRUTHS, sides, strict=True) for word in words[:2]}

    def __call__(self, cell: object) -> int | None:
        text = cell_text(cell)
        if not (text is cell and text in self.matcher.exact) and text in self.missing_markers:
            return None
        found = self.matcher.find(text)
        if found is None and not _PADDED.match(text.strip()):
            found = self.by_truth.get(match_key(text), self.by_number.get(as_decimal(text.strip())))
        return self.unseen if found is None else found


class RankReader(CategoryReader):
    """An ordered category's rank, or None if it is missing or new."""

    def __call__(self, cell: object) -> int | None:
        rank = super().__call__(cell)
        return None if rank == self.unseen else rank


def _unless_shared(keys: Iterable[object]) -> dict[object, int | None]:
    """The index of each key, or None where several have it."""
    index: dict[object, int | None] = {}
    for at, key in enumerate(keys):
        index[key] = None if key in index else at
    return index
