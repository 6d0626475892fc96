"""This module selects the best rules within a limit on their number, on their false positives, or on both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Bools
from auc45cli.learn.policy import Policy
from auc45cli.learn.rules.bitmaps import Bits, DraftRule, RowBitmaps, correct_rows_by_suffix, prefix_unions

# A search for TPR alone spends the budget on the first broad rule, so false positives are also tried at these costs.
_FALSE_POSITIVE_COSTS = (0.01, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_MIN_GAIN = 0.0005  # A rule must gain more than this share of the total weight to justify a longer list.
_MAX_PASSES = 3  # This bounds the time that is spent on exchanging rules.


@dataclass(frozen=True)
class RuleBudget:
    """A rule budget says how much a list of positive rules may flag."""

    policy: Policy
    multiplier: float  # The budget multiplier of the operating point.
    fpr_cost: float | None  # The TPR that one unit of FPR costs, or None if FPR is free within the limits.


def select_rules(
    candidates: Sequence[DraftRule], default: int, max_rules: int, budget: RuleBudget | None, bitmaps: RowBitmaps
) -> list[DraftRule]:
    """Return up to `max_rules` of the candidates, in their given order.

    Without a budget, the aim is the weight of the correctly classified rows. With one, the candidates must all be
    positive, and the aim is the TPR, less any cost of the FPR.
    """
    search = _ForwardSelection(candidates, default, max_rules, budget, bitmaps)
    if budget is None:
        return [candidates[index] for index in search.improve([], error_cost=1.0)]

    # Each cost gives a list of precise rules, and a second search at the lowest cost then fills the rest of the budget.
    min_cost = budget.fpr_cost or _FALSE_POSITIVE_COSTS[0]
    costs = [min_cost, *(cost for cost in _FALSE_POSITIVE_COSTS if cost > min_cost)]
    selections = [search.improve(search.improve([], cost), min_cost) for cost in costs]
    # This has the shape [selections, classes], and holds the weight that each selection flags.
    flagged = np.array([bitmaps.weigh(prefix_unions(search.covered[chosen])[-1]) for chosen in selections])
    scores = flagged[:, 1 - default] - (budget.fpr_cost or 0) * flagged[:, default]
    return [candidates[index] for index in selections[int(np.argmax(scores))]]


class _ForwardSelection:
    """This search adds rules greedily, and then tries to exchange each for a better one.

    A selection, which the methods call `chosen`, is a sorted list of indexes into the candidates. An `error_cost` is
    the cost of making a correct row wrong, relative to the gain of making a wrong row correct.
    """

    def __init__(
        self,
        candidates: Sequence[DraftRule],
        default: int,
        max_rules: int,
        budget: RuleBudget | None,
        bitmaps: RowBitmaps,
    ) -> None:
        self.default = default
        self.max_rules = max_rules
        self.budget = budget
        self.bitmaps = bitmaps
        self.covered = bitmaps.rows_covered(candidates)  # Shape [candidates, words].
        self.labels = np.array([rule.label for rule in candidates], np.intp)  # Shape [candidates].
        self.indexes = np.arange(len(candidates))

    def improve(self, chosen: list[int], error_cost: float) -> list[int]:
        """Return a selection after adding and exchanging rules, until no exchange helps or the passes run out."""
        for _ in range(_MAX_PASSES):
            while len(chosen) < self.max_rules:
                longer = self._add_best(chosen, error_cost)
                if len(longer) == len(chosen):
                    break
                chosen = longer
            before_exchanges = chosen
            for removed in before_exchanges:
                chosen = self._add_best([index for index in chosen if index != removed], error_cost)
            if chosen == before_exchanges:
                break
        return chosen

    def _add_best(self, chosen: list[int], error_cost: float) -> list[int]:
        """Return a selection with the best candidate added, or unchanged if no candidate gains enough."""
        bitmaps = self.bitmaps
        covered = self.covered[chosen]
        covered_earlier = prefix_unions(covered)
        # A candidate is inserted at its place in the order. Under a budget every rule predicts the same class, so the
        # order does not matter, and only the rows that no chosen rule covers can change.
        position = np.searchsorted(chosen, self.indexes) if self.budget is None else -1
        captured = self.covered & ~covered_earlier[position]  # Shape [candidates, words]. The rows each would decide.
        correct_now = correct_rows_by_suffix(covered, self.labels[chosen], self.default, bitmaps)[0]

        # These arrays have the shape [candidates]. They weigh the captured rows that are correct with and without it.
        correct_with = bitmaps.weigh(captured)[self.indexes, self.labels]
        correct_without = bitmaps.weigh(captured & correct_now).sum(axis=1)
        gains = correct_with - error_cost * correct_without
        if self.budget is not None:
            gains *= self._fits_budget(self.budget, covered & ~covered_earlier[:-1], captured)
        if gains.max(initial=0) <= _MIN_GAIN * bitmaps.class_totals.sum():
            return chosen
        return sorted([*chosen, int(gains.argmax())])

    def _fits_budget(self, budget: RuleBudget, flagged: Bits, captured: Bits) -> Bools:
        """Return whether the list stays within the budget if each candidate is added, with shape [candidates].

        `flagged` has the shape [chosen rules, words], and holds the rows that each chosen rule is the first to flag.
        `captured` has the shape [candidates, words], and holds the rows that each candidate would add to those.
        """
        positive_then_negative = [1 - self.default, self.default]
        chosen_counts = self.bitmaps.population_weights(flagged).T[positive_then_negative]  # Shape [2, chosen rules].
        added_counts = self.bitmaps.population_weights(captured).T[positive_then_negative]  # Shape [2, candidates].
        tp, fp = chosen_counts.sum(axis=1, keepdims=True) + added_counts
        policy = budget.policy
        extra_fp = policy.extra_false_positives(chosen_counts[0]).sum() + policy.extra_false_positives(added_counts[0])
        positives, negatives = self.bitmaps.population_weights(self.bitmaps.all_rows)[positive_then_negative].tolist()
        fits: Bools = policy.limits.allow_with_margin(
            tp, fp, extra_fp, positives=positives, negatives=negatives, multiplier=budget.multiplier
        )
        return fits
