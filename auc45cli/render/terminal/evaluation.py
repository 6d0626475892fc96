"""This module shows an evaluation in the terminal: the confusion matrix, the metrics and the ROC curve."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from auc45cli.errors import count_noun
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.names import METRICS
from auc45cli.model.wording import printable
from auc45cli.render.figures import (
    TextTable,
    confusion_table,
    cost_text,
    format_rate,
    headline_table,
    operating_table,
    per_class_table,
    periods_table,
)
from auc45cli.render.page import Page

# The plot's size is in characters. Both numbers are odd, so that 0.5 falls on a character.
_PLOT_COLUMNS = 51
_PLOT_ROWS = 17
_SAMPLES_PER_PLOT_COLUMN = 20
_MAX_NAMED_MATRIX_WIDTH = 80  # A confusion matrix that would be wider numbers its columns.
_MAX_CLASS_NAME_WIDTH = 36  # A numbered matrix reserves up to this many characters for the names. Longer ones wrap.
_COLUMN_PADDING = 2


def show_evaluation(
    page: Page, evaluation: Evaluation, title: str, *, full: bool, show_operating_points: bool = False
) -> None:
    """Add the confusion matrix and the metrics to a page.

    `full` adds the name of the positive class, the less common metrics, and the averages over the classes.
    `show_operating_points` adds a table of other operating points.
    """
    caption = f"{printable(evaluation.method)}, {count_noun(evaluation.rows, 'row')}"
    if full and evaluation.positive is not None:
        caption += f"; positive is {printable(evaluation.positive)}"
    page.heading(title, caption)
    _show_confusion_matrix(page, evaluation)
    page.line()
    page.table(headline_table(evaluation))
    if full:
        metrics = ("pr_auc", "g_mean", "mcc", "error_rate")
        page.line(", ".join(f"{METRICS[metric]} {format_rate(evaluation[metric])}" for metric in metrics))
    if cost := cost_text(evaluation):
        page.line(cost)
    for note in evaluation["notes"]:
        page.line((note, "dim"))
    if evaluation.positive is None:
        page.line()
        page.table(per_class_table(evaluation, averages=full))
    if show_operating_points and evaluation["operating_points"]:
        page.line()
        page.table(operating_table(evaluation))
    if evaluation.periods:
        page.line()
        page.table(periods_table(evaluation))


def _show_confusion_matrix(page: Page, evaluation: Evaluation) -> None:
    """Add the confusion matrix. If it is wide, number its columns, and split it into parts that fit the page."""
    table = confusion_table(evaluation)
    if len(evaluation.classes) == 2 or sum(_column_widths(table)) <= _MAX_NAMED_MATRIX_WIDTH:
        page.table(table)
        return
    table = confusion_table(evaluation, numbered=True)
    name_width, *count_widths = _column_widths(table)
    width_for_counts = page.width - min(name_width, _MAX_CLASS_NAME_WIDTH)
    max_columns = max(1, width_for_counts // max(count_widths))
    # Most cells of a large matrix are 0. Dots in their place make the others stand out.
    dotted_rows = [["." if cell == "0" else cell for cell in row] for row in table.rows]
    for part in replace(table, rows=dotted_rows).split_columns(max_columns):
        page.table(part)


def _column_widths(table: TextTable) -> list[int]:
    """Return the width of each column in characters, including its padding."""
    return [max(map(len, column)) + _COLUMN_PADDING for column in zip(table.titles, *table.rows, strict=True)]


def show_roc(page: Page, evaluation: Evaluation) -> None:
    """Plot the ROC curve of the positive class in characters or, if there is none, the mean of all classes' curves."""
    curves = evaluation.curves if evaluation.positive_class is None else [evaluation.curves[evaluation.positive_class]]
    curves = [curve for curve in curves if curve.defined]
    if not curves:
        page.heading("ROC curve", "undefined: the rows are all of one class")
        return
    point_mark, curve_mark, y_axis, x_axis, corner = "●•│─└" if page.unicode else "O*|-+"
    area = format_rate(evaluation.roc_auc)
    page.heading("ROC curve", f"area {area}; {point_mark} is the model's own operating point")

    canvas = np.full((_PLOT_ROWS, _PLOT_COLUMNS), " ")

    def plot(x: ArrayLike, y: ArrayLike, mark: str) -> None:
        """Put a mark at each point, over any that is there. Both coordinates run from 0 to 1."""
        rows = np.rint((1 - np.array(y)) * (_PLOT_ROWS - 1)).astype(int)
        columns = np.rint(np.array(x) * (_PLOT_COLUMNS - 1)).astype(int)
        canvas[rows, columns] = mark

    fpr = np.linspace(0, 1, _SAMPLES_PER_PLOT_COLUMN * _PLOT_COLUMNS)
    tpr = np.mean([np.interp(fpr, curve.fpr, curve.tpr) for curve in curves], axis=0)
    row_heights = np.linspace(0, 1, _PLOT_ROWS)
    plot(row_heights, row_heights, ".")  # This is the diagonal that random guessing gets.
    plot(fpr, tpr, curve_mark)
    # The curve is also sampled once in each row of the plot, so that its steep parts have no holes.
    plot(np.interp(row_heights, tpr, fpr), row_heights, curve_mark)
    plot([evaluation.fpr], [evaluation.tpr], point_mark)

    y_labels = {0: "TPR 1.0", _PLOT_ROWS // 2: "0.5", _PLOT_ROWS - 1: "0.0"}
    for row, marks in enumerate(canvas.tolist()):
        page.line((f"{y_labels.get(row, ''):>7} {y_axis}", "dim"), "".join(marks))
    page.line((f"{'':>7} {corner}{x_axis * _PLOT_COLUMNS}", "dim"))
    half_width = _PLOT_COLUMNS // 2
    page.line((f"{'0.0':>11}{'0.5':>{half_width}}{'1.0':>{half_width}} FPR", "dim"))
