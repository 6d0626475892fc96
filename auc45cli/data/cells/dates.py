"""Dates, which a tree sees as days since 1970. One with a zone is in UTC; the machine's zone plays no part."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from auc45cli.data.cells.spelling import MISSING_NUMBER, MissingMarkers, cell_text

_EPOCH = datetime(1970, 1, 1)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_ZONE_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
    "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_MONTH_NAME = rf"(?P<month>(?:{'|'.join(_MONTHS)})[a-z]*)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_ZONE = rf"(?P<zone>(?:gmt|utc)?[-+]\d\d?(?::?\d\d)?|{'|'.join(_ZONE_HOURS)})"
_TIME = (
    r"(?:,?[ T] *(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf" ?(?:(?P<half>[ap])\.?m\.?)? ?{_ZONE}?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ISO = r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
_USUAL = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<last>\d\d(?:\d\d)?)",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])",
    rf"{_DAY}[-/ ]{_MONTH_NAME}[-/, ]+(?P<year>\d\d(?:\d\d)?)",
    rf"{_MONTH_NAME}[-/ ](?:{_DAY}[-/, ]+)?(?P<year>\d{{4}})",
)
_COMPACT = r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"  # It is read as a date, but does not show that it is one.
_PLACES = {"dmy": ("day", "month", "year"), "mdy": ("month", "day", "year"), "ymd": ("year", "month", "day")}
# What the letters of a declared pattern, in Java's notation, stand for.
_LETTERS = {"y": "year", "M": "month", "d": "day", "H": "hour", "k": "hour", "h": "hour", "K": "hour"}
_LETTERS |= {"m": "minute", "s": "second", "S": "milliseconds", "D": "day_of_year"}
_WORDS = {"E": r"[a-z]+\.?", "a": r"(?P<half>[ap])m", "z": _ZONE, "Z": _ZONE, "X": _ZONE}

# Enough to tell that a text is meant as a date, whatever follows its hour.
LOOKS_LIKE_DATE = re.sub(r"\?P<\w+>", "?:", rf"(?i)^\s*{_WEEKDAY}(?:{'|'.join(_USUAL)})(?:,?[ T] *\d\d?:\d\d.*)?\s*$")


def pattern_tokens(pattern: str) -> list[tuple[str, str]]:
    """A declared pattern's pieces, each a run of one letter or else some literal text."""
    return [
        (found[0], "") if found[1] else ("", found[0].strip("'") or "'")
        for found in re.finditer(r"([a-zA-Z])\1*|'[^']*'|.", pattern)
    ]


def _declared(pattern: str) -> str:
    """A number that touches another takes just as many digits as it has letters, as in Java."""
    tokens, parts = pattern_tokens(pattern), []
    for at, (letters, literal) in enumerate(tokens):
        touches = any(other[:1] in _LETTERS for other, _ in tokens[max(at - 1, 0) : at] + tokens[at + 1 : at + 2])
        if literal:
            parts.append(re.escape(literal))
        elif letters.startswith("MMM"):
            parts.append(_MONTH_NAME)
        elif letters[0] in _LETTERS:
            parts.append(rf"(?P<{_LETTERS[letters[0]]}>\d{{{len(letters) if touches else '1,4'}}})")
        elif letters[0] in _WORDS:
            parts.append(_WORDS[letters[0]])
        else:
            raise ValueError(f"the date pattern {pattern!r} uses {letters[0]!r}, which is not supported")
    return "".join(parts)


class DateReader:
    """A cell's date, by a declared pattern or else in any usual spelling."""

    def __init__(self, pattern: str | None, na: Sequence[str]) -> None:
        self.missing_markers = MissingMarkers(MISSING_NUMBER, na)
        if pattern is None:
            layouts = [_WEEKDAY + layout + _TIME for layout in (*_USUAL, _COMPACT)]
        else:  # A table may hold the same dates in ISO form, unless the pattern could be taken for that.
            layouts = [_declared(pattern)] if mimics_iso(pattern) else [_declared(pattern), _ISO + _TIME]
        try:
            self.layouts = [re.compile(layout, re.IGNORECASE | re.ASCII) for layout in layouts]
        except re.error:
            raise ValueError(f"the date pattern {pattern!r} gives a part twice") from None

    def days(self, text: str, order: str | None) -> float | None:
        """None if it is no date in this order."""
        found = next(filter(None, (layout.fullmatch(text.strip()) for layout in self.layouts)), None)
        if found is None:
            return None
        parts = {name: part.lower() for name, part in found.groupdict().items() if part is not None}
        if "first" in parts:
            if order is None:
                return None
            order = "mdy" if order == "ymd" and len(parts["last"]) == 4 else order
            parts |= zip(_PLACES[order], (parts["first"], parts["middle"], parts["last"]), strict=True)
        try:
            return _since_epoch(parts) / timedelta(days=1)
        except (ValueError, OverflowError):
            return None

    def __call__(self, cell: object, order: str | None) -> float | None:
        """For one cell alone; None if it is missing."""
        text = cell_text(cell)
        if text in self.missing_markers:
            return None
        days = (_ANY_SPELLING if isinstance(cell, date) else self).days(text, order)
        if days is None:
            raise ValueError(f"{text!r} is not a date that this model can read.")
        return days


def mimics_iso(pattern: str) -> bool:
    return pattern.startswith("yyyy-d")


def _since_epoch(parts: dict[str, str]) -> timedelta:
    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name, default))

    year, month, hour = number("year", _EPOCH.year), parts.get("month", "1"), number("hour")
    if len(parts.get("year", "")) == 2:
        year += 1900 if year >= 69 else 2000
    if "half" in parts:
        hour = hour % 12 + (12 if parts["half"] == "p" else 0)
    month_number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
    when = datetime(
        year, month_number, number("day", 1), hour % 24 if hour == 24 else hour, number("minute"), number("second")
    )
    microseconds = int(parts.get("fraction", "").ljust(6, "0")[:6]) + 1000 * number("milliseconds")
    later = timedelta(days=number("day_of_year", 1) - 1, microseconds=microseconds)
    return when - _EPOCH + later - _offset(parts.get("zone", "z"))


def _offset(zone: str) -> timedelta:
    """How far ahead of UTC a zone is."""
    found = re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)
    if found is None:
        return timedelta(hours=_ZONE_HOURS[zone])
    return timedelta(hours=int(found[1] + found[2]), minutes=int(found[1] + (found[3] or "0")))


def date_text(days: float) -> str:
    """The ISO spelling, with a time only if it is not midnight."""
    limits = (datetime.min - _EPOCH).days, (datetime.max - _EPOCH).days
    seconds = round(min(max(days, limits[0]), limits[1]) * 86400, 5)
    return (_EPOCH + timedelta(seconds=seconds)).isoformat(" ").removesuffix(" 00:00:00")


_ANY_SPELLING = DateReader(None, ())
