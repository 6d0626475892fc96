"""A level's rows, for a block of columns, in order of (column, node, value, class).

A *segment* is the stretch of one column at one node, and a *bin* that of one value within it. The
searches ask a tally just one thing: how much of each class lies before a position.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, run_firsts
from auc45cli.learn.search.criteria import Criterion
from auc45cli.learn.search.ranks import MISSING, Ranks
from auc45cli.model.tree import Flow

_WORTH_BITMAPS = 2**16  # From this many keys on, counting bits beats a running sum.


@dataclass(frozen=True)
class Frontier:
    """The nodes of one level that are still to be split, and their rows."""

    flow: Flow
    labels: Ints  # [rows in the flow]
    criterion: Criterion
    _stems: dict[tuple[int, type], Ints] = field(default_factory=dict)

    @property
    def n_nodes(self) -> int:
        return len(self.criterion.size)

    def stem(self, node_shift: int, kind: type) -> Ints:
        """The node and class bits of each row's key, which columns of one width share."""
        if (node_shift, kind) not in self._stems:
            self._stems[node_shift, kind] = (self.flow.node.astype(kind) << node_shift) | self.labels.astype(kind)
        return self._stems[node_shift, kind]


@dataclass(frozen=True)
class Tally:
    keys: Ints  # Sorted. From the top bits down: segment, code, class.
    weights: Floats | None  # The weight under each key; None if all are 1.
    n_segments: int  # A segment is (place of the column in the block) * nodes + node.
    n_classes: int
    code_bits: int
    class_bits: int

    def segment_at(self, position: Ints) -> Ints:
        return (self.keys.take(position) >> (self.code_bits + self.class_bits)).astype(np.intp)

    def code_at(self, position: Ints) -> Ints:
        return ((self.keys.take(position) >> self.class_bits) & ((1 << self.code_bits) - 1)).astype(np.intp)

    def bin_start(self, position: Ints) -> Ints:
        """Where the bin that holds each position starts."""
        return self.keys.searchsorted(self.keys.take(position) >> self.class_bits << self.class_bits)

    def starts_bin(self, position: Ints) -> Bools:
        changed: Bools = (self.keys.take(position) ^ self.keys.take(position - 1)) >> self.class_bits != 0
        changed |= position == 0
        return changed

    @cached_property
    def bin_starts(self) -> Ints:
        return np.flatnonzero(run_firsts(self.keys >> self.class_bits))

    @cached_property
    def bounds(self) -> tuple[Ints, Ints, Ints]:
        """Where each segment starts, where its known values start, and where it ends."""
        first_key = np.arange(self.n_segments, dtype=self.keys.dtype) << (self.code_bits + self.class_bits)
        start = self.keys.searchsorted(first_key)
        known = self.keys.searchsorted(first_key | (MISSING + 1) << self.class_bits)
        return start, known, np.append(start[1:], len(self.keys))

    def before(self, position: Ints) -> Floats:
        """[classes, positions]: the class weights of all keys before each position."""
        if self.weights is not None or len(self.keys) < _WORTH_BITMAPS:
            return self._running.take(position, axis=1)
        words, before_word = self._bitmaps
        word, below = position >> 6, (np.uint64(1) << (position & 63).astype(np.uint64)) - np.uint64(1)
        counts = np.empty((self.n_classes, len(position)))
        counts[1:] = before_word.take(word, axis=1) + np.bitwise_count(words.take(word, axis=1) & below)
        counts[0] = position - counts[1:].sum(axis=0)
        return counts

    def reach(self, total: Floats) -> Ints:
        """The first position with at least this much weight before it."""
        if self.weights is None:
            return np.ceil(total).astype(np.intp)
        position: Ints = self._running.sum(axis=0).searchsorted(total)
        return position

    @cached_property
    def _labels(self) -> Ints:
        labels = self.keys.astype(np.uint8)
        labels &= (1 << self.class_bits) - 1
        return labels

    @cached_property
    def _running(self) -> Floats:
        running = np.zeros((self.n_classes, len(self.keys) + 1))
        for label in range(self.n_classes):
            mine = self._labels == label
            np.cumsum(mine if self.weights is None else mine * self.weights, out=running[label, 1:])
        return running

    @cached_property
    def _bitmaps(self) -> tuple[Ints, Ints]:
        """For each class but the first, a bit for each key, and the count of bits before each word."""
        words = np.zeros((self.n_classes - 1, len(self.keys) // 64 + 1), "<u8")
        for label in range(1, self.n_classes):
            packed = np.packbits(self._labels == label, bitorder="little")
            words[label - 1].view(np.uint8)[: len(packed)] = packed
        counts = np.bitwise_count(words)
        return words, counts.cumsum(axis=1, dtype=np.intp) - counts


def tally(ranks: Ranks, columns: Ints, frontier: Frontier) -> Tally:
    """Count the keys when few are possible, and sort them otherwise.

    `columns` is a block of columns or, as [1, nodes], each node's own column.
    """
    flow, n_classes = frontier.flow, ranks.data.n_classes
    class_bits = (n_classes - 1).bit_length()
    code_bits = max(1, (int(ranks.n_codes[columns].max()) - 1).bit_length())
    column_span = frontier.n_nodes << (code_bits + class_bits)
    span = len(columns) * column_span
    kind = np.uint32 if span < 2**32 else np.int64

    keys = np.empty((len(columns), len(flow)), kind)
    for place, column in enumerate(columns):
        if columns.ndim == 1:
            codes = ranks.codes[column].take(flow.row)
        else:
            codes = ranks.codes.take((column * len(ranks.data)).take(flow.node) + flow.row)
        np.left_shift(codes, class_bits, out=keys[place], dtype=kind, casting="unsafe")
    keys |= frontier.stem(code_bits + class_bits, kind)
    keys[1:] += (np.arange(1, len(columns), dtype=kind) * column_span)[:, None]
    flat: Ints = keys.ravel()
    weights = None if flow.weight is None else np.broadcast_to(flow.weight, keys.shape).ravel()

    if span * (4 if weights is None else 1) <= len(flat):
        counts = np.bincount(flat, weights)
        flat = np.flatnonzero(counts)
        weights = counts[flat].astype(float)
    elif weights is None:
        flat.sort()
    else:
        flat, weights = _sort_with(flat, weights, span)
    return Tally(flat, weights, len(columns) * frontier.n_nodes, n_classes, code_bits, class_bits)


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
    return (packed >> bits).astype(keys.dtype), weights.take(packed & ((1 << bits) - 1))
