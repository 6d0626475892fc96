"""The best single threshold within some limits. It can fill them exactly, which a tree's leaves cannot."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.thresholds import place
from auc45cli.learn.leaves import PrunedTree, label_nodes
from auc45cli.learn.policies.limits import Limits
from auc45cli.model.tree import LEAF, Splits, Tree

_MOST_ROWS = 20_000  # Of each class, to choose the column on.
_SHRINKAGE = 2.0


@dataclass(frozen=True)
class Ladder:
    """The rows of one column, from its highest value down or its lowest up."""

    column: int
    is_high: bool
    values: Floats  # [cuts + 1]. Distinct, in that order.
    found: Floats  # [cuts]. The weight of the positives before each cut.
    alarms: Floats
    totals: Floats  # [classes]

    @staticmethod
    def both(values: Floats, labels: Ints, weights: Floats, positive: int, column: int = 0) -> list["Ladder"]:
        known = ~np.isnan(values)
        distinct, step = np.unique(values[known], return_inverse=True)
        counts, totals = (
            crosstab(step, labels[known], (len(distinct), 2), weights[known]),
            sum_by(labels, weights, 2),
        )
        ladders = []
        for way in (1, -1):
            passed = counts[::way].cumsum(axis=0)[:-1]
            ladders.append(
                Ladder(column, way < 0, distinct[::way], passed[:, positive], passed[:, 1 - positive], totals)
            )
        return ladders

    def last_cut(self, limits: Limits, leeway: float, positive: int) -> int | None:
        """Within the limits, the cut that finds most. It is midway along those that find just as many."""
        positives, negatives = self.totals[positive], self.totals[1 - positive]
        allowed = limits.allow(self.found, self.alarms, positives=positives, negatives=negatives, leeway=min(leeway, 1))
        if not (found := self.found * allowed).any():
            return None
        best = np.flatnonzero(found == found.max())
        return int(best[len(best) // 2])


def best_ladder(data: Dataset, rows: Ints, limits: Limits) -> Ladder | None:
    positive, weights = data.positive or 0, data.row_weights()[rows]

    def ladders(column: int, rows: Ints, weights: Floats) -> list[Ladder]:
        return Ladder.both(data.values[column].take(rows), data.labels.take(rows), weights, positive, column)

    step = (data.class_counts() // _MOST_ROWS + 1).take(data.labels.take(rows))
    sampled, best, most = rows % step == 0, None, 0.0
    for column in np.flatnonzero(data.n_categories == 0).tolist():
        for ladder in ladders(column, rows[sampled], (weights * step)[sampled]):
            if (cut := ladder.last_cut(limits, 1, positive)) is not None and ladder.found[cut] > most:
                best, most = ladder, ladder.found[cut]
    return best if best is None or sampled.all() else ladders(best.column, rows, weights)[best.is_high]


def stump(ladder: Ladder, cut: int, rows: Ints, positive: int) -> tuple[PrunedTree, int]:
    """A tree of one test, and its leaf to flag. A missing value is not flagged."""
    below, above = np.sort(ladder.values[cut : cut + 2])[:, None]
    flagged, nothing = int(ladder.is_high), np.zeros(3, np.intp)
    tests = Splits(
        column=np.array([ladder.column, LEAF, LEAF]),
        branches=np.array([2, 0, 0]),
        threshold=np.array([place(below, above, "short")[0], np.nan, np.nan]),
        missing=np.array([1 - flagged, 0, 0]),
        other=nothing,
        n_listed=nothing,
        listed=nothing[:0],
        listed_branch=nothing[:0],
    )
    weights = np.tile(ladder.totals, (3, 1))
    weights[1 + flagged, [positive, 1 - positive]] = ladder.found[cut], ladder.alarms[cut]
    weights[2 - flagged] = np.maximum(weights[0] - weights[1 + flagged], 0)
    labelled = label_nodes(Tree(tests, weights), normalize(ladder.totals), positive, "root", _SHRINKAGE)
    return PrunedTree(labelled, tests.branches > 0, rows), 1 + flagged
