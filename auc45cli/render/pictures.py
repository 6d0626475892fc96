"""A model as Graphviz DOT, and as SVG with a layout of our own."""

import textwrap
from dataclasses import dataclass
from html import escape

from rich.cells import cell_len

from auc45cli.model.trained import Trained
from auc45cli.render.diagram import Box, boxes

_INNER, _POSITIVE, _EDGE = "#ffffff", "#fcdcd4", "#8a94a0"
_CLASS_FILLS = ("#e4ebf3", "#dcf0dc", "#fbf0c8", "#eadcf4", "#d4f0f0", "#fae0c4", "#f6dce8", "#e6e6d2")
_CHARACTER, _LINE, _PAD = 7.3, 15, 6  # Pixels, for a 12-pixel monospace font.
_ACROSS, _BETWEEN = 22, 6  # From a box to its children, and from one to the next below it.
_WRAP_LEAF, _WRAP_INNER = 44, 22  # Characters. Inner boxes stand side by side, so they are kept narrow.


def _fill(model: Trained, box: Box) -> str:
    if box.label is None:
        return _INNER
    label = int(model.classifier.outcomes.label[model.ranking[box.rule - 1]])
    return _POSITIVE if box.is_positive else _CLASS_FILLS[label % len(_CLASS_FILLS) * (model.schema.positive is None)]


def _lines(box: Box) -> list[tuple[str, str]]:
    """(text, its part): a test, the verdict, or the tally."""
    width = _WRAP_INNER if box.label is None else _WRAP_LEAF
    tests = [
        (part, "test")
        for line in box.lines
        for part in textwrap.wrap(line, width, subsequent_indent=" ", break_on_hyphens=False)
    ]
    return [*tests, (box.tally, "tally") if box.label is None else (f"#{box.rule} {box.label}: {box.tally}", "verdict")]


def dot(model: Trained) -> str:
    lines = [
        "digraph model {",
        f'  rankdir=LR; ordering=out; edge [color="{_EDGE}"];',
        '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];',
    ]
    for box in boxes(model):
        label = "".join(
            text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + "\\l" for text, _ in _lines(box)
        )
        lines.append(f'  n{box.number} [label="{label}", fillcolor="{_fill(model, box)}"];')
        lines += [f"  n{box.parent} -> n{box.number};"] * (box.depth > 0)
    return "\n".join([*lines, "}\n"])


@dataclass
class _Placed:
    box: Box
    lines: list[tuple[str, str]]
    x: float = _PAD
    top: float = _PAD  # Of the band that it and all below it take.
    band: float = 0
    below: float = 0  # The sum of its children's bands.
    y: float = 0  # Its middle.

    @property
    def width(self) -> float:
        return max(cell_len(text) for text, _ in self.lines) * _CHARACTER + 2 * _PAD

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + _PAD


def _lay_out(model: Trained) -> dict[int, _Placed]:
    """Left to right, one leaf below another: the picture grows down the page, and stays legible at any size."""
    placed = {box.number: _Placed(box, _lines(box)) for box in boxes(model)}
    for one in reversed(placed.values()):
        one.band = max(one.below, one.height + _BETWEEN)
        placed[one.box.parent].below += one.band * (one.box.depth > 0)
    free: dict[int, float] = {}  # In each box's band, the top of its next child.
    for one in placed.values():
        if one.box.depth:
            parent = placed[one.box.parent]
            one.x, one.top = parent.x + parent.width + _ACROSS, free[one.box.parent]
            free[one.box.parent] += one.band
        free[one.box.number] = one.top + (one.band - one.below) / 2
        one.y = one.top + one.band / 2
    return placed


def svg(model: Trained) -> str:
    placed = _lay_out(model)
    width, height = max(one.x + one.width for one in placed.values()) + _PAD, placed[0].band + 2 * _PAD
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} '
        f'{height:.0f}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    styles = {"test": 'fill="#1c2430"', "tally": 'fill="#5c6673"', "verdict": 'fill="#1c2430" font-weight="bold"'}
    for one in placed.values():
        if one.box.depth:
            route = f"M{one.x - _ACROSS:.1f} {placed[one.box.parent].y:.1f}h{_ACROSS / 2}V{one.y:.1f}h{_ACROSS / 2}"
            parts.append(f'<path d="{route}" fill="none" stroke="{_EDGE}"/>')
        top = one.y - one.height / 2
        parts.append(
            f'<rect x="{one.x:.1f}" y="{top:.1f}" width="{one.width:.1f}" height="{one.height}" rx="4" '
            f'fill="{_fill(model, one.box)}" stroke="{_EDGE}"/>'
        )
        parts += [
            f'<text x="{one.x + _PAD:.1f}" y="{top + _LINE * at:.1f}" xml:space="preserve" '
            f"{styles[part]}>{escape(text)}</text>"
            for at, (text, part) in enumerate(one.lines, 1)
        ]
    return "\n".join([*parts, "</svg>\n"])
