"""This module puts a finished scorecard on a bank's scale, where higher is safer and so many points double the odds."""

from dataclasses import dataclass, replace
from math import log

import numpy as np

from auc45cli.arrays import Floats, Ints, crosstab, normalize
from auc45cli.data.dataset import Dataset
from auc45cli.errors import UsageError
from auc45cli.learn.scorecards.logistic import fit_logistic, sigmoid
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.scorecard import Scorecard
from auc45cli.model.lines import MAX_TOTALS, Line
from auc45cli.model.points_table import PointsTable


@dataclass(frozen=True)
class BankScale:
    """Here `base_points` stand for `base_odds` negatives to one positive, and `pdo` more double those odds."""

    pdo: float
    base_points: float = 600
    base_odds: float = 50

    @property
    def points_per_log_odds(self) -> float:
        """Return how many points multiply the odds by e."""
        return self.pdo / log(2)

    def points_at(self, log_odds: float) -> float:
        """Return the points at some log odds of the positive class."""
        return self.base_points - self.points_per_log_odds * (log_odds + log(self.base_odds))

    def log_odds_at(self, points: Ints) -> Floats:
        """Return the log odds of the positive class at each sum of points."""
        return (self.base_points - points) / self.points_per_log_odds - log(self.base_odds)


def on_bank_scale(scorecard: Scorecard, data: Dataset, scale: BankScale) -> Scorecard:
    """Return a calibrated scorecard on a bank's scale, with no rows counted. Its scores follow the scale exactly."""
    positive = scorecard.positive
    # A line through the calibrated log odds gives the worth of one of the old points.
    old_totals = np.arange(scorecard.table.n_totals)
    population = scorecard.outcomes.population.sum(axis=1)
    weights = (normalize(population)[:, None] * scorecard.outcomes.scores).T[[1 - positive, positive]]
    intercept, slope = fit_logistic(old_totals[None].astype(float), weights, ridge=1e-12).coefficients.tolist()
    table = _scaled_table(scorecard, max(slope, 0) * scale.points_per_log_odds, round(scale.points_at(intercept)))
    if table.n_totals > MAX_TOTALS:
        raise UsageError(f"With this --pdo, the totals would span more than {MAX_TOTALS:,} points. Give a smaller one.")

    threshold = _matching_threshold(scorecard, table, data)
    log_odds = scale.log_odds_at(table.points_at(0) - np.arange(table.n_totals))
    scores = sigmoid(log_odds[:, None] * np.where(np.arange(2) == positive, 1, -1))
    labels = np.where(np.arange(table.n_totals) >= threshold, positive, 1 - positive)
    return replace(scorecard, table=table, threshold=threshold, outcomes=Outcomes.with_zero_counts(labels, scores))


def _scaled_table(scorecard: Scorecard, factor: float, best_total: int) -> PointsTable:
    """Return the table in which each point of risk loses `factor` points. The columns share the best total equally."""
    if not scorecard.lines:  # Some line must hold the total even if no column matters.
        anything = Condition(0, True, values=frozenset(), negated=True)
        return PointsTable((Line(anything, best_total),), higher_is_safer=True)
    by_column = scorecard.table.by_column
    population = dict(zip(scorecard.lines, scorecard.line_population.sum(axis=1).tolist(), strict=True))
    share, remainder = divmod(best_total, len(by_column))
    lines = []
    for position, bins in enumerate(by_column.values()):
        weights = normalize(np.array([0 if line.is_average else population[line] for line in bins], float))
        average = float(weights @ [line.points for line in bins])
        for line in bins:
            # A bin that added risk still loses a point, so that an average is never the safest.
            lost = max(round(factor * (average if line.is_average else line.points)), line.points > 0)
            lines.append(replace(line, points=share + (position < remainder) - lost))
    return PointsTable(tuple(lines), higher_is_safer=True)


def _matching_threshold(scorecard: Scorecard, table: PointsTable, data: Dataset) -> int:
    """Return the threshold on the new table that flags most nearly the same rows, and never more of them.

    Rounding may reorder a few rows whose totals were close.
    """
    was_flagged = scorecard.table.risk_totals(data.values) >= scorecard.threshold
    by_total = crosstab(table.risk_totals(data.values), was_flagged * 1, (table.n_totals + 1, 2), data.weights)
    others_from, flagged_from = by_total[::-1].cumsum(axis=0)[::-1].T
    agreement = np.where(
        others_from + flagged_from <= flagged_from[0] * (1 + 1e-9), flagged_from - others_from, -np.inf
    )
    best = np.flatnonzero(agreement == agreement.max())
    return int(best[len(best) // 2]) if was_flagged.any() else table.n_totals
