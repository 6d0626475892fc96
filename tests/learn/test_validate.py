"""These tests choose a size and an operating point on small inner folds whose best choices are known."""

from dataclasses import replace

import numpy as np
import pytest
from tables import random_dataset

from auc45cli.data.dataset import Dataset
from auc45cli.learn.fit import build_models
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.learners.tree import PRESETS, TreeLearner
from auc45cli.learn.plan import InnerFold, TrainingPlan, TrainingRows, plan_training
from auc45cli.learn.policy import Limits, Policy
from auc45cli.learn.pruning.flagging import pruning_costs
from auc45cli.learn.pruning.validate import average_good_size, valid_trees
from auc45cli.learn.settings import GrowthSettings, PruningSettings, ValidationSettings

LEARNER = TreeLearner(
    growth=GrowthSettings(impurity="gini"),
    pruning=PruningSettings(labelling="root", method="cost-complexity"),
    validation=ValidationSettings(method="folds", metric="auc"),
)
# Each list gives (positives, negatives) for each value of the one column. A tree grown on GROWN flags the value 1.
GROWN = [(0, 20), (10, 0)]
AGREES = [(0, 10), (10, 0)]
DISAGREES = [(6, 4), (4, 6)]


def with_validation(**changes):
    return replace(LEARNER, validation=replace(LEARNER.validation, **changes))


def max_fpr(limit):
    return Policy(Limits(max_fpr=limit))


def select(grown, *held, learner=LEARNER):
    """Grow one tree on the first part, and test it on each of the others. Return the selection, data and plan."""
    rows = [
        (part, value, label)
        for part, counts in enumerate([grown, *held])
        for value, pair in enumerate(counts)
        for label, n_rows in zip((1, 0), pair, strict=True)
        for _ in range(n_rows)
    ]
    part, value, label = np.array(rows).T
    data = Dataset(value[None].astype(float), np.zeros(1, int), label, n_classes=2, positive=1)
    sample = TrainingRows(np.flatnonzero(part == 0))
    inner_folds = [
        InnerFold(sample, np.flatnonzero(part == index + 1), (1 - index,), is_reported=True)
        for index in range(len(held))
    ]
    plan = TrainingPlan(TrainingRows(sample.train), inner_folds, "by hand")
    return learner.fit_and_choose_size(data, plan, GrowthMonitor()), data, plan


def leaves(pruned):
    return pruned.labelled.tree.count_leaves(pruned.is_split)


def test_the_smaller_candidate_wins_a_tie():
    assert valid_trees(np.array([0.5, 0.8, 0.7, 0.8])) == 1


def test_an_inner_fold_takes_the_size_that_the_other_folds_choose():
    selection, _, _ = select(GROWN, AGREES, DISAGREES)
    assert [leaves(pruned) for pruned in selection.of_inner_folds] == [1, 2]
    assert leaves(selection.final) == 2


def test_the_figures_of_the_candidates():
    """The split has an AUC of 1 on one fold, and of 0.4 on the other."""
    selection, _, _ = select(GROWN, AGREES, DISAGREES, learner=with_validation(size_penalty=0.01))
    figures = [tuple(vars(candidate).values()) for candidate in selection.sizing.candidates]
    assert figures == [pytest.approx((1, 0.5, 0.5, 0.49, False)), pytest.approx((2, 1, 0.7, 0.68, True))]


def test_a_leaf_must_gain_more_than_its_penalty():
    selection, _, _ = select(GROWN, AGREES, DISAGREES, learner=with_validation(size_penalty=0.21))
    assert leaves(selection.final) == 1


def test_accuracy_counts_rows_and_auc_counts_classes():
    """Flagging the value 1 finds 3 of 4 positives, and 6 of 36 negatives."""
    held = [(1, 30), (3, 6)]
    by_auc, _, _ = select(GROWN, held, held)
    by_accuracy, _, _ = select(GROWN, held, held, learner=PRESETS["gini"])
    assert [candidate.validation_metric for candidate in by_auc.sizing.candidates] == pytest.approx(
        [0.5, (3 / 4 + 30 / 36) / 2]
    )
    assert [candidate.validation_metric for candidate in by_accuracy.sizing.candidates] == pytest.approx(
        [36 / 40, 33 / 40]
    )
    assert (leaves(by_auc.final), leaves(by_accuracy.final)) == (2, 1)


def test_the_validation_score_of_probabilities():
    """Probabilities of 0 and 1 have an ROC AUC of 0.4 and a Brier score of 0.6 here. A half has 0.5 and 0.25."""
    selection, _, _ = select(GROWN, DISAGREES, DISAGREES, learner=with_validation(use_probabilities=True))
    expected = [0.5 / 4 + (0.5 - 0.25) / 2, 0.4 / 4 + (0.4 - 0.6) / 2]
    assert [candidate.score for candidate in selection.sizing.candidates] == pytest.approx(expected)


def test_an_inner_fold_takes_the_operating_point_that_the_other_folds_allow():
    """Flagging gives no false positives on the first fold and 3 of 10 on the second, so only the first allows it."""
    learner = replace(LEARNER, policy=max_fpr(0.2))
    built = build_models(*select(GROWN, AGREES, [(0, 7), (10, 3)], learner=learner), learner)
    assert [fold.sum() for fold in np.split(built.held_out.predicted, 2)] == [0, 13]
    assert built.final.predict(np.array([[0.0, 1.0]])).label.tolist() == [0, 1]  # Together the folds have 3 of 20.


def test_the_score_under_a_budget_is_the_tpr_less_twice_the_excess_fpr():
    selection, _, _ = select(GROWN, [(2, 7), (8, 3)], [(2, 7), (8, 3)], learner=replace(LEARNER, policy=max_fpr(0.2)))
    assert selection.sizing.candidates[-1].score == pytest.approx(0.8 - 2 * (0.3 - 0.2))


def three_leaves():
    """Return a tree in which the values 2, 1 and 0 have falling shares of positives. The root separates 0."""
    selection, _, _ = select([(1, 160), (9, 30), (10, 10)], learner=LEARNER.without_pruning())
    return selection.final


def test_the_leaf_that_exhausts_a_budget_sets_the_cost_of_a_false_positive():
    labelled = three_leaves().labelled
    assert pruning_costs(labelled, max_fpr(0.1)) == pytest.approx([(9 / 20) / (30 / 200), 1])
    assert pruning_costs(labelled, max_fpr(0.5)) == pytest.approx([0.1, 1])  # This is the lowest cost allowed.


@pytest.mark.parametrize(("max_leaves", "labels"), [(3, [0, 0, 1]), (2, [0, 0, 0])])
def test_a_leaf_that_is_over_the_budget_gets_its_split_back_if_there_is_room(max_leaves, labels):
    whole = three_leaves()
    stump = replace(whole, is_split=np.arange(len(whole.is_split)) == 0)
    learner = replace(LEARNER, policy=max_fpr(0.1), pruning=replace(LEARNER.pruning, max_leaves=max_leaves))
    (build,) = learner.builders(stump, data=None)
    assert build(1.0).predict(np.array([[0.0, 1, 2]])).label.tolist() == labels


def test_sizes_that_score_about_the_same_give_their_middle_size():
    sizes = np.array([1, 2, 4, 8, 16, 32])
    scores = np.array([0.2, 0.3, 0.5, 0.5, 0.501, 0.3])
    assert sizes[average_good_size(scores, sizes, temperature=0.01)] == 8
    assert sizes[average_good_size(scores, sizes, temperature=0)] == 16
    assert sizes[average_good_size(scores, sizes, temperature=0.0001)] == 16


@pytest.mark.parametrize(("n_rare_rows", "penalty"), [(16, 0.0005 + 0.0115 / 4), (10_000, 0.0005 + 0.0115 / 100)])
def test_the_size_penalty_is_higher_when_rare_rows_are_few(n_rare_rows, penalty):
    learner = PRESETS["auc45"].adapted_to(n_classes=2, n_rare_rows=n_rare_rows)
    assert learner.validation.size_penalty == pytest.approx(penalty)


def test_repeated_folds_choose_the_size_but_report_each_row_once():
    data = random_dataset(0)
    folds = plan_training(data, PRESETS["auc45"].validation, seed=0, with_folds=True).inner_folds
    assert len({fold.test.tobytes() for fold in folds}) == 15
    assert sorted(np.concatenate([fold.test for fold in folds if fold.is_reported])) == list(range(len(data)))
    for fold in folds:
        assert len(fold.validating_folds) == 4
        assert not any(np.isin(fold.test, folds[other].test).any() for other in fold.validating_folds)
