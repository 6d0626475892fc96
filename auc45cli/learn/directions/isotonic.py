"""This module fits a weighted isotonic regression over a partial order.

It uses the generalised pool-adjacent-violators algorithm (GPAV). The fit always obeys the order and keeps the weighted
mean. It has the least squared error on a chain, but not on every partial order.
"""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from auc45cli.arrays import Floats

_MIN_WEIGHT = 1e-12  # An item with no weight takes the value of whatever it is pooled with.


def isotonic_regression(values: Floats, weights: Floats, edges: Sequence[tuple[int, int]]) -> Floats:
    """Return values near the given ones, of which the first of each edge is at most the second.

    Items are pooled into blocks that share their weighted mean. An item that is not pooled keeps its exact value.
    """
    # A block is named after its latest item. These three lists are indexed by block.
    mean: list[float] = values.tolist()
    weight: list[float] = np.maximum(weights, _MIN_WEIGHT).tolist()
    below: list[set[int]] = [set() for _ in mean]
    for lower, upper in edges:
        below[upper].add(lower)
    absorbed_by = list(range(len(mean)))

    def block_of(item: int) -> int:
        while absorbed_by[item] != item:
            absorbed_by[item] = absorbed_by[absorbed_by[item]]  # Halving the path keeps later searches short.
            item = absorbed_by[item]
        return item

    for block in _lowest_first(values, edges):
        while True:
            below[block] = {block_of(item) for item in below[block]} - {block}
            highest = max(below[block], key=mean.__getitem__, default=None)
            if highest is None or mean[highest] <= mean[block]:
                break
            total_weight = weight[block] + weight[highest]
            pooled_mean = (mean[block] * weight[block] + mean[highest] * weight[highest]) / total_weight
            mean[block] = min(pooled_mean, mean[highest])  # Rounding must not lift it past a block that is above.
            weight[block] = total_weight
            below[block] |= below[highest]
            absorbed_by[highest] = block
    return np.array([mean[block_of(item)] for item in range(len(mean))])


def _lowest_first(values: Floats, edges: Sequence[tuple[int, int]]) -> Iterator[int]:
    """Yield each item after all those below it. Of the items that are ready, the lowest value comes first."""
    above: list[list[int]] = [[] for _ in values]
    n_waiting_for = [0] * len(values)
    for lower, upper in edges:
        above[lower].append(upper)
        n_waiting_for[upper] += 1
    ready = sorted((values[item], item) for item, count in enumerate(n_waiting_for) if not count)
    while ready:
        _, item = heapq.heappop(ready)
        yield item
        for upper in above[item]:
            n_waiting_for[upper] -= 1
            if not n_waiting_for[upper]:
                heapq.heappush(ready, (values[upper], upper))
