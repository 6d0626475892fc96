"""This module encodes each column once as small integers, so that the search only sorts and counts integers.

It also indexes the sparse columns, which have one value in nearly every row, as word counts and one-hot columns do.
The search then visits only the cells that have another value.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auc45cli.arrays import Floats, Ints, is_run_start, run_offsets
from auc45cli.data.dataset import Dataset
from auc45cli.threads import parallel_map

MISSING = 0  # This is the code of a missing value. The codes of known values start at 1.
MIN_ELEMENTS_FOR_THREADS = 2**17  # Work on fewer array elements than this is finished before a thread has started.
_SORTING_COST = 8  # To decide on threads, sorting a row is counted as work on this many array elements.

_MAX_UNUSUAL_SHARE = 0.15  # A column is sparse if at most this share of its rows differ from its usual value.
_MIN_SPARSE_CELLS = 2**19  # If the sparse columns have fewer cells in all, it is as fast to treat them as dense.
_SPARSITY_SAMPLE_ROWS = 64  # A sample of about this many rows rules out most dense columns without a full pass.
# A sparse block holds about this many unusual cells, in about this many columns at most.
_UNUSUAL_CELLS_PER_BLOCK = 2**17
_MAX_COLUMNS_PER_BLOCK = 400
# Searching a block takes a pass over the rows, so on a long table a block holds this many unusual cells per row.
_UNUSUAL_CELLS_PER_ROW = 4


@dataclass(frozen=True)
class SparseBlock:
    """A sparse block lists the cells of some columns that differ from their column's usual value.

    The cells are stored row by row, as in a compressed sparse row (CSR) matrix.
    """

    columns: Ints  # Shape [block columns]. The index of each column in the table.
    usual_code: Ints  # Shape [block columns].
    row_length: Ints  # Shape [rows]. The number of unusual cells in each row.
    row_start: Ints  # Shape [rows]. The index of each row's first unusual cell.
    cell_column: Ints  # Shape [cells]. The index of each cell's column within `columns`.
    cell_code: Ints  # Shape [cells].

    def cells_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the number of unusual cells in each of these rows, and the indexes of those cells, row by row."""
        lengths = self.row_length.take(rows)
        # A row's cells are consecutive both in the block and in the result, so the two indexes differ by a constant.
        cells = (self.row_start.take(rows) - run_offsets(lengths)).repeat(lengths)
        cells += np.arange(len(cells))
        return lengths, cells


@dataclass(frozen=True)
class RankedColumns:
    """This class holds a data set together with the integer code of each of its cells."""

    data: Dataset
    # Shape [columns, rows]. The rank of a value among its column's distinct values, or the number of its category.
    # Both count from 1.
    codes: Ints
    n_codes: Ints  # Shape [columns]. The number of codes in each column, including MISSING.
    # Each numeric column has an array of shape [distinct values], which gives a row that holds each value. The array
    # of a nominal column is empty.
    example_rows: list[Ints]

    @cached_property
    def columns_by_kind(self) -> tuple[Ints, Ints]:
        """Return the numeric columns and the nominal columns.

        Both are sorted by their number of codes, so that columns that are searched together need about as many bits.
        """
        by_n_codes = np.argsort(self.n_codes, kind="stable")
        is_nominal = self.data.n_categories[by_n_codes] > 0
        return by_n_codes[~is_nominal], by_n_codes[is_nominal]

    @cached_property
    def sparse_blocks(self) -> list[SparseBlock]:
        """Return the sparse columns, in blocks that are all numeric or all nominal."""
        return [block for columns in self.columns_by_kind for block in _find_sparse_blocks(self.codes, columns)]

    def select_columns(self, columns: Ints) -> "RankedColumns":
        """Return only the given columns, which must be in rising order."""
        if len(columns) == len(self.codes):
            return self
        data = replace(self.data, values=self.data.values[columns], n_categories=self.data.n_categories[columns])
        example_rows = [self.example_rows[column] for column in columns]
        return RankedColumns(data, self.codes[columns], self.n_codes[columns], example_rows)

    def decode(self, columns: Ints, codes: Ints) -> Floats:
        """Return the value that each code stands for in the corresponding column, which must be numeric."""
        rows = np.empty(len(columns), np.intp)
        for column in set(columns.tolist()):
            in_column = columns == column
            rows[in_column] = self.example_rows[column][codes[in_column] - 1]
        values: Floats = self.data.values[columns, rows]
        return values


def rank_columns(data: Dataset, jobs: int | None) -> RankedColumns:
    """Encode every column of a data set, using up to `jobs` threads."""
    max_rank = 0 if data.n_categories.all() else len(data)
    max_code = max(max_rank, data.n_categories.max(initial=0))
    codes = np.zeros(data.values.shape, np.min_scalar_type(max_code))

    def encode(column: int) -> Ints:
        """Fill in a column's codes, and return its example rows."""
        values = data.values[column]
        if data.n_categories[column]:
            codes[column] = np.fmax(values + 1, MISSING)  # `fmax` replaces NaN by its other argument.
            return np.empty(0, np.intp)
        offsets = _integer_offsets(values)
        if offsets is not None:  # Small integers are ranked by marking those that occur, which is faster than a sort.
            row_with_offset = np.full(offsets.max() + 1, -1)
            row_with_offset[offsets] = np.arange(len(offsets))
            occurs = row_with_offset >= 0
            codes[column] = np.cumsum(occurs).take(offsets)
            return row_with_offset[occurs]
        order, sorted_values = _sort_known_values(values)
        is_new_value = is_run_start(sorted_values)
        codes[column][order] = np.cumsum(is_new_value, dtype=codes.dtype)
        rows: Ints = order.astype(codes.dtype)[is_new_value]
        return rows

    use_threads = len(data) * _SORTING_COST > MIN_ELEMENTS_FOR_THREADS
    example_rows = list(parallel_map(encode, range(len(codes)), jobs if use_threads else 1))
    n_codes = data.n_categories + np.array([len(rows) + 1 for rows in example_rows])
    return RankedColumns(data, codes, n_codes, example_rows)


def _integer_offsets(values: Floats) -> Ints | None:
    """Return the values minus their minimum, or None unless they are integers whose range is at most their number."""
    if not values[0].is_integer():
        return None
    minimum = values.min()
    has_small_range = float(values.max()) - float(minimum) <= len(values)  # This is false if any value is NaN.
    if not has_small_range:
        return None
    offsets: Ints = (values - minimum).astype(np.intp)
    return offsets if (offsets + minimum == values).all() else None


def _sort_known_values(values: Floats) -> tuple[Ints, Floats]:
    """Return the rows whose value is not missing, in order of value, and their values.

    Sorting integers is several times faster than `argsort`. So the bits of each float are read as an integer, and the
    lowest are overwritten with the row's index. That misplaces only values that agree in all their other bits, and a
    merge sort of nearly sorted data corrects those in one pass.
    """
    known_rows = np.flatnonzero(values == values)  # Only NaN differs from itself.
    row_mask = (1 << len(values).bit_length()) - 1
    keys = values.take(known_rows).view(np.int64)
    keys ^= (keys >> 63) & np.iinfo(np.int64).max  # Negative floats sort backwards unless their bits are flipped.
    keys &= ~row_mask
    keys |= known_rows
    keys.sort()
    order = np.bitwise_and(keys, row_mask, out=keys)
    sorted_values = values.take(order)
    if (sorted_values[1:] < sorted_values[:-1]).any():
        correction = sorted_values.argsort(kind="stable")
        return order.take(correction), sorted_values.take(correction)
    return order, sorted_values


def _find_sparse_blocks(codes: Ints, candidates: Ints) -> list[SparseBlock]:
    """Return those candidate columns that are sparse, in blocks that keep their order."""
    n_rows = codes.shape[1]
    if len(candidates) * n_rows < _MIN_SPARSE_CELLS:
        return []
    step = n_rows // _SPARSITY_SAMPLE_ROWS + 1
    sample = np.sort(codes[:, ::step][candidates], axis=1)  # This has the shape [candidates, sampled rows].
    usual_code = sample[:, sample.shape[1] // 2]  # A code that most rows have is also the median.
    # The limit is doubled here, to allow for the sampling error.
    may_be_sparse = (sample != usual_code[:, None]).mean(axis=1) <= 2 * _MAX_UNUSUAL_SHARE
    columns = candidates[may_be_sparse]
    usual_code = usual_code[may_be_sparse]

    counts = [np.count_nonzero(codes[column] != code) for column, code in zip(columns, usual_code, strict=True)]
    n_unusual = np.array(counts, np.intp)
    is_sparse = n_unusual <= _MAX_UNUSUAL_SHARE * n_rows
    columns = columns[is_sparse]
    usual_code = usual_code[is_sparse]
    if len(columns) * n_rows < _MIN_SPARSE_CELLS:
        return []

    cells_per_block = max(_UNUSUAL_CELLS_PER_BLOCK, _UNUSUAL_CELLS_PER_ROW * n_rows)
    n_blocks = max(n_unusual[is_sparse].sum() // cells_per_block, len(columns) // _MAX_COLUMNS_PER_BLOCK) + 1
    parts = np.array_split(np.arange(len(columns)), n_blocks)
    return [_build_sparse_block(codes, columns[part], usual_code[part]) for part in parts]


def _build_sparse_block(codes: Ints, columns: Ints, usual_code: Ints) -> SparseBlock:
    block_codes = codes[columns]
    is_unusual = (block_codes != usual_code[:, None]).T  # This has the shape [rows, block columns].
    cell_row, cell_column = np.divmod(np.flatnonzero(is_unusual), len(columns))
    row_length = np.bincount(cell_row, minlength=codes.shape[1])
    cell_code = block_codes[cell_column, cell_row].astype(np.intp)
    return SparseBlock(columns, usual_code, row_length, run_offsets(row_length), cell_column, cell_code)
