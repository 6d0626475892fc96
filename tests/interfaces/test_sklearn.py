from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import mixed_frame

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
    assert search.best_score_ > 0.85
    assert set(search.predict(frame.drop(columns="y"))) == {"no", "yes"}
