"""Columns that have one value in nearly every row, as counts of words and 0/1 codes do. Only the rest is looked at."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Ints, run_offsets

_MOST_SHARE = 0.15  # Of a column's rows, that have another value.
_LEAST_CELLS = 2**19  # In all such columns. With fewer, the usual way is as quick.
_BLOCK_CELLS, _BLOCK_COLUMNS = 2**17, 400  # A block holds about so many unusual cells, in at most so many columns.


@dataclass(frozen=True)
class SparseBlock:
    """Some columns' unusual cells, row by row."""

    columns: Ints
    usual: Ints  # [columns]. Each one's usual code.
    lengths: Ints  # [rows]
    starts: Ints  # [rows]
    place: Ints  # [cells]. Of its column among `columns`.
    code: Ints  # [cells]

    def cells_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """How many unusual cells each of these rows has, and which they are, end to end."""
        lengths = self.lengths.take(rows)
        cells = (self.starts.take(rows) - run_offsets(lengths)).repeat(lengths)
        cells += np.arange(len(cells))
        return lengths, cells


def sparse_blocks(codes: Ints, candidates: Ints) -> list[SparseBlock]:
    """Of [columns, rows] codes, those candidates that are sparse, in their order."""
    if len(candidates) * codes.shape[1] < _LEAST_CELLS:
        return []
    sample = np.sort(codes[:, :: codes.shape[1] // 64 + 1][candidates], axis=1)
    usual = sample[:, sample.shape[1] // 2]
    is_likely = (sample != usual[:, None]).mean(axis=1) <= 2 * _MOST_SHARE
    columns, usual = candidates[is_likely], usual[is_likely]
    cells = np.array([np.count_nonzero(codes[at] != code) for at, code in zip(columns, usual, strict=True)], np.intp)
    is_sparse = cells <= _MOST_SHARE * codes.shape[1]
    columns, usual, cells = columns[is_sparse], usual[is_sparse], cells[is_sparse]
    if len(columns) * codes.shape[1] < _LEAST_CELLS:
        return []
    n_blocks = max(cells.sum() // max(_BLOCK_CELLS, 4 * codes.shape[1]), len(columns) // _BLOCK_COLUMNS) + 1
    return [_block(codes, columns[some], usual[some]) for some in np.array_split(np.arange(len(columns)), n_blocks)]


def _block(codes: Ints, columns: Ints, usual: Ints) -> SparseBlock:
    own = codes[columns]
    row, place = np.divmod(np.flatnonzero((own != usual[:, None]).T), len(columns))
    lengths = np.bincount(row, minlength=codes.shape[1])
    return SparseBlock(columns, usual, lengths, run_offsets(lengths), place, own[place, row].astype(np.intp))
