"""These tests check what a model records about its training, and that `--like` trains with the same options."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables import DATASETS, ROOT

import auc45cli
from auc45cli import ModelError, UsageError
from auc45cli.experiment.recorded_options import RECORDED_OPTIONS
from auc45cli.keywords import OPTIONS
from auc45cli.sklearn import AUC45Classifier

HABERMAN = DATASETS / "haberman.csv"
RELEASED = ROOT / "tests/model/released"
DEFAULTS = {"target": "class", "positive": ["positive"], "algorithm": "auc45"}


def loans(rows=240):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "amount": random.integers(1, 900, rows),
            "size, net": random.choice(["low", "mid, or so", "high"], rows),
            "code": random.choice([10, 20, 30], rows),
            "branch": random.integers(0, 30, rows),
            "year": random.integers(2010, 2020, rows),
            "w": random.integers(1, 4, rows),
            "owner": random.choice(["no", "yes"], rows),
        }
    )
    is_bad = (frame["size, net"] == "high") & (frame.amount > 300) | (frame.code == 20) & (frame.amount > 600)
    return frame.assign(bad=np.where(is_bad, "yes", "no"))


def provenance(path):
    return json.loads(Path(path).read_text())["provenance"]


def edit_model(path, change):
    document = json.loads(Path(path).read_text())
    change(document)
    Path(path).write_text(json.dumps(document))


# What a model records


def test_a_model_records_its_options_release_and_file(cli):
    cli("train", HABERMAN, "--max-leaves", 4, "--jobs", 2, "--test", shutil.copy(HABERMAN, "t.csv"), "-m", "m.json")
    assert provenance("m.json") == {
        "release": auc45cli.__version__,
        "options": DEFAULTS | {"max_leaves": 4},
        "data": {"name": "haberman.csv", "rows": 306, "sha256": hashlib.sha256(HABERMAN.read_bytes()).hexdigest()},
    }
    assert auc45cli.load("m.json").provenance.data.rows == 306


def test_only_jobs_files_and_resampling_are_not_recorded():
    assert set(OPTIONS) - set(RECORDED_OPTIONS) == {"jobs", "test", "from_rules", "like", "cv", "holdout"}


def test_the_bytes_do_not_depend_on_the_folder_the_jobs_or_how_options_are_typed(cli):
    shutil.copy(HABERMAN, ".")
    cli("train", HABERMAN, "--seed", 1, "--max-leaves", 4, "--ignore", "2,3", "-j", 1, "-m", "a.json")
    cli("train", "haberman.csv", "--max-leaves", 4, "--ignore", "year,Positive", "--seed", 1, "-t", 4, "-m", "b.json")
    auc45cli.train(HABERMAN, ignore=["Year", 3], max_leaves=4, seed=1, rule_list=False).save("c.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes() == Path("c.json").read_bytes()


def test_a_compressed_file_is_hashed_as_it_is_stored(write):
    path = write(gzip.compress(HABERMAN.read_bytes()), "h.csv.gz")
    assert auc45cli.train(path).provenance.data.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_data_that_is_not_a_file_has_no_hash(cli):
    unnamed = {"name": None, "rows": 306, "sha256": None}
    cli("train", "-m", "m.json", stdin=HABERMAN.read_bytes())
    assert provenance("m.json")["data"] == unnamed
    frame = pd.read_csv(HABERMAN)
    assert auc45cli.train(frame).provenance.data.model_dump() == unnamed
    os.mkdir("parts")
    frame.to_parquet("parts/0.parquet")
    assert auc45cli.train("parts/").provenance.data.model_dump() == unnamed | {"name": "parts"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no /dev/stdin.")
def test_a_pipe_with_a_path_is_read_only_once(tmp_path):
    command = [sys.executable, "-m", "auc45cli", "train", "/dev/stdin", "-m", tmp_path / "m.json"]
    subprocess.run(command, input=HABERMAN.read_bytes(), check=True, capture_output=True)
    assert provenance(tmp_path / "m.json")["data"] == {"name": None, "rows": 306, "sha256": None}


def test_the_estimator_records_its_real_labels():
    frame = loans()
    model = AUC45Classifier(max_leaves=4).fit(frame[["amount", "code"]], frame.bad).model_
    assert "auc45 " not in model.provenance.model_dump_json()
    assert auc45cli.train(frame, like=model).schema.positive_label == "yes"


# Training with them


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"ordinal": {"size, net": ["low", "mid, or so", "high"]}, "nominal": "code", "na": ["-9,9", "amount=1"]},
        {"ordinal": 'size, net=low,"mid, or so",high', "group": 4, "weight": "w", "rule_list": True, "beta": 2},
        {"algorithm": "scorecard", "increasing": 1, "pdo": 20, "ignore": ["size, net"], "cost_miss": "amount"},
        {"algorithm": "c45", "confidence": 0.1, "time": "year", "count": "w", "header": True, "separator": ","},
        {"target": "size, net", "positive": ["mid, or so", "high"], "case_sensitive": True, "max_fpr": 0.1},
        {"target": "size, net", "max_depth": 0, "seed": 0},
    ],
    ids=str,
)
def test_training_like_a_model_on_its_own_file_gives_the_same_bytes(cli, options):
    loans().to_csv("loans.csv", index=False)
    model = auc45cli.train("loans.csv", estimate=False, **options)
    model.save("a.json")
    cli("train", "loans.csv", "--like", "a.json", "-m", "b.json")
    auc45cli.train("loans.csv", like=model, estimate=False).save("c.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes() == Path("c.json").read_bytes()


def test_columns_and_classes_are_found_by_name_in_the_new_file():
    frame = loans()
    model = auc45cli.train(frame, ignore=1)
    mostly_bad = pd.concat([frame[frame.bad == "yes"], frame[frame.bad == "no"].head(20)]).iloc[:, ::-1]
    schema = auc45cli.train(mostly_bad, like=model).schema
    assert (schema.target.name, schema.positive_label, schema.ignored["amount"]) == ("bad", "yes", "--ignore")


def test_a_file_without_a_header_is_read_as_before(cli, write):
    path = write(HABERMAN.read_text().partition("\n")[2])
    cli("train", path, "-t", 4, "--ignore", 1, "-m", "a.json")
    cli("train", path, "--like", "a.json", "-m", "b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()


def test_a_flag_replaces_all_its_recorded_values(cli):
    cli("train", HABERMAN, "--ignore", "Age,Year", "--max-leaves", 4, "-m", "a.json")
    report = json.loads(cli("train", HABERMAN, "--like", "a.json", "--ignore", "Year", "--json", "-m", "b.json").out)
    assert report["ignored"] == {"Year": "--ignore"}
    assert report["like"] == {"model": "a.json", "options": DEFAULTS | {"max_leaves": 4}, "dropped": {}}
    assert provenance("b.json")["options"] == DEFAULTS | {"max_leaves": 4, "ignore": ["Year"]}


def test_a_recorded_option_can_be_left_out(cli):
    cli("train", HABERMAN, "--rule-list", "--max-fpr", 0.1, "--ignore", "Age", "-m", "a.json")
    cli("train", HABERMAN, "--like", "a.json", "--without", "rule-list,max-fpr", "--without=--ignore", "-m", "b.json")
    assert provenance("b.json")["options"] == DEFAULTS
    model = auc45cli.train(HABERMAN, like="a.json", rule_list=False, ignore=[], without="max_fpr")
    assert model.provenance.options == DEFAULTS
    assert "Did you mean 'max-fpr'" in cli("train", HABERMAN, "--like", "a.json", "--without", "maxfpr", status=2).err
    assert "Add --like" in cli("train", HABERMAN, "--without", "seed", status=2).err


def test_another_algorithm_drops_the_options_that_do_not_apply_and_says_so(cli):
    cli("train", HABERMAN, "-a", "c45", "--confidence", 0.1, "--max-depth", 3, "-m", "a.json")
    result = cli("train", HABERMAN, "--like", "a.json", "-a", "gini", "--json", "-m", "b.json")
    assert "Left out --confidence 0.1 of a.json, because it does not apply to gini." in result.err
    assert json.loads(result.out)["like"]["dropped"] == {"confidence": 0.1}
    assert provenance("b.json")["options"] == DEFAULTS | {"algorithm": "gini", "max_depth": 3}
    assert "--confidence" in auc45cli.evaluate(HABERMAN, algorithm="gini", like="a.json", cv=2).warnings[0]


def test_another_target_drops_the_positive_class_but_a_renamed_one_keeps_it():
    frame = loans()
    model = auc45cli.train(frame, positive="no")
    assert auc45cli.train(frame, "owner", like=model).record.inherited.dropped == {"positive": ["no"]}
    renamed = frame.rename(columns={"bad": "default"})
    assert auc45cli.train(renamed, "default", like=model).schema.positive_label == "no"


def test_an_error_shows_the_options_that_the_user_did_not_type(cli):
    cli("train", HABERMAN, "--ignore", "Year", "-m", "a.json")
    error = cli("train", DATASETS / "pima.csv", "--like", "a.json", status=1).err
    assert "has no column 'Year' for --ignore" in error
    assert "came from a.json: --target class --positive positive --ignore Year" in error


def test_written_rules_need_their_file_or_an_algorithm(cli, write):
    rules = write("IF Positive > 4 THEN positive\nOTHERWISE negative\n", "rules.txt")
    cli("train", HABERMAN, "--from-rules", rules, "--cost-miss", 3, "-m", "a.json")
    assert "rules.txt" not in Path("a.json").read_text()
    assert "Add --from-rules FILE" in cli("train", HABERMAN, "--like", "a.json", status=2).err
    cli("train", HABERMAN, "--like", "a.json", "--from-rules", rules, "-m", "b.json")
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()

    cli("train", HABERMAN, "--like", "a.json", "-a", "c45", "--max-depth", 2, "-m", "c.json")
    result = cli("train", HABERMAN, "--like", "c.json", "--from-rules", rules, "--json")
    assert json.loads(result.out)["like"]["dropped"] == {"algorithm": "c45", "max_depth": 2}


def test_every_command_shows_the_options_from_the_model(cli):
    cli("train", HABERMAN, "-a", "gini", "--max-leaves", 3, "--na", "-9", "--beta", 2, "-m", "a.json")
    flags = "a.json: --target class --positive positive --beta 2 --max-leaves 3 --algorithm gini --na=-9"
    for command in ("train", "evaluate"):
        assert flags in cli(command, HABERMAN, "--like", "a.json", "--report", "r.html").out
        assert flags in Path("r.html").read_text()
    figures = json.loads(cli("evaluate", HABERMAN, "--like", "a.json", "--json").out)
    assert figures.pop("like")["options"]["max_leaves"] == 3
    typed = ["-a", "gini", "--max-leaves", 3, "--beta", 2, "--na", "-9"]
    assert figures == json.loads(cli("evaluate", HABERMAN, *typed, "--json").out)
    for command in ("rules", "export"):
        result = cli(command, HABERMAN, "--like", "a.json")
        assert flags in result.err
        assert result.out == cli(command, "-m", "a.json").out


def test_the_model_of_like_is_never_overwritten_or_mixed_with_a_saved_model(cli):
    cli("train", HABERMAN, "-m", "a.json")
    assert "is also an input" in cli("train", HABERMAN, "--like", "a.json", "-m", "./a.json", status=2).err
    for command in (["evaluate", HABERMAN], ["rules"], ["export"]):
        for flag, value in (("--like", "a.json"), ("--without", "seed")):
            assert f"{flag} does not apply" in cli(*command, "-m", "a.json", flag, value, status=2).err


def test_like_needs_a_model(cli):
    assert "Cannot read the model absent.json" in cli("train", HABERMAN, "--like", "absent.json", status=1).err
    with pytest.raises(UsageError, match="like takes a Model"):
        auc45cli.train(HABERMAN, like=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "other.csv"}, "--test, which auc45 never records"),
        ({"from_rules": "rules.txt"}, "--from-rules, which auc45 never records"),
        ({"like": "m.json"}, "--like, which auc45 never records"),
        ({"jobs": 9999}, "--jobs, which auc45 never records"),
        ({"future": 1}, "Upgrade auc45"),
        ({"max_leaves": 0}, "--max-leaves must be greater"),
        ({"algorithm": "forest"}, "There is no algorithm"),
        ({"cost_miss": 10**400}, "too large"),
        ({"target": ["a", "b"]}, "wrong type"),
        ({"ignore": {"a": ["b"]}}, "wrong type"),
        ({"seed": True}, "wrong type"),
    ],
)
def test_bad_recorded_options_are_refused_but_the_model_still_predicts(tmp_path, options, message):
    path = tmp_path / "m.json"
    auc45cli.train(HABERMAN, estimate=False).save(path)
    edit_model(path, lambda document: document["provenance"]["options"].update(options))
    with pytest.raises(ModelError, match=message):
        auc45cli.train(HABERMAN, like=path)
    assert len(auc45cli.load(path).predict(HABERMAN)) == 306


# Older models


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_released_models_give_their_options(path):
    old = auc45cli.load(path)
    if "kinds" in path.stem:
        data = pd.read_csv(path.with_suffix(".csv"), sep=";", dtype=str)[list(old.schema.names)]
        data = data[data["size"] != "XL"] if "size" in data else data  # Training did not have this size.
    else:
        data = DATASETS / f"{path.stem.split('-')[1]}.arff"
    new = auc45cli.train(data, like=path, estimate=False)
    assert (new.algorithm, new.policy) == (old.algorithm, old.policy)
    assert new.settings == old.policy | old.settings
    assert new.schema.positive_label == old.schema.positive_label
    assert [column.kind for column in new.schema.columns] == [column.kind for column in old.schema.columns]
    assert "It cannot tell" in new.record.warnings[0]


@pytest.mark.parametrize("roles", [{"weight": "w", "group": ["branch"]}, {"count": "w", "time": "year"}], ids=str)
def test_an_older_model_gives_the_roles_of_its_columns(tmp_path, roles):
    path = tmp_path / "m.json"
    order = {"size, net": ["low", "mid, or so", "high"]}
    model = auc45cli.train(
        loans(), ordinal=order, nominal="code", ignore="owner", na="-9", case_sensitive=True, **roles
    )
    model.save(path)
    edit_model(path, lambda document: document.pop("provenance"))
    assert auc45cli.train(loans(), like=path).provenance == model.provenance


def test_an_older_model_says_which_orders_it_forgot(tmp_path):
    path = tmp_path / "m.json"
    auc45cli.train(loans(), ordinal={"owner": ["no", "yes"]}, max_leaves=2).save(path)
    edit_model(path, lambda document: document.pop("provenance"))
    assert "--ordinal order of 'owner'" in auc45cli.train(loans(), like=path).record.warnings[0]


def test_the_settings_of_an_older_model_are_checked_too(tmp_path):
    path = shutil.copy(RELEASED / "v1-german-c45.json", tmp_path)
    edit_model(path, lambda document: document["settings"].update(test="other.csv"))
    with pytest.raises(ModelError, match="never records"):
        auc45cli.train(DATASETS / "german.arff", like=path)
