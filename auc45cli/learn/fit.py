"""AUC4.5's main algorithm, which every algorithm runs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from auc45cli.data.dataset import Dataset
from auc45cli.errors import UsageError
from auc45cli.learn.calibrate import calibrate
from auc45cli.learn.decide import HeldOut, decide
from auc45cli.learn.estimate import estimate_final
from auc45cli.learn.folds import FoldSplitter, TrainingPlan
from auc45cli.learn.growth.monitor import GrowthMonitor
from auc45cli.learn.growth.samples import grow
from auc45cli.learn.leaves import PrunedTree
from auc45cli.learn.pruning.prune import prune
from auc45cli.learn.settings import Settings
from auc45cli.learn.validate import Selection, SizeSelection, validate
from auc45cli.model.forms.classifier import Classifier
from auc45cli.options import format_as_flags


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    rows: Dataset  # Those that have any weight, which `held_out` is of.
    held_out: HeldOut | None  # None if no estimate was asked for, or with too few rows.
    sizing: SizeSelection
    settings: Settings  # As they were suited to the data.


def auc45(data: Dataset, settings: Settings, *, estimate: bool = False, monitor: GrowthMonitor | None = None) -> Fitted:
    """AUC4.5 or, with other settings, any of the algorithms. Asking for an `estimate` never changes the model."""
    check_task(data, settings)
    policy, rows = settings.policy.weigh(_weighted_rows(data, settings))
    splitter = FoldSplitter(rows, settings.seed)
    settings = replace(settings, policy=policy).suited_to(rows.n_classes, splitter.minority)
    plan = splitter.for_training(settings, estimate=estimate)
    monitor = monitor or GrowthMonitor()

    chosen: Selection[Any]
    if settings.scorecard:
        from auc45cli.learn.scorecards.choose import choose_cards

        chosen = choose_cards(rows, plan, settings, monitor)
    else:
        chosen = _choose_trees(rows, plan, settings, monitor)
    decided = decide(chosen, rows, plan, settings)
    classifier = calibrate(decided.final, data, decided.held_out, settings)
    held_out = estimate_final(decided, rows, plan, settings.seed) if estimate else None
    return Fitted(classifier, rows, held_out, chosen.sizing, settings)


def _choose_trees(
    data: Dataset, plan: TrainingPlan, settings: Settings, monitor: GrowthMonitor
) -> Selection[PrunedTree]:
    forests = grow(data, plan, settings, monitor)  # GrowTree, by AUCsplit and MaxAUC
    monitor.progress("Pruning and validating")
    candidates = prune(forests, data, settings)  # PruneTree
    return validate(candidates, data, plan, settings)  # ValidTrees


def check_task(data: Dataset, settings: Settings) -> None:
    needs_two = settings.name if settings.many_classes == "refuse" else format_as_flags(settings.policy.terms)
    if needs_two and data.positive is None:
        raise UsageError(
            f"{needs_two} needs two classes, and the target has {data.n_classes}. Name one with --positive."
        )


def _weighted_rows(data: Dataset, settings: Settings) -> Dataset:
    """Without the rows of weight 0."""
    if data.weights is None:
        return data
    weights = data.weights[data.weights > 0]
    if settings.scale_weights:
        weights = weights / min(weights.mean(), 1)
    data = data if data.weights.all() else data.take(np.flatnonzero(data.weights))
    return replace(data, weights=None if (weights == 1).all() else weights)
