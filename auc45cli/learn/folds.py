"""This module divides rows into folds: for `evaluate`, for `compare`, and for the plan of one training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from auc45cli.arrays import Floats, Ints, crosstab, is_run_start, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.errors import count_noun
from auc45cli.model.tree import RoutedRows

# Under --time, this share of the rows comes before the first period that is reported on. The last tenth before that
# period serves only to validate it.
_INITIAL_TRAINING_SHARE = 0.5
_WARM_UP_SHARE = 0.1
# With groups as well, periods are used only if the new groups hold this share of the later rows. Otherwise the groups
# are divided into folds, and the second share of the rows is tested.
_MIN_TESTED_SHARE = 0.25
_LATER_SHARE_WITH_GROUPS = 1 / 3
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # This is the constant of Fibonacci hashing.


@dataclass(frozen=True)
class Fold:
    """A fold trains on some parts of the rows, and tests on another part."""

    part: Ints  # Shape [rows]. The part that each row is assigned to.
    train_parts: tuple[int, ...]
    test_part: int

    @property
    def train(self) -> Ints:
        """Return the rows to train on."""
        return np.flatnonzero(np.isin(self.part, self.train_parts))

    @property
    def test(self) -> Ints:
        """Return the rows that are held out for testing."""
        return np.flatnonzero(self.part == self.test_part)


@dataclass(frozen=True)
class FoldPlan:
    """A plan is a list of folds, with a description of them for reports."""

    method: str
    folds: list[Fold]
    period_boundaries: Floats | None = None  # If the folds test on later rows, this is the first time of each period.
    is_forward_chaining: bool = False  # This is true if each fold tests on a later period than the fold before it.


@dataclass(frozen=True)
class FoldSplitter:
    """This splitter makes stratified folds or, if the rows have times, folds that test on later rows.

    No group is both trained and tested on. The folds depend only on the labels, groups, times and seed, so every
    algorithm gets the same ones.
    """

    data: Dataset
    seed: int | list[int]

    @cached_property
    def minority_size(self) -> int:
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
        """Return the noun for what `minority_size` counts."""
        return "row" if self.data.groups is None else "group"

    def cross_validation(self, max_folds: int) -> FoldPlan:
        """Return a cross-validation with `max_folds` folds, or fewer if the rare class is too small."""
        n_folds = min(max_folds, self.minority_size)
        if self.data.times is not None:
            return self.time_ordered(n_folds)
        part = self._assign_in_turn(n_folds)
        folds = [Fold(part, _all_but(held, n_folds), held) for held in range(n_folds)]
        return FoldPlan(f"{n_folds}-fold cross-validation", folds)

    def holdout(self, share: float) -> FoldPlan | None:
        """Return one fold that holds out a share of the rows, or None if it would test nothing or learn one class."""
        if self.data.times is not None:
            plan = self._periods(np.array([1 - share]))
            return replace(plan, method=f"the latest {share * 100:.3g}%") if plan.folds else None
        # A row is held out whenever the rounded number of rows that should be held out so far goes up.
        part = self._assign(lambda turn: np.floor((turn + 1) * share + 0.5) - np.floor(turn * share + 0.5), 2)
        if not part.any() or not _has_two_classes(self.data.labels[part == 0]):
            return None
        return FoldPlan(f"{share * 100:.3g}% holdout", [Fold(part, (0,), 1)])

    def holdout_in_two_halves(self) -> FoldPlan:
        """Return two folds that train on the same 80% of the rows, and that each test on half of the rest."""
        tenth = self._assign_in_turn(10)
        return FoldPlan("20% holdout", [Fold(tenth, tuple(range(2, 10)), held) for held in (0, 1)])

    def time_ordered(self, n_periods: int, *, with_tuning_period: bool = False) -> FoldPlan:
        """Return folds that test the later half of the rows. `with_tuning_period` adds a period before that.

        With groups, a period tests only the groups that are new in it. If most groups go on over time, that leaves
        little to test, so the groups are then held out as well as the later rows.
        """
        start_shares = np.linspace(_INITIAL_TRAINING_SHARE, 1, n_periods + 1)[:-1]
        if with_tuning_period:
            start_shares = np.append(_INITIAL_TRAINING_SHARE - _WARM_UP_SHARE, start_shares)
        plan = self._periods(start_shares)
        assert self.data.times is not None and plan.period_boundaries is not None
        n_later_rows = np.count_nonzero(self.data.times >= plan.period_boundaries[0])
        n_tested_rows = sum(len(fold.test) for fold in plan.folds)
        if self.data.groups is not None and n_tested_rows < _MIN_TESTED_SHARE * n_later_rows:
            return self._later_rows_of_other_groups(n_periods)
        return plan

    def _period_boundaries(self, start_shares: Floats) -> Floats:
        """Return the first time of each period. Rows that have the same time stay together."""
        times = self.data.times
        assert times is not None
        boundaries: Floats = np.quantile(times, start_shares, method="higher")
        # A period that began at the very first time would have nothing to train on.
        second_time = times.min(where=times > times.min(), initial=times.max())
        return np.unique(np.maximum(boundaries, second_time))

    def _periods(self, start_shares: Floats) -> FoldPlan:
        """Return a fold for each period, which trains on all the earlier rows.

        A period starts after each of the given shares of the rows.
        """
        data = self.data
        assert data.times is not None
        boundaries = self._period_boundaries(start_shares)
        unused_part = len(boundaries) + 1
        period = boundaries.searchsorted(data.times, side="right").astype(np.min_scalar_type(unused_part))
        folds = []
        for held in range(1, len(boundaries) + 1):
            part = period
            if data.groups is not None:  # A row is not tested if its group has rows in the training periods.
                is_known_group = np.isin(data.groups, data.groups[period < held])
                part = np.where((period == held) & is_known_group, unused_part, period)
            folds.append(Fold(part, tuple(range(held)), held))
        folds = self._usable(folds)
        return FoldPlan(describe_periods(len(folds)), folds, boundaries, is_forward_chaining=True)

    def _later_rows_of_other_groups(self, n_folds: int) -> FoldPlan:
        """Divide the groups into folds. Each tests its later rows, after training on the other folds' earlier rows."""
        assert self.data.times is not None
        boundaries = self._period_boundaries(np.array([1 - _LATER_SHARE_WITH_GROUPS]))
        # The earlier rows of a fold's groups form the part `fold`, and their later rows the part `fold + n_folds`.
        part = self._assign_in_turn(n_folds).astype(np.intp) + n_folds * (self.data.times >= boundaries[0])
        folds = self._usable([Fold(part, _all_but(held, n_folds), held + n_folds) for held in range(n_folds)])
        method = (
            f"the latest rows, in {count_noun(len(folds), 'fold')}, each after training on other groups' earlier rows"
        )
        return FoldPlan(method, folds, boundaries)

    def _usable(self, folds: list[Fold]) -> list[Fold]:
        """Return the folds that have rows to test, and two classes to learn."""
        return [fold for fold in folds if len(fold.test) and _has_two_classes(self.data.labels[fold.train])]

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


def _all_but(held: int, n_parts: int) -> tuple[int, ...]:
    return tuple(part for part in range(n_parts) if part != held)


def describe_periods(n_periods: int) -> str:
    """Return the words in which a report describes testing on some periods."""
    tested = "tested" if n_periods == 1 else "each tested"
    return f"{count_noun(n_periods, 'period')}, {tested} after training on the rows before it"


def _has_two_classes(labels: Ints) -> bool:
    return bool(np.count_nonzero(np.bincount(labels)) >= 2)


def split_in_halves(data: Dataset, routed: RoutedRows) -> Ints:
    """Return 0 or 1 for each entry, so that each node's rows are divided about equally.

    Rows that have an order in time are divided into earlier and later. Others are divided by a hash of their group, or
    of their index if there are no groups.
    """
    if data.times is not None or data.is_sorted_by_date:
        times = routed.row.astype(float) if data.times is None else data.times.take(routed.row)
        n_nodes = int(routed.node.max()) + 1
        mean_time = sum_by(routed.node, times, n_nodes) / np.maximum(sum_by(routed.node, None, n_nodes), 1)
        return (times > mean_time.take(routed.node)).astype(np.intp)
    keys = routed.row if data.groups is None else data.groups.take(routed.row)
    hashed = keys.astype(np.uint64) * _HASH_MULTIPLIER
    hashed ^= hashed >> np.uint64(29)
    return (hashed * _HASH_MULTIPLIER >> np.uint64(63)).astype(np.intp)
