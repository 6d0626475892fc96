"""This script does a whole job with another library, as a user of that library would, for speed.py to time.

python benchmarks/peer.py sklearn|sklearn_predict|ydf|lightgbm FILE [MODEL]

Each function imports its own library, so that a job's time includes no other library's import.
"""

import pickle
import sys

import pandas as pd


def read(path):
    """Return the features and the labels in a CSV file."""
    frame = pd.read_csv(path, engine="pyarrow")
    return frame, frame.pop("class")


def as_categories(frame):
    """Return the frame with every column that is not numeric made categorical."""
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


def balanced_weights(y):
    """Return row weights that give every class the same total."""
    return (len(y) / y.nunique() / y.map(y.value_counts())).astype(float)


def sklearn(path, model=None):
    """Train a tree, and save it if `model` is a path. Categories become codes, which is quicker than one-hot."""
    from sklearn.tree import DecisionTreeClassifier

    x, y = read(path)
    x = as_categories(x).apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    tree = DecisionTreeClassifier(class_weight="balanced", random_state=0).fit(x, pd.factorize(y)[0])
    if model:
        with open(model, "wb") as stream:
            pickle.dump(tree, stream)


def sklearn_predict(path, model):
    """Print each row with the prediction and score of a tree that `sklearn` saved."""
    with open(model, "rb") as stream:
        tree = pickle.load(stream)
    x, y = read(path)
    scores = tree.predict_proba(x)
    x.assign(**{"class": y}, prediction=scores.argmax(axis=1), score=scores[:, 1]).to_csv(sys.stdout, index=False)


def ydf(path):
    """Train one CART tree with Yggdrasil Decision Forests."""
    import ydf

    x, y = read(path)
    ydf.verbose(0)
    ydf.CartLearner(label="class", weights="weight").train(x.assign(**{"class": y}, weight=balanced_weights(y)))


def lightgbm(path):
    """Train one boosting round, which is a tree for each class if there are many. It searches only binned values."""
    import lightgbm

    x, y = read(path)
    task = {"objective": "binary"} if y.nunique() == 2 else {"objective": "multiclass", "num_class": y.nunique()}
    data = lightgbm.Dataset(as_categories(x), pd.factorize(y)[0], weight=balanced_weights(y))
    lightgbm.train(task | {"verbose": -1}, data, num_boost_round=1)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
