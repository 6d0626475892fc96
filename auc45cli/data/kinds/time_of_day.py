"""This module recognises and reads a column of times of day."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.data.cells.times import LOOKS_LIKE_TIME, TimeReader, parse_time, time_text
from auc45cli.data.kinds.predictor import GetCells, HasMissing, Predictor, ReadContext, ReadResult, Spelling
from auc45cli.data.kinds.words import are_few_words, count_new_words

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

_SECONDS_PER_STEP = {"minute": 60, "second": 1}


@dataclass(frozen=True, kw_only=True)
class TimeOfDay(Predictor):
    """A TimeOfDay is a column of times with no date. A row's value is the number of seconds since midnight."""

    name: str
    kind: Literal["time"] = "time"
    resolution: Literal["minute", "second", "any"] = "any"  # Every training time was a whole number of these.
    words: tuple[str, ...] = ()  # The texts other than times that the training column had. They count as missing.
    has_missing: HasMissing = False

    values: ClassVar[tuple[str, ...]] = ()  # A column of times has no categories.

    @staticmethod
    def try_from_cells(cells: Cells, spelling: Spelling) -> tuple[TimeOfDay, Floats] | None:
        """Return a training column's definition and each row's seconds, or None unless it holds times of day."""
        if not cells.has_text:
            return None
        reader = TimeReader(spelling.missing_in(cells.name))
        if not cells.mostly_match(LOOKS_LIKE_TIME, list(reader.missing_markers.texts), min_share=0.5):
            return None
        seconds, is_word = _parse_texts(cells, reader)
        is_time = ~np.isnan(seconds)
        if not is_time.any() or not are_few_words(cells, is_time, is_word):
            return None
        words = sorted({cells.unique_strings[index].strip() for index in np.flatnonzero(is_word).tolist()})
        column = TimeOfDay(name=cells.name, resolution=_resolution_of(seconds[is_time]), words=tuple(words))
        return column, cells.expand_to_rows(seconds)

    @property
    def step(self) -> int | None:
        """Return the number of seconds of which every training time was a multiple, or None if there is none."""
        return _SECONDS_PER_STEP.get(self.resolution)

    def unused(self) -> Self:
        """Return the definition without the words that training had."""
        return replace(self, words=())

    def read(self, get_cells: GetCells, context: ReadContext) -> ReadResult:
        """Return each row's seconds since midnight."""
        cells = get_cells(self.name)
        reader = TimeReader(*self.reader_arguments(context.spelling))
        seconds, is_unreadable = _parse_texts(cells, reader)
        n_new_words = count_new_words(cells, is_unreadable, reader.is_new_word, "a time of day like 17:30")
        return ReadResult(cells.expand_to_rows(seconds), n_new_words)

    def threshold_text(self, threshold: float) -> str:
        """Format a threshold as a time on the 24-hour clock."""
        return time_text(threshold)

    def reader_arguments(self, spelling: Spelling) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the arguments of the column's `TimeReader`. The exports build their own readers from these."""
        return spelling.missing_in(self.name), self.words


def _parse_texts(cells: Cells, reader: TimeReader) -> tuple[Floats, Bools]:
    """Return each distinct text's seconds or NaN, and whether it is neither a time nor a missing value."""
    from auc45cli.data import arrow  # Commands that only print a saved model do not need pyarrow.

    # This is the fast path, for the many distinct times of a column that has seconds.
    seconds = cells.plain_times()
    seconds[arrow.is_among(cells.texts, list(reader.missing_markers.texts))] = np.nan
    is_unreadable = np.zeros(len(seconds), bool)
    for index in np.flatnonzero(np.isnan(seconds)).tolist():
        text = cells.unique_strings[index]
        if text not in reader.missing_markers:
            value = parse_time(text)
            seconds[index] = np.nan if value is None else value
            is_unreadable[index] = value is None
    return seconds, is_unreadable


def _resolution_of(seconds: Floats) -> Literal["minute", "second", "any"]:
    """Return the `TimeOfDay.resolution` of some times, none of which is missing."""
    if (seconds % 1).any():
        return "any"
    return "second" if (seconds % _SECONDS_PER_STEP["minute"]).any() else "minute"
