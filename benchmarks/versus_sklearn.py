"""This script compares our macro recall on multiclass sets with that of a tuned, class-balanced scikit-learn tree.

python benchmarks/versus_sklearn.py DATA [SPEC ...]

A SPEC is an algorithm with any options, as in suite.py.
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

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)  # These folds tune scikit-learn's tree.
MULTICLASS_SETS = {
    "glass": "files/weka/glass.arff",
    "soybean": "files/weka/soybean.arff",
    "hypothyroid": "files/weka/hypothyroid.arff",
    "yeast": "files/uci/yeast.data",
    "ecoli": "thesis/ecoli.csv",
    "car": "thesis/car.csv",
    "nursery": "thesis/nursery.csv",
}


def one_hot(data):
    """Return the values with the shape [rows, features], where each category is a feature of zeros and ones."""
    parts = []
    for values, n_categories in zip(data.values, data.n_categories, strict=True):
        column = values[:, None]
        parts.append(column == np.arange(n_categories) if n_categories else column)
    return np.hstack(parts).astype(float)


def candidate_trees():
    """Return an unfitted, class-balanced scikit-learn tree for each point of the tuning grid."""
    return [
        DecisionTreeClassifier(class_weight="balanced", ccp_alpha=alpha, min_samples_leaf=min_leaf, random_state=0)
        for alpha in (0, 0.0003, 0.001, 0.003, 0.01, 0.03)
        for min_leaf in (1, 3, 10, 30)
    ]


def fit_tuned_tree(x, y):
    """Fit and return the candidate tree that has the best cross-validated macro recall."""
    classes = np.unique(y)

    def macro_recall(tree):
        probabilities = cross_val_predict(tree, x, y, cv=FOLDS, method="predict_proba")
        return balanced_accuracy_score(y, classes[probabilities.argmax(axis=1)])

    return max(candidate_trees(), key=macro_recall).fit(x, y)


def score_fold(data, held, specs):
    """Return the macro recall and the leaves of each model on one fold. `held` is True for the test rows."""
    warnings.simplefilter("ignore")
    x = one_hot(data)
    y = data.labels
    tree = fit_tuned_tree(x[~held], y[~held])
    recalls = {("scikit-learn", "recall"): balanced_accuracy_score(y[held], tree.predict(x[held]))}
    leaves = {("scikit-learn", "leaves"): tree.get_n_leaves()}
    for spec in specs:
        classifier = auc45(data.take(np.flatnonzero(~held)), learner_for(spec)).classifier
        predicted = classifier.predict(data.values, np.flatnonzero(held)).label
        recalls[spec, "recall"] = balanced_accuracy_score(y[held], predicted)
        leaves[spec, "leaves"] = classifier.leaves
    return recalls | leaves


def main(folder, *specs):
    """Print each set's mean figures over two repeats of 5-fold cross-validation."""
    specs = specs or ("auc45", "auc45-distilled")
    means = {}
    for name, path in MULTICLASS_SETS.items():
        data = load_training(Path(folder, path), {"target": 10} if name == "yeast" else {}).data
        folds = [fold for seed in (1, 2) for fold in FoldSplitter(data, seed).cross_validation(5).folds]
        jobs = (delayed(score_fold)(data, fold.part == fold.test_part, specs) for fold in folds)
        means[name] = pd.DataFrame(Parallel(-1)(jobs)).mean()
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
