"""A scikit-learn estimator round the API. It needs the `sklearn` extra."""

import warnings
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from auc45cli import api
from auc45cli.arrays import Floats, shares
from auc45cli.keywords import spelt_out
from auc45cli.options import Algorithm, EstimatorOptions

_LABEL = "auc45 label"


class AUC45Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes arrays, or DataFrames with text and gaps. The parameters are `auc45cli.train`'s.

    `predict` aims at AUC, so it flags a row whose `predict_proba` is above the base rate rather than above a half.
    After `fit`, `model_` is the `auc45cli.Model`.
    """

    @spelt_out
    def __init__(self, algorithm: Algorithm = "auc45", **options: Unpack[EstimatorOptions]) -> None:
        self.algorithm = algorithm
        for name in EstimatorOptions.__annotations__:
            setattr(self, name, options.get(name))

    def fit(self, X: Any, y: Any) -> Self:
        if y is None:
            raise ValueError("AUC45Classifier requires y to be passed, but the target y is None.")
        frame, y = self._frame(X, reset=True), column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        options = self.get_params()
        if options["positive"] is not None:
            if len(self.classes_) != 2 or options["positive"] not in self.classes_.tolist():
                raise ValueError(f"positive must be one of exactly two classes, not {options['positive']!r}.")
            options["positive"] = self.classes_.tolist().index(options["positive"])
        # An array's columns are all meant as features; a DataFrame may still hold its keys.
        if not isinstance(X, pd.DataFrame):
            options["keep"] = list(frame.columns)
        frame[_LABEL] = pd.Categorical(labels)
        self.model_ = api.train(frame, _LABEL, estimate=False, **options)
        return self

    def predict(self, X: Any) -> Any:
        labels = self._answers(X)[0]
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Floats:
        return shares(self._answers(X)[1])

    def _answers(self, X: Any) -> tuple[Any, Any]:
        check_is_fitted(self)
        with self.model_.predictor(
            self._frame(X, reset=False), {name: getattr(self, name) for name in ("decimal", "date_order", "jobs")}
        ) as predictor:
            answers = next(predictor.run(lambda done: done.answers))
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
