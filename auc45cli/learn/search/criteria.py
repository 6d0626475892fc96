"""Split criteria.

Each is an impurity: what one branch leaves unexplained, as a share of its node. A test's gain is the
node's impurity less the sum of its branches'. No impurity rises when rows are taken from a branch,
which is what lets the search rule out cuts that it has not tried.

Class weights are [classes, n] throughout: one column for each branch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, normalize

FEW_CLASSES = 10  # With more, nothing is done for each pair of classes, or for each class at each cut.
BASELINE = 0.5  # The AUC of a single node, whatever its label.


def max_auc(share: Floats) -> Floats:
    """MaxAUC: one branch's term of mAUC, given its shares of the node's two classes.

    Labelled positive, a branch adds half its share of the positives to AUC; labelled negative, half its share of the
    negatives. So the best of all labellings takes the larger in each branch, and none needs to be tried.
    """
    term: Floats = np.maximum(share[0], share[1]) / 2
    return term


def max_auc_labels(part: Floats, whole: Floats) -> Ints:
    """MaxAUC's labels: the class of which a part holds the largest share, the first on a tie."""
    label: Ints = (part / np.maximum(whole, TINY)).argmax(axis=0)
    return label


def auc_gain_ratio(auc_gain: Floats, split_info: Floats) -> Floats:
    """AUCGainRatio or, given an information gain, C4.5's gain ratio."""
    ratio: Floats = auc_gain / np.maximum(split_info, 1e-12)
    return ratio


def split_info(share: Floats) -> Floats:
    """One branch's term of SplitInfo, given its share of the node's weight."""
    return -_x_log_x(share)


def _x_log_x(amount: Floats) -> Floats:
    product: Floats = amount * np.log2(np.maximum(amount, TINY))
    return product


# Each is a term for one class's weight; and impurity times weight, from the whole weight and the sum of the terms.
SUMMED: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats, Floats], Floats]]] = {
    "gini": (np.square, lambda size, terms: size - terms / np.maximum(size, TINY)),
    "entropy": (_x_log_x, lambda size, terms: _x_log_x(size) - terms),
}


def weighted_impurity(name: str, part: Floats) -> Floats:
    """Gini impurity or entropy, times weight."""
    term, impurity = SUMMED[name]
    return impurity(part.sum(axis=0), term(part).sum(axis=0))


@dataclass(frozen=True)
class Criterion:
    """An impurity, set up for the nodes of one level."""

    name: str
    whole: Floats  # [classes, nodes]. Each node's class weights.
    root: Floats  # [classes, nodes]. Those of each node's root.

    @cached_property
    def size(self) -> Floats:
        size: Floats = self.whole.sum(axis=0)
        return size

    @cached_property
    def mix(self) -> Floats:
        """Each node's class shares, had the root's classes been equally common."""
        return normalize(self.whole * self.per_root_class, axis=0)

    @cached_property
    def per_root_class(self) -> Floats:
        return _inverse(self.root)

    @cached_property
    def _per_class(self) -> Floats:
        return _inverse(self.whole)

    @cached_property
    def _pair_weights(self) -> Floats:
        """Each class's weight in all the pairs that it is in."""
        weights: Floats = self.mix * (1 - self.mix)
        return weights

    def impurity(self, part: Floats, node: Ints) -> Floats:
        if self.name == "auc":
            return self._auc_lost(part * self._per_class.take(node, axis=1), node)
        impurity: Floats = weighted_impurity(self.name, part) / self.size.take(node)
        return impurity

    def _auc_lost(self, share: Floats, node: Ints) -> Floats:
        """What a branch would add to mAUC were it pure, less what it does add: half the smaller of two shares.

        With more classes, the mean over pairs. A pair counts by the product of its classes' `mix`,
        so that a stray row of a third class does not steer the node.
        """
        if len(share) == 2:
            short: Floats = (share[0] + share[1]) / 2 - max_auc(share)
            return short
        mix = self.mix.take(node, axis=1)
        lost = np.zeros(len(node))
        if (
            len(share) > FEW_CLASSES
        ):  # In falling order, each class has the smaller share in its pairs with those before.
            share, mix = np.ascontiguousarray(-share.T), np.ascontiguousarray(mix.T)
            order = share.argsort(axis=1) + np.arange(0, share.size, share.shape[1])[:, None]
            share, mix = share.take(order, mode="wrap"), mix.take(order, mode="wrap")
            lost -= np.einsum("nc,nc,nc->n", share, mix, mix.cumsum(axis=1) - mix)
        else:
            for one in range(len(share) - 1):
                lost += mix[one] * np.einsum("cn,cn->n", np.minimum(share[one], share[one + 1 :]), mix[one + 1 :])
        lost /= np.maximum(self._pair_weights.sum(axis=0), TINY).take(node)
        return lost

    def chance_spread(self) -> Floats:
        """The scale of TPR - FPR for a useless test at each node: sqrt(1/P + 1/N) with two classes."""
        spread: Floats = np.sqrt(2 * (normalize(self._pair_weights, axis=0) * self._per_class).sum(axis=0))
        return spread


def _inverse(weights: Floats) -> Floats:
    inverse: Floats = np.divide(1, weights, out=np.zeros(weights.shape), where=weights > 0)
    return inverse
