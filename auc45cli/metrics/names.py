"""The figures that can be asked for by name, how reports title them, and what can be required of them."""

import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from auc45cli.errors import UsageError, quoted, suggest_name

METRICS = {
    "tpr": "TPR", "fpr": "FPR", "auc": "AUC", "roc_auc": "ROC AUC", "pr_auc": "PR AUC", "precision": "Precision",
    "f1": "F1", "f_beta": "F-beta", "accuracy": "Accuracy", "error_rate": "Error rate", "g_mean": "G-mean",
    "mcc": "MCC", "tp": "TP", "fn": "FN", "fp": "FP", "tn": "TN", "flagged": "Flagged", "cost": "Cost",
}  # fmt: skip
LOWER_IS_BETTER = ("fpr", "error_rate", "fn", "fp", "cost")
OF_DRIFT = ("psi", "flagged")
_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq, "==": operator.eq}


def metric_key(name: str, beta: float | None = None, names: Collection[str] = METRICS) -> str:
    key = name.strip().lower().replace("-", "_").replace(" ", "_")
    key = "tpr" if key == "recall" else key
    if key not in names:
        raise UsageError(f"There is no metric {quoted(name)}. {suggest_name(key, names)}")
    if key == "f_beta" and beta is None:
        raise UsageError("f_beta needs --beta.")
    return key


@dataclass(frozen=True)
class Requirement:
    metric: str
    sign: str
    limit: float

    @staticmethod
    def parse(text: str, beta: float | None, names: Collection[str] = METRICS) -> "Requirement":
        found = re.fullmatch(r"([\w -]+)([<>=]=?) *(-?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)(%?) *", text)
        if not found:
            raise UsageError(f"--require takes a test such as 'tpr>=0.8', in quotes, not {quoted(text)}.")
        return Requirement(metric_key(found[1], beta, names), found[2], float(found[3]) / (100 if found[4] else 1))

    def failure(self, figures: Mapping[str, Any]) -> str | None:
        value = figures[self.metric]
        if value is not None and _SIGNS[self.sign](round(value, 12), round(self.limit, 12)):
            return None
        found = "undefined" if value is None else f"{value:.6g}"
        return f"{self.metric}{self.sign}{self.limit:g}, since {self.metric} is {found}."
