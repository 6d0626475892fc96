"""These tests check that --count gives the result of the table in which each row is written out that many times."""

import json
import re
from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest
from tables import load, mixed_frame

import auc45cli
from auc45cli import DataError, UsageError
from auc45cli.registry import ALGORITHMS
from auc45cli.sklearn import AUC45Classifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
METADATA = ["w", "shop", "day", "loss"]


def frequency_table(rows=90):
    """Return a table whose last column, `times`, holds counts from 0 to 5. A few rows have no label."""
    rng = np.random.default_rng(0)
    frame = mixed_frame(rows=rows)
    frame.loc[[3, 40], "y"] = None
    return frame.assign(
        w=rng.uniform(1, 4, rows).round(1),
        shop=rng.integers(0, 30, rows),
        day=rng.integers(0, 40, rows),
        loss=rng.integers(1, 20, rows),
        times=rng.integers(0, 6, rows),
    )


def expand(frame):
    return frame.loc[frame.index.repeat(frame.times)].drop(columns="times")


def load_both(write, frame, **options):
    """Load a frequency table, and assert that its schema and its arrays are those of the expanded table."""
    counted = load(write(frame.to_csv(index=False)), count="times", **options)
    expanded = load(write(expand(frame).to_csv(index=False)), **options)
    ignored = dict(counted.schema.ignored)
    assert ignored.pop("times") == "the row counts"
    assert replace(counted.schema, ignored=ignored, names=expanded.schema.names) == expanded.schema
    for field in fields(counted.data):
        np.testing.assert_array_equal(getattr(counted.data, field.name), getattr(expanded.data, field.name))
    assert counted.unlabelled == expanded.unlabelled
    return counted


@pytest.mark.parametrize(
    "options",
    [{}, {"weight": "w"}, {"group": "shop"}, {"time": "day"}, {"cost_miss": "loss", "weight": "w", "group": "shop"}],
)
def test_the_loaded_rows_are_those_of_the_expanded_table(write, block_size, options):
    frame = frequency_table()
    training = load_both(write, frame, target="y", **options)
    assert f"90 lines standing for {frame.times.sum()} rows" in training.notes


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_gives_the_same_model_and_figures(algorithm):
    frame = frequency_table().drop(columns=METADATA)
    counted = auc45cli.train(frame, algorithm=algorithm, count="times")
    expanded = auc45cli.train(expand(frame), algorithm=algorithm)
    assert [rule.to_dict() for rule in counted.rules] == [rule.to_dict() for rule in expanded.rules]
    assert counted.predict(frame).equals(expanded.predict(frame))
    assert counted.estimate.figures == expanded.estimate.figures


@pytest.mark.parametrize(
    "command",
    [
        ["evaluate", "--cv", 3, "--json"],
        ["compare", "--cv", 3, "-a", "c45,gini", "-f", "markdown"],
        ["rules"],
        ["export"],
    ],
)
def test_every_command_prints_the_same(cli, write, command):
    frame = frequency_table().drop(columns=METADATA)
    counted = cli(*command, write(frame.to_csv(index=False)), "--count", "times").out
    expanded = cli(*command, write(expand(frame).to_csv(index=False))).out
    if "--json" in command:  # The warnings name the ignored column.
        assert json.loads(counted) | {"warnings": []} == json.loads(expanded) | {"warnings": []}
    elif command[0] == "compare":  # The seconds differ from run to run.
        seconds = re.compile(r" / [\d.]+ \|")
        assert seconds.sub(" |", counted) == seconds.sub(" |", expanded)
    else:
        assert counted == expanded


def test_the_estimator_takes_counts():
    frame = frequency_table().drop(columns=METADATA).dropna(subset="y")
    rows = expand(frame)
    counted = AUC45Classifier(count="times").fit(frame.drop(columns="y"), frame.y)
    expanded = AUC45Classifier().fit(rows.drop(columns="y"), rows.y)
    np.testing.assert_array_equal(
        counted.predict_proba(frame.drop(columns="y")), expanded.predict_proba(frame.drop(columns=["y", "times"]))
    )


def test_inference_sees_the_repeated_rows(write):
    frame = pd.DataFrame(
        {
            "town": list("abcdefghij"),
            "smokes": ["YES", *["yes"] * 4, *["no"] * 5],
            "y": ["good", "good", *["bad"] * 8],
            "times": [50, 40, *[3] * 8],
        }
    )
    schema = load_both(write, frame).schema
    assert [column.name for column in schema.columns] == ["town", "smokes"]
    assert schema.columns[1].values == ("no", "YES")
    assert schema.positive_label == "bad"


def test_a_row_with_a_count_of_0_is_absent(write):
    frame = pd.DataFrame(
        {
            "position": range(12),
            "x": ["1", "2.5", *"3434343434"],
            "code": ["1", "word", *"1212121212"],
            "y": ["a", "NA", *"aababababa"],
            "times": [1, 0, *[1] * 10],
        }
    )
    assert load_both(write, frame).schema.classes == ("a", "b")


@pytest.mark.parametrize(
    "text",
    ['x,y,n\n1.5,a,"1,200"\n2.5,b,3\n', "x;y;n\n1,5;a;1.200\n2,5;b;3\n", "x,y,n\n1,a,1200.0\n2,b,3.0\n"],
)
def test_counts_follow_the_decimal_mark_of_the_file(write, text):
    assert load(write(text), count="n").data.class_counts().tolist() == [1200, 3]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("1.5", "line 3, column 'n': a row's count must be a whole number.* --weight n"),
        ("1.500", "must be a whole number"),
        ("-1", "must be a whole number"),
        ("", "must be a whole number"),
        ("inf", "must be a whole number"),
        ("many", "'many' is not a number"),
        ("9999999", "10,000,001 rows.* limit is 10,000,000 rows.* --weight n"),
        ("1e300", "too many to hold in memory"),
    ],
)
def test_a_bad_count_is_refused(write, cell, message):
    with pytest.raises(DataError, match=message):
        load(write(f"x,y,n\n1,a,2\n2,b,{cell}\n"), count="n")


def test_a_wide_table_may_have_fewer_rows():
    frame = pd.DataFrame(np.eye(2, 100)).add_prefix("x").assign(y=["a", "b"], n=500_000)
    with pytest.raises(DataError, match="100,000,000 cells"):
        load(frame, count="n")


def test_counts_that_are_all_0_are_refused(write):
    with pytest.raises(DataError, match="are all 0"):
        load(write("x,y,n\n1,a,0\n2,b,0\n"), count="n")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"weight": "n"}, "both --weight and --count"), ({"target": "n"}, "is the target"), ({"count": "x,n"}, "one col")],
)
def test_the_counts_cannot_have_a_conflicting_role(write, options, message):
    with pytest.raises(UsageError, match=message):
        load(write("x,y,n\n1,a,2\n2,b,3\n"), **{"count": "n"} | options)
