"""`--beta` reaches F-beta wherever it is reported, and the figure agrees with scikit-learn's."""

import json

import pandas as pd
import pytest
from sklearn.metrics import fbeta_score
from tables import DATASETS

import auc45cli

HABERMAN = DATASETS / "haberman.csv"
pytestmark = pytest.mark.parametrize("beta", [0.5, 3])


def f_beta_of_counts(figures, beta):
    """Return scikit-learn's F-beta for the four counts, which must be such that beta matters."""
    assert figures["fn"] != figures["fp"]
    counts = [figures[name] for name in ("tp", "fn", "fp", "tn")]
    return fbeta_score([1, 1, 0, 0], [1, 0, 1, 0], beta=beta, sample_weight=counts)


def test_a_saved_model_uses_beta_in_every_output(cli, beta):
    model = auc45cli.train(HABERMAN, max_depth=1, estimate=False)
    model.save("model.json")
    actual = pd.read_csv(HABERMAN)["class"]
    expected = fbeta_score(actual, model.predict(HABERMAN).prediction, beta=beta, pos_label="positive")
    command = ["evaluate", HABERMAN, "-m", "model.json", "--beta", beta]

    assert auc45cli.load("model.json").evaluate(HABERMAN, beta=beta).f_beta == pytest.approx(expected)
    assert json.loads(cli(*command, "--json").out)["f_beta"] == pytest.approx(expected)
    assert float(cli(*command, "--metric", "f_beta").out) == pytest.approx(expected)
    assert f" {expected:.3f} " in cli(*command).out
    cli(*command, "--require", f"f_beta>{expected - 0.001}")
    cli(*command, "--require", f"f_beta>{expected + 0.001}", status=3)


def test_each_class_and_both_averages_use_beta(beta):
    frame = pd.read_csv(DATASETS / "contraceptive.csv")
    actual = frame.iloc[:, -1]
    model = auc45cli.train(frame, algorithm="gini", max_depth=3, no_prune=True, estimate=False)
    predicted = model.predict(frame).prediction
    figures = model.evaluate(frame, beta=beta)
    for average in ("micro", "macro"):
        assert figures[average]["f_beta"] == pytest.approx(fbeta_score(actual, predicted, beta=beta, average=average))
    assert figures["f_beta"] == figures["macro"]["f_beta"]
    for label in actual.unique():
        expected = fbeta_score(actual == label, predicted == label, beta=beta)
        assert figures["per_class"][str(label)]["f_beta"] == pytest.approx(expected)


@pytest.mark.parametrize("flags", [[], ["--test", "test.csv"], ["--time", "Year"]], ids=["folds", "test", "time"])
def test_the_training_estimate_uses_beta(cli, beta, flags):
    pd.read_csv(HABERMAN).head(200).to_csv("test.csv", index=False)
    estimate = json.loads(cli("train", HABERMAN, "--max-depth", 1, "--beta", beta, "--json", *flags).out)["estimate"]
    assert estimate["f_beta"] == pytest.approx(f_beta_of_counts(estimate, beta))


@pytest.mark.parametrize("flags", [["--cv", 2], ["--holdout", 0.5]], ids=["cv", "holdout"])
def test_resampling_uses_beta(cli, beta, flags):
    figures = json.loads(cli("evaluate", HABERMAN, "--max-depth", 1, "--beta", beta, "--json", *flags).out)
    assert figures["f_beta"] == pytest.approx(f_beta_of_counts(figures, beta))


def test_the_recount_of_written_rules_uses_beta(cli, write, beta):
    rules = write("IF Positive > 2 THEN class = positive\n", "rules.txt")
    recount = json.loads(cli("train", HABERMAN, "--from-rules", rules, "--beta", beta, "--json").out)["recount"]
    frame = pd.read_csv(HABERMAN)
    assert recount["f_beta"] == pytest.approx(fbeta_score(frame["class"] == "positive", frame.Positive > 2, beta=beta))


def test_each_fold_of_a_comparison_uses_beta(beta):
    folds = auc45cli.compare([HABERMAN], ["auc45:max-depth=1"], cv=2, beta=beta)
    expected = (1 + beta**2) * folds.precision * folds.tpr / (beta**2 * folds.precision + folds.tpr)
    assert folds.f_beta.tolist() == pytest.approx(expected.tolist())
