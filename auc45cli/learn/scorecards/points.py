"""This module rounds the levels of a regression's bins to whole points, and lays them out as a table."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize
from auc45cli.learn.scorecards.binning import AVERAGE, Binning
from auc45cli.learn.scorecards.regression import BinnedRegression
from auc45cli.model.lines import MAX_POINTS_PER_LINE, Line
from auc45cli.model.points_table import PointsTable

# The widest range of levels in any column is scaled to each of these numbers of points in turn.
_WIDEST_RANGES = np.append(np.arange(1, 20, 0.125), np.arange(20, MAX_POINTS_PER_LINE - 1, 0.5))
# An average needs points that lie between those of the bins. They are fine enough if one point is worth at most these
# log odds, or if the widest range has so many points.
_LOG_ODDS_PER_POINT_FOR_AVERAGE = 0.35
_FINE_RANGE = 9


@dataclass(frozen=True, eq=False)
class ScoredColumn:
    """A scored column has whole points for each of its bins. The safest bin has 0."""

    binning: Binning
    points: Ints  # Shape [bins].
    shares: Floats  # Shape [bins]. The population's share in each bin, without the rows that are AVERAGE.

    @property
    def average(self) -> int:
        """Return the mean points of the rows. It is at least 1, so that leaving a value out is never the safest."""
        return max(1, round(float(self.points @ self.shares)))

    def merged(self, first: int, second: int) -> "ScoredColumn":
        """Return the column in which the second bin has joined the first, with the points of the larger of the two."""
        points = self.points.copy()
        shares = self.shares.copy()
        if second < self.binning.n_known_bins:
            points[first] = points[first if shares[first] >= shares[second] else second]
            shares[first] += shares[second]
        points = np.delete(points, second)
        return ScoredColumn(
            self.binning.merged(first, second), points - points.min(), normalize(np.delete(shares, second))
        )

    def simplified(self) -> "ScoredColumn":
        """Return the column in which no neighbouring bins have the same points."""
        for first, second in self.binning.neighbours(self.points):
            if self.points[first] == self.points[second]:
                return self.merged(first, second).simplified()
        return self

    def lines(self) -> list[Line]:
        """Return a line for each bin. Categories are in the order of their points, and missing values come last."""
        lines = [
            Line(condition, self.average if bin_ == AVERAGE else int(self.points[bin_]), is_average=bin_ == AVERAGE)
            for bin_, condition in self.binning.conditions().items()
        ]
        if self.binning.groups is not None:
            lines.sort(key=lambda line: (line.is_average, line.condition.missing, line.points))
        return lines


def table_of(columns: Iterable[ScoredColumn]) -> PointsTable:
    """Return the table of some columns, in their order."""
    return PointsTable(tuple(line for column in columns for line in column.lines()))


def in_reading_order(columns: Iterable[ScoredColumn]) -> tuple[ScoredColumn, ...]:
    """Simplify the columns, drop those with no points, and put first those whose points vary most over the rows."""

    def variance(column: ScoredColumn) -> float:
        return round(float(column.shares @ (column.points - column.shares @ column.points) ** 2), 9)

    scored = [column.simplified() for column in columns if column.points.any()]
    return tuple(sorted(scored, key=lambda column: (-variance(column), column.binning.column)))


def round_to_points(regression: BinnedRegression, max_rounding_loss: float) -> list[ScoredColumn]:
    """Return the regression's columns with whole points.

    The levels are scaled before rounding, by the smallest scale that loses at most a share of what the bins gain.
    """
    levels = [regression.levels(column) for column in regression.columns]
    levels = [column_levels - column_levels.min() for column_levels in levels]
    widest_range = max((column_levels.max() for column_levels in levels), default=0)
    if not widest_range:
        return []
    # Each column's points have the shape [scales, bins].
    points = [np.rint(np.outer(_WIDEST_RANGES / widest_range, column_levels)) for column_levels in levels]
    rounded = np.hstack([column_points[:, 1:] - column_points[:, :1] for column_points in points])

    # The intercept will be refitted, so it is eliminated from the Hessian by taking the Schur complement.
    fit = regression.fit
    intercept_row = fit.hessian[0, 1:]
    hessian = fit.hessian[1:, 1:] - np.outer(intercept_row, intercept_row) / fit.hessian[0, 0]
    # This is the loss that each scale's points save, in a quadratic approximation, at the best log odds per point.
    gains = (rounded @ hessian @ fit.coefficients[1:]) ** 2 / ((rounded @ hessian) * rounded).sum(axis=1)
    is_fine = np.ones(len(gains), bool)
    if any(AVERAGE in column.binning.conditions() for column in regression.columns.values()):
        is_fine = min(widest_range / _LOG_ODDS_PER_POINT_FOR_AVERAGE, _FINE_RANGE) <= _WIDEST_RANGES
    scale = (is_fine & (gains >= gains[is_fine].max() * (1 - max_rounding_loss))).argmax()
    return [
        ScoredColumn(column.binning, column_points[scale].astype(np.intp), column.shares)
        for column, column_points in zip(regression.columns.values(), points, strict=True)
    ]
