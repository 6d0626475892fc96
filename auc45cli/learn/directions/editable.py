"""This module holds a tree of linked nodes, whose tests can be changed. The flat arrays of `Tree` do not allow that."""

from dataclasses import dataclass, field, replace

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.model.tree import RoutedRows, Splits, Tree


@dataclass(frozen=True)
class Test:
    """A test is that of a node of the original tree, perhaps with another threshold or branch for missing values."""

    source: int  # The node of the original tree.
    column: int
    threshold: float  # This is NaN for a nominal column, and infinite for a test of whether the value is missing.
    missing: int

    def branch_of(self, splits: Splits, values: Floats, rows: Ints) -> Ints:
        """Return the branch that each row takes. `splits` are those of the original tree."""
        value = values[self.column].take(rows)
        if np.isnan(self.threshold):
            branch = splits.branch_of(RoutedRows(np.full(len(rows), self.source), rows), values)
        else:
            branch = (value > self.threshold).astype(np.intp)
        return np.where(np.isnan(value), self.missing, branch)


@dataclass(eq=False)
class Node:
    """A node that is not split may still have a test and children, which pruning has removed."""

    origin: int  # The node of the original tree that this one is, or is a part of.
    test: Test
    is_split: bool = False
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)
    rows: Ints = field(default_factory=lambda: np.empty(0, np.intp))

    def path(self) -> list[tuple["Node", int]]:
        """Return each ancestor, from the root down, with the branch that leads towards this node."""
        steps = []
        node = self
        while node.parent is not None:
            steps.append((node.parent, node.parent.children.index(node)))
            node = node.parent
        return steps[::-1]

    def descendants(self, *, with_pruned: bool = False) -> list["Node"]:
        """Return this node and those under it, in breadth-first order."""
        nodes = [self]
        for node in nodes:
            if node.is_split or with_pruned:
                nodes += node.children
        return nodes

    def route(self, splits: Splits, values: Floats) -> None:
        """Send this node's rows down to the leaves of the pruned tree."""
        for node in self.descendants():
            if node.is_split:
                branch = node.test.branch_of(splits, values, node.rows)
                for index, child in enumerate(node.children):
                    child.rows = node.rows[branch == index]


def to_nodes(tree: Tree, is_split: Bools) -> Node:
    """Return the root of a copy of a pruned tree."""
    splits = tree.splits
    tests = map(Test, range(len(tree)), splits.column.tolist(), splits.threshold.tolist(), splits.missing.tolist())
    nodes = [Node(test.source, test, bool(is_split[test.source])) for test in tests]
    for node, parent in zip(nodes[1:], tree.parent[1:].tolist(), strict=True):
        node.parent = nodes[parent]
        nodes[parent].children.append(node)
    return nodes[0]


def to_tree(nodes: list[Node], original: Tree, has_test: Bools) -> Tree:
    """Return the tree of nodes that are listed in breadth-first order. Each has the weights of its origin."""
    tests = [node.test for node in nodes]
    splits = replace(
        original.splits.take(np.array([test.source for test in tests]), has_test),
        threshold=np.where(has_test, [test.threshold for test in tests], np.nan),
        missing=np.where(has_test, [test.missing for test in tests], 0),
    )
    return Tree(splits, original.weights[[node.origin for node in nodes]])
