"""Budgets, costs and drift.

python benchmarks/decisions.py DATA budgets   # on the suite, against a tuned scikit-learn tree and a single threshold
python benchmarks/decisions.py DATA costs     # train on two months of card payments, and cost the third
python benchmarks/decisions.py DATA drift     # how many of the suite's test folds draw a warning
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier
from suite import fixed_folds, learner_for
from versus_sklearn import GRID, one_hot

import auc45cli
from auc45cli.data.training import load_training
from auc45cli.learn.fit import auc45

BUDGETS = {
    "max_fpr=0.05": lambda found, alarms, y: alarms <= 0.05 * (~y).sum(),
    "max_flagged=0.1": lambda found, alarms, y: found + alarms <= 0.1 * len(y),
    "min_precision=0.6": lambda found, alarms, y: found >= 0.6 * (found + alarms),
}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def best_cut(scores, y, allows):
    """The positives found, and the least score to flag."""
    cuts, step = np.unique(-scores, return_inverse=True)
    found, alarms = (np.bincount(step, rows).cumsum() for rows in (y, ~y))
    found = found * allows(found, alarms, y)
    return (found.max(), -cuts[found.argmax()]) if found.any() else (0, np.inf)


def budget_fold(name, data, held):
    warnings.simplefilter("ignore")
    x, y = one_hot(data), data.labels == data.positive
    trees = [
        DecisionTreeClassifier(class_weight="balanced", ccp_alpha=alpha, min_samples_leaf=leaf, random_state=0)
        for alpha, leaf in GRID
    ]
    scores = [cross_val_predict(tree, x[~held], y[~held], cv=FOLDS, method="predict_proba")[:, 1] for tree in trees]
    columns = [np.nan_to_num(way * one, nan=-np.inf) for one in data.values[data.n_categories == 0] for way in (1, -1)]
    rows = []
    for budget, allows in BUDGETS.items():
        cuts = [best_cut(one, y[~held], allows) for one in scores]
        best = int(np.argmax([found for found, _ in cuts]))
        tree = trees[best].fit(x[~held], y[~held])
        ours = auc45(data.take(np.flatnonzero(~held)), learner_for(f"auc45 {budget}")).classifier
        single = [(*best_cut(one[~held], y[~held], allows), one[held]) for one in columns]
        _, cut, values = max(single, key=lambda one: one[0], default=(0, np.inf, np.zeros(held.sum())))
        flags = {
            "auc45": (ours.predict(data.values, np.flatnonzero(held)).label == data.positive, ours.leaves),
            "scikit-learn": (tree.predict_proba(x[held])[:, 1] >= cuts[best][1], tree.get_n_leaves()),
            "one threshold": (values >= cut, 2),
        }
        for model, (flagged, leaves) in flags.items():
            truth = y[held]
            rates = flagged[truth].mean(), flagged[~truth].mean(), flagged.mean(), (flagged & truth).mean()
            rows.append((budget, model, name, len(data), *rates, leaves))
    return rows


def budgets(folder):
    jobs = (
        delayed(budget_fold)(name, data, held)
        for name, path, folds in fixed_folds(folder / "suite", [1, 2])
        for data in [load_training(path, {"positive": "positive"}).data]
        for held in folds
    )
    names = ["budget", "model", "set", "rows", "tpr", "fpr", "flagged", "right", "leaves"]
    sets = pd.DataFrame([row for rows in Parallel(-1)(jobs) for row in rows], columns=names).groupby(names[:3]).mean()
    sets["precision"] = sets.pop("right") / sets.flagged  # Of each set's pooled folds.
    print(sets.drop(columns="rows").groupby(names[:2]).mean().round(3).to_string())
    large = sets[sets.rows >= 1000].loc["max_fpr=0.05"]
    print("\nAt an FPR of 0.05, on sets of 1,000 rows or more. Our worst FPR:", large.fpr["auc45"].max().round(3))
    print(
        "Our least leads over one threshold:",
        (large.tpr["auc45"] - large.tpr["one threshold"]).nsmallest(3).round(3).to_dict(),
    )


def costs(folder):
    past, june = (pd.read_csv(folder / "fraud" / name) for name in ("april-may.csv.gz", "june.csv.gz"))
    prices = {"cost_miss": "TX_AMOUNT", "cost_alarm": 5}
    for options in (prices, *({"max_fpr": fpr} for fpr in (0.002, 0.003, 0.005, 0.008, 0.012))):
        model = auc45cli.train(past, estimate=False, **options)
        print(options, round(model.evaluate(june, **prices).cost), f"{model.leaves} leaves")
    columns = [column.name for column in model.schema.columns]
    (x, y, cost), (new_x, new_y, new_cost) = (
        (rows[columns], rows.TX_FRAUD, np.where(rows.TX_FRAUD, rows.TX_AMOUNT, 5)) for rows in (past, june)
    )
    trees = [
        DecisionTreeClassifier(max_leaf_nodes=leaves, min_samples_leaf=least, random_state=0)
        for leaves in (4, 8, 16, 32)
        for least in (5, 50)
    ]
    answers = (cross_val_predict(tree, x, y, cv=FOLDS, params={"sample_weight": cost}, n_jobs=-1) for tree in trees)
    tree = trees[int(np.argmin([cost[one != y].sum() for one in answers]))].fit(x, y, sample_weight=cost)
    print("scikit-learn, weighted by cost and tuned:", round(new_cost[tree.predict(new_x) != new_y].sum()))


def draws_warning(path, held):
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    return bool(auc45cli.train(rows[~held], positive="positive", estimate=False, jobs=1).drift(rows[held])["moved"])


def drift(folder):
    folds = [(path, held) for _, path, some in fixed_folds(folder / "suite", [1, 2]) for held in some]
    print(sum(Parallel(-1)(delayed(draws_warning)(*fold) for fold in folds)), "of", len(folds), "test folds")


if __name__ == "__main__":
    {"budgets": budgets, "costs": costs, "drift": drift}[sys.argv[2]](Path(sys.argv[1]))
