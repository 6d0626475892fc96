"""These tests check that the training file's encoding guides the reading of later files."""

import io
import json

import chardet
import pandas as pd
import pytest

import auc45cli
from auc45cli import DataError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TRAINING = "city,y\n" + "Nîmes,bad\nParis,good\nOrléans,good\nBéziers,bad\nLille,good\n" * 20
NEW = "city,y\nOrléans,good\nNîmes,bad\nNîmes,bad\nBéziers,bad\nOrléans,good\nLille,good\n"
EXPECTED = ["good", "bad", "bad", "bad", "good", "good"]


@pytest.fixture
def wrong_guess(monkeypatch):
    """Make chardet take Windows-1252 for Windows-1257 unless its candidates are limited, as it does in short files."""
    detect = chardet.detect

    def detect_wrongly(data, **options):
        detection = detect(data, **options)
        is_guess = "include_encodings" not in options and not detection["encoding"].lower().startswith("utf")
        return {"encoding": "Windows-1257"} if is_guess else detection

    monkeypatch.setattr(chardet, "detect", detect_wrongly)


def saved_and_loaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return auc45cli.load(tmp_path / "model.json")


@pytest.mark.parametrize("training_encoding", ["cp1252", "mac-roman"])
@pytest.mark.parametrize("new_encoding", [None, "utf-8", "utf-8-sig", "utf-16"])
def test_a_new_file_has_the_training_encoding_or_unicode(write, tmp_path, wrong_guess, training_encoding, new_encoding):
    model = auc45cli.train(write(TRAINING.encode(training_encoding)), encoding=training_encoding, estimate=False)
    model = saved_and_loaded(model, tmp_path)
    new = write(NEW.encode(new_encoding or training_encoding), "new.csv")
    assert model.predict(new)["prediction"].tolist() == EXPECTED
    assert model.drift(new)["columns"][0]["unseen"] == 0


def test_an_encoding_that_is_detected_late_is_kept_and_serves_the_test_file(cli, write, block_size):
    rows = ["Москва,bad\n", "Казань,good\n", "Пермь,good\n"]
    path = write("".join(["city,y\n", "Paris,good\n" * 60, *rows * 30]).encode("cp1251"))
    test = write(f"city,y\n{rows[-1]}".encode("cp1251"), "test.csv")
    result = cli("train", path, "--test", test, "-m", "model.json")
    assert auc45cli.load("model.json").schema.spelling.encoding == "cp1251"
    assert "never saw" not in result.err


@pytest.mark.parametrize("is_frame", [False, True])
def test_after_unicode_a_guess_that_leaves_accents_unseen_is_an_error(write, tmp_path, wrong_guess, is_frame):
    data = pd.read_csv(io.StringIO(TRAINING)) if is_frame else write(TRAINING)
    model = saved_and_loaded(auc45cli.train(data, estimate=False), tmp_path)
    new = write(NEW.encode("cp1252"), "new.csv")
    for command in (model.predict, model.evaluate, model.drift):
        with pytest.raises(DataError, match=r"line 3, column 'city': 'Nīmes' .* guessed to be cp1257.* --encoding"):
            command(new)
    assert model.predict(new, encoding="cp1252")["prediction"].tolist() == EXPECTED


@pytest.mark.parametrize(
    ("cities", "encoding", "options"),
    [("Orléans\nLyon", "cp1252", {}), ("Sète\nLyon", "utf-8", {}), ("Sète\nLyon", "cp1252", {"encoding": "cp1252"})],
)
def test_any_other_unseen_category_gets_a_prediction(write, wrong_guess, cities, encoding, options):
    model = auc45cli.train(write(TRAINING), estimate=False)
    assert len(model.predict(write(f"city\n{cities}\n".encode(encoding), "new.csv"), **options)) == 2


def test_an_encoding_that_chardet_lacks_must_be_named_again(write):
    model = auc45cli.train(write(TRAINING.encode("palmos")), encoding="palmos", estimate=False)
    with pytest.raises(DataError, match=r"'palmos', cannot be detected\. Name this file's encoding with --encoding"):
        model.predict(write(NEW.encode("palmos"), "new.csv"))


def test_a_model_of_ascii_text_has_no_key_that_earlier_releases_lack(write, tmp_path):
    auc45cli.train(write("city,y\n" + "Paris,good\nLille,bad\n" * 20), estimate=False).save(tmp_path / "model.json")
    spelling = json.loads((tmp_path / "model.json").read_text())["schema"]["spelling"]
    assert list(spelling) == ["na", "case_sensitive", "decimal", "comma_separated"]
