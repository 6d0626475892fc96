"""This module defines the one record of held-out predictions, which policies, calibration and all figures read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab
from auc45cli.data.dataset import Dataset
from auc45cli.model.forms.classifier import Classifier

_ROW_FIELDS = ("labels", "predicted", "scores", "rows", "weights", "groups", "times", "costs", "folds")


@dataclass(frozen=True, kw_only=True)
class HeldOutPredictions:
    """This class holds predictions for labelled rows, each made by a model that did not see the row.

    The first dimension of each array is the row. An optional array is None if the data has nothing for it.
    """

    labels: Ints  # The true classes.
    predicted: Ints
    scores: Floats  # Shape [rows, classes].
    rows: Ints | None = None  # The index of each row in the data set that it was held out from.
    weights: Floats | None = None
    groups: Ints | None = None  # Rows of one group are not independent.
    times: Floats | None = None
    costs: Floats | None = None  # The cost of a mistake on each row.
    folds: Ints | None = None  # The fold that held each row out, if there were several. With times, a fold is a period.

    method: str = ""  # This says which rows these are, in the words of a report.
    # Shape [models, classes]. The recalls of the models on their own training rows show how much trainings differ.
    training_recalls: Floats | None = None
    is_adjusted: bool = False  # Whether the predictions were moved to the final model's false positive rate.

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
            weights=_take(data.weights, rows),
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
    def concatenate(folds: Sequence["HeldOutPredictions"], method: str = "") -> "HeldOutPredictions":
        """Pool the predictions of several folds."""
        arrays: dict[str, Any] = {
            name: np.concatenate([getattr(fold, name) for fold in folds])
            for name in _ROW_FIELDS
            if getattr(folds[0], name) is not None
        }
        arrays["folds"] = np.repeat(np.arange(len(folds)), list(map(len, folds)))
        return HeldOutPredictions(**arrays, method=method)

    def take(self, index: Ints) -> "HeldOutPredictions":
        """Return the predictions at the given positions."""
        return HeldOutPredictions(**{name: _take(getattr(self, name), index) for name in _ROW_FIELDS})

    def confusion_matrix(self) -> Floats:
        """Return the number of rows of each true class and predicted class, in the shape [true, predicted]."""
        n_classes = self.scores.shape[1]
        return crosstab(self.labels, self.predicted, (n_classes, n_classes))

    def total_cost(self) -> float:
        """Return the sum of the costs of the mistakes."""
        assert self.costs is not None
        return float(self.costs[self.predicted != self.labels].sum())


def _take(array: Any, index: Ints) -> Any:
    """Index an array that may be None."""
    return None if array is None else array[index]
