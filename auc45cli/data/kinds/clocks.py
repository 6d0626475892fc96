"""Numbers that only tell the time. A tree would learn when the positives came, which says nothing of later rows."""

from collections.abc import Iterable, Sequence

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.cells.dates import DateReader
from auc45cli.data.column import Cells
from auc45cli.data.kinds.aside import name_words

CLOCK = "a clock: it rises with the date"
_SAMPLE = 1000
_FEW_ROWS = 12  # In fewer, numbers rise together by chance.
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
    if known.sum() < max(_FEW_ROWS, len(known) / 2):
        return 0.0
    first, second = (_centred_ranks(values[known]) for values in (one, other))
    scale = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / scale) if scale else 0.0


def _centred_ranks(values: Floats) -> Floats:
    ordered = np.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - len(values)) / 2
