"""This module grows a tree on each sample of a training plan, several trees at a time."""

from dataclasses import dataclass, replace
from functools import partial

from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.plan import TrainingPlan, TrainingRows
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import Tree
from auc45cli.threads import available_cores, parallel_map

# Trees share a frontier up to this many rows, which saves NumPy calls. Beyond that, sharing would only cost memory.
_MAX_ROWS_PER_FOREST = 2**18
# The columns of one forest are already searched on threads. A second forest fills the cores between those searches.
_MAX_CONCURRENT_FORESTS = 2


@dataclass(frozen=True)
class TreeBatch:
    """A forest holds trees that were grown together, and are pruned together. It is not an ensemble."""

    trees: Tree
    samples: list[TrainingRows]  # The sample of each root.


def grow_forests(
    data: Dataset, plan: TrainingPlan, settings: GrowthSettings, monitor: GrowthMonitor
) -> list[TreeBatch]:
    """Return forests that hold an unpruned tree for every sample of the plan."""
    monitor.progress("Sorting the columns")
    ranks = rank_columns(data, settings.jobs)
    samples = plan.to_grow
    if settings.distil:
        from auc45cli.learn.growth.distil import grow_students

        students = grow_students(ranks, [sample.train for sample in samples], settings, monitor)
        return [TreeBatch(tree, [sample]) for tree, sample in zip(students, samples, strict=True)]

    gain_picks_winner = settings.threshold_by == settings.column_by == "gain" and not settings.mdl_penalty
    # The tables of `--show-splits` need the best split of the losing columns too.
    settings = replace(settings, winner_only=gain_picks_winner and not monitor.show_levels)
    trees_per_forest = max(1, _MAX_ROWS_PER_FOREST // max(len(sample.train) for sample in samples))

    def grow_forest(start: int) -> TreeBatch:
        batch = samples[start : start + trees_per_forest]
        routed = at_roots(data, [sample.train for sample in batch], balance=settings.balance_classes)
        return TreeBatch(grow_tree(ranks, routed, settings, partial(monitor, has_final_tree=start == 0)), batch)

    jobs = min(settings.jobs or available_cores(), _MAX_CONCURRENT_FORESTS)
    forests = list(parallel_map(grow_forest, range(0, len(samples), trees_per_forest), jobs))
    first_trees = forests[0].trees
    if plan.reuses_tree:  # The final model keeps this tree's splits, but its nodes count the held-out rows too.
        held_out_weights = sum(first_trees.node_weights(data, fold.test) for fold in plan.inner_folds)
        forests.append(TreeBatch(replace(first_trees, weights=first_trees.weights + held_out_weights), [plan.final]))
    return forests + [TreeBatch(first_trees, [sample]) for sample in plan.sharing_final_tree]
