"""This module computes what happens as a threshold on the scores moves: curves, their areas, and operating points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, is_run_start
from auc45cli.metrics.held_out import HeldOutPredictions

# The operating points flag about these multiples of the rows that the model flags.
_FLAGGED_MULTIPLES = (0.25, 0.5, 1, 2, 4)


@dataclass(frozen=True)
class Curve:
    """A curve holds the true and false positives at each distinct threshold, starting from flagging nothing."""

    tp: Floats
    fp: Floats

    @staticmethod
    def from_scores(is_positive: Bools, scores: Floats, weights: Floats | None = None) -> "Curve":
        """Return the curve of flagging the rows from the highest score down. Any weights must be above 0."""
        return Curve.from_ranks(is_positive, _dense_ranks(scores), weights)

    @staticmethod
    def from_ranks(is_positive: Bools, ranks: Ints, weights: Floats | None) -> "Curve":
        """Return the curve of flagging the rows from rank 0 on."""
        by_rank = crosstab(ranks, is_positive.astype(np.intp), (int(ranks.max(initial=-1)) + 1, 2), weights)
        fp, tp = by_rank.cumsum(axis=0).T
        return Curve(np.append(0, tp), np.append(0, fp))

    @property
    def defined(self) -> bool:
        """Return whether there are both positives and negatives."""
        return bool(self.tp[-1] and self.fp[-1])

    @property
    def tpr(self) -> Floats:
        """Return the true positive rate at each threshold."""
        rate: Floats = self.tp / self.tp[-1]
        return rate

    @property
    def fpr(self) -> Floats:
        """Return the false positive rate at each threshold."""
        rate: Floats = self.fp / self.fp[-1]
        return rate

    @property
    def precision(self) -> Floats:
        """Return the precision at each threshold but the first, which flags nothing."""
        rate: Floats = self.tp[1:] / (self.tp + self.fp)[1:]
        return rate

    def roc_auc(self) -> float | None:
        """Return the area under the ROC curve."""
        return float(np.trapezoid(self.tpr, self.fpr)) if self.defined else None

    def pr_auc(self) -> float | None:
        """Return the area under the precision-recall curve, as scikit-learn's average precision computes it."""
        return float((np.diff(self.tpr) * self.precision).sum()) if self.defined else None


def _dense_ranks(scores: Floats) -> Ints:
    """Return 0 for the rows with the highest score, 1 for those with the next highest, and so on."""
    sorted_scores = np.sort(scores)
    distinct = sorted_scores[is_run_start(sorted_scores)]
    return len(distinct) - 1 - distinct.searchsorted(scores)


def operating_points(held_out: HeldOutPredictions, positive: int) -> list[dict[str, Any]]:
    """Return the figures of the model's own operating point, and of a few that flag fewer or more rows.

    Rows are ranked with those that the model flags first, and then by falling score. Tied rows are flagged together.
    """
    is_positive = held_out.labels == positive
    is_flagged = held_out.predicted == positive
    ranks = _dense_ranks(held_out.scores[:, positive] + 2 * is_flagged)
    curve = Curve.from_ranks(is_positive, ranks, held_out.weights)
    if not curve.defined:
        return []

    # Point `k` of the curve flags the rows whose rank is below `k`.
    flagged = curve.tp + curve.fp
    own_point = int(ranks[is_flagged].max(initial=-1)) + 1
    last_point = len(flagged) - 1
    targets = np.multiply(_FLAGGED_MULTIPLES, flagged[own_point] or curve.tp[-1] / 2)
    points = {1 + int(np.abs(np.log(flagged[1:] / target)).argmin()) for target in targets}
    if own_point != last_point:
        points.discard(last_point)  # The figures of flagging every row are obvious.
    costs = held_out.weighted_costs
    return [
        {
            "flagged": float(flagged[point] / flagged[-1]),
            "tpr": float(curve.tpr[point]),
            "fpr": float(curve.fpr[point]),
            "precision": float(curve.tp[point] / flagged[point]),
            "cost": None if costs is None else float(costs[(ranks < point) != is_positive].sum()),
            "chosen": point == own_point,
        }
        for point in sorted(points)
    ]
