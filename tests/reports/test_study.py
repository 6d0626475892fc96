"""Whole studies: variants, given folds, scikit-learn's classifiers, and what goes into a paper."""

import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from tables import DATASETS, mixed_frame

import auc45cli
from auc45cli.experiment.study.summary import summarise
from auc45cli.render.study.comparison import comparison_text
from auc45cli.render.study.ranks import rank_diagram

HEADER = """@relation r
@attribute x real [-9, 9]
@attribute n real [0, 9]
@attribute colour {red, green, blue, grey}
@attribute size {S, M, L}
@attribute y {no, yes}
@inputs x, n, colour, size
@outputs y
@data
"""


def partitions(folder, name, seed, n_folds=3):
    folder.mkdir(parents=True, exist_ok=True)
    frame = mixed_frame(seed, rows=240)
    for fold in range(n_folds):
        for part, rows in (("tra", frame.index % n_folds != fold), ("tst", frame.index % n_folds == fold)):
            body = frame[rows].to_csv(header=False, index=False, na_rep="<null>")
            (folder / f"{name}-{n_folds}-{fold + 1}{part}.dat").write_text(HEADER + body)
    return folder


def test_a_variant_is_its_algorithm_with_those_flags():
    frame, variants = mixed_frame(), "c45,c45:no-prune,auc45:max-leaves=3:seed=1,scorecard:max-rules=2:decreasing=x"
    found = auc45cli.compare(frame, variants, cv=3).groupby("algorithm", sort=False)
    assert list(found.groups) == variants.split(",")
    unpruned = auc45cli.compare(frame, "c45", cv=3, no_prune=True)
    assert (
        found.get_group("c45:no-prune")[["tp", "leaves"]].values.tolist() == unpruned[["tp", "leaves"]].values.tolist()
    )
    assert found.leaves.max().tolist()[2:] == [3, 2]
    assert found.leaves.mean()["c45"] < found.leaves.mean()["c45:no-prune"]


def test_a_variants_own_costs_shape_it_but_do_not_judge_it():
    frame = mixed_frame(gaps=0)
    found = auc45cli.compare(frame, "auc45,auc45:cost-miss=0.2,auc45:cost-miss=n", cv=3, cost_miss=8)
    assert found.cost.tolist() == (8 * found.fn + found.fp).tolist()
    assert found.groupby("algorithm").flagged.mean().idxmin() == "auc45:cost-miss=0.2"


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("auc45:max-leafs=3", "Did you mean 'max-leaves'"),
        ("auc45:max-leaves", "needs a value"),
        ("auc45:max-leaves=0", "--max-leaves must"),
        ("gini:confidence=0.1", "setting of c45"),
        ("c46:no-prune", "Did you mean 'c45'"),
    ],
)
def test_a_bad_variant(cli, variant, message):
    assert message in cli("compare", DATASETS / "cheat.csv", "-a", f"c45,{variant}", status=2).err


@pytest.mark.parametrize("given", ["folder", "files", "pattern"])
def test_partitions_are_one_set_with_the_figures_of_train_test(cli, tmp_path, given):
    folder = partitions(tmp_path / "keel", "mixed-1", 0)
    inputs = {"folder": [folder], "files": sorted(folder.iterdir()), "pattern": [folder / "*.dat"]}[given]
    found = json.loads(cli("compare", *inputs, "-a", "auc45,c45:no-prune", "--json").out)
    assert {name: (one["rows"], one["folds"]) for name, one in found["sets"].items()} == {"mixed-1": (240, 3)}
    assert found["test"] == "corrected resampled t-test" and len(found["folds"]) == 6
    for fold in found["folds"]:
        stem, flags = folder / f"mixed-1-3-{fold['fold']}", fold["algorithm"].replace(":", " --").split()
        looped = json.loads(cli("train", f"{stem}tra.dat", "--test", f"{stem}tst.dat", "-a", *flags, "--json").out)
        assert all(fold[name] == looped["estimate"][name] for name in ("tp", "fp", "auc", "roc_auc"))
        assert fold["leaves"] == looped["leaves"]


def test_a_folder_of_several_sets_and_one_that_lacks_a_file(cli, tmp_path):
    for seed, name in enumerate(["a", "b", "c"]):
        partitions(tmp_path / "all" / f"{name}-3-fold", name, seed)
    (tmp_path / "all" / "c-3-fold" / "c-3-2tst.dat").unlink()
    found = cli(
        "compare",
        "all",
        "-a",
        "auc45,gini",
        "--positive",
        "b=no",
        "--repeats",
        2,
        "--save-folds",
        "f.csv",
        "--json",
        status=1,
    )
    assert {name: one["positive"] for name, one in json.loads(found.out)["sets"].items()} == {"a": "yes", "b": "no"}
    assert "c-3: fold 2 has no tst file" in found.err and "its own 3 folds" in found.err
    assert "f.csv leaves them out" in found.err
    assert list(auc45cli.compare(tmp_path / "all/a-3-fold/a-3-1tra.dat", "gini", cv=2).set) == ["a-3-1tra"] * 2


def test_a_folder_of_tables_and_a_pattern(cli, write, tmp_path):
    for name in ("one.csv", "two.csv"):
        write(mixed_frame(rows=80).to_csv(index=False), name)
    write("Not a table.", "README.md")
    for given in ("*.csv", "."):
        assert list(json.loads(cli("compare", given, "-a", "gini", "--cv", 2, "--json").out)["sets"]) == ["one", "two"]
    assert "also an input" in cli("compare", "*.csv", "--save-folds", "two.csv", status=2).err


def test_an_outside_tool_on_the_saved_folds_gets_our_figures_for_it(tmp_path):
    frame = mixed_frame(gaps=0)[["x", "n", "y"]]
    frame.loc[[3, 50], "y"] = None
    tree, path = DecisionTreeClassifier(max_depth=3, random_state=0), tmp_path / "folds.csv"
    found = auc45cli.compare({"m": frame}, {"ours": "auc45", "tree": tree}, cv=3, repeats=2, save_folds=path)
    folds = pd.read_csv(path)
    assert len(folds) == 2 * 598 and not folds.row.isin([4, 51]).any()
    for fold in found[found.algorithm == "tree"].itertuples():
        own = folds[folds.repeat == fold.repeat]
        train, test = (frame.iloc[own.row[(own.fold == fold.fold) == is_test] - 1] for is_test in (False, True))
        tree.fit(train[["x", "n"]], train.y)
        assert fold.auc == pytest.approx(balanced_accuracy_score(test.y, tree.predict(test[["x", "n"]])))
        assert fold.roc_auc == pytest.approx(roc_auc_score(test.y, tree.predict_proba(test[["x", "n"]])[:, 1]))
        assert fold.leaves == tree.get_n_leaves()


@pytest.mark.parametrize("classes", [2, 3])
def test_any_classifier_runs_on_text_and_gaps(classes):
    by_type = make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category")))
    algorithms = {
        "forest": RandomForestClassifier(20),
        "linear": make_pipeline(StandardScaler(), LogisticRegression()),
        "svm": LinearSVC(),
        "categories": make_pipeline(by_type, LogisticRegression()),
    }
    frame = mixed_frame(classes=classes).assign(w=2.0)
    first, again = (auc45cli.compare(frame, algorithms, target="y", cv=3, weight="w") for _ in range(2))
    means = first.groupby("algorithm").roc_auc.mean()
    assert len(first) == 12 and means.drop("categories").min() > 0.8 and 0.6 < means["categories"] < 0.85
    assert first.roc_auc.equals(again.roc_auc)


def test_a_classifier_that_fails_is_reported_and_the_rest_go_on():
    errors = []
    found = auc45cli.compare(mixed_frame(), ["gini", LogisticRegression(C=-1)], cv=2, on_error=errors.append)
    assert set(found.algorithm) == {"gini"}
    assert len(errors) == 1 and "LogisticRegression failed: The 'C' parameter" in str(errors[0])
    with pytest.raises(auc45cli.UsageError, match="neither"):
        auc45cli.compare(mixed_frame(), {"it": 3})


def made_up_study(algorithms, n_sets):
    rng = np.random.default_rng(0)
    names = [f"kr-vs-k-zero_one-vs-draw_{at}" for at in range(n_sets)]
    rows = [
        (name, algorithm, 1, fold, 0.9 - 0.02 * rank + rng.normal(0, 0.03), 123.4, 12.3, 80, 20)
        for name in names
        for rank, algorithm in enumerate(algorithms)
        for fold in (1, 2)
    ]
    columns = ["set", "algorithm", "repeat", "fold", "auc", "leaves", "seconds", "train_rows", "test_rows"]
    folds = pd.DataFrame(rows, columns=columns)
    folds.attrs["sets"] = {name: {"folds": 2, "given_folds": True} for name in names}
    return folds, summarise(folds, "auc")


EIGHT = ["auc45", "auc45-paper", "auc45-distilled", "scorecard", "c45", "c45-cost", "c45:no-prune", "gini"]


def test_eight_algorithms_stand_in_one_table_with_their_own_means():
    folds, summary = made_up_study(EIGHT, 3)
    means, deviations = comparison_text(summary, folds, [], "latex", None).split(r"\begin{table}")[1:3]
    by_algorithm = folds[folds.set == folds.set[0]].groupby("algorithm", sort=False).auc
    for table, expected in ((means, by_algorithm.mean()), (deviations, by_algorithm.std())):
        row = next(line for line in table.split("\n") if line.count("&") == 8 and "0." in line)
        cells = [re.sub(r"[^\d.]", "", cell) for cell in row.split("&")[1:]]
        assert cells == [f"{value:.3f}" for value in expected]


def test_the_diagram_joins_what_the_tests_do_not_part():
    _, summary = made_up_study(EIGHT, 12)
    diagram, place = rank_diagram(summary), {name: (rank - 1) / 7 for name, rank in summary.mean_ranks.items()}
    bars = [one for one in diagram.strokes if one.is_bar]
    assert any(pair.better for pair in summary.pairs) and not all(pair.better for pair in summary.pairs)
    for label in diagram.labels[8:]:  # After those of the axis. An upright stroke drops from its rank to its line.
        drops = [one.left for one in diagram.strokes if one.left == one.right and one.bottom == label.down]
        assert pytest.approx(place[label.text.rpartition(" ")[0]]) in drops
    for pair in summary.pairs:
        low, high = sorted((place[pair.one], place[pair.other]))
        assert not (pair.better and any(bar.left <= low and high <= bar.right for bar in bars))
    assert {label.text for label in diagram.labels} >= {
        f"{one} ({rank:.2f})" for one, rank in summary.mean_ranks.items()
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.parametrize("size", ["10pt", "12pt"])
@pytest.mark.parametrize(
    ("algorithms", "n_sets"), [(EIGHT, 36), (EIGHT[:4], 100), ([f"auc45:max-leaves={n}:seed=1" for n in range(8)], 5)]
)
def test_the_latex_fits_the_page(tmp_path, algorithms, n_sets, size):
    folds, summary = made_up_study(algorithms, n_sets)
    body = comparison_text(summary, folds, [], "latex", None)
    (tmp_path / "a.tex").write_text(rf"\documentclass[{size}]{{article}}\begin{{document}}{body}\end{{document}}")
    log = subprocess.run(["pdflatex", "-interaction=nonstopmode", "a"], cwd=tmp_path, capture_output=True, check=True)
    assert b"Overfull" not in log.stdout and b"too large" not in log.stdout
    assert r"\begin{picture}" in body


def test_sizes_and_times_in_tables_of_their_own():
    folds, summary = made_up_study(EIGHT, 3)
    leaves, seconds = comparison_text(summary, folds, [], "latex", None).split(r"\begin{table}")[3:5]
    assert "leaves, for" in leaves and leaves.count("& 123.4 ") == 4 * 8
    assert "seconds, for" in seconds and seconds.count("& 12.30 ") == 4 * 8
