"""These tests check --where and --derive. DuckDB is the oracle for what an expression means."""

import io
import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from tables import load

import auc45cli
from auc45cli import ModelError, UsageError
from auc45cli.data.cells.patterns import is_like
from auc45cli.sklearn import AUC45Classifier

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def loans(rows=600, seed=0):
    """Return a table whose loans go bad when the debt is over half the income."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "debt": rng.integers(-3, 40, rows) * 500.0,
            "income": rng.integers(0, 30, rows) * 1000.0,
            "opened": pd.Timestamp("1896-01-01") + pd.to_timedelta(rng.integers(0, 2 * 10**6, rows), "h"),
            "issued": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 800, rows), "D"),
            "home town": rng.choice(["Paris", "PARIS", "Évry", "ÉVRY", "Lyon 2", "o'Neil"], rows),
        }
    )
    status = np.where(rng.random(rows) < 0.2, "current", np.where(frame.debt > frame.income / 2, "late", "paid"))
    return frame.mask(rng.random(frame.shape) < 0.08).assign(status=status)


# Each expression has DuckDB's spelling beside it, if that differs.
EXPRESSIONS = {
    "debt / income": "debt / nullif(income, 0)",
    "-debt * 2 + 7 / 2 - income % 3000 + debt % -700": None,
    "abs(debt) + ln(income)": "abs(debt) + ln(case when income > 0 then income end)",
    "least(debt, income, 9000) - greatest(debt, null, income)": None,
    "coalesce(debt, income, 0)": None,
    "debt > 5000 and income <= 9000 or not debt != 500": None,
    "debt not between 1000 and income": None,
    "debt not in (500, 1000, income) or income is not null and debt is null": None,
    "(debt >= 4000) + (income < 4000)": "(debt >= 4000)::int + (income < 4000)::int",
    "case when debt > income then 2 when debt = 0 then 1 end": None,
    "case \"home town\" when 'paris' then 1 when 'évry' then 2 else 3 end": (
        "case lower(\"home town\") when 'paris' then 1 when 'évry' then 2 else 3 end"
    ),
    "\"Home Town\" in ('O''NEIL', 'évry')": "lower(\"home town\") in ('o''neil', 'évry')",
    "\"home town\" not like '_V%y'": "\"home town\" not ilike '_V%y'",
    "length(coalesce(lower(\"home town\"), 'none'))": None,
    "year(opened) * 10000 + month(opened) * 100 + day(opened)": None,
    "dayofweek(opened) * 100 + hour(opened)": "isodow(opened) * 100 + hour(opened)",
    "issued - opened": "epoch(issued - opened) / 86400",
    "issued + 30 >= '2025-03-01'": "issued + interval 30 day >= '2025-03-01'",
}


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_an_expression_means_what_it_does_in_duckdb(write, expression):
    frame = loans()
    with duckdb.connect() as connection:
        connection.register("loans", frame)
        query = f"select ({EXPRESSIONS[expression] or expression})::double as x from loans"
        expected = connection.sql(query).df().x.to_numpy()
    for data in (frame, write(frame.to_csv(index=False))):
        training = load(data, derive=f"x = {expression}", ignore=["debt", "income"])
        assert training.schema.columns[-1].name == "x"
        np.testing.assert_allclose(training.data.values[-1], expected)


@pytest.mark.parametrize(
    ("expression", "options"),
    [
        *((expression, {}) for expression in EXPRESSIONS),
        ("case when debt > 9000 then 'High' when debt > 0 then \"home town\" end", {}),
        ("dayofweek(issued)", {"nominal": "x"}),
        ("greatest(issued - 36500, opened)", {}),
    ],
)
def test_predict_and_every_export_compute_the_same_column(engine, write, tmp_path, expression, options):
    frame = loans(150).drop(columns="status")
    path = write(frame.assign(y=np.random.default_rng(1).integers(3, size=150)).to_csv(index=False))
    options |= {"derive": f"x = {expression}", "ignore": list(frame), "estimate": False}
    trained = auc45cli.train(path, algorithm="id3", max_depth=4, **options)
    trained.save(tmp_path / "model.json")
    model = auc45cli.load(tmp_path / "model.json")
    assert model.leaves > 1
    assert [rule.rows for rule in model.rules_on(path)] == [rule.rows for rule in model.rules]

    rows = pd.read_csv(path, dtype=str, keep_default_na=False).drop(columns="y")
    expected = model.predict(path).rule.tolist()
    python = {}
    exec(model.export("python"), python)
    assert [python["predict"](row)["rule"] for row in rows.to_dict("records")] == expected
    engine.load(dict.fromkeys(rows, "TEXT"), rows.to_numpy().tolist())
    for dialect in engine.dialects:
        predictions, _ = engine.predict(model.export("sql", dialect=dialect))
        assert [rule for *_, rule in predictions] == expected, dialect


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark", "tsql"])
def test_the_dialects_that_cannot_be_run_here_parse(dialect):
    formula = 'x = month(issued) + ln(debt) / length("home town") + ("home town" like \'%é%\') + least(income, 3)'
    model = auc45cli.train(loans(), algorithm="id3", derive=formula, ignore=list(loans())[:-1], max_depth=1)
    assert sqlglot.parse_one(model.export("sql", dialect=dialect), read=dialect).named_selects[-1].lower() == "rule"


def test_a_formula_sees_cells_as_they_are_read_and_a_marker_does_not_wipe_its_result(write):
    path = write("a;b;y\n" + "$1.200,50;2,5;p\n$3;-9;n\n$0;4;n\n" * 5)
    training = load(path, derive=["c = a * b", "d = c - c"], ignore=["a", "b"], na=["-9", "3001.25"])
    np.testing.assert_array_equal(training.data.values[:, :3], [[3001.25, np.nan, 0], [0, np.nan, 0]])
    assert training.schema.spelling.decimal == ","


def test_every_command_takes_a_filter_and_a_derived_column(cli, write, block_size):
    frame = loans()
    path = write(frame.to_csv(index=False))
    is_selected = (frame.status != "current") & (frame.income > 0)
    flags = [
        "--where",
        "status != 'CURRENT' and income > 0",
        "--derive",
        "burden = debt / income",
        "--positive",
        "late",
    ]
    report = " ".join(cli("train", path, *flags, "-m", "model.json").out.split())
    assert f": {is_selected.sum()} rows" in report and "burden > 0.5" in report
    assert f"skipped {(~is_selected).sum()} rows that --where does not select" in report
    assert "derived burden = debt / income" in report

    assert len(pd.read_csv(io.StringIO(cli("predict", path, "-m", "model.json").out))) == len(frame)
    run = cli("predict", path, "-m", "model.json", "--where", "burden > 1", "--where", "year(issued) = 2024")
    expected = frame[(frame.debt > frame.income) & (frame.income > 0) & (frame.issued.dt.year == 2024)]
    scored = pd.read_csv(io.StringIO(run.out))
    assert scored.debt.tolist() == expected.debt.tolist() and set(scored.prediction) == {"late"}
    assert f"Skipped {len(frame) - len(expected)} rows that --where" in run.err
    for command in ("evaluate", "drift"):
        assert json.loads(cli(command, path, "-m", "model.json", *flags[:2], "--json").out)["rows"] == is_selected.sum()
    described = json.loads(cli("columns", path, *flags, "--json").out)
    assert (described["rows"], described["columns"][0]["name"]) == (is_selected.sum(), "burden")
    assert (
        json.loads(
            cli("train", path, *flags, "--test", write(frame[::-1].to_csv(index=False), "test.csv"), "--json").out
        )["estimate"]["rows"]
        == is_selected.sum()
    )
    assert "gini" in cli("compare", path, *flags, "-a", "gini", "--cv", 2).out
    rules = write(cli("rules", "-m", "model.json", "-f", "text").out, "rules.txt")
    assert json.loads(cli("evaluate", path, *flags, "--from-rules", rules, "--json").out)["auc"] > 0.9


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_predict_writes_the_selected_rows_of_any_format(cli, tmp_path, suffix):
    frame = loans()[["debt", "income", "status"]]
    frame.to_csv("in.csv", index=False)
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_parquet("in.parquet")
    cli("train", "in.csv", "-m", "model.json")
    cli("predict", f"in.{suffix}", "-m", "model.json", "--where", "debt < 0", "-o", f"out.{suffix}")
    read = {"csv": pd.read_csv, "jsonl": lambda path: pd.read_json(path, lines=True), "parquet": pd.read_parquet}
    assert read[suffix](f"out.{suffix}").debt.tolist() == frame.debt[frame.debt < 0].tolist()


def test_a_filter_reads_a_number_with_the_decimal_mark_of_the_whole_file(write):
    path = write("a\tb\ty\n" + "1,200\t2,5\tp\n3,400\t0,5\tn\n1,300\t1,5\tn\n" * 5)
    assert load(path, where="a < 2").data.values[0].tolist() == [1.2, 1.3] * 5


def test_a_filter_that_selects_nothing_says_so():
    with pytest.raises(auc45cli.DataError, match="has no rows, apart from 50 rows that --where does not select"):
        load(loans(50), where="debt > 1e9")


def test_a_row_of_totals_is_not_tested(write, block_size):
    frame = loans().dropna()[["issued", "debt", "status"]]
    path = write(f"{frame.to_csv(index=False)}Total,{frame.debt.sum()},\n")
    assert len(load(path, where="issued > '2025-01-01'").data) == (frame.issued > "2025-01-01").sum()


def test_the_api_keeps_the_index_of_the_selected_rows():
    frame = loans().set_axis(np.arange(600)[::-1] * 2)
    model = auc45cli.train(frame, estimate=False)
    pd.testing.assert_frame_equal(model.predict(frame, where="debt > 9000"), model.predict(frame)[frame.debt > 9000])


def test_the_estimator_credits_a_derived_columns_importance_to_its_inputs():
    frame = loans().query("status != 'current'").dropna()
    estimator = AUC45Classifier(derive="spare = income - 2 * debt").fit(frame[["debt", "income"]], frame.status)
    assert estimator.feature_importances_.tolist() == [0.5, 0.5]


def test_training_like_a_model_repeats_its_filter_and_its_formulas(cli, write):
    flags = ["--where", "status != 'current' and income > 0", "--derive", "burden = debt / income"]
    flags += ["--derive", "account_days = issued - opened", "--na", "debt=0", "-t", "status"]
    cli("train", write(loans().to_csv(index=False)), *flags, "-m", "old.json")
    path = write(loans(seed=1).to_csv(index=False), "new.csv")
    report = cli("train", path, "--like", "old.json", "-m", "like.json").out
    cli("train", path, *flags, "-m", "typed.json")
    assert Path("like.json").read_bytes() == Path("typed.json").read_bytes()
    assert "--where" in next(line for line in report.splitlines() if line.startswith("Like"))


def test_a_derived_column_takes_a_direction():
    frame = loans().query("status != 'current'")
    model = auc45cli.train(
        frame, algorithm="scorecard", derive="burden = debt / income", decreasing="burden", positive="paid"
    )
    assert next(iter(model.importance())) == "burden"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "debt > 0 and incom > 0"}, r"no column 'incom'.*'income'.*\n  debt > 0 and incom > 0\n {15}\^{5}$"),
        ({"where": 'status = "paid"'}, "A text takes single quotes"),
        ({"where": "debt"}, "must be a condition"),
        ({"where": "debt >"}, "not an expression"),
        ({"where": "status = 'paid"}, "not closed"),
        ({"where": "issued > 'soon'"}, "'soon' is text, where a date is needed"),
        ({"where": "status > 'a'"}, "has no order"),
        ({"where": "debt > 0; debt > 1"}, "one expression"),
        ({"where": "debt in (select 1)"}, "not among the expressions"),
        ({"derive": "x = lenght(status)"}, "no function 'lenght'.*'length'"),
        ({"derive": "x = read_csv('loans.csv')"}, "no function 'read_csv'"),
        ({"derive": "x = debt || income"}, "not among the expressions"),
        ({"derive": 'x = debt + "home town"'}, "'home town' is text, where a number is needed"),
        ({"derive": "x = home town"}, "no column 'home'"),
        ({"derive": ["x = status = 'late'"]}, "uses the target"),
        ({"derive": ["x = z + 1", "z = debt"]}, "'z' must be derived before"),
        ({"derive": "x = x + debt"}, "'x' must be derived before"),
        ({"derive": "debt = income"}, "has a column 'debt' already"),
        ({"derive": "debt / income"}, "takes a name and an expression"),
        ({"derive": "x = 1"}, "uses no column"),
        ({"derive": "x = debt", "weight": "x", "target": "status"}, "not a derived one"),
        ({"derive": f"x = {'(' * 21}debt{')' * 21}"}, "the limit is 20"),
        ({"derive": "x = debt" + " + debt" * 300}, "the limit is 2,000 characters"),
    ],
)
def test_a_mistake_is_pointed_out(options, message):
    with pytest.raises(UsageError, match=message):
        load(loans(50), **options)


@pytest.mark.parametrize(
    ("old", "new"),
    [('"divide"', '"__import__"'), ('"arguments": [0, 1]', '"arguments": [0, 5]'), ("number_column", "text_column")],
)
def test_a_model_file_can_hold_only_a_valid_program(tmp_path, old, new):
    path = tmp_path / "model.json"
    auc45cli.train(loans(), derive="burden = debt / income", estimate=False).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ModelError, match="damaged"):
        auc45cli.load(path)


def test_like_agrees_with_duckdb():
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(
        {
            name: ["".join(rng.choice(list(letters), rng.integers(6))) for _ in range(500)]
            for name, letters in (("text", "ab.\n"), ("pattern", "ab.%%_"))
        }
    )
    with duckdb.connect() as connection:
        connection.register("cases", cases)
        expected = connection.sql("select text like pattern as x from cases").df().x.tolist()
    assert list(map(is_like, cases.text, cases.pattern)) == expected


def test_a_marker_that_matches_no_cell_gets_a_warning(write):
    path = write(loans().to_csv(index=False))
    training = load(path, na=["income=0", "debt=-77", "Lyon 2", "-500", "unknown"])
    assert [warning for warning in training.warnings if "--na" in warning] == [
        "No cell matches --na debt=-77, so it had no effect.",
        "No cell matches --na unknown, so it had no effect.",
    ]
