"""This module implements C4.5's four steps from the rules of a tree's leaves to an ordered list.

1. `drop_conditions` generalises each rule, and `rank_useful_rules` discards the poor ones.
2. `choose_subset` picks the rules to keep for each class.
3. `order_classes` orders the classes, and picks the default class.
4. `drop_harmful_rules` removes the rules that make the whole list worse.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from auc45cli.arrays import Bools, Floats
from auc45cli.learn.rules.bitmaps import Bits, DraftRule, RowBitmaps, correct_rows_by_suffix, prefix_unions, union
from auc45cli.learn.rules.measures import TOLERANCE, Measure
from auc45cli.model.conditions import Conditions, add_condition

# Rules are generalised in batches, which saves NumPy calls. This many words of bitmaps bound a batch's memory.
_MAX_BATCH_WORDS = 2**17
_MAX_RULES_TO_ENUMERATE = 10  # With up to this many rules, trying every subset is cheap.
# Hill climbing is restarted from several random subsets. Each rule is in a subset with one of these probabilities.
_START_PROBABILITIES = (0.0, 1.0, 0.5, 0.25, 0.75)
# A climb from a large subset reads about rules * rules * words. Above this, only the empty subset is a start.
_MAX_RESTART_WORDS = 2**24


def drop_conditions(
    rules: Sequence[DraftRule], bitmaps: RowBitmaps, measure: Measure, rows: Bits | None = None
) -> list[DraftRule]:
    """Run step 1: drop, one at a time, the conditions that do not help each rule.

    If `rows` is given, with shape [words], only those rows count.
    """
    max_conditions = max((len(rule.conditions) for rule in rules), default=0)
    if not max_conditions:
        return list(rules)
    if rows is None:
        rows = bitmaps.all_rows
    batch_size = max(1, _MAX_BATCH_WORDS // (max_conditions * len(bitmaps.all_rows)))
    generalised = []
    for start in range(0, len(rules), batch_size):
        generalised += _drop_conditions_in_batch(rules[start : start + batch_size], bitmaps, measure, rows)
    return generalised


def _drop_conditions_in_batch(
    rules: Sequence[DraftRule], bitmaps: RowBitmaps, measure: Measure, rows: Bits
) -> list[DraftRule]:
    """Generalise several rules together. In each round, every rule that is still active drops one condition."""
    kept = [list(rule.conditions) for rule in rules]
    active = [index for index, conditions in enumerate(kept) if conditions]
    while active:
        lengths = np.array([len(kept[index]) for index in active])
        max_length = int(lengths.max())
        # Shorter rules are padded with conditions that all the rows pass, so that the rules fit in one array.
        padded = []
        for index in active:
            padding = [rows] * (max_length - len(kept[index]))
            padded.append([*map(bitmaps.rows_passing, kept[index]), *padding])
        passing = np.array(list(zip(*padded, strict=True)))  # Shape [conditions, active rules, words].
        is_condition = np.arange(max_length)[:, None] < lengths
        covered, covered_without = _leave_one_out_intersections(passing, rows)

        labels = np.array([rules[index].label for index in active])
        to_drop = measure.condition_to_drop(
            bitmaps.weigh(covered), bitmaps.weigh(covered_without), labels, is_condition
        )
        still_active = []
        for index, position in zip(active, to_drop.tolist(), strict=True):
            if position >= 0:
                del kept[index][position]
                if kept[index]:
                    still_active.append(index)
        active = still_active

    # The conditions on one column are merged only at the end, so that each bound of a range can be dropped alone.
    no_conditions: Conditions = ()
    return [
        DraftRule(rule.label, reduce(add_condition, conditions, no_conditions))
        for rule, conditions in zip(rules, kept, strict=True)
    ]


def _leave_one_out_intersections(passing: Bits, rows: Bits) -> tuple[Bits, Bits]:
    """Return which of `rows` pass all of each rule's conditions, and which pass all but each one of them.

    `passing` and the second result have the shape [conditions, rules, words], and the first result [rules, words].
    Leaving out a condition gives the intersection of a prefix and a suffix, so two passes find all the results.
    """
    covered_without = np.empty_like(passing)
    covered_without[0] = rows
    for position in range(1, len(passing)):
        np.bitwise_and(covered_without[position - 1], passing[position - 1], out=covered_without[position])
    suffix = passing[-1].copy()
    for position in range(len(passing) - 2, -1, -1):
        covered_without[position] &= suffix
        suffix &= passing[position]
    return suffix & rows, covered_without


def rank_useful_rules(rules: Sequence[DraftRule], bitmaps: RowBitmaps, measure: Measure) -> list[DraftRule]:
    """Finish step 1: return the distinct rules that the measure finds useful, with the lowest error rate first."""
    by_content = {(rule.label, frozenset(rule.conditions)): rule for rule in rules if rule.conditions}
    distinct = list(by_content.values())
    weights = bitmaps.weigh(bitmaps.rows_covered(distinct))  # Shape [rules, classes].
    labels = np.array([rule.label for rule in distinct], np.intp)
    is_useful = measure.is_useful(weights, labels)
    order = measure.error_rate(weights, labels).argsort(kind="stable")
    return [distinct[index] for index in order if is_useful[index]]


def choose_subset(
    rules: Sequence[DraftRule], bitmaps: RowBitmaps, measure: Measure, rng: np.random.Generator
) -> list[DraftRule]:
    """Run step 2: return the subset of one class's rules that has the lowest cost."""
    covered = bitmaps.rows_covered(rules)  # Shape [rules, words].
    rule_costs = measure.rule_costs(rules)  # Shape [rules].
    label = rules[0].label
    if len(rules) <= _MAX_RULES_TO_ENUMERATE:
        is_chosen = _search_all_subsets(covered, rule_costs, label, bitmaps, measure)
    else:
        can_restart = len(rules) * covered.size <= _MAX_RESTART_WORDS
        local_optima = []
        for probability in _START_PROBABILITIES if can_restart else _START_PROBABILITIES[:1]:
            start = rng.random(len(rules)) < probability
            local_optima.append(_hill_climb(start, covered, rule_costs, label, bitmaps, measure))
        _, is_chosen = min(local_optima, key=lambda optimum: optimum[0])
    return [rule for rule, keep in zip(rules, is_chosen, strict=True) if keep]


def _search_all_subsets(covered: Bits, rule_costs: Floats, label: int, bitmaps: RowBitmaps, measure: Measure) -> Bools:
    """Return a mask of the rules in the cheapest subset, by exhaustive search."""
    n_rules = len(covered)
    # This has the shape [subsets, rules]. The binary digits of a subset's index say which rules are in it.
    membership = (np.arange(2**n_rules)[:, None] >> np.arange(n_rules)) & 1
    # Each rule doubles the array of unions, which puts them in the same order. Its final shape is [subsets, words].
    unions = np.zeros_like(covered[:1])
    for bits in covered:
        unions = np.concatenate([unions, unions | bits])
    costs = measure.subset_costs(bitmaps.weigh(unions), label, membership @ rule_costs, membership.sum(axis=1))
    is_chosen: Bools = membership[costs.argmin()] == 1
    return is_chosen


def _hill_climb(
    is_chosen: Bools, covered: Bits, rule_costs: Floats, label: int, bitmaps: RowBitmaps, measure: Measure
) -> tuple[float, Bools]:
    """Add or remove the rule that lowers the cost most, until none does. Return the cost and the subset's mask.

    `is_chosen` has the shape [rules]. It gives the subset to start from, and is modified in place.
    """
    while True:
        chosen_covered = covered[is_chosen]
        covered_earlier = prefix_unions(chosen_covered)
        covered_by_any = covered_earlier[-1]
        covered_twice = union(covered_earlier[:-1] & chosen_covered)
        weights = bitmaps.weigh(covered_by_any)
        # This has the shape [rules, classes], and holds the weight that is covered after each rule is toggled. Adding a
        # rule gains the rows that no rule covers, and removing one loses the rows that it alone covers.
        toggled_weights = weights + bitmaps.weigh(covered & ~covered_by_any)
        toggled_weights[is_chosen] = weights - bitmaps.weigh(chosen_covered & ~covered_twice)

        # These arrays have an entry for each move. Move 0 changes nothing, and move i + 1 toggles rule i.
        size_changes = np.append(0, np.where(is_chosen, -1, 1))
        move_rule_costs = rule_costs[is_chosen].sum() + size_changes * np.append(0, rule_costs)
        move_weights = np.vstack([weights, toggled_weights])
        costs = measure.subset_costs(move_weights, label, move_rule_costs, is_chosen.sum() + size_changes)
        if costs.min() > costs[0] - TOLERANCE:
            return float(costs[0]), is_chosen
        is_chosen[costs.argmin() - 1] ^= True


def order_classes(subsets: Sequence[Sequence[DraftRule]], bitmaps: RowBitmaps) -> tuple[list[DraftRule], int]:
    """Run step 3: return the rules of all the classes in order, and the default class.

    The next class is always the one with the fewest false positives among the rows that are still uncovered. The
    default is the commonest class among the rows that no rule covers. A tie goes to the commoner class overall.
    """
    remaining = [(rules, union(bitmaps.rows_covered(rules))) for rules in subsets if rules]
    uncovered = bitmaps.all_rows
    ordered: list[DraftRule] = []
    while remaining:
        false_positives = [
            bitmaps.weigh(covered & uncovered & ~bitmaps.class_rows[rules[0].label]).sum()
            for rules, covered in remaining
        ]
        rules, covered = remaining.pop(int(np.argmin(false_positives)))
        ordered += rules
        uncovered = uncovered & ~covered
    default = int(np.lexsort((-bitmaps.class_totals, -bitmaps.weigh(uncovered)))[0])
    return ordered, default


def drop_harmful_rules(
    rules: Sequence[DraftRule], default: int, bitmaps: RowBitmaps, *, keep_neutral: bool
) -> list[DraftRule]:
    """Run step 4: repeatedly remove the first rule that causes more errors than it prevents.

    Unless `keep_neutral` is set, a rule that makes no difference to the errors is removed too.
    """
    rules = list(rules)
    covered = bitmaps.rows_covered(rules)  # Shape [rules, words].
    min_gain = -TOLERANCE if keep_neutral else TOLERANCE
    while rules:
        labels = np.array([rule.label for rule in rules])
        first_matched = covered & ~prefix_unions(covered)[:-1]
        correct = correct_rows_by_suffix(covered, labels, default, bitmaps)
        # Without a rule, the rows that it is the first to match would fall through to the rest of the list.
        correct_with = bitmaps.weigh(first_matched & correct[:-1])
        correct_without = bitmaps.weigh(first_matched & correct[1:])
        is_harmful = (correct_with - correct_without).sum(axis=1) < min_gain
        if not is_harmful.any():
            break
        first_harmful = is_harmful.argmax()
        del rules[first_harmful]
        covered = np.delete(covered, first_harmful, axis=0)
    return rules
