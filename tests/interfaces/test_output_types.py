"""These tests check that ARFF, JSON Lines and Parquet output agree on the type of a copied column."""

import json

import arff
import pandas as pd
import pytest
from pyarrow import parquet


@pytest.fixture(autouse=True)
def model(cli, write):
    """Train a model that reads `x` as numbers, and knows no other predictor."""
    cli("train", write("x,y\n" + "1.5,a\n7.5,b\n" * 5, "train.csv"), "-m", "model.json")


@pytest.fixture
def copied(cli, tmp_path):
    """Return a function that gives one column of the output, after checking that the three formats agree on it."""

    def read_column(path, name):
        for suffix in ("arff", "jsonl", "parquet"):
            cli("predict", path, "-m", "model.json", "-o", f"out.{suffix}")
        from_parquet = parquet.read_table("out.parquet")[name].to_pylist()
        from_json = [json.loads(line)[name] for line in (tmp_path / "out.jsonl").read_text("utf-8").splitlines()]
        table = arff.loads((tmp_path / "out.arff").read_text("utf-8"))
        position = [attribute for attribute, _ in table["attributes"]].index(name)
        assert [row[position] for row in table["data"]] == from_json == from_parquet
        return from_parquet

    return read_column


@pytest.mark.parametrize(
    "cell", [".2", "5.", "007", "+3", "1e999", "1234567890123456", "0.123456789012345678", "1234567890.12345678"]
)
def test_an_unknown_column_stays_text_unless_a_float_loses_nothing(copied, write, cell):
    assert copied(write(f"x,other\n1,{cell}\n2,4\n3,\n"), "other") == [cell, "4", None]


@pytest.mark.parametrize("cell", ["0", "-0.25", "2e-5", "123456789012345", "0.00030000000000000004", "1.5" + "0" * 20])
def test_an_unknown_column_of_numbers_is_numeric(copied, write, cell):
    assert copied(write(f"x,other\n1,{cell}\n2,4\n3,\n"), "other") == [float(cell), 4, None]


def test_the_models_numbers_are_numeric_in_any_spelling(copied, write):
    assert copied(write('x,other\n.2,a\n"$1,200.50",b\n1e300,c\nNA,d\n'), "x") == [0.2, 1200.5, 1e300, None]


def test_decimal_commas_become_points(copied, write):
    path = write("x;other;code\n2,5;0,25;1.200\n1.200;3;7\n")
    assert copied(path, "x") == [2.5, 1200]
    assert copied(path, "other") == [0.25, 3]
    assert copied(path, "code") == ["1.200", "7"]


def test_a_typed_table_keeps_its_strings_and_its_numbers(copied):
    pd.DataFrame({"x": [1, 2], "code": ["12", "34"], "p": [1e-300, 0.5]}).to_parquet("rows.parquet")
    assert copied("rows.parquet", "code") == ["12", "34"]
    assert copied("rows.parquet", "p") == [1e-300, 0.5]


def test_a_late_word_keeps_the_earlier_arff_cells_as_they_were_written(cli, write, block_size):
    path = write("x;other\n" + "2,5;0,25\n" * 200 + "2,5;word\n")
    table = arff.loads(cli("predict", path, "-m", "model.json", "-f", "arff").out)
    assert table["attributes"][:2] == [("x", "NUMERIC"), ("other", ["0,25", "word"])]
    assert table["data"][0][:2] == [2.5, "0,25"]
