"""These tests check that a scorecard's SQL and Python give the points and the reasons that `predict` gives."""

from functools import cache
from typing import get_args

import pandas as pd
import pytest
import sqlglot
from tables import DATASETS, ROOT

import auc45cli
from auc45cli.options import Dialect

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FRAME = pd.read_csv(DATASETS / "pima.csv").rename(columns=str.lower)
FRAME["skin"] = pd.cut(FRAME["skin"], [-1, 0, 20, 30, 100], labels=["it's none", "thin", "middling", "thick"]).astype(
    str
)


@cache
def scorecard(pdo):
    return auc45cli.train(FRAME, algorithm="scorecard", max_rules=16, pdo=pdo, estimate=False)


@pytest.mark.parametrize("pdo", [None, 20])
def test_the_exports_give_the_same_points_and_reasons(engine, pdo):
    model = scorecard(pdo)
    rows = FRAME.iloc[:60, :-1].astype(object)
    rows.loc[::7, ["plas", "skin"]] = None
    rows.loc[1::7, "skin"] = "unseen"
    expected = model.predict(rows, explain=True)[["prediction", "points", "reason"]].to_numpy().tolist()
    assert max(reason.count(";") for *_, reason in expected) == 3

    python = {}
    exec(model.export("python", explain=True), python)
    results = map(python["predict"], rows.to_dict("records"))
    assert [[result["prediction"], result["points"], result["reason"]] for result in results] == expected

    engine.load(
        dict.fromkeys(rows, "TEXT"), [["" if cell is None else str(cell) for cell in row] for row in rows.values]
    )
    for dialect in engine.dialects:
        query = model.export("sql", dialect=dialect, explain=True).rstrip(";\n")
        results = sorted(engine.execute([query]), key=lambda row: int(row[0]))
        assert [[label, int(points), reason] for *_, label, _, _, points, reason in results] == expected, dialect


@pytest.mark.parametrize("dialect", sorted(set(get_args(Dialect)) - {"standard"}))
def test_every_dialect_parses(dialect):
    query = scorecard(20).export("sql", dialect=dialect, explain=True)
    assert sqlglot.parse_one(query, read=dialect).named_selects[-1].lower() == "reason"


def test_a_released_scorecard_whose_lines_overlap_gives_each_column_once():
    path = ROOT / "tests" / "model" / "released" / "v2-kinds-card.json"
    model = auc45cli.load(path)
    rows = pd.read_csv(path.with_suffix(".csv"), sep=";", dtype=str, keep_default_na=False).iloc[:, :5]
    python = {}
    exec(model.export("python", explain=True), python)
    reasons = model.predict(rows, explain=True).reason.tolist()
    assert [python["predict"](row)["reason"] for row in rows.to_dict("records")] == reasons
    assert all(reason.count(column) <= 1 for reason in reasons for column in model.importance())
