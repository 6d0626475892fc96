"""Train a model, and keep what happened on the way for the reports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from auc45cli.data.formats.opening import Data
from auc45cli.data.training import Training
from auc45cli.errors import count, listing, pasteable
from auc45cli.experiment.leaks import leaking_columns
from auc45cli.experiment.resampling import judge, judge_in_full
from auc45cli.learn.decide import HeldOut
from auc45cli.learn.fit import auc45
from auc45cli.learn.growth.watch import NodeSearch, Watcher
from auc45cli.learn.settings import LEARNING_OPTIONS, Settings, algorithm_of, configure
from auc45cli.learn.splitter import TRAINING_FOLDS, Splitter
from auc45cli.learn.validate import Sizing
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.classifier import Classifier
from auc45cli.model.profile import Profile
from auc45cli.model.trained import Trained
from auc45cli.options import Options, describe_terms

_MOST_NAMED = 8
_OF_A_POINT = {"precision": "precision", "fpr": "FPR", "flagged": "share flagged", "tpr": "TPR"}
_SEEN = "These rows may have shaped the rules. --test FILE gives figures from unseen ones."


@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    model: Trained
    name: str  # Of the data.
    notes: list[str]  # What was assumed about the file.
    unlabelled: int
    assumed: list[str]  # Sentences on the columns and rows left out.
    settings: Settings  # As they were suited to the data.
    estimate: Evaluation | None
    recount: Evaluation | None = None  # Of written rules, on rows that their writer may have seen.
    sizing: Sizing
    grown_leaves: int
    searches: list[NodeSearch]
    warnings: list[str]
    suggestions: list[str]


def train_model(
    training: Training, options: Options, *, estimate: bool, progress: Callable[[str], None], show_levels: int = 0
) -> TrainingRecord:
    watcher, estimate = Watcher(progress, show_levels), estimate and "test" not in options
    fitted = auc45(training.data, configure(options), estimate=estimate, watcher=watcher)
    record = _record(training, fitted.classifier, algorithm_of(options), options, fitted.settings, progress)
    figures = record.estimate
    if fitted.held_out:
        figures = judge_in_full(fitted.held_out, replace(training, data=fitted.rows), options.get("beta"))
    warnings = [*record.warnings, *_warnings(record.model, figures)]
    if estimate:
        warnings += _too_few(Splitter(training.data, fitted.settings.seed), figures)
    return replace(
        record,
        estimate=figures,
        sizing=fitted.sizing,
        grown_leaves=watcher.grown_leaves,
        searches=watcher.searches,
        warnings=warnings,
    )


def written_model(data: Data, options: Options, progress: Callable[[str], None]) -> TrainingRecord:
    """Under `--from-rules`. Nobody knows which rows shaped the rules, so only `--test` gives an estimate."""
    from auc45cli.experiment.written import load_written

    training, rules, warnings = load_written(data, options, progress)
    record = _record(training, rules, "written", options, configure(options), progress)
    answers = replace(
        HeldOut.of(rules, training.data, np.arange(len(training.data))), method=f"the rows of {training.name}"
    )
    recount = replace(judge(answers, training.schema, options.get("beta")), notes=[_SEEN])
    return replace(record, recount=recount, warnings=[*record.warnings, *warnings])


def _record(
    training: Training,
    classifier: Classifier,
    algorithm: str,
    options: Options,
    settings: Settings,
    progress: Callable[[str], None],
) -> TrainingRecord:
    """What follows from a classifier, however it came about."""
    data, used = training.data, sorted(classifier.columns())
    model = Trained(
        algorithm=algorithm,
        settings={name: value for name, value in options.items() if name in LEARNING_OPTIONS},
        policy=settings.policy.terms,
        schema=training.schema,
        classifier=classifier,
        class_counts=data.class_counts(),
        profiles=tuple(Profile.of(at, data.values[at], is_nominal=bool(data.levels[at])) for at in used),
    )
    figures, warnings = None, list(training.warnings)
    if "test" in options:
        from auc45cli.experiment.scoring import score

        figures = score(model, cast(Data, options["test"]), options | {"target": None}, progress)  # It goes by name.
        warnings += figures.warnings
    leaks = [training.schema.columns[at].name for at in leaking_columns(classifier, data)]
    return TrainingRecord(
        model=model,
        name=training.name,
        notes=training.notes,
        unlabelled=training.unlabelled,
        assumed=training.assumptions(),
        settings=settings,
        estimate=figures,
        sizing=Sizing(len(data)),
        grown_leaves=classifier.leaves,
        searches=[],
        warnings=[*warnings, *_leak_warning(leaks)],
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


def _warnings(model: Trained, estimate: Evaluation | None) -> list[str]:
    form = "rule list" if model.is_list else "tree"
    positive, labels = model.schema.positive, model.classifier.outcomes.label[model.ranking]
    flags_nothing = positive is not None and not (labels == positive).any()
    by_chance = estimate is not None and not estimate.beats_chance
    warnings = [_futility(model, estimate)] if model.policy and (flags_nothing or by_chance) else []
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


def _futility(model: Trained, estimate: Evaluation | None) -> str:
    """A policy that cannot be met, and what can."""
    if "cost_miss" in model.policy and len(set(model.classifier.outcomes.label[model.ranking].tolist())) == 1:
        return f"Under {describe_terms(model.policy)}, nothing was found that costs less than one answer for every row."
    message = f"Nothing useful fits {describe_terms(model.policy)}."
    points = [point for point in (estimate["operating_points"] if estimate else ()) if point["tpr"] > point["fpr"]]
    if not points:
        return f"{message} Allow more, or add better columns."
    best = max(points, key=lambda point: point["precision"]) if "min_precision" in model.policy else points[0]
    figures = ", ".join(f"{name} {best[key]:.2g}" for key, name in _OF_A_POINT.items())
    return f"{message} On held-out rows the nearest is: {figures}."
