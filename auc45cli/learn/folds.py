"""The one splitter: it plans every set of held-out rows, for training, `evaluate` and `compare` alike."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from auc45cli.arrays import Floats, Ints, crosstab, is_run_start, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.errors import count_noun
from auc45cli.learn.settings import Settings
from auc45cli.model.tree import RoutedRows, at_root

TRAINING_FOLDS = 5
_LARGE = 2_000_000  # Cells. From here on, every extra tree is felt.
_FOLDS_WHEN_LARGE = 3
_FEW_ROWS, _FEW_CELLS = 3000, 200_000  # Up to here, one deal of the folds leaves much to luck, and more are cheap.
_PLENTY, _PLENTY_WHEN_LARGE = 2500, 1000  # Rare rows that make one held-out fifth as good as five folds.
_ABUNDANT = 5000  # Rare rows past which the held-out fifth would not change the tests.
_LEAST_TO_DIVIDE = 3  # With fewer rare rows, a grow part and a validation part cannot both have some.
# In time: the share of rows that come before the first that are reported on, and the share that judges those.
_HISTORY, _WARM_UP = 0.5, 0.1
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Scatters neighbouring numbers.


@dataclass(frozen=True)
class Fold:
    """Train on some parts of the rows, and test on another."""

    part: Ints  # [rows]. The part that each row was dealt to.
    train_parts: tuple[int, ...]
    held_part: int

    @property
    def train(self) -> Ints:
        return np.flatnonzero(np.isin(self.part, self.train_parts))

    @property
    def held(self) -> Ints:
        return np.flatnonzero(self.part == self.held_part)


@dataclass(frozen=True)
class Plan:
    method: str  # In the words of a report.
    folds: list[Fold]


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of one tree."""

    grow: Ints
    validation: Ints = field(default_factory=lambda: np.empty(0, np.intp))  # Its own, if a holdout chooses its size.


@dataclass(frozen=True, eq=False)
class InnerFold:
    """A fold within one training: a tree that is grown only to be tested."""

    sample: Sample
    held: Ints
    validating_folds: tuple[
        int, ...
    ]  # The trials that make its choices for it, so that its own rows do not flatter it.
    is_reported: bool  # Whether its answers are part of the estimate, in which no row counts twice.


@dataclass(frozen=True)
class TrainingPlan:
    final: Sample  # The model's.
    inner_folds: list[InnerFold] = field(default_factory=list)
    method: str = "none"
    reuses_tree: bool = False  # Whether the model takes its tests from the trials' one tree.

    @property
    def on_final_tree(self) -> list[Sample]:
        """The trials' samples that only prune the model's own tree."""
        return [trial.sample for trial in self.inner_folds if trial.sample.grow is self.final.grow]

    @property
    def to_grow(self) -> list[Sample]:
        """The first gives the model its tests."""
        of_inner_folds = list(
            dict.fromkeys(trial.sample for trial in self.inner_folds if trial.sample not in self.on_final_tree)
        )
        return of_inner_folds if self.reuses_tree else [self.final, *of_inner_folds]


@dataclass(frozen=True)
class FoldSplitter:
    """Stratified or, if the rows have times, from earlier to later. No group is both learnt from and tested on.

    Its plans depend on the labels, the groups, the times and the seed alone, so every algorithm gets the same.
    """

    data: Dataset
    seed: int | list[int]

    @cached_property
    def minority(self) -> int:
        """How many parts can each be given some of two classes: the rows, or groups, of the second largest.

        A tiny class among many does not count.
        """
        data = self.data
        counts = data.class_counts()
        if data.groups is not None:
            pairs = np.sort(data.groups * data.n_classes + data.labels)
            counts = np.bincount(pairs[is_run_start(pairs)] % data.n_classes, minlength=data.n_classes)
        return int(np.sort(counts)[-2])

    @property
    def unit(self) -> str:
        """What `minority` counts."""
        return "row" if self.data.groups is None else "group"

    def cross_validation(self, most_folds: int) -> Plan:
        n_folds = min(most_folds, self.minority)
        if self.data.times is not None:
            return self._in_time(np.linspace(_HISTORY, 1, n_folds + 1)[:-1])
        part, parts = self._in_turn(n_folds), range(n_folds)
        folds = [Fold(part, tuple(other for other in parts if other != held), held) for held in parts]
        return Plan(f"{n_folds}-fold cross-validation", folds)

    def holdout(self, share: float) -> Plan | None:
        """None if that would leave nothing to test, or only one class to learn."""
        if self.data.times is not None:
            plan = self._in_time(np.array([1 - share]))
            return replace(plan, method=f"the latest {share * 100:.3g}%") if plan.folds else None
        part = self._dealt(lambda turn: np.floor((turn + 1) * share + 0.5) - np.floor(turn * share + 0.5), 2)
        if not part.any() or np.count_nonzero(np.bincount(self.data.labels[part == 0])) < 2:
            return None
        return Plan(f"{share * 100:.3g}% holdout", [Fold(part, (0,), 1)])

    def for_training(self, settings: Settings, *, estimate: bool) -> TrainingPlan:
        """The model's tree, and the trials that its steps need. An estimate only adds trials where none does."""
        final = self._sample(np.arange(len(self.data)), settings)
        needed = settings.validation == "folds" or settings.policy.needs_held_out_rows or settings.calibrate
        if self.minority < 2 or not (needed or estimate):
            return TrainingPlan(final)
        is_ample = self.minority >= _ABUNDANT and settings.valid_fraction >= 0.2
        if is_ample and len(final.validation) and self.data.times is None:
            return self._on_validation_part(final, settings.valid_fraction)
        plan, inner_folds = self._training_folds(), list[InnerFold]()
        is_small = len(self.data) <= _FEW_ROWS and self.data.values.size <= _FEW_CELLS and self.minority < _PLENTY
        is_repeated = is_small and settings.validation == "folds" and self.data.times is None
        for repeat in range(settings.fold_repeats if is_repeated else 1):
            folds = (replace(self, seed=[*np.ravel(self.seed), repeat])._training_folds() if repeat else plan).folds
            distinct, first = {fold.train_parts: fold for fold in folds}, len(inner_folds)
            samples = {parts: self._sample(fold.train, settings) for parts, fold in distinct.items()}
            for at, fold in enumerate(folds):
                validating_folds = tuple(first + judge for judge in self._judges(at, len(folds)))
                inner_folds.append(
                    InnerFold(
                        samples[fold.train_parts],
                        fold.held,
                        validating_folds,
                        is_reported=bool(validating_folds) and not repeat,
                    )
                )
        if len(inner_folds) < 2:
            return TrainingPlan(final)
        reuses = settings.reuse_tree and settings.validation == "folds" and self.minority >= _ABUNDANT
        return TrainingPlan(final, inner_folds, plan.method, reuses_tree=reuses and len(samples) == 1)

    def _on_validation_part(self, final: Sample, share: float) -> TrainingPlan:
        """Each half of it tests the model's tree at the size that the other chooses, so no second tree is grown."""
        half = halves(replace(self.data, in_date_order=False), at_root(final.validation))
        parts = [final.validation[half == side] for side in (0, 1)]
        inner_folds = [
            InnerFold(Sample(final.grow, parts[1 - at]), parts[at], (1 - at,), is_reported=True) for at in (0, 1)
        ]
        return TrainingPlan(final, inner_folds, f"{share * 100:.3g}% holdout")

    def _training_folds(self) -> Plan:
        is_large = self.data.values.size >= _LARGE
        if self.data.times is not None:  # One more period comes first, only to judge the next.
            n_periods = min(_FOLDS_WHEN_LARGE if is_large else TRAINING_FOLDS, self.minority)
            plan = self._in_time(np.append(_HISTORY - _WARM_UP, np.linspace(_HISTORY, 1, n_periods + 1)[:-1]))
            return replace(plan, method=_periods(len(plan.folds) - 1))
        if self.minority < (_PLENTY_WHEN_LARGE if is_large else _PLENTY):
            return self.cross_validation(_FOLDS_WHEN_LARGE if is_large else TRAINING_FOLDS)
        # Two tenths, so that each can be scored at the size that the other chooses.
        tenth = self._in_turn(10)
        return Plan("20% holdout", [Fold(tenth, tuple(range(2, 10)), held) for held in (0, 1)])

    def _judges(self, fold: int, n_folds: int) -> tuple[int, ...]:
        """All the other folds or, in time, the earlier ones."""
        return tuple(other for other in range(n_folds if self.data.times is None else fold) if other != fold)

    def _in_time(self, shares: Floats) -> Plan:
        """A period starts after each of these shares of the rows. Rows of one time stay together."""
        data, times = self.data, self.data.times
        assert times is not None
        starts = np.unique(np.quantile(times, shares, method="higher"))
        part = starts.searchsorted(times, side="right").astype(np.min_scalar_type(len(starts) + 1))
        folds = []
        for held in range(1, len(starts) + 1):
            own = part
            if data.groups is not None:  # Later rows of a group that it has learnt from go to no part.
                own = np.where((part == held) & np.isin(data.groups, data.groups[part < held]), len(starts) + 1, part)
            if (own == held).any() and np.count_nonzero(np.bincount(data.labels[part < held])) > 1:
                folds.append(Fold(own, tuple(range(held)), held))
        return Plan(_periods(len(folds)), folds)

    def _sample(self, rows: Ints, settings: Settings) -> Sample:
        if settings.validation != "holdout":
            return Sample(rows)
        within = FoldSplitter(replace(self.data, values=self.data.values[:0]).take(rows), self.seed)
        plan = within.holdout(settings.valid_fraction) if within.minority >= _LEAST_TO_DIVIDE else None
        return Sample(rows) if plan is None else Sample(rows[plan.folds[0].train], rows[plan.folds[0].held])

    def _in_turn(self, n_parts: int) -> Ints:
        return self._dealt(lambda turn: turn % n_parts, n_parts)

    def _dealt(self, part_of: Callable[[Ints], ArrayLike], n_parts: int) -> Ints:
        """Each row's part, where `part_of` gives the part of the row, or group, that is dealt at each turn."""
        order, group = self._dealing_order()
        part = np.empty(len(order), np.min_scalar_type(n_parts))
        part[order] = part_of(np.arange(len(order)))
        return part if group is None else part[group]

    def _dealing_order(self) -> tuple[Ints, Ints | None]:
        """Rows shuffled within their class, or else groups within their rarest class, and each row's group."""
        data, rng = self.data, np.random.default_rng(self.seed)
        if data.groups is None:
            order = rng.permutation(len(data))
            return order[data.labels.astype(np.uint8).take(order).argsort(kind="stable")], None
        _, group = np.unique(data.groups, return_inverse=True)
        counts = crosstab(group, data.labels, (int(group.max()) + 1, data.n_classes))
        rarest = np.where(counts > 0, counts.sum(axis=0), np.inf).argmin(axis=1)
        large_first = -counts[np.arange(len(counts)), rarest]
        return np.lexsort((rng.random(len(counts)), large_first, rarest)), group


def _periods(n_periods: int) -> str:
    return f"{count_noun(n_periods, 'period')}, each tested after training on the rows before it"


def halves(data: Dataset, flow: RoutedRows) -> Ints:
    """0 or 1 for each row of a flow: about half of each node's, by time if the rows have an order, else by group."""
    if data.times is not None or data.in_date_order:
        times, n_nodes = (
            flow.row.astype(float) if data.times is None else data.times.take(flow.row),
            int(flow.node.max()) + 1,
        )
        mean = sum_by(flow.node, times, n_nodes) / np.maximum(sum_by(flow.node, None, n_nodes), 1)
        return (times > mean.take(flow.node)).astype(np.intp)
    unit = (flow.row if data.groups is None else data.groups.take(flow.row)).astype(np.uint64) * _MIXER
    unit ^= unit >> np.uint64(29)
    return (unit * _MIXER >> np.uint64(63)).astype(np.intp)
