"""This module applies a policy to a tree: it decides which leaves are flagged, and what pruning should preserve."""

import heapq
from dataclasses import replace

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, normalize
from auc45cli.learn.directions.order import LeafOrder
from auc45cli.learn.policy import Limits, Policy
from auc45cli.learn.pruning.labels import LabelledTree
from auc45cli.learn.pruning.weakest_link import best_subtree
from auc45cli.model.forms.tree import Cutoff, TreeClassifier

# Candidates are compared before held-out rows have chosen a budget multiplier, so they are compared at a typical one.
TYPICAL_MULTIPLIER = 1.3
# The cost of a false positive in pruning stays between these multiples of the cost that it has under AUC.
_MIN_RELATIVE_COST = 0.1
_MAX_RELATIVE_COST = 100.0
_FALSE_POSITIVE_COST_FACTORS = (0.5, 1, 2, 4, 16)  # These are tried when the number of leaves is limited.
_EPSILON = 1e-9


def pruning_costs(labelled: LabelledTree, policy: Policy) -> Floats:
    """Return the cost of an error on each class under which to prune. A missed positive costs 1."""
    class_costs = policy.class_costs(labelled.prior)
    if class_costs is None:
        return _costs_implied_by_limits(labelled, policy.limits)
    cost_per_share = class_costs / np.maximum(labelled.shares[0], TINY)
    costs: Floats = cost_per_share / cost_per_share[labelled.positive]
    if policy.limits:
        costs = np.maximum(costs, _costs_implied_by_limits(labelled, policy.limits))
    return costs


def _costs_implied_by_limits(labelled: LabelledTree, limits: Limits) -> Floats:
    """Return the costs under which flagging just breaks even at the first leaf that exceeds the limits."""
    positive = labelled.positive
    negative = 1 - positive
    leaves = np.flatnonzero(labelled.tree.is_leaf)
    leaves = leaves[(-labelled.probabilities[leaves, positive]).argsort(kind="stable")]
    tp, fp = labelled.population_weights[leaves].cumsum(axis=0).T[[positive, negative]]
    is_allowed = limits.allow(tp, fp, positives=tp[-1], negatives=fp[-1])
    marginal_leaf = leaves[min(np.flatnonzero(is_allowed).max(initial=-1) + 1, len(leaves) - 1)]

    probabilities = labelled.probabilities[marginal_leaf]
    odds = probabilities[positive] / max(probabilities[negative], _EPSILON)
    root_odds = labelled.shares[0, positive] / max(labelled.shares[0, negative], _EPSILON)
    false_positive_cost = np.clip(odds, root_odds * _MIN_RELATIVE_COST, root_odds * _MAX_RELATIVE_COST)
    return np.where(np.arange(2) == positive, 1.0, false_positive_cost)


def best_subtree_for_policy(labelled: LabelledTree, policy: Policy, brier_weight: float, max_leaves: int) -> Bools:
    """Return the nodes to split for the policy's best score with at most `max_leaves` leaves.

    A tree with few leaves may have none that is small enough to flag, so several costs of a false positive are tried.
    """
    costs = pruning_costs(labelled, policy)
    is_negative = np.arange(2) != labelled.positive
    subtrees = [
        best_subtree(labelled.tree, labelled.loss(brier_weight, costs * factor**is_negative), max_leaves)
        for factor in _FALSE_POSITIVE_COST_FACTORS
    ]

    def training_score(is_split: Bools) -> float:
        flagged, _ = flag_leaves(labelled, is_split, policy, max_leaves, TYPICAL_MULTIPLIER)
        flagged_shares = labelled.shares[flagged].sum(axis=0, keepdims=True) / np.maximum(labelled.shares[0], TINY)
        rows = labelled.counted_population
        row_shares = None if rows is None else rows[flagged].sum(axis=0, keepdims=True) / np.maximum(rows[0], TINY)
        return float(policy.score(flagged_shares, labelled.prior, labelled.positive, row_shares)[0])

    return max(subtrees, key=training_score)


def flag_leaves(
    labelled: LabelledTree,
    is_split: Bools,
    policy: Policy,
    max_leaves: int | None,
    multiplier: float,
    order: LeafOrder | None = None,
) -> tuple[Ints, Bools]:
    """Return the nodes of a pruned tree to predict as positive, and the nodes that must be split to reach them.

    Leaves are flagged from the highest probability down while the limits hold. A leaf that is too large gets its
    pruned split back, so the tree is most detailed where the budget runs out. Once a leaf has been skipped, only
    leaves with a higher probability than the root are flagged. A leaf that breaks a precision limit ends the search,
    because the leaves after it could pass only by the luck of their training rows.

    With an `order`, a leaf is flagged only together with all the leaves above it, and they must fit the limits too.
    """
    tree = labelled.tree
    positive = labelled.positive
    probability = labelled.probabilities[:, positive]
    positives, negatives = labelled.population_weights.T[[positive, 1 - positive]]
    extra_negatives = policy.extra_false_positives(positives)
    min_probability = _break_even_probability(labelled, policy, multiplier)

    leaves = np.flatnonzero(tree.leaf_mask(is_split))
    spare_leaves = (max_leaves or len(tree)) - len(leaves)
    # The heap yields the highest probability first and, among equal ones, the node with the most positives.
    heap = sorted(zip((-probability[leaves]).tolist(), (-positives[leaves]).tolist(), leaves.tolist(), strict=True))
    precision_limit = Limits(min_precision=policy.limits.min_precision)
    class_totals = {"positives": float(positives[0]), "negatives": float(negatives[0])}
    current_leaves = set(leaves.tolist())
    flagged: dict[int, None] = {}  # This is a set that keeps its order.
    tp = fp = extra_fp = 0.0
    while heap and -heap[0][0] >= min_probability:
        _, _, node = heapq.heappop(heap)
        if not positives[node] or node in flagged:
            continue
        group = [node]
        totals = (tp + float(positives[node]), fp + float(negatives[node]), extra_fp + float(extra_negatives[node]))
        fits = policy.limits.allow_with_margin(*totals, **class_totals, multiplier=multiplier)
        if fits and order is not None:
            group += order.all_above(node, current_leaves, excluded=flagged)
            totals = (tp + positives[group].sum(), fp + negatives[group].sum(), extra_fp + extra_negatives[group].sum())
            fits = policy.limits.allow_with_margin(*totals, **class_totals, multiplier=multiplier)
        if fits:
            flagged |= dict.fromkeys(group)
            tp, fp, extra_fp = totals
        elif 0 < tree.splits.branches[node] <= spare_leaves + 1:
            spare_leaves -= tree.splits.branches[node] - 1
            current_leaves.remove(node)
            current_leaves.update(tree.children(node))
            for child in tree.children(node):
                heapq.heappush(heap, (-probability[child], -positives[child], child))
        elif precision_limit and not precision_limit.allow(*totals[:2], **class_totals, multiplier=multiplier):
            break
        else:
            min_probability = max(min_probability, probability[0] + _EPSILON)

    must_split = is_split.copy()
    for node in flagged:
        while node != 0 and not must_split[tree.parent[node]]:
            node = tree.parent[node]
            must_split[node] = True
    return np.array(list(flagged), np.intp), must_split


def _break_even_probability(labelled: LabelledTree, policy: Policy, multiplier: float) -> float:
    """Return the probability below which flagging a node costs more than it saves. It is 0 if there are no costs."""
    positive = labelled.positive
    fpr_cost = policy.fpr_cost(labelled.prior, positive, multiplier) or 0
    odds = fpr_cost * labelled.shares[0, positive] / max(labelled.shares[0, 1 - positive], TINY)
    return float(odds / (1 + odds))


def classifier_that_flags(labelled: LabelledTree, is_split: Bools, flagged: Ints) -> TreeClassifier:
    """Return the pruned tree that predicts the positive class at the given nodes, and the negative class elsewhere."""
    positive = labelled.positive
    label = np.full(len(labelled.label), 1 - positive)
    label[flagged] = positive
    classifier = labelled.classifier(is_split, label)
    lowest_flagged_score = normalize(labelled.probabilities / classifier.class_weights)[flagged, positive].min(
        initial=1
    )
    return replace(classifier, cutoff=Cutoff(positive, float(np.clip(lowest_flagged_score, _EPSILON, 1 - _EPSILON))))
