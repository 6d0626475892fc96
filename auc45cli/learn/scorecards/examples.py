"""The rows that a scorecard is fitted to: real ones and, where rare rows are few, a teacher's."""

from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import split_in_halves
from auc45cli.learn.growth.teacher import promising_columns, taught_rows
from auc45cli.learn.search.ranks import RankedColumns, rank_columns
from auc45cli.learn.settings import ScorecardSettings
from auc45cli.model.tree import at_root

_MADE_UP = 5000
_TEACHERS_WORTH = 300  # Rare rows. With so many, the real rows weigh as much as the made-up ones.
_SHARPNESS = 2.5  # A mean of trees is too unsure, so its odds are raised to this power.
_PRIOR_ROWS = 2  # Rare rows' worth of each class that every category's risk starts from.
_MOST_ROWS, _MOST_ROWS_WITH_TEACHER = 25_000, 3000  # Of each class.


@dataclass(frozen=True)
class Examples:
    """The real rows come first."""

    ranks: RankedColumns
    columns: Ints  # Which of the table's columns these are.
    weights: Floats  # [2, rows]. As a negative and as a positive. Each sums to a half.
    n_real: int
    n_rare: int  # In the whole sample.
    risks: dict[int, Floats]  # For a column of the table that has many categories, the number that stands for each.


def real_examples(data: Dataset, rows: Ints, settings: ScorecardSettings, rng: np.random.Generator) -> Examples:
    """Of many rows, a sample; of many columns, the promising ones."""
    by_class = [rows[data.labels[rows] == label] for label in range(2)]
    most = _MOST_ROWS_WITH_TEACHER if settings.distil else _MOST_ROWS
    rows = np.concatenate([own if len(own) <= most else rng.permutation(own)[:most] for own in by_class])
    some, risks = _with_risks_for_categories(data.take(rows), settings)
    ranks, n_rare = rank_columns(some, 1), min(map(len, by_class))
    columns = promising_columns(ranks, np.arange(len(rows)))
    return Examples(ranks.of(columns), columns, balanced_weights(data, rows), len(rows), n_rare, risks)


def with_teacher(real: Examples, rng: np.random.Generator) -> Examples:
    if not len(real.columns) or not real.n_rare:
        return real
    data, positive = real.ranks.data, real.ranks.data.positive or 0
    values, votes = taught_rows(real.ranks, np.arange(real.n_real), _MADE_UP, rng)
    votes = normalize(normalize(votes**_SHARPNESS).T[[1 - positive, positive]])
    weights = normalize(np.hstack([real.n_rare * normalize(real.weights), _TEACHERS_WORTH * votes])) / 2
    both = Dataset(np.hstack([data.values, values]), data.n_categories, weights.argmax(axis=0), 2, 1)
    return replace(real, ranks=rank_columns(both, 1), weights=weights)


def balanced_weights(data: Dataset, rows: Ints) -> Floats:
    """[2, rows]: as a negative and as a positive. Each sums to a half."""
    is_positive = data.labels[rows] == data.positive
    return normalize(np.array([~is_positive, is_positive]) * (1.0 if data.weights is None else data.weights[rows])) / 2


def _with_risks_for_categories(data: Dataset, settings: ScorecardSettings) -> tuple[Dataset, dict[int, Floats]]:
    """A column of many categories could recall its own rows. So a row gets its category's risk in the other half."""
    many, risks = np.flatnonzero(data.n_categories > (settings.high_cardinality)), {}
    every = np.arange(len(data))
    half, weights = split_in_halves(data, at_root(every)), balanced_weights(data, every)
    prior = _PRIOR_ROWS * 0.5 / max(data.class_counts().min(), 1)
    for column in many.tolist():
        values, n_values = data.values[column], int(data.n_categories[column])
        known = np.flatnonzero(~np.isnan(values))
        category = values[known].astype(np.intp)
        sums = np.array([crosstab(half[known], category, (2, n_values), own[known]) for own in weights])
        values[known] = normalize(sums + prior, axis=0)[1, 1 - half[known], category]
        risks[column] = normalize(sums.sum(axis=1) + prior, axis=0)[1]
    return replace(
        data, n_categories=np.where(np.isin(np.arange(len(data.n_categories)), many), 0, data.n_categories)
    ), risks
