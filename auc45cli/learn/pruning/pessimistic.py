"""C4.5's error-based pruning, with subtree raising."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, crosstab, expand_runs, run_argmax
from auc45cli.data.dataset import Dataset
from auc45cli.learn.search.segments import WEIGHT_TOLERANCE
from auc45cli.model.tree import RoutedRows, Tree

_COLLAPSE_SLACK = 1e-3  # A subtree must save more training errors than this to stay.
_MOST_ROWS = 2**18  # Blended rows multiply on their way down, so more than this go in parts.
_PRUNE_SLACK = 0.1 + WEIGHT_TOLERANCE  # The simpler tree may be estimated to make this many more errors.


def errors(weights: Floats) -> Floats:
    """The weight outside the majority class, for each of [nodes, classes]."""
    wrong: Floats = weights.sum(axis=1) - weights.max(axis=1)
    return wrong


def estimated_errors(size: Floats, wrong: Floats, confidence: float) -> Floats:
    """The upper confidence limit on the errors of a leaf that has `wrong` of `size` in training."""
    from statistics import NormalDist

    z = NormalDist().inv_cdf(1 - confidence)
    empty = size < WEIGHT_TOLERANCE
    size = np.where(empty, 1, size)
    at_least_one = np.maximum(wrong, 1)
    corrected = at_least_one + 0.5
    root = np.sqrt(np.maximum(corrected * (1 - corrected / size) + z * z / 4, 0))
    limit = size * (corrected + z * z / 2 + z * root) / (size + z * z)
    extra = np.where(corrected >= size, np.maximum(size - at_least_one, 0), limit - at_least_one)
    extra_of_none = size * (1 - confidence ** (1 / np.maximum(size, TINY)))
    extra = np.where(wrong < 1, extra_of_none + wrong * (extra - extra_of_none), extra)
    return np.where(empty, 0, wrong + extra)


def collapse(tree: Tree) -> Bools:
    """The nodes whose subtrees make fewer training errors than they would as leaves."""
    own = errors(tree.weights)
    return ~tree.is_leaf & (tree.subtree_sums(own * tree.is_leaf) < own - _COLLAPSE_SLACK)


def prune_pessimistic(grown: Tree, is_split: Bools, data: Dataset, flow: RoutedRows, confidence: float) -> list[Tree]:
    """Prune every tree of `grown` further, given the rows that each was grown on."""
    pruner = _Pruner(grown, is_split, data, confidence)
    # Each step yields the steps that must finish before it goes on: recursion, at any depth.
    steps = [pruner.prune(np.arange(grown.n_roots), flow)]
    while steps:
        deeper = next(steps[-1], None)
        if deeper is None:
            steps.pop()
        else:
            steps.append(deeper)
    refitted = replace(grown, weights=pruner.weights)
    return [refitted.subtree(root, pruner.is_split, pruner.stand_in)[0] for root in range(grown.n_roots)]


class _Pruner:
    """Works on sets of nodes, none below another. A flow's `node` is a place in such a set."""

    def __init__(self, tree: Tree, is_split: Bools, data: Dataset, confidence: float) -> None:
        self.tree, self.data, self.confidence = tree, data, confidence
        self.is_split = is_split.copy()
        self.stand_in = np.arange(len(tree))  # The node whose test and children each node now has.
        self.weights = tree.weights.copy()
        self.estimate = np.zeros(len(tree))  # The estimated errors of each pruned subtree.
        tested = np.unique(tree.splits.column[self.is_split])
        self.blends = any(np.isnan(data.values[column]).any() for column in tested)

    def prune(self, nodes: Ints, flow: RoutedRows) -> Iterator[Any]:
        if self.blends and _is_too_large(nodes, flow):
            yield from (self.prune(*half) for half in _halves(nodes, flow))
            return
        self.weights[nodes] = self._count(flow, len(nodes))
        self.estimate[nodes] = self._as_leaves(self.weights[nodes])
        nodes, flow = _subset(nodes, flow, self.is_split[nodes])
        if not len(nodes):
            return
        children, owner, below = self._descend(nodes, flow)
        # The last of equally heavy children counts as the heaviest.
        sizes = np.bincount(below.node, below.weight, len(children))[::-1].astype(float)
        heavy = (len(children) - 1 - run_argmax(sizes, owner[::-1], len(nodes), WEIGHT_TOLERANCE))[::-1]
        # Unless shares of blended rows change, the heaviest child's own rows stay where they are.
        newcomers = flow if self.blends else flow.where(below.node != heavy.take(flow.node))
        yield self.prune(children, below)

        as_leaf, as_is = self.estimate[nodes], np.bincount(owner, self.estimate[children])
        raised = self._raised_errors(children[heavy], newcomers)
        to_leaf = (as_leaf <= as_is + _PRUNE_SLACK) & (as_leaf <= raised + _PRUNE_SLACK)
        to_raise = ~to_leaf & (raised <= as_is + _PRUNE_SLACK)
        self.is_split[nodes[to_leaf]] = False
        self.estimate[nodes] = np.where(to_leaf, as_leaf, as_is)
        if to_raise.any():
            risen = children[heavy[to_raise]]
            self.stand_in[nodes[to_raise]], self.is_split[nodes[to_raise]] = self.stand_in[risen], self.is_split[risen]
            yield self.prune(*_subset(nodes, flow, to_raise))

    def _raised_errors(self, nodes: Ints, newcomers: RoutedRows) -> Floats:
        """The estimated errors of each node's subtree, were it given its parent's rows."""
        total = np.zeros(len(nodes))
        top = np.arange(len(nodes))
        while len(nodes):
            if self.blends and _is_too_large(nodes, newcomers):
                below = np.concatenate([self._raised_errors(*half) for half in _halves(nodes, newcomers)])
                return total + np.bincount(top, below, len(total))
            weights = self._count(newcomers, len(nodes))
            touched = weights.any(axis=1)
            deeper = self.is_split[nodes] & touched
            if self.blends:
                estimate = self._as_leaves(weights)
            else:
                estimate = np.where(touched, self._as_leaves(weights + self.weights[nodes]), self.estimate[nodes])
            total += np.bincount(top, estimate * ~deeper, len(total))
            nodes, owner, newcomers = self._descend(*_subset(nodes, newcomers, deeper))
            top = top[deeper][owner]
        return total

    def _descend(self, nodes: Ints, flow: RoutedRows) -> tuple[Ints, Ints, RoutedRows]:
        """The nodes' children, the place of each one's parent, and the rows at the children."""
        tested = self.stand_in[nodes]
        tests = self.tree.splits.take(tested, self.is_split[nodes])
        owner, place = expand_runs(tests.branches)
        return self.tree.first_child[tested][owner] + place, owner, tests.descend(flow, self.data.values)

    def _count(self, flow: RoutedRows, n_nodes: int) -> Floats:
        return crosstab(
            flow.node, self.data.labels.take(flow.row, mode="wrap"), (n_nodes, self.data.n_classes), flow.weight
        )

    def _as_leaves(self, weights: Floats) -> Floats:
        return estimated_errors(weights.sum(axis=1), errors(weights), self.confidence)


def _is_too_large(nodes: Ints, flow: RoutedRows) -> bool:
    return len(nodes) > 1 and len(flow) > _MOST_ROWS


def _halves(nodes: Ints, flow: RoutedRows) -> Iterator[tuple[Ints, RoutedRows]]:
    is_first = np.arange(len(nodes)) < len(nodes) // 2
    return (_subset(nodes, flow, keep) for keep in (is_first, ~is_first))


def _subset(nodes: Ints, flow: RoutedRows, keep: Bools) -> tuple[Ints, RoutedRows]:
    if keep.all():
        return nodes, flow
    flow = flow.where(keep.take(flow.node, mode="wrap"))
    return nodes[keep], flow.with_nodes((np.cumsum(keep) - 1).take(flow.node, mode="wrap"))
