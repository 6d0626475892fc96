"""This module defines the one record of held-out predictions.

The choice of an operating point, calibration, and every reported metric are all computed from it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, crosstab
from auc45cli.data.dataset import Dataset
from auc45cli.model.forms.classifier import Classifier

_MAX_ROWS_PER_CLASS = 20_000  # This many rows are plenty to compare two models on.
_ROW_FIELDS = ("labels", "predicted", "scores", "rows", "weights", "groups", "times", "costs", "periods")


@dataclass(frozen=True, kw_only=True)
class HeldOutPredictions:
    """This class holds predictions for labelled rows, each made by a model that did not see the row.

    The arrays up to `periods` have an entry for each row. An optional array is None if the data has nothing for it.
    The fields after those describe the predictions as a whole, so `concatenate` and `take` do not carry them over.
    """

    labels: Ints  # The true classes.
    predicted: Ints
    scores: Floats  # Shape [rows, classes]. The predicted probability of each class.
    rows: Ints | None = None  # The index of each row in the data set that it was held out from.
    weights: Floats | None = None  # How many rows of the population each row stands for.
    groups: Ints | None = None  # Rows of one group are not independent.
    times: Floats | None = None
    costs: Floats | None = None  # The cost of a mistake on each row.
    periods: Ints | None = None  # If the rows were tested period by period, this numbers their periods from 0.

    method: str = ""  # This says how the rows were held out, such as "5-fold cross-validation".
    # Shape [models, classes]. The recalls of the models on their own training rows show how much trainings differ.
    training_recalls: Floats | None = None
    # Shape [classes]. If the predictions estimate a final model that was fitted to all the rows, these are its recalls.
    final_training_recalls: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @staticmethod
    def for_rows(data: Dataset, rows: Ints, predicted: Ints, scores: Floats) -> "HeldOutPredictions":
        """Return the record of any model's predictions for some rows of a data set."""
        return HeldOutPredictions(
            labels=data.labels[rows],
            predicted=predicted,
            scores=scores,
            rows=rows,
            weights=_take(data.population.weights, rows),
            groups=_take(data.groups, rows),
            times=_take(data.times, rows),
            costs=_take(data.costs, rows),
        )

    @staticmethod
    def from_classifier(classifier: Classifier, data: Dataset, rows: Ints) -> "HeldOutPredictions":
        """Predict some rows of a data set, and return the record of that."""
        predictions = classifier.predict(data.values, rows)
        return HeldOutPredictions.for_rows(data, rows, predictions.label, predictions.scores)

    @staticmethod
    def concatenate(
        folds: Sequence["HeldOutPredictions"], method: str = "", period_boundaries: Floats | None = None
    ) -> "HeldOutPredictions":
        """Pool the predictions of several folds. A new period begins at each of the `period_boundaries`."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(fold, name) for fold in folds])
            for name in _ROW_FIELDS
            if getattr(folds[0], name) is not None
        }
        if period_boundaries is not None:
            # A period without any tested row gets no number.
            _, arrays["periods"] = np.unique(
                period_boundaries.searchsorted(arrays["times"], side="right"), return_inverse=True
            )
        return HeldOutPredictions(**arrays, method=method)

    def take(self, index: Ints) -> "HeldOutPredictions":
        """Return the predictions at the given positions."""
        return HeldOutPredictions(**{name: _take(getattr(self, name), index) for name in _ROW_FIELDS})

    def confusion_matrix(self) -> Floats:
        """Return the number of rows of each true class and predicted class, in the shape [true, predicted]."""
        n_classes = self.scores.shape[1]
        return crosstab(self.labels, self.predicted, (n_classes, n_classes))

    def weighted_confusion_matrix(self) -> Floats:
        """Return the total weight of each true class and predicted class. Without weights, each row counts 1."""
        n_classes = self.scores.shape[1]
        return crosstab(self.labels, self.predicted, (n_classes, n_classes), self.weights)

    @property
    def weighted_costs(self) -> Floats | None:
        """Return what a mistake on each row would cost, over all the rows of the population that it stands for."""
        return self.costs if self.costs is None or self.weights is None else self.costs * self.weights

    def total_cost(self) -> float:
        """Return the sum of the costs of the mistakes."""
        costs = self.weighted_costs
        assert costs is not None
        return float(costs[self.predicted != self.labels].sum())


def training_recalls(classifier: Classifier, data: Dataset, rows: Ints) -> Floats:
    """Return a model's weighted recall of each class on its own training rows.

    A large table is sampled, and every model of that table gets the same sample, so that their recalls can be compared.
    """
    rows = data.subsample(rows, _MAX_ROWS_PER_CLASS)
    matrix = HeldOutPredictions.from_classifier(classifier, data, rows).weighted_confusion_matrix()
    recalls: Floats = matrix.diagonal() / np.maximum(matrix.sum(axis=1), TINY)
    return recalls


def _take(array: Any, index: Ints) -> Any:
    """Index an array that may be None."""
    return None if array is None else array[index]
