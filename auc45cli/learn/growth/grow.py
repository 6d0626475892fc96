"""GrowTree: the one grower. It splits a whole level of any number of trees at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, crosstab
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.branches import make_tests
from auc45cli.learn.search.criteria import Criterion
from auc45cli.learn.search.ranks import RankedColumns
from auc45cli.learn.search.segments import WEIGHT_TOLERANCE
from auc45cli.learn.search.split import ColumnTests, auc_split, smoothed
from auc45cli.learn.search.tally import Frontier
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import LEAF, RoutedRows, Splits, Tree

_STRAY_ROWS, _STRAY_SHARE = 2, 0.01  # A class with no more than these in a node is a stray there.
_NO_TEST = Splits(*(np.array([value]) for value in (LEAF, 0, np.nan, 0, 0, 0)), *np.empty((2, 0), np.intp))


@dataclass(frozen=True)
class Level:
    """One level's search, for whoever watches the trees grow."""

    depth: int
    settings: GrowthSettings
    ranks: RankedColumns
    frontier: Frontier
    offered: ColumnTests
    splits: Splits  # [frontier nodes]. The winners.
    place: Ints  # [frontier nodes]. Each one's number among the children of the last level's tests.
    root: Ints  # [frontier nodes]


def at_roots(data: Dataset, samples: Sequence[Ints], *, balance: bool = False) -> RoutedRows:
    """Each sample's rows at a root of its own."""
    flows = []
    for root, rows in enumerate(samples):
        weight = None if data.weights is None else data.weights[rows]
        if balance:
            weight = data.balanced_class_weights(rows)[data.labels[rows]] * (1 if weight is None else weight)
        flows.append(RoutedRows(np.full(len(rows), root), rows, weight))
    return RoutedRows.concatenate(flows)


def grow_tree(
    ranks: RankedColumns, flow: RoutedRows, settings: GrowthSettings, watch: Callable[[Level], None] | None = None
) -> Tree:
    """GrowTree, from rows placed at roots numbered from 0."""
    data = ranks.data
    root_rows = np.bincount(flow.node)
    root = np.arange(len(root_rows))  # [nodes of this level]
    tests: list[Splits] = []
    weights: list[Floats] = []
    while len(root):
        labels = data.labels.take(flow.row, mode="wrap")
        here = crosstab(flow.node, labels, (len(root), data.n_classes), flow.weight)
        weights.append(here)
        is_open = (
            _may_split(here, weights[0][root], settings)
            & (len(tests) != settings.max_depth)
            & (len(data.n_categories) > 0)
        )
        if not is_open.any():
            tests.append(_NO_TEST.take(root * 0, is_open))
            break

        number = np.cumsum(is_open) - 1  # Among the open nodes.
        if not is_open.all():
            kept = np.flatnonzero(is_open.take(flow.node, mode="wrap"))
            flow, labels = flow.take(kept), labels.take(kept, mode="wrap")
            flow = flow.with_nodes(number.take(flow.node, mode="wrap"))
        root = root[is_open]
        criterion = Criterion(settings.impurity, here[is_open].T.copy(), weights[0][root].T.copy())
        frontier = Frontier(flow, labels, criterion)
        offered = auc_split(ranks, frontier, root_rows[root], settings)
        found = make_tests(
            offered, offered.chosen, ranks, settings, smoothed(ranks, frontier, offered.chosen, settings)
        )
        if watch:
            watch(Level(len(tests), settings, ranks, frontier, offered, found, np.flatnonzero(is_open), root))

        tests.append(found.take(number, is_open))
        flow = found.descend(flow.where((found.branches > 0).take(flow.node, mode="wrap")), data.values)
        root = root[found.parent_of_child]
    return Tree(Splits.concatenate(tests), np.concatenate(weights))


def _may_split(weights: Floats, root: Floats, settings: GrowthSettings) -> Bools:
    size = weights.sum(axis=1)
    mixed: Bools = size - weights.max(axis=1) > WEIGHT_TOLERANCE
    mixed &= size > 2 * settings.min_leaf - WEIGHT_TOLERANCE
    if settings.min_leaf_share:
        share = weights / np.maximum(root, TINY)
        mixed &= share.mean(axis=1) >= 2 * settings.min_leaf_share
        # Chasing a stray row or two through many of another class costs whole levels, and pruning undoes it.
        mixed &= ((weights > _STRAY_ROWS) | (share > _STRAY_SHARE)).sum(axis=1) >= 2
    return mixed
