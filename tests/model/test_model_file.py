"""These tests check that released model files still load, and that damaged ones are refused."""

import json
import random

import pandas as pd
import pytest
from tables import DATASETS, ROOT, mixed_frame

import auc45cli
from auc45cli import ModelError

RELEASED = ROOT / "tests" / "model" / "released"


@pytest.fixture(
    scope="module",
    params=[{"algorithm": "c45"}, {"max_leaves": 6}, {"rule_list": True}, {"algorithm": "scorecard"}],
    ids=str,
)
def model_json(request, tmp_path_factory):
    """Return the text of a saved model, for each form of model in turn."""
    path = tmp_path_factory.mktemp("model") / "model.json"
    auc45cli.train(mixed_frame(rows=200), **request.param).save(path)
    return path.read_text()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("v?-[gh]*.json")), ids=lambda path: path.name)
def test_released_models_still_open(path):
    """These files are as released versions wrote them. Never regenerate one."""
    model = auc45cli.load(path)
    data = DATASETS / f"{path.stem.split('-')[1]}.arff"
    stored_counts = json.loads(path.read_text())["outcomes"]["counts"]
    assert [rule.rows for rule in model.rules_on(data)] == [
        sum(stored_counts[outcome]) for outcome in model.classifier.rule_order(model.schema.positive)
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", sorted(RELEASED.glob("v?-kinds-*.json")), ids=lambda path: path.name)
def test_released_models_predict_as_they_did_when_released(path, tmp_path):
    """The CSV file beside each model holds its release's predictions. Saving the model again must not change them."""
    auc45cli.load(path).save(tmp_path / "again.json")
    rows = path.with_suffix(".csv")
    expected = pd.read_csv(rows, sep=";")
    for model in map(auc45cli.load, (path, tmp_path / "again.json")):
        actual = model.predict(rows)
        assert actual.auc45_prediction.tolist() == expected.prediction.tolist()
        assert actual.auc45_score.tolist() == pytest.approx(expected.score.tolist(), abs=1e-12)
        assert actual.auc45_rule.fillna(0).tolist() == expected.rule.fillna(0).tolist()
        assert list(actual.get("auc45_points", [])) == list(expected.get("points", []))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "{}", "not an auc45 model"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "newer.*Upgrade"),
        (lambda text: text.replace('"label": [', '"label": [9, '), "damaged"),
        (lambda text: text.replace('"column": [', '"column": [9').replace('{"column": ', '{"column": 9'), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(model_json, write, change, message):
    with pytest.raises(ModelError, match=message):
        auc45cli.load(write(change(model_json)))


def test_a_node_that_is_its_own_child_is_refused(write, tmp_path):
    auc45cli.train(DATASETS / "cheat.csv").save(tmp_path / "model.json")
    record = json.loads((tmp_path / "model.json").read_text())
    for key in ("column", "branches", "threshold", "missing", "other", "n_listed"):
        record["tree"][key][:2] = record["tree"][key][1::-1]
    with pytest.raises(ModelError, match="branches"):
        auc45cli.load(write(json.dumps(record)))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("v1-german-c45", lambda record: record["tree"]["listed"].__setitem__(3, 99), "unknown or out of order"),
        ("v1-german-c45", lambda record: record["tree"]["listed"].__setitem__(0, 3), "unknown or out of order"),
        ("v1-german-rules", lambda record: record["rules"].pop(0), "miscounted"),
        ("v1-german-rules", lambda record: record["rules"].reverse(), "no default"),
        ("v1-german-rules", lambda record: record.update(network={}), "network.*Upgrade"),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(write, name, change, message):
    record = json.loads((RELEASED / f"{name}.json").read_text())
    change(record)
    with pytest.raises(ModelError, match=message):
        auc45cli.load(write(json.dumps(record)))


def json_slots(value):
    """Yield (container, key) for every value that is nested anywhere in a JSON value."""
    if isinstance(value, list):
        keys = range(len(value))
    elif isinstance(value, dict):
        keys = list(value)
    else:
        return
    for key in keys:
        yield value, key
        yield from json_slots(value[key])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_randomly_changed_model_is_refused_or_works(model_json, write):
    rng = random.Random(0)
    rows = mixed_frame(rows=40)
    replacements = [None, -1, 0, 1, 2, 10**30, 0.5, float("nan"), "", "x", "\ud800", True, [], {}, [[]]]
    n_refused = 0
    for _ in range(150):
        record = json.loads(model_json)
        container, key = rng.choice(list(json_slots(record)))
        container[key] = rng.choice(replacements)
        try:
            model = auc45cli.load(write(json.dumps(record)))
            assert len(model.predict(rows, explain=True)) == 40
            assert model.export("svg")
        except auc45cli.Auc45Error:
            n_refused += 1
    assert n_refused > 60
