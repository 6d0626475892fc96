import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.intervals import wilson


def evaluation(actual, predicted, scores, **options):
    classes = list("abcd")[: scores.shape[1]]
    return Evaluation(
        classes, 1 if len(classes) == 2 else None, np.array(actual), np.array(predicted), scores, "", **options
    )


def drawn(seed, n_classes):
    rng = np.random.default_rng(seed)
    actual = rng.choice(n_classes, 300, p=rng.dirichlet([5] * n_classes))
    scores = rng.integers(1, 5, (300, n_classes)) + 2 * np.eye(n_classes)[actual]
    return actual, scores.argmax(axis=1), scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(5))
def test_two_classes_equal_scikit_learn(seed):
    actual, predicted, scores = drawn(seed, 2)
    ours = evaluation(actual, predicted, scores, beta=2)
    theirs = {
        "tpr": metrics.recall_score(actual, predicted),
        "fpr": 1 - metrics.recall_score(actual, predicted, pos_label=0),
        "auc": metrics.balanced_accuracy_score(actual, predicted),
        "roc_auc": metrics.roc_auc_score(actual, scores[:, 1]),
        "pr_auc": metrics.average_precision_score(actual, scores[:, 1]),
        "precision": metrics.precision_score(actual, predicted),
        "f1": metrics.f1_score(actual, predicted),
        "f_beta": metrics.fbeta_score(actual, predicted, beta=2),
        "error_rate": metrics.zero_one_loss(actual, predicted),
        "g_mean": stats.gmean(metrics.recall_score(actual, predicted, average=None)),
        "mcc": metrics.matthews_corrcoef(actual, predicted),
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)
    assert [ours.tn, ours.fp, ours.fn, ours.tp] == metrics.confusion_matrix(actual, predicted).ravel().tolist()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("average", ["micro", "macro"])
def test_many_classes_equal_scikit_learn(seed, average):
    actual, predicted, scores = drawn(seed, 4)
    ours = evaluation(actual, predicted, scores)
    theirs = metrics.precision_recall_fscore_support(actual, predicted, average=average)[:3]
    assert [ours[average][name] for name in ("precision", "recall", "f1")] == pytest.approx(theirs)
    assert ours.roc_auc == pytest.approx(metrics.roc_auc_score(actual, scores, multi_class="ovr"))
    assert ours.mcc == pytest.approx(metrics.matthews_corrcoef(actual, predicted))


def test_the_lectures_example():
    figures = evaluation([1] * 10 + [0] * 9990, [1] + [0] * 9999, np.full((10000, 2), 0.5))
    assert (figures.tpr, figures.precision, round(figures.f1, 2), figures.accuracy) == (0.1, 1, 0.18, 0.9991)


def test_one_class_leaves_auc_undefined():
    figures = evaluation([0, 0, 0, 0], [0, 0, 0, 1], np.full((4, 2), 0.5))
    assert (figures.auc, figures.roc_auc, figures.tpr, figures.fpr, figures.accuracy) == (None, None, None, 0.25, 0.75)


@pytest.mark.parametrize(("hits", "total"), [(0, 5), (3, 10), (40, 40)])
def test_wilson_equals_scipy(hits, total):
    assert wilson(hits, total) == pytest.approx(
        tuple(stats.binomtest(hits, total).proportion_ci(method="wilson")), abs=1e-6
    )
