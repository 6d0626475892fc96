"""This module prepares the examples that a scorecard is fitted to: real rows and, for distillation, synthetic ones.

Every example has two weights, one as a negative and one as a positive. One of a real row's weights is 0. A synthetic
row has a soft label from the teacher, which is a random forest, so both of its weights may be above 0.
"""

from dataclasses import dataclass, replace
from math import log, sqrt

import numpy as np

from auc45cli.arrays import TINY, Bools, Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.growth.distil import screen_columns, synthetic_rows
from auc45cli.learn.rare_categories import category_counts, rare_categories
from auc45cli.learn.scorecards.binning import AVERAGE, Binning
from auc45cli.learn.scorecards.stability import unstable_columns
from auc45cli.learn.search.ranks import RankedColumns, rank_columns

# The synthetic rows weigh as much as a real sample with this many rare rows, so they matter less as real rows increase.
_SYNTHETIC_WEIGHT_IN_RARE_ROWS = 220
_SYNTHETIC_EVIDENCE_IN_RARE_ROWS = 100  # They locate a threshold about as precisely as this many rare rows would.
_SHARPENING_POWER = 2.0  # An average of trees is underconfident, so the forest's odds are raised to this power.
MAX_ROWS_PER_CLASS = 50_000  # This bounds the time of a fit.

_MAX_NAMED_CATEGORIES = 30  # A column's bins list at most this many categories in all.
# A part of the rows differs from the rest if its rate does by this many standard errors.
_STANDARD_ERRORS_TO_DIFFER = 2.5
_TYPICAL_POOL_SHARE = 1 / 3  # If the unnamed categories hold this share of the rows, they are a typical value.


@dataclass(frozen=True, kw_only=True)
class Teacher:
    """These settings trade the quality of a distillation against its time."""

    n_trees: int
    n_synthetic_rows: int
    max_real_rows_per_class: int  # So many real rows go with the synthetic ones.


@dataclass(frozen=True)
class Examples:
    """This class holds the weighted rows that a scorecard is fitted to. The real rows precede any synthetic ones.

    Their columns are a selection of the table's. In a nominal column, the last category pools all that are not named.
    """

    real: RankedColumns  # The real rows.
    values: Floats  # Shape [columns, rows].
    weights: Floats  # Shape [2, rows]. The weights as a negative and as a positive, which add up to 1 in all.
    population_weights: Floats  # Shape [real rows].
    n_effective: float  # A mean log loss times this number is a log likelihood.
    unsplit: tuple[Binning, ...]  # For each column, the binning that has only one bin.
    missing_differs: Bools  # Shape [columns]. Whether the real rows show that a missing value has a risk of its own.
    table_columns: Ints  # Shape [columns]. The index of each column in the table.
    pooled_codes: dict[int, Ints]  # The `Recoding` of the nominal columns, by their indexes in the table.

    @property
    def n_real(self) -> int:
        """Return the number of real rows."""
        return len(self.population_weights)

    @property
    def has_synthetic_rows(self) -> bool:
        """Return whether a teacher has added rows, whose labels have far less noise than real ones."""
        return bool(self.values.shape[1] > self.n_real)

    @property
    def n_rare(self) -> int:
        """Return the number of real rows of the rarer class."""
        return int(self.real.data.class_counts().min())

    def on_table(self, binning: Binning) -> Binning:
        """Return a binning of the examples as one of the table's own column and categories."""
        column = int(self.table_columns[binning.column])
        groups = binning.groups and tuple(np.take(binning.groups, self.pooled_codes[column]).tolist())
        return replace(binning, column=column, groups=groups)


def real_examples(
    data: Dataset, rows: Ints, rng: np.random.Generator, max_rows_per_class: int = MAX_ROWS_PER_CLASS
) -> Examples:
    """Return real rows as examples. If there are many rows or columns, keep a sample and the most promising columns."""
    sample = _sample_of_each_class(data, rows, max_rows_per_class, rng)
    sampled = data.take(sample)
    population_weights = sampled.population.row_weights()
    population_weights = population_weights * _class_factors(data.population, rows, sample)[sampled.labels]

    pooled_codes = {}
    n_categories = sampled.n_categories.copy()
    for column in np.flatnonzero(n_categories).tolist():
        pooled_codes[column] = codes = _pool_categories(sampled, column)
        values = sampled.values[column]
        values[:] = np.append(codes, np.nan).take(np.nan_to_num(values, nan=-1).astype(np.intp))
        n_categories[column] = codes[-1] + 1
    sampled = replace(sampled, n_categories=n_categories)
    sampled.values[unstable_columns(sampled, sample)] = np.nan  # A column with no values gets no bins.
    ranks = rank_columns(sampled, 1)
    columns = screen_columns(ranks, np.arange(len(sample)))
    return _examples_of(ranks.select_columns(columns), columns, pooled_codes, population_weights)


def _examples_of(
    ranks: RankedColumns, columns: Ints, pooled_codes: dict[int, Ints], population_weights: Floats
) -> Examples:
    values = ranks.data.values
    weights, n_effective = evidence_weights(ranks.data, np.arange(len(ranks.data)))
    missing_excess = _excess_positives(np.isnan(values) @ weights.T, weights.sum(axis=1), n_effective)
    return Examples(
        real=ranks,
        values=values,
        weights=weights,
        population_weights=population_weights,
        n_effective=n_effective,
        unsplit=tuple(_unsplit(ranks.data, column, weights, n_effective) for column in range(len(columns))),
        missing_differs=np.abs(missing_excess) >= _STANDARD_ERRORS_TO_DIFFER,
        table_columns=columns,
        pooled_codes=pooled_codes,
    )


def _sample_of_each_class(data: Dataset, rows: Ints, max_rows: int, rng: np.random.Generator) -> Ints:
    by_class = [rows[data.labels[rows] == label] for label in range(2)]
    return np.concatenate([own if len(own) <= max_rows else rng.permutation(own)[:max_rows] for own in by_class])


def _class_factors(data: Dataset, rows: Ints, sample: Ints) -> Floats:
    """Return the factor for each class that makes a sample as heavy as the rows that it was drawn from."""
    factors: Floats = data.class_totals(rows) / np.maximum(data.class_totals(sample), TINY)
    return factors


def _pool_categories(data: Dataset, column: int) -> Ints:
    """Return the new code of each category of a column, and last that of the pool, which unseen categories join.

    Of too many categories, those that clearly differ from the rest keep a code of their own, and then the commonest.
    """
    counts = category_counts(data, column)
    sizes = counts.sum(axis=1)
    class_counts = data.class_counts()
    is_named = (sizes > 0) & ~rare_categories(counts, class_counts)
    if is_named.sum() > _MAX_NAMED_CATEGORIES:
        evidence = np.abs(_excess_positives(counts / len(data), class_counts / len(data), len(data)))
        # Of so many normal variables, only about one is above this.
        is_clear = evidence > sqrt(2 * log(is_named.sum())) - 0.5
        order = np.lexsort((-sizes, -evidence * is_clear, ~is_named))
        is_named[order[_MAX_NAMED_CATEGORIES:]] = False
    pool = is_named.sum()
    return np.append(np.where(is_named, np.cumsum(is_named) - 1, pool), pool)


def _unsplit(data: Dataset, column: int, weights: Floats, n_effective: float) -> Binning:
    """Return a column's binning of one bin. The pool of categories is AVERAGE, unless it is riskier or typical."""
    pool = int(data.n_categories[column]) - 1
    if pool < 0:
        return Binning(column)
    in_pool = weights @ (data.values[column] == pool)
    is_riskier = _excess_positives(in_pool[None], weights.sum(axis=1), n_effective)[0] >= _STANDARD_ERRORS_TO_DIFFER
    is_learnt = is_riskier or in_pool.sum() >= _TYPICAL_POOL_SHARE or not pool
    return Binning(column, groups=(*[0] * pool, 0 if is_learnt else AVERAGE))


def _excess_positives(parts: Floats, totals: Floats, n_effective: float) -> Floats:
    """Return by how many standard errors the rate of each part of the rows exceeds that of the other rows.

    `parts` has the shape [parts, 2], and `totals` the shape [2]. They hold shares of all the rows, with the negatives
    first. The result is the signed root of the G statistic, which is reliable even for a few rows.
    """
    observed = np.array([parts, np.maximum(totals - parts, 0)])  # Shape [inside and outside, parts, 2].
    expected = observed.sum(axis=2, keepdims=True) * totals
    ratios = np.maximum(observed, TINY) / np.maximum(expected, TINY)
    g_statistics = 2 * n_effective * (observed * np.log(ratios)).sum(axis=(0, 2))
    excess: Floats = np.sign(observed[0, :, 1] - expected[0, :, 1]) * np.sqrt(np.abs(g_statistics))
    return excess


def with_synthetic_rows(real: Examples, teacher: Teacher, rng: np.random.Generator) -> Examples:
    """Return real examples, followed by synthetic rows that a random forest has labelled. The classes weigh alike."""
    data = real.real.data
    all_rows = np.arange(len(data))
    positive = data.positive or 0
    # The values have the shape [columns, synthetic rows], and the probabilities [synthetic rows, classes].
    synthetic_values, probabilities = synthetic_rows(
        real.real, all_rows, teacher.n_synthetic_rows, rng, teacher.n_trees
    )
    sharpened = normalize(probabilities**_SHARPENING_POWER)
    synthetic_weights = _SYNTHETIC_WEIGHT_IN_RARE_ROWS * normalize(sharpened.T[[1 - positive, positive]])
    sample = _sample_of_each_class(data, all_rows, teacher.max_real_rows_per_class, rng)
    real_weights = real.n_rare * normalize(real.weights[:, sample])
    factors = _class_factors(replace(data, weights=real.population_weights), all_rows, sample)
    return replace(
        real,
        values=np.hstack([data.values.take(sample, axis=1), synthetic_values]),
        weights=normalize(np.hstack([real_weights, synthetic_weights])) / 2,
        population_weights=real.population_weights[sample] * factors[data.labels[sample]],
        n_effective=2 * (real.n_rare + _SYNTHETIC_EVIDENCE_IN_RARE_ROWS),
    )


def balanced_weights(data: Dataset, rows: Ints) -> Floats:
    """Return each row's weight as a negative and as a positive, with shape [2, rows]. Each class sums to a half."""
    is_positive = data.labels[rows] == data.positive
    row_weights = 1.0 if data.weights is None else data.weights[rows]
    return normalize(np.array([~is_positive, is_positive]) * row_weights) / 2


def evidence_weights(data: Dataset, rows: Ints) -> tuple[Floats, float]:
    """Return weights that leave each class as heavy as its number of rows, and their effective sample size.

    A test of significance needs such weights. They are laid out as `balanced_weights` are. The effective sample size is
    less than the number of rows if the weights are unequal, or if the rows of a group share their labels.
    """
    is_positive = data.labels[rows] == data.positive
    class_shares = normalize(sum_by(is_positive.astype(np.intp), None, 2))
    weights = 2 * balanced_weights(data, rows) * class_shares[:, None]
    residuals = weights.sum(axis=0) * (is_positive - class_shares[1])
    variance = residuals @ residuals
    if data.groups is not None:
        variance = max(variance, np.square(sum_by(data.groups[rows], residuals, 0)).sum())
    return weights, float(class_shares.prod() / variance) if variance else len(rows)
