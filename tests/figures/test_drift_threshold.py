"""Drift is reported from the documented limits on: 10 rows, and a PSI of 0.25 beyond what chance gives."""

import json
from math import log

import pytest

N_ROWS = 4000
FORMS = {"tree": ["-a", "id3"], "rule list": ["--max-rules", 1], "scorecard": ["-a", "scorecard", "--no-prune"]}
KINDS = {"category": ("low", "high"), "number": (0, 1)}


def table(n_high, n_rows=N_ROWS, kind="category"):
    """Return a table whose one predictor has two values, and gives the class."""
    low, high = KINDS[kind]
    return "x,y\n" + f"{high},yes\n" * n_high + f"{low},no\n" * (n_rows - n_high)


def psi(old_share, new_share):
    bins = [(old_share, new_share), (1 - old_share, 1 - new_share)]
    return sum((new - old) * log(new / old) for old, new in bins)


@pytest.mark.parametrize(
    ("form", "kind"), [("tree", "category"), ("tree", "number"), ("rule list", "category"), ("scorecard", "number")]
)
def test_a_shift_is_reported_just_above_a_psi_of_a_quarter(cli, write, form, kind):
    cli("train", write(table(1600, kind=kind)), *FORMS[form], "-m", "model.json")
    # Training has 40% of its rows high. These shares give a PSI of 0.244, 0.255, 0.245 and 0.258.
    for share, has_moved in [(0.644, False), (0.649, True), (0.18, False), (0.175, True)]:
        expected_psi = psi(0.4, share)
        assert abs(expected_psi - 0.25) < 0.01
        assert (expected_psi > 0.25) == has_moved
        new_rows = write(table(round(share * N_ROWS), kind=kind), "new.csv")
        figures = json.loads(cli("drift", new_rows, "-m", "model.json", "--json").out)
        assert figures["psi"] == pytest.approx(expected_psi, abs=0.001)
        assert figures["columns"][0]["psi"] == pytest.approx(expected_psi, abs=0.001)
        # The column, the rules or totals, and the share flagged all move together.
        assert len(figures["moved"]) == (3 if has_moved else 0)
        assert ("drifted" in cli("predict", new_rows, "-m", "model.json").err) == has_moved


@pytest.mark.parametrize(
    ("n_training_high", "n_high", "n_rows", "has_moved"),
    [
        pytest.param(40, 9, 9, False, id="nine rows are too few"),
        pytest.param(40, 10, 10, True, id="ten rows are enough"),
        # With two bins, the G statistic must be over 1 + 5 * sqrt(2) + 15 = 23.07. Here it is 22.0, and then 24.7.
        pytest.param(1600, 42, 60, False, id="a large shift that chance could give"),
        pytest.param(1600, 43, 60, True, id="a large shift beyond chance"),
    ],
)
def test_a_large_shift_needs_enough_rows(cli, write, n_training_high, n_high, n_rows, has_moved):
    cli("train", write(table(n_training_high)), "-a", "id3", "-m", "model.json")
    figures = json.loads(cli("drift", write(table(n_high, n_rows), "new.csv"), "-m", "model.json", "--json").out)
    assert figures["psi"] > 0.3
    assert bool(figures["moved"]) == has_moved
