"""This module defines the histogram of a block of columns at a level's nodes.

Unlike those of histogram boosting, this histogram has a bin for every distinct value, so the search is exact. Most such
bins are empty at any one node, so it is stored as a sorted array of integer keys. The bits of a key hold, from the
highest to the lowest, its segment, the code of its value and its class. A *position* is an index into that array.

The searches mainly ask one question: how much weight of each class lies before a position? The class weights between
two positions are the difference of two such results.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, crosstab, is_run_start
from auc45cli.learn.search.criteria import MAX_CLASSES_TO_LOOP_OVER
from auc45cli.learn.search.ranks import MISSING

MIN_KEYS_FOR_BITMAPS = 2**16  # From this many keys on, counting bits is faster than building cumulative sums.


class SegmentBounds(NamedTuple):
    """These arrays hold the positions that delimit each segment. Each has the shape [segments]."""

    start: Ints
    first_known: Ints  # Missing values sort first, so they lie between `start` and this position.
    end: Ints  # The position after the segment's last key.


@dataclass(frozen=True)
class Histogram:
    """A histogram holds the weight of each combination of segment, value and class that occurs."""

    keys: Ints  # Shape [keys]. They are sorted. A key may be repeated, in which case its weights add up.
    weights: Floats | None  # Shape [keys]. This is None if every weight is 1.
    n_segments: int
    n_classes: int
    code_bits: int  # The number of bits of a key that hold the code of its value.
    class_bits: int  # The number of bits of a key that hold its class.
    class_factors: Floats | None = None  # Shape [classes]. Each key's weight is multiplied by the factor of its class.

    def segment_at(self, position: Ints) -> Ints:
        """Return the segment of the key at each position."""
        return (self.keys.take(position) >> (self.code_bits + self.class_bits)).astype(np.intp)

    def code_at(self, position: Ints) -> Ints:
        """Return the code of the value at each position."""
        code_mask = (1 << self.code_bits) - 1
        return ((self.keys.take(position) >> self.class_bits) & code_mask).astype(np.intp)

    @cached_property
    def labels(self) -> Ints:
        """Return the class of each key."""
        labels = self.keys.astype(np.uint8)  # This keeps the lowest byte, which holds the class.
        labels &= (1 << self.class_bits) - 1
        return labels

    def key_weights(self) -> Floats:
        """Return the weight of each key, including the factor of its class."""
        weights = np.ones(len(self.keys)) if self.weights is None else self.weights
        return weights if self.class_factors is None else weights * self.class_factors.take(self.labels)

    @cached_property
    def bounds(self) -> SegmentBounds:
        """Return where each segment starts, where its known values start, and where it ends."""
        lowest_key = np.arange(self.n_segments, dtype=self.keys.dtype) << (self.code_bits + self.class_bits)
        start = self.keys.searchsorted(lowest_key)
        first_known = self.keys.searchsorted(lowest_key | ((MISSING + 1) << self.class_bits))
        return SegmentBounds(start, first_known, np.append(start[1:], len(self.keys)))

    @cached_property
    def bin_starts(self) -> Ints:
        """Return the first position of every bin."""
        return np.flatnonzero(is_run_start(self.keys >> self.class_bits))

    def is_bin_start(self, position: Ints) -> Bools:
        """Return whether each position starts a bin, so that a cut can be made there."""
        # A key starts a bin if it differs from the previous key in any bit above those of the class.
        is_start: Bools = (self.keys.take(position) ^ self.keys.take(position - 1)) >> self.class_bits != 0
        is_start |= position == 0
        return is_start

    def start_of_bin(self, position: Ints) -> Ints:
        """Return the first position of the bin that holds each position."""
        start = position.copy()
        inside = np.flatnonzero(~self.is_bin_start(position))  # Only these positions need a binary search.
        lowest_key = self.keys.take(position[inside]) >> self.class_bits << self.class_bits
        start[inside] = self.keys.searchsorted(lowest_key)
        return start

    def count_bins_before(self, position: Ints) -> Ints:
        """Return the number of bins that start before each position."""
        if len(self.keys) < MIN_KEYS_FOR_BITMAPS:
            return self.bin_starts.searchsorted(position)
        count: Ints = self._bin_start_bitmap.count_before(position.clip(0, len(self.keys)))[0]
        return count

    def weights_before(self, position: Ints) -> Floats:
        """Return the class weights of all the keys before each position, in the shape [classes, positions]."""
        if self.n_classes > MAX_CLASSES_TO_LOOP_OVER:
            weights = self._weights_before_in_one_pass(position)
        elif len(self.keys) < MIN_KEYS_FOR_BITMAPS:
            weights = self._cumulative_weights.take(position, axis=1)
        else:
            weights = self._weights_before_by_bitmaps(position)
        return weights if self.class_factors is None else weights * self.class_factors[:, None]

    def advance_by_weight(self, start: Ints, weight: Floats) -> Ints:
        """Return the first position that has at least `weight` more weight before it than `start` has.

        A negative weight gives a position before `start`.
        """
        if self.weights is None and self.class_factors is None:
            return np.asarray(start + np.ceil(weight), np.intp)
        if self.class_factors is None or self.weights is not None or self.n_classes > MAX_CLASSES_TO_LOOP_OVER:
            reached: Ints = self._cumulative_total.searchsorted(self._cumulative_total.take(start) + weight)
            return reached

        # The weights depend only on the class, so a short binary search saves a cumulative sum over all the keys.
        target = self.weights_before(start).sum(axis=0) + weight
        min_key_weight = self.class_factors[self.class_factors > 0].min()
        max_distance = min(int(np.abs(weight).max() / min_key_weight) + 1, len(self.keys))
        last_below_target = np.maximum(start - max_distance, 0)
        for bit in reversed(range((2 * max_distance).bit_length())):
            further = np.minimum(last_below_target + 2**bit, len(self.keys))
            last_below_target = np.where(self.weights_before(further).sum(axis=0) < target, further, last_below_target)
        return np.where(target > 0, last_below_target + 1, 0)

    def _weights_before_by_bitmaps(self, position: Ints) -> Floats:
        """Count the keys of each class before each position, and look up what that many keys of the class weigh."""
        counts = np.empty((self.n_classes, len(position)), np.intp)
        counts[1:] = self._class_bitmaps.count_before(position)
        counts[0] = position - counts[1:].sum(axis=0)
        weights = counts.astype(float)
        for label, cumulative in enumerate(self._cumulative_within_class):
            weights[label] = cumulative.take(counts[label])
        return weights

    def _weights_before_in_one_pass(self, position: Ints) -> Floats:
        """Accumulate the class weights between consecutive positions, which takes one pass for all the classes."""
        edges, edge_index = np.unique(position, return_inverse=True)
        n_intervals = len(edges) + 1
        interval_of_key = np.arange(n_intervals).repeat(np.diff(edges, prepend=0, append=len(self.keys)))
        interval_weights = crosstab(interval_of_key, self.labels, (n_intervals, self.n_classes), self.weights)
        return np.ascontiguousarray(interval_weights.cumsum(axis=0).take(edge_index, axis=0).T)

    @cached_property
    def _cumulative_total(self) -> Floats:
        """Return the total weight before each position, in the shape [keys + 1]."""
        cumulative = np.zeros(len(self.keys) + 1)
        np.cumsum(self.key_weights(), out=cumulative[1:])
        return cumulative

    @cached_property
    def _cumulative_weights(self) -> Floats:
        """Return the weights before each position, without the class factors, in the shape [classes, keys + 1]."""
        cumulative = np.zeros((self.n_classes, len(self.keys) + 1))
        for label in range(self.n_classes):
            in_class = self.labels == label
            np.cumsum(in_class if self.weights is None else in_class * self.weights, out=cumulative[label, 1:])
        return cumulative

    @cached_property
    def _cumulative_within_class(self) -> list[Floats]:
        """Return an array for each class, whose element i is the weight of the first i keys of that class.

        The list is empty if every weight is 1, because a count is then a weight already.
        """
        if self.weights is None:
            return []
        by_class = []
        for label in range(self.n_classes):
            weights = self.weights.take(np.flatnonzero(self.labels == label))
            cumulative = np.zeros(len(weights) + 1)
            np.cumsum(weights, out=cumulative[1:])
            by_class.append(cumulative)
        return by_class

    @cached_property
    def _class_bitmaps(self) -> "_Bitmaps":
        """Return a bitmap of the keys of each class but the first, whose count follows by subtraction."""
        return _Bitmaps([self.labels == label for label in range(1, self.n_classes)])

    @cached_property
    def _bin_start_bitmap(self) -> "_Bitmaps":
        return _Bitmaps([is_run_start(self.keys >> self.class_bits)])


class _Bitmaps:
    """This class packs masks into 64-bit words, so that the true elements before any position are quick to count.

    That is the rank query of succinct data structures. It needs a cumulative sum over the words and not over the keys,
    and then one population count within a word.
    """

    def __init__(self, masks: list[Bools]) -> None:
        n_words = (len(masks[0]) + 1) // 64 + 1  # This leaves room for the position after the last key.
        self._words = np.zeros((len(masks), n_words), "<u8")
        for words, mask in zip(self._words, masks, strict=True):
            packed = np.packbits(mask, bitorder="little")
            words.view(np.uint8)[: len(packed)] = packed
        count_in_word = np.bitwise_count(self._words)
        self._count_before_word = count_in_word.cumsum(axis=1, dtype=np.intp) - count_in_word

    def count_before(self, position: Ints) -> Ints:
        """Return the number of true elements before each position, in the shape [masks, positions]."""
        word = position >> 6  # This divides by 64.
        lower_bits = (np.uint64(1) << (position & 63).astype(np.uint64)) - np.uint64(1)
        within_word = np.bitwise_count(self._words.take(word, axis=1) & lower_bits)
        counts: Ints = self._count_before_word.take(word, axis=1) + within_word
        return counts
