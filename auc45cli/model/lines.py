"""This module defines the lines of a scorecard, and the operations on all the lines of one column.

The lines of a column are *bins* if every value meets exactly one of them. A learnt scorecard has only bins. One that a
person has written may have lines that overlap, whose points add up.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.model.conditions import Condition

MAX_POINTS_PER_LINE = 99
# On a bank's scale the points are larger. These limits keep the table of all the totals small.
MAX_SCALED_POINTS = 999_999
MAX_TOTALS = 100_000


@dataclass(frozen=True)
class Line:
    """A line of a scorecard gives its points to each row that meets its condition."""

    condition: Condition
    points: int
    is_average: bool = False  # Whether this is the bin for values of which training had too few, such as missing ones.


def lines_by_column(lines: Iterable[Line]) -> dict[int, list[Line]]:
    """Return the lines of each column, with the columns in the order of their first lines."""
    by_column: dict[int, list[Line]] = {}
    for line in lines:
        by_column.setdefault(line.condition.column, []).append(line)
    return by_column


def evaluate_conditions(conditions: Sequence[Condition], values: Floats, rows: Ints | None = None) -> Bools:
    """Return whether each condition holds for each of the given rows, in the shape [conditions, rows]."""
    matched = np.empty((len(conditions), values.shape[1] if rows is None else len(rows)), bool)
    columns = {condition.column for condition in conditions}
    selected = {column: values[column] if rows is None else values[column].take(rows) for column in columns}
    for index, condition in enumerate(conditions):
        matched[index] = condition.holds(selected[condition.column])
    return matched


def add_points(points: Sequence[int], matched: Bools) -> Ints:
    """Return each row's total, given each line's points and the rows that it matches, in the shape [lines, rows]."""
    total = np.zeros(matched.shape[1], np.int32)
    for line_points, matches in zip(points, matched, strict=True):
        if line_points:
            total += matches * np.int32(line_points)
    return total.astype(np.intp)


def _cells(lines: Sequence[Line]) -> dict[Condition, tuple[Line, ...]]:
    """Divide a column's values into cells that no line cuts through, and return the lines that hold in each."""
    column = lines[0].condition.column
    conditions = [line.condition for line in lines]

    def lines_at(value: float) -> tuple[Line, ...]:
        return tuple(line for line in lines if line.condition.holds(np.array([value], float))[0])

    cells = {}
    named = frozenset().union(*(condition.values or () for condition in conditions))
    if named:
        categories: dict[tuple[Line, ...], set[int]] = {}
        for category in sorted(named):
            categories.setdefault(lines_at(category), set()).add(category)
        at_unseen = lines_at(max(named) + 1)
        with_unseen = categories.pop(at_unseen, set())
        cells = {Condition(column, False, values=frozenset(codes)): held for held, codes in categories.items()}
        cells[Condition(column, False, values=named - with_unseen, negated=True)] = at_unseen
    else:
        bounds = {bound for condition in conditions for bound in (condition.low, condition.high) if bound is not None}
        for low, high in pairwise([None, *sorted(bounds), None]):
            cells[Condition(column, False, low, high)] = lines_at(np.inf if high is None else high)
    cells[Condition(column, True, values=frozenset())] = lines_at(np.nan)
    return cells


def are_bins(lines: Sequence[Line]) -> bool:
    """Return whether every value of a column meets exactly one of its lines."""
    return all(len(held) == 1 for held in _cells(lines).values())


def as_bins(lines: Sequence[Line]) -> list[Line]:
    """Return bins that give each value of a column the sum of the points that these lines give it."""
    if are_bins(lines):
        return list(lines)
    return [Line(cell, sum(line.points for line in held)) for cell, held in _cells(lines).items()]
