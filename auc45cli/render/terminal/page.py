"""The pieces of a terminal report. Users' text reaches rich only as `Text`, so it is never read as markup."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from auc45cli.render.figures import TextTable

UNLIMITED = 10**7  # The width off a terminal, where nothing is wrapped.
# Rich is slow, so a table with more rows is laid out plainly. The second is for one with no long words to wrap.
_MOST_RICH_ROWS, _MOST_RICH_FIGURES = 300, 40
_BOX = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_ASCII_BOX = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


@dataclass
class Page:
    """Collects a report as text."""

    width: int = UNLIMITED
    colour: bool = False
    unicode: bool = True
    _parts: list[str] = field(default_factory=list)

    @property
    def is_terminal(self) -> bool:
        return self.width != UNLIMITED

    def __str__(self) -> str:
        return "".join(part + "\n" for part in self._parts)

    def __len__(self) -> int:
        """Its lines so far."""
        return len(self._parts)

    def fresh(self) -> "Page":
        """An empty page of the same kind, on which to try a part."""
        return Page(self.width, self.colour, self.unicode)

    def extend(self, other: "Page") -> None:
        self._parts += other._parts

    def add(self, *parts: RenderableType) -> None:
        buffer = io.StringIO()
        console = Console(
            file=buffer, width=self.width, height=25, color_system="standard" if self.colour else None,
            force_terminal=self.colour, markup=False, emoji=False, highlight=False, legacy_windows=False,
        )  # fmt: skip
        for part in parts:
            console.print(part)
        self._parts += [line.rstrip() for line in buffer.getvalue().split("\n")[:-1]]

    def line(self, *pieces: str | tuple[str, str], indent: str = "") -> None:
        """Pieces are text, or (text, style). Where the line wraps, it goes on after `indent`."""
        plain = "".join(piece if isinstance(piece, str) else piece[0] for piece in pieces)
        if not self.colour and (not self.is_terminal or cell_len(plain) <= self.width):
            self._parts.append(plain.rstrip())
            return
        text = Text.assemble(*pieces)
        if 0 < len(indent) < self.width // 2 and cell_len(plain) > self.width:
            rest = text[len(indent) :].wrap(Console(), self.width - len(indent))
            self.add(
                *(Text.assemble((indent, "dim") if at else text[: len(indent)], part) for at, part in enumerate(rest))
            )
        else:
            self.add(text)

    def heading(self, title: str, remark: str = "") -> None:
        if self._parts:
            self._parts.append("")
        self.line((title, "bold"), (f"  {remark}", "dim"))

    def facts(self, pairs: Iterable[tuple[str, str]]) -> None:
        pairs = list(pairs)
        width = max(len(label) for label, _ in pairs) + 2
        for label, text in pairs:
            self.line((label.ljust(width), "bold"), text, indent=" " * width)

    def table(self, grid: TextTable) -> None:
        """Columns of words may wrap; columns of figures do not."""
        if len(grid.rows) > (_MOST_RICH_ROWS if any(grid.left) else _MOST_RICH_FIGURES):
            self._plain_table([grid.titles, *grid.rows], grid.left)
            return
        table = Table(box=_BOX if self.unicode else _ASCII_BOX, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for at, title in enumerate(grid.titles):
            words = at in grid.left
            table.add_column(Text(title), justify="left" if words else "right", overflow="fold", no_wrap=not words)
        for row, cells in enumerate(grid.rows):
            table.add_row(*(Text(cell, "bold" if (row, at) in grid.bold else "") for at, cell in enumerate(cells)))
        self.add(table)

    def _plain_table(self, rows: Sequence[Sequence[str]], left: Sequence[int]) -> None:
        cells = [[cell.split("\n") for cell in row] for row in rows]
        widths = [min(80, max(len(line) for row in cells for line in row[at])) for at in range(len(rows[0]))]
        for row in cells:
            for depth in range(max(map(len, row))):
                lines = (cell[depth] if depth < len(cell) else "" for cell in row)
                padded = (
                    line.ljust(widths[at]) if at in left else line.rjust(widths[at]) for at, line in enumerate(lines)
                )
                self._parts.append("  ".join(padded).rstrip())
