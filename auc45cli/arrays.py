"""This module names the array types, and provides grouped operations on arrays.

A run is a stretch of equal ids next to each other. In a sorted array, each id forms one run.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]  # Indexes are intp. Codes and keys use the narrowest type that holds them.
Bools: TypeAlias = NDArray[np.bool_]

TINY = 1e-300  # This replaces a divisor of zero when the numerator is zero too, so that the quotient is 0.


def is_run_start(ids: Ints | Floats) -> Bools:
    """Return a mask that is true at the first element of each run."""
    is_start = np.ones(len(ids), bool)
    np.not_equal(ids[1:], ids[:-1], out=is_start[1:])
    return is_start


def run_offsets(lengths: Ints) -> Ints:
    """Return the index at which each run starts, when runs of these lengths are laid end to end."""
    starts: Ints = np.cumsum(lengths) - lengths
    return starts


def expand_runs(lengths: Ints) -> tuple[Ints, Ints]:
    """Return each element's run, and its index within that run, for runs of these lengths.

    For example, the lengths [2, 3] give [0, 0, 1, 1, 1] and [0, 1, 0, 1, 2].
    """
    run = np.repeat(np.arange(len(lengths)), lengths)
    index_in_run = np.arange(len(run)) - run_offsets(lengths)[run]
    return run, index_in_run


def run_max(values: Floats, ids: Ints, n_ids: int) -> Floats:
    """Return the largest value of each id, or -inf for an id that does not occur. Each id must form one run."""
    maxima = np.full(n_ids, -np.inf)
    starts = np.flatnonzero(is_run_start(ids))
    maxima[ids[starts]] = np.maximum.reduceat(values, starts)
    return maxima


def run_argmax(values: Floats, ids: Ints, n_ids: int, tolerance: float) -> Ints:
    """Return the index of the first value in each run that is within `tolerance` of the run's largest.

    A run with no finite value is left out.
    """
    thresholds = run_max(values, ids, n_ids) - tolerance
    near_maximum = np.flatnonzero(values > thresholds[ids])
    return near_maximum[is_run_start(ids[near_maximum])]


def sum_by(ids: Ints, amounts: Floats | Bools | None, n_ids: int) -> Floats:
    """Return the sum of the amounts of each id, with shape [n_ids]. If `amounts` is None, each element counts 1."""
    return np.bincount(ids, amounts, n_ids).astype(float, copy=False)


def crosstab(ids: Ints, labels: Ints, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    """Return the total weight of each (id, label) pair, with the given shape [ids, labels]."""
    return sum_by(ids * shape[1] + labels, weights, shape[0] * shape[1]).reshape(shape)


def normalize(weights: Floats, axis: int = -1) -> Floats:
    """Scale the weights so that they sum to 1 along an axis. Weights that are all zero stay zero."""
    scaled: Floats = weights / np.maximum(weights.sum(axis, keepdims=True), TINY)
    return scaled
