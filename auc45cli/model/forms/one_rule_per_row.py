"""This module holds what trees and rule lists share: one rule decides the prediction for each row."""

from abc import abstractmethod
from typing import Any

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.model.conditions import Conditions
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.profile import Shift
from auc45cli.model.rules import ClassRule, Rule, lift_of, share_of
from auc45cli.model.wording import ConditionFormatter


class OneRulePerRowClassifier(Classifier):
    """In this kind of classifier, each outcome that a row can end at is a rule that names a class."""

    rule_type = ClassRule

    @abstractmethod
    def rule_conditions(self) -> dict[int, Conditions]:
        """Return the conditions of each outcome that is a rule."""

    @abstractmethod
    def rule_order(self, positive: int | None) -> Ints:
        """Return the outcomes that are rules, in the order in which they are numbered and shown."""

    def rules(self, formatter: ConditionFormatter, class_totals: Floats) -> list[Rule]:
        schema = formatter.schema
        order = self.rule_order(schema.positive)
        conditions = self.rule_conditions()
        labels = self.outcomes.label[order].tolist()
        scores = reported_scores(self.outcomes.label, self.outcomes.scores, schema.positive)[order].tolist()
        counts = self.outcomes.counts[order].tolist()
        population = self.outcomes.population[order]
        by_rule = population.tolist()
        cumulative = population.cumsum(axis=0).tolist()
        totals = class_totals.tolist()

        def cumulative_rate(position: int, label: int) -> float | None:
            # Weights that are added in another order can come to a little more than their total.
            return min(cumulative[position][label] / totals[label], 1.0) if totals[label] else None

        return [
            ClassRule(
                formatter=formatter,
                id=position + 1,
                conditions=conditions[outcome],
                label=schema.classes[label],
                rows=sum(counts[position]),
                correct=counts[position][label],
                precision=share_of(label, by_rule[position]),
                lift=lift_of(label, by_rule[position], totals),
                score=scores[position],
                tpr=None if schema.positive is None else cumulative_rate(position, schema.positive),
                fpr=None if schema.positive is None else cumulative_rate(position, 1 - schema.positive),
            )
            for position, (outcome, label) in enumerate(zip(order.tolist(), labels, strict=True))
        ]

    def rule_ids(self, positive: int | None) -> Ints:
        order = self.rule_order(positive)
        ids = np.zeros(len(self.outcomes.label) + 1, np.intp)
        ids[order] = np.arange(1, len(order) + 1)
        return ids

    def predicted_classes(self) -> set[int]:
        return set(self.outcomes.label[self.rule_order(None)].tolist())

    def drift_bins(self, positive: int | None) -> Ints:
        """Give each rule a bin of its own. Bin 0 holds the blended rows."""
        return self.rule_ids(positive)

    def describe_drift_bin(self, number: int) -> str:
        return f"rule {number} covers" if number else "a blend of leaves covers"

    def drift_figures(self, bins: Shift, matched_counts: Floats) -> dict[str, Any]:
        has_blended_rows = bins.training[0] or bins.new[0]
        numbers = range(0 if has_blended_rows else 1, len(bins.new))
        return {"rules": [{"id": number or None, **bins.share_figures(number)} for number in numbers]}


def reported_scores(label: Ints, scores: Floats, positive: int | None) -> Floats:
    """Return the probability of the positive class or, with more than two classes, that of the predicted class."""
    reported: Floats = scores[np.arange(len(label)), label if positive is None else positive]
    return reported
