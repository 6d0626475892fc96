"""This module defines the two measures by which rules are simplified: C4.5's, and AUC.

The steps in `steps` work with either, through the methods of `Measure`.
"""

from collections.abc import Sequence
from functools import cached_property
from math import lgamma, log, log2
from typing import Protocol

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, is_run_start, normalize
from auc45cli.learn.pruning.pessimistic import estimated_errors
from auc45cli.learn.rules.bitmaps import DraftRule, RowBitmaps
from auc45cli.learn.search.criteria import split_info

TOLERANCE = 1e-9  # Rates, costs and weights that differ by less than this are tied.

_MAX_ERROR_RATE = 0.7  # C4.5 never applies a rule whose pessimistic error rate is above this.
_THEORY_WEIGHT = 0.5  # C4.5 gives the bits that encode the rules half the weight of those that encode their errors.
_IMPOSSIBLE_BITS = 1e6  # This stands for the infinite code length of errors that were given a probability of 0.
_ZERO_WEIGHT = 1e-6  # A weight below this is rounding error.
_MIN_AUC_PER_CONDITION = 0.0005  # A condition is dropped unless it adds this much AUC.
_MIN_AUC_PER_RULE = 0.001  # A rule is dropped unless it adds this much AUC.


class Measure(Protocol):
    """A measure decides which conditions and which rules to keep.

    Unless a method says otherwise, `weights` has the shape [rules, classes] and holds the weight that each rule covers,
    and `labels` has the shape [rules] and holds the class that each rule predicts.
    """

    def error_rate(self, weights: Floats, labels: Ints) -> Floats:
        """Return each rule's estimated error rate, by which the rules are ordered."""

    def condition_to_drop(self, weights: Floats, weights_without: Floats, labels: Ints, is_condition: Bools) -> Ints:
        """Return the position of the condition that each rule should drop, or -1 if it should keep them all.

        `weights_without` has the shape [conditions, rules, classes], and holds what each rule would cover without each
        condition. `is_condition` has the shape [conditions, rules], and is false where a shorter rule is padded.
        """

    def is_useful(self, weights: Floats, labels: Ints) -> Bools:
        """Return whether each rule is good enough to be a candidate for the list."""

    def rule_costs(self, rules: Sequence[DraftRule]) -> Floats:
        """Return what it costs to include each rule, whatever rows it covers."""

    def subset_costs(self, weights: Floats, label: int, rule_costs: Floats, n_rules: Ints) -> Floats:
        """Return the total cost of each of several subsets of the rules for one class. A lower cost is better.

        `weights` has the shape [subsets, classes], and holds the weight that each subset covers. `rule_costs` and
        `n_rules` have the shape [subsets], and hold the summed costs and the number of each subset's rules.
        """


class C45Measure(Measure):
    """This measure rates conditions by pessimistic error rates, and subsets by minimum description length (MDL)."""

    def __init__(self, bitmaps: RowBitmaps, confidence: float) -> None:
        self.bitmaps = bitmaps
        self.confidence = confidence
        self.total_weight = float(bitmaps.class_totals.sum())
        # Shape [classes]. The Laplace-corrected error rate of predicting each class for every row.
        self._base_error_rates = 1 - (bitmaps.class_totals + 1) / (self.total_weight + 2)

    def error_rate(self, weights: Floats, labels: Ints) -> Floats:
        """Return the pessimistic error rate, or the class's base error rate for a rule that covers nothing."""
        correct, wrong = _correct_and_wrong(weights, labels)
        covered = correct + wrong
        pessimistic_rates = estimated_errors(covered, wrong, self.confidence) / np.maximum(covered, TINY)
        rates: Floats = np.where(covered > 0, pessimistic_rates, self._base_error_rates[labels])
        return rates

    def condition_to_drop(self, weights: Floats, weights_without: Floats, labels: Ints, is_condition: Bools) -> Ints:
        """Choose the condition whose removal gives the lowest pessimistic error rate.

        A rule drops it only if some removal does not raise the pessimistic or the observed error rate.
        """
        # Along the first axis, index 0 is the whole rule, and the others are the rule without each condition.
        variants = np.concatenate([weights[None], weights_without])
        correct, wrong = _correct_and_wrong(variants, labels)
        observed = wrong / np.maximum(correct + wrong, TINY)
        pessimistic = self.error_rate(variants, labels)
        is_no_worse = (pessimistic[1:] <= pessimistic[0] + TOLERANCE) | (observed[1:] <= observed[0] + TOLERANCE)
        best = _last_argmin(np.where(is_condition, pessimistic[1:], np.inf))
        return np.where((is_condition & is_no_worse).any(axis=0), best, -1)

    def is_useful(self, weights: Floats, labels: Ints) -> Bools:
        """Require an error rate below both that of predicting the class for every row and C4.5's maximum."""
        max_rates = np.minimum(self._base_error_rates[labels], _MAX_ERROR_RATE)
        is_useful: Bools = self.error_rate(weights, labels) < max_rates
        return is_useful

    @cached_property
    def _condition_bits(self) -> Floats:
        """Return the bits that it takes to name each column and one of its values, with shape [columns]."""
        data = self.bitmaps.data
        value_bits = np.zeros(len(data.values))
        for column, values in enumerate(data.values):
            # The missing values become infinite, so that they count as one distinct value.
            sorted_values = np.sort(np.nan_to_num(values.take(self.bitmaps.rows), nan=np.inf))
            value_counts = np.diff(np.flatnonzero(is_run_start(sorted_values)), append=len(sorted_values))
            if data.n_categories[column]:
                value_bits[column] = _entropy(value_counts)
            elif len(value_counts) > 1:
                # C4.5 charges one bit for the side, and half the bits that would pick one threshold.
                value_bits[column] = 1 + log2(len(value_counts)) / 2
        # Naming a column costs the entropy of choosing the columns in proportion to their values' bits.
        bits: Floats = _entropy(value_bits) + value_bits
        return bits

    def rule_costs(self, rules: Sequence[DraftRule]) -> Floats:
        """Return the bits that encode each rule's conditions and their number, less those of their arbitrary order."""
        costs = []
        for rule in rules:
            n_conditions = len(rule.conditions)
            condition_bits = sum(self._condition_bits[condition.column] for condition in rule.conditions)
            costs.append(condition_bits + log2(n_conditions) - _log2_factorial(n_conditions))
        return np.array(costs)

    def subset_costs(self, weights: Floats, label: int, rule_costs: Floats, n_rules: Ints) -> Floats:
        """Return the description length: the bits of the rules (the theory), and of their errors (the exceptions)."""
        covered = weights.sum(axis=1)
        fp = covered - weights[:, label]
        fn = self.bitmaps.class_totals[label] - weights[:, label]
        # This is C4.5's biased coding of exceptions. The larger of the covered and the uncovered part is expected to
        # hold half of the errors, which favours subsets with about as many false positives as false negatives.
        half_of_errors = (fp + fn) / 2
        covers_majority = covered > self.total_weight / 2
        expected_fp = np.where(covers_majority, half_of_errors, fp)
        expected_fn = np.where(covers_majority, fn, half_of_errors)
        exception_bits = _exception_bits(covered, fp, expected_fp)
        exception_bits += _exception_bits(self.total_weight - covered, fn, expected_fn)

        # The order of one class's rules does not matter, so the bits that would encode it are subtracted.
        log2_factorials = np.append(0, np.log2(np.arange(1, n_rules.max() + 1)).cumsum())
        theory_bits = rule_costs - log2_factorials[n_rules]
        error_count_bits = log2(self.total_weight)
        costs: Floats = _THEORY_WEIGHT * theory_bits + error_count_bits + exception_bits
        return costs


class AucMeasure(Measure):
    """This measure rates conditions and subsets by the AUC that they add.

    The bitmaps must give every class the same weight. The share of the weight that is classified correctly is then
    the AUC of the predicted labels.
    """

    def __init__(self, bitmaps: RowBitmaps, false_positive_cost: float = 1.0) -> None:
        self.total_weight = float(bitmaps.class_totals.sum())
        self.false_positive_cost = false_positive_cost

    def _auc_gain(self, weights: Floats, labels: Ints) -> Floats:
        """Return the AUC that is gained by giving some covered rows their rule's class. The shape is [..., rules]."""
        correct, wrong = _correct_and_wrong(weights, labels)
        return (correct - self.false_positive_cost * wrong) / self.total_weight

    def error_rate(self, weights: Floats, labels: Ints) -> Floats:
        """Return the Laplace-corrected error rate."""
        correct, wrong = _correct_and_wrong(weights, labels)
        rates: Floats = (wrong + 1) / (correct + wrong + 2)
        return rates

    def condition_to_drop(self, weights: Floats, weights_without: Floats, labels: Ints, is_condition: Bools) -> Ints:
        """Choose the condition that adds the least AUC, if it adds too little and is not the rule's only one."""
        # This has the shape [conditions, rules], and holds the AUC that is lost by removing each condition.
        losses = np.where(is_condition, -self._auc_gain(weights_without - weights, labels), np.inf)
        should_drop = (losses.min(axis=0) < _MIN_AUC_PER_CONDITION) & (is_condition.sum(axis=0) > 1)
        return np.where(should_drop, _last_argmin(losses), -1)

    def is_useful(self, weights: Floats, labels: Ints) -> Bools:
        """Require only that a rule covers a row of its own class."""
        correct, _ = _correct_and_wrong(weights, labels)
        is_useful: Bools = correct > 0
        return is_useful

    def rule_costs(self, rules: Sequence[DraftRule]) -> Floats:
        """Return the AUC that each rule must add. A small charge for each condition makes shorter rules win ties."""
        return np.array([_MIN_AUC_PER_RULE + _MIN_AUC_PER_CONDITION / 10 * len(rule.conditions) for rule in rules])

    def subset_costs(self, weights: Floats, label: int, rule_costs: Floats, n_rules: Ints) -> Floats:
        """Return the cost of each subset's rules, less the AUC that they gain."""
        return rule_costs - self._auc_gain(weights, np.full(len(weights), label))


def _correct_and_wrong(weights: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Split weights of shape [..., rules, classes] into that of each rule's class, and that of the other classes."""
    correct = weights[..., np.arange(len(labels)), labels]
    return correct, np.maximum(weights.sum(axis=-1) - correct, 0)


def _last_argmin(costs: Floats) -> Ints:
    """Return each rule's cheapest condition, from costs of shape [conditions, rules].

    A tie goes to the last condition, which was deepest in the tree.
    """
    positions: Ints = len(costs) - 1 - costs[::-1].argmin(axis=0)
    return positions


def _entropy(weights: Floats) -> float:
    """Return the entropy, in bits, of a distribution that is proportional to the weights."""
    return float(split_info(normalize(weights)).sum())


def _log2_factorial(n: int) -> float:
    return lgamma(n + 1) / log(2)


def _exception_bits(n_rows: Floats, n_errors: Floats, expected_errors: Floats) -> Floats:
    """Return the bits that say which rows are errors, in a code that is optimal for the expected number of errors."""
    rate = np.clip(expected_errors / np.maximum(n_rows, TINY), 1e-12, 1 - 1e-12)  # This keeps the logarithms finite.
    bits = -n_errors * np.log2(rate) - (n_rows - n_errors) * np.log2(1 - rate)
    # If every row or no row is expected to be an error, that outcome costs nothing, and no other can be encoded.
    expects_only_errors = expected_errors >= n_rows - _ZERO_WEIGHT
    bits = np.where(expects_only_errors, _IMPOSSIBLE_BITS * (np.abs(n_errors - n_rows) > _ZERO_WEIGHT), bits)
    return np.where(expected_errors <= _ZERO_WEIGHT, _IMPOSSIBLE_BITS * (n_errors > _ZERO_WEIGHT), bits)
