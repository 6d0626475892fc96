"""This module finds the columns that nearly give the target away, as one that is filled in after the outcome does."""

from collections.abc import Collection

import numpy as np

from auc45cli.arrays import TINY, crosstab
from auc45cli.data.dataset import Dataset
from auc45cli.data.loading.labelled_codes import reason_for_codes_of
from auc45cli.data.schema import Schema
from auc45cli.errors import quoted_list, shell_flag
from auc45cli.learn.single_columns import SingleColumnValidator

# With fewer rows than these, a column may separate the classes by chance.
_MIN_ROWS = 30
_MIN_CLASS_ROWS = 3
# A column is suspected if its mean recall over the classes reaches the first figure. If the rare class has fewer than
# so many rows, chance could do that, and the second figure applies.
_LEAKING_RECALL = 0.95
_LEAKING_RECALL_WITH_FEW_ROWS = 0.99
_FEW_CLASS_ROWS = 10
_MIN_DISTINCT_AMOUNTS = 10  # In a column with more values than this, 0 may be a way to write that there is none.
_MAX_ROWS_PER_CLASS = 2000
_MAX_NAMED_COLUMNS = 8


def leak_warnings(data: Dataset, schema: Schema, suspects: Collection[int]) -> list[str]:
    """Warn of the columns that leak. To save time, the others are examined only if one of the `suspects` does."""
    if len(data) < _MIN_ROWS or np.sort(data.class_counts())[-2] < _MIN_CLASS_ROWS:
        return []
    validator = SingleColumnValidator(data, _MAX_ROWS_PER_CLASS)
    if not any(_leaks(validator, column) for column in suspects):
        return []
    names = [column.name for index, column in enumerate(schema.columns) if _leaks(validator, index)]
    subject = quoted_list(names, _MAX_NAMED_COLUMNS)
    if len(names) > 1:
        subject = f"Each of {subject}"
    named = names[:_MAX_NAMED_COLUMNS]
    # A column of codes would take the place of the column that spells it out, so it must be ignored too.
    code_reasons = set(map(reason_for_codes_of, named))
    codes = [name for name, reason in schema.ignored.items() if reason in code_reasons]
    flags = " ".join(shell_flag("--ignore", name) for name in [*named, *codes])
    return [f"{subject} alone gives the target away, or nearly. If it leaks, add {flags}"]


def _leaks(validator: SingleColumnValidator, column: int) -> bool:
    """Return whether a column's value tells all the classes apart, or its absence tells one class from the rest."""
    class_counts = validator.data.class_counts()
    # A tiny class among many cannot be learnt from any column, so it is left out if two larger ones remain.
    is_large = class_counts >= _FEW_CLASS_ROWS
    has_large_classes = np.count_nonzero(is_large) >= 2
    is_counted = is_large if has_large_classes else class_counts >= _MIN_CLASS_ROWS
    required = _LEAKING_RECALL if has_large_classes else _LEAKING_RECALL_WITH_FEW_ROWS
    if validator.validate(column).recalls()[is_counted].mean() >= required:
        return True

    data = validator.data
    values = validator.values_of(column)
    is_absent = np.isnan(values)
    if not validator.is_nominal(column) and len(np.unique(values)) > _MIN_DISTINCT_AMOUNTS:
        is_absent |= values == 0
    present, absent = crosstab(is_absent.astype(np.intp), data.labels, (2, data.n_classes), data.weights)
    totals = present + absent
    absent_in_class = absent / np.maximum(totals, TINY)
    absent_in_rest = (absent.sum() - absent) / np.maximum(totals.sum() - totals, TINY)
    mean_recall = (1 + np.abs(absent_in_class - absent_in_rest)) / 2
    return bool((mean_recall[is_counted] >= required).any())
