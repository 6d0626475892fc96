"""This module lists the figures that users can ask for by name, and checks the tests that `--require` gives."""

import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from auc45cli.errors import UsageError, quoted, suggest_name

# This maps the JSON key of each figure to its title in reports.
METRICS = {
    "tpr": "TPR", "fpr": "FPR", "auc": "AUC", "roc_auc": "ROC AUC", "pr_auc": "PR AUC", "precision": "Precision",
    "f1": "F1", "f_beta": "F-beta", "accuracy": "Accuracy", "error_rate": "Error rate", "g_mean": "G-mean",
    "mcc": "MCC", "tp": "TP", "fn": "FN", "fp": "FP", "tn": "TN", "flagged": "Flagged", "cost": "Cost",
}  # fmt: skip
LOWER_IS_BETTER = ("fpr", "error_rate", "fn", "fp", "cost")
DRIFT_METRICS = ("psi", "flagged")  # These are the figures that `auc45 drift --require` takes.

_OPERATORS = {
    ">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq, "==": operator.eq,
}  # fmt: skip
_REQUIREMENT = re.compile(r"([\w -]+)([<>=]=?) *(-?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)(%?) *")
_DIGITS_COMPARED = 12  # Rounding to this many decimals keeps floating-point error from failing a requirement.


def metric_key(name: str, beta: float | None = None, names: Collection[str] = METRICS) -> str:
    """Return the JSON key of a figure as a user typed it, such as `ROC-AUC`. Raise UsageError if there is none."""
    key = name.strip().lower().replace("-", "_").replace(" ", "_")
    if key == "recall":
        key = "tpr"
    if key not in names:
        raise UsageError(f"There is no metric {quoted(name)}. {suggest_name(key, names)}")
    if key == "f_beta" and beta is None:
        raise UsageError("f_beta needs --beta.")
    return key


@dataclass(frozen=True)
class Requirement:
    """A requirement is a test on one figure, such as `tpr>=0.8`."""

    metric: str
    operator: str
    limit: float

    @staticmethod
    def parse(text: str, beta: float | None, names: Collection[str] = METRICS) -> "Requirement":
        """Return the requirement that a user typed. The limit may be a percentage."""
        match = _REQUIREMENT.fullmatch(text)
        if not match:
            raise UsageError(f"--require takes a test such as 'tpr>=0.8', in quotes, not {quoted(text)}.")
        name, comparison, number, percent_sign = match.groups()
        limit = float(number) / 100 if percent_sign else float(number)
        return Requirement(metric_key(name, beta, names), comparison, limit)

    def failure(self, figures: Mapping[str, Any]) -> str | None:
        """Return words that describe how the requirement fails, or None if it holds. An undefined figure fails."""
        value = figures[self.metric]
        holds = _OPERATORS[self.operator]
        if value is not None and holds(round(value, _DIGITS_COMPARED), round(self.limit, _DIGITS_COMPARED)):
            return None
        value_text = "undefined" if value is None else f"{value:.6g}"
        return f"{self.metric}{self.operator}{self.limit:g}, since {self.metric} is {value_text}."
