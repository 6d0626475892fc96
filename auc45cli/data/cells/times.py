"""This module reads a time of day as seconds since midnight, which is the number that a model tests."""

import re
from collections.abc import Sequence
from decimal import Decimal

from auc45cli.data.cells.asian import in_western_spelling
from auc45cli.data.cells.numbers import parse_numeral
from auc45cli.data.cells.spelling import MISSING_NUMBER, MissingMarkers, cell_text

_END_OF_DAY = 86400  # This is 24:00, in seconds.
_MAX_FRACTION_DIGITS = 6  # As in a date, anything finer than a microsecond is dropped.
_TIME_OF_DAY = re.compile(
    r"(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?)?"
    r"(?: ?(?P<am_pm>[ap])\.? ?m\.?)?",
    re.IGNORECASE | re.ASCII,
)
# This matches a text that is meant as a time of day. The syntax suits both Python and RE2.
LOOKS_LIKE_TIME = r"(?i)^\s*\d\d?(:\d\d|\W?[ap]\.? ?m\.?\s*$)"


def parse_time(text: str) -> float | None:
    """Return the seconds since midnight of a text such as 05:24, 5:24:10 or 5 PM, or None if it is no time of day."""
    match = _TIME_OF_DAY.fullmatch(text.strip()) or _TIME_OF_DAY.fullmatch(in_western_spelling(text))
    if match is None or not (match["minute"] or match["am_pm"]):
        return None
    hour = int(match["hour"])
    if match["am_pm"]:
        is_afternoon = match["am_pm"].lower() == "p"
        if hour > (23 if is_afternoon else 12):  # Some programs write 17:24 PM.
            return None
        hour = hour % 12 + 12 * is_afternoon
    whole_seconds = 3600 * hour + 60 * int(match["minute"] or 0) + int(match["second"] or 0)
    seconds = float(f"{whole_seconds}.{(match['fraction'] or '')[:_MAX_FRACTION_DIGITS]}")
    return seconds if seconds <= _END_OF_DAY else None


def time_text(seconds: float) -> str:
    """Return seconds since midnight as 05:24, with any seconds and their fraction after it. Nothing is rounded."""
    whole_seconds, _, fraction = f"{Decimal(repr(max(0.0, float(seconds)))):f}".partition(".")
    minutes, second = divmod(int(whole_seconds), 60)
    hour, minute = divmod(minutes, 60)
    text = f"{hour:02}:{minute:02}"
    if fraction.strip("0"):
        return f"{text}:{second:02}.{fraction}"
    return f"{text}:{second:02}" if second else text


class TimeReader:
    """A TimeReader turns a cell into seconds since midnight.

    `na` lists further texts that mean a missing value. `words` lists the texts other than times that training had.
    They are missing values too.
    """

    def __init__(self, na: Sequence[str], words: Sequence[str] = ()) -> None:
        self.missing_markers = MissingMarkers(MISSING_NUMBER, (*na, *words))
        self.has_words = bool(words)

    def is_new_word(self, text: str) -> bool:
        """Return whether a text that is no time counts as missing. A number may be a time in another form."""
        return self.has_words and parse_numeral(text) is None

    def __call__(self, cell: object) -> float | None:
        """Return the cell's seconds since midnight, or None for a missing value. Raise ValueError if it is neither."""
        text = cell_text(cell)
        if text in self.missing_markers:
            return None
        seconds = parse_time(text)
        if seconds is None and not self.is_new_word(text):
            raise ValueError(f"{text!r} is not a time of day like 17:30.")
        return seconds
