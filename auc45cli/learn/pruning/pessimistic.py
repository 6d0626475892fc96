"""This module implements C4.5's error-based pruning, with subtree raising."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, crosstab, expand_runs, run_argmax, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.search.scoring import WEIGHT_TOLERANCE
from auc45cli.model.tree import RoutedRows, Tree

_MIN_ERRORS_SAVED = 1e-3  # C4.5 collapses a subtree unless it saves more training errors than this.
_MAX_EXTRA_ERRORS = 0.1 + WEIGHT_TOLERANCE  # C4.5 prefers a simpler tree that has up to this many more errors.
# Blended rows multiply on their way down. To limit memory, nodes that have more entries than this are pruned in parts.
_MAX_ENTRIES = 2**18

# A task is a generator that yields the tasks which must finish before it continues.
_Task: TypeAlias = Iterator["_Task"]


def training_errors(weights: Floats) -> Floats:
    """Return the weight outside each node's majority class, given weights of shape [nodes, classes]."""
    errors: Floats = weights.sum(axis=1) - weights.max(axis=1)
    return errors


def estimated_errors(size: Floats, errors: Floats, confidence: float) -> Floats:
    """Return C4.5's upper confidence limit on the errors of each leaf, given its training weight and errors."""
    from statistics import NormalDist

    z = NormalDist().inv_cdf(1 - confidence)
    is_empty = size < WEIGHT_TOLERANCE
    size = np.where(is_empty, 1, size)

    # From one error up, the limit is that of Wilson's score interval with a continuity correction.
    errors_from_one = np.maximum(errors, 1)
    corrected = errors_from_one + 0.5
    deviation = np.sqrt(np.maximum(corrected * (1 - corrected / size) + z * z / 4, 0))
    limit = size * (corrected + z * z / 2 + z * deviation) / (size + z * z)
    added = np.where(corrected >= size, np.maximum(size - errors_from_one, 0), limit - errors_from_one)

    # With no errors, the exact binomial limit is used. Between no error and one, the two results are interpolated.
    added_without_errors = size * (1 - confidence ** (1 / np.maximum(size, TINY)))
    added = np.where(errors < 1, added_without_errors + errors * (added - added_without_errors), added)
    return np.where(is_empty, 0, errors + added)


def collapse(tree: Tree) -> Bools:
    """Return which nodes stay split, because their subtrees make fewer training errors than they would as leaves."""
    errors_as_leaf = training_errors(tree.weights)
    errors_as_subtree = tree.subtree_sums(errors_as_leaf * tree.is_leaf)
    return ~tree.is_leaf & (errors_as_subtree < errors_as_leaf - _MIN_ERRORS_SAVED)


def prune_pessimistic(grown: Tree, is_split: Bools, data: Dataset, routed: RoutedRows, confidence: float) -> list[Tree]:
    """Prune each of the grown trees further than `is_split` does. `routed` holds their training rows, at the roots."""
    pruner = _Pruner(grown, is_split, data, confidence)
    # A stack of tasks replaces recursion, so that a tree may be deeper than Python's recursion limit.
    stack = [pruner.prune(np.arange(grown.n_roots), routed)]
    while stack:
        subtask = next(stack[-1], None)
        if subtask is None:
            stack.pop()
        else:
            stack.append(subtask)
    recounted = replace(grown, weights=pruner.weights)
    return [recounted.subtree(root, pruner.is_split, pruner.replacement)[0] for root in range(grown.n_roots)]


class _Pruner:
    """A pruner holds the state of a forest that is being pruned.

    Its methods work on many nodes at once, none of which lies below another. They take the rows that have reached those
    nodes, and the `node` of each entry is an index into `nodes`, not into the tree.
    """

    def __init__(self, tree: Tree, is_split: Bools, data: Dataset, confidence: float) -> None:
        self.tree = tree
        self.data = data
        self.confidence = confidence
        tested_columns = np.unique(tree.splits.column[is_split])
        self.has_blended_rows = any(np.isnan(data.values[column]).any() for column in tested_columns)

        # These arrays have an element for each node of the tree, and change as it is pruned.
        self.is_split = is_split.copy()
        self.replacement = np.arange(len(tree))  # The node whose split and children it has, after subtree raising.
        self.weights = tree.weights.copy()  # Shape [nodes, classes].
        self.subtree_errors = np.zeros(len(tree))  # The estimated errors of its pruned subtree.

    def prune(self, nodes: Ints, routed: RoutedRows) -> _Task:
        """Prune below the nodes. Then keep each node, make it a leaf, or replace it by its largest child's subtree."""
        if self._needs_parts(nodes, routed):
            yield from (self.prune(*half) for half in _halves(nodes, routed))
            return
        self.weights[nodes] = self._class_weights(routed, len(nodes))
        self.subtree_errors[nodes] = self._errors_as_leaves(self.weights[nodes])
        nodes, routed = _select_nodes(nodes, routed, self.is_split[nodes])
        if not len(nodes):
            return
        children, parent, at_children = self._descend(nodes, routed)
        largest = _largest_children(at_children, parent, len(nodes))
        # Raising adds the other children's rows to the largest child's subtree. Its own rows stay where they are,
        # unless some are blended, because their fractions may then change.
        rerouted = routed if self.has_blended_rows else routed.where(at_children.node != largest.take(routed.node))
        yield self.prune(children, at_children)

        errors_as_leaf = self.subtree_errors[nodes]
        errors_if_kept = np.bincount(parent, self.subtree_errors[children])
        errors_if_raised = self._errors_if_raised(children[largest], rerouted)
        becomes_leaf = errors_as_leaf <= errors_if_kept + _MAX_EXTRA_ERRORS
        becomes_leaf &= errors_as_leaf <= errors_if_raised + _MAX_EXTRA_ERRORS
        is_replaced = ~becomes_leaf & (errors_if_raised <= errors_if_kept + _MAX_EXTRA_ERRORS)
        self.is_split[nodes[becomes_leaf]] = False
        self.subtree_errors[nodes] = np.where(becomes_leaf, errors_as_leaf, errors_if_kept)
        if is_replaced.any():
            replaced = nodes[is_replaced]
            raised = children[largest[is_replaced]]
            self.replacement[replaced] = self.replacement[raised]
            self.is_split[replaced] = self.is_split[raised]
            yield self.prune(*_select_nodes(nodes, routed, is_replaced))  # With its new rows, it is pruned again.

    def _errors_if_raised(self, nodes: Ints, rerouted: RoutedRows) -> Floats:
        """Return the estimated errors that each node's subtree would make if it had all the rows of its parent.

        If any rows are blended, `rerouted` holds all those rows. Otherwise it holds only those that the node lacks.
        """
        total = np.zeros(len(nodes))
        origin = np.arange(len(nodes))  # As the loop descends, this is the given node that each node lies below.
        while len(nodes):
            if self._needs_parts(nodes, rerouted):
                remaining = np.concatenate([self._errors_if_raised(*half) for half in _halves(nodes, rerouted)])
                return total + np.bincount(origin, remaining, len(total))
            weights = self._class_weights(rerouted, len(nodes))
            gets_rows = weights.any(axis=1)
            descends = self.is_split[nodes] & gets_rows
            if self.has_blended_rows:
                errors = self._errors_as_leaves(weights)
            else:  # A subtree that gets no new rows keeps its estimate, so it need not be visited.
                errors_with_new_rows = self._errors_as_leaves(weights + self.weights[nodes])
                errors = np.where(gets_rows, errors_with_new_rows, self.subtree_errors[nodes])
            total += np.bincount(origin, errors * ~descends, len(total))
            nodes, parent, rerouted = self._descend(*_select_nodes(nodes, rerouted, descends))
            origin = origin[descends][parent]
        return total

    def _descend(self, nodes: Ints, routed: RoutedRows) -> tuple[Ints, Ints, RoutedRows]:
        """Return the nodes' children, the index in `nodes` of each child's parent, and the rows at the children."""
        replacement = self.replacement[nodes]
        splits = self.tree.splits.take(replacement, self.is_split[nodes])
        parent, branch = expand_runs(splits.branches)
        children = self.tree.first_child[replacement][parent] + branch
        return children, parent, splits.descend(routed, self.data.values)

    def _needs_parts(self, nodes: Ints, routed: RoutedRows) -> bool:
        """Return whether the nodes have too many entries to be handled at once, and can be divided."""
        return self.has_blended_rows and len(nodes) > 1 and len(routed) > _MAX_ENTRIES

    def _class_weights(self, routed: RoutedRows, n_nodes: int) -> Floats:
        """Return the weights of the entries, in the shape [nodes, classes]."""
        labels = self.data.labels.take(routed.row, mode="wrap")
        return crosstab(routed.node, labels, (n_nodes, self.data.n_classes), routed.weight)

    def _errors_as_leaves(self, weights: Floats) -> Floats:
        """Return the estimated errors of leaves with weights of shape [leaves, classes]."""
        return estimated_errors(weights.sum(axis=1), training_errors(weights), self.confidence)


def _largest_children(at_children: RoutedRows, parent: Ints, n_parents: int) -> Ints:
    """Return the index of each parent's child with the most weight.

    A tie goes to the last child. `run_argmax` takes the first, so it is given the children in reverse.
    """
    n_children = len(parent)
    size = sum_by(at_children.node, at_children.weight, n_children)
    index_from_end = run_argmax(size[::-1], parent[::-1], n_parents, WEIGHT_TOLERANCE)
    return (n_children - 1 - index_from_end)[::-1]


def _halves(nodes: Ints, routed: RoutedRows) -> Iterator[tuple[Ints, RoutedRows]]:
    """Yield the first half of the nodes with their entries, and then the second half."""
    in_first_half = np.arange(len(nodes)) < len(nodes) // 2
    yield _select_nodes(nodes, routed, in_first_half)
    yield _select_nodes(nodes, routed, ~in_first_half)


def _select_nodes(nodes: Ints, routed: RoutedRows, keep: Bools) -> tuple[Ints, RoutedRows]:
    """Return the nodes that a mask selects, and their entries, which are renumbered to match."""
    if keep.all():
        return nodes, routed
    routed = routed.where(keep.take(routed.node, mode="wrap"))
    new_index = np.cumsum(keep) - 1
    return nodes[keep], routed.with_nodes(new_index.take(routed.node, mode="wrap"))
