"""This module works out what each node of a grown tree would predict, and what it would lose, if it were a leaf."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, normalize
from auc45cli.learn.search.criteria import max_auc_labels, weighted_impurity
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.tree import TreeClassifier, majority_class
from auc45cli.model.tree import Tree

# The probability of a class that has no rows in a node is capped at this fraction of the likeliest class that has.
_ABSENT_CLASS_CAP = 0.98


@dataclass(frozen=True)
class LabelledTree:
    """A labelled tree has a prediction at every node, so any pruned version of it is a classifier.

    If the algorithm aims at AUC, `probabilities` and `shares` are class-balanced: they describe a population in which
    all classes are equally common, or as common as `importance` says.
    """

    tree: Tree
    label: Ints  # Shape [nodes]. The class that each node predicts.
    probabilities: Floats  # Shape [nodes, classes]. The estimated class probabilities, after any shrinkage.
    shares: Floats  # Shape [nodes, classes]. The training weights, scaled so that those of the root sum to 1.
    prior: Floats  # Shape [classes]. Each class's share of the population.
    positive: int  # The positive class. It has no meaning if there are more than two classes.
    importance: Floats | None = None  # Shape [classes]. This is the `class_importance` of the training rows.
    # If the tree was grown on rows weighted by cost, this holds the population's weights, on which limits rest.
    counted_population: Floats | None = None  # Shape [nodes, classes].
    shrinkage: float = 0.0  # The amount of hierarchical shrinkage in `probabilities`.

    @cached_property
    def population_weights(self) -> Floats:
        """Return the training weights at the population's base rate, in the shape [nodes, classes]."""
        if self.counted_population is not None:
            return self.counted_population
        total_weight = self.tree.weights[0].sum()
        weights: Floats = self.shares * (self.prior / np.maximum(self.shares[0], TINY) * total_weight)
        return weights

    def loss(self, brier_weight: float, class_costs: Floats | None = None) -> Floats:
        """Return each node's expected share of errors as a leaf, plus its Brier score times `brier_weight`.

        With `class_costs`, errors are weighted by their class, and each node predicts the class that is cheapest.
        """
        expected = self.probabilities * self.shares.sum(axis=1, keepdims=True)
        if class_costs is None:
            correct = expected[np.arange(len(expected)), self.label]
        else:
            expected = expected * class_costs
            correct = expected.max(axis=1)
        loss: Floats = expected.sum(axis=1) - correct + brier_weight * weighted_impurity("gini", expected.T) / 2
        return loss

    def classifier(self, is_split: Bools, label: Ints | None = None) -> TreeClassifier:
        """Return the pruned tree in which only the marked nodes are split. `label` overrides the nodes' own labels."""
        tree, nodes = self.tree.subtree(is_split=is_split)
        class_weights = np.where(self.shares[0] > 0, self.shares[0] / np.maximum(self.prior, TINY), 1)
        scores = normalize(self.probabilities[nodes] / class_weights)
        label = self.label if label is None else label
        return TreeClassifier(
            tree=tree, outcomes=Outcomes.with_zero_counts(label[nodes], scores), class_weights=class_weights
        )


@dataclass(frozen=True, eq=False)
class PrunedTree:
    """A pruned tree is a labelled tree together with a choice of the nodes that keep their splits."""

    labelled: LabelledTree
    is_split: Bools  # Shape [nodes].
    rows: Ints  # The rows that the tree was grown on.


def label_nodes(
    tree: Tree, prior: Floats, positive: int | None, labelling: str, shrinkage: float, importance: Floats | None = None
) -> LabelledTree:
    """Give every node a label and class probabilities. `PruningSettings` explains `labelling` and `shrinkage`."""
    weights = tree.weights
    if labelling == "majority":
        probabilities = tree.class_shares()
        shares = weights / weights[0].sum()
        return LabelledTree(tree, majority_class(probabilities), probabilities, shares, prior, positive or 0)

    shares = weights / np.maximum(weights[0], TINY)
    if importance is not None:
        shares *= importance
    shares /= shares[0].sum()
    size = weights.sum(axis=1)
    probabilities = _shrink_towards_ancestors(tree, normalize(shares), size, shrinkage)
    if labelling == "root":
        # However much a node borrows from its ancestors, it never predicts a class of which it has no rows.
        cap = _ABSENT_CLASS_CAP * (probabilities * (weights > 0)).max(axis=1, keepdims=True)
        is_absent = (weights == 0) & (size > 0)[:, None]
        probabilities = normalize(np.where(is_absent, np.minimum(probabilities, cap), probabilities))
        commonest_first = np.argsort(-prior, kind="stable")  # A tie, as at the root, goes to the commonest class.
        label: Ints = commonest_first[majority_class(probabilities[:, commonest_first])]
    else:
        label = max_auc_labels(weights.T, weights[tree.parent].T)
        is_tied = np.ptp(weights / np.maximum(weights[tree.parent], TINY), axis=1) < 1e-12
        label = np.where(is_tied, weights[0].argmax(), label)
        label = np.where(size > 0, label, label[tree.parent])  # An empty node takes the label of its parent.
    return LabelledTree(tree, label, probabilities, shares, prior, positive or 0, importance, shrinkage=shrinkage)


def _shrink_towards_ancestors(tree: Tree, observed: Floats, size: Floats, shrinkage: float) -> Floats:
    """Apply hierarchical shrinkage: keep only a part of the change that each split makes, and less in a small node."""
    parent = tree.parent
    kept_fraction = (size / np.maximum(size + shrinkage, TINY))[parent] * (size > 0)
    probabilities = (observed - observed[parent]) * kept_fraction[:, None]
    probabilities[0] = observed[0]
    for level in tree.levels[1:]:
        probabilities[level] += probabilities[parent[level]]
    clipped: Floats = np.maximum(probabilities, 0)
    return clipped
