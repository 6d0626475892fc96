"""This module turns a pruned tree into a rule list, optimising the measure that the tree's algorithm aims at."""

from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.policy import Policy
from auc45cli.learn.pruning.flagging import flag_leaves, pruning_costs
from auc45cli.learn.pruning.labels import PrunedTree
from auc45cli.learn.rules.bitmaps import DraftRule, RowBitmaps, union
from auc45cli.learn.rules.budget import BudgetSearch, select_rules
from auc45cli.learn.rules.measures import AucMeasure, C45Measure, Measure
from auc45cli.learn.rules.steps import (
    choose_subset,
    drop_conditions,
    drop_harmful_rules,
    order_classes,
    rank_useful_rules,
)
from auc45cli.learn.settings import RuleListSettings
from auc45cli.model.conditions import walk_paths
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.rule_list import RuleList, first_matching_rule

# The work grows with rules times rows, so both are capped: the rows by a random sample, and the rules by keeping those
# whose nodes hold the most weight of their class.
_MAX_ROWS = 100_000
_MAX_RULES_PER_CLASS = 400
_MIN_NODE_WEIGHT = 1 - 1e-6  # This is one row, less the rounding error of adding up fractions of rows.
_PRIOR_ROWS = 2.0  # Each rule's score is smoothed with this many rows at the base rate, which is an m-estimate.
_PROHIBITIVE_COST = 1e9  # At this cost, no number of true positives makes up for one more false positive.


def build_rule_list(pruned: PrunedTree, data: Dataset, settings: RuleListSettings) -> RuleList:
    """Run C4.5's four steps on a tree's paths. If that leaves too many rules, select the best few."""
    rng = np.random.default_rng(settings.seed)
    bitmaps = _sample_bitmaps(pruned, data, rng, balance=settings.balance_classes)
    leaf_rules, inner_rules = _path_rules(pruned, all_positive=False)

    measure: Measure
    if settings.measure == "c45":
        measure = C45Measure(bitmaps, settings.confidence)
        fixed_default = None
        candidates = drop_conditions(leaf_rules, bitmaps, measure)
    else:
        # The leaves cover every row, so the default rule can replace all the rules of one class.
        measure = AucMeasure(bitmaps)
        fixed_default = _default_class(leaf_rules, data)
        other_rules = [rule for rule in leaf_rules if rule.label != fixed_default]
        candidates = _drop_conditions_in_turn(other_rules, bitmaps, measure)
    candidates = rank_useful_rules(candidates, bitmaps, measure)

    by_class = [[rule for rule in candidates if rule.label == label] for label in range(data.n_classes)]
    subsets = [choose_subset(class_rules, bitmaps, measure, rng) for class_rules in by_class if class_rules]
    rules, default = order_classes(subsets, bitmaps)
    if fixed_default is not None:
        default = fixed_default
    rules = drop_harmful_rules(rules, default, bitmaps, keep_neutral=fixed_default is None)

    max_rules = _max_rules(settings, len(leaf_rules))
    if len(rules) > max_rules:
        # A short list needs broad rules, so the paths to the inner nodes become candidates too.
        path_rules = [rule for rule in leaf_rules + inner_rules if rule.label != default]
        broad_rules = drop_conditions(path_rules, bitmaps, measure)
        candidates = rank_useful_rules(candidates + broad_rules, bitmaps, measure)
        rules = select_rules(candidates, default, max_rules, bitmaps)
        if fixed_default is not None:
            rules = _drop_conditions_in_turn(rules, bitmaps, measure)
    return score_rule_list(rules, default, data, pruned.rows)


@dataclass(frozen=True, eq=False)
class PairedTree(PrunedTree):
    """A paired tree was grown on cost-weighted rows, and comes with a tree of the same rows without their costs."""

    cost_free: PrunedTree
    cost_free_policy: Policy  # This has the same limits, and no costs.


class BudgetedListBuilder:
    """This builder makes the best list of positive rules that a policy allows, at any budget multiplier.

    A policy tries many multipliers, and little of the work depends on them. So the builder keeps the bitmaps, the
    generalised rules, the searches and the finished lists.
    """

    def __init__(
        self, pruned: PrunedTree, data: Dataset, settings: RuleListSettings, policy: Policy, max_leaves: int | None
    ) -> None:
        self.pruned = pruned
        self.data = data
        self.settings = settings
        self.policy = policy
        self._bitmaps = _sample_bitmaps(pruned, data, np.random.default_rng(settings.seed), balance=True)
        self._sources = [_RuleSource(pruned, policy, max_leaves, self._bitmaps)]
        if isinstance(pruned, PairedTree):
            population = self._bitmaps.population
            self._sources.append(_RuleSource(pruned.cost_free, pruned.cost_free_policy, max_leaves, population))
        self._searches: dict[bytes, BudgetSearch] = {}  # The key is the masks of the nodes that are split.
        self._lists: dict[tuple[DraftRule, ...], RuleList] = {}

    def __call__(self, multiplier: float) -> RuleList:
        """Return the list that has the highest TPR within the budget, less any cost of the FPR."""
        labelled = self.pruned.labelled
        subtrees = [source.subtree_at(multiplier) for source in self._sources]
        key = np.concatenate(subtrees).tobytes()
        if key not in self._searches:
            self._searches[key] = self._search_among(subtrees)
        fpr_cost = self.policy.fpr_cost(labelled.prior, labelled.positive, multiplier)
        rules = tuple(self._searches[key].select(multiplier, fpr_cost))
        if rules not in self._lists:
            self._lists[rules] = score_rule_list(list(rules), 1 - labelled.positive, self.data, self.pruned.rows)
        return self._lists[rules]

    def _search_among(self, subtrees: list[Bools]) -> BudgetSearch:
        """Return the search among the rules of one subtree of each source."""
        rules: list[DraftRule] = []
        n_leaves = 0
        for source, is_split in zip(self._sources, subtrees, strict=True):
            leaf_rules, inner_rules = _path_rules(replace(source.pruned, is_split=is_split), all_positive=True)
            rules += source.generalise(leaf_rules + inner_rules)
            n_leaves = max(n_leaves, len(leaf_rules))
        candidates = rank_useful_rules(rules, self._bitmaps, AucMeasure(self._bitmaps))
        max_rules = _max_rules(self.settings, n_leaves)
        return BudgetSearch(candidates, self.pruned.labelled.positive, max_rules, self.policy, self._bitmaps)


class _RuleSource:
    """A rule source turns the paths of one tree into candidates for a policy, and generalises each path only once."""

    def __init__(self, pruned: PrunedTree, policy: Policy, max_leaves: int | None, bitmaps: RowBitmaps) -> None:
        self.pruned = pruned
        self.policy = policy
        self.max_leaves = max_leaves
        self.bitmaps = bitmaps
        labelled = pruned.labelled
        costs = pruning_costs(labelled, policy) * labelled.shares[0]
        false_positive_cost = max(1.0, costs[1 - labelled.positive] / max(costs[labelled.positive], 1e-9))
        # A generalised rule may be too broad for the budget, so each path also gives one that adds no false positives.
        self._measures = [AucMeasure(bitmaps, _PROHIBITIVE_COST), AucMeasure(bitmaps, false_positive_cost)]
        self._rule_of_path: list[dict[DraftRule, DraftRule]] = [{} for _ in self._measures]

    def subtree_at(self, multiplier: float) -> Bools:
        """Return the nodes that are split, including the pruned ones that flagging restores where the budget ends."""
        _, is_split = flag_leaves(self.pruned.labelled, self.pruned.is_split, self.policy, self.max_leaves, multiplier)
        return is_split

    def generalise(self, paths: list[DraftRule]) -> list[DraftRule]:
        """Return the narrow rule of each path, and then the broad rule of each."""
        rules: list[DraftRule] = []
        for measure, rule_of_path in zip(self._measures, self._rule_of_path, strict=True):
            new_paths = [path for path in paths if path not in rule_of_path]
            rule_of_path.update(zip(new_paths, drop_conditions(new_paths, self.bitmaps, measure), strict=True))
            rules += [rule_of_path[path] for path in paths]
        return rules


def score_rule_list(rules: list[DraftRule], default: int, data: Dataset, rows: Ints) -> RuleList:
    """Return a finished rule list, in which each rule is scored on those of `rows` that it is the first to match.

    A score is a probability for the rows of the population, whatever their costs.
    """
    conditions = (*(rule.conditions for rule in rules), ())  # The default rule has no conditions.
    rule_of_row = first_matching_rule(conditions, data.values, rows)
    population = data.population
    row_weights = None if population.weights is None else population.weights[rows]
    # Smoothing weighs the evidence of the real rows, so it is done with each class at the total that it was fitted at.
    factors = data.population_factors(rows)
    # These two arrays have the shape [rules + 1, classes].
    weights = crosstab(rule_of_row, data.labels[rows], (len(conditions), data.n_classes), row_weights) / factors
    scores: Floats = normalize(weights + _PRIOR_ROWS * normalize(data.class_totals(rows)))
    if data.population_weights is not None:
        scores = normalize(scores * factors)
    labels = np.array([*(rule.label for rule in rules), default])
    return RuleList(conditions=conditions, outcomes=Outcomes.with_zero_counts(labels, scores))


def _sample_bitmaps(pruned: PrunedTree, data: Dataset, rng: np.random.Generator, *, balance: bool) -> RowBitmaps:
    """Return the bitmaps of a tree's training rows or, if those are very many, of a random sample of them."""
    rows = pruned.rows
    if len(rows) > _MAX_ROWS:
        rows = rng.choice(rows, _MAX_ROWS, replace=False)
    class_weights = data.balanced_class_weights(rows) if balance else np.ones(data.n_classes)
    return RowBitmaps(data, rows, class_weights)


def _max_rules(settings: RuleListSettings, n_leaves: int) -> int:
    """Return the limit on the number of rules. A list is never longer than its tree has leaves."""
    return n_leaves if settings.max_rules is None else min(settings.max_rules, n_leaves)


def _default_class(leaf_rules: list[DraftRule], data: Dataset) -> int:
    """Return the negative class or, if there is no positive class, the class whose rules are longest in total."""
    if data.positive is not None:
        return 1 - data.positive
    labels = [rule.label for rule in leaf_rules]
    lengths = [len(rule.conditions) + 1 for rule in leaf_rules]
    return int(np.bincount(labels, lengths, data.n_classes).argmax())


def _path_rules(pruned: PrunedTree, *, all_positive: bool) -> tuple[list[DraftRule], list[DraftRule]]:
    """Return the paths to the leaves, and the paths to the inner nodes, as two lists of rules.

    Each rule predicts its node's label or, with `all_positive`, the positive class.
    """
    labelled = pruned.labelled
    tree, original_nodes = labelled.tree.subtree(is_split=pruned.is_split)
    # The arrays below have the shape [nodes]. A node's support is its weight of the class that its rule predicts.
    labels = np.full(len(tree), labelled.positive) if all_positive else labelled.label[original_nodes]
    support = tree.weights[np.arange(len(tree)), labels]
    # A node needs one whole row. The minimum is lower if the weights are so small that few nodes could reach that.
    min_weight = min(_MIN_NODE_WEIGHT, tree.weights[0].sum() / len(tree))
    is_kept = (tree.weights.sum(axis=1) >= min_weight) & (support > 0)

    groups = 2 * labels + tree.is_leaf  # A class's leaves and its inner nodes are capped separately.
    for group in set(groups.tolist()):
        members = np.flatnonzero(groups == group)
        by_falling_support = members[(-support[members]).argsort(kind="stable")]
        is_kept[by_falling_support[_MAX_RULES_PER_CLASS:]] = False

    leaf_rules: list[DraftRule] = []
    inner_rules: list[DraftRule] = []
    for node, _, conditions in walk_paths(tree, merge=False):
        if is_kept[node]:
            rules = leaf_rules if tree.is_leaf[node] else inner_rules
            rules.append(DraftRule(int(labels[node]), conditions))
    return leaf_rules, inner_rules


def _drop_conditions_in_turn(rules: list[DraftRule], bitmaps: RowBitmaps, measure: Measure) -> list[DraftRule]:
    """Run step 1 for AUC, on one rule at a time, starting with the rule that covers the most weight.

    Rows that another rule of the same class covers make no difference to the AUC, so each rule ignores them.
    """
    rules = list(rules)
    covered = bitmaps.rows_covered(rules)  # Shape [rules, words].
    labels = np.array([rule.label for rule in rules])
    for index in (-bitmaps.weigh(covered).sum(axis=1)).argsort(kind="stable").tolist():
        is_other_of_class = (labels == labels[index]) & (np.arange(len(rules)) != index)
        remaining_rows = bitmaps.all_rows & ~union(covered[is_other_of_class])
        rules[index] = drop_conditions([rules[index]], bitmaps, measure, remaining_rows)[0]
        covered[index] = bitmaps.rows_covered([rules[index]])[0]
    return rules
