"""These tests check that `AUC45Classifier` works as a scikit-learn estimator."""

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import mixed_frame

import auc45cli
from auc45cli.options import FileOptions
from auc45cli.sklearn import AUC45Classifier

EXPECTED_FAILURES = {"check_sample_weight_equivalence_on_dense_data": "Repeated rows go to different folds."}


@parametrize_with_checks([AUC45Classifier()], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_it_passes_the_estimator_checks(estimator, check):
    check(estimator)


def test_a_grid_search_works_on_text_and_missing_values():
    frame = mixed_frame()
    pipeline = make_pipeline(FunctionTransformer(), AUC45Classifier())
    search = GridSearchCV(pipeline, {"auc45classifier__max_leaves": [1, 10]}, scoring="roc_auc", cv=3)
    search.fit(frame.drop(columns="y"), frame.y)
    assert search.best_params_ == {"auc45classifier__max_leaves": 10}
    assert search.best_score_ > 0.8
    assert set(search.predict(frame.drop(columns="y"))) == {"no", "yes"}


def test_it_has_every_option_of_train_that_is_not_about_files_or_reports():
    excluded = {
        "data",
        "target",
        "test",
        "from_rules",
        "estimate",
        "show_splits",
        "progress",
        "beta",
        *FileOptions.__annotations__,
    }
    train_parameters = set(inspect.signature(auc45cli.train).parameters)
    assert set(AUC45Classifier().get_params()) - {"n_jobs"} == train_parameters - excluded


def test_it_fits_the_same_model_as_train():
    frame = mixed_frame().assign(w=np.arange(600) % 3, g=np.arange(600) // 4)
    options = {"algorithm": "auc45-paper", "valid_fraction": 0.5, "ignore": "n", "weight": "w", "group": "g", "na": "M"}
    estimator = AUC45Classifier(**options).fit(frame.drop(columns="y"), frame.y)
    expected = auc45cli.train(frame, "y", **options).predict(frame)
    assert estimator.predict(frame.drop(columns="y")).tolist() == expected.prediction.tolist()
    assert estimator.predict_proba(frame.drop(columns="y"))[:, 1] == pytest.approx(expected.score)


def test_a_misspelt_parameter_gets_a_suggestion():
    with pytest.raises(auc45cli.UsageError, match="Did you mean 'max_leaves'"):
        AUC45Classifier(max_leafs=3)


def test_sample_weight_acts_like_a_column_of_weights():
    frame = mixed_frame()
    weights = np.arange(600) % 3 + 1.0
    estimator = AUC45Classifier(n_jobs=-1).fit(frame.drop(columns="y"), frame.y, sample_weight=weights)
    expected = auc45cli.train(frame.assign(w=weights), "y", weight="w")
    assert estimator.predict_proba(frame.drop(columns="y"))[:, 1] == pytest.approx(expected.predict(frame).score)
    assert dict(zip(frame, estimator.feature_importances_, strict=False)) == {"size": 0} | expected.importance()


@pytest.mark.parametrize("algorithm", ["auc45", "c45"])
def test_it_works_inside_boosting_and_feature_elimination(algorithm):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1600, 6))
    y = x[:, 1] + x[:, 4] > 0.5
    stump = AUC45Classifier(algorithm, max_depth=1)
    boosted = AdaBoostClassifier(stump, n_estimators=15).fit(x[:600], y[:600])
    assert boosted.score(x[600:], y[600:]) > stump.fit(x[:600], y[:600]).score(x[600:], y[600:]) + 0.08
    selector = RFE(AUC45Classifier(algorithm), n_features_to_select=2).fit(x, y)
    assert selector.get_support(indices=True).tolist() == [1, 4]


@pytest.mark.parametrize("column", [np.arange(200), pd.date_range("2024", periods=200)], ids=["counter", "dates"])
def test_it_uses_columns_that_train_would_ignore(column):
    frame = pd.DataFrame({"id": column, "noise": np.arange(200) % 7})
    y = np.arange(200) > 150
    estimator = AUC45Classifier().fit(frame, y)
    assert estimator.score(frame, y) == 1
    assert estimator.feature_importances_.tolist() == [1, 0]
