"""These tests check the formats other than CSV.

Each input format must give the same model and predictions as CSV. Each output format must hold those predictions in
its own types.
"""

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

FRAME = mixed_frame(rows=300)
FRAME.insert(0, "day", [f"2024-03-{1 + index % 28:02}" for index in FRAME.index])


def compress_zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def decompress_zstd(data):
    return pa.CompressedInputStream(pa.BufferReader(data), "zstd").read()


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": compress_zstd}
DECOMPRESSORS = {"gz": gzip.decompress, "bz2": bz2.decompress, "xz": lzma.decompress, "zst": decompress_zstd}


def to_csv(frame=FRAME):
    return frame.to_csv(index=False).encode()


def to_json_lines(frame=FRAME, *, omit_nulls=False):
    lines = []
    for row in json.loads(frame.to_json(orient="records")):
        if omit_nulls:
            row = {key: value for key, value in row.items() if value is not None}
        lines.append(json.dumps(row) + "\n")
    return "".join(lines)


def assert_same_as_csv(data, write, data_to_predict=None, frame=FRAME):
    """Assert that `data` gives the same model and predictions as a CSV file of `frame`.

    A stream can be read only once, so for a stream `data_to_predict` must be a second copy.
    """
    csv_path = write(to_csv(frame), "reference.csv")
    csv_model = auc45cli.train(csv_path)
    model = auc45cli.train(data)
    assert model.leaves > 3
    assert [rule.to_dict() for rule in model.rules] == [rule.to_dict() for rule in csv_model.rules]
    assert model.estimate == csv_model.estimate
    predictions = csv_model.predict(data if data_to_predict is None else data_to_predict)
    assert predictions.equals(csv_model.predict(csv_path))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_text_is_read_and_a_truncated_file_is_refused(write, block_size, cli, suffix):
    compress = COMPRESSORS[suffix]
    content = to_csv()
    assert_same_as_csv(write(compress(content[:999]) + compress(content[999:]), "concatenated"), write)
    assert_same_as_csv(write(compress(to_json_lines().encode()), "rows"), write)
    assert "Cannot read" in cli("train", write(compress(content)[:-20], "truncated"), status=1).err


@pytest.mark.parametrize("suffix", ["bz2", "xz", "zst"])
def test_a_file_that_expands_too_far_is_refused(write, monkeypatch, suffix):
    monkeypatch.setattr("auc45cli.limits.ALWAYS_ALLOWED_BYTES", 2**20)
    with pytest.raises(auc45cli.DataError, match="expands too far"):
        load(write(COMPRESSORS[suffix](b"x,y\n" + b"1,a\n2,b\n" * 10**6)))


def test_json_lines_give_the_same_model_as_csv(write, block_size):
    assert_same_as_csv(write(to_json_lines(), "rows.jsonl"), write)
    assert_same_as_csv(write("\ufeff" + to_json_lines().replace("\n", "\r\n\r\n"), "spaced.jsonl"), write)
    # The first rows define the columns, so the complete rows are moved to the top.
    has_missing_value = FRAME.isna().any(axis=1)
    frame = pd.concat([FRAME[~has_missing_value], FRAME[has_missing_value]])
    assert_same_as_csv(write(to_json_lines(frame, omit_nulls=True), "sparse.jsonl"), write, frame=frame)


def test_mixed_long_and_nested_json_values_become_text(write, block_size):
    rows = [
        {"code": ["007", 7, 12][index % 3], "long": 10**20 + index % 2, "tags": [index % 2], "y": index % 4 == 0}
        for index in range(60)
    ]
    training = load(write("".join(json.dumps(row) + "\n" for row in rows)))
    assert [set(column.values) for column in training.schema.columns] == [
        {"007", "7", "12"},
        {str(10**20), str(10**20 + 1)},
        {"[0]", "[1]"},
    ]
    assert training.schema.typed_classes == [False, True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"x": 1, "y": "a"}\n{"x": 2, "y"\n', "line 2: this is not one whole JSON object"),
        ('[{"x": 1, "y": "a"},\n{"x": 2, "y": "b"}]', "line 1.*jq"),
        ('{\n  "x": 1\n}', "line 1"),
        ('{"x": 1, "y": "a"}\n' * 99 + '{"z": 1, "x": 2, "y": "b"}\n', "line 100: the key 'z'"),
    ],
)
def test_invalid_json_lines_are_refused_with_the_line_number(write, monkeypatch, content, message):
    monkeypatch.setattr("auc45cli.data.streams.text.BLOCK_BYTES", 400)
    with pytest.raises(auc45cli.DataError, match=message):
        load(write(content))


@pytest.mark.parametrize("writer", ["pandas", "duckdb", "polars", "unpartitioned"])
def test_a_parquet_folder_is_one_table(write, tmp_path, writer):
    frame = FRAME.assign(n=np.arange(300) // 25)
    folder = tmp_path / "table"
    if writer == "pandas":
        frame.to_parquet(folder, partition_cols=["n"])
    elif writer == "polars":
        polars.from_pandas(frame).write_parquet(folder, partition_by="n")
    elif writer == "duckdb":
        duckdb.sql(f"COPY frame TO '{folder}' (FORMAT parquet, PARTITION_BY (n))")
        frame = frame[["n", *frame.columns.drop("n")]]  # DuckDB does not record where the partition column was.
    else:
        folder.mkdir()
        for number, part in frame.groupby("n"):
            part.reset_index(drop=True).to_parquet(folder / f"part-{number}.parquet")
    (folder / "_SUCCESS").touch()  # Spark leaves this marker beside its files.
    assert_same_as_csv(folder, write, frame=frame)
    assert set(auc45cli.compare(folder, "gini", cv=2).set) == {"table"}


def to_arrow_reader(frame):
    return pa.Table.from_pandas(frame).to_reader(70)


def to_polars_with_categories_and_dates(frame):
    table = polars.from_pandas(frame).cast({"colour": polars.Categorical})
    return table.with_columns(polars.col("day").str.to_date())


def to_duckdb_relation(frame):
    return duckdb.connect().from_df(frame).select("*")


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        to_arrow_reader,
        polars.from_pandas,
        to_polars_with_categories_and_dates,
        to_duckdb_relation,
    ],
)
def test_any_arrow_stream_gives_the_same_model_as_csv(write, convert):
    assert_same_as_csv(convert(FRAME), write, data_to_predict=convert(FRAME))
    assert len(auc45cli.compare(convert(FRAME), "gini", cv=2)) == 2


@pytest.fixture
def model(cli, write):
    """Write FRAME to rows.csv, train model.json on it, and return the loaded model."""
    cli("train", write(to_csv(), "rows.csv"), "-m", "model.json")
    return auc45cli.load("model.json")


def read_output(path):
    """Return a Parquet or JSON Lines file as a DataFrame."""
    if ".parquet" in path.name:
        return pd.read_parquet(path)
    return pd.DataFrame(map(json.loads, path.read_text().split("\n")[:-1]))


@pytest.mark.parametrize("output", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("source", ["rows.csv", "rows.jsonl", "rows.parquet", "commas.csv", "rows.xlsx"])
def test_typed_output_is_the_same_from_every_input_format(cli, write, model, tmp_path, block_size, source, output):
    write(to_json_lines(), "rows.jsonl")
    FRAME.to_parquet("rows.parquet")
    FRAME.to_excel("rows.xlsx", index=False)
    FRAME.to_csv("commas.csv", sep=";", decimal=",", index=False, na_rep="?")
    cli("predict", source, "-m", "model.json", "-o", output, "--explain")

    actual = read_output(tmp_path / output)
    actual["day"] = actual.day.astype(str)
    expected = FRAME.join(model.predict(FRAME, explain=True))
    pd.testing.assert_frame_equal(actual, expected, check_dtype=False)
    assert actual.x.dtype == float
    assert actual.score.dtype == float
    assert actual.rule.dtype == int


def test_a_text_column_gets_an_output_type_that_fits_every_value(cli, write, model, tmp_path, block_size):
    extra_columns = {
        "id": range(300),
        "zip": ["12345"] * 299 + ["00501"],
        "late": ["1"] * 299 + ["2.5"],
        "long": ["12345678901234567890"] * 300,
        "ok": ["True", "false", ""] * 100,
        "say": ['a "b"\\\n\x1b é', "NA", "x"] * 100,
    }
    frame = FRAME.assign(**extra_columns, x=["$1,200.50", *FRAME.x[1:]])
    for output in ("out.parquet", "out.jsonl"):
        cli("predict", write(to_csv(frame)), "-m", "model.json", "-o", output)

    table = parquet.read_table("out.parquet")
    types = [str(table.schema.field(name).type) for name in [*extra_columns, "day"]]
    assert types == ["int64", "string", "double", "string", "bool", "string", "date32[day]"]
    assert table["say"].to_pylist() == extra_columns["say"]
    assert table["zip"].to_pylist() == extra_columns["zip"]
    assert table["x"][0].as_py() == 1200.5
    assert table["day"][0].as_py() == datetime.date(2024, 3, 1)
    assert table["ok"].to_pylist()[:3] == [True, False, None]

    json_rows = read_output(tmp_path / "out.jsonl").to_dict("records")
    assert [row["say"] for row in json_rows] == extra_columns["say"]
    assert json_rows[-1]["zip"] == "00501"
    assert json_rows[0]["x"] == 1200.5
    assert [row["ok"] for row in json_rows[:3]] == [True, False, None]


def test_typed_input_keeps_its_column_types_and_its_label_type(cli, tmp_path):
    frame = FRAME.assign(y=FRAME.y == "yes", tags=[[1, 2]] * 300, at=pd.Timestamp("2024-01-01", tz="UTC"), far=np.inf)
    frame.to_parquet("rows.parquet")
    cli("train", "rows.parquet", "-t", "y", "-m", "model.json")
    for output in ("out.parquet", "out.jsonl"):
        cli("predict", "rows.parquet", "-m", "model.json", "-o", output)

    input_table = parquet.read_table("rows.parquet")
    output_table = parquet.read_table("out.parquet")
    assert output_table.select(input_table.column_names).equals(input_table)
    assert output_table["prediction"].type == pa.bool_()

    first_line = (tmp_path / "out.jsonl").read_text().split("\n")[0]
    row = json.loads(first_line, parse_constant=pytest.fail)  # NaN and Infinity are not valid JSON.
    assert type(row["prediction"]) is bool
    assert row["tags"] == [1, 2]
    assert row["far"] == "inf"


def test_json_input_is_passed_through_unchanged(cli, model):
    members = '{"x": 1.50, "n":3, "colour": "red", "size": null, "deep": {"a": [1]}, "score": 0'
    stdin = (members + " } \n{}\n").encode()
    output_lines = cli("predict", "-m", "model.json", stdin=stdin).out.split("\n")
    assert output_lines[0].startswith(members + ',"prediction":')
    assert list(json.loads(output_lines[1])) == ["prediction", "auc45_score", "rule"]
    assert cli("predict", "-m", "model.json", "-f", "csv", stdin=stdin).out.startswith("x,n,colour,size,deep,")


@pytest.mark.parametrize("suffix", DECOMPRESSORS)
@pytest.mark.parametrize(
    ("format", "start"), [("csv", "day,x,"), ("tsv", "day\tx\t"), ("jsonl", '{"day":'), ("arff", "@relation")]
)
def test_output_is_compressed_as_its_suffix_says(cli, model, tmp_path, suffix, format, start):
    path = tmp_path / f"out.{format}.{suffix}"
    cli("predict", "rows.csv", "-m", "model.json", "-o", path.name)
    uncompressed = cli("predict", "rows.csv", "-m", "model.json", "-f", format).out
    assert DECOMPRESSORS[suffix](path.read_bytes()).decode() == uncompressed
    assert uncompressed.startswith(start)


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
def test_an_output_name_with_the_suffix_of_another_format_is_refused(cli, model, tmp_path, command):
    assert "misnamed" in cli(*command.split(), "-m", "model.json", status=2).err
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize("output", ["out.parquet", "out.jsonl", "out.csv.zst"])
def test_input_with_no_rows_still_writes_the_output_file(cli, write, model, tmp_path, output):
    cli("predict", write(to_csv(FRAME[:0])), "-m", "model.json", "-o", output)
    assert (tmp_path / output).exists()
    if output == "out.parquet":
        assert parquet.read_table(output).column_names[-1] == "rule"


def test_a_late_json_key_that_clashes_with_an_added_column_is_refused(cli, model, monkeypatch):
    monkeypatch.setattr("auc45cli.data.streams.text.BLOCK_BYTES", 400)
    content = to_json_lines() + '{"x": 1, "new": 1}\n{"x": 1, "score": 99}\n'
    assert "line 302: the key 'score'" in cli("predict", "-m", "model.json", stdin=content.encode(), status=1).err


def test_decimals_and_nested_values_are_written_to_csv_without_loss(cli, model):
    extra_columns = {"sum": [decimal.Decimal("12345678901234567.80")] * 300, "deep": [{"a": [1]}] * 300}
    FRAME.assign(**extra_columns).to_parquet("rows.parquet")
    assert ',12345678901234567.80,"{""a"":[1]}",' in cli("predict", "rows.parquet", "-m", "model.json").out
