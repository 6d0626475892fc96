"""These tests compare the fast split search with slow and obvious ones."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import random_dataset

from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.growth.thresholds import place_threshold
from auc45cli.learn.learners.tree import PRESETS
from auc45cli.learn.search import frontier as frontier_module
from auc45cli.learn.search import histogram, numeric
from auc45cli.learn.search.criteria import max_auc, max_auc_labels, weighted_impurity
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings


def auc_of_labelling(negatives, positives, is_flagged):
    """Return the AUC of predicting the positive class in the flagged branches."""
    tpr = positives[is_flagged].sum() / positives.sum()
    fpr = negatives[is_flagged].sum() / negatives.sum()
    return (1 + tpr - fpr) / 2


def max_auc_by_enumeration(negatives, positives):
    """Return the highest AUC of all the labellings that use both classes."""
    labellings = list(product([False, True], repeat=len(positives)))[1:-1]
    return max(auc_of_labelling(negatives, positives, np.array(labelling)) for labelling in labellings)


def entropy(weights):
    shares = weights[weights > 0] / weights.sum()
    return -(shares * np.log2(shares)).sum()


def gini(weights):
    return 1 - ((weights / weights.sum()) ** 2).sum()


def slow_gain(name, branch_weights, root_weights):
    """Return the gain of a split from its definition. `branch_weights` has the shape [branches, classes]."""
    node_weights = branch_weights.sum(axis=0)
    if name == "auc":
        pairs = list(combinations(np.flatnonzero(node_weights), 2))
        share_of_root = node_weights / root_weights
        gains = []
        for first, second in pairs:
            first_shares = branch_weights[:, first] / node_weights[first]
            second_shares = branch_weights[:, second] / node_weights[second]
            gains.append(np.abs(first_shares - second_shares).sum() / 4)
        return np.average(gains, weights=[share_of_root[first] * share_of_root[second] for first, second in pairs])
    impurity = entropy if name == "entropy" else gini
    remaining = sum(weights.sum() * impurity(weights) for weights in branch_weights) / node_weights.sum()
    return impurity(node_weights) - remaining


def all_splits(values, *, is_nominal=False, multiway=False):
    """Return an array for every split that a column allows, which holds the branch of each row."""
    is_missing = np.isnan(values)
    if is_nominal:
        categories = np.where(is_missing, -1, values)
        if multiway:
            return [categories]
        seen = np.unique(categories)
        return [np.isin(categories, group) for size in range(1, len(seen)) for group in combinations(seen, size)]
    splits = [is_missing]
    for threshold in np.unique(values[~is_missing])[:-1]:
        splits += [np.where(is_missing, missing_branch, values > threshold) for missing_branch in (False, True)]
    return splits


def weights_by_branch(data, rows, branch):
    """Return the weights of the rows in the shape [branches, classes], given the branch of each row."""
    weights = data.row_weights()
    parts = [rows[branch == value] for value in np.unique(branch)]
    return np.array([np.bincount(data.labels[part], weights[part], data.n_classes) for part in parts])


def brute_force_score(data, rows, column, settings):
    """Return the best score of any valid split of some rows by a column, or 0 if there is none."""
    root_weights = np.bincount(data.labels, data.weights)
    best = 0
    for branch in all_splits(
        data.values[column, rows], is_nominal=data.n_categories[column], multiway=settings.multiway
    ):
        weights = weights_by_branch(data, rows, branch)
        sizes = weights.sum(axis=1)
        if (sizes >= settings.min_leaf).sum() >= 2:
            divisor = entropy(sizes) if settings.threshold_by == "ratio" else 1
            best = max(best, slow_gain(settings.impurity, weights, root_weights) / divisor)
    return best


def grow_levels(data, settings):
    """Grow a tree on all the rows, and return the search of each level."""
    levels = []
    grow_tree(rank_columns(data, 1), at_roots(data, [np.arange(len(data))]), settings, levels.append)
    return levels


def rows_at(level, node):
    routed = level.frontier.routed
    return routed.row[routed.node == node]


def force_large_table_paths(monkeypatch):
    """Make small tables use branch and bound, bitmaps and class factors, as only large tables normally do."""
    monkeypatch.setattr(numeric, "_MIN_WEIGHTS_FOR_GRID", 0)
    monkeypatch.setattr(numeric, "_GRID_STRIDES", (16, 4, 2))
    for module in (histogram, frontier_module):
        monkeypatch.setattr(module, "MIN_KEYS_FOR_BITMAPS", 0)


def assert_same_tree(expected, actual):
    assert len(expected) > 6  # A trivial tree would prove nothing.
    for name in ("column", "threshold", "missing", "listed", "listed_branch"):
        np.testing.assert_array_equal(getattr(actual.splits, name), getattr(expected.splits, name))


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=6), st.floats(0.1, 5))
def test_max_auc_equals_enumeration(branches, weight):
    branch_weights = np.array([*branches, (weight, 1)], float).T  # The last branch makes sure that both classes occur.
    negatives, positives = branch_weights
    node_weights = branch_weights.sum(axis=1, keepdims=True)
    auc = max_auc(branch_weights / node_weights).sum()
    is_flagged = max_auc_labels(branch_weights, node_weights) == 1
    assert auc == pytest.approx(max_auc_by_enumeration(negatives, positives))
    assert auc == pytest.approx(auc_of_labelling(negatives, positives, is_flagged))


@pytest.mark.parametrize(("counts", "expected"), [((0, 6), 0), ((1, 5), 0.278), ((2, 4), 0.444), ((3, 3), 0.5)])
def test_gini_impurity_has_its_textbook_values(counts, expected):
    assert weighted_impurity("gini", np.array(counts, float)[:, None])[0] / 6 == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("as_large_table", [False, True])
@pytest.mark.parametrize("impurity", ["auc", "entropy", "gini"])
@pytest.mark.parametrize("seed", range(8))
def test_search_equals_brute_force(monkeypatch, as_large_table, impurity, seed):
    if as_large_table:
        force_large_table_paths(monkeypatch)
    data = random_dataset(
        seed,
        classes=2 + seed % 2,
        weighted=seed % 4 > 1,
        missing_share=0.15 * (seed % 3 > 0),
        distinct=30 if seed > 2 else 4,
    )
    measure = "ratio" if seed == 4 else "gain"
    multiway = seed % 2 == 1 or seed == 4
    settings = GrowthSettings(
        impurity=impurity,
        threshold_by=measure,
        column_by=measure,
        multiway=multiway,
        min_leaf=3 if multiway else 0,
        max_depth=3,
    )
    levels = grow_levels(data, settings)
    assert len(levels) > 1
    for level in levels:
        for node, column in product(range(level.frontier.n_nodes), range(len(data.n_categories))):
            expected = brute_force_score(data, rows_at(level, node), column, settings)
            assert max(level.column_splits.score[column, node], 0) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("algorithm", ["auc45", "auc45-paper", "c45", "gini"])
@pytest.mark.parametrize("seed", range(3))
def test_branch_and_bound_and_sharing_a_frontier_change_nothing(monkeypatch, algorithm, seed):
    data = random_dataset(seed, rows=500, distinct=150, missing_share=0.1 * seed, weighted=seed == 2)
    ranks = rank_columns(data, 1)
    rows = np.arange(len(data))
    settings = PRESETS[algorithm].growth
    alone = grow_tree(ranks, at_roots(data, [rows]), settings)
    force_large_table_paths(monkeypatch)
    shared, _ = grow_tree(ranks, at_roots(data, [rows[::2], rows]), settings).subtree(1)
    np.testing.assert_array_equal(shared.splits.column, alone.splits.column)
    np.testing.assert_array_equal(shared.splits.threshold, alone.splits.threshold)


@pytest.mark.parametrize("algorithm", ["auc45", "c45", "c45-cost", "gini"])
@pytest.mark.parametrize("seed", range(4))
def test_sparse_columns_class_factors_and_skipping_losers_change_nothing(monkeypatch, algorithm, seed):
    n_rows = 1500
    rows = np.arange(n_rows)
    data = random_dataset(
        seed, rows=n_rows, classes=2 + seed % 2, distinct=150, missing_share=0.1 * (seed > 1), weighted=seed == 3
    )
    # Four sparse columns are added. They are informative, because the first class has fewer unusual cells.
    is_usual = (np.random.default_rng(seed).random((4, n_rows)) < 0.95) & ((data.labels == 0) | (rows % 9 > 0))
    values = np.vstack([data.values, np.where(is_usual, 2, data.values[[0, 1, 3, 4]])])
    data = replace(data, values=values, n_categories=np.array([*data.n_categories, 0, 0, 3, 5]))
    settings = PRESETS[algorithm].growth
    settings = replace(settings, tolerance=max(settings.tolerance, 1e-9))
    routed = at_roots(data, [rows], balance=settings.balance_classes)
    expected = grow_tree(rank_columns(data, 1), routed, settings)

    force_large_table_paths(monkeypatch)
    monkeypatch.setattr("auc45cli.learn.search.ranks._MIN_SPARSE_CELLS", 1)
    monkeypatch.setattr("auc45cli.learn.search.split._MIN_ROWS_PER_CLASS_FOR_SPARSE", 1)
    ranks = rank_columns(data, 1)
    assert_same_tree(expected, grow_tree(ranks, routed, replace(settings, winner_only=not settings.mdl_penalty)))
    assert sum(len(block.columns) for block in ranks.sparse_blocks) >= 2


@pytest.mark.parametrize("algorithm", ["c45", "c45-cost", "id3", "gini"])
@pytest.mark.parametrize("seed", range(6))
def test_running_sums_find_the_same_cuts_as_a_loop_over_the_classes(monkeypatch, algorithm, seed):
    data = random_dataset(seed, rows=400, classes=14, distinct=60, missing_share=0.1 * (seed % 3), weighted=seed > 3)
    settings = replace(PRESETS[algorithm].growth, min_leaf_share=0.01 * (seed % 2), tolerance=1e-9)
    ranks = rank_columns(data, 1)
    routed = at_roots(data, [np.arange(len(data))], balance=settings.balance_classes)
    by_running_sums = grow_tree(ranks, routed, settings)
    for module in (numeric, histogram):
        monkeypatch.setattr(module, "MAX_CLASSES_TO_LOOP_OVER", 99)
    assert_same_tree(grow_tree(ranks, routed, settings), by_running_sums)


@pytest.mark.parametrize("seed", range(4))
def test_under_auc_many_classes_are_cut_by_balanced_entropy_and_compared_by_auc(seed):
    has_missing = seed % 2 == 1
    data = random_dataset(seed, rows=300, classes=12, distinct=40, missing_share=0.1 * has_missing)
    root_weights = data.class_counts()
    numeric_columns = np.flatnonzero(data.n_categories == 0)
    for level in grow_levels(data, GrowthSettings(impurity="auc", max_depth=2)):
        for node, column in product(range(level.frontier.n_nodes), numeric_columns):
            rows = rows_at(level, node)
            splits = [branch for branch in all_splits(data.values[column, rows]) if 0 < branch.sum() < len(rows)]
            tables = [weights_by_branch(data, rows, branch) for branch in splits]
            best_by_entropy = max(tables, key=lambda table: slow_gain("entropy", table / root_weights, root_weights))
            expected = slow_gain("auc", best_by_entropy, root_weights)
            gain = level.column_splits.gain[column, node]
            if has_missing:  # The missing values may change sides, if that raises the AUC.
                assert gain >= expected - 1e-9
            else:
                assert gain == pytest.approx(expected)
            assert any(gain == pytest.approx(slow_gain("auc", table, root_weights)) for table in tables)


@given(st.lists(st.floats() | st.sampled_from([1.0, 1 + 2e-16, 1 + 5e-16, -0.0, 0.0]), min_size=1, max_size=40))
def test_ranks_keep_order_and_equality(values):
    values = np.array(values)
    data = replace(random_dataset(0, rows=len(values)), values=values[None], n_categories=np.zeros(1, int))
    is_known = ~np.isnan(values)
    codes = rank_columns(data, 1).codes[0]
    np.testing.assert_array_equal(codes[is_known], np.unique(values[is_known], return_inverse=True)[1] + 1)
    assert not codes[~is_known].any()


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.sampled_from(["short", "midpoint", "value"]))
def test_a_threshold_separates_its_neighbours(first, second, placement):
    low, high = sorted([first, second])
    if low < high and high > -np.finfo(float).max:  # No finite threshold lies below the lowest finite float.
        threshold = place_threshold(np.array([low]), np.array([high]), placement)[0]
        assert low <= threshold < high
        assert np.isfinite(threshold)


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(75, 80, 78), (80, 150, 100), (1, 2, 1.5), (0.11, 0.19, 0.15), (-3, 4, 0)]
)
def test_a_short_threshold_is_the_shortest_decimal_near_the_middle(low, high, expected):
    assert place_threshold(np.array([low], float), np.array([high], float), "short")[0] == expected


def test_a_midpoint_has_no_binary_rounding_error():
    assert place_threshold(np.array([0.1]), np.array([0.2]), "midpoint")[0] == 0.15
