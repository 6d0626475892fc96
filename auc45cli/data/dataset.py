"""Labelled rows as arrays: all that a learner sees."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, sum_by


@dataclass(frozen=True)
class Dataset:
    values: Floats  # [columns, rows]. A category is its index; NaN is missing.
    n_categories: Ints  # [columns]. How many categories each has; 0 for an ordered column.
    labels: Ints  # [rows]
    n_classes: int
    positive: int | None  # None with more than two classes.
    weights: Floats | None = None  # [rows]
    groups: Ints | None = None  # [rows]. Rows of one group share a fold.
    times: Floats | None = None  # [rows]. Trees are tested only on rows that are later than their own.
    costs: Floats | None = None  # [rows]. Of a mistake on each.
    in_date_order: bool = False  # Whether the rows run through the dates of some column, either way.
    declared_classes: int = 0  # C4.5 also counts the classes that a header declares and no row has.

    def __len__(self) -> int:
        return len(self.labels)

    def class_counts(self) -> Ints:
        return np.bincount(self.labels, minlength=self.n_classes)

    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def class_totals(self, rows: Ints) -> Floats:
        """The weight of each class among some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return sum_by(self.labels[rows], weights, self.n_classes)

    def balanced_class_weights(self, rows: Ints) -> Floats:
        """The weight of a row of each class that makes the classes equal among some rows, and keeps their sum."""
        totals = self.class_totals(rows)
        weights: Floats = totals.sum() / np.count_nonzero(totals) / np.maximum(totals, TINY) * (totals > 0)
        return weights

    def subsample(self, rows: Ints, most: int) -> Ints:
        """Those of some rows that are in an even sample of the table, with up to about so many of each class."""
        step = self.class_counts() // most + 1
        return rows[rows % step.take(self.labels.take(rows)) == 0] if step.max() > 1 else rows

    def with_test_rows(self, tested: "Dataset") -> "Dataset":
        """With rows that are only to be tested on. Their weights, groups and times are never used, and are 0."""

        def joined(name: str) -> Any:
            own, more = getattr(self, name), getattr(tested, name)
            return None if own is None else np.append(own, np.zeros(len(tested), own.dtype) if more is None else more)

        by_row = {name: joined(name) for name in ("labels", "weights", "groups", "times", "costs")}
        return replace(self, values=np.hstack([self.values, tested.values]), **by_row)

    def take(self, rows: Ints) -> "Dataset":
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            costs=None if self.costs is None else self.costs[rows],
        )
