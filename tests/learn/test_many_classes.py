"""These tests check that tiny classes do not take over a tree of many classes, and that separable ones are found."""

from dataclasses import replace

import numpy as np
import pytest

from auc45cli.data.dataset import Dataset
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import auc45
from auc45cli.learn.growth.tiny_classes import class_importance

BEST_ACCURACY = 0.85  # The first column decides between the two large classes in all but 15% of the rows.
TINY = 2  # This is the label of the first tiny class.
MODELS = [
    pytest.param({"algorithm": algorithm, "rule_list": rule_list}, id=algorithm + "-rules" * rule_list)
    for algorithm in ("auc45", "auc45-distilled")
    for rule_list in (False, True)
]


def table(n_rows, tiny_sizes, signal="noise", seed=0):
    """Return two large classes and some tiny ones. The first tiny class has the signal, and the others are noise."""
    rng = np.random.default_rng(seed)
    values = rng.random((4, n_rows))
    values[3] = rng.integers(6, size=n_rows)
    labels = ((values[0] > 0.5) ^ (rng.random(n_rows) > BEST_ACCURACY)).astype(int)
    labels[: sum(tiny_sizes)] = TINY + np.repeat(np.arange(len(tiny_sizes)), tiny_sizes)
    size = tiny_sizes[0]
    if signal == "weak":  # The class is four times as likely in one third of the table.
        values[1, : 2 * size // 3] /= 3
        values[1, 2 * size // 3 : size] = rng.uniform(1 / 3, 1, size - 2 * size // 3)
    elif signal == "separable":
        values[1, :size] = rng.integers(2, 4, size)
        values[1, :2] = 2
    elif signal == "half":
        values[1, : size // 2] = 2
    values[2, rng.random(n_rows) < 0.05] = np.nan
    data = Dataset(values, np.array([0, 0, 0, 6]), labels, TINY + len(tiny_sizes), None)
    return data.take(rng.permutation(n_rows))


def fit_and_test(options, training, fresh):
    """Return the accuracy on the large classes of fresh rows, and the recall of the first tiny class."""
    classifier = auc45(training, configure({**options, "jobs": 1})).classifier
    is_right = classifier.predict(fresh.values).label == fresh.labels
    return is_right[fresh.labels < TINY].mean(), is_right[fresh.labels == TINY].mean()


def relative_importance(data):
    importance = class_importance(data, 1)
    return importance / importance[0]


@pytest.mark.parametrize("options", MODELS)
@pytest.mark.parametrize(
    ("n_rows", "tiny_sizes", "signal"),
    [
        (600, [3] * 4, "noise"),
        (20_000, [3], "noise"),
        (12_000, [10] * 5, "noise"),
        (20_000, [60] * 12, "noise"),
        (20_000, [60], "weak"),
    ],
)
def test_tiny_classes_leave_the_large_ones_their_accuracy(options, n_rows, tiny_sizes, signal):
    fresh = table(20_000, tiny_sizes, signal, seed=1)
    accuracy, _ = fit_and_test(options, table(n_rows, tiny_sizes, signal), fresh)
    assert accuracy > BEST_ACCURACY - 0.04


@pytest.mark.parametrize("options", MODELS)
@pytest.mark.parametrize(("n_rows", "tiny_sizes"), [(20_000, [3, 10, 60]), (20_000, [60, 3])])
def test_a_separable_tiny_class_is_found_among_noisy_ones(options, n_rows, tiny_sizes):
    fresh = table(20_000, [100, *tiny_sizes[1:]], "separable", seed=1)
    accuracy, recall = fit_and_test(options, table(n_rows, tiny_sizes, "separable"), fresh)
    assert accuracy > BEST_ACCURACY - 0.04
    assert recall > 0.9


@pytest.mark.parametrize("options", MODELS)
def test_three_separable_rows_of_a_small_table_keep_their_class(options):
    data = table(600, [3, 3], "separable")
    accuracy, recall = fit_and_test(options, data, data)
    assert accuracy > BEST_ACCURACY - 0.04
    assert recall == 1


@pytest.mark.parametrize("options", MODELS)
def test_weights_say_which_classes_are_tiny(options):
    """The large classes are sampled 1 in about 10, so the tiny ones have 2% of the rows but 0.2% of the population."""
    data = table(3000, [60, 60, 60], "separable")
    weights = np.where(data.labels < TINY, 10, 1) * np.random.default_rng(0).uniform(0.5, 1.5, len(data))
    fresh = table(20_000, [60, 60, 60], "separable", seed=1)
    accuracy, recall = fit_and_test(options, replace(data, weights=weights), fresh)
    assert accuracy > BEST_ACCURACY - 0.04
    assert recall > 0.9


def test_a_row_of_a_noisy_tiny_class_weighs_two_rows_of_the_largest():
    data = table(12_000, [60] * 8)
    data = replace(data, class_importance=class_importance(data, 1))
    weights = data.balanced_class_weights(np.arange(len(data)))
    assert np.median(weights[TINY:]) == pytest.approx(2 * weights[data.class_counts().argmax()])
    assert weights @ data.class_counts() == pytest.approx(len(data))


@pytest.mark.parametrize(("signal", "expected"), [("separable", 1), ("half", 0.5)])
@pytest.mark.parametrize("n_rows", [12_000, 50_000])
def test_a_tiny_class_counts_as_much_as_is_separable(n_rows, signal, expected):
    assert relative_importance(table(n_rows, [60], signal))[TINY] == pytest.approx(expected, abs=0.05)


def test_classes_of_one_row_share_a_small_importance():
    assert relative_importance(table(5000, [1, 1]))[TINY:] == pytest.approx([0.025, 0.025])


def test_rows_of_one_group_are_no_evidence_for_each_other():
    data = table(5000, [10], "separable")
    groups = np.where(data.labels == TINY, len(data), np.arange(len(data)))
    assert relative_importance(replace(data, groups=groups))[TINY] == pytest.approx(0.05)


def test_a_column_that_memorises_rows_is_no_evidence():
    data = table(5000, [20])
    values = data.values.copy()
    values[3] = np.random.default_rng(0).integers(2000, size=len(data))
    assert relative_importance(replace(data, values=values, n_categories=np.array([0, 0, 0, 2000])))[TINY] < 0.1


def test_classes_count_equally_unless_one_of_many_is_much_smaller():
    data = table(3000, [30])
    assert class_importance(data, 1) is None
    assert class_importance(replace(data, labels=np.arange(3000) % 300, n_classes=300), 1) is None
    two_classes = replace(data, labels=(np.arange(3000) < 3).astype(int), n_classes=2, positive=1)
    assert class_importance(two_classes, 1) is None
