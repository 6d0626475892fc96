"""This module trains and tests a scikit-learn classifier or pipeline on one fold of a comparison."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from auc45cli.arrays import Floats, Ints
from auc45cli.data.dataset import Dataset
from auc45cli.data.schema import Schema
from auc45cli.errors import DataError
from auc45cli.experiment.study.variants import Estimator
from auc45cli.learn.folds import Fold
from auc45cli.metrics.held_out import HeldOutPredictions


def run_estimator(
    estimator: Estimator, data: Dataset, schema: Schema, fold: Fold, seed: int
) -> tuple[HeldOutPredictions, float]:
    """Return an estimator's predictions for the held-out rows, and its number of leaves, or NaN if it is not a tree.

    The estimator gets the least preprocessed table that it accepts. Raise DataError if it accepts none.
    """
    train = fold.train
    held = fold.test
    classes = pd.Index(schema.typed_classes)
    labels = classes.take(data.labels[train]).to_numpy()
    fit_keywords = {} if data.weights is None else {_weight_keyword(estimator): data.weights[train]}
    messages: list[str] = []
    for table in _tables_to_try(data, schema, train):
        try:
            fitted = _clone_with_seed(estimator, seed).fit(table.iloc[train], labels, **fit_keywords)
            predicted = classes.get_indexer(np.ravel(fitted.predict(table.iloc[held])))
        except (ValueError, TypeError) as error:
            first_line = str(error).strip().partition("\n")[0]
            if first_line not in messages:
                messages.append(first_line)
            continue
        if predicted.min() < 0:
            raise DataError("it predicts a value that is not one of the classes.")
        scores = _class_scores(fitted, table.iloc[held], classes, predicted)
        last_step = fitted[-1] if isinstance(fitted, Pipeline) else fitted
        leaves = last_step.get_n_leaves() if hasattr(last_step, "get_n_leaves") else np.nan
        return HeldOutPredictions.for_rows(data, held, predicted, scores), leaves
    raise DataError(" Then: ".join(messages))


def _tables_to_try(data: Dataset, schema: Schema, train: Ints) -> Iterator[pd.DataFrame]:
    """Yield the table as it is, then one-hot encoded, and then also with missing values imputed.

    A step is skipped if it would change nothing. A missing value gets its column's median over the training rows.
    """
    table = pd.DataFrame(data.values.T, columns=[column.name for column in schema.columns])
    for column, values in zip(schema.columns, data.values, strict=True):
        if column.kind == "nominal":  # A category that occurs only in a test file counts as missing.
            codes = np.where(values < len(column.values), values, -1).astype(int)
            table[column.name] = pd.Categorical.from_codes(codes, column.values)
    yield table
    if data.n_categories.any():
        table = pd.get_dummies(table, dtype=float)
        yield table
    if table.isna().any(axis=None):
        medians = table.iloc[train].median().fillna(0)
        yield table.fillna(medians)


def _clone_with_seed(estimator: Estimator, seed: int) -> Estimator:
    """Return an unfitted copy in which every unset `random_state` is the seed, so that results are reproducible."""
    unset = [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(unset, seed))


def _weight_keyword(estimator: Estimator) -> str:
    """Return the keyword by which `fit` takes row weights. A pipeline passes them to its last step."""
    if isinstance(estimator, Pipeline):
        last_step_name = estimator.steps[-1][0]
        return f"{last_step_name}__{_weight_keyword(estimator[-1])}"
    # A meta-estimator, such as a grid search, takes `**params` and passes them on.
    if not has_fit_parameter(estimator, "sample_weight") and not has_fit_parameter(estimator, "params"):
        raise DataError("the rows have weights, but its fit method takes no sample_weight.")
    return "sample_weight"


def _class_scores(fitted: Estimator, table: pd.DataFrame, classes: pd.Index, predicted: Ints) -> Floats:
    """Return scores of shape [rows, classes]. They need not be probabilities, as they serve only to rank the rows."""
    if hasattr(fitted, "predict_proba"):
        fitted_scores = fitted.predict_proba(table)
    elif hasattr(fitted, "decision_function"):
        fitted_scores = fitted.decision_function(table)
        if fitted_scores.ndim == 1:  # With two classes, scikit-learn scores only the second.
            fitted_scores = np.column_stack([-fitted_scores, fitted_scores])
    else:
        return np.eye(len(classes))[predicted]
    # The estimator has its own order of the classes, and lacks any class that had no training rows.
    scores = np.zeros((len(table), len(classes)))
    scores[:, classes.get_indexer(fitted.classes_)] = fitted_scores
    return scores
