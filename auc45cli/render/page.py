"""This module lays out the lines, headings and tables of a terminal report.

A user's text reaches rich only as `Text`, so rich never reads it as markup.
"""

import io
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod, RenderableType
from rich.table import Table
from rich.text import Text

from auc45cli.render.figures import TextTable

UNLIMITED_WIDTH = 10**7  # The width of a page that goes to a file or a pipe, where nothing is wrapped.
# Rich is slow, so a table with more rows than this is laid out without it. The limit is higher if the table has a
# text column besides its first, because only rich can wrap them.
_MAX_RICH_ROWS_WITH_TEXT = 300
_MAX_RICH_ROWS = 40
_MAX_PADDED_WIDTH = 80  # Without rich, one very long cell must not widen its column in every row.
# These table borders consist of a single rule below the titles.
_BOX = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_ASCII_BOX = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


@dataclass
class Page:
    """A page collects the lines of a report. `str(page)` returns them as text."""

    width: int = UNLIMITED_WIDTH
    colour: bool = False  # Whether styles are written as ANSI escape codes.
    unicode: bool = True  # Whether lines and marks may be drawn with characters outside ASCII.
    _lines: list[str] = field(default_factory=list)

    @property
    def is_terminal(self) -> bool:
        """Return whether the page goes to a terminal. Only such a page has a limited width, at which its lines wrap."""
        return self.width != UNLIMITED_WIDTH

    def __str__(self) -> str:
        return "".join(line + "\n" for line in self._lines)

    def __len__(self) -> int:
        """Return the number of lines so far."""
        return len(self._lines)

    def empty_copy(self) -> "Page":
        """Return an empty page with the same settings, on which a part can be measured before it is added."""
        return Page(self.width, self.colour, self.unicode)

    def extend(self, other: "Page") -> None:
        """Add all the lines of another page."""
        self._lines += other._lines

    def add(self, *renderables: RenderableType) -> None:
        """Render objects with rich, and add the resulting lines."""
        buffer = io.StringIO()
        console = Console(
            file=buffer,
            width=self.width,
            height=25,  # Given both dimensions, rich does not consult the real terminal.
            color_system="standard" if self.colour else None,
            force_terminal=self.colour,
            markup=False,
            emoji=False,
            highlight=False,
            legacy_windows=False,
        )
        for renderable in renderables:
            console.print(renderable)
        self._lines += [line.rstrip() for line in buffer.getvalue().split("\n")[:-1]]

    def line(self, *pieces: str | tuple[str, str], indent: str = "") -> None:
        """Add a line. Each piece is a text, or a text and its rich style.

        If the line wraps, each further line begins with `indent`, unless that would take up half of the page.
        """
        unstyled = "".join(piece if isinstance(piece, str) else piece[0] for piece in pieces)
        is_too_wide = self.is_terminal and cell_len(unstyled) > self.width
        if not self.colour and not is_too_wide:
            # There is nothing for rich to do, and it is slow.
            self._lines.append(unstyled.rstrip())
            return
        text = Text.assemble(*pieces)
        if is_too_wide and 0 < len(indent) < self.width // 2:
            first, *others = text[len(indent) :].wrap(Console(), self.width - len(indent))
            first_line = Text.assemble(text[: len(indent)], first)
            self.add(first_line, *(Text.assemble((indent, "dim"), other) for other in others))
        else:
            self.add(text)

    def unwrapped_line(self, text: str) -> None:
        """Add a line that is never broken, however wide it is, so that it can be pasted."""
        self._lines.append(text)

    def heading(self, title: str, caption: str = "") -> None:
        """Add a bold title with a dim caption beside it, after a blank line unless the page is empty."""
        if self._lines:
            self._lines.append("")
        self.line((title, "bold"), (f"  {caption}", "dim"))

    def key_value_lines(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Add a line for each pair of a label and a text, with the texts aligned."""
        pairs = list(pairs)
        label_width = max(len(label) for label, _ in pairs) + 2
        for label, text in pairs:
            self.line((label.ljust(label_width), "bold"), text, indent=" " * label_width)

    def table(self, table: TextTable) -> None:
        """Add a table. Its columns of text may wrap, but its columns of numbers do not."""
        has_words_after_first_column = any(column > 0 for column in table.text_columns)
        max_rich_rows = _MAX_RICH_ROWS_WITH_TEXT if has_words_after_first_column else _MAX_RICH_ROWS
        if len(table.rows) > max_rich_rows:
            self._add_padded_table(table)
        else:
            self._add_rich_table(table)

    def _add_rich_table(self, table: TextTable) -> None:
        """Add a table that rich lays out, with a rule below its titles and with its bold cells."""
        border = _BOX if self.unicode else _ASCII_BOX
        rich_table = Table(box=border, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for column, title in enumerate(table.titles):
            has_words = column in table.text_columns
            justify: JustifyMethod = "left" if has_words else "right"
            rich_table.add_column(Text(title), justify=justify, overflow="fold", no_wrap=not has_words)
        for row, cells in enumerate(table.rows):
            texts = [Text(cell, "bold" if (row, column) in table.bold else "") for column, cell in enumerate(cells)]
            rich_table.add_row(*texts)
        self.add(rich_table)

    def _add_padded_table(self, table: TextTable) -> None:
        """Add a table that is aligned with spaces alone. A cell may have several lines, but none is wrapped."""
        lines: list[tuple[str, ...]] = []  # Each item holds one line of text from each column.
        for cells in [table.titles, *table.rows]:
            lines += zip_longest(*(cell.split("\n") for cell in cells), fillvalue="")
        widths = [min(_MAX_PADDED_WIDTH, max(map(len, column))) for column in zip(*lines, strict=True)]
        for texts in lines:
            padded = [
                text.ljust(widths[column]) if column in table.text_columns else text.rjust(widths[column])
                for column, text in enumerate(texts)
            ]
            self._lines.append("  ".join(padded).rstrip())
