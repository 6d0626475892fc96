"""This module computes what happens as a threshold on the scores moves: curves, their areas, and operating points."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, is_run_start, sum_by

# The operating points flag about these multiples of the rows that the model flags.
_FLAGGED_MULTIPLES = (0.25, 0.5, 1, 2, 4)


@dataclass(frozen=True)
class Curve:
    """A curve holds the true and false positives at each distinct threshold, starting from flagging nothing."""

    tp: Ints
    fp: Ints

    @staticmethod
    def from_scores(is_positive: Bools, scores: Floats) -> "Curve":
        """Return the curve of flagging the rows from the highest score down."""
        all_scores = np.sort(scores)
        positive_scores = np.sort(scores[is_positive])
        n_below = np.flatnonzero(is_run_start(all_scores))[::-1]  # This counts the rows below each distinct score.
        tp = len(positive_scores) - positive_scores.searchsorted(all_scores[n_below])
        fp = len(all_scores) - n_below - tp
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


def operating_points(
    is_positive: Bools, is_flagged: Bools, scores: Floats, costs: Floats | None
) -> list[dict[str, Any]]:
    """Return the figures of the model's own operating point, and of a few that flag fewer or more rows.

    Rows are ranked with those that the model flags first, and then by falling score. Tied rows are flagged together.
    """
    n_rows = len(scores)
    n_positives = int(is_positive.sum())
    if not 0 < n_positives < n_rows:
        return []
    sort_keys = -(scores + 2 * is_flagged)
    sorted_keys = np.sort(sort_keys)
    distinct_keys = sorted_keys[is_run_start(sorted_keys)]
    rank = distinct_keys.searchsorted(sort_keys)
    flagged = sum_by(rank, None, len(distinct_keys)).cumsum()
    tp = sum_by(rank, is_positive, len(distinct_keys)).cumsum()

    flagged_by_model = int(is_flagged.sum())
    targets = np.multiply(_FLAGGED_MULTIPLES, flagged_by_model or n_positives / 2)
    thresholds = sorted({int(np.abs(np.log(flagged / target)).argmin()) for target in targets})
    return [
        {
            "flagged": float(flagged[threshold] / n_rows),
            "tpr": float(tp[threshold] / n_positives),
            "fpr": float((flagged[threshold] - tp[threshold]) / (n_rows - n_positives)),
            "precision": float(tp[threshold] / flagged[threshold]),
            "cost": None if costs is None else float(costs[(rank <= threshold) != is_positive].sum()),
            "chosen": bool(flagged[threshold] == flagged_by_model),
        }
        for threshold in thresholds
        # The figures of flagging every row are obvious, so that point is listed only if it is the model's own.
        if flagged[threshold] < n_rows or flagged_by_model == n_rows
    ]
