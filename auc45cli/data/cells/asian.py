"""This module rewrites the Chinese, Japanese, Korean and Vietnamese spellings of dates and times in the Western way."""

import re
import unicodedata

# The first year of each Japanese era, and of the calendar of Taiwan, follows this year.
_YEAR_BEFORE_ERA = {"昭和": 1925, "平成": 1988, "令和": 2018, "民國": 1911, "民国": 1911}
_FIRST_YEAR_OF_ERA = "元"
# The Vietnamese SA and CH follow a time, and the other words come before it.
_MORNING_WORDS = ("오전", "上午", "早上", "凌晨", "午前", "sa")

_ASIAN_WEEKDAY = r"(?: ?(?:\([^\W\d]{1,3}\)|.요일|.曜日?|(?:星期|周|週).))?"
_ASIAN_DATES = tuple(
    re.compile(regex, re.IGNORECASE)
    for regex in (
        # These are 2020년 2월 11일, 2020年2月11日 and 令和2年2月11日, each with or without its day.
        rf"(?:(?P<year>\d{{4}})|(?P<era>{'|'.join(_YEAR_BEFORE_ERA)}) ?(?P<era_year>\d{{1,3}}|{_FIRST_YEAR_OF_ERA}))"
        rf" ?[년年] ?(?P<month>\d\d?) ?[월月](?: ?(?P<day>\d\d?) ?[일日号號])?{_ASIAN_WEEKDAY}",
        # This is the Korean 2020. 2. 11.
        rf"(?P<year>\d{{4}})\. ?(?P<month>\d\d?)\. ?(?P<day>\d\d?)(?!\d)\.?{_ASIAN_WEEKDAY}",
        # These are the Vietnamese Thứ Ba, ngày 11 tháng 2 năm 2020 and 11 thg 2, 2020, with or without accents.
        r"(?:(?:th[ứu] \w+|ch[ủu] nh[ậa]t),? )?(?:ng[àa]y )?(?:(?P<day>\d\d?) )?"
        r"(?:th[áa]ng|thg) (?P<month>\d\d?)(?:,? n[ăa]m |,? |/)(?P<year>\d{4})",
    )
)
_VIETNAMESE_DAY_WORD = re.compile(r"^ng[àa]y (?=\d)", re.IGNORECASE)  # This comes before a date such as 11/02/2020.
# This matches a time at the end of a text, such as 오후 3:24, 15時24分10秒, 15h24 or 3:24 CH. A bare 5点 is a score.
_ASIAN_TIME = re.compile(
    r" ?(?:(?P<before>오전|上午|早上|凌晨|午前|오후|下午|午後) ?)?(?<![\d:+-])(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r"|(?: ?[시時时]| ?[点點](?(before)|(?= ?\d\d?分))|h(?=\d\d$))"
    r"(?: ?(?P<spelt_minute>\d\d?) ?[분分]?(?: ?(?P<spelt_second>\d\d?) ?[초秒])?)?)"
    r"(?: (?P<after>sa|ch))?$",
    re.IGNORECASE,
)

# Every date or time that needs `in_western_spelling` has one of these marks. The syntax suits both Python and RE2.
MAY_BE_ASIAN = (
    "(?i)[년年시時时点點午早晨\uff10-\uff1a\u1100-\u11ff]|오[전후]"
    r"|\d\. \d|\d{4}\.\d\d?\.\d\d?[.( ]|th.{0,3}g \d|ng.{1,2}y \d|:\d\d (sa|ch)|\dh\d"
)


def in_western_spelling(text: str) -> str:
    """Return a text with its Asian date in the form 2020-2-11, and its Asian time in the form 3:24:00 pm."""
    text = unicodedata.normalize("NFKC", text).strip()  # This composes accents, and makes wide digits ordinary.
    text = _ASIAN_TIME.sub(_western_time, text)
    match = _match_asian_date(text)
    if match is None:
        return _VIETNAMESE_DAY_WORD.sub("", text).strip()
    year = match["year"]
    if year is None:
        era_year = 1 if match["era_year"] == _FIRST_YEAR_OF_ERA else int(match["era_year"])
        year = _YEAR_BEFORE_ERA[match["era"]] + era_year
    return f"{year}-{match['month']}-{match['day'] or 1}{text[match.end() :]}"


def asian_date_template(text: str) -> str | None:
    """Return how a text spells its date, as in `{year}년 {month}월 {day}일`, or None unless it is an Asian spelling.

    A date in an era, or with wide digits, has no template.
    """
    match = _match_asian_date(text)
    if match is None or match["year"] is None or not match["year"].isascii():
        return None
    template = match[0]
    parts = [part for part in ("year", "month", "day") if match[part]]
    for part in sorted(parts, key=match.start, reverse=True):
        template = f"{template[: match.start(part)]}{{{part}}}{template[match.end(part) :]}"
    return template


def _match_asian_date(text: str) -> re.Match[str] | None:
    """Match the date at the start of a text."""
    return next((match for regex in _ASIAN_DATES if (match := regex.match(text))), None)


def _western_time(match: re.Match[str]) -> str:
    """Rewrite a match of `_ASIAN_TIME`, with a space before it."""
    minute = match["minute"] or match["spelt_minute"] or "0"
    second = match["second"] or match["spelt_second"] or "0"
    time = f" {match['hour']}:{minute:0>2}:{second:0>2}"
    half_of_day = match["before"] or match["after"]
    if half_of_day is None:
        return time
    return f"{time} {'am' if half_of_day.lower() in _MORNING_WORDS else 'pm'}"
