"""This module defines the split criteria: AUC, entropy and Gini impurity.

Each criterion is written as an impurity, which is what one branch leaves unexplained, as a share of its node. The gain
of a split is the node's impurity minus the sum of its branches' impurities. No impurity rises when rows are removed
from a branch, which lets the search rule out thresholds that it has not tried.

The weight of a class is the total weight of its rows. Such weights have the shape [classes, branches], and a result has
one element for each branch. "The paper" is J.-S. Lee's AUC4.5 (IEEE Access 7, 2019).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, normalize

# With more classes than this, it is too slow to do work for each pair of classes, or for each class at each threshold.
MAX_CLASSES_TO_LOOP_OVER = 10
BASELINE_AUC = 0.5  # This is the AUC of a single node, whatever its label.
_MIN_SPLIT_INFO = 1e-12  # A split with an empty side has a SplitInfo of 0, which must not be divided by.


def max_auc(shares: Floats) -> Floats:
    """Return each branch's term of the paper's MaxAUC, given its shares of the node's two classes.

    A branch that is labelled positive adds half its share of the positives to the AUC. If it is labelled negative, it
    adds half its share of the negatives. So the best labelling takes the larger in each branch, and none need be tried.
    """
    term: Floats = np.maximum(shares[0], shares[1]) / 2
    return term


def max_auc_labels(branch_weights: Floats, node_weights: Floats) -> Ints:
    """Return MaxAUC's label for each branch: the class of which it holds the largest share, or the first on a tie."""
    label: Ints = (branch_weights / np.maximum(node_weights, TINY)).argmax(axis=0)
    return label


def auc_gain_ratio(auc_gain: Floats, split_info: Floats) -> Floats:
    """Return the paper's AUCGainRatio or, given an information gain, C4.5's gain ratio."""
    ratio: Floats = auc_gain / np.maximum(split_info, _MIN_SPLIT_INFO)
    return ratio


def split_info(share: Floats) -> Floats:
    """Return each branch's term of SplitInfo, given its share of the node's weight."""
    return -_x_log_x(share)


def _x_log_x(amount: Floats) -> Floats:
    """Return x * log2(x), which is taken to be 0 at 0."""
    product: Floats = amount * np.log2(np.maximum(amount, TINY))
    return product


class AdditiveImpurity(NamedTuple):
    """An additive impurity needs only a branch's total weight, and the sum of one term over its classes."""

    class_term: Callable[[Floats], Floats]  # This gives the term of a class from its weight.
    combine: Callable[[Floats, Floats], Floats]  # This gives impurity times weight, from the weight and the terms' sum.


ADDITIVE_IMPURITIES = {
    "gini": AdditiveImpurity(np.square, lambda size, term_sum: size - term_sum / np.maximum(size, TINY)),
    "entropy": AdditiveImpurity(_x_log_x, lambda size, term_sum: _x_log_x(size) - term_sum),
}


def weighted_impurity(name: str, branch_weights: Floats) -> Floats:
    """Return each branch's Gini impurity or entropy, multiplied by its total weight."""
    class_term, combine = ADDITIVE_IMPURITIES[name]
    return combine(branch_weights.sum(axis=0), class_term(branch_weights).sum(axis=0))


@dataclass(frozen=True)
class Criterion:
    """A criterion computes one kind of impurity for the branches of all the nodes at one depth."""

    name: str  # This is "auc", "entropy" or "gini".
    node_weights: Floats  # Shape [classes, nodes]. The weight of each class at each node.
    # Shape [classes, nodes]. The weight of each class at the root of each node's tree, divided by its importance.
    root_weights: Floats

    @cached_property
    def node_size(self) -> Floats:
        """Return the total weight of each node."""
        size: Floats = self.node_weights.sum(axis=0)
        return size

    @cached_property
    def inverse_root_weights(self) -> Floats:
        """Return the factors that make every class weigh its importance at the root, in the shape [classes, nodes]."""
        return _inverse(self.root_weights)

    @cached_property
    def _inverse_node_weights(self) -> Floats:
        return _inverse(self.node_weights)

    @cached_property
    def _balanced_shares(self) -> Floats:
        """Return the class shares that each node would have if the classes were equally common at the root."""
        return normalize(self.node_weights * self.inverse_root_weights, axis=0)

    @cached_property
    def _pair_weights(self) -> Floats:
        """Return, in the shape [classes, nodes], the total weight of the pairs of classes that include each class."""
        weights: Floats = self._balanced_shares * (1 - self._balanced_shares)
        return weights

    def impurity(self, branch_weights: Floats, node: Ints) -> Floats:
        """Return the impurity of each branch, given its class weights and the node that it belongs to."""
        if self.name == "auc":
            return self._auc_impurity(branch_weights * self._inverse_node_weights.take(node, axis=1), node)
        impurity: Floats = weighted_impurity(self.name, branch_weights) / np.maximum(self.node_size, TINY).take(node)
        return impurity

    def _auc_impurity(self, shares: Floats, node: Ints) -> Floats:
        """Return what each branch would add to the AUC if its classes were separated, minus what it does add.

        `shares` holds each branch's share of each class of its node. With two classes, the result is half the smaller
        share. With more, it is the mean over the pairs of classes. A pair is weighted by the product of its classes'
        balanced shares, so that a stray row of a third class does not decide the split.
        """
        n_classes = len(shares)
        if n_classes == 2:
            shortfall: Floats = (shares[0] + shares[1]) / 2 - max_auc(shares)
            return shortfall
        balanced = self._balanced_shares.take(node, axis=1)  # This has the shape [classes, branches].
        impurity = np.zeros(len(node))
        if n_classes > MAX_CLASSES_TO_LOOP_OVER:
            # Sorting replaces the loop over pairs. With the shares in falling order, each class has the smaller share
            # in its pairs with all the earlier classes. The arrays become [branches, classes], which sorts faster.
            negated_shares = np.ascontiguousarray(-shares.T)
            flat_order = negated_shares.argsort(axis=1) + np.arange(0, shares.size, n_classes)[:, None]
            negated_shares = negated_shares.take(flat_order, mode="wrap")
            balanced = np.ascontiguousarray(balanced.T).take(flat_order, mode="wrap")
            earlier_balanced = balanced.cumsum(axis=1) - balanced
            impurity -= np.einsum("nc,nc,nc->n", negated_shares, balanced, earlier_balanced)
        else:
            for label in range(n_classes - 1):
                smaller_shares = np.minimum(shares[label], shares[label + 1 :])  # Each later class makes a pair.
                impurity += balanced[label] * np.einsum("cn,cn->n", smaller_shares, balanced[label + 1 :])
        # The divisor counts every pair twice, which supplies the factor of one half.
        impurity /= np.maximum(self._pair_weights.sum(axis=0), TINY).take(node)
        return impurity

    def noise_scale(self) -> Floats:
        """Return, for each node, the scale of TPR - FPR for a split that is unrelated to the class.

        With P positive and N negative rows, this is sqrt(1/P + 1/N).
        """
        mean_inverse_weight = (normalize(self._pair_weights, axis=0) * self._inverse_node_weights).sum(axis=0)
        scale: Floats = np.sqrt(2 * mean_inverse_weight)
        return scale


def _inverse(weights: Floats) -> Floats:
    """Return the reciprocal of each weight, or 0 for a class that is absent."""
    inverse: Floats = np.divide(1, weights, out=np.zeros(weights.shape), where=weights > 0)
    return inverse
