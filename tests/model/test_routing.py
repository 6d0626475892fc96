"""How rows go down a tree, and how its conditions are worded."""

import numpy as np
import pandas as pd
import pytest
from tables import mixed_frame

import auc45cli
from auc45cli.model import tree

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("algorithm", ["gini", "id3"])
def test_bisection_finds_the_branch_that_the_table_does(monkeypatch, algorithm):
    rows = mixed_frame(1, colours=("red", "green", "blue", "grey", "new"))
    expected = auc45cli.train(mixed_frame(), algorithm=algorithm).predict(rows)
    monkeypatch.setattr(tree, "_MAX_LOOKUP_TABLE_SIZE", 0)
    pd.testing.assert_frame_equal(auc45cli.train(mixed_frame(), algorithm=algorithm).predict(rows), expected)


@pytest.mark.parametrize("most_cells", [0, 100])
def test_a_category_past_all_that_are_listed_takes_the_other_branch(monkeypatch, most_cells):
    monkeypatch.setattr(tree, "_MAX_LOOKUP_TABLE_SIZE", most_cells)
    pairs = [[0, 0], [2, 2], [np.nan] * 2, [0, 0], [1, 1], [1, 1], [0, 0], [0, 0]]
    tests = tree.Splits(*map(np.array, pairs))
    flow = tree.RoutedRows(np.array([0, 0, 0, 1, 1]), np.arange(5))
    assert tests.branch_of(flow, np.array([[0.0, 2, 7, 0, 7]])).tolist() == [0, 1, 1, 0, 1]


def test_a_blended_row_is_flagged_only_from_the_policys_cutoff(tmp_path):
    """Nine rows in ten are in the flagged leaf, so a row with a gap is likely positive, but less so than that leaf."""
    high = np.arange(400) < 360
    frame = pd.DataFrame({"x": high.astype(int), "y": np.where(high & (np.arange(400) % 50 > 0), "p", "n")})
    auc45cli.train(frame, positive="p", algorithm="c45", max_fpr=0.3).save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert model.policy == {"max_fpr": 0.3}
    assert model.classifier.cutoff.score == pytest.approx(model.rules[0].score)
    answer = model.predict(pd.DataFrame({"x": [np.nan]})).iloc[0]
    assert (answer.prediction, 0.5 < answer.score < model.rules[0].score) == ("n", True)
