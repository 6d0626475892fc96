"""These tests check that `--from-rules` turns printed or hand-written rules into a model."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import AWKWARD_TEXTS, DATASETS, edge_case_rows, mixed_frame

import auc45cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# Besides the usual awkward texts, these names and values look like parts of a rule.
AMBIGUOUS_NAMES = [
    *AWKWARD_TEXTS,
    "a <= 3",
    "x and y",
    "(n)",
    "THEN",
    "-d",
    "n is missing",
    "5",
    "c in {x}",
    "tab\there",
]


def rules_as_text(model):
    """Return a model's rules in the layout of `auc45 rules --format text`. The parser ignores the figures."""
    return "".join(f"{rule.id}. {rule.text}  [12 rows, precision 0.5]\n" for rule in model.all_rules)


def assert_round_trip(frame, write, rows=None, *, input_options=None, **learning_options):
    """Assert that a model and its printed rules, read back, predict the same for `rows` or for edge cases."""
    input_options = input_options or {}
    original = auc45cli.train(frame, estimate=False, **learning_options, **input_options)
    assert original.leaves > 1
    parsed = auc45cli.train(frame, from_rules=write(rules_as_text(original), "rules.txt"), **input_options)
    path = write("", "model.json")
    parsed.save(path)
    if rows is None:
        rows = edge_case_rows(original, frame)
    expected = original.predict(rows)[["prediction", "rule"]]
    actual = auc45cli.load(path).predict(rows)[["prediction", "rule"]]
    assert actual.equals(expected)
    assert [rule.rows for rule in parsed.all_rules[: original.leaves]] == [rule.rows for rule in original.all_rules]


@pytest.mark.parametrize(
    "options",
    [{}, {"algorithm": "id3", "max_depth": 3}, {"algorithm": "c45", "rule_list": True}, {"max_fpr": 0.05}],
    ids=str,
)
@pytest.mark.parametrize("seed", range(6))
def test_unedited_rules_predict_as_the_original_model_does(write, seed, options):
    words = np.random.default_rng(seed).permutation(AMBIGUOUS_NAMES).tolist()
    frame = mixed_frame(seed, rows=300, colours=words[:4]).set_axis(words[4:9], axis=1)
    assert_round_trip(frame, write, **options)


def test_rules_round_trip_with_every_kind_of_column_and_one_class_against_the_rest(write):
    frame = mixed_frame(classes=3, missing_share=0).iloc[:, ::-1]
    frame["x"] = (pd.Timestamp("2024") + pd.to_timedelta(frame.x * 100, "D")).dt.strftime("%F %T")
    model = auc45cli.train(frame, "y", "c", keep="x", nominal="n")
    parsed = auc45cli.train(frame, from_rules=write(rules_as_text(model), "rules.txt"))
    assert parsed.predict(frame).prediction.equals(model.predict(frame).prediction)
    frame = mixed_frame(missing_share=0).assign(x=lambda rows: rows.x.map("{}K".format))
    assert_round_trip(frame, write, frame, input_options={"ordinal": ["colour=red,blue,green,grey"]})


def test_hand_written_rules_work_in_every_command(cli, write):
    frame = pd.DataFrame({"age": [20.5, 30, 31, 40, 50, None], "job": ["student", "Clerk"] * 3, "y": list("ppnnnp")})
    data = write(frame.to_csv(index=False))
    text = "\ufeff# Agreed in May\r\nif Age<30 and job = student then y = p\n\n"
    text += "IF 30 <= age < 40 or missing THEN p\nOTHERWISE y = n"
    report = json.loads(cli("train", data, "--from-rules", write(text, "r.txt"), "-m", "m.json", "--json").out)
    assert report["estimate"] is None
    assert report["recount"]["confusion"] == {"n": {"n": 2, "p": 1}, "p": {"n": 0, "p": 3}}
    assert [rule.premise() for rule in auc45cli.load("m.json").rules] == [
        "age < 30 and job = student",
        "30 <= age < 40 or missing",
    ]
    assert "unseen rows" not in cli("train", data, "--from-rules", "r.txt").out
    test_data = write(frame.head(3).to_csv(index=False), "fresh.csv")
    assert "On unseen rows  the rows of" in cli("train", data, "--from-rules", "r.txt", "--test", test_data).out
    for command in (("rules",), ("evaluate",), ("export", "--format", "sql")):
        assert cli(*command, data, "--from-rules", "r.txt").out
    cli("train", data, "--from-rules", "r.txt", "-m", "r.txt", status=2)
    cli("train", data, "--from-rules", "r.txt", "--max-leaves", 3, status=2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "IF Safty = low THEN Acceptability = unacc",
            "'Safty' is not a column that a rule can test. Did you mean 'Safety'",
        ),
        ("IF Safety = lo THEN Acceptability = unacc", "'lo' is not a value of 'Safety'. Did you mean 'low'"),
        ("IF Safety in {low, hi} THEN Acceptability = unacc", "'hi' is not a value"),
        ("IF Safety = low THEN Acceptability = unac", "'unac' is not a class. Did you mean 'unacc'"),
        (
            "IF Safety >= med THEN Acceptability = acc",
            "'Safety' has categories with no order. Give them one, as in --ordinal",
        ),
        ("IF Safety = low or Doors = 2 THEN Acceptability = acc", "expected 'and' or THEN, but found 'or Doors"),
        ("Safety = low", "expected IF or OTHERWISE"),
    ],
)
def test_a_syntax_error_is_reported_with_its_line(write, line, message):
    with pytest.raises(auc45cli.DataError, match=f"line 2: {message}"):
        auc45cli.train(DATASETS / "car.csv", from_rules=write(f"IF Persons = 2 THEN Acceptability = unacc\n{line}"))


def test_unreachable_rules_and_a_missing_default_are_reported(write):
    rule = "IF Persons = 2 THEN Acceptability = unacc\n"
    data = DATASETS / "car.csv"
    warnings = auc45cli.train(data, from_rules=write(rule * 2)).record.warnings
    assert warnings == [
        "There is no OTHERWISE line, so 1,152 rows that no rule holds for get 'unacc'.",
        "No row reaches rule 2.",
    ]
    with pytest.raises(auc45cli.DataError, match="line 2: this comes after the OTHERWISE line"):
        auc45cli.train(data, from_rules=write("OTHERWISE Acceptability = acc\n" + rule))
