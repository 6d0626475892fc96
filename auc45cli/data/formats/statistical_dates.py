"""This module converts the dates and times of SPSS, Stata and SAS, which are numbers with a display format.

pyreadstat can convert them too. But it knows few of Stata's formats, wraps a duration round at 24 hours, and refuses
a whole file for one date that is out of range.
"""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from auc45cli.arrays import Floats
from auc45cli.data import arrow

_SECONDS_PER_DAY = 86_400
_MICROSECONDS_PER_SECOND = 10**6
_MAX_SECONDS = 1e12  # This is far beyond the year 9999, and its microseconds still fit in an int64.
_SPSS_EPOCH = "1582-10-14"
_WEEKS_PER_YEAR = 52  # In Stata, the last week of a year takes the days that are left over.


@dataclass(frozen=True)
class TimeFormat:
    """A TimeFormat says what the numbers mean in a column that has one of some display formats."""

    pattern: str  # A regular expression for the start of the display formats.
    # A "time" is a time of day or a duration. A "clock" is a timestamp of which only the time of day is shown.
    kind: Literal["date", "timestamp", "time", "clock", "duration", "weeks", "months"]
    unit: float = 1  # The length of one unit, in months for the kind "months" and otherwise in seconds.
    epoch: str = "1960-01-01"


_WIDTH = r"[\d.]*$"
# The first format that matches is used.
SPSS_FORMATS = (
    TimeFormat(rf"([AEJS]?DATE|QYR|MOYR|WKYR){_WIDTH}", "date", epoch=_SPSS_EPOCH),
    TimeFormat(rf"(DATETIME|YMDHMS){_WIDTH}", "timestamp", epoch=_SPSS_EPOCH),
    TimeFormat(rf"TIME{_WIDTH}", "time"),
    TimeFormat(rf"[DM]TIME{_WIDTH}", "duration"),
)
STATA_FORMATS = (
    TimeFormat(r"%-?t[cC]([Hh]{2}|MM|mm|SS|ss|\.s+|[ap]\.?m\.?|[AP]\.?M\.?|[-:._+])+$", "clock", 1e-3),
    TimeFormat(r"%-?t[cC]", "timestamp", 1e-3),
    TimeFormat(r"%-?t?d", "date", _SECONDS_PER_DAY),
    TimeFormat(r"%-?tw", "weeks"),
    TimeFormat(r"%-?tm", "months", 1),
    TimeFormat(r"%-?tq", "months", 3),
    TimeFormat(r"%-?th", "months", 6),
)
SAS_FORMATS = (
    TimeFormat(rf"(DATETIME|DATEAMPM|MDYAMPM|DTDATE|DTMONYY|DTWKDATX|NLDATM|([EB]|IS)8601D[TNZ]){_WIDTH}", "timestamp"),
    TimeFormat(
        rf"((DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQ)[BCDNPS]?|DATE|MONYY|YYMON|JULIAN|(WEEK|WORD)DAT[EX]|NLDATE"
        rf"|([EB]|IS)8601DA){_WIDTH}",
        "date",
        _SECONDS_PER_DAY,
    ),
    TimeFormat(rf"(TOD|TIMEAMPM){_WIDTH}", "clock"),
    TimeFormat(rf"(TIME|HHMM|NLTIME|([EB]|IS)8601TM){_WIDTH}", "time"),
)


def find_time_format(display_format: str, formats: tuple[TimeFormat, ...]) -> TimeFormat | None:
    """Return what a display format says about a column's numbers, or None if they are not dates or times."""
    return next((known for known in formats if re.match(known.pattern, display_format)), None)


def convert_times(values: Floats, time_format: TimeFormat) -> arrow.Array:
    """Return a column as Arrow dates, timestamps, times of day or seconds. A week or a month becomes its first day."""
    kind = time_format.kind
    amounts = np.clip(np.nan_to_num(values) * time_format.unit, -_MAX_SECONDS, _MAX_SECONDS)
    if kind == "duration" or (kind == "time" and ((amounts < 0) | (amounts >= _SECONDS_PER_DAY)).any()):
        return arrow.with_nulls(values)

    is_missing = np.isnan(values)
    epoch = np.datetime64(time_format.epoch)
    whole_amounts = np.floor(amounts).astype(np.int64)
    # The fraction is rounded apart, because a float cannot hold every microsecond since 1582.
    fractions = np.rint((amounts - whole_amounts) * _MICROSECONDS_PER_SECOND).astype(np.int64)
    microseconds = whole_amounts * _MICROSECONDS_PER_SECOND + fractions
    if kind in ("time", "clock"):
        times = microseconds % (_SECONDS_PER_DAY * _MICROSECONDS_PER_SECOND)
        return arrow.from_numpy(times, is_missing).view(pa.time64("us"))
    if kind == "timestamp":
        timestamps = epoch + microseconds.astype("timedelta64[us]")
        return arrow.from_numpy(timestamps.astype(np.int64), is_missing).view(pa.timestamp("us"))

    if kind == "months":
        dates = epoch.astype("datetime64[M]") + whole_amounts
    elif kind == "weeks":
        years, weeks = np.divmod(whole_amounts, _WEEKS_PER_YEAR)
        dates = (epoch.astype("datetime64[Y]") + years).astype("datetime64[D]") + 7 * weeks
    else:
        dates = epoch + whole_amounts // _SECONDS_PER_DAY
    return arrow.from_numpy(dates.astype("datetime64[D]").astype(np.int32), is_missing).view(pa.date32())
