"""These tests check that drift is reported when the rows have changed, and only then."""

import json
import re
import warnings
from functools import partial
from math import log

import numpy as np
import pytest
from tables import DATASETS, ROOT, mixed_frame

import auc45cli
from auc45cli.model.drift import Shift


@pytest.fixture(scope="module")
def model():
    """Return a tree that was trained on enough rows for drift to be measurable."""
    return auc45cli.train(mixed_frame(rows=2000), estimate=False)


def test_the_population_stability_index_follows_its_formula():
    shift = Shift(np.array([500_000, 500_000, 0]), np.array([200_000, 800_000, 0]))
    assert shift.psi == pytest.approx(0.3 * log(0.5 / 0.2) + 0.3 * log(0.8 / 0.5), rel=1e-4)
    assert Shift(np.array([30, 10]), np.array([300, 100])).psi == pytest.approx(0)


@pytest.mark.parametrize("rows", [1, 3, 10, 30, 300, 20_000])
def test_new_rows_from_the_same_distribution_give_no_warning(model, rows):
    new_rows = mixed_frame(1, rows=20_000)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        n_predictions = [len(model.predict(new_rows.sample(rows, random_state=seed))) for seed in range(5)]
    assert n_predictions == [rows] * 5


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("x", lambda x: x + 100, "'x' is over"),
        ("x", lambda x: x * np.nan, "'x' is missing in 100% of the rows, against 1"),
        ("colour", lambda colour: colour + "ish", "'colour' is rare or unseen in"),
    ],
)
def test_predict_names_the_column_that_drifted(model, column, change, message):
    new_rows = mixed_frame(1, rows=200)
    with pytest.warns(UserWarning, match="drifted|never saw") as caught:
        model.predict(new_rows.assign(**{column: change(new_rows[column])}))
    assert f"drifted from training: {message}" in str(caught[-1].message)


def test_the_json_and_the_report_agree_with_the_predictions(model, cli, write, block_size):
    model.save("m.json")
    training_rows = mixed_frame(rows=2000)
    new_rows = mixed_frame(1, rows=500).drop(columns="y")
    new_rows.loc[:249, "x"] = None
    new_rows.loc[:49, "colour"] = "pink"
    data = write(new_rows.to_csv(index=False))

    figures = json.loads(cli("drift", data, "-m", "m.json", "--json").out)
    with pytest.warns(UserWarning, match="drifted|never saw"):
        new_predictions = model.predict(new_rows)
    training_predictions = model.predict(training_rows)
    for predictions, key_suffix in ((new_predictions, ""), (training_predictions, "_in_training")):
        assert figures[f"flagged{key_suffix}"] == pytest.approx((predictions.prediction == "yes").mean())
        shares = [(predictions.rule == rule["id"]).mean() for rule in figures["rules"]]
        assert [rule[f"share{key_suffix}"] for rule in figures["rules"]] == pytest.approx(shares)
    columns = {entry["column"]: entry for entry in figures["columns"]}
    assert next(iter(columns)) in ("x", "colour")
    assert columns["x"]["gaps"] == new_rows.x.isna().mean()
    assert columns["x"]["gaps_in_training"] == training_rows.x.isna().mean()
    assert columns["colour"]["unseen"] == 0.1

    report = cli("drift", data, "-m", "m.json").out

    def numbers_on_line(prefix):
        line = next(line for line in report.splitlines() if line.strip().startswith(prefix))
        return [float(number) for number in re.findall(r"(?<= )\d+\.\d{3,}", line)]

    as_printed = partial(pytest.approx, abs=0.0006)  # The report rounds to three decimals.
    assert numbers_on_line("PSI ") == as_printed([figures["psi"]])
    assert numbers_on_line("Flagged ") == as_printed([figures["flagged"], figures["flagged_in_training"]])
    colour_figures = [columns["colour"][key] for key in ("psi", "gaps_in_training", "gaps", "unseen")]
    assert numbers_on_line("colour ") == as_printed(colour_figures)
    most_changed = max(figures["rules"], key=lambda rule: abs(rule["share"] - rule["share_in_training"]))
    expected_shares = [most_changed["share_in_training"], most_changed["share"]]
    assert numbers_on_line(f"{most_changed['id']}  ")[-2:] == as_printed(expected_shares)

    assert "'x' is missing" in cli("drift", data, "-m", "m.json", "--require", "psi<=0.1", status=3).out
    assert "no metric 'tpr'" in cli("drift", data, "-m", "m.json", "--require", "tpr>0", status=2).err


@pytest.mark.parametrize("name", ["v1-german-c45.json", "v1-german-rules.json"])
def test_a_version_1_model_has_no_column_profiles_but_still_gets_a_psi(cli, name):
    path = ROOT / "tests" / "model" / "released" / name
    assert "keeps no profile" in cli("drift", DATASETS / "german.arff", "-m", path, "--require", "psi<0.001").out
