"""This module trains a model, and keeps a record of what happened for the reports."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from auc45cli.arrays import sum_by
from auc45cli.data.dataset import effective_weights
from auc45cli.data.formats.opening import Data
from auc45cli.data.schema import Schema
from auc45cli.data.training import TrainingData
from auc45cli.experiment.fingerprint import Fingerprint
from auc45cli.experiment.forgetting import keep_needed_values
from auc45cli.experiment.leaks import leak_warnings
from auc45cli.experiment.like import InheritedOptions
from auc45cli.experiment.recorded_options import options_to_record
from auc45cli.experiment.resampling import evaluate_folds
from auc45cli.experiment.warnings import model_warnings, too_few_rows_warnings
from auc45cli.learn.configure import LEARNING_OPTIONS, configure
from auc45cli.learn.fit import auc45
from auc45cli.learn.folds import FoldSplitter
from auc45cli.learn.growth.monitor import GrowthMonitor, NodeSearch
from auc45cli.learn.policy import policy_for
from auc45cli.learn.selection import SizeSelection
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.provenance import OptionValue, Provenance, TrainingFile
from auc45cli.model.trained import TrainedModel
from auc45cli.options import Options, as_texts

_NOT_UNSEEN_NOTE = "These rows may have shaped the rules. --test FILE gives figures from unseen ones."


@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    """A training record holds a model with everything else that `auc45 train` reports. It is not saved."""

    model: TrainedModel
    name: str  # The name of the training data.
    schema: Schema  # Unlike the model's schema, this has every category. The `searches` refer to it.
    notes: list[str]  # These phrases say what was assumed when the file was read.
    unlabelled: int  # The number of rows that were left out because they had no label.
    assumed: list[str]  # These sentences say which columns and rows were left out.
    estimate: Evaluation | None  # The figures on rows that the model did not see.
    recount: Evaluation | None = None  # The figures of written rules, on rows that their writer may have seen.
    sizing: SizeSelection
    grown_leaves: int  # The size of the model before pruning.
    searches: list[NodeSearch] = field(default_factory=list)  # These are kept for `--show-splits`.
    warnings: list[str]
    suggestions: list[str]  # These name flags that might suit the data.
    options: dict[str, OptionValue]  # The options of this training, in the form that a model file records.
    inherited: InheritedOptions | None = None  # The options that came from the model of `--like`.

    def with_inherited(self, inherited: InheritedOptions | None) -> "TrainingRecord":
        """Return a copy that reports the options which came from another model, if there was one."""
        if inherited is None:
            return self
        return replace(self, inherited=inherited, warnings=[*inherited.warnings, *self.warnings])

    def with_provenance(self, release: str, fingerprint: Fingerprint) -> "TrainingRecord":
        """Return a copy whose model records how it was made."""
        n_rows = int(self.model.class_counts.sum())
        data = TrainingFile(name=fingerprint.name, rows=n_rows, sha256=fingerprint.sha256)
        provenance = Provenance(release=release, options=self.options, data=data)
        return replace(self, model=replace(self.model, provenance=provenance))


def train_model(
    training: TrainingData, options: Options, *, estimate: bool, progress: Callable[[str], None], show_levels: int = 0
) -> TrainingRecord:
    """Learn a model. With `estimate`, its figures come from inner folds, unless the options give test rows."""
    learner = configure(options, training)
    monitor = GrowthMonitor(progress, show_levels)
    estimate_by_folds = estimate and "test" not in options
    fitted = auc45(training.data, learner, estimate=estimate_by_folds, monitor=monitor)
    record = _record_for(fitted.classifier, learner.algorithm, training, options, progress)
    figures = record.estimate
    if fitted.held_out:
        figures = evaluate_folds(fitted.held_out, training, options.get("beta"))
    warnings = [*record.warnings, *model_warnings(record.model, figures)]
    if estimate_by_folds:
        warnings += too_few_rows_warnings(FoldSplitter(training.data, learner.seed), figures)
    return replace(
        record,
        estimate=figures,
        sizing=fitted.sizing,
        grown_leaves=monitor.grown_leaves,
        searches=monitor.searches,
        warnings=warnings,
    )


def written_model(data: Data, options: Options, progress: Callable[[str], None]) -> TrainingRecord:
    """Make the model of `--from-rules`. Any row may have shaped the rules, so only `--test` gives an estimate."""
    from auc45cli.experiment.written import load_written

    training, classifier, warnings = load_written(data, options, progress)
    record = _record_for(classifier, "written", training, options, progress)
    predictions = HeldOutPredictions.from_classifier(classifier, training.data, np.arange(len(training.data)))
    predictions = replace(predictions, method=f"the rows of {training.name}")
    schema = training.schema
    recount = Evaluation(schema.classes, schema.positive, predictions, options.get("beta"), notes=[_NOT_UNSEEN_NOTE])
    return replace(record, recount=recount, warnings=[*record.warnings, *warnings])


def _record_for(
    classifier: Classifier, algorithm: str, training: TrainingData, options: Options, progress: Callable[[str], None]
) -> TrainingRecord:
    """Return the parts of a record that do not depend on whether the classifier was learnt or written."""
    data = training.data
    policy = policy_for(options)
    weights = effective_weights(data.weights)
    saved_classifier, saved_schema, profiles = keep_needed_values(classifier, training.schema, data)
    recorded = options_to_record(options, algorithm, training)
    model = TrainedModel(
        algorithm=algorithm,
        settings={name: _as_json_scalar(value) for name, value in recorded.items() if name in LEARNING_OPTIONS},
        policy=policy.options if policy else {},
        schema=saved_schema,
        classifier=saved_classifier,
        class_counts=data.class_counts(),
        profiles=profiles,
        class_weight_sums=None if weights is None else sum_by(data.labels, weights, data.n_classes),
    )
    test_figures = None
    warnings = list(training.warnings)
    if "test" in options:
        from auc45cli.experiment.scoring import score

        test_figures = score(model, cast(Data, options["test"]), options, progress, is_test_file=True)
        warnings += test_figures.warnings
    return TrainingRecord(
        model=model,
        name=training.name,
        schema=training.schema,
        notes=training.notes,
        unlabelled=training.unlabelled,
        assumed=training.assumptions(),
        estimate=test_figures,
        sizing=SizeSelection(n_training_rows=len(data), pruning="by hand"),
        grown_leaves=classifier.leaves,
        warnings=[*warnings, *leak_warnings(data, training.schema, classifier.used_columns())],
        suggestions=training.suggestions,
        options=recorded,
    )


def _as_json_scalar(value: Any) -> bool | int | float | str:
    """Return an option's value as the model file keeps it, with a list joined by commas."""
    return value if isinstance(value, bool | int | float | str) else ",".join(as_texts(value))
