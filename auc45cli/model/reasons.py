"""This module finds a scorecard's reasons for a prediction: the columns that added the most risk."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.model.conditions import Condition
from auc45cli.model.points_table import PointsTable
from auc45cli.model.wording import ConditionFormatter, name_text

MAX_REASONS = 4  # Lenders customarily give an applicant at most this many.
SEPARATOR = "; "
NO_REASON = "no column adds risk"


@dataclass(frozen=True)
class Reason:
    """A reason is a bin that adds risk."""

    condition: Condition
    text: str
    # A row's reasons are given by falling priority. It follows the risk, and a tie goes to the earlier column.
    priority: int


def bin_text(condition: Condition, formatter: ConditionFormatter, *, plain: bool) -> str:
    """Return a bin's condition. The bin of all the categories that the other bins do not list is named as such."""
    if not (condition.negated and len(condition.values or ()) > 1):
        return formatter.text(condition, plain=plain)
    name = name_text(formatter.schema.columns[condition.column].name)
    return f"{name} is any other value{' or missing' if condition.missing else ''}"


def possible_reasons(table: PointsTable, formatter: ConditionFormatter) -> list[list[Reason]]:
    """Return each column's reasons, of which at most one holds for a row. Every priority is above 0."""
    n_columns = len(table.bins)
    sign = "-" if table.higher_is_safer else "+"
    by_column = []
    for position, bins in enumerate(table.bins):
        reasons = []
        for line in bins:
            if risk := table.risk_of(line):
                text = (
                    bin_text(line.condition, formatter, plain=False)
                    if table.is_binned
                    else formatter.text(line.condition)
                )
                reasons.append(Reason(line.condition, f"{text} ({sign}{risk})", risk * n_columns - position))
        if reasons:
            by_column.append(reasons)
    return by_column


def explain(by_column: list[list[Reason]], values: Floats, outcome: Ints) -> tuple[list[str], Ints]:
    """Return the explanations that occur, and the index of each row's. Rows that share one have the same outcome."""
    reasons = sorted((reason for column in by_column for reason in column), key=lambda reason: -reason.priority)
    # The reasons are numbered from 1 by priority. Each row collects the first few that hold for it.
    chosen = np.zeros((MAX_REASONS, len(outcome)), np.intp)
    n_chosen = np.zeros(len(outcome), np.intp)
    for number, reason in enumerate(reasons, 1):
        rows = np.flatnonzero(reason.condition.holds(values[reason.condition.column]) & (n_chosen < MAX_REASONS))
        chosen[n_chosen[rows], rows] = number
        n_chosen[rows] += 1

    # Renumbering the combinations after each reason keeps the numbers small.
    combination = outcome
    for numbers in chosen:
        _, examples, combination = np.unique(
            combination * (len(reasons) + 1) + numbers, return_index=True, return_inverse=True
        )
    texts = [
        SEPARATOR.join(reasons[number - 1].text for number in numbers if number) or NO_REASON
        for numbers in chosen[:, examples].T.tolist()
    ]
    return texts, combination
