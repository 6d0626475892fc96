"""What a rule list is judged by: C4.5's errors and bits, or AUC. The four steps are the same for both."""

from collections.abc import Sequence
from functools import cached_property
from math import lgamma, log, log2
from typing import TypeAlias

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, is_run_start, normalize
from auc45cli.learn.pruning.pessimistic import estimated_errors
from auc45cli.learn.rules.cover import Cover, DraftRule
from auc45cli.learn.search.criteria import split_info

_SILENT = 0.7  # C4.5 never fires a rule whose pessimistic error rate is above this.
_THEORY_WEIGHT = 0.5  # C4.5 counts the bits of the rules half, against those of their exceptions.
_IMPOSSIBLE = 1e6  # Bits for exceptions that were given no chance.
_CONDITION_WORTH, _RULE_WORTH = 0.0005, 0.001  # The AUC that a condition, and a rule, must earn.
_SLACK = 1e-9


def _own_and_others(weights: Floats, label: Ints) -> tuple[Floats, Floats]:
    """Split [..., rules, classes] weights into those of each rule's class and the rest."""
    own = weights[..., np.arange(len(label)), label]
    return own, np.maximum(weights.sum(axis=-1) - own, 0)


class C45Measure:
    """Pessimistic error rates for conditions, and description length for sets of rules."""

    def __init__(self, cover: Cover, confidence: float) -> None:
        self.cover, self.confidence, self.n = cover, confidence, float(cover.totals.sum())
        self._base_error = 1 - (cover.totals + 1) / (self.n + 2)

    def error_rate(self, weights: Floats, label: Ints) -> Floats:
        own, others = _own_and_others(weights, label)
        size = own + others
        estimate = estimated_errors(size, others, self.confidence) / np.maximum(size, TINY)
        rate: Floats = np.where(size > 0, estimate, self._base_error[label])
        return rate

    def needless(self, now: Floats, without: Floats, label: Ints, real: Bools) -> Ints:
        """For each rule, the condition to drop, or -1.

        `now` is what the rules cover, [rules, classes]; `without` what they would if each condition
        went, [conditions, rules, classes]; `real` flags the conditions that are not padding.
        """
        both = np.concatenate([now[None], without])
        own, others = _own_and_others(both, label)
        raw, rate = others / np.maximum(own + others, TINY), self.error_rate(both, label)
        harmless = real & ((rate[1:] <= rate[0] + _SLACK) | (raw[1:] <= raw[0] + _SLACK))
        deepest_best = len(real) - 1 - np.where(real, rate[1:], np.inf)[::-1].argmin(axis=0)
        return np.where(harmless.any(axis=0), deepest_best, -1)

    def useful(self, weights: Floats, label: Ints) -> Bools:
        better: Bools = self.error_rate(weights, label) < np.minimum(self._base_error[label], _SILENT)
        return better

    @cached_property
    def _condition_bits(self) -> Floats:
        """For each column, the bits to name it and one of its values."""
        data, value_bits = self.cover.data, []
        for levels, values in zip(data.n_categories, data.values, strict=True):
            ordered = np.sort(np.nan_to_num(values.take(self.cover.rows), nan=np.inf))
            counts = np.diff(np.flatnonzero(is_run_start(ordered)), append=len(ordered))
            numeric = 1 + log2(len(counts)) / 2 if len(counts) > 1 else 0
            value_bits.append(split_info(normalize(counts)).sum() if levels else numeric)
        bits: Floats = split_info(normalize(np.array(value_bits, float))).sum() + np.array(value_bits)
        return bits

    def rule_costs(self, rules: Sequence[DraftRule]) -> Floats:
        return np.array([
            sum(self._condition_bits[one.column] for one in rule.conditions)
            + log2(len(rule.conditions)) - _log2_factorial(len(rule.conditions))
            for rule in rules
        ])  # fmt: skip

    def set_cost(self, weights: Floats, label: int, rule_cost: Floats, n_rules: Ints) -> Floats:
        """The cost of sets of rules for one class that cover [sets, classes] weights."""
        covered = weights.sum(axis=1)
        false_alarms, misses = covered - weights[:, label], self.cover.totals[label] - weights[:, label]
        half, most = (false_alarms + misses) / 2, covered > self.n / 2
        exceptions = _exception_bits(covered, false_alarms, np.where(most, half, false_alarms))
        exceptions += _exception_bits(self.n - covered, misses, np.where(most, misses, half))
        orderings = np.append(0, np.log2(np.arange(1, n_rules.max() + 1)).cumsum())[n_rules]
        cost: Floats = _THEORY_WEIGHT * (rule_cost - orderings) + log2(self.n) + exceptions
        return cost


def _log2_factorial(n: int) -> float:
    return lgamma(n + 1) / log(2)


def _exception_bits(size: Floats, wrong: Floats, expected: Floats) -> Floats:
    rate = np.clip(expected / np.maximum(size, TINY), 1e-12, 1 - 1e-12)
    bits = -wrong * np.log2(rate) - (size - wrong) * np.log2(1 - rate)
    bits = np.where(expected >= size - 1e-6, _IMPOSSIBLE * (np.abs(wrong - size) > 1e-6), bits)
    return np.where(expected <= 1e-6, _IMPOSSIBLE * (wrong > 1e-6), bits)


class AucMeasure:
    """The cover weighs the classes equally, so that its share of rows rightly labelled is AUC."""

    def __init__(self, cover: Cover, alarm_cost: float = 1.0) -> None:
        self.n, self.alarm_cost = float(cover.totals.sum()), alarm_cost

    def _benefit(self, weights: Floats, label: Ints) -> Floats:
        own, others = _own_and_others(weights, label)
        return (own - self.alarm_cost * others) / self.n

    def error_rate(self, weights: Floats, label: Ints) -> Floats:
        own, others = _own_and_others(weights, label)
        rate: Floats = (others + 1) / (own + others + 2)
        return rate

    def needless(self, now: Floats, without: Floats, label: Ints, real: Bools) -> Ints:
        gained = np.where(real, self._benefit(without - now, label), -np.inf)
        drops = (gained.max(axis=0) > -_CONDITION_WORTH) & (real.sum(axis=0) > 1)
        return np.where(drops, len(real) - 1 - gained[::-1].argmax(axis=0), -1)

    def useful(self, weights: Floats, label: Ints) -> Bools:
        finds_any: Bools = _own_and_others(weights, label)[0] > 0
        return finds_any

    def rule_costs(self, rules: Sequence[DraftRule]) -> Floats:
        return np.array([_RULE_WORTH + _CONDITION_WORTH / 10 * len(rule.conditions) for rule in rules])

    def set_cost(self, weights: Floats, label: int, rule_cost: Floats, n_rules: Ints) -> Floats:
        return rule_cost - self._benefit(weights, np.full(len(weights), label))


Measure: TypeAlias = C45Measure | AucMeasure
