"""Cases for the default's mends that the suite's means do not show."""

from dataclasses import replace

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.learn.fit import auc45
from auc45cli.learn.settings import ALGORITHMS


def fitted(values, labels, **changes):
    data = Dataset(np.array(values, float), np.zeros(len(values), int), labels.astype(int), n_classes=2, positive=1)
    return auc45(data, replace(ALGORITHMS["auc45"], **changes)).classifier


def test_a_weak_true_column_beats_lucky_ones_with_many_values():
    def wins(seed, **changes):
        rng, labels = np.random.default_rng(seed), np.arange(400) < 40
        values = [rng.random(400) < np.where(labels, 0.65, 0.4), *rng.random((20, 400))]
        return fitted(values, labels, max_depth=1, pruner="none", validation="none", **changes).used_columns() == {0}

    assert sum(wins(seed) for seed in range(30)) >= sum(wins(seed, chance_penalty=0) for seed in range(30)) + 3


def test_a_large_table_keeps_leaves_that_a_small_one_could_not_afford():
    rng = np.random.default_rng(0)
    values, fresh = rng.normal(size=(2, 5, 40_000))
    labels, truth = (one.sum(axis=0) > 2.5 for one in (values, fresh))

    def auc(**changes):
        flagged = fitted(values, labels, **changes).predict(fresh).label
        return (1 + flagged[truth].mean() - flagged[~truth].mean()) / 2

    assert auc() > auc(leaf_cost=0.0015, noise_cost=0) + 0.005


def test_a_smoothed_threshold_is_nearer_the_true_one():
    def error(seed, **changes):
        rng, labels = np.random.default_rng(seed), np.arange(400) < 40
        stump = fitted([rng.normal(labels * 1.0)], labels, max_depth=1, pruner="none", validation="none", **changes)
        return abs(stump.tree.splits.threshold[0] - 0.5)

    assert sum(error(seed) for seed in range(40)) < 0.9 * sum(error(seed, smoothing=0) for seed in range(40))
