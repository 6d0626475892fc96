"""This module plans every set of held-out rows: for `evaluate`, for `compare`, and within one training."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from auc45cli.arrays import Floats, Ints, crosstab, is_run_start, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.errors import count_noun
from auc45cli.learn.settings import ValidationSettings
from auc45cli.model.tree import RoutedRows, at_root

N_INNER_FOLDS = 5
# From this many cells on, each extra tree takes noticeable time, so fewer folds are used.
_LARGE_TABLE_CELLS = 2_000_000
_N_INNER_FOLDS_WHEN_LARGE = 3
# Up to this size, one cross-validation is noisy and repeating it is cheap.
_SMALL_TABLE_ROWS = 3000
_SMALL_TABLE_CELLS = 200_000
# With this many rare rows, holding out one fifth of the rows validates as well as five folds do.
_RARE_ROWS_FOR_HOLDOUT = 2500
_RARE_ROWS_FOR_HOLDOUT_WHEN_LARGE = 1000
# With this many rare rows, adding the held-out rows would not change the splits, so the final tree is not regrown.
_RARE_ROWS_TO_REUSE_TREE = 5000
_MIN_RARE_ROWS_TO_SPLIT = 3  # With fewer, a growing part and a validation part cannot both have enough.
# Under --time, this share of the rows comes before the first period that is reported on. The last tenth before that
# period serves only to validate it.
_INITIAL_TRAINING_SHARE = 0.5
_WARM_UP_SHARE = 0.1
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # This is the constant of Fibonacci hashing.


@dataclass(frozen=True)
class Fold:
    """A fold trains on some parts of the rows, and tests on another part."""

    part: Ints  # Shape [rows]. The part that each row is assigned to.
    train_parts: tuple[int, ...]
    held_part: int

    @property
    def train(self) -> Ints:
        """Return the rows to train on."""
        return np.flatnonzero(np.isin(self.part, self.train_parts))

    @property
    def held(self) -> Ints:
        """Return the rows that are held out for testing."""
        return np.flatnonzero(self.part == self.held_part)


@dataclass(frozen=True)
class Plan:
    """A plan is a list of folds, with a description of them for reports."""

    method: str
    folds: list[Fold]


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample holds the rows from which one model is fitted."""

    grow: Ints
    # If a holdout chooses the model's size, these are its validation rows.
    validation: Ints = field(default_factory=lambda: np.empty(0, np.intp))


@dataclass(frozen=True, eq=False)
class InnerFold:
    """An inner fold is a fold within one training. Its model is fitted only in order to be tested."""

    sample: Sample
    held: Ints  # The rows that the model is tested on.
    # The held-out rows of these other inner folds choose this fold's size and operating point. If its own rows chose
    # them, its test would be optimistic.
    validating_folds: tuple[int, ...]
    is_reported: bool  # Whether its predictions are part of the estimate, in which no row may count twice.


@dataclass(frozen=True)
class TrainingPlan:
    """A training plan lists the samples of the final model and of the inner folds."""

    final: Sample
    inner_folds: list[InnerFold] = field(default_factory=list)
    method: str = "none"  # This describes the inner folds, in the words of a report.
    reuses_tree: bool = False  # Whether the final model takes its splits from the one tree that the inner folds share.

    @property
    def sharing_final_tree(self) -> list[Sample]:
        """Return the inner folds' samples that need no tree of their own, because they only prune the final one."""
        return [fold.sample for fold in self.inner_folds if fold.sample.grow is self.final.grow]

    @property
    def to_grow(self) -> list[Sample]:
        """Return the distinct samples on which a model must be fitted. The first gives the final model its splits."""
        samples = dict.fromkeys(fold.sample for fold in self.inner_folds)
        inner = [sample for sample in samples if sample not in self.sharing_final_tree]
        return inner if self.reuses_tree else [self.final, *inner]


@dataclass(frozen=True)
class FoldSplitter:
    """This splitter makes stratified folds or, if the rows have times, folds that test on later rows.

    No group is both trained and tested on. The folds depend only on the labels, groups, times and seed, so every
    algorithm gets the same ones.
    """

    data: Dataset
    seed: int | list[int]

    @cached_property
    def minority(self) -> int:
        """Return the number of rows, or groups, of the second largest class.

        That is the largest number of folds that can each hold two classes. A tiny class among many does not limit it.
        """
        data = self.data
        counts = data.class_counts()
        if data.groups is not None:
            pairs = np.sort(data.groups * data.n_classes + data.labels)  # Each number encodes a group and a class.
            counts = np.bincount(pairs[is_run_start(pairs)] % data.n_classes, minlength=data.n_classes)
        return int(np.sort(counts)[-2])

    @property
    def unit(self) -> str:
        """Return the noun for what `minority` counts."""
        return "row" if self.data.groups is None else "group"

    def cross_validation(self, max_folds: int) -> Plan:
        """Return a cross-validation with `max_folds` folds, or fewer if the rare class is too small."""
        n_folds = min(max_folds, self.minority)
        if self.data.times is not None:
            return self._periods(_period_starts(n_folds))
        part = self._assign_in_turn(n_folds)
        folds = [Fold(part, tuple(other for other in range(n_folds) if other != held), held) for held in range(n_folds)]
        return Plan(f"{n_folds}-fold cross-validation", folds)

    def holdout(self, share: float) -> Plan | None:
        """Return one fold that holds out a share of the rows, or None if it would test nothing or learn one class."""
        if self.data.times is not None:
            plan = self._periods(np.array([1 - share]))
            return replace(plan, method=f"the latest {share * 100:.3g}%") if plan.folds else None
        # A row is held out whenever the rounded number of rows that should be held out so far goes up.
        part = self._assign(lambda turn: np.floor((turn + 1) * share + 0.5) - np.floor(turn * share + 0.5), 2)
        if not part.any() or not _has_two_classes(self.data.labels[part == 0]):
            return None
        return Plan(f"{share * 100:.3g}% holdout", [Fold(part, (0,), 1)])

    def for_training(self, settings: ValidationSettings, *, with_folds: bool) -> TrainingPlan:
        """Return the plan of one training. It has inner folds if `with_folds` is set and the rows allow them."""
        final = self._sample(np.arange(len(self.data)), settings)
        if self.minority < 2 or not with_folds:
            return TrainingPlan(final)
        has_many_rare_rows = self.minority >= _RARE_ROWS_TO_REUSE_TREE
        has_large_holdout = has_many_rare_rows and len(final.validation) > 0 and settings.holdout_fraction >= 0.2
        if has_large_holdout and self.data.times is None:
            return self._within_validation_rows(final, settings.holdout_fraction)

        plan = self._inner_plan()
        inner_folds = self._inner_folds(plan, settings, first_index=0)
        for repeat in range(1, settings.repeats if self._is_worth_repeating(settings) else 1):
            reshuffled = replace(self, seed=[*np.ravel(self.seed), repeat])._inner_plan()
            inner_folds += self._inner_folds(reshuffled, settings, first_index=len(inner_folds))
        if len(inner_folds) < 2:
            return TrainingPlan(final)
        folds_share_one_tree = len({fold.sample for fold in inner_folds}) == 1
        may_reuse_tree = settings.reuse_tree and settings.method == "folds" and has_many_rare_rows
        return TrainingPlan(final, inner_folds, plan.method, reuses_tree=may_reuse_tree and folds_share_one_tree)

    def _is_worth_repeating(self, settings: ValidationSettings) -> bool:
        """Return whether the inner folds choose the size, are random, and are small enough to be repeated cheaply."""
        data = self.data
        is_small = len(data) <= _SMALL_TABLE_ROWS and data.values.size <= _SMALL_TABLE_CELLS
        return is_small and settings.method == "folds" and data.times is None

    def _inner_folds(self, plan: Plan, settings: ValidationSettings, first_index: int) -> list[InnerFold]:
        """Return the inner folds of one repeat, numbered from `first_index`. Only the first repeat is reported."""
        distinct_folds = {fold.train_parts: fold for fold in plan.folds}
        samples = {parts: self._sample(fold.train, settings) for parts, fold in distinct_folds.items()}
        inner_folds = []
        for index, fold in enumerate(plan.folds):
            # All the other folds validate a fold, except that a period is validated only by earlier ones.
            n_eligible = len(plan.folds) if self.data.times is None else index
            validating_folds = tuple(first_index + other for other in range(n_eligible) if other != index)
            is_reported = bool(validating_folds) and first_index == 0
            inner_folds.append(InnerFold(samples[fold.train_parts], fold.held, validating_folds, is_reported))
        return inner_folds

    def _within_validation_rows(self, final: Sample, share: float) -> TrainingPlan:
        """Halve the validation rows. Each half tests the final tree, pruned to the size that the other half prefers.

        This gives an estimate without growing a second tree.
        """
        half = split_in_halves(replace(self.data, in_date_order=False), at_root(final.validation))
        first = final.validation[half == 0]
        second = final.validation[half == 1]
        inner_folds = [
            InnerFold(Sample(final.grow, second), first, validating_folds=(1,), is_reported=True),
            InnerFold(Sample(final.grow, first), second, validating_folds=(0,), is_reported=True),
        ]
        return TrainingPlan(final, inner_folds, f"{share * 100:.3g}% holdout")

    def _inner_plan(self) -> Plan:
        """Return the folds to use within a training. They are fewer where the table is large."""
        is_large = self.data.values.size >= _LARGE_TABLE_CELLS
        n_folds = _N_INNER_FOLDS_WHEN_LARGE if is_large else N_INNER_FOLDS
        if self.data.times is not None:
            warm_up_start = _INITIAL_TRAINING_SHARE - _WARM_UP_SHARE
            plan = self._periods(np.append(warm_up_start, _period_starts(min(n_folds, self.minority))))
            return replace(plan, method=_describe_periods(len(plan.folds) - 1))
        if self.minority < (_RARE_ROWS_FOR_HOLDOUT_WHEN_LARGE if is_large else _RARE_ROWS_FOR_HOLDOUT):
            return self.cross_validation(n_folds)
        # The held-out fifth is made of two tenths, so that each can be tested at the size that the other prefers.
        tenth = self._assign_in_turn(10)
        return Plan("20% holdout", [Fold(tenth, tuple(range(2, 10)), held) for held in (0, 1)])

    def _periods(self, start_shares: Floats) -> Plan:
        """Return a fold for each period, which trains on all the earlier rows.

        A period starts after each of the given shares of the rows. Rows that have the same time stay together.
        """
        data = self.data
        assert data.times is not None
        boundaries = np.unique(np.quantile(data.times, start_shares, method="higher"))
        unused_part = len(boundaries) + 1
        period = boundaries.searchsorted(data.times, side="right").astype(np.min_scalar_type(unused_part))
        folds = []
        for held in range(1, len(boundaries) + 1):
            part = period
            if data.groups is not None:  # A row is not tested if its group has rows in the training periods.
                is_known_group = np.isin(data.groups, data.groups[period < held])
                part = np.where((period == held) & is_known_group, unused_part, period)
            if (part == held).any() and _has_two_classes(data.labels[period < held]):
                folds.append(Fold(part, tuple(range(held)), held))
        return Plan(_describe_periods(len(folds)), folds)

    def _sample(self, rows: Ints, settings: ValidationSettings) -> Sample:
        """Return the sample for some rows, with validation rows split off if a holdout chooses the size."""
        if settings.method != "holdout":
            return Sample(rows)
        without_values = replace(self.data, values=self.data.values[:0])  # This avoids copying the whole table.
        splitter = FoldSplitter(without_values.take(rows), self.seed)
        plan = splitter.holdout(settings.holdout_fraction) if splitter.minority >= _MIN_RARE_ROWS_TO_SPLIT else None
        return Sample(rows) if plan is None else Sample(rows[plan.folds[0].train], rows[plan.folds[0].held])

    def _assign_in_turn(self, n_parts: int) -> Ints:
        """Return each row's part, when the rows or groups go to the parts in rotation."""
        return self._assign(lambda turn: turn % n_parts, n_parts)

    def _assign(self, part_of_turn: Callable[[Ints], ArrayLike], n_parts: int) -> Ints:
        """Return each row's part. The rows or groups are put in stratified order, and `part_of_turn` assigns them."""
        order, group_of_row = self._stratified_order()
        part = np.empty(len(order), np.min_scalar_type(n_parts))
        part[order] = part_of_turn(np.arange(len(order)))
        return part if group_of_row is None else part[group_of_row]

    def _stratified_order(self) -> tuple[Ints, Ints | None]:
        """Return the rows or the groups, sorted by class and shuffled within each class, and each row's group.

        A group is sorted under the rarest class that it contains, and those with most rows of that class come first.
        """
        data = self.data
        rng = np.random.default_rng(self.seed)
        if data.groups is None:
            order = rng.permutation(len(data))
            return order[data.labels.astype(np.uint8).take(order).argsort(kind="stable")], None
        _, group_of_row = np.unique(data.groups, return_inverse=True)
        counts = crosstab(group_of_row, data.labels, (int(group_of_row.max()) + 1, data.n_classes))
        rarest_class = np.where(counts > 0, counts.sum(axis=0), np.inf).argmin(axis=1)
        rarest_class_rows = counts[np.arange(len(counts)), rarest_class]
        return np.lexsort((rng.random(len(counts)), -rarest_class_rows, rarest_class)), group_of_row


def _period_starts(n_periods: int) -> Floats:
    """Return the share of the rows that comes before each of some equal periods."""
    return np.linspace(_INITIAL_TRAINING_SHARE, 1, n_periods + 1)[:-1]


def _describe_periods(n_periods: int) -> str:
    return f"{count_noun(n_periods, 'period')}, each tested after training on the rows before it"


def _has_two_classes(labels: Ints) -> bool:
    return bool(np.count_nonzero(np.bincount(labels)) >= 2)


def split_in_halves(data: Dataset, routed: RoutedRows) -> Ints:
    """Return 0 or 1 for each entry, so that each node's rows are divided about equally.

    Rows that have an order in time are divided into earlier and later. Others are divided by a hash of their group, or
    of their index if there are no groups.
    """
    if data.times is not None or data.in_date_order:
        times = routed.row.astype(float) if data.times is None else data.times.take(routed.row)
        n_nodes = int(routed.node.max()) + 1
        mean_time = sum_by(routed.node, times, n_nodes) / np.maximum(sum_by(routed.node, None, n_nodes), 1)
        return (times > mean_time.take(routed.node)).astype(np.intp)
    keys = routed.row if data.groups is None else data.groups.take(routed.row)
    hashed = keys.astype(np.uint64) * _HASH_MULTIPLIER
    hashed ^= hashed >> np.uint64(29)
    return (hashed * _HASH_MULTIPLIER >> np.uint64(63)).astype(np.intp)
