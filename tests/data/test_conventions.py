"""These tests check that a cell's value depends only on the cell, its column and the file's conventions.

The order of the rows, and the boundaries of the blocks in which a file is read, must never matter.
"""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from tables import load

import auc45cli
from auc45cli import DataError
from auc45cli.data.streams import text


def table(separator=",", **columns):
    """Return delimited text with these columns and an alternating target."""
    n_rows = len(next(iter(columns.values())))
    return pd.DataFrame(columns | {"y": ["pq"[row % 2] for row in range(n_rows)]}).to_csv(sep=separator, index=False)


def values(training):
    """Return each column's values by name, with categories as text and None for a missing value."""

    def decode(column, value):
        if np.isnan(value):
            return None
        return column.values[int(value)] if column.values else value

    return {
        column.name: [decode(column, value) for value in row]
        for column, row in zip(training.schema.columns, training.data.values.tolist(), strict=True)
    }


@pytest.fixture
def amounts(write):
    """Return a model that predicts `big` for an amount above 1,000."""
    return auc45cli.train(write("amount,y\n" + '"1,100",big\n"2,400",big\n900,small\n30,small\n' * 3, "amounts.csv"))


@pytest.mark.parametrize("other", [["(18,40]", "(40,70]"], ["a 1,5", "b 2,5"], ["v1.2", "1,5 or so"]])
def test_a_column_of_text_does_not_decide_the_decimal_mark(write, other):
    assert values(load(write(table(other=other * 2, pay=["72,300", "950"] * 2))))["pay"] == [72300, 950] * 2


def test_an_unused_column_does_not_decide_the_decimal_mark(amounts, write):
    assert amounts.predict(write('amount,rooms\n"1,200",3\n30,"3,4"\n')).prediction.tolist() == ["big", "small"]


@pytest.mark.parametrize("between", [0, 200])
@pytest.mark.parametrize("order", [1, -1])
def test_a_conflict_names_both_cells(amounts, write, block_size, between, order):
    rows = ['1,"1,200"\n', *["2,30\n"] * between, '3,"2,5"\n'][::order]
    path = write("id,amount\n" + "".join(rows))
    with pytest.raises(DataError, match=r"(?=.*'1,200')(?=.*'2,5').*--decimal"):
        amounts.predict(path)


def test_equal_cells_get_equal_predictions_or_an_error(amounts, write, block_size):
    with pytest.raises(DataError, match=r"'2,5'"):
        amounts.predict(write("id;amount\n1;1.250\n1;0.5\n" + "2;30\n" * 200 + "3;2,5\n4;1.250\n"))


def test_a_file_that_shows_its_own_mark_overrules_the_models(amounts, write):
    assert amounts.predict(write("id;amount\n1;1.250\n2;2,5\n")).prediction.tolist() == ["big", "small"]
    assert amounts.predict(write("id;amount\n1;1.250\n2;25\n")).prediction.tolist() == ["small", "small"]


def test_text_in_a_sheet_needs_a_mark(write, tmp_path):
    model = auc45cli.train(write("pay,y\n" + "90000,p\n50000,n\n" * 3))
    pd.DataFrame({"pay": ["84.835", "600", 1.234, 95000]}).to_excel(path := tmp_path / "new.xlsx", index=False)
    with pytest.raises(DataError, match=r"row 2, column 'pay': '84\.835'.*--decimal"):
        model.predict(path)
    assert model.predict(path, decimal=",").prediction.tolist() == ["p", "n", "n", "p"]


def test_a_sheets_stored_numbers_ignore_the_mark_of_its_text(tmp_path):
    pd.DataFrame({"a": ["1,5", 1.234, "2.000", 2.25], "y": list("pqpq")}).to_excel(tmp_path / "a.xlsx", index=False)
    assert values(load(tmp_path / "a.xlsx"))["a"] == [1.5, 1.234, 2000, 2.25]


def test_columns_with_different_marks_conflict_unless_one_has_few_values(write):
    points = [f"{whole}.5" for whole in range(20)]
    commas = [f"{whole},5" for whole in range(20)]
    with pytest.raises(DataError, match=r"'0\.5'.*decimal point but '0,5'.*decimal comma"):
        load(write(table(";", a=points, b=commas)))
    loaded = values(load(write(table(";", a=points, picks=["1,2", "1,3"] * 10))))
    assert (loaded["a"][:2], loaded["picks"][:2]) == ([0.5, 1.5], ["1,2", "1,3"])


@pytest.mark.parametrize(
    ("usual", "last", "expected"),
    [(["7", "8"], "007", ["7", "8", "007"]), (["1.10", "1.1"], "V4", ["1.10", "1.1", "V4"])],
)
def test_the_last_row_counts_as_much_as_the_first(write, cli, block_size, usual, last, expected):
    content = table(code=[*usual * 100, last])
    assert values(load(write(content)))["code"][-3:] == expected
    assert "1 nominal column" in cli("train", stdin=content.encode()).out


def test_a_mark_in_the_last_row_applies_to_the_first(write, block_size):
    loaded = values(load(write(table("\t", a=["1.250", "7"] * 100, b=["3"] * 199 + ["2,5"]))))
    assert (loaded["a"][0], loaded["b"][-1]) == (1250, 2.5)


def test_words_among_numbers_count_as_missing(write):
    cells = [*map(str, range(10, 50)), "no limit", "2,5", "1.5"]
    model = auc45cli.train(write(table(days=cells)), keep="days", algorithm="id3")
    assert model.schema.columns[0].words == ("2,5", "no limit")
    assert sum("'2,5', 'no limit' in 'days'" in warning for warning in model.record.warnings) == 1
    predictions = model.predict(pd.DataFrame({"days": ["no limit", "2,5", None]}))
    assert predictions.rule.nunique() == 1
    with pytest.warns(UserWarning, match="1 row had a value of 'days' that training never saw"):
        assert model.predict(pd.DataFrame({"days": ["plenty"]})).rule[0] == predictions.rule[0]


def test_numeric_is_the_counterpart_of_nominal(write):
    path = write(table(pay=["052859", "101000"] * 2, size=["2", "3", "5more", "2"]))
    assert values(load(path, numeric="pay,size")) == {"pay": [52859, 101000] * 2, "size": [2, 3, None, 2]}
    with pytest.raises(auc45cli.UsageError, match="both"):
        load(path, numeric="pay", nominal="pay")
    with pytest.raises(DataError, match="no cell of it is a number"):
        load(write(table(a=["x", "z"])), numeric="a")


def test_a_currency_sign_is_accepted_in_a_column_with_no_unit(amounts):
    assert amounts.predict(pd.DataFrame({"amount": ["$25000", "30 €"]})).prediction.tolist() == ["big", "small"]


def test_one_run_names_every_column_with_an_error(write):
    with pytest.raises(DataError, match=r"(?s)column 'a'.*column 'b'"):
        load(write(table(";", a=["1.200", "5"], b=["3,400", "6"])))
    frame = pd.DataFrame({"a": [1, 1, 2, 2] * 5, "b": [1, 2] * 10, "y": ["p", "q", "q", "q"] * 5})
    model = auc45cli.train(frame, algorithm="id3")
    with pytest.raises(DataError, match=r"(?s)no column 'a'.*no column 'b'"):
        model.predict(frame[["y"]])
    with pytest.raises(DataError, match=r"(?s)'low' is not.*'high' is not"):
        model.predict(frame.assign(a="low", b="high"))


def days(*dates):
    """Return the expected days since 1970 for some ISO dates."""
    return pytest.approx(
        [(pd.Timestamp(date) - pd.Timestamp("1970")) / pd.Timedelta(days=1) for date in dates], abs=1e-9
    )


@pytest.mark.parametrize(
    ("pattern", "cell", "iso_date"),
    [
        ("yyMMdd", "210315", "2021-03-15"),
        ("MM/yy", "03/21", "2021-03-01"),
        ("yyyy-dd-MM", "2021-03-04", "2021-04-03"),
        ("yyyy", "1999", "1999-01-01"),
        ("d MMM yyyy h:mm a", "4 Mar 2021 1:05 PM", "2021-03-04 13:05"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSZ", "2021-03-04T10:00:00.250-0130", "2021-03-04 11:30:00.25"),
        ("EEE MMM dd HH:mm:ss z yyyy", "Thu Mar 04 10:00:00 GMT+02:00 2021", "2021-03-04 08:00"),
        ("yyyy-DDD", "2020-060", "2020-02-29"),
    ],
)
def test_dates_follow_a_declared_pattern(write, pattern, cell, iso_date):
    head = f'@relation r\n@attribute d date "{pattern}"\n@attribute y {{a,b}}\n@data\n'
    assert values(load(write(f'{head}"{cell}",a\n"{cell}",b\n'), keep="d"))["d"] == days(iso_date, iso_date)
    with pytest.raises(DataError, match="'soon' is not a date like"):
        load(write(f'{head}"{cell}",a\nsoon,b\n'), keep="d")


SPELLINGS = {
    "2021-03-04 10:00:00 GMT+02:00": "2021-03-04 08:00",
    "2021-03-04T10:00:00Z": "2021-03-04 10:00",
    "2021-03-04 10:00 EST": "2021-03-04 15:00",
    "Thu, 4 Mar 2021 12:30 AM": "2021-03-04 00:30",
    "March 4th, 2021": "2021-03-04",
    "04-Mar-21": "2021-03-04",
    "Mar 2021": "2021-03-01",
    "2021/3/4": "2021-03-04",
    "2021-03": "2021-03-01",
    "13.03.1969": "1969-03-13",
    "04.03.21": "2021-03-04",
}


def test_the_usual_date_spellings_ignore_the_machines_zone(write):
    path = write(table(when=list(SPELLINGS)))
    code = "import sys, tables; print(*tables.load(sys.argv[1], keep='when').data.values[0])"
    environment = os.environ | {"TZ": "EST5EDT", "PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.run([sys.executable, "-c", code, path], env=environment, capture_output=True, check=True)
    assert list(map(float, process.stdout.split())) == days(*SPELLINGS.values())


def test_all_of_a_files_dates_share_one_order(write):
    loaded = values(load(write(table(start=["01/02/2024", "03/04/2024"], end=["13/02/2024"] * 2)), keep="start"))
    assert loaded["start"] == days("2024-02-01", "2024-04-03")
    with pytest.raises(DataError, match=r"'02/14/2024' has the month first.*'13/02/2024'"):
        load(write(table(start=["13/02/2024", "15/02/2024", "02/14/2024"])), keep="start")


def test_prediction_uses_the_training_date_order_by_default(write):
    dates = pd.date_range("2024-01-01", periods=360, freq="D")
    iso, british = (
        auc45cli.train(pd.DataFrame({"when": dates.strftime(form), "y": dates.month > 6}), keep="when")
        for form in ("%F", "%d/%m/%Y")
    )

    def is_after_june(model, *cells):
        return model.predict(pd.DataFrame({"when": cells})).prediction.tolist()

    assert is_after_june(british, "10/02/2024") == [False]
    assert is_after_june(iso, "10/02/2024", "10/20/2024") == [True, True]
    with pytest.raises(DataError, match="--date-order"):
        is_after_june(iso, "10/02/2024")
    with pytest.raises(DataError, match=r"'10/02/2024'.*'10/20/2024'"):
        is_after_june(british, "10/02/2024", "10/20/2024")
    for not_a_date in ("12", "may", "10:30", "Monday"):
        with pytest.raises(DataError, match="is not a date"):
            is_after_june(british, not_a_date)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_duration_is_in_seconds_everywhere(tmp_path, unit):
    frame = pd.DataFrame({"wait": pd.to_timedelta([90, None, 7200], "s").as_unit(unit), "y": list("pqp")})
    frame.to_parquet(tmp_path / "data.parquet")
    assert values(load(frame)) == values(load(tmp_path / "data.parquet")) == {"wait": [90, None, 7200]}


# Each pool holds the cells of one random column.
POOLS = [
    ["1", "22", "333", ""],
    ["7", "8", "9", "10", "11", "12", "13", "007"],
    ["1.250", "2.500", "3"],
    ["1,250", "2,500", "NA"],
    ["0.5", "1.250", "17.25"],
    ["0,5", "1.250", "17,25"],
    [*map(str, range(40)), "n.k."],
    ["$1,200", "$3", "($40)"],
    ["1.10", "1.1", "2", "x"],
    ["9007199254740993", "9007199254740992", "5", "6"],
    ["Yes", "yes ", "no"],
    ["01/02/2024", "03/04/2024", "13/04/2024"],
]


@pytest.mark.parametrize("seed", range(60))
def test_row_order_block_size_and_other_columns_change_no_value(write, monkeypatch, seed):
    """Each pool's last cell is rare, so it often falls outside the first block."""
    rng = np.random.default_rng(seed)
    separator = ",;\t"[seed % 3]
    columns = {}
    for index in rng.choice(len(POOLS), 3, replace=False):
        *common_cells, rare_cell = POOLS[index]
        columns[f"c{index}"] = np.array([*rng.choice(common_cells, 118), rare_cell, rare_cell])

    def outcome(order, **extra_columns):
        path = write(table(separator, **{name: cells[order] for name, cells in columns.items()}, **extra_columns))
        try:
            loaded = values(load(path, keep=list(columns)))
        except DataError:
            return "refused"
        return {name: [loaded[name][row] for row in np.argsort(order)] for name in columns}

    expected = outcome(np.arange(120))
    assert outcome(np.arange(120), note=["(18,40]", "about 1.5"] * 60) == expected
    monkeypatch.setattr(text, "BLOCK_BYTES", int(rng.integers(200, 600)))
    for order in (np.arange(120), np.arange(120)[::-1], rng.permutation(120)):
        assert outcome(order) == expected


@pytest.mark.parametrize("seed", range(30))
def test_predict_never_gives_a_cell_two_meanings(amounts, write, monkeypatch, seed):
    """The order of the rows may decide whether an ambiguous file is refused, but never a cell's value."""
    rng = np.random.default_rng(seed)
    pool = rng.choice(["1.250", "1,250", "2,5", "0.5", "1.200,5", "1,200.5"], 2, replace=False)
    cells = np.array([*pool, *rng.choice(["30", "5000", pool[0]], 118, p=[0.49, 0.49, 0.02])])
    meanings = set()
    for size in (2**21, 200, 200, 200):
        monkeypatch.setattr(text, "BLOCK_BYTES", size)
        cells = rng.permutation(cells)
        try:
            predictions = amounts.predict(write(table(",;"[seed % 2], amount=cells)))
        except DataError:
            continue
        meanings |= set(zip(cells.tolist(), predictions.prediction, strict=True))
    assert len(meanings) == len(dict(meanings))
