"""Rules that are printed, edited or written by hand, read back as a model."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import AWKWARD, DATASETS, hard_rows, mixed_frame

import auc45cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NAMES = [*AWKWARD, "a <= 3", "x and y", "(n)", "THEN", "-d", "n is missing", "5", "c in {x}", "tab\there"]


def printed(model):
    return "".join(f"{rule.id}. {rule.text}  [12 rows, precision 0.5]\n" for rule in model.all_rules)


def assert_reads_back(frame, write, rows=None, *, read=None, **options):
    model = auc45cli.train(frame, estimate=False, **options, **read or {})
    again = auc45cli.train(frame, from_rules=write(printed(model), "rules.txt"), **read or {})
    again.save(path := write("", "model.json"))
    rows = hard_rows(model, frame) if rows is None else rows
    expected, found = (one.predict(rows)[["prediction", "rule"]] for one in (model, auc45cli.load(path)))
    assert model.leaves > 1
    assert found.equals(expected)
    assert [rule.rows for rule in again.all_rules[: model.leaves]] == [rule.rows for rule in model.all_rules]


@pytest.mark.parametrize(
    "options",
    [{}, {"algorithm": "id3", "max_depth": 3}, {"algorithm": "c45", "rule_list": True}, {"max_fpr": 0.05}],
    ids=str,
)
@pytest.mark.parametrize("seed", range(6))
def test_unedited_rules_answer_as_the_original(write, seed, options):
    words = np.random.default_rng(seed).permutation(NAMES).tolist()
    frame = mixed_frame(seed, rows=300, colours=words[:4]).set_axis(words[4:9], axis=1)
    assert_reads_back(frame, write, **options)


def test_every_kind_of_column_and_one_class_of_many(write):
    frame = mixed_frame(classes=3, gaps=0).iloc[:, ::-1]
    frame["x"] = (pd.Timestamp("2024") + pd.to_timedelta(frame.x * 100, "D")).dt.strftime("%F %T")
    model = auc45cli.train(frame, "y", "c", keep="x", nominal="n")
    again = auc45cli.train(frame, from_rules=write(printed(model), "rules.txt"))
    assert again.predict(frame).prediction.equals(model.predict(frame).prediction)
    frame = mixed_frame(gaps=0).assign(x=lambda rows: rows.x.map("{}K".format))
    assert_reads_back(frame, write, frame, read={"ordinal": ["colour=red,blue,green,grey"]})


def test_rules_by_hand(cli, write):
    frame = pd.DataFrame({"age": [20.5, 30, 31, 40, 50, None], "job": ["student", "Clerk"] * 3, "y": list("ppnnnp")})
    data = write(frame.to_csv(index=False))
    text = "\ufeff# Agreed in May\r\nif Age<30 and job = student then y = p\n\n"
    text += "IF 30 <= age < 40 or missing THEN p\nOTHERWISE y = n"
    found = json.loads(cli("train", data, "--from-rules", write(text, "r.txt"), "-m", "m.json", "--json").out)
    assert (found["estimate"], found["recount"]["confusion"]) == (None, {"n": {"n": 2, "p": 1}, "p": {"n": 0, "p": 3}})
    assert [rule.premise() for rule in auc45cli.load("m.json").rules] == [
        "age < 30 and job = student",
        "30 <= age < 40 or missing",
    ]
    assert "unseen rows" not in cli("train", data, "--from-rules", "r.txt").out
    fresh = write(frame.head(3).to_csv(index=False), "fresh.csv")
    assert "On unseen rows  the rows of" in cli("train", data, "--from-rules", "r.txt", "--test", fresh).out
    for command in (("rules",), ("evaluate",), ("export", "--format", "sql")):
        assert cli(*command, data, "--from-rules", "r.txt").out
    cli("train", data, "--from-rules", "r.txt", "-m", "r.txt", status=2)
    cli("train", data, "--from-rules", "r.txt", "--max-leaves", 3, status=2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "IF Safty = low THEN Acceptability = unacc",
            "'Safty' is no column that a rule can test. Did you mean 'Safety'",
        ),
        ("IF Safety = lo THEN Acceptability = unacc", "'lo' is no value of 'Safety'. Did you mean 'low'"),
        ("IF Safety in {low, hi} THEN Acceptability = unacc", "'hi' is no value"),
        ("IF Safety = low THEN Acceptability = unac", "'unac' is no class. Did you mean 'unacc'"),
        (
            "IF Safety >= med THEN Acceptability = acc",
            "'Safety' has categories with no order. Give it, as in --ordinal",
        ),
        ("IF Safety = low or Doors = 2 THEN Acceptability = acc", "expected 'and' or THEN, but found 'or Doors"),
        ("Safety = low", "expected IF or OTHERWISE"),
    ],
)
def test_a_mistake_gets_its_line(write, line, message):
    with pytest.raises(auc45cli.DataError, match=f"line 2: {message}"):
        auc45cli.train(DATASETS / "car.csv", from_rules=write(f"IF Persons = 2 THEN Acceptability = unacc\n{line}"))


def test_rules_that_cannot_answer_are_pointed_out(write):
    rule, data = "IF Persons = 2 THEN Acceptability = unacc\n", DATASETS / "car.csv"
    warnings = auc45cli.train(data, from_rules=write(rule * 2)).record.warnings
    assert warnings == [
        "There is no OTHERWISE line, so 1,152 rows that no rule holds for get 'unacc'.",
        "No row reaches rule 2.",
    ]
    with pytest.raises(auc45cli.DataError, match="line 2: this comes after the OTHERWISE line"):
        auc45cli.train(data, from_rules=write("OTHERWISE Acceptability = acc\n" + rule))
