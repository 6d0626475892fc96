"""This module plans one training: which rows the final model is fitted to, and which inner folds validate it.

The inner folds choose the model's size, and give the estimate of its performance on new rows. If the times or the
groups do not allow the usual folds, the plan falls back on others and says so. The estimate never comes from folds that
break what `--time` or `--group` promises.

The rare class is the minority class or, with more than two classes, the second largest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.learn.folds import FoldPlan, FoldSplitter, describe_periods, split_in_halves
from auc45cli.learn.settings import ValidationSettings
from auc45cli.model.tree import at_root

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
# With this many rare rows, adding the held-out rows would not change the splits, so `reuse_tree` takes effect.
_RARE_ROWS_TO_REUSE_TREE = 5000
_MIN_RARE_ROWS_TO_SPLIT = 3  # With fewer, a growing part and a validation part cannot both have enough.
_MIN_RARE_SHARE_TO_VALIDATE = 0.1  # Periods that test less than this share of the rare rows cannot choose a size alone.
_TOO_FEW_PERIODS = "the times give too few periods"
_TOO_FEW_GROUPS = "the rare class is in too few groups"


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """This class holds the rows from which one model is fitted."""

    train: Ints
    # If a holdout chooses the model's size, these are its validation rows.
    validation: Ints = field(default_factory=lambda: np.empty(0, np.intp))


@dataclass(frozen=True, eq=False)
class InnerFold:
    """An inner fold is a fold within one training. Its model is fitted only in order to be tested."""

    sample: TrainingRows
    test: Ints  # The rows that the model is tested on.
    # The held-out rows of these other inner folds choose this fold's size and operating point. If its own rows chose
    # them, its test would be optimistic.
    validating_folds: tuple[int, ...]
    is_reported: bool  # This is false for a fold that repeats the rows of others, or that no other fold validates.


@dataclass(frozen=True)
class TrainingPlan:
    """A training plan lists the samples of the final model and of the inner folds."""

    final: TrainingRows
    inner_folds: list[InnerFold] = field(default_factory=list)
    method: str = "none"  # This describes the inner folds, in the words of a report.
    period_boundaries: Floats | None = None  # If the reported folds test on later rows, these times start the periods.
    fallback: str = ""  # If other rows than the usual ones choose the size, this says which, and why.
    # Inner folds that ignore the times or the groups give no honest estimate. It then comes from repeating the whole
    # training on each of these outer folds, of which there may be none.
    outer_plan: FoldPlan | None = None
    reuses_tree: bool = False  # Whether the final model takes its splits from the one tree that the inner folds share.

    @property
    def sharing_final_tree(self) -> list[TrainingRows]:
        """Return the inner folds' samples that need no tree of their own, because they only prune the final one."""
        return [fold.sample for fold in self.inner_folds if fold.sample.train is self.final.train]

    @property
    def to_grow(self) -> list[TrainingRows]:
        """Return the distinct samples on which a model must be fitted. The first gives the final model its splits."""
        samples = dict.fromkeys(fold.sample for fold in self.inner_folds)
        inner = [sample for sample in samples if sample not in self.sharing_final_tree]
        return inner if self.reuses_tree else [self.final, *inner]


def plan_training(data: Dataset, settings: ValidationSettings, seed: int, *, with_folds: bool) -> TrainingPlan:
    """Return the plan of one training. It has inner folds if `with_folds` is set and the rare class has two rows."""
    return _Planner(data, settings, seed).plan(with_folds=with_folds)


class _Planner:
    """This class holds what the steps of `plan_training` share."""

    def __init__(self, data: Dataset, settings: ValidationSettings, seed: int) -> None:
        self.settings = settings
        self.seed = seed
        self.is_large = data.values.size >= _LARGE_TABLE_CELLS
        self.is_small = len(data) <= _SMALL_TABLE_ROWS and data.values.size <= _SMALL_TABLE_CELLS
        self.n_folds = _N_INNER_FOLDS_WHEN_LARGE if self.is_large else N_INNER_FOLDS
        self.data = replace(data, values=data.values[:0])  # This has no columns, so taking rows from it is cheap.
        self.all_rows = np.arange(len(data))
        self.splitter = FoldSplitter(self.data, seed)

    def plan(self, *, with_folds: bool) -> TrainingPlan:
        """Return the plan."""
        final, fallback = self._sample(self.all_rows)
        if not with_folds:
            return TrainingPlan(final, fallback=fallback)
        has_many_rare_rows = self.splitter.minority_size >= _RARE_ROWS_TO_REUSE_TREE
        has_large_holdout = has_many_rare_rows and len(final.validation) > 0 and self.settings.holdout_fraction >= 0.2
        if has_large_holdout and self.data.times is None:
            return self._within_validation_rows(final)

        plan = self._at_random(final) if self.data.times is None else self._time_ordered(final)
        if self.settings.method == "holdout":  # The folds only give the estimate, so their fallback changes no size.
            return replace(plan, fallback=fallback)
        folds_share_one_tree = len({fold.sample for fold in plan.inner_folds}) == 1
        may_reuse_tree = self.settings.reuse_tree and self.settings.method == "folds" and has_many_rare_rows
        return replace(plan, reuses_tree=may_reuse_tree and folds_share_one_tree)

    def _at_random(self, final: TrainingRows) -> TrainingPlan:
        """Return the plan with stratified folds, which keep any groups together if they can."""
        inner_folds, method = self._random_folds()
        if self.splitter.minority_size >= 2 or not inner_folds:
            return TrainingPlan(final, inner_folds, method)
        fallback = f"{method} that ignores the groups, because {_TOO_FEW_GROUPS}"
        return TrainingPlan(final, inner_folds, method, fallback=fallback, outer_plan=FoldPlan("none", []))

    def _time_ordered(self, final: TrainingRows) -> TrainingPlan:
        """Return a plan whose folds test on later rows or, if those are too few to choose a size, a fallback.

        The periods begin with an extra one that only validates those after it, so the description leaves it out. With
        groups that go on over time, the folds are not consecutive periods, and have a description of their own.
        """
        plan = self.splitter.time_ordered(
            max(min(self.n_folds, self.splitter.minority_size), 1), with_tuning_period=True
        )
        inner_folds = self._inner_folds(plan, first_index=0)
        if self._can_choose_size(inner_folds):
            method = describe_periods(len(plan.folds) - 1) if plan.is_forward_chaining else plan.method
            return TrainingPlan(final, inner_folds, method, plan.period_boundaries)
        inner_folds, method = self._random_folds()
        fallback = f"{method} that ignores the times, because {_TOO_FEW_PERIODS}" if inner_folds else ""
        return TrainingPlan(final, inner_folds, method, fallback=fallback, outer_plan=plan)

    def _can_choose_size(self, inner_folds: list[InnerFold]) -> bool:
        """Return whether there are folds to validate each other, and they test enough of the rare rows."""
        if len(inner_folds) < 2:
            return False
        tested_labels = self.data.labels[np.concatenate([fold.test for fold in inner_folds])]
        n_tested = np.sort(np.bincount(tested_labels, minlength=self.data.n_classes))[-2]
        return bool(n_tested >= _MIN_RARE_SHARE_TO_VALIDATE * np.sort(self.data.class_counts())[-2])

    def _random_folds(self) -> tuple[list[InnerFold], str]:
        """Return stratified inner folds, and their description.

        They are a cross-validation, which is repeated on a small table if it chooses the size. With many rare rows,
        they are the two halves of one holdout.

        The list is empty if the rare class has a single row.
        """
        splitter = next(
            (
                splitter
                for splitter, _ in self._splitters(self.all_rows, time_ordered=False)
                if splitter.minority_size >= 2
            ),
            None,
        )
        if splitter is None:
            return [], "none"
        is_repeated = self.is_small and self.settings.method == "folds"
        inner_folds: list[InnerFold] = []
        for repeat in range(self.settings.repeats if is_repeated else 1):
            shuffled = replace(splitter, seed=[self.seed, repeat]) if repeat else splitter
            if splitter.minority_size < (
                _RARE_ROWS_FOR_HOLDOUT_WHEN_LARGE if self.is_large else _RARE_ROWS_FOR_HOLDOUT
            ):
                plan = shuffled.cross_validation(self.n_folds)
            else:
                plan = shuffled.holdout_in_two_halves()
            inner_folds += self._inner_folds(plan, first_index=len(inner_folds))
        return inner_folds, plan.method

    def _splitters(self, rows: Ints, *, time_ordered: bool) -> Iterator[tuple[FoldSplitter, str]]:
        """Yield splitters that ignore nothing, then the times, then the groups too. Each comes with a reason."""
        data = self.data if len(rows) == len(self.data) else self.data.take(rows)
        ignored = ""
        if time_ordered and data.times is not None:
            yield FoldSplitter(data, self.seed), ignored
            ignored = f"the times, because {_TOO_FEW_PERIODS}"
        yield FoldSplitter(replace(data, times=None), self.seed), ignored
        yield FoldSplitter(replace(data, times=None, groups=None), self.seed), f"the groups, because {_TOO_FEW_GROUPS}"

    def _inner_folds(self, plan: FoldPlan, first_index: int) -> list[InnerFold]:
        """Return the inner folds of a plan, numbered from `first_index` on. Only the first repeat is reported."""
        distinct_folds = {fold.train_parts: fold for fold in plan.folds}
        samples = {parts: self._sample(fold.train)[0] for parts, fold in distinct_folds.items()}
        inner_folds = []
        for index, fold in enumerate(plan.folds):
            # All the other folds validate a fold, except that a period is validated only by earlier ones.
            n_eligible = index if plan.is_forward_chaining else len(plan.folds)
            validating_folds = tuple(first_index + other for other in range(n_eligible) if other != index)
            is_reported = bool(validating_folds) and first_index == 0
            inner_folds.append(InnerFold(samples[fold.train_parts], fold.test, validating_folds, is_reported))
        return inner_folds

    def _sample(self, rows: Ints) -> tuple[TrainingRows, str]:
        """Return the sample for some rows, and any fallback. If a holdout chooses the size, its rows are split off."""
        if self.settings.method == "holdout":
            for splitter, ignored in self._splitters(rows, time_ordered=True):
                plan = (
                    splitter.holdout(self.settings.holdout_fraction)
                    if splitter.minority_size >= _MIN_RARE_ROWS_TO_SPLIT
                    else None
                )
                if plan is not None:
                    fallback = f"a {plan.method} that ignores {ignored}" if ignored else ""
                    return TrainingRows(rows[plan.folds[0].train], rows[plan.folds[0].test]), fallback
        return TrainingRows(rows), ""

    def _within_validation_rows(self, final: TrainingRows) -> TrainingPlan:
        """Halve the validation rows. Each half tests the final tree, pruned to the size that the other half prefers.

        This gives an estimate without growing a second tree.
        """
        half = split_in_halves(replace(self.data, is_sorted_by_date=False), at_root(final.validation))
        first = final.validation[half == 0]
        second = final.validation[half == 1]
        inner_folds = [
            InnerFold(TrainingRows(final.train, second), first, validating_folds=(1,), is_reported=True),
            InnerFold(TrainingRows(final.train, first), second, validating_folds=(0,), is_reported=True),
        ]
        return TrainingPlan(final, inner_folds, f"{self.settings.holdout_fraction * 100:.3g}% holdout")
