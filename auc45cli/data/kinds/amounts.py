"""What a mistake on each row costs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.errors import DataError, UsageError

_FLAGS = ("--cost-miss", "--cost-alarm")


def costs_in(terms: Mapping[str, object]) -> list[float | str]:
    """Those of a miss and of a false alarm, each a number or a column's name; or none."""
    given = [terms.get("cost_miss"), terms.get("cost_alarm")]
    return [] if given == [None, None] else [one if isinstance(one, int | float | str) else 1.0 for one in given]


def row_costs(
    costs: Sequence[float | Floats], labels: Ints, positive: int | None, where: Callable[[int], str]
) -> Floats:
    """A positive row needs only the cost of a miss, and a negative one only that of a false alarm."""
    if positive is None:
        raise UsageError("Costs need two classes, and the target has more. Name one with --positive.")
    own: Floats = np.where(labels == positive, *costs)
    if (bad := ~((own >= 0) & (own < 1e100)) & (labels >= 0)).any():
        flag = _FLAGS[bool(labels[bad.argmax()] != positive)]
        raise DataError(f"{where(int(bad.argmax()))}: {flag} needs a number here, 0 or more.")
    return own
