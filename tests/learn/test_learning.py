"""These tests check what particular algorithms, mainly the default, do beyond the contract that all of them share."""

import numpy as np
import pandas as pd
import pytest
from tables import DATASETS, mixed_frame

import auc45cli
from auc45cli.learn import plan

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_very_rare_class_is_found():
    model = auc45cli.train(DATASETS / "yeast4.csv")
    assert model.estimate.auc > 0.78
    assert model.leaves < 25
    assert model.record.warnings == []


@pytest.mark.parametrize("algorithm", ["auc45", "auc45-distilled"])
def test_shuffled_labels_are_no_better_than_chance(algorithm):
    frame = mixed_frame(rows=1500)
    model = auc45cli.train(frame.assign(y=np.random.default_rng(0).permutation(frame.y)), algorithm=algorithm)
    assert model.estimate.auc == pytest.approx(0.5, abs=0.05)
    assert any("no better than chance" in warning for warning in model.record.warnings)


@pytest.mark.parametrize("algorithm", ["auc45", "auc45-distilled", "c45-cost"])
def test_scores_are_at_the_base_rate(algorithm):
    fresh = mixed_frame(0, rows=5000)
    score = auc45cli.train(mixed_frame(), algorithm=algorithm).predict(fresh).score
    truth = fresh.y == "yes"
    assert score.mean() == pytest.approx(0.15, abs=0.03)
    assert ((score - truth) ** 2).mean() < truth.var()


def test_thousands_of_categories_are_not_memorised():
    frame = mixed_frame(rows=6000)
    frame.insert(0, "shop", np.random.default_rng(1).integers(0, 2000, 6000).astype(str))
    model = auc45cli.train(frame, nominal="shop")
    assert "shop" not in model.importance()


def test_many_categories_that_matter_are_used():
    shop = np.random.default_rng(1).integers(0, 300, 9000)
    model = auc45cli.train(pd.DataFrame({"shop": shop, "y": shop * 7 % 10 == 0}), nominal="shop")
    assert (model.leaves, model.estimate.auc) == (2, 1)


def test_a_split_can_ask_whether_a_value_is_missing():
    x = np.random.default_rng(0).normal(size=200)
    frame = pd.DataFrame({"x": np.where(np.arange(200) < 20, np.nan, x), "y": np.arange(200) < 20})
    assert auc45cli.train(frame).rules[0].text == "IF x is missing THEN y = True"


def test_weights_count_as_repeated_rows():
    frame = mixed_frame(rows=200).assign(w=np.random.default_rng(0).integers(1, 4, 200))
    repeated = frame.loc[frame.index.repeat(frame.w)].drop(columns="w")
    options = {"target": "y", "algorithm": "gini", "no_prune": True, "max_depth": 4}
    weighted = auc45cli.train(frame, weight="w", **options)
    unweighted = auc45cli.train(repeated, **options)
    assert [rule.text for rule in weighted.rules] == [rule.text for rule in unweighted.rules]


def test_a_tree_over_a_thousand_levels_deep_is_saved_applied_and_exported(tmp_path):
    frame = pd.DataFrame({"x": np.arange(1200) + 0.5, "y": np.arange(1200) % 2})
    auc45cli.train(frame, algorithm="id3", estimate=False).save(tmp_path / "deep.json")
    model = auc45cli.load(tmp_path / "deep.json")
    assert model.depth > 1000
    assert (model.predict(frame).prediction == frame.y).all()
    assert all(model.export(format) for format in ("sql", "python", "dot", "svg"))


@pytest.mark.parametrize("rare_rows_to_reuse_tree", [100, 10**6])
def test_plenty_of_positives_need_only_a_holdout(monkeypatch, rare_rows_to_reuse_tree):
    monkeypatch.setattr(plan, "_RARE_ROWS_FOR_HOLDOUT", 100)
    monkeypatch.setattr(plan, "_RARE_ROWS_TO_REUSE_TREE", rare_rows_to_reuse_tree)
    model = auc45cli.train(mixed_frame(rows=3000))
    assert (model.estimate.method, model.estimate.rows) == ("20% holdout", 600)
    assert sum(rule.rows for rule in model.rules) == model.classifier.tree.weights[0].sum() == 3000


def test_a_warning_says_when_nothing_fits_the_budget():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.choice(["a", "b"], 400)})
    frame["y"] = (frame.kind == "a") & (rng.random(400) < 0.3)
    model = auc45cli.train(frame, max_fpr=0.01)
    assert not model.predict(frame).prediction.any()
    assert "Nothing useful fits" in model.record.warnings[0]
    assert any("flags nothing" in warning for warning in model.record.warnings)


@pytest.mark.parametrize("algorithm", ["auc45", "c45"])
def test_a_rule_list_is_shorter_than_its_tree(algorithm):
    tree = auc45cli.train(DATASETS / "german.arff", algorithm=algorithm, rule_list=False)
    rules = auc45cli.train(DATASETS / "german.arff", algorithm=algorithm, rule_list=True)
    assert sum(len(rule.conditions) for rule in rules.rules) < sum(len(rule.conditions) for rule in tree.rules) / 1.5
    assert rules.default.conditions == ()


def test_groups_stop_repeated_rows_from_leaking():
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"person": range(150), "x": rng.normal(size=150), "y": rng.random(150) < 0.3})
    visits = people.loc[people.index.repeat(6)]
    assert auc45cli.evaluate(visits.drop(columns="person"), algorithm="id3").auc > 0.95
    assert auc45cli.evaluate(visits, algorithm="id3", group="person").auc < 0.65
    assert auc45cli.train(visits, algorithm="id3", group="person").estimate.auc < 0.65
