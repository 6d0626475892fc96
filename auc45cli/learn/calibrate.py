"""This module calibrates scores, so that they can be read as probabilities at the population's base rate."""

from collections.abc import Callable

import numpy as np

from auc45cli.arrays import TINY, Floats, Ints, crosstab, normalize, sum_by
from auc45cli.data.dataset import Dataset
from auc45cli.learn.weights import scale_for_fitting
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.model.forms.classifier import Outcomes

_POWERS = 2.0 ** np.linspace(-2, 2, 13)  # A power above 1 makes the scores more extreme, and one below 1 less so.
_POWER_PENALTY = 2.0  # Doubling or halving the power must save this much log loss, so with few rows it stays near 1.
_OFFSET_PENALTY = 10.0  # This is the precision of a normal prior on an error in log odds, so few rows move it little.
_MAX_ROWS_TO_FIT_POWER = 20_000
_MAX_SCALING_STEPS = 30
_SCALING_TOLERANCE = 1e-4  # The mean scores must match the base rates to within this fraction of the smallest.
# A scorecard's fitted score counts as much as this many observed rows, or rows of the rarer class, whichever is more.
_PRIOR_ROWS = 20
_PRIOR_RARE_ROWS = 4
_MIN_SHARE_OF_FITTED_SCORE = 0.05  # Keeping this share of the fitted score ensures that no two totals tie.


def calibrated_scores(
    outcomes: Outcomes,
    outcome: Ints,
    data: Dataset,
    held_out: HeldOutPredictions | None,
    refine: Callable[[Floats, Ints, Dataset], Floats],
    *,
    has_policy: bool,
) -> Floats:
    """Return the scores of a model's outcomes after temperature scaling on held-out rows, and then `refine`.

    `outcome` is the outcome that each row of `data` reaches. Both steps weigh the evidence of the rows against a prior,
    so they work at the class shares of the real rows. Bayes' rule then moves the result to the population's.
    """
    scores = outcomes.scores
    all_rows = np.arange(len(data))
    sample = scale_for_fitting(data, "per-class")
    factors = sample.population_factors(all_rows)
    is_resampled = sample.population_weights is not None
    if is_resampled:
        scores = normalize(scores / factors)

    prior = normalize(sample.class_totals(all_rows))
    power = 1.0
    odds_factor = 1.0
    if held_out is not None:
        held_out_scores = normalize(held_out.scores / factors) if is_resampled else held_out.scores
        weights = None if sample.weights is None else sample.weights[held_out.rows]
        power = best_power(held_out_scores, held_out.labels, prior, weights)
        if has_policy:
            row_weights = np.ones(len(held_out)) if weights is None else weights
            rescaled = rescale_scores(held_out_scores, row_weights, prior, power)
            odds_factor = _odds_factor_of_flagged(held_out, rescaled, row_weights, data.positive or 0)
    sample_weights = sum_by(outcome, sample.weights, len(scores))
    scores = rescale_scores(scores, sample_weights, prior, power)
    if odds_factor != 1:
        scores[outcomes.label == data.positive, data.positive] *= odds_factor
        scores = rescale_scores(normalize(scores), sample_weights, prior, power=1)
    scores = refine(scores, outcome, sample)
    if not is_resampled:
        return scores
    population = sample.population
    population_prior = normalize(population.class_totals(all_rows))
    outcome_weights = sum_by(outcome, population.weights, len(scores))
    return rescale_scores(normalize(scores * factors), outcome_weights, population_prior, power=1)


def _odds_factor_of_flagged(held_out: HeldOutPredictions, scores: Floats, weights: Floats, positive: int) -> float:
    """Return the factor by which the scores understate the odds of flagged rows, relative to those of the others.

    Under a policy, a few small leaves are flagged and the rest are merged into large ones. Small leaves are shrunk
    more, so no single power suits both. Each side's error in log odds is estimated by one Newton step.
    """
    probability = scores[:, positive]
    side = (held_out.predicted == positive).astype(np.intp)
    residuals = sum_by(side, weights * ((held_out.labels == positive) - probability), 2)
    variances = sum_by(side, weights * probability * (1 - probability), 2)
    unflagged_error, flagged_error = residuals / (variances + _OFFSET_PENALTY)
    return float(np.exp(flagged_error - unflagged_error))


def rescale_scores(scores: Floats, weights: Floats, prior: Floats, power: float) -> Floats:
    """Raise the ratio of each score to its base rate to a power, and then make the mean scores equal the base rates.

    `scores` has the shape [outcomes, classes], and `weights` is the weight of the rows at each outcome.
    """
    lift = np.maximum(scores, 1e-9) / np.maximum(prior, 1e-12)
    rescaled = normalize(prior * lift**power).T.copy()
    shares = normalize(weights)
    for _ in range(_MAX_SCALING_STEPS):  # This is iterative proportional fitting.
        mean_scores = (rescaled * shares).sum(axis=1)
        if np.abs(mean_scores - prior).max() < _SCALING_TOLERANCE * prior.min():
            break
        rescaled = normalize(rescaled * (prior / np.maximum(mean_scores, TINY))[:, None], axis=0)
    return rescaled.T


def best_power(scores: Floats, labels: Ints, prior: Floats, weights: Floats | None = None) -> float:
    """Return the power for `rescale_scores` that gives held-out rows the lowest penalised log loss."""
    step = len(labels) // _MAX_ROWS_TO_FIT_POWER + 1
    # The rows of one leaf share their scores, so the rows are grouped by their distinct scores.
    order = np.lexsort(scores[::step].T) * step
    starts_group = np.append(True, np.diff(scores[order], axis=0).any(axis=1))
    distinct_scores = scores[order[starts_group]]
    group = np.cumsum(starts_group) - 1
    counts = crosstab(group, labels[order], distinct_scores.shape, None if weights is None else weights[order])

    def penalised_log_loss(power: float) -> float:
        rescaled = rescale_scores(distinct_scores, counts.sum(axis=1), prior, power)
        log_likelihood = (counts * np.log(np.maximum(rescaled, TINY))).sum()
        return float(_POWER_PENALTY * np.log2(power) ** 2 - log_likelihood)

    best: float = min(_POWERS.tolist(), key=penalised_log_loss)
    return best


def shrink_to_observed_rates(risk: Floats, positives: Floats, rows: Floats) -> Floats:
    """Move a scorecard's fitted risks towards the rates observed at each total, and keep them rising.

    The fitted risks assume that every point multiplies the odds by one factor. That can be far out at the highest
    totals, where the rows that matter most are. All three arrays have the shape [totals].
    """
    prior_rows = np.maximum(_PRIOR_ROWS, _PRIOR_RARE_ROWS / np.maximum(np.minimum(risk, 1 - risk), 1e-6))
    rising = _isotonic_rates(positives + prior_rows * risk, rows + prior_rows)
    return (1 - _MIN_SHARE_OF_FITTED_SCORE) * rising + _MIN_SHARE_OF_FITTED_SCORE * risk


def _isotonic_rates(positives: Floats, rows: Floats) -> Floats:
    """Return the isotonic regression of `positives / rows`, weighted by `rows`.

    This uses the max-min formula: the fit at `i` is the maximum over `start <= i` of the minimum over `end >= i` of the
    pooled rate from `start` to `end`.
    """
    cumulative_positives = np.append(0, positives.cumsum())
    cumulative_rows = np.append(0, rows.cumsum())
    start, end = np.ogrid[: len(rows), : len(rows)]
    pooled_rows = np.maximum(cumulative_rows[end + 1] - cumulative_rows[start], 1)
    pooled_rates = (cumulative_positives[end + 1] - cumulative_positives[start]) / pooled_rows
    pooled_rates = np.where(start <= end, pooled_rates, np.inf)
    min_over_ends = np.minimum.accumulate(pooled_rates[:, ::-1], axis=1)[:, ::-1]
    fitted: Floats = np.where(start <= end, min_over_ends, -np.inf).max(axis=0)
    return fitted
