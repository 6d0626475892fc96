"""The thesis's table: test AUC on five UCI sets, as a mean over stratified splits that hold out a third."""

from pathlib import Path

import numpy as np
import pandas as pd

import auc45cli

DATASETS = Path(__file__).parents[1] / "datasets"
SPLITS = 10
# The positive class, and the thesis's C4.5, cost-sensitive C4.5 and AUC4.5.
THESIS = {
    "car": ("vgood", 0.787, 0.953, 1.000),
    "nursery": ("very_recom", 0.759, 0.963, 0.971),
    "ecoli": ("om", 0.843, 0.890, 0.905),
    "contraceptive": ("2", 0.574, 0.621, 0.616),
    "tic-tac-toe": ("negative", 0.784, 0.789, 0.829),
}


def mean_auc(name, positive, algorithm):
    path = DATASETS / f"{name}.csv"
    return np.mean(
        [auc45cli.evaluate(path, None, positive, algorithm, holdout=1 / 3, seed=s).auc for s in range(SPLITS)]
    )


if __name__ == "__main__":
    table = pd.DataFrame(
        {
            name: dict(zip(("thesis C4.5", "thesis cost", "thesis AUC4.5"), published, strict=True))
            | {one: mean_auc(name, positive, one) for one in ("c45", "c45-cost", "auc45-paper", "auc45")}
            for name, (positive, *published) in THESIS.items()
        }
    ).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
