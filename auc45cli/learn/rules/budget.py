"""This module selects the best rules within a limit on their number, on their false positives, or on both."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.learn.policy import CostPolicy, Policy
from auc45cli.learn.rules.bitmaps import Bits, DraftRule, RowBitmaps, correct_rows_by_suffix, prefix_unions, union

Chosen: TypeAlias = tuple[int, ...]  # A selection of rules is a sorted tuple of indexes into the candidates.
# Such a function returns what each candidate would gain if it were added to a selection, with shape [candidates].
Gains: TypeAlias = Callable[[Chosen], Floats]

# A search for TPR alone spends the budget on the first broad rule, so false positives are also tried at these costs.
_FALSE_POSITIVE_COSTS = (0.01, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
# Under a minimum precision, a rule's mean cost of a miss is shrunk towards the overall mean by this many positives.
# Otherwise small rules that fit a few costly rows would use up the precision that the broad rules need.
_PRIOR_POSITIVES = 10.0
_MIN_GAIN = 0.0005  # A rule must gain more than this share of the total weight to justify a longer list.
_MAX_PASSES = 3  # This bounds the time that is spent on exchanging rules.


def select_rules(candidates: Sequence[DraftRule], default: int, max_rules: int, bitmaps: RowBitmaps) -> list[DraftRule]:
    """Return up to `max_rules` of the candidates, in their given order, that classify the most weight correctly."""
    covered = bitmaps.rows_covered(candidates)  # Shape [candidates, words].
    labels = np.array([rule.label for rule in candidates], np.intp)
    indexes = np.arange(len(candidates))

    def gains(chosen: Chosen) -> Floats:
        chosen_covered = covered[list(chosen)]
        # A candidate is inserted at its place in the order, and decides the rows that no earlier rule covers.
        captured = covered & ~prefix_unions(chosen_covered)[np.searchsorted(chosen, indexes)]
        correct_now = correct_rows_by_suffix(chosen_covered, labels[list(chosen)], default, bitmaps)[0]
        correct_with: Floats = bitmaps.weigh(captured)[indexes, labels]
        correct_without: Floats = bitmaps.weigh(captured & correct_now).sum(axis=1)
        return correct_with - correct_without

    return [candidates[index] for index in _improve((), gains, max_rules, bitmaps)]


def needs_precise_rules(policy: Policy) -> bool:
    """Return whether a policy has a minimum precision, which rules that are fitted to varying costs may not reach."""
    return isinstance(policy, CostPolicy) and policy.costs_vary and policy.limits.min_precision is not None


class _BudgetUsage(NamedTuple):
    """These population weights describe a list with each candidate added. The first three have shape [candidates]."""

    tp: Floats
    fp: Floats
    extra_fp: Floats  # The further false positives to expect on new rows.
    added: Floats  # Shape [2, candidates]. The true and the false positives that are due to the candidate.


class BudgetSearch:
    """This search selects the positive rules that have the highest TPR within a budget, less any cost of the FPR.

    Gains are measured by the weights to fit by, which include any costs. Limits are tested on the population's weights.
    The searches for different budget multipliers pass through many of the same selections, so each is measured once.
    """

    def __init__(
        self, candidates: Sequence[DraftRule], positive: int, max_rules: int, policy: Policy, bitmaps: RowBitmaps
    ) -> None:
        self.candidates = candidates
        self.max_rules = max_rules
        self.policy = policy
        self.bitmaps = bitmaps
        self._positive_then_negative = [positive, 1 - positive]
        self._needs_precise_rules = needs_precise_rules(policy)
        self._covered = bitmaps.rows_covered(candidates)  # Shape [candidates, words].
        self._added_cache: dict[Chosen, Floats] = {}
        self._usage_cache: dict[Chosen, _BudgetUsage] = {}

    def select(self, multiplier: float, fpr_cost: float | None) -> list[DraftRule]:
        """Return the best rules at a budget multiplier, in their given order.

        `fpr_cost` is the TPR that one unit of FPR costs, or None if FPR is free within the limits.
        """

        def improve(chosen: Chosen, cost: float, *, by_rows: bool = False) -> Chosen:
            return _improve(chosen, partial(self._gains, cost, multiplier, by_rows), self.max_rules, self.bitmaps)

        def score(chosen: Chosen) -> float:
            tp, fp = self._flagged_weights(chosen)
            return float(tp - (fpr_cost or 0) * fp)

        # Each cost gives a list of precise rules, and a second search at the lowest cost then fills the budget.
        min_cost = fpr_cost or _FALSE_POSITIVE_COSTS[0]
        costs = [min_cost, *(cost for cost in _FALSE_POSITIVE_COSTS if cost > min_cost)]
        starts = [improve((), cost) for cost in costs]
        if self._needs_precise_rules:  # Precision is earned by the number of positives, whatever they cost.
            starts += [improve((), cost, by_rows=True) for cost in costs]
        selections = [improve(start, min_cost) for start in starts]
        return [self.candidates[index] for index in max(selections, key=score)]

    def _gains(self, false_positive_cost: float, multiplier: float, by_rows: bool, chosen: Chosen) -> Floats:
        """Return what each candidate would gain if it were added, which is 0 if the list would exceed the budget."""
        if by_rows:
            tp, fp = self._budget_usage(chosen).added * self._population_scale
        else:
            tp, fp = self._added_weights(chosen)
        gains: Floats = tp - false_positive_cost * fp
        return gains * self._fits_budget(chosen, multiplier) if self.policy.limits else gains

    def _flagged_weights(self, chosen: Chosen) -> Floats:
        """Return the positive and the negative weight that a selection flags, after any shrinkage of each rule."""
        if not self._needs_precise_rules:
            return self.bitmaps.weigh(union(self._covered[list(chosen)]))[self._positive_then_negative]
        flagged = np.zeros(2)
        for position, index in enumerate(chosen):
            flagged += self._added_weights(chosen[:position])[:, index]
        return flagged

    def _added_weights(self, chosen: Chosen) -> Floats:
        """Return the positive and the negative weight that each candidate would add, with shape [2, candidates]."""
        if chosen not in self._added_cache:
            added = self._covered & ~union(self._covered[list(chosen)])
            weights = self.bitmaps.weigh(added).T[self._positive_then_negative]
            if self._needs_precise_rules:
                positives = self._budget_usage(chosen).added[0]
                shrinkage = _PRIOR_POSITIVES / (_PRIOR_POSITIVES + positives / self.policy.mean_weights[0])
                weights[0] += shrinkage * (positives * self._population_scale[0] - weights[0])
            self._added_cache[chosen] = weights
        return self._added_cache[chosen]

    def _fits_budget(self, chosen: Chosen, multiplier: float) -> Bools:
        """Return whether the list stays within the budget if each candidate is added, with shape [candidates]."""
        tp, fp, extra_fp, _ = self._budget_usage(chosen)
        positives, negatives = self._population_totals
        fits: Bools = self.policy.limits.allow_with_margin(
            tp, fp, extra_fp, positives=positives, negatives=negatives, multiplier=multiplier
        )
        min_precision = self.policy.limits.min_precision
        if self._needs_precise_rules and min_precision is not None:
            # Costly rows draw a list of any size down to the limit, so the multiplier must tighten the precision.
            fits &= fp + extra_fp <= multiplier * tp * (1 / min_precision - 1)
        return fits

    def _budget_usage(self, chosen: Chosen) -> _BudgetUsage:
        """Return how much of the budget the list uses if each candidate is added."""
        if chosen not in self._usage_cache:
            covered = self._population_covered[list(chosen)]
            covered_earlier = prefix_unions(covered)
            # These have the shapes [2, chosen rules] and [2, candidates]. A row counts for the first rule to flag it.
            flagged = self._count_in_population(covered & ~covered_earlier[:-1])
            added = self._count_in_population(self._population_covered & ~covered_earlier[-1])
            tp, fp = flagged.sum(axis=1, keepdims=True) + added
            extra_fp = self.policy.extra_false_positives(flagged[0]).sum() + self.policy.extra_false_positives(added[0])
            self._usage_cache[chosen] = _BudgetUsage(tp, fp, extra_fp, added)
        return self._usage_cache[chosen]

    @cached_property
    def _population_covered(self) -> Bits:
        """Return the rows that each candidate covers in the population's bitmaps, with shape [candidates, words]."""
        return self.bitmaps.population.rows_covered(self.candidates)

    @cached_property
    def _population_totals(self) -> list[float]:
        """Return the population's weight of positives, and that of negatives."""
        totals: list[float] = self._count_in_population(self.bitmaps.population.all_rows).tolist()
        return totals

    @cached_property
    def _population_scale(self) -> Floats:
        """Return the factors that put the population's positives and negatives on the gains' scale, in shape [2, 1]."""
        return self.bitmaps.population.class_weights[self._positive_then_negative, None]

    def _count_in_population(self, bits: Bits) -> Floats:
        """Return the positive and the negative weight of sets in the population's bitmaps, with shape [2, ...]."""
        return self.bitmaps.population.count(bits).T[self._positive_then_negative].astype(float)


def _improve(chosen: Chosen, gains: Gains, max_rules: int, bitmaps: RowBitmaps) -> Chosen:
    """Add rules greedily and try to exchange each for a better one, until no exchange helps or the passes run out."""
    min_gain = _MIN_GAIN * bitmaps.class_totals.sum()

    def add_best(selection: Chosen) -> Chosen:
        candidate_gains = gains(selection)
        if candidate_gains.max(initial=0) <= min_gain:
            return selection
        return tuple(sorted([*selection, int(candidate_gains.argmax())]))

    for _ in range(_MAX_PASSES):
        while len(chosen) < max_rules:
            longer = add_best(chosen)
            if longer == chosen:
                break
            chosen = longer
        before_exchanges = chosen
        for removed in before_exchanges:
            chosen = add_best(tuple(index for index in chosen if index != removed))
        if chosen == before_exchanges:
            break
    return chosen
