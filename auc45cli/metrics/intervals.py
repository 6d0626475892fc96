"""This module computes 95% confidence intervals for TPR, FPR, precision, and the mean recall, which is the AUC."""

from collections.abc import Sequence
from functools import cached_property
from math import exp, hypot, log, sqrt

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, sum_by
from auc45cli.metrics.held_out import HeldOutPredictions

Interval = tuple[float, float]

_Z = 1.959964  # This is the 97.5th percentile of the standard normal distribution.
# The predictions of several models with overlapping training rows vary more than those of one model would. With the
# next two constants, the intervals contain a saved model's true rates about as often as they claim to, which
# benchmarks/intervals.py measures.
_VARIANCE_INFLATION = 1.5
_UNEXPLAINED_SHARE = 0.7  # The estimate does not follow this share of the standard deviation between trainings.
# A few periods cannot show that sampling explains all of their variance, so at least this share is put down to time.
_MIN_SHARE_BETWEEN_PERIODS = 0.5
# These are the 97.5th percentiles of Student's t for 2 to 9 degrees of freedom. The first stands in for 1 too,
# where the true value of 12.7 would make every interval reach from 0 to 1. The last stands in for more.
_STUDENT_T = (4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)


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


def widen(rate: float, interval: Interval, margin: float) -> Interval:
    """Return the interval after adding an independent source of error, whose own 95% margin is given."""
    low, high = interval
    return max(rate - hypot(rate - low, margin), 0.0), min(rate + hypot(high - rate, margin), 1.0)


def effective_sample_size(is_correct: Bools, weights: Floats | None, groups: Ints | None) -> float:
    """Return how many independent rows of equal weight would give as precise a rate.

    Unequal weights lower it, as Kish's formula says. So do groups whose rows tend to be right or wrong together.
    """
    if weights is None and groups is None:
        return len(is_correct)
    weights = np.ones(len(is_correct)) if weights is None else weights / weights.max()
    total = weights.sum()
    kish = float(total**2 / (weights**2).sum())
    if groups is None:
        return kish
    n_groups = int(groups.max()) + 1
    group_weights = sum_by(groups, weights, n_groups)
    if is_correct.all() or not is_correct.any():
        # Such rows do not show how alike a group's rows are, so assume that they are identical.
        return float(total**2 / (group_weights**2).sum())
    rate = weights[is_correct].sum() / total
    clustered_variance = ((sum_by(groups, weights * is_correct, n_groups) - rate * group_weights) ** 2).sum() / total**2
    return float(min(kish, rate * (1 - rate) / max(clustered_variance, 1e-18)))


class RecallIntervals:
    """This class gives the interval for the recall of one class, or for the mean recall of several."""

    def __init__(self, held_out: HeldOutPredictions) -> None:
        self.held_out = held_out
        self.recalls: dict[int, float] = {}  # This and the next have an entry for each class that has rows.
        self.sample_sizes: dict[int, float] = {}
        for label in np.flatnonzero(np.bincount(held_out.labels)).tolist():
            in_class = held_out.labels == label
            is_correct = held_out.predicted[in_class] == label
            weights = None if held_out.weights is None else held_out.weights[in_class]
            groups = None if held_out.groups is None else held_out.groups[in_class]
            self.recalls[label] = 1.0 if is_correct.all() else float(np.average(is_correct, weights=weights))
            self.sample_sizes[label] = effective_sample_size(is_correct, weights, groups)

    def of_mean(self, labels: list[int], offset: float = 0.0) -> Interval:
        """Return the interval for the mean recall of some classes, as it would be if each were `offset` higher."""
        training_recalls = self.held_out.training_recalls
        inflation = 1 if training_recalls is None else _VARIANCE_INFLATION
        rates = [min(max(self.recalls[label] + offset, 0.0), 1.0) for label in labels]
        intervals = [
            wilson(rate, self.sample_sizes[label] / inflation) for rate, label in zip(rates, labels, strict=True)
        ]
        interval = interval_of_mean(rates, intervals) if len(labels) > 1 else intervals[0]
        margin = hypot(self._margin_between_trainings(labels), self._margin_between_periods(labels))
        return widen(sum(rates) / len(rates), interval, margin) if margin else interval

    def reaching_final_model(self, labels: list[int]) -> Interval:
        """Return the interval for the mean recall of some classes, extended to hold that of the final model too.

        The final model was tested on no row. But if it gets more, or fewer, of its own training rows right than the
        folds' models do of theirs, it may differ by as much on new rows.
        """
        interval = self.of_mean(labels)
        held_out = self.held_out
        if held_out.final_training_recalls is None or held_out.training_recalls is None:
            return interval
        offsets = held_out.final_training_recalls - held_out.training_recalls.mean(axis=0)
        final_low, final_high = self.of_mean(labels, float(offsets[labels].mean()))
        return min(interval[0], final_low), max(interval[1], final_high)

    def _margin_between_trainings(self, labels: list[int]) -> float:
        """Return the margin of error that comes from one training's differing from another."""
        recalls = self.held_out.training_recalls
        if recalls is None:
            return 0.0
        if self.held_out.final_training_recalls is not None:
            recalls = np.vstack([self.held_out.final_training_recalls, recalls])
        if len(recalls) < 2:
            return 0.0
        return _Z * _UNEXPLAINED_SHARE * float(recalls[:, labels].mean(axis=1).std(ddof=1))

    def _margin_between_periods(self, labels: list[int]) -> float:
        """Return the margin within which the mean recall of a further period is likely to differ from the overall one.

        This is the prediction interval of a random-effects model. The variance between periods is the variance of their
        observed rates, less the part that sampling alone explains.
        """
        periods = [period for period in self._periods if set(labels) <= period.recalls.keys()]
        if len(periods) < 2:
            return 0.0
        rates = [np.mean([period.recalls[label] for label in labels]) for period in periods]
        sampling_variance = sum(
            self.recalls[label] * (1 - self.recalls[label]) / period.sample_sizes[label] / len(labels) ** 2
            for period in periods
            for label in labels
        ) / len(periods)
        observed_variance = float(np.var(rates, ddof=1))
        variance = max(observed_variance - sampling_variance, _MIN_SHARE_BETWEEN_PERIODS * observed_variance)
        student_t = _STUDENT_T[min(max(len(periods) - 3, 0), len(_STUDENT_T) - 1)]
        return student_t * sqrt(variance * (1 + 1 / len(periods)))

    @cached_property
    def _periods(self) -> list["RecallIntervals"]:
        """Return the recalls of each period's rows by themselves."""
        periods = self.held_out.periods
        if periods is None:
            return []
        return [
            RecallIntervals(self.held_out.take(np.flatnonzero(periods == period)))
            for period in range(periods.max() + 1)
        ]


def rate_intervals(held_out: HeldOutPredictions, positive: int | None) -> dict[str, list[float] | None]:
    """Return the intervals for `tpr`, `fpr`, `auc` and `precision`. With more classes, `tpr` is the mean recall."""
    recalls = RecallIntervals(held_out)
    present = list(recalls.recalls)
    intervals: dict[str, Interval | None] = dict.fromkeys(("tpr", "fpr", "auc", "precision"))
    if len(present) > 1:
        intervals["tpr" if positive is None else "auc"] = recalls.reaching_final_model(present)
    if positive is not None:
        negative = 1 - positive
        if positive in present:
            intervals["tpr"] = recalls.reaching_final_model([positive])
        if negative in present:
            lowest_specificity, highest_specificity = recalls.reaching_final_model([negative])
            intervals["fpr"] = (1 - highest_specificity, 1 - lowest_specificity)
        if intervals["tpr"] and intervals["fpr"] and (held_out.predicted == positive).any():
            intervals["precision"] = _precision_interval(recalls, positive, intervals["tpr"], intervals["fpr"])
    return {name: None if interval is None else list(interval) for name, interval in intervals.items()}


def _precision_interval(
    recalls: RecallIntervals, positive: int, tpr_interval: Interval, fpr_interval: Interval
) -> Interval:
    """Return the interval for the precision, whose odds are the odds of the base rate times TPR / FPR.

    The errors of those three factors are squared and added on a logarithmic scale. If TPR or FPR is 0, it has no
    logarithm, and the ends of the two intervals are combined directly.
    """
    class_weights = recalls.held_out.weighted_confusion_matrix().sum(axis=1)
    base_odds = float(class_weights[positive] / class_weights[1 - positive])
    tpr = recalls.recalls[positive]
    fpr = 1 - recalls.recalls[1 - positive]
    base_margin = _Z * sqrt(sum(1 / size for size in recalls.sample_sizes.values()))

    def bound(tpr_end: float, fpr_end: float, sign: int) -> float:
        if min(tpr, fpr, tpr_end, fpr_end) > 0:
            factor = exp(sign * hypot(log(tpr_end / tpr), log(fpr_end / fpr), base_margin))
            return _precision(base_odds * factor, tpr, fpr)
        return _precision(base_odds, tpr_end, fpr_end)

    return bound(tpr_interval[0], fpr_interval[1], -1), bound(tpr_interval[1], fpr_interval[0], 1)


def _precision(base_odds: float, tpr: float, fpr: float) -> float:
    return base_odds * tpr / (base_odds * tpr + fpr)
