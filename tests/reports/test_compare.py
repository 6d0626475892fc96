"""These tests check the significance tests against scipy and published values, and run the `compare` command."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tables import DATASETS, mixed_frame

import auc45cli
from auc45cli.experiment.study import significance
from auc45cli.experiment.study.significance import Significance

# These are the ranks of four variants of C4.5 on 14 sets, from the worked example in Demšar, JMLR 7, 2006.
DEMSAR = np.array([
    [4, 3, 2, 1], [1, 2, 3, 4], [4, 1, 2, 3], [4, 1, 3, 2], [4, 2, 3, 1], [1, 2.5, 4, 2.5], [3, 2, 4, 1],
    [2.5, 2.5, 4, 1], [4, 3, 2, 1], [2.5, 2.5, 2.5, 2.5], [4, 2.5, 1, 2.5], [3, 2, 4, 1], [4, 1, 2, 3], [3, 1, 4, 2],
])  # fmt: skip
FILES = [DATASETS / name for name in ("haberman.csv", "hepatitis.arff", "ecoli.csv")]


def test_friedman_and_nemenyi_match_the_published_example():
    assert DEMSAR.mean(axis=0) == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=1e-3)
    tie_correction = ((DEMSAR - 2.5) ** 2).sum() / (14 * 5)  # The paper does not correct for ties.
    chi_squared = 9.28 / tie_correction
    assert significance.friedman(DEMSAR).statistic == pytest.approx(13 * chi_squared / (14 * 3 - chi_squared), abs=0.01)
    assert significance.critical_difference(DEMSAR) == pytest.approx(1.25, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_the_tests_match_scipy(seed):
    scores = np.random.default_rng(seed).integers(0, 6, (12, 4)) / 10
    friedman = significance.friedman(significance.rank(scores))
    chi_squared = stats.friedmanchisquare(*scores.T).statistic
    f = 11 * chi_squared / (12 * 3 - chi_squared)
    assert (friedman.statistic, friedman.p) == pytest.approx((f, stats.f.sf(f, 3, 33)))
    differences = (scores[:9, 0] - scores[:9, 1]).round(1)  # These include ties and zeros.
    exact = stats.wilcoxon(differences[differences != 0], method=stats.PermutationMethod(n_resamples=np.inf))
    assert significance.wilcoxon(differences).p == pytest.approx(exact.pvalue)
    untied = np.random.default_rng(seed).normal(0.3, size=40)
    assert significance.wilcoxon(untied).p == pytest.approx(stats.wilcoxon(untied, method="exact").pvalue)
    uncorrected = significance.corrected_t_test(scores[:, 0] - scores[:, 1], 0)
    corrected = significance.corrected_t_test(scores[:, 0] - scores[:, 1], 1 / 9)
    assert (uncorrected.statistic, uncorrected.p) == pytest.approx(tuple(stats.ttest_rel(scores[:, 0], scores[:, 1])))
    assert corrected.statistic == pytest.approx(uncorrected.statistic / np.sqrt(1 + 12 / 9))


def test_friedman_when_the_sets_agree_or_cancel_out():
    agreeing = significance.friedman(np.array([[1.0, 2, 3]] * 3))
    assert (agreeing.statistic, agreeing.p) == (np.inf, pytest.approx(1 / 36))
    assert significance.friedman(np.array([[1.0, 2], [2, 1]])) == Significance(0, 1)
    assert significance.friedman(np.full((3, 2), 1.5)) == Significance(0, 1)
    # The sums of squares are 0.25 between the algorithms and 0.25 within, so F is 1.
    assert significance.friedman(np.array([[1, 2], [1.5, 1.5]])).statistic == pytest.approx(1)


@pytest.mark.parametrize(
    ("differences", "statistic", "p"),
    [
        ([0.3, -0.1, 0.1, 0.4, 0], 7, 6 / 16),  # The ranks are 3, 1.5, 1.5 and 4. Three signings sum to at most 1.5.
        ([-0.1, -0.2, -0.3], -6, 2 / 8),
        ([0.1, -0.1], 0, 1),
        ([1e-12, 0], 0, 1),
        ([1e-9, 1e-9], 3, 2 / 4),
    ],
)
def test_wilcoxon_on_small_samples(differences, statistic, p):
    assert significance.wilcoxon(np.array(differences)) == Significance(statistic, p)


@pytest.mark.parametrize(("difference", "t", "p"), [(0.5, np.inf, 0), (-0.5, -np.inf, 0), (0, 0, 1), (1e-14, 0, 1)])
def test_the_t_test_when_every_fold_has_the_same_difference(difference, t, p):
    assert significance.corrected_t_test(np.full(4, difference), 0.25) == Significance(t, p)


@pytest.mark.parametrize("n_pairs", [1, 3, 6, 10, 28])
def test_sets_needed_is_the_first_number_of_wins_that_is_significant(n_pairs):
    n_sets = significance.sets_needed(n_pairs)
    assert n_pairs * 2 / 2**n_sets < 0.05 <= n_pairs * 2 / 2 ** (n_sets - 1)


def test_holm_multiplies_in_order_and_never_exceeds_one():
    assert significance.holm(np.array([0.7, 0.6])).tolist() == [1, 1]
    assert significance.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_folds_are_the_same_for_all_and_as_in_evaluate():
    results = auc45cli.compare({"mixed": mixed_frame()}, ["c45", "id3"], cv=3, repeats=2, confidence=0.1)
    assert len(results) == 12
    assert (results.assign(p=results.tp + results.fn).groupby(["repeat", "fold"]).p.nunique() == 1).all()
    by_default = auc45cli.compare({"mixed": mixed_frame()}, ["c45"], cv=3, repeats=2)
    assert results.query("algorithm == 'c45'").leaves.sum() < by_default.leaves.sum()  # c45 received --confidence.
    assert results.seconds.between(0, 60, inclusive="neither").all()
    first = results.query("algorithm == 'id3' and repeat == 1")
    assert first.tp.sum() == auc45cli.evaluate(mixed_frame(), algorithm="id3", cv=3).tp


def test_processes_give_the_same_results():
    serial = auc45cli.compare(FILES[0], "auc45,c45", cv=3, jobs=1)
    parallel = auc45cli.compare(FILES[0], "auc45,c45", cv=3, jobs=2)
    pd.testing.assert_frame_equal(serial.drop(columns="seconds"), parallel.drop(columns="seconds"))


def test_a_bad_file_does_not_stop_the_rest(cli):
    flags = ["-a", "c45,id3,gini", "--cv", 3, "--json", "--positive", f"{FILES[2]}=om"]
    run = cli("compare", *FILES, "absent.csv", *flags, status=1)
    record = json.loads(run.out)
    assert "absent.csv" in run.err
    assert (record["test"], len(record["results"]), len(record["folds"])) == ("friedman", 9, 27)
    assert record["sets"]["ecoli"]["positive"] == "om"
    assert sum(record["mean_ranks"].values()) == pytest.approx(6)
    assert all(pair["wins"] + pair["ties"] + pair["losses"] == 3 for pair in record["pairs"])


def test_each_format_is_written_with_its_own_escapes(cli, write):
    path = write(FILES[0].read_bytes(), "50%_a.csv")

    def output(format):
        return cli("compare", path, "-a", "c45,id3", "--cv", 3, "--format", format).out

    assert "corrected resampled t-test" in output("table")
    assert "| 50%\\_a |" in output("markdown")
    assert "{50\\%\\_a} &" in output("latex").replace(r"\hspace{0pt}", "")
    summary = pd.read_csv(io.StringIO(output("csv")))
    folds = pd.read_csv(io.StringIO(output("folds")))
    assert summary["mean"].tolist() == pytest.approx(folds.groupby("algorithm").auc.mean().tolist())


def test_the_report_has_the_critical_difference_diagram(cli, tmp_path):
    cli("compare", *FILES[:2], "-a", "c45,id3", "--cv", 2, "--report", "report.html")
    assert "critical difference" in (tmp_path / "report.html").read_text()


def test_algorithms_may_be_given_one_at_a_time(cli):
    out = cli("compare", DATASETS / "haberman.csv", "-a", "id3", "-a", "c45", "--cv", 2, "--format", "folds").out
    assert ",id3," in out
    assert ",c45," in out


def test_metric_cost_ranks_the_cheapest_algorithm_first(cli, write):
    """One split separates the classes. A tree with no split must make errors, and they cost something."""
    path = write("x,y\n" + "1,no\n" * 30 + "9,yes\n" * 10)
    flags = ["-a", "gini:max-depth=0,gini", "--cv", 2, "--cost-miss", 2, "--metric", "cost", "--json"]
    record = json.loads(cli("compare", path, *flags).out)
    assert [(result["mean"], result["best"]) for result in record["results"]] == [(10, False), (0, True)]
    assert record["mean_ranks"] == {"gini": 1, "gini:max-depth=0": 2}
    assert record["pairs"][0]["better"] == "gini"
