"""Figures about scores: the ROC and precision-recall curves, and the areas under them."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, is_run_start


@dataclass(frozen=True)
class Curve:
    """What is flagged as the cut falls through each distinct score, starting from nothing."""

    tp: Ints
    fp: Ints

    @staticmethod
    def of(is_positive: Bools, scores: Floats) -> "Curve":
        everyone, positives = np.sort(scores), np.sort(scores[is_positive])
        starts = np.flatnonzero(is_run_start(everyone))[::-1]
        tp = len(positives) - positives.searchsorted(everyone[starts])
        return Curve(np.append(0, tp), np.append(0, len(everyone) - starts - tp))

    @property
    def defined(self) -> bool:
        return bool(self.tp[-1] and self.fp[-1])

    @property
    def tpr(self) -> Floats:
        rate: Floats = self.tp / self.tp[-1]
        return rate

    @property
    def fpr(self) -> Floats:
        rate: Floats = self.fp / self.fp[-1]
        return rate

    @property
    def precision(self) -> Floats:
        """At each cut but the first, which flags nothing."""
        rate: Floats = self.tp[1:] / (self.tp + self.fp)[1:]
        return rate

    def roc_auc(self) -> float | None:
        return float(np.trapezoid(self.tpr, self.fpr)) if self.defined else None

    def pr_auc(self) -> float | None:
        """Average precision."""
        return float((np.diff(self.tpr) * self.precision).sum()) if self.defined else None
