"""This script measures what true directions cost a tree, in test ROC AUC and in processor time.

python benchmarks/directions.py DATA [auc45 auc45-paper auc45-distilled]
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold

import auc45cli

SIMULATED_DIRECTIONS = {"increasing": ["a", "c"], "decreasing": ["b"]}
DRAWS_BY_SIZE = {500: 20, 3000: 10, 20000: 4}
REAL_DIRECTIONS = {
    "pima": {"increasing": ["Plas", "Mass", "Pedi"]},
    "german": {"increasing": ["a2"]},
    "haberman": {"increasing": ["Positive"]},
    "adult-5000": {"increasing": ["education-num", "hours-per-week"]},
    "telco": {"decreasing": ["tenure"]},
    "bank": {"increasing": ["duration"], "decreasing": ["campaign"]},
}


def simulate(kind, n_rows, seed):
    """Return a table whose risk rises with `a` and `c`, and falls with `b`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 6)).round(3), columns=list("abcdef"))
    table["colour"] = rng.choice(list("rgbk"), n_rows)
    if kind == "additive":
        log_odds = -3.3 + 1.2 * table.a - 0.8 * table.b + 0.5 * table.c + 0.8 * (table.d.abs() > 1)
    else:
        log_odds = -3.6 + 2.5 * ((table.a > 0.3) & (table.b < 0)) + 1.5 * np.maximum(table.c, 0) * (table.d > 0)
    log_odds += 0.7 * (table.colour == "r")
    return table.assign(y=np.where(rng.random(n_rows) < 1 / (1 + np.exp(-log_odds)), "positive", "negative"))


def score_and_time(train, test, **options):
    """Return a model's test ROC AUC, and the processor time of its training."""
    start = time.process_time()
    model = auc45cli.train(train, target="y", positive="positive", estimate=False, jobs=1, **options)
    seconds = time.process_time() - start
    return roc_auc_score(test.y == "positive", model.predict(test).score), seconds


def print_cost(name, splits, algorithm, directions):
    """Print the mean change in ROC AUC with its standard error, and the ratio of the times."""
    free = np.array([score_and_time(*split, algorithm=algorithm) for split in splits])
    directed = np.array([score_and_time(*split, algorithm=algorithm, **directions) for split in splits])
    changes = directed[:, 0] - free[:, 0]
    error = changes.std(ddof=1) / np.sqrt(len(changes))
    time_ratio = directed[:, 1].sum() / free[:, 1].sum()
    print(f"{algorithm:16} {name:20} {changes.mean():+.4f} ± {error:.4f}  time x{time_ratio:.1f}", flush=True)


def main():
    """Print a row for each algorithm and table."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds suite/")
    parser.add_argument("algorithms", nargs="*", default=["auc45", "auc45-paper"])
    args = parser.parse_args()
    warnings.filterwarnings("ignore", message=".*never saw")  # Test folds hold categories that training lacks.
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    for algorithm in args.algorithms:
        for kind in ("additive", "interactions"):
            test = simulate(kind, 20000, seed=999)
            for n_rows, n_draws in DRAWS_BY_SIZE.items():
                splits = [(simulate(kind, n_rows, seed), test) for seed in range(n_draws)]
                print_cost(f"{kind} {n_rows}", splits, algorithm, SIMULATED_DIRECTIONS)
        for name, directions in REAL_DIRECTIONS.items():
            table = pd.read_csv(args.data / "suite" / f"{name}.csv", na_values="?").rename(columns={"class": "y"})
            splits = [(table.iloc[train], table.iloc[test]) for train, test in folds.split(table, table.y)]
            print_cost(name, splits, algorithm, directions)


if __name__ == "__main__":
    main()
