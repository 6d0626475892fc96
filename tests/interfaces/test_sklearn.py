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
        "like",
        "without",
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


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "?", ""],
        ["Yes", "yes", " yes"],
        ["1", "1.0", "01"],
        [2.0, 1.0],
        [True, False],
        [10, -3, 2],
        list(range(12)),
        np.array(["2024-01-02", "2023-01-01"], "datetime64[D]"),
    ],
    ids=str,
)
def test_the_rules_show_the_real_labels(labels, tmp_path):
    bands = np.arange(480) % len(labels)
    frame = pd.DataFrame({"band": bands})
    y = np.array(labels)[bands]
    estimator = AUC45Classifier(na="1000").fit(frame, y)
    assert estimator.classes_.tolist() == np.unique(y).tolist()
    assert estimator.predict(frame).tolist() == y.tolist()
    assert estimator.classes_[estimator.predict_proba(frame).argmax(axis=1)].tolist() == y.tolist()

    estimator.model_.save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert [model.all_rules[rule - 1].label for rule in model.predict(frame).rule] == list(map(str, y))
    assert model.evaluate(frame.assign(y=y if y.dtype.kind != "M" else y.astype(str)))["accuracy"] == 1


@pytest.mark.parametrize(("name", "shown"), [("outcome", "outcome"), (None, "y"), ("x", "x_")])
def test_the_target_has_the_name_of_y(name, shown):
    frame = mixed_frame()
    model = AUC45Classifier().fit(frame.drop(columns="y"), frame.y.rename(name)).model_
    assert model.rules[0].text.endswith(f" THEN {shown} = yes")
    assert "'yes'" in model.export("sql")
    assert "auc45 class" not in model.export("python") + str(model)


@pytest.mark.parametrize("positive", ["b", ["b"], ["c", "a"]], ids=str)
def test_any_labels_can_be_positive(positive):
    frame = mixed_frame(classes=3)
    features = frame.drop(columns="y")
    estimator = AUC45Classifier(positive=positive).fit(features, frame.y)
    model = auc45cli.train(frame, "y", positive if len(positive) > 1 else positive[0], estimate=False)
    assert [rule.text for rule in estimator.model_.rules] == [rule.text for rule in model.rules]

    expected = model.predict(frame)
    is_positive = np.isin(estimator.classes_, positive)
    probabilities = estimator.predict_proba(features)
    assert estimator.classes_.tolist() == ["a", "b", "c"]
    assert probabilities[:, is_positive].sum(axis=1) == pytest.approx(expected.score)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    is_flagged = np.isin(estimator.predict(features), positive)
    assert is_flagged.tolist() == (expected.prediction == model.schema.positive_label).tolist()


def test_merged_labels_share_their_class_by_weight():
    bands = np.arange(300) % 3
    y = np.array(["a", "b", "c"])[bands]
    estimator = AUC45Classifier(positive="a").fit(bands[:, None], y, sample_weight=np.array([1, 1, 3])[bands])
    assert estimator.predict([[0], [1], [2]]).tolist() == ["a", "c", "c"]
    _, b, c = estimator.predict_proba([[1]])[0]
    assert c == pytest.approx(3 * b)


def test_errors_name_the_real_labels():
    frame = mixed_frame()
    with pytest.raises(ValueError, match="labels 'no', 'yes', not 'maybe'"):
        AUC45Classifier(positive="maybe").fit(frame.drop(columns="y"), frame.y)
    with pytest.raises(ValueError, match="class 'yes' has weight 0"):
        AUC45Classifier().fit(frame.drop(columns="y"), frame.y, sample_weight=frame.y == "no")
