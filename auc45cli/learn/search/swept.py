"""The promising cuts among many classes, in a time that does not grow with their number.

Entropy and Gini each need just a side's weight and the sum of one term over its classes. A row changes one of those
terms, so running sums give every cut's impurity.
"""

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start, run_argmax, run_max
from auc45cli.learn.search.criteria import SUMMED
from auc45cli.learn.search.segments import Segments

_ROUNDING = 1e-7  # More than running sums lose. Cuts this near to the best are all scored again.


def swept_cuts(segments: Segments) -> tuple[Ints, Ints]:
    """The position and segment of each.

    AUC is no such sum, so under it the one cut is that of least entropy, were the classes equally common.
    """
    tally, criterion = segments.tally, segments.criterion
    is_auc, (_, first_known, _) = criterion.name == "auc", tally.bounds
    term, impurity = SUMMED["entropy" if is_auc else criterion.name]
    position = np.arange(len(tally.keys))
    segment = tally.segment_at(position)
    is_known, cell = position >= first_known.take(segment), tally.labels * np.intp(tally.n_segments) + segment
    weight = tally.key_weights() * is_known
    cut = np.flatnonzero(tally.starts_bin(position) & is_known)
    own = segment.take(cut)

    def before_cuts(amounts: Floats) -> Floats:
        running = np.append(0, amounts.cumsum())
        before: Floats = running.take(cut) - running.take(first_known).take(own)
        return before

    balance = segments.per_root_class
    scale = balance if is_auc else np.ones(balance.shape)
    known, missing = segments.known * scale, segments.missing * scale
    scaled = weight * scale.take(cell)
    earlier = _earlier_in_class(tally.labels, cell, scaled)
    rows, share = before_cuts(weight), before_cuts(weight * balance.take(cell))
    sizes, merit = share if is_auc else rows, np.full(len(cut), -np.inf)
    has_missing = segments.missing.any() and not segments.settings.blend_missing
    for gaps_left, gaps_right in ((1, 0), (0, 1)) if has_missing else ((0, 0),):
        left, right = missing * gaps_left, known + missing * gaps_right  # Before the first known value.
        on_left, on_right = left.take(cell) + earlier, right.take(cell) - earlier
        left_terms = term(left).sum(axis=0).take(own) + before_cuts(term(on_left + scaled) - term(on_left))
        right_terms = term(right).sum(axis=0).take(own) - before_cuts(
            term(on_right) - term(np.maximum(on_right - scaled, 0))
        )
        lost = impurity(left.sum(axis=0).take(own) + sizes, left_terms)
        lost += impurity(np.maximum(right.sum(axis=0).take(own) - sizes, 0), right_terms)
        fits = np.ones(len(cut), bool)
        for sign, side in ((1, segments.missing * gaps_left), (-1, segments.known + segments.missing * gaps_right)):
            base_rows, base_share = side.sum(axis=0).take(own), (side * balance).sum(axis=0).take(own)
            fits &= segments.is_enough(own, base_rows + sign * rows, base_share + sign * share)
        np.maximum(merit, -lost, out=merit, where=fits)
    if is_auc:
        kept = run_argmax(merit, own, tally.n_segments, _ROUNDING)
    else:
        kept = np.flatnonzero(merit > (run_max(merit, own, tally.n_segments) - _ROUNDING * segments.size).take(own))
    return cut[kept], own[kept]


def _earlier_in_class(labels: Ints, cell: Ints, weight: Floats) -> Floats:
    """For each key, the weight of those before it in its own cell: its class and segment."""
    order = labels.argsort(kind="stable")
    ordered = weight.take(order)
    running, starts = ordered.cumsum() - ordered, np.flatnonzero(is_run_start(cell.take(order)))
    earlier = np.empty(len(order))
    earlier[order] = running - running.take(starts).repeat(np.diff(starts, append=len(order)))
    return np.maximum(earlier, 0)
