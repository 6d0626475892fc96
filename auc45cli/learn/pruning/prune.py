"""Prune each grown tree by its algorithm's pruner, into the candidates that validation chooses among."""

from dataclasses import replace

from auc45cli.arrays import normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import Sample
from auc45cli.learn.growth.grow import at_roots
from auc45cli.learn.growth.samples import Forest
from auc45cli.learn.growth.thresholds import lower_to_values
from auc45cli.learn.leaves import label_nodes
from auc45cli.learn.pruning.path import PruningPath
from auc45cli.learn.pruning.pessimistic import collapse, prune_pessimistic
from auc45cli.learn.settings import Settings
from auc45cli.model.tree import Tree
from auc45cli.threads import parallel_map


def prune(forests: list[Forest], data: Dataset, settings: Settings) -> dict[Sample, list[PruningPath]]:
    """For each sample, a path of nested candidates for each shrinkage."""
    paths = {}
    largest = parallel_map(lambda forest: _largest_candidates(forest, data, settings), forests, settings.jobs)
    for forest, trees in zip(forests, largest, strict=True):
        for sample, tree in zip(forest.samples, trees, strict=True):
            if settings.placement == "value":  # Pruning has left fewer thresholds to move.
                tree = replace(tree, splits=lower_to_values(tree.splits, data.values, sample.grow))
            prior = normalize(data.class_totals(sample.grow))
            paths[sample] = [
                PruningPath(label_nodes(tree, prior, data.positive, settings.labelling, shrinkage), settings)
                for shrinkage in settings.shrinkages
            ]
    return paths


def _largest_candidates(forest: Forest, data: Dataset, settings: Settings) -> list[Tree]:
    """Each tree by itself, after the pruning that needs only the rows that it was grown on."""
    trees = forest.trees
    is_split = collapse(trees) if settings.collapse else ~trees.is_leaf
    if settings.pruner == "pessimistic":
        flow = at_roots(data, [sample.grow for sample in forest.samples], balance=settings.balance)
        return prune_pessimistic(trees, is_split, data, flow, settings.confidence)
    return [trees.subtree(root, is_split)[0] for root in range(trees.n_roots)]
