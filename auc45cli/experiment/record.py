"""Train a model, and keep what happened on the way for the reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from auc45cli.data.training import Training
from auc45cli.experiment.resampling import judge
from auc45cli.learn.fit import auc45
from auc45cli.learn.folds import scarcity
from auc45cli.learn.sizing import Sizing
from auc45cli.learn.trials import FOLDS
from auc45cli.learn.watch import NodeSearch, Watcher
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.trained import Trained
from auc45cli.settings import Settings


@dataclass(frozen=True)
class TrainingRecord:
    model: Trained
    name: str  # Of the data.
    notes: list[str]  # What was assumed about the file.
    unlabelled: int
    assumed: list[str]  # Sentences on the columns and rows left out.
    settings: Settings  # As they were suited to the data.
    estimate: Evaluation | None
    sizing: Sizing
    grown_leaves: int
    searches: list[NodeSearch]
    warnings: list[str]


def train_model(
    training: Training,
    settings: Settings,
    given: dict[str, Any],
    *,
    estimate: bool = True,
    beta: float | None = None,
    show_levels: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> TrainingRecord:
    """`given` is the user's own settings, which the model keeps."""
    watcher = Watcher(settings, progress, show_levels)
    fitted = auc45(training.data, settings, estimate=estimate, watcher=watcher)
    given = {name: np.asarray(value).item() for name, value in given.items() if value is not None and name != "jobs"}
    model = Trained(settings.algorithm, given, training.schema, fitted.classifier, training.data.class_counts())
    figures = judge(fitted.held_out, training.schema, beta) if fitted.held_out else None
    warnings = _warnings(model, figures, settings)
    if estimate and (scarce := scarcity(training.data)) < FOLDS:
        unit = "row" if training.data.groups is None else "group"
        outcome = f"so {scarce} folds were used, not {FOLDS}" if figures else "too few for an estimate"
        warnings.append(f"The rare class has only {scarce} {unit}{'s' * (scarce != 1)}, {outcome}.")
    return TrainingRecord(
        model,
        training.name,
        training.notes,
        training.unlabelled,
        training.assumptions(),
        watcher.settings,
        figures,
        fitted.sizing,
        watcher.grown_leaves,
        watcher.searches,
        warnings,
    )


def _warnings(model: Trained, estimate: Evaluation | None, settings: Settings) -> list[str]:
    form = "rule list" if model.is_list else "tree"
    positive, labels = model.schema.positive, model.classifier.outcomes.label[model.ranking]
    flags_nothing = positive is not None and not (labels == positive).any()
    by_chance = estimate is not None and not estimate.beats_chance
    warnings = []
    if settings.max_fpr is not None and (flags_nothing or by_chance):
        warnings.append(
            f"Nothing useful fits the budget of --max-fpr {settings.max_fpr:g}. Allow more, or add better columns."
        )
    if model.leaves == 1:
        shape = "has no rule but its default" if model.is_list else "is a single leaf"
        warnings.append(
            f"The {form} {shape}, so it gives every row the same answer{' and flags nothing' * flags_nothing}."
        )
    elif flags_nothing:
        warnings.append(f"The {form} flags nothing: no row is ever called positive.")
    if by_chance:
        warnings.append(
            f"On rows that it did not see, the {form} is no better than chance, as far as so many rows can tell."
        )
    return warnings
