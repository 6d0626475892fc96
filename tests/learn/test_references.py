"""Worked examples from the textbooks, and what Weka and scikit-learn give."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from tables import DATASETS, WEATHER

import auc45cli
from auc45cli.learn.search.criteria import weighted_impurity


def weather():
    return pd.read_csv(io.StringIO(WEATHER), dtype=str)


def root_figures(data, algorithm, **options):
    model = auc45cli.train(data, algorithm=algorithm, no_prune=True, show_splits=1, **options)
    offers = {model.schema.columns[offer.column].name: offer for offer in model.record.searches[0].offers}
    return {name: offer.figures for name, offer in offers.items()}, next(name for name in offers if offers[name].chosen)


@pytest.mark.parametrize(
    ("column", "mauc", "info", "auc_ratio", "gain", "ratio"),
    [
        ("outlook", 0.7222, 1.5774, 0.1409, 0.2467, 0.1564),
        ("temperature", 0.5889, 1.5567, 0.0571, 0.0292, 0.0188),
        ("humidity", 0.7333, 1.0000, 0.2333, 0.1518, 0.1518),
        ("windy", 0.6333, 0.9852, 0.1353, 0.0481, 0.0488),
    ],
)
def test_weather_at_the_root(column, mauc, info, auc_ratio, gain, ratio):
    paper, c45 = (root_figures(weather(), algorithm)[0][column] for algorithm in ("auc45-paper", "c45"))
    found = paper["mAUC"], paper["Split info"], paper["Ratio"], c45["Information gain"], c45["Ratio"]
    assert found == pytest.approx((mauc, info, auc_ratio, gain, ratio), abs=6e-5)


@pytest.mark.parametrize(("algorithm", "first"), [("auc45-paper", "humidity"), ("c45", "outlook"), ("id3", "outlook")])
def test_weather_first_test(algorithm, first):
    assert root_figures(weather(), algorithm)[1] == first


def test_c45_on_numeric_weather():
    frame = weather().assign(
        temperature=[85, 80, 83, 70, 68, 65, 64, 72, 69, 75, 75, 72, 81, 71],
        humidity=[85, 90, 86, 96, 80, 70, 65, 95, 70, 80, 70, 90, 75, 91],
    )
    model = auc45cli.train(frame, algorithm="c45")
    assert model.leaves == 5
    assert "IF outlook = sunny and humidity <= 75 THEN play = yes" in [rule.text for rule in model.rules]


def test_gini_on_the_tax_table():
    figures, winner = root_figures(DATASETS / "tax.csv", "gini")
    assert figures["Refund"]["Gini"] == pytest.approx(24 / 70)
    assert figures["Marital Status"]["Gini"] == pytest.approx(3 / 10)
    assert winner == "Marital Status"


@pytest.mark.parametrize("algorithm", ["auc45", "c45", "id3", "gini"])
def test_one_test_separates_the_cheats(algorithm):
    model = auc45cli.train(DATASETS / "cheat.csv", target="Cheat", algorithm=algorithm)
    assert (model.leaves, model.evaluate(DATASETS / "cheat.csv").accuracy) == (2, 1)
    assert list(model.schema.ignored) == ["Tid"]


# Weka 3.6.14's leaves, and rows right on the training file.
@pytest.mark.parametrize(
    ("name", "options", "leaves", "right"),
    [
        ("pima.arff", {}, 20, 646),
        ("german.arff", {}, 98, 855),
        ("german.arff", {"no_prune": True}, 334, 940),
        ("german.arff", {"confidence": 0.1, "min_leaf": 5}, 12, 760),
        ("hepatitis.arff", {}, 11, 143),
        ("hepatitis.arff", {"no_prune": True}, 16, 149),
        ("hepatitis.arff", {"confidence": 0.1, "min_leaf": 5}, 4, 135),
        ("winequality-red-4.arff", {}, 1, 1546),
    ],
)
def test_c45_is_j48(name, options, leaves, right):
    model = auc45cli.train(DATASETS / name, algorithm="c45", estimate=False, **options)
    figures = model.evaluate(DATASETS / name)
    assert (model.leaves, figures.tp + figures.tn) == (leaves, right)


@pytest.mark.parametrize("classes", [2, 3])
def test_unpruned_gini_is_scikit_learns(classes):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(2000, 5)).astype(np.float32).astype(float)
    y = (x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=2000)).round().clip(0, classes - 1).astype(int)
    ours = auc45cli.train(pd.DataFrame(x).assign(y=y), algorithm="gini", no_prune=True).classifier.tree
    theirs = DecisionTreeClassifier(random_state=0).fit(x, y).tree_
    pending, same = [(0, 0)], 0
    while pending:
        node, twin = pending.pop()
        assert ours.is_leaf[node] == (theirs.feature[twin] < 0)
        if not ours.is_leaf[node]:
            twins = [theirs.children_left[twin], theirs.children_right[twin]]
            left = weighted_impurity("gini", ours.weights[ours.children(node)].T).sum()
            assert left == pytest.approx(theirs.impurity[twins] @ theirs.n_node_samples[twins])
            # Where two tests leave the same impurity, scikit-learn draws one at random.
            if (ours.splits.column[node], ours.splits.threshold[node]) == pytest.approx(
                (theirs.feature[twin], theirs.threshold[twin])
            ):
                pending += zip(ours.children(node), twins, strict=True)
                same += 1
    assert same > 150
