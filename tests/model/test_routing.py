"""These tests check which branch of a tree a row takes."""

import numpy as np
import pandas as pd
import pytest
from tables import mixed_frame

import auc45cli
from auc45cli.model import tree

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("algorithm", ["gini", "id3"])
def test_binary_search_finds_the_same_branch_as_the_lookup_table(monkeypatch, algorithm):
    rows = mixed_frame(1, colours=("red", "green", "blue", "grey", "new"))
    expected = auc45cli.train(mixed_frame(), algorithm=algorithm).predict(rows)
    monkeypatch.setattr(tree, "_MAX_LOOKUP_TABLE_SIZE", 0)
    pd.testing.assert_frame_equal(auc45cli.train(mixed_frame(), algorithm=algorithm).predict(rows), expected)


@pytest.mark.parametrize("max_table_size", [0, 100])
def test_a_category_code_above_all_listed_ones_takes_the_other_branch(monkeypatch, max_table_size):
    monkeypatch.setattr(tree, "_MAX_LOOKUP_TABLE_SIZE", max_table_size)
    # Each of the two nodes sends category 0 down branch 0, and every other category down branch 1.
    splits = tree.Splits(
        column=np.array([0, 0]),
        branches=np.array([2, 2]),
        threshold=np.array([np.nan, np.nan]),
        missing=np.array([0, 0]),
        other=np.array([1, 1]),
        n_listed=np.array([1, 1]),
        listed=np.array([0, 0]),
        listed_branch=np.array([0, 0]),
    )
    rows = tree.RoutedRows(np.array([0, 0, 0, 1, 1]), np.arange(5))
    assert splits.branch_of(rows, np.array([[0.0, 2, 7, 0, 7]])).tolist() == [0, 1, 1, 0, 1]


def test_a_row_split_between_leaves_is_flagged_only_if_it_reaches_the_cutoff(tmp_path):
    """C4.5 averages the leaves' scores for a row with a missing value.

    Nine rows in ten are in the flagged leaf, so that average is above 0.5, but still below the leaf's score.
    """
    high = np.arange(400) < 360
    frame = pd.DataFrame({"x": high.astype(int), "y": np.where(high & (np.arange(400) % 50 > 0), "p", "n")})
    auc45cli.train(frame, positive="p", algorithm="c45", max_fpr=0.3).save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert model.policy == {"max_fpr": 0.3}
    assert model.classifier.cutoff.score == pytest.approx(model.rules[0].score)
    result = model.predict(pd.DataFrame({"x": [np.nan]})).iloc[0]
    assert result.prediction == "n"
    assert 0.5 < result.score < model.rules[0].score
