"""Train a model, and keep what happened on the way for the reports."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import cast

from auc45cli.data.formats.opening import Data
from auc45cli.data.training import Training
from auc45cli.errors import count, listing, pasteable
from auc45cli.experiment.leaks import leaking_columns
from auc45cli.experiment.resampling import judge_in_full
from auc45cli.learn.fit import auc45
from auc45cli.learn.growth.watch import NodeSearch, Watcher
from auc45cli.learn.settings import LEARNING_OPTIONS, Settings, algorithm_of, configure
from auc45cli.learn.splitter import TRAINING_FOLDS, Splitter
from auc45cli.learn.validate import Sizing
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.trained import Trained
from auc45cli.options import Options

_MOST_NAMED = 8


@dataclass(frozen=True, kw_only=True)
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
    suggestions: list[str]


def train_model(
    training: Training, options: Options, *, estimate: bool, progress: Callable[[str], None], show_levels: int = 0
) -> TrainingRecord:
    watcher, test = Watcher(progress, show_levels), cast("Data | None", options.get("test"))
    estimate = estimate and test is None
    fitted = auc45(training.data, configure(options), estimate=estimate, watcher=watcher)
    given = {name: value for name, value in options.items() if name in LEARNING_OPTIONS}
    model = Trained(
        algorithm_of(options),
        given,
        asdict(fitted.settings.policy),
        training.schema,
        fitted.classifier,
        training.data.class_counts(),
    )
    figures, warnings = None, list(training.warnings)
    if test is not None:
        from auc45cli.experiment.scoring import score

        figures = score(model, test, options | {"target": None}, progress)  # Its target goes by name.
        warnings += figures.warnings
    elif fitted.held_out:
        figures = judge_in_full(fitted.held_out, replace(training, data=fitted.rows), options.get("beta"))
    leaks = [training.schema.columns[at].name for at in leaking_columns(fitted.classifier, training.data)]
    warnings += [*_leak_warning(leaks), *_warnings(model, figures, fitted.settings)]
    if estimate:
        warnings += _too_few(Splitter(training.data, fitted.settings.seed), figures)
    return TrainingRecord(
        model=model,
        name=training.name,
        notes=training.notes,
        unlabelled=training.unlabelled,
        assumed=training.assumptions(),
        settings=fitted.settings,
        estimate=figures,
        sizing=fitted.sizing,
        grown_leaves=watcher.grown_leaves,
        searches=watcher.searches,
        warnings=warnings,
        suggestions=training.suggestions,
    )


def _leak_warning(names: list[str]) -> list[str]:
    if not names:
        return []
    flags = " ".join(pasteable("--ignore", name) for name in names[:_MOST_NAMED])
    subject = (
        f"{listing(names, _MOST_NAMED)} alone gives"
        if len(names) == 1
        else f"Each of {listing(names, _MOST_NAMED)} alone gives"
    )
    return [f"{subject} the target away. If it leaks, add {flags}"]


def _too_few(splitter: Splitter, figures: Evaluation | None) -> list[str]:
    if splitter.data.times is not None:
        return [] if figures else [f"There are too few times, or too few later {splitter.unit}s, for an estimate."]
    if splitter.minority >= TRAINING_FOLDS:
        return []
    outcome = f"so {splitter.minority} folds were used, not {TRAINING_FOLDS}" if figures else "too few for an estimate"
    return [f"The rare class has only {count(splitter.minority, splitter.unit)}, {outcome}."]


def _warnings(model: Trained, estimate: Evaluation | None, settings: Settings) -> list[str]:
    form = "rule list" if model.is_list else "tree"
    positive, labels = model.schema.positive, model.classifier.outcomes.label[model.ranking]
    flags_nothing = positive is not None and not (labels == positive).any()
    by_chance = estimate is not None and not estimate.beats_chance
    warnings = settings.policy.futility() if flags_nothing or by_chance else []
    if model.leaves == 1:
        shape = "has no rule but its default" if model.is_list else "is a single leaf"
        outcome = (
            "gives every row the same answer and flags nothing" if flags_nothing else "gives every row the same answer"
        )
        warnings.append(f"The {form} {shape}, so it {outcome}.")
    elif flags_nothing:
        warnings.append(f"The {form} flags nothing: no row is ever called positive.")
    if by_chance:
        warnings.append(
            f"On rows that it did not see, the {form} is no better than chance, as far as so many rows can tell."
        )
    return warnings
