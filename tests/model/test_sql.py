"""A query gives `predict`'s answer on the table as people load it, or it fails. So does the Python export."""

import csv
import io
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import sqlglot
from engines import QueryError
from tables import AWKWARD, mixed_frame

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
ZONED = ["2024-03-01T00:30:00+02:00", "2024-02-29T23:00:00Z", "2024-02-29T20:00:00-03:30", "2024-03-01T05:45:00+05:30"]
# The training cells, which each get a class of their own; the SQL types to load them as; more cells; options.
CASES = {
    "t and f": (["t", "f"], ["BOOLEAN", "TEXT"], [""], {}),
    "Yes and No": (["Yes", "No", ""], ["BOOLEAN", "TEXT"], [], {}),
    "0 and 1": (["0", "1", ""], ["BOOLEAN", "INT", "TEXT"], [], {}),
    "0 and 1 as codes": (["0", "1"], ["BOOLEAN", "INT", "DOUBLE"], [""], {"nominal": "c"}),
    "padded codes": (["007", "012", "100", "0"], ["INT", "NUMERIC(6,2)", "DOUBLE", "TEXT"], ["55", ""], {}),
    "decimal codes": (["1.5", "2", "10.25", "-3"], ["NUMERIC(6,2)", "REAL", "TEXT"], ["20", "1"], {"nominal": "c"}),
    "a code that is missing": (["1", "2", "-999"], ["INT", "NUMERIC(6,2)", "TEXT"], [], {"nominal": "c", "na": -999}),
    "thresholds on values": (
        NUMBERS,
        ["REAL", "DOUBLE", "NUMERIC(6,2)", "TEXT"],
        [""],
        {"algorithm": "c45", "min_leaf": 1, "rule_list": True},
    ),
    "NaN and infinity": ([*NUMBERS, "NaN"], ["DOUBLE", "REAL", "TEXT"], ["Infinity", "-Infinity"], {}),
    "gaps as text": (
        [*NUMBERS, "?"],
        ["TEXT"],
        ["NA", "", " null ", "-", "1,200.50", "$3", "1e-3", "+2.5", " 1 200 "],
        {},
    ),
    "words among numbers": ([*map(str, range(5, 17)), "no limit"], ["TEXT"], [""], {"keep": "c"}),
    "--na 1e9": (["5", "7", "1e9"], ["DOUBLE", "REAL", "TEXT"], ["1000000000"], {"na": "1e9"}),
    "money": (["$1,500", "($2,000)", "$30", "-$5", "$1,00,000"], ["TEXT"], ["(7)", "1600", "$ 2"], {}),
    "thousands": (["75K", "80k", "1.5 K", "?"], ["TEXT"], ["0", "", "1,200K"], {}),
    "decimal commas": (["0,5", "2,25", "1.200,5", "-3"], ["TEXT"], ["1.200.000", "1.200,0", "2"], {}),
    "accents": (
        ["İzmir", "Izmir", "Ärger", "Straße", "ΟΔΟΣ", "Москва"],
        ["TEXT"],
        ["İZMIR", "izmir", "ärger", "ÄRGER", "A\u0308rger", "STRASSE", "οδος", "Москва".upper(), "Arger"],
        {},
    ),
    "awkward text": (
        [*AWKWARD, "c:\\it's", "New York", "two\nlines", "NA"],
        ["TEXT"],
        [" new  york ", "?", "nan", "na", "other"],
        {},
    ),
    "ranks": (["A2", "A10", "B1", "*/ x"], ["TEXT"], ["a10", "", "A3"], {"ordinal": "c"}),
    "ranked codes": (["3", "1", "2", "?"], ["TEXT"], ["4", "1.0"], {"ordinal": "c=2,3,1"}),
    "case kept": (["Yes", "yes", "no"], ["TEXT"], ["YES", " yes", "No"], {"case_sensitive": True}),
    "timestamps": (TIMES, ["TIMESTAMP", "TEXT"], ["", "2024-02-29T00:45", "2000-02-29", "2100-03-01"], {"keep": "c"}),
    "dates": (
        ["2023-12-31", "2024-01-01", "2024-03-01"],
        ["DATE", "TIMESTAMP", "TEXT"],
        ["", "2024-01-31"],
        {"keep": "c"},
    ),
    "zones": (ZONED, ["TIMESTAMPTZ", "TEXT"], ["2024-03-01 00:50:00+0100", "2024-02-29 23:10:00 UTC"], {"keep": "c"}),
    "day first": (
        ["13/01/2024", "02/03/2024", "1/4/2024"],
        ["TEXT"],
        ["5.2.24", "03-02-2024 10:30", "2024-03-25"],
        {"keep": "c"},
    ),
    "month first": (["01/13/2024", "03/02/2024", "4/1/2024"], ["TEXT"], ["2/5/24", "12/1/99"], {"keep": "c"}),
}
# What an engine's own types cannot hold.
NOT_LOADABLE = {
    ("mariadb", "zones", "TIMESTAMPTZ"),
    *(("mariadb", "NaN and infinity", kind) for kind in ("DOUBLE", "REAL")),
}


def as_csv(columns):
    buffer = io.StringIO()
    csv.writer(buffer).writerows([columns, *zip(*columns.values(), strict=True)])
    return buffer.getvalue()


def telling_apart(write, cells, name="c", **options):
    """A model in which each of these cells leads to a class of its own."""
    path = write(as_csv({name: cells * 6, "y": [f"class {at}" for at in range(len(cells))] * 6}))
    model = auc45cli.train(path, **{"algorithm": "id3", "estimate": False, "header": True} | options)
    assert model.leaves >= len(cells)
    return model


def predicted(write, model, columns):
    keyed = {"k": list(range(len(next(iter(columns.values())))))} | columns
    found = model.predict(write(as_csv(keyed), "new.csv"), header=True)
    return [
        (label, pytest.approx(score), rule)
        for label, score, rule in found.iloc[:, [0, 1, 3 if model.totals else 2]].itertuples(index=False)
    ]


def agrees(engine, model, expected, columns, types, **loading):
    engine.load(dict(zip(columns, types, strict=True)), zip(*columns.values(), strict=True), **loading)
    for dialect in engine.dialects:
        assert engine.answers(model.export("sql", dialect=dialect)) == (expected, 1 + len(columns)), (dialect, types)


def by_python(model, columns):
    namespace = {}
    exec(model.export("python"), namespace)
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return [tuple(value for value in namespace["predict"](row).values() if value is not None) for row in rows]


@pytest.mark.parametrize("case", CASES)
def test_as_people_load_it(engine, write, case):
    cells, types, more, options = CASES[case]
    model, columns = telling_apart(write, cells, **options), {"c": cells + more}
    expected = predicted(write, model, columns)
    assert by_python(model, columns) == expected
    for kind in types:
        if (engine.name, case, kind) not in NOT_LOADABLE:
            agrees(engine, model, expected, columns, [kind])


@pytest.mark.parametrize(
    ("case", "cell"),
    [
        *(("gaps as text", cell) for cell in ("lots", "2,5", "0,627", "1,2345", "1.2.3", "5 kg", "1-2", "12e")),
        ("thousands", "75000"),
        ("money", "€5"),
        *(
            ("timestamps", cell)
            for cell in ("12", "01/02/2024", "2024-13-01", "2024-01-01 9:05", "2024-01-01 10:00 PM")
        ),
        ("day first", "01/13/2024"),
    ],
)
def test_a_cell_that_it_cannot_read_stops_the_query(engine, write, case, cell):
    cells, _, _, options = CASES[case]
    model = telling_apart(write, cells, **options)
    engine.load({"c": "TEXT"}, [[cells[0]], [cell]])
    for dialect in engine.dialects:
        with pytest.raises(
            QueryError, match="overflow|out of range|Overflow" if dialect == "standard" else "auc45: a cell of c"
        ):
            engine.answers(model.export("sql", dialect=dialect))


def test_codes_that_a_numeric_type_would_merge(engine, write):
    cells = ["007", "7", "250.1", "250.10"]
    model = telling_apart(write, cells, nominal="c")
    query = model.export("sql", dialect=engine.dialects[0])
    engine.load({"c": "TEXT"}, [[cell] for cell in cells])
    assert engine.answers(query)[0] == predicted(write, model, {"c": cells})
    engine.load({"c": "DOUBLE"}, [[cell] for cell in cells])
    with pytest.raises(QueryError, match="needs a column of text"):
        engine.answers(query)
    with pytest.raises(ModelError, match="Name a --dialect"):
        model.export("sql")


def test_a_point_under_decimal_commas_depends_on_the_type(engine, write):
    model = telling_apart(write, ["0,5", "1.200,5"])
    for kind, label in (("TEXT", "class 1"), ("NUMERIC(6,3)", "class 0")):
        engine.load({"c": kind}, [["1.234"]])
        assert engine.answers(model.export("sql", dialect=engine.dialects[0]))[0][0][0] == label
        for dialect in engine.dialects[1:]:
            with pytest.raises(QueryError):
                engine.answers(model.export("sql", dialect=dialect))


@pytest.mark.parametrize("pattern", ["yyMMdd", "MM/yy", "dd.MM.yyyy HH:mm"])
def test_a_declared_pattern(engine, write, pattern):
    days = pd.to_datetime(["1999-12-01", "2001-02-01", "2012-11-01"])
    cells = list(days.strftime({"yyMMdd": "%y%m%d", "MM/yy": "%m/%y"}.get(pattern, "%d.%m.%Y %H:%M")))
    rows = "".join(f"'{cell}',{label}\n" for cell, label in zip(cells, "abc", strict=True))
    head = f"@relation r\n@attribute c date '{pattern}'\n@attribute y {{a,b,c}}\n@data\n"
    model = auc45cli.train(write(head + rows), keep="c", algorithm="id3")
    expected = predicted(write, model, {"c": cells})
    assert [label for label, _, _ in expected] == ["a", "b", "c"]
    assert by_python(model, {"c": cells}) == by_python(model, {"c": list(days)}) == expected
    agrees(engine, model, expected, {"c": cells}, ["TEXT"])
    agrees(engine, model, expected, {"c": list(days.strftime("%F"))}, ["DATE"])


def test_categories_that_a_header_keeps_apart(engine, write):
    head = "@relation r\n@attribute c {A,a,'no ',no,'?',b}\n@attribute y {p,q,r,s,t,u}\n@data\n"
    model = auc45cli.train(write(head + "A,p\na,q\n'no ',r\nno,s\n'?',t\nb,u\n" * 2), algorithm="id3")
    columns = {"c": ["A", "a", "no ", "no", "?", "B", "", "NO"]}
    agrees(engine, model, predicted(write, model, columns), columns, ["TEXT"])


@pytest.mark.parametrize("quote", [True, False])
def test_a_name_in_mixed_case(engine, write, quote):
    model, columns = telling_apart(write, NUMBERS, name="TaxableIncome"), {"TaxableIncome": [*NUMBERS, ""]}
    query = model.export("sql", dialect=engine.dialects[0])
    engine.load({"TaxableIncome": "REAL"}, zip(*columns.values(), strict=True), quote=quote)
    assert engine.answers(query)[0] == predicted(write, model, columns)
    engine.load({"other": "REAL"}, [["1"]])
    with pytest.raises(QueryError, match="TaxableIncome"):
        engine.answers(query)


def test_no_raw_control_character(engine, write):
    cells = ["\x1b[31mred", "\x1b[32mgreen", "plain"]
    model = telling_apart(write, cells)
    query = model.export("sql", dialect=engine.dialects[0])
    assert not any("\x1b" in text for text in (query, *map(model.export, ("python", "dot", "svg"))))
    engine.load({"c": "TEXT"}, [[cell] for cell in cells])
    assert engine.answers(query)[0] == predicted(write, model, {"c": cells})
    with pytest.raises(ModelError, match="control character"):
        model.export("sql")


def random_columns(rng, n_rows):
    """A column of each kind, in a random spelling, with the type that it is loaded as."""
    amounts, days = (
        rng.normal(0, 3000, n_rows).round(2),
        pd.Timestamp("2023") + pd.to_timedelta(rng.integers(0, 10**8, n_rows), "s"),
    )
    numbers = [
        ("{:.2f}", "NUMERIC(8,2)"),
        ("{:.1f}", "REAL"),
        ("{:.3e}", "DOUBLE"),
        ("{:,.2f}", "TEXT"),
        ("{:.1f} kg", "TEXT"),
        ("{:.0f}%", "TEXT"),
    ]
    dates = [
        ("%F", "DATE"),
        ("%F %T", "TIMESTAMP"),
        ("%FT%T-04:00", "TEXT"),
        ("%d/%m/%Y", "TEXT"),
        ("%m/%d/%y %H:%M", "TEXT"),
    ]
    words = [(["İzmir", "Köln", "KÖLN", "bern ", "Bern"], "TEXT"), (["t", "f"], "BOOLEAN"), (["01", "02", "30"], "INT")]
    (number, number_type), (date, date_type), (pool, word_type) = (
        some[rng.integers(len(some))] for some in (numbers, dates, words)
    )
    columns = {
        "amount": list(map(number.format, amounts)),
        "when": list(days.strftime(date)),
        "the kind": rng.choice(pool, n_rows).tolist(),
    }
    return {name: ["" if rng.random() < 0.1 else cell for cell in cells] for name, cells in columns.items()}, [
        number_type,
        date_type,
        word_type,
    ]


@pytest.mark.parametrize("seed", range(15))
def test_random_columns_of_every_kind(engine, write, seed):
    rng = np.random.default_rng(seed)
    columns, types = random_columns(rng, 120)
    training = {name: cells[:60] for name, cells in columns.items()} | {"y": rng.choice(["p", "n"], 60).tolist()}
    options = {"algorithm": "scorecard" if seed >= 12 else "gini", "no_prune": True}
    options = {"algorithm": "c45", "rule_list": True} if seed % 4 == 3 else options
    model = auc45cli.train(write(as_csv(training)), keep="when", estimate=False, **options)
    expected = predicted(write, model, columns)
    assert by_python(model, columns) == expected
    agrees(engine, model, expected, columns, types)


@pytest.mark.parametrize("dialect", get_args(Dialect))
def test_every_dialect_parses(write, dialect):
    models = [telling_apart(write, cells, **options) for cells, _, _, options in CASES.values()]
    for model in [*models, auc45cli.train(mixed_frame()), auc45cli.train(mixed_frame(), max_depth=0)]:
        query = sqlglot.parse_one(
            model.export("sql", dialect=dialect), read="postgres" if dialect == "standard" else dialect
        )
        assert [name.lower() for name in query.named_selects[-3:]] == ["prediction", "score", "rule"]
    card = auc45cli.train(mixed_frame(), algorithm="scorecard", estimate=False).export("sql", dialect=dialect)
    query = sqlglot.parse_one(card, read="postgres" if dialect == "standard" else dialect)
    assert query.named_selects[-1].lower() == "points"


def test_mysql_escapes_a_backslash(write):
    query = telling_apart(write, ["c:\\it's", "a", "b"], name="a`b").export("sql", dialect="mysql")
    assert "t.`a``b`" in query
    assert "'c:\\\\it''s'" in query
