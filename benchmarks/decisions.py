"""This script measures how well models keep to budgets, minimise costs and avoid false warnings of drift.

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
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier
from suite import fixed_folds, learner_for
from versus_sklearn import FOLDS, candidate_trees, one_hot

import auc45cli
from auc45cli.data.training import load_training
from auc45cli.learn.fit import auc45

# Each function says whether so many true and false positives are within the budget. `y` is True for positive rows.
BUDGETS = {
    "max_fpr=0.05": lambda tp, fp, y: fp <= 0.05 * (~y).sum(),
    "max_flagged=0.1": lambda tp, fp, y: tp + fp <= 0.1 * len(y),
    "min_precision=0.6": lambda tp, fp, y: tp >= 0.6 * (tp + fp),
}
FALSE_ALARM_COST = 5  # A missed fraud costs the amount of the payment.


def best_threshold(scores, y, is_within_budget):
    """Return the most true positives that a threshold finds within the budget, and the lowest score that it flags."""
    negated_scores, rank = np.unique(-scores, return_inverse=True)
    tp = np.bincount(rank, y).cumsum()
    fp = np.bincount(rank, ~y).cumsum()
    tp = tp * is_within_budget(tp, fp, y)
    if not tp.any():
        return 0, np.inf
    return tp.max(), -negated_scores[tp.argmax()]


def flag_by_one_threshold(data, held, is_within_budget):
    """Return which held-out rows are flagged by the best threshold on any one numeric column, in either direction."""
    y = data.labels[~held] == data.positive
    most_tp = -1
    flagged = np.zeros(held.sum(), bool)
    for column in data.values[data.n_categories == 0]:
        for direction in (1, -1):
            scores = np.nan_to_num(direction * column, nan=-np.inf)
            tp, threshold = best_threshold(scores[~held], y, is_within_budget)
            if tp > most_tp:
                most_tp = tp
                flagged = scores[held] >= threshold
    return flagged


def score_budgets_on_fold(name, data, held):
    """Return a row of test figures for each budget and kind of model. `held` is True for the test rows."""
    warnings.simplefilter("ignore")
    x = one_hot(data)
    y = data.labels == data.positive
    trees = candidate_trees()
    tree_scores = [
        cross_val_predict(tree, x[~held], y[~held], cv=FOLDS, method="predict_proba")[:, 1] for tree in trees
    ]
    rows = []
    for budget, is_within_budget in BUDGETS.items():
        tp_and_thresholds = [best_threshold(scores, y[~held], is_within_budget) for scores in tree_scores]
        best = int(np.argmax([tp for tp, _ in tp_and_thresholds]))
        _, threshold = tp_and_thresholds[best]
        tree = trees[best].fit(x[~held], y[~held])
        ours = auc45(data.take(np.flatnonzero(~held)), learner_for(f"auc45 {budget}")).classifier
        flags_and_leaves = {
            "auc45": (ours.predict(data.values, np.flatnonzero(held)).label == data.positive, ours.leaves),
            "scikit-learn": (tree.predict_proba(x[held])[:, 1] >= threshold, tree.get_n_leaves()),
            "one threshold": (flag_by_one_threshold(data, held, is_within_budget), 2),
        }
        is_positive = y[held]
        for model, (flagged, leaves) in flags_and_leaves.items():
            rows.append(
                {
                    "budget": budget,
                    "model": model,
                    "set": name,
                    "rows": len(data),
                    "tpr": flagged[is_positive].mean(),
                    "fpr": flagged[~is_positive].mean(),
                    "flagged": flagged.mean(),
                    "tp_share": (flagged & is_positive).mean(),
                    "leaves": leaves,
                }
            )
    return rows


def budgets(folder):
    """Print the mean test figures of each kind of model under each budget."""
    jobs = []
    for name, path, folds in fixed_folds(folder / "suite", [1, 2]):
        data = load_training(path, {"positive": "positive"}).data
        jobs += [delayed(score_budgets_on_fold)(name, data, held) for held in folds]
    results = pd.DataFrame([row for rows in Parallel(-1)(jobs) for row in rows])
    sets = results.groupby(["budget", "model", "set"]).mean()
    # Precision is pooled over a set's folds, because it is undefined on a fold where nothing is flagged.
    sets["precision"] = sets.pop("tp_share") / sets.flagged
    print(sets.drop(columns="rows").groupby(["budget", "model"]).mean().round(3).to_string())
    large = sets[sets.rows >= 1000].loc["max_fpr=0.05"]
    print("\nAt an FPR of 0.05, on sets of 1,000 rows or more. Our worst FPR:", large.fpr["auc45"].max().round(3))
    leads = large.tpr["auc45"] - large.tpr["one threshold"]
    print("Our smallest leads over one threshold:", leads.nsmallest(3).round(3).to_dict())


def mistake_costs(payments):
    """Return what it would cost to misclassify each payment."""
    return np.where(payments.TX_FRAUD, payments.TX_AMOUNT, FALSE_ALARM_COST)


def costs(folder):
    """Print the cost in June of models trained on April and May: for costs, for FPR budgets, and by scikit-learn."""
    past = pd.read_csv(folder / "fraud" / "april-may.csv.gz")
    june = pd.read_csv(folder / "fraud" / "june.csv.gz")
    cost_options = {"cost_miss": "TX_AMOUNT", "cost_alarm": FALSE_ALARM_COST}
    budget_options = [{"max_fpr": fpr} for fpr in (0.002, 0.003, 0.005, 0.008, 0.012)]
    for options in (cost_options, *budget_options):
        model = auc45cli.train(past, estimate=False, **options)
        print(options, round(model.evaluate(june, **cost_options).cost), f"{model.leaves} leaves")

    columns = [column.name for column in model.schema.columns]
    x = past[columns]
    y = past.TX_FRAUD
    row_costs = mistake_costs(past)
    trees = [
        DecisionTreeClassifier(max_leaf_nodes=max_leaves, min_samples_leaf=min_leaf, random_state=0)
        for max_leaves in (4, 8, 16, 32)
        for min_leaf in (5, 50)
    ]

    def cross_validated_cost(tree):
        predicted = cross_val_predict(tree, x, y, cv=FOLDS, params={"sample_weight": row_costs}, n_jobs=-1)
        return row_costs[predicted != y].sum()

    tree = min(trees, key=cross_validated_cost).fit(x, y, sample_weight=row_costs)
    is_wrong = tree.predict(june[columns]) != june.TX_FRAUD
    print("scikit-learn, weighted by cost and tuned:", round(mistake_costs(june)[is_wrong].sum()))


def warns_of_drift(path, held):
    """Return whether a fold's test rows are said to have drifted. The folds are random, so that is a false alarm."""
    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    model = auc45cli.train(rows[~held], positive="positive", estimate=False, jobs=1)
    return bool(model.drift(rows[held])["moved"])


def drift(folder):
    """Print how many of the suite's test folds get a warning of drift."""
    jobs = [
        delayed(warns_of_drift)(path, held)
        for _, path, folds in fixed_folds(folder / "suite", [1, 2])
        for held in folds
    ]
    print(sum(Parallel(-1)(jobs)), "of", len(jobs), "test folds")


if __name__ == "__main__":
    benchmark = {"budgets": budgets, "costs": costs, "drift": drift}[sys.argv[2]]
    benchmark(Path(sys.argv[1]))
