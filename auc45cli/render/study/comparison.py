"""This module writes the results of a comparison in each output format."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from auc45cli.experiment.study.summary import Summary
from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable
from auc45cli.render.markup import csv_text, json_text, markdown_table, markdown_text
from auc45cli.render.page import Page
from auc45cli.render.study import tables
from auc45cli.render.study.latex import comparison_latex

_TERMINAL_COLUMN_WIDTH = 16  # A cell such as "0.912 ± 0.034" needs this many characters, with its padding.


def comparison_text(summary: Summary, per_fold: pd.DataFrame, errors: list[str], format: str, page: Page) -> str:
    """Return the comparison in a format that `compare --format` accepts. Only the table format uses `page`."""
    if format == "json":
        return json_text(_json_record(summary, per_fold, errors))
    if format == "csv":
        return _records_as_csv(_result_records(summary))
    if format == "folds":
        return _records_as_csv(per_fold.to_dict("records"))
    if format == "markdown":
        return _markdown_report(summary)
    if format == "latex":
        return comparison_latex(summary)
    return _terminal_report(summary, page)


def comparison_tables(summary: Summary, plus_minus: str = "±") -> list[tuple[str, str, TextTable]]:
    """Return the title, the caption and the cells of each table, as plain text for the terminal, Markdown or HTML."""
    shown = [tables.score_table(summary), tables.size_and_time_table(summary)]
    if summary.pairs:
        shown.append(tables.pairs_table(summary))
    return [(table.title, table.caption, _text_table(table, plus_minus)) for table in shown]


def sets_table(summary: Summary) -> TextTable:
    """Return the table that says how each data set was read."""
    rows = []
    for set_name, facts in summary.sets.items():
        positive = facts["positive"] or "(many classes)"
        cells = [set_name, f"{facts['rows']:,}", facts["target"], positive, ", ".join(facts["ignored"])]
        rows.append([printable(cell) for cell in cells])
    return TextTable(["Set", "Rows", "Target", "Positive", "Ignored"], rows, (0, 2, 3, 4))


def _text_table(table: tables.Table, plus_minus: str) -> TextTable:
    """Format every cell of a table as plain text, and mark the best means as bold."""
    rows = [[_cell_text(cell, plus_minus) for cell in cells] for cells in table.rows]
    bold = set()
    for row, cells in enumerate(table.rows):
        bold |= {(row, column) for column, cell in enumerate(cells) if tables.is_best(cell)}
    return TextTable(table.column_titles, rows, table.text_columns, bold)


def _cell_text(cell: tables.Cell, plus_minus: str) -> str:
    if isinstance(cell, tables.Score):
        return f"{cell.mean} {plus_minus} {cell.deviation}"
    if isinstance(cell, tables.SizeAndTime):
        return f"{cell.leaves} / {cell.seconds}"
    return str(cell)


def _terminal_report(summary: Summary, page: Page) -> str:
    """Return the tables for a terminal. If the algorithms do not fit side by side, they go into several tables."""
    page.heading("Sets")
    page.table(sets_table(summary))
    max_algorithms = max(1, page.width // _TERMINAL_COLUMN_WIDTH - 1)  # The names of the sets take one column.
    for title, caption, table in comparison_tables(summary, "±" if page.unicode else "+-"):
        page.heading(title, caption)
        parts = [table] if title == "Pairs" else table.split_columns(max_algorithms)
        for part in parts:
            page.table(part)
    return str(page)


def _markdown_report(summary: Summary) -> str:
    return "\n".join(
        f"**{title}**: {markdown_text(caption)}\n\n{markdown_table(table)}"
        for title, caption, table in comparison_tables(summary)
    )


def _json_record(summary: Summary, per_fold: pd.DataFrame, errors: list[str]) -> dict[str, Any]:
    """Return the object that `compare --json` prints."""
    test_name = None
    if summary.friedman:
        test_name = "friedman"
    elif summary.pairs:
        test_name = "corrected resampled t-test"
    return {
        "metric": summary.metric,
        "algorithms": summary.algorithms,
        "repeats": summary.repeats,
        "sets": summary.sets,
        "results": _result_records(summary),
        "mean_ranks": summary.mean_ranks,
        "test": test_name,
        "friedman": asdict(summary.friedman) if summary.friedman else None,
        "critical_difference": summary.critical_difference,
        "too_few_sets": summary.too_few_sets is not None,
        "pairs": [asdict(pair) for pair in summary.pairs],
        "folds": per_fold.to_dict("records"),
        "errors": errors,
    }


def _result_records(summary: Summary) -> list[dict[str, Any]]:
    """Return a flat record for each algorithm on each data set."""
    return [
        {"set": set_name, "algorithm": algorithm, "metric": summary.metric, **asdict(result)}
        for set_name, results in summary.results.items()
        for algorithm, result in results.items()
    ]


def _records_as_csv(records: list[dict[str, Any]]) -> str:
    header = list(records[0])
    rows = [list(record.values()) for record in records]
    return csv_text([header, *rows])
