"""This module stores sets of training rows as bitmaps, so that trying a rule costs a few operations per 64 rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from auc45cli.arrays import TINY, Bools, Floats, Ints, is_run_start, run_offsets
from auc45cli.data.dataset import Dataset
from auc45cli.model.conditions import Condition, Conditions

Bits: TypeAlias = NDArray[np.uint64]  # Shape [..., words]. The last axis is one set of rows, with a bit for each row.

_WORD_BITS = 64
# A class with up to this many distinct weights is counted exactly. Each of them takes at least one word.
_MAX_EXACT_WEIGHTS = 128
# Any other class has this many strata for each doubling of the weight, so a row counts within 9% of its own weight.
_STRATA_PER_DOUBLING = 8


@dataclass(frozen=True)
class DraftRule:
    """A draft rule is a rule whose list is still being built, so it has no scores or counts."""

    label: int
    conditions: Conditions


class RowBitmaps:
    """This class gives each training row a bit, and makes and measures the bitmaps of sets of those rows.

    The rows are sorted by class, and each class starts on a new word. So a set's rows of one class can be counted by
    adding the population counts of consecutive words. The padding bits are 0 in every set.

    Weighted rows are also sorted by weight, and the rows of one word have the same weight, or nearly so. A word's
    population count is then multiplied by the mean weight of its rows.
    """

    def __init__(self, data: Dataset, rows: Ints, class_weights: Floats) -> None:
        self.data = data
        self.rows = rows
        self.class_weights = class_weights  # Shape [classes]. The factor on the weight of each class's rows.

        # Each of these arrays has the shape [bits of one class], and holds -1 for a padding bit.
        labels = data.labels[rows]
        class_layouts = [_lay_out(rows[labels == label], data.weights) for label in range(data.n_classes)]
        class_words = np.array([len(layout) // _WORD_BITS for layout in class_layouts])
        self._first_word = run_offsets(class_words)  # Shape [classes]. The word at which each class starts.
        self._row_of_bit = np.concatenate(class_layouts)  # Shape [bits].
        is_row = self._row_of_bit >= 0
        self.all_rows = _pack(is_row)  # Shape [words].

        self._word_weights: Floats | None = None  # Shape [words]. The mean weight of each word's rows.
        if data.weights is not None:
            word_totals = (data.weights.take(self._row_of_bit) * is_row).reshape(-1, _WORD_BITS).sum(axis=1)
            self._word_weights = word_totals / np.maximum(np.bitwise_count(self.all_rows), 1)

        self._column_cache: dict[int, Floats] = {}  # Each column's values, with shape [bits].
        self._condition_cache: dict[Condition, Bits] = {}

        class_of_word = np.repeat(np.arange(data.n_classes), class_words)
        is_class_word = class_of_word == np.arange(data.n_classes)[:, None]
        self.class_rows = self.all_rows * is_class_word  # Shape [classes, words]. The rows of each class.
        self.class_totals = self.weigh(self.all_rows)  # Shape [classes]. The weight of each class.

    @cached_property
    def population(self) -> "RowBitmaps":
        """Return bitmaps of the same rows whose `count` is their weight in the population, without any costs.

        Their class weights give each class the same total as here. The rows may be in another order there, so a set
        from one of the two must not be used with the other.
        """
        if self.data.population_weights is None:
            return self
        class_weights = self.class_weights / self.data.population_factors(self.rows)
        return RowBitmaps(self.data.population, self.rows, class_weights)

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

    def count(self, bits: Bits) -> Floats:
        """Return the number of rows of each class in each set, with shape [..., classes].

        Each row counts by its own weight, but the class weights are not applied. If the rows have no weights, the
        result is of unsigned integers.
        """
        counts: Floats
        if self._word_weights is None:
            counts = np.add.reduceat(np.bitwise_count(bits), self._first_word, axis=-1, dtype=np.uint32)
        else:
            counts = np.add.reduceat(np.bitwise_count(bits) * self._word_weights, self._first_word, axis=-1)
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


def _lay_out(rows: Ints, weights: Floats | None) -> Ints:
    """Return the row at each bit of one class's words, or -1 for padding. Each stratum of weights starts a new word."""
    stratum_sizes = np.array([len(rows)])
    if weights is not None and len(rows):
        rows = rows[weights[rows].argsort(kind="stable")]
        stratum_sizes = _stratum_sizes(weights[rows])
    stratum_bits = _WORD_BITS * (stratum_sizes // _WORD_BITS + 1)  # Even an empty class needs a word, for `reduceat`.
    padding_before = run_offsets(stratum_bits) - run_offsets(stratum_sizes)
    row_of_bit = np.full(stratum_bits.sum(), -1, np.intp)
    row_of_bit[np.arange(len(rows)) + np.repeat(padding_before, stratum_sizes)] = rows
    return row_of_bit


def _stratum_sizes(sorted_weights: Floats) -> Ints:
    """Return the lengths of the runs of equal weights or, if those are too many, of the runs of similar weights."""
    starts = np.flatnonzero(is_run_start(sorted_weights))
    if len(starts) > _MAX_EXACT_WEIGHTS:
        doublings = np.log2(np.maximum(sorted_weights / sorted_weights[-1], TINY))
        starts = np.flatnonzero(is_run_start(np.ceil(_STRATA_PER_DOUBLING * doublings)))
    return np.diff(starts, append=len(sorted_weights))


def _pack(mask: Bools) -> Bits:
    return np.packbits(mask).view(np.uint64)
