"""Which spellings mean the same thing: of a category, a label, a name, or no value at all."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

MISSING = ("", "?", "NaN", "nan", "NAN", "#N/A")
# In a text column these may be Namibia, or no insurance; among numbers they can only be gaps.
MISSING_NUMBER = (
    *MISSING, "NA", "N/A", "n/a", "na", "N.A.", "n.a.", "null", "NULL", "Null", "<null>", "<NA>", "None", "none",
    "nil", "missing", "\\N", ".", "-", "--", "\u2013", "\u2014", "#NA", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!",
    "#NULL!", "#NAME?",
)  # fmt: skip
DOUBTFUL_LABELS = ("na", "n/a", "null", "<null>", "<na>")

_WHOLE_NUMBER = re.compile(r"([-+]?\d+)[.,]0{1,2}|([-+]?\d+)\.0+")
_FULL_STOP = re.compile(r"(?<=.)\.\s*(\|.*)?$")


def fold(text: str, case_sensitive: bool = False) -> str:
    """The key under which spellings of one value meet: `Yes` and `yes `, `1` and `1.0`."""
    if case_sensitive:
        return text.strip()
    text = " ".join(unicodedata.normalize("NFC", text).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] or whole[2] if whole else text


def without_full_stop(text: str) -> str:
    """A row's last field without the full stop, and the comment, that end a row in C4.5's files."""
    return _FULL_STOP.sub("", text.strip())


class Matcher:
    """Finds which of some known values a text is, by the strictest reading that finds one."""

    def __init__(self, values: Sequence[str], case_sensitive: bool = False) -> None:
        self.case_sensitive = case_sensitive
        self.exact = {value: index for index, value in enumerate(values)}
        self.folded: dict[str, int | None] = {}  # None where two values differ only in spelling.
        for index, value in enumerate(values):
            key = fold(value, case_sensitive)
            self.folded[key] = None if key in self.folded else index

    def find(self, text: str) -> int | None:
        for reading in _readings(text):
            found = self.exact.get(reading)
            found = self.folded.get(fold(reading, self.case_sensitive)) if found is None else found
            if found is not None:
                return found
        return None


def _readings(text: str) -> Iterable[str]:
    yield text
    yield text.strip()
    yield without_full_stop(text)
