"""A file as people save or type it gives the same table as a clean one, or an error that names the cause."""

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
from tables import AWKWARD, load

import auc45cli
from auc45cli import DataError
from auc45cli.data.streams import text

ROWS = [
    [f"{(at * 37) % 101 / 4 + 0.25}", ["Köln", "Orléans", "Bern"][at % 3], "yes" if at % 4 == 0 else "no"]
    for at in range(40)
]
CLEAN = "dose,town,sick\n" + "".join(",".join(row) + "\n" for row in ROWS)
HEADER, BODY = CLEAN.split("\n", 1)
FORMS = {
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
    "titles": "Trial results\nExported by the clinic\n\n" + CLEAN,
    "padded titles": "Trial results,,\nMade:,today,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("yes\n", "yes\n\n,,\n  \n") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("yes\n", f"yes\n{HEADER}\n"),
    "case and spaces": CLEAN.replace("yes\n", "YES \n", 2).replace("Bern", "bern", 1),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 2),
}


def same_table(one, other):
    assert [(c.name, c.kind, c.values) for c in one.schema.columns] == [
        (c.name, c.kind, c.values) for c in other.schema.columns
    ]
    assert one.schema.classes == other.schema.classes
    np.testing.assert_array_equal(one.data.values, other.data.values)
    np.testing.assert_array_equal(one.data.labels, other.data.labels)


@pytest.mark.parametrize("form", FORMS)
def test_same_as_clean(write, block_size, form):
    same_table(load(write(FORMS[form], "other.csv")), load(write(CLEAN)))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_other_formats(write, tmp_path, suffix):
    frame, path = pd.read_csv(write(CLEAN)), tmp_path / f"data.{suffix}"
    if suffix == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Read me": ["See the next sheet"]}).to_excel(book, sheet_name="Notes", index=False)
            frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    else:
        frame.to_parquet(path)
    same_table(load(path), load(write(CLEAN)))
    same_table(load(frame), load(write(CLEAN)))


@pytest.mark.parametrize("word", ["\u22125", "é", "№", "€", "Ã", "ß\u00a0"])
def test_one_odd_character_is_read_as_utf8(write, word):
    assert word.strip() in load(write(f"town,y\n{word},a\n" + "Köln,a\nWien,b\n" * 5)).schema.columns[0].values


def test_numbers_stored_as_text_in_a_sheet(tmp_path):
    frame = pd.DataFrame({"a": ["1,5", "2,25"], "b": ["27.000", "950"], "c": [1.234, 2], "y": ["p", "q"]})
    frame.to_excel(tmp_path / "data.xlsx", index=False)
    assert load(tmp_path / "data.xlsx").data.values.tolist() == [[1.5, 2.25], [27000, 950], [1.234, 2]]


def test_an_accent_far_into_a_windows_file(write, block_size):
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
def test_a_bad_line_is_named(write, block_size, line, message):
    lines = CLEAN.splitlines()
    with pytest.raises(DataError, match=message):
        load(write("\n".join([*lines[:31], line, *lines[31:]])))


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
        (",".join(f"c{at}" for at in range(100_001)) + "\n", {}, "the limit is 100,000"),
        ("x,y\n" + "".join(f"{at % 7},c{at % 300}\n" for at in range(900)), {}, "300 classes"),
    ],
    ids=itertools.count(),
)
def test_refusals(write, content, options, message):
    with pytest.raises(DataError, match=message):
        load(write(content), **options)


@pytest.mark.parametrize(
    "content", [BODY, "|a comment\n" + BODY.replace("\n", ".|17\n"), re.sub(r"(?m)^[^,]*,", "", BODY)]
)
def test_no_row_is_lost_without_a_header(write, content):
    training = load(write(content), target=content.splitlines()[-1].count(",") + 1)
    assert (len(training.data), training.schema.classes) == (40, ("no", "yes"))


@pytest.mark.parametrize("header", ["0,1,label", "0,1,2", "2019,2020,label", ",x,label"])
def test_headers_that_look_like_data(write, header):
    body = "".join(f"{at % 7}.5,{at % 5},{'ab'[at % 2]}\n" for at in range(20))
    assert len(load(write(f"{header}\n{body}")).data) == 20


@pytest.mark.parametrize(
    ("names", "found"),
    [("no, yes.\ndose: continuous.\ntown: Bern,\n Köln. | a note\n", "dose"), ("Just prose.", "column1")],
)
def test_names_file(write, names, found):
    write(names, "trial.names")
    assert load(write(BODY, "trial.data"), target=3).schema.columns[0].name == found


WORDS = st.sampled_from([*AWKWARD, "two\nlines", "a;b", "a\tb", "a|b", "None"])


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False) | st.none(), WORDS, st.sampled_from(["-1", "+"])), min_size=5, max_size=30
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_a_random_table_reads_back(write, block_size, rows, separator, quoting, encoding):
    rows = [(0.5, "plain", "-1"), (1.5, "other", "+"), *rows]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows([("weight [kg]", "Cote d'Ivoire", "y"), *rows])
    named = {"encoding": encoding} if encoding == "cp1252" else {}  # One accent among digits is too little to go on.
    training = load(write(buffer.getvalue().encode(encoding)), keep="1,2", **named)
    numbers, words, labels = zip(*rows, strict=True)
    np.testing.assert_array_equal(training.data.values[0], np.array(numbers, float))
    assert tuple(training.schema.columns[1].values[int(code)] for code in training.data.values[1]) == words
    assert tuple(training.schema.classes[label] for label in training.data.labels) == labels


@pytest.mark.parametrize("first", ["35,5200,rare", "35,rare"])
def test_a_rare_label_in_the_first_row_is_no_header(write, first):
    body = "".join(f"{20 + at % 40}," * first.count(",") + f"{'ab'[at % 2]}\n" for at in range(250))
    assert len(load(write(f"{first}\n{body}"), target=first.count(",") + 1).data) == 251


@pytest.mark.parametrize(
    ("title", "separator", "options"),
    [
        ("# made by me, today, ok", ",", {}),
        ("Sales in the north", " ", {}),
        ("Sales, north, 2024", ",", {"target": "y"}),
    ],
)
def test_titles_with_several_fields(write, title, separator, options):
    training = load(write(f"{title}\n" + ("a,b,y\n" + "1,2,p\n3,4,q\n" * 5).replace(",", separator)), **options)
    assert (training.schema.names, len(training.data)) == (("a", "b", "y"), 10)


def test_a_semicolon_inside_a_field(write):
    assert len(load(write("1,a;b,5,p\n2,c;d,6,p\n8,a;b,5,n\n9,c;d,7,n\n"), target=4).schema.names) == 4


def test_the_model_keeps_the_decimal_mark(write, tmp_path):
    auc45cli.train(write("x;y\n" + "1.200,50;p\n2.500;p\n20,5;n\n80;n\n" * 3)).save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert model.predict(write("x;y\n2.500;p\n2,500;n\n")).prediction.tolist() == ["p", "n"]
    assert model.predict(write("x,y\n2.500,n\n")).prediction.tolist() == ["n"]


def test_the_only_accent_may_straddle_two_blocks(write, monkeypatch):
    content = ("x,town,y\n" + "1,Bern,a\n2,Wien,b\n" * 20 + "3,Köln,a\n").encode()
    monkeypatch.setattr(text, "BLOCK_BYTES", content.index("ö".encode()) + 1)
    assert "Köln" in load(write(content)).schema.columns[1].values


def test_quoted_line_breaks_take_the_quick_way_and_keep_their_lines(cli, write, block_size, monkeypatch):
    rows = [
        f'{at % 7}.5,"say ""a"",\nthen b",{"ab"[at % 7 > 3]}' if at % 3 else f"{at % 7}.5,none,a" for at in range(90)
    ]
    cli("train", write("x,note,y\n" + "\n".join(rows) + "\n"), "-m", "model.json")
    monkeypatch.delattr("auc45cli.data.formats.delimited._Reader._carefully")
    out = cli("predict", "data.csv", "-m", "model.json").out
    assert re.sub(r",[ab],[\d.e-]+,\d+\n", "\n", out).partition("\n")[2] == "\n".join(rows) + "\n"
    bad = write("x,note,y\n" + "\n".join(rows) + "\nnine,none,a\n", "bad.csv")
    assert "line 152, column 'x'" in cli("predict", bad, "-m", "model.json", status=1).err
