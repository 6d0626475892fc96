"""Exports, run in the real engines, give `predict`'s answer on every row."""

import sqlite3
import xml.etree.ElementTree as ET

import duckdb
import numpy as np
import pandas as pd
import pytest
from tables import AWKWARD, DATASETS, hard_rows, mixed_frame

import auc45cli
from auc45cli.registry import ALGORITHMS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def awkward_frame(seed, **options):
    frame = mixed_frame(seed, colours=[*AWKWARD[3:], "Ärger"], **options)
    return frame.rename(columns={"x": 'the "x"', "n": "weight [kg]", "colour": "it's"}).replace({"yes": "y'es"})


def run_export(model, rows, engine):
    if engine == "python":
        namespace = {}
        exec(model.export("python"), namespace)
        return pd.DataFrame([namespace["predict"](row) for row in rows.to_dict("records")])
    query = model.export("sql", table="my rows")
    if engine == "duckdb":
        connection = duckdb.connect()
        connection.register("my rows", rows)
        found = connection.execute(query).df()
    else:
        connection = sqlite3.connect(":memory:")
        rows.to_sql("my rows", connection, index=False)
        found = pd.read_sql(query, connection)
    connection.close()
    added = ["prediction", "score", "rule", *(["points"] if model.totals else [])]
    assert list(found.columns) == [*rows.columns, *added]
    return found[added]


def agrees(model, rows):
    expected = model.predict(rows)
    for engine in ("sqlite", "duckdb", "python"):
        found = run_export(model, rows, engine)
        assert found.rule.fillna(0).tolist() == expected.rule.fillna(0).tolist(), engine
        assert list(found.get("points", [])) == list(expected.get("points", [])), engine
        assert found.prediction.tolist() == expected.prediction.astype(str).tolist()
        np.testing.assert_allclose(found.score.astype(float), expected.score, rtol=1e-12)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("rule_list", [False, True])
def test_same_answers(algorithm, rule_list):
    form = {"max_rules": 3} if rule_list and algorithm == "scorecard" else {"rule_list": rule_list}
    model = auc45cli.train(awkward_frame(0, rows=400), algorithm=algorithm, **form, estimate=False)
    if model.classifier.blends:
        with pytest.raises(auc45cli.ModelError, match="--rule-list"):
            model.export("sql")
        return
    rows = hard_rows(model, awkward_frame(1, rows=100))
    respelt = rows.head(100).assign(size=lambda f: " " + f["size"].str.lower())
    agrees(model, pd.concat([rows, respelt, rows.head(30).assign(size="?")], ignore_index=True))


def test_units_markers_codes_and_dates():
    agrees(auc45cli.train(DATASETS / "tax.csv", algorithm="id3"), pd.read_csv(DATASETS / "tax.csv"))
    frame = (
        mixed_frame()
        .fillna({"x": -999})
        .assign(when=lambda f: (pd.Timestamp("2020") + pd.to_timedelta(f.n, "D")).dt.strftime("%F"))
    )
    agrees(auc45cli.train(frame, "y", na=-999, nominal="n"), frame)
    agrees(auc45cli.train(frame, "y", keep="when", ignore="n"), frame)


def test_a_single_leaf_and_many_classes():
    agrees(auc45cli.train(mixed_frame(), max_depth=0), mixed_frame(1))
    agrees(auc45cli.train(mixed_frame(classes=4)), mixed_frame(1))


def test_a_tree_a_hundred_levels_deep():
    frame = pd.DataFrame({"x": np.arange(120) + 0.25, "y": ["a", "b"] * 60})
    model = auc45cli.train(frame, algorithm="id3")
    assert model.depth > 100
    assert len(model.export("sql")) < 8 * sum(len(rule.text) for rule in model.rules)
    agrees(model, frame)


@pytest.mark.parametrize("rule_list", [False, True])
def test_pictures_keep_text_as_text(rule_list):
    frame = pd.DataFrame({"<b>&": ['<script>"\\', "other", "other"] * 20, "y": ["p", "q", "q"] * 20})
    model = auc45cli.train(frame, rule_list=rule_list)
    drawn = "".join(ET.fromstring(model.export("svg")).itertext())
    assert '<b>& = <script>"\\' in drawn
    assert '<b>&amp; = <script>\\"\\\\' in model.export("dot")


def test_booleans_and_intervals():
    frame = pd.DataFrame({"flag": np.arange(50) < 10, "band": pd.cut(range(50), 5), "y": ["p"] * 10 + ["n"] * 40})
    agrees(auc45cli.train(frame, ignore="band"), frame.drop(columns="band"))
    model = auc45cli.train(frame, ignore="flag")
    assert run_export(model, frame, "python").prediction.tolist() == frame.y.tolist()
