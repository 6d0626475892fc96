"""This module chooses a scorecard's bins by stepwise selection in a logistic regression.

Each step adds the bin that most reduces the loss, and moves the boundaries of that column. A bin that later ones have
made useless is removed again. All gains and thresholds here are log likelihoods.
"""

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.learn.scorecards.boundaries import BoundaryMover
from auc45cli.learn.scorecards.candidates import CandidateFinder
from auc45cli.learn.scorecards.examples import Examples
from auc45cli.learn.scorecards.regression import BinnedColumn, BinnedRegression
from auc45cli.learn.settings import ScorecardSettings

_N_SHORTLISTED = 5  # At each step, this many candidates get an exact score test.
_MAX_EXCHANGES = 2  # Beyond the steps that fill the scorecard, this many may exchange a bin for a better one.
_MIN_EXCHANGE_GAIN = 0.2  # An exchange must gain this much, so that equal bins do not replace each other in turn.
_WALD_MARGIN = (
    2  # A Wald test can overstate a loss, so a merger is tried unless that loss is this many times too large.
)
# A round threshold may lose this much log likelihood, which is within the noise. Synthetic rows have less noise.
_ROUNDING_TOLERANCE = 1.5
_ROUNDING_TOLERANCE_IF_DISTILLED = 0.3


class BinSearch:
    """A bin search grows scorecards on one set of examples."""

    def __init__(self, examples: Examples, settings: ScorecardSettings) -> None:
        self._examples = examples
        self._settings = settings
        self._finder = CandidateFinder(examples, settings)
        self._mover = BoundaryMover(examples, settings.min_leaf)

    def grow(self, min_gain: float) -> BinnedRegression:
        """Add bins while each gains at least `min_gain` more than chance would, and the size allows."""
        regression = BinnedRegression.without_columns(self._examples)
        max_size = self._settings.max_size
        if not (max_size and self._examples.n_rare):
            return regression
        for _ in range(max_size + _MAX_EXCHANGES):
            larger = self._add_bin(regression, min_gain)
            if larger is None:
                break
            gain = self._gain(regression, larger)
            smaller = self._remove_bin(larger, gain - _MIN_EXCHANGE_GAIN if larger.size > max_size else min_gain)
            if smaller is None and larger.size > max_size:
                break
            regression = smaller or larger
        regression = self._move_boundaries(regression, list(regression.columns))
        while smaller := self._remove_bin(regression, min_gain):
            regression = smaller
        tolerance = _ROUNDING_TOLERANCE_IF_DISTILLED if self._examples.has_synthetic_rows else _ROUNDING_TOLERANCE
        return self._move_boundaries(regression, list(regression.columns), tolerance)

    def _gain(self, before: BinnedRegression, after: BinnedRegression) -> float:
        return (before.fit.loss - after.fit.loss) * self._examples.n_effective

    def _add_bin(self, regression: BinnedRegression, min_gain: float) -> BinnedRegression | None:
        """Return the regression with the best candidate that keeps to the constraints, unless it gains too little."""
        candidates = sorted(self._finder.find(regression), key=lambda candidate: candidate.chance_gain - candidate.gain)
        candidates = candidates[:_N_SHORTLISTED]
        if not candidates:
            return None
        columns = [BinnedColumn.of(candidate.binning, self._examples) for candidate in candidates]
        features = np.array([self._new_feature(regression, column) for column in columns])
        gains = regression.fit.estimate_gains(features) * self._examples.n_effective
        net_gains = (gains - [candidate.chance_gain for candidate in candidates]).round(9)
        for index in (-net_gains).argsort(kind="stable").tolist():
            if columns[index].counts.min() < self._settings.min_leaf:
                continue
            larger = regression.refitted([columns[index]])
            if self._keeps_to_constraints(larger):
                larger = self._move_boundaries(larger, [candidates[index].binning.column])
                return larger if self._gain(regression, larger) - candidates[index].chance_gain >= min_gain else None
        return None

    def _new_feature(self, regression: BinnedRegression, column: BinnedColumn) -> Floats:
        """Return the indicator of a bin that the column's present bins cannot express."""
        binning = column.binning
        present = regression.binning_of(binning.column)
        new_bin = binning.n_known_bins - (binning.has_missing_bin == present.has_missing_bin)
        for position, threshold in enumerate(binning.thresholds):
            if threshold not in present.thresholds:
                new_bin = position
        return column.to_rows(np.eye(binning.n_bins)[new_bin])

    def _remove_bin(self, regression: BinnedRegression, max_loss: float) -> BinnedRegression | None:
        """Return the regression without its least useful bin, or None if that would lose `max_loss` or more."""
        if not regression.size:
            return None
        estimate, binning = min(regression.mergers(), key=lambda merger: round(merger[0], 12))
        if estimate * self._examples.n_effective >= _WALD_MARGIN * max_loss:
            return None
        smaller = regression.with_binnings([binning])
        if not self._keeps_to_constraints(smaller):
            return None
        if binning.n_bins > 1:
            smaller = self._move_boundaries(smaller, [binning.column])
        return smaller if self._gain(smaller, regression) < max_loss else None

    def _move_boundaries(
        self, regression: BinnedRegression, columns: list[int], tolerance: float | None = None
    ) -> BinnedRegression:
        """Move the boundaries of each of these columns in turn, unless that would break a constraint."""
        for column in columns:
            moved = regression.with_binnings([self._mover.best(regression, column, tolerance)])
            if moved is not regression and self._keeps_to_constraints(moved):
                regression = moved
        return regression

    def _keeps_to_constraints(self, regression: BinnedRegression) -> bool:
        """Return whether the levels of each constrained column rise, or fall, as they must."""
        for index, column in regression.columns.items():
            if direction := self._finder.constraints[index]:
                steps = np.diff(regression.levels(index)[: column.binning.n_known_bins])
                if (direction * steps < 0).any():
                    return False
        return True
