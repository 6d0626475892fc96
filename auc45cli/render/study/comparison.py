"""`compare`'s results as tables, in each format."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from auc45cli.errors import count_noun
from auc45cli.experiment.study.summary import Summary
from auc45cli.metrics.names import METRICS
from auc45cli.model.wording import printable
from auc45cli.render.figures import TextTable, format_fixed
from auc45cli.render.markup import csv_text, json_text, markdown_table, markdown_text
from auc45cli.render.study.latex import fits, latex_diagram, latex_tables
from auc45cli.render.study.ranks import REMARK, rank_diagram
from auc45cli.render.terminal.page import Page

_CELL_WIDTH = 16  # Characters that one algorithm's column needs on a terminal.


def comparison_tables(summary: Summary, sign: str = "±") -> list[tuple[str, str, TextTable]]:
    """(title, remark, table)"""
    algorithms, results = summary.algorithms, summary.results
    folds = sorted({summary.sets[name]["folds"] for name in results})
    design = f"{folds[0] if len(folds) == 1 else f'{folds[0]}- to {folds[-1]}'}-fold cross-validation"
    if n_given := sum(summary.sets[name]["given_folds"] for name in results):
        design += (
            ", on the sets' own folds" if n_given == len(results) else f", {n_given} of the sets on their own folds"
        )
    if summary.repeats > 1:
        design += f", {summary.repeats} repeats"

    def by_set(show: Any, mean: Any) -> list[list[str]]:
        rows = [
            [printable(name), *(show(row[one]) if one in row else "-" for one in algorithms)]
            for name, row in results.items()
        ]
        if len(summary.ranked) > 1:
            means = (pd.DataFrame([asdict(results[name][one]) for name in summary.ranked]).mean() for one in algorithms)
            rows.append(["Mean", *map(mean, means)])
        return rows

    scores = by_set(
        lambda result: f"{format_fixed(result.mean)} {sign} {format_fixed(result.deviation)}",
        lambda mean: format_fixed(mean["mean"]),
    )
    if summary.friedman:
        scores.append(["Mean rank", *(format_fixed(summary.mean_ranks[one], 2) for one in algorithms)])
    best = {
        (row, algorithms.index(one) + 1)
        for row, name in enumerate(results)
        for one, result in results[name].items()
        if result.best
    }

    def cost(result: Any) -> str:
        return f"{format_fixed(result.leaves, 1)} / {result.seconds:.2f}"

    tables = [
        (
            METRICS[summary.metric],
            f"mean and standard deviation over {design}",
            TextTable(["Set", *algorithms], scores, bold=best),
        ),
        ("Size and time", "leaves / seconds, for one fold", TextTable(["Set", *algorithms], by_set(cost, cost))),
    ]
    if summary.pairs:
        tables.append(_pairs(summary))
    return tables


def _pairs(summary: Summary) -> tuple[str, str, TextTable]:
    remark = "wins by fold; corrected resampled t-test, with Holm's correction"
    if test := summary.friedman:
        remark = (
            f"{count_noun(len(summary.ranked), 'set')}; "
            f"Friedman's test, as Iman and Davenport's F = {test.statistic:.2f}, "
            f"p = {test.p:.2g}; exact Wilcoxon signed-rank tests, with Holm's correction"
        )
        remark += f"; {summary.too_few_sets}" if summary.too_few_sets else ""
    rows = [
        [
            f"{pair.one} vs {pair.other}",
            f"{pair.wins}-{pair.ties}-{pair.losses}",
            format_fixed(pair.statistic, 2),
            f"{pair.p:.2g}",
            f"{pair.p_holm:.2g}",
            pair.better or ("too few sets" if summary.too_few_sets else "neither"),
        ]
        for pair in summary.pairs
    ]
    return (
        "Pairs",
        remark,
        TextTable(
            ["Pair", "W-T-L", "Signed ranks" if summary.friedman else "t", "p", "Holm p", "Better at 5%"], rows, (0, 5)
        ),
    )


def sets_table(summary: Summary) -> TextTable:
    rows = [
        [name, f"{one['rows']:,}", one["target"], one["positive"] or "(many classes)", ", ".join(one["ignored"])]
        for name, one in summary.sets.items()
    ]
    return TextTable(
        ["Set", "Rows", "Target", "Positive", "Set aside"], [list(map(printable, row)) for row in rows], (0, 2, 3, 4)
    )


def comparison_text(summary: Summary, per_fold: pd.DataFrame, errors: list[str], format: str, page: Page) -> str:
    if format == "json":
        return json_text(
            {
                "metric": summary.metric,
                "algorithms": summary.algorithms,
                "repeats": summary.repeats,
                "sets": summary.sets,
                "results": _result_records(summary),
                "mean_ranks": summary.mean_ranks,
                "test": "friedman" if summary.friedman else "corrected resampled t-test" if summary.pairs else None,
                "friedman": summary.friedman and asdict(summary.friedman),
                "critical_difference": summary.critical_difference,
                "too_few_sets": summary.too_few_sets is not None,
                "pairs": [asdict(pair) for pair in summary.pairs],
                "folds": per_fold.to_dict("records"),
                "errors": errors,
            }
        )
    if format in ("csv", "folds"):
        records = _result_records(summary) if format == "csv" else per_fold.to_dict("records")
        return csv_text([list(records[0]), *(list(record.values()) for record in records)])
    if format == "markdown":
        return "\n".join(
            f"**{title}**: {markdown_text(remark)}\n\n{markdown_table(grid)}"
            for title, remark, grid in comparison_tables(summary)
        )
    if format == "latex":
        return _as_latex(summary)
    page.heading("Sets")
    page.table(sets_table(summary))
    for title, remark, grid in comparison_tables(summary, "±" if page.unicode else "+-"):
        page.heading(title, remark)
        for part in grid.parts(max(1, (page.width - _CELL_WIDTH) // _CELL_WIDTH)) if title != "Pairs" else [grid]:
            page.table(part)
    return str(page)


def _as_latex(summary: Summary) -> str:
    """A table with two figures in each cell becomes two tables, if it would be too wide."""
    tables, halves = [], {0: (" ± ", "mean", "standard deviation"), 1: (" / ", "leaves", "seconds")}
    for at, (title, remark, grid) in enumerate(comparison_tables(summary)):
        if fits(grid) or at not in halves:
            tables.append(latex_tables(grid, f"{title}: {remark}."))
            continue
        mark, *names = halves[at]
        for side, name in enumerate(names):
            rows = [
                [row[0], *([*cell.split(mark), "-"][side] for cell in row[1:])]
                for row in grid.rows
                if not side or mark in "".join(row[1:])
            ]
            half = TextTable(grid.titles, rows, bold=set() if side else grid.bold)
            tables.append(latex_tables(half, f"{title}: {remark.replace((' and ', ' / ')[at].join(names), name)}."))
    diagram = [latex_diagram(rank_diagram(summary), REMARK)] if summary.pairs else []
    return "\n".join([*tables, *diagram])


def _result_records(summary: Summary) -> list[dict[Any, Any]]:
    return [
        {"set": name, "algorithm": algorithm, "metric": summary.metric, **asdict(result)}
        for name, row in summary.results.items()
        for algorithm, result in row.items()
    ]
