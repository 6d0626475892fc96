"""A model file gives the predictions that its figures imply. If its figures contradict each other, it is refused."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import load

import auc45cli

# C4.5 tests `kind` at node 0. Its branches are nodes 1 to 3, and node 2 tests `x`, which leads to nodes 4 and 5.
CELLS = {("a", 1, "yes"): 9, ("a", 2, "yes"): 3, ("b", 1, "yes"): 6, ("b", 2, "no"): 12, ("c", 1, "no"): 30}
ROWS = pd.DataFrame([row for row, count in CELLS.items() for _ in range(count)], columns=["kind", "x", "y"])
WRITTEN = {
    "rules": "IF kind = a THEN y = yes\nOTHERWISE y = no\n",
    "scorecard": "IF kind = a THEN +2 points\nIF x <= 1 THEN +1 point\nFLAG y = yes AT 2 POINTS OR MORE\n",
}


@pytest.fixture
def record_of(tmp_path, write):
    """Return a function that gives the JSON of a saved model of one form."""

    def train_and_save(form):
        if form == "tree":
            model = auc45cli.train(ROWS, algorithm="c45", no_prune=True, estimate=False)
        else:
            model = auc45cli.train(ROWS, from_rules=write(WRITTEN[form], "rules.txt"))
        model.save(tmp_path / "model.json")
        return json.loads((tmp_path / "model.json").read_text())

    return train_and_save


@pytest.mark.parametrize(
    ("form", "changes", "reason"),
    [
        ("tree", {"missing": [-1]}, "the tree's arrays differ in length"),
        ("tree", {"listed_branch": [0, 1]}, "the listed categories are miscounted"),
        ("tree", {"n_listed.0": 2}, "the listed categories are miscounted"),
        ("tree", {"weights.3": [1]}, "a node lacks a class"),
        ("tree", {"class_weights": [1]}, "a node lacks a class"),
        ("tree", {"column.2": 2}, "a test refers to an unknown column"),
        ("tree", {"branches.2": 3}, "a threshold does not have two branches"),
        ("tree", {"branches.0": 1}, "a test has fewer than two branches"),
        ("tree", {"branches.1": 1}, "a leaf has branches"),
        ("tree", {"branches.0": 2}, "the branches do not form a tree"),
        ("tree", {"threshold.0": 0.5}, "a threshold is not on an ordered column"),
        ("tree", {"threshold.2": None, "missing.2": 0}, "a test for missing values is reversed"),
        ("tree", {"missing.2": 2}, "missing or unseen values go to an unknown branch"),
        ("tree", {"other.0": 3}, "missing or unseen values go to an unknown branch"),
        ("tree", {"other.1": 1}, "missing or unseen values go to an unknown branch"),
        ("tree", {"missing.1": -1}, "a leaf has a branch for missing values"),
        ("tree", {"missing.0": 0}, "a test blends unseen values but not missing ones"),
        ("tree", {"n_listed.0": 2, "n_listed.2": 1}, "categories are listed at the wrong nodes"),
        ("tree", {"listed.1": 0}, "a listed category is unknown or out of order"),
        ("tree", {"listed.2": 3}, "a listed category is unknown or out of order"),
        ("tree", {"listed_branch.2": 3}, "a listed category has no branch"),
        ("scorecard", {"lines.0.points": 3}, "the totals are miscounted"),
        ("scorecard", {"threshold": 3}, "the labels do not follow the threshold"),
    ],
)
def test_a_model_whose_parts_disagree_is_refused_with_the_reason(record_of, write, form, changes, reason):
    record = record_of(form)
    for path, value in changes.items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        container = record[form]
        for key in parents:
            container = container[key]
        container[last] = value
    with pytest.raises(auc45cli.ModelError, match=f"is damaged: {reason}\\. Train"):
        auc45cli.load(write(json.dumps(record), "changed.json"))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"counts": [12, 18, 30, 0]}, "a profile's bins are miscounted"),
        ({"counts": [0] * 5}, "a profile has no rows"),
        ({"counts": [12, 18, 30, 0, -1]}, "a profile has no rows"),
        ({"counts": [12, 18, 2**40, 0, 0]}, "a profile has no rows"),
        ({"categories": [0, 2, 1]}, "a profile is out of order"),
    ],
)
def test_an_impossible_histogram_is_refused(record_of, write, changes, reason):
    record = record_of("rules")
    assert record["profiles"][0]["counts"] == [12, 18, 30, 0, 0]
    record["profiles"][0] |= changes
    with pytest.raises(auc45cli.ModelError, match=f": {reason}\\. Train"):
        auc45cli.load(write(json.dumps(record), "changed.json"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("class_weights", [[1, 1], [1, 4]])
@pytest.mark.parametrize("n_copies", [1, 6000])
def test_a_blended_row_gets_the_mean_of_its_leaves_by_their_training_rows(record_of, write, class_weights, n_copies):
    """The leaves are blended under the class weights of training, and the result is put back at the base rate."""
    record = record_of("tree")
    record["tree"]["class_weights"] = class_weights
    weighted = np.array(record["outcomes"]["scores"]) * class_weights
    weighted /= weighted.sum(axis=1, keepdims=True)
    cases = [
        (None, 1, {1: 12, 4: 18, 3: 30}, "kind"),
        ("a", None, {1: 1}, None),
        ("new", 2, {1: 12, 5: 18, 3: 30}, "kind"),
        ("b", None, {4: 6, 5: 12}, "x"),
        (None, None, {1: 12, 4: 6, 5: 12, 3: 30}, "kind"),
        ("b", 2, {5: 1}, None),
    ]
    rows = pd.DataFrame([case[:2] for case in cases] * n_copies, columns=["kind", "x"])
    predicted = auc45cli.load(write(json.dumps(record), "changed.json")).predict(rows, explain=True)
    for position, (_, _, rows_by_leaf, column) in enumerate(cases):
        mean = np.average(weighted[list(rows_by_leaf)], axis=0, weights=list(rows_by_leaf.values()))
        unweighted = mean / class_weights
        copies = predicted[position :: len(cases)]
        assert np.allclose(copies.score, unweighted[1] / unweighted.sum())
        assert set(copies.prediction) == {["no", "yes"][mean.argmax()]}
        assert set(copies.rule.isna()) == {bool(column)}
        if column:
            assert set(copies.reason) == {f"{column} is missing or new, so C4.5 blends several leaves"}


@pytest.mark.parametrize(
    ("input_names", "added"),
    [
        ([" Score"], ["prediction", "auc45_score", "rule"]),
        (["rule", "auc45_rule", "AUC45_rule_"], ["prediction", "score", "auc45_rule__"]),
    ],
)
def test_an_added_column_never_takes_the_name_of_an_input_column(input_names, added):
    model = auc45cli.train(ROWS, algorithm="c45", estimate=False)
    assert list(model.predict(ROWS.assign(**dict.fromkeys(input_names, 0))).columns) == added


def test_validation_counts_a_weighted_row_at_each_node_that_it_passes():
    """The first row lacks `kind`, so its weight of 10 is divided as the training rows were: 12 to 18 to 30."""
    tree = auc45cli.train(ROWS, algorithm="c45", no_prune=True, estimate=False).classifier.tree
    rows = ROWS.assign(kind=ROWS.kind.mask(ROWS.index == 0), weight=np.where(ROWS.index == 0, 10, 2))
    data = load(rows, target="y", weight="weight").data
    weights = tree.node_weights(data, np.array([0, 20, 59])) / data.weights[20] * 2
    assert weights == pytest.approx(np.array([[4, 10], [0, 2], [2, 3], [2, 5], [0, 3], [2, 0]]))
