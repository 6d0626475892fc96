"""These tests run exported models in SQLite, DuckDB and Python, and check that they agree with `predict`."""

import sqlite3
import xml.etree.ElementTree as ET

import duckdb
import numpy as np
import pandas as pd
import pytest
from tables import AWKWARD_TEXTS, DATASETS, edge_case_rows, mixed_frame

import auc45cli
from auc45cli.registry import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def awkward_frame(seed, **options):
    """Return the mixed table with names, categories and a class that need quoting or escaping."""
    frame = mixed_frame(seed, colours=[*AWKWARD_TEXTS[3:], "Ärger"], **options)
    return frame.rename(columns={"x": 'the "x"', "n": "weight [kg]", "colour": "it's"}).replace({"yes": "y'es"})


def run_export(model, rows, engine):
    """Run a model's export on some rows in an engine, and return the columns that it adds."""
    if engine == "python":
        namespace = {}
        exec(model.export("python"), namespace)
        return pd.DataFrame([namespace["predict"](row) for row in rows.to_dict("records")])
    query = model.export("sql", table="my rows")
    if engine == "duckdb":
        connection = duckdb.connect()
        connection.register("my rows", rows)
        result = connection.execute(query).df()
    else:
        connection = sqlite3.connect(":memory:")
        rows.to_sql("my rows", connection, index=False)
        result = pd.read_sql(query, connection)
    connection.close()
    added = ["prediction", "score", "rule"]
    if model.totals:
        added.append("points")
    assert list(result.columns) == [*rows.columns, *added]
    return result[added]


def assert_exports_agree(model, rows):
    """Assert that every engine gives the same rule, points, prediction and score as `predict`."""
    expected = model.predict(rows)
    for engine in ("sqlite", "duckdb", "python"):
        result = run_export(model, rows, engine)
        assert result.rule.fillna(0).tolist() == expected.rule.fillna(0).tolist(), engine
        assert list(result.get("points", [])) == list(expected.get("points", [])), engine
        assert result.prediction.tolist() == expected.prediction.astype(str).tolist()
        np.testing.assert_allclose(result.score.astype(float), expected.score, rtol=1e-12)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rule_list", [False, True])
def test_exports_agree_with_predict(algorithm, rule_list):
    form = {"max_rules": 3} if rule_list and algorithm == "scorecard" else {"rule_list": rule_list}
    model = auc45cli.train(awkward_frame(0, rows=400), algorithm=algorithm, **form, estimate=False)
    if model.classifier.blends:
        with pytest.raises(auc45cli.ModelError, match="--rule-list"):
            model.export("sql")
        return
    rows = edge_case_rows(model, awkward_frame(1, rows=100))
    respelt = rows.head(100).assign(size=lambda head: " " + head["size"].str.lower())
    assert_exports_agree(model, pd.concat([rows, respelt, rows.head(30).assign(size="?")], ignore_index=True))


def test_exports_read_units_missing_markers_codes_and_dates():
    assert_exports_agree(auc45cli.train(DATASETS / "tax.csv", algorithm="id3"), pd.read_csv(DATASETS / "tax.csv"))
    frame = mixed_frame().fillna({"x": -999})
    frame["when"] = (pd.Timestamp("2020") + pd.to_timedelta(frame.n, "D")).dt.strftime("%F")
    assert_exports_agree(auc45cli.train(frame, "y", na=-999, nominal="n"), frame)
    assert_exports_agree(auc45cli.train(frame, "y", keep="when", ignore="n"), frame)


def test_a_single_leaf_and_many_classes_are_exported():
    assert_exports_agree(auc45cli.train(mixed_frame(), max_depth=0), mixed_frame(1))
    assert_exports_agree(auc45cli.train(mixed_frame(classes=4)), mixed_frame(1))


def test_a_tree_a_hundred_levels_deep_is_exported():
    frame = pd.DataFrame({"x": np.arange(120) + 0.25, "y": ["a", "b"] * 60})
    model = auc45cli.train(frame, algorithm="id3")
    assert model.depth > 100
    assert len(model.export("sql")) < 8 * sum(len(rule.text) for rule in model.rules)
    assert_exports_agree(model, frame)


@pytest.mark.parametrize("rule_list", [False, True])
def test_svg_and_dot_escape_markup(rule_list):
    frame = pd.DataFrame({"<b>&": ['<script>"\\', "other", "other"] * 20, "y": ["p", "q", "q"] * 20})
    model = auc45cli.train(frame, rule_list=rule_list)
    drawn = "".join(ET.fromstring(model.export("svg")).itertext())
    assert '<b>& = <script>"\\' in drawn
    assert '<b>&amp; = <script>\\"\\\\' in model.export("dot")


def test_exports_read_booleans_and_pandas_intervals():
    frame = pd.DataFrame({"flag": np.arange(50) < 10, "band": pd.cut(range(50), 5), "y": ["p"] * 10 + ["n"] * 40})
    assert_exports_agree(auc45cli.train(frame, ignore="band"), frame.drop(columns="band"))
    model = auc45cli.train(frame, ignore="flag")
    assert run_export(model, frame, "python").prediction.tolist() == frame.y.tolist()
