"""From per-fold results to a paper's figures: means, ranks, wins and significance."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from auc45cli.experiment.study import significance
from auc45cli.experiment.study.significance import ALPHA, Significance
from auc45cli.metrics.names import LOWER_IS_BETTER


@dataclass(frozen=True)
class Result:
    """One algorithm on one set, over all folds. NaN where the metric was never defined."""

    mean: float
    deviation: float
    leaves: float
    seconds: float
    best: bool


@dataclass(frozen=True)
class Pair:
    """Wins, ties and losses of `one` against `other`: over sets or, with a single set, over folds."""

    one: str
    other: str
    wins: int
    ties: int
    losses: int
    statistic: float
    p: float
    p_holm: float
    better: str | None  # None unless the difference is significant.


@dataclass(frozen=True)
class Summary:
    metric: str
    algorithms: list[str]
    sets: dict[str, dict[str, Any]]  # What was assumed about each.
    repeats: int
    results: dict[str, dict[str, Result]]  # By set, then algorithm.
    ranked: list[str]  # The sets on which every algorithm has a figure: only these are ranked and tested.
    mean_ranks: dict[str, float]
    pairs: list[Pair]
    friedman: Significance | None  # None with a single set, whose pairs get the corrected resampled t test.
    critical_difference: float | None

    @property
    def too_few_sets(self) -> str | None:
        """A sentence, if no result on so few sets could be significant."""
        needed = significance.sets_needed(len(self.pairs)) if self.friedman else 0
        if len(self.ranked) >= needed:
            return None
        why = f"{len(self.algorithms)} algorithms need {needed}"
        return f"{len(self.ranked)} sets are too few for any verdict on a pair; {why}"


def summarise(per_fold: pd.DataFrame, metric: str) -> Summary:
    sign = -1 if metric in LOWER_IS_BETTER else 1
    algorithms = list(per_fold["algorithm"].unique())
    results: dict[str, dict[str, Result]] = {}
    for name, of_set in per_fold.groupby("set", sort=False):
        groups = {str(algorithm): folds for algorithm, folds in of_set.groupby("algorithm", sort=False)}
        top = (sign * of_set.groupby("algorithm")[metric].mean()).max()
        results[str(name)] = {
            algorithm: Result(
                float(folds[metric].mean()),
                float(folds[metric].std()),
                float(folds["leaves"].mean()),
                float(folds["seconds"].mean()),
                best=bool(sign * folds[metric].mean() >= top - 1e-10),
            )
            for algorithm, folds in groups.items()
        }
    ranked = [
        name
        for name, row in results.items()
        if sum(not np.isnan(result.mean) for result in row.values()) == len(algorithms)
    ]
    summary = Summary(
        metric, algorithms, per_fold.attrs["sets"], int(per_fold["repeat"].max()), results, ranked, {}, [], None, None
    )
    if not ranked or len(algorithms) < 2:
        return summary

    scores = sign * np.array([[results[name][algorithm].mean for algorithm in algorithms] for name in ranked])
    ranks, places = significance.rank(scores), list(combinations(range(len(algorithms)), 2))
    summary = replace(summary, mean_ranks=dict(zip(algorithms, ranks.mean(axis=0).tolist(), strict=True)))
    if len(ranked) > 1:
        tests = [significance.wilcoxon(scores[:, one] - scores[:, other]) for one, other in places]
        summary = replace(
            summary, friedman=significance.friedman(ranks), critical_difference=significance.critical_difference(ranks)
        )
    else:
        folds = per_fold[per_fold["set"] == ranked[0]]
        scores = (
            sign
            * folds.pivot(index=["repeat", "fold"], columns="algorithm", values=metric)[algorithms].dropna().to_numpy()
        )
        if len(scores) < 2:
            return summary
        overlap = folds["test_rows"].sum() / folds["train_rows"].sum()
        tests = [significance.corrected_t_test(scores[:, one] - scores[:, other], overlap) for one, other in places]

    pairs, adjusted = [], significance.holm(np.array([test.p for test in tests])).tolist()
    stands = summary.friedman is None or summary.friedman.p < ALPHA
    for (one, other), test, p_holm in zip(places, tests, adjusted, strict=True):
        outcomes = np.sign(np.round(scores[:, one], 10) - np.round(scores[:, other], 10))
        wins, ties, losses = (int((outcomes == outcome).sum()) for outcome in (1, 0, -1))
        better = algorithms[one if test.statistic > 0 else other] if stands and p_holm < ALPHA else None
        pairs.append(
            Pair(algorithms[one], algorithms[other], wins, ties, losses, test.statistic, test.p, p_holm, better)
        )
    return replace(summary, pairs=pairs)
