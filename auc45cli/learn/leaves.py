"""What each node would say, and lose, as a leaf."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, normalize
from auc45cli.learn.search.criteria import max_auc_labels, weighted_impurity
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.tree import TreeClassifier, majority_class
from auc45cli.model.tree import Tree

_JUST_BELOW = 0.98
_OPTIMISM = 0.7  # False positives that training hides, for each square root of a leaf's positives.


@dataclass(frozen=True)
class LabelledTree:
    """A tree with a verdict at every node, so that any of its subtrees is a classifier.

    Where the aim is AUC, `rates` and `mass` are those of a world in which the classes are equally common.
    """

    tree: Tree
    label: Ints  # [nodes]
    rates: Floats  # [nodes, classes]. The believed class shares.
    mass: Floats  # [nodes, classes]. The observed weights; the root's sum to 1.
    prior: Floats  # [classes]. The real base rate.
    positive: int  # Meaningless with more than two classes.

    @cached_property
    def rows(self) -> Floats:
        """[nodes, classes]. The weights at the real base rate."""
        rows: Floats = self.mass * (self.prior / np.maximum(self.mass[0], TINY) * self.tree.weights[0].sum())
        return rows

    def loss(self, brier_weight: float, class_costs: Floats | None = None) -> Floats:
        """The errors, or AUC, that each node is believed to lose, plus a weight of its Brier score.

        `class_costs` make mistakes on some classes count for more.
        """
        believed = self.rates * self.mass.sum(axis=1, keepdims=True)
        right = believed[np.arange(len(believed)), self.label]
        if class_costs is not None:
            believed = believed * class_costs
            right = believed.max(axis=1)
        loss: Floats = believed.sum(axis=1) - right + brier_weight * weighted_impurity("gini", believed.T) / 2
        return loss

    def classifier(self, is_split: Bools, label: Ints | None = None) -> TreeClassifier:
        """The subtree in which only these nodes are split."""
        tree, nodes = self.tree.subtree(is_split=is_split)
        class_weights = np.where(self.mass[0] > 0, self.mass[0] / np.maximum(self.prior, TINY), 1)
        scores = normalize(self.rates[nodes] / class_weights)
        label = (self.label if label is None else label)[nodes]
        return TreeClassifier(
            tree=tree, outcomes=Outcomes(label, scores, np.zeros(scores.shape, np.intp)), class_weights=class_weights
        )


@dataclass(frozen=True, eq=False)
class PrunedTree:
    """One candidate of a tree."""

    labelled: LabelledTree
    is_split: Bools  # The nodes that keep their tests.
    rows: Ints  # What it was grown on.


def hidden_false_positives(positives: Floats) -> Floats:
    """Those that a leaf or rule with these training positives will raise on new rows, beyond its training ones.

    It was fitted round its positives; otherwise small pure leaves would be free.
    """
    hidden: Floats = _OPTIMISM * np.sqrt(positives)
    return hidden


def label_nodes(tree: Tree, prior: Floats, positive: int | None, labelling: str, shrinkage: float) -> LabelledTree:
    weights = tree.weights
    if labelling == "majority":
        rates = tree.class_shares()
        return LabelledTree(tree, majority_class(rates), rates, weights / weights[0].sum(), prior, positive or 0)

    mass = weights / np.maximum(weights[0], TINY)
    mass /= mass[0].sum()
    size = weights.sum(axis=1)
    rates = _shrunk(tree, normalize(mass), size, shrinkage)
    if labelling == "root":
        # However much a node borrows from its ancestors, it never names a class of which it has no rows.
        likeliest_seen = (rates * (weights > 0)).max(axis=1, keepdims=True)
        unseen = (weights == 0) & (size > 0)[:, None]
        rates = normalize(np.where(unseen, np.minimum(rates, _JUST_BELOW * likeliest_seen), rates))
        by_size = np.argsort(-prior, kind="stable")  # A tie, as at the root, goes to the commonest class.
        label: Ints = by_size[majority_class(rates[:, by_size])]
    else:
        label = max_auc_labels(weights.T, weights[tree.parent].T)
        tied = np.ptp(weights / np.maximum(weights[tree.parent], TINY), axis=1) < 1e-12
        label = np.where(tied, weights[0].argmax(), label)
        label = np.where(size > 0, label, label[tree.parent])
    return LabelledTree(tree, label, rates, mass, prior, positive or 0)


def _shrunk(tree: Tree, observed: Floats, size: Floats, shrinkage: float) -> Floats:
    """Hierarchical shrinkage: believe only part of the change that each split makes, less in smaller nodes."""
    parent = tree.parent
    belief = (size / np.maximum(size + shrinkage, TINY))[parent] * (size > 0)
    rates = (observed - observed[parent]) * belief[:, None]
    rates[0] = observed[0]
    for level in tree.levels[1:]:
        rates[level] += rates[parent[level]]
    believed: Floats = np.maximum(rates, 0)
    return believed
