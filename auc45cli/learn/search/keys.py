"""From a frontier's rows to a tally: each cell becomes one integer, and those are put in order."""

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, sum_by
from auc45cli.learn.search.ranks import RankedColumns
from auc45cli.learn.search.sparse import SparseBlock
from auc45cli.learn.search.tally import Frontier, Tally


def tally(ranks: RankedColumns, columns: Ints, frontier: Frontier, sparse: SparseBlock | None = None) -> Tally:
    """Count the keys when few are possible, and sort them otherwise.

    `columns` is a block of columns, which may be `sparse`, or, as [1, nodes], each node's own column.
    """
    n_classes, n_segments = ranks.data.n_classes, len(columns) * frontier.n_nodes
    class_bits = (n_classes - 1).bit_length()
    code_bits = max(1, (int(ranks.n_codes[columns].max()) - 1).bit_length())
    span = n_segments << (code_bits + class_bits)
    if sparse is None:
        keys, weights = _every_key(ranks, columns, frontier, code_bits, class_bits)
    else:
        keys, weights = _sparse_keys(sparse, frontier, code_bits, class_bits)
    if span * (4 if weights is None else 1 if sparse is None else 0.25) <= len(keys):
        counts = np.bincount(keys, weights)
        keys = np.flatnonzero(counts > 0)
        weights = counts[keys].astype(float)
    elif weights is None:
        keys.sort()
    else:
        keys, weights = _sort_with(keys, weights, span)
    return Tally(keys, weights, n_segments, n_classes, code_bits, class_bits, frontier.class_weights)


def _every_key(
    ranks: RankedColumns, columns: Ints, frontier: Frontier, code_bits: int, class_bits: int
) -> tuple[Ints, Floats | None]:
    """One for each row in each column, and their weights."""
    flow, column_span = frontier.flow, frontier.n_nodes << (code_bits + class_bits)
    kind = np.uint32 if len(columns) * column_span < 2**32 else np.int64
    if columns.ndim == 2:
        codes = ranks.codes.take((columns[0] * len(ranks.data)).take(flow.node) + flow.row, mode="wrap")[None]
    else:
        codes = np.empty((len(columns), len(flow)), ranks.codes.dtype)
        for column, own in zip(columns.tolist(), codes, strict=True):
            ranks.codes[column].take(flow.row, mode="wrap", out=own)
    keys = codes.astype(kind, copy=False)
    keys <<= class_bits
    keys |= frontier.stem(code_bits + class_bits, kind)
    keys[1:] += (np.arange(1, len(columns), dtype=kind) * column_span)[:, None]
    weights = frontier.row_weights
    return keys.ravel(), None if weights is None else np.broadcast_to(weights, keys.shape).ravel()


def _sparse_keys(block: SparseBlock, frontier: Frontier, code_bits: int, class_bits: int) -> tuple[Ints, Floats]:
    """One for each unusual cell, and one for the rest of each class in each segment."""
    lengths, cells = block.cells_of(frontier.flow.row)
    pair_span = frontier.n_nodes << class_bits  # Of the pairs of a node and a class, as a key with no code has them.
    pairs = frontier.stem(class_bits, np.intp)
    cell_pairs = pairs.repeat(lengths) + (block.place * pair_span).take(cells, mode="wrap")
    row_weights = frontier.row_weights
    weights = None if row_weights is None else row_weights.repeat(lengths)

    def rest(of_rows: Floats | None, of_cells: Floats | None) -> Floats:
        unusual = sum_by(cell_pairs, of_cells, len(block.columns) * pair_span).reshape(-1, pair_span)
        return (sum_by(pairs, of_rows, pair_span) - unusual).ravel()

    n_usual = rest(None, None)
    usual_pairs = np.flatnonzero(n_usual > 0)
    usual_weights = (n_usual if weights is None else np.maximum(rest(row_weights, weights), TINY)).take(usual_pairs)
    keys = np.concatenate([cell_pairs, usual_pairs])
    codes = np.concatenate([block.code.take(cells, mode="wrap"), block.usual.take(usual_pairs // pair_span)])
    labels = keys & ((1 << class_bits) - 1)
    keys ^= labels
    keys <<= code_bits
    codes <<= class_bits
    keys |= codes
    keys |= labels
    return keys, np.concatenate([np.ones(len(cells)) if weights is None else weights, usual_weights])


def _sort_with(keys: Ints, weights: Floats, span: int) -> tuple[Ints, Floats]:
    """Sort keys, and weights along with them: by packing positions into the low bits, if they fit."""
    bits = len(keys).bit_length()
    if span.bit_length() + bits > 63:
        order = keys.argsort(kind="stable")
        return keys.take(order), weights.take(order)
    packed = keys.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(keys))
    packed.sort()
    return (packed >> bits).astype(keys.dtype), weights.take(packed & ((1 << bits) - 1), mode="wrap")
