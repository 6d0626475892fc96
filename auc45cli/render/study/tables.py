"""This module builds the tables of a comparison. Their cells hold figures, which each output format turns into text."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isnan, nan
from typing import TypeAlias

import pandas as pd

from auc45cli.errors import count_noun
from auc45cli.experiment.study.summary import Result, Summary
from auc45cli.metrics.names import METRICS
from auc45cli.model.wording import printable


@dataclass(frozen=True)
class Number:
    """A Number is one figure, with the precision at which every output format shows it."""

    value: float  # The figure, or NaN if it is undefined.
    format_spec: str  # The precision in Python's format syntax, such as ".3f".
    is_best: bool = False  # True if no algorithm does better on this data set.

    def __str__(self) -> str:
        return "-" if isnan(self.value) else format(self.value, self.format_spec)


@dataclass(frozen=True)
class Score:
    """A Score holds the mean and the standard deviation of a metric over the folds of one data set."""

    mean: Number
    deviation: Number


@dataclass(frozen=True)
class SizeAndTime:
    """A SizeAndTime holds a model's mean number of leaves, and the mean time that one fold takes."""

    leaves: Number
    seconds: Number


@dataclass(frozen=True)
class WinsTiesLosses:
    """A WinsTiesLosses counts the data sets, or the folds, on which one algorithm beats, equals or trails another."""

    wins: int
    ties: int
    losses: int

    def __str__(self) -> str:
        return f"{self.wins}-{self.ties}-{self.losses}"


Cell: TypeAlias = str | Number | Score | SizeAndTime | WinsTiesLosses


@dataclass(frozen=True)
class Table:
    """A Table holds one table of a comparison, before any of its figures is formatted."""

    title: str
    caption: str  # The text after the title, which says what the cells hold.
    column_titles: list[str]
    rows: list[list[Cell]]
    text_columns: tuple[int, ...] = (0,)  # The indexes of the columns that hold words. The others hold figures.


def is_best(cell: Cell) -> bool:
    """Return whether a cell holds the best mean of its data set, which is shown in bold."""
    if isinstance(cell, Score):
        return cell.mean.is_best
    return isinstance(cell, Number) and cell.is_best


def score_table(summary: Summary) -> Table:
    """Return the table of each algorithm's mean and standard deviation on each data set."""
    rows = _rows_by_set(summary, lambda result: Score(_mean(result), _deviation(result)))
    rows += _average_rows(summary, _mean) + _mean_rank_rows(summary)
    return _metric_table(summary, "mean and standard deviation", rows)


def mean_and_deviation_tables(summary: Summary) -> list[Table]:
    """Return the figures of `score_table` as two tables that have one figure in each cell."""
    mean_rows = _rows_by_set(summary, _mean) + _average_rows(summary, _mean) + _mean_rank_rows(summary)
    return [
        _metric_table(summary, "mean", mean_rows),
        _metric_table(summary, "standard deviation", _rows_by_set(summary, _deviation)),
    ]


def size_and_time_table(summary: Summary) -> Table:
    """Return the table of each algorithm's model size and running time on each data set."""
    return _resource_table(summary, "leaves / seconds", lambda result: SizeAndTime(_leaves(result), _seconds(result)))


def leaves_and_seconds_tables(summary: Summary) -> list[Table]:
    """Return the figures of `size_and_time_table` as two tables that have one figure in each cell."""
    return [_resource_table(summary, "leaves", _leaves), _resource_table(summary, "seconds", _seconds)]


def pairs_table(summary: Summary) -> Table:
    """Return the table of significance tests, which has a row for each pair of algorithms."""
    no_winner = "too few sets" if summary.too_few_sets else "neither"
    rows: list[list[Cell]] = [
        [
            f"{pair.one} vs {pair.other}",
            WinsTiesLosses(pair.wins, pair.ties, pair.losses),
            Number(pair.statistic, ".2f"),
            Number(pair.p, ".2g"),
            Number(pair.p_holm, ".2g"),
            pair.better or no_winner,
        ]
        for pair in summary.pairs
    ]
    statistic_title = "Signed ranks" if summary.friedman else "t"
    column_titles = ["Pair", "W-T-L", statistic_title, "p", "Holm p", "Better at 5%"]
    return Table("Pairs", _describe_tests(summary), column_titles, rows, text_columns=(0, 5))


def _mean(result: Result) -> Number:
    return Number(result.mean, ".3f", result.best)


def _deviation(result: Result) -> Number:
    return Number(result.deviation, ".3f")


def _leaves(result: Result) -> Number:
    return Number(result.leaves, ".1f")


def _seconds(result: Result) -> Number:
    return Number(result.seconds, ".2f")


def _metric_table(summary: Summary, contents: str, rows: list[list[Cell]]) -> Table:
    """Return a table of the comparison's metric. `contents` says what its cells hold."""
    caption = f"{contents} over {_describe_cross_validation(summary)}"
    return Table(METRICS[summary.metric], caption, ["Set", *summary.algorithms], rows)


def _resource_table(summary: Summary, contents: str, make_cell: Callable[[Result], Cell]) -> Table:
    """Return a table of model sizes or running times. `contents` says what its cells hold."""
    rows = _rows_by_set(summary, make_cell) + _average_rows(summary, make_cell)
    return Table("Size and time", f"{contents}, for one fold", ["Set", *summary.algorithms], rows)


def _rows_by_set(summary: Summary, make_cell: Callable[[Result], Cell]) -> list[list[Cell]]:
    """Return a row for each data set. An algorithm that failed on a data set gets a dash there."""
    rows: list[list[Cell]] = []
    for set_name, results in summary.results.items():
        cells = [make_cell(results[algorithm]) if algorithm in results else "-" for algorithm in summary.algorithms]
        rows.append([printable(set_name), *cells])
    return rows


def _average_rows(summary: Summary, make_cell: Callable[[Result], Cell]) -> list[list[Cell]]:
    """Return the row of averages over the ranked data sets, or no row if fewer than two are ranked."""
    if len(summary.ranked) < 2:
        return []
    row: list[Cell] = ["Mean"]
    for algorithm in summary.algorithms:
        means = pd.DataFrame([summary.results[set_name][algorithm] for set_name in summary.ranked]).mean()
        row.append(make_cell(Result(means["mean"], nan, means["leaves"], means["seconds"], best=False)))
    return [row]


def _mean_rank_rows(summary: Summary) -> list[list[Cell]]:
    """Return the row of mean ranks, or no row if the algorithms were not ranked on several data sets."""
    if not summary.friedman:
        return []
    return [["Mean rank", *(Number(summary.mean_ranks[algorithm], ".2f") for algorithm in summary.algorithms)]]


def _describe_cross_validation(summary: Summary) -> str:
    """Return a phrase such as "10-fold cross-validation, 3 repeats"."""
    sets = [summary.sets[set_name] for set_name in summary.results]
    min_folds = min(facts["folds"] for facts in sets)
    max_folds = max(facts["folds"] for facts in sets)
    folds = str(min_folds) if min_folds == max_folds else f"{min_folds}- to {max_folds}"
    phrases = [f"{folds}-fold cross-validation"]
    n_with_given_folds = sum(facts["given_folds"] for facts in sets)
    if n_with_given_folds == len(sets):
        phrases.append("on the sets' own folds")
    elif n_with_given_folds:
        phrases.append(f"{n_with_given_folds} of the sets on their own folds")
    if summary.repeats > 1:
        phrases.append(f"{summary.repeats} repeats")
    return ", ".join(phrases)


def _describe_tests(summary: Summary) -> str:
    """Return the caption that names the significance tests, with the result of Friedman's test if it was run."""
    friedman = summary.friedman
    if friedman is None:
        return "wins by fold; corrected resampled t-test, with Holm's correction"
    phrases = [
        count_noun(len(summary.ranked), "set"),
        f"Friedman's test, as Iman and Davenport's F = {friedman.statistic:.2f}, p = {friedman.p:.2g}",
        "exact Wilcoxon signed-rank tests, with Holm's correction",
    ]
    if summary.too_few_sets:
        phrases.append(summary.too_few_sets)
    return "; ".join(phrases)
