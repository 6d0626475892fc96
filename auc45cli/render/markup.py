"""This module writes tables as Markdown and CSV, and objects as JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any

from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable

# A `<` before a space or `=` is a comparison. It cannot start an HTML tag, so it is left readable.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]|~$&]|<(?![ =])")
# A spreadsheet runs text that starts with one of these signs as a formula, unless it is just a sign or a number.
_SPREADSHEET_FORMULA = re.compile(r"\s*(?![-+]\d*\.?\d*$)[-+=@]")


def markdown_text(text: str) -> str:
    """Return text with Markdown's special characters escaped."""
    return _MARKDOWN_SPECIAL.sub(lambda match: "&lt;" if match[0] == "<" else "\\" + match[0], text)


def markdown_table(table: TextTable) -> str:
    """Return a table as Markdown, with words aligned left and figures aligned right."""
    titles = [markdown_text(title) for title in table.titles]
    alignments = ["---" if column in table.text_columns else "---:" for column in range(len(titles))]
    lines = [titles, alignments]
    for row, cells in enumerate(table.rows):
        texts = [markdown_text(cell) for cell in cells]
        lines.append([f"**{text}**" if (row, column) in table.bold else text for column, text in enumerate(texts)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def csv_text(rows: Iterable[Sequence[Any]]) -> str:
    """Return rows as CSV that is safe to open in a spreadsheet."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)
    return buffer.getvalue()


def _csv_cell(value: Any) -> Any:
    """Return a value for CSV. NaN becomes empty, and a formula gets the apostrophe that marks it as text."""
    if not isinstance(value, str):
        is_nan = value != value
        return "" if is_nan else value
    return f"'{printable(value)}" if _SPREADSHEET_FORMULA.match(value) else printable(value)


def json_text(record: Any) -> str:
    """Return an object as JSON, with null for NaN and infinity. The text is ASCII, so it is right in any locale."""
    return json.dumps(_replace_non_finite(record), indent=2, allow_nan=False) + "\n"


def _replace_non_finite(value: Any) -> Any:
    """Return a copy of nested dictionaries and lists, with None in place of NaN and infinity."""
    if isinstance(value, dict):
        return {key: _replace_non_finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_replace_non_finite(item) for item in value]
    if isinstance(value, float) and not isfinite(value):
        return None
    return value
