"""These tests check that scores are calibrated, so that they can be read as probabilities."""

import numpy as np
import pandas as pd
import pytest

import auc45cli
from auc45cli.learn.calibrate import best_power, rescale_scores

EQUAL_PRIOR = np.array([0.5, 0.5])


def test_a_power_of_two_squares_the_odds():
    scores = rescale_scores(np.array([[0.25, 0.75], [0.75, 0.25]]), np.ones(2), EQUAL_PRIOR, 2)
    assert scores[:, 1] == pytest.approx([0.9, 0.1])


def test_the_mean_score_becomes_the_base_rate():
    sizes = np.array([10.0, 90.0])
    scores = rescale_scores(np.array([[0.2, 0.8], [0.7, 0.3]]), sizes, np.array([0.9, 0.1]), 1)
    assert np.average(scores[:, 1], weights=sizes) == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize(("n_correct", "power"), [(900, 2), (750, 1), (634, 0.5)])
def test_the_power_fits_the_held_out_rows(n_correct, power):
    """The scores give odds of 3 to 1. The observed odds are 9 to 1, 3 to 1, or 1.73 to 1."""
    scores = np.repeat([[0.25, 0.75], [0.75, 0.25]], 1000, axis=0)
    labels = np.repeat([1, 0, 0, 1], [n_correct, 1000 - n_correct] * 2)
    assert best_power(scores, labels, EQUAL_PRIOR) == pytest.approx(power)


def test_a_models_scores_are_its_leaves_true_rates():
    """Shrinkage alone leaves these scores too near the base rate."""
    frame = pd.DataFrame({"x": ["a"] * 40 + ["b"] * 160, "y": [1] * 36 + [0] * 4 + [1] * 2 + [0] * 158})
    model = auc45cli.train(frame)
    assert [rule.score for rule in model.rules] == pytest.approx([36 / 40, 2 / 160], abs=0.03)
    assert model.predict(frame).score.mean() == pytest.approx(38 / 200, abs=1e-3)


def test_under_a_budget_the_flagged_rows_scores_match_their_rate():
    """The flagged leaves are small, so they are shrunk more than the large leaf of unflagged rows."""

    def table(seed, rows):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
        return frame.assign(y=rng.random(rows) < 1 / (1 + np.exp(4 - 1.5 * frame.a - frame.b)))

    population = table(99, 40_000)
    errors = []
    for seed in range(6):
        predictions = auc45cli.train(table(seed, 4000), cost_miss=5, estimate=False).predict(population)
        is_flagged = predictions.prediction.astype(bool)
        errors.append(predictions.score[is_flagged].mean() - population.y[is_flagged].mean())
    assert np.abs(errors).mean() < 0.04
