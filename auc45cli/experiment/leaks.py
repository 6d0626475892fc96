"""Columns that give the target away by themselves, as one that was filled in after the outcome does."""

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.learn.estimate import training_recalls
from auc45cli.learn.growth.grow import Level, at_roots, grow_tree
from auc45cli.learn.search.criteria import BASELINE
from auc45cli.learn.search.ranks import rank_columns
from auc45cli.learn.settings import Settings
from auc45cli.model.forms.classifier import Classifier

_LEAST_ROWS, _LEAST_RARE_ROWS = 30, 3  # In fewer, a column may part the classes by chance.
_ROWS_A_CATEGORY = 4  # So may one with smaller categories.
_TOO_GOOD = 0.99  # An AUC, or a mean recall.
_WORTH_A_LOOK = 0.95  # A model that does no better on its own rows has found no such column.
_MOST_ROWS = 5000  # Of each class.
_ONE_TEST = Settings(impurity="auc", multiway=True, max_depth=1, jobs=1)


def leaking_columns(classifier: Classifier, data: Dataset) -> list[int]:
    counts = data.class_counts()
    if len(data) < _LEAST_ROWS or np.sort(counts)[-2] < _LEAST_RARE_ROWS:
        return []
    recall = training_recalls(classifier, data, np.arange(len(data))).mean()
    if recall < _WORTH_A_LOOK:
        return []
    rows = data.subsample(np.arange(len(data)), _MOST_ROWS)
    some, levels = data.take(rows), list[Level]()
    grow_tree(rank_columns(some, 1), at_roots(some, [np.arange(len(some))]), _ONE_TEST, levels.append)
    leaks = set(np.flatnonzero(BASELINE + levels[0].offered.gain[:, 0] >= _TOO_GOOD).tolist()) if levels else set()
    if recall >= _TOO_GOOD and len(classifier.used_columns()) == 1:  # It may take several tests, as with many classes.
        leaks |= classifier.used_columns()
    return sorted(column for column in leaks if data.n_categories[column] * _ROWS_A_CATEGORY <= len(data))
