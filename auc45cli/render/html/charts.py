"""The HTML report's charts, as inline SVG."""

import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from auc45cli.arrays import Floats
from auc45cli.learn.selection import Candidate
from auc45cli.metrics.evaluation import Evaluation
from auc45cli.model.wording import printable

if TYPE_CHECKING:
    from auc45cli.render.study.ranks import RankDiagram

_BLUE, _RED, _GREY = "#2b62a3", "#c8402c", "#8a94a0"
_MOST_POINTS, _MOST_IN_LEGEND = 1000, 8


def _chart(name: str, draw: Callable[[Axes], None], size: tuple[float, float] = (3.7, 3.4)) -> str:
    """The name keeps the ids of one chart's parts apart from another's, and the same from run to run."""
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": name, "text.parse_math": False, "font.size": 9}),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # About glyphs that its own font lacks; the browser draws the text.
        figure = Figure(figsize=size, layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
        buffer = io.StringIO()
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return "<svg" + buffer.getvalue().partition("<svg")[2]


def _thinned(values: Floats) -> Floats:
    some: Floats = values[np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS)).astype(int)]
    return some


def curves(figures: Evaluation) -> list[str]:
    """The ROC and the precision-recall chart, each with the operating point."""
    binary = figures.positive_class is not None
    labels = [at for at, curve in enumerate(figures.curves) if curve.defined and figures.positive_class in (None, at)]

    def draw(axes: Axes, roc: bool) -> None:
        lines = []
        for label in labels:
            curve, own = figures.curves[label], figures.per_class[figures.classes[label]]
            x, y = (curve.fpr, curve.tpr) if roc else (curve.tpr, np.append(curve.precision[0], curve.precision))
            lines += axes.plot(
                _thinned(x),
                _thinned(y),
                drawstyle="default" if roc else "steps-pre",
                color=_BLUE if binary else None,
                clip_on=False,
            )
            point = (own["fpr"], own["tpr"]) if roc else (own["tpr"], own["precision"] or 0)
            dots = axes.plot(
                *point,
                "o",
                color=_RED if binary else lines[-1].get_color(),
                markersize=6 if binary else 4,
                clip_on=False,
            )
        chance = (0, 1) if roc else (own["rows"] / figures.rows,) * 2
        guess = axes.plot((0, 1), chance, ":", color=_GREY) if roc or binary else []
        if binary:
            axes.legend(
                dots + guess, ["operating point", "chance"], frameon=False, loc="lower right" if roc else "best"
            )
        elif roc and len(labels) <= _MOST_IN_LEGEND:
            axes.legend(
                lines,
                [printable(figures.classes[label])[:28] for label in labels],
                frameon=False,
                loc="lower right",
                fontsize=8,
            )
        title = f"ROC curve, area {figures.roc_auc:.3f}" if roc else f"Precision and recall, area {figures.pr_auc:.3f}"
        axes.set(
            title=title,
            xlim=(0, 1),
            ylim=(0, 1.02),
            xlabel="FPR" if roc else "Recall (TPR)",
            ylabel="TPR" if roc else "Precision",
        )

    return (
        [_chart("roc", lambda axes: draw(axes, True)), _chart("pr", lambda axes: draw(axes, False))] if labels else []
    )


def pruning_curve(candidates: list[Candidate], measure: str) -> str:
    def draw(axes: Axes) -> None:
        leaves, chosen = [one.leaves for one in candidates], next(one for one in candidates if one.chosen)
        axes.plot(leaves, [one.grow for one in candidates], ".-", color=_GREY, label="rows grown on")
        axes.plot(leaves, [one.valid for one in candidates], ".-", color=_BLUE, label="held-out rows")
        axes.plot(chosen.leaves, chosen.valid, "o", color=_RED, label="chosen")
        axes.set(title="Pruning curve", xlabel="Leaves", ylabel=measure, xscale="log")
        axes.set_xticks([size for size in (1, 2, 5, 10, 20, 50, 200, 1000, 10000) if size <= max(leaves)])
        axes.xaxis.set_major_formatter(FormatStrFormatter("%d"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.legend(frameon=False, loc="lower right")

    return _chart("pruning", draw)


def critical_difference(diagram: "RankDiagram") -> str:
    def draw(axes: Axes) -> None:
        axes.axis("off")
        for one in diagram.strokes:
            axes.plot((one.left, one.right), (one.top, one.bottom), color="black", linewidth=3 if one.is_bar else 1)
        for label in diagram.labels:
            axes.text(label.across, label.down, label.text, ha=label.align, va="center")
        axes.set(xlim=(-0.5, 1.5), ylim=(diagram.height, 0))

    return _chart("difference", draw, (9, 0.19 * diagram.height + 0.2))
