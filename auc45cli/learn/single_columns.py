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
from auc45cli.metrics.curves import Curve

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
        n_bins, n_classes = self.tested.shape[1:]
        is_positive = np.arange(2 * n_bins) < n_bins
        class_areas = []
        for label in range(1 if n_classes == 2 else n_classes):
            areas = []
            pair_weights = []
            for scores, tested in zip(self.scores, self.tested, strict=True):
                positives = tested[:, label]
                negatives = np.delete(tested, label, axis=1).sum(axis=1)
                curve = Curve.from_scores(is_positive, np.tile(scores[:, label], 2), np.append(positives, negatives))
                if (area := curve.roc_auc()) is not None:
                    areas.append(area)
                    pair_weights.append(positives.sum() * negatives.sum())
            if areas:
                class_areas.append(np.average(areas, weights=pair_weights))
        return float(np.mean(class_areas)) if class_areas else None

    def recalls(self) -> Floats:
        """Return the held-out recall of each class, when every bin predicts its likeliest class."""
        is_predicted = self.scores.argmax(axis=2)[..., None] == np.arange(self.scores.shape[2])
        correct = (self.tested * is_predicted).sum(axis=(0, 1))
        recalls: Floats = correct / np.maximum(self.tested.sum(axis=(0, 1)), TINY)
        return recalls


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
        self._fold_rows = [(fold.train, fold.test) for fold in folds]
        # With these weights, every class has the same total, and the mean rare row weighs about 1.
        self._balanced_weights = weights * self._n_rare_rows / class_totals[self.data.labels]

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

        def weights_by_bin(rows: Ints, weights: Floats) -> Floats:
            return crosstab(bins[rows], data.labels[rows], (n_bins, data.n_classes), weights[rows])

        shape = (len(self._fold_rows), n_bins, data.n_classes)
        trained = np.array([weights_by_bin(rows, self._balanced_weights) for rows, _ in self._fold_rows]).reshape(shape)
        tested = np.array([weights_by_bin(rows, data.row_weights()) for _, rows in self._fold_rows]).reshape(shape)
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
