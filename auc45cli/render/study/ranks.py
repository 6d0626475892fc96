"""This module lays out the critical-difference diagram, which the HTML report and the LaTeX output both draw.

Horizontally, 0 is the best possible rank and 1 is the worst. Vertically, 0 is the top, and the unit is about one line
of text.
"""

from dataclasses import dataclass
from typing import Literal

from auc45cli.experiment.study.summary import Summary
from auc45cli.model.wording import printable

DIAGRAM_CAPTION = (
    "Mean ranks, best on the left. A bar joins algorithms with no critical difference: "
    "the tests do not tell them apart at 5%."
)

# These are vertical positions and distances.
_TICK_LABEL_Y = 0.6
_TICK_TOP_Y = 1.2
_AXIS_Y = 1.5
_BAR_SPACING = 0.6
_LINE_HEIGHT = 1.2
_BOTTOM_MARGIN = 0.7  # This is the room below the middle of the lowest label, for each of its lines.

# These are horizontal distances.
_BAR_OVERHANG = 0.01  # A bar passes its outermost algorithms, so it is visible even if their ranks are equal.
_LINE_OVERHANG = 0.03  # The line to a label ends this far beyond the axis.
_LABEL_OFFSET = 0.04  # The label itself starts this far beyond the axis.


@dataclass(frozen=True)
class Stroke:
    """A Stroke is a horizontal or vertical line."""

    left: float
    right: float
    top: float
    bottom: float
    is_bar: bool = False  # This marks a thick line that joins algorithms with no significant difference.


@dataclass(frozen=True)
class Label:
    """A Label is a text that is centred vertically on a point."""

    across: float  # The horizontal position of the point.
    down: float  # The vertical position of the point.
    text: str
    align: Literal["left", "center", "right"]  # The part of the text that is at the point.


@dataclass(frozen=True)
class RankDiagram:
    """A RankDiagram holds everything that has to be drawn."""

    strokes: list[Stroke]
    labels: list[Label]
    height: float


def rank_diagram(summary: Summary, lines_per_label: int = 1) -> RankDiagram:
    """Place the algorithms on an axis of mean ranks, and join those that do not differ significantly with bars."""
    algorithms = sorted(summary.mean_ranks, key=lambda algorithm: summary.mean_ranks[algorithm])
    n_algorithms = len(algorithms)
    positions = [(summary.mean_ranks[algorithm] - 1) / (n_algorithms - 1) for algorithm in algorithms]

    strokes = [Stroke(0, 1, _AXIS_Y, _AXIS_Y)]
    labels = []
    for rank in range(1, n_algorithms + 1):
        x = (rank - 1) / (n_algorithms - 1)
        strokes.append(Stroke(x, x, _TICK_TOP_Y, _AXIS_Y))
        labels.append(Label(x, _TICK_LABEL_Y, str(rank), "center"))

    groups = _groups_with_no_difference(summary, algorithms)
    for level, (first, last) in enumerate(groups, 1):
        y = _AXIS_Y + _BAR_SPACING * level
        strokes.append(Stroke(positions[first] - _BAR_OVERHANG, positions[last] + _BAR_OVERHANG, y, y, is_bar=True))

    # The better half is labelled on the left. On each side the outermost label is highest, so no lines cross.
    lowest_bar_y = _AXIS_Y + _BAR_SPACING * len(groups)
    for index, (algorithm, x) in enumerate(zip(algorithms, positions, strict=True)):
        is_on_left = index < (n_algorithms + 1) // 2
        level = index + 1 if is_on_left else n_algorithms - index
        y = lowest_bar_y + _LINE_HEIGHT * lines_per_label * level
        text = f"{printable(algorithm)} ({summary.mean_ranks[algorithm]:.2f})"
        strokes.append(Stroke(x, x, _AXIS_Y, y))
        if is_on_left:
            strokes.append(Stroke(-_LINE_OVERHANG, x, y, y))
            labels.append(Label(-_LABEL_OFFSET, y, text, "right"))
        else:
            strokes.append(Stroke(x, 1 + _LINE_OVERHANG, y, y))
            labels.append(Label(1 + _LABEL_OFFSET, y, text, "left"))
    height = max(label.down for label in labels) + _BOTTOM_MARGIN * lines_per_label
    return RankDiagram(strokes, labels, height)


def _groups_with_no_difference(summary: Summary, algorithms: list[str]) -> list[tuple[int, int]]:
    """Return the first and last index of each longest run of `algorithms` in which no pair differs significantly.

    A run of one algorithm, or a run inside another, is left out.
    """
    differing_pairs = [{pair.one, pair.other} for pair in summary.pairs if pair.better]
    groups: list[tuple[int, int]] = []
    for first in range(len(algorithms)):
        last = first
        while last + 1 < len(algorithms):
            longer_run = set(algorithms[first : last + 2])
            if any(pair <= longer_run for pair in differing_pairs):
                break
            last += 1
        is_inside_previous = bool(groups) and last <= groups[-1][1]
        if last > first and not is_inside_previous:
            groups.append((first, last))
    return groups
