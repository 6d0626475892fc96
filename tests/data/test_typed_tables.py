"""These tests cover what Parquet files, Arrow tables and DataFrames store differently from a text file."""

import datetime
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from tables import load, mixed_frame

import auc45cli
from auc45cli.data.formats.narrow_floats import widen

FRAME = mixed_frame(rows=200)
FAR_DATES = [datetime.datetime(1, 1, 1), datetime.datetime(2020, 2, 29, 12), datetime.datetime(9999, 12, 31, 23)]


def values_of(training, name):
    names = [column.name for column in training.schema.columns]
    return training.data.values[names.index(name)]


def write_part(path, frame):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.to_parquet(path, index=False)


def test_float32_becomes_the_number_that_it_prints_as():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 2**32, 30_000, dtype=np.uint32).view(np.float32)
    powers = np.concatenate([2.0 ** np.arange(-149, 128), 10.0 ** np.arange(-45, 39)]).astype(np.float32)
    neighbours = [np.nextafter(powers, np.float32(0)), np.nextafter(powers, np.float32(np.inf))]
    short = np.array([*rng.normal(size=1000).round(3), 0, np.inf, np.nan], np.float32)
    narrow = np.concatenate([any_bits, powers, *neighbours, short])
    expected = [float(str(value)) for value in narrow]
    np.testing.assert_array_equal(widen(pa.array(narrow)).to_numpy(zero_copy_only=False), expected)


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32"])
@pytest.mark.parametrize("container", ["frame", "arrow", "parquet", "folder"])
def test_narrow_floats_give_the_values_of_the_same_table_in_float64(tmp_path, dtype, container):
    data = FRAME.astype({"x": dtype})
    if container == "arrow":
        data = pa.Table.from_pandas(data)
    elif container == "parquet":
        write_part(tmp_path / "rows", data)
        data = tmp_path / "rows"
    elif container == "folder":
        write_part(tmp_path / "a", data[:100])
        write_part(tmp_path / "b", FRAME[100:])
        data = tmp_path
    np.testing.assert_array_equal(values_of(load(data), "x"), FRAME.x)


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize(
    ("arrow_type", "as_int96"),
    [
        (pa.timestamp("us"), True),
        (pa.timestamp("ms"), False),
        (pa.timestamp("us", "America/New_York"), False),
        (pa.timestamp("s", "Asia/Tokyo"), False),
    ],
)
def test_the_first_and_the_last_year_are_read(tmp_path, arrow_type, as_int96, in_folder):
    path = tmp_path / "rows.parquet"
    table = pa.table({"opened": pa.array(FAR_DATES * 10, arrow_type), "y": ["a", "a", "b"] * 10})
    parquet.write_table(table, path, use_deprecated_int96_timestamps=as_int96)
    days = values_of(load(tmp_path if in_folder else path, keep="opened"), "opened")
    expected = [(date - datetime.datetime(1970, 1, 1)) / datetime.timedelta(days=1) for date in FAR_DATES]
    assert days[:3] == pytest.approx(expected, abs=1e-8)


def test_predict_copies_a_timestamp_in_its_own_zone(cli):
    FRAME.assign(at=pd.Timestamp("2024-01-01 09:00", tz="Asia/Tokyo").as_unit("ms")).to_parquet("rows.parquet")
    cli("train", "rows.parquet", "-t", "y", "-m", "model.json")
    assert ",2024-01-01 09:00:00.000+0900," in cli("predict", "rows.parquet", "-m", "model.json").out


@pytest.mark.parametrize("arrow_type", [pa.time32("ms"), pa.time64("us"), pa.time64("ns")])
def test_a_time_of_day_has_one_spelling_in_every_unit(cli, arrow_type):
    FRAME.to_parquet("train.parquet")
    cli("train", "train.parquet", "-m", "model.json")
    times = pa.array([datetime.time(5, 24), datetime.time(0), datetime.time(23, 0, 10, 250_000), None], arrow_type)
    parquet.write_table(pa.Table.from_pandas(FRAME[:4]).append_column("at", times), "new.parquet")
    lines = cli("predict", "new.parquet", "-m", "model.json", "-f", "jsonl").out.splitlines()
    assert [json.loads(line)["at"] for line in lines] == ["05:24:00", "00:00:00", "23:00:10.25", None]


@pytest.mark.parametrize("container", ["file", "folder", "arrow"])
@pytest.mark.parametrize("index", [None, ["size"], ["size", "colour"]])
def test_a_pandas_index_is_neither_the_target_nor_a_predictor(tmp_path, index, container):
    frame = FRAME.sort_values("y") if index is None else FRAME.set_index(index)
    frame.to_parquet(tmp_path / "rows.parquet")
    data = {"file": tmp_path / "rows.parquet", "folder": tmp_path, "arrow": pa.Table.from_pandas(frame)}[container]
    schema = load(data).schema
    assert schema.target.name == "y"
    assert schema.ignored == dict.fromkeys(index or ["__index_level_0__"], "the pandas index")


def test_a_named_index_is_used_when_a_flag_names_it():
    table = pa.Table.from_pandas(FRAME.set_index("size"))
    assert load(table, keep="size").schema.ignored == {}
    assert load(table, target="size").schema.target.name == "size"


def test_partition_codes_keep_their_spelling(cli, tmp_path):
    for number, subfolder in enumerate(["zip=02134/year=2023", "zip=10001/year=__HIVE_DEFAULT_PARTITION__"]):
        write_part(tmp_path / "table" / subfolder / "000000_0", FRAME[number::2])
    cli("train", "table", "-m", "model.json")
    cli("predict", "table", "-m", "model.json", "-o", "out.parquet")
    output = parquet.read_table("out.parquet")
    assert output["zip"].unique().to_pylist() == ["02134", "10001"]
    assert output["year"].unique().to_pylist() == [2023, None]


def test_every_parquet_file_of_a_folder_is_read_whatever_its_name(write, tmp_path):
    for number, name in enumerate(["a.parquet.gzip", "b.parquet", "000000_0", "more/c.snappy"]):
        write_part(tmp_path / name, FRAME[number::4])
    for name in ("_SUCCESS", ".b.parquet.crc", "b.crc", "_committed_1"):
        write("x", name)
    write("", "000001_0")
    parquet.write_metadata(pa.Schema.from_pandas(FRAME), tmp_path / "_common_metadata")
    training = load(tmp_path)
    assert len(training.data) == len(FRAME)
    assert training.warnings == []


def test_a_file_that_is_left_out_of_a_folder_is_named(write, tmp_path):
    write("x,y\n1,a\n", "more.csv")
    write_part(tmp_path / "_old/b.parquet", FRAME)
    with pytest.raises(auc45cli.DataError, match=r"no Parquet files.*'more.csv'"):
        load(tmp_path)
    write_part(tmp_path / "a.parquet", FRAME)
    training = load(tmp_path)
    assert len(training.data) == len(FRAME)
    assert [warning.split()[2] for warning in training.warnings] == ["'more.csv'", "'_old/b.parquet'"]
