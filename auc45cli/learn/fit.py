"""This module holds the pipeline that every algorithm runs. A `Learner` supplies the steps that depend on its form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.errors import UsageError
from auc45cli.learn.calibrate import calibrated_scores
from auc45cli.learn.estimate import estimate_final
from auc45cli.learn.folds import FoldSplitter, TrainingPlan
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.learners.learner import Learner
from auc45cli.learn.policy import OperatingPoint
from auc45cli.learn.selection import Draft, Selection, SizeSelection
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.forms.classifier import Classifier
from auc45cli.options import format_as_flags


@dataclass(frozen=True)
class Fitted:
    """This class holds the results of one training."""

    classifier: Classifier
    held_out: HeldOutPredictions | None  # This is None if no estimate was asked for, or if the rows are too few.
    sizing: SizeSelection


@dataclass(frozen=True)
class BuiltModels:
    """This class holds the classifiers that result once each draft has its operating point."""

    final: Classifier
    of_reported_folds: list[Classifier]  # One for each inner fold whose predictions are part of the estimate.
    held_out: HeldOutPredictions | None  # The pooled predictions of those classifiers.


def auc45(
    data: Dataset, learner: Learner[Any], *, estimate: bool = False, monitor: GrowthMonitor | None = None
) -> Fitted:
    """Fit a model, by AUC4.5 or by any other learner. Asking for an `estimate` never changes the model."""
    check_number_of_classes(data, learner)

    # Adapt the learner to the rows, and plan which rows are held out.
    rows = _rows_to_learn_from(data, learner)
    if learner.policy:
        policy, rows = learner.policy.prepare(rows)
        learner = replace(learner, policy=policy)
    splitter = FoldSplitter(rows, learner.seed)
    learner = learner.adapted_to(rows.n_classes, splitter.minority)
    needs_folds = learner.validation.method == "folds" or learner.policy is not None or learner.calibrate
    plan = splitter.for_training(learner.validation, with_folds=needs_folds or estimate)

    # Fit the model, and one more for each inner fold. For a tree, this grows, prunes and validates.
    selection = learner.select(rows, plan, monitor or GrowthMonitor())
    built = build_models(selection, rows, plan, learner)

    classifier = _count_and_calibrate(built, data, learner)
    held_out = None
    if estimate and built.held_out:
        held_out = estimate_final(built.final, built.of_reported_folds, built.held_out, rows, plan, learner.seed)
    return Fitted(classifier, held_out, selection.sizing)


def check_number_of_classes(data: Dataset, learner: Learner[Any]) -> None:
    """Raise UsageError if the algorithm or its policy needs two classes, and the data has more."""
    if data.positive is not None:
        return
    if learner.needs_two_classes:
        subject = learner.algorithm
    elif learner.policy:
        subject = format_as_flags(learner.policy.options)
    else:
        return
    raise UsageError(f"{subject} needs two classes, and the target has {data.n_classes}. Name one with --positive.")


def _rows_to_learn_from(data: Dataset, learner: Learner[Any]) -> Dataset:
    """Return the rows whose weight is above 0, with their weights scaled as the learner asks."""
    if data.weights is None:
        return data
    weights = data.weights[data.weights > 0]
    if learner.scale_weights:
        weights = weights / min(weights.mean(), 1)
    if not data.weights.all():
        data = data.take(np.flatnonzero(data.weights))
    return replace(data, weights=None if (weights == 1).all() else weights)


def build_models(
    selection: Selection[Draft], data: Dataset, plan: TrainingPlan, learner: Learner[Draft]
) -> BuiltModels:
    """Let the policy choose an operating point for each draft, and build the classifiers.

    The final model takes the choice of all the inner folds. Each inner fold takes the choice of the folds that validate
    it, so that its own held-out rows still give an unbiased estimate.
    """
    builders_of = cache(partial(learner.builders, data=data))

    @cache
    def build(draft: Draft, point: OperatingPoint) -> Classifier:
        return builders_of(draft)[point.builder](point.budget_multiplier)

    @cache
    def predict_fold(index: int, point: OperatingPoint) -> HeldOutPredictions:
        classifier = build(selection.of_inner_folds[index], point)
        return HeldOutPredictions.from_classifier(classifier, data, plan.inner_folds[index].held)

    def choose_on(folds: Sequence[int]) -> OperatingPoint:
        if learner.policy is None or not folds:
            return OperatingPoint()

        def predict_folds(builder: int, multiplier: float) -> HeldOutPredictions:
            point = OperatingPoint(multiplier, builder)
            return HeldOutPredictions.concatenate([predict_fold(index, point) for index in folds])

        by_builder = [partial(predict_folds, builder) for builder in range(len(builders_of(selection.final)))]
        return learner.policy.choose_operating_point(by_builder, data.positive or 0)

    points = {
        index: choose_on(fold.validating_folds) for index, fold in enumerate(plan.inner_folds) if fold.is_reported
    }
    predictions = [predict_fold(index, point) for index, point in points.items()]
    return BuiltModels(
        final=build(selection.final, choose_on(range(len(plan.inner_folds)))),
        of_reported_folds=[build(selection.of_inner_folds[index], point) for index, point in points.items()],
        held_out=HeldOutPredictions.concatenate(predictions, plan.method) if predictions else None,
    )


def _count_and_calibrate(built: BuiltModels, data: Dataset, learner: Learner[Any]) -> Classifier:
    """Count the real rows at each outcome of the final model and, if the learner asks, calibrate its scores."""
    predictions = built.final.predict(data.values)
    classifier = built.final.with_counts(predictions, data.labels)
    if not learner.calibrate:
        return classifier
    scores = calibrated_scores(classifier.outcomes.scores, predictions.outcome, data, built.held_out)
    scores = learner.refine_scores(scores, predictions, data)
    return replace(classifier, outcomes=replace(classifier.outcomes, scores=scores))
