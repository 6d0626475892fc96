"""AUC4.5's main algorithm, which every algorithm runs: grow, prune, validate, and finish the model."""

from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, shares
from auc45cli.data.dataset import Dataset
from auc45cli.errors import UsageError
from auc45cli.learn.calibrate import best_power, sharpened
from auc45cli.learn.finish import finish_all
from auc45cli.learn.folds import scarcity
from auc45cli.learn.ranks import rank_columns
from auc45cli.learn.samples import class_weights
from auc45cli.learn.sizing import Sizing, grow_and_size
from auc45cli.learn.trials import PLENTY, plan_trials
from auc45cli.learn.watch import Watcher
from auc45cli.model.classifier import Classifier, count_rows
from auc45cli.model.tree import BLEND
from auc45cli.settings import Settings, for_many_classes, undistilled


@dataclass(frozen=True)
class HeldOut:
    """Answers for rows, each from a model that did not see it."""

    method: str
    actual: Ints
    predicted: Ints
    scores: Floats

    @staticmethod
    def pool(method: str, parts: list["HeldOut"]) -> "HeldOut":
        return HeldOut(
            method,
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("actual", "predicted", "scores")),
        )


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    held_out: HeldOut | None  # None if it was not asked for, or there are too few rows.
    sizing: Sizing


def auc45(data: Dataset, settings: Settings, *, estimate: bool = False, watcher: Watcher | None = None) -> Fitted:
    """AUC4.5 or, with other settings, any of the algorithms."""
    check_task(data, settings)
    rows = _weighted_rows(data, settings)
    settings = _suited(settings, rows)
    watcher = watcher or Watcher(settings)
    watcher.settings = settings
    plan = plan_trials(rows, settings, estimate)
    watcher.progress("Sorting the columns")
    model, tried, sizing = grow_and_size(rank_columns(rows, settings.jobs), plan, settings, watcher)
    watcher.progress("Validating")
    classifier, answers = finish_all(model, tried, rows, plan, settings)
    parts = [
        HeldOut("", rows.labels[trial.held], answer.label, answer.scores)
        for trial, answer in zip(plan.trials, answers, strict=True)
    ]
    held_out = HeldOut.pool(plan.method, parts) if parts else None
    return Fitted(_on_real_rows(classifier, data, held_out, settings), held_out, sizing)


def check_task(data: Dataset, settings: Settings) -> None:
    binary = "auc45-paper" if settings.labelling == "parent" else "--max-fpr" if settings.max_fpr else None
    if binary and data.positive is None:
        raise UsageError(f"{binary} needs two classes, and the target has {data.n_classes}. Name one with --positive.")


def _suited(settings: Settings, data: Dataset) -> Settings:
    if settings.rule_list and settings.labelling == "majority" and not settings.max_fpr:
        settings = replace(settings, pruner="none")  # C4.5 takes its rules from the unpruned tree.
    if settings.distil and scarcity(data) >= PLENTY:
        settings = undistilled(settings)
    return for_many_classes(settings) if data.n_classes > 2 else settings


def _weighted_rows(data: Dataset, settings: Settings) -> Dataset:
    """Leave out rows of weight 0. Leaf sizes are weights, so weights that average less than a row are scaled up."""
    if data.weights is None:
        return data
    data = data if data.weights.all() else data.take(np.flatnonzero(data.weights))
    assert data.weights is not None
    return data if settings.c45_rules else replace(data, weights=data.weights / min(data.weights.mean(), 1))


def _on_real_rows(classifier: Classifier, data: Dataset, held_out: HeldOut | None, settings: Settings) -> Classifier:
    """Count the training rows at each outcome, and calibrate the scores of the algorithms that shrink them."""
    answers = classifier.answer(data.values)
    outcomes = replace(classifier.outcomes, counts=count_rows(classifier, answers, data.labels))
    if settings.labelling == "root":
        assert answers.outcome.min() != BLEND
        prior = shares(class_weights(data, np.arange(len(data))))
        power = 1.0 if held_out is None else best_power(held_out.scores, held_out.actual, prior)
        sizes = np.bincount(answers.outcome, data.weights, len(outcomes.label))
        outcomes = replace(outcomes, scores=sharpened(outcomes.scores, sizes, prior, power))
    return replace(classifier, outcomes=outcomes)
