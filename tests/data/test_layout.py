"""What stands round a table: more header rows, row names, notes, totals, archives and other sheets."""

import io
import json
import zipfile

import openpyxl
import pandas as pd
import pytest
from tables import load

import auc45cli
from auc45cli import DataError

ROWS = [(20 + at * 7 % 50, ["red", "blue"][at % 2], "yes" if at * 7 % 50 > 35 else "no") for at in range(60)]
HEADER, BODY = "age,colour,bought\n", "".join(f"{age},{colour},{label}\n" for age, colour, label in ROWS)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


FORMS = {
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
    "a zip": (zipped(**{"shop/data.csv": HEADER + BODY, "README.txt": "Hello", "__MACOSX/._data.csv": ""}), ""),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [{}, {"target": "bought"}], ids=str)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_same_as_clean_and_reported(write, block_size, form, options):
    content, note = FORMS[form]
    path, clean = write(content, "other.csv"), write(HEADER + BODY)
    model, expected = auc45cli.train(path, **options), auc45cli.train(clean)
    assert (model.schema, model.class_counts.tolist()) == (
        expected.schema.__class__(**vars(expected.schema) | {"spelling": model.schema.spelling}),
        expected.class_counts.tolist(),
    )
    assert note in "; ".join(model.record.notes)
    pd.testing.assert_frame_equal(expected.predict(path), expected.predict(clean))


@pytest.mark.parametrize("row", ["n.k.,red,yes", "44,green,maybe"])
def test_an_odd_first_row_is_still_a_row(write, row):
    assert len(load(write(f"{HEADER}{row}\n{BODY}")).data) == 61


@pytest.mark.parametrize("tail", ["44,red\n", "\n44,red\n", "red\n", "dark red,yes\n"])
def test_a_row_cut_short_is_no_footer(write, tail):
    with pytest.raises(DataError, match="where the header has 3"):
        load(write(HEADER + BODY + tail))


@pytest.mark.parametrize("separator", [" ", ",", "\t"])
def test_row_names_as_r_writes_them(write, cli, separator):
    rows = [f'"{at}",{age},"{colour}","{label}"' for at, (age, colour, label) in enumerate(ROWS, 1)]
    path = write("\n".join(['"age","colour","bought"', *rows, ""]).replace(",", separator))
    found = json.loads(cli("train", path, "--json", "-m", "m.json").out)
    assert (found["columns"], found["ignored"]) == ({"age": "numeric", "colour": "nominal"}, {"row.names": "row names"})
    scored = pd.read_csv(io.StringIO(cli("predict", path, "-m", "m.json").out), sep=separator)
    assert scored.prediction.tolist() == scored.bought.tolist()


def test_a_duplicate_name_gets_the_same_suffix_each_time(write):
    path = write("x,x,x_2,y\n" + "1,5,3,p\n1,6,4,q\n2,5,4,p\n2,6,3,q\n" * 3)
    model = auc45cli.train(path)
    assert (model.rules[0].premise(plain=True), model.record.notes) == ("x_3 > 5", ["column 2, a second x, as x_3"])
    assert model.evaluate(path).accuracy == 1


def test_a_row_of_totals(write):
    path = write(
        "name,age,y\n" + "".join(f"p{at}x,{at % 30},{int(at % 30 > 20)}\n" for at in range(60)) + "Total,870,18\n"
    )
    model = auc45cli.train(path)
    assert (model.class_counts.tolist(), model.record.notes) == ([42, 18], ["skipped the row of totals at line 62"])
    with pytest.warns(UserWarning, match="line 62 looks like a row of totals"):
        assert len(model.predict(path)) == 61


def test_a_zip_of_several_tables(write):
    with pytest.raises(DataError, match=r"holds 2 files: 'a', 'b'"):
        load(write(zipped(a=HEADER + BODY, b=HEADER + BODY)))


def test_a_hidden_sheet_is_read_only_when_asked_for(tmp_path):
    book = openpyxl.Workbook()
    shown, hidden = book.active, book.create_sheet("old")
    hidden.sheet_state = "hidden"
    for sheet, rows in ((shown, [*ROWS[:20], [], ["Source: the shop"]]), (hidden, ROWS)):
        for row in [HEADER.strip().split(","), *rows]:
            sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert (len(load(path).data), len(load(path, sheet="old").data)) == (20, 60)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", ["地区", "东区", "西区", "购买", "是", "否"]),
        ("cp1251", ["город", "Москва", "Казань", "ответ", "да", "нет"]),
        ("shift_jis", ["地域", "ひがし", "にし", "購入", "はい", "いいえ"]),
    ],
)
def test_another_encoding_is_read_and_named(cli, write, encoding, words):
    name, one, other, target, yes, no = words
    path = write((f"{name},{target}\n" + f"{one},{yes}\n{other},{no}\n{other},{no}\n" * 10).encode(encoding))
    for run in (cli("train", path, "-m", "m.json"), cli("predict", path, "-m", "m.json")):
        assert one in run.out
        assert "name its encoding with --encoding" in run.err


def test_json_has_every_note_of_the_report(cli, write):
    path = write("Trial\npay;size;y\n" + "1,5K;big;p\n2K;Big;q\n7K;small;q\n" * 4)
    (line,) = (line for line in cli("train", path).out.splitlines() if line.startswith("Read"))
    notes = json.loads(cli("train", path, "--json").out)["notes"]
    assert (line.split(None, 1)[1], len(notes)) == ("; ".join(notes), 5)
