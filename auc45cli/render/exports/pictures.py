"""This module draws a model's boxes as Graphviz DOT, and as SVG with a layout of its own."""

import textwrap
from dataclasses import dataclass
from html import escape
from typing import Literal, NamedTuple

from rich.cells import cell_len

from auc45cli.model.trained import TrainedModel
from auc45cli.render.views.view import DiagramBox, view_of

_INNER_FILL = "#ffffff"
_POSITIVE_FILL = "#fcdcd4"
_CLASS_FILLS = ("#e4ebf3", "#dcf0dc", "#fbf0c8", "#eadcf4", "#d4f0f0", "#fae0c4", "#f6dce8", "#e6e6d2")
_EDGE_COLOUR = "#8a94a0"
_SVG_TEXT_STYLES = {"condition": "", "summary": ' fill="#5c6673"', "prediction": ' font-weight="bold"'}

# These sizes are in pixels, for a 12-pixel monospace font.
_CHARACTER_WIDTH = 7.3
_LINE_HEIGHT = 15
_PADDING = 6
_HORIZONTAL_SPACE = 22  # This is the distance from a box to its children.
_VERTICAL_SPACE = 6
_MAX_PICTURE_WIDTH = 1150  # A tree that would be wider than this from left to right is drawn as an outline.

# Text wraps at these numbers of characters. Inner boxes are narrow, because several stand side by side.
_LEAF_WRAP_WIDTH = 44
_INNER_WRAP_WIDTH = 28
_OUTLINE_WRAP_WIDTH = 70


class _Span(NamedTuple):
    """A span is a piece of a box's text that has one style."""

    text: str
    style: Literal["condition", "summary", "prediction"]


def _fill_colour(model: TrainedModel, box: DiagramBox) -> str:
    if box.label is None:
        return _INNER_FILL
    if model.schema.positive is not None:
        return _POSITIVE_FILL if box.label == model.schema.positive else _CLASS_FILLS[0]
    return _CLASS_FILLS[box.label % len(_CLASS_FILLS)]


def _spans(box: DiagramBox, wrap_width: int | None = None) -> list[_Span]:
    """Return a span for each wrapped line of a box's conditions, followed by one for its rows and prediction."""
    if wrap_width is None:
        wrap_width = _INNER_WRAP_WIDTH if box.label is None else _LEAF_WRAP_WIDTH
    spans = [
        _Span(line, "condition")
        for condition in box.conditions
        for line in textwrap.wrap(condition, wrap_width, subsequent_indent=" ", break_on_hyphens=False)
    ]
    if box.label is None:
        return [*spans, _Span(box.summary, "summary")]
    return [*spans, _Span(f"{box.rules_text} {box.label_text}: {box.summary}", "prediction")]


def to_dot(model: TrainedModel) -> str:
    """Return the model's whole diagram in Graphviz's language."""
    lines = [
        "digraph model {",
        f'  rankdir=LR; ordering=out; edge [color="{_EDGE_COLOUR}"];',
        '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];',
    ]
    for box in view_of(model).boxes(full=True):
        label = "".join(_escape_for_dot(span.text) + "\\l" for span in _spans(box))  # \l ends a left-aligned line.
        lines.append(f'  n{box.number} [label="{label}", fillcolor="{_fill_colour(model, box)}"];')
        if box.depth:
            lines.append(f"  n{box.parent} -> n{box.number};")
    return "\n".join([*lines, "}\n"])


def _escape_for_dot(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


@dataclass
class _PlacedBox:
    """This class holds a box with its position in the picture."""

    box: DiagramBox
    lines: list[list[_Span]]
    x: float = _PADDING  # This is the left edge.
    y: float = 0  # This is the vertical middle.
    edge_path: str = ""  # This SVG path leads from the parent to the box.

    @property
    def width(self) -> float:
        """Return the width in pixels."""
        n_characters = max(cell_len("".join(span.text for span in line)) for line in self.lines)
        return n_characters * _CHARACTER_WIDTH + 2 * _PADDING

    @property
    def height(self) -> float:
        """Return the height in pixels."""
        return len(self.lines) * _LINE_HEIGHT + _PADDING


def _place_left_to_right(boxes: list[DiagramBox]) -> list[_PlacedBox]:
    """Place the root at the left. Each box is centred in a horizontal strip that holds all its descendants."""
    placed = {box.number: _PlacedBox(box, [[span] for span in _spans(box)]) for box in boxes}
    strip_height = dict.fromkeys(placed, 0.0)
    children_height = dict.fromkeys(placed, 0.0)
    for box in reversed(boxes):
        strip_height[box.number] = max(children_height[box.number], placed[box.number].height + _VERTICAL_SPACE)
        if box.depth:
            children_height[box.parent] += strip_height[box.number]

    next_child_top = {0: 0.0}
    for box in boxes:
        current = placed[box.number]
        top = next_child_top[box.parent]
        next_child_top[box.parent] += strip_height[box.number]
        next_child_top[box.number] = top + (strip_height[box.number] - children_height[box.number]) / 2
        current.y = top + strip_height[box.number] / 2
        if box.depth:
            parent = placed[box.parent]
            current.x = parent.x + parent.width + _HORIZONTAL_SPACE
            half = _HORIZONTAL_SPACE / 2
            current.edge_path = f"M{current.x - _HORIZONTAL_SPACE:.1f} {parent.y:.1f}h{half}V{current.y:.1f}h{half}"
    return list(placed.values())


def _place_as_outline(boxes: list[DiagramBox]) -> list[_PlacedBox]:
    """Place each box below the last, indented by its depth. This layout stays legible at any size."""
    placed: dict[int, _PlacedBox] = {}
    top = _VERTICAL_SPACE / 2
    for box in boxes:
        *conditions, ending = _spans(box, _OUTLINE_WRAP_WIDTH)
        current = _PlacedBox(box, [[span] for span in conditions], x=_PADDING + box.depth * _HORIZONTAL_SPACE)
        current.lines[-1].append(_Span(f"  {ending.text}", ending.style))
        current.y = top + current.height / 2
        top = top + current.height + _VERTICAL_SPACE
        if box.depth:
            parent = placed[box.parent]
            half = _HORIZONTAL_SPACE / 2
            current.edge_path = f"M{current.x - half:.1f} {parent.y + parent.height / 2:.1f}V{current.y:.1f}h{half}"
        placed[box.number] = current
    return list(placed.values())


def to_svg(model: TrainedModel, *, full: bool, max_branches: int | None = None) -> str:
    """Return the model's diagram as SVG. The keywords are those of `View.boxes`."""
    boxes = view_of(model).boxes(full=full, max_branches=max_branches)
    layout = _place_left_to_right(boxes)
    if max(placed.x + placed.width for placed in layout) > _MAX_PICTURE_WIDTH:
        layout = _place_as_outline(boxes)
    width = max(placed.x + placed.width for placed in layout) + _PADDING
    height = max(placed.y + placed.height / 2 for placed in layout) + _PADDING
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} '
        f'{height:.0f}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12" fill="#1c2430">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for placed in layout:
        elements += _svg_elements(placed, _fill_colour(model, placed.box))
    return "\n".join([*elements, "</svg>\n"])


def _svg_elements(placed: _PlacedBox, fill: str) -> list[str]:
    """Return the edge, the rectangle and the lines of text of one box."""
    top = placed.y - placed.height / 2
    elements = []
    if placed.edge_path:
        elements.append(f'<path d="{placed.edge_path}" fill="none" stroke="{_EDGE_COLOUR}"/>')
    elements.append(
        f'<rect x="{placed.x:.1f}" y="{top:.1f}" width="{placed.width:.1f}" height="{placed.height}" rx="4" '
        f'fill="{fill}" stroke="{_EDGE_COLOUR}"/>'
    )
    for number, line in enumerate(placed.lines, 1):
        spans = "".join(f"<tspan{_SVG_TEXT_STYLES[span.style]}>{escape(span.text)}</tspan>" for span in line)
        position = f'x="{placed.x + _PADDING:.1f}" y="{top + _LINE_HEIGHT * number:.1f}"'
        elements.append(f'<text {position} xml:space="preserve">{spans}</text>')
    return elements
