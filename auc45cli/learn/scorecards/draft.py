"""This module turns a table of points into a scorecard, by finding the score of each total and the threshold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.policy import Policy
from auc45cli.learn.scorecards.examples import Examples, balanced_weights
from auc45cli.learn.scorecards.logistic import fit_logistic, sigmoid
from auc45cli.learn.scorecards.points import ScoredColumn, in_reading_order, round_to_points, table_of
from auc45cli.learn.scorecards.regression import BinnedRegression
from auc45cli.learn.settings import ScorecardSettings
from auc45cli.learn.stump import threshold_curves
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.scorecard import Scorecard
from auc45cli.model.points_table import PointsTable

# New positives get lower totals than those in training, so positives get this class weight in choosing the threshold.
_POSITIVE_WEIGHT_FOR_THRESHOLD = 1.15


@dataclass(frozen=True, eq=False)
class DraftScorecard:
    """A draft scorecard has its table of points, but no threshold yet. Its totals are risk totals."""

    table: PointsTable
    log_odds: Floats  # Shape [highest total + 1]. The log odds of each total, if the classes were equally common.
    default_threshold: int  # The threshold to use without a policy. One above the highest total flags nothing.
    rows: Ints  # The rows of the table that the scorecard was fitted to.
    columns: tuple[ScoredColumn, ...] = ()  # The table was made from these, unless a person wrote it.

    @staticmethod
    def from_totals(table: PointsTable, totals: Ints, weights: Floats, rows: Ints) -> "DraftScorecard":
        """Fit the log odds as a linear function of the total, and find the threshold to use without a policy.

        That threshold maximises the AUC, except that positives count a little more than negatives.

        `totals` has the shape [examples]. `weights` has the shape [2, examples], and holds each example's balanced
        weight as a negative and as a positive.
        """
        n_totals = table.n_totals
        weights_by_total = np.array([sum_by(totals, class_weights, n_totals) for class_weights in weights])
        # Dividing by the largest points makes the fit independent of their scale, in spite of the ridge penalty.
        scaled_totals = np.arange(n_totals) / max([1, *map(table.risk_of, table.lines)])
        fit = fit_logistic(scaled_totals[None], weights_by_total)

        # Entry k of the cumulative gains is what flagging the k highest totals gains. A total of 0 is never flagged.
        gain_by_total = _POSITIVE_WEIGHT_FOR_THRESHOLD * weights_by_total[1] - weights_by_total[0]
        cumulative_gains = np.append(0, gain_by_total[:0:-1].cumsum())
        n_flagged_totals = int(cumulative_gains.round(12).argmax())  # Rounding gives a tie to the higher threshold.
        return DraftScorecard(table, fit.coefficients @ fit.design, n_totals - n_flagged_totals, rows)

    def lowest_total_reaching(self, log_odds: float) -> int:
        """Return the lowest total with at least these log odds, or one above the highest total if there is none.

        The result is at least 1, because a row with no points is never flagged.
        """
        return 1 + int(np.append(self.log_odds[1:] >= log_odds, True).argmax())

    def totals(self, data: Dataset, rows: Ints) -> Ints:
        """Return the total of each of these rows."""
        return self.table.risk_totals(data.values, rows)

    def scorecard(self, threshold: int, data: Dataset) -> Scorecard:
        """Return the finished scorecard, which flags the totals from `threshold` upwards."""
        positive = data.positive or 0
        signs = np.where(np.arange(2) == positive, 1, -1)
        balanced_scores = sigmoid(self.log_odds[:, None] * signs)  # Shape [totals, classes].
        # The fit gave both classes the same weight, so Bayes' rule restores their real shares.
        prior = normalize(data.population.class_totals(self.rows))
        scores = normalize(balanced_scores * prior)
        labels = np.where(np.arange(len(scores)) >= threshold, positive, 1 - positive)
        return Scorecard(
            table=self.table,
            threshold=threshold,
            positive=positive,
            outcomes=Outcomes.with_zero_counts(labels, scores),
            line_counts=np.zeros((len(self.table.lines), 2), np.intp),
        )


def threshold_finder(draft: DraftScorecard, data: Dataset, policy: Policy | None) -> Callable[[float], int]:
    """Return a function that gives the lowest total to flag. Without a policy, that is always the default threshold.

    The function takes a budget multiplier, which scales the policy's limits and divides the cost of a false positive.
    """
    if policy is None:
        return lambda _: draft.default_threshold
    positive = data.positive or 0
    totals = draft.totals(data, draft.rows).astype(float)
    _, curve = threshold_curves(totals, data.labels[draft.rows], data.population.row_weights()[draft.rows], positive)

    def find_threshold(multiplier: float) -> int:
        last_flagged = curve.best_threshold(policy.limits, multiplier)
        if last_flagged is None:
            return len(draft.log_odds)  # This is above the highest total, so nothing is flagged.
        fpr_cost = policy.fpr_cost(normalize(curve.class_totals), positive, multiplier)
        # A total's balanced odds are the TPR that it adds for each unit of FPR, so they must reach the cost of that.
        break_even_total = draft.lowest_total_reaching(np.log(fpr_cost)) if fpr_cost else 1
        return max(int(curve.values[last_flagged]), break_even_total)

    return find_threshold


def draft_scorecard(
    regression: BinnedRegression, examples: Examples, rows: Ints, settings: ScorecardSettings
) -> DraftScorecard:
    """Round a regression to a draft scorecard. The log odds of its totals are fitted to the `examples`."""
    columns = in_reading_order(round_to_points(regression, settings.max_rounding_loss))
    totals = table_of(columns).risk_totals(examples.values)
    columns = tuple(replace(column, binning=examples.on_table(column.binning)) for column in columns)
    draft = DraftScorecard.from_totals(table_of(columns), totals, normalize(examples.weights) / 2, rows)
    return replace(draft, columns=columns)


def refit_log_odds(table: PointsTable, data: Dataset, rows: Ints) -> DraftScorecard:
    """Return a draft with this table, whose log odds are fitted to some real rows by the weights of `data`."""
    return DraftScorecard.from_totals(table, table.risk_totals(data.values, rows), balanced_weights(data, rows), rows)
