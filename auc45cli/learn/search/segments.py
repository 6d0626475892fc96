"""What the searches on numeric and on nominal columns share: scoring two-way cuts, and their result."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.learn.search.criteria import auc_gain_ratio, split_info
from auc45cli.learn.search.tally import Frontier, Tally
from auc45cli.learn.settings import GrowthSettings

WEIGHT_TOLERANCE = 1e-6  # A sum of weights this close to a limit reaches it, and this close to 0 is empty.


def _nothing() -> Ints:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class Bins:
    """The values that nominal columns have at nodes, in order, and the branch that each would take."""

    segment: Ints = field(default_factory=_nothing)
    code: Ints = field(default_factory=_nothing)
    branch: Ints = field(default_factory=_nothing)
    size: Floats = field(default_factory=lambda: np.empty(0))
    weights: Floats = field(default_factory=lambda: np.empty(0))  # [classes, bins]


@dataclass(frozen=True)
class Best:
    """The best test of each segment that has a valid one."""

    segment: Ints
    gain: Floats
    split_info: Floats
    chance: Floats  # The AUC gain to expect of a useless column like this one.
    # Numeric columns only:
    below: Ints = field(default_factory=_nothing)  # The codes on either side of the cut.
    above: Ints = field(default_factory=_nothing)
    missing: Ints = field(default_factory=_nothing)  # The branch of missing values.
    penalty: Floats | None = None  # [all the segments, valid or not]. What was taken from the gain for naming a cut.
    # Nominal columns only:
    bins: Bins = field(default_factory=Bins)


class Segments:
    """The class totals of a tally's segments, against which tests are scored."""

    def __init__(self, tally: Tally, frontier: Frontier, settings: GrowthSettings) -> None:
        self.tally, self.settings, self.criterion = tally, settings, frontier.criterion
        self.direction: Ints | None = None  # [segments]. The sign by which the second class's share must change.
        self.node = np.arange(tally.n_segments) % frontier.n_nodes
        self.size = self.criterion.size[self.node]
        at_bounds = np.split(tally.before(np.concatenate(tally.bounds)), 3, axis=1)
        before_start, self.before_known, self.before_end = map(np.ascontiguousarray, at_bounds)
        self.missing = self.before_known - before_start  # [classes, segments]
        self.known = self.before_end - self.before_known
        # Where missing values are blended, a test is measured on the rows that have a value.
        measured = self.known if settings.blend_missing else self.known + self.missing
        self.impurity = self.criterion.impurity(measured, self.node)
        self.min_side = np.full(tally.n_segments, float(settings.min_leaf))

    def fits(self, segment: Ints, part: Floats) -> Bools:
        """Whether a branch of these class weights is large enough."""
        balanced = None
        if self.settings.min_leaf_share:
            balanced = np.einsum("cn,cn->n", part, self.per_root_class.take(segment, axis=1))
        return self.is_enough(segment, part.sum(axis=0), balanced)

    def is_enough(self, segment: Ints, size: Floats, balanced: Floats | None) -> Bools:
        """As `fits`, from a branch's weight and the sum of its shares of the root's classes."""
        enough: Bools = size > np.maximum(self.min_side - WEIGHT_TOLERANCE, WEIGHT_TOLERANCE).take(segment)
        if balanced is not None and self.settings.min_leaf_share:
            enough &= balanced >= self.settings.min_leaf_share * self.tally.n_classes
        return enough

    @cached_property
    def per_root_class(self) -> Floats:
        return self.criterion.per_root_class.take(self.node, axis=1)

    def gain(self, segment: Ints, left: Floats, right: Floats) -> Floats:
        node = self.node.take(segment)
        gain: Floats = self.impurity.take(segment) - self.criterion.impurity(left, node)
        gain -= self.criterion.impurity(right, node)
        return gain

    def split_info(self, segment: Ints, left_size: Floats, right_size: Floats) -> Floats:
        """SplitInfo. Rows on neither side, which are C4.5's missing ones, count as a third branch."""
        size = self.size.take(segment)
        left, right = left_size / size, right_size / size
        info: Floats = split_info(left) + split_info(right) + split_info(np.maximum(1 - left - right, 0))
        return info

    def merit(self, segment: Ints, left: Floats, right: Floats, *, ceiling: bool = False) -> Floats:
        """What cuts within a column are compared by; -inf if a side is too small.

        As a `ceiling`, rows are left out between the two sides, and the result is at least the merit
        of any cut among those rows.
        """
        merit = self.gain(segment, left, right)
        if self.settings.threshold_by == "ratio":
            smaller = np.minimum(left.sum(axis=0), right.sum(axis=0)) / self.size.take(segment)
            merit = auc_gain_ratio(merit, split_info(smaller) + split_info(1 - smaller))
        return merit if ceiling else np.where(self.fits(segment, left) & self.fits(segment, right), merit, -np.inf)
