"""This module prepares the examples that a scorecard is fitted to: real rows and, for distillation, synthetic ones.

Every example has two weights, one as a negative and one as a positive. One of a real row's weights is 0. A synthetic
row has a soft label from the teacher, which is a random forest, so both of its weights may be above 0.
"""

from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import split_in_halves
from auc45cli.learn.growth.distil import screen_columns, synthetic_rows
from auc45cli.learn.search.ranks import RankedColumns, rank_columns
from auc45cli.learn.settings import ScorecardSettings
from auc45cli.model.tree import at_root

_N_SYNTHETIC_ROWS = 5000
# The synthetic rows weigh as much as a real sample with this many rare rows, so they matter less as real rows increase.
_SYNTHETIC_WEIGHT_IN_RARE_ROWS = 300
_SHARPENING_POWER = 2.5  # An average of trees is underconfident, so the forest's odds are raised to this power.
_PRIOR_ROWS = 2  # Target encoding smooths each category by adding the weight of this many rare rows to both classes.
# These bound the time of a fit. Fewer real rows are needed when synthetic ones are added.
_MAX_ROWS_PER_CLASS = 25_000
_MAX_ROWS_PER_CLASS_WHEN_DISTILLING = 3000


@dataclass(frozen=True)
class Examples:
    """This class holds the weighted rows that a scorecard is fitted to. The real rows precede any synthetic ones."""

    ranks: RankedColumns  # The values of the selected columns, prepared for the split search.
    columns: Ints  # Shape [selected columns]. The index of each in the whole table.
    weights: Floats  # Shape [2, rows]. The weights as a negative and as a positive. Each class sums to a half.
    n_real: int  # The number of real rows.
    n_rare: int  # The number of rows of the rarer class, before any sampling.
    # This maps each target-encoded column of the whole table to its categories' risks, with shape [categories].
    target_encodings: dict[int, Floats]

    @property
    def data(self) -> Dataset:
        """Return the values of the examples, in the selected columns."""
        return self.ranks.data


def real_examples(data: Dataset, rows: Ints, settings: ScorecardSettings, rng: np.random.Generator) -> Examples:
    """Return real rows as examples. If there are many rows or columns, keep a sample and the most promising columns."""
    by_class = [rows[data.labels[rows] == label] for label in range(2)]
    max_rows = _MAX_ROWS_PER_CLASS_WHEN_DISTILLING if settings.distil else _MAX_ROWS_PER_CLASS
    sampled_by_class = [
        class_rows if len(class_rows) <= max_rows else rng.permutation(class_rows)[:max_rows] for class_rows in by_class
    ]
    sample = np.concatenate(sampled_by_class)
    encoded, target_encodings = _target_encode(data.take(sample), settings.high_cardinality)
    ranks = rank_columns(encoded, 1)
    columns = screen_columns(ranks, np.arange(len(sample)))
    return Examples(
        ranks=ranks.select_columns(columns),
        columns=columns,
        weights=balanced_weights(data, sample),
        n_real=len(sample),
        n_rare=min(map(len, by_class)),
        target_encodings=target_encodings,
    )


def add_synthetic_rows(real: Examples, rng: np.random.Generator) -> Examples:
    """Return the real examples, followed by synthetic rows that a random forest has labelled."""
    if not len(real.columns) or not real.n_rare:
        return real
    data = real.ranks.data
    positive = data.positive or 0
    # The values have the shape [columns, synthetic rows], and the probabilities [synthetic rows, classes].
    synthetic_values, probabilities = synthetic_rows(real.ranks, np.arange(real.n_real), _N_SYNTHETIC_ROWS, rng)
    sharpened = normalize(probabilities**_SHARPENING_POWER)
    synthetic_weights = _SYNTHETIC_WEIGHT_IN_RARE_ROWS * normalize(sharpened.T[[1 - positive, positive]])
    real_weights = real.n_rare * normalize(real.weights)
    weights = normalize(np.hstack([real_weights, synthetic_weights])) / 2

    # A dataset needs hard labels, but the fit reads only the weights.
    labels = weights.argmax(axis=0)
    combined = Dataset(np.hstack([data.values, synthetic_values]), data.n_categories, labels, n_classes=2, positive=1)
    return replace(real, ranks=rank_columns(combined, 1), weights=weights)


def balanced_weights(data: Dataset, rows: Ints) -> Floats:
    """Return each row's weight as a negative and as a positive, with shape [2, rows]. Each class sums to a half."""
    is_positive = data.labels[rows] == data.positive
    row_weights = 1.0 if data.weights is None else data.weights[rows]
    return normalize(np.array([~is_positive, is_positive]) * row_weights) / 2


def _target_encode(data: Dataset, max_categories: int) -> tuple[Dataset, dict[int, Floats]]:
    """Make each column with too many categories numeric, by replacing each category with its risk.

    A category's risk is the positive share of its balanced weight. With many categories, that would memorise the
    labels, so the encoding is cross-fitted: each row gets its category's risk in the other half of the rows.

    Return the encoded dataset, and each encoded column's risks over all the rows. `data.values` is modified in place.
    """
    is_encoded = data.n_categories > max_categories
    rows = np.arange(len(data))
    half = split_in_halves(data, at_root(rows))  # Shape [rows]. Each entry is 0 or 1.
    weights = balanced_weights(data, rows)
    prior_weight = _PRIOR_ROWS * 0.5 / max(data.class_counts().min(), 1)  # The rare rows share a weight of 0.5.

    target_encodings = {}
    for column in np.flatnonzero(is_encoded).tolist():
        values = data.values[column]
        known = np.flatnonzero(~np.isnan(values))
        categories = values[known].astype(np.intp)
        shape = (2, int(data.n_categories[column]))
        # This has the shape [classes, halves, categories], with the negative class first.
        sums = np.array([crosstab(half[known], categories, shape, class_weights[known]) for class_weights in weights])
        risks_by_half = normalize(sums + prior_weight, axis=0)[1]
        values[known] = risks_by_half[1 - half[known], categories]
        target_encodings[column] = normalize(sums.sum(axis=1) + prior_weight, axis=0)[1]
    return replace(data, n_categories=np.where(is_encoded, 0, data.n_categories)), target_encodings
