"""This module computes every figure that follows from held-out predictions. A figure that is undefined is None."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod, sqrt
from typing import Any

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.metrics.curves import Curve, operating_points
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.metrics.intervals import rate_intervals
from auc45cli.metrics.names import METRICS

_COUNT_KEYS = ("tp", "fn", "fp", "tn")
_COST_KEYS = ("cost", "cost_of_nothing", "cost_of_everything")
_PERIOD_KEYS = ("rows", *_COUNT_KEYS, "tpr", "fpr", "auc", "roc_auc", "precision")
_ATTRIBUTE_KEYS = (*METRICS, "rows", "positive", "confusion", "intervals", "per_class", "micro", "macro", "periods")


@dataclass(frozen=True, repr=False)
class Evaluation(Mapping[str, Any]):
    """An evaluation gives the keys of `auc45 evaluate --json`, both as a mapping and as attributes.

    With more than two classes, the main rates are macro averages, and `tp`, `fn`, `fp` and `tn` are None.
    """

    classes: Sequence[str]
    positive_class: int | None
    held_out: HeldOutPredictions
    beta: float | None = None
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()  # These sentences say how the figures were obtained.
    period_bounds: Sequence[tuple[str, str]] = ()  # If the folds are periods, this has the first and last time of each.

    @property
    def method(self) -> str:
        """Return a phrase that says which rows were evaluated."""
        return self.held_out.method

    @cached_property
    def matrix(self) -> Ints:
        """Return the confusion matrix, in the shape [true classes, predicted classes]."""
        return self.held_out.confusion_matrix().astype(np.intp)

    @cached_property
    def curves(self) -> list[Curve]:
        """Return the curve of each class against all the others."""
        held_out = self.held_out
        labels = range(len(self.classes))
        return [Curve.from_scores(held_out.labels == label, held_out.scores[:, label]) for label in labels]

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Return all the figures, under their JSON keys."""
        counts = _one_against_rest(self.matrix)
        per_class = [
            self._class_figures(class_counts, curve)
            for class_counts, curve in zip(counts.tolist(), self.curves, strict=True)
        ]
        micro = self._rates(*counts.sum(axis=0).tolist())
        # A class that is never predicted has found nothing, so its precision counts as 0 in the macro average.
        present = [figures | {"precision": figures["precision"] or 0.0} for figures in per_class if figures["rows"]]
        macro = {key: _mean(figures[key] for figures in present) for key in [*micro, "roc_auc", "pr_auc"]}
        main = dict.fromkeys(_COUNT_KEYS) | macro if self.positive_class is None else per_class[self.positive_class]
        return {
            "method": self.method,
            "rows": len(self.held_out),
            "positive": None if self.positive_class is None else self.classes[self.positive_class],
            "confusion": self._by_class([self._by_class(row) for row in self.matrix.tolist()]),
            **{key: value for key, value in main.items() if key not in ("rows", "recall")},
            **_overall_figures(self.matrix),
            **self._flagging_figures(),
            "intervals": rate_intervals(self.held_out, self.positive_class),
            "per_class": self._by_class(per_class),
            "micro": micro,
            "macro": macro,
            "periods": [self._period_figures(fold, *bounds) for fold, bounds in enumerate(self.period_bounds)],
            "notes": list(self.notes),
        }

    def _by_class(self, values: list[Any]) -> dict[str, Any]:
        return dict(zip(self.classes, values, strict=True))

    def _class_figures(self, class_counts: list[int], curve: Curve) -> dict[str, Any]:
        """Return the figures of one class against all the others."""
        tp, fn, fp, tn = class_counts
        counts = {"rows": tp + fn, "tp": tp, "fn": fn, "fp": fp, "tn": tn}
        return {**counts, **self._rates(tp, fn, fp, tn), "roc_auc": curve.roc_auc(), "pr_auc": curve.pr_auc()}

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

    def _flagging_figures(self) -> dict[str, Any]:
        """Return the share of rows that are flagged, the costs, and some other operating points."""
        costs: dict[str, float | None] = dict.fromkeys(_COST_KEYS)
        positive = self.positive_class
        if positive is None:
            return {"flagged": None, **costs, "operating_points": []}
        held_out = self.held_out
        is_positive = held_out.labels == positive
        is_flagged = held_out.predicted == positive
        if held_out.costs is not None:
            costs = {
                "cost": held_out.total_cost(),
                "cost_of_nothing": float(held_out.costs[is_positive].sum()),
                "cost_of_everything": float(held_out.costs[~is_positive].sum()),
            }
        return {
            "flagged": _ratio(int(is_flagged.sum()), len(is_flagged)),
            **costs,
            "operating_points": operating_points(is_positive, is_flagged, held_out.scores[:, positive], held_out.costs),
        }

    def _period_figures(self, fold: int, first_time: str, last_time: str) -> dict[str, Any]:
        """Return the figures of one period's rows."""
        in_period = self.held_out.take(np.flatnonzero(self.held_out.folds == fold))
        figures = Evaluation(self.classes, self.positive_class, in_period)
        return {"from": first_time, "to": last_time} | {key: figures[key] for key in _PERIOD_KEYS}

    @property
    def beats_chance(self) -> bool:
        """Return whether the whole interval of the mean recall lies above what guessing would get."""
        interval = self["intervals"]["tpr" if self.positive_class is None else "auc"]
        n_present_classes = np.count_nonzero(self.matrix.sum(axis=1))
        return interval is not None and bool(interval[0] > 1 / n_present_classes + 1e-9)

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


def _one_against_rest(matrix: Ints) -> Ints:
    """Return the TP, FN, FP and TN of each class against all the others, in the shape [classes, 4]."""
    tp = matrix.diagonal()
    fn = matrix.sum(axis=1) - tp
    fp = matrix.sum(axis=0) - tp
    return np.column_stack([tp, fn, fp, matrix.sum() - tp - fn - fp])


def _overall_figures(matrix: Ints) -> dict[str, float | None]:
    """Return the figures that describe all the classes at once. MCC is Matthews' correlation coefficient."""
    total = int(matrix.sum())
    n_correct = int(matrix.trace())
    actual = matrix.sum(axis=1)
    predicted = matrix.sum(axis=0)
    recalls: list[float] = (matrix.diagonal()[actual > 0] / actual[actual > 0]).tolist()
    covariance = n_correct * total - int(actual @ predicted)
    product_of_variances = (total**2 - int(predicted @ predicted)) * (total**2 - int(actual @ actual))
    return {
        "accuracy": _ratio(n_correct, total),
        "error_rate": _ratio(total - n_correct, total),
        "g_mean": prod(recall ** (1 / len(recalls)) for recall in recalls) if len(recalls) > 1 else None,
        "mcc": _ratio(covariance, sqrt(product_of_variances)),
    }


def _ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def _mean(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are defined."""
    defined = [value for value in values if value is not None]
    return _ratio(sum(defined), len(defined))
