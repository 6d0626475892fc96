"""This module checks the amounts that a row can carry: its weight, its count, and the cost of a mistake on it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.errors import DataError, UsageError, quoted, shell_flag
from auc45cli.limits import ALWAYS_ALLOWED_CELLS

_MAX_AMOUNT = 1e100  # This limit keeps sums and products of weights and costs finite.
_MAX_COUNT = 2.0**53  # Above this, a float cannot hold every whole number.
# Training needs memory for each row as well as for each cell, so a narrow table has a limit on its rows too.
MAX_COUNTED_ROWS = 10_000_000
# A schema lists the columns of these options among its ignored columns, with these reasons.
WEIGHT_AND_COUNT_REASONS: dict[Literal["weight", "count"], str] = {
    "weight": "the row weights",
    "count": "the row counts",
}


def costs_in(options: Mapping[str, object]) -> list[float | str]:
    """Return the costs of a miss and of a false alarm, or an empty list if neither is given.

    Each is a number or a column's name. If only one is given, the other is 1.
    """
    given = [options.get("cost_miss"), options.get("cost_alarm")]
    if given == [None, None]:
        return []
    return [cost if isinstance(cost, int | float | str) else 1.0 for cost in given]


def is_valid_amount(amounts: Floats) -> Bools:
    """Return whether each value can be a weight or a cost. A missing value cannot."""
    return (amounts >= 0) & (amounts < _MAX_AMOUNT)


def row_costs(
    costs: Sequence[float | Floats], labels: Ints, positive: int | None, describe_row: Callable[[int], str]
) -> Floats:
    """Return the cost of a miss for each positive row, and that of a false alarm for each negative row.

    Only the cost that applies to a row must be valid, and a row with no label (-1) needs neither.
    """
    if positive is None:
        raise UsageError("Costs need two classes, and the target has more. Name one with --positive.")
    amounts: Floats = np.where(labels == positive, *costs)
    is_invalid = ~is_valid_amount(amounts) & (labels >= 0)
    if is_invalid.any():
        row = int(is_invalid.argmax())
        flag = "--cost-miss" if labels[row] == positive else "--cost-alarm"
        raise DataError(f"{describe_row(row)}: {flag} needs a number here, 0 or more.")
    return amounts


def check_weights(weights: Floats, describe_row: Callable[[int], str]) -> None:
    """Raise DataError if a weight is missing or negative."""
    is_invalid = ~is_valid_amount(weights)
    if is_invalid.any():
        raise DataError(f"{describe_row(int(is_invalid.argmax()))}: a row's weight must be a number, 0 or more.")


def whole_counts(values: Floats, column: str, describe_row: Callable[[int], str]) -> Ints:
    """Return the values of a frequency table's count column as integers. Raise DataError unless they are whole."""
    use_weight = shell_flag("--weight", column)
    is_invalid = ~((values >= 0) & (values < np.inf) & (values == np.floor(values)))
    if is_invalid.any():
        row = int(is_invalid.argmax())
        advice = f" For fractions, give {use_weight} in place of --count." if 0 < values[row] < np.inf else ""
        raise DataError(f"{describe_row(row)}: a row's count must be a whole number, 0 or more.{advice}")
    if (values > _MAX_COUNT).any():
        raise DataError(
            f"{describe_row(int(values.argmax()))}: so many rows are too many to hold in memory. "
            f"Give {use_weight} in place of --count, which repeats no row."
        )
    return values.astype(np.intp)


def check_total_count(counts: Ints, column: str, source_name: str, n_columns: int) -> None:
    """Raise DataError if the counts leave no rows, or if the repeated rows of `n_columns` values would be too many."""
    subject = f"{source_name}: the counts in {quoted(column)}"
    total = counts.sum(dtype=float)
    if total == 0:
        raise DataError(f"{subject} are all 0, so there are no rows.")
    # As many rows as the file has lines are in memory already, so they are never too many.
    max_rows = max(len(counts), min(MAX_COUNTED_ROWS, ALWAYS_ALLOWED_CELLS // n_columns))
    if total > max_rows:
        raise DataError(
            f"{subject} add up to {total:,.15g} rows, too many to hold in memory (the limit is "
            f"{MAX_COUNTED_ROWS:,} rows and {ALWAYS_ALLOWED_CELLS:,} cells). "
            f"Give {shell_flag('--weight', column)} in place of --count, which repeats no row."
        )
