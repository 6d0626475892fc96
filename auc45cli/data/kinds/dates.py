"""Dates, which a tree sees as days since 1970."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from auc45cli.arrays import Floats

_EPOCH = datetime(1970, 1, 1)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_SHAPE = re.compile(
    rf"([a-z]{{3,9}},? )?(\d{{4}}([-/.])\d\d?\3\d\d?|\d\d?([-/.])\d\d?\4\d\d(\d\d)?|(19|20)\d\d-(0[1-9]|1[0-2])"
    rf"|{_DAY}[-/ ]{_MONTH}[-/, ]+\d\d(\d\d)?|{_MONTH}[-/ ]({_DAY}[-/, ]+)?\d{{4}})(,?[ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_TWO_SMALL_NUMBERS = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]")


def looks_like_date(text: str) -> bool:
    return _SHAPE.fullmatch(text.strip()) is not None


def date_order(texts: Sequence[str]) -> str | None:
    """Whether the day or the month comes first, or None if every date could be read both ways."""
    pairs = [(int(found[1]), int(found[2])) for found in map(_TWO_SMALL_NUMBERS.match, map(str.strip, texts)) if found]
    if not pairs:
        return "ymd"
    if any(first > 12 for first, _ in pairs):
        return "dmy"
    return "mdy" if any(second > 12 for _, second in pairs) else None


def read_dates(texts: Sequence[str], order: str) -> Floats:
    """Days since 1970, in UTC where a zone is given; NaN for what is not a date."""
    from dateutil import parser

    def read(text: str) -> float:
        try:
            try:
                when = datetime.fromisoformat(text)
            except ValueError:
                in_order = _TWO_SMALL_NUMBERS.match(text) is not None
                when = parser.parse(
                    text, default=_EPOCH, dayfirst=in_order and order == "dmy", yearfirst=in_order and order == "ymd"
                )
            when = when.astimezone(UTC).replace(tzinfo=None) if when.tzinfo else when
        except (ValueError, OverflowError):
            return np.nan
        return (when - _EPOCH) / timedelta(days=1)

    return np.array([read(text.strip()) for text in texts], float)


def date_text(days: float) -> str:
    """The ISO spelling, with a time only if it is not midnight."""
    limits = (datetime.min - _EPOCH).days, (datetime.max - _EPOCH).days
    seconds = round(min(max(days, limits[0]), limits[1]) * 86400, 5)
    return (_EPOCH + timedelta(seconds=seconds)).isoformat(" ").removesuffix(" 00:00:00")
