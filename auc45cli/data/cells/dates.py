"""This module reads dates and times as days since 1970, which is the number that a model tests.

A time with a zone is converted to UTC. The machine's own time zone is never used.
"""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta

from auc45cli.data.cells.asian import in_western_spelling
from auc45cli.data.cells.spelling import MISSING_NUMBER, MissingMarkers, cell_text

_EPOCH = datetime(1970, 1, 1)
_SECONDS_PER_DAY = 86400
_FIRST_TWO_DIGIT_YEAR = 69  # As in POSIX, a year of two digits lies between 1969 and 2068.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UTC_OFFSET_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3,
    "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip

# The date formats are built from these pieces of regular expressions. Each named group captures one part of a date.
_MONTH_NAME = rf"(?P<month>(?:{'|'.join(_MONTHS)})[a-z]*)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_ZONE = rf"(?P<zone>(?:gmt|utc)?[-+]\d\d?(?::?\d\d)?|{'|'.join(_UTC_OFFSET_HOURS)})"
_OPTIONAL_TIME = (
    r"(?:,?[ T] *(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf" ?(?:(?P<am_pm>[ap])\.?m\.?)? ?{_ZONE}?)?"
)
_OPTIONAL_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"

_ISO_FORMAT = r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)"
_COMMON_FORMATS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",  # 2024-03-01
    r"(?P<first>\d\d?)[-/.](?P<middle>\d\d?)[-/.](?P<last>\d\d(?:\d\d)?)",  # 1/3/24
    r"(?P<year>(?:19|20)\d\d)-(?P<month>0[1-9]|1[0-2])",  # 2024-03
    rf"{_DAY}[-/ ]{_MONTH_NAME}[-/, ]+(?P<year>\d\d(?:\d\d)?)",  # 1st March 2024
    rf"{_MONTH_NAME}[-/ ](?:{_DAY}[-/, ]+)?(?P<year>\d{{4}})",  # March 1, 2024
)
# 20240301 is read as a date in a date column. It does not make a column one, since it may be an ordinary number.
_COMPACT_FORMAT = r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)"
# The date order says which parts the three numbers of a date such as 1/3/24 are.
_PARTS_BY_ORDER = {"dmy": ("day", "month", "year"), "mdy": ("month", "day", "year"), "ymd": ("year", "month", "day")}

# An ARFF file declares a date pattern in the notation of Java's SimpleDateFormat, such as dd/MM/yyyy.
# These letters of a pattern stand for a number, which is the named part of the date.
_PART_BY_LETTER = {
    "y": "year", "M": "month", "d": "day", "D": "day_of_year", "H": "hour", "h": "hour", "K": "hour",
    "k": "hour_from_1", "m": "minute", "s": "second", "S": "milliseconds",
}  # fmt: skip
# These letters stand for a weekday, AM or PM, and a time zone.
_REGEX_BY_LETTER = {"E": r"[a-z]+\.?", "a": r"(?P<am_pm>[ap])m", "z": _ZONE, "Z": _ZONE, "X": _ZONE}

# This matches a text that is meant as a date, whatever follows its minutes. The names of the groups are removed,
# because one regular expression cannot use a name twice.
LOOKS_LIKE_DATE = re.sub(
    r"\?P<\w+>", "?:", rf"(?i)^\s*{_OPTIONAL_WEEKDAY}(?:{'|'.join(_COMMON_FORMATS)})(?:,?[ T] *\d\d?:\d\d.*)?\s*$"
)


def pattern_tokens(pattern: str) -> list[tuple[str, str]]:
    """Split a Java date pattern into pairs of (letters, literal), in each of which one string is empty.

    `letters` is a run of one letter, such as `yyyy`. `literal` is text that a date must hold as it stands.
    """
    tokens = []
    for match in re.finditer(r"([a-zA-Z])\1*|'[^']*'|.", pattern):
        if match[1]:
            tokens.append((match[0], ""))
        else:
            # Single quotes enclose literal text, and two in a row stand for a quote.
            tokens.append(("", match[0].strip("'") or "'"))
    return tokens


def mimics_iso(pattern: str) -> bool:
    """Return whether a pattern puts the day straight after the year, so that its dates look like ISO dates."""
    return pattern.startswith("yyyy-d")


def _pattern_to_regex(pattern: str) -> str:
    """Translate a Java date pattern into a regular expression. Raise ValueError if it has an unsupported letter."""
    tokens = pattern_tokens(pattern)
    pieces = []
    for index, (letters, literal) in enumerate(tokens):
        if literal:
            pieces.append(re.escape(literal))
        elif letters.startswith("MMM"):
            pieces.append(_MONTH_NAME)
        elif letters[0] in _PART_BY_LETTER:
            # As in Java, a number that touches another number takes exactly as many digits as it has letters.
            neighbours = tokens[max(index - 1, 0) : index] + tokens[index + 1 : index + 2]
            touches_number = any(other_letters[:1] in _PART_BY_LETTER for other_letters, _ in neighbours)
            n_digits = str(len(letters)) if touches_number else "1,4"
            pieces.append(rf"(?P<{_PART_BY_LETTER[letters[0]]}>\d{{{n_digits}}})")
        elif letters[0] in _REGEX_BY_LETTER:
            pieces.append(_REGEX_BY_LETTER[letters[0]])
        else:
            raise ValueError(f"the date pattern {pattern!r} uses {letters[0]!r}, which is not supported")
    return "".join(pieces)


class DateReader:
    """A DateReader turns a cell into days since 1970.

    `pattern` is the Java date pattern that an ARFF file declared, or None to accept all the common formats.
    `na` lists further texts that mean a missing value.
    """

    def __init__(self, pattern: str | None, na: Sequence[str]) -> None:
        self.missing_markers = MissingMarkers(MISSING_NUMBER, na)
        self.has_pattern = pattern is not None
        if pattern is None:
            regexes = [_OPTIONAL_WEEKDAY + regex + _OPTIONAL_TIME for regex in (*_COMMON_FORMATS, _COMPACT_FORMAT)]
        else:
            regexes = [_pattern_to_regex(pattern)]
            # A DataFrame or a database may hold the same dates in ISO format, which is safe to accept unless it
            # could be confused with the pattern.
            if not mimics_iso(pattern):
                regexes.append(_ISO_FORMAT + _OPTIONAL_TIME)
        try:
            self.formats = [re.compile(regex, re.IGNORECASE | re.ASCII) for regex in regexes]
        except re.error:
            raise ValueError(f"the date pattern {pattern!r} gives a part twice") from None

    def days(self, text: str, order: str | None) -> float | None:
        """Return a text's days since 1970, or None if it is not a valid date.

        `order` is "dmy", "mdy" or "ymd". If it is None, a date such as 1/3/24, which needs an order, gives None.
        """
        parts = self._split_into_parts(text.strip())
        if parts is None and not self.has_pattern:
            parts = self._split_into_parts(in_western_spelling(text))
        if parts is None:
            return None
        if "first" in parts:
            if order is None:
                return None
            if order == "ymd" and len(parts["last"]) == 4:  # Four digits can only be the year.
                order = "mdy"
            parts |= zip(_PARTS_BY_ORDER[order], (parts["first"], parts["middle"], parts["last"]), strict=True)
        try:
            return _time_since_epoch(parts) / timedelta(days=1)
        except (ValueError, OverflowError):
            return None

    def __call__(self, cell: object, order: str | None) -> float | None:
        """Return the cell's days since 1970, or None for a missing value. Raise ValueError if it is neither."""
        text = cell_text(cell)
        if text in self.missing_markers:
            return None
        # Python prints a date object in ISO format, whatever the column's pattern is.
        reader = _COMMON_FORMATS_READER if isinstance(cell, date) else self
        days = reader.days(text, order)
        if days is None:
            raise ValueError(f"{text!r} is not a date that this model can read.")
        return days

    def _split_into_parts(self, text: str) -> dict[str, str] | None:
        """Return the parts that the first matching format captures, by name and in lower case, or None."""
        for date_format in self.formats:
            match = date_format.fullmatch(text)
            if match:
                return {name: part.lower() for name, part in match.groupdict().items() if part is not None}
        return None


def _time_since_epoch(parts: dict[str, str]) -> timedelta:
    """Return the time from the start of 1970 in UTC to a date. Raise ValueError if a part is out of range."""

    def number(name: str, default: int = 0) -> int:
        return int(parts.get(name, default))

    year = number("year", _EPOCH.year)
    if len(parts.get("year", "")) == 2:
        year += 1900 if year >= _FIRST_TWO_DIGIT_YEAR else 2000
    month_text = parts.get("month", "1")
    month = int(month_text) if month_text.isdecimal() else _MONTHS.index(month_text[:3]) + 1
    hour = number("hour", number("hour_from_1"))
    if "am_pm" in parts:
        hour %= 12
        if parts["am_pm"] == "p":
            hour += 12
    # Java's letter k counts the hours from 1 to 24, so its 24 begins a day. In ISO 8601, 24:00 is the end of the day.
    is_end_of_day = hour == 24 and "hour_from_1" not in parts
    if hour == 24:
        hour = 0

    local_time = datetime(year, month, number("day", 1), hour, number("minute"), number("second"))
    fraction_digits = parts.get("fraction", "").ljust(6, "0")[:6]
    microseconds = int(fraction_digits) + 1000 * number("milliseconds")
    remainder = timedelta(days=number("day_of_year", 1) - 1, microseconds=microseconds)
    if is_end_of_day:
        if local_time.minute or local_time.second or microseconds:
            raise ValueError("No time of day is later than 24:00.")
        remainder += timedelta(days=1)
    return local_time - _EPOCH + remainder - _utc_offset(parts.get("zone", "z"))


def _utc_offset(zone: str) -> timedelta:
    """Return how far ahead of UTC a zone such as `cet` or `+05:30` is."""
    match = re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)
    if match is None:
        return timedelta(hours=_UTC_OFFSET_HOURS[zone])
    sign, hours, minutes = match.groups(default="0")
    return timedelta(hours=int(sign + hours), minutes=int(sign + minutes))


def date_text(days: float) -> str:
    """Return days since 1970 as an ISO date, followed by the time unless that is midnight."""
    min_days = (datetime.min - _EPOCH).days
    max_days = (datetime.max - _EPOCH).days
    days = min(max(days, min_days), max_days)
    seconds = round(days * _SECONDS_PER_DAY, 5)  # The rounding hides floating-point error in the microseconds.
    moment = _EPOCH + timedelta(seconds=seconds)
    return moment.isoformat(" ").removesuffix(" 00:00:00")


_COMMON_FORMATS_READER = DateReader(None, ())
