"""Stratified folds and hold-outs that keep each group of rows together."""

import numpy as np

from auc45cli.arrays import Flags, Ints, cross_count, run_firsts
from auc45cli.data.dataset import Dataset


def scarcity(data: Dataset) -> int:
    """How many folds can each be given some of two classes: the rows, or groups, of the second largest.

    With two classes that is the minority; a tiny class among many does not count.
    """
    counts = data.class_counts()
    if data.groups is not None:
        pairs = np.sort(data.groups * data.n_classes + data.labels)
        counts = np.bincount(pairs[run_firsts(pairs)] % data.n_classes, minlength=data.n_classes)
    return int(np.sort(counts)[-2])


def assign_folds(data: Dataset, n_folds: int, seed: int | list[int]) -> Ints:
    """Each row's fold. Groups are dealt out in turn, class by class, large ones first."""
    order, group = _dealing_order(data, seed)
    fold = np.empty(len(order), np.min_scalar_type(n_folds))
    fold[order] = np.arange(len(order)) % n_folds
    return fold if group is None else fold[group]


def hold_out(data: Dataset, fraction: float, seed: int | list[int]) -> Flags:
    """Flag about this fraction of each class."""
    order, group = _dealing_order(data, seed)
    held = np.empty(len(order), bool)
    held[order] = np.diff(np.floor(np.arange(len(order) + 1) * fraction + 0.5)) > 0
    return held if group is None else held[group]


def _dealing_order(data: Dataset, seed: int | list[int]) -> tuple[Ints, Ints | None]:
    """Rows shuffled within their class, or else groups within their rarest class, and each row's group."""
    rng = np.random.default_rng(seed)
    if data.groups is None:
        order = rng.permutation(len(data))
        return order[data.labels.astype(np.uint8).take(order).argsort(kind="stable")], None
    _, group = np.unique(data.groups, return_inverse=True)
    counts = cross_count(group, data.labels, (int(group.max()) + 1, data.n_classes))
    rarest = np.where(counts > 0, counts.sum(axis=0), np.inf).argmin(axis=1)
    return np.lexsort((rng.random(len(counts)), -counts[np.arange(len(counts)), rarest], rarest)), group
