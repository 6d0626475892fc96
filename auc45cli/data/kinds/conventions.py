"""This module infers a file's conventions: its decimal mark, and the order of day and month in its dates.

Cells such as `1,200` and `01/02/2024` can be read in two ways. Each convention is chosen once for the whole file,
from the cells that can be read in only one way.
"""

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

# A column with up to this many distinct values may hold codes that only look like numbers, such as 5more or 1,2.
MAX_CODE_VALUES = 10


@dataclass(frozen=True)
class Ambiguity:
    """An Ambiguity describes two ways to read a cell, and the flag that chooses between them."""

    flag: str
    choices: Mapping[str, str]  # A description of each choice, keyed by the flag's value for it.
    problem: str  # The phrase that follows an ambiguous cell in an error message.

    @property
    def advice(self) -> str:
        """Return a sentence that tells the user which flag to add."""
        flags = " or ".join(f"{self.flag} {choice}" for choice in self.choices)
        return f"Add {flags} to say which."


@dataclass(frozen=True)
class Interpretations:
    """An Interpretations holds the values of a column's distinct texts under both choices of an ambiguity."""

    cells: Cells
    values: Mapping[str, Floats]  # [texts] for each choice. It is NaN if a text is missing or unreadable that way.
    is_missing: Bools  # [texts]

    @cached_property
    def is_readable(self) -> Bools:
        """Return whether each text can be read in at least one way."""
        first, second = self.values.values()
        return ~(np.isnan(first) & np.isnan(second))

    @cached_property
    def is_ambiguous(self) -> Bools:
        """Return whether each text can be read in both ways, with different results."""
        first, second = self.values.values()
        # Unlike `!=`, these comparisons are false for NaN.
        differs: Bools = (first < second) | (first > second)
        return differs

    def requires(self, choice: str) -> Bools:
        """Return whether each text can be read only under this choice."""
        (other_values,) = (values for other, values in self.values.items() if other != choice)
        return ~np.isnan(self.values[choice]) & np.isnan(other_values)

    def count_rows(self, text_mask: Bools) -> int:
        """Return the number of rows whose text is selected by the mask."""
        return int(self.cells.counts[text_mask].sum())

    def cite(self, text_mask: Bools) -> str:
        """Quote the first selected cell with its location, for a message."""
        line, text = self.cells.first_cell(text_mask)
        return f"{quoted(text)} ({self.cells.source.unit} {line}, column {quoted(self.cells.name)})"


@dataclass(frozen=True)
class InferredFormat:
    """An InferredFormat is the choice that one file makes for an ambiguity."""

    ambiguity: Ambiguity
    choice: str | None  # This is None if nothing decides it.
    example_cell: str | None = None  # A citation of a cell that requires the choice, or else of one that depends on it.
    is_given: bool = False  # This is true if a flag or the file format made the choice.
    differs_from_default: bool = False  # This is true if the cells overrode a strong default.

    def apply(self, column: Interpretations) -> Floats:
        """Return the value of each distinct text, which is NaN if the text is missing or unreadable.

        Raise DataError if a text is ambiguous and there is too little evidence for the choice.
        """
        ambiguity = self.ambiguity
        if self.choice is None and column.is_ambiguous.any():
            raise column.cells.cell_error(column.is_ambiguous, f"{ambiguity.problem}. {ambiguity.advice}")
        if self.choice is None or self.choice not in column.values:
            # The two readings cannot differ here: no text is ambiguous, or the dates were all read year first.
            either: Floats = np.fmin(*column.values.values())
            return either
        n_ambiguous = column.count_rows(column.is_ambiguous) if self.differs_from_default else 0
        if n_ambiguous and column.count_rows(column.requires(self.choice)) <= n_ambiguous:
            evidence = f"{self.example_cell} has {ambiguity.choices[self.choice]}"
            problem = f"{ambiguity.problem}, since {evidence}. {ambiguity.advice}"
            raise column.cells.cell_error(column.is_ambiguous, problem)
        return column.values[self.choice]

    def check_conflicts(self, column: Interpretations) -> None:
        """Raise DataError if a cell can be read only under the other choice."""
        choices = self.ambiguity.choices
        if self.choice is None or self.choice not in choices:
            return
        (other,) = (choice for choice in choices if choice != self.choice)
        conflicts = column.requires(other)
        if conflicts.any():
            example = f", as in {self.example_cell}" if self.example_cell else ""
            advice = "Correct the cell." if self.is_given else f"Correct one of them. {self.ambiguity.advice}"
            problem = f"has {choices[other]}, but the file is read with {choices[self.choice]}{example}. {advice}"
            raise column.cells.cell_error(conflicts, problem)


def infer_convention(
    ambiguity: Ambiguity,
    columns: Sequence[Interpretations],
    *,
    given: str | None,
    default: str | None,
    prefer_default: bool,
    conflict_advice: str | None = None,
) -> InferredFormat:
    """Return the given convention, or else the one that a file's columns require, or else the default.

    Each column votes for the choice that more of its rows require. Raise DataError if the votes conflict. A strong
    default gives way only in a column that has more cells that require the other choice than ambiguous cells.
    `conflict_advice` replaces the usual advice in that error.
    """
    if given is not None:
        return InferredFormat(ambiguity, given, is_given=True)
    voters: dict[str, list[Interpretations]] = {}
    for column in columns:
        n_rows = {choice: column.count_rows(column.requires(choice)) for choice in ambiguity.choices}
        if any(n_rows.values()):
            vote = max(n_rows, key=lambda choice: (n_rows[choice], choice == default))
            voters.setdefault(vote, []).append(column)
    if not voters:
        examples = (column.cite(column.is_ambiguous) for column in columns if column.is_ambiguous.any())
        return InferredFormat(ambiguity, default, next(examples, None))

    def example_cell(choice: str) -> str:
        column = voters[choice][0]
        return column.cite(column.requires(choice))

    # Columns with few values may be codes, so their votes count only if no other column has voted.
    winners = []
    for choice, supporters in voters.items():
        if any(column.is_readable.sum() > MAX_CODE_VALUES for column in supporters):
            winners.append(choice)
    if not winners:
        winners = [default] if default is not None and default in voters else list(voters)
    if len(winners) > 1:
        conflict = " but ".join(f"{example_cell(choice)} has {ambiguity.choices[choice]}" for choice in winners)
        advice = conflict_advice or f"Correct one of them. {ambiguity.advice}"
        raise DataError(f"{columns[0].cells.source.name}: {conflict}. {advice}")
    (winner,) = winners
    return InferredFormat(
        ambiguity, winner, example_cell(winner), differs_from_default=prefer_default and winner != default
    )
