"""Each column coded once as small integers, so that the search sorts and counts integers only."""

from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, run_firsts
from auc45cli.data.dataset import Dataset
from auc45cli.threads import in_order

MISSING = 0  # The code of a missing value. Known values count from 1.
WORTH_THREADS = 2**17  # Fewer array elements than this are done before a thread has started.


@dataclass(frozen=True)
class Ranks:
    data: Dataset
    codes: list[Ints]  # For each column, [rows]: a value's rank among the distinct ones, or its category.
    n_codes: Ints  # [columns]. MISSING counts as one.
    examples: list[Ints]  # For each ordered column, a row that holds each distinct value.

    def of(self, columns: Ints) -> "Ranks":
        """Just these columns, which are in order."""
        if len(columns) == len(self.codes):
            return self
        data = replace(self.data, values=self.data.values[columns], levels=self.data.levels[columns])
        return Ranks(
            data, [self.codes[at] for at in columns], self.n_codes[columns], [self.examples[at] for at in columns]
        )

    def value(self, column: Ints, code: Ints) -> Floats:
        """The values that some codes of ordered columns stand for."""
        rows = np.empty(len(column), np.intp)
        for one in set(column.tolist()):
            here = column == one
            rows[here] = self.examples[one][code[here] - 1]
        values: Floats = self.data.values[column, rows]
        return values


def rank_columns(data: Dataset, jobs: int | None) -> Ranks:
    def code(column: int) -> tuple[Ints, int, Ints]:
        values, levels = data.values[column], int(data.levels[column])
        if levels:
            return np.fmax(values + 1, MISSING).astype(np.min_scalar_type(levels)), levels + 1, np.empty(0, np.intp)
        order, ordered = _sort_known(values)
        new = run_firsts(ordered)
        n_distinct = int(np.count_nonzero(new))
        codes = np.zeros(len(values), np.min_scalar_type(n_distinct))
        codes[order] = np.cumsum(new, dtype=codes.dtype)
        return codes, n_distinct + 1, order[new].astype(np.min_scalar_type(len(values)))

    coded = list(in_order(code, range(len(data.levels)), jobs if len(data) * 8 > WORTH_THREADS else 1))
    return Ranks(data, [one[0] for one in coded], np.array([one[1] for one in coded]), [one[2] for one in coded])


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
