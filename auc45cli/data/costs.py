"""This module works out the cost of misclassifying each row."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints
from auc45cli.errors import DataError, UsageError

_MAX_AMOUNT = 1e100  # This limit keeps sums and products of weights and costs finite.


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
