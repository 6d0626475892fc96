"""This module renders a model for display in a Jupyter notebook."""

from collections.abc import Sequence
from html import escape

from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.exports.pictures import to_svg
from auc45cli.render.figures import headline_table
from auc45cli.render.views.view import view_of

_MAX_BRANCHES = 100  # A larger tree has its subtrees collapsed, so that it does not swamp the notebook.


def notebook_html(model: TrainedModel, estimate: Evaluation | None) -> str:
    """Return an HTML fragment with the model's size, its main metrics on held-out rows, and its diagram."""
    title = printable(f"{model.algorithm} for {model.schema.target.name}")
    parts = [f"<p><b>{escape(title)}</b>: {escape(view_of(model).size_text())}</p>"]
    if estimate:
        table = headline_table(estimate)
        rows = [_table_row("th", table.titles), *(_table_row("td", cells) for cells in table.rows)]
        parts.append(f"<p>On unseen rows: {escape(printable(estimate.method))}</p><table>{''.join(rows)}</table>")
    parts.append(to_svg(model, full=False, max_branches=_MAX_BRANCHES))
    return "\n".join(["<div>", *parts, "</div>"])


def _table_row(cell_tag: str, cells: Sequence[str]) -> str:
    """Return one row of an HTML table, with its text escaped."""
    return "<tr>" + "".join(f"<{cell_tag}>{escape(cell)}</{cell_tag}>" for cell in cells) + "</tr>"
