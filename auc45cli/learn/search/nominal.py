"""This module finds the best split of each nominal column at each node, and cross-fits the gain of such a split.

A split has either a branch for each category, or two groups of categories.
"""

from typing import NamedTuple

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, crosstab, is_run_start, normalize, run_argmax, sum_by
from auc45cli.learn.folds import split_in_halves
from auc45cli.learn.search.criteria import Criterion, split_info
from auc45cli.learn.search.frontier import Frontier, build_histogram
from auc45cli.learn.search.ranks import MISSING, RankedColumns
from auc45cli.learn.search.scoring import BestSplits, CategoryBins, SplitScorer
from auc45cli.learn.settings import GrowthSettings

_N_POWER_ITERATIONS = 4  # This is enough to order a few bins along their first principal component.
_DEVIATION_TOLERANCE = 1e-9  # Bins whose deviations differ by less are tied, so rounding does not decide between them.
_MEAN_ABSOLUTE_NORMAL = 0.8  # This is sqrt(2 / pi), the mean absolute value of a standard normal variable.


class _Grouping(NamedTuple):
    """A grouping assigns each bin to a branch, and measures the splits that result."""

    segment: Ints  # Shape [splits]. The segments that have a valid split.
    gain: Floats  # Shape [splits].
    split_info: Floats  # Shape [splits].
    branch: Ints  # Shape [bins].


def best_groupings(scorer: SplitScorer) -> BestSplits:
    """Return the best split of each segment. Missing values count as one more category, unless they are blended."""
    histogram = scorer.histogram
    bin_starts = histogram.bin_starts
    # The weights have the shape [classes, bins], and the next three arrays have the shape [bins].
    weights = np.diff(histogram.weights_before(np.append(bin_starts, len(histogram.keys))), axis=1)
    segment = histogram.segment_at(bin_starts)
    code = histogram.code_at(bin_starts)
    size = weights.sum(axis=0)
    if scorer.settings.multiway:
        grouping = _one_branch_per_category(scorer, segment, code, weights)
    else:
        grouping = _best_two_groups(scorer, segment, weights)
    noise_gain = _noise_gain(scorer, segment, size)[grouping.segment]
    bins = CategoryBins(segment, code, grouping.branch, size, weights)
    return BestSplits(grouping.segment, grouping.gain, grouping.split_info, noise_gain, bins=bins)


def _noise_gain(scorer: SplitScorer, segment: Ints, size: Floats) -> Floats:
    """Return the AUC gain to expect of each segment if its bins had these sizes, but were unrelated to the class.

    The AUC gain is a quarter of the sum of |p/P - n/N| over the bins, where a bin holds p of the P positives and n of
    the N negatives. The mean of that term comes from a normal approximation. For a bin that is too small to expect a
    positive in, it is twice the bin's share of the rows.
    """
    share = size / scorer.node_size[segment]
    noise_scale = scorer.criterion.noise_scale()[scorer.node[segment]]
    normal_approximation = _MEAN_ABSOLUTE_NORMAL * noise_scale * np.sqrt(np.abs(share * (1 - share)))
    return sum_by(segment, np.minimum(2 * share, normal_approximation), scorer.histogram.n_segments) / 4


def _one_branch_per_category(scorer: SplitScorer, segment: Ints, code: Ints, weights: Floats) -> _Grouping:
    """Give each bin its own branch. Such a split is valid if at least two of its branches are large enough."""

    def sum_by_segment(bin_amounts: Floats | Bools) -> Floats:
        return sum_by(segment, bin_amounts, scorer.histogram.n_segments)

    is_branch = (code != MISSING) | (not scorer.settings.blend_missing)
    bin_impurity = scorer.criterion.impurity(weights, scorer.node[segment])
    gain = scorer.node_impurity - sum_by_segment(bin_impurity * is_branch)
    info = sum_by_segment(split_info(weights.sum(axis=0) / scorer.node_size[segment]))
    n_large_branches = sum_by_segment(scorer.is_large_enough(segment, weights) & is_branch)
    valid = np.flatnonzero(n_large_branches >= 2)
    return _Grouping(valid, gain[valid], info[valid], branch=code - 1)


def _best_two_groups(scorer: SplitScorer, segment: Ints, weights: Floats) -> _Grouping:
    """Sort each segment's bins by their class shares, and take the best cut of that order.

    With two classes, no other grouping has a higher gain, so the subsets need not be enumerated.
    """
    n_segments = scorer.histogram.n_segments
    order = np.lexsort((_sort_keys(scorer, segment, weights), segment))
    sorted_weights = weights.take(order, axis=1)
    # `left` and `right` have the shape [classes, bins]. They describe the cut just before each sorted bin.
    before_segment = scorer.weights_before_known - scorer.missing_weights
    left = sorted_weights.cumsum(axis=1) - sorted_weights - before_segment.take(segment, axis=1)
    right = (scorer.known_weights + scorer.missing_weights).take(segment, axis=1) - left
    best = run_argmax(scorer.score(segment, left, right), segment, n_segments, scorer.settings.tolerance)

    valid = segment[best]
    first_right_bin = np.zeros(n_segments, np.intp)
    first_right_bin[valid] = best
    branch = np.empty(len(segment), np.intp)
    branch[order] = np.arange(len(segment)) >= first_right_bin[segment]
    best_left = left[:, best]
    best_right = right[:, best]
    info = scorer.split_info(valid, best_left.sum(axis=0), best_right.sum(axis=0))
    return _Grouping(valid, scorer.gain(valid, best_left, best_right), info, branch)


def _sort_keys(scorer: SplitScorer, segment: Ints, weights: Floats) -> Floats:
    """Return a number for each bin, such that bins with similar class shares have similar numbers.

    With two classes, it is the share of the second. With more, it is the projection of the bin's class shares on their
    first principal component within the segment. Power iteration finds that component for all the segments at once.
    """
    if len(weights) == 2:
        second_class_share: Floats = normalize(weights, axis=0)[1]
        return second_class_share
    criterion = scorer.criterion
    node = scorer.node[segment]
    node_weights = criterion.node_weights[:, node]
    if criterion.name == "auc":  # The AUC counts every class equally, however rare it is.
        root_weights = np.maximum(criterion.root_weights[:, node], TINY)
        weights = weights / root_weights
        node_weights = node_weights / root_weights
    size = weights.sum(axis=0)
    deviation = normalize(weights, axis=0) - normalize(node_weights, axis=0)  # This has the shape [classes, bins].

    # Each segment that has any bin forms one run. Its iteration starts from the bin that deviates most.
    is_first_bin = is_run_start(segment)
    run = np.cumsum(is_first_bin) - 1
    run_starts = np.flatnonzero(is_first_bin)
    most_deviant = run_argmax(size * (deviation**2).sum(axis=0), run, len(run_starts), _DEVIATION_TOLERANCE)
    component = deviation[:, most_deviant]  # This has the shape [classes, runs].
    for _ in range(_N_POWER_ITERATIONS):
        projection: Floats = (deviation * component[:, run]).sum(axis=0)
        component = np.add.reduceat(deviation * (size * projection), run_starts, axis=1)
        component /= np.maximum(np.abs(component).max(axis=0), TINY)
    return projection


def cross_fitted_gain(ranks: RankedColumns, column: int, frontier: Frontier, settings: GrowthSettings) -> Floats:
    """Return a column's gain at each node, measured on other rows than those which grouped its categories.

    On the rows that grouped them, a column with many categories can separate the classes just by memorising them. So
    each half of a node's rows groups the categories for the other half, and the two gains are averaged. If the rows
    have times, only the later half is measured.
    """
    data = ranks.data
    # The halves are searched as if they were nodes. Those of node i are 2i and 2i + 1, so `half ^ 1` is the other half.
    n_halves = 2 * frontier.n_nodes
    half = np.arange(n_halves)
    other_half = half ^ 1
    routed = frontier.routed.with_nodes(2 * frontier.routed.node + split_in_halves(data, frontier.routed))
    half_weights = crosstab(routed.node, frontier.labels, (n_halves, data.n_classes), routed.weight).T.copy()
    criterion = Criterion(frontier.criterion.name, half_weights, frontier.criterion.root_weights.repeat(2, axis=1))
    halves = Frontier(routed, frontier.labels, criterion)
    best = best_groupings(SplitScorer(build_histogram(ranks, np.array([column]), halves), halves, settings))
    bins = best.bins

    def branch_weights(branch: Ints) -> Floats:
        """Return the weights in the shape [classes, halves, 2 branches], given the branch of each bin."""
        return np.array([crosstab(bins.segment, branch, (n_halves, 2), in_class) for in_class in bins.weights])

    in_sample = branch_weights(bins.branch)
    held_out = branch_weights(_branch_in_other_half(bins, ranks.n_codes[column], n_halves))
    branch_impurity = criterion.impurity(held_out[..., 0], half) + criterion.impurity(held_out[..., 1], half)
    gain = criterion.impurity(half_weights, half) - branch_impurity
    # If the held-out classes separate in the opposite direction to those that chose the groups, the gain is a loss.
    agreement = (_preference_for_left(held_out) * _preference_for_left(in_sample)[:, other_half]).sum(axis=0)
    gain *= np.sign(agreement)
    other_half_has_split = np.isin(other_half, best.segment)
    gain_by_node = np.where(other_half_has_split, gain, 0).reshape(-1, 2)
    cross_fitted: Floats = gain_by_node.mean(axis=1) if data.times is None else gain_by_node[:, 1]
    return cross_fitted


def _branch_in_other_half(bins: CategoryBins, n_codes: int, n_halves: int) -> Ints:
    """Return the branch to which the other half of its node assigns each bin's category.

    A category that the other half lacks takes that half's larger branch, as an unseen category does in prediction.
    """
    other_half = bins.segment ^ 1
    larger_branch = crosstab(bins.segment, bins.branch, (n_halves, 2), bins.size).argmax(axis=1)
    keys: Ints = bins.segment * n_codes + bins.code  # These are sorted, because the bins are.
    wanted_keys = other_half * n_codes + bins.code
    match = np.minimum(keys.searchsorted(wanted_keys), len(keys) - 1)
    return np.where(keys[match] == wanted_keys, bins.branch[match], larger_branch[other_half])


def _preference_for_left(branch_weights: Floats) -> Floats:
    """Return the share of each class that takes the first branch, minus the mean share over the classes.

    The argument has the shape [classes, halves, 2 branches], and the result has the shape [classes, halves].
    """
    left_share = branch_weights[..., 0] / np.maximum(branch_weights.sum(axis=2), TINY)
    preference: Floats = left_share - left_share.mean(axis=0)
    return preference
