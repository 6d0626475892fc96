"""A scikit-learn classifier or pipeline on one of our folds."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.errors import DataError
from auc45cli.learn.folds import Fold
from auc45cli.metrics.held_out import HeldOutPredictions


def run_outside(
    estimator: Any, data: Dataset, schema: Schema, fold: Fold, seed: int
) -> tuple[HeldOutPredictions, float]:
    """Its answers for the held-out rows, and its leaves if it has any. It gets the plainest table that it accepts."""
    train, held, classes = fold.train, fold.held, pd.Index(schema.typed_classes)
    labels, faults = classes.take(data.labels[train]).to_numpy(), list[Exception]()
    weights = {} if data.weights is None else {_weight_keyword(estimator): data.weights[train]}
    for table in _tables(data, schema, train):
        try:
            fitted = _seeded(estimator, seed).fit(table.iloc[train], labels, **weights)
            predicted = classes.get_indexer(np.ravel(fitted.predict(table.iloc[held])))
        except (ValueError, TypeError) as error:
            faults.append(error)
            continue
        if predicted.min() < 0:
            raise DataError("it predicts something that is no class.")
        scores = _scores(fitted, table.iloc[held], classes, predicted)
        last = fitted[-1] if isinstance(fitted, Pipeline) else fitted
        leaves = last.get_n_leaves() if hasattr(last, "get_n_leaves") else np.nan
        return HeldOutPredictions.for_rows(data, held, predicted, scores), leaves
    raise DataError(" Then: ".join(dict.fromkeys(str(fault).strip().partition("\n")[0] for fault in faults)))


def _tables(data: Dataset, schema: Schema, train: Ints) -> Iterator[pd.DataFrame]:
    """As it is; then with a column of 0 and 1 for each category; then also with training's medians in the gaps."""
    table = pd.DataFrame(data.values.T, columns=[column.name for column in schema.columns])
    for column, values in zip(schema.columns, data.values, strict=True):
        if column.kind == "nominal":  # A category that only a test file has counts as a gap.
            codes = np.where(values < len(column.values), values, -1).astype(int)
            table[column.name] = pd.Categorical.from_codes(codes, column.values)
    yield table
    if data.n_categories.any():
        yield (table := pd.get_dummies(table, dtype=float))
    if table.isna().any(axis=None):
        yield table.fillna(table.iloc[train].median().fillna(0))


def _seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, which gives the same result each time."""
    unset = [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _weight_keyword(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return f"{estimator.steps[-1][0]}__{_weight_keyword(estimator[-1])}"
    if not has_fit_parameter(estimator, "sample_weight") and not has_fit_parameter(estimator, "params"):
        raise DataError("the rows have weights, and it takes none.")
    return "sample_weight"


def _scores(fitted: Any, table: pd.DataFrame, classes: pd.Index, predicted: Ints) -> Floats:
    """[rows, classes]. Only their order within a class matters."""
    if hasattr(fitted, "predict_proba"):
        own = fitted.predict_proba(table)
    elif hasattr(fitted, "decision_function"):
        own = fitted.decision_function(table)
        own = np.column_stack([-own, own]) if own.ndim == 1 else own
    else:
        return np.eye(len(classes))[predicted]
    scores = np.zeros((len(table), len(classes)))
    scores[:, classes.get_indexer(fitted.classes_)] = own
    return scores
