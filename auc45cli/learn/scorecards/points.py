"""This module rounds a regression's coefficients to whole points, and turns totals into scores and a threshold.

A line of a scorecard is a condition with its points. A row's total is the sum of the points of the lines that hold for
it, and the row is flagged (predicted positive) if its total reaches the threshold. `Examples` are the rows that the
regression was fitted to: a sample of the table's rows and columns, perhaps with synthetic rows added.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.policy import Policy
from auc45cli.learn.scorecards.examples import Examples, balanced_weights
from auc45cli.learn.scorecards.lines import Split
from auc45cli.learn.scorecards.logistic import LogisticFit, fit_logistic, sigmoid
from auc45cli.learn.settings import ScorecardSettings
from auc45cli.learn.stump import threshold_curves
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.scorecard import Line, Scorecard, total_points

MAX_POINTS = 9  # Single digits are easy to add up by hand.
# The largest coefficient is scaled to each of these values in turn. Points above the maximum are clipped, so that
# one huge coefficient does not round all the others to 0.
_LARGEST_SCALED_COEFFICIENTS = np.arange(1, 3 * MAX_POINTS, 0.125)
# New positives get lower totals than those in training, so positives get this class weight in choosing the threshold.
_POSITIVE_WEIGHT_FOR_THRESHOLD = 1.15


@dataclass(frozen=True, eq=False)
class DraftScorecard:
    """A draft scorecard has its lines and points, but no threshold yet."""

    lines: tuple[Line, ...]
    log_odds: Floats  # Shape [highest total + 1]. The log odds of each total, if the classes were equally common.
    default_threshold: int  # The threshold to use without a policy. One above the highest total flags nothing.
    rows: Ints  # The rows of the table that the scorecard was fitted to.

    @staticmethod
    def from_totals(lines: tuple[Line, ...], totals: Ints, weights: Floats, rows: Ints) -> "DraftScorecard":
        """Fit the log odds as a linear function of the total, and find the threshold to use without a policy.

        That threshold maximises the AUC, except that positives count a little more than negatives.

        `totals` has the shape [examples]. `weights` has the shape [2, examples], and holds each example's balanced
        weight as a negative and as a positive.
        """
        n_totals = sum(line.points for line in lines) + 1
        weights_by_total = np.array([sum_by(totals, class_weights, n_totals) for class_weights in weights])
        # Dividing by the largest points makes the fit independent of their scale, in spite of the ridge penalty.
        scaled_totals = np.arange(n_totals) / max((line.points for line in lines), default=1)
        fit = fit_logistic(scaled_totals[None], weights_by_total)

        # Entry k of the cumulative gains is what flagging the k highest totals gains. A total of 0 is never flagged.
        gain_by_total = _POSITIVE_WEIGHT_FOR_THRESHOLD * weights_by_total[1] - weights_by_total[0]
        cumulative_gains = np.append(0, gain_by_total[:0:-1].cumsum())
        n_flagged_totals = int(cumulative_gains.round(12).argmax())  # Rounding gives a tie to the higher threshold.
        return DraftScorecard(lines, fit.coefficients @ fit.design, n_totals - n_flagged_totals, rows)

    def lowest_total_reaching(self, log_odds: float) -> int:
        """Return the lowest total with at least these log odds, or one above the highest total if there is none.

        The result is at least 1, because a row with no points is never flagged.
        """
        return 1 + int(np.append(self.log_odds[1:] >= log_odds, True).argmax())

    def totals(self, data: Dataset, rows: Ints) -> Ints:
        """Return the total of each of these rows."""
        return total_points(self.lines, data.values, rows)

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
            lines=self.lines,
            threshold=threshold,
            positive=positive,
            outcomes=Outcomes.with_zero_counts(labels, scores),
            line_counts=np.zeros((len(self.lines), 2), np.intp),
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
    splits: tuple[Split, ...], fit: LogisticFit, examples: Examples, rows: Ints, settings: ScorecardSettings
) -> DraftScorecard:
    """Turn splits and their regression into a draft scorecard. A split that rounds to 0 points is left out."""
    lines = []
    for split, points in zip(splits, _round_to_points(fit, settings.max_rounding_loss).tolist(), strict=True):
        # Points always raise the risk, so a negative coefficient gives its points to the split's first side.
        if points > 0:
            lines.append(Line(split.sides[1], points))
        elif points < 0:
            lines.append(Line(split.sides[0], -points))
    totals = total_points(tuple(lines), examples.data.values)
    table_lines = [replace(line, condition=_condition_on_table(line.condition, examples)) for line in lines]
    return DraftScorecard.from_totals(sort_for_reading(table_lines), totals, examples.weights, rows)


def refit_log_odds(lines: tuple[Line, ...], data: Dataset, rows: Ints) -> DraftScorecard:
    """Return a draft with these lines, whose log odds are fitted to some real rows by the weights of `data`."""
    return DraftScorecard.from_totals(lines, total_points(lines, data.values, rows), balanced_weights(data, rows), rows)


def _round_to_points(fit: LogisticFit, max_rounding_loss: float) -> Ints:
    """Return the coefficients as signed whole points, with shape [features].

    They are scaled before rounding, by the smallest scale whose loss is within `max_rounding_loss` of the best scale's.
    """
    coefficients = fit.coefficients[1:]
    if not coefficients.any():
        return np.zeros(len(coefficients), np.intp)
    # The intercept will be refitted, so it is eliminated from the Hessian by taking the Schur complement.
    intercept_row = fit.hessian[0, 1:]
    hessian = fit.hessian[1:, 1:] - np.outer(intercept_row, intercept_row) / fit.hessian[0, 0]
    scales = _LARGEST_SCALED_COEFFICIENTS / np.abs(coefficients).max()
    points = np.rint(np.outer(scales, coefficients)).clip(-MAX_POINTS, MAX_POINTS)  # Shape [scales, features].
    # This is the loss that each scale's points save, in a quadratic approximation, at the best log odds per point.
    gains = (points @ hessian @ coefficients) ** 2 / ((points @ hessian) * points).sum(axis=1) / 2
    smallest_good_scale = (gains >= gains.max() - max_rounding_loss).argmax()
    best_points: Ints = points[smallest_good_scale].astype(np.intp)
    return best_points


def _condition_on_table(condition: Condition, examples: Examples) -> Condition:
    """Translate a condition on a column of the examples into one on the whole table's column.

    People apply a scorecard by hand, so a missing value or an unseen category must get just what the printed line says.
    A missing value therefore passes only if the examples had one. A list of categories takes its shorter form.
    """
    data = examples.data
    table_column = int(examples.columns[condition.column])
    missing = condition.missing and bool(np.isnan(data.values[condition.column]).any())
    n_categories = data.n_categories[condition.column]
    if table_column in examples.target_encodings and condition.values is None:
        # A threshold on a target-encoded column becomes the set of the categories whose risks pass it.
        risks = examples.target_encodings[table_column]
        n_categories = len(risks)
        passes = condition.holds(risks)
        if passes.all():
            condition = Condition(table_column, missing, values=frozenset(), negated=True)
        else:
            condition = Condition(table_column, missing, values=frozenset(np.flatnonzero(passes).tolist()))
    return replace(condition.negated_if_shorter(n_categories), column=table_column, missing=missing)


def sort_for_reading(lines: list[Line]) -> tuple[Line, ...]:
    """Group the lines by column, with the column that has the most points first.

    Within a column, upper bounds come first and then lower bounds, each from the least extreme on. Other lines follow.
    """
    column_points = {line.condition.column: 0 for line in lines}
    for line in lines:
        column_points[line.condition.column] += line.points

    def sort_key(line: Line) -> tuple[float, ...]:
        condition = line.condition
        column_key = (-column_points[condition.column], condition.column)
        if condition.high is not None:
            return *column_key, 0, -condition.high
        if condition.low is not None:
            return *column_key, 1, condition.low
        return *column_key, 2, -line.points

    return tuple(sorted(lines, key=sort_key))
