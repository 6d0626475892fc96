"""This module measures how well each column predicts the class by itself, on held-out rows.

Each column gets the simplest possible model: a table of the class shares in its bins. A category is one bin. An ordered
column is cut into many narrow bins, and each is averaged with its neighbours, which follows a rising, a falling or a
U-shaped risk alike. Missing values have a bin of their own.
"""

from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, crosstab, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import FoldSplitter
from auc45cli.learn.plan import N_INNER_FOLDS

_BINS_PER_CLASS = 32
_MAX_BINS = 1024
# With two classes, the smoothing kernel's width is this share of the rows, over the fifth root of the rare rows.
_KERNEL_WIDTH = 0.3
_PRIOR_ROWS = 1.0  # Each bin's class shares start from the weight of this many rare rows, spread over the classes.


@dataclass(frozen=True)
class ColumnModel:
    """A ColumnModel holds what one column's model predicts in each fold, and the rows that the fold tests it on."""

    scores: Floats  # Shape [folds, bins, classes]. The probability of each class, if the classes were equally common.
    tested: Floats  # Shape [folds, bins, classes]. The weight of the held-out rows.

    def roc_auc(self) -> float | None:
        """Return the held-out ROC AUC. With more than two classes, it is the mean of each class against the rest.

        Each fold is ranked by itself, because pooling the scores of different folds would bias the area downwards.
        """
        n_classes = self.tested.shape[2]
        class_areas = []
        for label in range(1 if n_classes == 2 else n_classes):
            # These arrays have the shape [folds, bins], and each fold's bins are sorted by their score.
            order = self.scores[..., label].argsort(axis=1)
            scores = np.take_along_axis(self.scores[..., label], order, axis=1)
            positives = np.take_along_axis(self.tested[..., label], order, axis=1)
            negatives = np.take_along_axis(self.tested.sum(axis=2), order, axis=1) - positives
            n_pairs = positives.sum(axis=1) @ negatives.sum(axis=1)
            if n_pairs > 0:
                # A positive is above the negatives of lower bins, and ties with those of bins with the same score.
                starts_tie = np.diff(scores, axis=1, prepend=-1) != 0
                tie = starts_tie.cumsum() - 1
                negatives_below = (negatives.cumsum(axis=1) - negatives)[starts_tie]
                beaten = negatives_below + sum_by(tie, negatives.ravel(), 0) / 2
                class_areas.append(sum_by(tie, positives.ravel(), 0) @ beaten / n_pairs)
        return float(np.mean(class_areas)) if class_areas else None

    def recalls(self) -> Floats:
        """Return the held-out recall of each class, when every bin predicts its likeliest class."""
        is_predicted = self.scores.argmax(axis=2)[..., None] == np.arange(self.scores.shape[2])
        correct = (self.tested * is_predicted).sum(axis=(0, 1))
        recalls: Floats = correct / np.maximum(self.tested.sum(axis=(0, 1)), TINY)
        return recalls


class _RowsByFold:
    """This class lays some rows of every fold end to end, so that one pass sums them all."""

    def __init__(self, rows_by_fold: list[Ints], data: Dataset, weights: Floats) -> None:
        self._shape = (len(rows_by_fold), data.n_classes)
        self._rows = np.concatenate([np.empty(0, np.intp), *rows_by_fold])
        fold = np.repeat(np.arange(len(rows_by_fold)), list(map(len, rows_by_fold)))
        self._fold_and_class = fold * data.n_classes + data.labels[self._rows]
        self._weights = weights[self._rows]

    def sum_by_bin(self, bins: Ints, n_bins: int) -> Floats:
        """Return the weights in the shape [folds, bins, classes], given the bin of each row of the data."""
        n_folds, n_classes = self._shape
        sums = crosstab(bins.take(self._rows), self._fold_and_class, (n_bins, n_folds * n_classes), self._weights)
        return sums.reshape(n_bins, n_folds, n_classes).transpose(1, 0, 2)


class SingleColumnValidator:
    """This class cross-validates one column at a time, on folds that follow the groups and times of the rows."""

    def __init__(self, data: Dataset, max_rows_per_class: int) -> None:
        all_rows = np.flatnonzero(data.row_weights())
        rows = data.subsample(all_rows, max_rows_per_class)
        self._values = data.values
        self._rows = rows
        sample = replace(data, values=data.values[:0]).take(rows)
        # The weights restore each class's share of the whole table.
        class_totals = data.class_totals(all_rows)
        weights = sample.row_weights() * (class_totals / np.maximum(data.class_totals(rows), TINY))[sample.labels]
        self.data = replace(sample, weights=weights)  # The sampled rows, without their columns.
        self._n_categories = data.n_categories
        splitter = FoldSplitter(self.data, seed=0)
        self._n_rare_rows = max(splitter.minority_size, 1)
        folds = splitter.cross_validation(N_INNER_FOLDS).folds if splitter.minority_size >= 2 else []
        # With these weights, every class has the same total, and the mean rare row weighs about 1.
        self._balanced_weights = weights * self._n_rare_rows / class_totals[self.data.labels]
        self._training_rows = _RowsByFold([fold.train for fold in folds], self.data, self._balanced_weights)
        self._test_rows = _RowsByFold([fold.test for fold in folds], self.data, weights)

    def is_nominal(self, column: int) -> bool:
        """Return whether a column's values are categories with no order."""
        return bool(self._n_categories[column])

    def values_of(self, column: int) -> Floats:
        """Return a column's values in the rows of `self.data`."""
        values: Floats = self._values[column].take(self._rows)
        return values

    def validate(self, column: int) -> ColumnModel:
        """Fit a column's model in each fold."""
        data = self.data
        values = self.values_of(column)
        bins: Ints
        kernel = None
        if self.is_nominal(column):
            categories, bins = np.unique(values, return_inverse=True)  # The missing values are one category.
            n_bins = len(categories)
        else:
            bins, kernel = self._bins_and_kernel(values)
            n_bins = len(kernel)

        trained = self._training_rows.sum_by_bin(bins, n_bins)
        tested = self._test_rows.sum_by_bin(bins, n_bins)
        if kernel is not None:
            trained = kernel @ trained
        return ColumnModel(normalize(trained + _PRIOR_ROWS / data.n_classes), tested)

    def _bins_and_kernel(self, values: Floats) -> tuple[Ints, Floats]:
        """Return the bin of each ordered value, and the weight that each bin gives to each other in smoothing.

        The bins hold equal shares of the class-balanced rows, so the rare class is resolved as finely as the common.
        The last bin is that of the missing values.
        """
        n_classes = self.data.n_classes
        n_bins = min(_BINS_PER_CLASS * n_classes, _MAX_BINS)
        is_known = ~np.isnan(values)
        _, rank = np.unique(values[is_known], return_inverse=True)
        share = normalize(sum_by(rank, self._balanced_weights[is_known], 0))
        middle_quantile = share.cumsum() - share / 2
        used_bins, bin_of_rank = np.unique((middle_quantile * n_bins).astype(np.intp), return_inverse=True)
        bins = np.full(len(values), len(used_bins))
        bins[is_known] = bin_of_rank[rank]

        width = n_bins * _KERNEL_WIDTH / self._n_rare_rows**0.2 / (n_classes - 1)
        kernel = np.eye(len(used_bins) + 1)
        kernel[:-1, :-1] = np.exp(-0.5 * ((used_bins[:, None] - used_bins) / width) ** 2)
        return bins, kernel
