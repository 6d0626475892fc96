"""Sets of training rows as bitmaps, so that trying a rule costs a few operations for every 64 rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from auc45cli.arrays import Bools, Floats, Ints, run_offsets
from auc45cli.data.dataset import Dataset
from auc45cli.model.conditions import Condition, Conditions

Bits: TypeAlias = NDArray[np.uint64]  # [..., words]


@dataclass(frozen=True)
class DraftRule:
    """A rule while its list is being built."""

    label: int
    conditions: Conditions


class Cover:
    """The rows lie class by class, each class starting on a new word."""

    def __init__(self, data: Dataset, rows: Ints, class_weights: Floats) -> None:
        rows = rows[data.labels[rows].argsort(kind="stable")]
        labels = data.labels[rows]
        counts = np.bincount(labels, minlength=data.n_classes)
        n_words = counts // 64 + 1
        self.data, self.rows, self.class_weights = data, rows, class_weights
        self._first_word = run_offsets(n_words)
        self._bit = np.arange(len(rows)) + (64 * self._first_word - run_offsets(counts))[labels]
        self._padded = np.zeros(64 * n_words.sum(), np.intp)  # The row under each bit.
        self._padded[self._bit] = rows
        self._values: dict[int, Floats] = {}
        self._conditions: dict[Condition, Bits] = {}
        self.everything = _pack(np.bincount(self._bit, minlength=len(self._padded)) > 0)
        word_class = np.repeat(np.arange(data.n_classes), n_words)
        self.of_class = self.everything * (word_class == np.arange(data.n_classes)[:, None])
        self.totals = self.weigh(self.everything)

    def passing(self, condition: Condition) -> Bits:
        if condition not in self._conditions:
            if condition.column not in self._values:
                self._values[condition.column] = self.data.values[condition.column].take(self._padded)
            self._conditions[condition] = _pack(condition.holds(self._values[condition.column])) & self.everything
        return self._conditions[condition]

    def of(self, rules: Sequence[DraftRule]) -> Bits:
        """[rules, words]: the rows that each rule covers."""
        covered = np.tile(self.everything, (len(rules), 1))
        for bits, rule in zip(covered, rules, strict=True):
            for condition in rule.conditions:
                bits &= self.passing(condition)
        return covered

    def weigh(self, bits: Bits) -> Floats:
        """[..., classes]: the weight of each class among some rows."""
        weighted: Floats = self.rows_of(bits) * self.class_weights
        return weighted

    def rows_of(self, bits: Bits) -> Floats:
        """As `weigh`, but without the class weights."""
        counts: Floats
        if self.data.weights is None:
            counts = np.add.reduceat(np.bitwise_count(bits), self._first_word, axis=-1, dtype=np.uint32)
        else:
            weights = np.unpackbits(bits.view(np.uint8), axis=-1) * self.data.weights.take(self._padded)
            counts = np.add.reduceat(weights, 64 * self._first_word, axis=-1)
        return counts


def union(covered: Bits) -> Bits:
    """The rows that any of [rules, words] covers."""
    either: Bits = np.bitwise_or.reduce(covered, axis=0)
    return either


def _pack(flags: Bools) -> Bits:
    return np.packbits(flags).view(np.uint64)
