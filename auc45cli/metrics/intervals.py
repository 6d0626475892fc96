"""This module computes 95% confidence intervals for recalls, and for their mean, which for two classes is the AUC."""

from collections.abc import Sequence
from math import hypot, sqrt

import numpy as np

from auc45cli.arrays import Bools, Ints, sum_by
from auc45cli.metrics.held_out import HeldOutPredictions

Interval = tuple[float, float]

_Z = 1.959964  # This is the 97.5th percentile of the standard normal distribution.
# The predictions of several models with overlapping training rows vary more than those of one model would. With the
# next two constants, the intervals contain a saved model's true rates about as often as they claim to, which
# benchmarks/intervals.py measures.
_VARIANCE_INFLATION = 1.5
_UNEXPLAINED_SHARE = 0.5  # The estimate does not follow this share of the standard deviation between trainings.


def wilson(rate: float, n_rows: float) -> Interval:
    """Return Wilson's score interval, which stays sound with few rows and at rates of 0 and 1."""
    centre = (rate * n_rows + _Z**2 / 2) / (n_rows + _Z**2)
    half_width = _Z * sqrt(n_rows * rate * (1 - rate) + _Z**2 / 4) / (n_rows + _Z**2)
    low = max(centre - half_width, 0.0) if rate > 0 else 0.0
    high = min(centre + half_width, 1.0) if rate < 1 else 1.0
    return low, high


def interval_of_mean(rates: Sequence[float], intervals: Sequence[Interval]) -> Interval:
    """Return the interval for the mean of independent rates, by Newcombe's square-and-add method."""
    below = hypot(*(rate - low for rate, (low, _) in zip(rates, intervals, strict=True)))
    above = hypot(*(high - rate for rate, (_, high) in zip(rates, intervals, strict=True)))
    return (sum(rates) - below) / len(rates), (sum(rates) + above) / len(rates)


def widen(rate: float, interval: Interval, standard_deviation: float) -> Interval:
    """Return the interval after adding a further, independent source of error."""
    low, high = interval
    margin = _Z * standard_deviation
    return max(rate - hypot(rate - low, margin), 0.0), min(rate + hypot(high - rate, margin), 1.0)


def effective_sample_size(is_correct: Bools, groups: Ints | None) -> float:
    """Return how many independent rows would give as precise a rate, if a group's rows tend to be right together."""
    n_rows = len(is_correct)
    if groups is None:
        return n_rows
    rate = is_correct.mean()
    n_groups = int(groups.max()) + 1
    group_sizes = sum_by(groups, None, n_groups)
    if rate in (0, 1):
        # Such rows do not show how alike a group's rows are, so assume that they are identical.
        return float(n_rows**2 / (group_sizes**2).sum())
    clustered_variance = ((sum_by(groups, is_correct, n_groups) - rate * group_sizes) ** 2).sum()
    independent_variance = n_rows * rate * (1 - rate)
    return float(n_rows * min(1, independent_variance / max(clustered_variance, 1e-9)))


def rate_intervals(held_out: HeldOutPredictions, positive: int | None) -> dict[str, list[float] | None]:
    """Return the intervals for `tpr`, `fpr` and `auc`. With more than two classes, `tpr` is the mean recall."""
    present = np.flatnonzero(np.bincount(held_out.labels)).tolist()
    recalls = {}
    sampling_intervals = {}
    for label in present:
        in_class = held_out.labels == label
        is_correct = held_out.predicted[in_class] == label
        n_rows = effective_sample_size(is_correct, None if held_out.groups is None else held_out.groups[in_class])
        if held_out.training_recalls is not None:
            n_rows /= _VARIANCE_INFLATION
        recalls[label] = float(is_correct.mean())
        sampling_intervals[label] = wilson(recalls[label], n_rows)

    def mean_recall_interval(labels: list[int]) -> list[float]:
        rates = [recalls[label] for label in labels]
        intervals = [sampling_intervals[label] for label in labels]
        interval = interval_of_mean(rates, intervals) if len(labels) > 1 else intervals[0]
        if held_out.training_recalls is not None and len(held_out.training_recalls) > 1:
            between_trainings = float(held_out.training_recalls[:, labels].mean(axis=1).std(ddof=1))
            interval = widen(sum(rates) / len(rates), interval, _UNEXPLAINED_SHARE * between_trainings)
        return list(interval)

    mean_recall = mean_recall_interval(present) if len(present) > 1 else None
    if positive is None:
        return {"tpr": mean_recall, "fpr": None, "auc": None}
    tpr = mean_recall_interval([positive]) if positive in present else None
    fpr = None
    if 1 - positive in present:
        lowest_specificity, highest_specificity = mean_recall_interval([1 - positive])
        fpr = [1 - highest_specificity, 1 - lowest_specificity]
    return {"tpr": tpr, "fpr": fpr, "auc": mean_recall}
