"""The best threshold of each numeric column at each node."""

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, expand_runs, is_run_start, run_argmax, run_max
from auc45cli.learn.search.criteria import FEW_CLASSES
from auc45cli.learn.search.ranks import MISSING
from auc45cli.learn.search.segments import WEIGHT_TOLERANCE, Best, Segments
from auc45cli.learn.search.swept import swept_cuts
from auc45cli.model.tree import BLEND

_STRIDES = (4096, 512, 64, 8)  # Cuts are probed this far apart, then closer where the best may lie.
_WORTH_PROBING = 2**15  # With fewer class weights than this it is quicker to score every cut.
_MOST_MIN_SIDE = 25  # The most rows that `min_side_share` asks of a side.
# Twice the mean AUC gain of a useless column, in units of `chance_spread`, is the Kolmogorov-Smirnov
# mean of 0.87 with many distinct values and 0.4 with two. These join the two figures.
CHANCE_OF_MANY, _CHANCE_RELIEF = 0.435, 0.33


def best_thresholds(
    segments: Segments, n_distinct: Ints, n_classes: int, known_rows: Floats | None, smoothing: float
) -> Best:
    """Search every segment exactly or, with `smoothing`, find the middle of its nearly best cuts.

    `n_distinct` is given for each segment. C4.5 also needs `n_classes`, as declared, and with
    weighted rows the number of `known_rows` in each segment.
    """
    tally, settings = segments.tally, segments.settings
    if settings.min_side_share:
        wanted = settings.min_side_share * segments.known.sum(axis=0) / n_classes
        segments.min_side = np.where(wanted <= segments.min_side, segments.min_side, np.minimum(wanted, _MOST_MIN_SIDE))
    penalty = _cut_penalty(segments, known_rows) if settings.mdl_penalty else np.zeros(tally.n_segments)
    spread = segments.criterion.chance_spread()[segments.node]
    window = smoothing * spread**2
    chance = (CHANCE_OF_MANY - _CHANCE_RELIEF / np.sqrt(np.maximum(n_distinct, 2))) * spread
    handicap = settings.noise_penalty * chance if settings.winner_only and not smoothing else None
    cut, segment = _promising_cuts(segments, penalty, window, handicap)
    merit, missing_right = _score(segments, segment, *_sides(segments, segment, cut, cut))
    won = run_argmax(merit, segment, tally.n_segments, settings.tolerance)
    won = won[merit[won] > penalty[segment[won]] + settings.tolerance]
    if smoothing:
        peak = merit[won]
        # The window narrows as the cut nears perfection, so classes that can be parted are parted.
        width = np.minimum(window[segment[won]], segments.impurity[segment[won]] - peak) + settings.tolerance
        won = _middle_cuts(merit, segment, segment[won], peak - np.minimum(width, peak), tally.n_segments)
    cut, segment, missing_right = cut[won], segment[won], missing_right[won]

    left, right = _sides(segments, segment, cut, cut)
    start, known, _ = tally.bounds
    if settings.blend_missing:
        missing = np.full(len(cut), BLEND)
    else:
        gaps = segments.missing[:, segment]
        missing = np.where((known > start)[segment], missing_right, right.sum(axis=0) > left.sum(axis=0)).astype(int)
        left, right = left + gaps * (missing == 0), right + gaps * (missing == 1)
    gain = segments.gain(segment, left, right) - penalty[segment]
    return Best(
        segment,
        gain,
        segments.split_info(segment, left.sum(axis=0), right.sum(axis=0)),
        chance[segment],
        below=np.where(cut > known[segment], tally.code_at(cut - 1), MISSING),
        above=tally.code_at(cut),
        missing=missing,
        penalty=penalty,
    )


def _middle_cuts(merit: Floats, segment: Ints, found: Ints, level: Floats, n_segments: int) -> Ints:
    """The median cut of each found segment, with cuts weighted by how far their merit is above a level.

    The very best cut hugs the last positive that happened to be drawn; the middle of the nearly best
    does better on new rows.
    """
    levels = np.full(n_segments, np.inf)
    levels[found] = level
    near = np.flatnonzero(merit > levels[segment])
    weight = merit[near] - levels[segment[near]]
    passed = np.cumsum(weight / np.bincount(segment[near], weight)[segment[near]])
    return near[passed.searchsorted(np.arange(len(found)) + 0.5 - 1e-7)]


def _sides(segments: Segments, segment: Ints, left_end: Ints, right_start: Ints) -> tuple[Floats, Floats]:
    """The known class weights before one position and from another on."""
    before = segments.tally.before(left_end)
    left = before - segments.before_known.take(segment, axis=1)
    if right_start is not left_end:
        before = segments.tally.before(right_start)
    return left, segments.before_end.take(segment, axis=1) - before


def _score(
    segments: Segments, segment: Ints, left: Floats, right: Floats, *, ceiling: bool = False
) -> tuple[Floats, Bools]:
    """The merit of each cut with missing values on their better side, and whether that is the right.

    The cut before a segment's first value, with missing values on the left, is the test `is missing`.
    """

    def merit(low: Floats, high: Floats) -> Floats:
        merit = segments.merit(segment, low, high, ceiling=ceiling)
        if segments.direction is not None and not ceiling:
            rise = high[1] * low[0] - low[1] * high[0]
            merit[(segments.direction.take(segment) * rise < 0) & left.any(axis=0)] = -np.inf
        return merit

    if segments.settings.blend_missing or not segments.missing.any():
        return merit(left, right), np.zeros(len(segment), bool)
    gaps = segments.missing.take(segment, axis=1)
    on_left, on_right = merit(left + gaps, right), merit(left, right + gaps)
    return np.maximum(on_left, on_right), on_right > on_left + segments.settings.tolerance


def _promising_cuts(segments: Segments, floor: Floats, window: Floats, handicap: Floats | None) -> tuple[Ints, Ints]:
    """The position and segment of every cut that may be within a window of its segment's best, and beat a floor.

    Branch and bound: probe a few cuts, and drop each stretch between two probes that could not match
    the best probe even if its own rows were classified perfectly. Given what each segment's gain will
    be less by when columns are compared, the best probe is that of any column at the node.
    """
    tally, tolerance = segments.tally, segments.settings.tolerance
    _, low, high = tally.bounds
    segment = np.flatnonzero((high > low) & np.isfinite(floor))
    low, high = low[segment], high[segment]
    if segments.settings.threshold_by == "random":
        first, stop = tally.bin_starts.searchsorted(low) + 1, tally.bin_starts.searchsorted(high)
        drawn = np.random.default_rng([segments.settings.seed, len(tally.keys)]).random(len(segment))
        return tally.bin_starts[np.minimum(first + (drawn * (stop - first)).astype(np.intp), stop - 1)], segment
    if tally.n_classes > FEW_CLASSES:
        return swept_cuts(segments)
    for stride in _STRIDES:
        lengths = high - low
        if lengths.sum() * tally.n_classes < _WORTH_PROBING or lengths.sum() < 2 * stride * len(lengths):
            continue
        stretch, step = expand_runs((lengths - 1) // stride + 1)
        probe = tally.bin_start(low[stretch] + step * stride)
        new = is_run_start(probe)
        stretch, low = stretch[new], probe[new]
        segment, high = segment[stretch], np.minimum(np.append(low[1:], len(tally.keys)), high[stretch])
        merit, _ = _score(segments, segment, *_sides(segments, segment, low, low))
        best = run_max(merit, segment, tally.n_segments)
        if handicap is not None:
            rivals = np.where(best > tolerance, best - handicap, -np.inf).reshape(-1, len(segments.criterion.size))
            best = np.maximum(best, rivals.max(axis=0).take(segments.node) + handicap)
        floor = np.maximum(floor, best - window)
        ceiling, _ = _score(segments, segment, *_sides(segments, segment, low, high), ceiling=True)
        alive = ceiling >= floor[segment] - 2 * tolerance
        low, high, segment = low[alive], high[alive], segment[alive]
    stretch, step = expand_runs(high - low)
    cut = low[stretch] + step
    real = np.flatnonzero(tally.starts_bin(cut))
    return cut[real], segment[stretch[real]]


def _cut_penalty(segments: Segments, known_rows: Floats | None) -> Floats:
    """C4.5's penalty for the choice among the cuts. It is infinite where no cut is admissible."""
    tally, known, side = segments.tally, segments.known.sum(axis=0), segments.min_side
    _, first_known, end = tally.bounds
    first, stop = tally.reach(first_known, side - WEIGHT_TOLERANCE), tally.reach(end, WEIGHT_TOLERANCE - side)
    n_cuts = tally.bins_before(stop) - tally.bins_before(first)
    valid = (n_cuts > 0) & ((known if known_rows is None else known_rows) > 2 * side - WEIGHT_TOLERANCE)
    return np.where(valid, np.log2(np.maximum(n_cuts, 1)) / segments.size, np.inf)
