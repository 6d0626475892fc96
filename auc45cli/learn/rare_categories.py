"""This module pools the categories that have too few rows to show an effect, so that no test singles one out.

A learner sees each pool as one category. Afterwards the model is recoded, so that it sends rare and unseen categories
the same way, and names none of them.
"""

from dataclasses import replace

import numpy as np

from auc45cli.arrays import Bools, Ints, crosstab
from auc45cli.data.dataset import Dataset
from auc45cli.model.conditions import Recoding

# A category needs so many rows. Among many categories, more of them stand out by chance, so each needs more rows.
_MIN_ROWS = 5
_MANY_CATEGORIES = 50
_MIN_ROWS_AMONG_MANY = 10
_MIN_ROW_SHARE = 0.001
_ALWAYS_ENOUGH_ROW_SHARE = 1 / 60  # This lets a textbook table of a few rows keep all its categories.
# A smaller category still shows an effect if it holds this share of a class, and so many of the class's rows. In a
# tiny class, half of the rows are enough, but never fewer than the last number.
_MIN_CLASS_SHARE = 0.01
_MIN_CLASS_ROWS = 10
_MIN_TINY_CLASS_ROWS = 3


def category_counts(data: Dataset, column: int) -> Ints:
    """Return the number of rows of each category and class, in the shape [categories, classes]."""
    n_categories = int(data.n_categories[column])
    codes = np.nan_to_num(data.values[column], nan=n_categories).astype(np.intp)
    return crosstab(codes, data.labels, (n_categories + 1, data.n_classes))[:-1].astype(np.intp)


def rare_categories(counts: Ints, class_counts: Ints) -> Bools:
    """Return which categories are rare, given their `category_counts`. The commonest category never is.

    A category with no rows is rare only if some other category is.
    """
    sizes = counts.sum(axis=1)
    is_rare = ~_has_enough_rows(counts, class_counts, int(np.count_nonzero(sizes)))
    is_rare[sizes.argmax()] = False
    return is_rare if sizes[is_rare].any() else np.zeros(len(sizes), bool)


def _has_enough_rows(counts: Ints, class_counts: Ints, n_categories: int) -> Bools:
    """Return whether each row of `counts` could show an effect, in a column that has so many categories."""
    n_rows = int(class_counts.sum())
    min_rows = min(_MIN_ROWS, n_rows * _ALWAYS_ENOUGH_ROW_SHARE)
    if n_categories > _MANY_CATEGORIES:
        min_rows = _MIN_ROWS_AMONG_MANY
    min_class_rows = np.clip(class_counts / 2, _MIN_TINY_CLASS_ROWS, _MIN_CLASS_ROWS)
    holds_part_of_class = (counts >= np.maximum(min_class_rows, _MIN_CLASS_SHARE * class_counts)).any(axis=1)
    has_enough: Bools = (counts.sum(axis=1) >= max(min_rows, _MIN_ROW_SHARE * n_rows)) | holds_part_of_class
    return has_enough


def find_pools(data: Dataset) -> Recoding:
    """Return the pooled code of each category, for each column that has rare categories.

    If even the pool has too few rows, its categories are treated as the commonest category is.
    """
    class_counts = data.class_counts()
    pooled_codes = {}
    for column in np.flatnonzero(data.n_categories).tolist():
        counts = category_counts(data, column)
        is_rare = rare_categories(counts, class_counts)
        if is_rare.any():
            sizes = counts.sum(axis=1)
            codes = np.cumsum(~is_rare) - 1
            pool_counts = counts[is_rare].sum(axis=0, keepdims=True)
            has_own_code = _has_enough_rows(pool_counts, class_counts, int(np.count_nonzero(sizes)))[0]
            pool = codes[-1] + 1 if has_own_code else codes[sizes.argmax()]
            pooled_codes[column] = np.append(np.where(is_rare, pool, codes), pool)
    return pooled_codes


def with_pooled_codes(data: Dataset, pooled_codes: Recoding) -> Dataset:
    """Return the rows with the codes that `find_pools` gave."""
    if not pooled_codes:
        return data
    values = data.values.copy()
    n_categories = data.n_categories.copy()
    for column, codes in pooled_codes.items():
        # A missing value gets the index -1, which selects the NaN at the end.
        values[column] = np.append(codes, np.nan).take(np.nan_to_num(values[column], nan=-1).astype(np.intp))
        n_categories[column] = codes.max() + 1
    return replace(data, values=values, n_categories=n_categories)
