"""These tests show effects of the default's modifications that are too specific to appear in the suite's means."""

from dataclasses import replace

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import auc45

DEFAULT = configure({})
STUMP = configure({"max_depth": 1, "no_prune": True})


def fit(values, labels, learner):
    data = Dataset(np.array(values, float), np.zeros(len(values), int), labels.astype(int), n_classes=2, positive=1)
    return auc45(data, learner).classifier


def test_a_weak_informative_column_beats_noise_columns_with_many_values():
    def count_wins(learner):
        wins = 0
        labels = np.arange(400) < 40
        for seed in range(30):
            rng = np.random.default_rng(seed)
            values = [rng.random(400) < np.where(labels, 0.65, 0.4), *rng.random((20, 400))]
            wins += fit(values, labels, learner).used_columns() == {0}
        return wins

    without_penalty = replace(STUMP, growth=replace(STUMP.growth, noise_penalty=0))
    assert count_wins(STUMP) >= count_wins(without_penalty) + 3


def test_a_large_table_keeps_leaves_that_a_small_one_would_lose():
    values, new_values = np.random.default_rng(0).normal(size=(2, 5, 40_000))
    labels = values.sum(axis=0) > 2.5
    new_labels = new_values.sum(axis=0) > 2.5

    def auc(learner):
        flagged = fit(values, labels, learner).predict(new_values).label
        return (1 + flagged[new_labels].mean() - flagged[~new_labels].mean()) / 2

    fixed_penalty = replace(DEFAULT.validation, size_penalty=0.0015, noise_size_penalty=0)
    assert auc(DEFAULT) > auc(replace(DEFAULT, validation=fixed_penalty)) + 0.005


def test_a_smoothed_threshold_is_nearer_the_true_one():
    def total_error(learner):
        labels = np.arange(400) < 40
        stumps = [fit([np.random.default_rng(seed).normal(labels * 1.0)], labels, learner) for seed in range(40)]
        return sum(abs(stump.tree.splits.threshold[0] - 0.5) for stump in stumps)

    unsmoothed = replace(STUMP, growth=replace(STUMP.growth, threshold_smoothing=0))
    assert total_error(STUMP) < 0.9 * total_error(unsmoothed)
