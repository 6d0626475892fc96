"""This module holds the nodes of a level that are still to be split, and builds the histograms of their rows.

Each cell is packed into one integer key, so one sort orders a whole block by column, node, value and class.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, sum_by
from auc45cli.learn.search.criteria import Criterion
from auc45cli.learn.search.histogram import MIN_KEYS_FOR_BITMAPS, Histogram
from auc45cli.learn.search.ranks import RankedColumns, SparseBlock
from auc45cli.model.tree import RoutedRows

# Counting replaces sorting once there are this many keys for each key that is possible. It pays off sooner if the keys
# have weights, because those make the sort slower.
_MIN_DENSITY_TO_COUNT_UNWEIGHTED = 4.0
_MIN_DENSITY_TO_COUNT_WEIGHTED = 1.0
_MIN_DENSITY_TO_COUNT_SPARSE = 0.25


@dataclass(frozen=True)
class Frontier:
    """A frontier holds the nodes of one level that are still to be split, and the rows that have reached them."""

    routed: RoutedRows  # Each entry is one row at one node. The nodes are numbered from 0 within the frontier.
    labels: Ints  # Shape [entries]. The class of each entry.
    criterion: Criterion
    _partial_key_cache: dict[tuple[int, type], Ints] = field(default_factory=dict)

    @property
    def n_nodes(self) -> int:
        """Return the number of nodes."""
        return len(self.criterion.node_size)

    @cached_property
    def class_factors(self) -> Floats | None:
        """Return the weight of an entry of each class, if there are many entries and only the class sets their weight.

        The keys can then be sorted without their weights, which is faster. In any other case, return None.
        """
        weight = self.routed.weight
        if weight is None or len(weight) < MIN_KEYS_FOR_BITMAPS:
            return None
        factors = np.zeros(len(self.criterion.node_weights))
        factors[self.labels] = weight
        return factors if np.array_equal(factors.take(self.labels), weight) else None

    @property
    def entry_weights(self) -> Floats | None:
        """Return the weight of each entry, or None if all are 1 or `class_factors` accounts for them."""
        return self.routed.weight if self.class_factors is None else None

    def partial_keys(self, node_shift: int, dtype: type) -> Ints:
        """Return each entry's key with only its node and class filled in. Blocks with the same layout share these."""
        layout = (node_shift, dtype)
        if layout not in self._partial_key_cache:
            self._partial_key_cache[layout] = (self.routed.node.astype(dtype) << node_shift) | self.labels.astype(dtype)
        return self._partial_key_cache[layout]


def build_histogram(
    ranks: RankedColumns, columns: Ints, frontier: Frontier, sparse: SparseBlock | None = None
) -> Histogram:
    """Return the histogram of a block of columns at the frontier's nodes.

    `columns` usually has the shape [block columns], and `sparse` lists their unusual cells if they are sparse. With the
    shape [1, nodes], it gives each node a column of its own.
    """
    n_classes = ranks.data.n_classes
    n_segments = len(columns) * frontier.n_nodes
    class_bits = (n_classes - 1).bit_length()
    code_bits = max(1, (int(ranks.n_codes[columns].max()) - 1).bit_length())
    n_possible_keys = n_segments << (code_bits + class_bits)
    if sparse is None:
        keys, weights = _dense_keys(ranks, columns, frontier, code_bits, class_bits)
        min_density = _MIN_DENSITY_TO_COUNT_UNWEIGHTED if weights is None else _MIN_DENSITY_TO_COUNT_WEIGHTED
    else:
        keys, weights = _sparse_keys(sparse, frontier, code_bits, class_bits)
        min_density = _MIN_DENSITY_TO_COUNT_SPARSE

    if len(keys) >= n_possible_keys * min_density:  # This is a counting sort, which also merges equal keys.
        weight_by_key = np.bincount(keys, weights)
        keys = np.flatnonzero(weight_by_key > 0)
        weights = weight_by_key[keys].astype(float)
    elif weights is None:
        keys.sort()
    else:
        keys, weights = _sort_with_weights(keys, weights, n_possible_keys)
    return Histogram(keys, weights, n_segments, n_classes, code_bits, class_bits, frontier.class_factors)


def _dense_keys(
    ranks: RankedColumns, columns: Ints, frontier: Frontier, code_bits: int, class_bits: int
) -> tuple[Ints, Floats | None]:
    """Return an unsorted key for each entry in each column, and the keys' weights."""
    routed = frontier.routed
    column_stride = frontier.n_nodes << (code_bits + class_bits)  # Each column has this many possible keys.
    dtype = np.uint32 if len(columns) * column_stride < 2**32 else np.int64  # Narrower keys sort faster.
    # The codes, and then the keys, have the shape [block columns, entries].
    if columns.ndim == 2:
        column_start = columns[0] * len(ranks.data)  # Each node's column starts here in the flattened codes.
        codes = ranks.codes.take(column_start.take(routed.node) + routed.row, mode="wrap")[None]
    else:
        codes = np.empty((len(columns), len(routed)), ranks.codes.dtype)
        for column, column_codes in zip(columns.tolist(), codes, strict=True):
            ranks.codes[column].take(routed.row, mode="wrap", out=column_codes)
    # The keys are assembled in place, because this is the largest array of the search.
    keys = codes.astype(dtype, copy=False)
    keys <<= class_bits
    keys |= frontier.partial_keys(code_bits + class_bits, dtype)
    keys[1:] += (np.arange(1, len(columns), dtype=dtype) * column_stride)[:, None]
    if frontier.entry_weights is None:
        return keys.ravel(), None
    return keys.ravel(), np.broadcast_to(frontier.entry_weights, keys.shape).ravel()


def _sparse_keys(block: SparseBlock, frontier: Frontier, code_bits: int, class_bits: int) -> tuple[Ints, Floats]:
    """Return unsorted keys and their weights: one for each unusual cell, and one for each class at each usual value.

    The weight at a usual value is the node's weight minus that of its unusual cells, as in LightGBM's sparse bins.
    """
    cells_per_entry, cells = block.cells_of(frontier.routed.row)
    # A pair is a key without the bits of its code, so it identifies a segment and a class.
    pairs_per_column = frontier.n_nodes << class_bits
    entry_pairs = frontier.partial_keys(class_bits, np.intp)
    cell_pairs = entry_pairs.repeat(cells_per_entry) + (block.cell_column * pairs_per_column).take(cells, mode="wrap")

    def sum_at_usual_value(entry_amounts: Floats | None, cell_amounts: Floats | None) -> Floats:
        """Return, for every pair, the sum over its entries minus the sum over its unusual cells."""
        unusual = sum_by(cell_pairs, cell_amounts, len(block.columns) * pairs_per_column).reshape(-1, pairs_per_column)
        return (sum_by(entry_pairs, entry_amounts, pairs_per_column) - unusual).ravel()

    # Counts decide which pairs have any usual cell, because a difference of weights has rounding errors.
    n_usual = sum_at_usual_value(None, None)
    usual_pairs = np.flatnonzero(n_usual > 0)
    if frontier.entry_weights is None:
        cell_weights = np.ones(len(cells))
        usual_weights = n_usual.take(usual_pairs)
    else:
        cell_weights = frontier.entry_weights.repeat(cells_per_entry)
        usual_weights = np.maximum(sum_at_usual_value(frontier.entry_weights, cell_weights), TINY).take(usual_pairs)

    keys = np.concatenate([cell_pairs, usual_pairs])
    usual_codes = block.usual_code.take(usual_pairs // pairs_per_column)
    codes = np.concatenate([block.cell_code.take(cells, mode="wrap"), usual_codes])
    # Each pair becomes a key when its code is inserted between the segment and the class.
    labels = keys & ((1 << class_bits) - 1)
    keys ^= labels
    keys <<= code_bits
    codes <<= class_bits
    keys |= codes
    keys |= labels
    return keys, np.concatenate([cell_weights, usual_weights])


def _sort_with_weights(keys: Ints, weights: Floats, n_possible_keys: int) -> tuple[Ints, Floats]:
    """Return the keys in order, and their weights in the same order.

    `sort` is several times faster than `argsort`, so each key's index is packed into its low bits if there is room.
    """
    index_bits = len(keys).bit_length()
    if n_possible_keys.bit_length() + index_bits > 63:
        order = keys.argsort(kind="stable")
        return keys.take(order), weights.take(order)
    packed = keys.astype(np.int64)
    packed <<= index_bits
    packed |= np.arange(len(keys))
    packed.sort()
    sorted_keys = (packed >> index_bits).astype(keys.dtype)
    return sorted_keys, weights.take(packed & ((1 << index_bits) - 1), mode="wrap")
