"""These tests check the means, ranks, wins and significance tests of a comparison against worked examples."""

import pandas as pd
import pytest

from auc45cli.experiment.study.summary import summarise
from auc45cli.render.study.comparison import comparison_tables


def results(metric, scores):
    """Return a table like that of `compare`. `scores[set][algorithm]` lists the metric's value on each fold."""
    table = pd.DataFrame(
        {"set": name, "algorithm": algorithm, "repeat": 1, "fold": fold, "train_rows": 90, "test_rows": 10}
        | {metric: score, "leaves": 2 * fold, "seconds": fold / 10}
        for name, algorithms in scores.items()
        for algorithm, folds in algorithms.items()
        for fold, score in enumerate(folds, 1)
    )
    table.attrs["sets"] = {name: {"folds": 2, "given_folds": False} for name in scores}
    return table


def tables(summary):
    """Return the tables of a comparison's report by title."""
    return {title: grid for title, _, grid in comparison_tables(summary)}


def low_and_high(n_sets):
    """Return scores in which the algorithm "high" is above "low" on every set, each time by a different amount."""
    return {f"set {index}": {"low": [0.5, 0.7], "high": [0.7 + index / 100, 0.9]} for index in range(n_sets)}


@pytest.mark.parametrize(("metric", "better", "worse"), [("auc", "high", "low"), ("fpr", "low", "high")])
def test_the_better_algorithm_ranks_first_and_is_named(metric, better, worse):
    summary = summarise(results(metric, low_and_high(8)), metric)
    assert summary.mean_ranks == {better: 1, worse: 2}
    scores, _, pairs = tables(summary).values()
    assert {column for _, column in scores.bold} == {scores.titles.index(better)}
    assert pairs.rows[0][:2] == ["low vs high", "0-0-8" if better == "high" else "8-0-0"]
    assert pairs.rows[0][-1] == better


def test_the_tables_show_means_standard_deviations_and_ties():
    scores = {"one": {"a": [0.5, 0.7], "b": [0.6, 0.6]}, "two": {"a": [0.9, 0.7], "b": [0.5, 0.5]}}
    auc, size, pairs = tables(summarise(results("auc", scores), "auc")).values()
    assert auc.rows == [
        ["one", "0.600 ± 0.141", "0.600 ± 0.000"],
        ["two", "0.800 ± 0.141", "0.500 ± 0.000"],
        ["Mean", "0.700", "0.550"],
        ["Mean rank", "1.25", "1.75"],
    ]
    assert size.rows[0] == ["one", "3.0 / 0.15", "3.0 / 0.15"]
    assert (pairs.rows[0][1], pairs.rows[0][-1]) == ("1-1-0", "too few sets")


def test_one_set_is_tested_over_its_folds():
    """The differences 0.1, 0.2, 0.15 and 0.15 have a mean of 0.15 and a variance of 1/600."""
    summary = summarise(results("auc", {"one": {"a": [0.6, 0.7, 0.65, 0.65], "b": [0.5] * 4}}), "auc")
    assert summary.pairs[0].statistic == pytest.approx(0.15 / ((1 / 4 + 10 / 90) / 600) ** 0.5)
    assert (summary.pairs[0].wins, tables(summary)["Pairs"].rows[0][-1]) == (4, "a")


def test_a_set_that_lacks_an_algorithm_is_not_ranked():
    summary = summarise(results("auc", low_and_high(2) | {"odd": {"low": [1, 1]}}), "auc")
    assert (summary.ranked, summary.mean_ranks["low"]) == (["set 0", "set 1"], 2)


@pytest.mark.parametrize(
    ("n_sets", "p", "verdict"), [(4, 0.125, "too few sets"), (5, 0.0625, "too few sets"), (6, 0.03125, "high")]
)
def test_winning_on_every_set_has_the_exact_p_value(n_sets, p, verdict):
    summary = summarise(results("auc", low_and_high(n_sets)), "auc")
    assert (summary.pairs[0].p, summary.friedman.p) == pytest.approx((p, p))
    _, caption, pairs = comparison_tables(summary)[-1]
    assert pairs.rows[0][-1] == verdict
    assert ("too few for any verdict on a pair; 2 algorithms need 6" in caption) == (n_sets < 6)


def test_more_pairs_need_more_sets():
    scores = {name: algorithms | {"middle": [0.65, 0.65]} for name, algorithms in low_and_high(7).items()}
    assert [pair.better for pair in summarise(results("auc", scores), "auc").pairs] == ["high", "middle", "high"]
    del scores["set 0"]
    assert summarise(results("auc", scores), "auc").too_few_sets.endswith("3 algorithms need 7")
