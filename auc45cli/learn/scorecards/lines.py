"""Add a scorecard's lines one at a time, each the one that helps most beside those before it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from auc45cli.arrays import Floats, sum_by
from auc45cli.learn.growth.branches import make_tests
from auc45cli.learn.scorecards.examples import Examples
from auc45cli.learn.scorecards.logistic import Fit, fit_logistic
from auc45cli.learn.search.criteria import Criterion
from auc45cli.learn.search.split import auc_split
from auc45cli.learn.search.tally import Frontier
from auc45cli.learn.settings import GrowthSettings, ScorecardSettings
from auc45cli.model.conditions import Condition, branch_conditions
from auc45cli.model.forms.scorecard import evaluate_conditions
from auc45cli.model.tree import at_root

_OFFERS = 5  # The columns whose best tests join the candidates at each step.
_MOST_TRIES = 5  # At each step, of candidates that turn out to break a column's direction.
_ROUNDING_COST, _MOST_ROUNDING_COST = 0.5, 0.002  # The share of the loss; the first is over the rare rows.


@dataclass(frozen=True)
class Test:
    """A line, before it is known which of its two sides gets the points."""

    sides: tuple[Condition, ...]  # On an ordered column, the higher values are second.
    direction: int  # The sign that the second side's coefficient must have, or 0.

    def at(self, threshold: float) -> "Test":
        low, high = self.sides
        return replace(self, sides=(replace(low, high=threshold), replace(high, low=threshold)))


def add_lines(examples: Examples, price: float, settings: ScorecardSettings) -> tuple[tuple[Test, ...], Fit]:
    """While each saves this much log loss. Columns are those of the examples."""
    tests: tuple[Test, ...] = ()
    fit, candidates = fit_logistic(_terms([], examples), examples.weights), dict[Test, Floats]()
    while len(tests) < settings.max_lines and len(examples.columns) and examples.n_rare:
        for test in _offers(examples, fit, settings):
            if test not in candidates and _is_supported(term := _terms([test], examples)[0], examples, settings):
                candidates[test] = term
        found = _best(tests, fit, candidates, examples)
        if found is None or fit.loss - found[1].loss < price:
            break
        tests, fit = _rounded(*found, examples, settings)
    return tests, fit


def _terms(tests: list[Test], examples: Examples) -> Floats:
    return evaluate_conditions([test.sides[1] for test in tests], examples.ranks.data.values).astype(float)


def _is_supported(term: Floats, examples: Examples, settings: ScorecardSettings) -> bool:
    """Whether there are real rows enough on each side."""
    rows = term[: examples.n_real].sum()
    return bool(min(rows, examples.n_real - rows) >= settings.min_leaf)


def _offers(examples: Examples, fit: Fit, settings: ScorecardSettings) -> Iterator[Test]:
    """The trees' own search. On rows that weigh as their residuals, Gini's gain is about Newton's."""
    ranks, (labels, rows) = examples.ranks, np.nonzero(fit.residuals)
    weights = fit.residuals[labels, rows] * (len(rows) / fit.residuals.sum())
    whole = sum_by(labels, weights, 2)[:, None]
    directions = (
        tuple(settings.monotonic_constraints[at] for at in examples.columns) if settings.monotonic_constraints else ()
    )
    search = GrowthSettings(impurity="gini", monotonic_constraints=directions, jobs=1)
    frontier = Frontier(at_root(rows, weights), labels, Criterion("gini", whole, whole))
    offered = auc_split(ranks, frontier, np.array([len(rows)]), search)
    for column in (-offered.merit[:, 0]).argsort(kind="stable")[:_OFFERS].tolist():
        if np.isfinite(offered.merit[column, 0]):
            sides = branch_conditions(make_tests(offered, np.array([column]), ranks, search), 0)
            yield Test(tuple(sides), directions[column] if directions and sides[1].low is not None else 0)


def _best(
    tests: tuple[Test, ...], fit: Fit, candidates: dict[Test, Floats], examples: Examples
) -> tuple[tuple[Test, ...], Fit] | None:
    """The card with the best candidate added. Those that are tried leave the candidates."""
    gains, listed = fit.gains(np.array([*candidates.values()]).reshape(-1, len(fit.curvature))), list(candidates)
    for at in (-gains.round(12)).argsort(kind="stable")[:_MOST_TRIES].tolist():
        terms = np.vstack([fit.terms[1:], candidates.pop(listed[at])])
        longer, refit = (*tests, listed[at]), fit_logistic(terms, examples.weights, fit.coefficients)
        if _keeps_directions(longer, refit):
            return longer, refit
    return None


def _keeps_directions(tests: tuple[Test, ...], fit: Fit) -> bool:
    return all(test.direction * own >= 0 for test, own in zip(tests, fit.coefficients[1:], strict=True))


def _rounded(
    tests: tuple[Test, ...], fit: Fit, examples: Examples, settings: ScorecardSettings
) -> tuple[tuple[Test, ...], Fit]:
    """With the last threshold in the fewest digits that cost next to nothing, and whole on whole numbers."""
    *others, last = tests
    threshold, values = last.sides[1].low, examples.ranks.data.values[last.sides[1].column]
    if threshold is None:
        return tests, fit
    is_whole = not (values > np.floor(values)).any()
    most_loss = fit.loss * (1 + min(_ROUNDING_COST / examples.n_rare, _MOST_ROUNDING_COST))
    for rounder in dict.fromkeys([*(float(f"{threshold:.{digits}g}") for digits in (1, 2, 3)), threshold]):
        test = last.at(float(np.floor(rounder)) + 0.0 if is_whole else rounder)
        term = _terms([test], examples)[0]
        if np.array_equal(term, fit.terms[-1]):
            return (*others, test), fit
        if _is_supported(term, examples, settings):
            refit = fit_logistic(np.vstack([fit.terms[1:-1], term]), examples.weights, fit.coefficients)
            if refit.loss <= most_loss and _keeps_directions(tests, refit):
                return (*others, test), refit
    return tests, fit
