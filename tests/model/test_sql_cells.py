"""These tests check that the exports read the hour 24, and amounts such as €75K, as `predict` does."""

import pytest
from engines import QueryError
from test_sql import assert_sql_predicts, expected_predictions, python_predictions, train_one_class_per_cell

from auc45cli import DataError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_hour_24_is_the_start_of_the_next_day(engine, write):
    model = train_one_class_per_cell(write, ["2024-02-29", "2024-03-01", "2024-03-02"], keep="c")
    columns = {"c": ["2024-03-01 24:00", "2024-02-29T24:00:00"]}
    expected = expected_predictions(write, model, columns)
    assert [label for label, _, _ in expected] == ["class 2", "class 1"]
    assert python_predictions(model, columns) == expected
    assert_sql_predicts(engine, model, expected, columns, ["TEXT"])


@pytest.mark.parametrize("unit", ["€{}K", "${}B"])
def test_a_bare_number_is_refused_after_training_on_a_scale(engine, write, unit):
    columns = {"c": [unit.format(number) for number in (2, 75, 90)]}
    model = train_one_class_per_cell(write, columns["c"])
    assert_sql_predicts(engine, model, expected_predictions(write, model, columns), columns, ["TEXT"])
    with pytest.raises(DataError, match="'75000' is not a number written like"):
        expected_predictions(write, model, {"c": ["75000"]})
    engine.load({"c": "TEXT"}, [["75000"]])
    for dialect in engine.dialects:
        with pytest.raises(QueryError):
            engine.predict(model.export("sql", dialect=dialect))
