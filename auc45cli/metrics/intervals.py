"""95% intervals for rates and for AUC."""

from collections.abc import Sequence
from math import sqrt

_Z = 1.959964


def wilson(hits: int, total: int) -> tuple[float, float]:
    """Wilson's score interval, which stays sound with few rows and at rates of 0 and 1."""
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return max(centre - reach, 0.0) if hits else 0.0, min(centre + reach, 1.0) if hits < total else 1.0


def mean_of_rates(counts: Sequence[tuple[int, int]]) -> tuple[float, float]:
    """For the mean of independent rates, each (hits, total), by Newcombe's squaring and adding."""
    rates = [hits / total for hits, total in counts]
    bounds = [wilson(*pair) for pair in counts]
    below, above = (
        sqrt(sum((rate - bound[side]) ** 2 for rate, bound in zip(rates, bounds, strict=True))) for side in (0, 1)
    )
    return (sum(rates) - below) / len(rates), (sum(rates) + above) / len(rates)
