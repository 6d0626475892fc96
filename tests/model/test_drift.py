"""Drift is named where there is some, and not where there is none."""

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
    return auc45cli.train(mixed_frame(rows=2000), estimate=False)


def test_the_population_stability_index():
    shift = Shift(np.array([500_000, 500_000, 0]), np.array([200_000, 800_000, 0]))
    assert shift.psi == pytest.approx(0.3 * log(0.5 / 0.2) + 0.3 * log(0.8 / 0.5), rel=1e-4)
    assert Shift(np.array([30, 10]), np.array([300, 100])).psi == pytest.approx(0)


@pytest.mark.parametrize("rows", [1, 3, 10, 30, 300, 20_000])
def test_fresh_rows_of_the_same_kind_draw_no_warning(model, rows):
    fresh = mixed_frame(1, rows=20_000)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        answered = [len(model.predict(fresh.sample(rows, random_state=seed))) for seed in range(5)]
    assert answered == [rows] * 5


@pytest.mark.parametrize(
    ("column", "change", "said"),
    [
        ("x", lambda x: x + 100, "'x' is over"),
        ("x", lambda x: x * np.nan, "'x' is missing in 100% of the rows, against 1"),
        ("colour", lambda colour: colour + "ish", "'colour' is rare or unseen in"),
    ],
)
def test_predict_names_what_moved(model, column, change, said):
    fresh = mixed_frame(1, rows=200)
    with pytest.warns(UserWarning, match="drifted|never saw") as caught:
        model.predict(fresh.assign(**{column: change(fresh[column])}))
    assert f"drifted from training: {said}" in str(caught[-1].message)


def test_the_figures(model, cli, write, block_size):
    model.save("m.json")
    old, fresh = mixed_frame(rows=2000), mixed_frame(1, rows=500).drop(columns="y")
    fresh.loc[:249, "x"], fresh.loc[:49, "colour"] = None, "pink"
    data = write(fresh.to_csv(index=False))
    found = json.loads(cli("drift", data, "-m", "m.json", "--json").out)
    with pytest.warns(UserWarning, match="drifted|never saw"):
        now, before = model.predict(fresh), model.predict(old)
    for rows, ending in ((now, ""), (before, "_in_training")):
        assert found[f"flagged{ending}"] == pytest.approx((rows.prediction == "yes").mean())
        shares = [(rows.rule == rule["id"]).mean() for rule in found["rules"]]
        assert [rule[f"share{ending}"] for rule in found["rules"]] == pytest.approx(shares)
    columns = {one["column"]: one for one in found["columns"]}
    assert next(iter(columns)) in ("x", "colour")
    assert (columns["x"]["gaps"], columns["x"]["gaps_in_training"]) == (fresh.x.isna().mean(), old.x.isna().mean())
    assert columns["colour"]["unseen"] == 0.1
    assert "'x' is missing" in cli("drift", data, "-m", "m.json", "--require", "psi<=0.1", status=3).out
    report = cli("drift", data, "-m", "m.json").out

    def figures_after(start):
        line = next(line for line in report.splitlines() if line.strip().startswith(start))
        return [float(one) for one in re.findall(r"(?<= )\d+\.\d{3,}", line)]

    near = partial(pytest.approx, abs=0.0006)
    assert figures_after("PSI ") == near([found["psi"]])
    assert figures_after("Flagged ") == near([found["flagged"], found["flagged_in_training"]])
    assert figures_after("colour ") == near(
        [columns["colour"][key] for key in ("psi", "gaps_in_training", "gaps", "unseen")]
    )
    rule = max(found["rules"], key=lambda one: abs(one["share"] - one["share_in_training"]))
    assert figures_after(f"{rule['id']}  ")[-2:] == near([rule["share_in_training"], rule["share"]])
    assert "no metric 'tpr'" in cli("drift", data, "-m", "m.json", "--require", "tpr>0", status=2).err


@pytest.mark.parametrize("name", ["v1-german-c45.json", "v1-german-rules.json"])
def test_a_model_of_format_1_has_its_rules_compared(cli, name):
    path = ROOT / "tests" / "model" / "released" / name
    assert "keeps no profile" in cli("drift", DATASETS / "german.arff", "-m", path, "--require", "psi<0.001").out
