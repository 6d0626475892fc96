"""This test trains on small, degenerate tables with random options. Each must give a usable model or an Auc45Error."""

import numpy as np
import pandas as pd
import pytest

import auc45cli
from auc45cli.registry import ALGORITHMS
from auc45cli.render.page import Page
from auc45cli.render.terminal.training import training_report

# Each option is given to about a fifth of the tables, with one of these values.
OPTIONS = {
    "rule_list": [True],
    "no_prune": [True],
    "max_rules": [1, 3],
    "max_leaves": [1, 2, 5],
    "max_fpr": [0.001, 0.2, 1],
    "max_depth": [0, 1],
    "min_leaf": [1, 50],
    "weight": ["w"],
    "group": ["g"],
    "positive": ["0"],
}


def odd_table(rng):
    """Return up to four awkward columns, followed by the weight `w`, the group `g` and the class `y`."""
    rows = rng.choice([3, 6, 12, 40, 150])
    columns = {
        "x": rng.choice([0, 1, 1 + 1e-12, 2.5, -1e300, np.inf], rows),
        "z": rng.normal(size=rows),
        "c": rng.choice(list("abc"), rows),
        "many": rng.integers(0, 130, rows).astype(str).astype(object) + "th?",
    }
    names = rng.permutation(list(columns))[: rng.integers(1, 5)]
    frame = pd.DataFrame({name: columns[name] for name in names})
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.2, 0.9]))
    n_classes = rng.choice([2, 2, 3, 6])
    return frame.assign(
        w=rng.choice([0, 1e-3, 1, 1, 1000], rows),
        g=rng.integers(0, rng.choice([2, 5, 50]), rows),
        y=rng.choice(n_classes, rows, p=rng.dirichlet([1] * n_classes)).astype(str),
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(60))
def test_a_degenerate_table_gives_a_usable_model_or_our_own_error(seed, tmp_path):
    rng = np.random.default_rng(seed)
    frame = odd_table(rng)
    options = {}
    for name, values in OPTIONS.items():
        if rng.random() < 0.22:
            options[name] = values[rng.integers(len(values))]
    options |= {"algorithm": list(ALGORITHMS)[seed % len(ALGORITHMS)], "keep": list(frame.columns[:-3])}
    try:
        model = auc45cli.train(frame, show_splits=0 if options["algorithm"] == "scorecard" else 2, **options)
    except auc45cli.Auc45Error:
        return
    model.save(tmp_path / "model.json")
    loaded = auc45cli.load(tmp_path / "model.json")
    assert loaded.predict(frame, explain=True).score.between(0, 1).all()
    assert loaded.leaves <= options.get("max_leaves", np.inf)
    assert len(loaded.rules) <= options.get("max_rules", np.inf)
    assert "nan" not in training_report(Page(80), model.record, [], verbose=True)
    assert loaded.export("svg")
