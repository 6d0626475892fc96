"""The fast split search against slow and obvious ones."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import random_dataset

from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.growth.thresholds import place
from auc45cli.learn.learners.tree import PRESETS
from auc45cli.learn.search import numeric, sparse, split, tally
from auc45cli.learn.search.criteria import max_auc, max_auc_labels, weighted_impurity
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings


def enumerated_auc(negatives, positives):
    labellings = [np.array(flags) for flags in product([False, True], repeat=len(positives))][1:-1]
    return max(
        (1 + positives[on].sum() / positives.sum() - negatives[on].sum() / negatives.sum()) / 2 for on in labellings
    )


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=6), st.floats(0.1, 5))
def test_max_auc_equals_enumeration(children, weight):
    negatives, positives = np.array([*children, (weight, 1)], float).T
    part = np.array([negatives, positives])
    whole = part.sum(axis=1, keepdims=True)
    best, flagged = max_auc(part / whole).sum(), max_auc_labels(part, whole) == 1
    assert best == pytest.approx(enumerated_auc(negatives, positives))
    assert best == pytest.approx(
        (1 + positives[flagged].sum() / positives.sum() - negatives[flagged].sum() / negatives.sum()) / 2
    )


@pytest.mark.parametrize(("counts", "expected"), [((0, 6), 0), ((1, 5), 0.278), ((2, 4), 0.444), ((3, 3), 0.5)])
def test_gini_of_the_lecture(counts, expected):
    assert weighted_impurity("gini", np.array(counts, float)[:, None])[0] / 6 == pytest.approx(expected, abs=5e-4)


def entropy(weights):
    share = weights[weights > 0] / weights.sum()
    return -(share * np.log2(share)).sum()


def slow_gain(name, branches, root):
    """`branches` is [branches, classes]."""
    whole = branches.sum(axis=0)
    if name == "auc":
        pairs, mix = list(combinations(np.flatnonzero(whole), 2)), whole / root
        gains = [np.abs(branches[:, a] / whole[a] - branches[:, b] / whole[b]).sum() / 4 for a, b in pairs]
        return np.average(gains, weights=[mix[a] * mix[b] for a, b in pairs])
    impurity = entropy if name == "entropy" else lambda weights: 1 - ((weights / weights.sum()) ** 2).sum()
    return impurity(whole) - sum(one.sum() * impurity(one) for one in branches) / whole.sum()


def every_test(values, nominal, multiway):
    """Each row's branch, under every test that the column allows."""
    gap, distinct = np.isnan(values), np.unique(values[~np.isnan(values)])
    codes = np.where(gap, -1, values)
    if nominal and multiway:
        return [codes]
    if nominal:
        seen = np.unique(codes)
        return [np.isin(codes, group) for size in range(1, len(seen)) for group in combinations(seen, size)]
    return [gap] + [np.where(gap, side, values > cut) for cut in distinct[:-1] for side in (False, True)]


@pytest.fixture(params=["every cut", "probing"])
def search_path(request, monkeypatch):
    """Force the paths that only large inputs take."""
    if request.param == "probing":
        monkeypatch.setattr(numeric, "_WORTH_PROBING", 0)
        monkeypatch.setattr(numeric, "_STRIDES", (16, 4, 2))
        monkeypatch.setattr(tally, "_WORTH_BITMAPS", 0)


@pytest.mark.parametrize("impurity", ["auc", "entropy", "gini"])
@pytest.mark.parametrize("seed", range(8))
def test_search_equals_brute_force(search_path, impurity, seed):
    data = random_dataset(
        seed, classes=2 + seed % 2, weighted=seed % 4 > 1, gaps=0.15 * (seed % 3 > 0), distinct=(4, 30)[seed > 2]
    )
    by = "ratio" if seed == 4 else "gain"
    settings = GrowthSettings(
        impurity=impurity, threshold_by=by, column_by=by, multiway=seed % 2 or seed == 4, max_depth=3
    )
    settings = replace(settings, min_leaf=3 if settings.multiway else 0)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    root, levels = np.bincount(data.labels, weights), []
    grow_tree(rank_columns(data, 1), at_roots(data, [np.arange(len(data))]), settings, levels.append)
    assert len(levels) > 1
    for level in levels:
        for node, column in product(range(level.frontier.n_nodes), range(len(data.n_categories))):
            rows, best = level.frontier.flow.row[level.frontier.flow.node == node], 0
            for branch in every_test(data.values[column, rows], data.n_categories[column], settings.multiway):
                parts = [rows[branch == one] for one in np.unique(branch)]
                table = np.array([np.bincount(data.labels[part], weights[part], data.n_classes) for part in parts])
                if (table.sum(axis=1) >= settings.min_leaf).sum() >= 2:
                    divisor = entropy(table.sum(axis=1)) if settings.threshold_by == "ratio" else 1
                    best = max(best, slow_gain(impurity, table, root) / divisor)
            assert max(level.offered.merit[column, node], 0) == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("algorithm", ["auc45", "auc45-paper", "c45", "gini"])
@pytest.mark.parametrize("seed", range(3))
def test_probing_and_sharing_a_frontier_change_nothing(monkeypatch, algorithm, seed):
    data = random_dataset(seed, rows=500, distinct=150, gaps=0.1 * seed, weighted=seed == 2)
    ranks, rows, settings = rank_columns(data, 1), np.arange(500), PRESETS[algorithm].growth
    alone = grow_tree(ranks, at_roots(data, [rows]), settings)
    monkeypatch.setattr(numeric, "_WORTH_PROBING", 0)
    monkeypatch.setattr(numeric, "_STRIDES", (16, 4, 2))
    monkeypatch.setattr(tally, "_WORTH_BITMAPS", 0)
    shared = grow_tree(ranks, at_roots(data, [rows[::2], rows]), settings).subtree(1)[0]
    np.testing.assert_array_equal(shared.splits.column, alone.splits.column)
    np.testing.assert_array_equal(shared.splits.threshold, alone.splits.threshold)


@given(st.lists(st.floats() | st.sampled_from([1.0, 1 + 2e-16, 1 + 5e-16, -0.0, 0.0]), min_size=1, max_size=40))
def test_ranks_keep_order_and_equality(values):
    values = np.array(values)
    data = replace(random_dataset(0, rows=len(values)), values=values[None], n_categories=np.zeros(1, int))
    known = ~np.isnan(values)
    codes = rank_columns(data, 1).codes[0]
    np.testing.assert_array_equal(codes[known], np.unique(values[known], return_inverse=True)[1] + 1)
    assert not codes[~known].any()


@given(st.floats(allow_nan=False), st.floats(allow_nan=False), st.sampled_from(["short", "midpoint", "value"]))
def test_threshold_parts_its_neighbours(one, other, placement):
    low, high = sorted([one, other])
    if low < high and high > -np.finfo(float).max:
        threshold = place(np.array([low]), np.array([high]), placement)[0]
        assert low <= threshold < high
        assert np.isfinite(threshold)


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(75, 80, 78), (80, 150, 100), (1, 2, 1.5), (0.11, 0.19, 0.15), (-3, 4, 0)]
)
def test_shortest_decimal(low, high, expected):
    assert place(np.array([low], float), np.array([high], float), "short")[0] == expected


def test_a_midpoint_prints_cleanly():
    assert place(np.array([0.1]), np.array([0.2]), "midpoint")[0] == 0.15


def assert_same_tree(one, other):
    assert len(one) > 6
    for name in ("column", "threshold", "missing", "listed", "listed_branch"):
        np.testing.assert_array_equal(getattr(one.splits, name), getattr(other.splits, name))


@pytest.mark.parametrize("algorithm", ["c45", "c45-cost", "id3", "gini"])
@pytest.mark.parametrize("seed", range(6))
def test_the_sweep_of_many_classes_finds_the_same_cuts(monkeypatch, algorithm, seed):
    data = random_dataset(seed, rows=400, classes=14, distinct=60, gaps=0.1 * (seed % 3), weighted=seed > 3)
    settings = replace(PRESETS[algorithm].growth, min_leaf_share=0.01 * (seed % 2), tolerance=1e-9)
    ranks, flow = rank_columns(data, 1), at_roots(data, [np.arange(400)], balance=settings.balance_classes)
    swept = grow_tree(ranks, flow, settings)
    for module in (numeric, tally):
        monkeypatch.setattr(module, "FEW_CLASSES", 99)
    assert_same_tree(swept, grow_tree(ranks, flow, settings))


@pytest.mark.parametrize("seed", range(4))
def test_under_auc_many_classes_are_cut_by_balanced_entropy_and_compared_by_auc(seed):
    data, levels = random_dataset(seed, rows=300, classes=12, distinct=40, gaps=0.1 * (seed % 2)), []
    root = data.class_counts()
    grow_tree(
        rank_columns(data, 1),
        at_roots(data, [np.arange(300)]),
        GrowthSettings(impurity="auc", max_depth=2),
        levels.append,
    )
    for level in levels:
        for node, column in product(range(level.frontier.n_nodes), range(3)):
            rows = level.frontier.flow.row[level.frontier.flow.node == node]
            tests = [test for test in every_test(data.values[column, rows], False, False) if 0 < test.sum() < len(rows)]
            tables = [
                np.array([np.bincount(data.labels[rows[test == side]], minlength=12) for side in (0, 1)])
                for test in tests
            ]
            best = max(range(len(tests)), key=lambda at: slow_gain("entropy", tables[at] / root, root))
            least = slow_gain("auc", tables[best], root)  # The gaps may then take the other side.
            found = level.offered.gain[column, node]
            assert found >= least - 1e-9 if seed % 2 else found == pytest.approx(least)
            assert any(found == pytest.approx(slow_gain("auc", table, root)) for table in tables)


@pytest.mark.parametrize("algorithm", ["auc45", "c45", "c45-cost", "gini"])
@pytest.mark.parametrize("seed", range(4))
def test_the_short_cuts_change_nothing(monkeypatch, algorithm, seed):
    """Sparse columns, weights that go by class, and giving up on columns that must lose."""
    data = random_dataset(
        seed, rows=1500, classes=2 + seed % 2, distinct=150, gaps=0.1 * (seed > 1), weighted=seed == 3
    )
    is_usual = (np.random.default_rng(seed).random((4, 1500)) < 0.95) & ((data.labels == 0) | (np.arange(1500) % 9 > 0))
    values = np.vstack([data.values, np.where(is_usual, 2, data.values[[0, 1, 3, 4]])])
    data, settings = (
        replace(data, values=values, n_categories=np.array([*data.n_categories, 0, 0, 3, 5])),
        PRESETS[algorithm].growth,
    )
    settings = replace(settings, tolerance=max(settings.tolerance, 1e-9))
    flow = at_roots(data, [np.arange(1500)], balance=settings.balance_classes)
    plain = grow_tree(rank_columns(data, 1), flow, settings)
    for module, name in (
        (numeric, "_WORTH_PROBING"),
        (tally, "_WORTH_BITMAPS"),
        (sparse, "_LEAST_CELLS"),
        (split, "_WORTH_SPARSE"),
    ):
        monkeypatch.setattr(module, name, 1)
    monkeypatch.setattr(numeric, "_STRIDES", (16, 4, 2))
    ranks = rank_columns(data, 1)
    assert_same_tree(plain, grow_tree(ranks, flow, replace(settings, winner_only=not settings.mdl_penalty)))
    assert sum(len(block.columns) for block in ranks.sparse) >= 2
