"""Each column coded once as small integers, so that the search sorts and counts integers only."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start
from auc45cli.data.dataset import Dataset
from auc45cli.learn.search.sparse import SparseBlock, sparse_blocks
from auc45cli.threads import parallel_map

MISSING = 0  # The code of a missing value. Known values count from 1.
WORTH_THREADS = 2**17  # Fewer array elements than this are done before a thread has started.


@dataclass(frozen=True)
class RankedColumns:
    data: Dataset
    codes: Ints  # [columns, rows]. A value's rank among the distinct ones, or its category.
    n_codes: Ints  # [columns]. MISSING counts as one.
    examples: list[Ints]  # For each ordered column, a row that holds each distinct value.

    @cached_property
    def by_kind(self) -> tuple[Ints, Ints]:
        """The ordered columns and the nominal ones, each from the fewest codes up, so that neighbours are alike."""
        by_width = np.argsort(self.n_codes, kind="stable")
        is_nominal = self.data.n_categories[by_width] > 0
        return by_width[~is_nominal], by_width[is_nominal]

    @cached_property
    def sparse(self) -> list[SparseBlock]:
        return [block for kind in self.by_kind for block in sparse_blocks(self.codes, kind)]

    def of(self, columns: Ints) -> "RankedColumns":
        """Just these columns, which are in order."""
        if len(columns) == len(self.codes):
            return self
        data = replace(self.data, values=self.data.values[columns], n_categories=self.data.n_categories[columns])
        return RankedColumns(data, self.codes[columns], self.n_codes[columns], [self.examples[at] for at in columns])

    def value(self, column: Ints, code: Ints) -> Floats:
        """The values that some codes of ordered columns stand for."""
        rows = np.empty(len(column), np.intp)
        for one in set(column.tolist()):
            here = column == one
            rows[here] = self.examples[one][code[here] - 1]
        values: Floats = self.data.values[column, rows]
        return values


def rank_columns(data: Dataset, jobs: int | None) -> RankedColumns:
    widest = max(len(data) * (not data.n_categories.all()), data.n_categories.max(initial=0))
    codes = np.zeros(data.values.shape, np.min_scalar_type(widest))

    def code(column: int) -> Ints:
        if data.n_categories[column]:
            codes[column] = np.fmax(data.values[column] + 1, MISSING)
            return np.empty(0, np.intp)
        if (small := _small_integers(data.values[column])) is not None:  # Counting beats sorting.
            holder = np.full(small.max() + 1, -1)
            holder[small] = np.arange(len(small))
            codes[column] = np.cumsum(holder >= 0).take(small)
            return holder[holder >= 0]
        order, ordered = _sort_known(data.values[column])
        new = is_run_start(ordered)
        codes[column][order] = np.cumsum(new, dtype=codes.dtype)
        examples: Ints = order.astype(codes.dtype)[new]
        return examples

    examples = list(parallel_map(code, range(len(codes)), jobs if len(data) * 8 > WORTH_THREADS else 1))
    return RankedColumns(data, codes, data.n_categories + np.array([len(rows) + 1 for rows in examples]), examples)


def _small_integers(values: Floats) -> Ints | None:
    """The values less the least, if they are all whole and span no more than their number."""
    if not values[0].is_integer() or not float(values.max()) - float(least := values.min()) <= len(values):
        return None
    small: Ints = (values - least).astype(np.intp)
    return small if (small + least == values).all() else None


def _sort_known(values: Floats) -> tuple[Ints, Floats]:
    """The rows with a value, in order of value, and those values.

    Sorting integers is several times faster than argsort, so each row number rides in the low bits
    of its value. That misplaces only values that agree in all other bits, and a merge sort of nearly
    sorted data puts those right in one pass.
    """
    rows = np.flatnonzero(values == values)
    row_mask = (1 << len(values).bit_length()) - 1
    keys = values.take(rows).view(np.int64)
    keys ^= (keys >> 63) & np.iinfo(np.int64).max  # Negative floats' bits run backwards.
    keys &= ~row_mask
    keys |= rows
    keys.sort()
    keys &= row_mask
    ordered = values.take(keys)
    if (ordered[1:] < ordered[:-1]).any():
        mend = ordered.argsort(kind="stable")
        return keys.take(mend), ordered.take(mend)
    return keys, ordered
