"""This module holds labelled rows as arrays, which is all that a learner sees of the data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, sum_by

_PER_ROW_FIELDS = ("labels", "groups", "times", "costs")


@dataclass(frozen=True)
class Dataset:
    """A Dataset holds the predictors' values and the class of each row, with optional per-row metadata."""

    values: Floats  # [columns, rows]. A category is stored as its index, and a missing value as NaN.
    n_categories: Ints  # [columns]. The number of categories, or 0 for a column that is split by thresholds.
    labels: Ints  # [rows]. Each row's class.
    n_classes: int
    positive: int | None  # The positive class, or None if there are more than two classes.
    weights: Floats | None = None  # [rows]. As loaded, each is how many rows of the population the row stands for.
    groups: Ints | None = None  # [rows]. The rows of one group are always in the same fold.
    times: Floats | None = None  # [rows]. A model is tested only on rows that are later than its training rows.
    costs: Floats | None = None  # [rows]. The cost of misclassifying each row.
    is_sorted_by_date: bool = False  # This is true if the rows are sorted by some date column, in either direction.
    declared_classes: int = 0  # The number of classes, including any that only the header has. C4.5 counts those.

    # [rows]. If a learner has changed `weights` for fitting, this keeps the weights that describe the population.
    population_weights: Floats | None = None
    # [classes]. How much each class counts once the classes are balanced, with a mean of 1. None means equally.
    class_importance: Floats | None = None

    @property
    def population(self) -> "Dataset":
        """Return the same rows with the weights that describe the population, on which limits and base rates rest."""
        if self.population_weights is None:
            return self
        return replace(self, weights=self.population_weights, population_weights=None)

    def __len__(self) -> int:
        return len(self.labels)

    def class_counts(self) -> Ints:
        """Return the number of rows of each class, ignoring weights."""
        return np.bincount(self.labels, minlength=self.n_classes)

    def row_weights(self) -> Floats:
        """Return each row's weight, which is 1 if the data has no weights."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def class_totals(self, rows: Ints) -> Floats:
        """Return the total weight of each class among some rows."""
        weights = None if self.weights is None else self.weights[rows]
        return sum_by(self.labels[rows], weights, self.n_classes)

    def mean_class_weights(self) -> Floats:
        """Return the mean weight of the rows of each class."""
        means: Floats = sum_by(self.labels, self.weights, self.n_classes) / np.maximum(self.class_counts(), 1)
        return means

    def population_factors(self, rows: Ints) -> Floats:
        """Return the factor for each class that turns a sum of `weights` into a weight in the population."""
        if self.population_weights is None:
            return np.ones(self.n_classes)
        factors: Floats = np.maximum(self.population.class_totals(rows), TINY) / np.maximum(
            self.class_totals(rows), TINY
        )
        return factors

    def balanced_class_weights(self, rows: Ints) -> Floats:
        """Return the class weights that make all classes equally heavy among some rows, and keep the total weight.

        With `class_importance`, the classes are as heavy as that says. A class that none of the rows has gets a weight
        of 0.
        """
        totals = self.class_totals(rows)
        importance = self.importance() * (totals > 0)
        weights: Floats = totals.sum() / importance.sum() / np.maximum(totals, TINY) * importance
        return weights

    def importance(self) -> Floats:
        """Return how much each class counts once the classes are balanced, which is 1 unless a learner has set it."""
        return np.ones(self.n_classes) if self.class_importance is None else self.class_importance

    def subsample(self, rows: Ints, max_per_class: int) -> Ints:
        """Return those of `rows` that are in a systematic sample of the whole table.

        The sample has at most about `max_per_class` rows of each class.
        """
        class_strides = self.class_counts() // max_per_class + 1
        if class_strides.max() == 1:
            return rows
        sampled: Ints = rows[rows % class_strides.take(self.labels.take(rows)) == 0]
        return sampled

    def with_test_rows(self, test: "Dataset") -> "Dataset":
        """Append rows that are only for testing. Their groups and times are never used, and default to 0.

        If only one of the two sides has weights, the rows of the other side count once each.
        """
        per_row: dict[str, Any] = {}
        if self.weights is not None or test.weights is not None:
            per_row["weights"] = np.append(self.row_weights(), test.row_weights())
        for name in _PER_ROW_FIELDS:
            existing = getattr(self, name)
            appended = getattr(test, name)
            if existing is not None:
                if appended is None:
                    appended = np.zeros(len(test), existing.dtype)
                per_row[name] = np.append(existing, appended)
        return replace(self, values=np.hstack([self.values, test.values]), **per_row)

    def take(self, rows: Ints) -> "Dataset":
        """Return a dataset of just these rows."""
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            costs=None if self.costs is None else self.costs[rows],
            population_weights=None if self.population_weights is None else self.population_weights[rows],
        )


def effective_weights(weights: Floats | None) -> Floats | None:
    """Scale weights so that they add up to their effective sample size, or return None if they are all equal.

    Sums of the result have the population's proportions, and are about as precise as counts of that size would be.
    """
    if weights is None or weights.min() == weights.max():
        return None
    relative = weights / weights.max()
    scaled: Floats = relative * (relative.sum() / (relative**2).sum())
    return scaled
