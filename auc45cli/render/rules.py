"""The `rules` command's formats. Tables and Markdown are in plain wording; the rest are exact."""

from auc45cli.errors import count_noun
from auc45cli.model.trained import Rule, TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable, format_rate, rules_table, size_text
from auc45cli.render.markup import csv_text, json_text, markdown_table, markdown_text
from auc45cli.render.scorecard import lines_table, threshold_line, threshold_text, totals_table
from auc45cli.render.terminal.page import Page

_BLEND_NOTE = "A row that lacks a tested value matches no rule: C4.5 blends the leaves below that test."
_CARD_NOTE = "A gap gets a line's points only if the line says so."


def rule_notes(model: TrainedModel) -> list[str]:
    """What a reader of the rules' table needs to be told."""
    notes = []
    if model.schema.positive is not None and not model.card:
        notes.append("TPR and FPR are of flagging a rule and all above it.")
    return [*notes, *wording_notes(model)]


def wording_notes(model: TrainedModel) -> list[str]:
    """What plain wording leaves unsaid."""
    columns = [model.schema.columns[at] for at in sorted(model.classifier.columns())]
    kinds, notes = {column.kind for column in columns}, []
    gaps, unsaid = {column.has_missing for column in columns}, []
    if False in gaps:
        unsaid.append("other gaps" if True in gaps else "gaps")
    if "nominal" in kinds:
        unsaid.append("unseen categories")
    if model.blends:
        notes.append(_BLEND_NOTE)
    elif model.card and columns:
        notes.append(_CARD_NOTE)
    elif unsaid and not model.is_list:
        notes.append(f"In new rows, {' and '.join(unsaid)} follow the branch that had more training rows.")
    elif unsaid:
        notes.append(f"`auc45 rules --format text` spells out which rules hold for {' and '.join(unsaid)}.")
    if "ordinal" in kinds:
        notes.append("An unseen value of an ordered column counts as missing.")
    return notes


def rules_text(model: TrainedModel, format: str, counted_on: str, page: Page) -> str:
    if format == "json":
        return _as_json(model, counted_on)
    if format in ("csv", "text"):
        return csv_text(model.rule_table()) if format == "csv" else _as_text(model)
    parts: list[TextTable | str] = [
        rules_table(model, model.all_rules, joiner=" and " if format == "markdown" else "\n")
    ]
    if model.card:
        parts = [lines_table(model), threshold_text(model, model.card), totals_table(model, model.card)]
    if format == "markdown":
        blocks = [markdown_table(one) if isinstance(one, TextTable) else markdown_text(one) + "\n" for one in parts]
        notes = " ".join(wording_notes(model))
        return "\n".join([*blocks, notes + "\n"] if notes else blocks)
    page.heading("Scorecard" if model.card else "Rules", f"{size_text(model)}; counted on {printable(counted_on)}")
    for part in parts:
        if isinstance(part, TextTable):
            page.table(part)
        else:
            page.line((part, "bold"))
            page.line()
    for note in rule_notes(model):
        page.line((note, "dim"))
    return str(page)


def _as_json(model: TrainedModel, counted_on: str) -> str:
    record = {
        "target": model.schema.target.name,
        "positive": model.schema.positive_label,
        "ordered": model.is_list,
        "counted_on": counted_on,
        "rules": [rule.to_dict() for rule in model.rules],
        "default": model.default and model.default.to_dict(),
    }
    return json_text(record | {"threshold": model.threshold, "totals": model.totals} if model.card else record)


def _as_text(model: TrainedModel) -> str:
    lines = [f"{rule.id}. {rule.text}  [{_figures(rule)}]" for rule in model.all_rules]
    if model.card:
        lines.append(threshold_line(model, model.card))
        bands = totals_table(model, model.card).rows
        lines += [
            f"# Total {total}: {rows} rows, rate {seen}, score {score}" for total, _, rows, _, seen, score in bands
        ]
    return "".join(line + "\n" for line in lines)


def _figures(rule: Rule) -> str:
    cumulative = "" if rule.tpr is None else f", cumulative TPR {format_rate(rule.tpr)}, FPR {format_rate(rule.fpr)}"
    rows = count_noun(rule.rows, "row")
    return f"{rows}, precision {format_rate(rule.precision)}, lift {format_rate(rule.lift, 1)}{cumulative}"
