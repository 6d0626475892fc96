"""Separating a tree's leaves keeps the ranking that pooling them whole would lose."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import auc45cli
from auc45cli.learn.directions.separate import Separator

DIRECTIONS = {"increasing": ["a", "c"], "decreasing": ["b"]}


def draw(n_rows, seed):
    """Return rows whose risk follows the directions, and depends on two interactions."""
    rng = np.random.default_rng(seed)
    a, b, c, d = rng.normal(size=(4, n_rows)).round(2)
    log_odds = -3.4 + 2.5 * ((a > 0.3) & (b < 0)) + 1.5 * np.maximum(c, 0) * (d > 0)
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": rng.random(n_rows) < 1 / (1 + np.exp(-log_odds))})


def mean_roc_auc(**options):
    test = draw(10_000, seed=99)
    models = [auc45cli.train(draw(6000, seed), target="y", estimate=False, **options) for seed in range(5)]
    return np.mean([roc_auc_score(test.y, model.predict(test).score) for model in models])


def test_true_directions_cost_little_and_less_than_pooling_alone(monkeypatch):
    free, separated = mean_roc_auc(), mean_roc_auc(**DIRECTIONS)
    monkeypatch.setattr(Separator, "_edit_once", lambda *_: False)
    pooled = mean_roc_auc(**DIRECTIONS)
    assert separated > free - 0.003
    assert separated > pooled
