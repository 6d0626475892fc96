"""How a used column's training values were spread, so that new rows can be held against them."""

from dataclasses import dataclass

import numpy as np

from auc45cli.arrays import Floats, Ints
from auc45cli.errors import require

_BINS = 10
_MOST_CATEGORIES = 20
_LEAST_ROWS = 5  # Rarer categories share a bin with unseen ones, which fresh rows of the same kind also bring.
_SAMPLE = 20_000  # Rows. Plenty to place the edges on.


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Ordered values fall in bins between `edges`. Some `categories` have a bin each, and the rest share one."""

    column: int
    edges: tuple[float, ...] = ()
    categories: tuple[int, ...] | None = None
    counts: tuple[int, ...]  # [bins + 1]. The last is of gaps.

    def __post_init__(self) -> None:
        require(len(self.counts) == len(self.categories or self.edges) + 2, "a profile's bins are miscounted")
        require(0 <= min(self.counts) <= max(self.counts) < 2**40 and any(self.counts), "a profile has no rows")
        require(
            all(list(some) == sorted(set(some)) for some in (self.edges, self.categories or ())),
            "a profile is out of order",
        )

    @staticmethod
    def of(column: int, values: Floats, *, is_nominal: bool) -> "Profile":
        sample = values if is_nominal else values[:: len(values) // _SAMPLE + 1]
        sample, edges, categories = sample[np.isfinite(sample)], list[float](), None
        if is_nominal:
            rows = np.bincount(sample.astype(np.intp))
            common = (-rows).argsort(kind="stable")[:_MOST_CATEGORIES]
            categories = tuple(sorted(common[rows[common] >= _LEAST_ROWS].tolist()))
        elif len(sample):
            shares = np.linspace(0, 1, _BINS + 1)[1:]
            edges = np.sort(sample)[np.rint(shares * (len(sample) - 1)).astype(np.intp)].tolist()
        edges = sorted(set(edges))
        counts = _binned(values, tuple(edges), categories)
        return Profile(column=column, edges=tuple(edges), categories=categories, counts=tuple(counts.tolist()))

    def count(self, values: Floats) -> Ints:
        return _binned(values, self.edges, self.categories)


def _binned(values: Floats, edges: tuple[float, ...], categories: tuple[int, ...] | None) -> Ints:
    n_gaps = np.count_nonzero(np.isnan(values))
    if categories is None:
        up_to = [np.count_nonzero(values <= edge) for edge in edges]
    else:
        up_to = np.cumsum([np.count_nonzero(values == category) for category in categories], dtype=np.intp).tolist()
    return np.diff([0, *up_to, len(values) - n_gaps, len(values)])
