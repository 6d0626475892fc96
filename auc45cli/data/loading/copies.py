"""This module finds rows that are copies of each other, as after oversampling.

A model that is tested on a copy of a training row only has to recall it, so copies must share a fold. In this module
a pattern is a combination of predictor values that two or more rows have.
"""

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, is_run_start

_MAX_EXPECTED_MATCHES = 0.01  # Rows are copies only if chance would produce fewer rows with their pattern than this.
_MAX_MIXED_SHARE = 0.2  # If a larger share of the patterns has several labels, rows repeat naturally in this table.
# A pattern is a set of default values, and not a copy, if it has more rows than this number, and also more than this
# multiple of the average for its class.
_MIN_DEFAULT_ROWS = 20
_MIN_DEFAULT_MULTIPLE = 10
_FREQUENCY_SAMPLE_ROWS = 20_000  # The frequency of each value is estimated from at most this many distinct rows.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # This is the constant of Fibonacci hashing.


def find_originals(values: Floats, labels: Ints, n_classes: int) -> Ints | None:
    """Return, for each row, the first row that it is a copy of, or else the row itself.

    `values` has the shape [columns, rows]. Return None if there are no copies.
    """
    repeated_rows, hashes = _find_repeated_rows(values)
    if not len(repeated_rows):
        return None
    _, first_indices, pattern_of_row = np.unique(hashes, return_index=True, return_inverse=True)
    first_rows = repeated_rows[first_indices]  # [patterns]
    class_counts = crosstab(pattern_of_row, labels[repeated_rows], (len(first_rows), n_classes))  # [patterns, classes]
    has_one_label = np.count_nonzero(class_counts, axis=1) == 1
    if np.count_nonzero(~has_one_label) > _MAX_MIXED_SHARE * len(has_one_label):
        return None

    originals = np.arange(len(labels))
    originals[repeated_rows] = first_rows[pattern_of_row]
    distinct_rows = np.flatnonzero(originals == np.arange(len(labels)))
    distinct_per_class = np.bincount(labels[distinct_rows], minlength=n_classes)
    mean_repeats = np.bincount(labels, minlength=n_classes) / np.maximum(distinct_per_class, 1)  # [classes]
    default_limit = np.maximum(_MIN_DEFAULT_ROWS, _MIN_DEFAULT_MULTIPLE * mean_repeats[labels[first_rows]])
    is_default = class_counts.sum(axis=1) > default_limit
    is_copied = has_one_label & ~is_default & _are_unlikely_by_chance(values, first_rows, distinct_rows)
    natural_repeats = repeated_rows[~is_copied[pattern_of_row]]
    originals[natural_repeats] = natural_repeats
    return originals if is_copied.any() else None


def _find_repeated_rows(values: Floats) -> tuple[Ints, Ints]:
    """Return the rows that equal some other row, and a hash of each.

    Most rows differ within a few columns. So the columns are hashed in growing blocks, and rows whose hash is already
    unique are dropped between the blocks.
    """
    rows = np.arange(values.shape[1])
    hashes = np.zeros(values.shape[1], np.uint64)
    start = 0
    while start < len(values) and len(rows):
        stop = 3 * start + 3
        for column in values[start:stop]:
            remaining = column if len(rows) == len(column) else column.take(rows)
            hashes ^= remaining.view(np.uint64)
            hashes ^= hashes >> np.uint64(32)
            hashes *= _HASH_MULTIPLIER
        ordered = np.sort(hashes)
        repeated_hashes = ordered[~is_run_start(ordered)]
        # Filtering is slow, so before the last block it is done only when it drops most of the rows.
        if len(repeated_hashes) < len(rows) / 4 or stop >= len(values):
            is_repeated = np.isin(hashes, repeated_hashes) if len(repeated_hashes) else np.zeros(len(rows), bool)
            rows = rows[is_repeated]
            hashes = hashes[is_repeated]
        start = stop
    return rows, hashes


def _are_unlikely_by_chance(values: Floats, rows: Ints, distinct_rows: Ints) -> Bools:
    """Return whether chance would hardly produce each of `rows` again, if the columns were independent."""
    sample = distinct_rows[:: len(distinct_rows) // _FREQUENCY_SAMPLE_ROWS + 1]
    expected_matches = np.full(len(rows), float(len(distinct_rows)))
    for column in values:
        ordered = np.sort(column[sample])
        row_values = column[rows]
        n_equal = ordered.searchsorted(row_values, "right") - ordered.searchsorted(row_values)
        expected_matches *= np.maximum(n_equal, 1) / len(sample)
        if expected_matches.max() < _MAX_EXPECTED_MATCHES:
            break
    return expected_matches < _MAX_EXPECTED_MATCHES
