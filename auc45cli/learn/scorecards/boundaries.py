"""This module moves the boundaries between a column's bins, while the levels of all the bins stay as they are.

Moving one row to a neighbouring bin changes the loss by a known amount. So cumulative sums give the exact loss at every
position of a threshold, and show which round numbers are nearly as good as the best.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil, floor, log10

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start, sum_by
from auc45cli.learn.scorecards.binning import AVERAGE, Binning
from auc45cli.learn.scorecards.examples import Examples
from auc45cli.learn.scorecards.regression import BinnedRegression

_FEW_VALUES = 30  # In a column with no more values than this, a threshold is a value that occurs.
_MAX_EXACT_INTEGER = 2**53
_MAX_DIGITS = 17  # No float has more significant digits.


class BoundaryMover:
    """A boundary mover keeps the sorted rows of each ordered column that it has met."""

    def __init__(self, examples: Examples, min_leaf: float) -> None:
        self._examples = examples
        self._min_leaf = min_leaf
        self._row_weights = examples.weights.sum(axis=0)
        self._sorted_rows: dict[int, Ints] = {}

    def best(self, regression: BinnedRegression, column: int, tolerance: float | None = None) -> Binning:
        """Return a column's binning with its boundaries where the loss is lowest.

        With a `tolerance` in log likelihood, each threshold is the roundest number that loses no more than that.
        """
        binning = regression.columns[column].binning
        if binning.groups is not None:
            return self._regroup(regression, column)
        values = self._examples.values[column]
        if column not in self._sorted_rows:
            self._sorted_rows[column] = values.argsort()[: np.count_nonzero(~np.isnan(values))]
        rows = self._sorted_rows[column]
        ordered = values.take(rows)
        levels = regression.levels(column)
        other_log_odds = regression.fit.log_odds - regression.columns[column].to_rows(levels)

        thresholds = [-np.inf, *binning.thresholds, np.inf]
        for lower_bin in range(len(binning.thresholds)):
            start = ordered.searchsorted(thresholds[lower_bin], side="right") if lower_bin else 0
            stop = ordered.searchsorted(thresholds[lower_bin + 2], side="right")
            in_both = rows[start:stop]
            as_lower, as_upper = self._losses(in_both, other_log_odds, levels[lower_bin : lower_bin + 2])
            # Entry i of these arrays is for the threshold between the values i and i + 1 of the two bins.
            losses = (as_lower - as_upper).cumsum()[:-1].round(9)
            n_real_below = (in_both < self._examples.n_real).cumsum()
            is_large = np.minimum(n_real_below, n_real_below[-1:] - n_real_below)[:-1] >= self._min_leaf
            between = ordered[start:stop]
            losses[~(is_large & is_run_start(between)[1:] & np.isfinite(between[:-1]))] = np.inf
            if np.isfinite(losses).any():
                threshold = float(between[losses.argmin()])
                if tolerance is not None:
                    threshold = _roundest(between, losses, tolerance, ordered)
                thresholds[lower_bin + 1] = threshold
        return replace(binning, thresholds=tuple(thresholds[1:-1]))

    def _losses(self, rows: Ints, other_log_odds: Floats, levels: Floats) -> Floats:
        """Return minus the log likelihood of each row at each level, in the shape [levels, rows]."""
        log_odds = other_log_odds.take(rows) + levels[:, None]
        losses = (
            self._row_weights.take(rows) * np.log1p(np.exp(log_odds)) - self._examples.weights[1].take(rows) * log_odds
        )
        scaled: Floats = losses * self._examples.n_effective
        return scaled

    def _regroup(self, regression: BinnedRegression, column: int) -> Binning:
        """Move each category to the bin whose level suits it best."""
        binned = regression.columns[column]
        binning = binned.binning
        levels = regression.levels(column)
        rows = np.flatnonzero((binned.bins != AVERAGE) & (binned.bins < binning.n_known_bins))
        categories = self._examples.values[column].take(rows).astype(np.intp)
        groups = np.array(binning.groups)
        losses = self._losses(rows, regression.fit.log_odds - binned.to_rows(levels), levels[: binning.n_known_bins])
        by_category = np.array([sum_by(categories, at_level, len(groups)) for at_level in losses]).round(9)
        moved = np.where(groups == AVERAGE, AVERAGE, by_category.argmin(axis=0))
        n_real = sum_by(moved[categories], rows < self._examples.n_real, binning.n_known_bins)
        return binning.with_groups(moved) if n_real.min() >= self._min_leaf else binning


def _roundest(values: Floats, losses: Floats, tolerance: float, column_values: Floats) -> float:
    """Return the roundest threshold whose loss is within the tolerance of the lowest.

    `losses` has an entry for each gap between the sorted `values`. `column_values` are those of the whole column.
    """
    best = int(losses.argmin())
    is_close = losses <= losses[best] + tolerance
    distinct = column_values[is_run_start(column_values)]
    has_few_values = len(distinct) <= _FEW_VALUES
    # Whole numbers get a threshold that is a multiple of their common divisor. Times of day then get whole minutes.
    is_whole = bool(((distinct == np.floor(distinct)) & (np.abs(distinct) < _MAX_EXACT_INTEGER)).all())
    divisor = int(np.gcd.reduce(distinct.astype(np.int64))) if is_whole else 0
    close = np.flatnonzero(is_close)
    highest = values[close[-1] + 1] if np.isfinite(values[close[-1] + 1]) else values[close[-1]]
    for multiples in _round_numbers(float(values[close[0]]), float(highest)):
        gap = values.searchsorted(multiples, side="right") - 1
        is_allowed = (gap >= 0) & np.append(is_close, False)[gap]
        if has_few_values:
            is_allowed &= values[gap] == multiples
        elif divisor:
            is_allowed &= multiples % divisor == 0
        if is_allowed.any():
            return float(multiples[is_allowed][losses[gap[is_allowed]].argmin()]) + 0.0  # This turns -0.0 into 0.0.
    return float(values[best])


def _round_numbers(low: float, high: float) -> Iterator[Floats]:
    """Yield the multiples from `low` to `high` of each step in a series such as 100, 50, 10, 5, 1 and 0.5."""
    largest = max(abs(low), abs(high))
    first_exponent = floor(log10(largest)) + 1 if largest else 0
    for exponent in range(first_exponent, max(first_exponent - _MAX_DIGITS, -300), -1):
        for digit in (10, 5):
            step = float(f"{digit}e{exponent - 1}")
            first = floor(low / step)
            last = ceil(high / step)
            if last - first > 1000:
                return
            yield np.array([float(f"{multiple * digit}e{exponent - 1}") for multiple in range(first, last + 1)])
