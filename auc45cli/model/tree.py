"""This module stores trees as flat arrays, and routes rows down them.

Where an index cannot be out of range, `take` is called with `mode="wrap"`, which is its fastest mode.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, expand_runs, normalize, run_offsets, sum_by
from auc45cli.data.dataset import Dataset

LEAF = -1  # A node with this in place of a column has no test.
BLEND = -1  # In place of a branch, this sends a fraction of the row down every branch, as C4.5 does.
_MIN_BRANCH_FRACTION = 1e-6  # C4.5 sends nothing down a branch that would get a smaller fraction of a row.
_ROWS_PER_CHUNK = 2**15  # Routing this many rows at a time keeps their arrays in the processor's cache.
_MAX_LOOKUP_TABLE_SIZE = 2**22  # Beyond this size, a category's branch is found by binary search and not in a table.


@dataclass(frozen=True)
class RoutedRows:
    """This class holds rows on their way down a tree, as one entry for each row at each node that it has reached.

    A blended row has several entries, each with a fraction of its weight. All the arrays have the shape [entries].
    """

    node: Ints
    row: Ints
    weight: Floats | None = None  # This is None while every weight is 1.

    def __len__(self) -> int:
        return len(self.row)

    def take(self, index: Ints) -> "RoutedRows":
        """Return the entries at these positions."""
        weight = None if self.weight is None else self.weight.take(index, mode="wrap")
        return RoutedRows(self.node.take(index, mode="wrap"), self.row.take(index, mode="wrap"), weight)

    def slice(self, start: int, stop: int) -> "RoutedRows":
        """Return a range of the entries, without copying them."""
        weight = None if self.weight is None else self.weight[start:stop]
        return RoutedRows(self.node[start:stop], self.row[start:stop], weight)

    def where(self, keep: Bools) -> "RoutedRows":
        """Return the entries that a mask selects."""
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def with_nodes(self, node: Ints) -> "RoutedRows":
        """Return the same entries at other nodes."""
        return RoutedRows(node, self.row, self.weight)

    @staticmethod
    def concatenate(parts: Sequence["RoutedRows"]) -> "RoutedRows":
        """Return the entries of all the parts."""
        if len(parts) == 1:
            return parts[0]
        weight = None
        if any(part.weight is not None for part in parts):
            weight = np.concatenate([np.ones(len(part)) if part.weight is None else part.weight for part in parts])
        node = np.concatenate([part.node for part in parts])
        row = np.concatenate([part.row for part in parts])
        return RoutedRows(node, row, weight)


@dataclass(frozen=True)
class Splits:
    """This class holds the test, if any, at each of some nodes. Their children are numbered from 0, node by node."""

    column: Ints  # Shape [nodes]. The tested column, or LEAF.
    branches: Ints  # Shape [nodes]. The number of branches, which is 0 at a leaf.
    # Shape [nodes]. Values up to the threshold take branch 0, and higher ones branch 1. It is NaN for a nominal
    # column. An infinite threshold makes a test that asks only whether the value is missing.
    threshold: Floats
    missing: Ints  # Shape [nodes]. The branch that a missing value takes, or BLEND.
    other: Ints  # Shape [nodes]. The branch that a category takes if it is not listed, or BLEND.
    n_listed: Ints  # Shape [nodes]. The number of categories that a nominal test lists.
    listed: Ints  # Shape [sum of n_listed]. The listed categories, node by node, and rising within each node.
    listed_branch: Ints  # Shape [sum of n_listed]. The branch that each listed category takes.

    def __len__(self) -> int:
        return len(self.column)

    @staticmethod
    def concatenate(parts: Sequence["Splits"]) -> "Splits":
        """Return the nodes of all the parts."""
        return Splits(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Splits)))

    def take(self, nodes: Ints, is_split: Bools) -> "Splits":
        """Return the given nodes. Those that `is_split` marks keep their tests, and the others become leaves."""
        n_listed = self.n_listed[nodes] * is_split
        node_of_listed, position = expand_runs(n_listed)
        kept = self.listed_start[nodes][node_of_listed] + position
        return Splits(
            column=np.where(is_split, self.column[nodes], LEAF),
            branches=self.branches[nodes] * is_split,
            threshold=np.where(is_split, self.threshold[nodes], np.nan),
            missing=self.missing[nodes] * is_split,
            other=self.other[nodes] * is_split,
            n_listed=n_listed,
            listed=self.listed[kept],
            listed_branch=self.listed_branch[kept],
        )

    @cached_property
    def listed_start(self) -> Ints:
        """Return the position in `listed` of each node's first category."""
        return run_offsets(self.n_listed)

    @cached_property
    def child_start(self) -> Ints:
        """Return the number of each node's first child."""
        return run_offsets(self.branches)

    @cached_property
    def parent_of_child(self) -> Ints:
        """Return the node that each child belongs to."""
        return np.repeat(np.arange(len(self)), self.branches)

    def branch_of(self, routed: RoutedRows, values: Floats) -> Ints:
        """Return the branch that each entry takes at its node, which must have a test.

        `values` has the shape [columns, rows].
        """
        node = routed.node
        column_start = (self.column * values.shape[1]).take(node, mode="wrap")
        value = values.take(column_start + routed.row, mode="wrap")
        branch: Ints = (value > self.threshold.take(node, mode="wrap")).astype(np.intp)
        is_missing = np.isnan(value)
        if len(self.listed):
            nominal = np.flatnonzero((self.n_listed > 0).take(node) & ~is_missing)
            branch[nominal] = self.category_branch(node[nominal], value[nominal].astype(np.intp))
        if is_missing.any():
            # NaN is not above any threshold, so these entries still have branch 0, and adding sets their branch.
            branch += is_missing * self.missing.take(node, mode="wrap")
        return branch

    def descend(self, routed: RoutedRows, values: Floats, child_weight: Floats | None = None) -> RoutedRows:
        """Move each entry from its node to the child that its test selects.

        A blended entry is divided among the children in proportion to `child_weight`. By default, that is the weight
        of the other entries that went to each child.
        """
        branch = self.branch_of(routed, values)
        at_children = routed.with_nodes(self.child_start.take(routed.node, mode="wrap") + branch)
        if branch.min(initial=0) != BLEND:
            return at_children
        unblended = at_children.where(branch != BLEND)
        if child_weight is None:
            child_weight = sum_by(unblended.node, unblended.weight, len(self.parent_of_child))
        fractions = self._divide_among_children(routed.where(branch == BLEND), child_weight)
        return RoutedRows.concatenate([unblended, *fractions])

    def _divide_among_children(self, blended: RoutedRows, child_weight: Floats) -> list[RoutedRows]:
        """Return the fractions of the entries that go to their nodes' first children, second children, and so on."""
        parent = self.parent_of_child
        parent_weight = np.bincount(parent, child_weight, len(self))[parent]
        # If no child has any weight, the children get equal fractions.
        fraction = np.divide(child_weight, parent_weight, out=1 / self.branches[parent], where=parent_weight > 0)
        receivers = np.flatnonzero(fraction > _MIN_BRANCH_FRACTION)
        n_receivers = np.bincount(parent[receivers], minlength=len(self))
        first_receiver = run_offsets(n_receivers)
        parts = []
        for position in range(n_receivers.max()):
            blended = blended.where((n_receivers > position).take(blended.node, mode="wrap"))
            child = receivers.take(first_receiver + position, mode="clip").take(blended.node, mode="wrap")
            weight = fraction.take(child, mode="wrap")
            parts.append(RoutedRows(child, blended.row, weight if blended.weight is None else weight * blended.weight))
        return parts

    @cached_property
    def _category_lookup(self) -> tuple[int, Ints, Ints | None]:
        """Return a stride, the key of each listed category, and a table from key to branch if that is small enough.

        The key of a category at a node is `node * stride + category`. The stride leaves room for one category above
        all the listed ones, which stands for every higher category.
        """
        stride = int(self.listed.max()) + 2
        keys = np.repeat(np.arange(len(self)), self.n_listed) * stride + self.listed
        if len(self) * stride > _MAX_LOOKUP_TABLE_SIZE:
            return stride, keys, None
        table = np.repeat(self.other, stride)
        table[keys] = self.listed_branch
        return stride, keys, table

    def category_branch(self, node: Ints, category: Ints) -> Ints:
        """Return the branch that each category takes at the corresponding node."""
        stride, listed_keys, table = self._category_lookup
        keys = node * stride + np.minimum(category, stride - 1)
        if table is not None:
            branch: Ints = table.take(keys)
            return branch
        position = np.minimum(np.searchsorted(listed_keys, keys), len(listed_keys) - 1)
        return np.where(listed_keys[position] == keys, self.listed_branch[position], self.other[node])


@dataclass(frozen=True)
class Tree:
    """This class holds one tree, or a forest, in breadth-first order.

    The roots come first, and the children of each node are next to each other.
    """

    splits: Splits
    weights: Floats  # Shape [nodes, classes]. The training weight of each class that reached each node.

    def __len__(self) -> int:
        return len(self.splits)

    @cached_property
    def n_roots(self) -> int:
        """Return the number of trees."""
        return len(self) - int(self.splits.branches.sum())

    @cached_property
    def is_leaf(self) -> Bools:
        """Return whether each node is a leaf."""
        is_leaf: Bools = self.splits.branches == 0
        return is_leaf

    @cached_property
    def first_child(self) -> Ints:
        """Return the index of each node's first child."""
        return self.splits.child_start + self.n_roots

    @cached_property
    def parent(self) -> Ints:
        """Return each node's parent. A root is its own parent."""
        return np.concatenate([np.arange(self.n_roots), self.splits.parent_of_child])

    @cached_property
    def levels(self) -> list[slice]:
        """Return the nodes at each depth."""
        levels = [slice(0, self.n_roots)]
        while levels[-1].stop < len(self):
            last = levels[-1].stop - 1
            levels.append(slice(last + 1, int(self.first_child[last] + self.splits.branches[last])))
        return levels

    def children(self, node: int) -> range:
        """Return the indexes of a node's children."""
        return range(self.first_child[node], self.first_child[node] + self.splits.branches[node])

    def child_sums(self, amounts: Floats) -> Floats:
        """Return, for each node, the sum of an amount over its children."""
        return sum_by(self.splits.parent_of_child, amounts[self.n_roots :], len(self))

    def subtree_sums(self, amounts: Floats) -> Floats:
        """Return, for each node, the sum of an amount over that node and all its descendants."""
        sums = amounts.copy()
        for level in reversed(self.levels[1:]):
            np.add.at(sums, self.parent[level], sums[level])
        return sums

    def leaf_mask(self, is_split: Bools) -> Bools:
        """Return which nodes are leaves once the tree is pruned so that only the marked nodes are split.

        `is_split` has the shape [nodes], or [subtrees, nodes] for several prunings at once.
        """
        is_reached = is_split[..., self.parent]
        is_reached[..., 0] = True
        return is_reached & ~is_split

    def count_leaves(self, is_split: Bools) -> int:
        """Return the number of leaves once the tree is pruned so that only the marked nodes are split."""
        return 1 + int((self.splits.branches[is_split] - 1).sum())

    def subtree(
        self, root: int = 0, is_split: Bools | None = None, replacement: Ints | None = None
    ) -> tuple["Tree", Ints]:
        """Return the tree below a node, and the index that each of its nodes had in this tree.

        Only the nodes that `is_split` marks keep their children. Each node takes the test and the children of its
        `replacement`, which is how C4.5's subtree raising is applied.
        """
        if is_split is None:
            is_split = ~self.is_leaf
        if replacement is None:
            replacement = np.arange(len(self))
        levels = [np.array([root])]
        while is_split[levels[-1]].any():
            parents = replacement[levels[-1][is_split[levels[-1]]]]
            parent_of_child, position = expand_runs(self.splits.branches[parents])
            levels.append(self.first_child[parents][parent_of_child] + position)
        nodes = np.concatenate(levels)
        return Tree(self.splits.take(replacement[nodes], is_split[nodes]), self.weights[nodes]), nodes

    def route(self, values: Floats, routed: RoutedRows) -> RoutedRows:
        """Send rows from their present nodes down to the leaves."""
        starts = range(0, max(len(routed), 1), _ROWS_PER_CHUNK)
        chunks = [self._route_chunk(values, routed.slice(start, start + _ROWS_PER_CHUNK)) for start in starts]
        return RoutedRows.concatenate(chunks)

    @cached_property
    def _child_weight(self) -> Floats:
        """Return the total training weight of each node but the roots."""
        weight: Floats = self.weights[self.n_roots :].sum(axis=1)
        return weight

    def _route_chunk(self, values: Floats, routed: RoutedRows) -> RoutedRows:
        """Move the entries down a level at a time, and set aside those that have reached a leaf."""
        arrived: list[RoutedRows] = []
        while True:
            at_leaf = self.is_leaf.take(routed.node, mode="wrap")
            if at_leaf.all():
                return RoutedRows.concatenate([*arrived, routed])
            if at_leaf.any():
                arrived.append(routed.where(at_leaf))
            routed = self.splits.descend(routed.where(~at_leaf), values, self._child_weight)
            routed = routed.with_nodes(routed.node + self.n_roots)

    def node_weights(self, data: Dataset, rows: Ints) -> Floats:
        """Return the weight of the given rows that passes through each node, in the shape [nodes, classes]."""
        row_weights = None if data.weights is None else data.weights[rows]
        routed = self.route(data.values, at_root(rows, row_weights))
        return self.subtree_sums(crosstab(routed.node, data.labels[routed.row], self.weights.shape, routed.weight))

    def class_shares(self) -> Floats:
        """Return each class's share of each node's training weight. An empty node has the shares of its parent."""
        shares = normalize(self.weights)
        is_empty = self.weights.sum(axis=1) == 0
        if is_empty.any():
            for level in self.levels[1:]:
                shares[level] = np.where(is_empty[level, None], shares[self.parent[level]], shares[level])
        return shares


def at_root(rows: Ints, weight: Floats | None = None) -> RoutedRows:
    """Return the given rows, placed at the root of a single tree."""
    return RoutedRows(np.zeros(len(rows), np.intp), rows, weight)
