"""This script reproduces the thesis's table of test AUC on five UCI sets, and prints the published figures too."""

from pathlib import Path

import numpy as np
import pandas as pd

import auc45cli

DATASETS = Path(__file__).parents[1] / "datasets"
N_SPLITS = 10
ALGORITHMS = ("c45", "c45-cost", "auc45-paper", "auc45")
PUBLISHED_COLUMNS = ("thesis C4.5", "thesis cost", "thesis AUC4.5")
# Each set has its positive class, and then the thesis's AUC for C4.5, cost-sensitive C4.5 and AUC4.5.
THESIS = {
    "car": ("vgood", 0.787, 0.953, 1.000),
    "nursery": ("very_recom", 0.759, 0.963, 0.971),
    "ecoli": ("om", 0.843, 0.890, 0.905),
    "contraceptive": ("2", 0.574, 0.621, 0.616),
    "tic-tac-toe": ("negative", 0.784, 0.789, 0.829),
}


def mean_auc(name, positive, algorithm):
    """Return an algorithm's mean test AUC over stratified splits that each hold out a third of a set."""
    path = DATASETS / f"{name}.csv"
    aucs = [
        auc45cli.evaluate(path, None, positive, algorithm, holdout=1 / 3, seed=seed).auc for seed in range(N_SPLITS)
    ]
    return np.mean(aucs)


def main():
    """Print a row for each set, and a row of means."""
    rows = {}
    for name, (positive, *published_aucs) in THESIS.items():
        published = dict(zip(PUBLISHED_COLUMNS, published_aucs, strict=True))
        measured = {algorithm: mean_auc(name, positive, algorithm) for algorithm in ALGORITHMS}
        rows[name] = published | measured
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
