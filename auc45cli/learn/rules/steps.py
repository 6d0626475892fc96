"""C4.5's four steps from leaf rules to an ordered list."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.learn.rules.cover import Bits, Cover, DraftRule, union
from auc45cli.learn.rules.measures import Measure
from auc45cli.model.conditions import Conditions, add_condition

_BATCH_WORDS = 2**17  # Rules are generalised together up to this many words of bitmaps.
_MOST_TO_ENUMERATE = 10
_STARTS = (0.0, 1.0, 0.5, 0.25, 0.75)  # The chance that a rule is in each starting set.
_START_WORDS = 2**24  # About what a start from many rules may cost; past it, only the empty set is tried.
_SLACK = 1e-9


def drop_conditions(
    rules: Sequence[DraftRule], cover: Cover, measure: Measure, among: Bits | None = None
) -> list[DraftRule]:
    """Step 1: drop, one at a time, the conditions that do not help each rule, judged `among` some rows or all."""
    longest = max((len(rule.conditions) for rule in rules), default=0)
    if not longest:
        return list(rules)
    size = max(1, _BATCH_WORDS // (longest * len(cover.everything)))
    among = cover.everything if among is None else among
    return [
        rule for at in range(0, len(rules), size) for rule in _generalise(rules[at : at + size], cover, measure, among)
    ]


def _generalise(rules: Sequence[DraftRule], cover: Cover, measure: Measure, among: Bits) -> list[DraftRule]:
    kept = [list(rule.conditions) for rule in rules]
    active = [at for at, conditions in enumerate(kept) if conditions]
    while active:
        lengths = np.array([len(kept[at]) for at in active])
        padded = [[*map(cover.passing, kept[at]), *[among] * (lengths.max() - len(kept[at]))] for at in active]
        passing = np.array(list(zip(*padded, strict=True)))  # [conditions, rules, words]
        # The rows that pass all conditions but one: those before it, and those after it.
        others = np.empty_like(passing)
        others[0] = among
        for place in range(1, len(passing)):
            np.bitwise_and(others[place - 1], passing[place - 1], out=others[place])
        after = passing[-1].copy()
        for place in range(len(passing) - 2, -1, -1):
            others[place] &= after
            after &= passing[place]
        label, real = np.array([rules[at].label for at in active]), np.arange(len(passing))[:, None] < lengths
        dropped = measure.needless(cover.weigh(after & among), cover.weigh(others), label, real).tolist()
        for at, place in zip(active, dropped, strict=True):
            if place >= 0:
                del kept[at][place]
        active = [at for at, place in zip(active, dropped, strict=True) if place >= 0 and kept[at]]
    empty: Conditions = ()
    return [
        DraftRule(rule.label, reduce(add_condition, conditions, empty))
        for rule, conditions in zip(rules, kept, strict=True)
    ]


def worth_keeping(rules: Sequence[DraftRule], cover: Cover, measure: Measure) -> list[DraftRule]:
    """The end of step 1: no duplicates, and no rule that does not beat its class's base rate. Surest first."""
    unique = list({(rule.label, frozenset(rule.conditions)): rule for rule in rules if rule.conditions}.values())
    weights, label = cover.weigh(cover.of(unique)), np.array([rule.label for rule in unique], np.intp)
    useful = measure.useful(weights, label)
    return [unique[at] for at in measure.error_rate(weights, label).argsort(kind="stable") if useful[at]]


def choose_subset(
    rules: Sequence[DraftRule], cover: Cover, measure: Measure, rng: np.random.Generator
) -> list[DraftRule]:
    """Step 2: the subset of one class's rules that costs least."""
    covered, costs, label = cover.of(rules), measure.rule_costs(rules), rules[0].label
    if len(rules) <= _MOST_TO_ENUMERATE:
        subsets = (np.arange(2 ** len(rules))[:, None] >> np.arange(len(rules))) & 1
        unions = np.zeros_like(covered[:1])
        for bits in covered:
            unions = np.concatenate([unions, unions | bits])
        best = subsets[measure.set_cost(cover.weigh(unions), label, subsets @ costs, subsets.sum(axis=1)).argmin()]
    else:
        starts = _STARTS if len(rules) * covered.size <= _START_WORDS else _STARTS[:1]
        climbs = [_climb(rng.random(len(rules)) < chance, covered, costs, label, cover, measure) for chance in starts]
        best = min(climbs, key=lambda climb: climb[0])[1]
    return [rule for rule, chosen in zip(rules, best, strict=True) if chosen]


def _climb(
    chosen: Bools, covered: Bits, costs: Floats, label: int, cover: Cover, measure: Measure
) -> tuple[float, Bools]:
    """Make the one addition or removal that saves most, until none saves anything."""
    while True:
        mine = covered[chosen]
        before = covered_before(mine)
        twice, weights = union(before[:-1] & mine), cover.weigh(before[-1])
        moved = weights + cover.weigh(covered & ~before[-1])
        moved[chosen] = weights - cover.weigh(mine & ~twice)
        step = np.append(0, np.where(chosen, -1, 1))  # The first move is to stay.
        rule_cost = costs[chosen].sum() + step * np.append(0, costs)
        cost = measure.set_cost(np.vstack([weights, moved]), label, rule_cost, chosen.sum() + step)
        if cost.min() > cost[0] - _SLACK:
            return float(cost[0]), chosen
        chosen[cost.argmin() - 1] ^= True


def order_classes(subsets: Sequence[Sequence[DraftRule]], cover: Cover) -> tuple[list[DraftRule], int]:
    """Step 3: next comes the class with the fewest false alarms. The default is the commonest among the rest."""
    waiting = [(rules, union(cover.of(rules))) for rules in subsets if rules]
    uncovered, ordered = cover.everything, list[DraftRule]()
    while waiting:
        alarms = [cover.weigh(bits & uncovered & ~cover.of_class[rules[0].label]).sum() for rules, bits in waiting]
        rules, bits = waiting.pop(int(np.argmin(alarms)))
        ordered += rules
        uncovered = uncovered & ~bits
    return ordered, int(np.lexsort((-cover.totals, -cover.weigh(uncovered)))[0])


def drop_harmful(rules: Sequence[DraftRule], default: int, cover: Cover, *, keep_neutral: bool) -> list[DraftRule]:
    """Step 4: remove the first rule that spoils more rows than it saves, again and again."""
    rules, covered = list(rules), cover.of(rules)
    while rules:
        label = np.array([rule.label for rule in rules])
        first = covered & ~covered_before(covered)[:-1]
        right = rightly_labelled(covered, label, default, cover)
        saved = (cover.weigh(first & right[:-1]) - cover.weigh(first & right[1:])).sum(axis=1)
        harmful = saved < (-_SLACK if keep_neutral else _SLACK)
        if not harmful.any():
            break
        del rules[harmful.argmax()]
        covered = np.delete(covered, harmful.argmax(), axis=0)
    return rules


def covered_before(covered: Bits) -> Bits:
    """[rules + 1, words]: the rows that the rules ahead of each place cover."""
    before = np.zeros((len(covered) + 1, covered.shape[1]), covered.dtype)
    for place, bits in enumerate(covered):
        np.bitwise_or(before[place], bits, out=before[place + 1])
    return before


def rightly_labelled(covered: Bits, label: Ints, default: int, cover: Cover) -> Bits:
    """[rules + 1, words]: the rows that the list would get right if it began at each place."""
    right = np.tile(cover.of_class[default], (len(covered) + 1, 1))
    for place in reversed(range(len(covered))):
        right[place] = (covered[place] & cover.of_class[label[place]]) | (right[place + 1] & ~covered[place])
    return right
