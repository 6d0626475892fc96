"""Tables and the diagram of ranks as LaTeX that needs no package, and fits the page of a plain article."""

import re
from collections.abc import Iterator
from itertools import pairwise

from auc45cli.render.figures import TextTable
from auc45cli.render.study.ranks import RankDiagram

_PAGE, _BETWEEN = 38.0, 0.6  # Ems of \footnotesize: the text's width, and that between two columns.
_LEAST_WORDS = 7.0  # Ems for a column of words, which wrap.
_MOST_LINES = 44  # Of a table with its titles and caption, at 12 points.
_SHORT_TITLE = 6  # Characters. A longer one may be broken.
_BREAKS = r"(?<=[-:_ /])"
_SPECIAL = str.maketrans(
    {
        **{one: "\\" + one for one in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
    }
)


def latex_text(text: str) -> str:
    return text.translate(_SPECIAL)


def fits(grid: TextTable) -> bool:
    """Whether it is narrow enough for one table."""
    return _room_for_words(grid) >= _LEAST_WORDS * len(grid.left)


def latex_tables(grid: TextTable, caption: str) -> str:
    """Several, if it is too wide or too long for one."""
    widest = next((most for most in range(len(grid.titles) - 1, 0, -1) if all(map(fits, grid.parts(most)))), 1)
    parts = [page for part in ([grid] if fits(grid) else grid.parts(widest)) for page in _pages(part, caption)]
    return "\n".join(
        _table(part, caption if len(parts) == 1 else f"{caption} Part {at} of {len(parts)}.")
        for at, part in enumerate(parts, 1)
    )


def _width(text: str, *, bold: bool = False) -> float:
    """About that in Computer Modern."""
    ems = sum(0.32 if one in " .,:-fijlrt()" else 0.8 if one in "mw=±%" or one.isupper() else 0.5 for one in text)
    return ems * (1.15 if bold else 1)


def _title_lines(title: str) -> list[str]:
    return re.split(_BREAKS, title) if len(title) > _SHORT_TITLE else [title]


def _widths(grid: TextTable) -> list[float]:
    """Of the columns, with their titles broken into several lines."""
    return [
        max(
            *map(_width, _title_lines(title)),
            *(_width(cells[at], bold=(row, at) in grid.bold) for row, cells in enumerate(grid.rows)),
        )
        for at, title in enumerate(grid.titles)
    ]


def _room_for_words(grid: TextTable) -> float:
    figures = sum(width for at, width in enumerate(_widths(grid)) if at not in grid.left)
    return _PAGE - figures - _BETWEEN * len(grid.titles)


def _wrapped_widths(grid: TextTable) -> dict[int, float]:
    """Those of the columns of words, if they have to wrap."""
    widths = {at: width for at, width in enumerate(_widths(grid)) if at in grid.left}
    scale = _room_for_words(grid) / sum(widths.values())
    return {at: width * scale for at, width in widths.items()} if scale < 1 else {}


def _pages(grid: TextTable, caption: str) -> Iterator[TextTable]:
    wrapped, starts = _wrapped_widths(grid), [0]
    lines = head = max(len(_title_lines(title)) for title in grid.titles) + 1 + _width(caption) * 1.5 / _PAGE
    for row, cells in enumerate(grid.rows):
        own = 1 + max((int(_width(cells[at]) / width * 1.15) for at, width in wrapped.items()), default=0)
        if row and lines + own > _MOST_LINES:
            starts, lines = [*starts, row], head
        lines += own
    for start, stop in pairwise([*starts, len(grid.rows)]):
        bold = {(row - start, column) for row, column in grid.bold if start <= row < stop}
        yield TextTable(grid.titles, grid.rows[start:stop], grid.left, bold)


def _table(grid: TextTable, caption: str) -> str:
    wrapped, widths = _wrapped_widths(grid), _widths(grid)
    spare = _room_for_words(grid) - sum(widths[at] for at in grid.left)
    has_room = sum(max(_width(title) - width, 0) for title, width in zip(grid.titles, widths, strict=True)) <= spare

    def title(at: int, text: str) -> str:
        if has_room or _width(text) <= wrapped.get(at, widths[at]):
            return latex_text(text)
        pieces = r"\\".join(rf"\strut {latex_text(piece)}" for piece in _title_lines(text))
        return rf"\shortstack[{'l' if at in grid.left else 'r'}]{{{pieces}}}"

    def cell(row: int, at: int, text: str) -> str:
        if at in wrapped and _width(text) > wrapped[at]:
            pieces = r"\allowbreak{}".join(map(latex_text, re.split(_BREAKS, text)))
            return rf"\parbox[t]{{{wrapped[at]:.1f}em}}{{\raggedright {pieces}\strut}}"
        return rf"\textbf{{{latex_text(text)}}}" if (row, at) in grid.bold else latex_text(text)

    columns = "".join("l" if at in grid.left else "r" for at in range(len(grid.titles)))
    body = [
        rf"\setlength{{\tabcolsep}}{{{_BETWEEN / 2}em}}",
        rf"\caption{{{latex_text(caption)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        " & ".join(title(at, text) for at, text in enumerate(grid.titles)) + r" \\",
        r"\hline",
        *(
            " & ".join(cell(row, at, text) for at, text in enumerate(cells)) + r" \\"
            for row, cells in enumerate(grid.rows)
        ),
        r"\hline",
        r"\end{tabular}",
    ]
    return _floating("table", body)


def latex_diagram(diagram: RankDiagram, caption: str) -> str:
    margin = min(max(_width(label.text) for label in diagram.labels) + 1, _PAGE * 0.42)
    span = _PAGE - 2 * margin

    def put(across: float, down: float, what: str) -> str:
        return rf"\put({margin + across * span:.2f},{diagram.height - down:.2f}){{{what}}}"

    body = [r"\setlength{\unitlength}{1em}", rf"\begin{{picture}}({_PAGE},{diagram.height:.2f})"]
    for one in diagram.strokes:
        thickness = 0.25 if one.is_bar else 0.05
        width, height = max((one.right - one.left) * span, 0.05), max(one.bottom - one.top, thickness)
        body.append(put(one.left, one.bottom, rf"\rule{{{width:.2f}em}}{{{height:.2f}em}}"))
    anchors = {"left": "[l]", "center": "", "right": "[r]"}
    body += [
        put(label.across, label.down, rf"\makebox(0,0){anchors[label.align]}{{{latex_text(label.text)}}}")
        for label in diagram.labels
    ]
    return _floating("figure", [*body, r"\end{picture}", rf"\caption{{{latex_text(caption)}}}"])


def _floating(kind: str, body: list[str]) -> str:
    return "\n".join([rf"\begin{{{kind}}}[htbp]", r"\centering\footnotesize", *body, rf"\end{{{kind}}}", ""])
