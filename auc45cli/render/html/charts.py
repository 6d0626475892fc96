"""This module draws the HTML reports' charts with matplotlib, and returns them as inline SVG."""

import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from auc45cli.arrays import Floats
from auc45cli.learn.selection import Candidate
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.wording import printable

if TYPE_CHECKING:
    from auc45cli.render.study.ranks import RankDiagram

_BLUE = "#2b62a3"
_RED = "#c8402c"
_GREY = "#8a94a0"
_MAX_CURVE_POINTS = 1000  # More points would enlarge the file without changing the picture.
# A longer or wider legend would hide the curves.
_MAX_LEGEND_ENTRIES = 8
_MAX_LEGEND_CHARACTERS = 28
_LEAF_COUNT_TICKS = (1, 2, 5, 10, 20, 50, 200, 1000, 10000)  # The ticks thin out, since larger numbers are wider.


def curve_charts(evaluation: Evaluation) -> list[str]:
    """Return the ROC chart and the precision-recall chart, or no charts if no curve is defined.

    They show the positive class or, if there is none, every class. A dot marks each class's operating point.
    """
    labels = [
        label
        for label, curve in enumerate(evaluation.curves)
        if curve.defined and evaluation.positive_class in (None, label)
    ]
    if not labels:
        return []
    return [
        _render_svg("roc", partial(_draw_roc, evaluation, labels)),
        _render_svg("pr", partial(_draw_precision_recall, evaluation, labels)),
    ]


def _draw_roc(evaluation: Evaluation, labels: list[int], axes: Axes) -> None:
    """Draw the ROC curves of the given classes, and the diagonal that random guessing gets."""
    is_binary = evaluation.positive_class is not None
    lines = []
    for label in labels:
        curve = evaluation.curves[label]
        figures = evaluation.per_class[evaluation.classes[label]]
        point = (figures["fpr"], figures["tpr"])
        line, dot = _draw_curve(axes, curve.fpr, curve.tpr, point, drawstyle="default", is_binary=is_binary)
        lines.append(line)
    (baseline,) = axes.plot((0, 1), (0, 1), ":", color=_GREY)
    if is_binary:
        axes.legend([dot, baseline], ["operating point", "chance"], frameon=False, loc="lower right")
    elif len(labels) <= _MAX_LEGEND_ENTRIES:
        names = [printable(evaluation.classes[label])[:_MAX_LEGEND_CHARACTERS] for label in labels]
        axes.legend(lines, names, frameon=False, loc="lower right", fontsize=8)
    title = f"ROC curve, area {evaluation.roc_auc:.3f}"
    axes.set(title=title, xlim=(0, 1), ylim=(0, 1.02), xlabel="FPR", ylabel="TPR")


def _draw_precision_recall(evaluation: Evaluation, labels: list[int], axes: Axes) -> None:
    """Draw the precision-recall curves of the given classes and, for a positive class, its base rate."""
    is_binary = evaluation.positive_class is not None
    for label in labels:
        curve = evaluation.curves[label]
        figures = evaluation.per_class[evaluation.classes[label]]
        # Precision is undefined where nothing is flagged, so the first value is extended back to a recall of 0.
        precision = np.append(curve.precision[0], curve.precision)
        point = (figures["tpr"], figures["precision"] or 0)
        _, dot = _draw_curve(axes, curve.tpr, precision, point, drawstyle="steps-pre", is_binary=is_binary)
        if is_binary:
            base_rate = figures["rows"] / evaluation.rows
            (baseline,) = axes.plot((0, 1), (base_rate, base_rate), ":", color=_GREY)
            axes.legend([dot, baseline], ["operating point", "chance"], frameon=False, loc="best")
    title = f"Precision and recall, area {evaluation.pr_auc:.3f}"
    axes.set(title=title, xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall (TPR)", ylabel="Precision")


def _draw_curve(
    axes: Axes, x: Floats, y: Floats, point: tuple[float, float], *, drawstyle: str, is_binary: bool
) -> tuple[Line2D, Line2D]:
    """Draw one curve and a dot at its operating point, and return both. With many classes, each gets its own colour."""
    line_colour = _BLUE if is_binary else None
    (line,) = axes.plot(_downsample(x), _downsample(y), drawstyle=drawstyle, color=line_colour, clip_on=False)
    dot_colour = _RED if is_binary else line.get_color()
    (dot,) = axes.plot(*point, "o", color=dot_colour, markersize=6 if is_binary else 4, clip_on=False)
    return line, dot


def _downsample(values: Floats) -> Floats:
    """Return at most `_MAX_CURVE_POINTS` evenly spaced values, including the first and the last."""
    indices = np.linspace(0, len(values) - 1, min(len(values), _MAX_CURVE_POINTS)).astype(int)
    sample: Floats = values[indices]
    return sample


def pruning_curve(candidates: list[Candidate], metric_name: str) -> str:
    """Return a chart of each pruned tree's training and validation score against its number of leaves."""

    def draw(axes: Axes) -> None:
        leaves = [candidate.leaves for candidate in candidates]
        training_scores = [candidate.training_metric for candidate in candidates]
        validation_scores = [candidate.validation_metric for candidate in candidates]
        chosen = next(candidate for candidate in candidates if candidate.chosen)
        axes.plot(leaves, training_scores, ".-", color=_GREY, label="training rows")
        axes.plot(leaves, validation_scores, ".-", color=_BLUE, label="held-out rows")
        axes.plot(chosen.leaves, chosen.validation_metric, "o", color=_RED, label="chosen")
        axes.set(title="Pruning curve", xlabel="Leaves", ylabel=metric_name, xscale="log")
        axes.set_xticks([tick for tick in _LEAF_COUNT_TICKS if tick <= max(leaves)])
        axes.xaxis.set_major_formatter(FormatStrFormatter("%d"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.legend(frameon=False, loc="lower right")

    return _render_svg("pruning", draw)


def critical_difference(diagram: "RankDiagram") -> str:
    """Return the critical difference diagram of a comparison, whose layout `rank_diagram` has computed."""

    def draw(axes: Axes) -> None:
        axes.axis("off")
        for stroke in diagram.strokes:
            width = 3 if stroke.is_bar else 1
            axes.plot((stroke.left, stroke.right), (stroke.top, stroke.bottom), color="black", linewidth=width)
        for label in diagram.labels:
            axes.text(label.across, label.down, label.text, ha=label.align, va="center")
        axes.set(xlim=(-0.5, 1.5), ylim=(diagram.height, 0))

    height_in_inches = 0.19 * diagram.height + 0.2  # This allows one line of 9-point text for each unit, and a margin.
    return _render_svg("difference", draw, size_in_inches=(9, height_in_inches))


def _render_svg(name: str, draw: Callable[[Axes], None], size_in_inches: tuple[float, float] = (3.7, 3.4)) -> str:
    """Call `draw` on a new figure, and return the figure as an `<svg>` element.

    `name` seeds the ids in the SVG, so that they differ between the charts of a page but not between runs.
    """
    # Text stays text, which the browser draws, and a `$` in a label does not start a formula.
    style = mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": name, "text.parse_math": False, "font.size": 9})
    with style, warnings.catch_warnings():
        # Matplotlib warns about glyphs that its own font lacks, but the browser does not use that font.
        warnings.simplefilter("ignore")
        figure = Figure(figsize=size_in_inches, layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        buffer = io.StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=no_metadata)
    # The XML declaration before the element is not allowed inside HTML.
    document = buffer.getvalue()
    return document[document.index("<svg") :]
