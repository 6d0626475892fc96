"""Grow a tree on each of some samples of the rows, several at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.grow import grow_tree
from auc45cli.learn.pessimistic import collapse, prune_pessimistic
from auc45cli.learn.ranks import Ranks
from auc45cli.learn.thresholds import lower_to_values
from auc45cli.learn.watch import Watcher
from auc45cli.model.tree import Flow, Tree
from auc45cli.settings import Settings

_MOST_ROWS = 2**18  # Trees share a frontier up to this many rows; past it, that only costs memory.


def class_weights(data: Dataset, rows: Ints) -> Floats:
    weights = None if data.weights is None else data.weights[rows]
    return np.bincount(data.labels[rows], weights, data.n_classes).astype(float)


def balancing(totals: Floats) -> Floats:
    """The weight of a row of each class that makes the classes equal and leaves their sum as it is."""
    weights: Floats = totals.sum() / np.count_nonzero(totals) / np.maximum(totals, TINY) * (totals > 0)
    return weights


def at_roots(data: Dataset, samples: Sequence[Ints], balance: bool = False) -> Flow:
    """Each sample's rows at a root of its own."""
    flows = []
    for root, rows in enumerate(samples):
        weight = None if data.weights is None else data.weights[rows]
        if balance:
            weight = balancing(class_weights(data, rows))[data.labels[rows]] * (1 if weight is None else weight)
        flows.append(Flow(np.full(len(rows), root), rows, weight))
    return Flow.join(flows)


def grow_samples(ranks: Ranks, samples: Sequence[Ints], settings: Settings, watch: Watcher) -> list[Tree]:
    """The trees, pruned already if that needs no held-out rows."""
    data, trees = ranks.data, list[Tree]()
    for batch in _batches(samples):
        flow = at_roots(data, batch, settings.balance)
        grown = grow_tree(ranks, flow, settings, partial(watch, is_first=not trees))
        if settings.pruner == "pessimistic":
            trees += prune_pessimistic(grown, data, flow, settings.confidence)
        else:
            split = collapse(grown) if settings.c45_rules else None
            trees += [grown.subtree(root, split)[0] for root in range(len(batch))]
    if settings.placement != "value":
        return trees
    placed = zip(trees, samples, strict=True)
    return [replace(tree, tests=lower_to_values(tree.tests, data.values, rows)) for tree, rows in placed]


def _batches(samples: Sequence[Ints]) -> Iterator[Sequence[Ints]]:
    size = max(1, _MOST_ROWS // max(map(len, samples)))
    return (samples[start : start + size] for start in range(0, len(samples), size))
