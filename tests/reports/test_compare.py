import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from tables import DATASETS, mixed_frame

import auc45cli
from auc45cli.experiment.study import significance

# Ranks of four variants of C4.5 on 14 sets: the worked example of Demšar, JMLR 7, 2006.
DEMSAR = np.array([
    [4, 3, 2, 1], [1, 2, 3, 4], [4, 1, 2, 3], [4, 1, 3, 2], [4, 2, 3, 1], [1, 2.5, 4, 2.5], [3, 2, 4, 1],
    [2.5, 2.5, 4, 1], [4, 3, 2, 1], [2.5, 2.5, 2.5, 2.5], [4, 2.5, 1, 2.5], [3, 2, 4, 1], [4, 1, 2, 3], [3, 1, 4, 2],
])  # fmt: skip
FILES = [DATASETS / name for name in ("haberman.csv", "hepatitis.arff", "ecoli.csv")]


def test_the_published_example():
    assert DEMSAR.mean(axis=0) == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=1e-3)
    ties = ((DEMSAR - 2.5) ** 2).sum() / (14 * 5)  # The paper does not correct for ties.
    chi_squared = 9.28 / ties
    assert significance.friedman(DEMSAR).statistic == pytest.approx(13 * chi_squared / (14 * 3 - chi_squared), abs=0.01)
    assert significance.critical_difference(DEMSAR) == pytest.approx(1.25, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_statistics_equal_scipys(seed):
    scores = np.random.default_rng(seed).integers(0, 6, (12, 4)) / 10
    ours = significance.friedman(significance.rank(scores))
    chi_squared = stats.friedmanchisquare(*scores.T).statistic
    f = 11 * chi_squared / (12 * 3 - chi_squared)
    assert (ours.statistic, ours.p) == pytest.approx((f, stats.f.sf(f, 3, 33)))
    differences = (scores[:9, 0] - scores[:9, 1]).round(1)  # With ties and zeros.
    exact = stats.wilcoxon(differences[differences != 0], method=stats.PermutationMethod(n_resamples=np.inf))
    assert significance.wilcoxon(differences).p == pytest.approx(exact.pvalue)
    untied = np.random.default_rng(seed).normal(0.3, size=40)
    assert significance.wilcoxon(untied).p == pytest.approx(stats.wilcoxon(untied, method="exact").pvalue)
    plain, corrected = (significance.corrected_t_test(scores[:, 0] - scores[:, 1], ratio) for ratio in (0, 1 / 9))
    assert (plain.statistic, plain.p) == pytest.approx(tuple(stats.ttest_rel(scores[:, 0], scores[:, 1])))
    assert corrected.statistic == pytest.approx(plain.statistic / np.sqrt(1 + 12 / 9))


def test_holm():
    assert significance.holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_folds_are_the_same_for_all_and_as_in_evaluate():
    results = auc45cli.compare({"mixed": mixed_frame()}, ["c45", "id3"], cv=3, repeats=2, confidence=0.1)
    assert len(results) == 12
    assert (results.assign(p=results.tp + results.fn).groupby(["repeat", "fold"]).p.nunique() == 1).all()
    plain = auc45cli.compare({"mixed": mixed_frame()}, ["c45"], cv=3, repeats=2)
    assert results.query("algorithm == 'c45'").leaves.sum() < plain.leaves.sum()  # It got its own option.
    assert results.seconds.between(0, 60, inclusive="neither").all()
    first = results.query("algorithm == 'id3' and repeat == 1")
    assert first.tp.sum() == auc45cli.evaluate(mixed_frame(), algorithm="id3", cv=3).tp


def test_processes_give_the_same_results():
    one, two = (auc45cli.compare(FILES[0], "auc45,c45", cv=3, jobs=jobs).drop(columns="seconds") for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two)


def test_a_bad_file_does_not_stop_the_rest(cli):
    run = cli(
        "compare",
        *FILES,
        "absent.csv",
        "-a",
        "c45,id3,gini",
        "--cv",
        3,
        "--json",
        "--positive",
        f"{FILES[2]}=om",
        status=1,
    )
    found = json.loads(run.out)
    assert "absent.csv" in run.err
    assert (found["test"], len(found["results"]), len(found["folds"])) == ("friedman", 9, 27)
    assert found["sets"]["ecoli"]["positive"] == "om"
    assert sum(found["mean_ranks"].values()) == pytest.approx(6)
    assert all(pair["wins"] + pair["ties"] + pair["losses"] == 3 for pair in found["pairs"])


def test_formats(cli, write):
    path = write(FILES[0].read_bytes(), "50%_a.csv")

    def output(format):
        return cli("compare", path, "-a", "c45,id3", "--cv", 3, "--format", format).out

    assert "corrected resampled t-test" in output("table")
    assert "| 50%\\_a |" in output("markdown")
    assert "{50\\%\\_a} &" in output("latex").replace(r"\hspace{0pt}", "")
    summary, folds = (pd.read_csv(io.StringIO(output(format))) for format in ("csv", "folds"))
    assert summary["mean"].tolist() == pytest.approx(folds.groupby("algorithm").auc.mean().tolist())


def test_report(cli, tmp_path):
    cli("compare", *FILES[:2], "-a", "c45,id3", "--cv", 2, "--report", "report.html")
    assert "critical difference" in (tmp_path / "report.html").read_text()


def test_algorithms_may_be_given_one_at_a_time(cli):
    out = cli("compare", DATASETS / "haberman.csv", "-a", "id3", "-a", "c45", "--cv", 2, "--format", "folds").out
    assert ",id3," in out
    assert ",c45," in out
