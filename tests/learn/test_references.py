"""These tests compare our trees with worked examples from textbooks, and with those of Weka and scikit-learn."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from tables import DATASETS, WEATHER

import auc45cli
from auc45cli.learn.search.criteria import weighted_impurity


def weather():
    """Return Quinlan's weather table, in which every column is nominal."""
    return pd.read_csv(io.StringIO(WEATHER), dtype=str)


def root_figures(data, algorithm, **options):
    """Return the figures of each column's best split at the root, and the name of the column that was chosen."""
    model = auc45cli.train(data, algorithm=algorithm, no_prune=True, show_splits=1, **options)
    splits = {model.schema.columns[split.column].name: split for split in model.record.searches[0].candidates}
    figures = {name: split.figures for name, split in splits.items()}
    chosen_column = next(name for name, split in splits.items() if split.chosen)
    return figures, chosen_column


@pytest.mark.parametrize(
    ("column", "mauc", "info", "auc_ratio", "gain", "ratio"),
    [
        ("outlook", 0.7222, 1.5774, 0.1409, 0.2467, 0.1564),
        ("temperature", 0.5889, 1.5567, 0.0571, 0.0292, 0.0188),
        ("humidity", 0.7333, 1.0000, 0.2333, 0.1518, 0.1518),
        ("windy", 0.6333, 0.9852, 0.1353, 0.0481, 0.0488),
    ],
)
def test_split_scores_at_the_root_of_the_weather_table(column, mauc, info, auc_ratio, gain, ratio):
    paper = root_figures(weather(), "auc45-paper")[0][column]
    c45 = root_figures(weather(), "c45")[0][column]
    figures = (paper["mAUC"], paper["Split info"], paper["Ratio"], c45["Information gain"], c45["Ratio"])
    assert figures == pytest.approx((mauc, info, auc_ratio, gain, ratio), abs=6e-5)


@pytest.mark.parametrize(("algorithm", "first"), [("auc45-paper", "humidity"), ("c45", "outlook"), ("id3", "outlook")])
def test_the_first_split_of_the_weather_table(algorithm, first):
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
def test_one_split_separates_the_cheats(algorithm):
    model = auc45cli.train(DATASETS / "cheat.csv", target="Cheat", algorithm=algorithm)
    assert (model.leaves, model.evaluate(DATASETS / "cheat.csv").accuracy) == (2, 1)
    assert list(model.schema.ignored) == ["Tid"]


# The figures are Weka 3.6.14's: the number of leaves, and the number of training rows that are classified correctly.
@pytest.mark.parametrize(
    ("name", "options", "leaves", "n_correct"),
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
def test_c45_matches_wekas_j48(name, options, leaves, n_correct):
    model = auc45cli.train(DATASETS / name, algorithm="c45", estimate=False, **options)
    figures = model.evaluate(DATASETS / name)
    assert (model.leaves, figures.tp + figures.tn) == (leaves, n_correct)


@pytest.mark.parametrize("classes", [2, 3])
def test_unpruned_gini_matches_scikit_learn(classes):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(2000, 5)).astype(np.float32).astype(float)
    y = (x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(size=2000)).round().clip(0, classes - 1).astype(int)
    ours = auc45cli.train(pd.DataFrame(x).assign(y=y), algorithm="gini", no_prune=True).classifier.tree
    theirs = DecisionTreeClassifier(random_state=0).fit(x, y).tree_
    pending = [(0, 0)]  # Each pair is one of our nodes and scikit-learn's node for the same rows.
    n_same_splits = 0
    while pending:
        node, their_node = pending.pop()
        assert ours.is_leaf[node] == (theirs.feature[their_node] < 0)
        if ours.is_leaf[node]:
            continue
        their_children = [theirs.children_left[their_node], theirs.children_right[their_node]]
        impurity = weighted_impurity("gini", ours.weights[ours.children(node)].T).sum()
        assert impurity == pytest.approx(theirs.impurity[their_children] @ theirs.n_node_samples[their_children])
        # Where two splits leave the same impurity, scikit-learn draws one at random, and the subtrees may then differ.
        our_split = (ours.splits.column[node], ours.splits.threshold[node])
        their_split = (theirs.feature[their_node], theirs.threshold[their_node])
        if our_split == pytest.approx(their_split):
            pending += zip(ours.children(node), their_children, strict=True)
            n_same_splits += 1
    assert n_same_splits > 150
