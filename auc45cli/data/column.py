"""This module holds the raw cells of one column, before they are read as any kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.cells.asian import MAY_BE_ASIAN, in_western_spelling
from auc45cli.data.cells.spelling import cell_text
from auc45cli.data.source import Batch, Field, Source
from auc45cli.errors import DataError, quoted

_MAX_EXACT_INTEGER = 2**53  # From this size on, a float cannot tell neighbouring integers apart.


@dataclass(frozen=True)
class Cells:
    """A Cells holds one column of some rows, as numbers or as text. A spreadsheet's column may have both.

    Text is dictionary-encoded, so that each distinct text is parsed once. The shape [texts] means that an array has
    one element for each distinct text.
    """

    source: Source
    position: int  # The column's position in the source, from 0.
    line_numbers: Ints  # [rows]. Each row's line in the file, for messages.
    numbers: Floats | None = None  # [rows]. It is NaN where the file does not store the cell as a number.
    # The distinct texts, and each row's index among them. The index is -1 where the file stores no text.
    encoded_texts: tuple[arrow.Array, Ints] | None = None

    @staticmethod
    def from_array(
        source: Source, position: int, lines: Ints, array: arrow.Array, numbers: Floats | None = None
    ) -> "Cells":
        """Wrap an Arrow array. Integers that are too large for floats become text, so that they stay distinct."""
        if not arrow.is_text(array) and not pa.types.is_dictionary(array.type):
            floats = arrow.floats(array)
            if pa.types.is_floating(array.type) or not (np.abs(floats) >= _MAX_EXACT_INTEGER).any():
                return Cells(source, position, lines, floats)
            array = arrow.as_text(array)
        return Cells(source, position, lines, numbers, arrow.distinct(array))

    @staticmethod
    def from_batch(source: Source, position: int, batch: Batch) -> "Cells":
        """Wrap one column of a batch."""
        return Cells.from_array(
            source, position, batch.line_numbers, batch.columns[position], batch.numbers.get(position)
        )

    def __len__(self) -> int:
        return len(self.line_numbers)

    @property
    def field(self) -> Field:
        """Return what the file declares about the column."""
        return self.source.fields[self.position]

    @property
    def name(self) -> str:
        """Return the column's name."""
        return self.field.name

    @property
    def has_text(self) -> bool:
        """Return whether the cells are held as text, and not only as numbers."""
        return self.encoded_texts is not None

    @cached_property
    def _texts_and_index(self) -> tuple[arrow.Array, Ints]:
        if self.encoded_texts is not None:
            return self.encoded_texts
        assert self.numbers is not None
        # Adding zero turns -0.0 into 0.0, so that the two share a text.
        numbers, index = arrow.distinct(arrow.from_numpy(self.numbers + 0.0))
        return arrow.texts(list(map(cell_text, numbers.to_pylist()))), index

    @property
    def texts(self) -> arrow.Array:
        """Return the distinct texts. A column of numbers is formatted as text for this."""
        return self._texts_and_index[0]

    @property
    def index(self) -> Ints:
        """Return each row's index in `texts`, or -1 for a null."""
        return self._texts_and_index[1]

    @cached_property
    def unique_strings(self) -> list[str]:
        """Return `texts` as Python strings."""
        strings: list[str] = self.texts.to_pylist()
        return strings

    @cached_property
    def counts(self) -> Ints:
        """Return the number of rows that have each distinct text."""
        return np.bincount(self.index + 1, minlength=len(self.texts) + 1)[1:]

    def matches(self, pattern: str) -> Bools:
        """Return whether a regular expression is found in each distinct text."""
        return arrow.matches(self.texts, pattern)

    def mostly_match(self, pattern: str, missing_markers: Sequence[str], *, min_share: float) -> bool:
        """Return whether the pattern of a date or a time is found in a share of the rows that have a value.

        An Asian spelling matches if its Western spelling does.
        """
        is_match = self.matches(pattern).copy()
        may_match = is_match | self.matches(MAY_BE_ASIAN)
        if not may_match.any():
            return False
        is_present = ~arrow.is_among(self.texts, missing_markers)
        n_needed = max(min_share * self.counts[is_present].sum(), 1)
        if self.counts[may_match & is_present].sum() < n_needed:  # This spares most columns the slow rewriting.
            return False
        indices = np.flatnonzero(may_match & ~is_match).tolist()
        is_match[indices] = [
            bool(re.search(pattern, in_western_spelling(self.unique_strings[index]))) for index in indices
        ]
        return bool(self.counts[is_match & is_present].sum() >= n_needed)

    def plain_times(self) -> Floats:
        """Return the seconds since midnight of each distinct text that is like 17:24:10, and NaN for the others."""
        indices = np.flatnonzero(self.matches(r"^([01]?\d|2[0-3]):[0-5]\d:[0-5]\d$"))
        digits = arrow.floats(pc.replace_substring(self.texts.take(arrow.from_numpy(indices)), ":", ""))
        seconds = np.full(len(self.texts), np.nan)
        seconds[indices] = 3600 * (digits // 10_000) + 60 * (digits // 100 % 100) + digits % 100
        return seconds

    def expand_to_rows(self, text_values: Floats) -> Floats:
        """Expand one value for each distinct text to one for each row. A null's index of -1 selects a NaN."""
        return np.append(text_values, np.nan).take(self.index)

    def take(self, rows: Ints) -> "Cells":
        """Return the cells of some rows. Texts that none of those rows has are dropped."""
        numbers = None if self.numbers is None else self.numbers[rows]
        encoded_texts = None
        if self.encoded_texts is not None:
            used, index = np.unique(self.index[rows], return_inverse=True)
            # A null's -1 sorts first and so becomes 0. Shifting every index down restores it.
            has_null = bool((used < 0).any())
            encoded_texts = (self.texts.take(arrow.from_numpy(used[used >= 0])), index - int(has_null))
        return replace(self, line_numbers=self.line_numbers[rows], numbers=numbers, encoded_texts=encoded_texts)

    def first_cell(self, text_mask: Bools) -> tuple[int, str]:
        """Return the line and the text of the first row whose text is selected by a [texts] mask."""
        row = int(np.append(text_mask, False)[self.index].argmax())
        return int(self.line_numbers[row]), self.texts[int(self.index[row])].as_py()

    def cell_error(self, text_mask: Bools, problem: str) -> DataError:
        """Return an error that locates and quotes the first selected cell, and then states the `problem`."""
        line, text = self.first_cell(text_mask)
        return DataError(f"{self.source.where(line, self.position)}: {quoted(text)} {problem}")
