"""These tests check that times of day are ordered, and are printed as times, in every form of model."""

import json
from datetime import datetime, time

import numpy as np
import pandas as pd
import pytest

import auc45cli
from auc45cli import DataError
from auc45cli.data.cells.times import parse_time, time_text
from auc45cli.data.training import load_training

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMS = [{}, {"rule_list": True}, {"algorithm": "scorecard"}, {"algorithm": "c45", "rule_list": True}]


def night_frame(strftime_format="%H:%M", step=60):
    """Return rows that are bad exactly if their time is before 06:00."""
    rng = np.random.default_rng(0)
    seconds = np.append(rng.integers(0, 86400 // step, 400) * step, [21600 - step, 21600] * 3)
    times = pd.to_datetime(seconds, unit="s").strftime(strftime_format)
    return pd.DataFrame({"at": times, "y": np.where(seconds < 21600, "bad", "good")})


def csv_of(write, frame, name="data.csv"):
    return write(frame.to_csv(index=False), name)


@pytest.mark.parametrize("strftime_format", ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S%p", "%H:%M:%S.%f"])
@pytest.mark.parametrize("padded", [True, False])
def test_every_spelling_gives_the_seconds_that_strptime_gives(write, strftime_format, padded):
    frame = night_frame(strftime_format, step=1)
    if not padded:
        frame["at"] = frame["at"].str.removeprefix("0")
    expected = [(datetime.strptime(text, strftime_format) - datetime(1900, 1, 1)).seconds for text in frame["at"]]
    training = load_training(csv_of(write, frame), {})
    assert training.schema.columns[0].kind == "time"
    assert training.data.values[0].tolist() == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5 pm", "17:00"),
        ("12:05 a.m.", "00:05"),
        ("12 PM", "12:00"),
        ("24:00", "24:00"),
        ("5:24:10,25", "05:24:10.25"),
        ("오후 5:24", "17:24"),
        ("17時24分", "17:24"),
        ("5:24 CH", "17:24"),
        ("17h24", "17:24"),
        *((text, None) for text in ("24:01", "25:00", "5:60", "13:00 AM", "5", "2:1", "5h", "8:00-9:00", "3時間")),
    ],
)
def test_a_time_is_read_or_refused(text, expected):
    seconds = parse_time(text)
    assert (None if seconds is None else time_text(seconds)) == expected


@pytest.mark.parametrize("options", FORMS, ids=str)
@pytest.mark.parametrize(("strftime_format", "step"), [("%H:%M", 60), ("%I:%M:%S %p", 1)])
def test_a_model_survives_its_file_and_its_printed_rules(cli, write, tmp_path, options, strftime_format, step):
    frame = night_frame(strftime_format, step)
    path = csv_of(write, frame)
    auc45cli.train(path, estimate=False, **options).save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert model.predict(path)["prediction"].tolist() == frame["y"].tolist()
    rules = write(cli("rules", "-m", "model.json", "--format", "text").out, "rules.txt")
    assert "at <= 05:59" in rules.read_text()
    written = auc45cli.train(path, from_rules=rules)
    assert [rule.conditions for rule in written.all_rules if rule.conditions][:1] == [model.all_rules[0].conditions]
    assert written.predict(path)["prediction"].tolist() == frame["y"].tolist()


def test_plain_wording_has_whole_minutes_if_training_had(cli, write):
    report = cli("train", csv_of(write, night_frame()), "-m", "model.json").out
    assert "at <= 05:59: bad" in report
    assert '"value": "05:59:30"' in json.dumps(json.loads(cli("rules", "-m", "model.json", "--format", "json").out))


@pytest.mark.parametrize(
    ("test", "flagged"), [("at < 6 AM", [1, 1, 0, 0]), ("at <= 06:00", [1, 1, 1, 0]), ("at < 00:00", [0, 0, 0, 0])]
)
def test_a_written_rule_keeps_its_boundary(write, test, flagged):
    rules = write(f"IF {test} THEN y = bad\nOTHERWISE y = good\n", "rules.txt")
    model = auc45cli.train(csv_of(write, night_frame()), from_rules=rules)
    new = pd.DataFrame({"at": [time(0), time(5, 59, 59, 500000), time(6), time(6, 0, 1)]})
    assert (model.predict(new)["prediction"] == "bad").tolist() == flagged
    assert model.all_rules[0].premise(plain=False) == test.replace("6 AM", "06:00")


def test_a_written_rule_needs_a_time(write):
    with pytest.raises(DataError, match="expected a time of day such as 17:30"):
        auc45cli.train(csv_of(write, night_frame()), from_rules=write("IF at < 600 THEN y = bad\n", "rules.txt"))


def test_drift_is_described_in_times(write):
    frame = night_frame()
    model = auc45cli.train(frame, estimate=False)
    (column,) = model.drift(frame[frame["y"] == "bad"])["columns"]
    assert column["change"].startswith("up to 0")
    assert parse_time(column["change"].split()[2]) == pytest.approx(21600, abs=8640)  # The edges are deciles.


def test_a_new_word_is_missing_only_if_training_had_words(cli, write):
    frame = night_frame()
    new = write("at,k\n05:00,1\nlate,2\n", "new.csv")
    cli("train", csv_of(write, frame), "-m", "model.json")
    assert "line 3, column 'at': 'late' is not a time of day" in cli("predict", "-m", "model.json", new, status=1).err
    frame.loc[:3, "at"] = "closed"
    assert "'closed' in 'at'" in cli("train", csv_of(write, frame), "-m", "model.json").err
    assert "1 row had a value of 'at' that training never saw" in cli("predict", "-m", "model.json", new).err
    assert "'530' is not a time of day" in cli("predict", "-m", "model.json", write("at,k\n530,1\n"), status=1).err


@pytest.mark.parametrize("cells", [["8:00-9:00", "9:00-10:00"], ["45:30", "12:10", "59:01"], ["8:00", "9:00", "night"]])
def test_other_texts_with_colons_stay_categories(cells):
    frame = pd.DataFrame({"c": cells * 10, "y": ["a", "b"] * 5 * len(cells)})
    assert load_training(frame, {}).schema.columns[0].kind == "nominal"


@pytest.mark.parametrize(("option", "kind"), [("nominal", "nominal"), ("ordinal", "ordinal"), ("numeric", "time")])
def test_a_flag_can_choose_the_kind(option, kind):
    assert load_training(night_frame(), {option: "at"}).schema.columns[0].kind == kind
