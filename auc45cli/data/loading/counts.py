"""This module reads the column of a frequency table that says how many times each row is repeated."""

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.data.column import Cells
from auc45cli.errors import DataError, quoted, shell_flag
from auc45cli.limits import ALWAYS_ALLOWED_CELLS

# Training needs memory for each row as well as for each cell, so a narrow table has a limit on its rows too.
MAX_COUNTED_ROWS = 10_000_000


def check_counts(values: Floats, cells: Cells, n_columns: int) -> Ints:
    """Return the `values` of the count column as integers.

    Raise DataError unless all are whole numbers from 0, and the repeated rows of `n_columns` columns fit in memory.
    """
    use_weight = shell_flag("--weight", cells.name)
    is_invalid = ~(np.isfinite(values) & (values >= 0) & (values == np.floor(values)))
    if is_invalid.any():
        row = int(is_invalid.argmax())
        location = cells.source.where(int(cells.lines[row]), cells.position)
        advice = f" For fractions, give {use_weight} in place of --count." if 0 < values[row] < np.inf else ""
        raise DataError(f"{location}: a row's count must be a whole number, 0 or more.{advice}")

    subject = f"{cells.source.name}: the counts in {quoted(cells.name)}"
    with np.errstate(over="ignore"):
        total = values.sum()
    if total == 0:
        raise DataError(f"{subject} are all 0, so there are no rows.")
    # As many rows as the file has lines are in memory already, so they are never too many.
    max_rows = max(len(values), min(MAX_COUNTED_ROWS, ALWAYS_ALLOWED_CELLS // n_columns))
    if total > max_rows:
        raise DataError(
            f"{subject} add up to {total:,.15g} rows, too many to hold in memory (the limit is {MAX_COUNTED_ROWS:,} "
            f"rows and {ALWAYS_ALLOWED_CELLS:,} cells). Give {use_weight} in place of --count, which repeats no row."
        )
    return values.astype(np.intp)
