import inspect

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import mixed_frame

import auc45cli
from auc45cli.options import FileOptions
from auc45cli.sklearn import AUC45Classifier


@parametrize_with_checks([AUC45Classifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_text_and_gaps_in_a_grid_search():
    frame = mixed_frame()
    pipeline = make_pipeline(FunctionTransformer(), AUC45Classifier())
    search = GridSearchCV(pipeline, {"auc45classifier__max_leaves": [1, 10]}, scoring="roc_auc", cv=3)
    search.fit(frame.drop(columns="y"), frame.y)
    assert search.best_params_ == {"auc45classifier__max_leaves": 10}
    assert search.best_score_ > 0.8
    assert set(search.predict(frame.drop(columns="y"))) == {"no", "yes"}


def test_it_has_every_option_of_train_that_is_not_about_files_or_reports():
    others = {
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
    assert set(AUC45Classifier().get_params()) == set(inspect.signature(auc45cli.train).parameters) - others


def test_it_gives_trains_model():
    frame = mixed_frame().assign(w=np.arange(600) % 3, g=np.arange(600) // 4)
    options = {"algorithm": "auc45-paper", "valid_fraction": 0.5, "ignore": "n", "weight": "w", "group": "g", "na": "M"}
    estimator = AUC45Classifier(**options).fit(frame.drop(columns="y"), frame.y)
    expected = auc45cli.train(frame, "y", **options).predict(frame)
    assert estimator.predict(frame.drop(columns="y")).tolist() == expected.prediction.tolist()
    assert estimator.predict_proba(frame.drop(columns="y"))[:, 1] == pytest.approx(expected.score)


def test_a_misspelt_parameter():
    with pytest.raises(auc45cli.UsageError, match="Did you mean 'max_leaves'"):
        AUC45Classifier(max_leafs=3)
