"""Estimates by resampling: the whole of training is repeated on each fold, and judged on the rows held out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.data.training import TrainingData
from auc45cli.errors import DataError, UsageError
from auc45cli.learn.decide import HeldOut
from auc45cli.learn.estimate import training_recalls
from auc45cli.learn.fit import auc45
from auc45cli.learn.folds import Fold, FoldSplitter, Plan
from auc45cli.learn.settings import Settings
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.forms.classifier import Classifier
from auc45cli.options import Options

DEFAULT_FOLDS = 10
_RECUT = "These figures are adjusted to the final model's own rate of false alarms."


def plan_resampling(training: TrainingData, options: Options, *, repeat: int = 0) -> tuple[Plan, list[str]]:
    """The folds that the options ask for, and any warning about them."""
    seed, cv, holdout = options.get("seed") or 0, options.get("cv"), options.get("holdout")
    if repeat and training.data.times is not None:
        raise UsageError("With --time every repeat would have the same folds. Leave out --repeats.")
    splitter = FoldSplitter(training.data, [seed, repeat] if repeat else seed)
    minority, unit = splitter.minority, splitter.unit
    if minority < 2:
        raise DataError(
            f"{training.name}: the rare class has one {unit}, so it cannot be both learnt from and tested on."
        )
    if holdout is not None:
        if (plan := splitter.holdout(holdout)) is None:
            raise DataError(f"{training.name} has too few {unit}s to hold out {holdout:g} of them.")
        return plan, []
    wanted = cv or DEFAULT_FOLDS
    plan = splitter.cross_validation(wanted)
    if training.data.times is not None:
        if not plan.folds:
            raise DataError(f"{training.name} has no {unit} to test that is later than rows of two classes.")
        return plan, []
    if len(plan.folds) < wanted:
        return plan, [f"Used {len(plan.folds)} folds, not {wanted}: the rare class has only {minority} {unit}s."]
    return plan, []


def run_fold(data: Dataset, fold: Fold, settings: Settings) -> tuple[HeldOut, Classifier]:
    """Train on a fold, and answer for its held-out rows."""
    classifier = auc45(data.take(fold.train), settings).classifier
    return HeldOut.of(classifier, data, fold.held), classifier


def held_out_answers(data: Dataset, plan: Plan, settings: Settings, progress: Callable[[str], None]) -> HeldOut:
    parts, recalls = [], []
    for at, fold in enumerate(plan.folds, 1):
        progress(f"Fold {at} of {len(plan.folds)}")
        held_out, classifier = run_fold(data, fold, settings)
        parts.append(held_out)
        recalls.append(training_recalls(classifier, data, fold.train))
    return replace(HeldOut.pool(parts, plan.method), training_recalls=np.array(recalls))


def evaluate_predictions(held_out: HeldOut, schema: Schema, beta: float | None = None) -> Evaluation:
    return Evaluation(
        classes=schema.classes,
        positive_class=schema.positive,
        actual=held_out.actual,
        predicted=held_out.predicted,
        scores=held_out.scores,
        method=held_out.method,
        costs=held_out.costs,
        beta=beta,
        notes=[_RECUT] if held_out.is_recut else [],
        training_recalls=held_out.training_recalls,
    )


def judge_in_full(held_out: HeldOut, training: TrainingData, beta: float | None) -> Evaluation:
    """With what the rows' groups and times add: wider intervals, and the figures of each period."""
    data, periods = training.data, []
    if training.time and data.times is not None:
        for stop, size in zip(np.cumsum(held_out.part_sizes).tolist(), held_out.part_sizes.tolist(), strict=True):
            times = data.times[held_out.rows[stop - size : stop]]
            first, last = map(training.time.threshold_text, (times.min(), times.max()))
            periods.append((first, last, slice(stop - size, stop)))
    groups = None if data.groups is None else data.groups[held_out.rows]
    return replace(evaluate_predictions(held_out, training.schema, beta), groups=groups, periods=periods)
