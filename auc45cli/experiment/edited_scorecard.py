"""This module finds likely mistakes in a scorecard that a person has written or edited."""

import numpy as np

from auc45cli.arrays import Floats
from auc45cli.data.training import TrainingData
from auc45cli.errors import quoted_list
from auc45cli.learn.scorecards.examples import evidence_weights
from auc45cli.learn.scorecards.logistic import fit_logistic
from auc45cli.model.lines import evaluate_conditions
from auc45cli.model.points_table import PointsTable
from auc45cli.model.reading import columns_without_bins

_MAX_ROWS_PER_CLASS = 20_000
_MAX_BINS_TO_COMPARE = 500
# Two bins contradict their points if their log odds differ by this many standard errors the other way. All of a
# column's points are one comparison and not many, so they need fewer.
_STANDARD_ERRORS_FOR_BINS = 3.0
_STANDARD_ERRORS_FOR_COLUMN = 2.0


def edited_scorecard_warnings(table: PointsTable, training: TrainingData) -> list[str]:
    """Warn of points that run against the outcome, and of bins that an edit has broken."""
    warnings = []
    names = [training.schema.columns[column].name for column in _reversed_columns(table, training)]
    if names:
        warnings.append(
            f"The points of {quoted_list(names)} run against the outcome: with the other columns alike, the rows that "
            "they call riskier are positive less often."
        )
    was_binned = any(line.is_average or not line.points for line in table.lines)
    if was_binned and not table.is_binned:
        warnings.append(
            f"The lines of {quoted_list(columns_without_bins(table.lines, training.schema))} overlap, or leave some "
            "values out. A row gets the points of every line that holds, and none if no line does."
        )
    return warnings


def _reversed_columns(table: PointsTable, training: TrainingData) -> list[int]:
    """Return the columns whose points a logistic regression on all the columns clearly contradicts."""
    data = training.data
    all_rows = np.flatnonzero(data.row_weights())
    rows = data.subsample(all_rows, _MAX_ROWS_PER_CLASS)
    bins = [line for column in table.bins for line in column]
    if not bins or len(bins) > _MAX_BINS_TO_COMPARE:
        return []
    weights, n_effective = evidence_weights(data, rows)
    in_bin = evaluate_conditions([line.condition for line in bins], data.values, rows).astype(float)
    column = np.array([line.condition.column for line in bins])
    risk = np.array(list(map(table.risk_of, bins)))

    def fit(features: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients of the features, and their covariance."""
        regression = fit_logistic(features, weights, ridge=0.25 / n_effective)
        return regression.coefficients[1:], np.linalg.inv(regression.hessian)[1:, 1:] / n_effective

    # First each column's points are one feature, which runs from 0 to 1.
    columns = list(table.by_column)
    scaled_risks = np.array([risk * (column == index) / max(risk[column == index].max(), 1) for index in columns])
    slopes, covariance = fit(scaled_risks @ in_bin)
    is_reversed = slopes < -_STANDARD_ERRORS_FOR_COLUMN * np.sqrt(covariance.diagonal())

    # Then each bin is a feature. The next three arrays have the shape [bins, bins].
    log_odds, covariance = fit(in_bin)
    standard_errors = np.sqrt(np.abs(covariance.diagonal()[:, None] + covariance.diagonal() - 2 * covariance))
    has_more_points = (column[:, None] == column) & (risk[:, None] > risk)
    is_safer = log_odds[:, None] < log_odds - _STANDARD_ERRORS_FOR_BINS * standard_errors
    is_reversed |= np.isin(columns, column[(has_more_points & is_safer).any(axis=1)])
    return [index for index, reverses in zip(columns, is_reversed, strict=True) if reverses]
