"""These tests check which kind each column is given in training, and that prediction keeps to it."""

import numpy as np
import pandas as pd
import pytest
from tables import load, mixed_frame

import auc45cli
from auc45cli import DataError

NAN = float("nan")


def load_column(cells, name="c", **options):
    """Load a table whose first column has these cells."""
    frame = pd.DataFrame({name: cells, "other": np.arange(len(cells)) % 3, "y": np.arange(len(cells)) % 2})
    return load(frame, **options)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["75K", "80k", "1.5 K"], [75, 80, 1.5]),
        (["12%", "7.5%", ""], [12, 7.5, NAN]),
        (["$9", "$1,200.50", "-$3", "($4)"], [9, 1200.5, -3, -4]),
        (["1,200", "950", "1,000,000"], [1200, 950, 1e6]),
        (["1.200,5 €", "3,25 €"], [1200.5, 3.25]),
        (["1 200", "\u22125", "\uff11\uff12"], [1200, -5, 12]),
        (["1", "NA", "null", "?", "#N/A", "N/A", "2e3"], [1, NAN, NAN, NAN, NAN, NAN, 2000]),
        (["inf", "-Infinity", "1e300"], [np.inf, -np.inf, 1e300]),
    ],
)
def test_numbers_are_read_in_many_spellings(cells, numbers):
    training = load_column(cells)
    assert training.schema.columns[0].kind == "numeric"
    np.testing.assert_array_equal(training.data.values[0], numbers)


@pytest.mark.parametrize(
    ("cells", "values", "options"),
    [
        (["2", "3", "4", "5more"], ("2", "3", "4", "5more"), {}),
        (["NA", "None", "null", "", "DE"], ("DE", "NA", "None", "null"), {}),
        (["NA", "DE", "FR"], ("DE", "FR"), {"na": "NA"}),
        (["007", "7", "12"], ("7", "12", "007"), {}),
        (["9007199254740993", "9007199254740992"], ("9007199254740992", "9007199254740993"), {}),
        (["Yes", "Yes", "yes ", "YES", "no"], ("no", "Yes"), {}),
        (["no", "\uff4e\uff4f", "no", "yes"], ("no", "yes"), {}),
        (["Yes", "yes"], ("Yes", "yes"), {"case_sensitive": True}),
        (["1", "1", "1.0", "2"], ("1", "2"), {"nominal": "c"}),
        ([1.0, NAN, 2.0], ("1", "2"), {"nominal": "c"}),
    ],
)
def test_categories_are_merged_and_sorted(cells, values, options):
    assert load_column(cells, **options).schema.columns[0].values == values


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Tid", range(1, 31), "counter"),
        ("Unnamed: 0", range(30), "counter"),
        ("line", range(101, 131), "counter"),
        ("customer_id", np.random.default_rng(0).choice(10**6, 30), "key"),
        ("name", [f"Person {row}x" for row in range(30)], "name or key"),
        ("note", [f"A long caption, written by hand, about case {row % 20}" for row in range(30)], "free text"),
        ("when", [f"{day}/03/2021" for day in range(1, 31)], "dates"),
        ("when", [f"March {day % 3 + 1}, 2021" for day in range(30)], "dates"),
        ("RespondentID", [None, *(5100000042 + 7919 * row for row in range(29))], "key"),
        ("signup_date", [44378 + row * 37 % 400 for row in range(30)], "dates"),
        ("OrderDate", [20210301 + row % 20 for row in range(30)], "dates"),
        ("paid_to_date", [44378 + row * 37 % 400 for row in range(30)], None),
        ("zip", [*(str(40011 + row * 37) for row in range(29)), "40011-2200"], "name or key"),
        ("same", ["a"] * 30, "same"),
        ("empty", [""] * 30, "missing"),
        ("income", np.sort(np.random.default_rng(0).choice(10**5, 30)), None),
        ("paid", np.random.default_rng(0).normal(size=30), None),
    ],
)
def test_misleading_columns_are_ignored_unless_kept(name, cells, reason):
    ignored = load_column(list(cells), name).schema.ignored
    if reason:
        assert reason in ignored[name]
    else:
        assert not ignored
    if reason != "missing":
        assert not load_column(list(cells), name, keep=name).schema.ignored


def test_kept_dates_are_ordered_and_printed_as_dates():
    days = pd.date_range("2021-01-01", periods=100)
    frame = pd.DataFrame({"when": days.strftime("%d/%m/%Y"), "y": days > "2021-03-20"})
    model = auc45cli.train(frame, keep="when")
    assert model.rules[0].premise(plain=True) == "when > 2021-03-20 12:00:00"
    later = pd.DataFrame({"when": ["2021-03-20", "2021-03-21", "01/04/2021"]})
    assert model.predict(later).prediction.tolist() == [False, True, True]
    with pytest.raises(DataError, match="--date-order"):
        auc45cli.train(frame.assign(when=["01/02/2021", "03/04/2021"] * 50), keep="when")


def test_rows_without_a_label_are_counted():
    frame = mixed_frame()
    frame.loc[:9, "y"] = None
    training = load(frame)
    assert (len(training.data), training.unlabelled) == (590, 10)


@pytest.fixture(scope="module")
def model():
    return auc45cli.train(mixed_frame().assign(unused=np.arange(600) % 2), "y", max_leaves=8)


def test_columns_are_matched_by_name(model):
    frame = mixed_frame(1)
    changed = frame.assign(extra=1, colour=frame.colour.str.upper()).rename(columns={"x": "X"}).iloc[:, ::-1]
    pd.testing.assert_frame_equal(model.predict(changed), model.predict(frame))
    with pytest.raises(DataError, match="no column 'x', which the model needs"):
        model.predict(frame.drop(columns="x"))


def test_prediction_never_infers_a_kind_again(model):
    with pytest.raises(DataError, match="row 1, column 'x': 'low' is not a number"):
        model.predict(mixed_frame(1).assign(x="low"))
    with pytest.warns(UserWarning, match="600 rows had a value of 'colour' that training never saw"):
        model.predict(mixed_frame(1).assign(colour=7))
    with pytest.raises(DataError, match="'maybe' is a label that the model never saw"):
        model.evaluate(mixed_frame(1).assign(y="maybe"))


def test_a_bare_number_is_not_taken_for_thousands():
    model = auc45cli.train(pd.DataFrame({"pay": ["50K", "90K"] * 10, "y": ["a", "b"] * 10}))
    assert model.predict(pd.DataFrame({"pay": ["40k", "120 K"]})).prediction.tolist() == ["a", "b"]
    with pytest.raises(DataError, match="written like 12K"):
        model.predict(pd.DataFrame({"pay": [40000]}))


def test_predictions_keep_the_index_and_the_label_type():
    frame = mixed_frame().assign(y=lambda rows: (rows.y == "yes").astype(int)).set_axis(range(5000, 4400, -1))
    assert (auc45cli.train(frame).predict(frame).prediction == frame.y).mean() > 0.8
