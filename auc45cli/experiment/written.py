"""This module makes a model from rules that a person has written or edited, and counts it on some data."""

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data.dataset import effective_weights
from auc45cli.data.formats.opening import Data
from auc45cli.data.loading.derived import with_derived_fields
from auc45cli.data.loading.roles import Roles
from auc45cli.data.loading.target import find_target, read_distinct_labels
from auc45cli.data.source import Source
from auc45cli.data.training import TrainingData, load_opened, open_for_training
from auc45cli.errors import DataError, UsageError, count_noun
from auc45cli.experiment.edited_scorecard import edited_scorecard_warnings
from auc45cli.learn.configure import LEARNING_OPTIONS
from auc45cli.learn.rules.bitmaps import DraftRule
from auc45cli.learn.rules.build import score_rule_list
from auc45cli.learn.scorecards.draft import refit_log_odds
from auc45cli.learn.weights import scale_for_fitting
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.reading import bind_rule_list, bind_scorecard, check_complete
from auc45cli.model.rule_classes import positive_labels
from auc45cli.model.rule_parser import parse_rules
from auc45cli.model.rule_syntax import RuleFile
from auc45cli.options import CostOptions, Options, as_texts, flag_name

_MAX_LISTED_RULES = 10  # A warning lists at most this many of the rules that no row reaches.


def load_written(
    data: Data, options: Options, progress: Callable[[str], None]
) -> tuple[TrainingData, Classifier, list[str]]:
    """Return the loaded data, the rule list or scorecard with its counts on that data, and any warnings."""
    _refuse_learning_options(options)
    path = options["from_rules"]
    if not isinstance(path, str | os.PathLike):
        raise UsageError("from_rules takes the path of a file.")
    text = _read_text(path)

    with open_for_training(data, options) as open_source:
        with open_source() as source:
            rule_file = parse_rules(text, str(path), with_derived_fields(source, options).names)
            _check_algorithm(rule_file, options)
            check_complete(rule_file)
            full_options = _with_implied_options(options, rule_file, source)
        training = load_opened(open_source, full_options, progress)

    build = _build_scorecard if rule_file.is_scorecard else _build_rule_list
    classifier, warnings = build(rule_file, training)
    return training, classifier, warnings


# The options


def _refuse_learning_options(options: Options) -> None:
    """Raise UsageError if an option steers learning. Costs are allowed, since the figures use them too."""
    for name in (*LEARNING_OPTIONS, "cv", "holdout"):
        if name in options and name not in CostOptions.__annotations__:
            raise UsageError(f"--from-rules learns nothing, so {flag_name(name)} does not apply.")


def _check_algorithm(rule_file: RuleFile, options: Options) -> None:
    """Raise UsageError unless the algorithm is the default one, or merely says that a scorecard is a scorecard."""
    algorithm = options.get("algorithm") or "auc45"
    if algorithm != "auc45" and not (algorithm == "scorecard" and rule_file.is_scorecard):
        raise UsageError("--from-rules learns nothing, so --algorithm does not apply.")


def _read_text(path: str | os.PathLike[str]) -> str:
    try:
        return Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise DataError(f"Cannot read the rules {path}: {reason}.") from None


def _with_implied_options(options: Options, rule_file: RuleFile, source: Source) -> Options:
    """Add what the rules imply: the target, the columns to keep, those that hold codes, and the positive class.

    Whatever the user has said about these comes first.
    """
    options = options.copy()
    if "target" not in options and rule_file.target is not None:
        options["target"] = rule_file.target
    target = find_target(source, options)
    target_name = source.names[target]

    extended = with_derived_fields(source, options)
    roles = Roles.from_options(extended, target, options)
    # An order that only the file declares gives way to a rule that lists categories.
    given_orders = [
        column for column, order in roles.ordinal.items() if order or not extended.fields[column].is_ordered
    ]
    has_other_role = {extended.names[column] for column in (target, *roles.numeric, *given_orders)}
    nominal = [name for name in rule_file.nominal_columns if name not in has_other_role]
    options["nominal"] = [*as_texts(options.get("nominal")), *nominal]
    options["keep"] = [*as_texts(options.get("keep")), *rule_file.tested_columns]

    if "positive" not in options:
        positives = positive_labels(rule_file, target_name, read_distinct_labels(source, target, options))
        if positives:
            options["positive"] = positives[0] if len(positives) == 1 else list(positives)
    return options


# The model


def _build_scorecard(rule_file: RuleFile, training: TrainingData) -> tuple[Classifier, list[str]]:
    """Return the scorecard with its scores and counts, and any warnings."""
    table, threshold = bind_scorecard(rule_file, training.schema)
    data = training.data
    draft = refit_log_odds(table, data, np.arange(len(data)))
    scorecard = draft.scorecard(max(table.risk_total_at(threshold), 0), data)
    predictions = scorecard.predict(data.values)

    # A bin for missing or unseen values is needed even if no row has one.
    is_precaution = [table.is_binned and (line.condition.missing or line.condition.negated) for line in table.lines]
    warnings = _unreached_warnings(np.count_nonzero(predictions.matched, axis=0) + is_precaution, "line")
    if not (predictions.label == data.positive).any():
        warnings.append(f"No row has {count_noun(threshold, 'point')}, so none is flagged.")
    warnings += edited_scorecard_warnings(table, training)
    return scorecard.with_counts(predictions, data.labels, effective_weights(data.weights)), warnings


def _build_rule_list(rule_file: RuleFile, training: TrainingData) -> tuple[Classifier, list[str]]:
    """Return the rule list with its scores and counts, and any warnings."""
    data = training.data
    schema = training.schema
    rows = np.arange(len(data))
    rules = [DraftRule(rule.label, rule.conditions) for rule in bind_rule_list(rule_file, schema)]
    has_default = not rules[-1].conditions
    if has_default:
        default = rules.pop().label
    elif schema.positive is None:
        default = int(data.class_totals(rows).argmax())
    else:
        default = 1 - schema.positive
    scored = score_rule_list(rules, default, scale_for_fitting(data, "per-class"), rows)
    rule_list = scored.with_counts(scored.predict(data.values), data.labels, effective_weights(data.weights))

    n_rows = rule_list.outcomes.counts.sum(axis=1)  # [rules + 1]. The last is the default's.
    warnings = []
    if not has_default and n_rows[-1]:
        outcome = f"{count_noun(int(n_rows[-1]), 'row')} that no rule holds for get {schema.classes[default]!r}"
        warnings.append(f"There is no OTHERWISE line, so {outcome}.")
    return rule_list, warnings + _unreached_warnings(n_rows[:-1], "rule")


def _unreached_warnings(n_rows: Ints, noun: str) -> list[str]:
    """Return a warning that lists the rules or lines that have no rows, if there are any."""
    numbers = (np.flatnonzero(n_rows == 0) + 1).tolist()
    if not numbers:
        return []
    listed = ", ".join(map(str, numbers[:_MAX_LISTED_RULES]))
    return [f"No row reaches {noun if len(numbers) == 1 else noun + 's'} {listed}."]
