"""These tests cover the files of SPSS, Stata, SAS and R."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from tables import load, mixed_frame

import auc45cli

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FRAME = mixed_frame(rows=300)
WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda frame, path: pyreadstat.write_sav(frame, path, compress=True),
    "dta": pyreadstat.write_dta,
    "old dta": lambda frame, path: frame.fillna({"colour": "", "size": ""}).to_stata(path, write_index=False),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, path, file_format_version=5),
    "xpt 8": pyreadstat.write_xport,
}


def save(tmp_path, columns, writer=pyreadstat.write_sav, name="table", **metadata):
    """Write 120 rows, in which each column repeats its values, and a target."""
    frame = pd.DataFrame({key: (list(values) * 120)[:120] for key, values in columns.items()})
    if "y" not in frame:
        frame["y"] = np.arange(120) % 3 // 2
    writer(frame, tmp_path / name, **metadata)
    return tmp_path / name


def read_first_column(path, **options):
    """Return the definition of the first predictor, its values with None for a missing one, and the warnings."""
    training = load(path, **options)
    column = training.schema.columns[0]
    values = [None if np.isnan(value) else value for value in training.data.values[0]]
    if column.values:
        values = [None if value is None else column.values[int(value)] for value in values]
    return column, values, " ".join(training.warnings)


def zipped(content_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in content_by_name.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("file_format", WRITERS)
def test_each_format_gives_the_model_of_the_same_table_however_it_arrives(cli, write, tmp_path, file_format):
    cli("train", write(FRAME.to_csv(index=False)), "-m", "csv.json")
    expected = cli("rules", "-m", "csv.json")
    predictions = auc45cli.load("csv.json").predict(FRAME)
    WRITERS[file_format](FRAME, tmp_path / "table")
    content = (tmp_path / "table").read_bytes()
    cli("train", "-", "-m", "model.json", stdin=content)
    assert cli("rules", "-m", "model.json").out == expected.out
    for packed in (content, gzip.compress(content), zipped({"a": content}), zipped({"a.gz": gzip.compress(content)})):
        assert auc45cli.load("model.json").predict(write(packed, "packed")).equals(predictions)
    assert "that can be read" in cli("train", write(content[:500], "truncated"), status=1).err


def test_declared_missing_codes_are_missing_and_are_not_categories(tmp_path):
    path = save(tmp_path, {"x": [1, 2, -9, -8, 99]}, missing_ranges={"x": [{"lo": -9, "hi": -1}, 99]})
    assert read_first_column(path)[1][:5] == [1, 2, None, None, None]
    path = save(tmp_path, {"x": ["a", "b", "z", ""]}, missing_ranges={"x": ["z"]})
    assert read_first_column(path)[1][:4] == ["a", "b", None, None]
    labels = {"x": {1: "low", 2: "high", 9: "out"}}
    path = save(
        tmp_path,
        {"x": [1, 2, 9]},
        missing_ranges={"x": [9]},
        variable_value_labels=labels,
        variable_measure={"x": "ordinal"},
    )
    column, values, _ = read_first_column(path)
    assert column.values == ("low", "high")
    assert values[:3] == ["low", "high", None]


def test_statas_lettered_missing_values_are_missing(tmp_path):
    labels = {"x": {1: "low", 2: "high", "a": "away"}}
    path = save(
        tmp_path,
        {"x": [1, 2, "a", "z"]},
        pyreadstat.write_dta,
        missing_user_values={"x": ["a", "z"]},
        variable_value_labels=labels,
    )
    assert read_first_column(path)[1][:4] == ["low", "high", None, None]


def test_a_stata_float_is_the_number_that_it_prints_as(tmp_path):
    FRAME.astype({"x": "float32"})[["x", "y"]].to_stata(tmp_path / "table", write_index=False)
    np.testing.assert_array_equal(load(tmp_path / "table").data.values[0], FRAME.x)


@pytest.mark.parametrize(
    ("codes", "labels", "measure", "kind", "expected"),
    [
        ([1, 5], {1: "yes", 5: "no"}, "scale", "nominal", ["yes", "no"]),
        ([1, 2, 9], {1: "yes", 2: "no", 9: "Refused"}, "nominal", "nominal", ["yes", "no", "Refused"]),
        ([1, 2, 9], {1: "low", 2: "high", 9: "9. Don't know"}, "ordinal", "ordinal", ["low", "high", None]),
        ([1, 2], {1: "missing two teeth", 2: "declined"}, "ordinal", "ordinal", ["missing two teeth", "declined"]),
        ([1, 2, 3], {1: "a", 2: "other", 3: "Other"}, "nominal", "nominal", ["a", "other (2)", "Other (3)"]),
        ([7, *[1, 2] * 30], {1: "a", 2: "b"}, "nominal", "nominal", ["7", "a", "b"]),
        (["F", "M", "X"], {"F": "female", "M": "male"}, "nominal", "nominal", ["female", "male", "X"]),
        (range(1, 8), {1: "never", 7: "always"}, "ordinal", "numeric", [1, 2, 3, 4, 5, 6, 7]),
        (range(1, 6), {1: "never", 3: "at times", 5: "always"}, "nominal", "numeric", [1, 2, 3, 4, 5]),
        ([99, 30, 41, 52], {99: "refused"}, "scale", "numeric", [None, 30, 41, 52]),
        ([89, 30, 41, 88], {89: "89 or older"}, "scale", "numeric", [89, 30, 41, 88]),
        ([5, 6, *[0] * 58], {0: "none"}, "scale", "numeric", [5, 6, 0]),
    ],
)
def test_labels_name_categories_but_leave_a_quantity_numeric(tmp_path, codes, labels, measure, kind, expected):
    path = save(tmp_path, {"x": codes}, variable_value_labels={"x": labels}, variable_measure={"x": measure})
    column, values, warnings = read_first_column(path)
    assert column.kind == kind
    assert values[: len(expected)] == expected
    assert ("count as missing" in warnings) == (None in expected)
    assert "lie apart" not in warnings


def test_a_labelled_code_far_from_the_other_values_gets_a_warning(tmp_path):
    path = save(tmp_path, {"age": [999, 30, 41]}, variable_value_labels={"age": {999: "ei vastausta"}})
    _, values, warnings = read_first_column(path)
    assert values[0] == 999
    assert "999 ('ei vastausta') in 'age'" in warnings
    assert "--na age=999" in warnings


def test_an_order_follows_the_codes_and_has_the_levels_that_no_row_has(tmp_path):
    labels = {"x": {3: "high", 1: "low", 2: "middle"}}
    for measure, options in (("ordinal", {}), ("nominal", {"ordinal": "x"})):
        path = save(tmp_path, {"x": [3, 1]}, variable_value_labels=labels, variable_measure={"x": measure})
        assert read_first_column(path, **options)[0].values == ("low", "middle", "high")


@pytest.mark.parametrize(
    ("writer", "display_format", "number", "expected"),
    [
        (pyreadstat.write_sav, "ADATE10", 86400 * 141428, "1970-01-01"),
        (pyreadstat.write_sav, "DATETIME20", 86400 * 141428 + 61.5, "1970-01-01 00:01:01.500000"),
        (pyreadstat.write_sav, "TIME8", 19440, "05:24:00"),
        (pyreadstat.write_sav, "TIME8", 90000, 90000),
        (pyreadstat.write_sav, "DTIME12", 60, 60),
        (pyreadstat.write_dta, "%tdnn/dd/CCYY", -1, "1959-12-31"),
        (pyreadstat.write_dta, "%td", 2936549, "9999-12-31"),
        (pyreadstat.write_dta, "%tc", 1500, "1960-01-01 00:00:01.500000"),
        (pyreadstat.write_dta, "%tcHH:MM", 86400e3 * 9 + 19440e3, "05:24:00"),
        (pyreadstat.write_dta, "%tw", 53, "1961-01-08"),
        (pyreadstat.write_dta, "%tm", -1, "1959-12-01"),
        (pyreadstat.write_dta, "%tq", 5, "1961-04-01"),
        (pyreadstat.write_dta, "%th", 1, "1960-07-01"),
        (pyreadstat.write_dta, "%ty", 2020, 2020),
        (pyreadstat.write_xport, "YYMMDD10.", 366, "1961-01-01"),
        (pyreadstat.write_xport, "DATETIME20.", 61, "1960-01-01 00:01:01.000000"),
        (pyreadstat.write_xport, "TIME8.", 19440, "05:24:00"),
    ],
)
def test_a_display_format_makes_numbers_dates_or_times(cli, tmp_path, writer, display_format, number, expected):
    cli("train", save(tmp_path, {"x": [0, 0, 1]}), "-m", "model.json")
    path = save(tmp_path, {"x": [0], "at": [float(number), np.nan]}, writer, variable_format={"at": display_format})
    lines = cli("predict", path, "-m", "model.json", "-f", "jsonl").out.splitlines()
    assert [json.loads(line)["at"] for line in lines[:2]] == [expected, None]


@pytest.mark.parametrize("output_format", ["csv", "jsonl", "parquet", "arff"])
def test_predict_writes_labels_to_every_format(cli, tmp_path, output_format):
    labels = {"level": {1: "low", 2: "very high"}, "age": {99: "refused"}, "y": {0: "no", 1: "yes"}}
    columns = {"level": [1, 1, 2], "age": [30, 99, 41, 52], "day": [86400.0 * 141428], "at": [19440.0]}
    path = save(
        tmp_path,
        columns,
        variable_value_labels=labels,
        variable_measure={"level": "ordinal"},
        variable_format={"day": "DATE11", "at": "TIME8"},
    )
    cli("train", path, "-m", "model.json")
    output = tmp_path / f"out.{output_format}"
    cli("predict", path, "-m", "model.json", "-o", output)
    if output_format == "arff":
        assert "@attribute level {low,'very high'}\n@attribute age numeric" in output.read_text()
        assert "\nlow,?,1970-01-01,05:24:00,no,no," in output.read_text()
        return
    readers = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "jsonl": lambda path: pd.read_json(path, lines=True, dtype=False),
    }
    rows = readers[output_format](output)[:3]
    assert rows.level.tolist() == ["low", "low", "very high"]
    np.testing.assert_array_equal(rows.age, [30, np.nan, 41])
    assert (str(rows.day[0]), str(rows["at"][0])) == ("1970-01-01", "05:24:00")
    assert rows.prediction.tolist() == rows.y.tolist() == ["no", "no", "yes"]


@pytest.mark.parametrize("catalog_name", ["table.sas7bcat", "formats.sas7bcat"])
def test_a_sas_catalog_beside_the_file_gives_the_labels(write, tmp_path, monkeypatch, catalog_name):
    # Only SAS can write a catalog, so this test stands in for its reader.
    catalog = SimpleNamespace(value_labels={"SEX": {1.0: "male", 2.0: "female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: ({}, catalog))
    path = save(tmp_path, {"x": [1, 2]}, pyreadstat.write_xport, "table.xpt", variable_format={"x": "SEX."})
    assert read_first_column(path)[1][:2] == [1, 2]
    archive = write(zipped({"a/table.xpt": path.read_bytes(), f"a/{catalog_name}": b"x"}), "both.zip")
    assert read_first_column(archive)[1][:2] == ["male", "female"]
    write(b"x", catalog_name)
    assert read_first_column(path)[1][:2] == ["male", "female"]


def test_text_in_an_undeclared_encoding_is_read_with_the_flag(write, tmp_path):
    content = save(tmp_path, {"x": ["Nimes", "Paris"]}, pyreadstat.write_xport).read_bytes()
    path = write(content.replace(b"Nimes", b"N\xeemes"))
    with pytest.raises(auc45cli.DataError, match="--encoding"):
        load(path)
    assert read_first_column(path, encoding="latin-1")[1][0] == "Nîmes"


def test_a_transport_file_of_several_tables_is_refused(write, tmp_path):
    content = save(tmp_path, {"x": [1, 2]}, pyreadstat.write_xport).read_bytes()
    with pytest.raises(auc45cli.DataError, match="several tables"):
        load(write(content + content[240:]))


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, bz2.compress, lzma.compress, lambda data: zipped({"a": gzip.compress(data)})]
)
@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"X\n\0\0\0\3\0\4\3\1\0\3\5\0", r"an R data file \(.rds\).*write.csv\(readRDS"),
        (b"A\n3\n262913\n197888\n5\n", r"an R data file"),
        (b"RDX3\nX\n\0\0\0\3\0\4\3\1", r"an R workspace.*write.csv"),
    ],
)
def test_a_file_of_r_is_named_with_the_way_to_convert_it(write, pack, start, message):
    with pytest.raises(auc45cli.DataError, match=message):
        load(write(pack(start)))


def test_a_column_named_a_is_not_taken_for_a_file_of_r(write):
    model = auc45cli.train(pd.DataFrame({"A": [2, 3] * 30, "y": ["a", "b"] * 30}), estimate=False)
    assert model.predict(write("A\n2\n3\n2\n")).prediction.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("template", ["{}", "{}.-"])
@pytest.mark.parametrize(("measure", "kind"), [("scale", "numeric"), ("nominal", "nominal")])
def test_labels_that_repeat_their_numbers_do_not_make_a_quantity_categorical(tmp_path, template, measure, kind):
    labels = {years: template.format(years) for years in range(1, 12)} | {0: "Never", 99: "Refused"}
    path = save(tmp_path, {"x": labels}, variable_value_labels={"x": labels}, variable_measure={"x": measure})
    column, values, _ = read_first_column(path)
    assert column.kind == kind
    assert values[11:13] == ([0, None] if kind == "numeric" else ["Never", "Refused"])
