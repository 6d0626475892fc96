"""Tests of whether algorithms differ."""

from dataclasses import dataclass
from math import exp, floor, lgamma, log2

import numpy as np
from scipy import stats

from auc45cli.arrays import Floats

ALPHA = 0.05


@dataclass(frozen=True)
class Significance:
    statistic: float
    p: float


def rank(scores: Floats) -> Floats:
    """[sets, algorithms] ranks, 1 for the highest score. Scores equal but for rounding share theirs."""
    ranks: Floats = stats.rankdata(-np.round(scores, 10), axis=1)
    return ranks


def friedman(ranks: Floats) -> Significance:
    """Friedman's test as Iman and Davenport's F, corrected for ties.

    F is infinite when every set ranks alike, so p is kept from falling below the exact chance of that.
    """
    n_sets, n_algorithms = ranks.shape
    centred = ranks - (n_algorithms + 1) / 2
    between = float((centred.sum(axis=0) ** 2).sum()) / n_sets
    within = float((centred**2).sum()) - between
    if between == 0:
        return Significance(0.0, 1.0)
    statistic = (n_sets - 1) * between / within if within > 1e-9 else np.inf
    p = stats.f.sf(statistic, n_algorithms - 1, (n_algorithms - 1) * (n_sets - 1))
    return Significance(statistic, float(max(p, exp(-(n_sets - 1) * lgamma(n_algorithms + 1)))))


def critical_difference(ranks: Floats) -> float:
    """Nemenyi's: the least difference of mean ranks that is significant among all pairs."""
    n_sets, n_algorithms = ranks.shape
    error = np.sqrt(n_algorithms * (n_algorithms + 1) / (12 * n_sets))
    return float(stats.studentized_range.ppf(1 - ALPHA, n_algorithms, np.inf) * error)


def wilcoxon(differences: Floats) -> Significance:
    """The exact signed-rank test, without the zeros. Its statistic is the ranks of the wins less those of the losses.

    scipy's exact form takes no ties, so the chance of each sum is built up here, one rank at a time.
    """
    differences = np.round(differences, 10)
    differences = differences[differences != 0]
    doubled = np.rint(2 * stats.rankdata(np.abs(differences))).astype(int)  # Tied ranks may end in a half.
    chances = np.ones(1)
    for one in doubled.tolist():
        chances = (np.pad(chances, (0, one)) + np.pad(chances, (one, 0))) / 2
    won, lost = int(doubled[differences > 0].sum()), int(doubled[differences < 0].sum())
    return Significance((won - lost) / 2, min(1.0, 2 * float(chances[: min(won, lost) + 1].sum())))


def sets_needed(n_pairs: int) -> int:
    """The fewest sets on which winning every one is significant, after Holm's correction for so many pairs."""
    return floor(log2(2 * n_pairs / ALPHA)) + 1


def corrected_t_test(differences: Floats, test_to_train: float) -> Significance:
    """Nadeau and Bengio's paired t test, widened because the folds' training rows overlap."""
    mean = differences.mean()
    error = np.sqrt(differences.var(ddof=1) * (1 / len(differences) + test_to_train))
    t = mean / error if error > 1e-12 else np.copysign(np.inf, mean) if abs(mean) > 1e-12 else 0.0
    return Significance(float(t), float(2 * stats.t.sf(abs(t), len(differences) - 1)))


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
