"""Where in the gap between two neighbouring values a threshold goes."""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.model.tree import Splits

_DIGITS = 14  # Significant digits that survive the sum of two floats.
_C45_TOLERANCE = 1e-6  # A training value that is the midpoint but for rounding counts as below it.


def place(below: Floats, above: Floats, placement: str) -> Floats:
    """A finite threshold with below <= threshold < above.

    `short` is the shortest decimal in the middle half of the gap; the others start from the midpoint.
    """
    with np.errstate(all="ignore"):
        middle = below / 2 + above / 2
        threshold = middle
        if placement == "midpoint":  # Without the noise of binary arithmetic: 0.15, not 0.15000000000000002.
            tidy = _rounded(middle, _DIGITS - np.ceil(np.log10(np.abs(middle))))
            threshold = np.where((below < tidy) & (tidy < above), tidy, middle)
        if placement == "value":
            threshold = middle + np.minimum(_C45_TOLERANCE, (above - below) / 1000)
        if placement == "short":
            reach = above / 4 - below / 4
            digits = -np.floor(np.log10(2 * reach))  # With this many decimals, one is sure to fit.
            coarse = _rounded(middle, digits - 1)
            threshold = np.where(np.abs(coarse - middle) <= reach, coarse, _rounded(middle, digits))
        edge = np.where(np.isfinite(below), below, np.nextafter(above, -np.inf))
        return np.where(np.isfinite(threshold) & (below <= threshold) & (threshold < above), threshold, edge) + 0.0


def _rounded(value: Floats, digits: Floats) -> Floats:
    """Powers of ten above 1 are exact, so multiplying or dividing by them gives the decimal's own float."""
    power = 10.0 ** np.abs(digits)
    return np.where(digits >= 0, np.round(value * power) / power, np.round(value / power) * power)


def lower_to_values(tests: Splits, values: Floats, rows: Ints) -> Splits:
    """C4.5's placement: move each threshold down to the nearest value in the training rows."""
    threshold = tests.threshold.copy()
    numeric = np.isfinite(threshold)
    for column in set(tests.column[numeric].tolist()):
        here = numeric & (tests.column == column)
        seen = np.sort(values[column].take(rows))
        lowered = seen[seen.searchsorted(threshold[here], side="right") - 1]
        threshold[here] = np.where(np.isfinite(lowered), lowered, threshold[here])
    return replace(tests, threshold=threshold)
