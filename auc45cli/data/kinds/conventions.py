"""A file's decimal mark, and the order of its dates: each is settled once, from the columns of that kind."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.errors import DataError, quoted

if TYPE_CHECKING:
    from auc45cli.data.column import Cells

FEW_VALUES = 10  # Up to this many distinct values may be codes that only look like numbers: 2, 3, 5more, or 1,2.


@dataclass(frozen=True)
class Question:
    flag: str
    answers: Mapping[str, str]  # Each as the flag takes it, and in words.
    doubt: str  # What is wrong with a cell that could be read both ways.

    @property
    def advice(self) -> str:
        return f"Add {' or '.join(f'{self.flag} {answer}' for answer in self.answers)} to settle it."


@dataclass(frozen=True)
class Readings:
    """A column's distinct texts under each of two conventions. All arrays are [texts]."""

    cells: Cells
    values: Mapping[str, Floats]  # NaN for a gap, and for what that convention cannot read.
    is_gap: Bools

    @cached_property
    def readable(self) -> Bools:
        """Under either convention."""
        one, other = self.values.values()
        return ~(np.isnan(one) & np.isnan(other))

    @cached_property
    def doubtful(self) -> Bools:
        """Those that each convention reads, but differently."""
        one, other = self.values.values()
        differ: Bools = (one < other) | (one > other)
        return differ

    def showing(self, answer: str) -> Bools:
        """Those that only this convention reads."""
        (other,) = (values for name, values in self.values.items() if name != answer)
        return ~np.isnan(self.values[answer]) & np.isnan(other)

    def rows(self, marked: Bools) -> int:
        return int(self.cells.counts[marked].sum())

    def cite(self, marked: Bools) -> str:
        line, text = self.cells.first(marked)
        return f"{quoted(text)} ({self.cells.source.unit} {line}, column {quoted(self.cells.name)})"


@dataclass(frozen=True)
class Convention:
    question: Question
    answer: str | None  # None if nothing settles it.
    witness: str | None = None  # A cell that shows it, or else one that relies on it.
    is_given: bool = False
    is_unexpected: bool = False  # Whether it overrules a firm default.

    def read(self, readings: Readings) -> Floats:
        """[texts], with NaN for what is missing or cannot be read."""
        if self.answer is None and readings.doubtful.any():
            raise readings.cells.fault(readings.doubtful, f"{self.question.doubt}. {self.question.advice}")
        if self.answer is not None and self.answer in readings.values:
            doubts = readings.rows(readings.doubtful) if self.is_unexpected else 0
            if doubts and readings.rows(readings.showing(self.answer)) <= doubts:
                shown = f"{self.witness} has {self.question.answers[self.answer]}"
                raise readings.cells.fault(
                    readings.doubtful, f"{self.question.doubt}, since {shown}. {self.question.advice}"
                )
            return readings.values[self.answer]
        either: Floats = np.fmin(*readings.values.values())
        return either

    def refuse_conflicts(self, readings: Readings) -> None:
        """An error if a cell follows the other convention."""
        for other, words in self.question.answers.items():
            if self.answer in self.question.answers and other != self.answer and readings.showing(other).any():
                settled = self.question.answers[str(self.answer)]
                cause = f", as in {self.witness}" if self.witness else ""
                advice = "Correct the cell." if self.is_given else f"Correct one of them. {self.question.advice}"
                raise readings.cells.fault(
                    readings.showing(other), f"has {words}, but the file is read with {settled}{cause}. {advice}"
                )


def settle(
    question: Question, columns: Sequence[Readings], *, given: str | None, default: str | None, firm: bool
) -> Convention:
    """The convention that a file's columns show, or else the default.

    A `firm` default gives way only in a column whose own cells show the other more often than they are in doubt.
    """
    if given is not None:
        return Convention(question, given, is_given=True)
    voters: dict[str, list[Readings]] = {}
    for column in columns:
        rows = {answer: column.rows(column.showing(answer)) for answer in question.answers}
        if any(rows.values()):
            voters.setdefault(max(rows, key=lambda answer: (rows[answer], answer == default)), []).append(column)
    doubters = [column for column in columns if column.doubtful.any()]
    if not voters:
        return Convention(question, default, doubters[0].cite(doubters[0].doubtful) if doubters else None)

    def witness(answer: str) -> str:
        return voters[answer][0].cite(voters[answer][0].showing(answer))

    name = columns[0].cells.source.name
    many_valued = [answer for answer in voters if any(one.readable.sum() > FEW_VALUES for one in voters[answer])]
    answers = many_valued or ([default] if default in voters else list(voters))
    if len(answers) > 1:
        both = " but ".join(f"{witness(answer)} has {question.answers[answer]}" for answer in answers)
        raise DataError(f"{name}: {both}. Correct one of them. {question.advice}")
    answer = str(answers[0])
    return Convention(question, answer, witness(answer), is_unexpected=firm and answer != default)
