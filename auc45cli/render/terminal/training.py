"""`train`'s report, for the terminal and as JSON."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from auc45cli.errors import count_noun
from auc45cli.experiment.record import TrainingRecord
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import class_text, printable
from auc45cli.options import format_as_flags
from auc45cli.render.terminal.evaluation import show_evaluation
from auc45cli.render.terminal.page import Page
from auc45cli.render.terminal.search import show_searches, show_sizing
from auc45cli.render.views.view import view_of

_LINES = 50  # A screenful.
_TRADE_LINES = 10  # What a policy adds to it.
_MOST_LISTED = 6


def training_json(record: TrainingRecord) -> dict[str, Any]:
    model, schema = record.model, record.model.schema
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
        "candidates": [asdict(candidate) for candidate in record.sizing.candidates],
        "estimate": None if record.estimate is None else record.estimate.figures,
        "recount": None if record.recount is None else record.recount.figures,
        "policy": model.policy,
        "warnings": record.warnings,
        "suggestions": record.suggestions,
    }


def assumptions(record: TrainingRecord) -> list[tuple[str, str]]:
    model, schema = record.model, record.model.schema
    counts, total = model.class_counts.tolist(), int(model.class_counts.sum())
    kinds = Counter(column.kind for column in schema.columns)
    *most, last = (f"{n:,} {kind}" for kind, n in kinds.items())
    columns = f"{', '.join(most)} and {last}" if most else last
    data = [f"{record.name}: {count_noun(total, 'row')}", f"{columns} {'columns' if kinds.total() > 1 else 'column'}"]
    if schema.positive is None:
        target = f"{len(counts)} classes, from {min(counts):,} to {max(counts):,} rows; --positive picks one"
    else:
        rare, other = counts[schema.positive], 1 - schema.positive
        name = class_text(schema.classes[schema.positive])
        target = f"positive is {name} ({count_noun(rare, 'row')}, {100 * rare / total:.3g}%)"
        target += f", against {class_text(schema.classes[other])} ({counts[other]:,})"
    facts = [
        ("Data", ", ".join(data)),
        ("Target", f"{schema.target.name}: {target}"),
        ("Aim", format_as_flags(model.policy)),
        ("Read", _some(record.notes)),
        ("Set aside", _some([f"{name} ({why})" for name, why in schema.ignored.items()])),
        ("Left out", f"{count_noun(record.unlabelled, 'row')} with no label" if record.unlabelled else ""),
    ]
    return [(label, printable(text)) for label, text in facts if text]


def _some(items: list[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[:_MOST_LISTED], f"and {len(items) - _MOST_LISTED:,} more, which --json lists"]
    return "; ".join(items)


def importance_text(model: TrainedModel, most: int | None = None) -> str:
    shares = [
        f"{printable(name)} {'<1%' if share < 0.005 else f'{share:.0%}'}" for name, share in model.importance().items()
    ]
    more = f" and {len(shares) - most} more" if most and len(shares) > most else ""
    return ", ".join(shares[:most]) + more or "none mattered"


def training_report(
    page: Page, record: TrainingRecord, next_steps: list[tuple[str, str]], *, verbose: bool, full: bool = False
) -> str:
    model, ending = record.model, page.fresh()
    if record.estimate:
        show_evaluation(ending, record.estimate, "On unseen rows", full=False, trade=bool(model.policy))
    elif record.recount:
        show_evaluation(ending, record.recount, "Recounted", full=False, trade=bool(model.policy))
    else:
        ending.heading("On unseen rows", "too few rows to tell")
    ending.line()
    suggestions = [("Try", printable(one)) for one in record.suggestions]
    ending.facts([("Columns", importance_text(model, _MOST_LISTED)), *suggestions, *next_steps])

    page.facts(assumptions(record))
    room = _LINES + _TRADE_LINES * bool(model.policy) - len(page) - len(ending) - 1
    show_searches(page, record)
    if verbose:
        show_sizing(page, record)
    # Other algorithms' trees are mostly piped to be studied, or to be compared with another tool's.
    is_whole = full or not (page.is_terminal or model.algorithm == "auc45")
    view_of(model).show(page, max_lines=None if is_whole else room, full=full)
    page.line()
    page.extend(ending)
    return str(page)
