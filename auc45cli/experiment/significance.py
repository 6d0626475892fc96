"""Tests of whether algorithms differ."""

from dataclasses import dataclass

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
    """Friedman's chi-squared, corrected for ties. Unlike scipy's, it takes two algorithms as well as more."""
    centred = ranks - (ranks.shape[1] + 1) / 2
    spread = (centred**2).sum()
    statistic = (ranks.shape[1] - 1) * (centred.sum(axis=0) ** 2).sum() / spread if spread else 0.0
    return Significance(float(statistic), float(stats.chi2.sf(statistic, ranks.shape[1] - 1)))


def _rank_error(ranks: Floats) -> float:
    n_sets, n_algorithms = ranks.shape
    return float(np.sqrt(n_algorithms * (n_algorithms + 1) / (6 * n_sets)))


def rank_test(ranks: Floats, one: int, other: int) -> Significance:
    """The z test on two mean ranks that follows Friedman's. Positive if `one` is the better."""
    z = (ranks[:, other].mean() - ranks[:, one].mean()) / _rank_error(ranks)
    return Significance(float(z), float(2 * stats.norm.sf(abs(z))))


def critical_difference(ranks: Floats) -> float:
    """Nemenyi's: the least difference of mean ranks that is significant among all pairs."""
    return float(stats.studentized_range.ppf(1 - ALPHA, ranks.shape[1], np.inf) / np.sqrt(2) * _rank_error(ranks))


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
