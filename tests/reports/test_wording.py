"""These tests check the text that people read: conditions, small rates, collapsed subtrees and the report's size.

A condition has two wordings. The plain one is short, and true of values like those in training. The exact one is true
of any value.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tables import DATASETS, mixed_frame

import auc45cli
from auc45cli.data.kinds.category import Category
from auc45cli.data.kinds.number import Number
from auc45cli.model.conditions import Condition
from auc45cli.model.wording import condition_text
from auc45cli.render.figures import format_rate
from auc45cli.render.page import UNLIMITED_WIDTH, Page
from auc45cli.render.terminal.training import training_report
from auc45cli.render.views.view import view_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FIVE_CATEGORIES = Category(name="c", values=tuple("abxyz"))
MANY_CATEGORIES = Category(name="c", values=tuple(map(str, range(100))))
WHOLE_NUMBER = Number(name="n", domain="whole")
BINARY_NUMBER = Number(name="n", domain="binary")
FIRST_THIRTY = ", ".join(map(str, range(30)))


@pytest.mark.parametrize(
    ("column", "fields", "plain", "exact"),
    [
        (FIVE_CATEGORIES, {"values": {0}, "negated": True}, "c != a", "c != a"),
        (FIVE_CATEGORIES, {"values": {0, 1, 2, 3}, "negated": True}, "c = z", "c not in {a, b, x, y}"),
        (FIVE_CATEGORIES, {"values": {0, 1, 2}}, "c not in {y, z}", "c in {a, b, x}"),
        (
            MANY_CATEGORIES,
            {"values": range(30)},
            "c in {0, 1, 2, 3, 4, 5, ... 30 values in all}",
            f"c in {{{FIRST_THIRTY}}}",
        ),
        (WHOLE_NUMBER, {"high": 28.5}, "n <= 28", "n <= 28.5"),
        (WHOLE_NUMBER, {"low": -0.5}, "n > -1", "n > -0.5"),
        (WHOLE_NUMBER, {"low": 2.5, "high": 3.5}, "n = 3", "2.5 < n <= 3.5"),
        (WHOLE_NUMBER, {"low": 2.5, "high": 7.0}, "2 < n <= 7", "2.5 < n <= 7"),
        (BINARY_NUMBER, {"high": 0.5}, "n = 0", "n <= 0.5"),
        (BINARY_NUMBER, {"low": 0.0}, "n = 1", "n > 0"),
        (Number(name="n"), {"high": 28.5}, "n <= 28.5", "n <= 28.5"),
        (Number(name="n"), {"low": np.nextafter(2.5, 0), "high": 2.5}, "n = 2.5", "n = 2.5"),
    ],
)
def test_a_condition_has_a_plain_and_an_exact_wording(column, fields, plain, exact):
    if "values" in fields:
        fields = fields | {"values": frozenset(fields["values"])}
    condition = Condition(0, missing=True, **fields)
    assert condition_text(condition, column, plain=True) == plain
    assert condition_text(condition, replace(column, has_missing=True), plain=True) == f"{plain} or missing"
    assert condition_text(condition, column) == f"{exact} or missing"


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (0.004, 2, "0.0040"),
        (0.0456, 2, "0.046"),
        (0.0999, 2, "0.10"),
        (0.5, 3, "0.500"),
        (0, 2, "0.00"),
        (1e-17, 2, "0.00"),
    ],
)
def test_small_rates_keep_two_significant_digits(value, digits, text):
    assert format_rate(value, digits) == text


def test_a_reason_uses_plain_wording_unless_that_would_be_untrue():
    frame = pd.DataFrame({"age": [*range(20, 40)] * 5}).assign(y=lambda rows: np.where(rows.age > 28, "old", "young"))
    rows = pd.DataFrame({"age": [22, 28.25, None, 35], "note": "x"})
    reasons = auc45cli.train(frame).predict(rows, explain=True).reason.tolist()
    assert reasons == ["age <= 28", "age <= 28.5", "age > 28.5 or missing", "age > 28"]


def test_labels_0_and_1_are_not_taken_for_counts(cli, write):
    report = cli("train", write("x,y\n" + "".join(f"{x % 10},{int(x % 10 > 7)}\n" for x in range(100)))).out
    assert "x <= 7: class 0 (0 of 80 in class 1)" in report


def test_the_table_uses_plain_wording_and_explains_missing_values_once(cli, write):
    rows = "".join(
        f"{term},{'left' if term == 'month' else 'stayed'}\n" for term in ["month", *["year", "two"] * 2] * 9
    )
    data = write("contract,y\n" + rows)
    for format in ("table", "markdown"):
        out = cli("rules", data, "--format", format).out
        assert "contract != month" in out
        assert "or missing" not in out
        assert out.count("missing values and unseen categories follow the branch that had more training rows") == 1
    assert "contract != month or missing" in cli("rules", data, "--format", "text").out


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("max_branches", [None, 6])
def test_a_collapsed_diagram_covers_every_rule_once(seed, max_branches):
    model = auc45cli.train(mixed_frame(seed), no_prune=True, estimate=False)
    view = view_of(model)
    leaf_boxes = [box for box in view.boxes(full=False, max_branches=max_branches) if box.rule_ids]
    full_leaf_boxes = [box for box in view.boxes(full=True) if box.rule_ids]
    assert sorted(rule_id for box in leaf_boxes for rule_id in box.rule_ids) == list(range(1, model.leaves + 1))
    assert len(leaf_boxes) < len(full_leaf_boxes) == model.leaves
    for box in leaf_boxes:
        rules = [model.rules[rule_id - 1] for rule_id in box.rule_ids]
        assert f" of {sum(rule.rows for rule in rules)} yes" in box.summary
        assert {rule.label for rule in rules} == ({box.label_text} if box.label_text else {"yes", "no"})
        # Leaves of different classes share a box only if the number of branches is limited.
        assert box.label_text or max_branches
        if box.label_text and len(rules) > 1:
            scores = [float(score) for score in box.summary.partition("score ")[2].split("-")]
            assert [scores[0], scores[-1]] == pytest.approx([rules[-1].score, rules[0].score], abs=0.005)


def test_full_shows_every_leaf(cli):
    data = DATASETS / "tic-tac-toe.csv"
    leaf_lines = re.findall(r"\) #\d+$", cli("train", data, "--full").out, re.MULTILINE)
    assert len(leaf_lines) == auc45cli.train(data).leaves


@pytest.mark.parametrize("path", sorted({*DATASETS.iterdir()} - {DATASETS / "README.md"}), ids=lambda path: path.name)
def test_the_default_report_fits_a_screen(path):
    record = auc45cli.train(path).record
    for width in (100, UNLIMITED_WIDTH):
        lines = training_report(Page(width), record, [("Next", "")], verbose=False).splitlines()
        assert len(lines) <= 50
        assert max(map(len, lines)) <= width


def test_c45_shows_the_textbooks_gain_and_its_penalty_separately(cli):
    out = cli("train", DATASETS / "cheat.csv", "-t", "Cheat", "-a", "c45", "--show-splits").out
    figures = re.search(r"\* +Taxable Income <= 75K +9/0(.*)", out)[1].split()
    assert list(map(float, figures)) == pytest.approx([0.971, 2 / 15, 0.971, 0.8627, 0.8627], abs=0.0001)


@pytest.mark.parametrize("algorithm", ["auc45", "auc45-paper", "c45", "id3", "gini"])
def test_every_heading_of_the_splits_is_explained(cli, algorithm):
    out = cli("train", DATASETS / "haberman.csv", "-a", algorithm, "--show-splits", 1).out
    for heading in re.split("  +", re.search("Best test.*", out)[0]):
        assert re.search(f"^{heading}  +[A-Zm].*\\.$", out, re.MULTILINE), heading
