"""A model that adds up points, and the table of its totals."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.model.conditions import Condition, Conditions
from auc45cli.model.outcomes import Outcomes, Predictions

MOST_WRITTEN_POINTS = 99  # Of a line that a person has edited.
_MOST_BANDS = 10


@dataclass(frozen=True)
class Line:
    condition: Condition
    points: int


@dataclass(frozen=True)
class Scorecard:
    """Each line that holds adds its points. An outcome is a total, from 0 to the sum of all the points."""

    lines: tuple[Line, ...]
    threshold: int  # The least total that is flagged.
    positive: int
    outcomes: Outcomes
    line_counts: Ints  # [lines, classes]. The real rows for which each holds.

    @property
    def leaves(self) -> int:
        return len(self.lines)

    @property
    def depth(self) -> int:
        return min(len(self.lines), 1)

    def columns(self) -> set[int]:
        return {line.condition.column for line in self.lines}

    def rules(self) -> list[tuple[int, Conditions]]:
        return [(at, (line.condition,)) for at, line in enumerate(self.lines)]

    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        """Answer for some rows, or for all."""
        applied = holding([line.condition for line in self.lines], values, rows)
        return self.outcomes.answers(_add_points(self.lines, applied), applied.T)

    @cached_property
    def bands(self) -> list[range]:
        """The totals in a few runs, rising. Each is on one side of the threshold, and they share the classes evenly."""
        counts = self.outcomes.counts
        starts = np.flatnonzero(counts.any(axis=1))
        if len(starts) > _MOST_BANDS:
            mass = (counts / np.maximum(counts.sum(axis=0), 1)).mean(axis=1)
            before = np.cumsum(mass) - mass
            split = before[min(self.threshold, len(before) - 1)]
            n_below = int(np.clip(round(split * _MOST_BANDS), 1, _MOST_BANDS - 1))
            wanted = np.append(
                np.linspace(0, split, n_below, endpoint=False),
                np.linspace(split, 1, _MOST_BANDS - n_below, endpoint=False),
            )
            starts = starts[np.abs(before[starts] - wanted[:, None]).argmin(axis=1)]
        below, above = (sorted(set(side.tolist())) for side in np.split(starts, starts.searchsorted([self.threshold])))
        edges = sorted({0, *below[1:], min(self.threshold, len(counts)), *above[1:], len(counts)})
        bands = ([total for total in self.possible_totals if start <= total < stop] for start, stop in pairwise(edges))
        return [range(band[0], band[-1] + 1) for band in bands if band]

    @cached_property
    def possible_totals(self) -> list[int]:
        """The sums of the points of any of the lines."""
        totals = {0}
        for line in self.lines:
            totals |= {total + line.points for total in totals}
        return sorted(totals)


def band_text(band: range) -> str:
    return f"{band[0]}-{band[-1]}" if len(band) > 1 else str(band[0])


def holding(conditions: list[Condition], values: Floats, rows: Ints | None = None) -> Bools:
    """[conditions, rows]"""
    holds = np.empty((len(conditions), values.shape[1] if rows is None else len(rows)), bool)
    for own, condition in zip(holds, conditions, strict=True):
        column = values[condition.column]
        own[:] = condition.holds(column if rows is None else column.take(rows))
    return holds


def total_points(lines: tuple[Line, ...], values: Floats, rows: Ints | None = None) -> Ints:
    return _add_points(lines, holding([line.condition for line in lines], values, rows))


def _add_points(lines: tuple[Line, ...], applied: Bools) -> Ints:
    """Each row's total, given [lines, rows]."""
    total = np.zeros(applied.shape[1], np.int32)
    for line, holds in zip(lines, applied, strict=True):
        total += holds * np.int32(line.points)
    return total.astype(np.intp)
