"""From real coefficients to whole points, and from totals to scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, Ints, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.policy import Policy
from auc45cli.learn.scorecards.examples import Examples
from auc45cli.learn.scorecards.lines import Test
from auc45cli.learn.scorecards.logistic import Fit, fit_logistic, sigmoid
from auc45cli.learn.settings import ScorecardSettings
from auc45cli.learn.stump import threshold_curves
from auc45cli.model.conditions import Condition
from auc45cli.model.forms.classifier import Outcomes
from auc45cli.model.forms.scorecard import Line, Scorecard, total_points

_MOST_POINTS = 9
_CAUTION = 1.15  # A positive counts for this much more, since new ones score lower than those that a card has seen.


@dataclass(frozen=True, eq=False)
class DraftScorecard:
    """A scorecard that has no threshold yet."""

    lines: tuple[Line, ...]
    log_odds: Floats  # [totals]. Of the positive class, were the classes equally common.
    best_total: int  # The threshold with the most AUC. One past the greatest total flags nothing.
    rows: Ints  # What it was fitted on.

    @staticmethod
    def scored(lines: tuple[Line, ...], totals: Ints, weights: Floats, rows: Ints) -> "DraftScorecard":
        """Each point multiplies the odds by one factor, fitted to some rows' totals and [2, rows] weights."""
        every = np.arange(sum(line.points for line in lines) + 1) / max((line.points for line in lines), default=1)
        by_total = np.array([sum_by(totals, own, len(every)) for own in weights])
        fit, gained = fit_logistic(every[None], by_total), (_CAUTION * by_total[1] - by_total[0])[:0:-1].cumsum()
        best = len(every) - int(np.append(0, gained).round(12).argmax())
        return DraftScorecard(lines, fit.coefficients @ fit.terms, best, rows)

    def first_total_with(self, log_odds: float) -> int:
        """One past the greatest if no total is so likely. A row with no points is never flagged."""
        return 1 + int(np.append(self.log_odds[1:] >= log_odds, True).argmax())

    def totals(self, data: Dataset, rows: Ints) -> Ints:
        return total_points(self.lines, data.values, rows)

    def scorecard(self, threshold: int, data: Dataset) -> Scorecard:
        positive, prior = data.positive or 0, normalize(data.class_totals(self.rows))
        scores = normalize(sigmoid(self.log_odds[:, None] * np.where(np.arange(2) == positive, 1, -1)) * prior)
        label = np.where(np.arange(len(scores)) >= threshold, positive, 1 - positive)
        outcomes = Outcomes.uncounted(label, scores)
        return Scorecard(
            lines=self.lines,
            threshold=threshold,
            positive=positive,
            outcomes=outcomes,
            line_counts=np.zeros((len(self.lines), 2), np.intp),
        )


def threshold_finder(draft: DraftScorecard, data: Dataset, policy: Policy | None) -> Callable[[float], int]:
    """Return a function that takes a budget multiplier, and returns the lowest total to flag under a policy."""
    if policy is None:
        return lambda _: draft.best_total
    positive = data.positive or 0
    totals = draft.totals(data, draft.rows).astype(float)
    _, curve = threshold_curves(totals, data.labels[draft.rows], data.row_weights()[draft.rows], positive)

    def find_threshold(multiplier: float) -> int:
        last_flagged = curve.best_threshold(policy.limits, multiplier)
        if last_flagged is None:
            return len(draft.log_odds)  # This is above the highest total, so nothing is flagged.
        fpr_cost = policy.fpr_cost(normalize(curve.class_totals), positive, multiplier)
        break_even_total = draft.first_total_with(np.log(fpr_cost)) if fpr_cost else 1
        return max(int(curve.values[last_flagged]), break_even_total)

    return find_threshold


def draft_card(
    tests: tuple[Test, ...], fit: Fit, examples: Examples, rows: Ints, settings: ScorecardSettings
) -> DraftScorecard:
    data, signed = examples.ranks.data, zip(tests, _whole_points(fit, settings.max_rounding_loss).tolist(), strict=True)
    lines = tuple(Line(test.sides[points > 0], abs(points)) for test, points in signed if points)
    totals = total_points(lines, data.values)
    literal = [replace(line, condition=_literal(line.condition, examples)) for line in lines]
    return DraftScorecard.scored(_in_reading_order(literal), totals, examples.weights, rows)


def _whole_points(fit: Fit, rounding_loss: float) -> Ints:
    """The coefficients, scaled and rounded: by the least scale that loses next to nothing."""
    coefficients, whole = fit.coefficients[1:], fit.hessian
    if not coefficients.any():
        return np.zeros(len(coefficients), np.intp)
    hessian = whole[1:, 1:] - np.outer(whole[0, 1:], whole[0, 1:]) / whole[0, 0]  # The constant is fitted again.
    scales = np.arange(1, 3 * _MOST_POINTS, 0.125) / np.abs(coefficients).max()
    points = np.rint(np.outer(scales, coefficients)).clip(-_MOST_POINTS, _MOST_POINTS)
    kept = (points @ hessian @ coefficients) ** 2 / ((points @ hessian) * points).sum(axis=1) / 2
    best: Ints = points[(kept >= kept.max() - rounding_loss).argmax()].astype(np.intp)
    return best


def _literal(condition: Condition, examples: Examples) -> Condition:
    """On the table's own column. A card is filled in by hand, so a gap or a new category gets just what it says."""
    data, column = examples.ranks.data, int(examples.columns[condition.column])
    missing = condition.missing and bool(np.isnan(data.values[condition.column]).any())
    n_values = data.n_categories[condition.column]
    if column in examples.risks and condition.values is None:
        passes, n_values = condition.holds(examples.risks[column]), len(examples.risks[column])
        listed = frozenset(np.flatnonzero(passes != passes.all()).tolist())
        condition = Condition(column, missing, values=listed, negated=bool(passes.all()))
    return replace(condition.with_shorter_list(n_values), column=column, missing=missing)


def _in_reading_order(lines: list[Line]) -> tuple[Line, ...]:
    """A column's lines together, the column with most points first, and thresholds from the mildest on."""
    worth = {line.condition.column: 0 for line in lines}
    for line in lines:
        worth[line.condition.column] += line.points

    def place(line: Line) -> tuple[float, ...]:
        column, low, high = line.condition.column, line.condition.low, line.condition.high
        within = (0, -high) if high is not None else (1, low) if low is not None else (2, -line.points)
        return -worth[column], column, *within

    return tuple(sorted(lines, key=place))
