"""This module implements GrowTree, which grows the trees of every algorithm.

It splits a whole level of any number of trees at once. So the number of NumPy calls grows with the depth, and not with
the number of nodes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, crosstab
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.branches import build_splits
from auc45cli.learn.search.criteria import Criterion
from auc45cli.learn.search.frontier import Frontier
from auc45cli.learn.search.ranks import RankedColumns
from auc45cli.learn.search.scoring import WEIGHT_TOLERANCE
from auc45cli.learn.search.split import ColumnSplits, auc_split, smooth_thresholds
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import LEAF, RoutedRows, Splits, Tree

# A class is negligible in a node that holds at most this many of its rows, and at most this share of them.
_MAX_NEGLIGIBLE_ROWS = 2
_MAX_NEGLIGIBLE_SHARE = 0.01


@dataclass(frozen=True)
class Level:
    """A level describes the search at one depth, for a callback that follows the growth."""

    depth: int
    settings: GrowthSettings
    ranks: RankedColumns
    frontier: Frontier
    column_splits: ColumnSplits  # Every column's best split at each node of the frontier.
    splits: Splits  # The split that each node of the frontier was given, if any.
    index_in_level: Ints  # Shape [frontier nodes]. Each node's index among all the nodes at this depth.
    root: Ints  # Shape [frontier nodes]. The tree that each node belongs to.


def at_roots(data: Dataset, samples: Sequence[Ints], *, balance: bool = False) -> RoutedRows:
    """Place the rows of each sample at a root of their own. With `balance`, each root's classes weigh the same."""
    parts = []
    for root, rows in enumerate(samples):
        weight = None if data.weights is None else data.weights[rows]
        if balance:
            class_weight = data.balanced_class_weights(rows)[data.labels[rows]]
            weight = class_weight if weight is None else class_weight * weight
        parts.append(RoutedRows(np.full(len(rows), root), rows, weight))
    return RoutedRows.concatenate(parts)


def grow_tree(
    ranks: RankedColumns, routed: RoutedRows, settings: GrowthSettings, on_level: Callable[[Level], None] | None = None
) -> Tree:
    """Run the paper's GrowTree on rows that are placed at roots numbered from 0, and return all the trees as one.

    `on_level` is called after each level has been searched.
    """
    data = ranks.data
    has_columns = len(data.n_categories) > 0
    n_root_rows = np.bincount(routed.node)
    root = np.arange(len(n_root_rows))  # This holds the root of each node of the current level.
    splits_by_level: list[Splits] = []
    weights_by_level: list[Floats] = []  # Each array has the shape [nodes of the level, classes].
    while len(root):
        depth = len(splits_by_level)
        labels = data.labels.take(routed.row, mode="wrap")
        weights = crosstab(routed.node, labels, (len(root), data.n_classes), routed.weight)
        weights_by_level.append(weights)
        # Dividing a node's weights by these balances the classes, so that each weighs its importance at the root.
        root_weights = (weights_by_level[0] / data.importance())[root]
        in_frontier = _may_split(weights, root_weights, settings)
        if depth == settings.max_depth or not has_columns or not in_frontier.any():
            splits_by_level.append(_leaves(len(root)))
            break

        # The other nodes are leaves. Their rows are dropped, and the frontier's nodes are renumbered from 0.
        index_in_frontier = np.cumsum(in_frontier) - 1
        if not in_frontier.all():
            entries = np.flatnonzero(in_frontier.take(routed.node, mode="wrap"))
            labels = labels.take(entries, mode="wrap")
            routed = routed.take(entries)
            routed = routed.with_nodes(index_in_frontier.take(routed.node, mode="wrap"))
        root = root[in_frontier]
        criterion = Criterion(settings.impurity, weights[in_frontier].T.copy(), root_weights[in_frontier].T.copy())
        frontier = Frontier(routed, labels, criterion)

        column_splits = auc_split(ranks, frontier, n_root_rows[root], settings)
        smoothed = smooth_thresholds(ranks, frontier, column_splits.best_column, settings)
        splits = build_splits(column_splits, column_splits.best_column, ranks, settings, smoothed)
        if on_level:
            on_level(Level(depth, settings, ranks, frontier, column_splits, splits, np.flatnonzero(in_frontier), root))
        splits_by_level.append(splits.take(index_in_frontier, in_frontier))

        is_split = splits.branches > 0
        routed = splits.descend(routed.where(is_split.take(routed.node, mode="wrap")), data.values)
        root = root[splits.parent_of_child]
    return Tree(Splits.concatenate(splits_by_level), np.concatenate(weights_by_level))


def _may_split(weights: Floats, root_weights: Floats, settings: GrowthSettings) -> Bools:
    """Return whether each node is impure, and large enough for two leaves. Both arrays are [nodes, classes]."""
    size = weights.sum(axis=1)
    may_split: Bools = size - weights.max(axis=1) > WEIGHT_TOLERANCE
    may_split &= size > 2 * settings.min_leaf - WEIGHT_TOLERANCE
    if settings.min_leaf_share:
        share_of_class = weights / np.maximum(root_weights, TINY)
        may_split &= share_of_class.mean(axis=1) >= 2 * settings.min_leaf_share
        # Isolating a row or two among many of another class takes whole levels, and pruning would undo it.
        is_present = (weights > _MAX_NEGLIGIBLE_ROWS) | (share_of_class > _MAX_NEGLIGIBLE_SHARE)
        may_split &= is_present.sum(axis=1) >= 2
    return may_split


def _leaves(n_nodes: int) -> Splits:
    """Return the splits of a level whose nodes are all leaves."""
    zeros = np.zeros(n_nodes, np.intp)
    empty = np.empty(0, np.intp)
    return Splits(
        column=np.full(n_nodes, LEAF),
        branches=zeros,
        threshold=np.full(n_nodes, np.nan),
        missing=zeros,
        other=zeros,
        n_listed=zeros,
        listed=empty,
        listed_branch=empty,
    )
