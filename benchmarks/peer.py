"""One peer's whole job, as its user would script it: python benchmarks/peer.py NAME FILE [MODEL]"""

import pickle
import sys

import pandas as pd


def read(path):
    frame = pd.read_csv(path, engine="pyarrow")
    return frame, frame.pop("class")


def as_categories(frame):
    return frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))


def balanced(y):
    return (len(y) / y.nunique() / y.map(y.value_counts())).astype(float)


def sklearn(path, model=None):
    """Categories as integer codes, which is quicker for it than one column each."""
    from sklearn.tree import DecisionTreeClassifier

    x, y = read(path)
    x = as_categories(x).apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    tree = DecisionTreeClassifier(class_weight="balanced", random_state=0).fit(x, pd.factorize(y)[0])
    if model:
        with open(model, "wb") as stream:
            pickle.dump(tree, stream)


def sklearn_predict(path, model):
    with open(model, "rb") as stream:
        tree = pickle.load(stream)
    x, y = read(path)
    scores = tree.predict_proba(x)
    x.assign(**{"class": y}, prediction=scores.argmax(axis=1), score=scores[:, 1]).to_csv(sys.stdout, index=False)


def ydf(path):
    import ydf

    x, y = read(path)
    ydf.verbose(0)
    ydf.CartLearner(label="class", weights="weight").train(x.assign(**{"class": y}, weight=balanced(y)))


def lightgbm(path):
    """Binned, so not exact. With many classes it grows one tree for each."""
    import lightgbm

    x, y = read(path)
    task = {"objective": "binary"} if y.nunique() == 2 else {"objective": "multiclass", "num_class": y.nunique()}
    data = lightgbm.Dataset(as_categories(x), pd.factorize(y)[0], weight=balanced(y))
    lightgbm.train(task | {"verbose": -1}, data, num_boost_round=1)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
