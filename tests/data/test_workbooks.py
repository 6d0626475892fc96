"""These tests cover merged cells, percentages and formulas in workbooks, and what --sheet picks."""

import datetime
import io
import re
import zipfile

import numpy as np
import openpyxl
import pytest
from tables import load, mixed_frame

import auc45cli
from auc45cli import DataError

ROWS = [[row % 7, row % 5 + 10, row % 4 + 20, row % 3 + 30, "bad" if row % 7 > 4 else "good"] for row in range(60)]
HEADER = ["a", "b", "c", "d", "y"]


def workbook(rows, merged=(), formats=None):
    """Return an xlsx file. `formats` has the number format of some ranges of cells."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for area in merged:
        book.active.merge_cells(area)
    for area, number_format in (formats or {}).items():
        for (cell,) in book.active[area]:
            cell.number_format = number_format
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def zipped(content_by_name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in content_by_name.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def edit_sheet(content, pattern, replacement):
    """Return a workbook in whose sheet's XML a regular expression is replaced."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    path = "xl/worksheets/sheet1.xml"
    parts[path], n_replaced = re.subn(pattern, replacement, parts[path])
    assert n_replaced
    return zipped(parts)


def assert_holds_rows(training, names):
    assert list(training.schema.names) == names
    assert training.data.values.T.tolist() == [row[:4] for row in ROWS]


def test_a_merged_value_fills_its_cells_but_a_title_or_a_banner_does_not(write):
    rows = [["The title"], HEADER, *ROWS[:30], ["Second half"], *ROWS[30:], [], ["Source: the shop"]]
    training = load(write(workbook(rows, ["A1:E1", "A3:A6", "B7:C8", "A33:E33", "A65:E65"])), na="Second half")
    expected = np.array([row[:4] for row in ROWS])
    expected[:4, 0] = expected[0, 0]
    expected[4:6, 1:3] = expected[4, 1]
    assert list(training.schema.names) == HEADER
    assert training.schema.classes == ("bad", "good")
    assert training.data.values.T.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("header", "merged", "names"),
    [
        ([["a", "Scores", None, None, "y"], [None, "b", "c", "d"]], ["A1:A2", "B1:D1", "E1:E2"], HEADER),
        ([["a", "Scores", None, None, "y"], [None, "b", "c", "d"]], ["B1:D1"], HEADER),
        ([[None, "Scores"], HEADER], ["B1:D1"], HEADER),
        ([HEADER, []], ["A1:A2", "B1:B2", "C1:C2", "D1:D2", "E1:E2"], HEADER),
        (
            [["Title"], [2019, None, 2020, None, "y"], ["Q1", "Q2", "Q1", "Q2"]],
            ["A1:E1", "A2:B2", "C2:D2", "E2:E3"],
            ["2019 Q1", "2019 Q2", "2020 Q1", "2020 Q2", "y"],
        ),
        (
            [["Sales", None, "Costs", None, "y"], [2019, 2020, 2019, 2020]],
            ["A1:B1", "C1:D1", "E1:E2"],
            ["Sales 2019", "Sales 2020", "Costs 2019", "Costs 2020", "y"],
        ),
        (
            [["All", None, None, None, "y"], ["In", None, "Out"], ["n", "sum", "n", "max"]],
            ["A1:D1", "A2:B2", "C2:D2", "E1:E3"],
            ["All In n", "sum", "All Out n", "max", "y"],
        ),
        ([["a", "b", None, "d", "y"]], ["B1:C1"], ["a", "b", "b_2", "d", "y"]),
    ],
)
def test_merged_headers_give_each_column_a_name(write, header, merged, names):
    assert_holds_rows(load(write(workbook([*header, *ROWS], merged))), names)


def test_cells_that_are_merged_only_to_be_larger_add_no_column_and_no_row(write):
    rows = [cells for row in [HEADER, *ROWS] for cells in (row, [])]
    merged = [f"{left}{row}:{right}{row + 1}" for row in range(1, 122, 2) for left, right in ("AA", "BB", "EF")]
    rows[0] = [*HEADER, None, "note"]
    assert_holds_rows(load(write(workbook(rows, merged)), target="y"), [*HEADER, "note"])


SHARES = np.random.default_rng(0).integers(0, 1000, 80)
SHARE_ROWS = [["share", "y"], *([share / 1000, "bad" if share > 700 else "good"] for share in SHARES)]


@pytest.mark.parametrize("has_addresses", [True, False])
@pytest.mark.parametrize("number_format", ["0%", "0.0%", "[Red]0.0\\ %"])
def test_a_sheet_of_percentages_and_its_csv_score_each_other(write, number_format, has_addresses):
    content = workbook(SHARE_ROWS, formats={"A2:A70": number_format})
    sheet = write(content if has_addresses else edit_sheet(content, rb' r="\w+"', b""), "book.xlsx")
    text = write(
        "share,y\n" + "".join(f"{share / 10}%,{row[1]}\n" for share, row in zip(SHARES, SHARE_ROWS[1:], strict=True))
    )
    assert load(sheet).data.values.tolist() == load(text).data.values.tolist() == [(SHARES / 10).tolist()]
    for trained_on, scored in ((sheet, text), (text, sheet)):
        assert auc45cli.train(trained_on, estimate=False).evaluate(scored).accuracy == 1


@pytest.mark.parametrize("number_format", ['0.0"%"', "0.0\\%", "0.0_%"])
def test_a_percent_sign_that_is_only_text_does_not_scale(write, number_format):
    training = load(write(workbook(SHARE_ROWS, formats={"A2:A81": number_format})))
    assert training.data.values.tolist() == [(SHARES / 1000).tolist()]


def test_a_cost_that_is_shown_as_a_percentage_is_the_stored_fraction(write):
    training = load(write(workbook(SHARE_ROWS, formats={"A2:A81": "0%"})), cost_miss="share")
    assert training.data.costs[SHARES > 700].tolist() == (SHARES[SHARES > 700] / 1000).tolist()


def test_a_formula_with_no_saved_value_is_refused_unless_it_is_not_read(write):
    content = workbook([HEADER, *([*row[:3], "=1+1", row[4]] for row in ROWS)])
    for unsaved in (content, edit_sheet(content, rb"<v ?/>|<v></v>", b"<v>0</v>")):
        with pytest.raises(DataError, match=r"cell D2: the formula has no saved value.*spreadsheet program"):
            load(write(unsaved))
        assert len(load(write(unsaved), ignore="d").data) == 60
    with pytest.raises(DataError, match="no saved value"):
        load(write(workbook([HEADER, *ROWS, *[["=1"] * 5] * 3])))
    assert len(load(write(workbook([HEADER, *ROWS, ["Total", "=SUM(B2:B61)", "=SUM(C2:C61)"]]))).data) == 60


def test_a_formula_with_a_saved_value_is_read_even_if_that_is_empty_text(write):
    content = workbook([HEADER, [*ROWS[0][:3], "=30", "good"], [*ROWS[1][:3], '=""', "good"], *ROWS[2:]])
    content = edit_sheet(content, rb"<f>30</f>(<v ?/>|<v></v>)", b"<f>30</f><v>30</v>")
    content = edit_sheet(content, rb'r="D3"', b'r="D3" t="str"')
    np.testing.assert_array_equal(load(write(content)).data.values[3, :3], [30, np.nan, 32])


def test_a_time_of_day_is_spelt_as_in_other_typed_tables(cli, write):
    cli("train", write(workbook([HEADER, *ROWS])), "-m", "model.json")
    times = [datetime.time(5, 24), datetime.time(0), datetime.time(23, 0, 10, 250_000)]
    path = write(workbook([["at", *HEADER], *([time, *row] for time, row in zip(times, ROWS, strict=False))]))
    lines = cli("predict", path, "-m", "model.json").out.splitlines()
    assert [line.split(",")[0] for line in lines[1:]] == ["05:24:00", "00:00:00", "23:00:10.25"]


def csv_of(n_rows):
    return mixed_frame(rows=n_rows).to_csv(index=False)


def book_of(n_rows_by_title):
    book = openpyxl.Workbook()
    for title, n_rows in n_rows_by_title.items():
        sheet = book.create_sheet(title)
        for row in [HEADER, *ROWS[:n_rows]]:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def test_sheet_picks_a_zips_member_and_then_a_workbooks_sheet(write):
    book = book_of({"small": 30, "large": 50})
    path = write(zipped({"x/a.csv": csv_of(40), "y/a.csv": csv_of(41), "y/b.csv": csv_of(42), "y/book.xlsx": book}))
    for sheet, n_rows in {"y/a.csv": 41, "b.csv": 42, "book.xlsx": 50, "y/book.xlsx/small": 30}.items():
        training = load(path, sheet=sheet)
        assert (len(training.data), training.warnings) == (n_rows, [])
    assert load(path, sheet="b.csv").notes[0] == "file 'y/b.csv'"
    for sheet, message in {None: "--sheet x/a.csv", "a.csv": "several files", "y/c.csv": "Did you mean"}.items():
        with pytest.raises(DataError, match=message):
            load(path, sheet=sheet)
    assert len(load(write(zipped({"small.xlsx": book})), sheet="small").data) == 30


def test_sheet_gets_a_warning_where_it_has_no_use_but_not_for_the_test_file(cli, write):
    for data in (write(csv_of(40)), write(zipped({"a.csv": csv_of(40)}), "a.zip"), mixed_frame()):
        assert "--sheet was not used" in load(data, sheet="a").warnings[0]
    book = write(book_of({"a": 40, "b": 60}), "book.xlsx")
    write("\n".join(",".join(map(str, row)) for row in [HEADER, *ROWS]), "test.csv")
    assert "--sheet" not in cli("train", book, "--sheet", "a", "--test", "test.csv", "-m", "model.json").err
    assert "--sheet" in cli("predict", "test.csv", "--sheet", "a", "-m", "model.json").err
