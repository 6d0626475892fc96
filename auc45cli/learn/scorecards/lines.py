"""This module selects a scorecard's lines by forward selection in a logistic regression.

Each step adds the split that most reduces the log loss, given the splits before it. In the regression, a split is a
feature that is 1 for the rows on its second side, and 0 for the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, sum_by
from auc45cli.learn.growth.branches import build_splits
from auc45cli.learn.scorecards.examples import Examples
from auc45cli.learn.scorecards.logistic import LogisticFit, fit_logistic
from auc45cli.learn.search.criteria import Criterion
from auc45cli.learn.search.frontier import Frontier
from auc45cli.learn.search.split import auc_split
from auc45cli.learn.settings import GrowthSettings, ScorecardSettings
from auc45cli.model.conditions import Condition, branch_conditions
from auc45cli.model.forms.scorecard import evaluate_conditions
from auc45cli.model.tree import at_root

_NEW_CANDIDATES_PER_STEP = 5  # At each step, the best splits of this many columns join the candidates.
_MAX_REFITS_PER_STEP = 5  # The selection stops if this many candidates in a row break a monotonic constraint.
# Rounding a threshold may raise the loss by a fraction of itself. More rare rows locate a threshold more precisely, so
# the fraction is the first constant divided by their number, and at most the second.
_ROUNDING_LOSS_IN_RARE_ROWS = 0.5
_MAX_ROUNDING_LOSS_FRACTION = 0.002


@dataclass(frozen=True)
class Split:
    """A split becomes a line once the sign of its coefficient says which of its two sides gets the points."""

    sides: tuple[Condition, ...]  # On an ordered column, the second side has the higher values.
    required_sign: int  # The sign that a monotonic constraint requires of the coefficient, or 0 if there is none.

    def with_threshold(self, threshold: float) -> "Split":
        """Return this split of an ordered column, with another threshold."""
        lower, upper = self.sides
        return replace(self, sides=(replace(lower, high=threshold), replace(upper, low=threshold)))


def select_splits(
    examples: Examples, min_gain: float, settings: ScorecardSettings
) -> tuple[tuple[Split, ...], LogisticFit]:
    """Add splits while each reduces the log loss by at least `min_gain`. Return them and their regression.

    The splits' column numbers refer to the columns of the examples, and not to those of the whole table.
    """
    splits: tuple[Split, ...] = ()
    fit = fit_logistic(_features([], examples), examples.weights)
    # This maps each candidate to its feature. A candidate that loses one step stays, because it may win a later one.
    candidates: dict[Split, Floats] = {}
    while len(splits) < settings.max_lines and len(examples.columns) and examples.n_rare:
        for split in _candidate_splits(examples, fit, settings):
            if split not in candidates:
                feature = _features([split], examples)[0]
                if _has_enough_rows(feature, examples, settings):
                    candidates[split] = feature
        extended = _add_best_candidate(splits, fit, candidates, examples)
        if extended is None:
            break
        longer_splits, longer_fit = extended
        if fit.loss - longer_fit.loss < min_gain:
            break
        splits, fit = _round_last_threshold(longer_splits, longer_fit, examples, settings)
    return splits, fit


def _features(splits: Sequence[Split], examples: Examples) -> Floats:
    """Return 1 where a row is on a split's second side and 0 elsewhere, with shape [splits, rows]."""
    return evaluate_conditions([split.sides[1] for split in splits], examples.data.values).astype(float)


def _has_enough_rows(feature: Floats, examples: Examples, settings: ScorecardSettings) -> bool:
    """Return whether both sides of a split have enough real rows."""
    n_on_second_side = feature[: examples.n_real].sum()
    return bool(min(n_on_second_side, examples.n_real - n_on_second_side) >= settings.min_leaf)


def _candidate_splits(examples: Examples, fit: LogisticFit, settings: ScorecardSettings) -> Iterator[Split]:
    """Yield the best split of each of the columns that best explain the residuals of a fit.

    This reuses the trees' split search, as boosting does. When rows are weighted by their residuals, the Gini gain of a
    split approximates the loss that a Newton step on it would save.
    """
    ranks = examples.ranks
    # A row with a soft label enters the search twice, as a negative and as a positive. The mean weight is 1.
    labels, rows = np.nonzero(fit.residuals)
    weights = fit.residuals[labels, rows] * (len(rows) / fit.residuals.sum())
    class_totals = sum_by(labels, weights, 2)[:, None]  # Shape [classes, 1], because the search has only one node.
    constraints: tuple[int, ...] = ()
    if settings.monotonic_constraints:
        constraints = tuple(settings.monotonic_constraints[column] for column in examples.columns)
    search_settings = GrowthSettings(impurity="gini", monotonic_constraints=constraints, jobs=1)
    frontier = Frontier(at_root(rows, weights), labels, Criterion("gini", class_totals, class_totals))
    best_by_column = auc_split(ranks, frontier, np.array([len(rows)]), search_settings)

    scores = best_by_column.score[:, 0]  # Shape [columns]. A column with no valid split has no finite score.
    for column in (-scores).argsort(kind="stable")[:_NEW_CANDIDATES_PER_STEP].tolist():
        if np.isfinite(scores[column]):
            sides = branch_conditions(build_splits(best_by_column, np.array([column]), ranks, search_settings), 0)
            has_threshold = sides[1].low is not None
            yield Split(tuple(sides), constraints[column] if constraints and has_threshold else 0)


def _add_best_candidate(
    splits: tuple[Split, ...], fit: LogisticFit, candidates: dict[Split, Floats], examples: Examples
) -> tuple[tuple[Split, ...], LogisticFit] | None:
    """Return the splits and their fit with the best candidate added, or None if none keeps to the constraints.

    Every candidate that is tried is removed from `candidates`.
    """
    candidate_splits = list(candidates)
    n_rows = len(fit.curvature)
    features = np.array([*candidates.values()]).reshape(-1, n_rows)  # This keeps two axes if there are no candidates.
    gains = fit.estimate_gains(features).round(12)  # Rounding stops floating-point error from breaking ties.
    for index in (-gains).argsort(kind="stable")[:_MAX_REFITS_PER_STEP].tolist():
        split = candidate_splits[index]
        longer_splits = (*splits, split)
        longer_features = np.vstack([fit.design[1:], candidates.pop(split)])
        longer_fit = fit_logistic(longer_features, examples.weights, fit.coefficients)
        if _satisfies_constraints(longer_splits, longer_fit):
            return longer_splits, longer_fit
    return None


def _satisfies_constraints(splits: tuple[Split, ...], fit: LogisticFit) -> bool:
    """Return whether every coefficient has the sign that its column's monotonic constraint requires."""
    pairs = zip(splits, fit.coefficients[1:], strict=True)
    return all(split.required_sign * coefficient >= 0 for split, coefficient in pairs)


def _round_last_threshold(
    splits: tuple[Split, ...], fit: LogisticFit, examples: Examples, settings: ScorecardSettings
) -> tuple[tuple[Split, ...], LogisticFit]:
    """Round the last split's threshold to the fewest significant digits that barely raise the loss.

    On a column of whole numbers, the threshold becomes a whole number too. Return the splits and their fit.
    """
    *earlier, last = splits
    threshold = last.sides[1].low
    if threshold is None:
        return splits, fit
    values = examples.data.values[last.sides[1].column]
    is_whole = not (values > np.floor(values)).any()  # A missing value compares as false, so it is ignored.
    max_loss = fit.loss * (1 + min(_ROUNDING_LOSS_IN_RARE_ROWS / examples.n_rare, _MAX_ROUNDING_LOSS_FRACTION))

    roundings = [float(f"{threshold:.{digits}g}") for digits in (1, 2, 3)]
    for rounded in dict.fromkeys([*roundings, threshold]):
        # Adding 0.0 turns -0.0 into 0.0, which prints without a sign.
        split = last.with_threshold(float(np.floor(rounded)) + 0.0 if is_whole else rounded)
        feature = _features([split], examples)[0]
        if np.array_equal(feature, fit.design[-1]):
            return (*earlier, split), fit
        if _has_enough_rows(feature, examples, settings):
            refit = fit_logistic(np.vstack([fit.design[1:-1], feature]), examples.weights, fit.coefficients)
            if refit.loss <= max_loss and _satisfies_constraints(splits, refit):
                return (*earlier, split), refit
    return splits, fit
