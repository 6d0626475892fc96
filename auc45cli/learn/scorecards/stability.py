"""This module finds the nominal columns whose effect in the earlier rows does not hold in the later ones.

Files are often in the order of time. If fraud happened to be rife last March, the month looks significant, yet says
nothing about next March. A shuffled file has no such columns.
"""

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, crosstab
from auc45cli.data.dataset import Dataset

_MIN_EXPECTED_ROWS = 3  # A category is compared only if each half is expected to have so many of each class.
_STANDARD_DEVIATIONS_TO_DIFFER = 3.0  # The halves differ if their chi-squared statistic is this far above its mean.
_MIN_SHARED_TO_DIFFERING = 3.0  # A column is still stable if the effect that the halves share is so many times larger.


def unstable_columns(data: Dataset, positions: Ints) -> Bools:
    """Return which columns are unstable. `positions` holds the place of each row in the file."""
    order = np.lexsort((positions, positions if data.times is None else data.times))
    half = np.zeros(len(data), np.intp)
    half[order[len(order) // 2 :]] = 1
    is_unstable = np.zeros(len(data.values), bool)
    for column in np.flatnonzero(data.n_categories).tolist():
        n_codes = int(data.n_categories[column]) + 1  # The missing values are one more category.
        codes = np.nan_to_num(data.values[column], nan=n_codes - 1).astype(np.intp)
        counts = crosstab(half * n_codes + codes, data.labels, (2 * n_codes, 2))
        is_unstable[column] = _is_unstable(counts.reshape(2, n_codes, 2))
    return is_unstable


def _is_unstable(counts: Floats) -> bool:
    """Compare the categories' effects in the two halves. `counts` has the shape [halves, categories, classes]."""

    def expected_of(table: Floats) -> Floats:
        totals = table.sum(axis=1, keepdims=True)
        expected: Floats = (
            table.sum(axis=2, keepdims=True) * totals / np.maximum(totals.sum(axis=2, keepdims=True), TINY)
        )
        return expected

    counts = counts[:, expected_of(counts).min(axis=(0, 2)) >= _MIN_EXPECTED_ROWS]
    degrees_of_freedom = counts.shape[1] - 1
    if degrees_of_freedom < 1 or not counts.sum(axis=1).all():
        return False
    # These have the shape [halves, categories]. An effect is the change in log odds that one Newton step estimates.
    expected = expected_of(counts)
    information = expected.prod(axis=2) / expected.sum(axis=2)
    effects = (counts - expected)[..., 1] / information
    shared_effects = np.average(effects, axis=0, weights=information)
    shared = (information * shared_effects**2).sum()
    differing = (information * (effects - shared_effects) ** 2).sum()
    halves_differ = differing > degrees_of_freedom + _STANDARD_DEVIATIONS_TO_DIFFER * np.sqrt(2 * degrees_of_freedom)
    return bool(halves_differ and shared < _MIN_SHARED_TO_DIFFERING * differing)
