import numpy as np
import pytest
from tables import mixed_frame, random_dataset

import auc45cli
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.pruning.pessimistic import errors, estimated_errors
from auc45cli.learn.pruning.weakest_link import best_subtree, prune_tree
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings


def small_tree(seed):
    data = random_dataset(seed, weighted=True)
    settings = GrowthSettings(impurity="gini", multiway=seed % 2, max_depth=3)
    tree = grow_tree(rank_columns(data, 1), at_roots(data, [np.arange(len(data))]), settings)
    return tree, errors(tree.weights)


def least_loss_by_size(tree, loss, node=0):
    """Over every subtree."""
    joint = {0: 0.0} if not tree.is_leaf[node] else {}
    for child in tree.children(node):
        sums = [(a + b, x + y) for a, x in joint.items() for b, y in least_loss_by_size(tree, loss, child).items()]
        joint = dict(sorted(sums, reverse=True))
    return joint | {1: loss[node]}


def size_and_loss(tree, loss, split):
    subtree, nodes = tree.subtree(is_split=split)
    return subtree.is_leaf.sum(), loss[nodes][subtree.is_leaf].sum()


@pytest.mark.parametrize("seed", range(8))
def test_each_candidate_is_the_best_subtree_at_its_price(seed):
    tree, loss = small_tree(seed)
    strength, least = prune_tree(tree, loss), least_loss_by_size(tree, loss)
    assert (strength <= strength[tree.parent]).all()
    for price in np.geomspace(0.01, 30, 25):
        leaves, lost = size_and_loss(tree, loss, strength > price)
        assert lost + price * leaves == pytest.approx(min(one + price * size for size, one in least.items()))


@pytest.mark.parametrize("seed", range(8))
def test_leaf_budget_gives_the_best_subtree_of_its_size(seed):
    tree, loss = small_tree(seed)
    least = least_loss_by_size(tree, loss)
    for most in range(1, 9):
        leaves, lost = size_and_loss(tree, loss, best_subtree(tree, loss, most))
        assert leaves <= most
        assert lost == pytest.approx(min(one for size, one in least.items() if size <= most))


def test_c45_error_estimates():
    size, wrong = np.array([[1, 6, 2, 16, 14, 100, 3.5, 0], [0, 0, 1, 1, 5, 10, 0.5, 0]])
    expected = [0.75, 1.237797, 1.791493, 2.475715, 6.761120, 12.749611, 1.630790, 0]
    assert estimated_errors(size, wrong, 0.25) == pytest.approx(expected, abs=1e-6)


def test_pruning_blended_rows_in_parts_changes_nothing(monkeypatch):
    whole = auc45cli.train(mixed_frame(rows=1500, gaps=0.3), algorithm="c45-cost", estimate=False)
    monkeypatch.setattr("auc45cli.learn.pruning.pessimistic._MOST_ROWS", 20)
    in_parts = auc45cli.train(mixed_frame(rows=1500, gaps=0.3), algorithm="c45-cost", estimate=False)
    assert whole.leaves > 10 and [rule.text for rule in in_parts.rules] == [rule.text for rule in whole.rules]
