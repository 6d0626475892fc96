"""Train a model, and keep what happened on the way for the reports."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from auc45cli.data.formats.opening import Data
from auc45cli.data.training import TrainingData
from auc45cli.experiment.cautions import leak_warning, model_warnings, too_few_warning
from auc45cli.experiment.leaks import leaking_columns
from auc45cli.experiment.resampling import evaluate_predictions, judge_in_full
from auc45cli.learn.decide import HeldOut
from auc45cli.learn.fit import auc45
from auc45cli.learn.folds import FoldSplitter
from auc45cli.learn.growth.monitor import GrowthMonitor, NodeSearch
from auc45cli.learn.settings import LEARNING_OPTIONS, Settings, algorithm_of, configure
from auc45cli.learn.validate import SizeSelection
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.profile import Profile
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Options, as_texts

_SEEN = "These rows may have shaped the rules. --test FILE gives figures from unseen ones."


@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    model: TrainedModel
    name: str  # Of the data.
    notes: list[str]  # What was assumed about the file.
    unlabelled: int
    assumed: list[str]  # Sentences on the columns and rows left out.
    settings: Settings  # As they were suited to the data.
    estimate: Evaluation | None
    recount: Evaluation | None = None  # Of written rules, on rows that their writer may have seen.
    sizing: SizeSelection
    grown_leaves: int
    searches: list[NodeSearch]
    warnings: list[str]
    suggestions: list[str]


def train_model(
    training: TrainingData, options: Options, *, estimate: bool, progress: Callable[[str], None], show_levels: int = 0
) -> TrainingRecord:
    monitor, estimate = GrowthMonitor(progress, show_levels), estimate and "test" not in options
    fitted = auc45(training.data, configure(options, training), estimate=estimate, monitor=monitor)
    record = _record(training, fitted.classifier, algorithm_of(options), options, fitted.settings, progress)
    figures = record.estimate
    if fitted.held_out:
        figures = judge_in_full(fitted.held_out, replace(training, data=fitted.rows), options.get("beta"))
    warnings = [*record.warnings, *model_warnings(record.model, figures)]
    if estimate:
        warnings += too_few_warning(FoldSplitter(training.data, fitted.settings.seed), figures)
    return replace(
        record,
        estimate=figures,
        sizing=fitted.sizing,
        grown_leaves=monitor.grown_leaves,
        searches=monitor.searches,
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
    recount = replace(evaluate_predictions(answers, training.schema, options.get("beta")), notes=[_SEEN])
    return replace(record, recount=recount, warnings=[*record.warnings, *warnings])


def _record(
    training: TrainingData,
    classifier: Classifier,
    algorithm: str,
    options: Options,
    settings: Settings,
    progress: Callable[[str], None],
) -> TrainingRecord:
    """What follows from a classifier, however it came about."""
    data, used = training.data, sorted(classifier.used_columns())
    model = TrainedModel(
        algorithm=algorithm,
        settings={name: _as_saved(value) for name, value in options.items() if name in LEARNING_OPTIONS},
        policy=settings.policy.terms,
        schema=training.schema,
        classifier=classifier,
        class_counts=data.class_counts(),
        profiles=tuple(Profile.from_values(at, data.values[at], is_nominal=bool(data.n_categories[at])) for at in used),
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
        sizing=SizeSelection(len(data)),
        grown_leaves=classifier.leaves,
        searches=[],
        warnings=[*warnings, *leak_warning(leaks)],
        suggestions=training.suggestions,
    )


def _as_saved(value: Any) -> bool | int | float | str:
    return value if isinstance(value, bool | int | float | str) else ",".join(as_texts(value))
