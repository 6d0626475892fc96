"""Trees as flat arrays, and how rows go down them.

Where an index cannot be out of range, `take` is told to wrap, which is its quickest way.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, expand_runs, normalize, run_offsets, sum_by
from auc45cli.data.dataset import Dataset

LEAF = -1  # In `column`: no test.
BLEND = -1  # As a branch: a share of the row goes down every branch, as in C4.5.
_LEAST_SHARE = 1e-6  # C4.5 sends nothing down a branch with a smaller share than this.
_ROWS_IN_CACHE = 2**15
_MOST_LOOKUP_CELLS = 2**22  # Past this, categories are found by bisection rather than in a table.


@dataclass(frozen=True)
class RoutedRows:
    """Rows on their way down. A blended row appears at several nodes, with part of its weight."""

    node: Ints
    row: Ints
    weight: Floats | None = None  # None while every weight is 1.

    def __len__(self) -> int:
        return len(self.row)

    def take(self, index: Ints) -> "RoutedRows":
        weight = None if self.weight is None else self.weight.take(index, mode="wrap")
        return RoutedRows(self.node.take(index, mode="wrap"), self.row.take(index, mode="wrap"), weight)

    def part(self, some: slice) -> "RoutedRows":
        return RoutedRows(self.node[some], self.row[some], None if self.weight is None else self.weight[some])

    def where(self, keep: Bools) -> "RoutedRows":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def moved(self, node: Ints) -> "RoutedRows":
        return RoutedRows(node, self.row, self.weight)

    @staticmethod
    def join(flows: Sequence["RoutedRows"]) -> "RoutedRows":
        if len(flows) == 1:
            return flows[0]
        weight = None
        if any(flow.weight is not None for flow in flows):
            weight = np.concatenate([np.ones(len(flow)) if flow.weight is None else flow.weight for flow in flows])
        return RoutedRows(
            np.concatenate([flow.node for flow in flows]), np.concatenate([flow.row for flow in flows]), weight
        )


@dataclass(frozen=True)
class Splits:
    """One test, or none, for each of some nodes. Their children are numbered from 0, node by node."""

    column: Ints  # [nodes]
    branches: Ints  # [nodes]. 0 at a leaf.
    threshold: Floats  # [nodes]. Branch 0 is `<=`. NaN if nominal; inf asks only whether the value is missing.
    missing: Ints  # [nodes]. The branch of a missing value.
    other: Ints  # [nodes]. The branch of a category that is not listed.
    n_listed: Ints  # [nodes]
    listed: Ints  # [sum of n_listed]. Categories, node by node, rising within a node.
    listed_branch: Ints  # [sum of n_listed]

    def __len__(self) -> int:
        return len(self.column)

    @staticmethod
    def join(parts: Sequence["Splits"]) -> "Splits":
        return Splits(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Splits)))

    def take(self, nodes: Ints, is_split: Bools) -> "Splits":
        """These nodes' tests where `is_split` is set, and leaves elsewhere."""
        n_listed = self.n_listed[nodes] * is_split
        owner, place = expand_runs(n_listed)
        kept = self.listed_start[nodes][owner] + place
        return Splits(
            np.where(is_split, self.column[nodes], LEAF),
            self.branches[nodes] * is_split,
            np.where(is_split, self.threshold[nodes], np.nan),
            self.missing[nodes] * is_split,
            self.other[nodes] * is_split,
            n_listed,
            self.listed[kept],
            self.listed_branch[kept],
        )

    @cached_property
    def listed_start(self) -> Ints:
        return run_offsets(self.n_listed)

    @cached_property
    def child_start(self) -> Ints:
        return run_offsets(self.branches)

    @cached_property
    def child_owner(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.branches)

    def branch_of(self, flow: RoutedRows, values: Floats) -> Ints:
        """The branch that each row takes at its node, which must have a test."""
        node = flow.node
        value = values.take((self.column * values.shape[1]).take(node, mode="wrap") + flow.row, mode="wrap")
        branch: Ints = (value > self.threshold.take(node, mode="wrap")).astype(np.intp)
        gap = np.isnan(value)
        if len(self.listed):
            at = np.flatnonzero((self.n_listed > 0).take(node) & ~gap)
            branch[at] = self._category_branch(node[at], value[at].astype(np.intp))
        if gap.any():  # A gap is above no threshold, so its branch is still 0.
            branch += gap * self.missing.take(node, mode="wrap")
        return branch

    def descend(self, flow: RoutedRows, values: Floats, child_weight: Floats | None = None) -> RoutedRows:
        """Move rows to their children.

        Blended rows are shared out by `child_weight` or, without it, as the other rows went.
        """
        branch = self.branch_of(flow, values)
        moved = flow.moved(self.child_start.take(flow.node, mode="wrap") + branch)
        if branch.min(initial=0) != BLEND:
            return moved
        known, blended = moved.where(branch != BLEND), flow.where(branch == BLEND)
        owner = self.child_owner
        if child_weight is None:
            child_weight = sum_by(known.node, known.weight, len(owner))
        total = np.bincount(owner, child_weight, len(self))[owner]
        share = np.divide(child_weight, total, out=1 / self.branches[owner], where=total > 0)
        takers = np.flatnonzero(share > _LEAST_SHARE)
        n_takers = np.bincount(owner[takers], minlength=len(self))
        parts, first = [known], run_offsets(n_takers)
        for place in range(n_takers.max()):
            blended = blended.where((n_takers > place).take(blended.node, mode="wrap"))
            child = takers.take(first + place, mode="clip").take(blended.node, mode="wrap")
            weight = share.take(child, mode="wrap")
            parts.append(RoutedRows(child, blended.row, weight if blended.weight is None else weight * blended.weight))
        return RoutedRows.join(parts)

    @cached_property
    def _lookup(self) -> tuple[int, Ints, Ints | None]:
        """A stride, the keys node * stride + category of the listed, and a table by key if it is small."""
        stride = int(self.listed.max()) + 2
        keys = np.repeat(np.arange(len(self)), self.n_listed) * stride + self.listed
        if len(self) * stride > _MOST_LOOKUP_CELLS:
            return stride, keys, None
        table = np.repeat(self.other, stride)
        table[keys] = self.listed_branch
        return stride, keys, table

    def _category_branch(self, node: Ints, category: Ints) -> Ints:
        stride, keys, table = self._lookup
        wanted = node * stride + np.minimum(category, stride - 1)
        if table is not None:
            branch: Ints = table.take(wanted)
            return branch
        found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where(keys[found] == wanted, self.listed_branch[found], self.other[node])


@dataclass(frozen=True)
class Tree:
    """One tree, or several, in breadth-first order: the roots, then each node's children side by side."""

    splits: Splits
    weights: Floats  # [nodes, classes]. The training weight that reached each node.

    def __len__(self) -> int:
        return len(self.splits)

    @cached_property
    def n_roots(self) -> int:
        return len(self) - int(self.splits.branches.sum())

    @cached_property
    def is_leaf(self) -> Bools:
        leaf: Bools = self.splits.branches == 0
        return leaf

    @cached_property
    def first_child(self) -> Ints:
        return self.splits.child_start + self.n_roots

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent. A root is its own."""
        return np.concatenate([np.arange(self.n_roots), self.splits.child_owner])

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        levels = [slice(0, self.n_roots)]
        while levels[-1].stop < len(self):
            last = levels[-1].stop - 1
            levels.append(slice(last + 1, int(self.first_child[last] + self.splits.branches[last])))
        return levels

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node] + self.splits.branches[node])

    def child_sums(self, amounts: Floats) -> Floats:
        """For each node, the sum of an amount over its children."""
        return sum_by(self.splits.child_owner, amounts[self.n_roots :], len(self))

    def add_up(self, amounts: Floats) -> Floats:
        """For each node, the sum of an amount over it and all below it."""
        totals = amounts.copy()
        for level in reversed(self.levels[1:]):
            np.add.at(totals, self.parent[level], totals[level])
        return totals

    def leaves_of(self, is_split: Bools) -> Bools:
        """The leaves of the subtree, or of each of [subtrees, nodes], that splits just these nodes."""
        reached = is_split[..., self.parent]
        reached[..., 0] = True
        return reached & ~is_split

    def count_leaves(self, is_split: Bools) -> int:
        return 1 + int((self.splits.branches[is_split] - 1).sum())

    def subtree(
        self, root: int = 0, is_split: Bools | None = None, stand_in: Ints | None = None
    ) -> tuple["Tree", Ints]:
        """The tree below a root, and where its nodes were.

        Only nodes that `is_split` marks keep their children. A node takes those of its `stand_in`.
        """
        is_split = ~self.is_leaf if is_split is None else is_split
        stand_in = np.arange(len(self)) if stand_in is None else stand_in
        found = [np.array([root])]
        while len(inner := stand_in[found[-1][is_split[found[-1]]]]):
            owner, place = expand_runs(self.splits.branches[inner])
            found.append(self.first_child[inner][owner] + place)
        nodes = np.concatenate(found)
        return Tree(self.splits.take(stand_in[nodes], is_split[nodes]), self.weights[nodes]), nodes

    def route(self, values: Floats, flow: RoutedRows) -> RoutedRows:
        """Send rows from their nodes to the leaves."""
        starts = range(0, max(len(flow), 1), _ROWS_IN_CACHE)
        return RoutedRows.join([self._route(values, flow.part(slice(at, at + _ROWS_IN_CACHE))) for at in starts])

    @cached_property
    def _child_weight(self) -> Floats:
        weight: Floats = self.weights[self.n_roots :].sum(axis=1)
        return weight

    def _route(self, values: Floats, flow: RoutedRows) -> RoutedRows:
        arrived: list[RoutedRows] = []
        while True:
            done = self.is_leaf.take(flow.node, mode="wrap")
            if done.all():
                return RoutedRows.join([*arrived, flow])
            if done.any():
                arrived.append(flow.where(done))
            flow = self.splits.descend(flow.where(~done), values, self._child_weight)
            flow = flow.moved(flow.node + self.n_roots)

    def reach(self, data: Dataset, rows: Ints) -> Floats:
        """[nodes, classes]: the weight of these rows that passes through each node."""
        flow = self.route(data.values, at_root(rows, None if data.weights is None else data.weights[rows]))
        return self.add_up(crosstab(flow.node, data.labels[flow.row], self.weights.shape, flow.weight))

    def rates(self) -> Floats:
        """Each node's class shares. An empty node has its parent's."""
        rates = normalize(self.weights)
        empty = self.weights.sum(axis=1) == 0
        for level in self.levels[1:] if empty.any() else []:
            rates[level] = np.where(empty[level, None], rates[self.parent[level]], rates[level])
        return rates


def at_root(rows: Ints, weight: Floats | None = None) -> RoutedRows:
    return RoutedRows(np.zeros(len(rows), np.intp), rows, weight)
