"""A scorecard obeys `--increasing` and `--decreasing` even where later lines would reverse an earlier one."""

import numpy as np
import pandas as pd
import pytest

import auc45cli

LEVELS = list("ABCDEFGHIJKLMNOP")
CAUSES = ["a", "b", "c", "d"]
# Each function writes a level, which is a whole number from 0 to 15, as one kind of ordered column.
SPELLINGS = {
    "number": lambda levels: levels * 1.5,
    "date": lambda levels: pd.Timestamp("2020-01-01") + pd.to_timedelta(levels * 30, unit="D"),
    "ordinal": lambda levels: pd.Categorical.from_codes(levels, LEVELS, ordered=True),
}


def confounded_table(kind, sign, seed):
    """Return rows that show Simpson's paradox in the column `x`.

    The column is a noisy sum of four causes, so alone it is the best predictor, and it gets the first line. Once the
    causes have lines too, its own effect has the opposite sign. A `sign` of -1 reverses the column.
    """
    rng = np.random.default_rng(seed)
    n_rows = 1500
    causes = rng.integers(0, 2, (n_rows, len(CAUSES)))
    n_causes = causes.sum(axis=1)
    noise = rng.integers(0, 8, n_rows)
    levels = 2 * n_causes + noise
    log_odds = 2.5 * n_causes - 0.25 * noise - 5.5
    is_positive = rng.random(n_rows) < 1 / (1 + np.exp(-log_odds))
    x = SPELLINGS[kind](levels if sign > 0 else len(LEVELS) - 1 - levels)
    return pd.DataFrame(causes, columns=CAUSES).assign(x=x, y=np.where(is_positive, "yes", "no"))


def score_steps(frame, kind, **constraints):
    """Return the change in score from each level of `x` to the next, with the other columns held still."""
    model = auc45cli.train(frame, algorithm="scorecard", keep=["x"], no_prune=True, estimate=False, **constraints)
    sweep = pd.DataFrame({"x": SPELLINGS[kind](np.arange(len(LEVELS))), "a": 1, "b": 1, "c": 0, "d": 0})
    return np.diff(model.predict(sweep).score)


@pytest.mark.parametrize(("kind", "seed"), [("number", 0), ("date", 1), ("ordinal", 2)])
@pytest.mark.parametrize(("keyword", "sign"), [("increasing", 1), ("decreasing", -1)])
def test_a_confounded_column_keeps_its_direction(keyword, sign, kind, seed):
    frame = confounded_table(kind, sign, seed)
    assert (sign * score_steps(frame, kind, **{keyword: "x"})).min() >= 0


def test_the_confounded_column_reverses_without_a_constraint():
    assert score_steps(confounded_table("number", 1, 0), "number").min() < 0
