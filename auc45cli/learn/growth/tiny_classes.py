"""This module decides how much each of many classes counts, so that tiny classes cannot take over a tree.

If all classes count equally, one row of a class of three outweighs a third of any other class. A tree then follows
those three rows, even if they are noise. So the weight of a tiny class's rows is capped, unless cross-validation shows
that the class can be found without taking many rows from the others.
"""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.search.ranks import RankedColumns, rank_columns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.learn.weights import scale_for_fitting
from auc45cli.model.tree import Tree

# A class is tiny up to the first share of the population, and counts in full from the second. Its importance rises
# linearly between them, so that one more row never changes it much.
_TINY_SHARE = 0.005
_FULL_SHARE = 0.01
# A row of a tiny class is worth this many rows of the largest class, which limits the errors that fitting it can cause.
_MAX_WEIGHT_RATIO = 2
# However few their rows are, the tiny classes share this much importance. A class that is too small to cross-validate
# can then still get a leaf, and all such leaves together hold at most about this share of another class.
_SHARED_IMPORTANCE = 0.05
# A node separates a class if at least this share of its rows are in the class. Such nodes are too small to matter to
# the other classes, or to catch many held-out rows by chance.
_MIN_PRECISION = 1 / 6

# Each tiny class is separated from the rest by one shallow tree for each fold.
_N_FOLDS = 3
_ONE_AGAINST_REST = GrowthSettings(
    impurity="entropy", threshold_placement="midpoint", high_cardinality=20, max_depth=6, winner_only=True
)
_MAX_ROWS_PER_SIDE = 20_000  # A sample of this size shows whether a region is nearly free of the other classes.
_MIN_FOLDS_WITH_HITS = 2  # One held-out row, or one group of rows, may be found by chance.


def class_importance(data: Dataset, jobs: int | None) -> Floats | None:
    """Return how much each class counts, with a mean of 1, or None if they all count equally, as two classes always do.

    Before that scaling, an ordinary class has an importance of 1. A tiny class has the largest of three amounts: what
    its capped rows add up to, its part of a small shared importance, and the share of it that is separable.
    """
    if data.n_classes <= 2:
        return None
    shares = normalize(data.population.class_totals(np.arange(len(data))))
    capped = np.minimum(_MAX_WEIGHT_RATIO * shares / shares.max(), 1)
    importance = np.maximum(capped, np.interp(shares, [_TINY_SHARE, _FULL_SHARE], [0, 1]))
    importance[shares == 0] = 1  # The importance is used as a divisor, and has no effect on a class without rows.
    discounted = np.flatnonzero(importance < 1)
    if not len(discounted):
        return None
    ranks = rank_columns(data, jobs)
    for label in discounted.tolist():
        importance[label] = max(
            importance[label], _SHARED_IMPORTANCE / len(discounted), _separable_share(ranks, label, jobs)
        )
    scaled: Floats = importance / importance[shares > 0].mean()
    return scaled


def _separable_share(ranks: RankedColumns, label: int, jobs: int | None) -> float:
    """Return the cross-validated recall of one class, by the nodes that separate it from the rest."""
    is_member = ranks.data.labels == label
    if is_member.sum() < _MIN_FOLDS_WITH_HITS:
        return 0.0
    data = replace(ranks.data.population, labels=is_member.astype(ranks.data.labels.dtype), n_classes=2, positive=1)
    data = scale_for_fitting(data, "per-class")
    all_rows = np.arange(len(data))
    sample = all_rows if len(data) <= _MAX_ROWS_PER_SIDE else _sample_both_sides(data)
    fold = _assign_folds(data)[sample]
    training = [sample[fold != held] for held in range(_N_FOLDS)]
    if not all(len(rows) for rows in training):  # All the rows are in one group.
        return 0.0
    trees = grow_tree(replace(ranks, data=data), at_roots(data, training), replace(_ONE_AGAINST_REST, jobs=jobs))

    sample_totals = data.class_totals(sample)
    to_population = data.population.class_totals(all_rows) / np.maximum(sample_totals, TINY)
    hits = np.zeros(_N_FOLDS)
    for held in range(_N_FOLDS):
        held_members = sample[(fold == held) & is_member[sample]]
        if len(held_members):
            hits[held] = _weight_found(trees.subtree(held)[0], to_population, data, held_members)
    return float(hits.sum() / sample_totals[1]) if np.count_nonzero(hits) >= _MIN_FOLDS_WITH_HITS else 0.0


def _sample_both_sides(data: Dataset) -> Ints:
    """Return a random sample of the rows of each of two classes. Its seed is fixed, because it only bounds the work."""
    rng = np.random.default_rng(0)
    sides = [rng.permutation(np.flatnonzero(data.labels == side))[:_MAX_ROWS_PER_SIDE] for side in (0, 1)]
    return np.sort(np.concatenate(sides))


def _assign_folds(data: Dataset) -> Ints:
    """Return each row's fold. The positive rows are spread evenly, and the rows of one group stay together."""
    group = np.arange(len(data)) if data.groups is None else data.groups
    fold_of_group = np.arange(group.max() + 1) % _N_FOLDS
    positive_groups = np.flatnonzero(np.bincount(group[data.labels == 1]))
    fold_of_group[positive_groups] = np.arange(len(positive_groups)) % _N_FOLDS
    fold: Ints = fold_of_group[group]
    return fold


def _weight_found(tree: Tree, to_population: Floats, data: Dataset, rows: Ints) -> float:
    """Return the weight of those positive rows that reach a node which separates the positives."""
    is_found = normalize(tree.weights * to_population)[:, 1] >= _MIN_PRECISION
    for level in tree.levels[1:]:
        is_found[level] |= is_found[tree.parent[level]]
    return float(tree.node_weights(data, rows)[is_found & tree.is_leaf, 1].sum())
