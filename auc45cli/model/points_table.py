"""This module defines a scorecard's table of points, and turns its totals into risk totals and back.

A row's *risk total* counts from 0, which is the safest, and rises with the risk. Usually it is just the sum of the
row's points. On a bank's scale, where higher is safer, it is how far that sum falls short of the best possible.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.model.conditions import Recoding
from auc45cli.model.lines import Line, add_points, as_bins, evaluate_conditions, lines_by_column


@dataclass(frozen=True)
class PointsTable:
    """A points table holds a scorecard's lines, without its threshold and its scores."""

    lines: tuple[Line, ...]
    is_binned: bool = True  # Whether the lines of every column are bins.
    higher_is_safer: bool = False  # This needs bins.

    @cached_property
    def by_column(self) -> dict[int, list[Line]]:
        """Return the lines of each column."""
        return lines_by_column(self.lines)

    @property
    def size(self) -> int:
        """Return the number of lines or, of bins, one less for each column and none for a bin of average points."""
        if not self.is_binned:
            return len(self.lines)
        return sum(max(sum(not line.is_average for line in bins) - 1, 0) for bins in self.by_column.values())

    @cached_property
    def _safest_points(self) -> dict[int, int]:
        """Return the points of each column that add no risk."""
        if not self.is_binned:
            return dict.fromkeys(self.by_column, 0)
        safest = max if self.higher_is_safer else min
        return {column: safest(line.points for line in bins) for column, bins in self.by_column.items()}

    def risk_of(self, line: Line) -> int:
        """Return how much a line adds to the risk total."""
        return abs(line.points - self._safest_points[line.condition.column])

    @cached_property
    def n_totals(self) -> int:
        """Return the number of risk totals from 0 to the highest."""
        return 1 + sum(max(risks) for risks in self._alternatives)

    @cached_property
    def possible_totals(self) -> list[int]:
        """Return, in rising order, the risk totals that one bin of each column, or any subset of other lines, gives."""
        totals = {0}
        for risks in self._alternatives:
            totals = {total + risk for total in totals for risk in risks}
        return sorted(totals)

    @property
    def _alternatives(self) -> list[set[int]]:
        """Return sets of risks, of each of which a row gets exactly one."""
        if self.is_binned:
            return [set(map(self.risk_of, bins)) for bins in self.by_column.values()]
        return [{0, line.points} for line in self.lines]

    def points_at(self, risk_total: int) -> int:
        """Return the sum of points that a risk total stands for."""
        return sum(self._safest_points.values()) + (-risk_total if self.higher_is_safer else risk_total)

    def risk_total_at(self, points: int) -> int:
        """Return the risk total of a sum of points. It is negative beyond the safest sum."""
        difference = points - sum(self._safest_points.values())
        return -difference if self.higher_is_safer else difference

    def match(self, values: Floats, rows: Ints | None = None) -> Bools:
        """Return whether each line holds for each of the given rows, in the shape [lines, rows]."""
        return evaluate_conditions([line.condition for line in self.lines], values, rows)

    def add_up(self, matched: Bools) -> Ints:
        """Return each row's risk total, given the result of `match`."""
        return add_points(list(map(self.risk_of, self.lines)), matched)

    def risk_totals(self, values: Floats, rows: Ints | None = None) -> Ints:
        """Return the risk total of each of the given rows."""
        risky = [line for line in self.lines if self.risk_of(line)]
        matched = evaluate_conditions([line.condition for line in risky], values, rows)
        return add_points(list(map(self.risk_of, risky)), matched)

    @cached_property
    def bins(self) -> list[list[Line]]:
        """Return the bins of each column. Lines that overlap are replaced by bins with the same effect."""
        return [as_bins(lines) for lines in self.by_column.values()]

    def recoded(self, recoding: Recoding) -> "PointsTable":
        """Return the same table on new codes of the categories."""
        return replace(
            self, lines=tuple(replace(line, condition=line.condition.recoded(recoding)) for line in self.lines)
        )
