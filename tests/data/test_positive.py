"""These tests check which class is positive: by default under weights, and when several labels are named."""

import io
import json

import pandas as pd
import pytest
from tables import load, mixed_frame

import auc45cli
from auc45cli import DataError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WEIGHTED = "x,y,w\n1,bad,1\n2,bad,1\n3,bad,1\n4,good,20\n"
WEIGHTED_ARFF = "@relation r\n@attribute x real\n@attribute y {bad,good}\n@data\n1,bad\n2,bad\n3,bad\n4,good,{20}\n"


def table_of(labels):
    return pd.DataFrame({"x": [0.5 * index for index in range(len(labels))], "y": labels})


def test_the_default_is_the_rarer_class_in_the_population(write):
    assert load(write(WEIGHTED), target="y").schema.positive_label == "good"
    assert load(write(WEIGHTED), weight="w").schema.positive_label == "bad"
    assert load(write(WEIGHTED), weight="w", positive="good").schema.positive_label == "good"
    assert load(write(WEIGHTED_ARFF, "data.arff")).schema.positive_label == "bad"


def test_costs_follow_the_weighted_default(write):
    assert load(write(WEIGHTED), weight="w", cost_miss=7).data.costs.tolist() == [7, 7, 7, 1]


def test_balancing_weights_are_a_tie_in_spite_of_rounding():
    frame = table_of(["no"] * 10 + ["yes"]).assign(w=[0.1] * 10 + [1])
    assert load(frame, weight="w").schema.positive_label == "yes"


@pytest.mark.parametrize(
    ("labels", "positive", "classes", "is_positive"),
    [
        (["a", "b", "c"], ["b", "a"], ("c", "b or a"), [1, 1, 0]),
        (["a", "b", "c", "d"], ["a", "c"], ("not (a or c)", "a or c"), [1, 0, 1, 0]),
        (["a", "b", "c"], ["a", "A", "a"], ("not a", "a"), [1, 0, 0]),
        (["a", "b"], ["a", "a"], ("a", "b"), [1, 0]),
        ([1, 2, 3], [1, 3], ("2", "1 or 3"), [1, 0, 1]),
        (["a", "b", "a or b"], ["a", "b"], ("not (a or b)", "a or b"), [1, 1, 0]),
        (["a", "b", "a or b"], "a or b", ("not a or b", "a or b"), [0, 0, 1]),
        (["1", "2", "3 or more"], "3 or more or 2", ("1", "3 or more or 2"), [0, 1, 1]),
    ],
)
def test_the_named_labels_make_one_class(labels, positive, classes, is_positive):
    training = load(table_of(labels), positive=positive)
    assert training.schema.classes == classes
    assert (training.data.labels == training.data.positive).tolist() == is_positive


@pytest.mark.parametrize(
    ("positive", "message"),
    [(["late", "lost", "paid"], "names them all"), (["late", "lots"], "no row of class 'lots'. Did you mean 'lost'")],
)
def test_all_the_labels_or_an_unknown_one_are_refused(positive, message):
    with pytest.raises(DataError, match=message):
        load(table_of(["late", "lost", "paid"]), positive=positive)


@pytest.mark.parametrize("form", [[], ["--rule-list"], ["-a", "scorecard"]])
def test_a_saved_model_is_that_of_the_relabelled_table(cli, write, form):
    frame = mixed_frame(rows=200, classes=4)
    relabelled = frame.assign(y=frame.y.isin(["c", "d"]).map({True: "c or d", False: "a or b"}))
    results = []
    for table, flags in ((frame, ["--positive", "c", "--positive", "d"]), (relabelled, ["--positive", "c or d"])):
        path = write(table.to_csv(index=False))
        cli("train", path, "-m", "model.json", *form, *flags)
        figures = json.loads(cli("evaluate", path, "-m", "model.json", "--json").out)
        predictions = pd.read_csv(io.StringIO(cli("predict", path, "-m", "model.json").out)).prediction.tolist()
        namespace = {}
        exec(cli("export", "-m", "model.json", "-f", "python").out, namespace)
        assert [namespace["predict"](row)["prediction"] for row in table.to_dict("records")] == predictions
        assert "'c or d'" in cli("export", "-m", "model.json").out
        results.append(
            (figures["positive"], figures["tp"], figures["fp"], [label == "c or d" for label in predictions])
        )
    assert results[0] == results[1]


def test_compare_merges_the_labels_of_one_set(cli, write):
    text = mixed_frame(rows=100, classes=4).to_csv(index=False)
    command = ["compare", write(text, "one.csv"), write(text, "two.csv"), "-a", "c45", "--cv", 2, "-f", "markdown"]

    def positives(*values):
        flags = [f"--positive={value}" for value in values]
        sets = json.loads(cli(*command, *flags, "--json").out)["sets"]
        return [facts["positive"] for facts in sets.values()]

    assert positives("one=c", "one.csv=d") == ["c or d", None]
    assert positives("one=c", "one=d", "one=c", "a") == ["c or d", "a"]
    assert positives("c", "d") == ["c", "d"]
    assert "'one' was given both 'y' and 'x'" in cli(*command, "-t", "one=y", "-t", "one=x", status=2).err
    assert "Name the set of each" in cli(*command, "-t", "one=y", "-t", "x", "-t", "n", status=2).err


@pytest.mark.parametrize("positive", [{"one": ["c", "d"]}, [["c", "d"]]])
def test_compare_takes_a_list_of_labels_in_python(positive):
    frame = mixed_frame(rows=100, classes=4)
    results = auc45cli.compare({"one": frame}, "c45", positive=positive, cv=2)
    expected = auc45cli.compare({"one": frame.assign(y=frame.y.isin(["c", "d"]))}, "c45", positive=True, cv=2)
    assert results.auc.tolist() == expected.auc.tolist()
