"""This module defines the ordered rule list, in which the first rule that a row matches decides its class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints
from auc45cli.data.schema import Schema
from auc45cli.errors import require
from auc45cli.model.conditions import Conditions, Recoding
from auc45cli.model.forms.classifier import Outcomes, Predictions
from auc45cli.model.forms.one_rule_per_row import OneRulePerRowClassifier
from auc45cli.model.forms.records import ConditionRecord


@dataclass(frozen=True, kw_only=True)
class RuleList(OneRulePerRowClassifier):
    """A rule list has one outcome for each rule. Its last rule is the default, which has no conditions."""

    conditions: tuple[Conditions, ...]  # The conditions of each rule.

    form = "rule_list"
    noun = "rule list"
    trivial_description = "has no rule but its default"
    record_type = list[list[ConditionRecord]]
    has_default_rule = True

    @property
    def leaves(self) -> int:
        return len(self.conditions)

    @property
    def depth(self) -> int:
        return max(map(len, self.conditions))

    def used_columns(self) -> set[int]:
        return {condition.column for rule in self.conditions for condition in rule}

    def named_categories(self, column: int) -> set[int]:
        conditions = [condition for rule in self.conditions for condition in rule if condition.column == column]
        return {category for condition in conditions for category in condition.values or ()}

    def recoded(self, recoding: Recoding) -> Self:
        rules = tuple(tuple(condition.recoded(recoding) for condition in rule) for rule in self.conditions)
        return replace(self, conditions=rules)

    def predict(self, values: Floats, rows: Ints | None = None) -> Predictions:
        return self.outcomes.predictions_for(first_matching_rule(self.conditions, values, rows))

    def rule_conditions(self) -> dict[int, Conditions]:
        return dict(enumerate(self.conditions))

    def rule_order(self, positive: int | None) -> Ints:
        return np.arange(self.leaves)

    def importances(self, n_columns: int, class_totals: Floats) -> Floats:
        """Divide each rule's class-balanced share of the rows equally among the columns that it tests."""
        importances = np.zeros(n_columns)
        balanced_shares = (self.outcomes.population / np.maximum(class_totals, TINY)).sum(axis=1)
        for rule, share in zip(self.conditions, balanced_shares, strict=True):
            importances[[condition.column for condition in rule]] += share / max(len(rule), 1)
        return importances

    def to_record(self) -> list[list[ConditionRecord]]:
        return [[ConditionRecord.from_condition(condition) for condition in rule] for rule in self.conditions]

    @classmethod
    def from_record(cls, record: list[list[ConditionRecord]], outcomes: Outcomes, schema: Schema) -> Self:
        rules = tuple(tuple(condition.to_condition(schema) for condition in rule) for rule in record)
        require(len(rules) == len(outcomes.label), "the rules are miscounted")
        require(not rules[-1], "the rule list has no default")
        return cls(conditions=rules, outcomes=outcomes)


def first_matching_rule(rules: tuple[Conditions, ...], values: Floats, rows: Ints | None) -> Ints:
    """Return the index of the first rule that each of the given rows matches, or -1 if it matches none."""
    rule_of_row = np.full(values.shape[1], -1, np.intp)
    unmatched = np.arange(values.shape[1]) if rows is None else rows
    for index, conditions in enumerate(rules):
        matching = unmatched
        for condition in conditions:
            matching = matching[condition.holds(values[condition.column].take(matching))]
        rule_of_row[matching] = index
        unmatched = unmatched[rule_of_row.take(unmatched) < 0]
    return rule_of_row if rows is None else rule_of_row[rows]


CLASSIFIER = RuleList
