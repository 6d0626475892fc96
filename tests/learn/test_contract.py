"""These tests check what every algorithm must do, in each form of model that it can give."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from tables import DATASETS, edge_case_rows, matching_rules, mixed_frame

import auc45cli
from auc45cli.learn.learners.tree import PRESETS
from auc45cli.learn.search import ranks, split
from auc45cli.registry import ALGORITHMS, TREE_ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
every_tree_algorithm = pytest.mark.parametrize("algorithm", TREE_ALGORITHMS)
tree_and_rule_list = pytest.mark.parametrize("rule_list", [False, True])
every_form = pytest.mark.parametrize(
    ("algorithm", "rule_list"), [*((name, False) for name in ALGORITHMS), *((name, True) for name in TREE_ALGORITHMS)]
)


@cache
def cached_model(algorithm, rule_list, missing_share=0.1):
    """Return a model of the mixed table. It is trained once, and shared between tests."""
    return auc45cli.train(mixed_frame(missing_share=missing_share), algorithm=algorithm, rule_list=rule_list)


@every_tree_algorithm
@tree_and_rule_list
@pytest.mark.parametrize("missing_share", [0, 0.1])
def test_the_rules_agree_with_predict_on_every_row(algorithm, rule_list, missing_share):
    model = cached_model(algorithm, rule_list, missing_share)
    rules = json.loads(json.dumps([rule.to_dict() for rule in model.all_rules]))
    rows = edge_case_rows(model, mixed_frame(1, rows=150))
    for row, predicted in zip(rows.to_dict("records"), model.predict(rows, explain=True).itertuples(), strict=True):
        matches = matching_rules(rules, row)
        if pd.isna(predicted.rule):  # A C4.5 tree sends a row with a missing value down every branch.
            assert algorithm.startswith("c45") and not rule_list and not matches
            assert "blends" in predicted.reason
        else:
            assert rule_list or len(matches) == 1
            assert matches[0]["id"] == predicted.rule
            assert matches[0]["class"] == predicted.prediction
            assert matches[0]["score"] == predicted.score


@every_form
def test_the_model_learns_and_its_estimate_matches_new_rows(algorithm, rule_list):
    model = cached_model(algorithm, rule_list)
    fresh = model.evaluate(mixed_frame(0, rows=4000))
    assert fresh.auc > 0.7
    assert abs(model.estimate.auc - fresh.auc) < 0.08
    assert model.estimate.rows == 600


@every_form
def test_counts_are_of_rows_and_not_of_weights(algorithm, rule_list):
    frame = mixed_frame().assign(w=np.random.default_rng(0).choice([0, 0.5, 7], 600))
    model = auc45cli.train(frame, "y", algorithm=algorithm, rule_list=rule_list, weight="w", estimate=False)
    if model.totals:
        counts = {total["points"]: total["rows"] for total in model.totals}
        outcomes = model.predict(frame)["points"]
    else:
        counts = {rule.id: rule.rows for rule in model.all_rules}
        outcomes = model.predict(frame)["rule"]
    assert {outcome: rows for outcome, rows in counts.items() if rows} == outcomes.value_counts().to_dict()


@every_form
def test_saving_and_loading_changes_nothing(algorithm, rule_list, tmp_path):
    model = cached_model(algorithm, rule_list)
    rows = mixed_frame(2)
    model.save(tmp_path / "one.json")
    loaded = auc45cli.load(tmp_path / "one.json")
    loaded.save(tmp_path / "two.json")
    pd.testing.assert_frame_equal(loaded.predict(rows, explain=True), model.predict(rows, explain=True))
    assert (tmp_path / "one.json").read_bytes() == (tmp_path / "two.json").read_bytes()


@every_algorithm
def test_the_model_file_is_the_same_at_any_thread_count(algorithm, monkeypatch, tmp_path):
    # These limits make even a small table use threads.
    monkeypatch.setattr(split, "_MAX_KEYS_PER_BLOCK", 1)
    for module in (split, ranks):
        monkeypatch.setattr(module, "MIN_ELEMENTS_FOR_THREADS", 0)
    for jobs in (1, 3):
        auc45cli.train(mixed_frame(rows=200), algorithm=algorithm, jobs=jobs).save(tmp_path / str(jobs))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


@every_form
def test_many_classes_are_learnt_or_need_a_positive_class(algorithm, rule_list):
    frame = mixed_frame(classes=4, missing_share=0.03)
    if algorithm in ("auc45-paper", "scorecard"):
        with pytest.raises(auc45cli.UsageError, match="--positive"):
            auc45cli.train(frame, algorithm=algorithm)
        model = auc45cli.train(frame, positive="d", algorithm=algorithm, rule_list=rule_list)
        assert set(model.predict(frame).prediction) == {"d", "not d"}
        return
    model = auc45cli.train(frame, algorithm=algorithm, rule_list=rule_list)
    assert model.estimate.macro["recall"] > 0.55
    assert model.predict(frame).filter(like="score_").sum(axis=1).to_numpy() == pytest.approx(1)


@every_algorithm
@pytest.mark.parametrize(
    "budget",
    [
        {"max_leaves": 4},
        {"max_depth": 2},
        {"max_rules": 2},
        {"max_fpr": 0.05},
        {"max_fpr": 0.1, "max_rules": 3, "max_leaves": 8},
    ],
    ids=str,
)
def test_budgets_hold(algorithm, budget):
    model = auc45cli.train(mixed_frame(rows=1000), algorithm=algorithm, estimate=False, **budget)
    fresh = model.evaluate(mixed_frame(0, rows=6000))
    assert model.leaves <= budget.get("max_leaves", np.inf)
    assert model.depth <= budget.get("max_depth", np.inf)
    assert (model.leaves if algorithm == "scorecard" else len(model.rules)) <= budget.get("max_rules", np.inf)
    assert fresh.fpr <= 1.5 * budget.get("max_fpr", 1)
    assert fresh.roc_auc > 0.6


@every_algorithm
@pytest.mark.parametrize("scale", [1e-9, 1e298])
def test_the_scale_of_a_column_does_not_matter(algorithm, scale):
    x = np.append(np.arange(60) % 30 * scale + 1000 * scale, [np.inf, -np.inf])
    frame = pd.DataFrame({"x": x, "y": x > 1020.5 * scale})
    model = auc45cli.train(frame, algorithm=algorithm, estimate=False)
    assert model.evaluate(frame).auc > 0.95


@every_form
@pytest.mark.parametrize("labels", ["ab", "aab", "aaaaab", "aaaabb"])
def test_a_tiny_table_gives_a_model_and_two_rare_rows_give_an_estimate(algorithm, rule_list, labels):
    frame = pd.DataFrame({"x": np.arange(len(labels)) * 1.5, "y": list(labels)})
    model = auc45cli.train(frame, algorithm=algorithm, rule_list=rule_list)
    assert len(model.predict(frame)) == len(labels)
    assert (model.estimate is None) == (labels.count("b") < 2)


@every_algorithm
@pytest.mark.parametrize("options", [{}, {"no_prune": True}, {"rule_list": True}, {"max_fpr": 0.1}], ids=str)
def test_the_estimate_does_not_change_the_model(algorithm, options, tmp_path):
    if "rule_list" in options and algorithm not in TREE_ALGORITHMS:
        options = {}
    for estimate in (True, False):
        model = auc45cli.train(mixed_frame(rows=200), algorithm=algorithm, estimate=estimate, **options)
        model.save(tmp_path / str(estimate))
    assert (tmp_path / "True").read_bytes() == (tmp_path / "False").read_bytes()


@every_algorithm
def test_giving_a_default_changes_nothing(algorithm):
    min_leaf = PRESETS[algorithm].growth.min_leaf if algorithm in PRESETS else 2
    defaults = {"seed": 0, "no_prune": False, "rule_list": False, "min_leaf": min_leaf or 1}
    if algorithm.startswith("c45"):
        defaults |= {"confidence": 0.25, "criterion": "gain-ratio"}
    implicit = auc45cli.train(DATASETS / "pima.csv", algorithm=algorithm)
    explicit = auc45cli.train(DATASETS / "pima.csv", algorithm=algorithm, **defaults)
    assert [rule.to_dict() for rule in implicit.rules] == [rule.to_dict() for rule in explicit.rules]


@every_tree_algorithm
@pytest.mark.parametrize("classes", [2, 3])
def test_min_leaf_holds(algorithm, classes):
    frame = mixed_frame(missing_share=0, classes=classes)[["x", "n", "y"]]
    positive = "c" if (algorithm, classes) == ("auc45-paper", 3) else None
    tree = auc45cli.train(frame, None, positive, algorithm, min_leaf=25, no_prune=True).classifier.tree
    assert tree.weights.sum(axis=1).min() > 25 - 1e-5


def test_min_leaf_holds_in_each_bin_of_a_scorecard():
    model = auc45cli.train(mixed_frame(), algorithm="scorecard", min_leaf=150)
    assert model.rules and all(line.rows >= 150 or line.average for line in model.rules)
