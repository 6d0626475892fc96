"""This module proposes ways to add one bin to a scorecard, from histograms of the regression's residuals.

As in histogram-based boosting, each column is cut once into narrow cells. The sums of the gradient and the curvature in
each cell then give the gain of every split at little cost.
"""

from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from auc45cli.arrays import Bools, Floats, Ints, normalize
from auc45cli.learn.scorecards.binning import Binning
from auc45cli.learn.scorecards.examples import Examples
from auc45cli.learn.scorecards.regression import BinnedRegression
from auc45cli.learn.settings import ScorecardSettings

_N_CELLS = 64  # A column has up to this many cells of known values, and one more for the missing values.
_PRIOR_CURVATURE = 0.5  # This is added to each side of a split, so that a few rows cannot promise a large gain.
# By chance, the best way to divide k categories in two gains about this much log likelihood for each beyond the second.
_CHANCE_GAIN_PER_CATEGORY = 0.4
_CHANCE_GAIN_PER_LOG_THRESHOLD = 0.5  # The best of several thresholds gains this times the logarithm of their number.


class Candidate(NamedTuple):
    """A candidate is a column's binning with one more bin."""

    binning: Binning
    gain: float  # A rough estimate of the log likelihood that the new bin gains.
    chance_gain: float  # The log likelihood that the best of its alternatives would gain if they were all useless.


class CandidateFinder:
    """A candidate finder holds the cells of the examples."""

    def __init__(self, examples: Examples, settings: ScorecardSettings) -> None:
        self._examples = examples
        self._min_leaf = settings.min_leaf
        self._has_real_labels_only = not examples.has_synthetic_rows  # A teacher's labels gain little by chance.
        n_columns = len(examples.values)
        constraints = settings.monotonic_constraints
        self.constraints: Ints = (
            np.take(constraints, examples.table_columns) if constraints else np.zeros(n_columns, int)
        )
        self._nominal = np.flatnonzero(examples.real.data.n_categories).tolist()
        # These have the shapes [columns, cells] and [columns, rows]. An edge is the highest value in its cell.
        self._edges = np.full((n_columns, _N_CELLS), np.inf)
        self._cells = np.empty(examples.values.shape, np.intp)
        balanced = normalize(examples.weights).sum(axis=0)
        for column, values in enumerate(examples.values):
            is_missing = np.isnan(values)
            if column in self._nominal:
                cells = values
            else:
                edges = _cell_edges(values[~is_missing], balanced[~is_missing])
                self._edges[column, : len(edges)] = edges
                cells = edges.searchsorted(values)
            self._cells[column] = np.where(is_missing, _N_CELLS, cells)
        self._counts = self._histograms(np.arange(examples.values.shape[1]) < examples.n_real)
        self._n_thresholds = np.isfinite(self._edges).sum(axis=1)

    def _histograms(self, amounts: Floats | Bools) -> Floats:
        """Return the sums of an amount for each row, in the shape [columns, cells + 1]."""
        return np.array([np.bincount(cells, amounts, _N_CELLS + 1) for cells in self._cells])

    def find(self, regression: BinnedRegression) -> list[Candidate]:
        """Return the best split of each column's known values, and a bin for missing values where they differ."""
        fit = regression.fit
        n_effective = self._examples.n_effective
        # This has the shape [3, columns, cells + 1]. It holds the gradient, the curvature and the number of real rows.
        sums = np.array(
            [self._histograms(fit.gradient * n_effective), self._histograms(fit.curvature * n_effective), self._counts]
        )
        candidates = self._ordered_candidates(regression, sums[..., :-1])
        for column in self._nominal:
            candidates += self._nominal_candidates(regression.binning_of(column), sums[:, column])
        for column in np.flatnonzero(self._examples.missing_differs).tolist():
            binning = regression.binning_of(column)
            gain = self._gains(sums[:, column, :-1].sum(axis=1), sums[:, column, -1])
            if not binning.has_missing_bin and gain > 0:
                candidates.append(Candidate(replace(binning, has_missing_bin=True), float(gain), 0))
        return candidates

    def _gains(self, left: Floats, right: Floats) -> Floats:
        """Return the gain of a Newton step on each side of some splits, or 0 if a side has too few real rows."""

        def score(sums: Floats) -> Floats:
            scores: Floats = sums[0] ** 2 / (sums[1] + _PRIOR_CURVATURE)
            return scores

        gains = (score(left) + score(right) - score(left + right)) / 2
        return np.where(np.minimum(left[2], right[2]) >= self._min_leaf, gains.round(9), 0)

    def _ordered_candidates(self, regression: BinnedRegression, sums: Floats) -> list[Candidate]:
        """Return the best threshold of each ordered column, within any of its present bins."""
        up_to = sums.cumsum(axis=2)
        left = up_to.copy()
        right = up_to[..., -1:] - up_to
        for index, column in regression.columns.items():
            if column.binning.thresholds:
                bin_of_cell = np.searchsorted(column.binning.thresholds, self._edges[index])
                first_cell = bin_of_cell.searchsorted(bin_of_cell)
                last_cell = bin_of_cell.searchsorted(bin_of_cell, side="right") - 1
                left[:, index] -= (up_to[:, index] - sums[:, index])[:, first_cell]
                right[:, index] = up_to[:, index, last_cell] - up_to[:, index]
        rise = right[0] / (right[1] + _PRIOR_CURVATURE) - left[0] / (left[1] + _PRIOR_CURVATURE)
        gains = self._gains(left, right) * np.isfinite(self._edges) * (rise * self.constraints[:, None] >= 0)
        return [
            Candidate(
                regression.binning_of(column).with_threshold(float(self._edges[column, cell])),
                float(gains[column, cell]),
                _CHANCE_GAIN_PER_LOG_THRESHOLD * log(self._n_thresholds[column]) * self._has_real_labels_only,
            )
            for column, cell in enumerate(gains.argmax(axis=1).tolist())
            if gains[column, cell] > 0
        ]

    def _nominal_candidates(self, binning: Binning, sums: Floats) -> list[Candidate]:
        """Return the best way to divide each bin of a nominal column, by sorting its categories by their residuals."""
        groups = np.array(binning.groups)
        candidates = []
        for bin_ in range(binning.n_known_bins):
            categories = np.flatnonzero(groups == bin_)
            if len(categories) > 1:
                steps = sums[0, categories] / (sums[1, categories] + _PRIOR_CURVATURE)
                categories = categories[steps.round(9).argsort(kind="stable")]
                up_to = sums[:, categories].cumsum(axis=1)
                gains = self._gains(up_to[:, :-1], up_to[:, -1:] - up_to[:, :-1])
                if gains.max() > 0:
                    divided = groups.copy()
                    divided[categories[gains.argmax() + 1 :]] = binning.n_known_bins
                    chance_gain = _CHANCE_GAIN_PER_CATEGORY * (len(categories) - 2) * self._has_real_labels_only
                    candidates.append(Candidate(binning.with_groups(divided), float(gains.max()), chance_gain))
        return candidates


def _cell_edges(values: Floats, weights: Floats) -> Floats:
    """Return values that divide a column into cells of about equal weight. The highest value is not among them."""
    order = values.argsort()
    ordered = values[order]
    is_last = np.append(ordered[1:] != ordered[:-1], False)[: len(ordered)] & np.isfinite(ordered)
    edges: Floats = ordered[is_last]
    if len(edges) < _N_CELLS:
        return edges
    share_up_to = normalize(weights[order]).cumsum()[is_last].round(9)
    positions = share_up_to.searchsorted(np.linspace(0, 1, _N_CELLS + 1)[1:-1])
    return np.unique(edges.take(positions, mode="clip"))
