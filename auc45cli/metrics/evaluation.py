"""This module computes every figure that follows from held-out predictions. A figure that is undefined is None."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod, sqrt
from typing import Any

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.metrics.curves import Curve, operating_points
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.metrics.intervals import RecallIntervals, rate_intervals
from auc45cli.metrics.names import METRICS

_WEIGHTED_NOTE = "The counts are of real rows. The rates and costs are weighted, so they describe the population."
_COUNT_KEYS = ("tp", "fn", "fp", "tn")
_COST_KEYS = ("cost", "cost_of_nothing", "cost_of_everything")
_PERIOD_KEYS = ("rows", *_COUNT_KEYS, "tpr", "fpr", "auc", "roc_auc", "precision")
_ATTRIBUTE_KEYS = (
    *METRICS,
    "rows",
    "positive",
    "confusion",
    "weighted_confusion",
    "intervals",
    "per_class",
    "micro",
    "macro",
    "periods",
)


@dataclass(frozen=True, repr=False)
class Evaluation(Mapping[str, Any]):
    """An evaluation gives the keys of `auc45 evaluate --json`, both as a mapping and as attributes.

    With more than two classes, the main rates are macro averages, and `tp`, `fn`, `fp` and `tn` are None.

    If the rows have weights, every rate, share and cost describes the population. `rows`, `confusion`, `tp`, `fn`, `fp`
    and `tn` still count real rows, and `weighted_confusion` holds the sums of the weights.
    """

    classes: Sequence[str]
    positive_class: int | None
    held_out: HeldOutPredictions
    beta: float | None = None
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()  # These sentences say how the figures were obtained.
    period_bounds: Sequence[tuple[str, str]] = ()  # The first and the last time of each period.

    @property
    def method(self) -> str:
        """Return a phrase that says which rows were evaluated."""
        return self.held_out.method

    @cached_property
    def matrix(self) -> Ints:
        """Return the confusion matrix, in the shape [true classes, predicted classes]."""
        return self.held_out.confusion_matrix().astype(np.intp)

    @cached_property
    def _population(self) -> HeldOutPredictions:
        """Return the predictions without the rows of weight 0, which stand for nobody."""
        weights = self.held_out.weights
        return self.held_out if weights is None or weights.all() else self.held_out.take(np.flatnonzero(weights))

    @cached_property
    def curves(self) -> list[Curve]:
        """Return the curve of each class against all the others."""
        rows = self._population
        labels = range(len(self.classes))
        return [Curve.from_scores(rows.labels == label, rows.scores[:, label], rows.weights) for label in labels]

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Return all the figures, under their JSON keys."""
        is_weighted = self.held_out.weights is not None
        weighted_matrix = self.held_out.weighted_confusion_matrix()
        counts = _one_against_rest(self.matrix.astype(float)).astype(np.intp).tolist()
        weights = _one_against_rest(weighted_matrix)
        per_class = [
            self._class_figures(*arguments) for arguments in zip(counts, weights.tolist(), self.curves, strict=True)
        ]
        micro = self._rates(*weights.sum(axis=0).tolist())
        # A class that is never predicted has found nothing, so its precision counts as 0 in the macro average.
        present = [
            figures | {"precision": figures["precision"] or 0.0} for figures in per_class if figures["tpr"] is not None
        ]
        macro = {key: _mean(figures[key] for figures in present) for key in [*micro, "roc_auc", "pr_auc"]}
        main = dict.fromkeys(_COUNT_KEYS) | macro if self.positive_class is None else per_class[self.positive_class]
        return {
            "method": self.method,
            "rows": len(self.held_out),
            "positive": None if self.positive_class is None else self.classes[self.positive_class],
            "confusion": self._labelled_matrix(self.matrix),
            "weighted_confusion": self._labelled_matrix(weighted_matrix) if is_weighted else None,
            **{key: value for key, value in main.items() if key not in ("rows", "recall")},
            **_overall_figures(weighted_matrix),
            **self._flagging_figures(weighted_matrix),
            "intervals": rate_intervals(self._population, self.positive_class),
            "per_class": self._by_class(per_class),
            "micro": micro,
            "macro": macro,
            "periods": [self._period_figures(period, *bounds) for period, bounds in enumerate(self.period_bounds)],
            "notes": [_WEIGHTED_NOTE, *self.notes] if is_weighted else list(self.notes),
        }

    def _by_class(self, values: list[Any]) -> dict[str, Any]:
        return dict(zip(self.classes, values, strict=True))

    def _labelled_matrix(self, matrix: Ints | Floats) -> dict[str, dict[str, float]]:
        """Return a confusion matrix as a mapping from the true class to a mapping from the predicted class."""
        return self._by_class([self._by_class(row) for row in matrix.tolist()])

    def _class_figures(self, counts: list[int], weights: list[float], curve: Curve) -> dict[str, Any]:
        """Return the figures of one class against all the others, given its TP, FN, FP and TN in rows and in weight."""
        tp, fn, fp, tn = counts
        count_figures = {"rows": tp + fn, "tp": tp, "fn": fn, "fp": fp, "tn": tn}
        return {**count_figures, **self._rates(*weights), "roc_auc": curve.roc_auc(), "pr_auc": curve.pr_auc()}

    def _rates(self, tp: float, fn: float, fp: float, tn: float) -> dict[str, float | None]:
        """Return the rates that follow from a two-class confusion matrix."""
        tpr = _ratio(tp, tp + fn)
        fpr = _ratio(fp, fp + tn)
        rates = {
            "tpr": tpr,
            "recall": tpr,
            "fpr": fpr,
            "auc": None if tpr is None or fpr is None else (1 + tpr - fpr) / 2,
            "precision": _ratio(tp, tp + fp),
            "f1": _ratio(2 * tp, 2 * tp + fn + fp),
        }
        if self.beta is not None:
            squared = self.beta**2
            rates["f_beta"] = _ratio((1 + squared) * tp, (1 + squared) * tp + squared * fn + fp)
        return rates

    def _flagging_figures(self, weighted_matrix: Floats) -> dict[str, Any]:
        """Return the share of rows that are flagged, the costs, and some other operating points."""
        costs: dict[str, float | None] = dict.fromkeys(_COST_KEYS)
        positive = self.positive_class
        if positive is None:
            return {"flagged": None, **costs, "operating_points": []}
        rows = self._population
        row_costs = rows.weighted_costs
        if row_costs is not None:
            costs = {
                "cost": rows.total_cost(),
                "cost_of_nothing": float(row_costs[rows.labels == positive].sum()),
                "cost_of_everything": float(row_costs[rows.labels != positive].sum()),
            }
        return {
            "flagged": _ratio(float(weighted_matrix[:, positive].sum()), float(weighted_matrix.sum())),
            **costs,
            "operating_points": operating_points(rows, positive),
        }

    def _period_figures(self, period: int, first_time: str, last_time: str) -> dict[str, Any]:
        """Return the figures of one period's rows."""
        in_period = self.held_out.take(np.flatnonzero(self.held_out.periods == period))
        figures = Evaluation(self.classes, self.positive_class, in_period)
        return {"from": first_time, "to": last_time} | {key: figures[key] for key in _PERIOD_KEYS}

    @property
    def beats_chance(self) -> bool:
        """Return whether the whole interval of the mean recall lies above what guessing would get.

        This is a question about the rows that were tested, so the variation between their periods is left out.
        """
        rows = self._population
        present = np.flatnonzero(np.bincount(rows.labels)).tolist()
        if len(present) < 2:
            return False
        lowest, _ = RecallIntervals(replace(rows, periods=None)).of_mean(present)
        return lowest > 1 / len(present) + 1e-9

    def __getitem__(self, key: str) -> Any:
        return self.figures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.figures)

    def __len__(self) -> int:
        return len(self.figures)

    def __getattr__(self, name: str) -> Any:
        if name in _ATTRIBUTE_KEYS:
            return self.figures.get(name)
        raise AttributeError(name)

    __eq__ = Mapping.__eq__

    def __repr__(self) -> str:
        figures = ", ".join(f"{key}={self[key]!r}" for key in ("rows", "tpr", "fpr", "auc", "roc_auc"))
        return f"Evaluation({figures})"


def _one_against_rest(matrix: Floats) -> Floats:
    """Return the TP, FN, FP and TN of each class against all the others, in the shape [classes, 4]."""
    tp = matrix.diagonal()
    mistakes = matrix - np.diag(tp)
    fn = mistakes.sum(axis=1)
    fp = mistakes.sum(axis=0)
    # Adding up the other classes, and not subtracting from the total, gives exactly 0 where there are none.
    other_classes = (1 - np.eye(len(matrix))) @ matrix.sum(axis=1)
    return np.column_stack([tp, fn, fp, np.maximum(other_classes - fp, 0)])


def _overall_figures(matrix: Floats) -> dict[str, float | None]:
    """Return the figures that describe all the classes at once. MCC is Matthews' correlation coefficient."""
    total = float(matrix.sum())
    correct = float(matrix.trace())
    actual = matrix.sum(axis=1)
    predicted = matrix.sum(axis=0)
    recalls: list[float] = (matrix.diagonal()[actual > 0] / actual[actual > 0]).tolist()
    covariance = correct * total - float(actual @ predicted)
    actual_deviation = sqrt(actual @ (actual.sum() - actual))
    predicted_deviation = sqrt(predicted @ (predicted.sum() - predicted))
    return {
        "accuracy": _ratio(correct, total),
        "error_rate": _ratio(total - correct, total),
        "g_mean": prod(recall ** (1 / len(recalls)) for recall in recalls) if len(recalls) > 1 else None,
        "mcc": _ratio(covariance, actual_deviation * predicted_deviation),
    }


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def _mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are defined."""
    defined = [value for value in values if value is not None]
    return _ratio(sum(defined), len(defined))
