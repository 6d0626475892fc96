"""Tables as Markdown and CSV, and objects as JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|~$&]|<(?![ =])")
_FORMULA = re.compile(r"\s*(?![-+]\d*\.?\d*$)[-+=@]")  # A bare sign, or a number, is none.


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(lambda found: "&lt;" if found[0] == "<" else "\\" + found[0], text)


def markdown_table(grid: TextTable) -> str:
    rows = [
        [
            f"**{markdown_text(cell)}**" if (row, column) in grid.bold else markdown_text(cell)
            for column, cell in enumerate(cells)
        ]
        for row, cells in enumerate([grid.titles, *grid.rows], -1)
    ]
    rows.insert(1, ["---" if column in grid.left else "---:" for column in range(len(grid.titles))])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_as_cell, row) for row in rows)
    return buffer.getvalue()


def _as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that marks it as text."""
    if not isinstance(value, str):
        return "" if value != value else value
    return f"'{printable(value)}" if _FORMULA.match(value) else printable(value)


def json_text(record: Any) -> str:
    """In ASCII, so that it is right in any locale, and with null for what is not a finite number."""
    return json.dumps(_finite(record), indent=2, allow_nan=False) + "\n"


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(one) for one in value]
    return None if isinstance(value, float) and value - value != 0 else value
