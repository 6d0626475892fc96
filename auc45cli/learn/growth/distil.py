"""Distillation: one tree is grown on the rows that a teacher has made up and labelled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.growth.teacher import promising_columns, taught_rows
from auc45cli.learn.search.ranks import RankedColumns, rank_columns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import LEAF, Tree
from auc45cli.threads import parallel_map

_MADE_UP = 10_000
_LEAST_VOTE = 0.01


def grow_students(
    ranks: RankedColumns, samples: Sequence[Ints], settings: GrowthSettings, watch: GrowthMonitor
) -> list[Tree]:
    """Each sample has its own teacher, which sees none of the other rows' labels."""

    def student(at: int) -> Tree:
        columns = promising_columns(ranks, samples[at])
        transfer = _transfer_set(ranks.of(columns), samples[at], np.random.default_rng([settings.seed, at]))
        flow = at_roots(transfer, [np.arange(len(transfer))])
        tree = grow_tree(
            rank_columns(transfer, 1),
            flow,
            replace(settings, jobs=1),
            partial(watch, is_first=at == 0, columns=columns),
        )
        return replace(tree, splits=replace(tree.splits, column=np.append(columns, LEAF)[tree.splits.column]))

    return list(parallel_map(student, range(len(samples)), settings.jobs))


def _transfer_set(ranks: RankedColumns, rows: Ints, rng: np.random.Generator) -> Dataset:
    """Each made-up row appears once for each class, weighted by the forest's vote."""
    data, (values, votes) = ranks.data, taught_rows(ranks, rows, _MADE_UP, rng)
    row, label = np.nonzero(votes > _LEAST_VOTE)
    return Dataset(values.take(row, axis=1), data.n_categories, label, data.n_classes, data.positive, votes[row, label])
