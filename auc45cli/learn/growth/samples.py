"""Grow a tree on each of a plan's samples, several at a time."""

from dataclasses import dataclass, replace
from functools import partial

from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import Sample, TrainingPlan
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import Tree
from auc45cli.threads import available_cores, parallel_map

_MOST_ROWS = 2**18  # Trees share a frontier up to this many rows; past it, that only costs memory.


@dataclass(frozen=True)
class Forest:
    """Trees that were grown together, and are pruned together."""

    trees: Tree
    samples: list[Sample]  # One for each root.


def grow(data: Dataset, plan: TrainingPlan, settings: GrowthSettings, monitor: GrowthMonitor) -> list[Forest]:
    monitor.progress("Sorting the columns")
    ranks, samples = rank_columns(data, settings.jobs), plan.to_grow
    if settings.distil:
        from auc45cli.learn.growth.distil import grow_students

        students = grow_students(ranks, [sample.grow for sample in samples], settings, monitor)
        return [Forest(tree, [sample]) for tree, sample in zip(students, samples, strict=True)]

    is_by_gain = settings.threshold_by == settings.column_by == "gain" and not settings.mdl_penalty
    settings = replace(settings, winner_only=is_by_gain and not monitor.show_levels)
    size = max(1, _MOST_ROWS // max(len(sample.grow) for sample in samples))

    def forest(start: int) -> Forest:
        together = samples[start : start + size]
        flow = at_roots(data, [sample.grow for sample in together], balance=settings.balance_classes)
        return Forest(grow_tree(ranks, flow, settings, partial(monitor, is_first=start == 0)), together)

    # One's columns are searched on threads, and a second fills the cores between those searches.
    forests = list(parallel_map(forest, range(0, len(samples), size), min(settings.jobs or available_cores(), 2)))
    if plan.reuses_tree:  # Its leaves get the held-out rows too.
        tree = forests[0].trees
        held_out = sum(tree.node_weights(data, trial.held) for trial in plan.inner_folds)
        forests.append(Forest(replace(tree, weights=tree.weights + held_out), [plan.final]))
    return [*forests, *(Forest(forests[0].trees, [sample]) for sample in plan.sharing_final_tree)]
