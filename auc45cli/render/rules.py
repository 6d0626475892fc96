"""The `rules` command's formats. Tables and Markdown are in plain wording; the rest are exact."""

from collections.abc import Sequence

from auc45cli.errors import count
from auc45cli.model.trained import Rule, Trained
from auc45cli.model.wording import printable
from auc45cli.render.figures import rate, rules_grid, size_text
from auc45cli.render.markup import csv_text, json_text, markdown_table
from auc45cli.render.terminal.page import Page

_BLEND_NOTE = "A row that lacks a tested value matches no rule: C4.5 blends the leaves below that test."


def rule_notes(model: Trained) -> list[str]:
    """What a reader of the rules' table needs to be told."""
    notes = []
    if model.schema.positive is not None:
        notes.append("TPR and FPR are of flagging a rule and all above it.")
    return [*notes, *wording_notes(model)]


def wording_notes(model: Trained) -> list[str]:
    """What plain wording leaves unsaid."""
    columns = [model.schema.columns[at] for at in sorted(model.classifier.columns())]
    kinds, notes = {column.kind for column in columns}, []
    gaps, unsaid = {column.has_gaps for column in columns}, []
    if False in gaps:
        unsaid.append("other gaps" if True in gaps else "gaps")
    if "nominal" in kinds:
        unsaid.append("unseen categories")
    if model.blends:
        notes.append(_BLEND_NOTE)
    elif unsaid and not model.is_list:
        notes.append(f"In new rows, {' and '.join(unsaid)} follow the branch that had more training rows.")
    elif unsaid:
        notes.append(f"`auc45 rules --format text` spells out which rules hold for {' and '.join(unsaid)}.")
    if "ordinal" in kinds:
        notes.append("An unseen value of an ordered column counts as missing.")
    return notes


def rules_text(model: Trained, rules: Sequence[Rule], format: str, counted_on: str, page: Page) -> str:
    if format == "json":
        records = [rule.to_dict() for rule in rules]
        return json_text({
            "target": model.schema.target.name, "positive": model.schema.positive_label, "ordered": model.is_list,
            "counted_on": counted_on, "rules": records[:-1] if model.is_list else records,
            "default": records[-1] if model.is_list else None,
        })  # fmt: skip
    if format == "csv":
        figures = ("score", "rows", "correct", "precision", "lift", "tpr", "fpr")
        rows = ([rule.id, rule.premise(), rule.label, *(getattr(rule, name) for name in figures)] for rule in rules)
        return csv_text([["id", "conditions", "class", *figures], *rows])
    if format == "markdown":
        notes = " ".join(wording_notes(model))
        return markdown_table(rules_grid(model, rules, joiner=" and ")) + (f"\n{notes}\n" if notes else "")
    if format == "text":
        return "".join(f"{rule.id}. {rule.text}  [{_figures(rule)}]\n" for rule in rules)
    page.heading("Rules", f"{size_text(model)}; counted on {printable(counted_on)}")
    page.grid(rules_grid(model, rules))
    for note in rule_notes(model):
        page.line((note, "dim"))
    return str(page)


def _figures(rule: Rule) -> str:
    cumulative = "" if rule.tpr is None else f", cumulative TPR {rate(rule.tpr)}, FPR {rate(rule.fpr)}"
    return f"{count(rule.rows, 'row')}, precision {rate(rule.precision)}, lift {rate(rule.lift, 1)}{cumulative}"
