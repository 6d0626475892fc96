"""This module finds the best single threshold within some limits.

A threshold can fill a budget almost exactly, which the leaves of a tree cannot. So under a budget, a tree of one
test, called a stump, competes with the full tree.
"""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.thresholds import place_threshold
from auc45cli.learn.policy import Limits
from auc45cli.learn.pruning.flagging import classifier_that_flags
from auc45cli.learn.pruning.labels import label_nodes
from auc45cli.model.forms.tree import TreeClassifier
from auc45cli.model.tree import LEAF, Splits, Tree

_MAX_ROWS_PER_CLASS = 20_000  # The column is chosen on a sample of about this size.
_STUMP_SHRINKAGE = 2.0


@dataclass(frozen=True)
class ThresholdCurve:
    """This curve holds the true and false positives of flagging one end of a column, for each possible threshold.

    Threshold `i` lies between `values[i]` and `values[i + 1]`, and flags all the values up to `values[i]`.
    """

    column: int
    flags_high_values: bool
    values: Floats  # Shape [thresholds + 1]. The distinct values, starting from the flagged end.
    tp: Floats  # Shape [thresholds]. The weight of the flagged positives.
    fp: Floats  # Shape [thresholds]. The weight of the flagged negatives.
    class_totals: Floats  # Shape [classes]. These include the rows whose value is missing, which are never flagged.
    positive: int

    def best_threshold(self, limits: Limits, multiplier: float) -> int | None:
        """Return the threshold that finds the most positives within the limits, or None if none finds any.

        Of several that find the same positives, it is the middle one.
        """
        is_allowed = limits.allow(
            self.tp,
            self.fp,
            positives=self.class_totals[self.positive],
            negatives=self.class_totals[1 - self.positive],
            multiplier=min(multiplier, 1),
        )
        tp = self.tp * is_allowed
        if not tp.any():
            return None
        best = np.flatnonzero(tp == tp.max())
        return int(best[len(best) // 2])


def threshold_curves(
    values: Floats, labels: Ints, weights: Floats, positive: int, column: int = 0
) -> tuple[ThresholdCurve, ThresholdCurve]:
    """Return the curve that flags a column's low values, and the one that flags its high values."""
    is_known = ~np.isnan(values)
    distinct, rank = np.unique(values[is_known], return_inverse=True)
    weight_by_value = crosstab(rank, labels[is_known], (len(distinct), 2), weights[is_known])
    class_totals = sum_by(labels, weights, 2)

    def curve(flags_high_values: bool) -> ThresholdCurve:
        step = -1 if flags_high_values else 1
        flagged = weight_by_value[::step].cumsum(axis=0)[:-1]
        tp, fp = flagged.T[[positive, 1 - positive]]
        return ThresholdCurve(column, flags_high_values, distinct[::step], tp, fp, class_totals, positive)

    return curve(False), curve(True)


def best_threshold_curve(
    data: Dataset, rows: Ints, limits: Limits, directions: tuple[int, ...] = ()
) -> ThresholdCurve | None:
    """Return the curve, over all ordered columns and both ends, that finds the most positives within the limits.

    Of a column that has a direction, only the riskier end may be flagged.
    """
    positive = data.positive or 0

    def curves(column: int, rows: Ints, weights: Floats) -> tuple[ThresholdCurve, ThresholdCurve]:
        return threshold_curves(data.values[column].take(rows), data.labels.take(rows), weights, positive, column)

    weights = data.population.row_weights()[rows]
    sampling_step = (data.class_counts() // _MAX_ROWS_PER_CLASS + 1).take(data.labels.take(rows))
    is_sampled = rows % sampling_step == 0
    best = None
    best_tp = 0.0
    for column in np.flatnonzero(data.n_categories == 0).tolist():
        direction = directions[column] if directions else 0
        for curve in curves(column, rows[is_sampled], (weights * sampling_step)[is_sampled]):
            if direction and curve.flags_high_values != (direction > 0):
                continue
            threshold = curve.best_threshold(limits, 1)
            if threshold is not None and curve.tp[threshold] > best_tp:
                best = curve
                best_tp = curve.tp[threshold]
    if best is None or is_sampled.all():
        return best
    return curves(best.column, rows, weights)[best.flags_high_values]


def build_stump(curve: ThresholdCurve, threshold: int) -> TreeClassifier:
    """Return the tree of one test that flags what a curve flags at one threshold. A missing value is not flagged."""
    lower_value, upper_value = np.sort(curve.values[threshold : threshold + 2])[:, None]
    flagged_branch = int(curve.flags_high_values)
    zeros = np.zeros(3, np.intp)
    splits = Splits(
        column=np.array([curve.column, LEAF, LEAF]),
        branches=np.array([2, 0, 0]),
        threshold=np.array([place_threshold(lower_value, upper_value, "short")[0], np.nan, np.nan]),
        missing=np.array([1 - flagged_branch, 0, 0]),
        other=zeros,
        n_listed=zeros,
        listed=zeros[:0],
        listed_branch=zeros[:0],
    )
    flagged_leaf = 1 + flagged_branch
    other_leaf = 2 - flagged_branch
    weights = np.tile(curve.class_totals, (3, 1))
    weights[flagged_leaf, curve.positive] = curve.tp[threshold]
    weights[flagged_leaf, 1 - curve.positive] = curve.fp[threshold]
    weights[other_leaf] = np.maximum(weights[0] - weights[flagged_leaf], 0)
    prior = normalize(curve.class_totals)
    labelled = label_nodes(Tree(splits, weights), prior, curve.positive, "root", _STUMP_SHRINKAGE)
    return classifier_that_flags(labelled, splits.branches > 0, np.array([flagged_leaf]))
