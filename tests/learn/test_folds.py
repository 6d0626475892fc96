"""These tests check which rows are held out, in cross-validation, in a holdout and within one training."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tables import load, mixed_frame

import auc45cli
from auc45cli.learn.configure import configure
from auc45cli.learn.folds import FoldSplitter
from auc45cli.learn.plan import plan_training
from auc45cli.registry import ALGORITHMS


def training_plan(frame, algorithm):
    """Return the plan, with inner folds, by which an algorithm would train on a table."""
    settings = configure({"algorithm": algorithm}).validation
    return plan_training(load(frame).data, settings, seed=0, with_folds=True)


def test_folds_are_stratified_and_test_each_row_once():
    data = load(mixed_frame(classes=3)).data
    plan = FoldSplitter(data, seed=0).cross_validation(7)
    counts = np.array([np.bincount(data.labels[fold.test]) for fold in plan.folds])
    assert (np.ptp(counts, axis=0) <= 1).all()
    assert sorted(np.concatenate([fold.test for fold in plan.folds])) == list(range(600))
    assert all(sorted([*fold.train, *fold.test]) == list(range(600)) for fold in plan.folds)


def test_a_holdout_takes_its_share_of_each_class():
    data = load(mixed_frame(classes=3)).data
    (fold,) = FoldSplitter(data, seed=0).holdout(0.33).folds
    assert np.bincount(data.labels[fold.test]) == pytest.approx(0.33 * data.class_counts(), abs=1)
    assert sorted([*fold.train, *fold.test]) == list(range(600))


def test_the_seed_alone_changes_the_folds():
    data = load(mixed_frame()).data
    first, same, other = (FoldSplitter(data, seed).cross_validation(5).folds[0].test.tolist() for seed in (1, 1, 2))
    assert first == same != other


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_no_inner_fold_trains_on_its_held_out_rows(algorithm):
    plan = training_plan(mixed_frame(), algorithm)
    for fold in plan.inner_folds:
        assert sorted([*fold.sample.train, *fold.sample.validation, *fold.test]) == list(range(600))
    assert len(plan.final.validation) == (200 if algorithm == "auc45-paper" else 0)


def test_a_group_stays_in_one_fold():
    data = load(mixed_frame()).data
    data = replace(data, groups=np.arange(600) // 7)
    for fold in FoldSplitter(data, seed=0).cross_validation(5).folds:
        assert set(data.groups[fold.train]).isdisjoint(data.groups[fold.test])


@pytest.mark.parametrize("group", ["a,b", ["a", "b"]])
def test_a_group_of_several_columns_is_the_rows_that_share_them_all(group):
    frame = pd.DataFrame({"a": [1, 1, 1, 2, None, None], "b": list("ppqqqq"), "x": [3, 1, 4, 1, 5, 9], "y": [0, 1] * 3})
    groups = load(frame, group=group).data.groups
    assert pd.factorize(groups)[0].tolist() == [0, 0, 1, 2, 3, 4]


def test_one_column_may_be_both_the_weight_and_the_group():
    frame = mixed_frame()
    frame.insert(0, "w", np.arange(600) % 40 + 1)
    data = load(frame, weight=1, group=1).data
    assert (data.weights.tolist(), len(set(data.groups))) == (frame.w.tolist(), 40)
    with pytest.raises(auc45cli.UsageError, match="one column"):
        load(frame, weight="w,x")


def test_with_many_rare_rows_the_papers_validation_part_gives_the_estimate(monkeypatch):
    monkeypatch.setattr("auc45cli.learn.plan._RARE_ROWS_TO_REUSE_TREE", 100)
    frame = mixed_frame(rows=6000)
    plan = training_plan(frame, "auc45-paper")
    assert plan.to_grow == [plan.final]
    assert sorted(np.concatenate([fold.test for fold in plan.inner_folds])) == sorted(plan.final.validation)
    for fold in plan.inner_folds:
        assert not np.isin(fold.test, [*fold.sample.train, *fold.sample.validation]).any()
    model = auc45cli.train(frame, algorithm="auc45-paper")
    assert model.estimate.auc == pytest.approx(model.evaluate(mixed_frame(1, rows=6000)).auc, abs=0.03)
