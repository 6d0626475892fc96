"""These tests compare the pruning algorithms with exhaustive search, and with known values of C4.5's estimates."""

import numpy as np
import pytest
from tables import mixed_frame, random_dataset

import auc45cli
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.pruning.pessimistic import estimated_errors, training_errors
from auc45cli.learn.pruning.weakest_link import best_subtree, prune_tree
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings


def small_tree_and_loss(seed):
    """Return a tree that is small enough for exhaustive search, and the loss of each of its nodes as a leaf."""
    data = random_dataset(seed, weighted=True)
    settings = GrowthSettings(impurity="gini", multiway=seed % 2, max_depth=3)
    tree = grow_tree(rank_columns(data, 1), at_roots(data, [np.arange(len(data))]), settings)
    return tree, training_errors(tree.weights)


def min_loss_by_size(tree, loss, node=0):
    """Return the lowest loss of any subtree of a node, for each possible number of leaves."""
    if tree.is_leaf[node]:
        return {1: loss[node]}
    of_children = {0: 0.0}
    for child in tree.children(node):
        combined = {}
        for child_size, child_loss in min_loss_by_size(tree, loss, child).items():
            for siblings_size, siblings_loss in of_children.items():
                size = siblings_size + child_size
                combined[size] = min(combined.get(size, np.inf), siblings_loss + child_loss)
        of_children = combined
    return of_children | {1: loss[node]}


def size_and_loss(tree, loss, is_split):
    """Return the number of leaves, and the total loss, of the subtree that splits only the marked nodes."""
    subtree, nodes = tree.subtree(is_split=is_split)
    return subtree.is_leaf.sum(), loss[nodes][subtree.is_leaf].sum()


@pytest.mark.parametrize("seed", range(8))
def test_each_candidate_has_the_lowest_cost_complexity_at_its_alpha(seed):
    tree, loss = small_tree_and_loss(seed)
    effective_alpha = prune_tree(tree, loss)
    loss_by_size = min_loss_by_size(tree, loss)
    assert (effective_alpha <= effective_alpha[tree.parent]).all()
    for alpha in np.geomspace(0.01, 30, 25):
        n_leaves, total_loss = size_and_loss(tree, loss, effective_alpha > alpha)
        expected = min(min_loss + alpha * size for size, min_loss in loss_by_size.items())
        assert total_loss + alpha * n_leaves == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(8))
def test_a_limit_on_leaves_gives_the_best_subtree_within_it(seed):
    tree, loss = small_tree_and_loss(seed)
    loss_by_size = min_loss_by_size(tree, loss)
    for max_leaves in range(1, 9):
        n_leaves, total_loss = size_and_loss(tree, loss, best_subtree(tree, loss, max_leaves))
        expected = min(min_loss for size, min_loss in loss_by_size.items() if size <= max_leaves)
        assert n_leaves <= max_leaves
        assert total_loss == pytest.approx(expected)


def test_c45_error_estimates_have_their_known_values():
    size = np.array([1, 6, 2, 16, 14, 100, 3.5, 0])
    errors = np.array([0, 0, 1, 1, 5, 10, 0.5, 0])
    expected = [0.75, 1.237797, 1.791493, 2.475715, 6.761120, 12.749611, 1.630790, 0]
    assert estimated_errors(size, errors, 0.25) == pytest.approx(expected, abs=1e-6)


def test_pruning_blended_rows_in_parts_changes_nothing(monkeypatch):
    frame = mixed_frame(rows=1500, missing_share=0.3)
    at_once = auc45cli.train(frame, algorithm="c45-cost", estimate=False)
    monkeypatch.setattr("auc45cli.learn.pruning.pessimistic._MAX_ENTRIES", 20)
    in_parts = auc45cli.train(frame, algorithm="c45-cost", estimate=False)
    assert at_once.leaves > 10
    assert [rule.text for rule in in_parts.rules] == [rule.text for rule in at_once.rules]
