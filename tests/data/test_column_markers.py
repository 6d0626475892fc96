"""These tests check --na COLUMN=TEXT, and the markers that merely contain an equals sign."""

import numpy as np
import pytest

import auc45cli
from auc45cli import DataError
from auc45cli.data.training import load_training

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def table(marker, others=("3", "12"), separator=","):
    """Return a table in which each of two columns has the marker in 20 rows. The label is `bad` where `since` has."""
    cells = [marker, *others]
    rows = [
        [cells[row % 3], cells[row // 3 % 3 if row < 54 else row % 3], "good" if row % 3 else "bad"]
        for row in range(60)
    ]
    return "".join(separator.join(row) + "\n" for row in [["since", "balance", "y"], *rows])


def n_missing(path, **options):
    return np.isnan(load_training(path, options).data.values).sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("marker", "others", "options"),
    [
        ("-7", ("3", "12"), {}),
        ("-9,5", ("3,25", "12"), {}),
        ("unknown", ("red", "blue"), {}),
        ("unknown", ("A1", "A2"), {"ordinal": "since"}),
        ("1900-01-01", ("2020-03-01", "2021-04-01"), {"keep": "since,balance"}),
        ("00:00", ("08:30", "17:00"), {}),
        ("a=b", ("red", "blue"), {}),
    ],
    ids=str,
)
def test_a_marker_applies_to_its_column_alone(write, block_size, marker, others, options):
    path = write(table(marker, others, separator=";"))
    assert n_missing(path, na=f"since={marker}", **options) == [20, 0]
    assert n_missing(path, na=marker, **options) == [20, 20]


@pytest.mark.parametrize(("value", "expected"), [("2=-7", [0, 20]), ("SINCE=-7.0", [20, 0]), ("since,2=-7", [20, 20])])
def test_columns_are_named_as_in_other_flags(write, value, expected):
    assert n_missing(write(table("-7")), na=value) == expected


@pytest.mark.parametrize("marker", ["<=0", "=NA()", "=", "n=0", "sinse=0", "since=?"])
def test_a_marker_may_contain_an_equals_sign(write, marker):
    assert n_missing(write(table(marker)), na=marker) == [20, 20]


def test_a_misspelt_column_is_refused(write):
    with pytest.raises(DataError, match=r"no column 'sinse' for --na sinse=-7\. Did you mean 'since'\?"):
        n_missing(write(table("-7")), na="sinse=-7")


def test_the_target_may_have_its_own_marker(write):
    training = load_training(write(table("-7") + "-7,-7,-7\n"), {"na": "y=-7"})
    assert training.unlabelled == 1
    assert training.schema.classes == ("bad", "good")
    assert not np.isnan(training.data.values).any()


def test_the_model_keeps_the_marker(cli, write, block_size):
    path = write(table("-7") + "3,3,-1\n")
    cli("train", path, "--na", "since=-7", "--na", "y=-1", "--test", write(table("-7"), "test.csv"), "-m", "model.json")
    model = auc45cli.load("model.json")
    assert model.schema.spelling.column_na == {"since": ("-7",), "y": ("-1",)}
    assert model.drift(path)["columns"][0]["gaps"] == pytest.approx(20 / 61)
    assert "Left out 1 row with no label" in cli("evaluate", "-m", "model.json", path).err


def test_a_marker_may_be_added_at_prediction(cli, write):
    cli("train", write(table("?")), "-m", "model.json")
    new = write("balance,Since\n99,99\n99,3\n", "new.csv")

    def predictions(*flags):
        result = cli("predict", "-m", "model.json", new, *flags)
        return [line.split(",")[2] for line in result.out.splitlines()[1:]], result.err

    assert predictions("--na", "since=99")[0] == predictions("--na", "2=99")[0] == ["bad", "good"]
    assert predictions("--na", "balance=99")[0] == ["good", "good"]
    assert "no column 'sinse' for --na sinse=99. Did you mean 'since'?" in predictions("--na", "sinse=99")[1]


def test_a_marker_that_wipes_out_a_class_is_named(write):
    with pytest.raises(DataError, match=r"only one class, '1'\. --na 0 made another missing\. --na COLUMN=TEXT"):
        load_training(write("age,y\n" + "0,1\n30,0\n" * 5), {"na": "0"})
