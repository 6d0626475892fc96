"""From the trials' held-out answers to an estimate for the final model, which was tested on no row itself."""

from dataclasses import replace
from math import sqrt

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, crosstab
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import TrainingPlan
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.forms.classifier import Classifier

_MOST_ROWS = 20_000  # Of each class. Plenty to compare two models on.


def estimate_final(
    final: Classifier,
    of_reported_folds: list[Classifier],
    held_out: HeldOutPredictions,
    data: Dataset,
    plan: TrainingPlan,
    seed: int,
) -> HeldOutPredictions:
    """The held-out answers, moved to the final model's false positive rate if its trials' is unlike it.

    A model's FPR on new rows follows closely from that on its own training rows, since negatives are many and each
    sways it little. Its TPR does not, so that is still measured: on held-out rows, at that FPR.
    """
    tested = zip(of_reported_folds, (trial.sample for trial in plan.inner_folds if trial.is_reported), strict=True)
    recalls = np.array([training_recalls(one, data, sample.grow) for one, sample in [(final, plan.final), *tested]])
    held_out = replace(held_out, training_recalls=recalls)
    if data.positive is None:
        return held_out
    negative = 1 - data.positive
    flagged = held_out.predicted[held_out.labels == negative] == data.positive
    alarms, more_alarms = int(flagged.sum()), (recalls[1:, negative].mean() - recalls[0, negative]) * len(flagged)
    if abs(more_alarms) <= sqrt(alarms * (1 - alarms / max(len(flagged), 1)) + 1):  # Within a standard error.
        return held_out
    more_found = recalls[0, data.positive] - recalls[1:, data.positive].mean()
    return _recut(held_out, data.positive, round(alarms + more_alarms), more_found, seed)


def training_recalls(classifier: Classifier, data: Dataset, rows: Ints) -> Floats:
    """[classes]: a model's recalls on rows that it was trained on. Of many, every model gets the same ones."""
    rows = data.subsample(rows, _MOST_ROWS)
    matrix = crosstab(data.labels[rows], classifier.predict(data.values, rows).label, (data.n_classes,) * 2)
    recalls: Floats = matrix.diagonal() / np.maximum(matrix.sum(axis=1), TINY)
    return recalls


def _recut(
    held_out: HeldOutPredictions, positive: int, alarms: int, more_found: float, seed: int
) -> HeldOutPredictions:
    """Flag rows from the likeliest down, those flagged already first, until there are so many false positives.

    A model with fewer false positives may simply be better. So the TPR falls by no more than `more_found`, the final
    model's lead on training rows, says that it should.
    """
    shuffled = np.random.default_rng(seed).permutation(len(held_out))  # Ties must not follow the labels.
    rank = held_out.scores[:, positive] + (held_out.predicted == positive)
    order = shuffled[(-rank[shuffled]).argsort(kind="stable")]
    n_flagged = np.cumsum(held_out.labels[order] != positive).searchsorted(alarms, side="right")
    predicted = np.full(len(order), 1 - positive)
    predicted[order[:n_flagged]] = positive
    positives = order[held_out.labels[order] == positive]
    found = np.count_nonzero(held_out.predicted[positives] == positive)
    predicted[positives[: max(round(found + min(more_found, 0) * len(positives)), 0)]] = positive
    return replace(held_out, predicted=predicted, is_adjusted=True)
