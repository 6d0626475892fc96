"""With all else fixed, a higher value never moves a tree's score or label against the column's direction."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import auc45cli
from auc45cli.data.dataset import Dataset
from auc45cli.learn import fit
from auc45cli.learn.directions.isotonic import isotonic_regression
from auc45cli.learn.directions.order import LeafOrder
from auc45cli.learn.growth.grow import at_roots, grow_tree
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import GrowthSettings
from auc45cli.model.tree import at_root

pytestmark = pytest.mark.filterwarnings("ignore:.*had a value of")

ALGORITHMS = ["auc45", "auc45-paper", "auc45-distilled"]
GRADES = list("ABCDEF")
SIGNS = {"x": 1, "z": -1, "grade": 1, "joined": -1}
DIRECTIONS = {"increasing": ["x", "grade"], "decreasing": ["z", "joined"]}
N_PAIRS = 3000
CASES = {
    "plain": {},
    "no pruning": {"no_prune": True},
    "few leaves": {"max_leaves": 6},
    "weights and groups": {"weight": "amount", "group": "shop"},
    "time": {"time": "day", "max_flagged": 0.2},
    "max fpr": {"max_fpr": 0.05},
    "max flagged in few leaves": {"max_flagged": 0.1, "max_leaves": 8},
    "max flagged without pruning": {"max_flagged": 0.15, "no_prune": True},
    "min precision": {"min_precision": 0.5},
    "constant costs": {"cost_miss": 4},
    "cost column": {"cost_miss": "amount", "cost_alarm": 20},
    "cost column in a budget": {"cost_miss": "amount", "cost_alarm": 10, "max_fpr": 0.1, "weight": "shop"},
}


def draw(n_rows, seed):
    """Return rows whose risk follows the directions in some places, and goes against them in others."""
    rng = np.random.default_rng(seed)
    x, z, free = rng.normal(size=(3, n_rows)).round(2)
    grade = rng.integers(len(GRADES), size=n_rows)
    days = rng.integers(1000, size=n_rows)
    colour = rng.choice(["red", "green", "blue", "grey", "pink"], n_rows, p=[0.3, 0.3, 0.2, 0.197, 0.003])
    log_odds = -2.5 + 1.5 * np.sin(2 * x) + z * np.where(free > 0, -1.5, 0.7) + 1.2 * (grade % 3 == 2)
    log_odds += np.where(colour == "red", 1 - x, 0) + np.cos(days / 120)
    table = pd.DataFrame({"x": x, "z": z, "free": free, "colour": colour})
    table["grade"] = pd.Categorical.from_codes(grade, GRADES, ordered=True)
    table["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")
    table = table.mask(rng.random(table.shape) < 0.06)
    table["amount"] = rng.lognormal(4, 1, n_rows).round() + 1
    table["shop"] = rng.integers(1, 60, size=n_rows)
    table["day"] = rng.integers(365, size=n_rows)
    return table.assign(y=np.where(rng.random(n_rows) < 1 / (1 + np.exp(-log_odds)), "bad", "good"))


def count_reversals(model, positive="bad"):
    """Return how many random pairs of rows, which differ in one column, go against that column's direction."""
    rows = draw(N_PAIRS, seed=100)
    rows.loc[::20, "colour"] = "unseen"
    others = draw(N_PAIRS, seed=101)
    before = model.predict(rows)
    n_reversals = 0
    for column, sign in SIGNS.items():
        after = model.predict(rows.assign(**{column: others[column]}))
        rise = sign * ((others[column] > rows[column]).astype(int) - (others[column] < rows[column]))
        label_change = (after.prediction == positive).astype(int) - (before.prediction == positive)
        n_reversals += ((rise * (after.score - before.score) < 0) | (rise * label_change < 0)).sum()
    return n_reversals


def assert_obeys(classifier, data, directions):
    """Check a classifier on encoded rows, of which each takes one value from another row."""
    rng = np.random.default_rng(0)
    before = classifier.predict(data.values)
    for column in np.flatnonzero(directions):
        values = data.values.copy()
        values[column] = rng.permutation(values[column])
        after = classifier.predict(values)
        rise = directions[column] * np.nan_to_num(values[column] - data.values[column])
        assert (rise * (after.scores - before.scores)[:, data.positive] >= 0).all()
        assert (rise * ((after.label == data.positive).astype(int) - (before.label == data.positive)) >= 0).all()


@pytest.fixture
def checks_inner_folds(monkeypatch):
    """Make every training check the models that give its estimate."""
    build_models = fit.build_models
    checked = []

    def build_and_check(selection, data, plan, learner):
        built = build_models(selection, data, plan, learner)
        for classifier in built.of_reported_folds:
            assert_obeys(classifier, data, learner.directions)
            checked.append(classifier)
        return built

    monkeypatch.setattr(fit, "build_models", build_and_check)
    yield
    assert checked


# Distillation is slow, and differs from the default only in how the tree is grown.
@pytest.mark.parametrize(
    ("algorithm", "case"),
    [*product(ALGORITHMS[:2], CASES), *product(ALGORITHMS[2:], ["plain", "cost column in a budget"])],
)
@pytest.mark.usefixtures("checks_inner_folds")
def test_no_pair_of_rows_goes_against_a_direction(algorithm, case):
    table = draw(1200, seed=list(CASES).index(case))
    model = auc45cli.train(table, target="y", algorithm=algorithm, **DIRECTIONS, **CASES[case])
    assert model.leaves <= CASES[case].get("max_leaves", np.inf)
    assert model.leaves > 1 or algorithm == "auc45-paper"  # Its small validation part may prefer a single leaf.
    assert count_reversals(model) == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_pairs_find_reversals_in_a_tree_without_directions(algorithm):
    assert count_reversals(auc45cli.train(draw(1200, seed=0), target="y", algorithm=algorithm, estimate=False)) > 0


@pytest.mark.parametrize("positive", ["bad", "good"])
@pytest.mark.usefixtures("checks_inner_folds")
def test_a_direction_is_that_of_the_positive_class(positive):
    model = auc45cli.train(draw(1200, seed=0), target="y", positive=positive, **DIRECTIONS)
    assert count_reversals(model, positive) == 0


@pytest.mark.parametrize("options", [{}, {"max_fpr": 0.05}], ids=str)
def test_the_saved_rules_count_the_rows_that_they_predict(options, tmp_path):
    table = draw(1200, seed=1)
    auc45cli.train(table, target="y", estimate=False, **DIRECTIONS, **options).save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert count_reversals(model) == 0
    rows_by_rule = model.predict(table).rule.value_counts().to_dict()
    assert {rule.id: rule.rows for rule in model.rules if rule.rows} == rows_by_rule


@pytest.mark.parametrize(("keyword", "flags_high_values"), [("increasing", True), ("decreasing", False)])
def test_a_single_threshold_flags_only_the_riskier_end(keyword, flags_high_values):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000).round(3)
    table = pd.DataFrame({"x": x, "y": np.where(rng.random(2000) < 0.03 + 0.5 * (abs(x) > 1.5), "bad", "good")})
    model = auc45cli.train(table, target="y", max_flagged=0.04, estimate=False, **{keyword: "x"})
    is_flagged = model.predict(pd.DataFrame({"x": [-5.0, 0.0, 5.0]})).prediction == "bad"
    assert is_flagged.tolist() == [not flags_high_values, False, flags_high_values]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_a_true_direction_is_learnt_and_a_false_one_leaves_no_split(algorithm, positive):
    table = pd.DataFrame({"x": np.arange(200) % 50 / 4})
    table["y"] = np.where(table.x > 10, "bad", "good")
    true, false = ("increasing", "decreasing") if positive == "bad" else ("decreasing", "increasing")
    options = {"target": "y", "positive": positive, "algorithm": algorithm, "estimate": False}
    assert auc45cli.train(table, **options, **{true: "x"}).evaluate(table).auc > 0.98
    assert auc45cli.train(table, **options, **{false: "x"}).leaves == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule_list": True}, "--increasing cannot be combined with --rule-list"),
        ({"max_rules": 3}, "--increasing cannot be combined with --max-rules"),
        ({"target": "colour"}, r"--increasing or --decreasing needs two classes.*--positive"),
        *(({"algorithm": name}, f"and scorecard, not of {name}") for name in ("c45", "c45-cost", "id3", "gini")),
    ],
    ids=str,
)
def test_what_cannot_keep_a_direction_is_refused(options, message):
    with pytest.raises(auc45cli.UsageError, match=message):
        auc45cli.train(draw(300, seed=0), **{"target": "y", "increasing": "x", **options})


def test_one_class_of_many_can_have_directions():
    table = draw(1200, seed=0)
    table.loc[(table.y == "good") & (table.free > 1), "y"] = "other"
    assert count_reversals(auc45cli.train(table, target="y", positive="bad", estimate=False, **DIRECTIONS)) == 0


@pytest.mark.parametrize("multiway", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_the_leaves_is_that_of_every_possible_row(seed, multiway):
    rng = np.random.default_rng(seed)
    directions = (1, -1, 0, 0)
    values = rng.integers(4, size=(4, 150)).astype(float)
    values[rng.random(values.shape) < 0.1] = np.nan
    data = Dataset(values, np.array([0, 0, 0, 4]), rng.integers(2, size=150), 2, 1)
    settings = GrowthSettings(impurity="gini", multiway=multiway, threshold_placement="midpoint", max_depth=6)
    tree = grow_tree(rank_columns(data, 1), at_roots(data, [np.arange(150)]), settings)

    # The grid holds a number between any two thresholds, an unseen category, and the missing value, which comes last.
    numbers = [*np.arange(0.25, 3, 0.5), np.nan]
    grid = np.array(list(product(numbers, numbers, numbers, [0, 1, 2, 3, 4, np.nan]))).T.copy()
    routed = tree.route(grid, at_root(np.arange(grid.shape[1])))
    leaf = routed.node[routed.row.argsort()].reshape(7, 7, 7, 6)
    steps = [(leaf[:5], leaf[1:6]), (leaf[:, 1:6], leaf[:, :5])]
    expected = {pair for lower, upper in steps for pair in zip(lower.flat, upper.flat, strict=True)}
    leaves = np.flatnonzero(tree.is_leaf)
    found = {(leaves[lower], leaves[upper]) for lower, upper in LeafOrder(tree, directions).edges(leaves)}
    assert found == {(lower, upper) for lower, upper in expected if lower != upper}


@pytest.mark.parametrize("seed", range(20))
def test_isotonic_regression_obeys_any_order_and_keeps_the_mean(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.random((2, 30))
    edges = [tuple(edge) for edge in np.argwhere(np.triu(rng.random((30, 30)) < 0.1, 1)).tolist()]
    fitted = isotonic_regression(values, weights, edges)
    assert all(fitted[lower] <= fitted[upper] for lower, upper in edges)
    assert fitted @ weights == pytest.approx(values @ weights)
    assert (isotonic_regression(fitted, weights, edges) == fitted).all()


def test_isotonic_regression_on_a_chain_is_that_of_scikit_learn():
    oracle = pytest.importorskip("sklearn.isotonic")
    values, weights = np.random.default_rng(0).random((2, 50))
    values += np.linspace(0, 2, 50)
    fitted = isotonic_regression(values, weights, [(item, item + 1) for item in range(49)])
    assert fitted == pytest.approx(oracle.isotonic_regression(values, sample_weight=weights))
