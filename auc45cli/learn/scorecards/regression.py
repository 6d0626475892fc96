"""This module fits the logistic regression on some binned columns, whose coefficients will become points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, normalize, sum_by
from auc45cli.learn.scorecards.binning import Binning
from auc45cli.learn.scorecards.examples import Examples
from auc45cli.learn.scorecards.logistic import LogisticFit, fit_logistic

_PRIOR_PRECISION = (
    0.012  # Each coefficient has a weak normal prior, which keeps it finite if the classes are separable.
)


@dataclass(frozen=True)
class BinnedColumn:
    """A binned column holds a binning together with the bin of each example."""

    binning: Binning
    bins: Ints  # Shape [rows].
    counts: Ints  # Shape [bins]. The number of real rows in each bin.
    shares: Floats  # Shape [bins]. The population's share in each bin, without the rows that are AVERAGE.

    @staticmethod
    def of(binning: Binning, examples: Examples) -> "BinnedColumn":
        """Assign the examples to their bins."""
        bins = binning.assign(examples.values[binning.column])
        shifted = bins[: examples.n_real] + 1  # AVERAGE is -1, so it is counted first, and then dropped.
        counts = np.bincount(shifted, minlength=binning.n_bins + 1)[1:]
        weights = sum_by(shifted, examples.population_weights, binning.n_bins + 1)[1:]
        return BinnedColumn(binning, bins, counts, normalize(weights))

    def to_rows(self, levels: Floats) -> Floats:
        """Give each example the level of its bin, or else the average. The last axis of `levels` is the bins."""
        average = levels @ self.shares
        rows: Floats = np.concatenate([levels, average[..., None]], axis=-1).take(self.bins, axis=-1, mode="wrap")
        return rows

    @cached_property
    def features(self) -> Floats:
        """Return an indicator for each bin but the first, in the shape [bins - 1, rows]."""
        return self.to_rows(np.eye(self.binning.n_bins)[1:])


@dataclass(frozen=True)
class BinnedRegression:
    """This regression gives each bin a level, which is its log odds less those of its column's first bin."""

    examples: Examples
    columns: dict[int, BinnedColumn]  # These are the columns that have two bins or more, by their indexes.
    fit: LogisticFit

    @staticmethod
    def without_columns(examples: Examples) -> "BinnedRegression":
        """Return the regression that has only an intercept."""
        negatives, positives = np.maximum(examples.weights.sum(axis=1), 1e-9)
        no_features = np.empty((0, examples.values.shape[1]))
        return BinnedRegression(
            examples, {}, fit_logistic(no_features, examples.weights, np.log([positives / negatives]))
        )

    @property
    def size(self) -> int:
        """Return the number of bins less one for each column."""
        return len(self.fit.coefficients) - 1

    def binning_of(self, column: int) -> Binning:
        """Return a column's binning, which has one bin if the column is not used."""
        return self.columns[column].binning if column in self.columns else self.examples.unsplit[column]

    @cached_property
    def _positions(self) -> dict[int, slice]:
        """Return the positions of each column's coefficients."""
        positions = {}
        start = 1
        for index, column in self.columns.items():
            positions[index] = slice(start, start + column.binning.n_bins - 1)
            start = positions[index].stop
        return positions

    def levels(self, column: int) -> Floats:
        """Return the level of each bin of a used column."""
        return np.append(0, self.fit.coefficients[self._positions[column]])

    def refitted(self, changes: Iterable[BinnedColumn]) -> "BinnedRegression":
        """Return the regression with new binnings for some columns. Each new bin starts at its rows' present level."""
        columns = dict(self.columns)
        starts = {index: self.fit.coefficients[position] for index, position in self._positions.items()}
        intercept = self.fit.coefficients[0]
        for changed in changes:
            index = changed.binning.column
            n_bins = changed.binning.n_bins
            levels = np.zeros(n_bins)
            if index in self.columns:
                weights = self.fit.curvature
                sums = sum_by(changed.bins + 1, weights * self.columns[index].to_rows(self.levels(index)), n_bins + 1)
                levels = (sums / np.maximum(sum_by(changed.bins + 1, weights, n_bins + 1), TINY))[1:]
            intercept += levels[0]
            starts[index] = levels[1:] - levels[0]
            columns[index] = changed
        columns = {index: column for index, column in columns.items() if column.binning.n_bins > 1}
        features = [feature for column in columns.values() for feature in column.features]
        start = np.concatenate([[intercept], *(starts[index] for index in columns)])
        fit = fit_logistic(features, self.examples.weights, start, ridge=_PRIOR_PRECISION / self.examples.n_effective)
        return BinnedRegression(self.examples, columns, fit)

    def with_binnings(self, binnings: Iterable[Binning]) -> "BinnedRegression":
        """Return the regression with new binnings for some columns, or this one if they are the same."""
        changes = [binning for binning in binnings if binning != self.binning_of(binning.column)]
        return self.refitted([BinnedColumn.of(binning, self.examples) for binning in changes]) if changes else self

    def mergers(self) -> Iterator[tuple[float, Binning]]:
        """Yield each way to merge two bins, after the loss that it would add according to a Wald test."""
        covariance = np.linalg.inv(self.fit.hessian)
        for index, column in self.columns.items():
            binning = column.binning
            position = self._positions[index]
            levels = self.levels(index)
            identity = np.eye(binning.n_bins)
            contrasts = {pair: identity[pair[1]] - identity[pair[0]] for pair in binning.neighbours(levels)}
            if binning.has_missing_bin:
                contrasts[0, binning.n_known_bins] = identity[-1] - np.append(normalize(column.shares[:-1]), 0)
            for pair, contrast in contrasts.items():
                variance = contrast[1:] @ covariance[position, position] @ contrast[1:]
                yield float((contrast @ levels) ** 2 / variance / 2), binning.merged(*pair)
