"""Macro recall on many-class sets, against a class-balanced scikit-learn tree, pruned by cross-validation.

python benchmarks/versus_sklearn.py DATA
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
from suite import learner_for

from auc45cli.data.training import load_training
from auc45cli.learn.fit import auc45
from auc45cli.learn.folds import FoldSplitter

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
    parts = [
        v[:, None] == np.arange(n) if n else v[:, None] for v, n in zip(data.values, data.n_categories, strict=True)
    ]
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


def ours(data, held, specs):
    models = {spec: auc45(data.take(np.flatnonzero(~held)), learner_for(spec)).classifier for spec in specs}
    return {
        spec: (model.predict(data.values, np.flatnonzero(held)).label, model.leaves) for spec, model in models.items()
    }


def main(folder, *specs):
    means = {}
    for name, path in MANY.items():
        data = load_training(Path(folder, path), {"target": 10} if name == "yeast" else {}).data
        folds = [fold for seed in (1, 2) for fold in FoldSplitter(data, seed).cross_validation(5).folds]
        jobs = (
            delayed(recall_fold)(data, fold.part == fold.held_part, specs or ("auc45", "auc45-distilled"))
            for fold in folds
        )
        means[name] = pd.DataFrame(Parallel(-1)(jobs)).mean()
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
