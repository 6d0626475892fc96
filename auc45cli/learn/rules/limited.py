"""The best rule list within a budget of rules, of false alarms, or both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auc45cli.learn.policy import Limits, extra_false_positives
from auc45cli.learn.rules.cover import Cover, DraftRule
from auc45cli.learn.rules.steps import covered_before, rightly_labelled

# Filling a budget by TPR alone spends it on the first big rule, so false alarms are also tried at these prices.
_ALARM_COSTS = (0.01, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_LEAST_GAIN = 0.0005  # Of all weight.
_PASSES = 3


@dataclass(frozen=True)
class RuleBudget:
    limits: Limits
    multiplier: float
    fpr_cost: float | None  # The TPR that a unit of FPR costs, if it costs anything within the limits.


def best_within(
    pool: Sequence[DraftRule], default: int, most: int, budget: RuleBudget | None, cover: Cover
) -> list[DraftRule]:
    """Up to `most` of the pool's rules, in the pool's order, added greedily and then exchanged.

    With a `budget`, the rules are all positive and the aim is TPR, less any price of FPR.
    """
    covered, label = cover.of(pool), np.array([rule.label for rule in pool], np.intp)
    every = np.arange(len(pool))

    def with_best(chosen: list[int], alarm_cost: float) -> list[int]:
        before = covered_before(covered[chosen])
        taken = covered & ~before[np.searchsorted(chosen, every) if budget is None else -1]
        right = rightly_labelled(covered[chosen], label[chosen], default, cover)[0]
        saved, spoilt = cover.weigh(taken)[every, label], cover.weigh(taken & right).sum(axis=1)
        gain = saved - alarm_cost * spoilt
        if budget is not None:
            sides = [1 - default, default]
            spent, more = (cover.rows_of(bits).T[sides] for bits in (covered[chosen] & ~before[:-1], taken))
            found, alarms = spent.sum(axis=1, keepdims=True) + more.astype(float)
            hidden = extra_false_positives(spent[0]).sum() + extra_false_positives(more[0])
            positives, negatives = cover.rows_of(cover.everything)[sides].tolist()
            gain *= budget.limits.allow_with_margin(
                found, alarms, hidden, positives=positives, negatives=negatives, multiplier=budget.multiplier
            )
        if gain.max(initial=0) <= _LEAST_GAIN * cover.totals.sum():
            return chosen
        return sorted([*chosen, int(gain.argmax())])

    def search(chosen: list[int], alarm_cost: float) -> list[int]:
        for _ in range(_PASSES):
            while len(chosen) < most and len(more := with_best(chosen, alarm_cost)) > len(chosen):
                chosen = more
            start = chosen
            for rule in start:
                chosen = with_best([other for other in chosen if other != rule], alarm_cost)
            if chosen == start:
                break
        return chosen

    if budget is None:
        return [pool[at] for at in search([], 1.0)]
    least = budget.fpr_cost or _ALARM_COSTS[0]
    lists = [search(search([], cost), least) for cost in dict.fromkeys((least, *_ALARM_COSTS)) if cost >= least]
    caught = np.array([cover.weigh(covered_before(covered[chosen])[-1]) for chosen in lists])
    found = caught[:, 1 - default] - (budget.fpr_cost or 0) * caught[:, default]
    return [pool[at] for at in lists[int(np.argmax(found))]]
