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
def saved(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.json"
    auc45cli.train(mixed_frame(rows=200), **request.param).save(path)
    return path.read_text()


@pytest.mark.parametrize("path", sorted(RELEASED.glob("v?-[gh]*.json")), ids=lambda path: path.name)
def test_released_models_still_open(path):
    """These files are as released versions wrote them. Never regenerate one."""
    model, data = auc45cli.load(path), DATASETS / f"{path.stem.split('-')[1]}.arff"
    stored = json.loads(path.read_text())["outcomes"]["counts"]
    assert [rule.rows for rule in model.rules_on(data)] == [
        sum(stored[outcome]) for outcome in model.classifier.rule_order(model.schema.positive)
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("path", sorted(RELEASED.glob("v?-kinds-*.json")), ids=lambda path: path.name)
def test_released_models_give_the_answers_that_they_gave(path, tmp_path):
    """Beside each is what its own release predicted for rows of every kind. They hold when it is saved again."""
    auc45cli.load(path).save(tmp_path / "again.json")
    rows = path.with_suffix(".csv")
    expected = pd.read_csv(rows, sep=";")
    for model in map(auc45cli.load, (path, tmp_path / "again.json")):
        found = model.predict(rows)
        assert found.auc45_prediction.tolist() == expected.prediction.tolist()
        assert found.auc45_score.tolist() == pytest.approx(expected.score.tolist(), abs=1e-12)
        assert found.auc45_rule.fillna(0).tolist() == expected.rule.fillna(0).tolist()
        assert list(found.get("auc45_points", [])) == list(expected.get("points", []))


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
def test_refusals(saved, write, change, message):
    with pytest.raises(ModelError, match=message):
        auc45cli.load(write(change(saved)))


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
def test_the_parts_must_fit(write, name, change, message):
    record = json.loads((RELEASED / f"{name}.json").read_text())
    change(record)
    with pytest.raises(ModelError, match=message):
        auc45cli.load(write(json.dumps(record)))


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_changed_model_is_refused_or_works(saved, write):
    rng, rows, refused = random.Random(0), mixed_frame(rows=40), 0
    for _ in range(150):
        record = json.loads(saved)
        holder, key = rng.choice(list(places(record)))
        holder[key] = rng.choice([None, -1, 0, 1, 2, 10**30, 0.5, float("nan"), "", "x", "\ud800", True, [], {}, [[]]])
        try:
            model = auc45cli.load(write(json.dumps(record)))
            assert len(model.predict(rows, explain=True)) == 40
            assert model.export("svg")
        except auc45cli.Auc45Error:
            refused += 1
    assert refused > 60
