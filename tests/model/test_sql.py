"""These tests check that the SQL and Python exports predict as `predict` does, or else fail with an error.

Each table is loaded into the database with every column type that a user might plausibly give it.
"""

import csv
import io
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
import pytest
import sqlglot
from engines import QueryError
from tables import AWKWARD_TEXTS, mixed_frame

import auc45cli
from auc45cli import ModelError
from auc45cli.options import Dialect

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NUMBERS = ["0.1", "0.3", "0.7", "1.1", "2.5", "1200", "-4.25"]
TIMES = [
    "2024-02-28 23:30:00",
    "2024-02-29 00:00:00",
    "2024-02-29 01:30:00.25",
    "2024-03-01 12:00:00",
    "1969-12-31 08:00:00",
]
TIMES_WITH_ZONES = [
    "2024-03-01T00:30:00+02:00",
    "2024-02-29T23:00:00Z",
    "2024-02-29T20:00:00-03:30",
    "2024-03-01T05:45:00+05:30",
]


class Case(NamedTuple):
    """A case describes one column, `c`, and the ways in which it may be loaded into a database."""

    training_cells: list[str]  # Each of these cells gets a class of its own.
    sql_types: list[str]
    new_cells: list[str]  # These cells are predicted as well, but are not in the training data.
    options: dict  # The options of `train`.


CASES = {
    "t and f": Case(["t", "f"], ["BOOLEAN", "TEXT"], [""], {}),
    "Yes and No": Case(["Yes", "No", ""], ["BOOLEAN", "TEXT"], [], {}),
    "0 and 1": Case(["0", "1", ""], ["BOOLEAN", "INT", "TEXT"], [], {}),
    "0 and 1 as codes": Case(["0", "1"], ["BOOLEAN", "INT", "DOUBLE"], [""], {"nominal": "c"}),
    "padded codes": Case(["007", "012", "100", "0"], ["INT", "NUMERIC(6,2)", "DOUBLE", "TEXT"], ["55", ""], {}),
    "decimal codes": Case(["1.5", "2", "10.25", "-3"], ["NUMERIC(6,2)", "REAL", "TEXT"], ["20", "1"], {"nominal": "c"}),
    "a code that is missing": Case(
        ["1", "2", "-999"], ["INT", "NUMERIC(6,2)", "TEXT"], [], {"nominal": "c", "na": -999}
    ),
    "thresholds on values": Case(
        NUMBERS,
        ["REAL", "DOUBLE", "NUMERIC(6,2)", "TEXT"],
        [""],
        {"algorithm": "c45", "min_leaf": 1, "rule_list": True},
    ),
    "NaN and infinity": Case([*NUMBERS, "NaN"], ["DOUBLE", "REAL", "TEXT"], ["Infinity", "-Infinity"], {}),
    "missing values as text": Case(
        [*NUMBERS, "?"],
        ["TEXT"],
        ["NA", "", " null ", "-", "1,200.50", "$3", "1e-3", "+2.5", " 1 200 "],
        {},
    ),
    "words among numbers": Case([*map(str, range(5, 17)), "no limit"], ["TEXT"], [""], {"keep": "c"}),
    "--na 1e9": Case(["5", "7", "1e9"], ["DOUBLE", "REAL", "TEXT"], ["1000000000"], {"na": "1e9"}),
    "money": Case(["$1,500", "($2,000)", "$30", "-$5", "$1,00,000"], ["TEXT"], ["(7)", "1600", "$ 2"], {}),
    "thousands": Case(["75K", "80k", "1.5 K", "?"], ["TEXT"], ["0", "", "1,200K"], {}),
    "decimal commas": Case(["0,5", "2,25", "1.200,5", "-3"], ["TEXT"], ["1.200.000", "1.200,0", "2"], {}),
    "accents": Case(
        ["İzmir", "Izmir", "Ärger", "Straße", "ΟΔΟΣ", "Москва"],
        ["TEXT"],
        ["İZMIR", "izmir", "ärger", "ÄRGER", "A\u0308rger", "STRASSE", "οδος", "Москва".upper(), "Arger"],
        {},
    ),
    "awkward text": Case(
        [*AWKWARD_TEXTS, "c:\\it's", "New York", "two\nlines", "NA"],
        ["TEXT"],
        [" new  york ", "?", "nan", "na", "other"],
        {},
    ),
    "ranks": Case(["A2", "A10", "B1", "*/ x"], ["TEXT"], ["a10", "", "A3"], {"ordinal": "c"}),
    "ranked codes": Case(["3", "1", "2", "?"], ["TEXT"], ["4", "1.0"], {"ordinal": "c=2,3,1"}),
    "case kept": Case(["Yes", "yes", "no"], ["TEXT"], ["YES", " yes", "No"], {"case_sensitive": True}),
    "timestamps": Case(
        TIMES, ["TIMESTAMP", "TEXT"], ["", "2024-02-29T00:45", "2000-02-29", "2100-03-01"], {"keep": "c"}
    ),
    "dates": Case(
        ["2023-12-31", "2024-01-01", "2024-03-01"],
        ["DATE", "TIMESTAMP", "TEXT"],
        ["", "2024-01-31"],
        {"keep": "c"},
    ),
    "zones": Case(
        TIMES_WITH_ZONES,
        ["TIMESTAMPTZ", "TEXT"],
        ["2024-03-01 00:50:00+0100", "2024-02-29 23:10:00 UTC"],
        {"keep": "c"},
    ),
    "day first": Case(
        ["13/01/2024", "02/03/2024", "1/4/2024"],
        ["TEXT"],
        ["5.2.24", "03-02-2024 10:30", "2024-03-25"],
        {"keep": "c"},
    ),
    "month first": Case(["01/13/2024", "03/02/2024", "4/1/2024"], ["TEXT"], ["2/5/24", "12/1/99"], {"keep": "c"}),
}
# These combinations of engine, case and SQL type are skipped, because the engine's type cannot hold the cells.
NOT_LOADABLE = {
    ("mariadb", "zones", "TIMESTAMPTZ"),
    *(("mariadb", "NaN and infinity", sql_type) for sql_type in ("DOUBLE", "REAL")),
}


def as_csv(columns):
    """Return CSV text for a dict that maps each column's name to its cells."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows([columns, *zip(*columns.values(), strict=True)])
    return buffer.getvalue()


def train_one_class_per_cell(write, cells, name="c", **options):
    """Return a model that predicts a different class for each cell, so that any misread cell changes a prediction."""
    labels = [f"class {index}" for index in range(len(cells))]
    path = write(as_csv({name: cells * 6, "y": labels * 6}))
    model = auc45cli.train(path, **{"algorithm": "id3", "estimate": False, "header": True} | options)
    assert model.leaves >= len(cells)
    return model


def expected_predictions(write, model, columns):
    """Return the (prediction, score, rule) that `predict` gives each row. A scorecard has points for its rule."""
    n_rows = len(next(iter(columns.values())))
    # The key column keeps a row of empty cells from being skipped as a blank line.
    path = write(as_csv({"k": list(range(n_rows))} | columns), "new.csv")
    rule_column = 3 if model.totals else 2
    predictions = model.predict(path, header=True).iloc[:, [0, 1, rule_column]]
    return [(label, pytest.approx(score), rule) for label, score, rule in predictions.itertuples(index=False)]


def assert_sql_predicts(engine, model, expected, columns, sql_types):
    """Load the columns, and assert that each of the engine's dialects keeps them and adds the expected predictions."""
    engine.load(dict(zip(columns, sql_types, strict=True)), zip(*columns.values(), strict=True))
    for dialect in engine.dialects:
        predictions, n_input_columns = engine.predict(model.export("sql", dialect=dialect))
        assert predictions == expected, (dialect, sql_types)
        assert n_input_columns == 1 + len(columns), (dialect, sql_types)


def python_predictions(model, columns):
    """Return the (prediction, score, rule) that the Python export gives each row."""
    namespace = {}
    exec(model.export("python"), namespace)
    predictions = []
    for cells in zip(*columns.values(), strict=True):
        result = namespace["predict"](dict(zip(columns, cells, strict=True)))
        predictions.append(tuple(value for value in result.values() if value is not None))
    return predictions


@pytest.mark.parametrize("case", CASES)
def test_the_exports_agree_with_predict_for_every_column_type(engine, write, case):
    training_cells, sql_types, new_cells, options = CASES[case]
    model = train_one_class_per_cell(write, training_cells, **options)
    columns = {"c": training_cells + new_cells}
    expected = expected_predictions(write, model, columns)
    assert python_predictions(model, columns) == expected
    for sql_type in sql_types:
        if (engine.name, case, sql_type) not in NOT_LOADABLE:
            assert_sql_predicts(engine, model, expected, columns, [sql_type])


@pytest.mark.parametrize(
    ("case", "cell"),
    [
        *(
            ("missing values as text", cell)
            for cell in ("lots", "2,5", "0,627", "1,2345", "1.2.3", "5 kg", "1-2", "12e")
        ),
        ("thousands", "75000"),
        ("money", "€5"),
        *(
            ("timestamps", cell)
            for cell in ("12", "01/02/2024", "2024-13-01", "2024-01-01 9:05", "2024-01-01 10:00 PM")
        ),
        ("day first", "01/13/2024"),
    ],
)
def test_an_unreadable_cell_stops_the_query(engine, write, case, cell):
    cells, _, _, options = CASES[case]
    model = train_one_class_per_cell(write, cells, **options)
    engine.load({"c": "TEXT"}, [[cells[0]], [cell]])
    for dialect in engine.dialects:
        # Standard SQL cannot raise an error with a message, so its query causes an overflow instead.
        message = "overflow|out of range|Overflow" if dialect == "standard" else "auc45: a cell of c"
        with pytest.raises(QueryError, match=message):
            engine.predict(model.export("sql", dialect=dialect))


def test_codes_that_are_equal_as_numbers_need_a_text_column(engine, write):
    cells = ["007", "7", "250.1", "250.10"]
    model = train_one_class_per_cell(write, cells, nominal="c")
    query = model.export("sql", dialect=engine.dialects[0])
    engine.load({"c": "TEXT"}, [[cell] for cell in cells])
    assert engine.predict(query)[0] == expected_predictions(write, model, {"c": cells})
    engine.load({"c": "DOUBLE"}, [[cell] for cell in cells])
    with pytest.raises(QueryError, match="needs a column of text"):
        engine.predict(query)
    with pytest.raises(ModelError, match="Name a --dialect"):
        model.export("sql")


def test_with_decimal_commas_the_meaning_of_a_point_depends_on_the_sql_type(engine, write):
    model = train_one_class_per_cell(write, ["0,5", "1.200,5"])
    for sql_type, expected_label in (("TEXT", "class 1"), ("NUMERIC(6,3)", "class 0")):
        engine.load({"c": sql_type}, [["1.234"]])
        [(label, _, _)], _ = engine.predict(model.export("sql", dialect=engine.dialects[0]))
        assert label == expected_label
        for dialect in engine.dialects[1:]:
            with pytest.raises(QueryError):
                engine.predict(model.export("sql", dialect=dialect))


@pytest.mark.parametrize(
    ("pattern", "strftime_format"), [("yyMMdd", "%y%m%d"), ("MM/yy", "%m/%y"), ("dd.MM.yyyy HH:mm", "%d.%m.%Y %H:%M")]
)
def test_dates_are_read_with_the_pattern_that_an_arff_header_declares(engine, write, pattern, strftime_format):
    days = pd.to_datetime(["1999-12-01", "2001-02-01", "2012-11-01"])
    cells = list(days.strftime(strftime_format))
    rows = "".join(f"'{cell}',{label}\n" for cell, label in zip(cells, "abc", strict=True))
    header = f"@relation r\n@attribute c date '{pattern}'\n@attribute y {{a,b,c}}\n@data\n"
    model = auc45cli.train(write(header + rows), keep="c", algorithm="id3")
    expected = expected_predictions(write, model, {"c": cells})
    assert [label for label, _, _ in expected] == ["a", "b", "c"]
    assert python_predictions(model, {"c": cells}) == python_predictions(model, {"c": list(days)}) == expected
    assert_sql_predicts(engine, model, expected, {"c": cells}, ["TEXT"])
    assert_sql_predicts(engine, model, expected, {"c": list(days.strftime("%F"))}, ["DATE"])


def test_the_hour_24_is_the_end_of_the_day_or_is_refused(engine, write):
    def trained(pattern):
        header = f"@relation r\n@attribute c date {pattern}\n@attribute y {{a,b}}\n@data\n"
        return auc45cli.train(write(header + "'2024-03-01 12:00',a\n'2024-03-02 06:00',b\n"), keep="c", algorithm="id3")

    model = trained("'yyyy-MM-dd HH:mm'")
    next_day = expected_predictions(write, model, {"c": ["2024-03-02 00:00"]})
    assert_sql_predicts(engine, model, next_day, {"c": ["2024-03-01 24:00"]}, ["TEXT"])
    engine.load({"c": "TEXT"}, [["2024-03-01 24:30"]])
    with pytest.raises(QueryError):
        engine.predict(model.export("sql", dialect=engine.dialects[0]))
    with pytest.raises(auc45cli.ModelError, match="hours from 1 to 24"):
        trained("'yyyy-MM-dd kk:mm'").export("sql")


def test_similar_categories_stay_distinct_if_an_arff_header_declares_them(engine, write):
    header = "@relation r\n@attribute c {A,a,'no ',no,'?',b}\n@attribute y {p,q,r,s,t,u}\n@data\n"
    model = auc45cli.train(write(header + "A,p\na,q\n'no ',r\nno,s\n'?',t\nb,u\n" * 2), algorithm="id3")
    columns = {"c": ["A", "a", "no ", "no", "?", "B", "", "NO"]}
    assert_sql_predicts(engine, model, expected_predictions(write, model, columns), columns, ["TEXT"])


@pytest.mark.parametrize("quote", [True, False])
def test_a_mixed_case_column_name_is_found_whether_or_not_it_was_quoted(engine, write, quote):
    model = train_one_class_per_cell(write, NUMBERS, name="TaxableIncome")
    columns = {"TaxableIncome": [*NUMBERS, ""]}
    query = model.export("sql", dialect=engine.dialects[0])
    engine.load({"TaxableIncome": "REAL"}, zip(*columns.values(), strict=True), quote=quote)
    assert engine.predict(query)[0] == expected_predictions(write, model, columns)
    engine.load({"other": "REAL"}, [["1"]])
    with pytest.raises(QueryError, match="TaxableIncome"):
        engine.predict(query)


def test_no_export_contains_a_raw_control_character(engine, write):
    cells = ["\x1b[31mred", "\x1b[32mgreen", "plain"]
    model = train_one_class_per_cell(write, cells)
    query = model.export("sql", dialect=engine.dialects[0])
    assert not any("\x1b" in text for text in (query, *map(model.export, ("python", "dot", "svg"))))
    engine.load({"c": "TEXT"}, [[cell] for cell in cells])
    assert engine.predict(query)[0] == expected_predictions(write, model, {"c": cells})
    with pytest.raises(ModelError, match="control character"):
        model.export("sql")


def random_columns(rng, n_rows):
    """Return a numeric, a date and a nominal column in randomly chosen formats, and the SQL type of each."""
    amounts = rng.normal(0, 3000, n_rows).round(2)
    times = pd.Timestamp("2023") + pd.to_timedelta(rng.integers(0, 10**8, n_rows), "s")
    number_formats = [
        ("{:.2f}", "NUMERIC(8,2)"),
        ("{:.1f}", "REAL"),
        ("{:.3e}", "DOUBLE"),
        ("{:,.2f}", "TEXT"),
        ("{:.1f} kg", "TEXT"),
        ("{:.0f}%", "TEXT"),
    ]
    date_formats = [
        ("%F", "DATE"),
        ("%F %T", "TIMESTAMP"),
        ("%FT%T-04:00", "TEXT"),
        ("%d/%m/%Y", "TEXT"),
        ("%m/%d/%y %H:%M", "TEXT"),
    ]
    category_sets = [
        (["İzmir", "Köln", "KÖLN", "bern ", "Bern"], "TEXT"),
        (["t", "f"], "BOOLEAN"),
        (["01", "02", "30"], "INT"),
    ]
    number_format, number_type = number_formats[rng.integers(len(number_formats))]
    date_format, date_type = date_formats[rng.integers(len(date_formats))]
    categories, category_type = category_sets[rng.integers(len(category_sets))]
    columns = {
        "amount": list(map(number_format.format, amounts)),
        "when": list(times.strftime(date_format)),
        "the kind": rng.choice(categories, n_rows).tolist(),
    }
    for name, cells in columns.items():
        columns[name] = ["" if rng.random() < 0.1 else cell for cell in cells]
    return columns, [number_type, date_type, category_type]


@pytest.mark.parametrize("seed", range(15))
def test_the_exports_agree_with_predict_on_random_columns_of_every_kind(engine, write, seed):
    rng = np.random.default_rng(seed)
    columns, sql_types = random_columns(rng, 120)
    training = {name: cells[:60] for name, cells in columns.items()} | {"y": rng.choice(["p", "n"], 60).tolist()}
    if seed % 4 == 3:
        options = {"algorithm": "c45", "rule_list": True}
    elif seed >= 12:
        options = {"algorithm": "scorecard", "no_prune": True}
    else:
        options = {"algorithm": "gini", "no_prune": True}
    model = auc45cli.train(write(as_csv(training)), keep="when", estimate=False, **options)
    expected = expected_predictions(write, model, columns)
    assert python_predictions(model, columns) == expected
    assert_sql_predicts(engine, model, expected, columns, sql_types)


@pytest.mark.parametrize("dialect", get_args(Dialect))
def test_every_dialect_parses(write, dialect):
    def selected_names(model):
        sqlglot_dialect = "postgres" if dialect == "standard" else dialect
        query = sqlglot.parse_one(model.export("sql", dialect=dialect), read=sqlglot_dialect)
        return [name.lower() for name in query.named_selects]

    models = [train_one_class_per_cell(write, case.training_cells, **case.options) for case in CASES.values()]
    for model in [*models, auc45cli.train(mixed_frame()), auc45cli.train(mixed_frame(), max_depth=0)]:
        assert selected_names(model)[-3:] == ["prediction", "score", "rule"]
    scorecard = auc45cli.train(mixed_frame(), algorithm="scorecard", estimate=False)
    assert selected_names(scorecard)[-1] == "points"


def test_mysql_escapes_a_backslash(write):
    query = train_one_class_per_cell(write, ["c:\\it's", "a", "b"], name="a`b").export("sql", dialect="mysql")
    assert "t.`a``b`" in query
    assert "'c:\\\\it''s'" in query
