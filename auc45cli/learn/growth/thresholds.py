"""This module decides where a threshold goes between two neighbouring values."""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.model.tree import Splits

_RELIABLE_DIGITS = 14  # This many significant digits survive the addition of two floats.
_C45_TOLERANCE = 1e-6  # In C4.5, a training value that equals the midpoint but for rounding counts as below it.


def place_threshold(below: Floats, above: Floats, placement: str) -> Floats:
    """Return finite thresholds such that below <= threshold < above.

    "short" gives the shortest decimal in the middle half of the interval, and "midpoint" gives its middle. "value"
    gives a number just above the middle, which `lower_to_training_values` later moves down to a training value.
    """
    with np.errstate(all="ignore"):  # Extreme values overflow here, and get the fallback below.
        midpoint = below / 2 + above / 2  # Halving each value first keeps the sum finite.
        if placement == "short":
            threshold = _shortest_decimal(midpoint, max_distance=above / 4 - below / 4)
        elif placement == "value":
            threshold = midpoint + np.minimum(_C45_TOLERANCE, (above - below) / 1000)
        else:
            # Rounding removes the error of binary arithmetic, to give 0.15 and not 0.15000000000000002.
            rounded = _round(midpoint, _RELIABLE_DIGITS - np.ceil(np.log10(np.abs(midpoint))))
            threshold = np.where((below < rounded) & (rounded < above), rounded, midpoint)
        separates = np.isfinite(threshold) & (below <= threshold) & (threshold < above)
        fallback = np.where(np.isfinite(below), below, np.nextafter(above, -np.inf))
        return np.where(separates, threshold, fallback) + 0.0  # Adding zero turns -0.0 into 0.0.


def _shortest_decimal(midpoint: Floats, max_distance: Floats) -> Floats:
    """Return the number with the fewest digits that lies within `max_distance` of each midpoint."""
    decimals = -np.floor(np.log10(2 * max_distance))  # With this many decimals, some number is sure to be near enough.
    shorter = _round(midpoint, decimals - 1)
    return np.where(np.abs(shorter - midpoint) <= max_distance, shorter, _round(midpoint, decimals))


def _round(value: Floats, decimals: Floats) -> Floats:
    """Round each value to its own number of decimals, which may be negative.

    Powers of ten above 1 are exact as floats, and those below 1 are not. Using only the former gives the float that is
    nearest to the decimal.
    """
    power = 10.0 ** np.abs(decimals)
    return np.where(decimals >= 0, np.round(value * power) / power, np.round(value / power) * power)


def lower_to_training_values(splits: Splits, values: Floats, rows: Ints) -> Splits:
    """Move each threshold down to the nearest value in the training rows, as C4.5 does.

    `values` has the shape [columns, all rows], and `rows` selects the training rows.
    """
    threshold = splits.threshold.copy()
    has_threshold = np.isfinite(threshold)
    for column in set(splits.column[has_threshold].tolist()):
        tests_column = has_threshold & (splits.column == column)
        sorted_values = np.sort(values[column].take(rows))
        lowered = sorted_values[sorted_values.searchsorted(threshold[tests_column], side="right") - 1]
        threshold[tests_column] = np.where(np.isfinite(lowered), lowered, threshold[tests_column])
    return replace(splits, threshold=threshold)
