"""These tests cover what surrounds a table: extra header rows, row names, notes, totals, archives and other sheets."""

import io
import json
import zipfile
from dataclasses import replace

import openpyxl
import pandas as pd
import pytest
from tables import load

import auc45cli
from auc45cli import DataError


def make_row(index):
    age = 20 + index * 7 % 50
    colour = ["red", "blue"][index % 2]
    bought = "yes" if age > 55 else "no"
    return age, colour, bought


def make_zip(content_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in content_by_name.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ROWS = [make_row(index) for index in range(60)]
HEADER = "age,colour,bought\n"
BODY = "".join(f"{age},{colour},{bought}\n" for age, colour, bought in ROWS)
# Each variant holds the same table as HEADER + BODY, and comes with a text that the report's notes must contain.
VARIANTS = {
    "a survey's second header": (HEADER + "Open-Ended Response,Response,Response\n" + BODY, "1 more header row"),
    "three headers": (
        HEADER + 'How old?,Which?,Bought?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n' + BODY,
        "2 more header",
    ),
    "units": (HEADER + "years,name,y/n\n" + BODY, "1 more header row"),
    "Orange": ((HEADER + "c,d,d\n,,class\n" + BODY).replace(",", "\t"), "2 more header rows"),
    "codes above the names": (",X1,Y\n" + HEADER + BODY, "1 title row"),
    "a note": (HEADER + BODY + "\n\nSum of all orders: 412\n", "Sum of all orders"),
    "notes with commas": (HEADER + BODY + "\nSource: the shop, 2024\n* Provisional\n\n", "2 lines of notes"),
    "a padded note": (HEADER + BODY + ",,\nAll figures are rounded,,\n", "All figures"),
    "a count of rows": (HEADER + BODY + "(60 rows)\n", "(60 rows)"),
    "a zip": (make_zip({"shop/data.csv": HEADER + BODY, "README.txt": "Hello", "__MACOSX/._data.csv": ""}), ""),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("options", [{}, {"target": "bought"}], ids=str)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_variant_gives_the_same_model_and_reports_what_was_skipped(write, block_size, variant, options):
    content, note = VARIANTS[variant]
    path = write(content, "other.csv")
    clean_path = write(HEADER + BODY)
    model = auc45cli.train(path, **options)
    clean_model = auc45cli.train(clean_path)
    assert model.schema == replace(clean_model.schema, spelling=model.schema.spelling)
    assert model.class_counts.tolist() == clean_model.class_counts.tolist()
    assert note in "; ".join(model.record.notes)
    pd.testing.assert_frame_equal(clean_model.predict(path), clean_model.predict(clean_path))


@pytest.mark.parametrize("row", ["n.k.,red,yes", "44,green,maybe"])
def test_an_unusual_first_row_is_not_taken_for_a_second_header(write, row):
    assert len(load(write(f"{HEADER}{row}\n{BODY}")).data) == 61


@pytest.mark.parametrize("last_lines", ["44,red\n", "\n44,red\n", "red\n", "dark red,yes\n"])
def test_a_short_last_row_is_not_taken_for_a_footer(write, last_lines):
    with pytest.raises(DataError, match="where the header has 3"):
        load(write(HEADER + BODY + last_lines))


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_row_names_written_by_r_are_ignored(write, cli, separator):
    content = '"age","colour","bought"\n'
    for row_name, (age, colour, bought) in enumerate(ROWS, 1):
        content += f'"{row_name}",{age},"{colour}","{bought}"\n'
    path = write(content.replace(",", separator))
    report = json.loads(cli("train", path, "--json", "-m", "m.json").out)
    assert report["columns"] == {"age": "numeric", "colour": "nominal"}
    assert report["ignored"] == {"row.names": "row names"}
    predictions = pd.read_csv(io.StringIO(cli("predict", path, "-m", "m.json").out), sep=separator)
    assert predictions.prediction.tolist() == predictions.bought.tolist()


def test_a_duplicate_name_gets_the_same_suffix_each_time(write):
    path = write("x,x,x_2,y\n" + "1,5,3,p\n1,6,4,q\n2,5,4,p\n2,6,3,q\n" * 3)
    model = auc45cli.train(path)
    assert model.rules[0].premise(plain=True) == "x_3 > 5"
    assert model.record.notes == ["column 2, a second x, as x_3"]
    assert model.evaluate(path).accuracy == 1


def test_a_row_of_totals_is_skipped_in_training_and_predicted_with_a_warning(write):
    body = "".join(f"p{index}x,{index % 30},{int(index % 30 > 20)}\n" for index in range(60))
    path = write(f"name,age,y\n{body}Total,870,18\n")
    model = auc45cli.train(path)
    assert model.class_counts.tolist() == [42, 18]
    assert model.record.notes == ["skipped the row of totals at line 62"]
    with pytest.warns(UserWarning, match="line 62 looks like a row of totals"):
        assert len(model.predict(path)) == 61


def test_a_zip_of_several_tables_is_refused(write):
    with pytest.raises(DataError, match=r"holds 2 files: 'a', 'b'"):
        load(write(make_zip({"a": HEADER + BODY, "b": HEADER + BODY})))


def test_a_hidden_sheet_is_read_only_when_asked_for(tmp_path):
    names = HEADER.strip().split(",")
    workbook = openpyxl.Workbook()
    for row in [names, *ROWS[:20], [], ["Source: the shop"]]:
        workbook.active.append(row)
    hidden_sheet = workbook.create_sheet("old")
    hidden_sheet.sheet_state = "hidden"
    for row in [names, *ROWS]:
        hidden_sheet.append(row)
    path = tmp_path / "book.xlsx"
    workbook.save(path)
    assert len(load(path).data) == 20
    assert len(load(path, sheet="old").data) == 60


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", ["地区", "东区", "西区", "购买", "是", "否"]),
        ("cp1251", ["город", "Москва", "Казань", "ответ", "да", "нет"]),
        ("shift_jis", ["地域", "ひがし", "にし", "購入", "はい", "いいえ"]),
    ],
)
def test_another_encoding_is_detected_and_reported(cli, write, encoding, words):
    column_name, rare_place, common_place, target_name, yes, no = words
    rows = f"{rare_place},{yes}\n{common_place},{no}\n{common_place},{no}\n"
    path = write(f"{column_name},{target_name}\n{rows * 10}".encode(encoding))
    for command in ("train", "predict"):
        result = cli(command, path, "-m", "m.json")
        assert rare_place in result.out
        assert "name its encoding with --encoding" in result.err


def test_json_output_has_every_note_of_the_report(cli, write):
    path = write("Study\npay;size;y\n" + "1,5K;big;p\n2K;Big;q\n7K;small;q\n" * 4)
    report_lines = cli("train", path).out.splitlines()
    (notes_line,) = [line for line in report_lines if line.startswith("Read")]
    notes = json.loads(cli("train", path, "--json").out)["notes"]
    assert notes_line.split(None, 1)[1] == "; ".join(notes)
    assert len(notes) == 5
