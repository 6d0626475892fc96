"""This module finds the columns of codes that another column spells out, as `district` does for `district_code`.

The two columns split the rows alike, so only the one that gives readable rules is worth keeping.
"""

import re
from collections.abc import Mapping

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.kinds.category import Category
from auc45cli.data.loading.name_hints import NameHints

# With fewer rows than this for each category, two unrelated columns may split the rows alike by chance.
_MIN_ROWS_PER_CATEGORY = 5
_CODE_SHAPE = re.compile(r"[A-Za-z]{0,2}[-.\d]*\d[A-Za-z]?")


def reason_for_codes_of(label_name: str) -> str:
    """Return the reason to ignore a column of codes that the named column spells out."""
    return f"the codes of {label_name}"


def find_labelled_codes(columns: Mapping[int, Category], values: Floats) -> dict[int, str]:
    """Map the index of each column of codes to the name of a column that has one label for each of its codes.

    The keys of `columns` are indices into `values`, which has the shape [columns, rows].
    """
    codes = {index for index, column in columns.items() if _holds_codes(column)}
    if not codes:
        return {}
    # Columns that split the rows alike have categories of the same sizes, so few pairs need to be compared.
    labels_by_sizes: dict[bytes, list[int]] = {}
    for index, column in columns.items():
        if index not in codes and not _looks_coded(column):
            labels_by_sizes.setdefault(_category_sizes(values[index]).tobytes(), []).append(index)

    label_names = {}
    for index in sorted(codes):
        sizes = _category_sizes(values[index])
        if sizes.sum() < _MIN_ROWS_PER_CATEGORY * len(sizes):
            continue
        for label_index in labels_by_sizes.get(sizes.tobytes(), ()):
            if _determines(values[index], values[label_index]):
                label_names[index] = columns[label_index].name
                break
    return label_names


def _holds_codes(column: Category) -> bool:
    hints = NameHints(column.name)
    return (hints.is_code or hints.is_identifier) and _looks_coded(column)


def _looks_coded(column: Category) -> bool:
    """Return whether most categories are written like 011 or A12, and not in words."""
    n_coded = sum(_CODE_SHAPE.fullmatch(value) is not None for value in column.values)
    return 2 * n_coded > len(column.values)


def _with_missing_as_category(codes: Floats) -> Ints:
    return np.nan_to_num(codes + 1).astype(np.intp)


def _category_sizes(codes: Floats) -> Ints:
    """Return the numbers of rows of the categories, in increasing order. The missing value counts as a category."""
    sizes = np.bincount(_with_missing_as_category(codes))
    return np.sort(sizes[sizes > 0])


def _determines(codes: Floats, labels: Floats) -> bool:
    """Return whether all the rows that have one code also have one label."""
    row_codes = _with_missing_as_category(codes)
    row_labels = _with_missing_as_category(labels)
    label_of_code = np.zeros(row_codes.max() + 1, np.intp)
    label_of_code[row_codes] = row_labels
    return bool(np.array_equal(label_of_code[row_codes], row_labels))
