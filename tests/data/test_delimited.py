"""These tests check that a file as people save or type it gives the same table as a clean one, or a clear error."""

import csv
import gzip
import io
import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import AWKWARD_TEXTS, load

import auc45cli
from auc45cli import DataError
from auc45cli.data.streams import text


def make_line(index):
    dose = (index * 37) % 101 / 4 + 0.25
    town = ["Köln", "Orléans", "Bern"][index % 3]
    sick = "yes" if index % 4 == 0 else "no"
    return f"{dose},{town},{sick}\n"


HEADER = "dose,town,sick"
BODY = "".join(map(make_line, range(40)))
CLEAN = f"{HEADER}\n{BODY}"
# Each variant writes the same table as CLEAN in another way.
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": CLEAN.replace(",", "   ").replace("\n", " \n "),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": re.sub(r"([^,\n]+)", r' "\1" ', CLEAN),
    "single quotes": re.sub(r"([^,\n]+)", r"'\1'", CLEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": "Study results\nExported by the clinic\n\n" + CLEAN,
    "padded titles": "Study results,,\nMade:,today,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,\n  \n") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("yes\n", f"yes\n{HEADER}\n"),
    "case and spaces": CLEAN.replace("yes\n", "YES \n", 2).replace("Bern", "bern", 1),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 2),
}


def column_definitions(training):
    return [(column.name, column.kind, column.values) for column in training.schema.columns]


def assert_same_table(actual, expected):
    assert column_definitions(actual) == column_definitions(expected)
    assert actual.schema.classes == expected.schema.classes
    np.testing.assert_array_equal(actual.data.values, expected.data.values)
    np.testing.assert_array_equal(actual.data.labels, expected.data.labels)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_same_table(write, block_size, variant):
    assert_same_table(load(write(VARIANTS[variant], "other.csv")), load(write(CLEAN)))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_workbook_a_parquet_file_and_a_dataframe_give_the_same_table(write, tmp_path, suffix):
    frame = pd.read_csv(write(CLEAN))
    path = tmp_path / f"data.{suffix}"
    if suffix == "xlsx":
        with pd.ExcelWriter(path) as workbook:
            pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(workbook, sheet_name="Notes", index=False)
            frame.to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)
    else:
        frame.to_parquet(path)
    expected = load(write(CLEAN))
    assert_same_table(load(path), expected)
    assert_same_table(load(frame), expected)


@pytest.mark.parametrize("word", ["\u22125", "é", "№", "€", "Ã", "ß\u00a0"])
def test_utf8_is_detected_despite_one_unusual_character(write, word):
    training = load(write(f"town,y\n{word},a\n" + "Köln,a\nWien,b\n" * 5))
    assert word.strip() in training.schema.columns[0].values


def test_numbers_stored_as_text_in_a_sheet_may_have_decimal_commas(tmp_path):
    frame = pd.DataFrame({"a": ["1,5", "2,25"], "b": ["27.000", "950"], "c": [1.234, 2], "y": ["p", "q"]})
    frame.to_excel(tmp_path / "data.xlsx", index=False)
    assert load(tmp_path / "data.xlsx").data.values.tolist() == [[1.5, 2.25], [27000, 950], [1.234, 2]]


def test_the_encoding_is_detected_from_an_accent_late_in_the_file(write, block_size):
    content = "town,y\n" + "Bern,a\nWien,b\n" * 100 + "Köln,a\n"
    assert load(write(content.encode("cp1252"))).schema.columns[0].values == ("Bern", "Köln", "Wien")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1.5,Bern", "line 32: 2 fields where the header has 3"),
        ("1.5,Bern,CH,no", "line 32: 4 fields"),
        ('1.5,"Bern,no', "line 32: a quote opens"),
        ('1.5,Bern,"no', "line 32: a quote opens"),
        ('1.5,"Bern,no\n2.5,"Bern,no', "line 32: a quote opens"),
        ("1.5,Bern,NA", "line 32, column 'sick'.*--na NA "),
        ("1.5,Be\0rn,no", "line 32: a NUL byte"),
    ],
)
def test_the_error_for_a_bad_line_gives_its_number(write, block_size, line, message):
    lines = CLEAN.splitlines()
    lines.insert(31, line)
    with pytest.raises(DataError, match=message):
        load(write("\n".join(lines)))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (HEADER, {}, "no rows"),
        (CLEAN.replace("yes", "no"), {}, "only one class"),
        (CLEAN, {"target": "dose"}, "is numeric"),
        (CLEAN, {"target": "sik"}, "Did you mean 'sick'"),
        (CLEAN, {"positive": "yess"}, "Did you mean 'yes'"),
        (BODY, {}, r"--target POSITION.*3 \('no', 'yes'\)"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "byte 0xf6"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "Cannot read"),
        (b"PK\x03\x04 not a workbook", {}, "not a spreadsheet"),
        ("a;y\n1,200;p\n2,400;q\n", {}, "--decimal"),
        ("1,2\n" + "1,2,3,4,p\n5,6,7,8,q\n" * 5, {"target": 2}, "line 2: 5 fields where the first row has 2"),
        ("a;y\n1.200;p\n950;q\n", {}, "--decimal"),
        ("x,y\n1,1\n2,None\n7,0\n", {}, "--na None "),
        ("x" * (2**24 + 2**21), {}, "longer than the limit"),
        (",".join(f"c{index}" for index in range(100_001)) + "\n", {}, "the limit is 100,000"),
        ("x,y\n" + "".join(f"{index % 7},c{index % 300}\n" for index in range(900)), {}, "300 classes"),
    ],
    ids=itertools.count(),  # Some of the contents are far too long to serve as test IDs.
)
def test_an_unusable_file_is_refused_with_the_cause(write, content, options, message):
    with pytest.raises(DataError, match=message):
        load(write(content), **options)


@pytest.mark.parametrize(
    "content",
    [BODY, "|a comment\n" + BODY.replace("\n", ".|17\n"), re.sub(r"(?m)^[^,]*,", "", BODY)],
    ids=["clean", "C4.5 comments", "no numeric column"],
)
def test_no_row_is_lost_without_a_header(write, content):
    n_columns = content.splitlines()[-1].count(",") + 1
    training = load(write(content), target=n_columns)
    assert len(training.data) == 40
    assert training.schema.classes == ("no", "yes")


@pytest.mark.parametrize("header", ["0,1,label", "0,1,2", "2019,2020,label", ",x,label"])
def test_a_header_that_resembles_data_is_recognised(write, header):
    body = "".join(f"{index % 7}.5,{index % 5},{'ab'[index % 2]}\n" for index in range(20))
    assert len(load(write(f"{header}\n{body}")).data) == 20


@pytest.mark.parametrize(
    ("names_file", "first_name"),
    [("no, yes.\ndose: continuous.\ntown: Bern,\n Köln. | a note\n", "dose"), ("Just prose.", "column1")],
)
def test_a_names_file_is_used_only_if_it_fits(write, names_file, first_name):
    write(names_file, "study.names")
    assert load(write(BODY, "study.data"), target=3).schema.columns[0].name == first_name


NUMBERS = st.floats(allow_nan=False) | st.none()
WORDS = st.sampled_from([*AWKWARD_TEXTS, "two\nlines", "a;b", "a\tb", "a|b", "None"])
LABELS = st.sampled_from(["-1", "+"])


@given(
    st.lists(st.tuples(NUMBERS, WORDS, LABELS), min_size=5, max_size=30),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_a_random_table_is_read_back_unchanged(write, block_size, random_rows, separator, quoting, encoding):
    # The two fixed rows make sure that each column has two values, and that both classes occur.
    rows = [(0.5, "plain", "-1"), (1.5, "other", "+"), *random_rows]
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, quoting=quoting)
    writer.writerow(("weight [kg]", "Cote d'Ivoire", "y"))
    writer.writerows(rows)
    # One accent among digits is too little for cp1252 to be detected.
    options = {"encoding": encoding} if encoding == "cp1252" else {}
    training = load(write(buffer.getvalue().encode(encoding)), keep="1,2", **options)

    numbers, words, labels = zip(*rows, strict=True)
    categories = training.schema.columns[1].values
    np.testing.assert_array_equal(training.data.values[0], np.array(numbers, float))
    assert tuple(categories[int(code)] for code in training.data.values[1]) == words
    assert tuple(training.schema.classes[label] for label in training.data.labels) == labels


@pytest.mark.parametrize("first_row", ["35,5200,rare", "35,rare"])
def test_a_rare_label_does_not_make_the_first_row_a_header(write, first_row):
    n_predictors = first_row.count(",")
    body = "".join(f"{20 + index % 40}," * n_predictors + f"{'ab'[index % 2]}\n" for index in range(250))
    training = load(write(f"{first_row}\n{body}"), target=n_predictors + 1)
    assert len(training.data) == 251


@pytest.mark.parametrize(
    ("title", "separator", "options"),
    [
        ("# made by me, today, ok", ",", {}),
        ("Sales in the north", " ", {}),
        ("Sales, north, 2024", ",", {"target": "y"}),
    ],
)
def test_a_title_that_contains_the_separator_is_skipped(write, title, separator, options):
    table = "a,b,y\n" + "1,2,p\n3,4,q\n" * 5
    training = load(write(f"{title}\n" + table.replace(",", separator)), **options)
    assert training.schema.names == ("a", "b", "y")
    assert len(training.data) == 10


def test_a_semicolon_inside_a_field_is_not_the_separator(write):
    training = load(write("1,a;b,5,p\n2,c;d,6,p\n8,a;b,5,n\n9,c;d,7,n\n"), target=4)
    assert len(training.schema.names) == 4


def test_the_model_keeps_the_decimal_mark(write, tmp_path):
    auc45cli.train(write("x;y\n" + "1.200,50;p\n2.500;p\n20,5;n\n80;n\n" * 3)).save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert model.predict(write("x;y\n2.500;p\n2,500;n\n")).prediction.tolist() == ["p", "n"]
    assert model.predict(write("x,y\n2.500,n\n")).prediction.tolist() == ["n"]


def test_the_only_accent_may_be_split_between_two_blocks(write, monkeypatch):
    content = ("x,town,y\n" + "1,Bern,a\n2,Wien,b\n" * 20 + "3,Köln,a\n").encode()
    monkeypatch.setattr(text, "BLOCK_BYTES", content.index("ö".encode()) + 1)
    assert "Köln" in load(write(content)).schema.columns[1].values


def test_quoted_line_breaks_take_the_fast_path_and_keep_their_line_numbers(cli, write, block_size, monkeypatch):
    header = "x,note,y\n"
    body = ""
    for index in range(90):
        if index % 3:
            label = "b" if index % 7 > 3 else "a"
            body += f'{index % 7}.5,"say ""a"",\nthen b",{label}\n'
        else:
            body += f"{index % 7}.5,none,a\n"
    cli("train", write(header + body), "-m", "model.json")

    monkeypatch.delattr("auc45cli.data.formats.delimited._BlockParser._parse_slow")
    output = cli("predict", "data.csv", "-m", "model.json").out
    output_body = output.partition("\n")[2]
    without_added_columns = re.sub(r",[ab],[\d.e-]+,\d+\n", "\n", output_body)
    assert without_added_columns == body

    bad_path = write(header + body + "nine,none,a\n", "bad.csv")
    assert "line 152, column 'x'" in cli("predict", bad_path, "-m", "model.json", status=1).err
