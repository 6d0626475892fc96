"""A model as Graphviz DOT, and as SVG with a layout of our own."""

import textwrap
from dataclasses import dataclass
from html import escape

from rich.cells import cell_len

from auc45cli.model.trained import TrainedModel
from auc45cli.render.diagram import Box, boxes

_INNER, _POSITIVE, _EDGE = "#ffffff", "#fcdcd4", "#8a94a0"
_CLASS_FILLS = ("#e4ebf3", "#dcf0dc", "#fbf0c8", "#eadcf4", "#d4f0f0", "#fae0c4", "#f6dce8", "#e6e6d2")
_CHARACTER, _LINE, _PAD = 7.3, 15, 6  # Pixels, for a 12-pixel monospace font.
_ACROSS, _BETWEEN = 22, 6  # From a box to its children, and from one to the next below it.
_WRAP_LEAF, _WRAP_INNER, _WRAP_OUTLINE = 44, 28, 70  # Characters. Inner boxes stand side by side, so are narrow.
_PAGE_WIDTH = 1150  # Pixels. A tree that would fan out further is drawn as an outline.


def _fill(model: TrainedModel, box: Box) -> str:
    if box.label is None:
        return _INNER
    if model.schema.positive is not None:
        return _POSITIVE if box.label == model.schema.positive else _CLASS_FILLS[0]
    return _CLASS_FILLS[box.label % len(_CLASS_FILLS)]


def _lines(box: Box, width: int | None = None) -> list[tuple[str, str]]:
    """(text, its part): a test, the verdict, or the tally."""
    width = width or (_WRAP_INNER if box.label is None else _WRAP_LEAF)
    tests = [
        (part, "test")
        for line in box.lines
        for part in textwrap.wrap(line, width, subsequent_indent=" ", break_on_hyphens=False)
    ]
    return [
        *tests,
        (box.tally, "tally") if box.label is None else (f"{box.rules_text} {box.verdict}: {box.tally}", "verdict"),
    ]


def dot(model: TrainedModel) -> str:
    lines = [
        "digraph model {",
        f'  rankdir=LR; ordering=out; edge [color="{_EDGE}"];',
        '  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];',
    ]
    for box in boxes(model, full=True):
        label = "".join(
            text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + "\\l" for text, _ in _lines(box)
        )
        lines.append(f'  n{box.number} [label="{label}", fillcolor="{_fill(model, box)}"];')
        if box.depth:
            lines.append(f"  n{box.parent} -> n{box.number};")
    return "\n".join([*lines, "}\n"])


@dataclass
class _Placed:
    box: Box
    lines: list[list[tuple[str, str]]]  # The pieces of each line.
    x: float = _PAD
    y: float = 0  # Its middle.
    link: str = ""  # The path from its parent.

    @property
    def width(self) -> float:
        return max(cell_len("".join(text for text, _ in line)) for line in self.lines) * _CHARACTER + 2 * _PAD

    @property
    def height(self) -> float:
        return len(self.lines) * _LINE + _PAD


def _fanned(found: list[Box]) -> list[_Placed]:
    """Left to right, with each box in the middle of a band that holds all below it."""
    placed = {box.number: _Placed(box, [[piece] for piece in _lines(box)]) for box in found}
    band, below = dict.fromkeys(placed, 0.0), dict.fromkeys(placed, 0.0)
    for box in reversed(found):
        band[box.number] = max(below[box.number], placed[box.number].height + _BETWEEN)
        if box.depth:
            below[box.parent] += band[box.number]
    free = {0: 0.0}  # In each box's band, the top of its next child.
    for number, one in placed.items():
        parent, top = placed[one.box.parent], free[one.box.parent]
        free[one.box.parent] += band[number]
        free[number], one.y = top + (band[number] - below[number]) / 2, top + band[number] / 2
        if one.box.depth:
            one.x = parent.x + parent.width + _ACROSS
            one.link = f"M{one.x - _ACROSS:.1f} {parent.y:.1f}h{_ACROSS / 2}V{one.y:.1f}h{_ACROSS / 2}"
    return list(placed.values())


def _indented(found: list[Box]) -> list[_Placed]:
    """One box below another, like an outline: it grows down the page, and stays legible at any size."""
    placed: dict[int, _Placed] = {}
    top = _BETWEEN / 2
    for box in found:
        *tests, (tally, part) = _lines(box, _WRAP_OUTLINE)
        one = placed[box.number] = _Placed(box, [[piece] for piece in tests], _PAD + box.depth * _ACROSS)
        one.lines[-1].append((f"  {tally}", part))
        one.y, top = top + one.height / 2, top + one.height + _BETWEEN
        if box.depth:
            parent = placed[box.parent]
            one.link = f"M{one.x - _ACROSS / 2:.1f} {parent.y + parent.height / 2:.1f}V{one.y:.1f}h{_ACROSS / 2}"
    return list(placed.values())


def svg(model: TrainedModel, *, full: bool, most: int | None = None) -> str:
    found = boxes(model, full=full, most=most)
    placed = _fanned(found)
    if max(one.x + one.width for one in placed) > _PAGE_WIDTH:
        placed = _indented(found)
    width, height = (
        max(one.x + one.width for one in placed) + _PAD,
        max(one.y + one.height / 2 for one in placed) + _PAD,
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} '
        f'{height:.0f}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12" fill="#1c2430">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    styles = {"test": "", "tally": ' fill="#5c6673"', "verdict": ' font-weight="bold"'}
    for one in placed:
        top = one.y - one.height / 2
        if one.link:
            parts.append(f'<path d="{one.link}" fill="none" stroke="{_EDGE}"/>')
        parts.append(
            f'<rect x="{one.x:.1f}" y="{top:.1f}" width="{one.width:.1f}" height="{one.height}" rx="4" '
            f'fill="{_fill(model, one.box)}" stroke="{_EDGE}"/>'
        )
        for at, line in enumerate(one.lines, 1):
            spans = "".join(f"<tspan{styles[part]}>{escape(text)}</tspan>" for text, part in line)
            parts.append(f'<text x="{one.x + _PAD:.1f}" y="{top + _LINE * at:.1f}" xml:space="preserve">{spans}</text>')
    return "\n".join([*parts, "</svg>\n"])
