"""One column of some rows, before its kind is known."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.data import arrow
from auc45cli.data.cells.spelling import cell_text
from auc45cli.data.source import Batch, Field, Source
from auc45cli.errors import DataError, quoted

_EXACT_INTEGERS = 2**53  # From here on, floats merge neighbouring integers.


@dataclass(frozen=True)
class Cells:
    """Numbers, or distinct texts and each row's index among them. A sheet's column may have both."""

    source: Source
    position: int
    lines: Ints  # [rows]
    numbers: Floats | None = None  # [rows]. NaN where the file holds no number as such.
    typed_texts: tuple[arrow.Array, Ints] | None = None  # The index is -1 where the file holds no text.

    @staticmethod
    def of(source: Source, position: int, lines: Ints, array: arrow.Array, numbers: Floats | None = None) -> "Cells":
        if not arrow.is_text(array) and not pa.types.is_dictionary(array.type):
            floats = arrow.floats(array)
            if pa.types.is_floating(array.type) or not (np.abs(floats) >= _EXACT_INTEGERS).any():
                return Cells(source, position, lines, floats)
            array = arrow.as_text(array)
        return Cells(source, position, lines, numbers, arrow.distinct(array))

    @staticmethod
    def in_batch(source: Source, position: int, batch: Batch) -> "Cells":
        return Cells.of(source, position, batch.lines, batch.columns[position], batch.numbers.get(position))

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def field(self) -> Field:
        return self.source.fields[self.position]

    @property
    def name(self) -> str:
        return self.field.name

    @property
    def has_text(self) -> bool:
        return self.typed_texts is not None

    @cached_property
    def _spelt(self) -> tuple[arrow.Array, Ints]:
        if self.typed_texts is not None:
            return self.typed_texts
        assert self.numbers is not None
        numbers, index = arrow.distinct(arrow.from_numpy(self.numbers + 0.0))
        return arrow.texts(list(map(cell_text, numbers.to_pylist()))), index

    @property
    def texts(self) -> arrow.Array:
        """The distinct texts. Numbers are spelt out."""
        return self._spelt[0]

    @property
    def index(self) -> Ints:
        return self._spelt[1]

    @cached_property
    def words(self) -> list[str]:
        """`texts` as Python's strings."""
        words: list[str] = self.texts.to_pylist()
        return words

    @cached_property
    def counts(self) -> Ints:
        """[texts]. The rows that have each."""
        return np.bincount(self.index + 1, minlength=len(self.texts) + 1)[1:]

    def matches(self, pattern: str) -> Bools:
        """[texts]"""
        return arrow.matches(self.texts, pattern)

    def spread(self, per_text: Floats) -> Floats:
        """From a value for each distinct text to one for each row."""
        return np.append(per_text, np.nan).take(self.index)

    def take(self, rows: Ints) -> "Cells":
        numbers, typed_texts = None if self.numbers is None else self.numbers[rows], None
        if self.typed_texts is not None:
            used, index = np.unique(self.index[rows], return_inverse=True)
            typed_texts = self.texts.take(arrow.from_numpy(used[used >= 0])), index - int((used < 0).any())
        return replace(self, lines=self.lines[rows], numbers=numbers, typed_texts=typed_texts)

    def first(self, marked: Bools) -> tuple[int, str]:
        """The line and the text of the first row whose text is marked."""
        row = int(np.append(marked, False)[self.index].argmax())
        return int(self.lines[row]), self.texts[int(self.index[row])].as_py()

    def fault(self, marked: Bools, problem: str) -> DataError:
        line, text = self.first(marked)
        return DataError(f"{self.source.where(line, self.position)}: {quoted(text)} {problem}")
