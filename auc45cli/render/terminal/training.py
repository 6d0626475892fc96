"""This module builds the report of `auc45 train`, for the terminal and as JSON."""

from collections import Counter
from typing import Any

from auc45cli.errors import count_noun
from auc45cli.experiment.record import TrainingRecord
from auc45cli.learn.selection import Candidate
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import class_text, printable
from auc45cli.options import format_as_flags
from auc45cli.render.page import Page
from auc45cli.render.terminal.evaluation import show_evaluation
from auc45cli.render.terminal.search import show_searches, show_sizing
from auc45cli.render.views.view import view_of

_MAX_REPORT_LINES = 50  # The default report fits on one screen.
_OPERATING_POINT_LINES = 10  # A model with a policy gets this many more lines, for its table of operating points.
_MAX_LISTED_ITEMS = 6


def training_json(record: TrainingRecord) -> dict[str, Any]:
    """Return the object that `auc45 train --json` prints."""
    model = record.model
    schema = model.schema
    like = {"like": record.inherited.to_json()} if record.inherited else {}
    return {
        "algorithm": model.algorithm,
        "target": schema.target.name,
        "positive": schema.positive_label,
        "rows": int(model.class_counts.sum()),
        "unlabelled": record.unlabelled,
        "classes": dict(zip(schema.classes, model.class_counts.tolist(), strict=True)),
        "columns": {column.name: column.kind for column in schema.columns},
        "ignored": schema.ignored,
        "notes": record.notes,
        "leaves": model.leaves,
        "depth": model.depth,
        "threshold": model.threshold,
        "importance": model.importance(),
        "candidates": [_candidate_json(candidate) for candidate in record.sizing.candidates],
        "size_chosen": record.sizing.summary,
        "estimate": None if record.estimate is None else record.estimate.figures,
        "recount": None if record.recount is None else record.recount.figures,
        "policy": model.policy,
        **like,
        "warnings": record.warnings,
        "suggestions": record.suggestions,
    }


def _candidate_json(candidate: Candidate) -> dict[str, Any]:
    return {
        "leaves": candidate.leaves,
        "grow": candidate.training_metric,
        "valid": candidate.validation_metric,
        "merit": candidate.score,
        "chosen": candidate.chosen,
    }


def training_report(
    page: Page, record: TrainingRecord, next_steps: list[tuple[str, str]], *, verbose: bool, full: bool = False
) -> str:
    """Add the report to a page, and return the page's text. `next_steps` holds the labelled lines that end it."""
    model = record.model
    # The model gets the lines that are left over, so the part below it is laid out first.
    ending = page.empty_copy()
    _show_ending(ending, record, next_steps)
    page.key_value_lines(data_summary(record))
    max_report_lines = _MAX_REPORT_LINES + (_OPERATING_POINT_LINES if model.policy else 0)
    max_model_lines = max_report_lines - len(page) - len(ending) - 1  # A blank line follows the model.

    show_searches(page, record)
    if verbose:
        show_sizing(page, record)
    # When another algorithm's tree is piped, it is usually to be studied or compared with another tool's.
    shows_whole_model = full or (not page.is_terminal and model.algorithm != "auc45")
    view_of(model).show(page, max_lines=None if shows_whole_model else max_model_lines, full=full)
    page.line()
    page.extend(ending)
    return str(page)


def _show_ending(page: Page, record: TrainingRecord, next_steps: list[tuple[str, str]]) -> None:
    """Add the part of the report below the model: its evaluation, the columns' importance and what to do next."""
    has_policy = bool(record.model.policy)
    if record.estimate:
        show_evaluation(page, record.estimate, "On unseen rows", full=False, show_operating_points=has_policy)
    elif record.recount:
        show_evaluation(page, record.recount, "Recounted", full=False, show_operating_points=has_policy)
    else:
        page.heading("On unseen rows", "too few rows to tell")
    page.line()
    suggestions = [("Try", printable(suggestion)) for suggestion in record.suggestions]
    page.key_value_lines([("Columns", importance_text(record.model, _MAX_LISTED_ITEMS)), *suggestions, *next_steps])


def data_summary(record: TrainingRecord) -> list[tuple[str, str]]:
    """Return the labelled lines that open the report. They say what was read, and what was assumed about it."""
    model = record.model
    n_rows = int(model.class_counts.sum())
    ignored_columns = [f"{name} ({reason})" for name, reason in model.schema.ignored.items()]
    facts = [
        ("Data", f"{record.name}: {count_noun(n_rows, 'row')}, {_column_kinds_text(model)}"),
        ("Target", f"{model.schema.target.name}: {_classes_text(model)}"),
        ("Like", record.inherited.summary if record.inherited else ""),
        ("Policy", format_as_flags(model.policy)),
        ("Size", f"chosen {record.sizing.summary}" if record.sizing.fallback else ""),
        ("Read", _join_first_items(record.notes)),
        ("Ignored", _join_first_items(ignored_columns)),
        ("Left out", f"{count_noun(record.unlabelled, 'row')} with no label" if record.unlabelled else ""),
    ]
    return [(label, printable(text)) for label, text in facts if text]


def _column_kinds_text(model: TrainedModel) -> str:
    """Return words such as "3 numeric and 2 nominal columns"."""
    kinds = Counter(column.kind for column in model.schema.columns)
    *others, last = (f"{count:,} {kind}" for kind, count in kinds.items())
    counts_text = f"{', '.join(others)} and {last}" if others else last
    noun = "columns" if kinds.total() > 1 else "column"
    return f"{counts_text} {noun}"


def _classes_text(model: TrainedModel) -> str:
    """Return words that name the positive and the negative class with their sizes, or that count the classes."""
    schema = model.schema
    counts = model.class_counts.tolist()
    if schema.positive is None:
        return f"{len(counts)} classes, from {min(counts):,} to {max(counts):,} rows; --positive picks one"
    negative = 1 - schema.positive
    n_positives = counts[schema.positive]
    percentage = 100 * model.class_totals[schema.positive] / model.class_totals.sum()
    by_weight = "" if model.class_weight_sums is None else " by weight"
    return (
        f"positive is {class_text(schema.classes[schema.positive])} ({count_noun(n_positives, 'row')}, "
        f"{percentage:.3g}%{by_weight}), against {class_text(schema.classes[negative])} ({counts[negative]:,})"
    )


def _join_first_items(items: list[str]) -> str:
    """Join the first few items with semicolons, and say how many more there are."""
    if len(items) > _MAX_LISTED_ITEMS:
        items = [*items[:_MAX_LISTED_ITEMS], f"and {len(items) - _MAX_LISTED_ITEMS:,} more, which --json lists"]
    return "; ".join(items)


def importance_text(model: TrainedModel, max_columns: int | None = None) -> str:
    """Return the most important columns, each with its share of the importance, as in "age 70%, job 30%"."""
    items = []
    for name, share in model.importance().items():
        percentage = "<1%" if share < 0.005 else f"{share:.0%}"  # A smaller share would be rounded to 0%.
        items.append(f"{printable(name)} {percentage}")
    if not items:
        return "none mattered"
    text = ", ".join(items[:max_columns])
    if max_columns and len(items) > max_columns:
        text += f" and {len(items) - max_columns} more"
    return text
