"""A level's rows, for a block of columns, in order of (column, node, value, class).

A *segment* is the stretch of one column at one node, and a *bin* that of one value within it. The
searches ask a tally just one thing: how much of each class lies before a position.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, is_run_start
from auc45cli.learn.search.criteria import FEW_CLASSES, Criterion
from auc45cli.learn.search.ranks import MISSING
from auc45cli.model.tree import RoutedRows

_WORTH_BITMAPS = 2**16  # From this many keys on, counting bits beats a running sum.


@dataclass(frozen=True)
class Frontier:
    """The nodes of one level that are still to be split, and their rows."""

    flow: RoutedRows
    labels: Ints  # [rows in the flow]
    criterion: Criterion
    _stems: dict[tuple[int, type], Ints] = field(default_factory=dict)

    @property
    def n_nodes(self) -> int:
        return len(self.criterion.size)

    @cached_property
    def class_weights(self) -> Floats | None:
        """[classes], if rows have weights, but only by their class. Their keys can then be sorted alone."""
        weight, by_class = self.flow.weight, np.zeros(len(self.criterion.whole))
        if weight is None or len(weight) < _WORTH_BITMAPS:
            return None
        by_class[self.labels] = weight
        return by_class if np.array_equal(by_class.take(self.labels), weight) else None

    @property
    def row_weights(self) -> Floats | None:
        """Those that `class_weights` do not stand for."""
        return self.flow.weight if self.class_weights is None else None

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
    class_weights: Floats | None = None  # [classes]. A further factor on each key's weight.

    def segment_at(self, position: Ints) -> Ints:
        return (self.keys.take(position) >> (self.code_bits + self.class_bits)).astype(np.intp)

    def code_at(self, position: Ints) -> Ints:
        return ((self.keys.take(position) >> self.class_bits) & ((1 << self.code_bits) - 1)).astype(np.intp)

    def bin_start(self, position: Ints) -> Ints:
        """Where the bin that holds each position starts."""
        start, within = position.copy(), np.flatnonzero(~self.starts_bin(position))
        start[within] = self.keys.searchsorted(self.keys.take(position[within]) >> self.class_bits << self.class_bits)
        return start

    def starts_bin(self, position: Ints) -> Bools:
        changed: Bools = (self.keys.take(position) ^ self.keys.take(position - 1)) >> self.class_bits != 0
        changed |= position == 0
        return changed

    @cached_property
    def bin_starts(self) -> Ints:
        return np.flatnonzero(is_run_start(self.keys >> self.class_bits))

    @cached_property
    def bounds(self) -> tuple[Ints, Ints, Ints]:
        """Where each segment starts, where its known values start, and where it ends."""
        first_key = np.arange(self.n_segments, dtype=self.keys.dtype) << (self.code_bits + self.class_bits)
        start = self.keys.searchsorted(first_key)
        known = self.keys.searchsorted(first_key | (MISSING + 1) << self.class_bits)
        return start, known, np.append(start[1:], len(self.keys))

    def bins_before(self, position: Ints) -> Ints:
        if len(self.keys) < _WORTH_BITMAPS:
            return self.bin_starts.searchsorted(position)
        count: Ints = self._bin_bitmap.before(position.clip(0, len(self.keys)))[0]
        return count

    def before(self, position: Ints) -> Floats:
        """[classes, positions]: the class weights of all keys before each position."""
        if self.n_classes > FEW_CLASSES:
            weights = self._counted_between(position)
        elif len(self.keys) < _WORTH_BITMAPS:
            weights = self._running.take(position, axis=1)
        else:
            counts = np.empty((self.n_classes, len(position)), np.intp)
            counts[1:] = self._class_bitmaps.before(position)
            counts[0] = position - counts[1:].sum(axis=0)
            weights = counts.astype(float)
            for label, running in enumerate(self._running_by_class):
                weights[label] = running.take(counts[label])
        return weights if self.class_weights is None else weights * self.class_weights[:, None]

    def reach(self, start: Ints, more: Floats) -> Ints:
        """The first position with at least so much `more` weight before it than `start` has. That may be less."""
        if self.weights is None and self.class_weights is None:
            return np.asarray(start + np.ceil(more), np.intp)
        if self.class_weights is None or self.weights is not None or self.n_classes > FEW_CLASSES:
            found: Ints = self._running_total.searchsorted(self._running_total.take(start) + more)
            return found
        total, lightest = self.before(start).sum(axis=0) + more, self.class_weights[self.class_weights > 0].min()
        most_keys = min(int(np.abs(more).max() / lightest) + 1, len(self.keys))
        position = np.maximum(start - most_keys, 0)
        for bit in reversed(range((2 * most_keys).bit_length())):  # The last position with less, by bisection.
            further = np.minimum(position + 2**bit, len(self.keys))
            position = np.where(self.before(further).sum(axis=0) < total, further, position)
        return np.where(total > 0, position + 1, 0)

    def key_weights(self) -> Floats:
        weights = np.ones(len(self.keys)) if self.weights is None else self.weights
        return weights if self.class_weights is None else weights * self.class_weights.take(self.labels)

    @cached_property
    def labels(self) -> Ints:
        labels = self.keys.astype(np.uint8)
        labels &= (1 << self.class_bits) - 1
        return labels

    def _counted_between(self, position: Ints) -> Floats:
        """`before`, in one pass over the keys however many the classes are."""
        edges, place = np.unique(position, return_inverse=True)
        stretch = np.arange(len(edges) + 1).repeat(np.diff(edges, prepend=0, append=len(self.keys)))
        counts = crosstab(stretch, self.labels, (len(edges) + 1, self.n_classes), self.weights)
        return np.ascontiguousarray(counts.cumsum(axis=0).take(place, axis=0).T)

    @cached_property
    def _running_total(self) -> Floats:
        running = np.zeros(len(self.keys) + 1)
        np.cumsum(self.key_weights(), out=running[1:])
        return running

    @cached_property
    def _running(self) -> Floats:
        """[classes, keys + 1]"""
        running = np.zeros((self.n_classes, len(self.keys) + 1))
        for label in range(self.n_classes):
            mine = self.labels == label
            np.cumsum(mine if self.weights is None else mine * self.weights, out=running[label, 1:])
        return running

    @cached_property
    def _running_by_class(self) -> list[Floats]:
        """For each class, the weight of its first so many keys. None are needed if each weighs 1."""
        if self.weights is None:
            return []
        by_class = []
        for label in range(self.n_classes):
            own = self.weights.take(np.flatnonzero(self.labels == label))
            by_class.append(np.zeros(len(own) + 1))
            np.cumsum(own, out=by_class[-1][1:])
        return by_class

    @cached_property
    def _class_bitmaps(self) -> "_Bitmaps":
        """For each class but the first."""
        return _Bitmaps([self.labels == label for label in range(1, self.n_classes)])

    @cached_property
    def _bin_bitmap(self) -> "_Bitmaps":
        return _Bitmaps([is_run_start(self.keys >> self.class_bits)])


class _Bitmaps:
    """Some flags for each key, packed so that those before any position are quick to count."""

    def __init__(self, flags: list[Bools]) -> None:
        self._words = np.zeros((len(flags), (len(flags[0]) + 1) // 64 + 1), "<u8")
        for words, own in zip(self._words, flags, strict=True):
            packed = np.packbits(own, bitorder="little")
            words.view(np.uint8)[: len(packed)] = packed
        counts = np.bitwise_count(self._words)
        self._before_word = counts.cumsum(axis=1, dtype=np.intp) - counts

    def before(self, position: Ints) -> Ints:
        """[bitmaps, positions]"""
        word, below = position >> 6, (np.uint64(1) << (position & 63).astype(np.uint64)) - np.uint64(1)
        counts: Ints = self._before_word.take(word, axis=1) + np.bitwise_count(self._words.take(word, axis=1) & below)
        return counts
