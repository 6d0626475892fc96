"""This module shortlists the cuts of numeric columns, in a time that does not grow with the number of classes.

Entropy and Gini impurity need only a side's total weight and the sum of one term over its classes. When a key moves
from the right side to the left, only the term of its own class changes. So running sums of those changes give the
impurity at every cut.
"""

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start, run_argmax, run_max
from auc45cli.learn.search.criteria import ADDITIVE_IMPURITIES
from auc45cli.learn.search.scoring import SplitScorer

# This exceeds the rounding error of the running sums. Every cut that is this near to the best is shortlisted, so that
# it is scored again exactly.
_RUNNING_SUM_TOLERANCE = 1e-7


def shortlist_by_running_sums(scorer: SplitScorer) -> tuple[Ints, Ints]:
    """Return the position and the segment of each cut that may be the best of its segment.

    The AUC is not a sum over the classes. So under that criterion, each segment gets one cut: that with the lowest
    entropy when the classes are weighted to be equally common at the root.
    """
    histogram = scorer.histogram
    is_auc = scorer.criterion.name == "auc"
    class_term, combine = ADDITIVE_IMPURITIES["entropy" if is_auc else scorer.criterion.name]
    first_known = histogram.bounds.first_known

    # These arrays have the shape [classes, segments]. Only the impurity uses scaled weights, and not the size limits.
    balancing = scorer.inverse_root_weights
    scale = balancing if is_auc else np.ones(balancing.shape)
    scaled_known = scorer.known_weights * scale
    scaled_missing = scorer.missing_weights * scale

    # These arrays have the shape [keys]. `class_and_segment` is a flat index into the arrays above.
    position = np.arange(len(histogram.keys))
    key_segment = histogram.segment_at(position)
    class_and_segment = histogram.labels * np.intp(histogram.n_segments) + key_segment
    is_known = position >= first_known.take(key_segment)
    weight = histogram.key_weights() * is_known
    scaled_weight = weight * scale.take(class_and_segment)
    earlier_in_class = _earlier_weight_in_class(histogram.labels, class_and_segment, scaled_weight)

    # These arrays have the shape [cuts].
    cut = np.flatnonzero(histogram.is_bin_start(position) & is_known)
    segment = key_segment.take(cut)
    score = np.full(len(cut), -np.inf)

    def sum_before_cut(key_amounts: Floats) -> Floats:
        """Return the sum of an amount over the known keys of each cut's segment that lie before the cut."""
        running = np.append(0, key_amounts.cumsum())
        total: Floats = running.take(cut) - running.take(first_known).take(segment)
        return total

    def sum_over_classes(class_amounts: Floats) -> Floats:
        """Return the sum of an amount of shape [classes, segments] over the classes of each cut's segment."""
        total: Floats = class_amounts.sum(axis=0).take(segment)
        return total

    # At each cut, this much weight has moved from the right side to the left.
    moved_size = sum_before_cut(weight)
    moved_balanced_size = sum_before_cut(weight * balancing.take(class_and_segment))
    moved_scaled_size = moved_balanced_size if is_auc else moved_size

    # Missing values are tried on the left and then on the right, unless they take no part in the split.
    has_missing = scorer.missing_weights.any() and not scorer.settings.blend_missing
    placements = [(True, False), (False, True)] if has_missing else [(False, False)]
    for is_missing_left, is_missing_right in placements:
        # At first, all the known values are on the right.
        initial_left = scaled_missing * is_missing_left
        initial_right = scaled_known + scaled_missing * is_missing_right
        # For each key, these are the weights of its class on the two sides just before it moves.
        class_left = initial_left.take(class_and_segment) + earlier_in_class
        class_right = initial_right.take(class_and_segment) - earlier_in_class
        left_rise = sum_before_cut(class_term(class_left + scaled_weight) - class_term(class_left))
        right_fall = sum_before_cut(class_term(class_right) - class_term(np.maximum(class_right - scaled_weight, 0)))

        left_size = sum_over_classes(initial_left) + moved_scaled_size
        right_size = np.maximum(sum_over_classes(initial_right) - moved_scaled_size, 0)
        impurity = combine(left_size, sum_over_classes(class_term(initial_left)) + left_rise)
        impurity += combine(right_size, sum_over_classes(class_term(initial_right)) - right_fall)

        unscaled_left = scorer.missing_weights * is_missing_left
        unscaled_right = scorer.known_weights + scorer.missing_weights * is_missing_right
        is_valid = scorer.meets_size_limits(
            segment,
            sum_over_classes(unscaled_left) + moved_size,
            sum_over_classes(unscaled_left * balancing) + moved_balanced_size,
        )
        is_valid &= scorer.meets_size_limits(
            segment,
            sum_over_classes(unscaled_right) - moved_size,
            sum_over_classes(unscaled_right * balancing) - moved_balanced_size,
        )
        np.maximum(score, -impurity, out=score, where=is_valid)

    if is_auc:
        shortlist = run_argmax(score, segment, histogram.n_segments, _RUNNING_SUM_TOLERANCE)
    else:
        min_score = run_max(score, segment, histogram.n_segments) - _RUNNING_SUM_TOLERANCE * scorer.node_size
        shortlist = np.flatnonzero(score > min_score.take(segment))
    return cut[shortlist], segment[shortlist]


def _earlier_weight_in_class(labels: Ints, class_and_segment: Ints, weight: Floats) -> Floats:
    """Return, for each key, the total weight of the earlier keys that have the same class and segment."""
    order = labels.argsort(kind="stable")  # Within a class, a stable sort keeps the keys in order of segment.
    sorted_weight = weight.take(order)
    running = sorted_weight.cumsum() - sorted_weight
    run_starts = np.flatnonzero(is_run_start(class_and_segment.take(order)))
    run_lengths = np.diff(run_starts, append=len(order))
    earlier = np.empty(len(order))
    earlier[order] = running - running.take(run_starts).repeat(run_lengths)
    return np.maximum(earlier, 0)  # Rounding can leave a weight slightly below 0.
