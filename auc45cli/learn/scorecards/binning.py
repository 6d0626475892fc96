"""This module defines how one column's values are divided into bins."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.model.conditions import Condition

AVERAGE = -1  # In place of a bin, this stands for the values that get the column's average points.


@dataclass(frozen=True)
class Binning:
    """A binning divides one column's values into bins, which are numbered from 0.

    The bins of known values come first, and in an ordered column they rise with the value. Any bin of missing values
    is the last. Without one, a missing value is AVERAGE.
    """

    column: int
    thresholds: tuple[float, ...] = ()  # In an ordered column, each of these ends a bin, and belongs to it.
    # In a nominal column, this has the bin of each category. Its last entry is that of the rare and unseen ones.
    groups: tuple[int, ...] | None = None
    has_missing_bin: bool = False

    @property
    def n_known_bins(self) -> int:
        """Return the number of bins for known values."""
        return len(self.thresholds) + 1 if self.groups is None else max(self.groups) + 1

    @property
    def n_bins(self) -> int:
        """Return the number of bins, without AVERAGE."""
        return self.n_known_bins + self.has_missing_bin

    def assign(self, values: Floats) -> Ints:
        """Return the bin of each of the column's values."""
        is_missing = np.isnan(values)
        bins: Ints
        if self.groups is None:
            bins = np.zeros(len(values), np.intp)
            for threshold in self.thresholds:
                bins += values > threshold
        else:
            bins = np.array(self.groups).take(np.where(is_missing, 0, values).astype(np.intp))
        bins[is_missing] = self.n_known_bins if self.has_missing_bin else AVERAGE
        return bins

    def with_threshold(self, threshold: float) -> "Binning":
        """Return the binning of an ordered column with one more threshold."""
        return replace(self, thresholds=tuple(sorted({*self.thresholds, threshold})))

    def with_groups(self, groups: Ints) -> "Binning":
        """Return the binning of a nominal column with these groups. They are renumbered so that none is empty."""
        used = np.unique(groups[groups != AVERAGE])
        return replace(self, groups=tuple(np.where(groups == AVERAGE, AVERAGE, used.searchsorted(groups)).tolist()))

    def merged(self, first: int, second: int) -> "Binning":
        """Return the binning in which the second bin has joined the first, which must be lower.

        In an ordered column the two must be neighbours. If the second is the bin of missing values, they become
        AVERAGE instead.
        """
        if second == self.n_known_bins:
            return replace(self, has_missing_bin=False)
        if self.groups is None:
            return replace(self, thresholds=self.thresholds[:first] + self.thresholds[second:])
        groups = np.array(self.groups)
        return self.with_groups(np.where(groups == second, first, groups))

    def neighbours(self, levels: Floats | Ints) -> list[tuple[int, int]]:
        """Return the pairs of known bins that could be merged. Categories are ordered by the `levels` of their bins."""
        order = np.arange(self.n_known_bins)
        if self.groups is not None:
            order = levels[order].argsort(kind="stable")
        return [(min(pair), max(pair)) for pair in pairwise(order.tolist())]

    def conditions(self) -> dict[int, Condition]:
        """Return the condition of each bin, and of AVERAGE if any value gets that."""
        column = self.column
        is_missing = Condition(column, True, values=frozenset())
        if self.groups is None:
            bounds = pairwise([None, *self.thresholds, None])
            conditions = {bin_: Condition(column, False, low, high) for bin_, (low, high) in enumerate(bounds)}
        else:
            groups = np.array(self.groups)
            conditions = {}
            for bin_ in sorted(set(self.groups)):
                # The bin that takes unseen categories lists the categories that it does not take.
                takes_unseen = bool(groups[-1] == bin_)
                listed = frozenset(np.flatnonzero((groups == bin_) != takes_unseen).tolist())
                conditions[bin_] = Condition(column, False, values=listed, negated=takes_unseen)
        bin_of_missing = self.n_known_bins if self.has_missing_bin else AVERAGE
        conditions[bin_of_missing] = replace(conditions.get(bin_of_missing, is_missing), missing=True)
        return conditions
