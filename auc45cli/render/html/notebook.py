"""A model in a notebook: its picture, and its headline figures."""

from html import escape

from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.trained import TrainedModel
from auc45cli.model.wording import printable
from auc45cli.render.exports.pictures import to_svg
from auc45cli.render.figures import headline_table
from auc45cli.render.views.view import view_of

_MOST_BRANCHES = 100


def notebook_html(model: TrainedModel, estimate: Evaluation | None) -> str:
    title = printable(f"{model.algorithm} for {model.schema.target.name}")
    parts = [f"<p><b>{escape(title)}</b>: {escape(view_of(model).size_text())}</p>"]
    if estimate:
        grid = headline_table(estimate)
        rows = (
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
            for tag, cells in [("th", grid.titles), *(("td", row) for row in grid.rows)]
        )
        parts.append(f"<p>On unseen rows: {escape(printable(estimate.method))}</p><table>{''.join(rows)}</table>")
    return "\n".join(["<div>", *parts, to_svg(model, full=False, max_branches=_MOST_BRANCHES), "</div>"])
