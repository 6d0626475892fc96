"""This module writes the report of `auc45 columns`."""

import re
from collections.abc import Mapping
from typing import Any

from auc45cli.errors import count_noun
from auc45cli.model.wording import class_text, printable, value_text
from auc45cli.render.figures import TextTable
from auc45cli.render.page import Page

_MAX_EXAMPLE_CHARACTERS = 20


def columns_report(page: Page, figures: Mapping[str, Any]) -> str:
    """Return the report for the figures that `describe_columns` gives."""
    columns = figures["columns"]
    target = figures["target"] or ""
    if figures["positive"] is not None:
        target += f": positive is {class_text(figures['positive'])}"
    facts = [
        ("Data", f"{figures['name']}: {count_noun(figures['rows'], 'row')}, {count_noun(len(columns), 'column')}"),
        ("Target", target),
        ("Read", "; ".join(figures["notes"])),
    ]
    page.key_value_lines((label, printable(text)) for label, text in facts if text)

    used = [column for column in columns if column["used"]]
    if used:
        has_target = figures["target"] is not None
        page.heading("Used", "the strongest first, by its ROC AUC alone on held-out rows" if has_target else "")
        areas = ["-" if column["roc_auc"] is None else f"{column['roc_auc']:.3f}" for column in used]
        page.table(_table(used, "ROC AUC", areas, text_columns=(0, 1, 5)))
    unused = [column for column in columns if not column["used"]]
    if unused:
        page.heading("Not used", "--keep COLUMN uses one anyway")
        page.table(_table(unused, "Why not", [column["reason"] for column in unused], text_columns=(0, 1, 4, 5)))

    if figures["suggestions"]:
        page.line()
        page.key_value_lines(("Try", printable(suggestion)) for suggestion in figures["suggestions"])
    if figures["flags"]:
        page.heading("Flags", "paste them after `auc45 train DATA` to read the file in this way")
        page.unwrapped_line(printable(figures["flags"]))
    return str(page)


def _table(columns: list[dict[str, Any]], title: str, cells: list[str], text_columns: tuple[int, ...]) -> TextTable:
    """Return a table of the columns' descriptions, with one more column that has this title and these cells."""
    rows = [
        [
            printable(column["name"]),
            column["kind"],
            _percentage(column["missing"]),
            f"{column['distinct']:,}",
            cell,
            ", ".join(_example_text(text, column["kind"]) for text in column["examples"]),
        ]
        for column, cell in zip(columns, cells, strict=True)
    ]
    return TextTable(["Column", "Kind", "Missing", "Distinct", title, "Examples"], rows, text_columns)


def _percentage(share: float) -> str:
    """Return a share as a whole percentage, which is 0% or 100% only if the share is exactly that."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _example_text(text: str, kind: str) -> str:
    """Shorten an example. A number with ten decimals or more, such as a ratio, is rounded to six digits."""
    if kind == "numeric":
        text = re.sub(r"\d+\.\d{10,}", lambda number: f"{float(number[0]):.6g}", text)
    is_long = len(text) > _MAX_EXAMPLE_CHARACTERS
    return value_text(text[: _MAX_EXAMPLE_CHARACTERS - 3] + "..." if is_long else text)
