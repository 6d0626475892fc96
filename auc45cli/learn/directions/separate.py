"""This module edits a pruned tree so that leaves which are out of order touch less, and less has to be pooled.

Even where a direction is true, a tree's leaves can go against it. Two branches may cut one column at slightly different
thresholds, or only one of them may test it. A risky leaf then lies below a small part of a large, safe one, and pooling
the two whole leaves would lose much of the ranking. Two edits avoid that:

- *Aligning* changes a test on the path of one leaf to agree with a test of the same column on the path of the other.
- *Grafting* splits one leaf by a test on the path of the other, so that only the part that touches it is pooled.

Gains and costs are estimates of the squared error, with the classes balanced. The guarantee never depends on them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints
from auc45cli.learn.directions.editable import Node, Test, to_tree
from auc45cli.learn.directions.order import LeafOrder
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import Tree

_LEAF_COST = 0.0002  # A graft must save this much squared error, for the leaf that it adds.
_MIN_LOSS = 0.00002  # Two leaves are left alone if pooling them loses less than this.
_MAX_EDITS = 40  # This bounds the time, since each edit orders the leaves again.


class _Edit(NamedTuple):
    """An edit gives a node a test. That is a graft if the node is a leaf, and otherwise an alignment."""

    gain: float
    node: Node
    test: Test
    swaps_children: bool = False


@dataclass(frozen=True)
class Separator:
    """A separator edits the linked nodes of one tree."""

    original: Tree
    risk: Floats  # Shape [original nodes]. The class-balanced probability of the positive class.
    values: Floats  # Shape [columns, rows].
    row_shares: Floats  # Shape [rows]. With the classes balanced, these add up to 1 over the rows at the root.
    settings: GrowthSettings
    max_leaves: int | None

    def separate(self, root: Node) -> bool:
        """Edit the tree, whose root must have its rows, and return whether it has changed."""
        root.route(self.original.splits, self.values)
        tried: set[tuple[Node, Node]] = set()
        for n_edits in range(_MAX_EDITS):
            if not self._edit_once(root, tried):
                return n_edits > 0
        return True

    def _edit_once(self, root: Node, tried: set[tuple[Node, Node]]) -> bool:
        """Make the best edit for the worst pair of leaves that has one, and return whether there was any."""
        n_leaves = sum(not node.is_split for node in root.descendants())
        may_graft = self.max_leaves is None or n_leaves < self.max_leaves
        for lower, upper in self._violations(root):
            if (lower, upper) in tried:
                continue
            tried.add((lower, upper))
            edits = [*self._alignments(lower, upper), *self._alignments(upper, lower)]
            if may_graft:
                edits += [*self._grafts(lower, upper, is_upper=False), *self._grafts(upper, lower, is_upper=True)]
            for edit in sorted(edits, key=lambda edit: -edit.gain):
                if edit.gain > 0 and self._apply(edit):
                    return True
        return False

    def _violations(self, root: Node) -> list[tuple[Node, Node]]:
        """Return the pairs of a lower and an upper leaf that are out of order, with the costliest first."""
        nodes = root.descendants()
        tree = to_tree(nodes, self.original, np.array([node.is_split for node in nodes]))
        leaves = np.flatnonzero(tree.is_leaf)
        losses = {}
        for lower_index, upper_index in LeafOrder(tree, self.settings.monotonic_constraints).edges(leaves):
            lower = nodes[leaves[lower_index]]
            upper = nodes[leaves[upper_index]]
            if self.risk[lower.origin] > self.risk[upper.origin]:
                losses[lower, upper] = self._pooling_loss(lower, upper, lower.rows)
        return sorted((pair for pair in losses if losses[pair] > _MIN_LOSS), key=lambda pair: -losses[pair])

    def _pooling_loss(self, leaf: Node, other: Node, rows: Ints) -> float:
        """Return the squared error that is added if some rows of a leaf are pooled with all those of another."""
        share = self.row_shares[rows].sum()
        other_share = self.row_shares[other.rows].sum()
        gap = self.risk[leaf.origin] - self.risk[other.origin]
        return float(gap**2 * share * other_share / max(share + other_share, TINY))

    def _grafts(self, leaf: Node, other: Node, *, is_upper: bool) -> Iterator[_Edit]:
        """Yield the ways to split off the part of a leaf that touches another."""
        if len(leaf.path()) == self.settings.max_depth:
            return
        whole_loss = self._pooling_loss(leaf, other, leaf.rows)
        for ancestor, branch in _own_steps(other, leaf):
            test = ancestor.test
            direction = self.settings.monotonic_constraints[test.column] if np.isfinite(test.threshold) else 0
            is_riskier_part = (branch == 1) == (direction > 0)
            if direction and is_riskier_part != is_upper:  # Pooling this part would carry the rest of the leaf along.
                continue
            touching = leaf.rows[self._branches(test, leaf) == branch]
            if min(len(touching), len(leaf.rows) - len(touching)) >= self._min_rows:
                yield _Edit(whole_loss - self._pooling_loss(leaf, other, touching) - _LEAF_COST, leaf, test)

    def _alignments(self, leaf: Node, other: Node) -> Iterator[_Edit]:
        """Yield the ways to change a test on a leaf's path so that the leaf no longer touches another."""
        whole_loss = self._pooling_loss(leaf, other, leaf.rows)
        for ancestor, branch in _own_steps(leaf, other):
            for other_ancestor, other_branch in _own_steps(other, leaf):
                test = _aligned_test(ancestor.test, branch, other_ancestor.test, other_branch)
                if test is None:
                    continue
                swaps_children = branch == other_branch
                is_moved = (self._branches(test, ancestor) != self._branches(ancestor.test, ancestor)) != swaps_children
                first, second = ancestor.children
                gap = self.risk[first.origin] - self.risk[second.origin]
                cost = gap**2 * self.row_shares[ancestor.rows[is_moved]].sum()
                yield _Edit(whole_loss - cost, ancestor, test, swaps_children)

    def _apply(self, edit: _Edit) -> bool:
        """Make an edit unless it leaves too few rows in some leaf, and return whether it was made."""
        node = edit.node
        if not node.is_split:
            node.children = [Node(node.origin, node.test, parent=node) for _ in range(2)]
            node.is_split = True
            self._set_test(node, edit.test, swaps_children=False)
            return True
        old_test = node.test
        required_rows = {below: min(len(below.rows), self._min_rows) for below in node.descendants()}
        self._set_test(node, edit.test, swaps_children=edit.swaps_children)
        if all(len(below.rows) >= n_rows for below, n_rows in required_rows.items()):
            return True
        self._set_test(node, old_test, swaps_children=edit.swaps_children)
        return False

    def _set_test(self, node: Node, test: Test, *, swaps_children: bool) -> None:
        node.test = test
        if swaps_children:
            node.children.reverse()
        node.route(self.original.splits, self.values)

    def _branches(self, test: Test, node: Node) -> Ints:
        return test.branch_of(self.original.splits, self.values, node.rows)

    @property
    def _min_rows(self) -> float:
        return max(self.settings.min_leaf, 1)


def _own_steps(leaf: Node, other: Node) -> list[tuple[Node, int]]:
    """Return the two-way tests on a leaf's path that are not on another's, each with the branch that the leaf takes."""
    shared = {ancestor for ancestor, _ in other.path()}
    return [(node, branch) for node, branch in leaf.path() if node not in shared and len(node.children) == 2]


def _aligned_test(test: Test, branch: int, other: Test, other_branch: int) -> Test | None:
    """Return a test to replace `test`, so that no value takes both its `branch` and the other's, if there is one.

    A nominal test is replaced by the other one, so its node's children must be swapped if the two branches are equal.
    """
    if test.column != other.column:
        return None
    if np.isnan(test.threshold):
        return other
    if branch == other_branch or np.isinf(test.threshold) or np.isinf(other.threshold):
        return None
    threshold = max(test.threshold, other.threshold) if branch else min(test.threshold, other.threshold)
    missing = other_branch if other.missing == other_branch else test.missing
    aligned = replace(test, threshold=threshold, missing=missing)
    return None if aligned == test else aligned
