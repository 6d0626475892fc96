"""This module holds what the numeric and the nominal search share: the scoring of a split, and their result type."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.learn.search.criteria import auc_gain_ratio, split_info
from auc45cli.learn.search.frontier import Frontier
from auc45cli.learn.search.histogram import Histogram
from auc45cli.learn.settings import GrowthSettings

# Sums of weights have rounding errors. A sum this close to a limit reaches it, and a sum this close to 0 is empty.
WEIGHT_TOLERANCE = 1e-6


def _empty_ints() -> Ints:
    return np.empty(0, np.intp)


def _empty_floats() -> Floats:
    return np.empty(0)


@dataclass(frozen=True)
class CategoryBins:
    """This class lists the categories that occur in each segment, in order of segment and then of code."""

    segment: Ints = field(default_factory=_empty_ints)  # Shape [bins].
    code: Ints = field(default_factory=_empty_ints)  # Shape [bins]. The code of the category, or MISSING.
    branch: Ints = field(default_factory=_empty_ints)  # Shape [bins]. The branch that it takes in the best split.
    size: Floats = field(default_factory=_empty_floats)  # Shape [bins]. Its total weight.
    weights: Floats = field(default_factory=_empty_floats)  # Shape [classes, bins]. Its weight in each class.


@dataclass(frozen=True)
class BestSplits:
    """This class holds the best split of each segment that has a valid one.

    The arrays have the shape [splits], unless a comment says otherwise.
    """

    segment: Ints
    gain: Floats
    split_info: Floats
    noise_gain: Floats  # The AUC gain to expect of a column with as many values that is unrelated to the class.

    # Only numeric columns have the next four fields.
    code_below: Ints = field(default_factory=_empty_ints)  # The code of the bin just below the cut, or MISSING.
    code_above: Ints = field(default_factory=_empty_ints)  # The code of the bin just above the cut.
    missing_branch: Ints = field(default_factory=_empty_ints)  # The branch that missing values take, or BLEND.
    mdl_penalty: Floats | None = None  # Shape [segments], valid or not. It has been subtracted from the gain.

    # Only nominal columns have this field.
    bins: CategoryBins = field(default_factory=CategoryBins)


class SplitScorer:
    """A split scorer holds the class totals of a histogram's segments, and scores splits against them.

    Its methods take many splits at once. `segment` has the shape [splits], and the class weights of a branch have the
    shape [classes, splits].
    """

    def __init__(self, histogram: Histogram, frontier: Frontier, settings: GrowthSettings) -> None:
        self.histogram = histogram
        self.settings = settings
        self.criterion = frontier.criterion

        # These arrays have the shape [classes, segments]. One query finds the weights before all three bounds.
        before_bounds = np.split(histogram.weights_before(np.concatenate(histogram.bounds)), 3, axis=1)
        before_start, self.weights_before_known, self.weights_before_end = map(np.ascontiguousarray, before_bounds)
        self.missing_weights = self.weights_before_known - before_start
        self.known_weights = self.weights_before_end - self.weights_before_known
        # If missing values are blended, a split is measured only on the rows that have a value.
        measured_weights = self.known_weights if settings.blend_missing else self.known_weights + self.missing_weights

        # These arrays have the shape [segments].
        self.node = np.arange(histogram.n_segments) % frontier.n_nodes
        self.node_size = self.criterion.node_size[self.node]
        self.node_impurity = self.criterion.impurity(measured_weights, self.node)
        self.min_branch_size = np.full(histogram.n_segments, float(settings.min_leaf))

    @cached_property
    def inverse_root_weights(self) -> Floats:
        """Return the factors that make each class weigh its importance at the root, as [classes, segments]."""
        return self.criterion.inverse_root_weights.take(self.node, axis=1)

    def is_large_enough(self, segment: Ints, branch_weights: Floats) -> Bools:
        """Return whether each branch is large enough to be a leaf, given its class weights."""
        balanced_size = None
        if self.settings.min_leaf_share:
            balanced_size = np.einsum("cn,cn->n", branch_weights, self.inverse_root_weights.take(segment, axis=1))
        return self.meets_size_limits(segment, branch_weights.sum(axis=0), balanced_size)

    def meets_size_limits(self, segment: Ints, size: Floats, balanced_size: Floats | None) -> Bools:
        """Return whether each branch is large enough, given its weight and its summed shares of the root's classes."""
        min_size = np.maximum(self.min_branch_size - WEIGHT_TOLERANCE, WEIGHT_TOLERANCE)
        is_large: Bools = size > min_size.take(segment)
        if balanced_size is not None and self.settings.min_leaf_share:
            is_large &= balanced_size >= self.settings.min_leaf_share * self.histogram.n_classes
        return is_large

    def gain(self, segment: Ints, left: Floats, right: Floats) -> Floats:
        """Return the impurity that each two-way split removes."""
        node = self.node.take(segment)
        gain: Floats = self.node_impurity.take(segment) - self.criterion.impurity(left, node)
        gain -= self.criterion.impurity(right, node)
        return gain

    def split_info(self, segment: Ints, left_size: Floats, right_size: Floats) -> Floats:
        """Return each two-way split's SplitInfo. Blended rows, which are on neither side, count as a third branch."""
        node_size = self.node_size.take(segment)
        left_share = left_size / node_size
        right_share = right_size / node_size
        blended_share = np.maximum(1 - left_share - right_share, 0)
        info: Floats = split_info(left_share) + split_info(right_share) + split_info(blended_share)
        return info

    def score(self, segment: Ints, left: Floats, right: Floats, *, as_upper_bound: bool = False) -> Floats:
        """Return the score by which the two-way splits of a column are compared, or -inf if a side is too small.

        With `as_upper_bound`, the two sides may leave out some rows between them, and their sizes are not checked. The
        result is then at least the score of any cut among those rows.
        """
        score = self.gain(segment, left, right)
        if self.settings.threshold_by == "ratio":
            smaller_share = np.minimum(left.sum(axis=0), right.sum(axis=0)) / self.node_size.take(segment)
            score = auc_gain_ratio(score, split_info(smaller_share) + split_info(1 - smaller_share))
        if as_upper_bound:
            return score
        return np.where(self.is_large_enough(segment, left) & self.is_large_enough(segment, right), score, -np.inf)
