"""The test that each nominal column offers at each node: a branch per value, or two groups of values."""

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, is_run_start, normalize, run_argmax, sum_by
from auc45cli.learn.search.criteria import split_info
from auc45cli.learn.search.ranks import MISSING
from auc45cli.learn.search.segments import Best, Bins, Segments

_POWER_STEPS = 4  # Enough to order a few bins along their main axis.
_MEAN_DEVIATION = 0.8  # sqrt(2 / pi): the mean size of a standard normal.


def best_values(segments: Segments) -> Best:
    """Score every segment. A missing value is one more value, unless it is blended."""
    tally = segments.tally
    starts = tally.bin_starts
    counts = np.diff(tally.before(np.append(starts, len(tally.keys))), axis=1)  # [classes, bins]
    search = _one_branch_each if segments.settings.multiway else _two_groups
    segment, code, size = tally.segment_at(starts), tally.code_at(starts), counts.sum(axis=0)
    found, gain, info, branch = search(segments, segment, code, counts)

    share = size / segments.size[segment]
    spread = segments.criterion.chance_spread()[segments.node[segment]]
    # The mean of |p/P - n/N| for a useless value; one too rare to expect a positive in has twice its share.
    deviation = np.minimum(2 * share, _MEAN_DEVIATION * spread * np.sqrt(np.abs(share * (1 - share))))
    chance = np.bincount(segment, deviation, tally.n_segments)[found] / 4
    return Best(found, gain, info, chance, bins=Bins(segment, code, branch, size, counts))


def _one_branch_each(
    segments: Segments, segment: Ints, code: Ints, counts: Floats
) -> tuple[Ints, Floats, Floats, Ints]:
    def total(amounts: Floats | Bools) -> Floats:
        return sum_by(segment, amounts, segments.tally.n_segments)

    size = counts.sum(axis=0)
    is_branch = (code != MISSING) | (not segments.settings.blend_missing)
    gain = segments.impurity - total(segments.criterion.impurity(counts, segments.node[segment]) * is_branch)
    info = total(split_info(size / segments.size[segment]))
    found = np.flatnonzero(total(segments.fits(segment, counts) & is_branch) >= 2)
    return found, gain[found], info[found], code - 1


def _two_groups(segments: Segments, segment: Ints, code: Ints, counts: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """Put each segment's values in order and cut that order. With two classes no grouping has more gain."""
    order = np.lexsort((_leaning(segments, segment, counts), segment))
    ordered = counts.take(order, axis=1)
    left = ordered.cumsum(axis=1) - ordered - (segments.before_known - segments.missing).take(segment, axis=1)
    right = (segments.known + segments.missing).take(segment, axis=1) - left
    n_segments = segments.tally.n_segments
    won = run_argmax(segments.merit(segment, left, right), segment, n_segments, segments.settings.tolerance)
    found, left, right = segment[won], left[:, won], right[:, won]
    cut = np.zeros(n_segments, np.intp)
    cut[found] = won
    branch = np.empty(len(code), np.intp)
    branch[order] = np.arange(len(code)) >= cut[segment]
    info = segments.split_info(found, left.sum(axis=0), right.sum(axis=0))
    return found, segments.gain(found, left, right), info, branch


def _leaning(segments: Segments, segment: Ints, counts: Floats) -> Floats:
    """Where each bin lies along the direction in which its segment's class shares vary most."""
    if len(counts) == 2:
        second: Floats = normalize(counts, axis=0)[1]
        return second
    criterion, node = segments.criterion, segments.node[segment]
    whole = criterion.whole[:, node]
    if criterion.name == "auc":
        root = np.maximum(criterion.root[:, node], TINY)
        counts, whole = counts / root, whole / root
    size = counts.sum(axis=0)
    deviation = normalize(counts, axis=0) - normalize(whole, axis=0)
    first = is_run_start(segment)
    run, starts = np.cumsum(first) - 1, np.flatnonzero(first)
    axis = deviation[:, run_argmax(size * (deviation**2).sum(axis=0), run, len(starts), 1e-9)]
    for _ in range(_POWER_STEPS):
        leaning: Floats = (deviation * axis[:, run]).sum(axis=0)
        axis = np.add.reduceat(deviation * (size * leaning), starts, axis=1)
        axis /= np.maximum(np.abs(axis).max(axis=0), TINY)
    return leaning
