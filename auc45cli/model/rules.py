"""This module defines the if-then rules in which a model is shown, with the figures of the rows that they cover."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from auc45cli.model.conditions import Conditions
from auc45cli.model.wording import ConditionFormatter, condition_record, conjunction, value_text


@dataclass(frozen=True, repr=False, kw_only=True)
class Rule(ABC):
    """A rule is a leaf of a tree, a rule of a list, or a line of a scorecard.

    `rows` and `correct` count real rows. If the rows have weights, the other figures describe the population. A figure
    that is undefined is None.
    """

    formatter: ConditionFormatter = field(compare=False)
    id: int  # Rules are numbered from 1.
    conditions: Conditions
    label: str  # The class that the rule speaks for.
    rows: int  # The number of rows that the rule covers.
    correct: int  # The number of those rows that have the rule's class.
    precision: float | None  # The share of the covered rows that have the rule's class.
    lift: float | None  # The precision divided by the base rate of the rule's class.

    figure_names: ClassVar[tuple[str, ...]]  # The attributes that the CSV and JSON formats list, in their order.

    def premise(self, *, plain: bool = False) -> str:
        """Return the conditions in words. `ConditionFormatter.text` explains `plain`."""
        if not self.conditions:
            return "always" if self.id == 1 else "otherwise"
        return conjunction(self.formatter.text(condition, plain=plain) for condition in self.conditions)

    @property
    @abstractmethod
    def text(self) -> str:
        """Return the whole rule in the syntax that `--from-rules` reads."""

    def to_dict(self) -> dict[str, Any]:
        """Return the rule as `auc45 rules --format json` prints it."""
        columns = self.formatter.schema.columns
        return {
            "id": self.id,
            "conditions": [condition_record(condition, columns[condition.column]) for condition in self.conditions],
            "class": self.label,
            **{name: getattr(self, name) for name in self.figure_names},
            "text": self.text,
        }

    def __repr__(self) -> str:
        return f"<Rule {self.id}: {self.text}>"


@dataclass(frozen=True, repr=False, kw_only=True)
class ClassRule(Rule):
    """This rule predicts a class by itself, as a leaf of a tree or a rule of a list does."""

    score: float  # The probability of the positive class or, with more than two classes, of the rule's class.
    # These rates are cumulative: they result from flagging the rows of this rule and of all the rules above it.
    tpr: float | None
    fpr: float | None

    figure_names = ("score", "rows", "correct", "precision", "lift", "tpr", "fpr")

    @property
    def text(self) -> str:
        conclusion = f"{value_text(self.formatter.schema.target.name)} = {value_text(self.label)}"
        if not self.conditions:
            return f"{self.premise().upper()} {conclusion}"
        return f"IF {self.premise()} THEN {conclusion}"


def share_of(label: int, class_weights: Sequence[float]) -> float | None:
    """Return one class's share of some rows, given the weight of each class among them."""
    return class_weights[label] / sum(class_weights) if any(class_weights) else None


def lift_of(label: int, class_weights: Sequence[float], class_totals: Sequence[float]) -> float | None:
    """Return how many times more common a class is among a rule's rows than among all rows."""
    share = share_of(label, class_weights)
    if share is None or not class_totals[label]:
        return None
    return share * sum(class_totals) / class_totals[label]
