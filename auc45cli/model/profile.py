"""This module records how training values were distributed, and measures how far a distribution has shifted."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from auc45cli.arrays import Floats, normalize, sum_by
from auc45cli.errors import require

_N_QUANTILE_BINS = 10
_MAX_CATEGORY_BINS = 20
# Rarer categories share one bin with unseen categories, which new rows from the same population also bring.
_MIN_ROWS_PER_CATEGORY = 5
_ROWS_FOR_QUANTILES = 20_000  # A sample of this size places the bin edges well enough.

MIN_ROWS_FOR_DRIFT = 10  # Fewer rows than this are single examples, and say nothing about a population.
_LARGE_PSI = 0.25  # This is the customary threshold for a large shift.
_PRIOR_ROWS_PER_BIN = 0.5  # Smoothing keeps the logarithm of an empty bin finite.
# A shift is significant if its G statistic exceeds its mean under chance by so many standard deviations, plus a margin.
_G_STANDARD_DEVIATIONS = 5
_G_MARGIN = 15


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A profile is a histogram of one column's training values.

    An ordered column has a bin up to each of the `edges`, and one above the last. A nominal column has a bin for each
    of the `categories`, and one for all other categories. Both end with a bin for missing values.
    """

    column: int
    edges: tuple[float, ...] = ()
    categories: tuple[int, ...] | None = None
    counts: tuple[int, ...]  # The number of training rows in each bin, or the rounded sum of their `effective_weights`.

    def __post_init__(self) -> None:
        require(len(self.counts) == len(self.categories or self.edges) + 2, "a profile's bins are miscounted")
        require(0 <= min(self.counts) <= max(self.counts) < 2**40 and any(self.counts), "a profile has no rows")
        for bounds in (self.edges, self.categories or ()):
            require(list(bounds) == sorted(set(bounds)), "a profile is out of order")

    @staticmethod
    def from_values(column: int, values: Floats, weights: Floats | None, n_categories: int) -> "Profile":
        """Return the profile of a column's encoded training values. `weights` come from `effective_weights`.

        `n_categories` is 0 for an ordered column.
        """
        edges = () if n_categories else _quantile_edges(values)
        categories = _common_categories(values, n_categories) if n_categories else None
        histogram = _histogram(values, weights, edges, categories)
        counts = np.diff(np.rint(histogram.cumsum()), prepend=0).astype(np.intp)  # This rounding keeps the total.
        return Profile(column=column, edges=edges, categories=categories, counts=tuple(counts.tolist()))

    def count(self, values: Floats, weights: Floats | None) -> Floats:
        """Return the weight of the values that fall in each of this profile's bins."""
        return _histogram(values, weights, self.edges, self.categories)


def _quantile_edges(values: Floats) -> tuple[float, ...]:
    """Return the distinct deciles of the values, the maximum included."""
    sample = values[:: len(values) // _ROWS_FOR_QUANTILES + 1]
    sample = np.sort(sample[np.isfinite(sample)])
    if not len(sample):
        return ()
    quantiles = np.linspace(0, 1, _N_QUANTILE_BINS + 1)[1:]
    positions = np.rint(quantiles * (len(sample) - 1)).astype(np.intp)
    return tuple(sorted(set(sample[positions].tolist())))


def _common_categories(values: Floats, n_categories: int) -> tuple[int, ...]:
    """Return the codes of the categories that get a bin of their own, in rising order."""
    counts = np.bincount(values[np.isfinite(values)].astype(np.intp))[:n_categories]
    commonest = (-counts).argsort(kind="stable")[:_MAX_CATEGORY_BINS]
    return tuple(sorted(commonest[counts[commonest] >= _MIN_ROWS_PER_CATEGORY].tolist()))


def _histogram(
    values: Floats, weights: Floats | None, edges: tuple[float, ...], categories: tuple[int, ...] | None
) -> Floats:
    """Return the weight of the values in each of the bins that `Profile` describes."""
    is_missing = np.isnan(values)
    n_bins = len(categories or edges) + 2
    if weights is not None:
        if categories is None:
            bins = np.searchsorted(edges, values)
        else:
            bins = np.where(np.isin(values, categories), np.searchsorted(categories, values), len(categories))
        return sum_by(np.where(is_missing, n_bins - 1, bins), weights, n_bins)

    # Without weights, a few comparisons of the whole column are faster than finding each value's bin.
    if categories is None:
        cumulative = [np.count_nonzero(values <= edge) for edge in edges]
    else:
        cumulative = np.cumsum([np.count_nonzero(values == code) for code in categories], dtype=np.intp).tolist()
    return np.diff([0, *cumulative, len(values) - np.count_nonzero(is_missing), len(values)]).astype(float)


@dataclass(frozen=True)
class Shift:
    """A shift compares two histograms that have the same bins. Weighted rows count by their `effective_weights`."""

    training: Floats  # Shape [bins]. The number of training rows in each bin.
    new: Floats  # Shape [bins]. The number of new rows in each bin.

    @cached_property
    def psi(self) -> float | None:
        """Return the population stability index, or None if either histogram is empty.

        Both histograms are smoothed towards their mean distribution, so equal shares give exactly 0.
        """
        if not self.new.any() or not self.training.any():
            return None
        is_used = self.training + self.new > 0
        mean_shares = normalize(normalize(self.training[is_used]) + normalize(self.new[is_used]))
        prior = _PRIOR_ROWS_PER_BIN * is_used.sum() * mean_shares
        training_shares = normalize(self.training[is_used] + prior)
        new_shares = normalize(self.new[is_used] + prior)
        return float(((new_shares - training_shares) * np.log(new_shares / training_shares)).sum())

    @cached_property
    def is_significant(self) -> bool:
        """Return whether the shift is both large and, by a G-test, far beyond what sampling noise would produce."""
        if self.psi is None or self.new.sum() < MIN_ROWS_FOR_DRIFT:
            return False
        observed: Floats = np.array([self.training, self.new], float)[:, self.training + self.new > 0]
        sample_sizes = observed.sum(axis=1)
        degrees_of_freedom = observed.shape[1] - 1
        psi_from_noise = degrees_of_freedom * (1 / sample_sizes).sum()
        expected = np.outer(sample_sizes, observed.sum(axis=0)) / sample_sizes.sum()
        g_statistic = 2 * (observed * np.log(np.where(observed > 0, observed / expected, 1))).sum()
        critical_value = degrees_of_freedom + _G_STANDARD_DEVIATIONS * sqrt(2 * degrees_of_freedom) + _G_MARGIN
        return bool(self.psi - psi_from_noise > _LARGE_PSI and g_statistic > critical_value)

    def shares(self, bins: int | slice) -> tuple[float | None, float | None]:
        """Return the share of the training rows, and of the new rows, that fall in the given bins."""

        def share(counts: Floats) -> float | None:
            return float(np.sum(counts[bins]) / counts.sum()) if counts.any() else None

        return share(self.training), share(self.new)

    def share_figures(self, bin_number: int) -> dict[str, float | None]:
        """Return one bin's shares under the keys that `auc45 drift --json` uses."""
        training_share, new_share = self.shares(bin_number)
        return {"share_in_training": training_share, "share": new_share}

    @property
    def most_grown_bin(self) -> int:
        """Return the bin whose share of the rows has grown the most."""
        return int((normalize(self.new) - normalize(self.training)).argmax())
