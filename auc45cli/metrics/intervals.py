"""95% intervals for recalls, and for their mean, which with two classes is AUC."""

from collections.abc import Sequence
from math import hypot, sqrt

from auc45cli.arrays import Bools, Ints, sum_by

_Z = 1.959964
Interval = tuple[float, float]


def wilson(rate: float, rows: float) -> Interval:
    """Wilson's score interval, which stays sound with few rows and at rates of 0 and 1."""
    centre = (rate * rows + _Z**2 / 2) / (rows + _Z**2)
    reach = _Z * sqrt(rows * rate * (1 - rate) + _Z**2 / 4) / (rows + _Z**2)
    return max(centre - reach, 0.0) if rate else 0.0, min(centre + reach, 1.0) if rate < 1 else 1.0


def mean_of_rates(rates: Sequence[float], intervals: Sequence[Interval]) -> Interval:
    """For the mean of independent rates, by Newcombe's squaring and adding."""
    below, above = (
        hypot(*(rate - bounds[side] for rate, bounds in zip(rates, intervals, strict=True))) for side in (0, 1)
    )
    return (sum(rates) - below) / len(rates), (sum(rates) + above) / len(rates)


def widened(rate: float, interval: Interval, deviation: float) -> Interval:
    """With a further, independent error of this standard deviation."""
    low, high = interval
    return max(rate - hypot(rate - low, _Z * deviation), 0.0), min(rate + hypot(high - rate, _Z * deviation), 1.0)


def effective_rows(is_right: Bools, groups: Ints | None) -> float:
    """How many independent rows these are worth, given that a group's may be right or wrong together."""
    if groups is None:
        return len(is_right)
    rate, n_groups = is_right.mean(), int(groups.max()) + 1
    sizes = sum_by(groups, None, n_groups)
    if rate in (0, 1):
        return float(len(groups) ** 2 / (sizes**2).sum())
    between = ((sum_by(groups, is_right, n_groups) - rate * sizes) ** 2).sum()
    return float(len(groups) * min(1, len(groups) * rate * (1 - rate) / max(between, 1e-9)))
