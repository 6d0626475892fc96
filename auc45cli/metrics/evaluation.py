"""Every figure that follows from true labels, predicted labels and scores. Undefined is None."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod, sqrt
from typing import Any

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab
from auc45cli.metrics.intervals import Interval, effective_rows, mean_of_rates, widened, wilson
from auc45cli.metrics.names import METRICS
from auc45cli.metrics.operating import operating_points
from auc45cli.metrics.ranking import Curve

_OF_DECISIONS = ("flagged", "cost", "cost_of_nothing", "cost_of_everything")
_OF_A_PERIOD = ("rows", "tp", "fn", "fp", "tn", "tpr", "fpr", "auc", "roc_auc", "precision")
# Answers from several models, whose training rows overlap, vary more than one model's would. With these two figures
# the intervals hold a saved model's true rates about as often as they claim to; see benchmarks/intervals.py.
_OVERLAP = 1.5  # The factor on the variance.
_UNEXPLAINED = 0.5  # The share of the deviation between trainings that the estimate does not follow.


@dataclass(frozen=True, repr=False)
class Evaluation(Mapping[str, Any]):
    """The keys of `evaluate --json`, as a mapping and as attributes.

    With more than two classes the headline rates are macro averages, and `tp`, `fn`, `fp`, `tn` are None.
    """

    classes: Sequence[str]
    positive_class: int | None
    actual: Ints
    predicted: Ints
    scores: Floats  # [rows, classes]
    method: str  # Which rows these are.
    costs: Floats | None = None  # [rows]. Of a mistake on each.
    beta: float | None = None
    warnings: Sequence[str] = ()
    notes: Sequence[str] = ()  # On how the figures came about.
    groups: Ints | None = None  # [rows]. Rows of one group are not independent.
    training_recalls: Floats | None = None  # [models, classes], if the answers are of several models.
    periods: Sequence[tuple[str, str, slice]] = ()  # The first and the last time of each, and its rows.

    @cached_property
    def matrix(self) -> Ints:
        """[actual, predicted]"""
        return crosstab(self.actual, self.predicted, (len(self.classes),) * 2).astype(np.intp)

    @cached_property
    def curves(self) -> list[Curve]:
        """Each class against the rest."""
        return [Curve.of(self.actual == label, self.scores[:, label]) for label in range(len(self.classes))]

    @cached_property
    def figures(self) -> dict[str, Any]:
        matrix, classes, total = self.matrix, self.classes, len(self.actual)
        hits, actual, predicted = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
        counts = np.column_stack([hits, actual - hits, predicted - hits, total - actual - predicted + hits])
        per_class = [
            {"rows": tp + fn, "tp": tp, "fn": fn, "fp": fp, "tn": tn, **_rates(tp, fn, fp, tn, self.beta)}
            | {"roc_auc": curve.roc_auc(), "pr_auc": curve.pr_auc()}
            for (tp, fn, fp, tn), curve in zip(counts.tolist(), self.curves, strict=True)
        ]
        tp, fn, fp, tn = counts.sum(axis=0).tolist()
        micro = _rates(tp, fn, fp, tn, self.beta)
        # A class that is never predicted has found nothing, so its precision counts as 0.
        present = [{**one, "precision": one["precision"] or 0.0} for one in per_class if one["rows"]]
        macro = {name: _mean(one[name] for one in present) for name in [*micro, "roc_auc", "pr_auc"]}
        many = dict.fromkeys(("tp", "fn", "fp", "tn")) | macro
        headline = many if self.positive_class is None else per_class[self.positive_class]
        recalls: list[float] = (hits[actual > 0] / actual[actual > 0]).tolist()
        spread = (total**2 - int(predicted @ predicted)) * (total**2 - int(actual @ actual))
        return {
            "method": self.method,
            "rows": total,
            "positive": None if self.positive_class is None else classes[self.positive_class],
            "confusion": {
                name: dict(zip(classes, row, strict=True)) for name, row in zip(classes, matrix.tolist(), strict=True)
            },
            **{name: value for name, value in headline.items() if name not in ("rows", "recall")},
            "accuracy": _ratio(tp, total),
            "error_rate": _ratio(total - tp, total),
            "g_mean": prod(recall ** (1 / len(recalls)) for recall in recalls) if len(recalls) > 1 else None,
            "mcc": _ratio(tp * total - int(actual @ predicted), sqrt(spread)),
            **self._decisions(),
            "intervals": self._intervals(),
            "per_class": dict(zip(classes, per_class, strict=True)),
            "micro": micro,
            "macro": macro,
            "periods": [self._period(*period) for period in self.periods],
            "notes": list(self.notes),
        }

    def _decisions(self) -> dict[str, Any]:
        """The share flagged, the costs, and some other places to cut the scores."""
        positive, costs, found = self.positive_class, self.costs, dict.fromkeys(_OF_DECISIONS)
        if positive is None:
            return found | {"operating_points": []}
        is_positive, is_flagged = self.actual == positive, self.predicted == positive
        if costs is not None:
            wrong = (is_positive != is_flagged, is_positive, ~is_positive)
            found |= {name: float(costs[rows].sum()) for name, rows in zip(_OF_DECISIONS[1:], wrong, strict=True)}
        points = operating_points(is_positive, is_flagged, self.scores[:, positive], costs)
        return found | {"flagged": _ratio(int(is_flagged.sum()), len(is_flagged)), "operating_points": points}

    def _period(self, first: str, last: str, rows: slice) -> dict[str, Any]:
        own = Evaluation(
            self.classes, self.positive_class, self.actual[rows], self.predicted[rows], self.scores[rows], ""
        )
        return {"from": first, "to": last} | {name: own[name] for name in _OF_A_PERIOD}

    def _intervals(self) -> dict[str, list[float] | None]:
        present = np.flatnonzero(self.matrix.sum(axis=1)).tolist()
        recalls = {label: float(self.matrix[label, label] / self.matrix[label].sum()) for label in present}
        sampled = {label: wilson(recalls[label], self._independent_rows(label)) for label in present}

        def of_mean(labels: list[int]) -> Interval:
            rates = [recalls[label] for label in labels]
            interval = (
                mean_of_rates(rates, [sampled[label] for label in labels]) if len(labels) > 1 else sampled[labels[0]]
            )
            if self.training_recalls is None:
                return interval
            deviation = self.training_recalls[:, labels].mean(axis=1).std(ddof=min(len(self.training_recalls) - 1, 1))
            return widened(sum(rates) / len(rates), interval, _UNEXPLAINED * float(deviation))

        mean_recall = list(of_mean(present)) if len(present) > 1 else None
        if self.positive_class is None:
            return {"tpr": mean_recall, "fpr": None, "auc": None}
        positive, negative = self.positive_class, 1 - self.positive_class
        return {
            "tpr": list(of_mean([positive])) if positive in present else None,
            "fpr": [1 - bound for bound in reversed(of_mean([negative]))] if negative in present else None,
            "auc": mean_recall,
        }

    def _independent_rows(self, label: int) -> float:
        own = self.actual == label
        rows = effective_rows(self.predicted[own] == label, None if self.groups is None else self.groups[own])
        return rows if self.training_recalls is None else rows / _OVERLAP

    @property
    def beats_chance(self) -> bool:
        """Whether the interval of the mean recall lies above what guessing gets."""
        interval = self["intervals"]["tpr" if self.positive_class is None else "auc"]
        return interval is not None and bool(interval[0] > 1 / np.count_nonzero(self.matrix.sum(axis=1)) + 1e-9)

    def __getitem__(self, name: str) -> Any:
        return self.figures[name]

    def __iter__(self) -> Any:
        return iter(self.figures)

    def __len__(self) -> int:
        return len(self.figures)

    def __getattr__(self, name: str) -> Any:
        if name in (*METRICS, "rows", "positive", "confusion", "intervals", "per_class", "micro", "macro"):
            return self.figures.get(name)
        raise AttributeError(name)

    __eq__ = Mapping.__eq__

    def __repr__(self) -> str:
        return f"Evaluation({', '.join(f'{name}={self[name]!r}' for name in ('rows', 'tpr', 'fpr', 'auc', 'roc_auc'))})"


def _rates(tp: int, fn: int, fp: int, tn: int, beta: float | None) -> dict[str, float | None]:
    tpr, fpr = _ratio(tp, tp + fn), _ratio(fp, fp + tn)
    rates = {
        "tpr": tpr,
        "recall": tpr,
        "fpr": fpr,
        "auc": None if tpr is None or fpr is None else (1 + tpr - fpr) / 2,
        "precision": _ratio(tp, tp + fp),
        "f1": _ratio(2 * tp, 2 * tp + fn + fp),
    }
    if beta is not None:
        rates["f_beta"] = _ratio((1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp)
    return rates


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return _ratio(sum(known), len(known))
