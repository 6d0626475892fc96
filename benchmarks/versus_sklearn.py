"""Against a class-balanced scikit-learn tree, pruned by cross-validation, on the same folds.

python benchmarks/versus_sklearn.py DATA classes   # macro recall on many-class sets
python benchmarks/versus_sklearn.py DATA fpr       # TPR under an FPR budget of 0.05, on the suite
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.tree import DecisionTreeClassifier
from suite import fixed_folds, settings_of

from auc45cli.data.training import load_training
from auc45cli.learn.fit import auc45
from auc45cli.learn.splitter import Splitter

BUDGET = 0.05
GRID = [(alpha, leaf) for alpha in (0, 0.0003, 0.001, 0.003, 0.01, 0.03) for leaf in (1, 3, 10, 30)]
MANY = {
    "glass": "files/weka/glass.arff",
    "soybean": "files/weka/soybean.arff",
    "hypothyroid": "files/weka/hypothyroid.arff",
    "yeast": "files/uci/yeast.data",
    "ecoli": "thesis/ecoli.csv",
    "car": "thesis/car.csv",
    "nursery": "thesis/nursery.csv",
}


def one_hot(data):
    parts = [v[:, None] == np.arange(n) if n else v[:, None] for v, n in zip(data.values, data.levels, strict=True)]
    return np.hstack(parts).astype(float)


def tuned(x, y, judge):
    """The best tree by `judge`, which gives a merit and anything else from held-out probabilities."""
    trees = [
        DecisionTreeClassifier(class_weight="balanced", ccp_alpha=a, min_samples_leaf=n, random_state=0)
        for a, n in GRID
    ]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    verdicts = [judge(cross_val_predict(tree, x, y, cv=folds, method="predict_proba")) for tree in trees]
    best = max(range(len(trees)), key=lambda at: verdicts[at][0])
    return trees[best].fit(x, y), verdicts[best][1]


def recall_fold(data, held, specs):
    warnings.simplefilter("ignore")
    x, y = one_hot(data), data.labels
    present = np.unique(y[~held])
    tree, _ = tuned(x[~held], y[~held], lambda p: (balanced_accuracy_score(y[~held], present[p.argmax(axis=1)]), None))
    found = {"scikit-learn": (tree.predict(x[held]), tree.get_n_leaves())} | ours(data, held, specs)
    return {(name, "recall"): balanced_accuracy_score(y[held], labels) for name, (labels, _) in found.items()} | {
        (name, "leaves"): leaves for name, (_, leaves) in found.items()
    }


def fpr_fold(data, held, specs):
    x, y = one_hot(data), data.labels == data.positive

    def within_budget(probabilities):
        score, truth = probabilities[:, 1], y[~held]
        cut = np.sort(score[~truth])[::-1][int(BUDGET * (~truth).sum())]
        return (score[truth] > cut).mean(), cut

    tree, cut = tuned(x[~held], y[~held], within_budget)
    flags = {"scikit-learn": tree.predict_proba(x[held])[:, 1] > cut}
    flags |= {name: labels == data.positive for name, (labels, _) in ours(data, held, specs).items()}
    return {
        (name, rate): one[rows].mean()
        for name, one in flags.items()
        for rate, rows in (("tpr", y[held]), ("fpr", ~y[held]))
    }


def ours(data, held, specs):
    models = {spec: auc45(data.take(np.flatnonzero(~held)), settings_of(spec)).classifier for spec in specs}
    return {
        spec: (model.answer(data.values, np.flatnonzero(held)).label, model.leaves) for spec, model in models.items()
    }


def main(folder, job, *specs):
    sets = {}
    if job == "classes":
        score, specs = recall_fold, specs or ("auc45", "auc45-distilled")
        for name, path in MANY.items():
            data = load_training(Path(folder, path), {"target": 10} if name == "yeast" else {}).data
            sets[name] = (
                data,
                [
                    fold.part == fold.held_part
                    for seed in (1, 2)
                    for fold in Splitter(data, seed).cross_validation(5).folds
                ],
            )
    else:
        score, specs = fpr_fold, specs or (f"auc45 max_fpr={BUDGET}",)
        for name, path, folds in fixed_folds(Path(folder, "suite"), [1, 2]):
            sets[name] = load_training(path, {"positive": "positive"}).data, folds
    means = {
        name: pd.DataFrame(Parallel(-1)(delayed(score)(data, held, specs) for held in folds)).mean()
        for name, (data, folds) in sets.items()
    }
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
