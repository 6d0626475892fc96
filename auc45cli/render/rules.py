"""The `rules` command's formats. Each spells out where missing and unseen values go."""

from collections.abc import Sequence

from auc45cli.errors import count
from auc45cli.model.trained import Rule, Trained
from auc45cli.model.wording import printable
from auc45cli.render.figures import rate, rules_grid, size_text
from auc45cli.render.markup import csv_text, json_text, markdown_table
from auc45cli.render.terminal.page import Page

BLEND_NOTE = "A row that lacks a tested value matches no rule: C4.5 blends the leaves below that test."


def rule_notes(model: Trained) -> list[str]:
    """What a reader of the rules' table needs to be told."""
    notes = []
    if model.schema.positive is not None:
        notes.append("TPR and FPR are of flagging a rule and all above it.")
    if model.blends:
        notes.append(BLEND_NOTE)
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
        return markdown_table(rules_grid(model, rules, joiner=" and "))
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
