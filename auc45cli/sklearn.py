"""A scikit-learn estimator round the API. It needs the `sklearn` extra."""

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
from auc45cli.arrays import Floats, normalize
from auc45cli.keywords import with_option_keywords
from auc45cli.options import EstimatorOptions, as_texts
from auc45cli.registry import Algorithm

_LABEL, _WEIGHT = "auc45 label", "auc45 weight"


class AUC45Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes arrays, or DataFrames with text and gaps, and uses every column.

    The parameters are `auc45cli.train`'s, and `n_jobs` is `jobs` as scikit-learn counts it.
    `predict` aims at AUC, so it flags a row whose `predict_proba` is above the base rate rather than above a half.
    After `fit`, `model_` is the `auc45cli.Model`.
    """

    @with_option_keywords
    def __init__(
        self, algorithm: Algorithm = "auc45", *, n_jobs: int | None = None, **options: Unpack[EstimatorOptions]
    ) -> None:
        self.algorithm, self.n_jobs = algorithm, n_jobs
        for name in EstimatorOptions.__annotations__:
            setattr(self, name, options.get(name))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is None:
            raise ValueError("AUC45Classifier requires y to be passed, but the target y is None.")
        frame, y = self._frame(X, reset=True), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        options = self.get_params() | {"jobs": self._jobs()}
        del options["n_jobs"]
        if options["positive"] is not None:
            if len(self.classes_) != 2 or options["positive"] not in self.classes_.tolist():
                raise ValueError(f"positive must be one of exactly two classes, not {options['positive']!r}.")
            options["positive"] = self.classes_.tolist().index(options["positive"])
        times = as_texts(options["time"])  # Every other column is meant as a feature, whatever it looks like.
        kept = [name for at, name in enumerate(frame.columns, 1) if name not in times and str(at) not in times]
        options["keep"] = [*as_texts(options["keep"]), *kept]
        if sample_weight is not None:
            if options["weight"] is not None:
                raise ValueError("Give sample_weight or the weight parameter, not both.")
            frame[_WEIGHT], options["weight"] = _as_row_weights(sample_weight, frame), _WEIGHT
        frame[_LABEL] = pd.Categorical(labels)
        self.model_ = api.train(frame, _LABEL, estimate=False, **options)
        return self

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the model's work."""
        check_is_fitted(self)
        normalize = self.model_.importance()
        return np.array([normalize.get(name, 0.0) for name in self.model_.schema.names[: self.n_features_in_]])

    def _jobs(self) -> int | None:
        jobs: int | None = self.jobs if self.n_jobs is None else effective_n_jobs(self.n_jobs)
        return jobs

    def predict(self, X: Any) -> Any:
        labels = self._answers(X)[0]
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Floats:
        return normalize(self._answers(X)[1])

    def _answers(self, X: Any) -> tuple[Any, Any]:
        check_is_fitted(self)
        with self.model_.open_predictor(
            self._frame(X, reset=False), {"decimal": self.decimal, "date_order": self.date_order, "jobs": self._jobs()}
        ) as predictor:
            answers = next(predictor.run(lambda done: done.predictions))
        for warning in predictor.warnings():
            warnings.warn(warning, stacklevel=3)
        return answers.label, answers.scores

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            frame = X.reset_index(drop=True)
        else:
            frame = pd.DataFrame(validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False))
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(frame.shape[1])])
        return frame.set_axis(list(names), axis=1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _as_row_weights(given: Any, frame: pd.DataFrame) -> Floats:
    """Leaf sizes are in weight, so weights that are only shares, as in boosting, are scaled up to average 1."""
    weights = check_array(given, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (len(frame),):
        raise ValueError(f"sample_weight must have the shape ({len(frame)},), not {weights.shape}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero.")
    scaled: Floats = weights / min(np.abs(weights[weights != 0]).mean(), 1)
    return scaled
