"""Grow a tree on each of a plan's samples, several at a time."""

from dataclasses import dataclass, replace
from functools import partial

from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.growth.watch import Watcher
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import Settings
from auc45cli.learn.splitter import Sample, TrainingPlan
from auc45cli.model.tree import Tree

_MOST_ROWS = 2**18  # Trees share a frontier up to this many rows; past it, that only costs memory.


@dataclass(frozen=True)
class Forest:
    """Trees that were grown together, and are pruned together."""

    trees: Tree
    samples: list[Sample]  # One for each root.


def grow(data: Dataset, plan: TrainingPlan, settings: Settings, watcher: Watcher) -> list[Forest]:
    watcher.progress("Sorting the columns")
    ranks, samples = rank_columns(data, settings.jobs), plan.to_grow
    if settings.distil:
        from auc45cli.learn.growth.distil import grow_students

        students = grow_students(ranks, [sample.grow for sample in samples], settings, watcher)
        return [Forest(tree, [sample]) for tree, sample in zip(students, samples, strict=True)]

    forests, size = [], max(1, _MOST_ROWS // max(len(sample.grow) for sample in samples))
    for start in range(0, len(samples), size):
        together = samples[start : start + size]
        flow = at_roots(data, [sample.grow for sample in together], balance=settings.balance)
        forests.append(Forest(grow_tree(ranks, flow, settings, partial(watcher, is_first=start == 0)), together))
    if plan.reuses_tree:  # Its leaves get the held-out rows too.
        tree = forests[0].trees
        held_out = sum(tree.reach(data, trial.held) for trial in plan.trials)
        forests.append(Forest(replace(tree, weights=tree.weights + held_out), [plan.final]))
    return forests
