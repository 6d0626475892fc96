"""The figures beside each rule, and each column's importance, worked by hand."""

import csv
import json

import pytest
from tables import WORKED

import auc45cli

FIGURES = ("rows", "correct", "precision", "lift", "tpr", "fpr", "score")
EXPECTED = [
    (8, 6, 6 / 8, (6 / 8) / (10 / 40), 6 / 10, 2 / 30, 6 / 8),
    (3, 2, 2 / 3, (2 / 3) / (10 / 40), 8 / 10, 3 / 30, 2 / 3),
    (29, 27, 27 / 29, (27 / 29) / (30 / 40), 1, 1, 2 / 29),
]


@pytest.fixture
def model(cli, write):
    cli("train", write(WORKED), "-a", "id3", "-m", "model.json")
    return "model.json"


@pytest.mark.parametrize("format", ["json", "csv"])
def test_exact_formats(cli, model, format):
    out = cli("rules", "-m", model, "-f", format).out
    rules = json.loads(out)["rules"] if format == "json" else list(csv.DictReader(out.splitlines()))
    assert [rule["class"] for rule in rules] == ["yes", "yes", "no"]
    for rule, expected in zip(rules, EXPECTED, strict=True):
        assert [float(rule[name]) for name in FIGURES] == pytest.approx(expected)


def test_rounded_formats(cli, model):
    assert (
        "8 rows, precision 0.750, lift 3.0, cumulative TPR 0.600, FPR 0.067"
        in cli("rules", "-m", model, "-f", "text").out
    )
    assert "| yes | 3 | 0.67 | 2.7 | 0.80 | 0.10 |" in cli("rules", "-m", model, "-f", "markdown").out


def test_fresh_rows_are_counted_against_their_own_totals(cli, write, model):
    fresh = write("kind,size,y\nA,big,yes\nA,big,no\nB,big,yes\n" + "B,big,no\n" * 4, "fresh.csv")
    first, second, _ = auc45cli.load(model).rules_on(fresh)
    assert (first.rows, first.lift, first.tpr, first.fpr) == pytest.approx((2, (1 / 2) / (2 / 7), 1 / 2, 1 / 5))
    assert (second.rows, second.precision, second.lift, second.tpr) == (0, None, None, 1 / 2)


def test_a_trees_importance_is_the_balanced_gini_that_each_column_removes(model):
    def impurity(yes, no):
        return 2 * (yes / 10) * (no / 30) / (yes / 10 + no / 30)

    kind = impurity(10, 30) - impurity(6, 2) - impurity(4, 28)
    size = impurity(4, 28) - impurity(2, 1) - impurity(2, 27)
    importance = auc45cli.load(model).importance()
    assert list(importance) == ["kind", "size"]
    assert list(importance.values()) == pytest.approx([kind / (kind + size), size / (kind + size)])


def test_a_lists_importance_is_the_balanced_rows_of_its_rules(write):
    model = auc45cli.train(write(WORKED), algorithm="auc45-paper", no_prune=True, rule_list=True)
    assert [[one["column"] for one in rule.to_dict()["conditions"]] for rule in model.rules] == [["kind"], ["size"]]
    kind, size = 6 / 10 + 2 / 30, 2 / 10 + 1 / 30
    assert list(model.importance().items()) == [
        ("kind", pytest.approx(kind / (kind + size))),
        ("size", pytest.approx(size / (kind + size))),
    ]


def test_sizes(model):
    loaded = auc45cli.load(model)
    assert (loaded.leaves, loaded.depth) == (3, 2)
