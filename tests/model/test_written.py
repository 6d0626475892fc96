"""These tests check that `--from-rules` turns printed or hand-written rules into a model."""

import io
import json

import numpy as np
import pandas as pd
import pyarrow as pa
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
        ("IF Safety = low and Dors = 2 THEN acc", "'Dors' is not a column that a rule can test. Did you mean 'Doors'"),
        ("IF (Safety = low THEN acc", r"expected \), but found 'THEN acc'"),
        ("IF Safety = low", "expected 'and' or THEN, but the line ends"),
        ("IF Safety =", "expected a value, but the line ends"),
        ("IF Safety low THEN acc", "expected a test such as"),
        ("IF Safety in {low THEN acc", "expected a comma or }"),
        ("IF Safety = low THEN", "expected a class, but the line ends"),
        ("IF Safety = low THEN Acceptability =", "expected a class, but the line ends"),
        ("IF Safety = low THEN Acceptable = acc", "'Acceptable' is not the target. Did you mean 'Acceptability'"),
        ("IF Acceptability = acc THEN acc", "'Acceptability' is not a column that a rule can test"),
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


def labelled_by_debt(labels, n_rows=400):
    """Return a table in which each label has its own band of `debt`, and earlier labels have narrower bands."""
    debt = np.random.default_rng(0).integers(0, 100, n_rows)
    edges = 100 * (np.arange(1, len(labels)) / len(labels)) ** 2
    return pd.DataFrame({"debt": debt, "status": np.array(labels)[np.searchsorted(edges, debt)]})


@pytest.mark.parametrize("options", [{}, {"rule_list": True}, {"algorithm": "scorecard"}], ids=str)
@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["not paid", "paid"], None),
        (["not paid", "paid"], "paid"),
        (["paid", "not paid"], "not paid"),
        (["late", "not paid", "paid"], "not paid"),
        (["late", "not paid", "paid"], "paid"),
        (["this or that", "this", "that"], "this or that"),
        (["x, y", "b [1]", "c # 2"], "x, y"),
        (["a", "b", "c"], ["b", "a"]),
        (["a or", "b", "c"], ["a or", "b"]),
        (["a", "b", "c", "d"], ["a", "b"]),
        (["this or that", "not b", "c", "d"], ["not b", "this or that"]),
    ],
    ids=str,
)
def test_printed_rules_keep_their_positive_class(cli, write, labels, positive, options):
    frame = labelled_by_debt(labels)
    model = auc45cli.train(frame, positive=positive, estimate=False, **options)
    model.save("model.json")
    parsed = auc45cli.train(frame, from_rules=write(cli("rules", "-m", "model.json", "-f", "text").out))
    assert parsed.schema.classes == model.schema.classes
    assert parsed.schema.positive == model.schema.positive
    assert parsed.predict(frame).prediction.equals(model.predict(frame).prediction)


@pytest.mark.parametrize(
    ("labels", "conclusions", "classes", "positive"),
    [
        (["not paid", "paid"], ["not paid", "paid"], ("not paid", "paid"), "not paid"),
        (["late", "not paid", "paid"], ["not paid", "paid"], ("late", "not paid", "paid"), None),
        (["late", "lost", "paid"], ["not paid", "paid"], ("not paid", "paid"), "paid"),
        (["a or b", "a", "b"], ["a or b", "b"], ("a", "a or b", "b"), None),
    ],
)
def test_the_real_labels_decide_what_a_conclusion_means(write, labels, conclusions, classes, positive):
    rules = write("IF debt < 20 THEN {}\nOTHERWISE status = {}".format(*conclusions))
    schema = auc45cli.train(labelled_by_debt(labels), from_rules=rules).schema
    assert schema.classes == classes
    assert schema.positive_label == positive


def test_a_name_that_ends_another_or_is_in_a_comment_implies_nothing(write):
    frame = mixed_frame(missing_share=0)[["n", "colour", "y"]].set_axis(["income", "other income", "y"], axis=1)
    text = "# IF income != 3 THEN income = 1\n"
    text += "IF income <= 4 and other income in {red, blue} THEN y = yes  # and income != 3 then 2 points"
    model = auc45cli.train(frame.assign(last=frame.income), from_rules=write(text))
    expected = (frame.income <= 4) & frame["other income"].isin(["red", "blue"])
    assert (model.predict(frame).prediction == "yes").tolist() == expected.tolist()


def test_a_parenthesis_is_not_taken_for_part_of_a_name(write):
    frame = mixed_frame(missing_share=0).rename(columns={"n": "(colour"})
    model = auc45cli.train(frame, from_rules=write("IF (colour != red or missing) and (colour > 3 THEN y = yes"))
    assert model.rules[0].rows == ((frame.colour != "red") & (frame["(colour"] > 3)).sum()


@pytest.mark.parametrize(
    "value", ["Trinidad and Tobago", "x and", "and", "x then", "x or", "or missing", "a) b", "a < n", "n != 3", "<5"]
)
def test_the_categories_decide_where_a_bare_value_ends(write, value):
    frame = mixed_frame(missing_share=0, colours=[value, "x", "Trinidad", "a"])
    text = f"IF colour = {value} and 2 < n <= 7 and (colour = {value} or missing) and colour = {value} THEN y = yes"
    model = auc45cli.train(frame, from_rules=write(text))
    expected = (frame.colour == value) & frame.n.between(3, 7)
    assert (model.predict(frame).prediction == "yes").tolist() == expected.tolist()


def test_a_rule_may_have_any_number_of_conditions_but_not_of_parentheses(write):
    frame = labelled_by_debt(["bad", "good"])
    premise = " and ".join(f"debt <= {1210 - index}" for index in range(1201))
    assert auc45cli.train(frame, from_rules=write(f"IF {premise} THEN bad")).rules[0].premise() == "debt <= 10"
    nested = auc45cli.train(frame, from_rules=write(f"IF {'(' * 20}debt <= 10{')' * 20} THEN bad"))
    assert nested.rules[0].premise() == "debt <= 10"
    for depth in (21, 5000):
        with pytest.raises(auc45cli.DataError, match=r"line 1: .*the limit is 20 pairs"):
            auc45cli.train(frame, from_rules=write(f"IF {'(' * depth}debt <= 10{')' * depth} THEN bad"))


def test_data_that_can_be_read_only_once_takes_rules(write, monkeypatch):
    frame = labelled_by_debt(["a", "b", "c"])
    rules = write("IF debt < 12 THEN status = a\nOTHERWISE status = not a")
    assert auc45cli.train(pa.table(frame).to_reader(), from_rules=rules).schema.classes == ("not a", "a")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(frame.to_csv(index=False).encode())))
    model = auc45cli.train("-", from_rules=rules)
    assert model.schema.classes == ("not a", "a")
    assert model.record.name == "standard input"
    with pytest.raises(auc45cli.DataError, match=r"^standard input is empty"):
        auc45cli.train("-", from_rules=rules)
