"""A printed bound has the right comparison sign, so the text selects just the rows that its rule does."""

import csv
import html
import io
import json
import operator
import re
from datetime import datetime
from itertools import combinations_with_replacement
from pathlib import Path

import pytest

GRADES = ["poor", "fair", "good", "great", "best"]
ORDINAL = ["--ordinal", "x=" + ",".join(GRADES)]
COLUMNS = {
    "ordinal": GRADES,
    "whole number": ["10", "11", "12", "13", "14"],
    "fraction": ["-1.5", "-0.25", "0.5", "1.75", "3.5"],
    "date": ["2020-01-01", "2020-01-02", "2020-01-03", "2020-01-04", "2020-01-05"],
}
SIGNS = {"<": operator.lt, "<=": operator.le, "=": operator.eq, ">=": operator.ge, ">": operator.gt}
SPANS = [span for span in combinations_with_replacement(range(len(GRADES)), 2) if span != (0, len(GRADES) - 1)]


def train_on_span(cli, write, values, first, last, flags):
    """Save a tree for a table in which the values from `first` to `last`, inclusive, are the positive ones."""
    rows = "".join(f"{value},{'yes' if first <= rank <= last else 'no'}\n" for rank, value in enumerate(values))
    data = write("x,y\n" + rows * 6)
    cli("train", data, "-a", "gini", "--no-prune", "--positive", "yes", "-m", "model.json", *flags)
    return data


def holds(text, value, position):
    """Return whether a chain such as `1 < x <= 3` holds for a value. `position` makes each term comparable."""
    words = re.split(" ([<=>]+) ", re.sub(r" or missing|[()]", "", text))
    terms = [position(value if word == "x" else word) for word in words[::2]]
    return all(SIGNS[sign](left, right) for left, sign, right in zip(terms, words[1::2], terms[1:], strict=False))


@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        (0, 1, "x <= fair"),
        (3, 4, "x >= great"),
        (2, 2, "x = good"),
        (1, 2, "fair <= x <= good"),
        (1, 3, "fair <= x <= great"),
    ],
)
def test_every_output_prints_an_ordinal_range_with_both_ends_included(cli, write, first, last, expected):
    data = train_on_span(cli, write, GRADES, first, last, ORDINAL)
    outputs = {
        name: cli("rules", "-m", "model.json", "-f", name).out for name in ("table", "text", "csv", "json", "markdown")
    }
    outputs["reasons"] = cli("predict", data, "-m", "model.json", "--explain").out
    outputs["drift"] = cli("drift", data, "-m", "model.json").out
    for name, text in outputs.items():
        assert expected in html.unescape(text), name


@pytest.mark.parametrize(("first", "last"), SPANS)
def test_printed_ordinal_rules_read_back_as_the_same_model(cli, write, first, last):
    data = train_on_span(cli, write, GRADES, first, last, ORDINAL)
    Path("rules.txt").write_text(cli("rules", "-m", "model.json", "-f", "text").out)
    recount = json.loads(cli("train", data, "--from-rules", "rules.txt", "--json", *ORDINAL).out)["recount"]
    assert recount["accuracy"] == 1


@pytest.mark.parametrize(("first", "last"), [(0, 0), (1, 1), (1, 3), (2, 3), (4, 4)])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_printed_range_holds_for_just_the_rows_of_its_rule(cli, write, kind, first, last):
    position = {"ordinal": GRADES.index, "date": datetime.fromisoformat}.get(kind, float)
    data = train_on_span(cli, write, COLUMNS[kind], first, last, ORDINAL if kind == "ordinal" else ["--keep", "x"])
    scored = list(csv.DictReader(io.StringIO(cli("predict", data, "-m", "model.json", "--explain").out)))
    rules = json.loads(cli("rules", "-m", "model.json", "-f", "json").out)["rules"]
    assert len(rules) > 1
    for rule in rules:
        (condition,) = rule["conditions"]
        rows = [row for row in scored if row["rule"] == str(rule["id"])]
        for text in (condition["text"], rows[0]["reason"]):
            selected = {value for value in COLUMNS[kind] if holds(text, value, position)}
            assert selected == {row["x"] for row in rows}, text
