"""This module finds the columns that would mislead a model, such as identifiers, dates and clocks.

A key has a different value in every row, as a row number does. An identifier names an entity, such as a customer, and
may repeat.

A clock is a numeric column that only tells the time. A model would learn from it when the positives occurred, which
says nothing about later rows. `--keep` overrides every check here. The reasons appear in the training report and in
the model file.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start
from auc45cli.data import arrow
from auc45cli.data.cells.dates import DateReader
from auc45cli.data.column import Cells
from auc45cli.data.kinds.number import has_fractions

REASON_COUNTER = "a row counter or key"
REASON_IDENTIFIER = "an identifier"
REASON_DATES = "dates"
REASON_CLOCK = "a clock: it rises with the date"

# This matches the whole name of a column that identifies each row.
_KEY_NAME = re.compile(
    r"(?i:t?id|uid|pid|idx|index|key|row|rownames|no\.?|nr|#|unnamed: \d+|__index_level_\d+__|.*[ _.-](id|key)"
    r"|id[ _.-].*|(row|serial|record|case|sl|s)[ _.]*(no\.?|num|number))|.*[a-z](Id|ID)"
)
_ENTITIES = (
    "account|acct|card|client|cust|customer|device|employee|invoice|item|member|merchant|order|patient|person|policy"
    "|product|session|shop|store|subject|terminal|ticket|transaction|user"
)
# This matches the name of an identifier, once the name is split into lower-case words with spaces between them.
_IDENTIFIER_NAME = re.compile(
    rf"(.* )?(ids?|u?uid|guid|key|identifier|({_ENTITIES})(id|key| ?(no|nr|num|number)))|id .*"
)
_MAX_CATEGORY_IDS = 20  # An identifier with up to this many values, such as a region's, is a useful category.
# With no header, a first column is a key or an identifier if its median is at least the first of these
# values, and its share of distinct values is at least the second.
_MIN_UNNAMED_KEY_MEDIAN = 100_000
_MIN_UNNAMED_KEY_DISTINCT_SHARE = 0.8
_NEARLY_ALL = 0.9  # A key may have a few duplicates or missing values.
_MIN_KEY_ROWS = 8  # In fewer rows than this, values may be all distinct, or consecutive, by chance.
_FREE_TEXT_BYTES = 40  # Texts that are longer than this on average, and mostly distinct, are free text.

_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "birthdate", "datum", "fecha"}
# These are the ranges of plausible dates as spreadsheet day numbers, as yyyymmdd, and in Unix seconds and milliseconds.
_DATE_RANGES = ((10_000, 60_000), (19000101, 21001231), (3e8, 4.2e9), (3e11, 4.2e12))

_CLOCK_SAMPLE_ROWS = 1000  # A sample of this size is enough to measure a correlation near 1.
_MIN_CLOCK_ROWS = 12  # In fewer rows than this, two columns may rise together by chance.
_MIN_CLOCK_CORRELATION = 0.99
_TIME_WORDS = {"time", "timestamp", "epoch", "seconds", "secs"}
_DURATION_WORDS = {"age", "tenure"}  # These may rise with the date and still be real predictors.


def reason_to_ignore_numbers(values: Floats, cells: Cells, line_span: int) -> str | None:
    """Return the reason why a numeric column should not be a predictor, or None if it should.

    `line_span` is the number of lines from the first row to the last.
    """
    if _are_numeric_dates(values, cells.name):
        return REASON_DATES
    if _is_counter(values, cells, line_span):
        return REASON_COUNTER
    is_unnamed_first = _is_unnamed_first_column(cells)
    if not (is_unnamed_first or _is_identifier_name(cells.name)) or has_fractions(values):
        return None
    present = np.sort(values[~np.isnan(values)])
    n_distinct = np.count_nonzero(is_run_start(present))
    if not is_unnamed_first:
        return REASON_IDENTIFIER if n_distinct > _MAX_CATEGORY_IDS else None
    looks_like_key = (
        len(present) >= _MIN_KEY_ROWS
        and np.median(present) >= _MIN_UNNAMED_KEY_MEDIAN
        and n_distinct >= _MIN_UNNAMED_KEY_DISTINCT_SHARE * len(present)
    )
    if not looks_like_key:
        return None
    return REASON_COUNTER if n_distinct == len(present) else REASON_IDENTIFIER


def reason_to_ignore_categories(cells: Cells) -> str | None:
    """Return the reason why a column of text should not be a predictor, or None if it should."""
    is_present = ~cells.matches(r"^\s*\??\s*$")
    n_rows = int(cells.counts[is_present].sum())
    n_distinct = int(is_present.sum())
    if _MAX_CATEGORY_IDS < n_distinct < n_rows and _is_identifier_name(cells.name):
        return REASON_IDENTIFIER
    if n_rows < _MIN_KEY_ROWS or 2 * n_distinct <= n_rows:
        return None
    if len(arrow.concatenated_bytes(cells.texts)) > _FREE_TEXT_BYTES * n_distinct:
        return "free text"
    if n_distinct >= _NEARLY_ALL * n_rows:
        return "a name or key: nearly every row has its own"
    return None


def _name_words(name: str) -> list[str]:
    """Split a name such as `customerID` or `signup_date` into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _is_identifier_name(name: str) -> bool:
    return _IDENTIFIER_NAME.fullmatch(" ".join(_name_words(name))) is not None


def _is_unnamed_first_column(cells: Cells) -> bool:
    return cells.position == 0 and not cells.source.has_names


def _are_numeric_dates(values: Floats, name: str) -> bool:
    """Return whether a column is named like a date, and its numbers lie in one of the ranges of dates."""
    words = _name_words(name)
    is_running_total = ("to", "date") in pairwise(words[1:])  # For example, `paid_to_date` is an amount.
    if _DATE_WORDS.isdisjoint(words) or is_running_total or np.isnan(values).all():
        return False
    return any(low <= np.nanmin(values) and np.nanmax(values) <= high for low, high in _DATE_RANGES)


def _is_counter(values: Floats, cells: Cells, line_span: int) -> bool:
    """Return whether whole numbers count the rows, or are nearly all distinct under the name of a key."""
    if has_fractions(values[:100]):  # The first rows rule out most measurements cheaply.
        return False
    n_rows = len(values)
    present = values[~np.isnan(values)]
    if not len(present) or not np.isfinite(present).all():
        return False
    has_key_name = _KEY_NAME.fullmatch(cells.name) is not None
    if not has_key_name and len(present) < max(_MIN_KEY_ROWS, _NEARLY_ALL * n_rows):
        return False
    span = float(present.max()) - float(present.min()) + 1
    if span < _NEARLY_ALL * len(present) or (present % 1).any():
        return False

    n_distinct = int(np.count_nonzero(is_run_start(np.sort(present))))
    if has_key_name:
        return n_distinct >= _NEARLY_ALL * len(present)
    all_distinct = n_distinct == len(present)
    is_increasing = bool((present[1:] > present[:-1]).all())
    if _is_unnamed_first_column(cells):
        return all_distinct and (span <= n_rows or (is_increasing and span < 2 * n_rows))
    # Unlabelled rows were dropped, which leaves holes in a counter, so its span is compared with the number of lines.
    counts_lines = is_increasing and span <= line_span
    starts_at_origin = present.min() in (0, 1)
    if cells.position == 0:
        is_shuffled_counter = all_distinct and span <= n_rows and starts_at_origin
        return counts_lines or is_shuffled_counter
    return counts_lines and starts_at_origin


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
        words = _name_words(name)
        if _DURATION_WORDS.intersection(words):
            continue
        if sorted_dates is None and _TIME_WORDS.isdisjoint(words):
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
