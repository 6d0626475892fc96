"""This module finds the best threshold of each numeric column at each node.

A cut is given by the position in the histogram at which its right side starts.
"""

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, expand_runs, is_run_start, run_argmax, run_max
from auc45cli.learn.search.criteria import MAX_CLASSES_TO_LOOP_OVER
from auc45cli.learn.search.many_classes import shortlist_by_running_sums
from auc45cli.learn.search.ranks import MISSING
from auc45cli.learn.search.scoring import WEIGHT_TOLERANCE, BestSplits, SplitScorer
from auc45cli.model.tree import BLEND

_GRID_STRIDES = (4096, 512, 64, 8)  # Each round of branch and bound scores cuts that are this many keys apart.
_MIN_WEIGHTS_FOR_GRID = 2**15  # With fewer class weights to compute, it is faster to score every cut.
_MAX_REQUIRED_SIDE_SIZE = 25  # As in C4.5, `min_side_share` never requires more rows than this on a side.
# In units of `Criterion.noise_scale`, twice the mean AUC gain of an uninformative column is the mean of the
# Kolmogorov-Smirnov statistic: 0.87 with many distinct values, and 0.4 with two. The gain is interpolated between
# those figures as MAX_THRESHOLD_NOISE_GAIN - _FEW_VALUES_DISCOUNT / sqrt(distinct values).
MAX_THRESHOLD_NOISE_GAIN = 0.435
_FEW_VALUES_DISCOUNT = 0.33
_MEDIAN_TOLERANCE = 1e-7  # If the median lies exactly between two cuts, rounding must not decide which is taken.


def best_thresholds(
    scorer: SplitScorer,
    *,
    n_distinct: Ints,
    n_declared_classes: int,
    n_known_rows: Floats | None,
    monotonic_sign: Ints | None,
    smoothing: float,
) -> BestSplits:
    """Return the best cut of each segment or, with `smoothing`, the median of its nearly best cuts.

    The arrays have the shape [segments]. `n_distinct` counts the values of the segment's column in the whole table.
    C4.5's rules need the number of classes that the file declares and, if rows are weighted, the number of rows whose
    value is known. `monotonic_sign` is 1 if the second class's share may only rise with the value, -1 if it may only
    fall, and otherwise 0.
    """
    histogram = scorer.histogram
    settings = scorer.settings
    if settings.min_side_share:
        _raise_min_branch_size(scorer, n_declared_classes)
    # These four arrays have the shape [segments].
    penalty = _mdl_penalty(scorer, n_known_rows) if settings.mdl_penalty else np.zeros(histogram.n_segments)
    noise_scale = scorer.criterion.noise_scale()[scorer.node]
    noise_gain = (MAX_THRESHOLD_NOISE_GAIN - _FEW_VALUES_DISCOUNT / np.sqrt(np.maximum(n_distinct, 2))) * noise_scale
    margin = smoothing * noise_scale**2  # A cut is nearly best if its score is within this of the best.

    # The shortlisted cuts are scored exactly. `best` indexes into them, once for each segment that has a valid cut.
    noise_penalty = settings.noise_penalty * noise_gain if settings.winner_only and not smoothing else None
    cut, segment = _shortlist_cuts(scorer, penalty, margin, noise_penalty, monotonic_sign)
    score, prefers_missing_right = _score_cuts(scorer, segment, cut, cut, monotonic_sign)
    best = run_argmax(score, segment, histogram.n_segments, settings.tolerance)
    best = best[score[best] > penalty[segment[best]] + settings.tolerance]
    if smoothing:
        best = _median_of_nearly_best(scorer, score, segment, best, margin)
    return _describe_cuts(scorer, cut[best], segment[best], prefers_missing_right[best], penalty, noise_gain)


def _raise_min_branch_size(scorer: SplitScorer, n_declared_classes: int) -> None:
    """Apply C4.5's rule that each side of a threshold needs a share of the node's rows per class."""
    required = scorer.settings.min_side_share * scorer.known_weights.sum(axis=0) / n_declared_classes
    capped = np.minimum(required, _MAX_REQUIRED_SIDE_SIZE)
    scorer.min_branch_size = np.where(required <= scorer.min_branch_size, scorer.min_branch_size, capped)


def _mdl_penalty(scorer: SplitScorer, n_known_rows: Floats | None) -> Floats:
    """Return C4.5's penalty for each segment: the bits that name one of its admissible cuts, per unit of weight.

    The penalty is infinite if no cut leaves enough weight on both sides.
    """
    histogram = scorer.histogram
    min_size = scorer.min_branch_size
    first_admissible = histogram.advance_by_weight(histogram.bounds.first_known, min_size - WEIGHT_TOLERANCE)
    admissible_end = histogram.advance_by_weight(histogram.bounds.end, WEIGHT_TOLERANCE - min_size)
    n_cuts = histogram.count_bins_before(admissible_end) - histogram.count_bins_before(first_admissible)
    if n_known_rows is None:
        n_known_rows = scorer.known_weights.sum(axis=0)
    has_cut = (n_cuts > 0) & (n_known_rows > 2 * min_size - WEIGHT_TOLERANCE)
    return np.where(has_cut, np.log2(np.maximum(n_cuts, 1)) / scorer.node_size, np.inf)


def _shortlist_cuts(
    scorer: SplitScorer, min_score: Floats, margin: Floats, noise_penalty: Floats | None, monotonic_sign: Ints | None
) -> tuple[Ints, Ints]:
    """Return the position and segment of every cut that may reach `min_score` and be within `margin` of the best.

    This is branch and bound. Each round scores a grid of cuts, which divides the segments into intervals. An interval
    is dropped if it could not match the best cut of the grid even if its own rows were classified perfectly.

    `noise_penalty` is what each segment's gain will be reduced by when the columns are compared. If it is given, only
    the winning column matters, so an interval must also be able to match the other columns at its node. All the
    arguments have the shape [segments].
    """
    histogram = scorer.histogram
    tolerance = scorer.settings.tolerance
    # `segment`, `start` and `end` have the shape [intervals]. At first, an interval holds all a segment's known values.
    segment = np.flatnonzero((histogram.bounds.end > histogram.bounds.first_known) & np.isfinite(min_score))
    start = histogram.bounds.first_known[segment]
    end = histogram.bounds.end[segment]
    if scorer.settings.threshold_by == "random":
        return _random_cuts(scorer, start, end), segment
    if histogram.n_classes > MAX_CLASSES_TO_LOOP_OVER:
        return shortlist_by_running_sums(scorer)

    for stride in _GRID_STRIDES:
        lengths = end - start
        n_keys = lengths.sum()
        is_stride_too_long = n_keys < 2 * stride * len(lengths)  # The average interval would hardly be divided.
        if is_stride_too_long or n_keys * histogram.n_classes < _MIN_WEIGHTS_FOR_GRID:
            continue

        # Branch: each grid point moves back to the start of its bin, where it begins a new, shorter interval.
        parent, step = expand_runs((lengths - 1) // stride + 1)
        grid = histogram.start_of_bin(start[parent] + step * stride)
        is_distinct = is_run_start(grid)
        parent = parent[is_distinct]
        segment = segment[parent]
        start = grid[is_distinct]
        end = np.minimum(np.append(start[1:], len(histogram.keys)), end[parent])

        # Bound: the cuts of the grid raise the score that an interval must be able to reach.
        grid_score, _ = _score_cuts(scorer, segment, start, start, monotonic_sign)
        best_score = run_max(grid_score, segment, histogram.n_segments)
        if noise_penalty is not None:
            best_score = np.maximum(best_score, _score_to_win_node(scorer, best_score, noise_penalty))
        min_score = np.maximum(min_score, best_score - margin)
        upper_bound, _ = _score_cuts(scorer, segment, start, end, None, as_upper_bound=True)
        may_hold_best = upper_bound >= min_score[segment] - 2 * tolerance
        segment = segment[may_hold_best]
        start = start[may_hold_best]
        end = end[may_hold_best]

    interval, offset = expand_runs(end - start)
    position = start[interval] + offset
    between_bins = np.flatnonzero(histogram.is_bin_start(position))
    return position[between_bins], segment[interval[between_bins]]


def _score_to_win_node(scorer: SplitScorer, best_score: Floats, noise_penalty: Floats) -> Floats:
    """Return the score that each segment needs to match the best column at its node, once both are penalised."""
    penalised = np.where(best_score > scorer.settings.tolerance, best_score - noise_penalty, -np.inf)
    best_at_node = penalised.reshape(-1, len(scorer.criterion.node_size)).max(axis=0)
    needed: Floats = best_at_node.take(scorer.node) + noise_penalty
    return needed


def _random_cuts(scorer: SplitScorer, start: Ints, end: Ints) -> Ints:
    """Return one cut in each interval, drawn uniformly from the boundaries between its bins."""
    bin_starts = scorer.histogram.bin_starts
    second_bin = bin_starts.searchsorted(start) + 1
    end_bin = bin_starts.searchsorted(end)
    # The number of keys is part of the seed, so that the levels of a tree get different draws.
    rng = np.random.default_rng([scorer.settings.seed, len(scorer.histogram.keys)])
    drawn_bin = second_bin + (rng.random(len(start)) * (end_bin - second_bin)).astype(np.intp)
    return bin_starts[np.minimum(drawn_bin, end_bin - 1)]  # An interval with one bin gets the cut before that bin.


def _side_weights(scorer: SplitScorer, segment: Ints, left_end: Ints, right_start: Ints) -> tuple[Floats, Floats]:
    """Return the class weights of a segment's known values before `left_end`, and of those from `right_start` on."""
    before = scorer.histogram.weights_before(left_end)
    left = before - scorer.weights_before_known.take(segment, axis=1)
    if right_start is not left_end:  # For a cut, both are the same array, and one query is enough.
        before = scorer.histogram.weights_before(right_start)
    right = scorer.weights_before_end.take(segment, axis=1) - before
    return left, right


def _score_cuts(
    scorer: SplitScorer,
    segment: Ints,
    left_end: Ints,
    right_start: Ints,
    monotonic_sign: Ints | None,
    *,
    as_upper_bound: bool = False,
) -> tuple[Floats, Bools]:
    """Return the score of each cut with the missing values on their better side, and whether that is the right side.

    The cut before a segment's first known value, with the missing values on the left, is the test `is missing`. With
    `as_upper_bound`, the score is a bound for all the cuts from `left_end` to `right_start`.
    """
    known_left, known_right = _side_weights(scorer, segment, left_end, right_start)

    def score_sides(left: Floats, right: Floats) -> Floats:
        score = scorer.score(segment, left, right, as_upper_bound=as_upper_bound)
        if monotonic_sign is not None:
            rise = right[1] * left[0] - left[1] * right[0]  # This is positive if the second class's odds rise.
            is_threshold = known_left.any(axis=0)  # The test `is missing` has no direction.
            score[(monotonic_sign.take(segment) * rise < 0) & is_threshold] = -np.inf
        return score

    if scorer.settings.blend_missing or not scorer.missing_weights.any():
        return score_sides(known_left, known_right), np.zeros(len(segment), bool)
    missing = scorer.missing_weights.take(segment, axis=1)
    with_missing_left = score_sides(known_left + missing, known_right)
    with_missing_right = score_sides(known_left, known_right + missing)
    prefers_right = with_missing_right > with_missing_left + scorer.settings.tolerance
    return np.maximum(with_missing_left, with_missing_right), prefers_right


def _median_of_nearly_best(scorer: SplitScorer, score: Floats, segment: Ints, best: Ints, margin: Floats) -> Ints:
    """Replace the index of each best cut by that of the weighted median of its segment's nearly best cuts.

    The very best cut lies next to the last positive that happened to be sampled, so the median does better on new rows.
    A cut is weighted by how far its score is above the lowest that counts as nearly best. `score` and `segment` have
    the shape [cuts], and `margin` has the shape [segments].
    """
    best_segment = segment[best]
    best_score = score[best]
    # The margin narrows as the best cut nears perfection, so classes that can be separated are separated.
    remaining_impurity = scorer.node_impurity[best_segment] - best_score
    narrowed_margin = np.minimum(margin[best_segment], remaining_impurity) + scorer.settings.tolerance
    min_score = np.full(scorer.histogram.n_segments, np.inf)
    min_score[best_segment] = best_score - np.minimum(narrowed_margin, best_score)

    nearly_best = np.flatnonzero(score > min_score[segment])
    their_segment = segment[nearly_best]
    weight = score[nearly_best] - min_score[their_segment]
    # Each segment's weights are scaled to sum to 1, so the median of the i-th is where the running sum passes i + 0.5.
    cumulative = np.cumsum(weight / np.bincount(their_segment, weight)[their_segment])
    return nearly_best[cumulative.searchsorted(np.arange(len(best)) + 0.5 - _MEDIAN_TOLERANCE)]


def _describe_cuts(
    scorer: SplitScorer, cut: Ints, segment: Ints, prefers_missing_right: Bools, penalty: Floats, noise_gain: Floats
) -> BestSplits:
    """Return the splits at the chosen cuts. `penalty` and `noise_gain` have the shape [segments], the rest [cuts]."""
    histogram = scorer.histogram
    bounds = histogram.bounds
    left, right = _side_weights(scorer, segment, cut, cut)
    if scorer.settings.blend_missing:
        missing_branch = np.full(len(cut), BLEND)
    else:
        # If a node has seen no missing value, any that come later take its larger branch.
        has_missing = (bounds.first_known > bounds.start)[segment]
        is_right_larger = right.sum(axis=0) > left.sum(axis=0)
        missing_branch = np.where(has_missing, prefers_missing_right, is_right_larger).astype(int)
        missing = scorer.missing_weights[:, segment]
        left = left + missing * (missing_branch == 0)
        right = right + missing * (missing_branch == 1)
    return BestSplits(
        segment=segment,
        gain=scorer.gain(segment, left, right) - penalty[segment],
        split_info=scorer.split_info(segment, left.sum(axis=0), right.sum(axis=0)),
        noise_gain=noise_gain[segment],
        code_below=np.where(cut > bounds.first_known[segment], histogram.code_at(cut - 1), MISSING),
        code_above=histogram.code_at(cut),
        missing_branch=missing_branch,
        mdl_penalty=penalty,
    )
