"""Array types, and operations on runs: stretches of equal ids in a sorted array."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]  # Indexes are intp; codes and keys are as narrow as will hold them.
Bools: TypeAlias = NDArray[np.bool_]

TINY = 1e-300  # Stands in for a zero divisor whose numerator is zero too.


def is_run_start(ids: Ints | Floats) -> Bools:
    """True at the first element of each run."""
    first = np.ones(len(ids), bool)
    np.not_equal(ids[1:], ids[:-1], out=first[1:])
    return first


def run_offsets(lengths: Ints) -> Ints:
    """Where each of some runs, laid end to end, starts."""
    starts: Ints = np.cumsum(lengths) - lengths
    return starts


def expand_runs(lengths: Ints) -> tuple[Ints, Ints]:
    """For each element of runs with these lengths: its run, and its place in that run."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    return run, np.arange(len(run)) - run_offsets(lengths)[run]


def run_max(values: Floats, ids: Ints, n_ids: int) -> Floats:
    """The largest value of each id, or -inf for an id that does not occur."""
    best = np.full(n_ids, -np.inf)
    starts = np.flatnonzero(is_run_start(ids))
    best[ids[starts]] = np.maximum.reduceat(values, starts)
    return best


def run_argmax(values: Floats, ids: Ints, n_ids: int, tolerance: float) -> Ints:
    """For each run with a finite value, the first position within tolerance of its largest."""
    near = np.flatnonzero(values > (run_max(values, ids, n_ids) - tolerance)[ids])
    return near[is_run_start(ids[near])]


def sum_by(ids: Ints, amounts: Floats | Bools | None, n_ids: int) -> Floats:
    """The total amount of each id. With no amounts, each element counts 1."""
    return np.bincount(ids, amounts, n_ids).astype(float, copy=False)


def crosstab(ids: Ints, labels: Ints, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
    """The weight of each (id, label) pair, as an array of the given shape."""
    return sum_by(ids * shape[1] + labels, weights, shape[0] * shape[1]).reshape(shape)


def normalize(weights: Floats, axis: int = -1) -> Floats:
    """Scale to a sum of 1 along an axis; all zeros stay zeros."""
    scaled: Floats = weights / np.maximum(weights.sum(axis, keepdims=True), TINY)
    return scaled
