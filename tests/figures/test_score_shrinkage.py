"""Calibrated scores equal what scikit-learn and SciPy compute from the same counts."""

import numpy as np
import pytest
from scipy import optimize, special
from sklearn.isotonic import isotonic_regression

from auc45cli.learn.calibrate import best_power, rescale_scores, shrink_to_observed_rates


@pytest.mark.parametrize("seed", range(8))
def test_a_scorecards_scores_are_the_isotonic_fit_of_its_smoothed_rates(seed):
    """The fitted risk counts as 20 rows, or as 4 rows of the rarer class, and keeps 5% of the final score."""
    rng = np.random.default_rng(seed)
    risk = special.expit(np.linspace(-7, 5, 12))
    rows = rng.choice([0, 3, 50, 2000], 12).astype(float)
    positives = np.rint(rows * rng.random(12))
    prior_rows = np.maximum(20, 4 / np.minimum(risk, 1 - risk))
    weights = rows + prior_rows
    rising = isotonic_regression((positives + prior_rows * risk) / weights, sample_weight=weights)
    assert shrink_to_observed_rates(risk, positives, rows) == pytest.approx(0.95 * rising + 0.05 * risk)


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_rescaling_multiplies_the_log_odds_and_shifts_them_to_the_base_rate(power):
    risk = np.array([0.001, 0.02, 0.3, 0.8])
    weights = np.array([700, 200, 80, 20.0])

    def shifted(intercept):
        return special.expit(power * special.logit(risk) + intercept)

    intercept = optimize.brentq(lambda value: np.average(shifted(value), weights=weights) - 0.03, -20, 20)
    scores = rescale_scores(np.c_[1 - risk, risk], weights, np.array([0.97, 0.03]), power)
    assert scores[:, 1] == pytest.approx(shifted(intercept), rel=1e-3)
    assert scores.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("n_rows", [4, 8, 20, 40, 100, 400, 30_000])
def test_few_held_out_rows_keep_the_power_near_one(n_rows):
    """The scores give odds of 2 to 1 and are right for 19 rows in 20. A doubling of the power costs 2 in log loss."""
    predicted = np.arange(n_rows) >= n_rows / 2
    is_right = np.tile(np.random.default_rng(0).permutation(n_rows // 2) >= n_rows // 40, 2)
    scores = np.where(predicted[:, None], [1 / 3, 2 / 3], [2 / 3, 1 / 3])

    def loss(exponent):
        confidence = special.expit(2**exponent * np.log(2))
        return 2 * exponent**2 - np.log(np.where(is_right, confidence, 1 - confidence)).sum()

    expected = 2 ** min(np.linspace(-2, 2, 13), key=loss)
    assert best_power(scores, (predicted == is_right).astype(int), np.array([0.5, 0.5])) == pytest.approx(expected)
