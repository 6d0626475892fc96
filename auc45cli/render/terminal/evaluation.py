"""An evaluation in the terminal: the confusion matrix, the figures, and the ROC curve."""

from dataclasses import replace

import numpy as np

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
from auc45cli.render.terminal.page import Page

_PLOT_COLUMNS, _PLOT_ROWS = 51, 17
_MOST_NAME = 36  # Characters of a class's name that a wide matrix makes room for.


def show_evaluation(page: Page, figures: Evaluation, title: str, *, full: bool, trade: bool = False) -> None:
    """`trade` adds the other operating points."""
    positive = f"; positive is {printable(figures.positive)}" if full and figures.positive is not None else ""
    page.heading(title, f"{printable(figures.method)}, {count_noun(figures.rows, 'row')}{positive}")
    _show_matrix(page, figures)
    page.line()
    page.table(headline_table(figures))
    if full:
        page.line(
            ", ".join(
                f"{METRICS[name]} {format_rate(figures[name])}" for name in ("pr_auc", "g_mean", "mcc", "error_rate")
            )
        )
    if cost := cost_text(figures):
        page.line(cost)
    for note in figures.notes:
        page.line((note, "dim"))
    if figures.positive is None:
        page.line()
        page.table(per_class_table(figures, averages=full))
    if trade and figures["operating_points"]:
        page.line()
        page.table(operating_table(figures))
    if figures.periods:
        page.line()
        page.table(periods_table(figures))


def _show_matrix(page: Page, figures: Evaluation) -> None:
    """With many classes, number the columns and show as many at a time as fit."""
    grid = confusion_table(figures)
    if len(figures.classes) == 2 or sum(_widths(grid)) <= 80:
        page.table(grid)
        return
    grid = confusion_table(figures, numbered=True)
    first, *widths = _widths(grid)
    grid = replace(grid, rows=[["." if cell == "0" else cell for cell in row] for row in grid.rows])
    for part in grid.parts(max(1, (page.width - min(first, _MOST_NAME)) // max(widths))):
        page.table(part)


def _widths(grid: TextTable) -> list[int]:
    return [max(map(len, column)) + 2 for column in zip(grid.titles, *grid.rows, strict=True)]


def show_roc(page: Page, figures: Evaluation) -> None:
    """The positive class's curve or, with more classes, the mean of all their curves."""
    chosen = figures.curves if figures.positive_class is None else [figures.curves[figures.positive_class]]
    curves = [curve for curve in chosen if curve.defined]
    if not curves:
        page.heading("ROC curve", "undefined: the rows are all of one class")
        return
    point, trace, upright, across, corner = "●•│─└" if page.unicode else "O*|-+"
    page.heading("ROC curve", f"area {format_rate(figures.roc_auc)}; {point} is the model's own operating point")
    fpr = np.linspace(0, 1, 20 * _PLOT_COLUMNS)
    tpr = np.mean([np.interp(fpr, curve.fpr, curve.tpr) for curve in curves], axis=0)
    canvas = np.full((_PLOT_ROWS, _PLOT_COLUMNS), " ")
    steps = np.linspace(0, 1, _PLOT_ROWS)
    # Also walk the curve by height, so that its steep parts have no holes.
    layers = [
        (steps, steps, "."),
        (fpr, tpr, trace),
        (np.interp(steps, tpr, fpr), steps, trace),
        ([figures.fpr], [figures.tpr], point),
    ]
    for x, y, mark in layers:
        canvas[
            np.rint((1 - np.array(y)) * (_PLOT_ROWS - 1)).astype(int),
            np.rint(np.array(x) * (_PLOT_COLUMNS - 1)).astype(int),
        ] = mark
    labels = {0: "TPR 1.0", _PLOT_ROWS // 2: "0.5", _PLOT_ROWS - 1: "0.0"}
    for row, marks in enumerate(canvas.tolist()):
        page.line((f"{labels.get(row, ''):>7} {upright}", "dim"), "".join(marks))
    page.line((f"{'':>7} {corner}{across * _PLOT_COLUMNS}", "dim"))
    page.line((f"{'0.0':>11}{'0.5':>{_PLOT_COLUMNS // 2}}{'1.0':>{_PLOT_COLUMNS // 2}} FPR", "dim"))
