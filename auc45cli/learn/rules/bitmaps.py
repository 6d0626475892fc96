"""This module stores sets of training rows as bitmaps, so that trying a rule costs a few operations per 64 rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from auc45cli.arrays import Bools, Floats, Ints, run_offsets
from auc45cli.data.dataset import Dataset
from auc45cli.model.conditions import Condition, Conditions

Bits: TypeAlias = NDArray[np.uint64]  # Shape [..., words]. The last axis is one set of rows, with a bit for each row.

_WORD_BITS = 64


@dataclass(frozen=True)
class DraftRule:
    """A draft rule is a rule whose list is still being built, so it has no scores or counts."""

    label: int
    conditions: Conditions


class RowBitmaps:
    """This class gives each training row a bit, and makes and measures the bitmaps of sets of those rows.

    The rows are sorted by class, and each class starts on a new word. So a set's rows of one class can be counted by
    adding the population counts of consecutive words. The padding bits after each class are 0 in every set.
    """

    def __init__(self, data: Dataset, rows: Ints, class_weights: Floats) -> None:
        self.data = data
        self.rows = rows[data.labels[rows].argsort(kind="stable")]  # Shape [rows]. The rows, in the order of the bits.
        self.class_weights = class_weights  # Shape [classes]. The factor on the weight of each class's rows.

        self._population_factors = data.population_factors(rows)

        labels = data.labels[self.rows]
        class_counts = np.bincount(labels, minlength=data.n_classes)
        class_words = class_counts // _WORD_BITS + 1  # Even an empty class gets a word, which `reduceat` needs.
        self._first_word = run_offsets(class_words)  # Shape [classes]. The word at which each class starts.
        padding_before_class = _WORD_BITS * self._first_word - run_offsets(class_counts)
        bit_of_row = np.arange(len(rows)) + padding_before_class[labels]
        self._row_of_bit = np.zeros(_WORD_BITS * class_words.sum(), np.intp)  # Shape [bits]. Padding points at row 0.
        self._row_of_bit[bit_of_row] = self.rows

        self._column_cache: dict[int, Floats] = {}  # Each column's values, with shape [bits].
        self._condition_cache: dict[Condition, Bits] = {}

        self.all_rows = _pack(np.bincount(bit_of_row, minlength=len(self._row_of_bit)) > 0)  # Shape [words].
        class_of_word = np.repeat(np.arange(data.n_classes), class_words)
        is_class_word = class_of_word == np.arange(data.n_classes)[:, None]
        self.class_rows = self.all_rows * is_class_word  # Shape [classes, words]. The rows of each class.
        self.class_totals = self.weigh(self.all_rows)  # Shape [classes]. The weight of each class.

    def rows_passing(self, condition: Condition) -> Bits:
        """Return the rows that pass a condition, with shape [words]. The result is cached, so do not modify it."""
        if condition not in self._condition_cache:
            column = condition.column
            if column not in self._column_cache:
                self._column_cache[column] = self.data.values[column].take(self._row_of_bit)
            self._condition_cache[condition] = _pack(condition.holds(self._column_cache[column])) & self.all_rows
        return self._condition_cache[condition]

    def rows_covered(self, rules: Sequence[DraftRule]) -> Bits:
        """Return the rows that pass all the conditions of each rule, with shape [rules, words]."""
        covered = np.tile(self.all_rows, (len(rules), 1))
        for bits, rule in zip(covered, rules, strict=True):
            for condition in rule.conditions:
                bits &= self.rows_passing(condition)
        return covered

    def weigh(self, bits: Bits) -> Floats:
        """Return the weight of each class in each set, including the class weights. The shape is [..., classes]."""
        weights: Floats = self.count(bits) * self.class_weights
        return weights

    def population_weights(self, bits: Bits) -> Floats:
        """Return the weight in the population of each class in each set, with shape [..., classes]."""
        weights: Floats = self.count(bits) * self._population_factors
        return weights

    def count(self, bits: Bits) -> Floats:
        """Return the number of rows of each class in each set, with shape [..., classes].

        Each row counts by its own weight, but the class weights are not applied. If the rows have no weights, the
        result is of unsigned integers.
        """
        counts: Floats
        if self.data.weights is None:
            counts = np.add.reduceat(np.bitwise_count(bits), self._first_word, axis=-1, dtype=np.uint32)
        else:
            bit_weights = np.unpackbits(bits.view(np.uint8), axis=-1) * self.data.weights.take(self._row_of_bit)
            counts = np.add.reduceat(bit_weights, _WORD_BITS * self._first_word, axis=-1)
        return counts


def union(covered: Bits) -> Bits:
    """Return the rows that any rule covers. `covered` has the shape [rules, words], and the result [words]."""
    covered_by_any: Bits = np.bitwise_or.reduce(covered, axis=0)
    return covered_by_any


def prefix_unions(covered: Bits) -> Bits:
    """Return the rows that the rules before each position cover, with shape [rules + 1, words].

    `covered` has the shape [rules, words]. The first set of the result is empty, and the last is the whole union.
    """
    unions = np.zeros((len(covered) + 1, covered.shape[1]), covered.dtype)
    for position, bits in enumerate(covered):
        np.bitwise_or(unions[position], bits, out=unions[position + 1])
    return unions


def correct_rows_by_suffix(covered: Bits, labels: Ints, default: int, bitmaps: RowBitmaps) -> Bits:
    """Return the rows that a list would classify correctly if it began at each position.

    `covered` has the shape [rules, words], `labels` [rules], and the result [rules + 1, words]. The result's first set
    is that of the whole list, and its last is that of the default rule alone.
    """
    correct = np.tile(bitmaps.class_rows[default], (len(covered) + 1, 1))
    for position in reversed(range(len(covered))):
        correct_by_this_rule = covered[position] & bitmaps.class_rows[labels[position]]
        correct[position] = correct_by_this_rule | (correct[position + 1] & ~covered[position])
    return correct


def _pack(mask: Bools) -> Bits:
    return np.packbits(mask).view(np.uint64)
