"""Every format in gives the model and the answers that CSV gives; every format out holds them, in its own types."""

import bz2
import datetime
import decimal
import gzip
import json
import lzma

import duckdb
import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
from pyarrow import parquet
from tables import load, mixed_frame

import auc45cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FRAME = (
    mixed_frame(rows=300)
    .assign(day=lambda rows: [f"2024-03-{1 + at % 28:02}" for at in rows.index])
    .iloc[:, [5, 0, 1, 2, 3, 4]]
)
PACKERS = {
    "gz": (gzip.compress, gzip.decompress),
    "bz2": (bz2.compress, bz2.decompress),
    "xz": (lzma.compress, lzma.decompress),
    "zst": (
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: pa.CompressedInputStream(pa.BufferReader(data), "zstd").read(),
    ),
}


def csv_bytes(frame=FRAME):
    return frame.to_csv(index=False).encode()


def json_lines(frame=FRAME, *, sparse=False):
    rows = json.loads(frame.to_json(orient="records"))
    return "".join(json.dumps({k: v for k, v in row.items() if v is not None or not sparse}) + "\n" for row in rows)


def assert_as_csv(data, write, again=None, frame=FRAME):
    path = write(csv_bytes(frame), "plain.csv")
    expected, found = auc45cli.train(path), auc45cli.train(data)
    assert found.leaves > 3
    assert [rule.to_dict() for rule in found.rules] == [rule.to_dict() for rule in expected.rules]
    assert found.estimate == expected.estimate
    assert expected.predict(data if again is None else again).equals(expected.predict(path))


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_text(write, block_size, cli, suffix):
    pack, content = PACKERS[suffix][0], csv_bytes()
    assert_as_csv(write(pack(content[:999]) + pack(content[999:]), "joined"), write)
    assert_as_csv(write(pack(json_lines().encode()), "rows"), write)
    assert "Cannot read" in cli("train", write(pack(content)[:-20], "cut"), status=1).err


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zst"])
def test_what_expands_too_far_is_refused(write, monkeypatch, suffix):
    monkeypatch.setattr("auc45cli.limits.FREE_BYTES", 2**20)
    with pytest.raises(auc45cli.DataError, match="expands too far"):
        load(write(PACKERS[suffix][0](b"x,y\n" + b"1,a\n2,b\n" * 10**6)))


def test_json_lines(write, block_size):
    assert_as_csv(write(json_lines(), "rows.jsonl"), write)
    assert_as_csv(write("\ufeff" + json_lines().replace("\n", "\r\n\r\n"), "spaced.jsonl"), write)
    full = FRAME.sort_values("x", key=lambda _: FRAME.isna().any(axis=1), kind="stable")
    assert_as_csv(write(json_lines(full, sparse=True), "sparse.jsonl"), write, frame=full)


def test_json_values_are_the_cells_of_a_csv(write, block_size):
    rows = [
        {"code": ["007", 7, 12][at % 3], "long": 10**20 + at % 2, "tags": [at % 2], "y": at % 4 == 0}
        for at in range(60)
    ]
    training = load(write("".join(json.dumps(row) + "\n" for row in rows)))
    assert [set(column.values) for column in training.schema.columns] == [
        {"007", "7", "12"},
        {str(10**20), str(10**20 + 1)},
        {"[0]", "[1]"},
    ]
    assert training.schema.typed_classes == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"x": 1, "y": "a"}\n{"x": 2, "y"\n', "line 2: this is not one whole JSON object"),
        ('[{"x": 1, "y": "a"},\n{"x": 2, "y": "b"}]', "line 1.*jq"),
        ('{\n  "x": 1\n}', "line 1"),
        ('{"x": 1, "y": "a"}\n' * 99 + '{"z": 1, "x": 2, "y": "b"}\n', "line 100: the key 'z'"),
    ],
)
def test_faults_in_json(write, monkeypatch, text, message):
    monkeypatch.setattr("auc45cli.data.streams.text.BLOCK_BYTES", 400)
    with pytest.raises(auc45cli.DataError, match=message):
        load(write(text))


@pytest.mark.parametrize("writer", ["pandas", "duckdb", "polars", "parts"])
def test_a_parquet_folder(write, tmp_path, writer):
    frame, folder = FRAME.assign(n=np.arange(300) // 25), tmp_path / "table"
    if writer == "pandas":
        frame.to_parquet(folder, partition_cols=["n"])
    elif writer == "polars":
        polars.from_pandas(frame).write_parquet(folder, partition_by="n")
    elif writer == "duckdb":
        duckdb.sql(f"COPY frame TO '{folder}' (FORMAT parquet, PARTITION_BY (n))")
        frame = frame[["n", *frame.columns.drop("n")]]
    else:
        folder.mkdir()
        for number, part in frame.groupby("n"):
            part.reset_index(drop=True).to_parquet(folder / f"part-{number}.parquet")
    (folder / "_SUCCESS").touch()
    assert_as_csv(folder, write, frame=frame)
    assert set(auc45cli.compare(folder, "gini", cv=2).set) == {"table"}


@pytest.mark.parametrize(
    "make",
    [
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame).to_reader(70),
        polars.from_pandas,
        lambda frame: (
            polars.from_pandas(frame).cast({"colour": polars.Categorical}).with_columns(polars.col("day").str.to_date())
        ),
        lambda frame: duckdb.connect().from_df(frame).select("*"),
    ],
)
def test_any_arrow_stream(write, make):
    assert_as_csv(make(FRAME), write, again=make(FRAME))
    assert len(auc45cli.compare(make(FRAME), "gini", cv=2)) == 2


@pytest.fixture
def model(cli, write):
    cli("train", write(csv_bytes(), "rows.csv"), "-m", "model.json")
    return auc45cli.load("model.json")


def read_back(path):
    if ".parquet" in path.name:
        return pd.read_parquet(path)
    return pd.DataFrame(map(json.loads, path.read_text().split("\n")[:-1]))


@pytest.mark.parametrize("output", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("source", ["rows.csv", "rows.jsonl", "rows.parquet", "commas.csv", "rows.xlsx"])
def test_typed_output(cli, write, model, tmp_path, block_size, source, output):
    write(json_lines(), "rows.jsonl")
    FRAME.to_parquet("rows.parquet")
    FRAME.to_excel("rows.xlsx", index=False)
    FRAME.to_csv("commas.csv", sep=";", decimal=",", index=False, na_rep="?")
    cli("predict", source, "-m", "model.json", "-o", output, "--explain")
    found, expected = read_back(tmp_path / output), FRAME.join(model.predict(FRAME, explain=True))
    found["day"] = found.day.astype(str)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
    assert (found.x.dtype, found.score.dtype, found.rule.dtype) == (float, float, int)


def test_text_takes_the_type_that_fits_all_of_it_and_loses_nothing(cli, write, model, tmp_path, block_size):
    more = {
        "id": range(300),
        "zip": ["12345"] * 299 + ["00501"],
        "late": ["1"] * 299 + ["2.5"],
        "long": ["12345678901234567890"] * 300,
        "ok": ["True", "false", ""] * 100,
        "say": ['a "b"\\\n\x1b é', "NA", "x"] * 100,
    }
    frame = FRAME.assign(**more, x=["$1,200.50", *FRAME.x[1:]])
    for output in ("out.parquet", "out.jsonl"):
        cli("predict", write(csv_bytes(frame)), "-m", "model.json", "-o", output)
    table, rows = parquet.read_table("out.parquet"), read_back(tmp_path / "out.jsonl").to_dict("records")
    types = [str(table.schema.field(name).type) for name in [*more, "day"]]
    assert types == ["int64", "string", "double", "string", "bool", "string", "date32[day]"]
    assert table["say"].to_pylist() == more["say"] == [row["say"] for row in rows]
    assert table["zip"].to_pylist() == more["zip"] and rows[-1]["zip"] == "00501"
    assert table["x"][0].as_py() == rows[0]["x"] == 1200.5
    assert table["day"][0].as_py() == datetime.date(2024, 3, 1)
    assert [row["ok"] for row in rows[:3]] == table["ok"].to_pylist()[:3] == [True, False, None]


def test_a_typed_table_keeps_its_types_and_its_labels_theirs(cli, tmp_path):
    frame = FRAME.assign(y=FRAME.y == "yes", tags=[[1, 2]] * 300, at=pd.Timestamp("2024-01-01", tz="UTC"), far=np.inf)
    frame.to_parquet("rows.parquet")
    cli("train", "rows.parquet", "-t", "y", "-m", "model.json")
    for output in ("out.parquet", "out.jsonl"):
        cli("predict", "rows.parquet", "-m", "model.json", "-o", output)
    before, after = map(parquet.read_table, ("rows.parquet", "out.parquet"))
    assert after.select(before.column_names).equals(before) and after["prediction"].type == pa.bool_()
    row = json.loads((tmp_path / "out.jsonl").read_text().split("\n")[0], parse_constant=pytest.fail)
    assert (type(row["prediction"]), row["tags"], row["far"]) == (bool, [1, 2], "inf")


def test_json_goes_through_as_it_was_typed(cli, model):
    typed = '{"x": 1.50, "n":3, "colour": "red", "size": null, "deep": {"a": [1]}, "score": 0 } \n{}\n'
    out = cli("predict", "-m", "model.json", stdin=typed.encode()).out.split("\n")
    assert out[0].startswith(typed.partition(" } ")[0] + ',"prediction":')
    assert list(json.loads(out[1])) == ["prediction", "auc45_score", "rule"]
    assert cli("predict", "-m", "model.json", "-f", "csv", stdin=typed.encode()).out.startswith("x,n,colour,size,deep,")


@pytest.mark.parametrize("suffix", PACKERS)
@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "arff"])
def test_compressed_output(cli, model, tmp_path, suffix, format):
    cli("predict", "rows.csv", "-m", "model.json", "-o", f"out.{format}.{suffix}")
    plain = cli("predict", "rows.csv", "-m", "model.json", "-f", format).out
    assert PACKERS[suffix][1]((tmp_path / f"out.{format}.{suffix}").read_bytes()).decode() == plain
    assert plain.startswith({"csv": "day,x,", "tsv": "day\tx\t", "jsonl": '{"day":', "arff": "@relation"}[format])


@pytest.mark.parametrize(
    "command",
    [
        *(f"predict rows.csv -o out.{suffix}" for suffix in ("json", "XLSX", "feather", "csv.zip", "xml.gz", "lz4")),
        "predict rows.csv -o out.csv -f jsonl",
        "export -o out.json",
        "export -o out.sql.gz",
        "export -o out.py -f sql",
        "evaluate rows.csv --report out.pdf",
    ],
)
def test_a_name_that_promises_another_format_is_refused(cli, model, tmp_path, command):
    assert "misnamed" in cli(*command.split(), "-m", "model.json", status=2).err
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize("output", ["out.parquet", "out.jsonl", "out.csv.zst"])
def test_no_rows(cli, write, model, tmp_path, output):
    cli("predict", write(csv_bytes(FRAME[:0])), "-m", "model.json", "-o", output)
    assert (tmp_path / output).exists()
    assert output != "out.parquet" or parquet.read_table(output).column_names[-1] == "rule"


def test_a_late_key_is_never_hidden_by_an_added_one(cli, model, monkeypatch):
    monkeypatch.setattr("auc45cli.data.streams.text.BLOCK_BYTES", 400)
    late = json_lines() + '{"x": 1, "new": 1}\n{"x": 1, "score": 99}\n'
    assert "line 302: the key 'score'" in cli("predict", "-m", "model.json", stdin=late.encode(), status=1).err


def test_decimals_and_nested_values_reach_csv_whole(cli, model):
    more = {"sum": [decimal.Decimal("12345678901234567.80")] * 300, "deep": [{"a": [1]}] * 300}
    FRAME.assign(**more).to_parquet("rows.parquet")
    assert ',12345678901234567.80,"{""a"":[1]}",' in cli("predict", "rows.parquet", "-m", "model.json").out
