"""Why a column is no use as a predictor. `--keep` overrules all of these."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start
from auc45cli.data import arrow
from auc45cli.data.cells.dates import DateReader
from auc45cli.data.column import Cells

COUNTER, IDENTIFIER, DATES = "a row counter or key", "an identifier", "dates"
_KEY_NAME = re.compile(
    r"(?i:t?id|uid|pid|idx|index|key|row|rownames|no\.?|nr|#|unnamed: \d+|__index_level_\d+__|.*[ _.-](id|key)"
    r"|id[ _.-].*|(row|serial|record|case|sl|s)[ _.]*(no\.?|num|number))|.*[a-z](Id|ID)"
)
_THINGS = (
    "account|acct|card|client|cust|customer|device|employee|invoice|item|member|merchant|order|patient|person|policy"
    "|product|session|shop|store|subject|terminal|ticket|transaction|user"
)
# On a name's words, in lower case with spaces between.
_IDENTIFIER_NAME = re.compile(rf"(.* )?(ids?|u?uid|guid|key|identifier|({_THINGS})(id|key| ?(no|nr|num|number)))|id .*")
_MANY_VALUES = 20
_LONG_NUMBER = 100_000
_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "birthdate", "datum", "fecha"}
# Dates from about 1927 on as a spreadsheet counts them, as yyyymmdd, and in Unix seconds and milliseconds.
_DATE_RANGES = ((10_000, 60_000), (19000101, 21001231), (3e8, 4.2e9), (3e11, 4.2e12))
_NEARLY_ALL, _MOSTLY = 0.9, 0.8
_FEW_ROWS = 8  # In fewer rows than this, values are all distinct, or consecutive, by chance.
_SENTENCE = 40  # Characters. Texts this long on average, and mostly distinct, are free text.


def why_not_numbers(values: Floats, cells: Cells) -> str | None:
    if _are_serial_dates(values, cells.name):
        return DATES
    if _is_counter(values, cells):
        return COUNTER
    leads = cells.position == 0 and not cells.source.has_names
    if not (leads or _names_an_identifier(cells.name)) or (values > np.floor(values)).any():
        return None
    known = np.sort(values[~np.isnan(values)])
    n_distinct = np.count_nonzero(is_run_start(known))
    if leads:
        is_key = len(known) >= _FEW_ROWS and np.median(known) >= _LONG_NUMBER and n_distinct >= _MOSTLY * len(known)
        return (COUNTER if n_distinct == len(known) else IDENTIFIER) if is_key else None
    return IDENTIFIER if n_distinct > _MANY_VALUES else None


def why_not_categories(cells: Cells) -> str | None:
    known = ~cells.matches(r"^\s*\??\s*$")
    n_rows, n_distinct = int(cells.counts[known].sum()), int(known.sum())
    if _MANY_VALUES < n_distinct < n_rows and _names_an_identifier(cells.name):
        return IDENTIFIER
    if n_rows < _FEW_ROWS or 2 * n_distinct <= n_rows:
        return None
    if len(arrow.concatenated_bytes(cells.texts)) > _SENTENCE * n_distinct:
        return "free text"
    return "a name or key: nearly every row has its own" if n_distinct >= _NEARLY_ALL * n_rows else None


def name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _names_an_identifier(name: str) -> bool:
    return _IDENTIFIER_NAME.fullmatch(" ".join(name_words(name))) is not None


def _are_serial_dates(values: Floats, name: str) -> bool:
    """Numbers in a range of dates, under the name of a date. `paid_to_date` is an amount."""
    words = name_words(name)
    if _DATE_WORDS.isdisjoint(words) or "to date" in " ".join(words[1:]) or np.isnan(values).all():
        return False
    return any(low <= np.nanmin(values) and np.nanmax(values) <= high for low, high in _DATE_RANGES)


def _is_counter(values: Floats, cells: Cells) -> bool:
    """Whole numbers that count the rows, or that are nearly all distinct under the name of a key."""
    if (values[:100] > np.floor(values[:100])).any():
        return False
    n_rows, values = len(values), values[~np.isnan(values)]
    named = _KEY_NAME.fullmatch(cells.name) is not None
    if (
        not len(values)
        or not np.isfinite(values).all()
        or (not named and len(values) < max(_FEW_ROWS, _NEARLY_ALL * n_rows))
    ):
        return False
    span = float(values.max()) - float(values.min()) + 1
    if span < _NEARLY_ALL * len(values) or (values % 1).any():
        return False
    steps = is_run_start(np.sort(values))[1:]
    if named:
        return bool(np.count_nonzero(steps) + 1 >= _NEARLY_ALL * len(values))
    in_file_order = bool((values[1:] > values[:-1]).all())
    if cells.position == 0 and not cells.source.has_names:
        return bool(steps.all() and (span <= n_rows or (in_file_order and span < 2 * n_rows)))
    # Rows left out for want of a label leave holes in a counter.
    counts_rows = in_file_order and span <= cells.lines[-1] - cells.lines[0] + 1
    shuffled = cells.position == 0 and steps.all() and span <= n_rows
    return bool((counts_rows and cells.position == 0) or ((counts_rows or shuffled) and values.min() in (0, 1)))


CLOCK = "a clock: it rises with the date"
_SAMPLE = 1000
_FEW_CLOCK_ROWS = 12  # In fewer, numbers rise together by chance.
_IN_STEP = 0.99  # A rank correlation.
_TIME_WORDS = {"time", "timestamp", "epoch", "seconds", "secs"}
_SPAN_WORDS = {"age", "tenure"}


def sample_rows(n_rows: int) -> Ints:
    return np.linspace(0, n_rows - 1, min(n_rows, _SAMPLE)).astype(np.intp)


def sampled_days(cells: Cells) -> list[Floats]:
    """The `sample_rows` of a column of dates, read with the day first and with the month first."""
    sample, reader = cells.take(sample_rows(len(cells))), DateReader(cells.field.date_pattern, ())
    return [
        sample.spread(np.array([reader.days(word, order) for word in sample.words], float)) for order in ("dmy", "mdy")
    ]


def find_timeline(dates: Iterable[Floats]) -> Floats | None:
    """Of some samples of dates, the first that runs through the file in order, either way."""
    return next(
        (days for days in dates if abs(_rank_correlation(days, np.arange(len(days), dtype=float))) >= _IN_STEP), None
    )


def find_clocks(names: Sequence[str], samples: Floats, timeline: Floats | None) -> list[int]:
    """Of some columns' [columns, rows] samples, those that rise with the timeline.

    With no timeline, a column that is named as a time, and rises down the file, is its own.
    """
    down_the_file = np.arange(samples.shape[1], dtype=float)
    clocks = []
    for at, name in enumerate(names):
        words = name_words(name)
        if _SPAN_WORDS.isdisjoint(words) and (timeline is not None or _TIME_WORDS.intersection(words)):
            along = down_the_file if timeline is None else timeline
            if _rank_correlation(samples[at], along) >= _IN_STEP:
                clocks.append(at)
    return clocks


def _rank_correlation(one: Floats, other: Floats) -> float:
    """Spearman's, on the rows that have both; 0 if those are few."""
    known = ~(np.isnan(one) | np.isnan(other))
    if known.sum() < max(_FEW_CLOCK_ROWS, len(known) / 2):
        return 0.0
    first, second = (_centred_ranks(values[known]) for values in (one, other))
    scale = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / scale) if scale else 0.0


def _centred_ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2
