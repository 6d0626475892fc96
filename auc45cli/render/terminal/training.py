"""`train`'s report, for the terminal and as JSON."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from auc45cli.errors import count
from auc45cli.experiment.record import TrainingRecord
from auc45cli.model.classifier import TreeClassifier
from auc45cli.model.trained import Trained
from auc45cli.model.wording import printable
from auc45cli.render.diagram import tree_nodes
from auc45cli.render.figures import rules_grid, size_text
from auc45cli.render.rules import BLEND_NOTE
from auc45cli.render.terminal.evaluation import show_evaluation
from auc45cli.render.terminal.page import Page
from auc45cli.render.terminal.search import show_searches, show_sizing

_MOST_TREE_LINES = 32  # On a terminal. Deeper levels are folded away.
_MOST_RULE_LINES = 12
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
        "importance": model.importance(),
        "candidates": [asdict(candidate) for candidate in record.sizing.candidates],
        "estimate": None if record.estimate is None else record.estimate.figures,
        "warnings": record.warnings,
        "suggestions": record.suggestions,
    }


def assumptions(record: TrainingRecord) -> list[tuple[str, str]]:
    model, schema = record.model, record.model.schema
    counts, total = model.class_counts.tolist(), int(model.class_counts.sum())
    kinds = Counter(column.kind for column in schema.columns)
    data = [
        f"{record.name}: {count(total, 'row')}",
        f"{' and '.join(f'{n:,} {kind}' for kind, n in kinds.items())} {'columns' if kinds.total() > 1 else 'column'}",
    ]
    if schema.positive is None:
        target = f"{len(counts)} classes, from {min(counts):,} to {max(counts):,} rows; --positive picks one"
    else:
        rare, other = counts[schema.positive], 1 - schema.positive
        target = f"positive is {schema.positive_label} ({count(rare, 'row')}, {100 * rare / total:.3g}%)"
        target += f", against {schema.classes[other]} ({counts[other]:,})"
    facts = [
        ("Data", ", ".join(data)),
        ("Target", f"{schema.target.name}: {target}"),
        ("Read", _some(record.notes)),
        ("Set aside", _some([f"{name} ({why})" for name, why in schema.ignored.items()])),
        ("Left out", f"{count(record.unlabelled, 'row')} with no label" if record.unlabelled else ""),
    ]
    return [(label, printable(text)) for label, text in facts if text]


def _some(items: list[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[:_MOST_LISTED], f"and {len(items) - _MOST_LISTED:,} more, which --json lists"]
    return "; ".join(items)


def training_report(page: Page, record: TrainingRecord, next_steps: list[tuple[str, str]], *, verbose: bool) -> str:
    model = record.model
    page.facts(assumptions(record))
    show_searches(page, record)
    if verbose:
        show_sizing(page, record)
    if isinstance(model.classifier, TreeClassifier):
        _show_tree(page, model, model.classifier)
    _show_rules(page, model)
    if record.estimate:
        show_evaluation(page, record.estimate, "On unseen rows", full=False)
    else:
        page.heading("On unseen rows", "too few rows to tell")
    page.line()
    shares = [f"{printable(name)} {share:.0%}" for name, share in model.importance().items()]
    mattered = ", ".join(shares[:_MOST_LISTED])
    if len(shares) > _MOST_LISTED:
        mattered += f" and {len(shares) - _MOST_LISTED} more"
    page.facts(
        [
            ("Columns", mattered or "none mattered"),
            *(("Try", printable(one)) for one in record.suggestions),
            *next_steps,
        ]
    )
    return str(page)


def _show_tree(page: Page, model: Trained, classifier: TreeClassifier) -> None:
    lines = np.array([level.stop for level in classifier.tree.levels])
    deepest = max(1, int((lines <= _MOST_TREE_LINES + 1).sum()) - 1) if page.is_terminal else model.depth
    folded = f"; shown to depth {deepest}, or in full through a pipe" if deepest < model.depth else ""
    page.heading("Tree", f"{model.algorithm}: {size_text(model)}{folded}")
    fork, corner, bar = ("├─ ", "└─ ", "│  ") if page.unicode else ("|- ", "`- ", "|  ")
    guides: list[str] = []
    for node in tree_nodes(model, classifier, deepest):
        if node.depth == 0 and model.leaves > 1:
            continue
        guides[node.depth - 1 :] = ["   " if node.is_last else bar]
        stem = "".join(guides[:-1]) + (corner if node.is_last else fork) if node.depth else ""
        verdict: list[str | tuple[str, str]] = []
        if node.label is not None:
            verdict = [
                ": ",
                (node.label, "bold red" if node.is_positive else "bold"),
                (f" ({node.tally}) #{node.rule}", "dim"),
            ]
        elif node.depth == deepest:
            verdict = [(f" ... ({node.tally})", "dim")]
        page.line((stem, "dim"), node.lines[0], *verdict, indent="".join(guides))
    tree, label = classifier.tree, classifier.outcomes.label
    twins = tree.is_leaf[1:] & tree.is_leaf[:-1] & (tree.parent[1:] == tree.parent[:-1]) & (label[1:] == label[:-1])
    if model.algorithm.startswith("auc45") and twins.any():
        page.line(("Where both branches give one class, the split refines the score.", "dim"))
    if model.blends and any(model.schema.columns[column].has_gaps for column in classifier.columns()):
        page.line((BLEND_NOTE, "dim"))


def _show_rules(page: Page, model: Trained) -> None:
    """A list whole, but of a tree only the best rules for the positive class."""
    positive = model.schema.positive_label
    rules = model.all_rules
    if model.is_list:
        page.heading("Rules", f"{model.algorithm}: {size_text(model)}")
    elif positive is None:
        rules = sorted(rules, key=lambda rule: -rule.correct)
        page.heading("Rules", "the largest, counted on the training rows")
    else:
        rules = [rule for rule in rules if rule.label == positive]
        if not rules:
            return
        page.heading("Rules", f"for {printable(positive)}, on the training rows; TPR and FPR are cumulative")
    lines = np.cumsum([len(rule.conditions) for rule in rules])
    most = _MOST_RULE_LINES if not model.is_list else 2 * _MOST_TREE_LINES if page.is_terminal else lines[-1]
    shown = rules[: max(1, int((lines <= most).sum()))]
    page.grid(rules_grid(model, shown, brief=True))
    if len(shown) < len(rules):
        page.line((f"... and {len(rules) - len(shown):,} more, which `auc45 rules` prints.", "dim"))
