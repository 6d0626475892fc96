"""This module writes the formats of `auc45 rules`. Tables and Markdown use plain wording, and the others exact."""

from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable
from auc45cli.render.markup import csv_text, json_text, markdown_table, markdown_text
from auc45cli.render.page import Page
from auc45cli.render.views.view import view_of


def rules_text(model: TrainedModel, format: str, counted_on: str, page: Page) -> str:
    """Return a model's rules in one format. `counted_on` names the rows that their figures come from."""
    if format == "json":
        return _as_json(model, counted_on)
    if format == "csv":
        return csv_text(model.rule_table())
    if format == "text":
        return "".join(line + "\n" for line in view_of(model).rules_as_text())
    if format == "markdown":
        return _as_markdown(model)
    return _as_table(model, counted_on, page)


def _as_json(model: TrainedModel, counted_on: str) -> str:
    document = {
        "target": model.schema.target.name,
        "positive": model.schema.positive_label,
        "ordered": model.classifier.has_default_rule,
        "counted_on": counted_on,
        "weighted": model.class_weight_sums is not None,
        "rules": [rule.to_dict() for rule in model.rules],
        "default": model.default.to_dict() if model.default else None,
    }
    return json_text(document | model.extra_figures)


def _as_markdown(model: TrainedModel) -> str:
    view = view_of(model)
    blocks = [
        markdown_table(block) if isinstance(block, TextTable) else markdown_text(block) + "\n"
        for block in view.rule_blocks(one_line_per_rule=True)
    ]
    notes = view.wording_notes()
    if notes:
        blocks.append(" ".join(notes) + "\n")
    return "\n".join(blocks)


def _as_table(model: TrainedModel, counted_on: str, page: Page) -> str:
    view = view_of(model)
    page.heading(view.rules_title, f"{view.size_text()}; counted on {printable(counted_on)}")
    for block in view.rule_blocks(one_line_per_rule=False):
        if isinstance(block, TextTable):
            page.table(block)
        else:
            page.line((block, "bold"))
            page.line()
    for note in [*view.figure_notes(), *view.wording_notes()]:
        page.line((note, "dim"))
    return str(page)
