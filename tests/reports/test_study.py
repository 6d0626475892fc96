"""These tests run whole comparisons: variants of algorithms, folds given as files, and scikit-learn's classifiers."""

import json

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

KEEL_HEADER = """@relation r
@attribute x real [-9, 9]
@attribute n real [0, 9]
@attribute colour {red, green, blue, grey}
@attribute size {S, M, L}
@attribute y {no, yes}
@inputs x, n, colour, size
@outputs y
@data
"""


def write_keel_partitions(folder, name, seed, n_folds=3):
    """Write a training file and a test file for each fold, named as KEEL names them, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    frame = mixed_frame(seed, rows=240)
    for fold in range(n_folds):
        for part, rows in (("tra", frame.index % n_folds != fold), ("tst", frame.index % n_folds == fold)):
            body = frame[rows].to_csv(header=False, index=False, na_rep="<null>")
            (folder / f"{name}-{n_folds}-{fold + 1}{part}.dat").write_text(KEEL_HEADER + body)
    return folder


def test_a_variant_is_its_algorithm_with_those_flags():
    frame = mixed_frame()
    variants = "c45,c45:no-prune,auc45:max-leaves=3:seed=1,scorecard:max-rules=2:decreasing=x"
    results = auc45cli.compare(frame, variants, cv=3).groupby("algorithm", sort=False)
    assert list(results.groups) == variants.split(",")
    unpruned = auc45cli.compare(frame, "c45", cv=3, no_prune=True)
    assert (
        results.get_group("c45:no-prune")[["tp", "leaves"]].values.tolist()
        == unpruned[["tp", "leaves"]].values.tolist()
    )
    assert results.leaves.max().tolist()[2:] == [3, 2]
    assert results.leaves.mean()["c45"] < results.leaves.mean()["c45:no-prune"]


def test_a_variant_learns_with_its_own_costs_but_is_scored_with_the_shared_ones():
    frame = mixed_frame(missing_share=0)
    results = auc45cli.compare(frame, "auc45,auc45:cost-miss=0.2,auc45:cost-miss=n", cv=3, cost_miss=8)
    assert results.cost.tolist() == (8 * results.fn + results.fp).tolist()
    assert results.groupby("algorithm").flagged.mean().idxmin() == "auc45:cost-miss=0.2"


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("auc45:max-leafs=3", "Did you mean 'max-leaves'"),
        ("auc45:max-leaves", "needs a value"),
        ("auc45:max-leaves=0", "--max-leaves must"),
        ("auc45:max-leaves=4:max-leaves=8", "takes one value, but is given '4' and '8'"),
        ("c45:no-prune:no-prune=false", "takes one value"),
        ("gini:confidence=0.1", "setting of c45"),
        ("c46:no-prune", "Did you mean 'c45'"),
    ],
)
def test_a_bad_variant_is_a_usage_error(cli, variant, message):
    assert message in cli("compare", DATASETS / "cheat.csv", "-a", f"c45,{variant}", status=2).err


@pytest.mark.parametrize("given", ["folder", "files", "pattern"])
def test_partitions_are_one_set_with_the_figures_of_train_test(cli, tmp_path, given):
    folder = write_keel_partitions(tmp_path / "keel", "mixed-1", 0)
    inputs = {"folder": [folder], "files": sorted(folder.iterdir()), "pattern": [folder / "*.dat"]}[given]
    results = json.loads(cli("compare", *inputs, "-a", "auc45,c45:no-prune", "--json").out)
    assert {name: (facts["rows"], facts["folds"]) for name, facts in results["sets"].items()} == {"mixed-1": (240, 3)}
    assert results["test"] == "corrected resampled t-test" and len(results["folds"]) == 6
    for fold in results["folds"]:
        stem = folder / f"mixed-1-3-{fold['fold']}"
        flags = fold["algorithm"].replace(":", " --").split()
        trained = json.loads(cli("train", f"{stem}tra.dat", "--test", f"{stem}tst.dat", "-a", *flags, "--json").out)
        assert all(fold[name] == trained["estimate"][name] for name in ("tp", "fp", "auc", "roc_auc"))
        assert fold["leaves"] == trained["leaves"]


def test_a_set_that_lacks_a_partition_file_does_not_stop_the_others(cli, tmp_path):
    for seed, name in enumerate(["a", "b", "c"]):
        write_keel_partitions(tmp_path / "all" / f"{name}-3-fold", name, seed)
    (tmp_path / "all" / "c-3-fold" / "c-3-2tst.dat").unlink()
    flags = ["-a", "auc45,gini", "--positive", "b=no", "--repeats", 2, "--save-folds", "f.csv", "--json"]
    run = cli("compare", "all", *flags, status=1)
    positives = {name: facts["positive"] for name, facts in json.loads(run.out)["sets"].items()}
    assert positives == {"a": "yes", "b": "no"}
    assert "c-3: fold 2 has no tst file" in run.err
    assert "its own 3 folds" in run.err
    assert "f.csv leaves them out" in run.err
    assert list(auc45cli.compare(tmp_path / "all/a-3-fold/a-3-1tra.dat", "gini", cv=2).set) == ["a-3-1tra"] * 2


def test_a_folder_or_a_pattern_stands_for_its_tables(cli, write, tmp_path):
    for name in ("one.csv", "two.csv"):
        write(mixed_frame(rows=80).to_csv(index=False), name)
    write("Not a table.", "README.md")
    for given in ("*.csv", "."):
        assert list(json.loads(cli("compare", given, "-a", "gini", "--cv", 2, "--json").out)["sets"]) == ["one", "two"]
    assert "also an input" in cli("compare", "*.csv", "--save-folds", "two.csv", status=2).err


def test_scikit_learn_reproduces_the_figures_from_the_saved_folds(tmp_path):
    frame = mixed_frame(missing_share=0)[["x", "n", "y"]]
    frame.loc[[3, 50], "y"] = None
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    path = tmp_path / "folds.csv"
    results = auc45cli.compare({"m": frame}, {"ours": "auc45", "tree": tree}, cv=3, repeats=2, save_folds=path)
    folds = pd.read_csv(path)
    assert len(folds) == 2 * 598 and not folds.row.isin([4, 51]).any()
    for fold in results[results.algorithm == "tree"].itertuples():
        repeat = folds[folds.repeat == fold.repeat]
        train = frame.iloc[repeat.row[repeat.fold != fold.fold] - 1]
        test = frame.iloc[repeat.row[repeat.fold == fold.fold] - 1]
        tree.fit(train[["x", "n"]], train.y)
        assert fold.auc == pytest.approx(balanced_accuracy_score(test.y, tree.predict(test[["x", "n"]])))
        assert fold.roc_auc == pytest.approx(roc_auc_score(test.y, tree.predict_proba(test[["x", "n"]])[:, 1]))
        assert fold.leaves == tree.get_n_leaves()


@pytest.mark.parametrize("classes", [2, 3])
def test_any_classifier_runs_on_text_and_missing_values(classes):
    by_type = make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category")))
    algorithms = {
        "forest": RandomForestClassifier(20),
        "linear": make_pipeline(StandardScaler(), LogisticRegression()),
        "svm": LinearSVC(),
        "categories": make_pipeline(by_type, LogisticRegression()),
    }
    frame = mixed_frame(classes=classes).assign(w=2.0)
    first = auc45cli.compare(frame, algorithms, target="y", cv=3, weight="w")
    again = auc45cli.compare(frame, algorithms, target="y", cv=3, weight="w")
    means = first.groupby("algorithm").roc_auc.mean()
    assert len(first) == 12 and means.drop("categories").min() > 0.8 and 0.6 < means["categories"] < 0.85
    assert first.roc_auc.equals(again.roc_auc)


def test_a_classifier_that_fails_is_reported_and_the_rest_go_on():
    errors = []
    results = auc45cli.compare(mixed_frame(), ["gini", LogisticRegression(C=-1)], cv=2, on_error=errors.append)
    assert set(results.algorithm) == {"gini"}
    assert len(errors) == 1 and "LogisticRegression failed: The 'C' parameter" in str(errors[0])
    with pytest.raises(auc45cli.UsageError, match="neither"):
        auc45cli.compare(mixed_frame(), {"it": 3})


def test_a_variant_may_repeat_a_value():
    results = auc45cli.compare(mixed_frame(), "auc45:max-leaves=2:max_leaves=02:cost-miss=2:cost-miss=2.0", cv=2)
    assert results.leaves.max() == 2


def test_every_file_of_a_folder_is_compared_or_named(cli, tmp_path):
    folder = write_keel_partitions(tmp_path / "all", "keel", 0)
    frame = mixed_frame(rows=80)
    for name in ("sub", "sales/year=1", "sales/year=2", "stock", "_old"):
        (folder / name).mkdir(parents=True)
    for name in ("a.csv", "a.csv.gz", "sub/a.csv", "b.txt", "c.zip", "_old/d.csv", "keel.dat", "e.data"):
        frame.to_csv(folder / name, index=False)
    for name in ("f.parquet.gzip", "sales/year=1/0.parquet", "sales/year=2/0.parquet", "sales/year=2/1"):
        frame.to_parquet(folder / name)
    frame.to_parquet(folder / "stock/part-0.parquet")
    for name in ("README", "notes.md", "e.names", "orphan.names", "sales/_SUCCESS"):
        (folder / name).write_text("Not a table.")
    (folder / "keel-3-1tra.txt.csv").write_text("")
    (folder / "keel-3-2tra.dat.gz").write_text("")
    (folder / "broken.csv").symlink_to("nowhere")
    (folder / "sub/loop").symlink_to(folder)

    run = cli("compare", "all", "-a", "gini", "--cv", 3, "--json", status=1)
    rows = {name: facts["rows"] for name, facts in json.loads(run.out)["sets"].items()}
    plain = ["all/a.csv", "a.csv.gz", "all/sub/a.csv", "e", "f.parquet", "stock"]
    assert rows == dict.fromkeys(plain, 80) | {"keel": 240, "sales": 240}
    left_out = ["b.txt", "c.zip", "_old/d.csv", "keel.dat", "orphan.names", "keel-3-2tra.dat.gz"]
    for name in (*left_out, "sub/loop", "broken.csv", "keel-3-1tra.txt.csv"):
        assert f"all/{name}" in run.err
    for name in ("README", "notes.md", "e.names", "_SUCCESS"):
        assert name not in run.err


def test_a_file_that_a_folder_leaves_out_can_be_given_by_name(cli, write):
    for name in ("one.csv", "two.txt"):
        write(mixed_frame(rows=80).to_csv(index=False), name)
    assert "Left out 'two.txt'" in cli("compare", ".", "-a", "gini", "--cv", 2).err
    run = cli("compare", ".", "two.txt", "-a", "gini", "--cv", 2, "--json")
    assert list(json.loads(run.out)["sets"]) == ["one", "two"]
    assert "Left out" not in run.err
