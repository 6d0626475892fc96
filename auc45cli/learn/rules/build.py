"""Turn a pruned tree into a rule list, on the measure that its algorithm aims at."""

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.pruning.labels import PrunedTree
from auc45cli.learn.rules.cover import Cover, DraftRule, union
from auc45cli.learn.rules.limited import RuleBudget, best_within
from auc45cli.learn.rules.measures import AucMeasure, C45Measure, Measure
from auc45cli.learn.rules.steps import choose_subset, drop_conditions, drop_harmful, order_classes, worth_keeping
from auc45cli.learn.settings import RuleListSettings
from auc45cli.model.conditions import walk_paths
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.rule_list import RuleList, first_matching_rule

# The work is rules times rows, so both are capped: rows by a random sample, rules by the weight of their leaves.
_MOST_ROWS = 100_000
_MOST_RULES = 400  # For each class.
_PRIOR_ROWS = 2.0  # Rows' worth of the base rate in each rule's score.


def build_rule_list(pruned: PrunedTree, data: Dataset, settings: RuleListSettings) -> RuleList:
    """C4.5's four steps, then the best few of the rules if they are over the budget of size."""
    rng = np.random.default_rng(settings.seed)
    cover = _cover(pruned, data, rng, balance=settings.balance_classes)
    leaves, inner = _starting_rules(pruned, all_positive=False)
    most = _most_rules(settings, len(leaves))
    measure: Measure
    if settings.measure == "c45":
        measure = C45Measure(cover, settings.confidence)
        pool, fixed_default = drop_conditions(leaves, cover, measure), None
    else:
        # The leaves leave no row uncovered, so one class's rules can give way to the default.
        measure = AucMeasure(cover)
        lengths = np.bincount(
            [rule.label for rule in leaves], [len(rule.conditions) + 1 for rule in leaves], data.n_classes
        )
        fixed_default = int(lengths.argmax()) if data.positive is None else 1 - data.positive
        pool = _generalise_in_turn([rule for rule in leaves if rule.label != fixed_default], cover, measure)
    pool = worth_keeping(pool, cover, measure)
    by_class = [[rule for rule in pool if rule.label == label] for label in range(data.n_classes)]
    rules, default = order_classes([choose_subset(some, cover, measure, rng) for some in by_class if some], cover)
    default = default if fixed_default is None else fixed_default
    rules = drop_harmful(rules, default, cover, keep_neutral=fixed_default is None)

    if len(rules) > most:
        broad = drop_conditions([rule for rule in leaves + inner if rule.label != default], cover, measure)
        rules = best_within(worth_keeping(pool + broad, cover, measure), default, most, None, cover)
        if fixed_default is not None:
            rules = _generalise_in_turn(rules, cover, measure)
    return scored_list(rules, default, data, pruned.rows)


def rule_list_within(
    pruned: PrunedTree, data: Dataset, settings: RuleListSettings, budget: RuleBudget, alarm_cost: float
) -> RuleList:
    """Positive rules for the most TPR within a budget, in which a false positive is worth about `alarm_cost`."""
    cover = _cover(pruned, data, np.random.default_rng(settings.seed), balance=True)
    leaves, inner = _starting_rules(pruned, all_positive=True)
    default, measure = 1 - pruned.labelled.positive, AucMeasure(cover, alarm_cost)
    general = drop_conditions(leaves + inner, cover, measure)
    exact = drop_conditions(leaves + inner, cover, AucMeasure(cover, alarm_cost=1e9))
    pool = worth_keeping(exact + general, cover, measure)
    rules = best_within(pool, default, _most_rules(settings, len(leaves)), budget, cover)
    return scored_list(rules, default, data, pruned.rows)


def _cover(pruned: PrunedTree, data: Dataset, rng: np.random.Generator, *, balance: bool) -> Cover:
    rows = pruned.rows if len(pruned.rows) <= _MOST_ROWS else rng.choice(pruned.rows, _MOST_ROWS, replace=False)
    return Cover(data, rows, data.balanced_class_weights(rows) if balance else np.ones(data.n_classes))


def _most_rules(settings: RuleListSettings, n_leaves: int) -> int:
    return n_leaves if settings.max_rules is None else min(settings.max_rules, n_leaves)


def _starting_rules(pruned: PrunedTree, *, all_positive: bool) -> tuple[list[DraftRule], list[DraftRule]]:
    """The paths to the leaves, and those to the inner nodes, which are broader rules for a budget to draw on."""
    labelled = pruned.labelled
    tree, nodes = labelled.tree.subtree(is_split=pruned.is_split)
    label = np.full(len(tree), labelled.positive) if all_positive else labelled.label[nodes]
    support = tree.weights[np.arange(len(tree)), label]
    wanted = (tree.weights.sum(axis=1) >= min(1 - 1e-6, tree.weights[0].sum() / len(tree))) & (support > 0)
    for kind in set((2 * label + tree.is_leaf).tolist()):
        alike = np.flatnonzero(2 * label + tree.is_leaf == kind)
        wanted[alike[(-support[alike]).argsort(kind="stable")[_MOST_RULES:]]] = False
    found = [
        (node, DraftRule(int(label[node]), conditions))
        for node, _, conditions in walk_paths(tree, merge=False)
        if wanted[node]
    ]
    return [rule for node, rule in found if tree.is_leaf[node]], [
        rule for node, rule in found if not tree.is_leaf[node]
    ]


def _generalise_in_turn(rules: list[DraftRule], cover: Cover, measure: Measure) -> list[DraftRule]:
    """Step 1 on AUC. Rows that another rule of the class already covers make no difference to it."""
    rules, covered = list(rules), cover.of(rules)
    label = np.array([rule.label for rule in rules])
    for at in (-cover.weigh(covered).sum(axis=1)).argsort(kind="stable").tolist():
        others = (label == label[at]) & (np.arange(len(rules)) != at)
        rules[at] = drop_conditions([rules[at]], cover, measure, cover.everything & ~union(covered[others]))[0]
        covered[at] = cover.of([rules[at]])[0]
    return rules


def scored_list(rules: list[DraftRule], default: int, data: Dataset, rows: Ints) -> RuleList:
    conditions = (*(rule.conditions for rule in rules), ())
    fired = first_matching_rule(conditions, data.values, rows)
    weight = None if data.weights is None else data.weights[rows]
    weights = crosstab(fired, data.labels[rows], (len(conditions), data.n_classes), weight)
    scores: Floats = normalize(weights + _PRIOR_ROWS * normalize(data.class_totals(rows)))
    label = np.array([*(rule.label for rule in rules), default])
    return RuleList(conditions=conditions, outcomes=Outcomes.uncounted(label, scores))
