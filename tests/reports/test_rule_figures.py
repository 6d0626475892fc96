"""These tests compare each rule's figures, and each column's importance, with values worked out on paper."""

import csv
import json

import pytest
from tables import WORKED_EXAMPLE

import auc45cli

FIGURES = ("rows", "correct", "precision", "lift", "tpr", "fpr", "score")
# Each tuple holds one rule's FIGURES. The TPR and the FPR are cumulative down the list.
EXPECTED = [
    (8, 6, 6 / 8, (6 / 8) / (10 / 40), 6 / 10, 2 / 30, 6 / 8),
    (3, 2, 2 / 3, (2 / 3) / (10 / 40), 8 / 10, 3 / 30, 2 / 3),
    (29, 27, 27 / 29, (27 / 29) / (30 / 40), 1, 1, 2 / 29),
]


@pytest.fixture
def model_path(cli, write):
    """Train ID3 on the worked example, and return the path of the saved model."""
    cli("train", write(WORKED_EXAMPLE), "-a", "id3", "-m", "model.json")
    return "model.json"


@pytest.mark.parametrize("format", ["json", "csv"])
def test_json_and_csv_give_unrounded_figures(cli, model_path, format):
    out = cli("rules", "-m", model_path, "-f", format).out
    rules = json.loads(out)["rules"] if format == "json" else list(csv.DictReader(out.splitlines()))
    assert [rule["class"] for rule in rules] == ["yes", "yes", "no"]
    for rule, expected in zip(rules, EXPECTED, strict=True):
        assert [float(rule[name]) for name in FIGURES] == pytest.approx(expected)


def test_text_and_markdown_give_rounded_figures(cli, model_path):
    text = cli("rules", "-m", model_path, "-f", "text").out
    assert "8 rows, precision 0.750, lift 3.0, cumulative TPR 0.600, FPR 0.067" in text
    assert "| yes | 3 | 0.67 | 2.7 | 0.80 | 0.10 |" in cli("rules", "-m", model_path, "-f", "markdown").out


def test_new_rows_are_counted_against_their_own_totals(cli, write, model_path):
    new_data = write("kind,size,y\nA,big,yes\nA,big,no\nB,big,yes\n" + "B,big,no\n" * 4, "new.csv")
    first, second, _ = auc45cli.load(model_path).rules_on(new_data)
    assert (first.rows, first.lift, first.tpr, first.fpr) == pytest.approx((2, (1 / 2) / (2 / 7), 1 / 2, 1 / 5))
    assert (second.rows, second.precision, second.lift, second.tpr) == (0, None, None, 1 / 2)


def test_a_trees_importance_is_the_balanced_gini_that_each_column_removes(model_path):
    def impurity(yes, no):
        return 2 * (yes / 10) * (no / 30) / (yes / 10 + no / 30)

    kind = impurity(10, 30) - impurity(6, 2) - impurity(4, 28)
    size = impurity(4, 28) - impurity(2, 1) - impurity(2, 27)
    importance = auc45cli.load(model_path).importance()
    assert list(importance) == ["kind", "size"]
    assert list(importance.values()) == pytest.approx([kind / (kind + size), size / (kind + size)])


def test_a_lists_importance_is_the_class_balanced_share_of_rows_that_its_rules_cover(write):
    model = auc45cli.train(write(WORKED_EXAMPLE), algorithm="auc45-paper", no_prune=True, rule_list=True)
    tested_columns = [[condition["column"] for condition in rule.to_dict()["conditions"]] for rule in model.rules]
    assert tested_columns == [["kind"], ["size"]]
    kind = 6 / 10 + 2 / 30
    size = 2 / 10 + 1 / 30
    assert list(model.importance().items()) == [
        ("kind", pytest.approx(kind / (kind + size))),
        ("size", pytest.approx(size / (kind + size))),
    ]


def test_the_tree_has_three_leaves_and_depth_two(model_path):
    loaded = auc45cli.load(model_path)
    assert (loaded.leaves, loaded.depth) == (3, 2)
