"""This module wraps the API in a scikit-learn estimator. It needs the `sklearn` extra."""

import warnings
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from auc45cli import api
from auc45cli.api.labels import LabelCodes
from auc45cli.arrays import Floats, normalize
from auc45cli.data.formats.typed import open_table
from auc45cli.data.source import ExpectedColumns
from auc45cli.errors import Auc45Error
from auc45cli.keywords import with_option_keywords
from auc45cli.options import EstimatorOptions, as_texts
from auc45cli.registry import Algorithm

# The API takes one table, so `y` and `sample_weight` are added to `X` under names that no feature is likely to have.
_LABEL_COLUMN = "auc45 label"
_WEIGHT_COLUMN = "auc45 weight"
_DEFAULT_TARGET_NAME = "y"


class AUC45Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """This classifier takes arrays, or DataFrames with text and missing values, and uses every column.

    Its parameters are those of `auc45cli.train`. `n_jobs` sets `jobs` in scikit-learn's way, where -1 is every core.
    `predict` aims at AUC, so it flags a row whose `predict_proba` is above the base rate rather than above a half.
    After `fit`, `model_` is the `auc45cli.Model`.

    `positive` is one label of `y` or several. If it merges labels into one of the model's two classes, `classes_` still
    has them all. They share that class's probability as they shared its training rows, and `predict` gives the
    commonest of them.
    """

    @with_option_keywords
    def __init__(
        self, algorithm: Algorithm = "auc45", *, n_jobs: int | None = None, **options: Unpack[EstimatorOptions]
    ) -> None:
        """Store the parameters unchanged, as scikit-learn requires. Their values are checked by `fit`."""
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        for name in EstimatorOptions.__annotations__:
            setattr(self, name, options.get(name))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn a model from the rows of `X` and their labels `y`, and return this estimator."""
        if y is None:
            raise ValueError("AUC45Classifier requires y to be passed, but the target y is None.")
        frame = self._to_frame(X, reset=True)
        target_name = _name_of_target(y)
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)

        codes = LabelCodes(self.classes_)
        options = self._training_options(frame, codes)
        if sample_weight is not None:
            if options["weight"] is not None:
                raise ValueError("Give sample_weight or the weight parameter, not both.")
            frame[_WEIGHT_COLUMN] = _as_row_weights(sample_weight, len(frame))
            options["weight"] = _WEIGHT_COLUMN
        frame[_LABEL_COLUMN] = pd.Categorical.from_codes(labels, pd.Index(codes.codes))
        try:
            model = api.train(frame, _LABEL_COLUMN, estimate=False, **options)
        except Auc45Error as error:
            raise type(error)(codes.decode(str(error)).replace(_LABEL_COLUMN, target_name)) from None
        self.model_ = codes.relabel(model, target_name)

        is_merged = len(model.schema.classes) < len(self.classes_)
        label_weights = np.bincount(labels, _weights_in(frame, options) if is_merged else None)
        belongs = np.equal.outer(np.arange(len(model.schema.classes)), model.schema.label_class)
        self._label_shares = normalize(belongs * label_weights)  # [the model's classes, `classes_`]
        return self

    def predict(self, X: Any) -> Any:
        """Return the predicted class of each row."""
        classes, _ = self._classes_and_scores(X)
        return self.classes_[self._label_shares.argmax(axis=1)[classes]]

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities of shape [rows, classes], with the classes in the order of `classes_`."""
        _, scores = self._classes_and_scores(X)
        probabilities: Floats = normalize(scores) @ self._label_shares
        return probabilities

    @property
    def feature_importances_(self) -> Floats:
        """Return each column's share of the total importance. A column that the model does not use has 0.

        The importance of a derived column is divided equally among the columns that it is computed from.
        """
        check_is_fitted(self)
        importances = self.model_.importance()
        for derivation in self.model_.schema.derivations:
            share = importances.get(derivation.name, 0.0) / len(derivation.inputs)
            importances |= {column.name: importances.get(column.name, 0.0) + share for column in derivation.inputs}
        return np.array([importances.get(name, 0.0) for name in self.model_.schema.names[: self.n_features_in_]])

    def _training_options(self, frame: pd.DataFrame, codes: LabelCodes) -> dict[str, Any]:
        """Translate the parameters into keywords for `auc45cli.train`."""
        options: dict[str, Any] = self.get_params() | {"jobs": self._n_threads()}
        del options["n_jobs"]
        if options["positive"] is not None:
            positives = codes.encode_positive(options["positive"])
            options["positive"] = positives[0] if len(positives) == 1 else positives
        # Every column but the time is meant as a feature, even one that looks like an identifier or a date.
        time_columns = as_texts(options["time"])
        features = [
            name
            for position, name in enumerate(frame.columns, 1)
            if name not in time_columns and str(position) not in time_columns
        ]
        options["keep"] = [*as_texts(options["keep"]), *features]
        return options

    def _n_threads(self) -> int | None:
        """Return the API's `jobs`. If both `n_jobs` and `jobs` are set, `n_jobs` is used."""
        jobs: int | None = self.jobs if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        return jobs

    def _classes_and_scores(self, X: Any) -> tuple[Any, Any]:
        """Return each row's predicted index into the model's classes, and its score for each of them."""
        check_is_fitted(self)
        frame = self._to_frame(X, reset=False)
        with self.model_.open_predictor(
            frame, {"decimal": self.decimal, "date_order": self.date_order, "jobs": self._n_threads()}
        ) as predictor:
            predictions = next(predictor.run(lambda batch: batch.predictions))
        for warning in predictor.warnings():
            warnings.warn(warning, stacklevel=3)
        return predictions.label, predictions.scores

    def _to_frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Return `X` as a DataFrame with the column names of training. With `reset`, record its columns as those."""
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = X.reset_index(drop=True)
        else:
            frame = pd.DataFrame(validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False))
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(frame.shape[1])])
        return frame.set_axis(list(names), axis=1)

    def __sklearn_tags__(self) -> Any:
        """Tell scikit-learn that the input may hold missing values and text."""
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags


def _name_of_target(y: Any) -> str:
    """Return the name of a Series, or of the one column of a DataFrame, or else the default."""
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    name = "" if len(names) != 1 or names[0] is None else str(names[0]).strip()
    return name or _DEFAULT_TARGET_NAME


def _weights_in(frame: pd.DataFrame, options: dict[str, Any]) -> Floats:
    """Return how many rows of the population each row stands for, by the columns of weights and of counts."""
    source = open_table(frame.head(0), ExpectedColumns())
    weights = np.ones(len(frame))
    for option in ("weight", "count"):
        for position in source.locate(as_texts(options[option]), option):
            weights *= pd.to_numeric(frame.iloc[:, position], errors="coerce").fillna(1).to_numpy(float)
    return weights


def _as_row_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Check the weights, and scale them up if those that are not zero average less than 1.

    The minimum size of a leaf is a weight. Weights that sum to 1, as in boosting, would otherwise allow no split.
    """
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have the shape ({n_rows},), not {weights.shape}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero.")
    mean_weight = np.abs(weights[weights != 0]).mean()
    scaled: Floats = weights / min(mean_weight, 1)
    return scaled
