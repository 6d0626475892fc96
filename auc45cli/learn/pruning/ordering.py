"""This module puts the probabilities, labels and scores of a tree's leaves in the order that the directions require."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.learn.directions.isotonic import isotonic_regression
from auc45cli.learn.directions.order import LeafOrder
from auc45cli.learn.pruning.labels import PrunedTree
from auc45cli.model.forms.tree import TreeClassifier


def with_ordered_leaves(draft: PrunedTree, order: LeafOrder) -> PrunedTree:
    """Return the pruned tree with its leaves' probabilities and labels in order."""
    labelled = draft.labelled
    positive = labelled.positive
    leaves = np.flatnonzero(labelled.tree.leaf_mask(draft.is_split))
    edges = order.edges(leaves)
    shares = labelled.shares[leaves]
    own_risk = labelled.probabilities[leaves, positive]
    risk = isotonic_regression(own_risk, shares.sum(axis=1), edges)

    # A pooled leaf takes the label of its pool. The paper labels a leaf against its parent, so those labels can still
    # be out of order. They are then put to a vote, in which a leaf weighs as much AUC as its label decides.
    is_positive = np.where(risk == own_risk, labelled.label[leaves] == positive, risk > 0.5)
    votes = isotonic_regression(is_positive.astype(float), np.ptp(shares, axis=1), edges)
    label = labelled.label.copy()
    label[leaves] = np.where(votes > 0.5, positive, 1 - positive)
    probabilities = _with_risk(labelled.probabilities, leaves, risk, positive)
    return replace(draft, labelled=replace(labelled, label=label, probabilities=probabilities))


def with_ordered_scores(
    classifier: TreeClassifier, directions: Sequence[int], positive: int, node_sizes: Floats
) -> TreeClassifier:
    """Return the tree with its leaves' scores in order. `node_sizes` is each node's weight in the population."""
    leaves = np.flatnonzero(classifier.tree.is_leaf)
    edges = LeafOrder(classifier.tree, directions).edges(leaves)
    outcomes = classifier.outcomes
    risk = isotonic_regression(outcomes.scores[leaves, positive], node_sizes[leaves], edges)
    return replace(classifier, outcomes=replace(outcomes, scores=_with_risk(outcomes.scores, leaves, risk, positive)))


def without_idle_splits(classifier: TreeClassifier) -> TreeClassifier:
    """Return the tree without the splits whose leaves all predict the same. Pooling leaves such splits behind."""
    tree = classifier.tree
    label = classifier.outcomes.label.copy()
    scores = classifier.outcomes.scores.copy()
    is_split: Bools = ~tree.is_leaf
    for node in np.flatnonzero(is_split)[::-1].tolist():
        children = np.array(tree.children(node))
        first = children[0]
        predict_the_same = (label[children] == label[first]).all() and (scores[children] == scores[first]).all()
        if predict_the_same and not is_split[children].any():
            is_split[node] = False
            label[node] = label[first]
            scores[node] = scores[first]
    smaller_tree, nodes = tree.subtree(is_split=is_split)
    outcomes = replace(classifier.outcomes, label=label, scores=scores)
    return replace(classifier, tree=smaller_tree, outcomes=outcomes.take(nodes))


def _with_risk(probabilities: Floats, leaves: Ints, risk: Floats, positive: int) -> Floats:
    """Return a copy of the probabilities of two classes, with a new one for the positive class at each leaf."""
    changed = probabilities.copy()
    changed[leaves, positive] = risk
    changed[leaves, 1 - positive] = 1 - risk
    return changed
