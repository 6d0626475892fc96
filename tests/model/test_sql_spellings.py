"""These tests check that the exports read times, Asian dates, new words and column markers as `predict` does."""

import engines
import numpy as np
import pytest
import sqlglot
from engines import QueryError
from test_sql import Case, assert_sql_predicts, expected_predictions, python_predictions, train_one_class_per_cell

from auc45cli import DataError
from auc45cli.render.exports.sql.engines import ENGINES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NUMBERS = [str(number) for number in range(5, 17)]
TIMES = ["00:00", "00:30", "05:24", "05:24:10", "05:24:10.1", "12:00", "12:30", "17:24", "23:59:59"]
KEEP = {"keep": "c"}
CASES = {
    "times": Case([*TIMES, ""], ["TEXT"], ["5:24", "12:30 AM", "12:30pm", "5:24 P.M.", "5 PM", "12 am", "24:00"], {}),
    "typed times": Case(TIMES, ["TIME"], [""], {}),
    "thresholds on times": Case(TIMES, ["TEXT"], [], {"algorithm": "c45", "min_leaf": 1, "rule_list": True}),
    "words among times": Case([*TIMES, "1:00", "2:00", "closed"], ["TEXT"], ["late", "5 pm"], {}),
    "Korean": Case(
        ["2020년 2월 3일", "2020년 11월 3일", "2021. 2. 13.", "2021년 3월"],
        ["TEXT"],
        ["2020년 12월 25일", "2020년 02월 03일 10:30", "2021. 10. 1.", "2020-11-03", ""],
        KEEP,
    ),
    "Japanese": Case(["2020年2月3日", "2020年2月9日(日)", "2020年12月13日"], ["TEXT"], ["2020年10月4日(日)"], KEEP),
    "Vietnamese": Case(
        ["Ngày 3 tháng 2 năm 2020", "Ngày 2 tháng 3 năm 2020", "11 thg 12, 2020"], ["TEXT"], ["1 thg 3, 2020"], KEEP
    ),
    "new words": Case(
        [*NUMBERS, "V57"], ["TEXT"], ["V67", "e909", "<5", "100+", "+7", "(4)", "$9", "1e1", "inf"], KEEP
    ),
    "new words in a unit": Case([*(f"${number}K" for number in NUMBERS), "ask"], ["TEXT"], ["K12", "-$7K", "0"], {}),
    "a number's marker": Case(["5", "7", "-7"], ["INT", "TEXT"], [""], {"na": "c=-7"}),
    "another column's marker": Case(["5", "7", "-7", ""], ["INT", "TEXT"], [], {"na": "y=-7"}),
    "a category's marker": Case(["a", "b", "n=0"], ["TEXT"], ["", "z"], {"na": "c=n=0"}),
    "a date's marker": Case(["2020-01-01", "2021-01-01", "1900-01-01"], ["TEXT"], [""], {"na": "c=1900-01-01", **KEEP}),
    "a time's marker": Case(["08:00", "09:00", "00:00"], ["TEXT"], [""], {"na": "c=00:00"}),
}
# Random cells are made of these pieces.
PIECES = {
    "times": ["0", "5", "12", "13", "24", "60", ":", ":00", ":24", ":10", ".1", " ", "am", "PM", "오후 "],
    "words among times": ["5", "12", ":24", ":10", " ", "pm", "late", "오후", "USD ", "$"],
    "Korean": ["2020년 ", "2021. ", "2", "11", "13", "월", "월 ", "일", ". ", ".", " 10:30", " 오후 3:00"],
    "new words": ["1", "7", "1", "0", *"+-()$€.,e V#'", "USD ", "inf", "\uff11"],
    "new words in a unit": ["1", "7", "1", "0", "K", "$", *"+-()$.,eK V#"],
}


@pytest.mark.parametrize("case", CASES)
def test_the_exports_agree_with_predict(engine, write, case):
    training_cells, sql_types, new_cells, options = CASES[case]
    model = train_one_class_per_cell(write, training_cells, **options)
    columns = {"c": training_cells + new_cells}
    expected = expected_predictions(write, model, columns)
    assert python_predictions(model, columns) == expected
    for sql_type in sql_types:
        if (engine.name, sql_type) != ("spark", "TIME"):  # Spark has no such type.
            assert_sql_predicts(engine, model, expected, columns, [sql_type])


@pytest.fixture
def sqlite():
    """Yield the one engine that is quick enough to run a query for each of many cells."""
    with engines.ENGINES["sqlite"]() as engine:
        yield engine


@pytest.mark.parametrize("case", PIECES)
def test_a_random_cell_gets_the_answer_of_predict_or_stops_the_query(sqlite, write, case):
    model = train_one_class_per_cell(write, CASES[case].training_cells, **CASES[case].options)
    query = model.export("sql", dialect="sqlite")
    python = {}
    exec(model.export("python"), python)
    rng = np.random.default_rng(0)
    for _ in range(100):
        cell = "".join(rng.choice(PIECES[case], rng.integers(1, 6)))
        try:
            expected = model.predict(write(f'k,c\n1,"{cell}"\n'), header=True, decimal=".")["prediction"][0]
        except DataError:
            continue
        assert python["predict"]({"c": cell})["prediction"] == expected, cell
        sqlite.load({"c": "TEXT"}, [[cell]])
        try:
            [(label, _, _)], _ = sqlite.predict(query)
        except QueryError:
            continue
        assert label == expected, cell


@pytest.mark.parametrize(
    ("case", "cell"),
    [
        *(("times", cell) for cell in ("24:01", "25:00", "5:60", "5:24:60", "13:00 AM", "530", "late")),
        ("Korean", "2020년 13월 1일"),
        ("Korean", "2020년 2월 3일 오후 3:00"),
        ("new words in a unit", "75000"),
        ("new words", "5 kg"),
    ],
)
def test_an_unreadable_cell_stops_the_query(engine, write, case, cell):
    model = train_one_class_per_cell(write, CASES[case].training_cells, **CASES[case].options)
    engine.load({"c": "TEXT"}, [[cell]])
    for dialect in engine.dialects:
        with pytest.raises(QueryError):
            engine.predict(model.export("sql", dialect=dialect))


@pytest.mark.parametrize("case", ["words among times", "Vietnamese", "new words in a unit"])
def test_every_dialect_parses(write, case):
    model = train_one_class_per_cell(write, CASES[case].training_cells, **CASES[case].options)
    for dialect in ENGINES.keys() - {"standard"}:
        assert sqlglot.parse_one(model.export("sql", dialect=dialect), read=dialect).named_selects[-1].lower() == "rule"
