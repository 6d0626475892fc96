"""Choosing a size, and a policy's cut, on hand-made trials whose best choices are known."""

from dataclasses import replace

import numpy as np
import pytest
from tables import random_dataset

from auc45cli.data.dataset import Dataset
from auc45cli.learn.decide import decide
from auc45cli.learn.folds import FoldSplitter, InnerFold, Sample, TrainingPlan
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.growth.samples import grow
from auc45cli.learn.policies.budget import Budget
from auc45cli.learn.policies.policy import Stance
from auc45cli.learn.pruning.prune import prune
from auc45cli.learn.settings import ALGORITHMS, Settings
from auc45cli.learn.validate import _voted, valid_trees, validate

SETTINGS = Settings(impurity="gini", labelling="root", pruner="weakest-link", validation="folds", aim="auc")
# For each value of the one column: (positives, negatives). A tree grown on these flags the value 1.
GROWN = [(0, 20), (10, 0)]
AGREES, DISAGREES = [(0, 10), (10, 0)], [(6, 4), (4, 6)]


def validated(grown, *held, settings=SETTINGS):
    """One tree, grown on the first part, is tested on each of the others."""
    rows = [
        (part, value, label)
        for part, counts in enumerate([grown, *held])
        for value, pair in enumerate(counts)
        for label, n in zip((1, 0), pair, strict=True)
        for _ in range(n)
    ]
    part, value, label = np.array(rows).T
    data = Dataset(value[None].astype(float), np.zeros(1, int), label, n_classes=2, positive=1)
    sample = Sample(np.flatnonzero(part == 0))
    inner_folds = [
        InnerFold(sample, np.flatnonzero(part == at + 1), (1 - at,), is_reported=True) for at in range(len(held))
    ]
    plan = TrainingPlan(Sample(sample.grow), inner_folds, "by hand")
    return (
        validate(prune(grow(data, plan, settings, GrowthMonitor()), data, settings), data, plan, settings),
        data,
        plan,
    )


def leaves(pruned):
    return pruned.labelled.tree.count_leaves(pruned.is_split)


def test_the_smaller_wins_a_tie():
    assert valid_trees(np.array([0.5, 0.8, 0.7, 0.8])) == 1


def test_a_trial_takes_the_size_that_the_other_trials_choose():
    chosen, _, _ = validated(GROWN, AGREES, DISAGREES)
    assert [leaves(one) for one in chosen.of_inner_folds] == [1, 2]
    assert leaves(chosen.final) == 2


def test_the_candidates_figures():
    """The split scores an AUC of 1 on one trial and 0.4 on the other."""
    chosen, _, _ = validated(GROWN, AGREES, DISAGREES, settings=replace(SETTINGS, leaf_cost=0.01))
    found = [(one.leaves, one.grow, one.valid, one.merit, one.chosen) for one in chosen.sizing.candidates]
    assert found == [pytest.approx(one) for one in [(1, 0.5, 0.5, 0.49, False), (2, 1, 0.7, 0.68, True)]]


def test_a_leaf_must_earn_its_cost():
    chosen, _, _ = validated(GROWN, AGREES, DISAGREES, settings=replace(SETTINGS, leaf_cost=0.21))
    assert leaves(chosen.final) == 1


def test_accuracy_counts_rows_and_auc_counts_classes():
    """Flagging finds 3 of 4 positives for 6 of 36 negatives."""
    held = [(1, 30), (3, 6)]
    by_auc, by_accuracy = (validated(GROWN, held, held, settings=one)[0] for one in (SETTINGS, ALGORITHMS["gini"]))
    assert [one.valid for one in by_auc.sizing.candidates] == pytest.approx([0.5, (3 / 4 + 30 / 36) / 2])
    assert [one.valid for one in by_accuracy.sizing.candidates] == pytest.approx([36 / 40, 33 / 40])
    assert (leaves(by_auc.final), leaves(by_accuracy.final)) == (2, 1)


def test_the_merit_of_scores():
    """Scores of 0 and 1 have an ROC AUC of 0.4 and a Brier score of 0.6 here; a half everywhere has 0.5 and 0.25."""
    chosen, _, _ = validated(GROWN, DISAGREES, DISAGREES, settings=replace(SETTINGS, judge_scores=True))
    expected = [0.5 / 4 + (0.5 - 0.25) / 2, 0.4 / 4 + (0.4 - 0.6) / 2]
    assert [one.merit for one in chosen.sizing.candidates] == pytest.approx(expected)


def test_a_trial_takes_the_fpr_cut_that_the_other_trials_allow():
    """Flagging costs the first trial no negatives and the second 3 of 10, so only the first allows it."""
    settings = replace(SETTINGS, policy=Budget(0.2))
    chosen, data, plan = validated(GROWN, AGREES, [(0, 7), (10, 3)], settings=settings)
    decided = decide(chosen, data, plan, settings)
    model, held_out = decided.final, decided.held_out
    assert [part.sum() for part in np.split(held_out.predicted, 2)] == [0, 13]
    assert model.predict(np.array([[0.0, 1.0]])).label.tolist() == [0, 1]  # Together they have 3 of 20.


def test_the_merit_under_a_budget_is_tpr_less_twice_the_overshoot():
    chosen, _, _ = validated(GROWN, [(2, 7), (8, 3)], [(2, 7), (8, 3)], settings=replace(SETTINGS, policy=Budget(0.2)))
    assert chosen.sizing.candidates[-1].merit == pytest.approx(0.8 - 2 * (0.3 - 0.2))


def three_leaves():
    """The values 2, 1 and 0 have falling shares of positives. The root parts 0 from the rest."""
    settings = replace(SETTINGS, pruner="none", validation="none")
    return validated([(1, 160), (9, 30), (10, 10)], settings=settings)[0].final


def test_a_budget_prices_a_false_positive_by_the_leaf_that_exhausts_it():
    labelled = three_leaves().labelled
    assert Budget(0.1).class_costs(labelled) == pytest.approx([(9 / 20) / (30 / 200), 1])
    assert Budget(0.5).class_costs(labelled) == pytest.approx([0.1, 1])  # The least that it may cost.


@pytest.mark.parametrize(("max_leaves", "labels"), [(3, [0, 0, 1]), (2, [0, 0, 0])])
def test_a_leaf_that_is_over_the_budget_gets_its_split_back_if_there_is_room(max_leaves, labels):
    whole = three_leaves()
    stump = replace(whole, is_split=np.arange(len(whole.is_split)) == 0)
    assert (
        Budget(0.1)
        .classifier(stump, None, replace(SETTINGS, max_leaves=max_leaves), Stance())
        .predict(np.array([[0.0, 1, 2]]))
        .label.tolist()
        == labels
    )


def test_a_flat_stretch_of_merits_gives_its_middle_size():
    sizes, merits = np.array([1, 2, 4, 8, 16, 32]), np.array([0.2, 0.3, 0.5, 0.5, 0.501, 0.3])
    assert sizes[_voted(merits, sizes, width=0.01)] == 8
    assert sizes[_voted(merits, sizes, width=0)] == sizes[_voted(merits, sizes, width=0.0001)] == 16


def test_a_leaf_costs_more_when_rare_rows_are_few():
    few, many = (ALGORITHMS["auc45"].suited_to(n_classes=2, minority=rows) for rows in (16, 10_000))
    assert (few.leaf_cost, many.leaf_cost) == pytest.approx((0.0005 + 0.0115 / 4, 0.0005 + 0.0115 / 100))


def test_repeated_folds_choose_the_size_but_report_each_row_once():
    data = random_dataset(0)
    inner_folds = FoldSplitter(data, 0).for_training(ALGORITHMS["auc45"], estimate=True).inner_folds
    assert len({trial.held.tobytes() for trial in inner_folds}) == 15
    assert sorted(np.concatenate([trial.held for trial in inner_folds if trial.is_reported])) == list(range(len(data)))
    for trial in inner_folds:
        assert len(trial.validating_folds) == 4
        assert not any(np.isin(trial.held, inner_folds[judge].held).any() for judge in trial.validating_folds)
