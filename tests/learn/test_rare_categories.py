"""These tests check that rare categories are pooled, and that a model file holds only the values that it needs."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from tables import load, random_dataset

import auc45cli
from auc45cli.learn.configure import configure
from auc45cli.learn.fit import auc45

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMS = [
    {},
    {"max_rules": 4},
    {"algorithm": "scorecard"},
    {"algorithm": "auc45-distilled"},
    {"max_fpr": 0.2},
]
COMMON_JOBS = ["clerk", "driver", "farmer", "miner", "nurse", "pilot"]


def jobs_frame(rows=1500):
    """Return a table in which miners, and people with a rare job, are at risk."""
    rng = np.random.default_rng(0)
    is_rare = np.arange(rows) % 10 == 0
    job = np.where(is_rare, [f"rare{row // 20}" for row in range(rows)], rng.choice(COMMON_JOBS, rows))
    risk = np.where(is_rare | (job == "miner"), 0.6, 0.03)
    return pd.DataFrame({"job": job, "age": rng.integers(20, 60, rows), "y": np.where(rng.random(rows) < risk, 1, 0)})


@pytest.mark.parametrize("options", FORMS, ids=str)
def test_no_rare_category_is_named_or_saved_and_an_unseen_one_goes_with_them(tmp_path, options):
    frame = jobs_frame()
    auc45cli.train(frame, **options).save(tmp_path / "model.json")
    assert "rare1" not in (tmp_path / "model.json").read_text()
    model = auc45cli.load(tmp_path / "model.json")
    assert list(model.schema.columns[0].values) == COMMON_JOBS
    new = pd.DataFrame({"job": ["rare3", "astronaut", "miner", "clerk"], "age": 40})
    predictions = model.predict(new)
    assert predictions["prediction"].tolist() == [1, 1, 1, 0]
    assert predictions["score"][0] == predictions["score"][1]
    python = {}
    exec(model.export("python"), python)
    assert [python["predict"](row)["score"] for row in new.to_dict("records")] == predictions["score"].tolist()
    # The counts in the model are those of its real predictions.
    counted = model.classifier.outcomes.counts[model.classifier.predict(np.array([[6.0], [40.0]])).outcome[0]]
    assert counted.sum() == (model.predict(frame)["score"] == predictions["score"][0]).sum()


def test_the_report_names_the_pool_and_the_exact_rules_give_the_same_answers(cli, write):
    path = write(jobs_frame().to_csv(index=False))
    report = cli("train", path, "-m", "model.json", "--show-splits").out
    assert "job in {miner, (other)}" in report
    assert "(other) stands for the categories that were rare or absent in training." in report
    rules = cli("rules", "-m", "model.json", "--format", "text").out
    assert "job not in {clerk, driver, farmer, nurse, pilot}" in rules
    cli("train", path, "--from-rules", write(rules, "rules.txt"), "-m", "written.json")
    learnt = cli("predict", path, "-m", "model.json")
    written = cli("predict", path, "-m", "written.json")
    assert pd.read_csv(io.StringIO(learnt.out))["prediction"].equals(
        pd.read_csv(io.StringIO(written.out))["prediction"]
    )
    assert "150 rows had a value of 'job' that training seldom or never saw." in learnt.err
    assert json.loads(cli("drift", path, "-m", "model.json", "--json").out)["columns"][0]["psi"] == 0


def test_a_small_category_that_holds_much_of_a_tiny_class_is_kept():
    frame = pd.DataFrame({"kind": ["odd"] * 4 + ["a", "b"] * 300, "y": ["yes"] * 4 + ["no"] * 600})
    assert auc45cli.train(frame).rules[0].premise() == "kind = odd"


def test_an_unseen_category_does_not_follow_a_pool_of_two_rows():
    frame = pd.DataFrame({"kind": ["x", "z"] + ["a"] * 400 + ["b"] * 100, "y": [1] * 2 + [0] * 400 + [1] * 100})
    assert auc45cli.train(frame).predict(pd.DataFrame({"kind": ["new", "b"]}))["prediction"].tolist() == [0, 1]


def test_a_baseline_keeps_every_category():
    model = auc45cli.train(jobs_frame(), algorithm="id3", max_depth=1)
    assert "job = rare3" in [rule.premise() for rule in model.rules]


def test_an_unused_column_leaves_no_value_in_the_model(tmp_path):
    frame = pd.DataFrame(
        {
            "mail": [f"user{row % 12}@example.org" for row in range(600)],
            "grade": ["g1", "g2", "g3"] * 200,
            "dose": ["ask Alice", *map(str, np.arange(599) % 50)],
            "x": np.arange(600) % 7,
        }
    )
    model = auc45cli.train(frame.assign(y=frame["x"] == 0), ordinal="grade")
    model.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert [column["name"] for column in json.loads(text)["schema"]["columns"]] == list(frame)
    assert not any(value in text for value in ("example.org", "g2", "Alice"))


@pytest.mark.parametrize("options", [{"algorithm": "c45"}, {"algorithm": "gini"}, *FORMS[:3]], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_a_recoded_classifier_predicts_from_new_codes_what_it_did_from_the_old(options, seed):
    rng = np.random.default_rng(seed)
    data = random_dataset(seed, rows=300)
    classifier = auc45(data, configure(options | {"no_prune": True}, load(jobs_frame()))).classifier
    recoding = {
        column: rng.integers(0, data.n_categories[column] + 1, 9) for column in np.flatnonzero(data.n_categories)
    }
    assert classifier.used_columns() & set(recoding)
    old_values = data.values.copy()
    new_values = data.values.copy()
    for column, old_codes in recoding.items():
        codes = rng.integers(0, len(old_codes), len(data))
        is_missing = np.isnan(data.values[column])
        old_values[column] = np.where(is_missing, np.nan, old_codes[codes])
        new_values[column] = np.where(is_missing, np.nan, codes)
    expected = classifier.predict(old_values).scores
    assert np.allclose(classifier.recoded(recoding).predict(new_values).scores, expected)
