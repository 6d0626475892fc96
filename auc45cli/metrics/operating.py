"""The trade that a cut makes: what flagging fewer rows, or more, would give."""

from typing import Any

import numpy as np

from auc45cli.arrays import Bools, Floats, is_run_start, sum_by

_MULTIPLES = (0.25, 0.5, 1, 2, 4)  # Of the rows that are flagged now or, if none is, of half the positives.


def operating_points(
    is_positive: Bools, is_flagged: Bools, scores: Floats, costs: Floats | None
) -> list[dict[str, Any]]:
    """Rows are flagged from the likeliest down, those flagged already first. Rows of one score go together."""
    ranks = -(scores + 2 * is_flagged)
    ordered = np.sort(ranks)
    distinct = ordered[is_run_start(ordered)]
    step = distinct.searchsorted(ranks)
    flagged, found = (sum_by(step, weights, len(distinct)).cumsum() for weights in (None, is_positive))
    n_rows, n_positives, n_own = len(ranks), int(is_positive.sum()), int(is_flagged.sum())
    if not 0 < n_positives < n_rows:
        return []
    wanted = np.multiply(_MULTIPLES, n_own or n_positives / 2)
    cuts = sorted({int(np.abs(np.log(flagged / rows)).argmin()) for rows in wanted})
    cuts = [cut for cut in cuts if flagged[cut] < n_rows or n_own == n_rows]  # Flagging everything is no news.
    return [
        {
            "flagged": float(flagged[cut] / n_rows),
            "tpr": float(found[cut] / n_positives),
            "fpr": float((flagged[cut] - found[cut]) / (n_rows - n_positives)),
            "precision": float(found[cut] / flagged[cut]),
            "cost": None if costs is None else float(costs[(step <= cut) != is_positive].sum()),
            "chosen": bool(flagged[cut] == n_own),
        }
        for cut in cuts
    ]
