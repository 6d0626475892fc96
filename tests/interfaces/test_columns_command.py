"""These tests check the figures of `auc45 columns`, its flags, and the warning about a column that leaks."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from tables import mixed_frame

import auc45cli


def raw_frame(rows=3000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "noise": rng.normal(size=rows),
            "rising": rng.normal(size=rows).round(1),
            "u_shaped": rng.normal(size=rows),
            "shop_id": rng.integers(0, 30, rows),
            "town": rng.choice(["Ayr", "Bath", "Cork", ""], rows, p=[0.2, 0.4, 0.15, 0.25]),
            "e-mail": [f"user{row}@example.org" if row % 10 else "?" for row in range(rows)],
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 50, rows), "D"),
        }
    )
    log_odds = 1.6 * frame.rising + 0.8 * frame.u_shaped**2 + (frame.town == "Ayr") - 3.5
    return frame.assign(y=np.where(rng.logistic(size=rows) < log_odds, "bad", "good"))


def by_name(figures):
    return {column["name"]: column for column in figures["columns"]}


def test_every_column_is_described_as_training_reads_it(cli):
    frame = raw_frame()
    frame.to_csv("data.csv", index=False)
    figures = json.loads(cli("columns", "data.csv", "--json").out)
    columns = by_name(figures)
    trained = json.loads(cli("train", "data.csv", "--json").out)
    assert figures["rows"] == 3000
    assert {name: column["kind"] for name, column in columns.items() if column["used"]} == trained["columns"]
    reasons = {name: column["reason"] for name, column in columns.items() if not column["used"]}
    assert reasons == trained["ignored"] | {"y": "the target"}
    expected = frame.replace({"": None, "?": None})
    assert {name: column["distinct"] for name, column in columns.items()} == expected.nunique().to_dict()
    assert {name: column["missing"] for name, column in columns.items()} == pytest.approx(dict(expected.isna().mean()))
    assert columns["town"]["examples"] == ["Bath", "Ayr", "Cork"]
    assert columns["id"]["examples"] == ["0", "1500", "2999"]
    assert columns["opened"]["kind"] == "date"


@pytest.mark.parametrize("option", ["ignore", "group"])
@pytest.mark.parametrize(
    ("template", "kind"), [("03/{:02}/2024", "date"), ("08:{:02}", "time"), ("{},5 kg", "numeric"), ("k{}", "nominal")]
)
def test_a_column_that_a_flag_leaves_out_shows_the_kind_of_its_cells(write, option, template, kind):
    rows = "".join(f"{template.format(row % 12 + 1)};{row % 7}.5;{row % 2}\n" for row in range(60))
    columns = by_name(auc45cli.columns(write("c;x;y\n" + rows), **{option: "c"}))
    assert columns["c"]["kind"] == kind
    assert columns["x"]["kind"] == "numeric"


def test_the_held_out_roc_auc_is_close_to_that_of_the_true_risk():
    frame = raw_frame()
    figures = auc45cli.columns(frame)
    areas = {name: column["roc_auc"] for name, column in by_name(figures).items()}
    is_bad = frame.y == "bad"
    assert list(areas)[:2] == ["rising", "u_shaped"]
    assert areas["rising"] == pytest.approx(roc_auc_score(is_bad, frame.rising), abs=0.005)
    assert areas["u_shaped"] == pytest.approx(roc_auc_score(is_bad, frame.u_shaped.abs()), abs=0.025)
    assert areas["town"] == pytest.approx(roc_auc_score(is_bad, frame.town == "Ayr"), abs=0.025)
    assert (areas["noise"], areas["shop_id"]) == pytest.approx((0.5, 0.5), abs=0.04)
    assert areas["id"] is None
    assert by_name(auc45cli.columns(frame, keep="e-mail"))["e-mail"]["roc_auc"] == pytest.approx(0.5, abs=0.03)


def test_the_roc_auc_follows_weights_groups_and_times():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    is_first_half = np.arange(4000) < 2000
    y = (rng.logistic(size=4000) < 3 * x * is_first_half).astype(int)
    frame = pd.DataFrame({"x": x, "w": np.where(is_first_half, 9, 1), "y": y})
    weighted = by_name(auc45cli.columns(frame, weight="w"))["x"]["roc_auc"]
    assert weighted == pytest.approx(roc_auc_score(y, x, sample_weight=frame.w), abs=0.01)
    later = by_name(auc45cli.columns(frame.assign(day=np.arange(4000) // 100), "y", time="day"))["x"]["roc_auc"]
    assert later == pytest.approx(0.5, abs=0.04)

    ward = np.arange(4000) % 40
    by_ward = pd.DataFrame({"kind": [f"k{value}x" for value in ward], "ward": ward, "y": ward % 3 == 0})
    assert by_name(auc45cli.columns(by_ward))["kind"]["roc_auc"] == 1
    assert by_name(auc45cli.columns(by_ward, group="ward"))["kind"]["roc_auc"] == 0.5


def test_with_many_classes_the_roc_auc_is_the_mean_of_each_against_the_rest():
    label = np.arange(900) % 3
    frame = pd.DataFrame({"first": np.where(label == 0, "p", "q"), "y": np.array(["a", "b", "c"])[label]})
    assert auc45cli.columns(frame)["columns"][0]["roc_auc"] == pytest.approx((1 + 0.75 + 0.75) / 3)


def test_the_report_prints_the_figures_and_ends_with_flags_that_train_the_same_model(cli):
    raw_frame().to_csv("data.csv", index=False)
    lines = cli("columns", "data.csv", "--na", "Cork", "--positive", "bad").out.splitlines()
    town = by_name(auc45cli.columns("data.csv", na="Cork"))["town"]
    row = next(line for line in lines if line.startswith("town"))
    assert row.split() == ["town", "nominal", f"{town['missing']:.0%}", "2", f"{town['roc_auc']:.3f}", "Bath,", "Ayr"]
    assert "--ignore e-mail" in lines[-1]
    pasted = cli("rules", "data.csv", *shlex.split(lines[-1])).out
    assert pasted == cli("rules", "data.csv", "--na", "Cork").out


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("a,price\n" + "".join(f"{row % 3},{row * 1.5}\n" for row in range(40)), "is numeric"),
        ("".join(f"{row % 3},{row * 1.5}\n" for row in range(40)), "--target"),
        ("a,y\n" + "".join(f"{row % 3},same\n" for row in range(40)), "class"),
    ],
)
def test_columns_are_described_without_a_usable_target(cli, text, warning):
    result = cli("columns", "--json", stdin=text.encode())
    figures = json.loads(result.out)
    assert (figures["rows"], figures["target"], len(figures["columns"])) == (40, None, 2)
    assert (figures["columns"][0]["distinct"], figures["columns"][0]["roc_auc"]) == (3, None)
    assert warning in result.err


def test_a_file_with_no_usable_column_is_described_but_a_misspelt_target_is_an_error(cli):
    text = b"a,y\n" + b"1,p\n1,q\n" * 9
    assert "the same in every row" in cli("columns", stdin=text).out
    assert "no column 'z'" in cli("columns", "-t", "z", stdin=text, status=1).err


def leaks(frame, **options):
    return [
        warning for warning in auc45cli.train(frame, "y", **options).record.warnings if "gives the target" in warning
    ]


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("way", ["text", "number", "missing", "zero"])
@pytest.mark.parametrize(("noise", "is_leak"), [(0.03, True), (0.25, False)])
def test_a_column_that_nearly_gives_the_target_away_is_named(classes, way, noise, is_leak):
    frame = mixed_frame(classes=classes, rows=1000)
    rng = np.random.default_rng(1)
    label = pd.factorize(frame.y, sort=True)[0]
    label = np.where(rng.random(1000) < noise, rng.integers(0, classes, 1000), label)
    amount = rng.random(1000) + 1
    late = {
        "text": np.array(list("pqrs"))[label],
        "number": (label * 3) % 5 + amount,
        "missing": np.where(label == classes - 1, amount, np.nan),
        "zero": np.where(label == classes - 1, amount, 0),
    }[way]
    frame.insert(0, "late", late)
    expected = ["'late' alone gives the target away, or nearly. If it leaks, add --ignore late"] if is_leak else []
    assert leaks(frame) == expected
    assert auc45cli.columns(frame)["warnings"] == expected


def test_the_advice_for_a_leak_also_ignores_its_codes():
    status = np.arange(300) % 3
    frame = raw_frame(300).assign(status_code=status, status=np.array(["open", "shut", "sold"])[status], y=status == 0)
    (warning,) = auc45cli.columns(frame, target="y")["warnings"]
    assert warning.endswith("add --ignore status --ignore status_code")


def test_the_examples_of_a_ratio_are_rounded(cli, write):
    path = write("a,b,y\n" + "1,3,bad\n2,3,good\n5,3,good\n" * 10)
    assert "0.333333, 0.666667, 1.66667" in cli("columns", path, "--derive", "ratio = a / b").out
