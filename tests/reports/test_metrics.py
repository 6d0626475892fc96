"""These tests check metrics and their intervals against scikit-learn, SciPy and worked examples."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from auc45cli.metrics.evaluation import Evaluation
from auc45cli.metrics.held_out import HeldOutPredictions
from auc45cli.metrics.intervals import wilson


def evaluation(actual, predicted, scores, beta=None, **options):
    """Return the Evaluation of some predictions. Of two classes, the second is positive."""
    classes = list("abcd")[: scores.shape[1]]
    held_out = HeldOutPredictions(labels=np.array(actual), predicted=np.array(predicted), scores=scores, **options)
    return Evaluation(classes, 1 if len(classes) == 2 else None, held_out, beta)


def random_predictions(seed, n_classes):
    """Return random labels, predictions and scores. The scores are better than chance, and have many ties."""
    rng = np.random.default_rng(seed)
    actual = rng.choice(n_classes, 300, p=rng.dirichlet([5] * n_classes))
    scores = rng.integers(1, 5, (300, n_classes)) + 2 * np.eye(n_classes)[actual]
    return actual, scores.argmax(axis=1), scores / scores.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(5))
def test_two_classes_equal_scikit_learn(seed):
    actual, predicted, scores = random_predictions(seed, 2)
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
    actual, predicted, scores = random_predictions(seed, 4)
    ours = evaluation(actual, predicted, scores)
    theirs = metrics.precision_recall_fscore_support(actual, predicted, average=average)[:3]
    assert [ours[average][name] for name in ("precision", "recall", "f1")] == pytest.approx(theirs)
    assert ours.roc_auc == pytest.approx(metrics.roc_auc_score(actual, scores, multi_class="ovr"))
    assert ours.mcc == pytest.approx(metrics.matthews_corrcoef(actual, predicted))


def test_accuracy_is_high_although_most_of_a_rare_class_is_missed():
    figures = evaluation([1] * 10 + [0] * 9990, [1] + [0] * 9999, np.full((10000, 2), 0.5))
    assert (figures.tpr, figures.precision, round(figures.f1, 2), figures.accuracy) == (0.1, 1, 0.18, 0.9991)


def test_one_class_leaves_auc_undefined():
    figures = evaluation([0, 0, 0, 0], [0, 0, 0, 1], np.full((4, 2), 0.5))
    assert (figures.auc, figures.roc_auc, figures.tpr, figures.fpr, figures.accuracy) == (None, None, None, 0.25, 0.75)


@pytest.mark.parametrize(("hits", "total"), [(0, 5), (3, 10), (40, 40)])
def test_wilson_equals_scipy(hits, total):
    expected = stats.binomtest(hits, total).proportion_ci(method="wilson")
    assert wilson(hits / total, total) == pytest.approx(tuple(expected), abs=1e-6)


def from_counts(tp, fn, fp, tn):
    """Return the Evaluation of predictions that have this confusion matrix."""
    actual = [1] * (tp + fn) + [0] * (fp + tn)
    predicted = [1] * tp + [0] * fn + [1] * fp + [0] * tn
    return evaluation(actual, predicted, np.full((len(actual), 2), 0.5))


def test_intervals_match_a_worked_example():
    """Wilson gives 0.4902 to 0.9433 for 8 of 10, and 0.0346 to 0.2562 for 3 of 30."""
    intervals = from_counts(tp=8, fn=2, fp=3, tn=27).intervals
    assert intervals["tpr"] == pytest.approx([0.4902, 0.9433], abs=1e-4)
    assert intervals["fpr"] == pytest.approx([0.0346, 0.2562], abs=1e-4)
    below = np.hypot(0.8 - 0.4902, 0.2562 - 0.1) / 2
    above = np.hypot(0.9433 - 0.8, 0.1 - 0.0346) / 2
    assert intervals["auc"] == pytest.approx([0.85 - below, 0.85 + above], abs=1e-4)


def test_better_than_chance_needs_the_whole_interval():
    assert from_counts(tp=8, fn=2, fp=3, tn=27).beats_chance
    assert not from_counts(tp=6, fn=4, fp=12, tn=18).beats_chance


def test_each_class_is_scored_against_the_rest():
    """Class b is never predicted, so its precision is undefined, and counts as 0 in the macro average."""
    figures = evaluation([0, 0, 0, 1, 2, 2], [0, 0, 2, 0, 2, 2], np.full((6, 3), 1 / 3))
    counts = [[entry[name] for name in ("rows", "tp", "fn", "fp", "tn")] for entry in figures.per_class.values()]
    assert counts == [[3, 2, 1, 1, 2], [1, 0, 1, 0, 5], [2, 2, 0, 1, 3]]
    assert figures.per_class["b"]["precision"] is None
    assert (figures.precision, figures.tpr, figures.fpr) == pytest.approx((4 / 9, 5 / 9, (1 / 3 + 1 / 4) / 3))
    assert (figures.tp, figures.g_mean, figures.confusion["b"]) == (None, 0, {"a": 1, "b": 0, "c": 0})


def test_rows_that_are_right_or_wrong_together_count_once():
    alone = from_counts(tp=8, fn=2, fp=3, tn=27)
    held_out = alone.held_out
    doubled = (np.repeat(array, 2, axis=0) for array in (held_out.labels, held_out.predicted, held_out.scores))
    together = evaluation(*doubled, groups=np.repeat(np.arange(40), 2))
    assert together.intervals == {name: pytest.approx(bounds) for name, bounds in alone.intervals.items()}


def test_the_variation_between_trainings_widens_an_interval():
    """Two models' TPRs of 0.7 and 0.9 have a standard deviation of 0.1414, and 15 rows count as 10."""
    held_out = from_counts(tp=12, fn=3, fp=3, tn=27).held_out
    figures = evaluation(
        held_out.labels,
        held_out.predicted,
        held_out.scores,
        training_recalls=np.array([[0.9, 0.7], [0.9, 0.9]]),
    )
    extra = 1.96 * 0.1414 * 0.7
    expected = [0.8 - np.hypot(0.8 - 0.4902, extra), min(0.8 + np.hypot(0.9433 - 0.8, extra), 1)]
    assert figures.intervals["tpr"] == pytest.approx(expected, abs=2e-4)


def test_the_fpr_interval_reaches_to_the_final_models_rate():
    """The folds flag 10% of the negatives. The final model flags 15 points more of its own than they do of theirs."""
    rows = from_counts(tp=40, fn=10, fp=100, tn=900).held_out
    fold_recalls = np.array([[0.9, 0.8], [0.9, 0.8]])

    def figures(final_specificity):
        final = np.array([final_specificity, 0.8])
        return evaluation(
            rows.labels, rows.predicted, rows.scores, training_recalls=fold_recalls, final_training_recalls=final
        )

    assert figures(0.9).intervals["fpr"] == pytest.approx(wilson(0.1, 1000 / 1.5))
    low, high = figures(0.75).intervals["fpr"]
    assert low < 0.1 and high > wilson(0.25, 1000 / 1.5)[1]
    assert (figures(0.75).fp, figures(0.75).fpr) == (100, 0.1)


def tpr_interval(found_by_period, with_periods=True):
    """Return the interval for the TPR of five periods that each have 1,000 positives."""
    predicted = np.concatenate([np.arange(1000) < found for found in found_by_period]).astype(int)
    periods = np.repeat(np.arange(5), 1000) if with_periods else None
    return evaluation(np.ones(5000, int), predicted, np.eye(2)[predicted], periods=periods).intervals["tpr"]


def test_identical_periods_do_not_widen_an_interval():
    assert tpr_interval([700] * 5) == tpr_interval([700] * 5, with_periods=False)


@pytest.mark.parametrize(
    ("found_by_period", "variance_between_periods"),
    [
        ([620, 660, 700, 740, 780], 0.004 - 0.7 * 0.3 / 1000),  # Sampling explains a little of the variance.
        ([690, 695, 700, 705, 710], 0.0000625 / 2),  # Sampling could explain it all, but half is put down to time.
    ],
)
def test_the_intervals_include_the_variation_between_periods(found_by_period, variance_between_periods):
    """The oracle is the prediction interval for a further period."""
    margin = stats.t.ppf(0.975, 4) * np.sqrt(variance_between_periods * (1 + 1 / 5))
    low, high = wilson(0.7, 5000)
    expected = [0.7 - np.hypot(0.7 - low, margin), 0.7 + np.hypot(high - 0.7, margin)]
    assert tpr_interval(found_by_period) == pytest.approx(expected, abs=1e-4)


def test_the_precision_interval_is_close_to_wilsons_on_the_flagged_rows():
    figures = from_counts(tp=120, fn=80, fp=280, tn=9520)
    assert figures.intervals["precision"] == pytest.approx(wilson(0.3, 400), abs=0.005)


@pytest.mark.parametrize(("tp", "fp"), [(0, 5), (5, 0), (10, 5), (1, 90)])
def test_the_precision_interval_holds_the_precision_at_the_extremes(tp, fp):
    figures = from_counts(tp=tp, fn=10 - tp, fp=fp, tn=90 - fp)
    low, high = figures.intervals["precision"]
    assert 0 <= low <= figures.precision <= high <= 1
    assert low < high
    assert from_counts(tp=0, fn=10, fp=0, tn=90).intervals["precision"] is None
