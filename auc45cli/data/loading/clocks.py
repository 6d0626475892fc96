"""This module finds the numeric columns that only tell the time: dates that are written as numbers, and clocks.

A clock is a column that rises with the date. A model would learn from it when the positives occurred, which says
nothing about later rows. `--keep` overrides these checks.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.cells.dates import DateReader
from auc45cli.data.cells.spelling import MISSING_NUMBER, MissingMarkers
from auc45cli.data.column import Cells
from auc45cli.data.kinds.number import has_fractions
from auc45cli.data.loading.name_hints import NameHints

REASON_DATES = "dates"
REASON_CLOCK = "a clock: it rises with the date"

# These are the ranges of plausible dates as spreadsheet day numbers, as yyyymmdd, and in Unix seconds and milliseconds.
_YYYYMMDD = (19000101, 21001231)
_UNIX_SECONDS = (3e8, 4.2e9)
_DATE_RANGES = ((10_000, 60_000), _YYYYMMDD, _UNIX_SECONDS, (3e11, 4.2e12))

_CLOCK_SAMPLE_ROWS = 1000  # A sample of this size is enough to measure a correlation near 1.
_MIN_CLOCK_ROWS = 12  # In fewer rows than this, two columns may rise together by chance.
_MIN_CLOCK_CORRELATION = 0.99


def are_numeric_dates(values: Floats, name: str) -> bool:
    """Return whether numbers lie in a range of dates under the name of a date, or are all valid as yyyymmdd."""
    first_value = values[0] if not np.isnan(values[0]) else np.fmax.reduce(values)
    ranges = [(low, high) for low, high in _DATE_RANGES if low <= first_value <= high]
    if not any(low <= np.nanmin(values) and np.nanmax(values) <= high for low, high in ranges):
        return False
    hints = NameHints(name)
    if hints.is_date or (hints.is_time and first_value >= _UNIX_SECONDS[0]):
        return True
    if _YYYYMMDD not in ranges or hints.is_quantity or has_fractions(values):
        return False
    month, day = np.divmod(values[~np.isnan(values)] % 10_000, 100)
    return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())


def has_date_in_every_row(cells: Cells, na: Sequence[str]) -> bool:
    """Return whether a column of dates has no missing value and no word. Every way to write a date has a digit."""
    markers = MissingMarkers(MISSING_NUMBER, na)
    if cells.numbers is not None and not cells.has_text:
        return not (np.isnan(cells.numbers) | np.isin(cells.numbers, markers.numbers)).any()
    is_date = cells.matches(r"\pN") & ~arrow.is_among(cells.texts, list(markers.texts))
    return int(cells.counts[is_date].sum()) == len(cells)


def sample_rows(n_rows: int) -> Ints:
    """Return the evenly spaced rows on which clocks are detected."""
    return np.linspace(0, n_rows - 1, min(n_rows, _CLOCK_SAMPLE_ROWS)).astype(np.intp)


def sample_dates(cells: Cells) -> list[Floats]:
    """Return the `sample_rows` of a date column as days, once read day first and once month first."""
    sample = cells.take(sample_rows(len(cells)))
    reader = DateReader(cells.field.date_pattern, ())
    samples = []
    for order in ("dmy", "mdy"):
        days = np.array([reader.days(text, order) for text in sample.unique_strings], float)
        samples.append(sample.expand_to_rows(days))
    return samples


def find_sorted_dates(date_samples: Iterable[Floats]) -> Floats | None:
    """Return the first sample of dates whose rank correlation with the row order is close to 1 or -1, or None."""
    for days in date_samples:
        row_order = np.arange(len(days), dtype=float)
        if abs(_rank_correlation(days, row_order)) >= _MIN_CLOCK_CORRELATION:
            return days
    return None


def find_clocks(names: Sequence[str], samples: Floats, sorted_dates: Floats | None) -> list[int]:
    """Return the indices of the columns that rise with the `sorted_dates`. `samples` has the shape [columns, rows].

    If the file is not sorted by a date, a clock must be named like a time and must rise with the row number.
    """
    time = np.arange(samples.shape[1], dtype=float) if sorted_dates is None else sorted_dates
    clocks = []
    for index, name in enumerate(names):
        hints = NameHints(name)
        if hints.is_duration or (sorted_dates is None and not hints.is_time):
            continue
        if _rank_correlation(samples[index], time) >= _MIN_CLOCK_CORRELATION:
            clocks.append(index)
    return clocks


def _rank_correlation(first: Floats, second: Floats) -> float:
    """Return Spearman's correlation on the rows that have both values. It is 0 if they are few or constant."""
    has_both = ~(np.isnan(first) | np.isnan(second))
    if has_both.sum() < max(_MIN_CLOCK_ROWS, len(has_both) / 2):
        return 0.0
    first_ranks = _centred_ranks(first[has_both])
    second_ranks = _centred_ranks(second[has_both])
    scale = np.sqrt((first_ranks @ first_ranks) * (second_ranks @ second_ranks))
    return float(first_ranks @ second_ranks / scale) if scale else 0.0


def _centred_ranks(values: Floats) -> Floats:
    """Return each value's rank minus the mean rank. Tied values share their average rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2
