"""This module holds the pipeline that every algorithm runs. A `Learner` supplies the steps that depend on its form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data.dataset import Dataset, effective_weights
from auc45cli.errors import UsageError
from auc45cli.learn.calibrate import calibrated_scores
from auc45cli.learn.folds import Fold, FoldPlan, FoldSplitter
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.learners.learner import Learner
from auc45cli.learn.plan import TrainingPlan, plan_training
from auc45cli.learn.policy import OperatingPoint
from auc45cli.learn.rare_categories import find_pools, with_pooled_codes
from auc45cli.learn.selection import Draft, Selection, SizeSelection
from auc45cli.learn.weights import scale_for_fitting
from auc45cli.metrics.held_out import HeldOutPredictions, training_recalls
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

    # Adapt the learner to the rows whose weight is above 0, and plan which of them are held out.
    kept_rows = np.arange(len(data)) if data.weights is None else np.flatnonzero(data.weights)
    kept = data if len(kept_rows) == len(data) else data.take(kept_rows)
    pooled_codes = find_pools(kept) if learner.pool_rare_categories else {}
    rows, adapted = _prepare(with_pooled_codes(kept, pooled_codes), learner)
    is_validated = adapted.validation.method != "none" or adapted.policy is not None
    needs_folds = adapted.validation.method == "folds" or adapted.policy is not None or adapted.calibrate
    plan = plan_training(rows, adapted.validation, learner.seed, with_folds=needs_folds or estimate)

    # Fit the model, and one more for each inner fold. For a tree, this grows, prunes and validates.
    monitor = monitor or GrowthMonitor()
    selection = adapted.fit_and_choose_size(rows, plan, monitor)
    monitor.searches = [search.recoded(pooled_codes) for search in monitor.searches]
    built = build_models(selection, rows, plan, adapted)
    sizing = replace(selection.sizing, fallback=plan.fallback if is_validated else "")
    classifier = built.final.recoded(pooled_codes)
    classifier = _count_and_calibrate(classifier, data, _renumber(built.held_out, data, kept_rows), adapted)

    held_out = None
    if estimate and plan.outer_plan is None:
        held_out = _with_training_recalls(built, rows, plan)
    elif estimate and plan.outer_plan is not None and plan.outer_plan.folds:
        held_out = cross_validate(kept, plan.outer_plan, learner)
        held_out = replace(held_out, final_training_recalls=training_recalls(built.final, rows, plan.final.train))
    return Fitted(classifier, _renumber(held_out, data, kept_rows), sizing)


def run_fold(data: Dataset, fold: Fold, learner: Learner[Any]) -> tuple[HeldOutPredictions, Classifier]:
    """Train on a fold, and return the predictions for its held-out rows, together with the classifier."""
    classifier = auc45(data.take(fold.train), learner).classifier
    return HeldOutPredictions.from_classifier(classifier, data, fold.test), classifier


def cross_validate(
    data: Dataset, plan: FoldPlan, learner: Learner[Any], progress: Callable[[str], None] = lambda _: None
) -> HeldOutPredictions:
    """Repeat the whole training on each fold of a plan, and return the pooled held-out predictions."""
    predictions = []
    recalls = []
    for number, fold in enumerate(plan.folds, 1):
        progress(f"Fold {number} of {len(plan.folds)}")
        held_out, classifier = run_fold(data, fold, learner)
        predictions.append(held_out)
        recalls.append(training_recalls(classifier, data, fold.train))
    pooled = HeldOutPredictions.concatenate(predictions, plan.method, plan.period_boundaries)
    return replace(pooled, training_recalls=np.array(recalls))


def check_number_of_classes(data: Dataset, learner: Learner[Any]) -> None:
    """Raise UsageError if the algorithm, its policy or a direction needs two classes, and the data has more."""
    if data.positive is not None:
        return
    if learner.needs_two_classes:
        subject = learner.algorithm
    elif learner.policy:
        subject = format_as_flags(learner.policy.options)
    elif learner.directions:
        subject = "A model with --increasing or --decreasing"
    else:
        return
    raise UsageError(f"{subject} needs two classes, and the target has {data.n_classes}. Name one with --positive.")


def _prepare(data: Dataset, learner: Learner[Any]) -> tuple[Dataset, Learner[Any]]:
    """Return the rows with the weights to fit by, and the learner with its settings adapted to them."""
    rows = scale_for_fitting(data, learner.weight_scaling)
    if learner.policy:
        policy, rows = learner.policy.prepare(rows)
        learner = replace(learner, policy=policy)
    return rows, learner.adapted_to(rows.n_classes, FoldSplitter(rows, learner.seed).minority_size)


def _renumber(held_out: HeldOutPredictions | None, data: Dataset, kept_rows: Ints) -> HeldOutPredictions | None:
    """Give predictions for the rows that were kept the row numbers and the weights that they have in `data`."""
    if held_out is None:
        return None
    rows = kept_rows[held_out.rows]
    return replace(held_out, rows=rows, weights=None if data.weights is None else data.weights[rows])


def _with_training_recalls(built: BuiltModels, data: Dataset, plan: TrainingPlan) -> HeldOutPredictions | None:
    """Return the inner folds' predictions, with the recalls of every model on its own rows, which intervals need."""
    if built.held_out is None:
        return None
    samples = [fold.sample for fold in plan.inner_folds if fold.is_reported]
    models = zip(built.of_reported_folds, samples, strict=True)
    return replace(
        built.held_out,
        training_recalls=np.array([training_recalls(model, data, sample.train) for model, sample in models]),
        final_training_recalls=training_recalls(built.final, data, plan.final.train),
    )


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
        return HeldOutPredictions.from_classifier(classifier, data, plan.inner_folds[index].test)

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
        held_out=HeldOutPredictions.concatenate(predictions, plan.method, plan.period_boundaries)
        if predictions
        else None,
    )


def _count_and_calibrate(
    classifier: Classifier, data: Dataset, held_out: HeldOutPredictions | None, learner: Learner[Any]
) -> Classifier:
    """Count the rows at each outcome of the final model and, if the learner asks, calibrate its scores."""
    predictions = classifier.predict(data.values)
    classifier = classifier.with_counts(predictions, data.labels, effective_weights(data.weights))
    if not learner.calibrate:
        return classifier
    scores = calibrated_scores(
        classifier.outcomes,
        predictions.outcome,
        data,
        held_out,
        learner.refine_scores,
        has_policy=learner.policy is not None,
    )
    calibrated = replace(classifier, outcomes=replace(classifier.outcomes, scores=scores))
    converted = learner.convert(calibrated, data)
    if converted is calibrated:
        return calibrated
    return converted.with_counts(converted.predict(data.values), data.labels, effective_weights(data.weights))
