"""Rows that are copies of each other, as after oversampling. Tested on a copy, a tree would only be recalling it."""

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, is_run_start

_CHANCE = 0.01  # Rows are copies if fewer than this many rows are expected to be just like them by chance.
_MOST_MIXED = 0.2  # If more of the repeated patterns than this have several labels, the table repeats by nature.
_LEAST_MODE, _MODE_FACTOR = 20, 10  # A pattern this common, and this much commoner than its class's, is a default.
_SAMPLE = 20_000  # Distinct rows from which to tell how common each value is.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def find_originals(values: Floats, labels: Ints, n_classes: int) -> Ints | None:
    """For each row, the first row that it is a copy of, or else itself. None if there are no copies.

    `values` is [columns, rows]. A *pattern* is the values that some rows share.
    """
    rows, keys = _repeated_rows(values)
    if not len(rows):
        return None
    _, firsts, pattern = np.unique(keys, return_index=True, return_inverse=True)
    first_row, counts = rows[firsts], crosstab(pattern, labels[rows], (len(firsts), n_classes))
    is_pure = np.count_nonzero(counts, axis=1) == 1
    if np.count_nonzero(~is_pure) > _MOST_MIXED * len(is_pure):
        return None

    original = np.arange(len(labels))
    original[rows] = first_row[pattern]
    distinct = np.flatnonzero(original == np.arange(len(labels)))
    repeats = np.bincount(labels, minlength=n_classes) / np.maximum(
        np.bincount(labels[distinct], minlength=n_classes), 1
    )
    is_default = counts.sum(axis=1) > np.maximum(_LEAST_MODE, _MODE_FACTOR * repeats[labels[first_row]])
    is_copied = is_pure & ~is_default & _are_unlikely(values, first_row, distinct)
    natural = rows[~is_copied[pattern]]
    original[natural] = natural
    return original if is_copied.any() else None


def _repeated_rows(values: Floats) -> tuple[Ints, Ints]:
    """The rows that equal some other, and a hash of each. A few columns at a time, since most rows soon differ."""
    rows, keys = np.arange(values.shape[1]), np.zeros(values.shape[1], np.uint64)
    start = 0
    while start < len(values) and len(rows):
        stop = 3 * start + 3
        for column in values[start:stop]:
            keys ^= (column if len(rows) == len(column) else column.take(rows)).view(np.uint64)
            keys ^= keys >> np.uint64(32)
            keys *= _MIXER
        ordered = np.sort(keys)
        repeated = ordered[~is_run_start(ordered)]
        if len(repeated) < len(rows) / 4 or stop >= len(values):
            kept = np.isin(keys, repeated) if len(repeated) else np.zeros(len(rows), bool)
            rows, keys = rows[kept], keys[kept]
        start = stop
    return rows, keys


def _are_unlikely(values: Floats, rows: Ints, distinct: Ints) -> Bools:
    """Whether chance would hardly give each of these rows again, were the columns independent."""
    sample = distinct[:: len(distinct) // _SAMPLE + 1]
    expected = np.full(len(rows), float(len(distinct)))
    for column in values:
        ordered, own = np.sort(column[sample]), column[rows]
        expected *= np.maximum(ordered.searchsorted(own, "right") - ordered.searchsorted(own), 1) / len(sample)
        if expected.max() < _CHANCE:
            break
    return expected < _CHANCE
