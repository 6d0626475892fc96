"""These tests check where an ordinal column gets its order, and that every output follows that order."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import matching_rules

import auc45cli
from auc45cli.data.kinds.ordinal import has_natural_order, natural_key
from auc45cli.registry import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GRADES = [f"{letter}{step}" for letter in "ABCDEFG" for step in range(1, 6)]
SIZES = ["small", "medium", "large", "huge"]


def graded_frame(values, first_bad, rows=700):
    """Return a table in which a row is bad from the category `first_bad` upwards."""
    rank = np.random.default_rng(0).integers(0, len(values), rows)
    return pd.DataFrame({"g": np.array(values)[rank], "y": np.where(rank >= values.index(first_bad), "bad", "good")})


def best_rule(model):
    """Return the conditions of the first rule as text."""
    return model.rules[0].premise(plain=True)


@pytest.mark.parametrize(
    "order",
    [
        ["A1", "A2", "A10", "b1", "C1"],
        ["-10", "-2", "0.25", "0.5", "3", "12"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["<20", "20-29", "30-100", ">100"],
        ["under 5", "5", "5more", "over 5"],
        ["$900", "$1,200", "$15,000"],
    ],
)
def test_values_sort_in_their_natural_order(order):
    assert sorted([*order[1:], order[0]], key=natural_key) == order
    assert has_natural_order(order)


def test_numbers_in_different_units_have_no_natural_order():
    assert not has_natural_order(["6 months", "1 year"])
    assert not has_natural_order(["5k-10k", ">1M"])


def test_every_output_names_the_threshold_by_its_category(cli, write):
    data = write(graded_frame(GRADES, "D5").to_csv(index=False))
    report = cli("train", data, "--ordinal", "g", "--positive", "bad", "-m", "m.json").out
    assert "g in the order A1, A2, A3, ..., G4, G5" in report
    assert "g <= D4: good" in report
    outputs = [("rules", "--format", format) for format in ("table", "text", "csv", "markdown", "json")]
    outputs += [("export", "--format", "dot"), ("export", "--format", "python"), ("predict", data, "--explain")]
    for command in outputs:
        assert "g >= D5" in cli(*command, "-m", "m.json").out.replace("&gt;", ">").replace("\\>", ">"), command
    condition = json.loads(cli("rules", "-m", "m.json", "--format", "json").out)["rules"][0]["conditions"][0]
    assert (condition["operator"], condition["value"], condition["order"]) == (">=", "D5", GRADES)


@pytest.mark.parametrize("order", ["g=small, Medium,large,huge", {"g": SIZES}])
def test_a_given_order_is_used(order):
    assert best_rule(auc45cli.train(graded_frame(SIZES, "large"), ordinal=order, positive="bad")) == "g >= large"


def test_a_declared_order_is_used(write, tmp_path):
    frame = graded_frame(SIZES, "large")
    head = f"@relation r\n@attribute g {{{','.join(SIZES)}}}\n@attribute y {{bad,good}}\n@data\n"
    arff = write(head + frame.to_csv(index=False, header=False))
    assert best_rule(auc45cli.train(arff, ordinal="g", positive="bad")) == "g >= large"
    frame["g"] = pd.Categorical(frame.g, ["tiny", *SIZES], ordered=True)
    frame.to_parquet(tmp_path / "t.parquet")
    for data in (frame, tmp_path / "t.parquet"):
        assert best_rule(auc45cli.train(data, positive="bad")) == "g >= large"
    assert best_rule(auc45cli.train(frame, positive="bad", nominal="g")) == "g in {huge, large}"


def test_ordered_categoricals_may_hold_numbers_or_intervals():
    frame = graded_frame([30, 10, 20], 20)
    frame["g"] = pd.Categorical(frame.g, [30, 10, 20], ordered=True)
    assert best_rule(auc45cli.train(frame)) == "g >= 20"
    frame["g"] = pd.cut(frame.g.astype(int), [0, 15, 25, 100])
    assert best_rule(auc45cli.train(frame)) == 'g = "(15, 25]"'


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ordinal": "g=small,large"}, "the order given for 'g' lacks 'huge'.* 'medium'"),
        ({"ordinal": "g=small,small"}, "has a value twice"),
        ({"ordinal": "g"}, "have no natural order"),
        ({"ordinal": "y"}, "is the target"),
        ({"ordinal": "gg=a,b"}, "no column 'gg' for --ordinal"),
        ({"ordinal": "g", "nominal": "g"}, "both --nominal and --ordinal"),
    ],
)
def test_a_bad_order_is_refused(options, message):
    with pytest.raises(auc45cli.Auc45Error, match=message):
        auc45cli.train(graded_frame(SIZES, "large"), **options)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_json_rules_and_the_python_export_agree_with_predict(algorithm, tmp_path):
    rng = np.random.default_rng(1)
    frame = graded_frame(GRADES, "D5", rows=300)
    frame["y"] = np.where(frame.g.between("B3", "E1") ^ (rng.random(300) < 0.1), "bad", "good")
    frame["g"] = frame.g.mask(rng.random(300) < 0.1)
    trained = auc45cli.train(
        frame, ordinal="g", algorithm=algorithm, rule_list=algorithm.startswith("c45"), estimate=False
    )
    trained.save(tmp_path / "m.json")
    model = auc45cli.load(tmp_path / "m.json")
    rows = [{"g": grade} for grade in [*GRADES, None, "Z9"]]
    predictions = model.predict(pd.DataFrame(rows))
    key = "points" if "points" in predictions else "rule"
    predicted = predictions[key].tolist()
    assert predicted[-1] == predicted[-2]  # An unseen category counts as missing.

    rules = [rule.to_dict() for rule in model.all_rules]
    matches = [matching_rules(rules, row) for row in rows]
    if key == "points":
        assert predicted == [sum(rule["points"] for rule in row_rules) for row_rules in matches]
    else:
        assert predicted == [row_rules[0]["id"] for row_rules in matches]

    exported = {}
    exec(model.export("python"), exported)
    assert predicted == [exported["predict"](row)[key] for row in rows]
