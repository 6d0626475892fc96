"""This module tests whether algorithms differ significantly."""

from dataclasses import dataclass
from math import copysign, exp, floor, inf, lgamma, log2

import numpy as np
from scipy import stats

from auc45cli.arrays import Floats

ALPHA = 0.05  # A difference is significant if its p-value is below this.
TIE_DECIMALS = 10  # Scores that agree to this many decimals differ only by rounding, and count as tied.
_ZERO_SUM_OF_SQUARES = 1e-9  # A smaller sum of squared ranks is a rounding error.
_ZERO_DIFFERENCE = 1e-12  # A smaller mean difference, or standard error, is a rounding error.


@dataclass(frozen=True)
class Significance:
    """A Significance holds a test's statistic and its p-value."""

    statistic: float
    p: float


def rank(scores: Floats) -> Floats:
    """Rank the algorithms on each data set, from 1 for the highest score. Tied scores share their mean rank.

    Both arrays have the shape [sets, algorithms].
    """
    ranks: Floats = stats.rankdata(-np.round(scores, TIE_DECIMALS), axis=1)
    return ranks


def friedman(ranks: Floats) -> Significance:
    """Run Friedman's test on ranks of shape [sets, algorithms], as Iman and Davenport's F with a correction for ties.

    F is infinite when every data set ranks the algorithms alike. The p-value is therefore kept from falling below
    the exact probability of such agreement, which is 1 / (n_algorithms!) ** (n_sets - 1).
    """
    n_sets, n_algorithms = ranks.shape
    centred = ranks - (n_algorithms + 1) / 2
    # These are the sums of squares of an analysis of variance: between the algorithms, and the remainder.
    between = float((centred.sum(axis=0) ** 2).sum()) / n_sets
    within = float((centred**2).sum()) - between
    if between == 0:
        return Significance(0.0, 1.0)
    statistic = (n_sets - 1) * between / within if within > _ZERO_SUM_OF_SQUARES else inf
    p = stats.f.sf(statistic, n_algorithms - 1, (n_algorithms - 1) * (n_sets - 1))
    min_p = exp(-(n_sets - 1) * lgamma(n_algorithms + 1))
    return Significance(statistic, float(max(p, min_p)))


def critical_difference(ranks: Floats) -> float:
    """Return the smallest difference in mean rank that is significant in Nemenyi's test of all pairs."""
    n_sets, n_algorithms = ranks.shape
    standard_error = np.sqrt(n_algorithms * (n_algorithms + 1) / (12 * n_sets))
    return float(stats.studentized_range.ppf(1 - ALPHA, n_algorithms, inf) * standard_error)


def wilcoxon(differences: Floats) -> Significance:
    """Run the exact two-sided Wilcoxon signed-rank test, leaving out differences of zero.

    The statistic is the sum of the ranks of the positive differences, minus that of the negative ones.
    scipy's exact method does not allow ties, so the distribution of the rank sum is built here, one rank at a time.
    """
    differences = np.round(differences, TIE_DECIMALS)
    differences = differences[differences != 0]
    # Tied ranks can end in a half. Doubling them gives integers, which can index an array.
    doubled_ranks = np.rint(2 * stats.rankdata(np.abs(differences))).astype(int)
    probabilities = np.ones(1)  # Element i is the probability that the doubled ranks with one sign add up to i.
    for doubled_rank in doubled_ranks.tolist():
        without_rank = np.pad(probabilities, (0, doubled_rank))
        with_rank = np.pad(probabilities, (doubled_rank, 0))
        probabilities = (without_rank + with_rank) / 2
    positive_sum = int(doubled_ranks[differences > 0].sum())
    negative_sum = int(doubled_ranks[differences < 0].sum())
    one_sided_p = float(probabilities[: min(positive_sum, negative_sum) + 1].sum())
    return Significance((positive_sum - negative_sum) / 2, min(1.0, 2 * one_sided_p))


def sets_needed(n_pairs: int) -> int:
    """Return the fewest data sets on which any of this many pairs could differ significantly.

    Winning on all of n sets gives Wilcoxon's smallest p-value, 2 / 2**n. Holm's correction multiplies it by `n_pairs`.
    """
    return floor(log2(2 * n_pairs / ALPHA)) + 1


def corrected_t_test(differences: Floats, test_to_train: float) -> Significance:
    """Run Nadeau and Bengio's corrected resampled t-test on the differences between two algorithms in each fold.

    The folds share training rows, so the variance is increased by `test_to_train`, the ratio of test to training rows.
    """
    n_folds = len(differences)
    mean = differences.mean()
    standard_error = np.sqrt(differences.var(ddof=1) * (1 / n_folds + test_to_train))
    if standard_error > _ZERO_DIFFERENCE:
        t = mean / standard_error
    elif abs(mean) > _ZERO_DIFFERENCE:
        t = copysign(inf, mean)
    else:
        t = 0.0
    return Significance(float(t), float(2 * stats.t.sf(abs(t), n_folds - 1)))


def holm(p_values: Floats) -> Floats:
    """Return the p-values adjusted for multiple comparisons by Holm's step-down method, in their original order."""
    order = np.argsort(p_values, kind="stable")
    multipliers = np.arange(len(order), 0, -1)
    non_decreasing = np.maximum.accumulate(p_values[order] * multipliers)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(non_decreasing, 1)
    return adjusted
