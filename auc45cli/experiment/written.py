"""A model from rules that a person has written or edited, counted on some data."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from auc45cli.arrays import Ints
from auc45cli.data.formats.opening import Data
from auc45cli.data.training import TrainingData, load_training
from auc45cli.errors import DataError, UsageError, count_noun
from auc45cli.learn.configure import LEARNING_OPTIONS
from auc45cli.learn.rules.bitmaps import DraftRule
from auc45cli.learn.rules.build import score_rule_list
from auc45cli.learn.scorecards.examples import balanced_weights
from auc45cli.learn.scorecards.points import DraftScorecard
from auc45cli.model.forms.classifier import Classifier
from auc45cli.model.forms.scorecard import total_points
from auc45cli.model.reading import flagged_class, is_scorecard, read_rules, read_scorecard, spellings
from auc45cli.options import CostOptions, Options, as_texts, flag_name

_VERDICT = r"(?i)\b(?:then|otherwise|else|always|flag)\s+"


def load_written(
    data: Data, options: Options, progress: Callable[[str], None]
) -> tuple[TrainingData, Classifier, list[str]]:
    """The data, the rules as a list or a scorecard that is counted on it, and any warnings."""
    for name in (*LEARNING_OPTIONS, "cv", "holdout"):
        if name in options and name not in CostOptions.__annotations__:
            raise UsageError(f"--from-rules learns nothing, so {flag_name(name)} does not apply.")
    path = options["from_rules"]
    if not isinstance(path, str | os.PathLike):
        raise UsageError("from_rules takes the path of a file.")
    try:
        text = Path(path).read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise DataError(f"Cannot read the rules {path}: {why}.") from None

    if options.get("algorithm") not in (None, "auc45", "scorecard" if is_scorecard(text) else None):
        raise UsageError("--from-rules learns nothing, so --algorithm does not apply.")
    if is_scorecard(text) and (flagged := flagged_class(text, str(path))):
        options = cast(Options, {"positive": flagged}) | options
    training = load_training(data, options, progress, complete=lambda names: _implied(text, names, options))
    build = _scorecard if is_scorecard(text) else _rule_list
    return training, *build(text, str(path), training)


def _scorecard(text: str, name: str, training: TrainingData) -> tuple[Classifier, list[str]]:
    data, (lines, threshold) = training.data, read_scorecard(text, name, training.schema)
    rows = np.arange(len(data))
    totals = total_points(lines, data.values)
    card = DraftScorecard.from_totals(lines, totals, balanced_weights(data, rows), rows).scorecard(threshold, data)
    answers = card.predict(data.values)
    warnings = _idle_warning(np.count_nonzero(answers.matched, axis=0), "line")
    if not (answers.label == data.positive).any():
        warnings.append(f"No row has {count_noun(threshold, 'point')}, so none is flagged.")
    return card.with_counts(answers, data.labels), warnings


def _rule_list(text: str, name: str, training: TrainingData) -> tuple[Classifier, list[str]]:
    rows, schema = training.data, training.schema
    rules = [DraftRule(rule.label, rule.conditions) for rule in read_rules(text, name, schema)]
    has_default = not rules[-1].conditions
    usual = int(rows.class_counts().argmax()) if schema.positive is None else 1 - schema.positive
    default = rules.pop().label if has_default else usual
    scored = score_rule_list(rules, default, rows, np.arange(len(rows)))
    found = scored.with_counts(scored.predict(rows.values), rows.labels)
    reached, warnings = found.outcomes.counts.sum(axis=1), []
    if not has_default and reached[-1]:
        outcome = f"{count_noun(int(reached[-1]), 'row')} that no rule holds for get {schema.classes[default]!r}"
        warnings.append(f"There is no OTHERWISE line, so {outcome}.")
    return found, [*warnings, *_idle_warning(reached[:-1], "rule")]


def _idle_warning(rows: Ints, noun: str) -> list[str]:
    idle = (np.flatnonzero(rows == 0) + 1).tolist()
    return (
        [f"No row reaches {noun if len(idle) == 1 else noun + 's'} {', '.join(map(str, idle[:10]))}."] if idle else []
    )


def _implied(text: str, names: Sequence[str], options: Options) -> Options:
    """The options with what the rules say of the columns: the target, those to keep, and those that hold codes."""

    def named(before: str, after: str) -> list[str]:
        present = [(name, [one for one in spellings(name) if one.lower() in lowered]) for name in names]
        return [
            name
            for name, ways in present
            if any(re.search(before + re.escape(one) + after, text, re.I) for one in ways)
        ]

    lowered = text.lower()
    votes = {name: sum(lowered.count(f"then {one.lower()} =") for one in spellings(name)) for name in names}
    targets = sorted(named(_VERDICT, r"\s*="), key=lambda name: (votes[name], len(name)))[-1:]
    implied: Options = {"target": targets[0]} if targets else {}
    rest = re.search(_VERDICT + r'.*= "?not (.+?)"?\s*(?:\[.*\])?$', text, re.MULTILINE)
    if rest and re.search(rf'= "?{re.escape(rest[1])}"?\s*(?:\[.*\])?$', text, re.MULTILINE):  # One class of many.
        implied["positive"] = rest[1]
    tested = [name for name in named(r"(?<!\w)", r"\s*(?:[<>=!≤≥≠]|(?:is|in|not)\b)") if name not in targets]
    told = {name for role in ("ordinal", "numeric") for name in as_texts(options.get(role))}  # type: ignore[arg-type]
    codes = [name for name in named(r"(?<!\w)", r"\s*(?:!=|(?:not\s+)?in\s*\{[^}])") if name not in told]
    more: Options = {
        "keep": [*as_texts(options.get("keep")), *tested],
        "nominal": [*as_texts(options.get("nominal")), *codes],
    }
    return implied | options | more
