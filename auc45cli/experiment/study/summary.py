"""This module turns the results of each fold into the figures of a paper: means, ranks, wins and significance."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from auc45cli.arrays import Floats
from auc45cli.experiment.study import significance
from auc45cli.experiment.study.significance import ALPHA, TIE_DECIMALS, Significance
from auc45cli.metrics.names import LOWER_IS_BETTER


@dataclass(frozen=True)
class Result:
    """A Result summarises one algorithm on one data set, over all folds. Its fields are keys of the JSON output."""

    mean: float  # The mean of the metric, or NaN if no fold defines it.
    deviation: float  # The sample standard deviation of the metric.
    leaves: float  # The mean number of leaves.
    seconds: float  # The mean time of one fold.
    best: bool  # True if no algorithm has a better mean on this data set.


@dataclass(frozen=True)
class Pair:
    """A Pair compares algorithm `one` with algorithm `other`. Its fields are keys of the JSON output.

    The wins, ties and losses are those of `one`. They count data sets, or folds if only one data set is ranked.
    """

    one: str
    other: str
    wins: int
    ties: int
    losses: int
    statistic: float  # The test's statistic, which is positive if `one` does better.
    p: float
    p_holm: float  # The p-value after Holm's correction for the number of pairs.
    better: str | None  # The better algorithm, or None if the difference is not significant.


@dataclass(frozen=True)
class Summary:
    """A Summary holds every figure that a report of a comparison shows."""

    metric: str
    algorithms: list[str]
    sets: dict[str, dict[str, Any]]  # The facts about how each data set was read, such as its target.
    repeats: int
    results: dict[str, dict[str, Result]]  # The results by data set, then by algorithm.
    ranked: list[str]  # The data sets on which every algorithm has a mean. Only these are ranked and tested.
    mean_ranks: dict[str, float] = field(default_factory=dict)
    pairs: list[Pair] = field(default_factory=list)
    # The next two are None with one ranked data set, whose pairs get the corrected resampled t-test instead.
    friedman: Significance | None = None
    critical_difference: float | None = None

    @property
    def too_few_sets(self) -> str | None:
        """Return a message if no result on so few data sets could be significant, and otherwise None."""
        if self.friedman is None:
            return None
        n_needed = significance.sets_needed(len(self.pairs))
        if len(self.ranked) >= n_needed:
            return None
        requirement = f"{len(self.algorithms)} algorithms need {n_needed}"
        return f"{len(self.ranked)} sets are too few for any verdict on a pair; {requirement}"


def summarise(per_fold: pd.DataFrame, metric: str) -> Summary:
    """Summarise the table that `compare` returns, and rank and test the algorithms by one metric."""
    algorithms = list(per_fold["algorithm"].unique())
    results = {str(name): _results_on_set(folds, metric) for name, folds in per_fold.groupby("set", sort=False)}
    ranked = [name for name in results if _has_every_mean(results[name], algorithms)]
    summary = Summary(metric, algorithms, per_fold.attrs["sets"], int(per_fold["repeat"].max()), results, ranked)
    if not ranked or len(algorithms) < 2:
        return summary

    means = np.array([[results[name][algorithm].mean for algorithm in algorithms] for name in ranked])
    scores = _sign(metric) * means  # [sets, algorithms]. A higher score is always better.
    ranks = significance.rank(scores)
    summary = replace(summary, mean_ranks=dict(zip(algorithms, ranks.mean(axis=0).tolist(), strict=True)))
    if len(ranked) == 1:
        folds = per_fold[per_fold["set"] == ranked[0]]
        return replace(summary, pairs=_compare_over_folds(folds, algorithms, metric))

    friedman = significance.friedman(ranks)
    tests = [significance.wilcoxon(differences) for differences in _pair_differences(scores)]
    # A pair may have a winner only if Friedman's test has first found a difference among all the algorithms.
    pairs = _build_pairs(algorithms, scores, tests, may_have_winner=friedman.p < ALPHA)
    return replace(summary, pairs=pairs, friedman=friedman, critical_difference=significance.critical_difference(ranks))


def _sign(metric: str) -> int:
    """Return the factor that makes higher values of a metric the better ones."""
    return -1 if metric in LOWER_IS_BETTER else 1


def _results_on_set(folds: pd.DataFrame, metric: str) -> dict[str, Result]:
    """Return each algorithm's result, given the folds of one data set."""
    sign = _sign(metric)
    best_score = (sign * folds.groupby("algorithm")[metric].mean()).max()
    results = {}
    for algorithm, algorithm_folds in folds.groupby("algorithm", sort=False):
        mean = float(algorithm_folds[metric].mean())
        results[str(algorithm)] = Result(
            mean=mean,
            deviation=float(algorithm_folds[metric].std()),
            leaves=float(algorithm_folds["leaves"].mean()),
            seconds=float(algorithm_folds["seconds"].mean()),
            best=bool(sign * mean >= best_score - 10**-TIE_DECIMALS),
        )
    return results


def _has_every_mean(results: dict[str, Result], algorithms: list[str]) -> bool:
    """Return whether every algorithm ran on a data set and has a defined mean there."""
    return all(algorithm in results and not np.isnan(results[algorithm].mean) for algorithm in algorithms)


def _compare_over_folds(folds: pd.DataFrame, algorithms: list[str], metric: str) -> list[Pair]:
    """Compare each pair of algorithms on one data set, using the folds in which all of them define the metric."""
    by_fold = folds.pivot(index=["repeat", "fold"], columns="algorithm", values=metric)
    scores = _sign(metric) * by_fold[algorithms].dropna().to_numpy()  # [folds, algorithms]
    if len(scores) < 2:
        return []
    test_to_train = folds["test_rows"].sum() / folds["train_rows"].sum()
    tests = [significance.corrected_t_test(differences, test_to_train) for differences in _pair_differences(scores)]
    return _build_pairs(algorithms, scores, tests, may_have_winner=True)


def _pair_differences(scores: Floats) -> list[Floats]:
    """Return the difference between each pair of columns, in the order of `itertools.combinations`."""
    return [first - second for first, second in combinations(scores.T, 2)]


def _build_pairs(
    algorithms: list[str], scores: Floats, tests: list[Significance], *, may_have_winner: bool
) -> list[Pair]:
    """Count each pair's wins, correct its p-value and name its winner. `scores` has a column for each algorithm."""
    holm_p_values = significance.holm(np.array([test.p for test in tests])).tolist()
    all_differences = _pair_differences(np.round(scores, TIE_DECIMALS))
    pairs = []
    for (first, second), differences, test, p_holm in zip(
        combinations(algorithms, 2), all_differences, tests, holm_p_values, strict=True
    ):
        better = None
        if may_have_winner and p_holm < ALPHA:
            better = first if test.statistic > 0 else second
        wins = int((differences > 0).sum())
        ties = int((differences == 0).sum())
        losses = int((differences < 0).sum())
        pairs.append(Pair(first, second, wins, ties, losses, test.statistic, test.p, p_holm, better))
    return pairs
